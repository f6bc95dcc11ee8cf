"""The change in a metric, parted among segments, and its stored rows."""

from dataclasses import dataclass
from enum import StrEnum

from sqlmine.model.models import Model
from sqlmine.model.storage import Storage, list_of, stored
from sqlmine.model.tables import FLAG, INTEGER, NUMBER, TEXT, Table, choice


class Finding(StrEnum):
    """Where a change in a metric comes from, if it is more than chance."""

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
    main_table = SEGMENTS

    change: Change = stored(
        Storage(
            lambda stored_rows: stored_rows.rows(CHANGES)[0].build(Change),
            {CHANGES: lambda change, _: [CHANGES.record(change)]},
        )
    )
    segments: tuple[ChangedSegment, ...] = stored(list_of(ChangedSegment, SEGMENTS))
    """The segments share no rows, and the last has all that the others leave."""
