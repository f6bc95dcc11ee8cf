"""The SQL of a warehouse: DuckDB's expressions as sqlglot translates them, and a few native ones."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import ClassVar

import sqlglot
from sqlglot import exp

from sqlmine.base.values import ValueType
from sqlmine.engines.dialect import HASH_RANGE, NUMBER, Cell, Dialect
from sqlmine.engines.zones import fixed_offset

TRANSLATED = {
    "weekday_sql": "ISODOW({0})",
    "month_sql": "EXTRACT(MONTH FROM {0})",
    "hour_sql": "EXTRACT(HOUR FROM {0})",
    "days_sql": "DATE_DIFF('day', CAST({start} AS DATE), CAST({end} AS DATE))",
    "length_sql": "LENGTH({0})",
    "substring_sql": "SUBSTRING({0}, {1}, {2})",
    "md5_sql": "MD5({0})",
    "random_sql": "RANDOM()",
    "match_sql": "REGEXP_MATCHES({0}, {1})",
    "is_nan_sql": "ISNAN({0})",
    "divide_sql": "({0}) // {1}",
    "remainder_sql": "({0}) % {1}",
    "number_sql": "TRY_CAST({0} AS DOUBLE)",
}
"""In DuckDB's SQL, the templates that a dialect gets from sqlglot unless it has its own."""
LARGEST_INTEGER = 2**63 - 1


def translated(template: str, dialect: str) -> str:
    """A template in DuckDB's SQL, in another of sqlglot's dialects."""
    [sql] = sqlglot.transpile(re.sub(r"\{(\w+)\}", r"slot_\1", template), "duckdb", dialect)
    return re.sub(r"slot_(\w+)", r"{\1}", f"({sql})")


