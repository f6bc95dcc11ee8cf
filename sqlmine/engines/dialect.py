"""An engine's SQL syntax, apart from any connection. The defaults are standard SQL."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import ClassVar

from sqlmine.base.limits import MAX_DEPTH
from sqlmine.base.options import DIALECTS, WAREHOUSES, require_choice
from sqlmine.base.values import ValueType
from sqlmine.engines.catalog import Column
from sqlmine.engines.steps import Steps
from sqlmine.engines.windows import Window
from sqlmine.engines.zones import UNNAMED, fixed_offset, require_named

Cell = str | int | float | bool | None

# Up to this many digits, every engine turns a plain decimal literal into the nearest double.
PLAIN_FLOAT_DIGITS = 15
# Every result row carries all the columns of all the sets, so very many sets are slow.
GROUPING_SETS = 24
HASH_RANGE = 2**31
PAST_A_TIE = 1 + 2**-50
"""Moves a double that is halfway between two integers, or just short of that, to the far side."""
NUMBER = "^ *[-+]?([0-9]{1,40}([.][0-9]{0,40})?|[.][0-9]{1,40})([eE][-+]?[0-9]{1,2})? *$"
WITH_THOUSANDS = "^ *[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+([.][0-9]*)? *$"


class Dialect:
    """How one engine spells names, values and expressions. The methods only write SQL, and run none."""

    name: ClassVar[str]
    sqlglot_name: ClassVar[str]
    quote_mark: ClassVar[str] = '"'
    nan_types: ClassVar[tuple[ValueType, ...]] = (ValueType.REAL, ValueType.DOUBLE)
    """The types that can be NaN."""
    nan_is_greatest: ClassVar[bool] = True
    """Whether NaN compares above every number. If not, it passes no test but <>."""
    spells_doubles: ClassVar[bool] = True
    """Whether `spelt` gives all the digits of a double."""
    settings_sql: ClassVar[str] = ""
    """Ends a whole query, with the settings under which it means what it should."""
    has_booleans: ClassVar[bool] = True
    """Whether it has a type for true and false. If not, the integers 0 and 1 stand for them."""
    has_zoned_type: ClassVar[bool] = True
    """Whether it has TIMESTAMPTZ."""
    has_column_types: ClassVar[bool] = True
    """Whether a column takes only values of its type. If not, any column takes any value."""
    has_long_times: ClassVar[bool] = False
    """Whether a TIME may be negative, or over 24 hours."""
    has_loose_numbers: ClassVar[bool] = False
    """Whether `number_in` takes some text that NUMBER does not, such as digits before a line break."""
    nested_cases: ClassVar[int] = MAX_DEPTH // 2
    """How deep a CASE may be nested in a query that only this engine runs."""
    joins_per_select: ClassVar[float] = math.inf
    """Beside more joins than this, `source.*` would give its columns other names."""
    union_terms: ClassVar[int] = 250
    """How many queries over one work table may be joined by UNION ALL."""
    union_branch_sql: ClassVar[str] = "(\n{}\n)"
    """A query that has steps of its own, as one of those that UNION ALL joins."""
    updates_cheaply: ClassVar[bool] = False
    """Whether changing one column of a work table costs much less than copying the table."""
    ranks_by_join: ClassVar[bool] = False
    """Whether values are best ranked by joining their different ones, and not by sorting all the rows."""
    grouping_sets_rows: ClassVar[float] = math.inf
    """From this many rows on, `sum_each` is fastest by GROUPING SETS."""
    stack_sql: ClassVar[str] = ""
    """A query that gives each row once for each of some `codes`, with the columns `place` and `code`."""
    code_spread: ClassVar[int] = 1
    """Into how many buckets `distinct_code` parts the values."""
    one_partition_rows: ClassVar[float] = math.inf
    """The most rows that a window may take through one partition."""
    weekday_sql: ClassVar[str] = "EXTRACT(ISODOW FROM {})"
    """A moment's day of the week, from 1 for Monday."""
    month_sql: ClassVar[str] = "EXTRACT(MONTH FROM {})"
    """A moment's month, from 1 for January."""
    hour_sql: ClassVar[str] = "EXTRACT(HOUR FROM {})"
    """A moment's hour, from 0."""
    date_sql: ClassVar[str] = (
        "(make_date(CAST({year} AS INTEGER), CAST({month} AS INTEGER), 1) + (CAST({day} AS INTEGER) - 1))"
    )
    """The date that three integers give. A day past the month's end runs into the next, and is no error."""
    unix_time_sql: ClassVar[str] = "(TIMESTAMP '1970-01-01 00:00:00' + ({}) * INTERVAL '1 second')"
    """The time in UTC that is so many whole seconds after 1970 began."""
    days_sql: ClassVar[str] = "(CAST({end} AS DATE) - CAST({start} AS DATE))"
    """The whole days from the day of one moment to that of another."""
    abridged_sql: ClassVar[str] = (
        "CASE WHEN length({0}) > {1} THEN substr({0}, 1, {1}) || md5({0}) ELSE {0} END"
    )
    """A text cut after so many characters, with a hash that still tells it from others."""
    length_sql: ClassVar[str] = "length({})"
    """A text's length in characters."""
    substring_sql: ClassVar[str] = "SUBSTR({}, {}, {})"
    """The part of a text from a place, counted from 1, of so many characters."""
    as_decimal_sql: ClassVar[str] = ""
    """A double as the nearest decimal, where a cast would cut its digits off."""
    lookup_sql: ClassVar[str] = ""
    """Where a join on two expressions compares all pairs of rows: a value of one that can be indexed."""
    fence_sql: ClassVar[str] = ""
    """Ends a subquery whose expressions would otherwise be copied into each of their uses."""
    random_sql: ClassVar[str] = "random()"
    """A random number from 0 to 1, drawn anew for each row."""
    has_regular_expressions: ClassVar[bool] = True
    match_operator: ClassVar[str] = "~"
    """Tests a text against a regular expression."""
    remainder_sql: ClassVar[str] = "{} % {}"
    """What is left of one integer that is not negative, when it is divided by another."""
    partitions_by_floats: ClassVar[bool] = True
    """Whether a window may be partitioned by a float."""
    whole_division_operator: ClassVar[str] = "/"
    type_names: ClassVar[dict[ValueType, str]] = {
        ValueType.BOOLEAN: "BOOLEAN",
        ValueType.INTEGER: "BIGINT",
        ValueType.DECIMAL: "DECIMAL(38, 10)",
        ValueType.REAL: "REAL",
        ValueType.DOUBLE: "DOUBLE PRECISION",
        ValueType.DATE: "DATE",
        ValueType.TIME: "TIME",
        ValueType.TIMESTAMP: "TIMESTAMP",
        ValueType.TIMESTAMPTZ: "TIMESTAMPTZ",
        ValueType.INTERVAL: "INTERVAL",
        ValueType.TEXT: "TEXT",
        ValueType.LABEL: "TEXT",
        ValueType.OPAQUE: "TEXT",
    }
    key_type: ClassVar[str] = "TEXT"
    """The type of a short text that is compared exactly and may be a primary key."""

    def statement(self, query: str) -> str:
        """A whole query as it is sent or exported."""
        return query + self.settings_sql

    # Names and literals

    def quote(self, *parts: str) -> str:
        """Quote a name, or each part of a path such as a schema and its table."""
        mark = self.quote_mark
        return ".".join(mark + part.replace(mark, mark * 2) + mark for part in parts)

    def mentions(self, sql: str, name: str) -> bool:
        """Whether a name stands in the SQL as a word, quoted or not."""
        within_quotes = self.quote(name)[1:-1]
        return bool(re.search(rf"(?<!\w){re.escape(within_quotes)}(?!\w)", sql, re.IGNORECASE))

    def string(self, text: str) -> str:
        """The literal for a text."""
        return "'" + text.replace("'", "''") + "'"

    def double(self, number: float) -> str:
        """A literal that is exactly this double."""
        if math.isinf(number):
            return self.cast("'Infinity'" if number > 0 else "'-Infinity'", ValueType.DOUBLE)
        text = repr(float(number))
        return text if "e" in text else f"{text}e0"

    def literal(self, value: str, value_type: ValueType) -> str:
        """The literal for a value in its exact spelling."""
        if value_type.is_text or value_type is ValueType.OPAQUE:
            return self.string(value)
        if value_type is ValueType.BOOLEAN:
            return "TRUE" if value == "true" else "FALSE"
        if value_type in (ValueType.INTEGER, ValueType.DECIMAL) and value[-1].isdigit():
            return value
        if value_type is ValueType.DOUBLE:
            is_plain = len(value) <= PLAIN_FLOAT_DIGITS and math.isfinite(float(value))
            return value if is_plain else self.double(float(value))
        if value_type is ValueType.TIMESTAMPTZ and not self.has_zoned_type:
            # It is spelt in its model's zone, in which `compared_time` gives the column too.
            without_offset = re.sub(r"(?<=:\d\d)(\.\d+)?[-+][\d:]+$", r"\1", value)
            return self.literal(without_offset, ValueType.TIMESTAMP)
        return self.cast(self.string(value), value_type)

    def utc_literal(self, value: str) -> str:
        """The literal for an instant, from the time that it is in UTC."""
        is_finite = value[-1].isdigit()
        return self.cast(self.string(f"{value}+00" if is_finite else value), ValueType.TIMESTAMPTZ)

    def comparison(self, column: str, operator: str, value: str, value_type: ValueType) -> str | None:
        """A test against a value that has no literal; None for any other value."""
        return None

    def cell(self, value: Cell) -> str:
        """The literal for a plain Python value."""
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, str):
            return self.string(value)
        return self.double(value) if isinstance(value, float) else str(value)

    def inline_table(self, alias: str, names: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
        """A few rows written out, to stand in a FROM clause."""
        return f"(VALUES {self.tuples(rows)}) AS {alias}({', '.join(names)})"

    def tuples(self, rows: Iterable[Sequence[Cell]]) -> str:
        """Rows of plain Python values, written out to follow VALUES."""
        return ", ".join(f"({', '.join(map(self.cell, row))})" for row in rows)

    # Making tables

    def column_type(self, value_type: ValueType) -> str:
        """The type to declare for a column of such values."""
        return self.type_names[value_type]

    def added_column_type(self, column: Column) -> str:
        """The type of a new column that takes the values of one in the same engine."""
        return column.declared_type

    def change_type(self, table: str, column: str, value_type: ValueType) -> str:
        """The statement that converts a column and its values."""
        return f"ALTER TABLE {table} ALTER COLUMN {column} TYPE {self.column_type(value_type)}"

    def create_table(self, table: str, definitions: Iterable[str]) -> str:
        """The statement that makes an empty table from the definitions of its columns."""
        return f"CREATE TABLE {table} ({', '.join(definitions)})"

    # Reading values

    def cast(self, sql: str, value_type: ValueType) -> str:
        """An expression converted to a type."""
        return f"CAST({sql} AS {self.type_names[value_type]})"

    def text(self, sql: str) -> str:
        """An expression converted to text."""
        return self.cast(sql, ValueType.TEXT)

    def spelt(self, sql: str, value_type: ValueType) -> str:
        """A value as text that `spell` and DuckDB can read."""
        return self.text(sql)

    def unbounded_text(self, sql: str) -> str:
        """Text from which a table gets a column that longer text fits in too."""
        return sql

    def retyped(self, sql: str, value_type: ValueType) -> str:
        """A column that is empty so far, converted from whatever its type is.

        A view must still read what the column gets later.
        """
        return self.cast(self.text(sql), value_type)

    def exact_text(self, sql: str) -> str:
        """Text that compares and sorts byte by byte, whatever the column's type or collation."""
        return self.text(sql)

    def text_key(self, sql: str) -> str:
        """A text of any length, in a form that is compared exactly and is quick to look up in a subquery."""
        return self.exact_text(sql)

    def comparable(self, sql: str, value_type: ValueType) -> str:
        """A column in the form in which it equals a literal only if it is that very value."""
        return self.exact_text(sql) if value_type is ValueType.LABEL else sql

    def sortable(self, sql: str, value_type: ValueType) -> str:
        """A comparable value in the form in which every engine sorts it alike."""
        return f"CASE WHEN {sql} THEN 1 WHEN NOT {sql} THEN 0 END" if value_type is ValueType.BOOLEAN else sql

    def partition_key(self, sql: str, value_type: ValueType) -> str:
        """A comparable value in a form by which a window can be partitioned."""
        return self.text(sql) if value_type.is_float and not self.partitions_by_floats else sql

    def rank(self, columns: Iterable[tuple[str, ValueType]]) -> Window:
        """A row's place among the different rows, from 1. NULL comes last, where engines would differ."""
        order = []
        for sql, value_type in columns:
            order += [f"CASE WHEN {sql} IS NULL THEN 1 ELSE 0 END", self.sortable(sql, value_type)]
        return Window.dense_rank(order)

    def distinct_code(self, columns: Sequence[tuple[str, ValueType]]) -> str:
        """A positive integer for each different row, of at most `code_spread` times their number."""
        return self.rank(columns).sql

    def nan(self, value_type: ValueType) -> str:
        """The literal for NaN in one of the `nan_types`."""
        return self.cast("'NaN'", value_type)

    def is_nan(self, sql: str, value_type: ValueType, *, negated: bool = False) -> str:
        """A test that a value of one of the `nan_types` is NaN, or that it is not. NULL fails both."""
        return f"{sql} {'<>' if negated else '='} {self.nan(value_type)}"

    def value(self, sql: str, value_type: ValueType) -> str:
        """A column as learning sees it: comparable, and NULL where it is NaN."""
        if value_type in self.nan_types:
            return f"NULLIF({sql}, {self.nan(value_type)})"
        return self.comparable(sql, value_type)

    def position(self, sql: str, value_type: ValueType) -> str:
        """A double that never falls as an ordered value rises. Times count in seconds."""
        return self.cast(sql if value_type.is_number else self.seconds(sql, value_type), ValueType.DOUBLE)

    def seconds(self, sql: str, value_type: ValueType) -> str:
        """A date, time or interval as a number of seconds, which sorts as the value does."""
        seconds = f"EXTRACT(EPOCH FROM {sql})"
        if value_type is ValueType.INTERVAL:
            # Intervals compare as if a year had 360 days, while EPOCH gives it 365.25.
            return f"{seconds} - EXTRACT(YEAR FROM {sql}) * 453600"
        return seconds

    def local_time(self, sql: str, zone: str) -> str:
        """What the clocks of a zone show at the instants of a zoned column, whatever the client's zone."""
        minutes = fixed_offset(zone)
        if minutes is not None:
            return f"({self.local_time(sql, 'UTC')} + INTERVAL '{minutes} minutes')"
        return f"({sql} AT TIME ZONE {self.zone_name(zone)})"

    def instant(self, sql: str, zone: str) -> str:
        """The instant at which the clocks of a zone show a time. The engine must have a zoned type."""
        moment = self.cast(sql, ValueType.TIMESTAMP)
        minutes = fixed_offset(zone)
        if minutes is not None:
            return self.instant(f"{moment} - INTERVAL '{minutes} minutes'", "UTC")
        return f"({moment} AT TIME ZONE {self.zone_name(zone)})"

    def zone_name(self, zone: str) -> str:
        """The literal for a zone that has a name."""
        return self.string(require_named(zone))

    def compared_time(self, sql: str, learned: ValueType, zone: str) -> str:
        """A zoned column in the form that compares with the thresholds that a model learned in a zone."""
        return sql if learned is ValueType.TIMESTAMPTZ and self.has_zoned_type else self.local_time(sql, zone)

    def now(self, zone: str | None) -> str:
        """What the clocks of a zone show whenever the query runs. Without a zone, those of the client."""
        if zone is None or zone == UNNAMED:
            return self.cast("CURRENT_TIMESTAMP", ValueType.TIMESTAMP)
        return self.local_time("CURRENT_TIMESTAMP", zone)

    def today(self, zone: str | None) -> str:
        """The date in a zone whenever the query runs. Without a zone, the client's date."""
        return self.day(self.now(zone)) if zone else "CURRENT_DATE"

    def is_later(self, moment: str, other: str) -> str:
        """Whether one date or time follows another, by however little."""
        return f"{moment} > {other}"

    def day(self, moment: str) -> str:
        """The date on which a moment falls."""
        return self.cast(moment, ValueType.DATE)

    def rounded(self, sql: str, decimals: int) -> str:
        """A double, rounded alike by every engine: each has its own rule for halves, so it is given none."""
        whole = f"ROUND(({sql}) * {self.double(10**decimals * PAST_A_TIE)})"
        return f"({whole} / {self.double(10**decimals)})"

    def as_decimal(self, double: str) -> str:
        """A double as a decimal, whose sums do not depend on the order of the rows."""
        return self.as_decimal_sql.format(double) or self.cast(double, ValueType.DECIMAL)

    def rounded_decimal(self, sql: str, decimals: int) -> str:
        """An exact number, rounded and then made a double."""
        return self.cast(f"ROUND({sql}, {decimals})", ValueType.DOUBLE)

    def fixed_point(self, sql: str, decimals: int) -> str:
        """A number of at most 30 digits, as text with so many decimals."""
        return self.text(f"CAST({sql} AS DECIMAL(38, {decimals}))")

    def number_in(self, sql: str) -> str:
        """The double that a column's text spells, or NULL. Casts alone accept different things by engine."""
        text = self.text(sql)
        return f"CASE WHEN {self.matches(text, NUMBER)} THEN {self.cast(text, ValueType.DOUBLE)} END"

    def matches(self, text: str, pattern: str) -> str:
        """A test of a text against a regular expression."""
        return f"{text} {self.match_operator} {self.string(pattern)}"

    def has_thousands(self, text: str) -> str:
        """A test that the commas in a text are those of a number such as 1,200,000."""
        return self.matches(text, WITH_THOUSANDS)

    def squeezed(self, sql: str) -> str:
        """A column's text without spaces, `_` and `-`, and with at least its ASCII letters in lower case."""
        lowered = f"LOWER({self.text(sql)})"
        for gap in " _-":
            lowered = f"REPLACE({lowered}, '{gap}', {self.string('')})"
        return self.comparable(lowered, ValueType.TEXT)

    # Coding and counting

    def floor(self, sql: str) -> str:
        """The whole part, as an integer, of a double that is not negative."""
        return self.cast(f"FLOOR({sql})", ValueType.INTEGER)

    def greatest(self, terms: Sequence[str]) -> str:
        """The largest of one or more expressions."""
        return terms[0] if len(terms) == 1 else f"GREATEST({', '.join(terms)})"

    def concatenated(self, texts: Sequence[str]) -> str:
        """Several texts joined into one."""
        return " || ".join(texts)

    def divide(self, sql: str, divisor: int) -> str:
        """Whole division of an integer that is not negative."""
        return f"({sql}) {self.whole_division_operator} {divisor}"

    def narrow(self, sql: str, largest: int) -> str:
        """An integer of at most `largest`, in the smallest type that holds it."""
        if largest < 2**15:
            return f"CAST({sql} AS SMALLINT)"
        if largest < 2**31:
            return f"CAST({sql} AS INTEGER)"
        return f"CAST({sql} AS BIGINT)"

    def uniform(self, columns: Sequence[tuple[str, ValueType]], seed: int) -> str:
        """A pseudo-random double from 0 to below 1, from a row's values. It differs by engine."""
        row_hash = self.row_hash(columns, seed % HASH_RANGE)
        bits = self.cast(f"({row_hash}) & {HASH_RANGE - 1}", ValueType.DOUBLE)
        return f"({bits} / {HASH_RANGE})"

    def row_hash(self, columns: Sequence[tuple[str, ValueType]], seed: int) -> str:
        """An integer whose low 31 bits look random."""
        return f"hash({seed}, {', '.join(sql for sql, _ in columns)}) >> 33"

    def nth(self, values: Sequence[str], place: str) -> str:
        """One of some constants, by its place from 1."""
        arms = (f"WHEN {number} THEN {constant}" for number, constant in enumerate(values, 1))
        return f"CASE {place} {' '.join(arms)} END"

    def with_column(self, rows: str, sql: str, name: str) -> str:
        """The query `rows` with one more column, worked out once for all its uses, to follow FROM."""
        return f"(SELECT *, {sql} AS {name} FROM ({rows}) AS source) AS matched"

    def index_in(self, sql: str, values: Sequence[str], value_type: ValueType) -> str:
        """The place of a value in a list, from 1; NULL if it is not there."""
        arms = (
            f"WHEN {self.literal(value, value_type)} THEN {place}" for place, value in enumerate(values, 1)
        )
        return f"CASE {sql} {' '.join(arms)} END"

    def union_all(self, queries: Sequence[str]) -> str:
        """One query for the rows of several, each of which may have its own steps."""
        if len(queries) == 1:
            return queries[0]
        return "\nUNION ALL ".join(
            self.union_branch_sql.format(query) if query.startswith("WITH") else query for query in queries
        )

    def sum_each(
        self,
        steps: Steps,
        relation: str,
        keys: str,
        columns: Sequence[str],
        measures: Sequence[str],
        rows: int,
    ) -> list[list[str]]:
        """SELECTs that together group `relation` by `keys` and by each of the integer `columns` in turn.

        Each is a list of lines to follow the `steps`, to which this may add. They have the columns `place`
        (in `columns`), `code` (that column's value), `keys`, and the `measures`, which are named aggregates.

        `rows` is about how many rows are read, for engines whose best form depends on it.
        """
        kept = f"{keys}, {', '.join(measures)}"
        if rows >= self.grouping_sets_rows:
            starts = range(0, len(columns), GROUPING_SETS)
            return [
                _grouping_sets(relation, keys, kept, columns[start : start + GROUPING_SETS], start)
                for start in starts
            ]
        if self.stack_sql:
            stack = self.stack_sql.format(relation=relation, codes=", ".join(columns), count=len(columns))
            stacked = steps.add("stacked", stack)
            return [[f"SELECT place, code, {kept}", f"FROM {stacked}", f"GROUP BY place, code, {keys}"]]
        return [
            [
                f"SELECT {place} AS place, {column} AS code, {kept}",
                f"FROM {relation}",
                f"GROUP BY {keys}, {column}",
            ]
            for place, column in enumerate(columns)
        ]


def _grouping_sets(
    relation: str, keys: str, kept: str, columns: Sequence[str], first_place: int
) -> list[str]:
    """One SELECT of `Dialect.sum_each`, with a grouping set for each column. Codes must never be NULL."""
    places = " ".join(
        f"WHEN {column} IS NOT NULL THEN {place}" for place, column in enumerate(columns, first_place)
    )
    sets = ", ".join(f"({keys}, {column})" for column in columns)
    return [
        f"SELECT CASE {places} END AS place, COALESCE({', '.join(columns)}, 0) AS code, {kept}",
        f"FROM {relation}",
        f"GROUP BY GROUPING SETS ({sets})",
    ]


def dialect_named(name: str) -> Dialect:
    """The dialect of an engine, by its name in `DIALECTS`."""
    require_choice("dialect", name, DIALECTS)
    package = "warehouses." if name in WAREHOUSES else ""
    dialect: Dialect = import_module(f"sqlmine.engines.{package}{name}").DIALECT
    return dialect


def select(columns: Mapping[str, str], relation: str) -> str:
    """A query for named expressions."""
    return f"SELECT {', '.join(f'{sql} AS {name}' for name, sql in columns.items())} FROM {relation}"


def clipped(number: str, low: str, high: str) -> str:
    """A number held between two bounds. NULL stays NULL, which GREATEST does not ensure on every engine."""
    return f"CASE WHEN {number} < {low} THEN {low} WHEN {number} > {high} THEN {high} ELSE {number} END"


def with_escapes(text: str) -> str:
    """Text for a string in which backslashes escape. A client may drop a carriage return that is not."""
    return text.replace("\\", "\\\\").replace("\r", "\\r")
