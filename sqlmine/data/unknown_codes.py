"""Numbers such as -999 or 99999 that stand for "unknown", and are no part of their column's order."""

import re
from collections.abc import Collection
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
FEWEST_OTHERS, MANY_OTHERS = 3, 10
"""A code lies beside at least so many other values; a small negative one beside many."""
FAR = 5
"""Any number is a code if it is this many times as far from the others as they are apart."""
LARGEST = 1e15


def unknown_codes(encoding: OrderedEncoding, *, only_plain: bool = False) -> tuple[float, ...]:
    """The repeated whole numbers that stand apart at either end of a column.

    With `only_plain`, distance alone is not enough: they must be nines, or negative where no other is.
    """
    is_binned = isinstance(encoding, BinnedEncoding)
    if not encoding.field.type.is_number or (isinstance(encoding, BinnedEncoding) and encoding.origin):
        return ()
    tops = list(encoding.maxima.values())
    bottoms = [bin_.low for bin_ in encoding.bins] if isinstance(encoding, BinnedEncoding) else tops
    is_repeated = [
        rows >= FEWEST_ROWS and bottom == top and abs(top) < LARGEST and float(top).is_integer()
        for bottom, top, rows in zip(bottoms, tops, encoding.sizes, strict=True)
    ]
    for below, above in sorted(product(range(MOST_AT_AN_END + 1), repeat=2), key=sum, reverse=True):
        end = len(tops) - above
        if end - below < FEWEST_OTHERS or not all((*is_repeated[:below], *is_repeated[end:])):
            continue
        others = _Others(bottoms[below], tops[end - 1], is_binned or end - below >= MANY_OTHERS)
        codes = (*tops[:below], *tops[end:])
        if all(others.has_as_code(code, only_plain=only_plain) for code in codes):
            return codes
    return ()


@dataclass(frozen=True)
class _Others:
    """The values of a column that would be left without its codes."""

    least: float
    greatest: float
    are_many: bool

    def has_as_code(self, number: float, *, only_plain: bool) -> bool:
        gap = max(self.least - number, number - self.greatest)
        span = self.greatest - self.least
        is_nines = re.fullmatch(r"-?(9|9+[6-9])", number_text(number)) is not None
        if number < 0 <= self.least and gap > 1 and self.are_many and (is_nines or number > -10):
            return True
        return gap >= span if is_nines else gap > FAR * span and not only_plain


@dataclass(frozen=True)
class CodedGrid(RangeGrid):
    """An ordered feature whose codes for "unknown" each have a level of their own."""

    unknown: tuple[float, ...]

    @classmethod
    def of(cls, grid: RangeGrid, unknown: Collection[float]) -> "CodedGrid":
        """Part the codes from the other values of their levels."""
        is_code = np.isin(grid.positions, list(unknown))
        starts_level = np.diff(grid.levels, prepend=MISSING) > 0
        starts_level |= is_code | np.append(False, is_code[:-1])
        return cls(
            grid.feature, grid.encoding, grid.codes, starts_level.cumsum(), grid.positions, None, (*unknown,)
        )

    @cached_property
    def code_levels(self) -> dict[int, float]:
        """The levels that are codes, each with its number."""
        is_code = np.isin(self.positions, self.unknown)
        return dict(zip(self.levels[is_code].tolist(), self.positions[is_code].tolist(), strict=True))

    def cut_after(self, level: int) -> Route:
        if self.code_levels.keys().isdisjoint((level, level + 1)):
            return super().cut_after(level)
        # A rounder cut could take some of the neighbouring values with the code.
        last = int(np.flatnonzero(self.levels == level)[-1])
        sides = int(self.codes[last]), int(self.codes[last + 1])
        return cut_between(self.feature, self.encoding, None, sides, None)
