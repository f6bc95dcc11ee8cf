"""SQLite, through the standard library."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from hashlib import md5
from pathlib import Path, PurePath
from uuid import uuid4

from sqlmine.base.errors import DatabaseError
from sqlmine.base.options import ConnectOptions
from sqlmine.base.values import ValueType
from sqlmine.engines.catalog import Column, Keys, TableEntry, keys_from
from sqlmine.engines.engine import Engine
from sqlmine.engines.reader import Reader, Row
from sqlmine.engines.sqlite_dialect import DIALECT
from sqlmine.engines.transactions import Transactional
from sqlmine.engines.writer import BulkLoads
from sqlmine.observer import Observer

LOCK_SECONDS = 30
STEPS_BETWEEN_SIGNAL_CHECKS = 200_000
ISO_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"

# Any column can hold any value, so its type is read off the kinds of value that it does hold:
# bit, integer, huge integer, real, date, moment, text, and x for a blob.
KIND_SQL = f"""CASE typeof({{0}})
    WHEN 'integer' THEN CASE WHEN {{0}} IN (0, 1) THEN 'b'
        WHEN {{0}} BETWEEN -{2**53} AND {2**53} THEN 'i' ELSE 'h' END
    WHEN 'real' THEN 'r' WHEN 'blob' THEN 'x'
    WHEN 'text' THEN CASE WHEN {{0}} NOT GLOB '{ISO_DATE}*' OR datetime({{0}}) IS NULL THEN 't'
        WHEN length({{0}}) = 10 THEN 'd' ELSE 'm' END END"""
LOADED_SQL = {ValueType.BOOLEAN: "? IN ('true', '1')", ValueType.TIMESTAMPTZ: "replace(?, '+00', '')"}
"""What is stored for the text of another engine's value, where it is not that text."""
TYPES_BY_KINDS = {
    "bih": ValueType.INTEGER,
    "bir": ValueType.DOUBLE,
    "d": ValueType.DATE,
    "dm": ValueType.TIMESTAMP,
    "dmt": ValueType.TEXT,
    "bihrdmt": ValueType.LABEL,
    "bihrdmtx": ValueType.OPAQUE,
}
"""A column has the first type whose letters include all the kinds of value in it."""


