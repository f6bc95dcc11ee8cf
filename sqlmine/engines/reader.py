"""The least that sqlmine asks of a database: answers to SELECTs, and a catalogue."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

import numpy as np
from numpy.typing import NDArray

from sqlmine.base.errors import DatabaseError, first_line, require_unicode
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType
from sqlmine.engines.catalog import Column, Keys, Remarks, TableEntry
from sqlmine.engines.dialect import Dialect
from sqlmine.engines.failures import explained
from sqlmine.engines.meter import Meter, unmetered
from sqlmine.engines.steps import Steps
from sqlmine.engines.windows import Window
from sqlmine.engines.zones import portable_zone
from sqlmine.observer import Observer

Row = tuple[Any, ...]

ROWS_PER_FETCH = 10_000
ABORTED = "transaction is aborted"


class Reader(ABC):
    """A connection that answers SELECTs and describes its tables.

    That is enough to be mined, since the rows can be searched in a copy and the results stored elsewhere.
    A back end that can do more says so by its type: `Workspace`, `Writer`, or one in `transactions.py`.
    """

    dialect: Dialect
    driver_errors: tuple[type[Exception], ...] = ()
    """What the driver raises when a statement fails."""
    is_row_store: ClassVar[bool] = False
    """Whether it stores rows whole. Copying them to an embedded DuckDB is then far faster than a search."""
    is_server: ClassVar[bool] = False
    """Whether it is reached by a URL, rather than opened as a file."""

    def __init__(self, name: str, observer: Observer) -> None:
        self.name = name
        """The database as messages call it. It never holds a password."""
        self.observer = observer
        self.meter = Meter()
        self._accented = "á"
        """A letter that a collation may take for `a`."""
        self._last_failure = ""
        """What the database said of the last statement that failed for a reason of its own."""

    # What each back end supplies

    @abstractmethod
    def _run(self, sql: str) -> Sequence[Row]:
        """Run one statement and give its rows, if it has any."""

    @abstractmethod
    def describe(self, query: str) -> list[Column]:
        """The columns of a query."""

    @abstractmethod
    def tables(self) -> list[TableEntry]:
        """The tables and views that a query can read."""

    # What a back end may do better

    def _stream(self, sql: str) -> Iterator[Row]:
        """Run a query and give its rows, if possible with only some of them in memory at a time."""
        yield from self._run(sql)

    def arrow(self, query: str) -> object | None:
        """Run a query for its rows in Arrow's form. If the driver has none, run nothing and give None."""
        return None

    def keys(self, table: TableEntry) -> Keys:
        """The keys that a table declares."""
        return Keys()

    def view_definition(self, view: TableEntry) -> str:
        """The SQL of a view. It is empty if the user may not see it."""
        schema, name = map(self.dialect.string, (view.schema, view.path[-1]))
        is_view = f"table_schema = {schema} AND table_name = {name}"
        with suppress(DatabaseError), self.meter.paused():
            rows = self.rows(f"SELECT view_definition FROM INFORMATION_SCHEMA.VIEWS WHERE {is_view}")
            return " ".join(definition or "" for [definition] in rows)
        return ""

    def close(self) -> None:  # noqa: B027 (a reader may hold nothing open)
        """Give up the connection."""

    def _cancel(self) -> None:  # noqa: B027 (most drivers do this by themselves)
        """Stop the statement that was running when the user interrupted."""

    def _message(self, error: Exception) -> str:
        """What a driver's error says, in one line."""
        return first_line(error)

    def column_names(self, query: str) -> list[str]:
        """The names of a query's columns, which some engines find much faster than their types."""
        return [column.name for column in self.describe(query)]

    @unmetered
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

    def with_windows(
        self, relation: str, windows: Sequence[Window], rows: float, steps: Steps | None = None
    ) -> tuple[str, list[str]]:
        """A relation with at least the same columns, to follow FROM, and each window's SQL over it.

        `rows` is the most that the relation may have, and `steps` are those that it reads.
        """
        return relation, [window.sql for window in windows]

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
            for row in self._stream(sql):
                self.meter.rows += 1
                yield row

    def rows(self, sql: str) -> list[Row]:
        """Run a statement and give all its rows."""
        rows = self.meter.answer(sql)
        if rows is None:
            with self.running(sql):
                rows = self._run(sql)
            if self.is_server:
                self.meter.returned(len(rows))
                self.meter.remember(sql, rows)
        return list(rows)

    def row(self, sql: str) -> Row:
        """Run a query and give its first row."""
        return self.rows(sql)[0]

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

    def integer_columns(self, query: str) -> list[NDArray[np.int64]]:
        """The columns of a query that has only integers and some row. Each may come in a narrower type."""
        return list(np.array(self.rows(query), np.int64).T)

    def sum_each(
        self,
        steps: Steps,
        relation: str,
        key: str,
        columns: Sequence[str],
        measures: Sequence[str],
        rows: int,
    ) -> NDArray[np.int64]:
        """The rows of `Dialect.sum_each` for one key, as a matrix."""
        selects = self.dialect.sum_each(steps, relation, key, columns, measures, rows)
        return self.integers([steps.query(*lines) for lines in selects], 3 + len(measures))

    def _integer_block(self, sql: str) -> NDArray[np.int64]:
        return np.fromiter(chain.from_iterable(self.rows(sql)), np.int64)

    def _unions(self, queries: Sequence[str]) -> Iterator[str]:
        """Join queries by UNION ALL, into as few statements as the engine allows."""
        terms = self.dialect.union_terms
        for start in range(0, len(queries), terms):
            yield self.dialect.union_all(queries[start : start + terms])

    @contextmanager
    def running(self, sql: str) -> Iterator[None]:
        """Announce a statement, and turn what the driver raises into a `DatabaseError`."""
        require_unicode(sql)
        if self.is_server:
            self.meter.sending(sql)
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


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """Open a scratch file for writing. A failure of the disk becomes an error that names the way out."""
    try:
        with path.open("wb") as file:
            yield file
    except OSError as error:
        raise DatabaseError(
            Message(
                "Cannot write to {folder}: {cause}. Set TMPDIR, or add {option.in_place}.",
                folder=path.parent,
                cause=error.strerror,
            )
        ) from error
