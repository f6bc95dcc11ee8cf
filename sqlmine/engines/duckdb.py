"""DuckDB: in a file, in memory, or through a connection that the user has opened."""

import atexit
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, TypeVar
from uuid import uuid4

import duckdb
import numpy as np
from numpy.typing import NDArray

from sqlmine.base.errors import DatabaseError, first_line
from sqlmine.base.messages import Message
from sqlmine.base.options import ConnectOptions
from sqlmine.base.values import ValueType
from sqlmine.engines.catalog import Column, ForeignKey, Keys, TableEntry, enum_levels, type_matching
from sqlmine.engines.dialect import Cell
from sqlmine.engines.duckdb_dialect import DIALECT, LongTimesDialect
from sqlmine.engines.engine import Engine
from sqlmine.engines.failures import explained
from sqlmine.engines.reader import ROWS_PER_FETCH, Reader, Row
from sqlmine.engines.scratch import ScratchFolder
from sqlmine.engines.transactions import SnapshotReads
from sqlmine.engines.workspace import Workspace
from sqlmine.engines.writer import BulkLoads
from sqlmine.observer import Observer

__all__ = ["DIALECT", "Connection", "DuckDB", "DuckDBWorkspace", "EmbeddedDuckDB", "LongTimesDialect"]

Connection = duckdb.DuckDBPyConnection
Returned = TypeVar("Returned")

STORAGE_VERSION = "v1.2.0"
"""The format of a new file, old enough that DuckDB 1 can open it too."""

TYPES = {
    r"BOOLEAN": ValueType.BOOLEAN,
    r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER": ValueType.INTEGER,
    r"DECIMAL\(\d+, ?\d+\)": ValueType.DECIMAL,
    r"FLOAT": ValueType.REAL,
    r"DOUBLE": ValueType.DOUBLE,
    r"DATE": ValueType.DATE,
    r"TIME": ValueType.TIME,
    r"TIMESTAMP(_S|_MS|_NS)?": ValueType.TIMESTAMP,
    r"TIMESTAMP WITH TIME ZONE|TIMESTAMPTZ_NS": ValueType.TIMESTAMPTZ,
    r"INTERVAL": ValueType.INTERVAL,
    r"VARCHAR": ValueType.TEXT,
    r"(?s)UUID|ENUM\(.*\)": ValueType.LABEL,
}


