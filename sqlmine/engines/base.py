"""What sqlmine asks of a database connection."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, ClassVar
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from sqlmine.engines.catalog import Column, Keys, Remarks, TableEntry
from sqlmine.engines.dialect import Cell, Dialect
from sqlmine.engines.failures import explained
from sqlmine.engines.windows import Window
from sqlmine.engines.zones import portable_zone
from sqlmine.errors import DatabaseError, first_line, require_unicode
from sqlmine.observer import Observer
from sqlmine.values import ValueType

Row = tuple[Any, ...]

ROWS_PER_INSERT = 500
ROWS_PER_FETCH = 10_000
ABORTED = "transaction is aborted"


class Engine(ABC):
    """A connection to one database: it runs statements, lists the tables, and keeps work tables."""

    dialect: Dialect
    driver_errors: tuple[type[Exception], ...]
    keeps_results: ClassVar[bool] = True
    """Whether models can be stored in it. They cannot in files."""
    has_transactions: ClassVar[bool] = True
    """Whether several statements can take effect together or not at all."""
    reads_snapshots: ClassVar[bool] = True
    """Whether a table stays as it was throughout a `workspace`. If not, it must be copied first."""
    has_repeatable_read: ClassVar[bool] = True
    """Whether plain SELECTs can read one state of the tables again and again: see `repeatable_read`."""
    is_row_store: ClassVar[bool] = False
    """Whether it stores rows whole. Copying them to an embedded DuckDB is then far faster than a search."""
    is_server: ClassVar[bool] = False
    """Whether it is reached by a URL, rather than opened as a file."""

    def __init__(self, name: str, observer: Observer) -> None:
        self.name = name
        """The database as messages call it. It never holds a password."""
        self.observer = observer
        self._accented = "á"
        """A letter that a collation may take for `a`."""
        self._work_tables: list[str] = []
        self._last_failure = ""
        """What the database said of the last statement that failed for a reason of its own."""

    # What each engine supplies

    @abstractmethod
    def _run(self, sql: str) -> Sequence[Row]:
        """Run one statement and give its rows, if it has any."""

    @abstractmethod
    def _stream(self, sql: str) -> Iterator[Row]:
        """Run a query and give its rows, with only some of them in memory at a time."""

    @abstractmethod
    def describe(self, query: str) -> list[Column]:
        """The columns of a query."""

    @abstractmethod
    def tables(self) -> list[TableEntry]:
        """The tables and views that a query can read."""

    @abstractmethod
    def keys(self, table: TableEntry) -> Keys:
        """The keys that a table declares."""

    @abstractmethod
    def mark_text(self, table: TableEntry) -> str:
        """Text that holds any mark of a table or view: see `mark` and `create_view`."""

    @abstractmethod
    def close(self) -> None:
        """Give up the connection."""

    def _cancel(self) -> None:  # noqa: B027 (most drivers do this by themselves)
        """Stop the statement that was running when the user interrupted."""

    def _message(self, error: Exception) -> str:
        """What a driver's error says, in one line."""
        return first_line(error)

    def column_names(self, query: str) -> list[str]:
        """The names of a query's columns, which some engines find much faster than their types."""
        return [column.name for column in self.describe(query)]

    def time_zone(self) -> str:
        """The session's time zone, spelt so that every engine reads it alike."""
        return portable_zone(self.row("SELECT current_setting('TimeZone')")[0], self.dialect.name)

    def checked_zone(self, zone: str) -> str:
        """Give a zone back, or raise if `Dialect.local_time` would give NULL for it, where others fail."""
        return zone

    def remarks(self, query: str) -> Remarks:
        """How the tables that a query reads were read from their files. A database has no remarks."""
        return Remarks()

    def table_columns(self, table: TableEntry) -> list[Column]:
        """The columns of a table or view, with all that the catalogue knows of them."""
        return self.describe(f"SELECT * FROM {self.dialect.quote(*table.path)}")

    def _with_collations(self, query: str, columns: list[Column]) -> list[Column]:
        """Mark the text columns whose collation takes different spellings for one value."""
        texts = [column for column in columns if column.type is ValueType.TEXT]
        if not texts:
            return columns
        # A union with no rows of the query lends each column's collation to the letter 'a'.
        names = [self.dialect.quote(column.name) for column in texts]
        letters = ", ".join(["'a'"] * len(texts))
        probe = f"SELECT {', '.join(names)} FROM ({query}) AS source WHERE 1 = 0 UNION ALL SELECT {letters}"
        tests = ", ".join(f"{name} = 'A' OR {name} = '{self._accented}' OR {name} = 'a '" for name in names)
        answers = self.row(f"SELECT {tests} FROM ({probe}) AS probe")
        is_loose = dict(zip(texts, answers, strict=True))
        return [
            replace(column, type=ValueType.LABEL) if is_loose.get(column) else column for column in columns
        ]

    # Running statements

    def stream(self, sql: str) -> Iterator[Row]:
        """Run a query and give its rows bit by bit, for results that may be as large as a table."""
        with self.running(sql):
            yield from self._stream(sql)

    def rows(self, sql: str) -> list[Row]:
        """Run a statement and give all its rows."""
        with self.running(sql):
            return list(self._run(sql))

    def row(self, sql: str) -> Row:
        """Run a query and give its first row."""
        return self.rows(sql)[0]

    def execute(self, sql: str) -> None:
        """Run a statement for its effect."""
        self.rows(sql)

    def export(self, query: str, path: Path) -> None:
        """Write a query's texts and doubles to a CSV file in UTF-8. Only NULL is empty and has no quotes."""

        def cell(value: str | float | None) -> str:
            if isinstance(value, str):
                return '"' + value.replace('"', '""') + '"'
            return "" if value is None else repr(value)

        rows = self._stream(query)
        # An interruption must reach `running`, which cancels the query, wherever in the loop it comes.
        with new_file(path) as file, self.running(query):
            file.writelines(f"{','.join(map(cell, row))}\n".encode() for row in rows)

    def rows_of_all(self, queries: Sequence[str]) -> list[Row]:
        """The rows of queries of one shape, fetched in as few statements as the engine allows."""
        return [row for union in self._unions(queries) for row in self.rows(union)]

    def integers(self, queries: Sequence[str], width: int) -> NDArray[np.int64]:
        """The rows of queries that each have `width` integer columns, as one matrix."""
        blocks = [self._integer_block(union).reshape(-1, width) for union in self._unions(queries)]
        return np.concatenate(blocks) if blocks else np.empty((0, width), np.int64)

    def sum_each(
        self, relation: str, key: str, columns: Sequence[str], measures: Sequence[str], rows: int
    ) -> NDArray[np.int64]:
        """The rows of `Dialect.sum_each` for one key, as a matrix."""
        return self.integers(self.dialect.sum_each(relation, key, columns, measures, rows), 3 + len(measures))

    def _integer_block(self, sql: str) -> NDArray[np.int64]:
        return np.fromiter(chain.from_iterable(self.rows(sql)), np.int64)

    def _unions(self, queries: Sequence[str]) -> Iterator[str]:
        """Join queries by UNION ALL, into as few statements as the engine allows."""
        step = self.dialect.union_terms
        for start in range(0, len(queries), step):
            yield "\nUNION ALL ".join(queries[start : start + step])

    @contextmanager
    def running(self, sql: str) -> Iterator[None]:
        """Announce a statement, and turn what the driver raises into a `DatabaseError`."""
        require_unicode(sql)
        self.observer.statement(sql)
        try:
            yield
        except self.driver_errors as error:
            # After one error, a transaction refuses all else. It is that error which the user must hear.
            message = self._message(error)
            if ABORTED not in message or not self._last_failure:
                self._last_failure = message
            raise DatabaseError(explained(self._last_failure)) from error
        except KeyboardInterrupt:
            with suppress(*self.driver_errors):
                self._cancel()
            raise

    # Writing

    def create_table(self, table: str, definitions: Sequence[str]) -> None:
        """Make an empty table from the definitions of its columns."""
        self.execute(self.dialect.create_table(table, definitions))

    def create_table_as(self, table: str, query: str) -> None:
        """Make a lasting table of a query's rows."""
        self.execute(f"CREATE TABLE {table} AS {query}")

    def create_marked_table(self, path: Sequence[str], query: str, mark: str) -> None:
        """Make a lasting table of a query's rows, with a mark by which sqlmine knows it again."""
        self.create_table_as(self.dialect.quote(*path), query)
        self.mark(path, mark)

    def mark(self, path: Sequence[str], mark: str) -> None:
        """Attach a word to a table, for as long as it exists."""
        self.execute(f"COMMENT ON TABLE {self.dialect.quote(*path)} IS {self._comment(mark)}")

    def _comment(self, mark: str) -> str:
        """The literal for a table's comment that holds the mark."""
        return self.dialect.string(f"Scores. sqlmine may change them while this comment has {mark}.")

    def create_view(self, view: str, query: str, mark: str, *, replace: bool) -> None:
        """Make a view with the mark in its definition. Where it can, it reads with its reader's rights."""
        self.execute(f"{self._view_head(view, replace=replace)} AS SELECT * FROM ({query}) AS {mark}")

    def _view_head(self, view: str, *, replace: bool) -> str:
        """The part of a view's definition that comes before AS."""
        create = "CREATE OR REPLACE" if replace else "CREATE"
        return f"{create} VIEW {view}"

    def cascades_deletes(self, table: TableEntry) -> bool:
        """Whether deleting a table's rows would, by a foreign key, change those of another table."""
        return False

    def take_turn_in(self, schema: str) -> None:  # noqa: B027 (most engines' transactions cover all schemas)
        """In a transaction that writes, wait until no other sqlmine writes to this schema."""

    def widen_columns(self, table: str, query: str, filled: Collection[str]) -> None:  # noqa: B027
        """Where the engine would cut them, make room for a query's NULLs and its `filled` columns."""

    def allow_deletes(self, tables: Sequence[str]) -> None:  # noqa: B027 (most engines need nothing)
        """Make ready to delete rows from these tables of sqlmine's own."""

    def insert(self, table: str, rows: Iterable[Sequence[Cell]]) -> None:
        """Add rows that have a value for each of the table's columns."""
        self.insert_literals(table, ([self.dialect.cell(value) for value in row] for row in rows))

    def insert_query(self, table: str, query: str) -> None:
        """Add a query's rows to a table."""
        self.execute(f"INSERT INTO {table} {query}")

    def insert_literals(self, table: str, rows: Iterable[Sequence[str]]) -> None:
        """Add rows whose values are already written as SQL, a batch at a time."""
        remaining = iter(rows)
        while batch := list(islice(remaining, ROWS_PER_INSERT)):
            self._insert_values(table, ", ".join(f"({', '.join(row)})" for row in batch))

    def _insert_values(self, table: str, values: str) -> None:
        self.execute(f"INSERT INTO {table} VALUES {values}")

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        """Have statements see one state of the database, and take effect together or not at all."""
        self._begin(writing=writing)
        try:
            yield
            if writing:
                self.execute("SELECT 1")  # the COMMIT of an aborted transaction would roll back in silence
            self.execute("COMMIT")
        except BaseException:
            # The connection may be gone, and the first error is the one to report.
            with suppress(DatabaseError):
                self.execute("ROLLBACK")
            raise

    def _begin(self, *, writing: bool) -> None:
        self.execute("BEGIN")

    # Work tables

    @contextmanager
    def workspace(self) -> Iterator[None]:
        """Hold one view of the database, and at the end discard the work tables that were made in it."""
        try:
            with self.transaction(writing=False) if self.reads_snapshots else nullcontext():
                yield
        finally:
            for table in list(self._work_tables):
                with suppress(DatabaseError):  # the work is done, even if the connection is now lost
                    self.discard(table)
            self._work_tables.clear()

    def repeatable_read(self) -> AbstractContextManager[None]:
        """Within a workspace, keep the tables as they are for plain SELECTs."""
        return nullcontext() if self.reads_snapshots else self.transaction(writing=False)

    def materialize(self, query: str) -> str:
        """Keep a query's rows in a work table, until `discard` or the end of the workspace."""
        table = self._new_work_table()
        self._create_work_table(table, query)
        return table

    def materialize_for_search(self, query: str) -> tuple["Engine", str]:
        """Keep a query's rows in a work table, and give the engine that holds it and its name.

        That engine can go on to make and discard any number of work tables.
        """
        return self, self.materialize(query)

    def _new_work_table(self) -> str:
        """Name a work table that is yet to be made, and note it for the end of the workspace."""
        table = f"sqlmine_work_{uuid4().hex[:12]}"
        self._work_tables.append(table)
        return table

    def with_windows(self, relation: str, windows: Sequence[Window], rows: float) -> tuple[str, list[str]]:
        """A relation with at least the same columns, to follow FROM, and each window's SQL over it.

        `rows` is the most that the relation may have.
        """
        return relation, [window.sql for window in windows]

    def copy_for_self_join(self, table: str) -> str:
        """A work table with the same rows as this one, which one query may read beside it."""
        return table

    def discard(self, table: str) -> None:
        """Give up a work table. While another error is being handled, a failure here does not hide it."""
        with suppress(DatabaseError) if sys.exception() else nullcontext():
            self._drop_work_table(table)
            self._work_tables.remove(table)

    def _create_work_table(self, table: str, query: str) -> None:
        self.execute(f"CREATE TEMPORARY TABLE {table} AS {query}")

    def _drop_work_table(self, table: str) -> None:
        self.execute(f"DROP TABLE IF EXISTS {table}")


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """Open a scratch file for writing. A failure of the disk becomes an error that names the way out."""
    try:
        with path.open("wb") as file:
            yield file
    except OSError as error:
        raise DatabaseError(
            f"Cannot write to {path.parent}: {error.strerror}. Set TMPDIR, or add --in-place."
        ) from error
