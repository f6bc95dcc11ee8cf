"""A grid over the features: each as a few levels, of which a segment's test passes some.

The levels never depend on the target, so all folds share them. An ordered feature is cut at round numbers.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.stats import block_starts
from sqlmine.base.values import ValueType
from sqlmine.data.cuts import cut_between, rounded_cut, roundest, roundest_day
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import (
    MISSING,
    NOMINAL_VALUES,
    Encoding,
    NominalEncoding,
    OffScaleEncoding,
    OrderedEncoding,
)
from sqlmine.data.histograms import Histogram
from sqlmine.data.routes import Route, Test
from sqlmine.data.words.placement import Placement, Placements
from sqlmine.engines.zones import DAY_SECONDS

FEW_VALUES = 101
"""A feature with up to this many values, such as an age or a percentage, may be cut after each."""
MOST_CUTS = 50
"""One with more has at most this many cuts."""
INDEPENDENT_CUTS = 16
"""Neighbouring cuts are nearly the same test, so any number of them count as at most this many."""


class LevelTest(NamedTuple):
    """A row passes if its level of the feature is one of these."""

    feature: int
    levels: frozenset[int]


@dataclass(frozen=True)
class FeatureGrid(ABC):
    """The levels of one feature. Level 0 is NULL."""

    feature: int
    encoding: Encoding
    codes: Integers
    """The codes that occur, ascending."""
    levels: Integers
    """The level of each."""

    is_ordered: ClassVar[bool]

    @cached_property
    def width(self) -> int:
        """How many levels there are."""
        return int(self.levels.max()) + 1

    def levels_of(self, codes: Integers) -> Integers:
        """The level of each of the given codes."""
        if self.codes[-1] > len(codes):
            return self.levels[np.searchsorted(self.codes, codes)]
        by_code = np.zeros(self.codes[-1] + 1, np.int64)
        by_code[self.codes] = self.levels
        return by_code[codes]

    def passing(self, levels: Collection[int]) -> Mask:
        """For each level, whether it is one of the given ones."""
        passes = np.zeros(self.width, bool)
        passes[list(levels)] = True
        return passes

    def is_opposite(self, levels: frozenset[int]) -> bool:
        """Whether the test for these levels names the values that fail it."""
        return False

    def lacks_a_bound(self, levels: frozenset[int]) -> bool:
        """Whether it has one bound, and could have another."""
        return False

    def halves(self, levels: frozenset[int]) -> list[frozenset[int]]:
        """If it has two bounds, the tests that have only one of them."""
        return []

    @abstractmethod
    def terms(self, levels: frozenset[int]) -> int:
        """How many bounds and values the test for these levels names."""

    @abstractmethod
    def log_choices(self, terms: int) -> float:
        """The logarithm of the number of different tests that have so many terms."""

    @abstractmethod
    def route_tests(self, levels: frozenset[int]) -> list[Test]:
        """The test for these levels as branches of routes, which a `Decoder` turns into a condition."""


@dataclass(frozen=True)
class ValueGrid(FeatureGrid):
    """A nominal feature. Each common value is a level, and the last level has all others, also new ones."""

    named: int
    """How many values have a level of their own."""

    is_ordered = False

    @cached_property
    def width(self) -> int:
        return self.unnamed + 1

    @property
    def unnamed(self) -> int:
        """The level of the values that no test can name."""
        return self.named + 1

    @property
    def has_opposites(self) -> bool:
        """Whether a test may also be for all but some values."""
        return not isinstance(self.encoding, OffScaleEncoding)

    def all_but(self, levels: Iterable[int]) -> frozenset[int]:
        """The other levels."""
        return frozenset(range(self.width)).difference(levels)

    def is_opposite(self, levels: frozenset[int]) -> bool:
        return self.unnamed in levels

    def terms(self, levels: frozenset[int]) -> int:
        return self.width - len(levels) if self.is_opposite(levels) else len(levels)

    def log_choices(self, terms: int) -> float:
        return math.log(max(math.comb(self.named, terms), 1))

    def route_tests(self, levels: frozenset[int]) -> list[Test]:
        is_opposite = self.is_opposite(levels)
        named = self.all_but(levels) if is_opposite else levels
        listed = dict.fromkeys(self.codes[self.passing(named - {MISSING})[self.levels]].tolist(), 0)
        return [(Route(self.feature, int(MISSING not in named), 1, listed=listed), int(is_opposite))]


@dataclass(frozen=True)
class RangeGrid(FeatureGrid):
    """An ordered or mixed feature. Its levels are ranges, in ascending order."""

    positions: Floats
    """The number that each code stands for."""
    placement: Placement | None

    is_ordered = True

    @cached_property
    def has_few_values(self) -> bool:
        """Whether each level is one whole number, which a test can name with one term."""
        return self.encoding.field.type is ValueType.INTEGER and len(self.codes) <= self.width

    def single_value(self, levels: frozenset[int]) -> str | None:
        """The whole number that these levels hold, if they hold just one."""
        if self.has_few_values and len(levels) == 1 and MISSING not in levels:
            return f"{self.positions[self.passing(levels)[self.levels]][0]:.0f}"
        return None

    def between(self, low: int | None, high: int | None, *, with_null: bool) -> frozenset[int]:
        """The levels from `low` to `high`, either of which may be open."""
        ranges = range(low or 1, self.width if high is None else high + 1)
        return frozenset([*ranges, MISSING] if with_null else ranges)

    def bounds(self, levels: frozenset[int]) -> tuple[int | None, int | None]:
        """The lowest and the highest of some ranges. Each is None at that end of the feature."""
        ranges = levels - {MISSING}
        low, high = min(ranges, default=1), max(ranges, default=self.width - 1)
        return (low if low > 1 else None), (high if high < self.width - 1 else None)

    def lacks_a_bound(self, levels: frozenset[int]) -> bool:
        return self.bounds(levels).count(None) == 1

    def halves(self, levels: frozenset[int]) -> list[frozenset[int]]:
        low, high = self.bounds(levels)
        ends = ((low, None), (None, high)) if low and high else ()
        return [self.between(*half, with_null=MISSING in levels) for half in ends]

    def terms(self, levels: frozenset[int]) -> int:
        if self.has_few_values and len(levels) == 1:
            return 1
        return max(sum(bound is not None for bound in self.bounds(levels)) + (MISSING in levels), 1)

    def log_choices(self, terms: int) -> float:
        return terms * math.log(max(min(self.width - 2, INDEPENDENT_CUTS), 1))

    def route_tests(self, levels: frozenset[int]) -> list[Test]:
        low, high = self.bounds(levels)
        if low is None and high is None:
            return [(Route(self.feature, missing=0, otherwise=1), int(MISSING not in levels))]
        cuts = [(self.cut_after(low - 1), 1)] if low else []
        cuts += [(self.cut_after(high), 0)] if high else []
        return [(replace(cut, missing=side if MISSING in levels else 1 - side), side) for cut, side in cuts]

    def cut_after(self, level: int) -> Route:
        """The route that parts a level from the next, with NULL below."""
        below, above = (np.flatnonzero(self.levels == side) for side in (level, level + 1))
        last = self.codes[below[self.positions[below].argmax()]]
        first = self.codes[above[self.positions[above].argmin()]]
        sides = int(last), int(first)
        cut = cut_between(self.feature, self.encoding, self.placement, sides, None)
        return cut if self.placement else rounded_cut(cut, self.encoding, sides)


Grid = dict[int, FeatureGrid]
"""The levels of each feature that is searched, in ascending order of the features."""


def grid_of(dataset: Dataset, features: Iterable[int], counts: Histogram, placements: Placements) -> Grid:
    """Lay a grid over some features, from the histogram of all rows."""
    grid: Grid = {}
    for feature in sorted(features):
        cells = counts.of(feature)
        rows = cells.sums.sum(axis=1).astype(float)
        encoding = dataset.features[feature]
        if isinstance(encoding, NominalEncoding):
            grid[feature] = _value_grid(feature, encoding, cells.codes, rows)
        else:
            grid[feature] = _range_grid(feature, encoding, cells.codes, rows, placements.get(feature))
    return grid


def _value_grid(feature: int, encoding: NominalEncoding, codes: Integers, rows: Floats) -> ValueGrid:
    nameable = np.flatnonzero((codes != MISSING) & (codes != encoding.rare))
    named = np.sort(nameable[np.argsort(-rows[nameable], kind="stable")[:NOMINAL_VALUES]])
    levels = np.where(codes == MISSING, MISSING, len(named) + 1)
    levels[named] = np.arange(1, len(named) + 1)
    return ValueGrid(feature, encoding, codes, levels, len(named))


def _range_grid(
    feature: int, encoding: Encoding, codes: Integers, rows: Floats, placement: Placement | None
) -> RangeGrid:
    is_present = codes != MISSING
    positions = np.full(len(codes), -math.inf)
    if placement:
        positions[is_present] = placement.positions(codes[is_present])
    else:
        assert isinstance(encoding, OrderedEncoding)
        positions[is_present] = [encoding.middle(code) for code in codes[is_present].tolist()]
    different, place = np.unique(positions[is_present], return_inverse=True)
    thresholds = _thresholds(
        different, np.bincount(place, rows[is_present]).astype(float), encoding.field.type
    )
    levels = np.where(is_present, np.searchsorted(thresholds, positions) + 1, MISSING)
    return RangeGrid(feature, encoding, codes, levels, positions, placement)


def _thresholds(positions: Floats, rows: Floats, value_type: ValueType) -> Floats:
    """Where to cut between ascending positions: after each, or else at the roundest number in each block."""
    if len(positions) <= FEW_VALUES:
        return positions[:-1]
    # Half by rows and half by values, so that a long tail has cuts too.
    sizes = np.minimum(rows / rows.sum(), 1 / MOST_CUTS) + 1 / len(rows)
    ends = positions[[*block_starts(sizes, MOST_CUTS), len(positions) - 1]].tolist()
    rounded = _before_round_day if value_type.is_moment else _round_within
    return np.array([rounded(low, high) for low, high in pairwise(ends) if low < high])


def _before_round_day(low: float, high: float) -> float:
    """Between two moments, the last one before the roundest day starts."""
    if not math.isfinite(high - low):
        return low
    start = roundest_day(low / DAY_SECONDS + 1, high / DAY_SECONDS) * DAY_SECONDS
    return start - 1 if low < start - 1 < high else low


def _round_within(low: float, high: float) -> float:
    if not math.isfinite(high - low):
        return low
    return max(float(roundest(Decimal(repr(low)), Decimal(repr(high)))), low)
