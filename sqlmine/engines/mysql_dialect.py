"""The SQL of MariaDB and MySQL, where it differs from the standard."""

import math
import re
import sys
from collections.abc import Iterable, Sequence

from sqlmine.base.limits import MAX_NAME_LENGTH
from sqlmine.base.values import ValueType
from sqlmine.engines.catalog import Column
from sqlmine.engines.dialect import Cell, Dialect
from sqlmine.engines.zones import UNNAMED, UTC_NAMES, fixed_offset, iso_zone, offset_sql

SECONDS_BEFORE_1970 = 62_167_219_200


class MySQLDialect(Dialect):
    """The syntax that MariaDB and MySQL share, written to mean the same under any client's settings."""

    name = "mysql"
    sqlglot_name = "mysql"
    quote_mark = "`"
    nan_types = ()
    has_booleans = False
    has_zoned_type = False
    has_long_times = True
    random_sql = "RAND()"
    fence_sql = f" LIMIT {2**63 - 1}"
    union_terms = 1  # MySQL cannot read a temporary table twice in one statement
    weekday_sql = "WEEKDAY({}) + 1"
    date_sql = "(MAKEDATE({year}, 1) + INTERVAL ({month} - 1) MONTH + INTERVAL ({day} - 1) DAY)"
    unix_time_sql = "(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL ({}) SECOND)"
    days_sql = "DATEDIFF({end}, {start})"
    abridged_sql = "CASE WHEN CHAR_LENGTH({0}) < {1} THEN {0} ELSE CONCAT(LEFT({0}, {1}), SHA2({0}, 256)) END"
    length_sql = "CHAR_LENGTH({})"
    lookup_sql = "CRC32({})"
    match_operator = "RLIKE"
    whole_division_operator = "DIV"
    key_type = f"VARCHAR({MAX_NAME_LENGTH})"
    type_names = Dialect.type_names | {
        **dict.fromkeys([ValueType.BOOLEAN, ValueType.INTEGER], "SIGNED"),
        **dict.fromkeys([ValueType.TEXT, ValueType.LABEL, ValueType.OPAQUE, ValueType.INTERVAL], "CHAR"),
        **dict.fromkeys([ValueType.TIMESTAMP, ValueType.TIMESTAMPTZ], "DATETIME(6)"),
        ValueType.REAL: "FLOAT",
        ValueType.DOUBLE: "DOUBLE",
        ValueType.TIME: "TIME(6)",
    }

    def string(self, text: str) -> str:
        # What a backslash or empty quotes mean depends on the client's sql_mode, and clients drop a CR.
        is_plain = text and not re.search(r"[\\\0\r]", text)
        return super().string(text) if is_plain else f"_utf8mb4 x'{text.encode().hex()}'"

    def comparison(self, column: str, operator: str, value: str, value_type: ValueType) -> str | None:
        # Under most clients' sql_mode, the literal of a zero date is NULL or an error.
        if value_type.is_moment and "00" in value[5:10].split("-"):
            return f"{column} + 0 {operator} {re.sub(r'[- :]', '', value)}"
        return None

    def local_time(self, sql: str, zone: str) -> str:
        seconds = f"UNIX_TIMESTAMP({sql})"
        utc = f"TIMESTAMP '1970-01-01 00:00:00' + INTERVAL {seconds} SECOND"
        return f"CASE WHEN {seconds} > 0 THEN {self._from_utc(utc, zone)} ELSE {sql} END"

    def now(self, zone: str | None) -> str:
        if zone is None:
            return "NOW()"
        if zone in (*UTC_NAMES, UNNAMED) or fixed_offset(zone) is not None:
            return self._from_utc("UTC_TIMESTAMP()", zone)
        # Few servers have the tables of zones, and a model of plain dates needs them for nothing else.
        return f"UTC_TIMESTAMP() + INTERVAL {offset_sql('UNIX_TIMESTAMP()', zone)} SECOND"

    def _from_utc(self, utc: str, zone: str) -> str:
        """What the clocks of a zone show at a time that is given in UTC."""
        if zone in UTC_NAMES:
            return utc
        converted = f"CONVERT_TZ({utc}, '+00:00', {self.string(iso_zone(zone))})"
        if zone == UNNAMED or fixed_offset(zone) is not None:
            return converted
        # For a zone that it lacks, the server gives NULL. The two rows make that an error.
        return f"COALESCE({converted}, (SELECT NULL AS unknown_time_zone UNION ALL SELECT NULL))"

    def utc_literal(self, value: str) -> str:
        return self.literal(value, ValueType.TIMESTAMP)

    def unbounded_text(self, sql: str) -> str:
        return f"CAST({sql} AS CHAR({2**20}))"

    def double(self, number: float) -> str:
        if math.isinf(number):  # there is no infinity, so the largest double stands for it
            number = math.copysign(sys.float_info.max, number)
        return super().double(number)

    def literal(self, value: str, value_type: ValueType) -> str:
        # Text is compared by its bytes, which would otherwise be in the client's character set.
        literal = super().literal(value, value_type)
        return literal if value.isascii() else self.text(literal)

    def value(self, sql: str, value_type: ValueType) -> str:
        # A BIT(1) is a byte until it is used as a number.
        return f"({sql} + 0)" if value_type is ValueType.BOOLEAN else super().value(sql, value_type)

    def inline_table(self, alias: str, names: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
        # MariaDB and MySQL spell VALUES differently.
        first, *rest = ([self.cell(value) for value in row] for row in rows)
        named = [f"{value} AS {name}" for value, name in zip(first, names, strict=True)]
        selects = (f"SELECT {', '.join(row)}" for row in (named, *rest))
        return f"({' UNION ALL '.join(selects)}) AS {alias}"

    def column_type(self, value_type: ValueType) -> str:
        # `type_names` has the names that CAST takes, and a column is declared with others.
        name = "BOOLEAN" if value_type is ValueType.BOOLEAN else self.type_names[value_type]
        return {"SIGNED": "BIGINT", "CHAR": "LONGTEXT"}.get(name, name)

    def change_type(self, table: str, column: str, value_type: ValueType) -> str:
        return f"ALTER TABLE {table} MODIFY {column} {self.column_type(value_type)}"

    def added_column_type(self, column: Column) -> str:
        return "TIMESTAMP(6) NULL" if column.in_session_zone else self.column_type(column.type)

    def create_table(self, table: str, definitions: Iterable[str]) -> str:
        return f"{super().create_table(table, definitions)} ENGINE = InnoDB COLLATE = utf8mb4_bin"

    def text(self, sql: str) -> str:
        return f"CONVERT({sql} USING utf8mb4)"

    def concatenated(self, texts: Sequence[str]) -> str:
        return f"CONCAT({', '.join(texts)})"

    def exact_text(self, sql: str) -> str:
        # The collations that mind trailing spaces have different names in MariaDB and MySQL.
        return f"CAST({self.text(sql)} AS BINARY)"

    def text_key(self, sql: str) -> str:
        # A subquery of long texts gets no index, and would run again for each row.
        return f"SHA2({sql}, 256)"

    def comparable(self, sql: str, value_type: ValueType) -> str:
        return self.exact_text(sql) if value_type.is_text else sql

    def number_in(self, sql: str) -> str:
        # Here $ also matches before a last line break.
        return f"CASE WHEN RIGHT({self.exact_text(sql)}, 1) <> x'0a' THEN {super().number_in(sql)} END"

    def seconds(self, sql: str, value_type: ValueType) -> str:
        if value_type is ValueType.TIME:
            return f"TIME_TO_SEC({sql})"
        # A zero date has no seconds, and compares below every other.
        return f"COALESCE(TO_SECONDS({sql}), 0) + MICROSECOND({sql}) * 0.000001 - {SECONDS_BEFORE_1970}"

    def row_hash(self, columns: Sequence[tuple[str, ValueType]], seed: int) -> str:
        texts = ", ".join(f"COALESCE({self.exact_text(sql)}, x'00')" for sql, _ in columns)
        digest = f"SHA2(CONCAT_WS(x'1f', {seed}, {texts}), 256)"
        return self.cast(f"CONV(LEFT({digest}, 8), 16, 10)", ValueType.INTEGER)

    def narrow(self, sql: str, largest: int) -> str:
        return self.cast(sql, ValueType.INTEGER)


DIALECT = MySQLDialect()
