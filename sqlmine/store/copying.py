"""Copying a query's rows to another database, each value as its exact text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlmine.base.values import ValueType, spell
from sqlmine.engines import Dialect, Reader, Writer
from sqlmine.engines.catalog import Column
from sqlmine.engines.writer import BulkLoads


def copy_rows(origin: Reader, query: str, destination: Writer, table: str) -> None:
    """Copy the rows of a query of `origin` into a new table of `destination`."""
    columns = copied_columns(origin, query)
    destination.create_table(table, definitions(destination.dialect, columns))
    insert_rows(origin, query, columns, destination, table)


def copied_columns(origin: Reader, query: str) -> list[Column]:
    """A query's columns with the types that a copy in another engine needs.

    They stay as they are, or become text if they have numbers that another engine's types would round. Times
    that each client reads in its own zone become instants.
    """
    columns = origin.describe(query)
    tests = {column: test for column in columns if (test := _too_wide_sql(origin.dialect, column))}
    counts = ", ".join(f"COUNT(CASE WHEN {test} THEN 1 END)" for test in tests.values())
    wide_rows = dict(
        zip(tests, origin.row(f"SELECT {counts} FROM ({query}) AS scored") if tests else (), strict=True)
    )

    def copied(column: Column) -> Column:
        if wide_rows.get(column):
            return replace(column, type=ValueType.OPAQUE)
        return replace(column, type=ValueType.TIMESTAMPTZ) if column.is_zoned else column

    return list(map(copied, columns))


def _too_wide_sql(dialect: Dialect, column: Column) -> str | None:
    name = dialect.quote(column.name)
    return {
        ValueType.INTEGER: f"{name} > {2**63 - 1} OR {name} < {1 - 2**63}",
        ValueType.DECIMAL: f"{name} <> ROUND({name}, 10) OR ABS({name}) >= 1e27",
    }.get(column.type)


def definitions(dialect: Dialect, columns: Sequence[Column]) -> list[str]:
    """The definitions of these columns, for CREATE TABLE."""
    return [f"{dialect.quote(column.name)} {dialect.column_type(column.type)}" for column in columns]


def insert_rows(
    origin: Reader, query: str, columns: Sequence[Column], destination: Writer, table: str
) -> None:
    """Add the rows of a query of `origin` to a table of `destination`. See `copied_columns`."""
    reading = origin.dialect
    in_bulk = isinstance(destination, BulkLoads)
    items = (
        f"{_exact_sql(reading, column, with_offset=in_bulk)} AS c{place}_out"
        for place, column in enumerate(columns)
    )
    exact = f"SELECT {', '.join(items)} FROM ({query}) AS scored"
    if isinstance(destination, BulkLoads):
        destination.load(table, columns, origin, exact)
        return
    literal = partial(_literal, destination.dialect)
    destination.insert_literals(table, (list(map(literal, columns, row)) for row in origin.stream(exact)))


def _exact_sql(dialect: Dialect, column: Column, *, with_offset: bool) -> str:
    """A float as a double, and any other value as its text. An instant is spelt in UTC."""
    sql = dialect.value(dialect.quote(column.name), column.type)
    if column.is_zoned:
        in_utc = dialect.spelt(dialect.local_time(sql, "UTC"), ValueType.TIMESTAMP)
        return _with_utc_offset(dialect, in_utc) if with_offset else in_utc
    return dialect.position(sql, column.type) if column.type.is_float else dialect.spelt(sql, column.type)


def _with_utc_offset(dialect: Dialect, text: str) -> str:
    with_offset = dialect.concatenated([text, dialect.string("+00")])
    return f"CASE WHEN {text} IN ('infinity', '-infinity') THEN {text} ELSE {with_offset} END"


def _literal(dialect: Dialect, column: Column, cell: str | float | None) -> str:
    if cell is None:
        return "NULL"
    if column.is_zoned:
        return dialect.utc_literal(spell(ValueType.TIMESTAMP, str(cell), None))
    position = float(cell) if column.type.is_float else None
    return dialect.literal(spell(column.type, str(cell), position), column.type)
