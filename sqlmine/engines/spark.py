"""Spark, through pyspark: in this process, on a cluster, or through Spark Connect."""

import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate
from urllib.parse import urlsplit

from sqlmine.base.addresses import CONNECT_SECONDS, refused, shown_address
from sqlmine.base.errors import DatabaseError
from sqlmine.base.values import ValueType
from sqlmine.engines.catalog import Column, TableEntry, type_matching
from sqlmine.engines.engine import Engine
from sqlmine.engines.meter import unmetered
from sqlmine.engines.reader import Row
from sqlmine.engines.spark_dialect import DIALECT, SparkDialect
from sqlmine.engines.steps import Steps
from sqlmine.engines.windows import Window
from sqlmine.engines.zones import portable_zone
from sqlmine.observer import Observer

__all__ = ["DIALECT", "ENGINE", "Spark", "SparkDialect"]

CONNECT_PORT = 15002

TYPES = {
    r"boolean": ValueType.BOOLEAN,
    r"(tiny|small|big)?int": ValueType.INTEGER,
    r"decimal\(\d+,\d+\)": ValueType.DECIMAL,
    r"float": ValueType.REAL,
    r"double": ValueType.DOUBLE,
    r"date": ValueType.DATE,
    r"timestamp(_ntz)?": ValueType.TIMESTAMP,
    r"string|(var)?char\(\d+\)": ValueType.TEXT,
    r"string collate \w+": ValueType.LABEL,
}

OWN_SESSION_SETTINGS = {
    "spark.sql.catalogImplementation": "hive",  # or tables would be forgotten when the command ends
    "spark.log.level": "OFF",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


class Spark(Engine):
    """A Spark session: the one that is already running, or else one of sqlmine's own."""

    dialect = DIALECT
    is_server = True

    def __init__(self, url: str, observer: Observer) -> None:
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession

        super().__init__(shown_address(url), observer)
        self.driver_errors = (PySparkException, Py4JError)
        self._remote = url.startswith("sc://")
        running = None if self._remote else SparkSession.getActiveSession()
        self._borrowed = running is not None
        observer.progress("Starting Spark")
        try:
            if self._remote:
                _require_reachable(url)
                self._session = SparkSession.builder.remote(url).create()
            else:
                builder = SparkSession.builder.appName("sqlmine").master(_master(url))
                self._session = running or builder.config(map=dict(OWN_SESSION_SETTINGS)).getOrCreate()
        except self.driver_errors as error:
            raise refused(url, error) from None

    def _run(self, sql: str) -> Sequence[Row]:
        return [tuple(row) for row in self._session.sql(sql).collect()]

    def _stream(self, sql: str) -> Iterator[Row]:
        return map(tuple, self._session.sql(sql).toLocalIterator())

    def _message(self, error: Exception) -> str:
        causes = re.findall(r"Another instance of Derby.*|No space left.*|Checkpoint block.*", str(error))
        return causes[0] if causes else super()._message(error)

    def _cancel(self) -> None:
        if self._remote:
            self._session.interruptAll()  # a local session cancels its jobs by itself

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        """Do nothing, since Spark has no transactions. `VersionedTables` stores results without them."""
        yield

    def _create_work_table(self, table: str, query: str) -> None:
        # A cache would keep the whole chain of earlier queries, and run it again for rows that it evicted.
        with self.running(f"CREATE TEMPORARY VIEW {table} AS {query}"):
            self._session.sql(query).localCheckpoint().createTempView(table)

    def with_windows(
        self, relation: str, windows: Sequence[Window], rows: float, steps: Steps | None = None
    ) -> tuple[str, list[str]]:
        if rows <= self.dialect.one_partition_rows:
            return super().with_windows(relation, windows, rows, steps)
        columns = []
        for window in windows:
            relation, column = self._by_ranges(steps.copy() if steps else Steps(), relation, window)
            columns.append(column)
        return relation, columns

    def _by_ranges(self, steps: Steps, relation: str, window: Window) -> tuple[str, str]:
        """The relation with a column for the window, and that column's name.

        Each range of the order is counted in its own partition, and adds the totals of those before.
        """
        keys = {f"range_key{place}": sql for place, sql in enumerate(window.order)}
        names = ", ".join(keys)
        named_keys = ", ".join(f"{sql} AS {name}" for name, sql in keys.items())
        keyed = steps.add("range_keys", f"SELECT *, {named_keys}", f"FROM {relation}")
        parted = steps.add("in_ranges", f"SELECT /*+ REPARTITION_BY_RANGE({names}) */ * FROM {keyed}")
        table = self.materialize(steps.query(f"SELECT *, spark_partition_id() AS range_no FROM {parted}"))
        within = f"{window.function} OVER (PARTITION BY range_no ORDER BY {names})"
        totals: dict[int, int] = dict(
            self.rows(
                f"SELECT range_no, MAX(within) FROM (SELECT range_no, {within} AS within FROM {table})"
                " GROUP BY range_no"
            )
        )
        last_range = max(totals, default=0)
        before = accumulate((totals.get(range_no, 0) for range_no in range(last_range)), initial=0)
        offset = f"array({', '.join(f'{total}L' for total in before)})[range_no]"
        column = f"{table}_window"
        query = f"SELECT * EXCEPT (range_no, {names}), {within} + {offset} AS {column} FROM {table}"
        return f"({query}) AS ranged", column

    def _drop_work_table(self, table: str) -> None:
        self.execute(f"DROP VIEW IF EXISTS {table}")

    @unmetered
    def describe(self, query: str) -> list[Column]:
        with self.running(query):
            declared = self._session.sql(query).dtypes
        return [
            Column(name, type_matching(TYPES, stated), stated, in_session_zone=stated == "timestamp")
            for name, stated in declared
        ]

    @unmetered
    def tables(self) -> list[TableEntry]:
        [current] = self.row("SELECT current_schema()")
        by_path = {}
        for (schema,) in self.rows("SHOW SCHEMAS"):
            within = f"IN {self.dialect.quote(schema.strip('`'))}"
            views = set()
            with suppress(DatabaseError):  # some catalogues have none, and refuse the question
                views = {name for _, name, _ in self.rows(f"SHOW VIEWS {within}")}
            for _, name, temporary in self.rows(f"SHOW TABLES {within}"):
                path = (name,) if temporary or schema == current else (schema, name)
                by_path[path] = TableEntry(path, schema, name in views)
        return list(by_path.values())

    @unmetered
    def mark_text(self, table: TableEntry) -> str:
        return str(self.rows(f"DESCRIBE TABLE EXTENDED {self.dialect.quote(*table.path)}"))

    @unmetered
    def time_zone(self) -> str:
        return portable_zone(self.row("SELECT current_timezone()")[0], self.dialect.name)

    def close(self) -> None:
        if not self._borrowed:
            self._session.stop()


ENGINE = Spark


def _master(url: str) -> str:
    """Spark's own name for where a URL says to run. Only a cluster's keeps the scheme."""
    if url == "spark://local":
        return "local[*]"
    return re.sub(r"^spark://(?=local[-\[])", "", url)


def _require_reachable(url: str) -> None:
    """Fail soon if nothing listens at the address. Left to itself, pyspark would try for ten minutes."""
    address = urlsplit(url)
    socket.create_connection((address.hostname, address.port or CONNECT_PORT), CONNECT_SECONDS).close()
