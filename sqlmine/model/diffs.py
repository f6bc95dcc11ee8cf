"""The change in a metric, parted among segments."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from sqlmine.model.models import Model


class Finding(StrEnum):
    """Where a change in a metric comes from, if it is more than chance."""

    SEGMENTS = "in segments"
    EVEN = "spread evenly"
    CHANCE = "within chance"
    CALENDAR = "the calendar"
    HUGE_ROWS = "a few huge rows"


@dataclass(frozen=True)
class Change:
    """The metric over all the rows, before and after."""

    before: float
    after: float
    before_rows: int
    after_rows: int
    finding: Finding
    low: float | None = None
    high: float | None = None
    """The 95% interval of the difference. None if the rows are too few, or an earlier release stored it."""
    cases: str | None = None
    """What the interval takes as its cases, if not rows."""
    is_share: bool | None = None
    """Whether the metric is a share of successes."""
    counts_distinct: bool | None = None
    earlier_count: int | None = None
    earlier_low: float | None = None
    earlier_high: float | None = None
    """The number of like comparisons in earlier rows, and their least and greatest relative change."""

    @property
    def difference(self) -> float:
        """How much the metric rose; negative if it fell."""
        return self.after - self.before


class FactorKind(StrEnum):
    """What a factor of a metric counts."""

    TICKS = "time"
    WEEKDAYS = "weekdays"
    CASES = "cases"
    ROWS = "rows"
    UNITS = "units"
    AMOUNT = "amount"

    @property
    def is_calendar(self) -> bool:
        """Whether the calendar alone sets it."""
        return self in (FactorKind.TICKS, FactorKind.WEEKDAYS)


@dataclass(frozen=True)
class Factor:
    """One of the numbers that multiply to a metric, and what its change contributed."""

    name: str
    kind: FactorKind
    noun: str
    """What one of the things that it counts is called, such as `order`; or empty."""
    before: float
    after: float
    contribution: float


@dataclass(frozen=True)
class ValueChange:
    """What the rows with one value of a column contributed, or those with any value that has no line."""

    column: str
    value: str | None
    """None for NULL, and for the other values."""
    condition_sql: str
    before: float | None
    after: float | None
    before_rows: int
    after_rows: int
    contribution: float
    mix: float | None
    """For a mean or ratio, the part of the contribution that the shift in its share has made."""
    is_real: bool | None
    """Whether the contribution is beyond chance. None for the other values."""

    @property
    def is_rest(self) -> bool:
        """Whether it is for all the values that have no line."""
        return self.is_real is None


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
    factors: tuple[Factor, ...] = ()
    """Those of the metric within it."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Diff(Model):
    """A change in a metric, parted among segments. Its target is the metric."""

    kind = "diff"

    change: Change
    segments: tuple[ChangedSegment, ...]
    """The segments share no rows, and the last has all that the others leave."""
    factors: tuple[Factor, ...] = ()
    breakdown: tuple[ValueChange, ...] = ()
    """The lines of each column follow one another, and add up to the change."""

    @property
    def is_ratio(self) -> bool:
        """Whether the metric is a mean or ratio, so that contributions are parted into mix and rate."""
        return self.segments[0].mix is not None

    @property
    def calendar_share(self) -> float | None:
        """The share of the change that the calendar makes, if that is most of it."""
        return calendar_share(self.factors, self.change.difference)


def calendar_share(factors: Iterable[Factor], change: float) -> float | None:
    """The share of a change that the calendar's factors make, if that is most of it."""
    by_calendar = sum(factor.contribution for factor in factors if factor.kind.is_calendar)
    return by_calendar / change if 2 * by_calendar * change > change**2 else None
