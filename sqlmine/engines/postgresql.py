"""PostgreSQL, through psycopg."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sqlmine.base.addresses import CONNECT_SECONDS, SCHEME, refused, shown_address
from sqlmine.base.values import ValueType
from sqlmine.engines.catalog import Column, Keys, TableEntry, keys_from
from sqlmine.engines.engine import Engine
from sqlmine.engines.meter import unmetered
from sqlmine.engines.postgresql_dialect import DIALECT
from sqlmine.engines.reader import Reader, Row, new_file
from sqlmine.engines.scratch import ScratchFolder
from sqlmine.engines.steps import Steps
from sqlmine.engines.transactions import SnapshotReads
from sqlmine.engines.writer import BulkLoads
from sqlmine.observer import Observer

if TYPE_CHECKING:
    import psycopg
    from psycopg.abc import Buffer
    from psycopg.adapt import Loader

ColumnTypes = tuple[tuple[str, int], ...]
"""The name and the type's oid of each column."""

COPIED_BYTES = 2**20
INVOKER_VERSION = 150_000
"""The first server version in which a view can read with its reader's rights."""
STORE_LOCK = 0x73716C6D696E65
"""The advisory lock that lets one sqlmine store at a time: "sqlmine" in ASCII."""

SETTINGS = {
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "jit": "off",  # compiling a long CASE takes longer than running it
    "work_mem": "64MB",
    "hash_mem_multiplier": "8",  # so that the counts are hashed, not sorted
}
"""Made anew in each transaction: behind a pool such as pgbouncer, the next one may be another client's."""
SET_LOCAL = "; ".join(f"SET LOCAL {name} = '{value}'" for name, value in SETTINGS.items())

TYPES = {
    "bool": ValueType.BOOLEAN,
    **dict.fromkeys(["int2", "int4", "int8"], ValueType.INTEGER),
    "numeric": ValueType.DECIMAL,
    "float4": ValueType.REAL,
    "float8": ValueType.DOUBLE,
    "date": ValueType.DATE,
    "time": ValueType.TIME,
    "timestamp": ValueType.TIMESTAMP,
    "timestamptz": ValueType.TIMESTAMPTZ,
    "interval": ValueType.INTERVAL,
    **dict.fromkeys(["text", "varchar"], ValueType.TEXT),
    **dict.fromkeys(["bpchar", "char", "name", "citext", "uuid", "inet", "enum"], ValueType.LABEL),
}
PLAIN_NUMBERS = {20, 21, 23, 701}
"""The oids of int8, int2, int4 and float8, which have neither a length nor a collation."""


