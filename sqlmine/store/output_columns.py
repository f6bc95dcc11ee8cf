"""Fitting an existing table of scores to tonight's columns, without changing any value."""

from sqlmine.engines import Engine
from sqlmine.engines.catalog import Column
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.errors import SqlmineError
from sqlmine.source.tables import Source
from sqlmine.store.copying import copied_columns
from sqlmine.values import ValueType

ROUNDED_AS_DOUBLE = {
    ValueType.INTEGER: f"ABS({{0}}) > {2**53}",
    ValueType.DECIMAL: "ABS({0}) >= 1e9 OR {0} <> ROUND({0}, 6)",
}
"""Conditions that find the numbers whose digits a double may not keep."""


def fit_columns(engine: Engine, table: str, origin: Engine, query: str) -> list[Column]:
    """The columns of a query of `origin`, once the table can take each. It keeps any others, for NULLs."""
    dialect, is_local = engine.dialect, origin is engine
    if is_local and not dialect.has_column_types:
        columns = [Column(name, ValueType.OPAQUE, "") for name in engine.column_names(query)]
    else:
        columns = engine.describe(query) if is_local else copied_columns(origin, query)
    tonight = Source(origin, "query", query, columns)
    earlier = Source(
        engine, table, f"SELECT * FROM {table}", engine.describe(f"SELECT * FROM {table} LIMIT 0")
    )
    held = {one.name.casefold(): one for one in earlier.columns}
    filled = []
    for column in columns:
        name, own = dialect.quote(column.name), held.get(column.name.casefold())
        if own is None:
            kind = dialect.added_column_type(column) if is_local else dialect.column_type(column.type)
            engine.execute(f"ALTER TABLE {table} ADD COLUMN {name} {kind}")
        elif dialect.has_column_types and not _takes(earlier, own, tonight, column):
            if not tonight.has_values(column.name):
                continue
            if not isinstance(origin, EmbeddedDuckDB):
                raise SqlmineError(
                    f"{column.name} is now {column.declared_type}, but {own.declared_type} in {table}."
                    " Leave it out with --keep, cast it in a SELECT, or choose a new name."
                )
            # A file's types follow its cells, and tonight's may need more than last night's did.
            wider = ValueType.TIMESTAMP if own.type.is_moment and column.type.is_moment else ValueType.TEXT
            if _fits_double(earlier, own) and _fits_double(tonight, column):
                wider = ValueType.DOUBLE
            engine.execute(dialect.change_type(table, name, wider))
        filled.append(column.name)
    if is_local:
        engine.widen_columns(table, query, filled)
    return columns


def _takes(earlier: Source, own: Column, tonight: Source, new: Column) -> bool:
    """Whether the column `own` can hold every value of `new`, once the engine has widened it."""
    dialect, is_local = earlier.engine.dialect, tonight.engine is earlier.engine
    if own.is_zoned != new.is_zoned and own.type.is_moment:
        # Between the two, a value would depend on the client's zone. From elsewhere, instants come in UTC.
        return not (is_local or dialect.has_zoned_type) and own.type is ValueType.TIMESTAMP and new.is_zoned
    if own.type is new.type:
        if not is_local or own.declared_type == new.declared_type:
            return True
        if own.type is ValueType.DECIMAL:
            return "(" not in own.declared_type
        # Text or an integer that does not fit is an error. A time, or a number in a list, is rounded.
        return own.type.is_text or own.type.is_number or _survives_cast(tonight, new, own.declared_type)
    if own.type is ValueType.DOUBLE:
        return _fits_double(tonight, new)
    if {own.type, new.type} == {ValueType.BOOLEAN, ValueType.INTEGER}:
        return not dialect.has_booleans
    widenings = ((ValueType.DECIMAL, ValueType.INTEGER), (ValueType.TIMESTAMP, ValueType.DATE))
    return own.type.is_text or (own.type, new.type) in widenings


def _survives_cast(source: Source, column: Column, declared_type: str) -> bool:
    dialect = source.engine.dialect
    name = dialect.quote(column.name)
    there_and_back = f"CAST(CAST({name} AS {declared_type}) AS {column.declared_type})"
    is_changed = f"{dialect.text(there_and_back)} <> {dialect.text(name)}"
    return not source.engine.rows(f"SELECT 1 FROM ({source.sql}) AS source WHERE {is_changed} LIMIT 1")


def _fits_double(source: Source, column: Column) -> bool:
    if column.type not in ROUNDED_AS_DOUBLE:
        return column.type.is_float
    is_rounded = ROUNDED_AS_DOUBLE[column.type].format(source.engine.dialect.quote(column.name))
    return not source.engine.rows(f"SELECT 1 FROM ({source.sql}) AS source WHERE {is_rounded} LIMIT 1")
