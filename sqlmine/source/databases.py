"""Which engine serves what a user calls `DB`. An engine's module loads only when it is used."""

import os
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from sqlmine.base.addresses import local_path, refused, scheme_of, shown_address
from sqlmine.base.errors import DatabaseError, SqlmineError, require_unicode
from sqlmine.base.messages import Message
from sqlmine.base.options import WAREHOUSES, ConnectOptions, require_choice
from sqlmine.engines import Engine, Reader
from sqlmine.files.listing import ENDING, is_glob
from sqlmine.observer import Observer
from sqlmine.source.headers import is_duckdb, is_sqlite, read_header

SCHEMES = {"postgresql": "postgresql", "postgres": "postgresql", "mysql": "mysql", "mariadb": "mysql"}
SCHEMES |= {"sc": "spark", "spark": "spark", "clickhouse": "clickhouse", "trino": "trino"}
"""The module for each kind of URL, which is also the name of its dialect and of its extra."""
SQLITE_SUFFIXES = (".sqlite", ".sqlite3")
LOCAL_STORE = Path("sqlmine.duckdb")
"""Holds the results of files and warehouses, unless the user names a store."""


def open_engines(
    database: object, store: object, observer: Observer, options: ConnectOptions
) -> tuple[Reader, Engine]:
    """The engine that holds the user's tables and the one that holds results, which may be the same."""
    has_separate_store = store is not None and not _same(database, store)
    engine = open_engine(
        database, observer, replace(options, read_only=options.read_only or has_separate_store)
    )
    try:
        if options.places_table and not _is_files(engine):
            raise SqlmineError(
                Message(
                    "{option.no_header}, {option.header_row} and {option.range} are for CSV files and sheets."
                )
            )
        if has_separate_store:
            return engine, open_for_writing(store, observer, options)
        if isinstance(engine, Engine):
            return engine, engine
        if store is None:
            return engine, open_for_writing(LOCAL_STORE, observer, options)
        raise _cannot_store(engine)
    except BaseException:
        engine.close()
        raise


def open_for_writing(store: object, observer: Observer, options: ConnectOptions) -> Engine:
    """Open a database that can be written to, or make it if its file is missing."""
    engine = open_engine(store, observer, replace(options, memory_limit=None, dialect=None), create=True)
    if isinstance(engine, Engine):
        return engine
    engine.close()
    if _is_files(engine):
        raise SqlmineError(
            Message(
                "{option.store} needs a database, and {engine} is not one. Name a new .duckdb file.",
                engine=engine.name,
            )
        )
    raise _cannot_store(engine)


def _cannot_store(engine: Reader) -> SqlmineError:
    return SqlmineError(
        Message("Results cannot be stored in {engine}. Name another {option.store}.", engine=engine.name)
    )


def _is_files(engine: Reader) -> bool:
    from sqlmine.files.engine import Files  # a database needs none of the code that reads files

    return isinstance(engine, Files)


def open_engine(
    database: object, observer: Observer, options: ConnectOptions, *, create: bool = False
) -> Reader:
    """Open a path, a URL, a DuckDB connection or a DataFrame, or take over a `Reader`.

    Only with `create` may a missing file be taken for an empty database.
    """
    if isinstance(database, Reader):
        database.observer = observer
        return database
    if options.dialect:
        return _borrow(database, options.dialect, observer)
    if isinstance(database, str):
        shown = shown_address(database)
        require_unicode(shown)
        if shown != database and not scheme_of(database) and not os.path.lexists(local_path(database)):
            raise SqlmineError(f"{shown} is neither a file nor a URL. Check the path or give the URL.")
    if scheme := scheme_of(database):
        return _open_server(scheme, str(database), observer, options)
    if isinstance(database, str | Path):
        return _open_path(local_path(database), observer, options, create=create)

    from sqlmine.engines.duckdb import Connection, DuckDB

    if isinstance(database, Connection):
        return DuckDB(database, "the connection", observer, options, borrowed=True)
    # Whoever holds a DataFrame has imported pandas, so nobody else need wait for it.
    if "pandas" not in sys.modules or not isinstance(database, sys.modules["pandas"].DataFrame):
        raise SqlmineError(
            f"Cannot connect to an object of type {type(database).__name__}. Give a path, a URL, an open"
            " DuckDB connection, a pandas DataFrame, or a warehouse's connection with its `dialect`."
        )
    from sqlmine.files.frame import Frame

    return Frame(database, observer, options)


