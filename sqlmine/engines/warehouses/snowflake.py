"""Snowflake, through snowflake-connector-python. It is written from the documentation, and not tested."""

from sqlmine.base.values import ValueType
from sqlmine.engines.warehouses.dialect import WarehouseDialect
from sqlmine.engines.warehouses.product import STANDARD_TABLES, Product


class SnowflakeDialect(WarehouseDialect):
    """Snowflake's syntax. No text depends on the session's output formats, but that of a date and a time."""

    name = sqlglot_name = "snowflake"
    spells_doubles = False
    type_names = {ValueType.TIMESTAMP: "TIMESTAMP_NTZ", ValueType.TIMESTAMPTZ: "TIMESTAMP_TZ"}
    date_sql = "DATE_FROM_PARTS({year}, {month}, {day})"
    seconds_sql = "(DATEDIFF(MICROSECOND, CAST('1970-01-01' AS TIMESTAMP_NTZ), {}) / 1000000)"
    add_seconds_sql = "DATEADD(SECOND, {1}, {0})"
    local_time_sql = "CAST(CONVERT_TIMEZONE({1}, {0}) AS TIMESTAMP_NTZ)"
    instant_sql = (
        "TO_TIMESTAMP_TZ(TO_VARCHAR(CONVERT_TIMEZONE({1}, 'UTC', {0}), 'YYYY-MM-DD HH24:MI:SS.FF6')"
        " || ' +00:00')"
    )
    timestamp_text_sql = "TO_VARCHAR({}, 'YYYY-MM-DD HH24:MI:SS.FF6')"
    double_sql = "CAST({} AS DOUBLE)"
    exact_text_sql = "COLLATE({}, '')"
    is_nan_sql = "({} = CAST('NaN' AS DOUBLE))"
    number_sql = "TRY_TO_DOUBLE({})"
    random_sql = "UNIFORM(0::DOUBLE, 1::DOUBLE, RANDOM())"
    divide_sql = "FLOOR(({0} - MOD({0}, {1})) / {1})"
    hashed_value_sql, hash_sql = "{}", "HASH({})"


DIALECT = SnowflakeDialect()
PRODUCT = Product(
    DIALECT,
    {
        r"0\(\d+,0\)": ValueType.INTEGER,
        r"0\(.*": ValueType.DECIMAL,
        r"1(\(.*)?": ValueType.DOUBLE,
        r"2(\(.*)?": ValueType.TEXT,
        r"3(\(.*)?": ValueType.DATE,
        r"[48](\(.*)?": ValueType.TIMESTAMP,
        r"[67](\(.*)?": ValueType.TIMESTAMPTZ,
        r"12(\(.*)?": ValueType.TIME,
        r"13(\(.*)?": ValueType.BOOLEAN,
    },
    STANDARD_TABLES.format(schema="CURRENT_SCHEMA()"),
    "'UTC'",  # only SHOW tells the session's
)
