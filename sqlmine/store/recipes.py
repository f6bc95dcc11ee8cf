"""A model's joins and derived columns, to rows and back."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from sqlmine.model.result import Model
from sqlmine.store.records import Record, Tables, csv_fields, csv_line, grouped, in_order
from sqlmine.table.derived import ChildTotals, Computed, Cutoff, Formula
from sqlmine.table.joins import Join, Known, Pair
from sqlmine.table.recipe import Addition, Recipe
from sqlmine.values import ValueType

AS_IT_IS = "value"
"""The `compared_as` of a key column that is compared as it is."""


def join_records(model: Model) -> Iterator[Record]:
    for ordinal, join in enumerate(model.joins, 1):
        head = {"ordinal": ordinal, "join_name": join.name, "parent_table": csv_line(join.parent)}
        yield head | _key_record(join.pairs) | {"known": join.known.value, "matched": join.matched}


def derived_records(model: Model) -> Iterator[Record]:
    records = (record for addition in model.derived for record in _derived(addition))
    return ({"ordinal": ordinal} | record for ordinal, record in enumerate(records, 1))


def recipe_from(tables: Tables, dialect: str) -> Recipe:
    added = grouped(tables["sqlmine_columns"], "join_name")
    additions: list[Addition] = [
        _join(row, added[row["join_name"]]) for row in in_order(tables["sqlmine_joins"])
    ]
    for _, group in groupby(in_order(tables["sqlmine_derived"]), itemgetter("child_table", "key_columns")):
        rows = list(group)
        additions += (
            [_child_totals(rows)] if rows[0]["child_table"] else [_computed(row, dialect) for row in rows]
        )
    return Recipe(tuple(additions))


def _derived(addition: Computed | ChildTotals) -> Iterator[Record]:
    if isinstance(addition, Computed):
        yield {
            "column_name": addition.name,
            "formula": addition.formula.value,
            "inputs": csv_line(addition.reads),
            "expression": addition.expression,
        }
        return
    for name, factors in addition.totals.items():
        yield {
            "column_name": name,
            "formula": "total" if factors else "count",
            "inputs": csv_line(factors),
            "child_table": csv_line(addition.child),
            **_key_record(addition.pairs),
            "child_date": addition.date,
            "until_column": addition.cutoff and addition.cutoff.column,
            "until_moment": addition.cutoff and addition.cutoff.moment,
        }


def _key_record(pairs: Sequence[Pair]) -> Record:
    return {
        "key_columns": csv_line(pair.column for pair in pairs),
        "parent_columns": csv_line(pair.parent_column for pair in pairs),
        "compared_as": csv_line(pair.compared_as or AS_IT_IS for pair in pairs),
    }


def _pairs(row: Record) -> tuple[Pair, ...]:
    lists = map(csv_fields, itemgetter("key_columns", "parent_columns", "compared_as")(row))
    return tuple(
        Pair(column, parent_column, None if cast == AS_IT_IS else ValueType(cast))
        for column, parent_column, cast in zip(*lists, strict=True)
    )


def _join(row: Record, added: Sequence[Record]) -> Join:
    columns = {column["column_name"]: column["parent_column"] for column in added}
    parent = csv_fields(row["parent_table"])
    return Join(row["join_name"], parent, _pairs(row), Known(row["known"]), columns, row["matched"])


def _computed(row: Record, dialect: str) -> Computed:
    written_in = dialect if row["expression"] else None
    return Computed(
        row["column_name"], Formula(row["formula"]), csv_fields(row["inputs"]), row["expression"], written_in
    )


def _child_totals(rows: Sequence[Record]) -> ChildTotals:
    first, totals = rows[0], {row["column_name"]: csv_fields(row["inputs"]) for row in rows}
    cutoff = Cutoff(first["until_column"], first["until_moment"]) if first["child_date"] else None
    return ChildTotals(csv_fields(first["child_table"]), _pairs(first), totals, first["child_date"], cutoff)
