"""All that sqlmine must be told of a kind of warehouse."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sqlmine.base.values import ValueType
from sqlmine.engines.dialect import Dialect

DBAPIConnection = Any
"""A connection as PEP 249 has it. Only its `cursor()` is relied on."""

FetchArrow = Callable[[str], object]
"""Runs a statement, and gives its rows as an Arrow table."""

STANDARD_TABLES = (
    "SELECT table_schema, table_name, table_type, CASE WHEN table_schema = {schema} THEN 1 ELSE 0 END"
    " FROM information_schema.tables WHERE LOWER(table_schema) <> 'information_schema'"
)


@dataclass(frozen=True)
class Product:
    """A warehouse's SQL, its catalogue and its driver."""

    dialect: Dialect
    types: Mapping[str, ValueType]
    """By a pattern for a cursor's type code, which is followed by any precision and scale in brackets."""
    tables_sql: str
    """Gives each table's schema, name and kind, and 1 if its name alone finds it."""
    zone_sql: str
    """The name of the session's time zone."""
    has_collations: bool = True
    connect: Callable[[str], DBAPIConnection] | None = None
    """Opens an address, if the warehouse has a kind of URL."""
    arrow: Callable[[DBAPIConnection], FetchArrow | None] = lambda connection: None
    """Finds a connection's way to Arrow, where its cursor has none."""
