"""Trino, through its own driver."""

from sqlmine.base.values import ValueType
from sqlmine.engines.warehouses import drivers
from sqlmine.engines.warehouses.dialect import WarehouseDialect
from sqlmine.engines.warehouses.product import STANDARD_TABLES, Product


class TrinoDialect(WarehouseDialect):
    """Trino's syntax."""

    name = sqlglot_name = "trino"
    nan_is_greatest = False
    type_names = {ValueType.TIME: "TIME(6)", ValueType.TIMESTAMP: "TIMESTAMP(6)"}
    date_sql = (
        "date_add('day', {day} - 1, date_add('month', 12 * ({year} - 1970) + {month} - 1, DATE '1970-01-01'))"
    )
    seconds_sql = "to_unixtime(with_timezone({}, 'UTC'))"
    add_seconds_sql = "date_add('second', {1}, {0})"
    local_time_sql = "CAST(at_timezone({}, {}) AS TIMESTAMP(6))"
    instant_sql = "with_timezone({}, {})"
    decimal_sql = "DECIMAL '{digits}'"
    divide_sql = "({}) / {}"
    hash_sql = "from_big_endian_64(xxhash64(to_utf8({})))"


DIALECT = TrinoDialect()
PRODUCT = Product(
    DIALECT,
    {
        r"boolean": ValueType.BOOLEAN,
        r"(tiny|small|big)int|integer": ValueType.INTEGER,
        r"decimal.*": ValueType.DECIMAL,
        r"real": ValueType.REAL,
        r"double": ValueType.DOUBLE,
        r"date": ValueType.DATE,
        r"time(\(\d+\))?": ValueType.TIME,
        r"timestamp(\(\d+\))?": ValueType.TIMESTAMP,
        r"timestamp.* with time zone": ValueType.TIMESTAMPTZ,
        r"varchar.*": ValueType.TEXT,
        r"char.*|uuid|ipaddress": ValueType.LABEL,
    },
    STANDARD_TABLES.format(schema="current_schema"),
    "current_timezone()",
    has_collations=False,
    connect=drivers.connect_trino,
)
