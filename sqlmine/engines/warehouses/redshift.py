"""Redshift, through redshift_connector or psycopg. It is written from the documentation, and not tested."""

from sqlmine.base.values import ValueType
from sqlmine.engines.warehouses.dialect import WarehouseDialect
from sqlmine.engines.warehouses.product import Product


class RedshiftDialect(WarehouseDialect):
    """Redshift's syntax. It ignores spaces at the end of a text, so sqlmine reads the text without them."""

    name = sqlglot_name = "redshift"
    spells_doubles = False
    weekday_sql = "((CAST(EXTRACT(DOW FROM {}) AS INTEGER) + 6) % 7 + 1)"
    date_sql = (
        "CAST(DATEADD(DAY, {day} - 1, DATEADD(MONTH, 12 * ({year} - 1970) + {month} - 1,"
        " CAST('1970-01-01' AS DATE))) AS DATE)"
    )
    seconds_sql = (
        "(DATEDIFF(MICROSECOND, CAST('1970-01-01' AS TIMESTAMP), {}) / CAST(1000000 AS DOUBLE PRECISION))"
    )
    add_seconds_sql = "DATEADD(SECOND, {1}, {0})"
    local_time_sql = instant_sql = "({} AT TIME ZONE {})"
    exact_text_sql = "COLLATE(RTRIM({}), 'case_sensitive')"
    is_nan_sql = "({} = CAST('NaN' AS DOUBLE PRECISION))"
    number_sql = double_sql = "CAST({} AS DOUBLE PRECISION)"
    divide_sql = "({}) / {}"
    hash_sql = "STRTOL(SUBSTRING(MD5({}), 1, 15), 16)"


DIALECT = RedshiftDialect()
PRODUCT = Product(
    DIALECT,
    {
        r"16(\(.*)?": ValueType.BOOLEAN,
        r"(20|21|23)(\(.*)?": ValueType.INTEGER,
        r"1700(\(.*)?": ValueType.DECIMAL,
        r"700(\(.*)?": ValueType.REAL,
        r"701(\(.*)?": ValueType.DOUBLE,
        r"1082(\(.*)?": ValueType.DATE,
        r"1083(\(.*)?": ValueType.TIME,
        r"1114(\(.*)?": ValueType.TIMESTAMP,
        r"1184(\(.*)?": ValueType.TIMESTAMPTZ,
        r"(25|1042|1043)(\(.*)?": ValueType.LABEL,
    },
    "SELECT nspname, relname, CASE WHEN relkind = 'v' THEN 'view' ELSE 'table' END,"
    " CASE WHEN pg_table_is_visible(c.oid) THEN 1 ELSE 0 END"
    " FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace"
    " WHERE relkind IN ('r', 'v') AND nspname !~ '^(pg_|information_schema$)'",
    "current_setting('timezone')",
    has_collations=False,
)
