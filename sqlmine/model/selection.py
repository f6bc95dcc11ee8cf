"""A selection of columns, and what a tracked one keeps in order to be refreshed."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlmine.base.errors import SqlmineError
from sqlmine.base.values import ValueType
from sqlmine.model.models import Model
from sqlmine.objectives.classes.scores import ClassValidation


@dataclass(frozen=True)
class Step:
    """A column in the order of a selection."""

    column: str
    score: float
    """The method's measure: of this column for g3, and for the others once this column is added."""
    accuracy: float | None
    """The accuracy of the columns up to this one, if the wrapper tried them."""
    selected: bool
    is_core: bool | None = None
    mu_plus: float | None = None
    """The μ⁺ of this column alone, where that gave the order."""


@dataclass(frozen=True)
class Approximation:
    """The rows that the selected columns show to be certainly, and possibly, of a class."""

    label: str
    lower: float
    upper: float


ColumnSet = frozenset[int]
"""Places in a sequence of axes."""


@dataclass(frozen=True)
class Axis:
    """A column by which rows are compared."""

    name: str
    type: ValueType
    range: tuple[float, float] | None
    """The least and greatest position when it was first read; None for a nominal column."""


@dataclass(frozen=True)
class PairSums:
    """Similarity, summed over ordered pairs of rows."""

    apart: float
    """The sum over the pairs of different classes."""
    together: float
    """The sum over the other pairs, a row with itself included. 0 where the measure does not need it."""

    def __add__(self, other: "PairSums") -> "PairSums":
        return PairSums(self.apart + other.apart, self.together + other.together)


@dataclass(frozen=True)
class Tracking:
    """What a selection keeps, so that it can be refreshed from the rows that changed."""

    copy: str
    """The table that holds the rows as they were."""
    key: tuple[str, ...]
    sample_rate: float
    axes: tuple[Axis, ...]
    reduct: tuple[int, ...]
    """The filter's own choice, from which the wrapper's may differ."""
    sums: Mapping[ColumnSet, PairSums]


@dataclass(frozen=True)
class Changes:
    """The rows and columns that a refresh found to differ."""

    added: int
    removed: int
    changed: int
    """The rows that changed, which only a key shows. Without one, such a row is removed and added."""
    gained: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
    """The columns that joined and left the selection."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Selection(Model):
    """The columns that matter for a target, and the steps by which they were chosen."""

    kind = "selection"

    validation: ClassValidation | None = None
    steps: tuple[Step, ...]
    approximations: tuple[Approximation, ...] = ()
    tracking: Tracking | None = None

    @property
    def selected(self) -> list[str]:
        return [step.column for step in self.steps if step.selected]

    @property
    def offered(self) -> list[str]:
        """The columns that it chose from."""
        return [column.name for column in self.columns if column.role.is_learned_from]

    @property
    def gamma(self) -> float | None:
        """The share of the rows whose class the selected columns settle."""
        if not self.approximations:
            return None
        return sum(approximation.lower for approximation in self.approximations) / self.row_count


def as_selection(model: Model, refusal: SqlmineError) -> Selection:
    """The stored result that a user names, if it is a selection. Otherwise `refusal` is raised."""
    if not isinstance(model, Selection):
        raise refusal
    return model
