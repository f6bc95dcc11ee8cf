"""Fitting the unit scale of a hedge algebra to the numbers of a mixed column (Lan 2.4.3 and 3.2.2).

The thesis's text for these steps is not available: they are reconstructions from its stated aims.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import OUTLYING_WORD_LEVEL
from sqlmine.base.stats import g_statistic, is_significant, total_entropy
from sqlmine.hedges import HIGH, LOW, HedgeAlgebra, Interval, Word
from sqlmine.hedges.language import StatedScale

TAIL_SHARES = (0.02, 0.05, 0.1, 0.2, 0.4)
FEWEST_IN_TAIL = 5
NEUTRAL_POINTS = (0.3, 0.4, 0.5, 0.6, 0.7)
ALPHAS = (0.3, 0.5, 0.7)
SMOOTHING_ROWS = 2.0
SEARCH_BITS = 6.0
"""A scale replaces the one by frequency only if it saves this many bits, since it is the best of many."""


@dataclass(frozen=True)
class TermCounts:
    """A training set's rows by class, for each of a column's numbers and words."""

    extent: Interval
    """The range of the numbers, and of the ends of written ranges."""
    numbers: Floats
    """Ascending."""
    number_rows: Floats
    word_rows: Mapping[Word, Floats]

    @cached_property
    def _running(self) -> Floats:
        return np.concatenate([np.zeros((1, self.number_rows.shape[1])), self.number_rows.cumsum(axis=0)])

    def rows_within(self, low: float, high: float) -> Floats:
        """The rows whose number is in a closed interval, or else at the numbers beside it."""
        start = bisect_left(self.numbers, low)
        end = bisect_right(self.numbers, high)
        if start == end:
            start, end = max(start - 1, 0), min(end + 1, len(self.numbers))
        within: Floats = self._running[end] - self._running[start]
        return within

    def quantile(self, share: float) -> float:
        """The least number that has this share of the rows at or below it."""
        sizes = self._running[1:].sum(axis=1)
        return float(self.numbers[min(np.searchsorted(sizes, share * sizes[-1]), len(sizes) - 1)])


@dataclass(frozen=True)
class ScaleFit:
    """An algebra, and a rising line through `knots` from its unit scale to the column's numbers."""

    algebra: HedgeAlgebra
    knots: Mapping[float, float]
    bands: Mapping[Word, Interval] = field(default_factory=dict)
    """Intervals that are known better than the line gives them."""

    def number(self, unit: float) -> float:
        """The column's number at a place on the unit scale."""
        return float(np.interp(unit, list(self.knots), list(self.knots.values())))

    def point(self, word: Word) -> float:
        """The number that a word stands for."""
        return self.number(self.algebra.point(word))

    def interval(self, word: Word) -> Interval:
        """The range of numbers that a word covers."""
        unit = self.algebra.interval(word)
        return self.bands.get(word) or Interval(self.number(unit.low), self.number(unit.high))


Fitter = Callable[[TermCounts, StatedScale], ScaleFit]


def linear_fit(counts: TermCounts, stated: StatedScale) -> ScaleFit:
    """Map the numbers to the part of the unit scale that outlier words leave, and extend that line."""
    algebra = stated.algebra or HedgeAlgebra()
    if stated.range:
        return _line(algebra, stated.range, 0, 1)
    return _line(algebra, counts.extent, *(_edge(counts, algebra, side) for side in (LOW, HIGH)))


def best_fit(counts: TermCounts, stated: StatedScale) -> ScaleFit:
    """The scale under which each word's class mix agrees best with that of the numbers in its interval."""
    if stated != StatedScale() or not (len(counts.numbers) and counts.word_rows):
        return linear_fit(counts, stated)
    usual = _by_frequency(counts)
    best = min(_alternatives(counts), key=lambda fit: _code_length(counts, fit))
    return best if _code_length(counts, best) + SEARCH_BITS < _code_length(counts, usual) else usual