class SQLite(Transactional, Engine, BulkLoads):
    """A connection to an SQLite file.

    It has no `RepeatableReads`: a long read would lock out the application that owns the file.
    """

    dialect = DIALECT
    driver_errors = (sqlite3.Error,)
    is_row_store = True

    def __init__(self, path: Path, observer: Observer, options: ConnectOptions) -> None:
        super().__init__(str(path), observer)
        if options.read_only:
            _recover(path)
        uri = file_uri(path.absolute(), "ro" if options.read_only else "rwc")
        try:
            self._connection = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=LOCK_SECONDS)
        except sqlite3.Error as error:
            raise DatabaseError(f"Cannot open {path}: {error}.") from error
        self._connection.create_function("md5", 1, _md5)
        self._connection.create_function("sqlmine_hash", 1, lambda text: int(_md5(text)[:8], 16))
        # Python sees Ctrl-C only while Python code runs.
        self._connection.set_progress_handler(lambda: 0, STEPS_BETWEEN_SIGNAL_CHECKS)

    def _run(self, sql: str) -> Sequence[Row]:
        return list(self._stream(sql))

    def _stream(self, sql: str) -> Iterator[Row]:
        try:
            with closing(self._connection.execute(sql)) as cursor:
                yield from cursor
        except sqlite3.OperationalError as error:
            if str(error) == "interrupted":
                raise KeyboardInterrupt from None
            raise

    def _begin(self, *, writing: bool) -> None:
        self.execute("BEGIN IMMEDIATE" if writing else "BEGIN")

    def _declared(self, query: str) -> dict[str, str]:
        """The type that each column of a query was declared with, by the column's name."""
        self.execute(f"CREATE TEMPORARY VIEW sqlmine_described AS SELECT * FROM ({query})")
        try:
            return dict(self.rows("SELECT name, type FROM pragma_table_info('sqlmine_described')"))
        finally:
            self.execute("DROP VIEW temp.sqlmine_described")

    def column_names(self, query: str) -> list[str]:
        return list(self._declared(query))

    def describe(self, query: str) -> list[Column]:
        declared = self._declared(query)
        kinds = (f"group_concat(DISTINCT {KIND_SQL.format(self.dialect.quote(name))})" for name in declared)
        kinds_by_column = self.row(f"SELECT {', '.join(kinds)} FROM ({query})")
        columns = []
        for (name, declared_type), letters in zip(declared.items(), kinds_by_column, strict=True):
            value_type = _value_type(set(letters.split(",")) if letters else set(), declared_type)
            type_name = "BLOB" if value_type is ValueType.OPAQUE else value_type.value
            columns.append(Column(name, value_type, type_name))
        return self._with_collations(query, columns)

    def tables(self) -> list[TableEntry]:
        listed = self.rows(
            "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')"
            " AND substr(name, 1, 7) <> 'sqlite_' ORDER BY name"
        )
        return [TableEntry((name,), "main", kind == "view") for name, kind in listed]

    def keys(self, table: TableEntry) -> Keys:
        name = self.dialect.string(table.name)
        primary = self.rows(f"SELECT name FROM pragma_table_info({name}) WHERE pk ORDER BY pk")
        # A key may spell names in another case, and leave out the parent's columns to mean its primary key.
        foreign = self.rows(
            f"SELECT k.id, k.`from`, t.name, c.name FROM pragma_foreign_key_list({name}) AS k"
            " JOIN sqlite_master AS t ON t.name = k.`table` COLLATE NOCASE"
            " JOIN pragma_table_info(t.name) AS c"
            " ON c.name = k.`to` COLLATE NOCASE OR (k.`to` IS NULL AND c.pk = k.seq + 1)"
            " ORDER BY k.id DESC, k.seq"
        )
        return keys_from(
            [
                *((None, column, None, None) for (column,) in primary),
                *((key, column, (parent,), referred) for key, column, parent, referred in foreign),
            ]
        )

    def load(self, table: str, columns: Sequence[Column], origin: Reader, query: str) -> None:
        # A column's declared type turns the texts of numbers into numbers.
        values = ", ".join(LOADED_SQL.get(column.type, "?") for column in columns)
        sql = f"INSERT INTO {table} VALUES ({values})"
        with self.running(sql):
            self._connection.executemany(sql, origin.stream(query))

    def mark(self, path: Sequence[str], mark: str) -> None:
        # There are no comments on tables, but an index of no rows goes with its table too.
        index = self.dialect.quote(*path[:-1], f"{mark}_{uuid4().hex[:8]}")
        self.execute(f"CREATE INDEX {index} ON {self.dialect.quote(path[-1])} (0 + 0) WHERE 0")

    def mark_text(self, table: TableEntry) -> str:
        belongs_to_table = f"tbl_name = {self.dialect.string(table.name)} AND type IN ('index', 'view')"
        return str(self.rows(f"SELECT sql FROM sqlite_master WHERE {belongs_to_table}"))

    def view_definition(self, view: TableEntry) -> str:
        return str(
            self.row(f"SELECT sql FROM sqlite_master WHERE name = {self.dialect.string(view.name)}")[0]
        )

    def create_view(self, view: str, query: str, mark: str, *, replace: bool) -> None:
        if replace:
            self.execute(f"DROP VIEW {view}")
        super().create_view(view, query, mark, replace=False)

    def time_zone(self) -> str:
        return "UTC"

    def close(self) -> None:
        self._connection.close()


def file_uri(path: PurePath, mode: str) -> str:
    """The URI that opens a file in a mode. SQLite takes no host, so a UNC path's server goes in the path."""
    return f"{re.sub('^file://(?!/)', 'file:////', path.as_uri())}?mode={mode}"


def _recover(path: Path) -> None:
    """Have SQLite undo what a killed writer left half done. A read-only connection cannot, and would fail."""
    if Path(f"{path.resolve()}-journal").exists():
        uri = file_uri(path.absolute(), "rw")
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True, timeout=0)) as connection:
            connection.execute("PRAGMA schema_version")


def _value_type(kinds: set[str], declared: str) -> ValueType:
    """A column's type, from the kinds of value that it holds (see KIND_SQL) and its declared type."""
    if not kinds:
        return ValueType.TEXT
    if kinds == {"b"} and "BOOL" in declared.upper():
        return ValueType.BOOLEAN
    return next(value_type for allowed, value_type in TYPES_BY_KINDS.items() if kinds <= set(allowed))


def _md5(text: str) -> str:
    return md5(text.encode(), usedforsecurity=False).hexdigest()
