"""The SQL of Spark, where it differs from the standard."""

from collections.abc import Sequence

from sqlmine.base.values import ValueType
from sqlmine.engines.dialect import Dialect, with_escapes
from sqlmine.engines.zones import iso_zone, require_named


class SparkDialect(Dialect):
    """Spark SQL's syntax."""

    name = "spark"
    sqlglot_name = "spark"
    quote_mark = "`"
    has_zoned_type = False
    random_sql = "rand()"
    union_terms = 40
    code_spread = 1024
    one_partition_rows = 250_000  # as many as a sample has
    stack_sql = "SELECT * FROM {relation} LATERAL VIEW posexplode(array({codes})) cells AS place, code"
    weekday_sql = "WEEKDAY({}) + 1"
    unix_time_sql = "timestampadd(SECOND, {}, TIMESTAMP_NTZ '1970-01-01 00:00:00')"
    days_sql = "DATEDIFF({end}, {start})"
    match_operator = "RLIKE"
    whole_division_operator = "DIV"
    key_type = "STRING"
    type_names = Dialect.type_names | {
        **dict.fromkeys([ValueType.TEXT, ValueType.LABEL, ValueType.OPAQUE], "STRING"),
        **dict.fromkeys([ValueType.TIME, ValueType.INTERVAL], "STRING"),
        ValueType.REAL: "FLOAT",
        ValueType.DOUBLE: "DOUBLE",
        ValueType.TIMESTAMPTZ: "TIMESTAMP",
    }

    def string(self, text: str) -> str:
        # Spark replaces ${name} with a setting's value, even inside a string.
        return "'" + with_escapes(text).replace("'", "\\'").replace("${", "$\\{") + "'"

    def literal(self, value: str, value_type: ValueType) -> str:
        # As a TIMESTAMP, it would move if the client's clocks skip that hour.
        if value_type is ValueType.TIMESTAMP:
            return f"CAST({self.string(value)} AS TIMESTAMP_NTZ)"
        return super().literal(value, value_type)

    def exact_text(self, sql: str) -> str:
        return f"{self.text(sql)} COLLATE UTF8_BINARY"

    def distinct_code(self, columns: Sequence[tuple[str, ValueType]]) -> str:
        # One ranking of all the rows would pass them through a single partition.
        listed = ", ".join(sql for sql, _ in columns)
        bucket = f"pmod(xxhash64({listed}), {self.code_spread})"
        rank = self.cast(f"DENSE_RANK() OVER (PARTITION BY {bucket} ORDER BY {listed})", ValueType.INTEGER)
        return f"{rank} * {self.code_spread} - {bucket}"

    def local_time(self, sql: str, zone: str) -> str:
        # Without a source zone, a view casts in its maker's zone and converts from its reader's.
        utc = f"timestampadd(MICROSECOND, unix_micros({sql}), TIMESTAMP_NTZ '1970-01-01 00:00:00')"
        return f"convert_timezone('UTC', {self.string(iso_zone(require_named(zone)))}, {utc})"

    def row_hash(self, columns: Sequence[tuple[str, ValueType]], seed: int) -> str:
        return f"xxhash64({seed}, {', '.join(sql for sql, _ in columns)})"

    def seconds(self, sql: str, value_type: ValueType) -> str:
        if value_type is ValueType.DATE:
            return f"unix_date({sql}) * 86400L"
        # By the clock, as on the other engines: a day is 24 hours even where the client's clocks change.
        since_1970 = f"CAST({sql} AS TIMESTAMP_NTZ) - TIMESTAMP_NTZ '1970-01-01 00:00:00'"
        return f"CAST({since_1970} AS DECIMAL(20, 6))"


DIALECT = SparkDialect()
