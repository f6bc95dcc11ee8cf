"""ClickHouse, through clickhouse-connect or chdb."""

from sqlmine.base.values import ValueType
from sqlmine.engines.warehouses import drivers
from sqlmine.engines.warehouses.dialect import WarehouseDialect
from sqlmine.engines.warehouses.product import Product


class ClickHouseDialect(WarehouseDialect):
    """ClickHouse's syntax, with the settings under which it treats NULL and names as standard SQL does."""

    name = sqlglot_name = "clickhouse"
    nan_is_greatest = False
    joins_per_select = 1
    settings_sql = (
        "\nSETTINGS join_use_nulls = 1, aggregate_functions_null_for_empty = 1, precise_float_parsing = 1,"
        " prefer_column_name_to_alias = 1, joined_subquery_requires_alias = 0, max_query_size = 100000000"
    )
    type_names = {ValueType.DATE: "Nullable(Date32)", ValueType.TIMESTAMP: "Nullable(DateTime64(6))"}
    days_sql = "dateDiff('day', toDate32({start}), toDate32({end}))"
    date_sql = "(makeDate32({year}, {month}, 1) + ({day} - 1))"
    seconds_sql = "(toUnixTimestamp64Micro({0}) / 1e6 + timeZoneOffset({0}))"
    add_seconds_sql = "addSeconds({}, {})"
    local_time_sql = "toDateTime64(toString({}, {}), 6)"
    instant_sql = "toDateTime64(toString({}), 6, {})"
    decimal_sql = "toDecimal256('{digits}', {scale})"
    substring_sql = "substringUTF8({0}, {1}, {2})"
    divide_sql = "intDiv({}, {})"
    number_sql = "toFloat64OrNull({})"
    as_decimal_sql = "if({0} IS NULL, NULL, toDecimal128(ifNull({0} + sign({0}) * 5e-11, 0), 10))"
    fixed_point_sql = "toDecimalString({}, {})"
    hashed_value_sql, hash_sql = "ifNull(cityHash64({}), 0)", "intHash64(cityHash64({}))"


DIALECT = ClickHouseDialect()
TYPES = {
    r"Bool": ValueType.BOOLEAN,
    r"U?Int\d+": ValueType.INTEGER,
    r"Decimal\(.*\)": ValueType.DECIMAL,
    r"Float32": ValueType.REAL,
    r"Float64": ValueType.DOUBLE,
    r"Date(32)?": ValueType.DATE,
    r"DateTime(64\(\d\))?": ValueType.TIMESTAMP,
    r"DateTime(64)?\(.*'\)": ValueType.TIMESTAMPTZ,
    r"String": ValueType.TEXT,
    r"(?:Enum\d+|FixedString)\(.*\)|UUID|IPv[46]": ValueType.LABEL,
}
PRODUCT = Product(
    DIALECT,
    {rf"(?s)(LowCardinality\()?(Nullable\()?({name})\)*": value_type for name, value_type in TYPES.items()},
    "SELECT database, name, engine, database = currentDatabase() FROM system.tables"
    " WHERE lower(database) NOT IN ('system', 'information_schema') AND NOT startsWith(name, '.inner')",
    "timeZone()",
    has_collations=False,
    connect=drivers.connect_clickhouse,
    arrow=drivers.clickhouse_arrow,
)
