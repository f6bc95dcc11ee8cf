"""The SQL of PostgreSQL, where it differs from the standard."""

import math
import re
from collections.abc import Sequence

from sqlmine.base.values import ValueType
from sqlmine.engines.dialect import Dialect, with_escapes
from sqlmine.engines.zones import UNNAMED

FINITE_DAY = (
    "CASE CAST({0} AS DATE) WHEN 'infinity' THEN DATE '9999-12-31' WHEN '-infinity' THEN DATE '0001-01-01'"
    " ELSE CAST({0} AS DATE) END"
)
"""An infinite date cannot be subtracted, so it counts as a very distant one."""


class PostgreSQLDialect(Dialect):
    """PostgreSQL's syntax, written to mean the same under any client's settings."""

    name = "postgresql"
    sqlglot_name = "postgres"
    grouping_sets_rows = 0
    fence_sql = " OFFSET 0"
    days_sql = f"({FINITE_DAY.format('{end}')} - {FINITE_DAY.format('{start}')})"
    nan_types = (*Dialect.nan_types, ValueType.DECIMAL)
    type_names = Dialect.type_names | {ValueType.DECIMAL: "NUMERIC"}

    def string(self, text: str) -> str:
        # In this form a backslash means the same whatever standard_conforming_strings says.
        escaped = with_escapes(text)
        return super().string(text) if escaped == text else "E" + super().string(escaped)

    def literal(self, value: str, value_type: ValueType) -> str:
        if value_type is ValueType.INTERVAL and value.startswith("-"):
            # Under some clients' IntervalStyle, a first minus would apply to the parts without a sign.
            value = re.sub(r" (?=\d)", " +", value)
        return super().literal(value, value_type)

    def zone_name(self, zone: str) -> str:
        # Without the colon, CET would be the abbreviation, which has no summer time.
        return super().zone_name(f":{zone}" if zone.isalpha() and zone not in ("UTC", UNNAMED) else zone)

    def double(self, number: float) -> str:
        literal = super().double(number)
        return literal if math.isinf(number) else self.cast(literal, ValueType.DOUBLE)

    def exact_text(self, sql: str) -> str:
        return f'{self.text(sql)} COLLATE "C"'

    def row_hash(self, columns: Sequence[tuple[str, ValueType]], seed: int) -> str:
        def hashed(sql: str, kind: ValueType, place: int) -> str:
            if kind is ValueType.INTEGER:
                return f"hashint8extended({sql}, {place})"
            if kind.is_float:
                return f"hashfloat8extended({sql}, {place})"
            return f"hashtextextended({self.exact_text(sql)}, {place})"

        terms = (f"COALESCE({hashed(sql, kind, place)}, 0)" for place, (sql, kind) in enumerate(columns, 1))
        return f"hashint8extended({' # '.join(terms)}, {seed})"

    def nth(self, values: Sequence[str], place: str) -> str:
        # An array of texts is read from its start, so the few different values get an array of their own.
        different = {value: number for number, value in enumerate(dict.fromkeys(values), 1)}
        if 2 * len(different) < len(values):
            place = f"(ARRAY[{', '.join(str(different[value]) for value in values)}])[{place}]"
            values = list(different)
        return f"(ARRAY[{', '.join(values)}])[{place}]"

    def with_column(self, rows: str, sql: str, name: str) -> str:
        # unnest keeps the expression from being copied into each use, and a filter still reaches the rows.
        # A lateral join would too, but the planner caches it by all the expression's columns, which is slow.
        return f"(SELECT *, unnest(ARRAY[{sql}]) AS {name} FROM ({rows}) AS source) AS matched"

    def sortable(self, sql: str, value_type: ValueType) -> str:
        return f'{sql} COLLATE "C"' if value_type.is_text else super().sortable(sql, value_type)


DIALECT = PostgreSQLDialect()
