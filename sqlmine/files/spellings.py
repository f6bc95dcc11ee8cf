"""The ways to spell a cell, and the SQL that tells which one it has."""

from enum import Enum

from sqlmine.base.text import CURRENCY
from sqlmine.engines.duckdb_dialect import DIALECT

INTEGER = r"(?:0|[1-9]\d*)"
LEADING_GROUP = r"[1-9]\d{0,2}"
EXPONENT = r"(?:[eE][-+]?\d{1,3})?"
GROUP_GAPS = " '’\u00a0\u2009\u202f"
AMOUNT = (
    rf"^([-+−(]*)({CURRENCY})?\pZ?([-−(]?)(0*?)(0|0?[.,]\d+|[1-9](?:[\d.,{GROUP_GAPS}]*\d)?)([-)]?)"
    r"\pZ?([A-Za-z$%¢-ỹ€₫₹‰℃元円원][A-Za-z$/°-ỹ]{0,11})?(\)?)$"
)
DIGITS, UNIT, PADDING = r"\1\3\5\6\8", r"\2\7", r"\4"
"""The groups of AMOUNT that make up each of its parts."""

DAY = r"(?:0?[1-9]|[12]\d|3[01])"
LATE_DAY = r"(?:1[3-9]|2\d|3[01])"
"""A day that cannot be a month."""
MONTH = r"(?:0?[1-9]|1[0-2])"
MONTH_NAME = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
NTH = "(?:st|nd|rd|th)?"
YEAR = r"(?:\d\d){1,2}"
WEEKDAY = "(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* +)?"
CLOCK = r"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?:\pZ?[AaPp][Mm])?"
ZONE = r"(?:Z|UTC|GMT)?(?:[-+]\d\d?(?::?\d\d)?)?"
SUPPRESSED = r"\*+|\.\.+|…|:|\[[a-z]\]|\([a-z]{1,2}\)|suppressed|n\.[ad]\."
SPREADSHEET_ERROR = r"#(?:n/a|div/0!|value!|ref!|num!|null!|name\?)"


def _signed(number: str) -> str:
    return rf"[-+−]?(?:{number})|\((?:{number})\)|(?:{number})-"


def _decimal(mark: str, group_mark: str) -> str:
    gap = f"[{group_mark}{GROUP_GAPS}]"
    whole = rf"{INTEGER}|{LEADING_GROUP}(?:{gap}\d{{2,3}})*{gap}\d{{3}}"
    return _signed(rf"(?:{whole})?[{mark}]\d+{EXPONENT}|{whole}")


def _dated(date: str) -> str:
    return rf"{WEEKDAY}(?:{date})(?:(?:T|,? +){CLOCK} ?{ZONE})?"


def _year_last(first: str, second: str) -> str:
    return _dated(rf"{first}[-/]{second}[-/]{YEAR}|{first}\.{second}\.\d{{4}}")


SHORT_YEAR_FIRST = _dated(rf"\d\d[-/.]{MONTH}[-/.](?:0[1-9]|[12]\d|3[01])")
"""No spelling of its own, since it is read only where the user or a model says that the year is first."""


class Spelling(Enum):
    """A way to write a cell. A cell has the first spelling that matches all of it, once it is `bare`."""

    WHOLE = r"0|-?[1-9]\d{0,17}"
    LONG_WHOLE = r"-?[1-9]\d{18,37}"
    CODE = r"\+\d{7,}|\d{39,}"
    POINT_OR_THOUSANDS = _signed(rf"{LEADING_GROUP}\.\d{{3}}")
    COMMA_OR_THOUSANDS = _signed(rf"{LEADING_GROUP},\d{{3}}")
    UNMARKED_NUMBER = _signed(
        rf"{INTEGER}{EXPONENT}|{LEADING_GROUP}(?:[{GROUP_GAPS}]\d{{3}})+|(?i:inf(?:inity)?)"
    )
    POINT_NUMBER = _decimal(".", ",")
    COMMA_NUMBER = _decimal(",", ".")
    MISSING = (
        rf"(?i:n/?a|nan|nat|null|none|<na>|\\n|[?.–—]|-+|0000-00-00[ 0:]*|{SUPPRESSED}|{SPREADSHEET_ERROR})"
    )
    ISO_DATE = rf"\d{{4}}-{MONTH}-{DAY}(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
    PLAIN_DATE = _dated(
        rf"\d{{4}}[-/.]{MONTH}[-/.]{DAY}|{DAY}{NTH}[-./ ]+{MONTH_NAME}[-./, ]+{YEAR}"
        rf"|{MONTH_NAME}[-. ]+{DAY}{NTH}[-, ]+{YEAR}"
    )
    MONTH_OF_YEAR = rf"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|(?:{MONTH}/|{MONTH_NAME}[-. ]+)(?:19|20)\d\d"
    DAY_FIRST = _year_last(LATE_DAY, MONTH)
    MONTH_FIRST = _year_last(MONTH, LATE_DAY)
    # A short year needs a month of two digits, or it would take in version numbers such as 1.2.10.
    DOTTED_DATE = _dated(rf"{DAY}\.{MONTH}\.\d{{4}}|{DAY}\.(?:0[1-9]|1[0-2])\.\d\d")
    DAY_OR_MONTH_FIRST = _year_last(MONTH, MONTH)
    TIME = CLOCK
    DURATION = r"(?:\d+ days?,? )?-?\d{1,6}:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
    WORDS = r"(?s:.*)"


SpellingExamples = dict[Spelling, str]
"""The spellings in a column, each with a cell that has it."""

_ALL = list(Spelling)  # numbers come before MISSING, and dates from ISO_DATE up to TIME
NUMBERS = set(_ALL[: _ALL.index(Spelling.MISSING)]) - {Spelling.CODE}
DATES = set(_ALL[_ALL.index(Spelling.ISO_DATE) : _ALL.index(Spelling.TIME)])


def bare(cell: str, groups: str = DIGITS) -> str:
    """SQL for a number without its unit and padding, or for these groups of AMOUNT. Other cells stay."""
    digits = f"translate({cell}, '０１２３４５６７８９．，－％￥', '0123456789.,-%¥')"
    # An accountant's zero is a dash.
    digits = rf"regexp_replace({digits}, '^([$£€]) *-$|^-( [€$])$', '\10\2')"
    return f"regexp_replace({digits}, {DIALECT.string(AMOUNT)}, '{groups}')"


def spelling_name(cell: str) -> str:
    """SQL for the name of the `Spelling` that a cell has."""
    *patterned, other = Spelling
    arms = " ".join(f"WHEN {is_spelt('b', spelling)} THEN '{spelling.name}'" for spelling in patterned)
    # One test for them all spares most text the others.
    named = f"CASE WHEN NOT {is_spelt('b', *patterned)} THEN '{other.name}' {arms} END"
    return f"list_transform([{bare(cell)}], lambda b: {named})[1]"


def is_spelt(cell: str, *spellings: Spelling) -> str:
    """SQL that tests whether all of a cell matches one of these spellings."""
    return f"regexp_full_match({cell}, {DIALECT.string('|'.join(spelling.value for spelling in spellings))})"
