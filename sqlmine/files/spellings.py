"""The ways to spell a cell. The patterns mean the same to Python and to DuckDB."""

import re
from enum import Enum

from sqlmine.engines.duckdb import DIALECT

INTEGER = r"(?:0|[1-9]\d*)"
LEADING_GROUP = r"[1-9]\d{0,2}"
EXPONENT = r"(?:[eE][-+]?\d{1,3})?"
GROUP_GAPS = " '’\u00a0\u2009\u202f"

DAY = r"(?:0?[1-9]|[12]\d|3[01])"
LATE_DAY = r"(?:1[3-9]|2\d|3[01])"
MONTH = r"(?:0?[1-9]|1[0-2])"
MONTH_NAME = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
YEAR = r"(?:\d\d){1,2}"
CLOCK = r"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?"
SPREADSHEET_ERROR = r"#(?:n/a|div/0!|value!|ref!|num!|null!|name\?)"
ZONE = r"Z|UTC|[-+]\d\d(?::?\d\d)?"


def _signed(number: str) -> str:
    return rf"[-+−]?(?:{number})|\((?:{number})\)|(?:{number})-"


def _decimal(mark: str, group_marks: str) -> str:
    whole = rf"{INTEGER}|{LEADING_GROUP}(?:[{group_marks}{GROUP_GAPS}]\d{{3}})+"
    return _signed(rf"(?:{whole})?[{mark}]\d+{EXPONENT}|{whole}")


def _dated(date: str) -> str:
    return rf"(?:{date})(?:(?:T|,? +){CLOCK} ?(?:{ZONE})?)?"


def _year_last(first: str, second: str) -> str:
    # With points, a short year would take in version numbers such as 1.2.10.
    return _dated(rf"{first}[-/]{second}[-/]{YEAR}|{first}\.{second}\.\d{{4}}")


class Spelling(Enum):
    """A cell has the first spelling that matches all of it."""

    WHOLE = r"0|-?[1-9]\d{0,17}"
    LONG_WHOLE = r"-?[1-9]\d{18,37}"
    CODE = r"0\d+|\+\d{7,}|\d{39,}"
    """Digits that would lose something as a number."""
    POINT_OR_THOUSANDS = _signed(rf"{LEADING_GROUP}\.\d{{3}}")
    COMMA_OR_THOUSANDS = _signed(rf"{LEADING_GROUP},\d{{3}}")
    UNMARKED_NUMBER = _signed(rf"{INTEGER}{EXPONENT}|{LEADING_GROUP}(?:[{GROUP_GAPS}]\d{{3}})+")
    POINT_NUMBER = _decimal(".", ",")
    COMMA_NUMBER = _decimal(",", ".")
    INFINITY = r"(?i:[-+]?inf(?:inity)?)"
    MISSING = rf"(?i:|n/?a|n\.a\.|nan|nat|null|none|<na>|\\n|[?.–—]|--?|{SPREADSHEET_ERROR})"
    """Missing only among numbers, dates or times. Among words it is one more word."""
    ISO_DATE = rf"\d{{4}}-{MONTH}-{DAY}(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
    PLAIN_DATE = _dated(
        rf"\d{{4}}[-/.]{MONTH}[-/.]{DAY}|{DAY}[-. ]+{MONTH_NAME}[-., ]+{YEAR}"
        rf"|{MONTH_NAME}[-. ]+{DAY}[-, ]+{YEAR}"
    )
    """The year is first or the month is named, so there is no doubt of the order."""
    DAY_FIRST = _year_last(LATE_DAY, MONTH)
    MONTH_FIRST = _year_last(MONTH, LATE_DAY)
    DOTTED_DATE = _dated(rf"{DAY}\.{MONTH}\.\d{{4}}")
    DAY_OR_MONTH_FIRST = _year_last(MONTH, MONTH)
    TIME = CLOCK
    WORDS = r"(?s:.*)"


Examples = dict[Spelling, str]
"""The spellings in a column, each with a cell that has it."""

WHOLE_NUMBERS = {Spelling.WHOLE, Spelling.LONG_WHOLE}
NUMBERS = WHOLE_NUMBERS | {
    Spelling.POINT_OR_THOUSANDS,
    Spelling.COMMA_OR_THOUSANDS,
    Spelling.UNMARKED_NUMBER,
    Spelling.POINT_NUMBER,
    Spelling.COMMA_NUMBER,
    Spelling.INFINITY,
}
DATES = {
    Spelling.ISO_DATE,
    Spelling.PLAIN_DATE,
    Spelling.DAY_FIRST,
    Spelling.MONTH_FIRST,
    Spelling.DOTTED_DATE,
    Spelling.DAY_OR_MONTH_FIRST,
}


def spelling_of(cell: str) -> Spelling:
    return next(spelling for spelling in Spelling if re.fullmatch(spelling.value, cell, re.ASCII))


def spelling_name(cell: str) -> str:
    """`spelling_of` in SQL."""
    *patterned, other = Spelling
    arms = " ".join(f"WHEN {is_spelt(cell, spelling)} THEN '{spelling.name}'" for spelling in patterned)
    # One test for them all spares most text the others.
    return f"CASE WHEN NOT {is_spelt(cell, *patterned)} THEN '{other.name}' {arms} END"


def is_spelt(cell: str, *spellings: Spelling) -> str:
    return f"regexp_full_match({cell}, {DIALECT.string('|'.join(one.value for one in spellings))})"