class DuckDBWorkspace(SnapshotReads):
    """DuckDB, to read and search in. A `borrowed` connection is its owner's to configure and to close."""

    dialect = DIALECT
    driver_errors = (duckdb.Error,)

    def __init__(
        self,
        connection: Connection,
        name: str,
        observer: Observer,
        options: ConnectOptions,
        *,
        borrowed: bool = False,
    ) -> None:
        super().__init__(name, observer)
        self.connection = connection
        self._borrowed = borrowed
        self._caller = ThreadPoolExecutor(1)
        self._in_transaction = False
        self._searches = ExitStack()
        """Closes the connections that `materialize_for_search` has opened."""
        if not borrowed:
            # DuckDB's own progress bar goes to standard output. In a notebook without ipywidgets it has
            # none, and refuses the setting.
            with suppress(DatabaseError):
                self.execute("SET enable_progress_bar = false")
            self.execute("SET perfect_ht_threshold = 18")
        if options.memory_limit:
            self.execute(f"SET memory_limit = {self.dialect.string(options.memory_limit)}")

    @classmethod
    def open(cls, path: Path | None, observer: Observer, options: ConnectOptions) -> Self:
        """Open or create a file; with no path, a database in memory."""
        try:
            if path and not path.exists():
                _create_whole(path)
            connection = (
                duckdb.connect(path.absolute(), read_only=options.read_only) if path else duckdb.connect()
            )
        except duckdb.Error as error:
            raise DatabaseError(
                Message("Cannot open {path}. {cause}", path=path, cause=explained(first_line(error)))
            ) from error
        engine = cls(connection, str(path or "memory"), observer, options)
        engine._spill_in_private()
        return engine

    def _spill_in_private(self) -> None:
        """Left to itself, DuckDB spills beside the database, into files that every user can read."""
        # The setting belongs to all of a process's connections to the file, and the first one has chosen it.
        # Without a temporary folder, DuckDB's own choice must do.
        with suppress(DatabaseError):
            if self.row("FROM duckdb_connection_count()") == (1,):
                folder = _spill_folder().path / uuid4().hex
                self.execute(f"SET temp_directory = {self.dialect.string(str(folder))}")

    def _interruptible(self, work: Callable[[], Returned]) -> Returned:
        """Do work on another thread, since DuckDB ignores Ctrl-C while its caller's thread is in a query."""
        running = self._caller.submit(work)
        try:
            return running.result()
        except KeyboardInterrupt:
            self.connection.interrupt()
            wait([running])
            raise

    def _run(self, sql: str) -> Sequence[Row]:
        return self._interruptible(lambda: self.connection.execute(sql).fetchall())

    def _stream(self, sql: str) -> Iterator[Row]:
        cursor = self._interruptible(lambda: self.connection.execute(sql))
        while batch := cursor.fetchmany(ROWS_PER_FETCH):
            yield from batch

    def arrow(self, query: str) -> object:
        with self.running(query):
            return self.connection.sql(query).__arrow_c_stream__()

    def integer_columns(self, query: str) -> list[NDArray[np.int64]]:
        with self.running(query):
            columns = self._interruptible(lambda: self.connection.execute(query).fetchnumpy())
        return list(map(np.asarray, columns.values()))

    def _integer_block(self, sql: str) -> NDArray[np.int64]:
        return np.stack([np.asarray(column, np.int64) for column in self.integer_columns(sql)], axis=1)

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        # A second BEGIN would abort a transaction that the connection's owner has open, so join that one.
        # Only within a transaction do two statements see the same id.
        is_open = self._borrowed and self.row("SELECT txid_current()") == self.row("SELECT txid_current()")
        with nullcontext() if is_open else super().transaction(writing=writing):
            self._in_transaction = True
            try:
                yield
            finally:
                self._in_transaction = False

    @contextmanager
    def workspace(self) -> Iterator[None]:
        with super().workspace(), self._searches:
            yield

    def materialize_for_search(self, query: str) -> tuple[Workspace, str]:
        """DuckDB frees no dropped table within a transaction, so the rows go to a connection with none."""
        if not self._in_transaction:
            return super().materialize_for_search(query)
        connection = self._searches.enter_context(self.connection.cursor())
        search = DuckDBWorkspace(connection, self.name, self.observer, ConnectOptions(), borrowed=True)
        self._searches.callback(search.close)
        table = search._new_work_table()

        def copy() -> None:
            connection.register("streamed", self.connection.sql(query).__arrow_c_stream__())
            connection.execute(f"CREATE TEMPORARY TABLE {table} AS FROM streamed")
            connection.unregister("streamed")

        with self.running(f"CREATE TEMPORARY TABLE {table} AS {query}"):
            self._interruptible(copy)
        return search, table

    @contextmanager
    def reading_texts(
        self, source: Reader, query: str, columns: Sequence[str], folder: Path
    ) -> Iterator[str]:
        """A relation of another engine's texts and doubles, all as text. Without Arrow, it is a file."""
        if (batches := source.arrow(query)) is not None:
            name = f"sqlmine_batches_{uuid4().hex[:12]}"
            self.connection.register(name, batches)
            try:
                yield f"(SELECT CAST(COLUMNS(*) AS VARCHAR) FROM {name} AS batches({', '.join(columns)}))"
            finally:
                with suppress(duckdb.Error):  # an aborted transaction has taken it along
                    self.connection.unregister(name)
            return
        path = folder / "rows.csv"
        source.export(query, path)
        yield (
            f"read_csv({self.dialect.string(str(path))}, columns = {dict.fromkeys(columns, 'VARCHAR')},"
            " auto_detect = false, delim = ',', quote = '\"', escape = '\"', new_line = '\\n',"
            " allow_quoted_nulls = false, hive_partitioning = false, max_line_size = 8000000)"
        )
        path.unlink()

    def describe(self, query: str) -> list[Column]:
        described = self.rows(f"DESCRIBE SELECT * FROM ({query})")
        columns = [
            Column(name, type_matching(TYPES, declared), declared, levels=enum_levels(declared))
            for name, declared, *_ in described
        ]
        return self._with_collations(query, columns)

    def tables(self) -> list[TableEntry]:
        listed = self.rows(
            "SELECT table_catalog, table_schema, table_name, table_type = 'VIEW',"
            " table_catalog IN (current_database(), 'temp'), table_schema IN (current_schema(), 'main')"
            " FROM information_schema.tables ORDER BY 1, 2, 3"
        )
        tables = []
        for catalog, schema, name, is_view, in_this_catalog, on_search_path in listed:
            path: tuple[str, ...] = (catalog, schema, name)
            if in_this_catalog:
                path = (name,) if on_search_path else (schema, name)
            tables.append(TableEntry(path, schema, is_view))
        return tables

    def keys(self, table: TableEntry) -> Keys:
        is_table = self._is_table(table, "table_name")
        constraints = self.rows(
            "SELECT constraint_type, constraint_column_names, referenced_table, referenced_column_names"
            f" FROM duckdb_constraints() WHERE {is_table} ORDER BY constraint_index"
        )
        primary = next((tuple(columns) for kind, columns, *_ in constraints if kind == "PRIMARY KEY"), ())
        foreign = tuple(
            ForeignKey(tuple(columns), (*table.path[:-1], parent), tuple(parent_columns))
            for kind, columns, parent, parent_columns in constraints
            if kind == "FOREIGN KEY"
        )
        return Keys(primary, foreign)

    def _is_table(self, table: TableEntry, column: str) -> str:
        """A condition that finds a table's rows in a catalogue function, whose `column` has the name."""
        string = self.dialect.string
        catalog = string(table.path[0]) if len(table.path) == 3 else "current_database(), 'temp'"
        in_schema = f"database_name IN ({catalog}) AND schema_name = {string(table.schema)}"
        return f"{in_schema} AND {column} = {string(table.path[-1])}"

    def close(self) -> None:
        self._caller.shutdown()
        if not self._borrowed:
            self.connection.close()


