"""The change in a metric, parted among segments."""

from dataclasses import dataclass
from enum import StrEnum

from sqlmine.model.models import Model


class Finding(StrEnum):
    """Where a change in a metric comes from, if it is more than chance."""

    SEGMENTS = "in segments"
    EVEN = "spread evenly"
    CHANCE = "within chance"
    HUGE_ROWS = "a few huge rows"


@dataclass(frozen=True)
class Change:
    """The metric over all the rows, before and after."""

    before: float
    after: float
    before_rows: int
    after_rows: int
    finding: Finding

    @property
    def difference(self) -> float:
        """How much the metric rose; negative if it fell."""
        return self.after - self.before


@dataclass(frozen=True)
class ChangedSegment:
    """A group of rows, and what it contributed to the change."""

    condition_text: str
    condition_sql: str
    before: float | None
    after: float | None
    """The metric within it. None where it has no denominator."""
    before_rows: int
    after_rows: int
    contribution: float
    mix: float | None
    rate: float | None
    """For a mean or ratio, the parts of the contribution that its share, and its own metric, have made."""
    is_real: bool
    """Whether it changed otherwise than the other rows, beyond what chance and the search explain."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Diff(Model):
    """A change in a metric, parted among segments. Its target is the metric."""

    kind = "diff"

    change: Change
    segments: tuple[ChangedSegment, ...]
    """The segments share no rows, and the last has all that the others leave."""
