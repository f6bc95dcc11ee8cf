"""MariaDB and MySQL, through PyMySQL."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from hashlib import md5
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from sqlmine.base.addresses import refused, shown_address
from sqlmine.base.errors import DatabaseError
from sqlmine.base.limits import MAX_VALUE_LENGTH
from sqlmine.base.values import ValueType
from sqlmine.engines.catalog import Column, Keys, TableEntry, enum_levels, keys_from
from sqlmine.engines.engine import Engine
from sqlmine.engines.meter import unmetered
from sqlmine.engines.mysql_address import driver_arguments, url_arguments
from sqlmine.engines.mysql_columns import HIDDEN_COLUMN, widen_columns
from sqlmine.engines.mysql_dialect import DIALECT
from sqlmine.engines.reader import Row
from sqlmine.engines.transactions import RepeatableReads
from sqlmine.engines.zones import UTC_NAMES
from sqlmine.observer import Observer

if TYPE_CHECKING:
    import pymysql

UNWANTED_MODES = ("NO_BACKSLASH", "STRICT", "NO_ZERO", "ONLY_FULL", "TRADITIONAL", "NO_ENGINE")
LOCK_SECONDS = 60
CANCEL_ATTEMPTS = 8
"""Where several servers share a name, each new connection may reach another."""
VALUE_CHANGED = (1048, 1263, 1264, 1265, 1364, 1366, 1406)
"""The codes of warnings that a value was changed to fit its column."""
NOT_A_VALUE = 1292
"""The code of a warning that a literal was changed. In a query, some text was only compared with a number."""
HIDDEN_KEY = f"{HIDDEN_COLUMN} BIGINT AUTO_INCREMENT PRIMARY KEY INVISIBLE"

# By the protocol's type codes. Text and blobs share theirs.
NULL, TIMESTAMP, BIT = 6, 7, 16
TYPES = {
    **dict.fromkeys([1, 2, 3, 8, 9, 13], ValueType.INTEGER),
    **dict.fromkeys([0, 246], ValueType.DECIMAL),
    4: ValueType.REAL,
    5: ValueType.DOUBLE,
    **dict.fromkeys([10, 14], ValueType.DATE),
    11: ValueType.TIME,
    **dict.fromkeys([TIMESTAMP, 12], ValueType.TIMESTAMP),
    **dict.fromkeys([NULL, 15, *range(247, 255)], ValueType.TEXT),
}


class MySQL(RepeatableReads, Engine):
    """A connection to a MariaDB or MySQL server.

    It has no `SnapshotReads`: CREATE ... SELECT reads the latest rows, even inside a transaction.
    """

    dialect = DIALECT
    is_row_store = True
    is_server = True

    def __init__(self, url: str, observer: Observer) -> None:
        import pymysql

        if pymysql.VERSION < (1, 2):
            raise ImportError("PyMySQL before 1.2 goes on in clear text if the server has no TLS")
        super().__init__(shown_address(url), observer)
        self.driver_errors = (pymysql.MySQLError,)
        self._unbuffered = pymysql.cursors.SSCursor
        self._arguments = driver_arguments(url_arguments(url))
        self._turns: list[str] = []
        """The locks that the open transaction holds."""
        try:
            self._connection = self._connect()
        except pymysql.MySQLError as error:
            raise refused(url, Exception(error.args[-1])) from None
        self.execute(f"SET sql_select_limit = {2**64 - 1}, sql_safe_updates = 0, sql_big_selects = 1")
        self.execute("SET max_error_count = 65535")
        self._badge = f"'sqlmine_{uuid4().hex}'"
        """A lock that this session holds, by which another can tell that it has reached the same server."""
        with suppress(DatabaseError):  # some clusters have no such locks, and then nothing is cancelled
            self.execute(f"DO GET_LOCK({self._badge}, 0)")
        self._database, modes, version, logs_statements = self.row(
            "SELECT DATABASE(), @@sql_mode, VERSION(), @@log_bin AND @@binlog_format = 'STATEMENT'"
        )
        requires_keys = self.rows(
            "SHOW VARIABLES WHERE variable_name = 'sql_require_primary_key' AND value = 'ON'"
        )
        self._requires_keys = bool(requires_keys)
        """Whether the server refuses a table without a primary key."""
        kept_modes = ",".join(mode for mode in modes.split(",") if not mode.startswith(UNWANTED_MODES))
        self.execute(f"SET sql_mode = '{kept_modes}', max_sort_length = {4 * (MAX_VALUE_LENGTH + 1)}")
        if "MariaDB" in version:
            self.execute("SET join_cache_level = 4")  # allows hash joins, for keys without an index
        # At a higher level, copying a table would lock its rows against the application's writes.
        if not logs_statements:  # such a server takes no writes at this level
            self.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")

    def _connect(self) -> "pymysql.Connection[Any]":
        import pymysql

        # PyMySQL's connect_timeout ends before the greeting, for which it would wait without end.
        seconds = self._arguments["connect_timeout"]
        connection = pymysql.connect(**self._arguments, read_timeout=seconds, autocommit=True)
        vars(connection)["_read_timeout"] = None  # a query may take as long as it needs
        return connection

    def _run(self, sql: str) -> Sequence[Row]:
        with self._connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def insert_query(self, table: str, query: str) -> None:
        super().insert_query(table, query)
        self._refuse_warnings(VALUE_CHANGED)

    def _insert_values(self, table: str, values: str) -> None:
        super()._insert_values(table, values)
        self._refuse_warnings((*VALUE_CHANGED, NOT_A_VALUE))

    def _refuse_warnings(self, codes: Collection[int]) -> None:
        """Raise if the last statement gave one of these warnings.

        Strict mode would refuse what a SELECT accepts. Without it, a changed value is only a warning.
        """
        for _, code, message in self.rows("SHOW WARNINGS"):
            if code in codes:
                raise DatabaseError(f"Nothing was written, since a value would have changed: {message}.")

    def _stream(self, sql: str) -> Iterator[Row]:
        with self._connection.cursor(self._unbuffered) as cursor:
            cursor.execute(sql)
            yield from cursor

    def _message(self, error: Exception) -> str:
        return super()._message(Exception(error.args[-1] or "the connection is closed"))

    def _cancel(self) -> None:
        # Ending the session also drops its temporary tables.
        for _ in range(CANCEL_ATTEMPTS):
            with closing(self._connect()) as other, other.cursor() as cursor:
                cursor.execute(f"SELECT IS_USED_LOCK({self._badge})")
                [[session]] = cursor.fetchall()
                if session is not None:
                    cursor.execute(f"KILL CONNECTION {session}")
                    return

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        # CREATE TABLE commits; with autocommit off, what follows it is in a transaction again.
        self.execute("SET autocommit = 0")
        try:
            with super().transaction(writing=writing):
                yield
        finally:
            with suppress(DatabaseError):
                self.execute("SET autocommit = 1")
                while self._turns:
                    self.execute(f"DO RELEASE_LOCK({self._turns.pop()})")

    def _begin(self, *, writing: bool) -> None:
        if writing:
            self.take_turn_in(self._database)
        else:
            self.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        self.execute("BEGIN")

    def take_turn_in(self, schema: str) -> None:
        # A lock's name holds for the whole server, and has at most 64 characters.
        lock = f"'sqlmine_{md5(schema.casefold().encode(), usedforsecurity=False).hexdigest()}'"
        if self.row(f"SELECT GET_LOCK({lock}, {LOCK_SECONDS})") != (1,):
            raise DatabaseError(f"Another sqlmine is still writing to {schema}. Try again once it is done.")
        self._turns.append(lock)

    def create_table(self, table: str, definitions: Sequence[str]) -> None:
        has_key = any("PRIMARY KEY" in definition for definition in definitions)
        if self._requires_keys and not has_key:
            definitions = [*definitions, HIDDEN_KEY]
        super().create_table(table, definitions)

    def create_table_as(self, table: str, query: str) -> None:
        super().create_table_as(self._with_key(table), query)

    def _with_key(self, table: str) -> str:
        """A new table's name, followed by a hidden primary key if the server requires one."""
        return f"{table} ({HIDDEN_KEY})" if self._requires_keys else table

    def create_marked_table(self, path: Sequence[str], query: str, mark: str) -> None:
        # In one statement, since each commits.
        table = self._with_key(self.dialect.quote(*path))
        self.execute(f"CREATE TABLE {table} ENGINE = InnoDB COMMENT = {self._comment(mark)} AS {query}")

    def mark(self, path: Sequence[str], mark: str) -> None:
        self.execute(f"ALTER TABLE {self.dialect.quote(*path)} COMMENT = {self._comment(mark)}")

    @unmetered
    def mark_text(self, table: TableEntry) -> str:
        column, kind = ("view_definition", "views") if table.is_view else ("table_comment", "tables")
        return str(self.rows(f"SELECT {column} FROM information_schema.{kind} WHERE {self._is_table(table)}"))

    def cascades_deletes(self, table: TableEntry) -> bool:
        schema, name = map(self.dialect.string, (table.schema, table.path[-1]))
        return bool(
            self.rows(
                "SELECT 1 FROM information_schema.referential_constraints"
                " WHERE delete_rule IN ('CASCADE', 'SET NULL')"
                f" AND unique_constraint_schema = {schema} AND referenced_table_name = {name}"
            )
        )

    def _view_head(self, view: str, *, replace: bool) -> str:
        create = "CREATE OR REPLACE" if replace else "CREATE"
        return f"{create} SQL SECURITY INVOKER VIEW {view}"

    def widen_columns(self, table: str, query: str, filled: Collection[str]) -> None:
        widen_columns(self, table, query, filled)

    def copy_for_self_join(self, table: str) -> str:
        # MySQL cannot read a temporary table twice in one statement.
        return self.materialize(f"SELECT * FROM {table}")

    def _create_work_table(self, table: str, query: str) -> None:
        # InnoDB would log every row, and allows fewer columns.
        self.execute(f"CREATE TEMPORARY TABLE {self._with_key(table)} ENGINE = MyISAM AS {query}")

    def _drop_work_table(self, table: str) -> None:
        self.execute(f"DROP TEMPORARY TABLE IF EXISTS {table}")

    def _description(self, query: str) -> Sequence[Row]:
        """What the driver says of a query's columns, without reading any row."""
        sql = f"SELECT * FROM ({query}) AS source LIMIT 0"
        with self.running(sql), self._connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.description)

    @unmetered
    def column_names(self, query: str) -> list[str]:
        return [name for name, *_ in self._description(query)]

    @unmetered
    def describe(self, query: str) -> list[Column]:
        columns = []
        for name, code, _, width, *_ in self._description(query):
            value_type = self._value_type(query, name, code, width)
            declared = _type_name(value_type, code)
            columns.append(Column(name, value_type, declared, in_session_zone=code == TIMESTAMP))
        return columns

    def _value_type(self, query: str, name: str, code: int, width: int) -> ValueType:
        """The type of a query's column. Where the protocol's code leaves it open, the server is asked."""
        if (code, width) == (BIT, 1):
            return ValueType.BOOLEAN
        value_type = TYPES.get(code, ValueType.OPAQUE)
        column = self.dialect.quote(name)
        from_query = f"FROM ({query}) AS source"
        if value_type is ValueType.TEXT and code != NULL:
            is_blob = self.row(f"SELECT CHARSET(MIN({column})) {from_query} WHERE 1 = 0") == ("binary",)
            return ValueType.OPAQUE if is_blob else value_type
        if value_type is ValueType.INTEGER and width == 1:
            # BOOLEAN is only a name for TINYINT(1), which may hold other numbers.
            is_flag = not self.rows(f"SELECT 1 {from_query} WHERE {column} NOT IN (0, 1) LIMIT 1")
            return ValueType.BOOLEAN if is_flag else value_type
        return value_type

    @unmetered
    def table_columns(self, table: TableEntry) -> list[Column]:
        # A query's description does not list an ENUM's values.
        is_table = self._is_table(table)
        declared: dict[str, str] = dict(
            self.rows(f"SELECT column_name, column_type FROM information_schema.columns WHERE {is_table}")
        )
        return [
            replace(column, levels=enum_levels(declared.get(column.name, "")))
            for column in super().table_columns(table)
        ]

    @unmetered
    def tables(self) -> list[TableEntry]:
        listed = self.rows(
            "SELECT table_schema, table_name, table_schema = DATABASE(), table_type = 'VIEW',"
            " engine = 'InnoDB'"
            " FROM information_schema.tables"
            " WHERE table_schema NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys')"
            " ORDER BY 1, 2"
        )
        return [
            TableEntry(_path(schema, name, is_current), schema, bool(is_view), is_versioned=bool(is_innodb))
            for schema, name, is_current, is_view, is_innodb in listed
        ]

    def _is_table(self, table: TableEntry) -> str:
        """A condition that finds a table's rows in information_schema."""
        schema, name = map(self.dialect.string, (table.schema, table.path[-1]))
        return f"table_schema = {schema} AND table_name = {name}"

    @unmetered
    def keys(self, table: TableEntry) -> Keys:
        listed = self.rows(
            "SELECT constraint_name, column_name, referenced_table_schema = DATABASE(),"
            " referenced_table_schema, referenced_table_name, referenced_column_name"
            f" FROM information_schema.key_column_usage WHERE {self._is_table(table)}"
            " AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL)"
            " ORDER BY constraint_name, ordinal_position"
        )
        return keys_from(
            (key, column, _path(schema, parent, is_current) if parent else None, referred)
            for key, column, is_current, schema, parent, referred in listed
        )

    @unmetered
    def time_zone(self) -> str:
        zone, system_zone = self.row("SELECT @@time_zone, @@system_time_zone")
        effective_zone = system_zone if zone == "SYSTEM" else zone
        return "UTC" if effective_zone in UTC_NAMES else str(zone)

    @unmetered
    def checked_zone(self, zone: str) -> str:
        converted = f"CONVERT_TZ('2020-01-01', '+00:00', {self.dialect.string(zone)})"
        if zone not in UTC_NAMES and self.row(f"SELECT {converted}") == (None,):
            raise DatabaseError(
                f"The server does not know the model's time zone, {zone}. Load its zone tables."
            )
        return zone

    def close(self) -> None:
        with suppress(*self.driver_errors):  # it may have been cancelled
            self._connection.close()


ENGINE = MySQL


def _path(schema: str, name: str, is_current_schema: bool) -> tuple[str, ...]:
    """The shortest name that finds a table."""
    return (name,) if is_current_schema else (schema, name)


def _type_name(value_type: ValueType, code: int) -> str:
    """What to call a column's type, of which the protocol gives only a code."""
    if value_type is ValueType.TIMESTAMP:
        return "timestamp" if code == TIMESTAMP else "datetime"
    return "binary or JSON" if value_type is ValueType.OPAQUE else value_type.value
