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
    for column in columns:
        name, own = dialect.quote(column.name), held.get(column.name.casefold())
        if own is None:
            as_declared = is_local and (dialect.alters_types or not dialect.has_column_types)
            kind = column.declared_type if as_declared else dialect.column_type(column.type)
            engine.execute(f"ALTER TABLE {table} ADD COLUMN {name} {kind}")
        elif dialect.has_column_types and not _takes(earlier, own, tonight, column):
            if not (isinstance(origin, EmbeddedDuckDB) and dialect.alters_types):
                raise SqlmineError(
                    f"{column.name} is now {column.declared_type}, but {own.declared_type} in {table}."
                    " Leave it out with --keep, cast it in a SELECT, or choose a new name."
                )
            # A file's types follow its cells, and tonight's may need more than last night's did.
            wider = ValueType.TIMESTAMP if own.type.is_moment and column.type.is_moment else ValueType.TEXT
            if _fits_double(earlier, own) and _fits_double(tonight, column):
                wider = ValueType.DOUBLE
            engine.execute(f"ALTER TABLE {table} ALTER COLUMN {name} TYPE {dialect.column_type(wider)}")
    return columns


def _takes(earlier: Source, own: Column, tonight: Source, new: Column) -> bool:
    """Whether the column `own` can hold every value of `new`."""
    if own.type is new.type:
        has_own_scale = own.type is ValueType.DECIMAL and tonight.engine is earlier.engine
        fits = not has_own_scale or own.declared_type == new.declared_type or "(" not in own.declared_type
    elif own.type is ValueType.DOUBLE:
        fits = _fits_double(tonight, new)
    elif {own.type, new.type} == {ValueType.BOOLEAN, ValueType.INTEGER}:
        fits = not earlier.engine.dialect.has_booleans
    else:
        widenings = ((ValueType.DECIMAL, ValueType.INTEGER), (ValueType.TIMESTAMP, ValueType.DATE))
        fits = own.type.is_text or (own.type, new.type) in widenings
    return fits or not tonight.has_values(new.name)


def _fits_double(source: Source, column: Column) -> bool:
    if column.type not in ROUNDED_AS_DOUBLE:
        return column.type.is_float
    is_rounded = ROUNDED_AS_DOUBLE[column.type].format(source.engine.dialect.quote(column.name))
    return not source.engine.rows(f"SELECT 1 FROM ({source.sql}) AS source WHERE {is_rounded} LIMIT 1")
