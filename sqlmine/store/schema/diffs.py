"""The stored rows of a change in a metric."""

from sqlmine.model.diffs import Change, ChangedSegment, Diff, Finding
from sqlmine.store.schema.head import COMMON_FIELDS
from sqlmine.store.schema.storage import Layout, Storage, list_of
from sqlmine.store.schema.tables import FLAG, INTEGER, NUMBER, TEXT, Table, choice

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

_CHANGE = Storage(
    lambda stored_rows: stored_rows.rows(CHANGES)[0].build(Change),
    {CHANGES: lambda change, _: [CHANGES.record(change)]},
)
DIFF = Layout(
    Diff, SEGMENTS, {**COMMON_FIELDS, "change": _CHANGE, "segments": list_of(ChangedSegment, SEGMENTS)}
)