class WarehouseDialect(Dialect):
    """A subclass gives the templates that have no value here, and what sqlglot gets wrong of the others.

    Its `type_names` are likewise only those that sqlglot gets wrong.
    """

    nested_cases = 10
    hash_sql: ClassVar[str]
    """An integer that looks random: from a text, or from a list of what `hashed_value_sql` gives."""
    hashed_value_sql: ClassVar[str] = ""
    """A value of any type as `hash_sql` takes it, where the engine can hash more than text."""
    fixed_point_sql: ClassVar[str] = ""
    """A double as text with so many decimals, where that of a decimal has none of its last zeros."""
    seconds_sql: ClassVar[str]
    """The seconds from the start of 1970 to a plain timestamp by the clock, with their fraction."""
    add_seconds_sql: ClassVar[str]
    """A plain timestamp, so many whole seconds later."""
    local_time_sql: ClassVar[str]
    """What the clocks show at an instant, in the zone of a name."""
    instant_sql: ClassVar[str]
    """The reverse: the instant at which the clocks of such a zone show a plain timestamp."""
    timestamp_text_sql: ClassVar[str] = ""
    """A plain timestamp as text with all its digits, where a cast loses some."""
    decimal_sql: ClassVar[str] = "{digits}"
    """The literal for an exact number with a `scale`, where plain `digits` would be a double."""
    double_sql: ClassVar[str] = "{}"
    """The literal for a double, where digits with an exponent would be an exact number."""
    exact_text_sql: ClassVar[str] = "{}"
    """A text without its collation."""
    md5_sql: ClassVar[str]
    match_sql: ClassVar[str]
    is_nan_sql: ClassVar[str]
    divide_sql: ClassVar[str]
    number_sql: ClassVar[str]

    def __init_subclass__(cls) -> None:
        declared = {
            name for kind in cls.__mro__[: cls.__mro__.index(WarehouseDialect)] for name in vars(kind)
        }
        for name in TRANSLATED.keys() - declared:
            setattr(cls, name, translated(TRANSLATED[name], cls.sqlglot_name))
        cls.type_names = {
            value_type: _type_name(name, cls.sqlglot_name) for value_type, name in Dialect.type_names.items()
        } | vars(cls).get("type_names", {})
        epoch = f"CAST('1970-01-01 00:00:00' AS {cls.type_names[ValueType.TIMESTAMP]})"
        if "unix_time_sql" not in declared:
            cls.unix_time_sql = cls.add_seconds_sql.format(epoch, "{0}")
        cls.abridged_sql = (
            f"CASE WHEN {cls.length_sql} > {{1}}"
            f" THEN {cls.substring_sql.format('{0}', 1, '{1}')} || {cls.md5_sql} ELSE {{0}} END"
        )

    def quote(self, *parts: str) -> str:
        return ".".join(exp.to_identifier(part, quoted=True).sql(self.sqlglot_name) for part in parts)

    def string(self, text: str) -> str:
        # Some drivers turn %% into %, even where they are given no parameters.
        pieces = [exp.Literal.string(piece).sql(self.sqlglot_name) for piece in re.split("(?<=%)(?=%)", text)]
        return pieces[0] if len(pieces) == 1 else f"({self.concatenated(pieces)})"

    def double(self, number: float) -> str:
        return self.double_sql.format(super().double(number))

    def literal(self, value: str, value_type: ValueType) -> str:
        if value_type is ValueType.TIMESTAMPTZ:
            return self.utc_literal(str(datetime.fromisoformat(value).astimezone(UTC).replace(tzinfo=None)))
        is_huge = value_type is ValueType.INTEGER and abs(Decimal(value)) > LARGEST_INTEGER
        if is_huge or value_type is ValueType.DECIMAL:
            return self.decimal_sql.format(digits=value, scale=len(value.partition(".")[2]))
        return super().literal(value, value_type)

    def utc_literal(self, value: str) -> str:
        return self.instant(self.string(value), "UTC")

    def inline_table(self, alias: str, names: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
        selects = (
            ", ".join(f"{self.cell(value)} AS {name}" for name, value in zip(names, row, strict=True))
            for row in rows
        )
        return f"(SELECT {' UNION ALL SELECT '.join(selects)}) AS {alias}"

    def spelt(self, sql: str, value_type: ValueType) -> str:
        if value_type is ValueType.BOOLEAN:
            return f"CASE WHEN {sql} THEN 'true' WHEN NOT {sql} THEN 'false' END"
        if value_type is ValueType.TIMESTAMPTZ:
            return f"{self.spelt(self.local_time(sql, 'UTC'), ValueType.TIMESTAMP)} || '+00'"
        if value_type is ValueType.TIMESTAMP and self.timestamp_text_sql:
            return self.timestamp_text_sql.format(sql)
        return self.text(sql)

    def exact_text(self, sql: str) -> str:
        return self.exact_text_sql.format(self.text(sql))

    def is_nan(self, sql: str, value_type: ValueType, *, negated: bool = False) -> str:
        return f"NOT {self.is_nan_sql.format(sql)}" if negated else self.is_nan_sql.format(sql)

    def value(self, sql: str, value_type: ValueType) -> str:
        if value_type in self.nan_types:
            return f"CASE WHEN {self.is_nan(sql, value_type, negated=True)} THEN {sql} END"
        return self.comparable(sql, value_type)

    def seconds(self, sql: str, value_type: ValueType) -> str:
        if value_type is ValueType.TIME:
            sql = self.concatenated([self.string("1970-01-01 "), self.text(sql)])
        if value_type is ValueType.TIMESTAMPTZ:
            sql = self.local_time(sql, "UTC")
        return self.seconds_sql.format(self.cast(sql, ValueType.TIMESTAMP))

    def local_time(self, sql: str, zone: str) -> str:
        minutes = fixed_offset(zone)
        if minutes is not None:
            return self.add_seconds_sql.format(self.local_time(sql, "UTC"), 60 * minutes)
        return self.local_time_sql.format(sql, self.zone_name(zone))

    def instant(self, sql: str, zone: str) -> str:
        moment = self.cast(sql, ValueType.TIMESTAMP)
        minutes = fixed_offset(zone)
        if minutes is not None:
            return self.instant(self.add_seconds_sql.format(moment, -60 * minutes), "UTC")
        return self.instant_sql.format(moment, self.zone_name(zone))

    def fixed_point(self, sql: str, decimals: int) -> str:
        if self.fixed_point_sql:
            return self.fixed_point_sql.format(self.rounded(sql, decimals), decimals)
        return super().fixed_point(sql, decimals)

    def matches(self, text: str, pattern: str) -> str:
        return self.match_sql.format(text, self.string(pattern))

    def number_in(self, sql: str) -> str:
        # With the test inside the cast, no engine can cast first.
        text = self.text(sql)
        return self.number_sql.format(f"CASE WHEN {self.matches(text, NUMBER)} THEN TRIM({text}) END")

    def divide(self, sql: str, divisor: int) -> str:
        return self.divide_sql.format(sql, divisor)

    def narrow(self, sql: str, largest: int) -> str:
        return self.cast(sql, ValueType.INTEGER)

    def uniform(self, columns: Sequence[tuple[str, ValueType]], seed: int) -> str:
        remainder = self.remainder_sql.format(self.row_hash(columns, seed % HASH_RANGE), HASH_RANGE)
        return f"({self.cast(f'ABS({remainder})', ValueType.DOUBLE)} / {HASH_RANGE})"

    def row_hash(self, columns: Sequence[tuple[str, ValueType]], seed: int) -> str:
        if self.hashed_value_sql:
            values = (self.hashed_value_sql.format(sql) for sql, _ in columns)
            return self.hash_sql.format(", ".join([str(seed), *values]))
        texts = (f"COALESCE({self.spelt(*column)}, '') || ','" for column in columns)
        return self.hash_sql.format(self.concatenated([f"'{seed},'", *texts]))


def _type_name(standard: str, dialect: str) -> str:
    """What another of sqlglot's dialects calls a type."""
    [cast] = sqlglot.transpile(f"CAST(x AS {standard})", "duckdb", dialect)
    return cast.removeprefix("CAST(x AS ").removesuffix(")")
