"""What a report is made of, whether it goes to a terminal, a page or a notebook. All its text is plain."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from sqlmine.base.messages import flag
from sqlmine.base.text import with_unit

NO_FIGURE = "–"
MOST_DECIMALS = 5


class Tone(StrEnum):
    """How a paragraph is to be taken, which decides its colour."""

    PLAIN = "plain"
    MUTED = "muted"
    GOOD = "good"
    CAUTION = "caution"
    BAD = "bad"


@dataclass(frozen=True)
class Paragraph:
    """Some sentences in one tone."""

    text: str
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Code:
    """A command or a query, for the terminal only. It is never wrapped, so that it can be copied."""

    text: str


class Bar(NamedTuple):
    """A bar between two numbers, on an axis that a listing's bars share."""

    start: float
    end: float


@dataclass(frozen=True)
class ListingRow:
    """A row of a listing: its cells, and what only some outputs add to them."""

    cells: Sequence[str]
    is_muted: bool = False
    note: str | None = None
    """A line under the first cell. Only the terminal shows it."""
    bar: Bar | None = None
    """A bar beside the cells. Only a page and a notebook draw it."""
    sql: str | None = None
    """The SQL for the rows that it describes. Only a page offers it."""
    guides: tuple[str, str] = ("", "")
    """In the terminal's tree, what goes before the first cell's first line, and before its other lines."""


@dataclass(frozen=True)
class Listing:
    """A table of text, with a header."""

    header: Sequence[str]
    rows: Sequence[ListingRow]
    figures: Collection[int] = ()
    """The places of the columns that hold numbers."""
    mark: float | None = None
    """What the rows' bars are to be compared with."""
    bar_title: str = ""

    @cached_property
    def _axis(self) -> tuple[float, float]:
        ends = [end for row in self.rows for end in row.bar or ()]
        if self.mark is not None:
            ends.append(self.mark)
        return min(ends), max(ends)

    @cached_property
    def has_negative_bars(self) -> bool:
        """Whether its axis goes below 0, so that a reader must be shown where 0 is."""
        return self._axis[0] < 0

    def place(self, number: float) -> float:
        """Where a number lies along the bars' axis, from 0 to 100."""
        low, high = self._axis
        return round(100 * (number - low) / (high - low or 1), 1)


SectionPart = Paragraph | Code | Listing


@dataclass(frozen=True)
class Section:
    """A titled piece of a report. Its `id` names it on a page."""

    id: str
    title: str
    parts: Sequence[SectionPart]


def aside(text: str) -> Paragraph:
    """A muted paragraph, such as one that explains a listing."""
    return Paragraph(text, Tone.MUTED)


def folded(
    header: Sequence[str], rows: Sequence[ListingRow], most: int | None, figures: Collection[int] = ()
) -> list[SectionPart]:
    """A listing of the first `most` rows, and how many it leaves out."""
    hidden = len(rows) - len(rows[:most])
    more = [aside(f"And {hidden:,} more: {flag('full')} shows all.")] if hidden else []
    return [Listing(header, rows[:most], figures), *more]


def percent(share: float | None, decimals: int = 1) -> str:
    """A share in percent, with more decimals where it would wrongly round to none or to all."""
    if share is None:
        return NO_FIGURE
    while decimals < MOST_DECIMALS and 0 < round(share, 9) < 1 and round(share, decimals + 2) in (0, 1):
        decimals += 1
    return f"{share:.{decimals}%}"


def share_change(then: float, now: float | None) -> str:
    """A share at two times, padded so that the arrows of a column line up."""
    return f"{percent(then):>6} → {percent(now):>6}"


@dataclass(frozen=True)
class NumberFormat:
    """How the amounts of one table are written, all with the same decimals."""

    decimals: int
    unit: str | None = None

    @classmethod
    def like(cls, numbers: Iterable[float | None], unit: str | None = None) -> "NumberFormat":
        """A format with three digits of the largest number, or more to tell it from the least."""
        known = [number for number in numbers if number is not None] or [0.0]
        largest = max(map(abs, known))
        spread = max(known) - min(known)
        size = min(filter(None, (largest, 3 * spread)), default=1.0)
        if all(float(number).is_integer() for number in known):
            return cls(0, unit)
        return cls(max(2 - math.floor(math.log10(size)), 0), unit)

    def __call__(self, number: float | None, sign: str = "") -> str:
        """Write a number, with `sign` before it unless it is negative."""
        if number is None:
            return NO_FIGURE
        is_plain = self.decimals <= 2 * MOST_DECIMALS and abs(number) < 1e15
        text = with_unit(format(number, f"z,.{self.decimals}f" if is_plain else ".4g"), self.unit)
        return text if text.startswith("-") else sign + text


def count(number: float | None) -> str:
    """A whole number with its thousands set apart, or NO_FIGURE for None."""
    return NO_FIGURE if number is None else f"{number:,.0f}"


def counted(number: float, singular: str, plural: str = "") -> str:
    """A number with its noun, such as `1 row`. By default the plural adds an s."""
    plural = plural or f"{singular}s"
    return f"{count(number)} {singular if number == 1 else plural}"


def listed(names: Iterable[str], most: int) -> str:
    """The first `most` names, and how many more there are."""
    names = list(names)
    text = ", ".join(names[:most])
    if len(names) > most:
        text += f" and {len(names) - most:,} more"
    return text
