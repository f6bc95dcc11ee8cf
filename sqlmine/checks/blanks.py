"""Blanks in disguise: values such as n/a, -999 and 1900-01-01, which stand where NULL should."""

import re
from collections.abc import Sequence
from datetime import date
from functools import partial
from itertools import product

from sqlmine.checks.conditions import Operand
from sqlmine.checks.suspicions import Guess, OddValues
from sqlmine.checks.table import CheckedTable
from sqlmine.columns.summaries import Summary, Value, read_value, value_sql
from sqlmine.data.sentinels import FEWEST_OTHERS, FEWEST_ROWS, MANY_OTHERS, MOST_AT_AN_END, Others
from sqlmine.files.spellings import SPREADSHEET_ERROR
from sqlmine.model.checks import Fault

BLANK = re.compile(
    rf"|NaN|nan|NaT|NULL|null|(?i:n/a|n\.a\.?|<na>|\(null\)|\\n|undefined|\(blank\)|{SPREADSHEET_ERROR})|\?+|--+"
)
"""What can mean nothing else. In another case, some of these are names."""
LIKELY_BLANK = re.compile(
    r"NA|na|[-.]|(?i:missing|not available)|0000-00-00( 00:00:00)?|1900-01-01( 00:00:00)?"
)
"""These are real values among the `LOOKALIKES`."""
LOOKALIKES = re.compile(r"[A-Z]{2}|[A-Z][a-z]|\+")
"""Codes of regions, symbols of elements, and signs."""
NONE = re.compile(r"None|none|NONE|(?i:nil|not applicable)")
"""Among a few categories, these are one more."""
UNKNOWN = re.compile(r"(?i:unknown|unk|tbd)")
"""So are these, unless they are rare."""
RARE = 0.02
MOST_CATEGORIES, NEARLY_ALL = 20, 0.9
"""A column holds categories if so many of its values have this share of its rows."""
BLANK_NUMBERS = (-99.9, -999, -999.9, -9999, -99999, -999999, 99999, 999999, 9999999, 99999999, 999999999)
BLANK_DAYS = (
    *("0001-01-01", "1753-01-01", "1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1901-01-01"),
    *("1969-12-31", "1970-01-01", "2099-12-31", "2999-12-31", "9999-01-01", "9999-12-31"),
)
NEARBY_SECONDS = 5 * 365 * 86_400
SPIKE = 5
"""A blank that lies among real values has this many times the rows of any value near it."""


def blank_values(table: CheckedTable, column: Summary, texts: Sequence[Value]) -> OddValues | None:
    """Find a column's blanks. `texts` are its values, if it holds text."""
    if column.type.is_text:
        blanks = _blank_texts(texts)
    elif column.type.is_number:
        blanks = list(dict.fromkeys([*_sentinels(table, column), *_blank_numbers(table, column)]))
    else:
        blanks = _blank_days(table, column) if column.type.is_moment else []
    if not blanks:
        return None
    guesses = [
        Guess(blank.text, None, "it stands for no value", blank.rows, {}, _is_sure(blank, table, column))
        for blank in blanks
    ]
    listed = [blank.text for blank in blanks]
    return OddValues(
        Fault.BLANK, f"a blank in disguise as {column.name}", lambda cell: cell.among(listed), guesses
    )


def _is_sure(blank: Value, table: CheckedTable, column: Summary) -> bool:
    """Whether nothing is lost with it. A high number may mean "or more", and a late date "for ever"."""
    if column.type.is_text:
        return bool(BLANK.fullmatch(blank.text.strip()))
    if column.type.is_moment:
        return blank.position <= 0
    # Among other negative numbers it may be a real one.
    negatives = table.values(column, lambda cell: cell.compared("<", "0"), most=2)
    return blank.position in BLANK_NUMBERS and negatives == [blank]


