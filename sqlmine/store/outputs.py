"""Predictions kept as a new table or view."""

from sqlmine.engines import Engine
from sqlmine.errors import SqlmineError
from sqlmine.model.scoring import Scored
from sqlmine.table.source import OWN_PREFIX


def keep_scores(scored: Scored, engine: Engine, name: str, *, as_view: bool) -> None:
    tables = engine.tables()
    schema, _, rest = name.partition(".")
    path = (schema, rest) if rest and schema in {table.schema for table in tables} else (name,)
    if path[-1].lower().startswith(OWN_PREFIX):
        raise SqlmineError(f"Names that start with {OWN_PREFIX} are sqlmine's own. Choose another.")
    if any(table.name.casefold() == name.casefold() for table in tables):
        raise SqlmineError(f"{name} exists, and sqlmine never changes your tables. Choose a new name.")
    if engine is not scored.source.engine:
        raise SqlmineError("With --store the database is only read. Write the predictions as CSV instead.")
    engine.execute(f"CREATE {'VIEW' if as_view else 'TABLE'} {engine.dialect.quote(*path)} AS {scored.sql}")
