"""A stored model on new labelled rows: its scores there, and whether they are what was expected."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from sqlmine.base.arrays import Floats
from sqlmine.data.tally import Tally
from sqlmine.objectives.outcomes import Outcome, pooled
from sqlmine.objectives.scores import Scores, Validation

AnOutcome = TypeVar("AnOutcome", bound=Outcome)


@dataclass(frozen=True)
class Performance(ABC, Generic[AnOutcome]):
    """How the parts of a model do on new rows, beside how they did in training."""

    outcomes: Sequence[AnOutcome]
    validation: Validation | None
    label: int
    """The label by which the rows are ranked."""
    tally: Tally
    weights: Floats
    """The new rows by part and label. Sampling weights average one row."""
    design_effect: float
    """Kish's design effect of sampling weights."""

    @cached_property
    def whole(self) -> Outcome:
        """The outcome of all the training rows."""
        return pooled(self.outcomes)

    @property
    @abstractmethod
    def scores(self) -> Scores:
        """The scores on the new rows."""

    @abstractmethod
    def failures(self) -> Iterator[str]:
        """Why the model no longer holds, if it does not."""

    @abstractmethod
    def level(self, part: int) -> float | None:
        """What a part's prediction comes to in the new rows, or None if it has none."""

    @abstractmethod
    def has_moved(self, part: int, deviate: float) -> bool:
        """Whether a part's level has left what was expected, by so many standard errors."""

    @property
    def has_training_levels(self) -> bool:
        """Whether nothing but their counts could tell these rows from the training rows."""
        return True
