"""Predictions kept as a new table or view."""

from dataclasses import replace

from sqlmine.engines import Engine
from sqlmine.engines.base import Row
from sqlmine.engines.catalog import Column
from sqlmine.errors import SqlmineError
from sqlmine.results.scoring import Scored
from sqlmine.source.tables import OWN_PREFIX
from sqlmine.values import ValueType, spell


def keep_scores(scored: Scored, engine: Engine, name: str, *, as_view: bool) -> None:
    tables = engine.tables()
    schema, _, rest = name.partition(".")
    path = (schema, rest) if rest and schema in {table.schema for table in tables} else (name,)
    if path[-1].lower().startswith(OWN_PREFIX):
        raise SqlmineError(f"Names that start with {OWN_PREFIX} are sqlmine's own. Choose another.")
    if any(table.name.casefold() == name.casefold() for table in tables):
        raise SqlmineError(f"{name} exists, and sqlmine never changes your tables. Choose a new name.")
    table = engine.dialect.quote(*path)
    if engine is scored.source.engine and as_view:
        engine.execute(f"CREATE VIEW {table} AS {scored.sql}")
    elif engine is scored.source.engine:
        engine.create_table_as(table, scored.sql)
    elif as_view:
        raise SqlmineError(f"A view in {engine.name} cannot read {scored.source.engine.name}. Use --into.")
    else:
        with engine.transaction(writing=True):
            copy_rows(scored.source.engine, scored.sql, engine, table)


def copy_rows(origin: Engine, query: str, destination: Engine, table: str) -> None:
    """Carry a query's rows to another database, a batch at a time and each value as its exact text."""
    reading, writing = origin.dialect, destination.dialect
    columns = [_carried(column, origin, query) for column in origin.describe(query)]
    items, definitions = [], []
    for column in columns:
        name = reading.value(reading.quote(column.name), column.type)
        items += [reading.text(name), reading.position(name, column.type) if column.type.is_float else "NULL"]
        definitions.append(f"{writing.quote(column.name)} {writing.column_type(column.type)}")

    def literals(row: Row) -> list[str]:
        cells = zip((column.type for column in columns), row[::2], row[1::2], strict=True)
        values = ((kind, text if text is None else spell(kind, text, at)) for kind, text, at in cells)
        return ["NULL" if text is None else writing.literal(text, kind) for kind, text in values]

    destination.create_table(table, definitions)
    rows = origin.stream(f"SELECT {', '.join(items)} FROM ({query}) AS scored")
    destination.insert_literals(table, map(literals, rows))


def _carried(column: Column, origin: Engine, query: str) -> Column:
    """The column as it is, or as text if it has numbers that another engine's types would round."""
    name = origin.dialect.quote(column.name)
    too_wide = {
        ValueType.INTEGER: f"{name} > {2**63 - 1} OR {name} < {1 - 2**63}",
        ValueType.DECIMAL: f"{name} <> ROUND({name}, 10) OR ABS({name}) >= 1e27",
    }.get(column.type)
    if too_wide and origin.rows(f"SELECT 1 FROM ({query}) AS scored WHERE {too_wide} LIMIT 1"):
        return replace(column, type=ValueType.OPAQUE)
    return column
