"""The stored rows of a change in a metric."""

from collections.abc import Iterable

from sqlmine.model.diffs import Change, ChangedSegment, Diff, Factor, FactorKind, Finding, ValueChange
from sqlmine.store.schema.head import COMMON_FIELDS
from sqlmine.store.schema.storage import Layout, Storage, StoredRows, list_of
from sqlmine.store.schema.tables import FLAG, INTEGER, NUMBER, TEXT, Record, Table, choice

_VALUES = {"before_value": NUMBER.of("before"), "after_value": NUMBER.of("after")}
_PERIODS = {**_VALUES, "before_rows": INTEGER, "after_rows": INTEGER}
CHANGES = Table(
    "sqlmine_changes",
    **_PERIODS,
    finding=choice(Finding),
    low=NUMBER,
    high=NUMBER,
    cases=TEXT,
    is_share=FLAG,
    counts_distinct=FLAG,
    earlier_count=INTEGER,
    earlier_low=NUMBER,
    earlier_high=NUMBER,
)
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
FACTORS = Table(
    "sqlmine_factors",
    ordinal=INTEGER,
    segment=INTEGER,
    name=TEXT,
    kind=choice(FactorKind),
    noun=TEXT,
    **_VALUES,
    contribution=NUMBER,
)
BREAKDOWNS = Table(
    "sqlmine_breakdowns",
    ordinal=INTEGER,
    column_name=TEXT.of("column"),
    column_value=TEXT.of("value"),
    condition_sql=TEXT,
    **_PERIODS,
    contribution=NUMBER,
    mix=NUMBER,
    is_real=FLAG,
)


def _factor_records(factors: Iterable[Factor], model: Diff) -> list[Record]:
    records = [FACTORS.record(factor) for factor in factors]
    for number, segment in enumerate(model.segments, 1):
        records += [FACTORS.record(factor, segment=number) for factor in segment.factors]
    return FACTORS.numbered(records)


def _factors(stored_rows: StoredRows, segment: int | None = None) -> tuple[Factor, ...]:
    return tuple(row.build(Factor) for row in stored_rows.groups(FACTORS, "segment")[segment])


def _segments(stored_rows: StoredRows) -> tuple[ChangedSegment, ...]:
    rows = stored_rows.rows(SEGMENTS)
    return tuple(row.build(ChangedSegment, factors=_factors(stored_rows, row["ordinal"])) for row in rows)


DIFF = Layout(
    Diff,
    SEGMENTS,
    {
        **COMMON_FIELDS,
        "change": Storage(
            lambda stored_rows: stored_rows.rows(CHANGES)[0].build(Change),
            {CHANGES: lambda change, _: [CHANGES.record(change)]},
        ),
        "segments": Storage(_segments, list_of(ChangedSegment, SEGMENTS).writers),
        "factors": Storage(_factors, {FACTORS: _factor_records}),
        "breakdown": list_of(ValueChange, BREAKDOWNS),
    },
)
