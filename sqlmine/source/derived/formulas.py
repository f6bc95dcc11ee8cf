"""The ways in which a column is computed from others of the same row, and the SQL of each."""

from collections.abc import Sequence
from enum import StrEnum

from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
DIGITS_DATES = range(19000101, 30000000)
UNIX_TIMES = range(10**8, 2**32)
"""The integers that are read as dates, from 1900 and from 1973 on. Others stand for no date."""
YEARS = range(1800, 2201)
DIFFERENCE_DECIMALS = 9
"""Rounding keeps 0.3 - 0.2 equal to 0.2 - 0.1."""


class Formula(StrEnum):
    """How a column is computed from others."""

    WEEKDAY = "weekday"
    MONTH = "month"
    HOUR = "hour"
    DAYS = "days"
    """From one date to another."""
    DIFFERENCE = "difference"
    QUOTIENT = "quotient"
    EQUALITY = "equality"
    ITEM = "item"
    """Whether a delimited list has an item."""
    DIGITS_DATE = "digits date"
    """The date that an integer such as 20240131 spells."""
    YEAR_END = "year end"
    UNIX_SECONDS = "unix seconds"
    UNIX_MILLISECONDS = "unix milliseconds"
    STATED = "stated"
    """By the user's SQL."""


OF_DATES = (Formula.WEEKDAY, Formula.MONTH, Formula.HOUR, Formula.DAYS)
OF_NUMBERS = (Formula.DIFFERENCE, Formula.QUOTIENT)
WITHIN_ROWS = (*OF_NUMBERS, Formula.EQUALITY, Formula.ITEM, Formula.HOUR)
TYPES = {
    **dict.fromkeys([Formula.WEEKDAY, Formula.MONTH, Formula.EQUALITY, Formula.ITEM], ValueType.TEXT),
    **dict.fromkeys([Formula.DAYS, *OF_NUMBERS], ValueType.DOUBLE),
    **dict.fromkeys([Formula.UNIX_SECONDS, Formula.UNIX_MILLISECONDS], ValueType.TIMESTAMP),
    Formula.HOUR: ValueType.INTEGER,
    **dict.fromkeys([Formula.DIGITS_DATE, Formula.YEAR_END], ValueType.DATE),
}


def formula_sql(formula: Formula, dialect: Dialect, inputs: Sequence[str]) -> str:
    """The SQL of any formula but a stated one and a list's item, from the SQL of its inputs."""
    first = inputs[0]
    match formula:
        case Formula.WEEKDAY:
            return _named(dialect.weekday_sql.format(first), WEEKDAYS)
        case Formula.MONTH:
            return _named(dialect.month_sql.format(first), MONTHS)
        case Formula.HOUR:
            return dialect.cast(dialect.hour_sql.format(first), ValueType.INTEGER)
        case Formula.DAYS:
            start, end = (dialect.position(sql, ValueType.TIMESTAMP) for sql in inputs)
            return dialect.rounded(f"({end} - {start}) / {dialect.double(86400)}", 2)
        case Formula.DIFFERENCE:
            left, right = (dialect.cast(sql, ValueType.DOUBLE) for sql in inputs)
            return dialect.rounded(f"{left} - {right}", DIFFERENCE_DECIMALS)
        case Formula.QUOTIENT:
            left, right = (dialect.cast(sql, ValueType.DOUBLE) for sql in inputs)
            return f"({left} / NULLIF({right}, 0))"
        case Formula.EQUALITY:
            left, right = map(dialect.exact_text, inputs)
            return f"CASE WHEN {left} = {right} THEN 'same' WHEN {left} <> {right} THEN 'different' END"
        case Formula.DIGITS_DATE:
            return _digits_date(dialect, dialect.cast(first, ValueType.INTEGER))
        case Formula.YEAR_END:
            year_end = dialect.date_sql.format(year=first, month=12, day=31)
            return f"CASE WHEN {_within(first, YEARS)} THEN {year_end} END"
        case _:
            whole = dialect.cast(first, ValueType.INTEGER)
            seconds = dialect.divide(whole, 1000) if formula is Formula.UNIX_MILLISECONDS else whole
            return (
                f"CASE WHEN {_within(seconds, UNIX_TIMES)} THEN {dialect.unix_time_sql.format(seconds)} END"
            )


def _named(number: str, names: Sequence[str]) -> str:
    arms = (f"WHEN {place} THEN '{name}'" for place, name in enumerate(names, 1))
    return f"CASE {number} {' '.join(arms)} END"


def has_item_sql(dialect: Dialect, column: str, delimiter: str, item: str) -> str:
    """Whether a list has the item: 'yes' or 'no'. A space beside a delimiter is no part of an item."""
    mark = dialect.string(delimiter)
    items = dialect.concatenated([mark, dialect.text(column), mark])
    for spaced in (f"{delimiter} ", f" {delimiter}"):
        items = f"REPLACE({items}, {dialect.string(spaced)}, {mark})"
    without = f"REPLACE({items}, {dialect.string(delimiter + item + delimiter)}, {mark})"
    length = dialect.length_sql.format
    return f"CASE WHEN {length(without)} < {length(items)} THEN 'yes' ELSE 'no' END"


def _digits_date(dialect: Dialect, digits: str) -> str:
    year = dialect.divide(digits, 10_000)
    month = f"({dialect.divide(digits, 100)} - {year} * 100)"
    day = f"({digits} - {dialect.divide(digits, 100)} * 100)"
    tests = [_within(digits, DIGITS_DATES), _within(month, range(1, 13)), _within(day, range(1, 32))]
    return (
        f"CASE WHEN {' AND '.join(tests)} THEN {dialect.date_sql.format(year=year, month=month, day=day)} END"
    )


def _within(integer: str, allowed: range) -> str:
    return f"{integer} BETWEEN {allowed[0]} AND {allowed[-1]}"
