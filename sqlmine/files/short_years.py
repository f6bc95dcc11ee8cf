"""Whether dates such as `24-10-15` have the year first or last.

`cells` is a query with one column, called `cell`.
"""

from calendar import monthrange
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from math import inf, lgamma, log

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.engines import Reader
from sqlmine.engines.steps import Steps
from sqlmine.files.readings import DATE_ORDER
from sqlmine.files.spellings import SHORT_YEAR_FIRST, WEEKDAY, Spelling, SpellingExamples

YEAR_LAST = {Spelling.DAY_FIRST, Spelling.MONTH_FIRST, Spelling.DOTTED_DATE, Spelling.DAY_OR_MONTH_FIRST}
FIELDS = rf"^{WEEKDAY}(\d\d?)([-/.])(\d\d?)[-/.](\d+)"
CLEAR_LEAD = log(5)
"""The lead of a reading that is five times as likely as the other."""


class ShortYears:
    """What a column's dates with a year of two digits show of its place.

    Dates that are written with different marks, such as `-` and `/`, are judged apart.
    """

    def __init__(
        self, engine: Reader, cells: str, examples: SpellingExamples, *, is_sample: bool = False
    ) -> None:
        self.year_last: set[str] = set()
        """The marks of the dates that have the year last."""
        self.doubtful: dict[str, str] = {}
        """An example for each mark of the dates that may have the year first."""
        if YEAR_LAST.isdisjoint(examples):
            return
        split = f"regexp_extract(cell, '{FIELDS}', ['head', 'mark', 'middle', 'tail'])"
        steps = Steps()
        different = steps.add("different", f"SELECT DISTINCT cell FROM ({cells})")
        date_fields = steps.add("date_fields", f"SELECT cell, unnest({split})", f"FROM {different}")
        query = steps.query(
            f"SELECT mark, min(cell), bool_and(regexp_full_match(cell, '{SHORT_YEAR_FIRST}')),",
            "  list(DISTINCT [head, middle, tail]) FILTER (length(tail) = 2)",
            f"FROM {date_fields}",
            "WHERE mark <> '' GROUP BY mark ORDER BY mark",
        )
        for mark, example, do_all_fit, fields in engine.rows(query):
            if not fields:
                continue
            # Years are put first mostly with hyphens, so there a tie is a doubt too. So it is in a sample.
            least_lead = CLEAR_LEAD if mark == "-" or is_sample else 0
            if do_all_fit and _lead_of_year_last([[*map(int, row)] for row in fields]) < least_lead:
                self.doubtful[mark] = example
            else:
                self.year_last.add(mark)

    def require_year_last(self, settled_marks: Collection[str] = ()) -> None:
        """Refuse doubtful dates, unless others with the same mark have settled the doubt."""
        for mark, example in self.doubtful.items():
            if mark not in settled_marks:
                raise SqlmineError(
                    Message(
                        "has {example}, which could have the year or the day first."
                        " Say which with {option.dates} ymd or {option.dates} dmy.",
                        example=example,
                    )
                )


def fit_year_first(engine: Reader, cells: str) -> bool:
    """Whether some cells can be a year of two digits, a month and a day, and any others are ISO dates."""
    is_short = f"regexp_full_match(cell, '{SHORT_YEAR_FIRST}')"
    is_full = f"regexp_full_match(cell, '{Spelling.ISO_DATE.value}')"
    test = f"bool_or({is_short}) AND bool_and({is_short} OR {is_full})"
    return bool(engine.row(f"SELECT {test} FROM ({cells}) WHERE cell NOT NULL")[0])


def date_order(engine: Reader, cells: str, examples: SpellingExamples, given: str | None) -> str:
    """The order in which to read a column's dates. `given` is what is known from elsewhere."""
    if given == "ymd" and fit_year_first(engine, cells):
        return given
    in_file = None if given == "ymd" else given
    order = DATE_ORDER.of(examples, in_file, examples.get(Spelling.DAY_OR_MONTH_FIRST), "dmy")
    if not given:
        ShortYears(engine, cells, examples).require_year_last()
    elif given == "ymd":
        doubtful = ShortYears(engine, cells, examples).doubtful
        if doubtful:
            raise SqlmineError(f"has {min(doubtful.values())} among dates of another form. Write them alike.")
    return order


def _lead_of_year_last(fields: Sequence[Sequence[int]]) -> float:
    """The logarithm of how much likelier the dates are with the year last than with the year first."""
    year_first = _dates(fields, year=0, month=1, day=2)
    if not year_first:
        return inf
    # Yearly figures are dated on a month's first or last day. Read backwards, they look like a run of days.
    are_starts = all(day.day == 1 for day in year_first) and len({day.year for day in year_first}) < 13
    if are_starts or all(map(_ends_month, year_first)):
        return -inf
    readings = (_dates(fields, year=2, month=1, day=0), _dates(fields, year=2, month=0, day=1))
    return _scatter(year_first) - min((_scatter(days) for days in readings if days), default=inf)


def _dates(fields: Sequence[Sequence[int]], year: int, month: int, day: int) -> set[date]:
    """The dates whose parts are at these places. Empty if one of them is in no calendar."""
    with suppress(ValueError):
        return {date(_full_year(row[year]), row[month], row[day]) for row in fields}
    return set()


def _full_year(short_year: int) -> int:
    return short_year + (2000 if short_year < 69 else 1900)


def _scatter(days: Collection[date]) -> float:
    """The logarithm of the number of ways to pick as many days in as long a time.

    Real dates lie close together, or on the same days of each month. Misread ones are scattered.
    """
    first, last = min(days), max(days)
    months = 12 * (last.year - first.year) + last.month - first.month + 1
    daily = _log_choices((last - first).days + 1, len(days))
    days_of_month = {day.day for day in days}
    with_ends_alike = {31 if _ends_month(day) else day.day for day in days}
    usual = min(days_of_month, with_ends_alike, key=len)
    if months * len(usual) > 2 * len(days):
        return daily  # too many gaps for a monthly series
    # The days that every month has are no choice.
    choice = 0 if usual >= set(range(1, 29)) else _log_choices(31, len(usual))
    return min(daily, choice + _log_choices(months * len(usual), len(days)))


def _ends_month(day: date) -> bool:
    return day.day == monthrange(day.year, day.month)[1]


def _log_choices(among: int, picked: int) -> float:
    return lgamma(among + 1) - lgamma(picked + 1) - lgamma(among - picked + 1)
