"""The SQL of SQLite, where it differs from the standard."""

import math
import re
from collections.abc import Iterable, Sequence

from sqlmine.base.values import ValueType
from sqlmine.engines.dialect import Cell, Dialect
from sqlmine.engines.zones import UNNAMED, UTC_NAMES, offset_sql

MOST_ARGUMENTS = 100


class SQLiteDialect(Dialect):
    """SQLite's syntax, in which dates and times are text and any column takes any value."""

    name = "sqlite"
    nested_cases = 10
    sqlglot_name = "sqlite"
    quote_mark = "`"  # a misspelt name in double quotes would pass as a string
    nan_types = ()
    has_booleans = False
    has_zoned_type = False
    has_column_types = False
    random_sql = f"(random() / {2.0**64} + 0.5)"
    has_loose_numbers = True
    has_regular_expressions = False
    union_branch_sql = "SELECT * FROM (\n{}\n)"
    fence_sql = " LIMIT -1 OFFSET 0"
    lookup_sql = "{}"
    weekday_sql = "(strftime('%w', {}) + 6) % 7 + 1"
    month_sql = "strftime('%m', {}) + 0"
    hour_sql = "strftime('%H', {})"
    date_sql = "date(printf('%04d-%02d-01', {year}, {month}), ({day} - 1) || ' days')"
    unix_time_sql = "datetime({}, 'unixepoch')"
    days_sql = "CAST(julianday(date({end})) - julianday(date({start})) AS INTEGER)"

    def string(self, text: str) -> str:
        # The parser stops at a NUL, and the shell drops a carriage return.
        quoted = super().string(text)
        joined = re.sub(r"[\0\r]", lambda character: f"' || char({ord(character[0])}) || '", quoted)
        return quoted if joined == quoted else f"({joined})"

    def double(self, number: float) -> str:
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        # SQLite can misread the shortest spelling of a double by its last bit, but not a longer one.
        shortest = super().double(number)
        return shortest if len(shortest) < 10 and shortest.endswith("e0") else f"{number:.17e}"

    def literal(self, value: str, value_type: ValueType) -> str:
        if value_type.is_float:
            return super().literal(value, ValueType.DOUBLE)
        if value_type is ValueType.TIMESTAMPTZ:
            with_minutes = value + ":00" if value[-3] in "+-" else value  # or the offset would not be read
            return f"datetime({self.string(with_minutes)})"
        if value_type.is_ordered and not value_type.is_number:
            return self.string(value)
        return super().literal(value, value_type)

    def utc_literal(self, value: str) -> str:
        return self.string(value)

    def inline_table(self, alias: str, names: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
        columns = ", ".join(f"column{place} AS {name}" for place, name in enumerate(names, 1))
        # LIMIT keeps the rows from being merged into the outer query, where they would get no index.
        return f"(SELECT {columns} FROM (VALUES {self.tuples(rows)}) LIMIT -1) AS {alias}"

    def retyped(self, sql: str, value_type: ValueType) -> str:
        # Dates are text here, and a cast would make numbers of them.
        return super().retyped(sql, value_type) if value_type.is_number else sql

    def spelt(self, sql: str, value_type: ValueType) -> str:
        # A cast keeps 15 digits.
        is_double = value_type is ValueType.DOUBLE
        return f"NULLIF(quote({sql}), 'NULL')" if is_double else super().spelt(sql, value_type)

    def exact_text(self, sql: str) -> str:
        return f"{self.text(sql)} COLLATE BINARY"

    def comparable(self, sql: str, value_type: ValueType) -> str:
        # Times are text in several spellings, which datetime() makes one, to the second.
        if value_type in (ValueType.TIMESTAMP, ValueType.TIMESTAMPTZ):
            return f"datetime({sql})"
        return super().comparable(sql, value_type)

    def seconds(self, sql: str, value_type: ValueType) -> str:
        return f"strftime('%s', {sql})"

    def local_time(self, sql: str, zone: str) -> str:
        if zone in UTC_NAMES:
            return sql
        moment = self._unix_time(sql)
        return f"datetime({moment} + {offset_sql(moment, zone, 1970)}, 'unixepoch')"

    def compared_time(self, sql: str, learned: ValueType, zone: str) -> str:
        # Such a threshold becomes a time in UTC, which is what the column holds.
        return sql if learned is ValueType.TIMESTAMPTZ else self.local_time(sql, zone)

    def now(self, zone: str | None) -> str:
        if zone is None or zone in (*UTC_NAMES, UNNAMED):
            return "CURRENT_TIMESTAMP"
        moment = self._unix_time("'now'")
        return f"datetime({moment} + {offset_sql(moment, zone)}, 'unixepoch')"

    def _unix_time(self, sql: str) -> str:
        return self.cast(self.seconds(sql, ValueType.TIMESTAMP), ValueType.INTEGER)

    def is_later(self, moment: str, other: str) -> str:
        return f"julianday({moment}) > julianday({other})"  # to the millisecond, which datetime() is not

    def day(self, moment: str) -> str:
        return f"date({moment})"

    def rounded_decimal(self, sql: str, decimals: int) -> str:
        return self.rounded(sql, decimals)  # it has only doubles

    def fixed_point(self, sql: str, decimals: int) -> str:
        return f"printf('%.{decimals}f', {sql})"

    def number_in(self, sql: str) -> str:
        # Text that is compared with a number becomes one only if all of it is a number.
        return f"CASE WHEN CAST({sql} AS NUMERIC) = {sql} THEN CAST({sql} AS REAL) END"

    def has_thousands(self, text: str) -> str:
        # There are no regular expressions, so each way to misplace a comma is ruled out.
        misplaced = (
            "*,[^0-9]*",
            "*,?[^0-9]*",
            "*,??[^0-9]*",
            "*,???[0-9]*",
            "*[^0-9],*",
            "*[0-9][0-9][0-9][0-9],*",
        )
        padded = f"(' ' || {text} || '   ')"
        return " AND ".join(
            f"{padded} NOT GLOB '{pattern}'" for pattern in (*misplaced, "*[^0-9,]0*,*", "*.*,*")
        )

    def greatest(self, terms: Sequence[str]) -> str:
        if len(terms) > MOST_ARGUMENTS:
            return self.greatest([self.greatest(terms[:MOST_ARGUMENTS]), *terms[MOST_ARGUMENTS:]])
        return terms[0] if len(terms) == 1 else f"max({', '.join(terms)})"

    def row_hash(self, columns: Sequence[tuple[str, ValueType]], seed: int) -> str:
        # SQLite has no hash, so sqlmine's connection brings one.
        texts = " || ',' || ".join(f"quote({sql})" for sql, _ in columns)
        return f"sqlmine_hash({seed} || ',' || {texts})"

    def floor(self, sql: str) -> str:
        return self.cast(sql, ValueType.INTEGER)  # FLOOR is not in every build


DIALECT = SQLiteDialect()
