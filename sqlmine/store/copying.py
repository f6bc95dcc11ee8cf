"""Copying a query's rows to another database, a batch at a time and each value as its exact text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlmine.base.values import ValueType, spell
from sqlmine.engines import Dialect, Reader, Writer
from sqlmine.engines.catalog import Column
from sqlmine.engines.reader import Row


def copy_rows(origin: Reader, query: str, destination: Writer, table: str) -> None:
    """Copy the rows of a query of `origin` into a new table of `destination`."""
    columns = copied_columns(origin, query)
    destination.create_table(table, definitions(destination.dialect, columns))
    destination.insert_literals(table, literal_rows(origin, query, columns, destination.dialect))


def copied_columns(origin: Reader, query: str) -> list[Column]:
    """A query's columns with the types that a copy in another engine needs.

    They stay as they are, or become text if they have numbers that another engine's types would round. Times
    that each client reads in its own zone become instants.
    """

    def copied(column: Column) -> Column:
        name = origin.dialect.quote(column.name)
        too_wide = {
            ValueType.INTEGER: f"{name} > {2**63 - 1} OR {name} < {1 - 2**63}",
            ValueType.DECIMAL: f"{name} <> ROUND({name}, 10) OR ABS({name}) >= 1e27",
        }.get(column.type)
        if too_wide and origin.rows(f"SELECT 1 FROM ({query}) AS scored WHERE {too_wide} LIMIT 1"):
            return replace(column, type=ValueType.OPAQUE)
        return replace(column, type=ValueType.TIMESTAMPTZ) if column.is_zoned else column

    return list(map(copied, origin.describe(query)))


def definitions(dialect: Dialect, columns: Sequence[Column]) -> list[str]:
    """The definitions of these columns, for CREATE TABLE."""
    return [f"{dialect.quote(column.name)} {dialect.column_type(column.type)}" for column in columns]


def literal_rows(
    origin: Reader, query: str, columns: Sequence[Column], writing: Dialect
) -> Iterator[list[str]]:
    """Stream a query's rows, with each value as a literal of the dialect `writing`."""
    reading = origin.dialect
    # Each value is read as two cells: its text, and for a float also its exact number.
    selected = []
    for column in columns:
        sql = reading.value(reading.quote(column.name), column.type)
        if column.is_zoned:
            sql = reading.local_time(sql, "UTC")
        number = reading.position(sql, column.type) if column.type.is_float else "NULL"
        selected += [reading.text(sql), number]

    def literal(column: Column, text: str | None, position: float | None) -> str:
        if text is None:
            return "NULL"
        if column.is_zoned:
            return writing.utc_literal(spell(ValueType.TIMESTAMP, text, None))
        return writing.literal(spell(column.type, text, position), column.type)

    def literals(row: Row) -> list[str]:
        return list(map(literal, columns, row[::2], row[1::2]))

    return map(literals, origin.stream(f"SELECT {', '.join(selected)} FROM ({query}) AS scored"))
