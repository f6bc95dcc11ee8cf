"""What each objective must say of a predictor: its figures, its scores and its colours."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar, cast

from sqlmine.base.arrays import Floats
from sqlmine.display.charts import LineChart
from sqlmine.display.document import Paragraph, Section, count
from sqlmine.display.units import summed_text
from sqlmine.display.validation import ValidationView
from sqlmine.model.predictors import Predictor
from sqlmine.objectives.outcomes import Outcome
from sqlmine.objectives.performance import AnOutcome
from sqlmine.objectives.scores import Scores
from sqlmine.store.schema.tables import Record

SomeScores = TypeVar("SomeScores", bound=Scores)


class Figure(NamedTuple):
    """A number beside a branch or rule, with its name and as it is written."""

    name: str
    text: str
    value: float | None
    """The number by which a page sorts."""


class Swatch(NamedTuple):
    """A colour on a page, and the name of what it stands for."""

    colour: str
    name: str | None


@dataclass(frozen=True)
class TargetView(ABC, Generic[AnOutcome, SomeScores]):
    """Works out and explains all that depends on what a model predicts."""

    model: Predictor

    predicts_numbers: ClassVar[bool]
    level_name: ClassVar[str]
    """What the level of the target in some rows is called."""

    # Beside a branch or a rule.

    def figures(self, outcome: AnOutcome, *, is_leaf: bool = False) -> list[Figure]:
        """The figures of a branch or rule, in the order shown."""
        return [
            Figure("Rows", count(outcome.support), outcome.support),
            *self._target_figures(outcome, is_leaf=is_leaf),
            *self.summed(outcome),
        ]

    @property
    def figure_names(self) -> list[str]:
        """The names of the figures, for a header."""
        return [figure.name for figure in self.figures(self.whole)]

    @property
    def whole(self) -> AnOutcome:
        """The outcome of all the training rows."""
        return cast(AnOutcome, self.model.whole)

    def summed(self, outcome: Outcome) -> Iterator[Figure]:
        """The figure for the total of the summed column, if there is such a column."""
        if outcome.summed is not None:
            text = summed_text(self.model, outcome.summed, self.whole.summed)
            yield Figure(f"Total {self.model.settings['sum']}", text, outcome.summed)

    @abstractmethod
    def _target_figures(self, outcome: AnOutcome, *, is_leaf: bool) -> Iterator[Figure]:
        """The figures between the rows and any total. The first is the target's level."""

    @abstractmethod
    def prediction(self, outcome: AnOutcome, *, is_leaf: bool) -> str:
        """The words for what a branch or rule predicts; empty where nothing is to be shown."""

    @property
    @abstractmethod
    def explained(self) -> str:
        """Some sentences on what the figures mean."""

    # On the first screen.

    @abstractmethod
    def summary(self) -> str:
        """A sentence on the target in all the training rows."""

    @abstractmethod
    def validation(self, validation: Any) -> ValidationView[Any]:
        """The view of the model's scores on unseen rows."""

    # For programs.

    @property
    def scored_class(self) -> str | None:
        """The class whose probability `predict` gives, if there are classes."""
        return None

    @property
    def scorecard_options(self) -> dict[str, Any]:
        """What a scorecard of the same target would have to be told."""
        return {}

    # On new rows.

    @abstractmethod
    def score_parts(self, scores: SomeScores) -> Iterable[Paragraph]:
        """The paragraphs on how well it did on new rows."""

    def score_sections(self, scores: SomeScores, *, full: bool) -> Iterable[Section]:
        """Any detail of those scores."""
        return ()

    @abstractmethod
    def scores_json(self, scores: SomeScores) -> Mapping[str, Any]:
        """Those scores as JSON."""

    @abstractmethod
    def level_change(self, then: AnOutcome, level: float | None, weights: Floats) -> str:
        """A rule's level in training and now. `weights` are its new rows by label."""

    def level_notes(self) -> Iterable[Paragraph]:
        """What a reader must know of those levels."""
        return ()

    @abstractmethod
    def level_record(self, then: AnOutcome, level: float | None, *, has_changed: bool) -> Record:
        """A rule's level in training and now, for programs."""

    # On a page, and in a graph.

    @property
    @abstractmethod
    def bars_explained(self) -> str:
        """A sentence on the level and the bar beside a tree's branch."""

    @abstractmethod
    def bar(self, outcome: AnOutcome) -> list[tuple[Swatch, float]]:
        """The pieces of the bar beside a branch, with their widths from 0 to 1."""

    @property
    def legend(self) -> list[Swatch]:
        """What the colours stand for."""
        return []

    def predicted_label(self, outcome: AnOutcome) -> int:
        """The label that a branch or rule predicts."""
        return 0

    def swatch(self, label: int) -> Swatch | None:
        """The colour and name of a label; None where labels are not told apart."""
        return None

    @property
    def gains(self) -> LineChart | None:
        """The cases that are found, going down the rules from the highest risk. None if it ranks no cases."""
        return None