def _line(algebra: HedgeAlgebra, numbers: Interval, left: float, right: float) -> ScaleFit:
    if not left < right:
        left, right = 0, 1
    slope = (numbers.width or 1.0) / (right - left)
    return ScaleFit(algebra, {0: numbers.low - left * slope, 1: numbers.low + (1 - left) * slope})


def _edge(counts: TermCounts, algebra: HedgeAlgebra, side: int) -> float:
    """Where on the unit scale the numbers end on one side: at the outlier words, if there are any."""
    edge = 1.0 if side == HIGH else 0.0
    for word in sorted(counts.word_rows, key=lambda word: -side * algebra.point(word)):
        if word.generator != side or _is_matched(counts, counts.word_rows[word], side):
            return side * max(side * edge, side * algebra.point(word))
        interval = algebra.interval(word)
        edge = interval.low if side == HIGH else interval.high
    return edge


def _is_matched(counts: TermCounts, rows: Floats, side: int) -> bool:
    """Whether some numbers at that end have about the class mix of a word's rows."""
    tails = [
        counts.rows_within(counts.quantile(1 - share), math.inf)
        if side == HIGH
        else counts.rows_within(-math.inf, counts.quantile(share))
        for share in (TAIL_SHARES if len(counts.numbers) else ())
    ]
    tails = [tail for tail in tails if tail.sum() >= FEWEST_IN_TAIL]
    return not tails or not all(_differ(rows, tail) for tail in tails)


def _differ(first: Floats, second: Floats) -> bool:
    classes = int(np.count_nonzero(first + second))
    return is_significant(float(g_statistic(first, second)), classes - 1, OUTLYING_WORD_LEVEL)


def _by_frequency(counts: TermCounts) -> ScaleFit:
    """If words stand for amounts of every size, their lowest fifth is the lowest fifth of the numbers."""
    algebra = HedgeAlgebra()
    words = sorted(counts.word_rows, key=algebra.point)
    if {LOW, HIGH} - {word.generator for word in words}:
        return _by_quantiles(counts, algebra)
    ends = np.cumsum([0, *(counts.word_rows[word].sum() for word in words)])
    shares = dict(zip(words, map(Interval, ends[:-1] / ends[-1], ends[1:] / ends[-1]), strict=True))
    knots = {algebra.point(word): counts.quantile(share.middle) for word, share in shares.items()}
    bands = {
        word: Interval(counts.quantile(share.low), counts.quantile(share.high))
        for word, share in shares.items()
    }
    return ScaleFit(algebra, {0: counts.extent.low, **knots, 1: counts.extent.high}, bands)


def _by_quantiles(counts: TermCounts, algebra: HedgeAlgebra) -> ScaleFit:
    return ScaleFit(algebra, {float(share): counts.quantile(share) for share in np.linspace(0, 1, 33)})


def _alternatives(counts: TermCounts) -> Iterator[ScaleFit]:
    for neutral, alpha in product(NEUTRAL_POINTS, ALPHAS):
        weak, strong = alpha / 2, (1 - alpha) / 2
        algebra = HedgeAlgebra(neutral, {"possibly": weak, "little": weak}, {"more": strong, "very": strong})
        yield _line(algebra, counts.extent, 0, 1)
        yield _by_quantiles(counts, algebra)
    yield linear_fit(counts, StatedScale())


def _code_length(counts: TermCounts, fit: ScaleFit) -> float:
    """The bits needed for the classes of the words' rows, knowing the numbers in their intervals."""
    overall = counts.number_rows.sum(axis=0) + 0.5
    prior = SMOOTHING_ROWS * overall / overall.sum()
    bits = 0.0
    for word, rows in counts.word_rows.items():
        interval = fit.interval(word)
        point = fit.point(word)
        if counts.extent.low <= point <= counts.extent.high:
            expected = counts.rows_within(interval.low, interval.high) + prior
            bits -= float(rows @ np.log2(expected / expected.sum()))
        else:
            # An outlier has no numbers to predict it, so its own class mix must be encoded.
            bits += float(total_entropy(rows)) + (len(rows) - 1) / 2 * math.log2(1 + rows.sum())
    return bits