class PostgreSQL(SnapshotReads, Engine, BulkLoads):
    """A connection to a PostgreSQL server."""

    dialect = DIALECT
    is_row_store = True
    is_server = True

    def __init__(self, url: str, observer: Observer) -> None:
        import psycopg

        super().__init__(shown_address(url), observer)
        self.driver_errors = (psycopg.Error,)
        self._column_types: dict[str, ColumnTypes] = {}
        """The columns of each work table that may be filled again once it is discarded."""
        self._emptied: dict[ColumnTypes, list[str]] = defaultdict(list)
        """The discarded work tables of this transaction, which can be filled again."""
        try:
            address = SCHEME.sub("postgresql://", url, count=1)
            stated = psycopg.conninfo.conninfo_to_dict(address)
            self._connection = psycopg.connect(
                address,
                autocommit=True,
                prepare_threshold=None,
                client_encoding="UTF8",
                connect_timeout=stated.get(
                    "connect_timeout", os.getenv("PGCONNECT_TIMEOUT", CONNECT_SECONDS)
                ),
                fallback_application_name="sqlmine",
            )
        except psycopg.Error as error:
            raise refused(url, error) from None
        if self._connection.info.parameter_status("server_encoding") != "UTF8":
            self._accented = "A"  # the encoding may have no other
        for name in ("date", "time", "timestamp", "timestamptz"):
            self._connection.adapters.register_loader(name, _lenient_loader(name))

    @contextmanager
    def _in_transaction(self) -> Iterator[None]:
        """Join the transaction that is open, or else open one for a single statement."""
        if self._status != "IDLE":
            yield
            return
        with self._connection.transaction():
            self._connection.execute(SET_LOCAL.encode())
            yield

    @property
    def _status(self) -> str:
        return self._connection.info.transaction_status.name

    def _run(self, sql: str) -> Sequence[Row]:
        with nullcontext() if sql.startswith("BEGIN") else self._in_transaction():
            cursor = self._connection.execute(sql.encode())
            return cursor.fetchall() if cursor.description else []

    def _stream(self, sql: str) -> Iterator[Row]:
        with self._in_transaction():
            yield from self._connection.cursor().stream(sql.encode())

    def export(self, query: str, path: Path) -> None:
        sql = f"COPY ({query}) TO STDOUT (FORMAT csv)"
        with new_file(path) as file, self.running(sql), self._connection.cursor().copy(sql.encode()) as rows:
            file.writelines(rows)

    def load(self, table: str, columns: Sequence[Column], origin: Reader, query: str) -> None:
        sql = f"COPY {table} FROM STDIN (FORMAT csv)"
        with closing(ScratchFolder()) as folder:
            origin.export(query, path := folder.path / "rows.csv")
            cursor = self._connection.cursor()
            with path.open("rb") as file, self.running(sql), cursor.copy(sql.encode()) as copy:
                while block := file.read(COPIED_BYTES):
                    copy.write(block)
        origin.meter.returned(cursor.rowcount)

    def sum_each(
        self,
        steps: Steps,
        relation: str,
        key: str,
        columns: Sequence[str],
        measures: Sequence[str],
        rows: int,
    ) -> NDArray[np.int64]:
        # As rows, sums take five times the bytes that they do as lists of numbers.
        names = ", ".join(f"n{index}" for index in range(len(measures)))
        queries = []
        for lines in self.dialect.sum_each(steps, relation, key, columns, measures, rows):
            branch = steps.copy()
            summed = branch.add("cells", *lines)
            queries.append(
                branch.query(
                    f"SELECT place, grp, COUNT(*), string_agg(concat_ws(' ', code, {names}), ' ')",
                    f"FROM {summed} AS cells(place, code, grp, {names})",
                    "GROUP BY place, grp",
                )
            )
        lists = self.rows_of_all(queries)
        cells = np.fromstring(" ".join(row[3] for row in lists), np.int64, sep=" ")
        cells = cells.reshape(-1, 1 + len(measures))
        heads = np.array([row[:3] for row in lists], np.int64).reshape(-1, 3)
        place, group = np.repeat(heads[:, :2], heads[:, 2], axis=0).T
        return np.column_stack([place, cells[:, 0], group, cells[:, 1:]])

    def _begin(self, *, writing: bool) -> None:
        self._column_types.clear()
        self._emptied.clear()
        isolation = "READ COMMITTED" if writing else "REPEATABLE READ"
        self.execute(f"BEGIN ISOLATION LEVEL {isolation}; {SET_LOCAL}")
        if writing:
            self.execute(f"SELECT pg_advisory_xact_lock({STORE_LOCK})")

    def allow_deletes(self, tables: Sequence[str]) -> None:
        """A table that is published, and has no primary key, must say how a subscriber finds its rows."""
        for [table] in self.rows(
            "SELECT DISTINCT c.relname FROM pg_publication_tables AS p"
            " JOIN pg_class AS c ON c.oid = to_regclass(format('%I.%I', p.schemaname, p.tablename))"
            f" WHERE p.tablename IN ({', '.join(map(self.dialect.string, ['', *tables]))})"
            " AND pg_table_is_visible(c.oid) AND c.relreplident = 'd' AND NOT c.relhasindex"
        ):
            self.execute(f"ALTER TABLE {self.dialect.quote(table)} REPLICA IDENTITY FULL")

    def materialize(self, query: str) -> str:
        # A transaction keeps a lock on every table that it has made, even a dropped one, and the server has
        # room for some thousands. So a search fills the same few tables again and again.
        column_types = tuple((column.name, column.type_code) for column in self._description(query))
        if self._emptied[column_types]:
            table = self._emptied[column_types].pop()
            self._work_tables.append(table)
            self.insert_query(table, query)
            return table
        table = super().materialize(query)
        if PLAIN_NUMBERS.issuperset(oid for _, oid in column_types):
            self._column_types[table] = column_types
        return table

    def _create_work_table(self, table: str, query: str) -> None:
        self.execute(f"CREATE TEMPORARY TABLE {table} ON COMMIT DROP AS {query}")

    def _drop_work_table(self, table: str) -> None:
        # COMMIT drops it. DROP would free neither its lock nor its disk space before that.
        if self._status == "INTRANS":
            self.execute(f"TRUNCATE {table}")
            if table in self._column_types:
                self._emptied[self._column_types[table]].append(table)

    @unmetered
    def _description(self, query: str) -> "list[psycopg.Column]":
        """What the driver says of a query's columns, without reading any row."""
        sql = f"SELECT * FROM ({query}) AS source LIMIT 0"
        # In a savepoint, so that a table that cannot be read does not end the transaction.
        with self.running(sql), self._connection.transaction():
            return self._connection.execute(sql.encode()).description or []

    @unmetered
    def describe(self, query: str) -> list[Column]:
        described = self._description(query)
        oids = ", ".join({"0", *(str(column.type_code) for column in described)})
        types = {
            oid: (TYPES.get(name, ValueType.OPAQUE), declared, tuple(levels))
            for oid, name, declared, levels in self.rows(
                "SELECT oid, CASE WHEN typtype = 'e' THEN 'enum' ELSE typname END, format_type(oid, -1),"
                " ARRAY(SELECT CAST(enumlabel AS TEXT) FROM pg_enum WHERE enumtypid = pg_type.oid"
                f" ORDER BY enumsortorder) FROM pg_type WHERE oid IN ({oids})"
            )
        }
        columns = []
        for column in described:
            value_type, declared, levels = types[column.type_code]
            if value_type is ValueType.DECIMAL and column.precision is not None:
                declared += f"({column.precision},{column.scale})"
            elif column.precision is not None:  # the digits of a second
                declared = re.sub(r"^\w+", rf"\g<0>({column.precision})", declared)
            columns.append(Column(column.name, value_type, declared, levels=levels))
        return self._with_collations(query, columns)

    @unmetered
    def tables(self) -> list[TableEntry]:
        listed = self.rows(
            f"SELECT {_path('c')}, n.nspname, c.relkind IN ('v', 'f'), c.relispartition"
            " FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace"
            " WHERE c.relkind IN ('r', 'p', 'm', 'v', 'f') AND n.nspname !~ '^(pg_|information_schema$)'"
            " AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')"
            " ORDER BY n.nspname, c.relname"
        )
        return [
            TableEntry(tuple(path), schema, is_view, is_minor=is_partition)
            for path, schema, is_view, is_partition in listed
        ]

    def _regclass(self, table: TableEntry) -> str:
        """SQL for the oid by which the catalogue knows a table."""
        return f"CAST({self.dialect.string(self.dialect.quote(*table.path))} AS regclass)"

    @unmetered
    def keys(self, table: TableEntry) -> Keys:
        oid = self._regclass(table)
        return keys_from(
            self.rows(
                f"SELECT k.oid, a.attname, {_path('p')}, b.attname"
                " FROM pg_constraint AS k"
                " CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS part(own, referred, place)"
                " JOIN pg_attribute AS a ON a.attrelid = k.conrelid AND a.attnum = part.own"
                " LEFT JOIN pg_class AS p ON p.oid = k.confrelid"
                " LEFT JOIN pg_namespace AS n ON n.oid = p.relnamespace"
                " LEFT JOIN pg_attribute AS b ON b.attrelid = p.oid AND b.attnum = part.referred"
                f" WHERE k.conrelid = {oid} AND k.contype IN ('p', 'f') AND k.conparentid = 0"
                " ORDER BY k.oid, part.place"
            )
        )

    @unmetered
    def mark_text(self, table: TableEntry) -> str:
        oid = self._regclass(table)
        text = f"pg_get_viewdef({oid})" if table.is_view else f"obj_description({oid}, 'pg_class')"
        return str(self.row(f"SELECT {text}")[0])

    def view_definition(self, view: TableEntry) -> str:
        return self.mark_text(view)  # the standard's catalogue shows it only to its owner

    def cascades_deletes(self, table: TableEntry) -> bool:
        oid = self._regclass(table)
        return bool(
            self.rows(
                f"SELECT 1 FROM pg_constraint WHERE confrelid = {oid} AND confdeltype IN ('c', 'n', 'd')"
            )
        )

    def _view_head(self, view: str, *, replace: bool) -> str:
        head = super()._view_head(view, replace=replace)
        if self._connection.info.server_version >= INVOKER_VERSION:
            return f"{head} WITH (security_invoker = true)"
        self.observer.notice("Before PostgreSQL 15, a view shows its readers all that its owner may see.")
        return head

    def close(self) -> None:
        self._connection.close()


ENGINE = PostgreSQL


def _lenient_loader(type_name: str) -> "type[Loader]":
    """A loader that gives as text what Python has no value for, such as the date 'infinity'."""
    import psycopg

    usual = psycopg.adapters.get_loader(psycopg.adapters.types[type_name].oid, psycopg.pq.Format.TEXT)

    class Lenient(psycopg.adapt.Loader):
        def load(self, data: "Buffer") -> object:
            assert usual is not None
            try:
                return usual(self.oid, self.connection).load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return Lenient


def _path(table: str) -> str:
    """The shortest path of a row of pg_class, whose schema is joined as `n`."""
    return (
        f"CASE pg_table_is_visible({table}.oid) WHEN TRUE THEN ARRAY[{table}.relname]"
        f" WHEN FALSE THEN ARRAY[n.nspname, {table}.relname] END"
    )
