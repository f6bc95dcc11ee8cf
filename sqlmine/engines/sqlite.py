"""SQLite, through the standard library."""

import math
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from hashlib import md5
from pathlib import Path, PurePath
from uuid import uuid4

from sqlmine.engines.base import Engine, Row
from sqlmine.engines.catalog import Column, Keys, TableEntry, keys_from
from sqlmine.engines.dialect import Cell, Dialect
from sqlmine.engines.zones import UNNAMED, UTC_NAMES, offset_sql
from sqlmine.errors import DatabaseError
from sqlmine.observer import Observer
from sqlmine.options import ConnectOptions
from sqlmine.values import ValueType

LOCK_SECONDS = 30
MOST_ARGUMENTS = 100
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
TYPES_BY_KINDS = {
    "bih": ValueType.INTEGER,
    "bir": ValueType.DOUBLE,
    "d": ValueType.DATE,
    "dm": ValueType.TIMESTAMP,
    "dmt": ValueType.TEXT,
    "bihrdmt": ValueType.LABEL,
    "bihrdmtx": ValueType.OPAQUE,
}


class SQLiteDialect(Dialect):
    name = "sqlite"
    sqlglot_name = "sqlite"
    quote_mark = "`"  # a misspelt name in double quotes would pass as a string
    nan_types = ()
    has_booleans = has_zoned_type = has_column_types = False
    random_sql = f"(random() / {2.0**64} + 0.5)"
    has_loose_numbers = True
    fence_sql = " LIMIT -1 OFFSET 0"
    lookup_sql = "{}"
    weekday_sql = "(strftime('%w', {}) + 6) % 7 + 1"
    month_sql = "strftime('%m', {}) + 0"
    days_sql = "CAST(julianday(date({end})) - julianday(date({start})) AS INTEGER)"

    def string(self, text: str) -> str:
        # The parser stops at a NUL, and the shell drops a carriage return.
        quoted = super().string(text)
        joined = re.sub(r"[\0\r]", lambda found: f"' || char({ord(found[0])}) || '", quoted)
        return quoted if joined == quoted else f"({joined})"

    def double(self, number: float) -> str:
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        # SQLite can misread the shortest spelling of a double by its last bit, but not a longer one.
        shortest = super().double(number)
        return shortest if len(shortest) < 10 and shortest.endswith("e0") else f"{number:.17e}"

    def literal(self, value: str, value_type: ValueType) -> str:
        if value_type.is_float:
            return super().literal(value, ValueType.DOUBLE)
        if value_type is ValueType.TIMESTAMPTZ:
            with_minutes = value + ":00" if value[-3] in "+-" else value  # or the offset would not be read
            return f"datetime({self.string(with_minutes)})"
        if value_type.is_ordered and not value_type.is_number:
            return self.string(value)
        return super().literal(value, value_type)

    def utc_literal(self, value: str) -> str:
        return self.string(value)

    def inline_table(self, alias: str, names: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
        columns = ", ".join(f"column{place} AS {name}" for place, name in enumerate(names, 1))
        # LIMIT keeps the rows from being merged into the outer query, where they would get no index.
        return f"(SELECT {columns} FROM (VALUES {self.tuples(rows)}) LIMIT -1) AS {alias}"

    def retyped(self, sql: str, value_type: ValueType) -> str:
        # Dates are text here, and a cast would make numbers of them.
        return super().retyped(sql, value_type) if value_type.is_number else sql

    def exact_text(self, sql: str) -> str:
        return f"{self.text(sql)} COLLATE BINARY"

    def comparable(self, sql: str, value_type: ValueType) -> str:
        # Times are text in several spellings, which datetime() makes one, to the second.
        if value_type in (ValueType.TIMESTAMP, ValueType.TIMESTAMPTZ):
            return f"datetime({sql})"
        return super().comparable(sql, value_type)

    def seconds(self, sql: str, value_type: ValueType) -> str:
        return f"strftime('%s', {sql})"

    def local_time(self, sql: str, zone: str) -> str:
        if zone in UTC_NAMES:
            return sql
        return (
            f"datetime({self._unix_time(sql)} + {offset_sql(self._unix_time(sql), zone, 1970)}, 'unixepoch')"
        )

    def compared_time(self, sql: str, learned: ValueType, zone: str) -> str:
        # Such a threshold becomes a time in UTC, which is what the column holds.
        return sql if learned is ValueType.TIMESTAMPTZ else self.local_time(sql, zone)

    def now(self, zone: str | None) -> str:
        if zone is None or zone in (*UTC_NAMES, UNNAMED):
            return "CURRENT_TIMESTAMP"
        moment = self._unix_time("'now'")
        return f"datetime({moment} + {offset_sql(moment, zone)}, 'unixepoch')"

    def _unix_time(self, sql: str) -> str:
        return self.cast(self.seconds(sql, ValueType.TIMESTAMP), ValueType.INTEGER)

    def is_later(self, moment: str, other: str) -> str:
        return f"julianday({moment}) > julianday({other})"  # to the millisecond, which datetime() is not

    def day(self, moment: str) -> str:
        return f"date({moment})"

    def rounded_decimal(self, sql: str, decimals: int) -> str:
        return self.rounded(sql, decimals)  # it has only doubles

    def fixed_point(self, sql: str, decimals: int) -> str:
        return f"printf('%.{decimals}f', {sql})"

    def number_in(self, sql: str) -> str:
        # Text that is compared with a number becomes one only if all of it is a number.
        return f"CASE WHEN CAST({sql} AS NUMERIC) = {sql} THEN CAST({sql} AS REAL) END"

    def has_thousands(self, text: str) -> str:
        # There are no regular expressions, so each way to misplace a comma is ruled out.
        misplaced = (
            "*,[^0-9]*",
            "*,?[^0-9]*",
            "*,??[^0-9]*",
            "*,???[0-9]*",
            "*[^0-9],*",
            "*[0-9][0-9][0-9][0-9],*",
        )
        padded = f"(' ' || {text} || '   ')"
        return " AND ".join(
            f"{padded} NOT GLOB '{pattern}'" for pattern in (*misplaced, "*[^0-9,]0*,*", "*.*,*")
        )

    def greatest(self, terms: Sequence[str]) -> str:
        if len(terms) > MOST_ARGUMENTS:
            return self.greatest([self.greatest(terms[:MOST_ARGUMENTS]), *terms[MOST_ARGUMENTS:]])
        return terms[0] if len(terms) == 1 else f"max({', '.join(terms)})"

    def floor(self, sql: str) -> str:
        return self.cast(sql, ValueType.INTEGER)  # FLOOR is not in every build


DIALECT = SQLiteDialect()


class SQLite(Engine):
    dialect = DIALECT
    driver_errors = (sqlite3.Error,)
    is_row_store = True
    reads_snapshots = has_repeatable_read = (
        False  # a long read would lock out the application that owns the file
    )

    def __init__(self, path: Path, observer: Observer, options: ConnectOptions) -> None:
        super().__init__(str(path), observer)
        if options.read_only:
            _recover(path)
        uri = file_uri(path.absolute(), "ro" if options.read_only else "rwc")
        try:
            self._connection = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=LOCK_SECONDS)
        except sqlite3.Error as error:
            raise DatabaseError(f"Cannot open {path}: {error}.") from error
        self._connection.create_function(
            "md5", 1, lambda text: md5(text.encode(), usedforsecurity=False).hexdigest()
        )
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
        held = self.row(f"SELECT {', '.join(kinds)} FROM ({query})")
        columns = []
        for (name, stated), found in zip(declared.items(), held, strict=True):
            kind = _value_type(set(found.split(",")) if found else set(), stated)
            columns.append(Column(name, kind, "BLOB" if kind is ValueType.OPAQUE else kind.value))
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

    def mark(self, path: Sequence[str], mark: str) -> None:
        # There are no comments on tables, but an index of no rows goes with its table too.
        index = self.dialect.quote(*path[:-1], f"{mark}_{uuid4().hex[:8]}")
        self.execute(f"CREATE INDEX {index} ON {self.dialect.quote(path[-1])} (0 + 0) WHERE 0")

    def mark_text(self, table: TableEntry) -> str:
        own = f"tbl_name = {self.dialect.string(table.name)} AND type IN ('index', 'view')"
        return str(self.rows(f"SELECT sql FROM sqlite_master WHERE {own}"))

    def create_view(self, view: str, query: str, mark: str, *, replace: bool) -> None:
        if replace:
            self.execute(f"DROP VIEW {view}")
        super().create_view(view, query, mark, replace=False)

    def time_zone(self) -> str:
        return "UTC"

    def close(self) -> None:
        self._connection.close()


def file_uri(path: PurePath, mode: str) -> str:
    """SQLite takes no host in a URI, so the server of a UNC path goes into the URI's path."""
    return f"{re.sub('^file://(?!/)', 'file:////', path.as_uri())}?mode={mode}"


def _recover(path: Path) -> None:
    """Have SQLite undo what a killed writer left half done. A read-only connection cannot, and would fail."""
    if Path(f"{path.resolve()}-journal").exists():
        uri = file_uri(path.absolute(), "rw")
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True, timeout=0)) as connection:
            connection.execute("PRAGMA schema_version")


def _value_type(kinds: set[str], declared: str) -> ValueType:
    if not kinds:
        return ValueType.TEXT
    if kinds == {"b"} and "BOOL" in declared.upper():
        return ValueType.BOOLEAN
    return next(value_type for allowed, value_type in TYPES_BY_KINDS.items() if kinds <= set(allowed))
