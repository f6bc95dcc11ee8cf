"""Fitting an existing table of scores to the columns of new scores, without changing any value."""

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType
from sqlmine.engines import Reader, Writer
from sqlmine.engines.catalog import Column
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.source.tables import Source
from sqlmine.store.copying import copied_columns

ROUNDED_AS_DOUBLE = {
    ValueType.INTEGER: f"ABS({{0}}) > {2**53}",
    ValueType.DECIMAL: "ABS({0}) >= 1e9 OR {0} <> ROUND({0}, 6)",
}
"""Conditions that find the numbers whose digits a double may not keep."""


def fit_columns(engine: Writer, table: str, origin: Reader, query: str) -> list[Column]:
    """Add or widen a table's columns until it can take a query of `origin`, and give the query's columns.

    The table keeps any other columns, for NULLs.
    """
    dialect = engine.dialect
    is_local = origin is engine
    if is_local and not dialect.has_column_types:
        columns = [Column(name, ValueType.OPAQUE, "") for name in engine.column_names(query)]
    elif is_local:
        columns = engine.describe(query)
    else:
        columns = copied_columns(origin, query)
    incoming = Source(origin, "query", query, columns)
    earlier_columns = engine.describe(f"SELECT * FROM {table} LIMIT 0")
    earlier = Source(engine, table, f"SELECT * FROM {table}", earlier_columns)
    by_folded_name = {column.name.casefold(): column for column in earlier.columns}
    filled = []
    for column in columns:
        name = dialect.quote(column.name)
        existing = by_folded_name.get(column.name.casefold())
        if existing is None:
            type_name = dialect.added_column_type(column) if is_local else dialect.column_type(column.type)
            engine.execute(f"ALTER TABLE {table} ADD COLUMN {name} {type_name}")
        elif dialect.has_column_types and not _takes(earlier, existing, incoming, column):
            if not incoming.has_values(column.name):
                continue
            if not isinstance(origin, EmbeddedDuckDB):
                raise SqlmineError(
                    Message(
                        "{column} is now {now}, but {before} in {table}."
                        " Leave it out with {option.keep}, cast it in a SELECT, or choose a new name.",
                        column=column.name,
                        now=column.declared_type,
                        before=existing.declared_type,
                        table=table,
                    )
                )
            # A file's types follow its cells, and tonight's may need more than last night's did.
            wider = _common_type(earlier, existing, incoming, column)
            engine.execute(dialect.change_type(table, name, wider))
        filled.append(column.name)
    if is_local:
        engine.widen_columns(table, query, filled)
    return columns


def _common_type(earlier: Source, existing: Column, incoming: Source, new: Column) -> ValueType:
    """A type that holds the values of both the table's column and the query's."""
    if _fits_double(earlier, existing) and _fits_double(incoming, new):
        return ValueType.DOUBLE
    if existing.type.is_moment and new.type.is_moment:
        return ValueType.TIMESTAMP
    return ValueType.TEXT


def _takes(earlier: Source, existing: Column, incoming: Source, new: Column) -> bool:
    """Whether the column `existing` can hold every value of `new`, once the engine has widened it."""
    dialect = earlier.engine.dialect
    is_local = incoming.engine is earlier.engine
    if existing.is_zoned != new.is_zoned and existing.type.is_moment:
        # Between the two, a value would depend on the client's zone. From elsewhere, instants come in UTC.
        comes_as_utc = not (is_local or dialect.has_zoned_type)
        return comes_as_utc and existing.type is ValueType.TIMESTAMP and new.is_zoned
    if existing.type is new.type:
        if not is_local or existing.declared_type == new.declared_type:
            return True
        if existing.type is ValueType.DECIMAL:
            return "(" not in existing.declared_type
        # Text or an integer that does not fit is an error. A time, or a number in a list, is rounded.
        return (
            existing.type.is_text
            or existing.type.is_number
            or _survives_cast(incoming, new, existing.declared_type)
        )
    if existing.type is ValueType.DOUBLE:
        return _fits_double(incoming, new)
    if {existing.type, new.type} == {ValueType.BOOLEAN, ValueType.INTEGER}:
        return not dialect.has_booleans
    widenings = ((ValueType.DECIMAL, ValueType.INTEGER), (ValueType.TIMESTAMP, ValueType.DATE))
    return existing.type.is_text or (existing.type, new.type) in widenings


def _survives_cast(source: Source, column: Column, declared_type: str) -> bool:
    """Whether every value of a column stays the same when it is cast to another type and back."""
    dialect = source.engine.dialect
    name = dialect.quote(column.name)
    there_and_back = f"CAST(CAST({name} AS {declared_type}) AS {column.declared_type})"
    is_changed = f"{dialect.text(there_and_back)} <> {dialect.text(name)}"
    return not source.engine.rows(f"SELECT 1 FROM ({source.sql}) AS source WHERE {is_changed} LIMIT 1")


def _fits_double(source: Source, column: Column) -> bool:
    """Whether a double keeps the digits of every value in a column."""
    if column.type not in ROUNDED_AS_DOUBLE:
        return column.type.is_float
    is_rounded = ROUNDED_AS_DOUBLE[column.type].format(source.engine.dialect.quote(column.name))
    return not source.engine.rows(f"SELECT 1 FROM ({source.sql}) AS source WHERE {is_rounded} LIMIT 1")
