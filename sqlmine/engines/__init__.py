"""The databases that sqlmine works in. Nothing outside this package knows one from another."""

from pathlib import Path

from sqlmine.engines.base import Engine
from sqlmine.engines.dialect import Dialect
from sqlmine.errors import SqlmineError, find_name
from sqlmine.observer import Observer

__all__ = ["Dialect", "Engine", "dialect_named", "open_engine", "open_engines"]


def open_engines(
    database: object, store: object, observer: Observer, *, read_only: bool
) -> tuple[Engine, Engine]:
    """The engine that holds the user's tables and the one that holds results, which may be the same."""
    if store is None or _same_file(database, store):
        engine = open_engine(database, observer, read_only=read_only)
        return engine, engine
    engine = open_engine(database, observer, read_only=True)
    try:
        return engine, open_engine(store, observer, read_only=read_only, create=not read_only)
    except BaseException:
        engine.close()
        raise


def _same_file(first: object, second: object) -> bool:
    if isinstance(first, str | Path) and isinstance(second, str | Path):
        return Path(first).expanduser().resolve() == Path(second).expanduser().resolve()
    return first is second


def open_engine(database: object, observer: Observer, *, read_only: bool, create: bool = False) -> Engine:
    """Connect to what a user calls `DB`. Only with `create` may a missing file become a new database."""
    from duckdb import DuckDBPyConnection

    from sqlmine.engines.duckdb import DuckDB

    if isinstance(database, DuckDBPyConnection):
        return DuckDB(database, "the connection", observer, borrowed=True)
    if not isinstance(database, str | Path):
        raise SqlmineError(f"Cannot connect to a {type(database).__name__}. Give a path or a connection.")
    path = Path(database).expanduser()
    if not path.exists() and not create:
        raise SqlmineError(f"There is no file {path}. Check the path, or try `sqlmine demo` for a sample.")
    return DuckDB.open(path, observer, read_only=read_only)


def dialect_named(name: str) -> Dialect:
    from sqlmine.engines.duckdb import DuckDBDialect

    dialects = {dialect.name: dialect for dialect in [DuckDBDialect]}
    return dialects[find_name("dialect", name, dialects)]()


def shown_address(database: str) -> str:
    """What a user typed as `DB`, fit to print."""
    return database
