"""Dates and times in text: whether a column has the day or the month first, and the SQL that reads it."""

from collections.abc import Iterable

from sqlmine.errors import SqlmineError
from sqlmine.files.spellings import CLOCK, ZONE, Examples, Spelling

ORDERS = {Spelling.DAY_FIRST: "dmy", Spelling.MONTH_FIRST: "mdy"}
DAY_AND_MONTH = {"dmy": "%d %m", "mdy": "%m %d"}
NAMED_MONTHS = ("%d %b", "%d %B", "%b %d", "%B %d")


def shown_order(columns: Iterable[Examples]) -> str | None:
    """The order of day and month that the cells prove, if they prove one and only one."""
    orders = {ORDERS[spelling] for examples in columns for spelling in examples if spelling in ORDERS}
    return orders.pop() if len(orders) == 1 else None


def column_order(name: str, examples: Examples, file_order: str | None) -> str:
    if ORDERS.keys() <= examples.keys():
        day_first, month_first = (examples[spelling] for spelling in ORDERS)
        raise SqlmineError(f"Column {name} has both {day_first} and {month_first}. Write them in one order.")
    if order := shown_order([examples]) or file_order:
        return order
    if doubtful := examples.get(Spelling.DAY_OR_MONTH_FIRST):
        raise SqlmineError(
            f"In column {name}, {doubtful} could have the day or the month first. "
            "Say which with --dates dmy or --dates mdy."
        )
    # Those who write dates with points put the day first.
    return "dmy"


def read_timestamp(cell: str, examples: Examples, order: str) -> str:
    """NULL for a day that no calendar has. A time with a zone becomes UTC."""
    if examples.keys() == {Spelling.ISO_DATE}:
        return f"TRY_CAST({cell} AS TIMESTAMP)"
    parts = f"'^(.*?)(?:(?:T|,? +)({CLOCK}) ?({ZONE})?)?$'"
    day, clock, zone = (f"regexp_extract({cell}, {parts}, {group})" for group in (1, 2, 3))
    time = read_time(f"COALESCE(NULLIF({clock}, ''), '0:00')")
    return f"({_read_day(day, order)} + {time} - {_read_offset(zone)})"


def read_time(cell: str) -> str:
    twelve_hours = f"try_strptime(replace({cell}, ' ', ''), ['%I:%M%p', '%I:%M:%S%p', '%I:%M:%S.%n%p'])"
    return f"CASE WHEN {cell} ILIKE '%m' THEN CAST({twelve_hours} AS TIME) ELSE TRY_CAST({cell} AS TIME) END"


def _read_day(text: str, order: str) -> str:
    # %Y would read 24 as the year 24, so the forms with %y are tried first.
    year_last = [
        f"'{start} {year}'" for year in ("%y", "%Y") for start in (DAY_AND_MONTH[order], *NAMED_MONTHS)
    ]
    spaced = f"regexp_replace({text}, '[-/., ]+', ' ', 'g')"
    return f"CAST(try_strptime({spaced}, [{', '.join(year_last)}, '%Y %m %d']) AS DATE)"


def _read_offset(zone: str) -> str:
    hhmm = f"TRY_CAST(rpad(replace({zone}, ':', ''), 5, '0') AS INTEGER)"
    return f"to_minutes(COALESCE({hhmm} // 100 * 60 + {hhmm} % 100, 0))"
