"""What a tracked selection keeps, so that it can be brought up to date."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlmine.values import ValueType

ColumnSet = frozenset[int]
"""Places in a sequence of axes."""


@dataclass(frozen=True)
class Axis:
    """A column as likeness sees it."""

    name: str
    type: ValueType
    range: tuple[float, float] | None
    """The least and greatest position when it was first read; None for a nominal column."""


@dataclass(frozen=True)
class PairSums:
    """Likeness, summed over ordered pairs of rows."""

    apart: float
    """Over the pairs of different classes."""
    together: float
    """Over the others, a row with itself included. 0 where the measure does not need it."""

    def __add__(self, other: "PairSums") -> "PairSums":
        return PairSums(self.apart + other.apart, self.together + other.together)


@dataclass(frozen=True)
class Tracking:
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
    """What a refresh found."""

    added: int
    removed: int
    changed: int
    """Only a key shows that a row has changed. Without one, it is removed and added."""
    gained: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
    """The columns that joined and left the selection."""
