"""The change in a metric, parted among segments, and its stored rows."""

from dataclasses import dataclass
from enum import StrEnum

from sqlmine.results.models import Model
from sqlmine.results.storage import Storage, list_of, stored
from sqlmine.results.tables import FLAG, INTEGER, NUMBER, TEXT, Table, choice


class Finding(StrEnum):
    SEGMENTS = "in segments"
    EVEN = "spread evenly"
    CHANCE = "within chance"
    HUGE_ROWS = "a few huge rows"


_PERIODS = {
    "before_value": NUMBER.of("before"),
    "after_value": NUMBER.of("after"),
    "before_rows": INTEGER,
    "after_rows": INTEGER,
}
CHANGES = Table("sqlmine_changes", **_PERIODS, finding=choice(Finding))
SEGMENTS = Table(
    "sqlmine_segments",
    ordinal=INTEGER,
    condition_text=TEXT,
    condition_sql=TEXT,
    **_PERIODS,
    contribution=NUMBER,
    mix=NUMBER,
    rate=NUMBER,
    is_real=FLAG,
)


@dataclass(frozen=True)
class Change:
    """Of all the rows."""

    before: float
    after: float
    before_rows: int
    after_rows: int
    finding: Finding

    @property
    def difference(self) -> float:
        return self.after - self.before


@dataclass(frozen=True)
class ChangedSegment:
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
    """Of a mean or ratio: the parts of the contribution that its share, and its own metric, have made."""
    is_real: bool
    """Whether it changed otherwise than the other rows, beyond what chance and the search explain."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Diff(Model):
    """Its target is the metric."""

    kind, main_table = "diff", SEGMENTS

    change: Change = stored(
        Storage(
            lambda reader: reader.rows(CHANGES)[0].build(Change),
            {CHANGES: lambda one, _: [CHANGES.record(one)]},
        )
    )
    segments: tuple[ChangedSegment, ...] = stored(list_of(ChangedSegment, SEGMENTS))
    """They share no rows, and the last has all that the others leave."""
