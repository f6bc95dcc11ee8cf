"""The stored rows of a result's joins, derived columns and backtest."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from operator import itemgetter

from sqlmine.base.values import ValueType
from sqlmine.source.backtest import Backtest
from sqlmine.source.derived import ChildAggregates, Computed, Cutoff, CutoffColumn, Formula
from sqlmine.source.derived.cutoff import Before
from sqlmine.source.derived.measures import Function, Measure
from sqlmine.source.joins import Join, KeyPair, KnownBy
from sqlmine.source.recipe import Addition, Recipe
from sqlmine.store.schema.columns import COLUMNS
from sqlmine.store.schema.storage import Storage, StoredRows
from sqlmine.store.schema.tables import FLAG, INTEGER, NAMES, NUMBER, TEXT, Decoded, Record, Table, choice

AS_IT_IS = "value"
"""The `compared_as` of a key column that is compared without a cast."""

JOINS = Table(
    "sqlmine_joins",
    ordinal=INTEGER,
    join_name=TEXT.of("name"),
    key_columns=NAMES,
    parent_table=NAMES.of("parent"),
    parent_columns=NAMES,
    compared_as=NAMES,
    known=choice(KnownBy),
    matched=NUMBER,
)
DERIVED = Table(
    "sqlmine_derived",
    ordinal=INTEGER,
    column_name=TEXT.of("name"),
    formula=TEXT,
    inputs=NAMES.of("reads"),
    expression=TEXT,
    child_table=NAMES.of("child"),
    key_columns=NAMES,
    parent_columns=NAMES,
    compared_as=NAMES,
    child_date=TEXT.of("date"),
    until_column=TEXT.of("cutoff.column"),
    until_moment=TEXT.of("cutoff.moment"),
    zoned=NAMES,
    until_days=NAMES.of("cutoff.days"),
    days=INTEGER,
    offset_days=INTEGER,
    value=TEXT,
    value_type=choice(ValueType),
    known_at=TEXT,
    only_column=TEXT,
    until_before=choice(Before).of("cutoff.before"),
    item=TEXT,
    delimiter=TEXT,
    scan=INTEGER,
)
CHILD_JOINS = Table(
    "sqlmine_child_joins",
    **JOINS.columns,
    child_table=NAMES,
    child_key=NAMES,
    column_names=NAMES,
    original_names=NAMES,
    scan=INTEGER,
    fans_out=FLAG,
    formula=choice(Formula),
    expression=TEXT,
)
BACKTESTS = Table(
    "sqlmine_backtests",
    horizon=INTEGER,
    cutoff_column=TEXT,
    cutoffs=NAMES,
    key_column=TEXT.of("key"),
    recency_columns=NAMES.of("recency"),
    start_column=TEXT,
    active_within=INTEGER,
    new_rows=INTEGER,
    inactive_rows=INTEGER,
    active_rows=INTEGER,
    last_event=TEXT,
    value_column=TEXT,
    flat_table=NAMES,
)
CUTOFF = "cutoff"
"""The `formula` of a backtest's column of cutoffs."""


def _join_records(recipe: Recipe, _: object) -> list[Record]:
    joins = (addition for addition in recipe.additions if isinstance(addition, Join))
    return JOINS.numbered(JOINS.record(join, **_key_cells(join.pairs)) for join in joins)


def _derived_records(recipe: Recipe, _: object) -> list[Record]:
    records = []
    for scan, addition in enumerate(recipe.additions, 1):
        if isinstance(addition, Computed):
            records.append(DERIVED.record(addition, formula=addition.formula.value))
        elif isinstance(addition, CutoffColumn):
            records.append(DERIVED.record(addition, formula=CUTOFF))
        elif isinstance(addition, ChildAggregates):
            for name, measure in addition.measures.items():
                cells = asdict(measure) | _key_cells(addition.pairs) | {"column_name": name}
                records.append(
                    DERIVED.record(
                        addition,
                        **cells,
                        formula=measure.function.value,
                        offset_days=measure.offset,
                        only_column=measure.only,
                        scan=scan,
                    )
                )
    return DERIVED.numbered(records)


