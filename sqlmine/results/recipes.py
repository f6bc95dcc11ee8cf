"""The stored rows of a result's joins and derived columns."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from sqlmine.results.columns import COLUMNS
from sqlmine.results.storage import Reader, Storage
from sqlmine.results.tables import INTEGER, NAMES, NUMBER, TEXT, Decoded, Record, Table, choice
from sqlmine.source.derived import ChildTotals, Computed, Cutoff, Formula
from sqlmine.source.joins import Join, KnownBy, Pair
from sqlmine.source.recipe import Addition, Recipe
from sqlmine.values import ValueType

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
)


def _join_records(recipe: Recipe, _: object) -> list[Record]:
    joins = (one for one in recipe.additions if isinstance(one, Join))
    return JOINS.numbered(JOINS.record(join, **_key_cells(join.pairs)) for join in joins)


def _derived_records(recipe: Recipe, _: object) -> list[Record]:
    records = []
    for one in recipe.additions:
        if isinstance(one, Computed):
            records.append(DERIVED.record(one, formula=one.formula.value))
        elif isinstance(one, ChildTotals):
            key = _key_cells(one.pairs)
            for name, factors in one.totals.items():
                formula = "total" if factors else "count"
                records.append(DERIVED.record(one, column_name=name, formula=formula, inputs=factors, **key))
    return DERIVED.numbered(records)


def _key_cells(pairs: Sequence[Pair]) -> Record:
    return {
        "key_columns": [pair.column for pair in pairs],
        "parent_columns": [pair.parent_column for pair in pairs],
        "compared_as": [pair.compared_as or AS_IT_IS for pair in pairs],
    }


def _read_pairs(row: Decoded) -> tuple[Pair, ...]:
    cells = zip(row["key_columns"], row["parent_columns"], row["compared_as"], strict=True)
    return tuple(Pair(own, its, None if cast == AS_IT_IS else ValueType(cast)) for own, its, cast in cells)


def _read_recipe(reader: Reader) -> Recipe:
    additions: list[Addition] = []
    joined, zone = reader.groups(COLUMNS, "join_name"), reader.head["time_zone"]
    for row in reader.rows(JOINS):
        columns = {column["column_name"]: column["parent_column"] for column in joined[row["join_name"]]}
        additions.append(row.build(Join, pairs=_read_pairs(row), columns=columns))
    for (child, _), group in groupby(reader.rows(DERIVED), itemgetter("child_table", "key_columns")):
        first, *_ = rows = list(group)
        if child:
            totals = {row["column_name"]: row["inputs"] for row in rows}
            cutoff = first.build(Cutoff, "cutoff") if first["child_date"] else None
            additions.append(
                first.build(ChildTotals, pairs=_read_pairs(first), totals=totals, cutoff=cutoff, zone=zone)
            )
        else:
            for row in rows:
                dialect = row["expression"] and reader.head["dialect"]
                additions.append(
                    row.build(Computed, formula=Formula(row["formula"]), dialect=dialect, zone=zone)
                )
    return Recipe(tuple(additions))


RECIPE = Storage(_read_recipe, {JOINS: _join_records, DERIVED: _derived_records})
