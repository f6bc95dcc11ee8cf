"""The SQL that reads a number, a date or a time from text, and what settles a doubtful spelling."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.files.spellings import CLOCK, WEEKDAY, ZONE, Spelling, SpellingExamples, bare, is_spelt


@dataclass(frozen=True)
class Convention:
    """A choice between two ways to write a value. Some cells prove one, and others could have either."""

    option: Message
    """The option by which the user names the way."""
    proofs: dict[Spelling, str]
    """The way that each of these spellings proves."""
    doubt: str
    """What an ambiguous cell could have, in the words of an error."""
    ambiguous: frozenset[Spelling]

    def shown(self, columns: Iterable[Collection[Spelling]]) -> str | None:
        """The way that the cells prove, if they prove one and only one."""
        ways = {way for examples in columns for proof, way in self.proofs.items() if proof in examples}
        return ways.pop() if len(ways) == 1 else None

    def of(self, examples: SpellingExamples, in_file: str | None, doubtful: str | None, usual: str) -> str:
        """The way of one column: that which its cells prove, or else `in_file`, or else `usual`.

        Cells that prove both ways are refused, and so is a `doubtful` cell that nothing settles.
        """
        if self.proofs.keys() <= examples.keys():
            first, second = (examples[proof] for proof in self.proofs)
            raise SqlmineError(f"has both {first} and {second}. Write them alike.")
        way = self.shown([examples]) or in_file
        if not way and doubtful:
            choices = Message.joined(
                " or ",
                (Message("{stating} {way}", stating=self.option, way=way) for way in self.proofs.values()),
            )
            raise SqlmineError(
                Message(
                    "has {doubtful}, which could have {doubt}. Say which with {choices}.",
                    doubtful=doubtful,
                    doubt=self.doubt,
                    choices=choices,
                )
            )
        return way or usual


DECIMAL_MARK = Convention(
    Message.option("decimal"),
    {Spelling.POINT_NUMBER: "point", Spelling.COMMA_NUMBER: "comma"},
    "a decimal mark or a thousands separator",
    frozenset({Spelling.POINT_OR_THOUSANDS, Spelling.COMMA_OR_THOUSANDS}),
)
DATE_ORDER = Convention(
    Message.option("dates"),
    {Spelling.DAY_FIRST: "dmy", Spelling.MONTH_FIRST: "mdy"},
    "the day or the month first",
    frozenset({Spelling.DAY_OR_MONTH_FIRST, Spelling.DOTTED_DATE}),
)


def plain_number(cell: str, mark: str) -> str:
    """SQL for a number's text with a decimal point, no thousands separators, and a sign as a leading `-`."""
    number = f"replace(replace({bare(cell)}, '.', ''), ',', '.')" if mark == "comma" else bare(cell)
    return rf"regexp_replace(regexp_replace({number}, '[,''’)\pZ]', '', 'g'), '^[−(](.*)|(.+)-$', '-\1\2')"


def read_number(cell: str, mark: str, sql_type: str = "DOUBLE") -> str:
    """SQL that reads a cell with this decimal mark as a number, or as NULL if it is none."""
    slow = f"TRY_CAST({plain_number(cell, mark)} AS {sql_type})"
    return slow if mark == "comma" else f"COALESCE(TRY_CAST({cell} AS {sql_type}), {slow})"


def read_moment(cell: str, order: str, epoch: str, *, is_past: bool = False) -> str:
    """SQL that reads a cell as a timestamp, or as NULL for a day that no calendar has.

    A time with a zone becomes UTC, and a month its first day.
    If the day `is_past`, as a birth is, a year of two digits is not put in the future.
    """
    parts = f"'^{WEEKDAY}(.*?)(?:(?:T|,? +)({CLOCK}) ?({ZONE}))?$'"
    day, clock, zone = (f"regexp_extract({cell}, {parts}, {group})" for group in (1, 2, 3))
    spaced = rf"regexp_replace({day}, '(?i)(?:(\d)(?:st|nd|rd|th)|(sep)t)?[-/., ]+', '\1\2 ', 'g')"
    starts = ("%d %m" if order == "dmy" else "%m %d", "%d %b", "%d %B", "%b %d", "%B %d")
    if order == "ymd":
        forms = ["%y %m %d"]
    else:
        # %Y would read 24 as the year 24, so the forms with %y are tried first.
        forms = [f"{start} {year}" for year in ("%y", "%Y") for start in starts]
    date = f"CAST(try_strptime({spaced}, {[*forms, '%Y %m %d', '%m %Y', '%Y %m', '%b %Y', '%B %Y']}) AS DATE)"
    if is_past:
        is_too_late = rf"day > current_date AND NOT regexp_matches({day}, '\d{{4}}')"
        past = f"if({is_too_late}, CAST(day - INTERVAL 100 YEAR AS DATE), day)"
        date = f"list_transform([{date}], lambda day: {past})[1]"
    hours, minutes = (
        rf"TRY_CAST(regexp_replace({zone}, '\w*(.)(\d\d??):?(\d\d)?$', '\10\{group}') AS INT)"
        for group in (2, 3)
    )
    time = read_time(f"COALESCE(NULLIF({clock}, ''), '0:00')")
    serial = f"TIMESTAMP '{epoch}' + to_seconds(round(TRY_CAST(replace({cell}, ',', '.') AS DOUBLE) * 86400))"
    written = f"{date} + {time} - to_minutes(COALESCE({hours} * 60 + {minutes}, 0))"
    return (
        f"CASE WHEN {is_spelt(cell, Spelling.ISO_DATE)} THEN TRY_CAST({cell} AS TIMESTAMP)"
        rf" WHEN regexp_full_match({cell}, '\d{{5}}([.,]\d+)?') THEN {serial} ELSE {written} END"
    )


def read_time(cell: str) -> str:
    """SQL that reads a cell as a time of day, on a clock of 12 or of 24 hours."""
    text = rf"regexp_replace({cell}, '\pZ', '')"
    twelve_hours = f"try_strptime({text}, ['%I:%M%p', '%I:%M:%S%p', '%I:%M:%S.%n%p'])"
    return f"CASE WHEN {cell} ILIKE '%m' THEN CAST({twelve_hours} AS TIME) ELSE TRY_CAST({cell} AS TIME) END"