def _blank_texts(values: Sequence[Value]) -> list[Value]:
    has_lookalikes = 2 * sum(bool(LOOKALIKES.fullmatch(value.text)) for value in values) >= len(values)
    are_names = has_many_values(values)
    rare_rows = RARE * sum(value.rows for value in values)

    def is_blank(text: str, rows: int) -> bool:
        if BLANK.fullmatch(text) or (LIKELY_BLANK.fullmatch(text) and not has_lookalikes):
            return True
        if are_names:
            # One of many names or codes may happen to be such a word.
            return rows > 1 and bool(NONE.fullmatch(text) or UNKNOWN.fullmatch(text))
        return rows <= rare_rows and bool(UNKNOWN.fullmatch(text))

    return [value for value in values if is_blank(value.text.strip(), value.rows)]


def has_many_values(values: Sequence[Value]) -> bool:
    """Whether texts, the commonest first, are names rather than a few categories. Typos do not count."""
    rows = [value.rows for value in values]
    return sum(rows[:MOST_CATEGORIES]) < NEARLY_ALL * sum(rows)


def _sentinels(table: CheckedTable, column: Summary) -> list[Value]:
    """The nines, and the small negative numbers, that stand apart at either end of a column."""
    if not column.extent or not any(map(_may_be_sentinel, column.extent)):
        return []
    lowest, highest = (_end(table, column, order) for order in ("ASC", "DESC"))
    different = column.distinct or column.present
    for below, above in sorted(product(range(MOST_AT_AN_END + 1), repeat=2), key=sum, reverse=True):
        others = different - below - above
        if others >= FEWEST_OTHERS:
            rest = Others(lowest[below].position, highest[above].position, others >= MANY_OTHERS)
            apart = [*lowest[:below], *highest[:above]]
            # One 99 may well be the end of a tail.
            if all(rest.is_sure(end.position) and (end.rows > 1 or abs(end.position) > 99) for end in apart):
                return apart
    return []


def _may_be_sentinel(end: Value) -> bool:
    return bool(re.fullmatch(r"(-\d|-?9+[6-9])(\.0*)?", end.text))


def _end(table: CheckedTable, column: Summary, order: str) -> list[Value]:
    cell = column.field.sql
    rows = table.engine.rows(
        f"SELECT {value_sql(table.engine.dialect, cell, column.type)}, COUNT(*) FROM {table.over(column)}"
        f" WHERE {cell} IS NOT NULL GROUP BY {cell} ORDER BY {cell} {order} LIMIT {MOST_AT_AN_END + 1}"
    )
    return [read_value(column.type, *row) for row in rows]


def _blank_numbers(table: CheckedTable, column: Summary) -> list[Value]:
    """The usual blanks that stand out among real numbers, and are no refunds of a common price."""
    spikes = _spikes(table, column, [(number, number, abs(number) / 2) for number in BLANK_NUMBERS])

    def mirrored_rows(spike: Value) -> int:
        return sum(
            value.rows for value in table.values(column, lambda cell: f"{cell.sql} = {-spike.position}")
        )

    return [spike for spike in spikes if spike.rows >= max(FEWEST_ROWS, SPIKE * mirrored_rows(spike))]


def _blank_days(table: CheckedTable, column: Summary) -> list[Value]:
    starts = [86_400 * (date.fromisoformat(day) - date(1970, 1, 1)).days for day in BLANK_DAYS]
    # A day's start may be in any zone, and the last day of all is often given to its last second.
    return _spikes(table, column, [(start - 50_400, start + 86_399, NEARBY_SECONDS) for start in starts])


def _spikes(
    table: CheckedTable, column: Summary, ranges: Sequence[tuple[float, float, float]]
) -> list[Value]:
    """Of each range with its reach, the commonest value, if it has far more rows than any other in reach."""
    if not column.extent:
        return []
    least, greatest = (end.position for end in column.extent)
    spikes = []
    for low, high, reach in ranges:
        if least <= high and low <= greatest:
            values = table.values(column, partial(_is_between, low - reach, high + reach), most=2)
            next_rows = values[1].rows if len(values) > 1 else 0
            if values and low <= values[0].position <= high and values[0].rows >= SPIKE * next_rows:
                spikes.append(values[0])
    return spikes


def _is_between(low: float, high: float, cell: Operand) -> str:
    return f"{cell.dialect.position(cell.column, cell.type)} BETWEEN {low} AND {high}"
