"""The `Reader` of any warehouse."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from typing import Any

from sqlmine.base.addresses import refused, shown_address, without_secrets
from sqlmine.base.errors import DatabaseError, first_line
from sqlmine.engines.catalog import Column, TableEntry, enum_levels, type_matching
from sqlmine.engines.meter import unmetered
from sqlmine.engines.reader import ROWS_PER_FETCH, Reader, Row
from sqlmine.engines.warehouses.check import check_dialect
from sqlmine.engines.warehouses.product import DBAPIConnection, FetchArrow, Product
from sqlmine.engines.zones import portable_zone
from sqlmine.observer import Observer

ARROW_METHODS = {
    "fetch_arrow_table": {},
    "fetchall_arrow": {},
    "fetch_arrow_all": {"force_return_table": True},
}
"""How the cursors of ADBC, Databricks and Snowflake give an Arrow table, with the keywords that it takes."""


class Warehouse(Reader):
    """A DB-API connection, to which only SELECTs are sent. Without an `address`, it is borrowed."""

    driver_errors = (Exception,)  # drivers raise their libraries' errors too
    is_server = True

    def __init__(
        self, connection: DBAPIConnection, product: Product, observer: Observer, address: str = ""
    ) -> None:
        super().__init__(shown_address(address) or f"the {product.dialect.name} connection", observer)
        self.dialect = product.dialect
        self._connection = connection
        self._product = product
        self._address = address

    @classmethod
    def open(cls, database: str | DBAPIConnection, product: Product, observer: Observer) -> "Warehouse":
        """Connect to an address or borrow a connection, and check the dialect on it."""
        if isinstance(database, str):
            warehouse = cls(_connected(database, product), product, observer, database)
        else:
            warehouse = cls(database, product, observer)
        try:
            with warehouse.meter.paused():
                check_dialect(warehouse)
        except BaseException:
            warehouse.close()
            raise
        return warehouse

    @contextmanager
    def _executed(self, statement: str) -> Iterator[Any]:
        """A cursor that has run a query. If the user interrupts, or stops reading, the query is cancelled."""
        cursor = self._connection.cursor()
        try:
            cursor.execute(statement)
            yield cursor
        except (KeyboardInterrupt, GeneratorExit):
            with suppress(Exception):  # it is no part of the DB-API
                cursor.cancel()
            raise
        finally:
            with suppress(Exception):
                cursor.close()

    def _run(self, sql: str) -> Sequence[Row]:
        with self._executed(self.dialect.statement(sql)) as cursor:
            return list(map(tuple, cursor.fetchall()))

    def _stream(self, sql: str) -> Iterator[Row]:
        with self._executed(self.dialect.statement(sql)) as cursor:
            while batch := cursor.fetchmany(ROWS_PER_FETCH):
                are_text = [self._column(described).type.is_text for described in cursor.description]
                yield from (tuple(map(_decoded, row, are_text)) for row in batch)

    def arrow(self, query: str) -> object | None:
        fetch = self._product.arrow(self._connection) or self._cursors_arrow()
        if fetch is None or find_spec("pyarrow") is None:
            return None
        with self.running(query):
            return fetch(self.dialect.statement(query))

    def _cursors_arrow(self) -> FetchArrow | None:
        with closing(self._connection.cursor()) as cursor:
            method = next((name for name in ARROW_METHODS if hasattr(cursor, name)), "")

        def fetch(statement: str) -> object:
            with self._executed(statement) as cursor:
                return getattr(cursor, method)(**ARROW_METHODS[method])

        return fetch if method else None

    def _message(self, error: Exception) -> str:
        said = str(getattr(error, "message", None) or error)
        # A first line that ends in a colon, as Snowflake's does, leaves the cause to the next.
        return without_secrets(
            first_line(Exception(said.replace(":\n", ": ")) if said else error), self._address
        )

    @unmetered
    def describe(self, query: str) -> list[Column]:
        sql = f"SELECT * FROM ({query}) AS source LIMIT 0"
        with self.running(sql), self._executed(self.dialect.statement(sql)) as cursor:
            cursor.fetchall()
            columns = [self._column(described) for described in cursor.description]
        return self._with_collations(query, columns) if self._product.has_collations else columns

    def _column(self, described: Sequence[Any]) -> Column:
        name, code, _, _, precision, scale = tuple(described)[:6]
        declared = str(code) if scale is None or "(" in str(code) else f"{code}({precision},{scale})"
        value_type = type_matching(self._product.types, declared)
        return Column(name, value_type, declared, levels=enum_levels(declared))

    @unmetered
    def tables(self) -> list[TableEntry]:
        return [
            TableEntry((name,) if is_near else (schema, name), schema, "view" in kind.lower())
            for schema, name, kind, is_near in sorted(self.rows(self._product.tables_sql))
        ]

    @unmetered
    def time_zone(self) -> str:
        return portable_zone(self.row(f"SELECT {self._product.zone_sql}")[0], self.dialect.name)

    def close(self) -> None:
        if self._address:
            with suppress(Exception):
                self._connection.close()


def _decoded(cell: object, is_text: bool) -> object:
    """A driver may give a text of fixed length as bytes."""
    return cell.decode(errors="backslashreplace") if is_text and isinstance(cell, bytes) else cell


def _connected(address: str, product: Product) -> DBAPIConnection:
    assert product.connect is not None
    failure: DatabaseError
    try:
        return product.connect(address)
    except ImportError:
        raise
    except Exception as error:
        failure = refused(address, error)
    raise failure  # out here, it is not chained to an error that may quote the password