def _child_join_records(recipe: Recipe, _: object) -> list[Record]:
    records = []
    for scan, child in enumerate(recipe.additions, 1):
        if not isinstance(child, ChildAggregates):
            continue
        owner = {"child_table": child.child, "child_key": [pair.column for pair in child.pairs], "scan": scan}
        for addition in child.joins.additions:
            cells: Record = {"key_columns": addition.reads, "column_names": addition.adds}
            if isinstance(addition, Join):
                cells |= {**_key_cells(addition.pairs), "original_names": list(addition.columns.values())}
            records.append(CHILD_JOINS.record(addition, **owner, **cells))
    return CHILD_JOINS.numbered(records)


def _key_cells(pairs: Sequence[KeyPair]) -> Record:
    return {
        "key_columns": [pair.column for pair in pairs],
        "parent_columns": [pair.parent_column for pair in pairs],
        "compared_as": [pair.compared_as or AS_IT_IS for pair in pairs],
    }


def _read_pairs(row: Decoded) -> tuple[KeyPair, ...]:
    cells = zip(row["key_columns"], row["parent_columns"], row["compared_as"], strict=True)
    return tuple(
        KeyPair(column, parent_column, None if cast == AS_IT_IS else ValueType(cast))
        for column, parent_column, cast in cells
    )


def _read_recipe(stored_rows: StoredRows) -> Recipe:
    additions: list[Addition] = []
    joined = stored_rows.groups(COLUMNS, "join_name")
    zone = stored_rows.head["time_zone"]
    for row in stored_rows.rows(JOINS):
        columns = {column["column_name"]: column["parent_column"] for column in joined[row["join_name"]]}
        additions.append(row.build(Join, pairs=_read_pairs(row), columns=columns))
    # Older models have no `scan`, and measure a table once for each key.
    for (child, *_), group in groupby(
        stored_rows.rows(DERIVED), itemgetter("child_table", "key_columns", "parent_columns", "scan")
    ):
        if child:
            additions.append(_read_aggregates(stored_rows, list(group)))
            continue
        for row in group:
            if row["formula"] == CUTOFF:
                additions.append(row.build(CutoffColumn, cutoff=row.build(Cutoff, "cutoff")))
            else:
                dialect = row["expression"] and stored_rows.head["dialect"]
                additions.append(
                    row.build(Computed, formula=Formula(row["formula"]), dialect=dialect, zone=zone)
                )
    return Recipe(tuple(additions))


def _read_aggregates(stored_rows: StoredRows, rows: Sequence[Decoded]) -> ChildAggregates:
    first = rows[0]
    measures = {
        row["column_name"]: row.build(
            Measure,
            function=Function(row["formula"]),
            inputs=row["inputs"],
            offset=row["offset_days"] or 0,
            only=row["only_column"],
        )
        for row in rows
    }
    joins = {
        row["column_names"]: _read_child_addition(row, stored_rows.head)
        for row in stored_rows.rows(CHILD_JOINS)
        if (row["child_table"], row["child_key"]) == (first["child_table"], first["key_columns"])
        if row["scan"] == first["scan"]
    }
    return first.build(
        ChildAggregates,
        pairs=_read_pairs(first),
        measures=measures,
        cutoff=first.build(Cutoff, "cutoff") if first["child_date"] else None,
        joins=Recipe(tuple(joins.values())),
        zone=stored_rows.head["time_zone"],
    )


def _read_child_addition(row: Decoded, head: Record) -> Addition:
    if row["formula"]:
        dialect = row["expression"] and head["dialect"]
        return row.build(Computed, reads=row["key_columns"], dialect=dialect, zone=head["time_zone"])
    columns = dict(zip(row["column_names"], row["original_names"], strict=True))
    return row.build(Join, pairs=_read_pairs(row), columns=columns, fans_out=bool(row["fans_out"]))


RECIPE = Storage(
    _read_recipe, {JOINS: _join_records, DERIVED: _derived_records, CHILD_JOINS: _child_join_records}
)
BACKTEST = Storage(
    lambda stored_rows: next((row.build(Backtest) for row in stored_rows.rows(BACKTESTS)), None),
    {BACKTESTS: lambda backtest, _: [BACKTESTS.record(backtest)] if backtest else []},
)
