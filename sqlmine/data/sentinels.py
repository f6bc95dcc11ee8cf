"""Sentinels: numbers such as -999 that stand for "unknown", outside their column's order.

A user reads of them as *codes*, which here means the integers of an encoding.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from sqlmine.base.text import number_text
from sqlmine.data.bins import BinnedEncoding
from sqlmine.data.cuts import cut_between
from sqlmine.data.encodings import MISSING, OrderedEncoding
from sqlmine.data.grid import RangeGrid
from sqlmine.data.routes import Route

MOST_AT_AN_END = 3
FEWEST_ROWS = 5
"""Those of a sentinel, as of any line of a scorecard."""
FEWEST_OTHERS, MANY_OTHERS = 3, 10
"""Nines lie beside at least so many other values, and any other sentinel beside many."""
SPANS_AWAY = 5
"""A lone number is a sentinel if it is this many times as far from the others as they are apart."""
LARGEST = 1e15


def sentinels_of(encoding: OrderedEncoding, *, only_sure: bool = False) -> tuple[float, ...]:
    """The repeated whole numbers that stand apart at either end of a column.

    With `only_sure`, they must also be several nines, or negative where no other value is.
    """
    binned = encoding if isinstance(encoding, BinnedEncoding) else None
    if not encoding.field.type.is_number or (binned and binned.origin):
        return ()
    tops = list(encoding.maxima.values())
    bottoms = [bin_.low for bin_ in binned.bins] if binned else tops
    is_repeated = [
        rows >= FEWEST_ROWS and bottom == top and abs(top) < LARGEST and float(top).is_integer()
        for bottom, top, rows in zip(bottoms, tops, encoding.sizes, strict=True)
    ]
    for below, above in sorted(product(range(MOST_AT_AN_END + 1), repeat=2), key=sum, reverse=True):
        end = len(tops) - above
        if end - below < FEWEST_OTHERS or not all((*is_repeated[:below], *is_repeated[end:])):
            continue
        others = Others(bottoms[below], tops[end - 1], bool(binned) or end - below >= MANY_OTHERS)
        apart = (*tops[:below], *tops[end:])
        if all(map(others.is_sure, apart)):
            return apart
        if len(apart) == 1 and not only_sure and others.is_likely(*apart):
            return apart
    return ()


@dataclass(frozen=True)
class Others:
    """The values that a column would have without its sentinels."""

    least: float
    greatest: float
    are_many: bool

    def is_sure(self, number: float) -> bool:
        """Whether a number is far nines, such as 99 or 998, or a telling negative one."""
        is_nines = re.fullmatch(r"-?9+[6-9]", number_text(number)) is not None
        if number < 0 <= self.least and self.are_many and (is_nines or number > -10):
            return self.least - number > 1
        return is_nines and self._spans_away(number) >= 1

    def is_likely(self, number: float) -> bool:
        """Whether a number is a far 9, or is very far from many others."""
        if abs(number) == 9:
            return self._spans_away(number) >= 1
        return self.are_many and self._spans_away(number) > SPANS_AWAY

    def _spans_away(self, number: float) -> float:
        return max(self.least - number, number - self.greatest) / (self.greatest - self.least)


@dataclass(frozen=True)
class SentinelGrid(RangeGrid):
    """An ordered feature whose sentinels each have a level of their own."""

    sentinels: tuple[float, ...]

    @classmethod
    def of(cls, grid: RangeGrid, sentinels: tuple[float, ...]) -> "SentinelGrid":
        """Part the sentinels from the other values of their levels."""
        is_sentinel = np.isin(grid.positions, sentinels)
        starts_level = np.diff(grid.levels, prepend=MISSING) > 0
        starts_level |= is_sentinel | np.append(False, is_sentinel[:-1])
        return cls(
            grid.feature, grid.encoding, grid.codes, starts_level.cumsum(), grid.positions, None, sentinels
        )

    @cached_property
    def sentinel_levels(self) -> dict[int, float]:
        """The levels that are sentinels, each with its number."""
        is_sentinel = np.isin(self.positions, self.sentinels)
        return dict(zip(self.levels[is_sentinel].tolist(), self.positions[is_sentinel].tolist(), strict=True))

    def cut_after(self, level: int) -> Route:
        if self.sentinel_levels.keys().isdisjoint((level, level + 1)):
            return super().cut_after(level)
        # A rounder cut could take some of the neighbouring values with the sentinel.
        last = int(np.flatnonzero(self.levels == level)[-1])
        sides = int(self.codes[last]), int(self.codes[last + 1])
        return cut_between(self.feature, self.encoding, None, sides, None)
