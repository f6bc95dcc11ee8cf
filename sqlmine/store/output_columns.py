"""Fitting an existing table of scores to tonight's columns, without changing any value."""

from sqlmine.engines import Dialect, Engine
from sqlmine.engines.catalog import Column
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.errors import SqlmineError
from sqlmine.source.tables import Source
from sqlmine.store.carrying import carried_columns
from sqlmine.values import ValueType


def make_room(engine: Engine, table: str, origin: Engine, query: str) -> list[Column]:
    """The columns of a query of `origin`, once the table can take each. It keeps any others, for NULLs."""
    dialect, is_local = engine.dialect, origin is engine
    if is_local and not dialect.has_column_types:
        columns = [Column(name, ValueType.OPAQUE, "") for name in engine.column_names(query)]
    else:
        columns = engine.describe(query) if is_local else carried_columns(origin, query)
    held = {one.name.casefold(): one for one in engine.describe(f"SELECT * FROM {table} LIMIT 0")}
    for column in columns:
        name, own = dialect.quote(column.name), held.get(column.name.casefold())
        if own is None:
            as_declared = is_local and (dialect.alters_types or not dialect.has_column_types)
            kind = column.declared_type if as_declared else dialect.column_type(column.type)
            engine.execute(f"ALTER TABLE {table} ADD COLUMN {name} {kind}")
        elif not dialect.has_column_types or _takes(own, column, dialect, is_local=is_local):
            continue
        elif Source(origin, "query", query, columns).has_values(column.name):
            if not (isinstance(origin, EmbeddedDuckDB) and dialect.alters_types):
                raise SqlmineError(
                    f"{column.name} is now {column.declared_type}, but {own.declared_type} in {table}."
                    " Leave it out with --keep, cast it in a SELECT, or choose a new name."
                )
            # A file's types follow its cells, and tonight's may need more than last night's did.
            wider = dialect.column_type(_common_type(own.type, column.type))
            engine.execute(f"ALTER TABLE {table} ALTER COLUMN {name} TYPE {wider}")
    return columns


def _takes(own: Column, new: Column, dialect: Dialect, *, is_local: bool) -> bool:
    if own.type is new.type:
        return not is_local or own.type is not ValueType.DECIMAL or own.declared_type == new.declared_type
    widenings = {
        (ValueType.DOUBLE, ValueType.INTEGER),
        (ValueType.DOUBLE, ValueType.REAL),
        (ValueType.DECIMAL, ValueType.INTEGER),
        (ValueType.TIMESTAMP, ValueType.DATE),
    }
    are_flags = not dialect.has_booleans and {own.type, new.type} == {ValueType.BOOLEAN, ValueType.INTEGER}
    return own.type.is_text or (own.type, new.type) in widenings or are_flags


def _common_type(first: ValueType, second: ValueType) -> ValueType:
    if first.is_number and second.is_number:
        return ValueType.DOUBLE
    return ValueType.TIMESTAMP if first.is_moment and second.is_moment else ValueType.TEXT