class DuckDB(DuckDBWorkspace, Engine, BulkLoads):
    """A connection to DuckDB that keeps results and scores too."""

    def insert(self, table: str, rows: Iterable[Sequence[Cell]]) -> None:
        with self.running(f"INSERT INTO {table} VALUES (...)"):
            appender = self.connection.appender(table)
            remaining = iter(rows)
            while batch := list(islice(remaining, ROWS_PER_FETCH)):
                appender.append_rows(batch)
            appender.flush()

    def load(self, table: str, columns: Sequence[Column], origin: Reader, query: str) -> None:
        types = {f"c{place}": column.type for place, column in enumerate(columns)}
        values = ", ".join(self.dialect.cast(name, value_type) for name, value_type in types.items())
        with (
            closing(ScratchFolder()) as folder,
            self.reading_texts(origin, query, [*types], folder.path) as rows,
        ):
            origin.meter.returned(*self.row(f"INSERT INTO {table} SELECT {values} FROM {rows}"))

    def mark_text(self, table: TableEntry) -> str:
        column, kind = ("sql", "view") if table.is_view else ("comment", "table")
        is_table = self._is_table(table, f"{kind}_name")
        entries = self.rows(f"SELECT {column} FROM duckdb_{kind}s() WHERE {is_table}")
        return str(entries[0][0]) if len(entries) == 1 else ""


@cache
def _spill_folder() -> ScratchFolder:
    """The folder to spill into. It lasts as long as the process: another connection may outlive ours."""
    folder = ScratchFolder()
    atexit.register(folder.close)
    return folder


def _create_whole(path: Path) -> None:
    """Make an empty database aside, since a file that is cut off in its header can never be opened."""
    # Another process may have been first. Where there are no hard links, connecting makes the file.
    with suppress(OSError), TemporaryDirectory(prefix=".sqlmine", dir=path.absolute().parent) as folder:
        draft = Path(folder, "empty.duckdb")
        with duckdb.connect() as connection:
            connection.execute(f"ATTACH {DIALECT.string(str(draft))} (STORAGE_VERSION '{STORAGE_VERSION}')")
        path.hardlink_to(draft)


class EmbeddedDuckDB(DuckDBWorkspace):
    """A database in memory that lasts as long as its connection."""

    def __init__(self, name: str, observer: Observer, options: ConnectOptions) -> None:
        self._folder = ScratchFolder()
        self.options = options
        self.scratch = self._folder.path
        """A folder that goes when the engine closes. Left to itself, DuckDB spills into the current one."""
        connection = duckdb.connect(config={"temp_directory": str(self.scratch / "spill")})
        super().__init__(connection, name, observer, options)
        # Or DuckDB would take a table that it lacks for a Python variable of that name.
        self.execute("SET python_enable_replacements = false")

    def import_texts(self, source: Reader, query: str, columns: Sequence[str]) -> str:
        """Copy the texts and doubles of another engine's query into a work table, all as text."""
        with self.reading_texts(source, query, columns, self.scratch) as relation:
            table = self.materialize(f"FROM {relation}")
        source.meter.returned(*self.row(f"SELECT COUNT(*) FROM {table}"))
        return table

    def close(self) -> None:
        with closing(self._folder):
            super().close()
