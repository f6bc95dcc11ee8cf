"""What a report is made of, whether it goes to a terminal, a page or a notebook. All its text is plain."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from sqlmine.text import with_unit

NO_FIGURE = "–"
MOST_DECIMALS = 5


class Tone(StrEnum):
    PLAIN = "plain"
    MUTED = "muted"
    GOOD = "good"
    CAUTION = "caution"
    BAD = "bad"


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Code:
    """A command or a query, for the terminal only. It is never wrapped, so that it can be copied."""

    text: str


class Bar(NamedTuple):
    """Between two numbers, on an axis that a listing's bars share."""

    start: float
    end: float


@dataclass(frozen=True)
class ListingRow:
    cells: Sequence[str]
    is_muted: bool = False
    note: str | None = None
    """Goes under the first cell. Only the terminal shows it."""
    bar: Bar | None = None
    """Only a page and a notebook draw it."""
    sql: str | None = None
    """Only a page offers it."""
    guides: tuple[str, str] = ("", "")
    """In the terminal's tree, what goes before the first cell's first line, and before its other lines."""


@dataclass(frozen=True)
class Listing:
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
        ends += [] if self.mark is None else [self.mark]
        return min(ends), max(ends)

    def place(self, number: float) -> float:
        """From 0 to 100, along the bars' axis."""
        low, high = self._axis
        return round(100 * (number - low) / (high - low or 1), 1)


SectionPart = Paragraph | Code | Listing


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    parts: Sequence[SectionPart]


def aside(text: str) -> Paragraph:
    return Paragraph(text, Tone.MUTED)


def folded(
    header: Sequence[str], rows: Sequence[ListingRow], most: int | None, figures: Collection[int] = ()
) -> list[SectionPart]:
    """A listing of the first `most` rows, and how many it leaves out."""
    hidden = len(rows) - len(rows[:most])
    more = [aside(f"And {hidden:,} more: --full shows all.")] if hidden else []
    return [Listing(header, rows[:most], figures), *more]


def percent(share: float | None, decimals: int = 1) -> str:
    """With more decimals where it would round to none or to all, and is not."""
    if share is None:
        return NO_FIGURE
    while decimals < MOST_DECIMALS and 0 < round(share, 9) < 1 and round(share, decimals + 2) in (0, 1):
        decimals += 1
    return f"{share:.{decimals}%}"


@dataclass(frozen=True)
class NumberFormat:
    """How the amounts of one table are written, all with the same decimals."""

    decimals: int
    unit: str | None = None

    @classmethod
    def like(cls, numbers: Iterable[float | None], unit: str | None = None) -> "NumberFormat":
        """With three digits of the largest, or more to tell it from the least."""
        found = [one for one in numbers if one is not None] or [0.0]
        size = min(filter(None, (max(map(abs, found)), 3 * (max(found) - min(found)))), default=1.0)
        decimals = (
            0 if all(float(one).is_integer() for one in found) else max(2 - math.floor(math.log10(size)), 0)
        )
        return cls(decimals, unit)

    def __call__(self, number: float | None, sign: str = "") -> str:
        if number is None:
            return NO_FIGURE
        is_plain = self.decimals <= 2 * MOST_DECIMALS and abs(number) < 1e15
        text = with_unit(format(number, f"z,.{self.decimals}f" if is_plain else ".4g"), self.unit)
        return text if text.startswith("-") else sign + text


def count(number: float | None) -> str:
    return NO_FIGURE if number is None else f"{number:,.0f}"


def counted(number: float, one: str, many: str = "") -> str:
    return f"{count(number)} {one if number == 1 else many or one + 's'}"


def listed(names: Iterable[str], most: int) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
