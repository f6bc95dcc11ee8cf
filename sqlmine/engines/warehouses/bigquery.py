"""BigQuery, through google-cloud-bigquery's DB-API. It is written from the documentation, and not tested."""

from sqlmine.base.values import ValueType
from sqlmine.engines.warehouses.dialect import WarehouseDialect
from sqlmine.engines.warehouses.product import Product


class BigQueryDialect(WarehouseDialect):
    """GoogleSQL's syntax."""

    name = sqlglot_name = "bigquery"
    quote_mark = "`"
    nan_is_greatest = partitions_by_floats = False
    date_sql = "DATE_ADD(DATE({year}, {month}, 1), INTERVAL {day} - 1 DAY)"
    seconds_sql = "(UNIX_MICROS(TIMESTAMP({}, 'UTC')) / 1e6)"
    add_seconds_sql = "DATETIME_ADD({}, INTERVAL {} SECOND)"
    local_time_sql = "DATETIME({}, {})"
    instant_sql = "TIMESTAMP({}, {})"
    decimal_sql = "CAST('{digits}' AS BIGNUMERIC)"
    exact_text_sql = "COLLATE({}, '')"
    hash_sql = "FARM_FINGERPRINT({})"
    fixed_point_sql = "FORMAT('%.{1}f', {0})"


DIALECT = BigQueryDialect()
PRODUCT = Product(
    DIALECT,
    {
        r"BOOL(EAN)?": ValueType.BOOLEAN,
        r"INTEGER|INT64": ValueType.INTEGER,
        r"(BIG)?NUMERIC.*": ValueType.DECIMAL,
        r"FLOAT(64)?": ValueType.DOUBLE,
        r"DATE": ValueType.DATE,
        r"TIME": ValueType.TIME,
        r"DATETIME": ValueType.TIMESTAMP,
        r"TIMESTAMP": ValueType.TIMESTAMPTZ,
        r"STRING": ValueType.TEXT,
    },
    # Those of the client's default dataset.
    "SELECT table_schema, table_name, table_type, 1 FROM INFORMATION_SCHEMA.TABLES",
    "'UTC'",
)
