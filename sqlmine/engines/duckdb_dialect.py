"""The SQL of DuckDB, where it differs from the standard."""

import re
from collections.abc import Iterable, Sequence

from sqlmine.base.values import ValueType
from sqlmine.engines.dialect import Cell, Dialect, with_escapes


class DuckDBDialect(Dialect):
    """DuckDB's syntax."""

    name = "duckdb"
    sqlglot_name = "duckdb"
    updates_cheaply = True
    ranks_by_join = True
    grouping_sets_rows = 20_000  # on fewer, planning one GROUP BY per column takes longer than running it
    stack_sql = "SELECT *, unnest(range({count})) AS place, unnest([{codes}]) AS code FROM {relation}"
    whole_division_operator = "//"

    def string(self, text: str) -> str:
        if "\0" in text:  # the parser stops at it
            pieces = map(self.string, text.split("\0"))
            return f"({' || chr(0) || '.join(pieces)})"
        if "\r" in text:
            return "E" + super().string(with_escapes(text))
        return super().string(text)

    def literal(self, value: str, value_type: ValueType) -> str:
        if value_type.is_moment and re.search(r"\.\d{7}", value):
            return f"CAST({self.string(value)} AS {value_type.name}_NS)"
        return super().literal(value, value_type)

    def inline_table(self, alias: str, names: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
        def listed(values: Sequence[Cell]) -> str:
            # One text is parsed many times faster than its numbers would be as literals.
            if all(type(value) is int and abs(value) < 2**63 for value in values):
                return f"CAST('{list(values)}' AS BIGINT[])"
            return f"[{', '.join(map(self.cell, values))}]"

        columns = zip(names, zip(*rows, strict=True), strict=True)
        unnested = ", ".join(f"unnest({listed(cells)}) AS {name}" for name, cells in columns)
        return f"(SELECT {unnested}) AS {alias}"

    def exact_text(self, sql: str) -> str:
        return f'{self.text(sql)} COLLATE "binary"'

    def seconds(self, sql: str, value_type: ValueType) -> str:
        if not value_type.is_moment:
            return super().seconds(sql, value_type)
        if value_type is ValueType.TIMESTAMPTZ:
            sql = self.cast(sql, value_type)  # the functions below take no zoned nanoseconds
        # epoch() has no answer for the dates 'infinity' and '-infinity'.
        return f"CASE WHEN isfinite({sql}) THEN epoch({sql}) ELSE CAST({self.text(sql)} AS DOUBLE) END"

    def index_in(self, sql: str, values: Sequence[str], value_type: ValueType) -> str:
        if not value_type.is_text or any("\0" in value for value in values):
            return super().index_in(sql, values, value_type)
        # A cast to an enum is one hash lookup, where CASE tries each value in turn.
        return f"enum_code(TRY_CAST({sql} AS ENUM({', '.join(map(self.string, values))}))) + 1"

    def nth(self, values: Sequence[str], place: str) -> str:
        return f"[{', '.join(values)}][{place}]"

    def narrow(self, sql: str, largest: int) -> str:
        # With a type's range this small, DuckDB can count in an array where it would hash.
        return f"CAST({sql} AS UTINYINT)" if largest < 2**8 else super().narrow(sql, largest)


class LongTimesDialect(DuckDBDialect):
    """DuckDB's syntax for a copy of rows whose times may not fit its own, which end at 24:00."""

    type_names = DuckDBDialect.type_names | {ValueType.TIME: "INTERVAL"}


DIALECT = DuckDBDialect()