def _borrow(connection: object, dialect: str, observer: Observer) -> Reader:
    require_choice("dialect", dialect, WAREHOUSES)
    if not callable(getattr(connection, "cursor", None)):
        raise SqlmineError("`dialect` goes with an open DB-API connection, which has a method cursor().")
    return _open_warehouse(connection, dialect, observer)


def _open_warehouse(database: object, dialect: str, observer: Observer) -> Reader:
    from sqlmine.engines.warehouses.reader import Warehouse

    return Warehouse.open(database, import_module(f"sqlmine.engines.warehouses.{dialect}").PRODUCT, observer)


def _open_server(scheme: str, url: str, observer: Observer, options: ConnectOptions) -> Reader:
    if scheme in WAREHOUSES and scheme not in SCHEMES:
        raise SqlmineError(
            f"sqlmine has no {scheme}:// addresses. In Python, open a connection with its own driver,"
            f" and pass it to sqlmine.connect(connection, dialect='{scheme}')."
        )
    if scheme not in SCHEMES:
        known = ", ".join(f"{name}://" for name in SCHEMES)
        raise SqlmineError(f"sqlmine does not know {scheme}://. Give a file's path, or one of {known}.")
    name = SCHEMES[scheme]
    if name == "spark" and options.memory_limit:
        raise SqlmineError(Message("{option.memory_limit} is for DuckDB. Spark has settings of its own."))
    try:
        if name in WAREHOUSES:
            return _open_warehouse(url, name, observer)
        engine: Engine = import_module(f"sqlmine.engines.{name}").ENGINE(url, observer)
        return engine
    except ImportError as error:
        raise SqlmineError(
            f"{scheme}:// needs a driver. In sqlmine's folder, run: pip install '.[{name}]'"
        ) from error
    except (SqlmineError, OSError, ValueError) as error:
        failure = DatabaseError(*error.args) if isinstance(error, DatabaseError) else refused(url, error)
    raise failure  # out here, it is not chained to an error that may quote the password


def _open_path(path: Path, observer: Observer, options: ConnectOptions, *, create: bool) -> Reader:
    is_in_memory = str(path) == ":memory:"  # as DuckDB and SQLite spell it
    try:
        exists = path.exists() or (not create and is_glob(path))
        header = read_header(path) if path.is_file() else b""
    except OSError as error:
        raise SqlmineError(f"Cannot read {shown_address(str(path))}: {error.strerror}.") from error
    if not exists and not create:
        raise SqlmineError(
            f"There is no file {shown_address(str(path))}. Check the path, or try `sqlmine demo`."
        )
    if not exists and (ending := ENDING.search(path.name)):
        raise SqlmineError(
            Message(
                "{option.store} needs a database, not a {ending} file. Name a new .duckdb file.",
                ending=ending[0],
            )
        )
    # An empty file is an SQLite database whose first transaction never ended.
    is_blank = not header and (path.is_file() or not (exists or options.read_only))
    if is_sqlite(header) or (is_blank and path.suffix in SQLITE_SUFFIXES):
        from sqlmine.engines.sqlite import SQLite

        return SQLite(path, observer, options)
    if is_duckdb(header) or not exists:
        from sqlmine.engines.duckdb import DuckDB

        # A store that does not exist yet reads as an empty one, and only writing makes its file.
        return DuckDB.open(
            None if is_in_memory or (options.read_only and not exists) else path, observer, options
        )
    from sqlmine.files.engine import Files

    return Files(path, observer, options)


def _same(first: object, second: object) -> bool:
    if isinstance(first, str | Path) and isinstance(second, str | Path) and not scheme_of(first):
        return local_path(first).resolve() == local_path(second).resolve()
    return first is second or (isinstance(first, str) and first == second)
