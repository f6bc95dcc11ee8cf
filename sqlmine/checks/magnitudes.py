"""How large some numbers are, on a logarithmic scale, and whether their tails end as natural ones do."""

import math
import sys
from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import DETACHED_NATS
from sqlmine.base.stats import binomial_tail
from sqlmine.engines import Reader

BINS_PER_DECADE = 100
RARE = 0.05
"""The greatest share of the rows that may be odd. More are a part of what the column is."""
FEWEST_ROWS = 30
TROUGH = 2.0
"""A trough spans at least this factor."""
TROUGH_SHARE = 1 / 3
"""It holds at most this share of the rows of some span beyond it that is as wide."""
STEP_AT_ZERO = 5
"""Where a natural tail crosses zero, its density falls by less than this factor."""


@dataclass(frozen=True)
class Bins:
    """Narrow bins of positive numbers, in order."""

    first: Floats
    last: Floats
    """The number at either end of each bin."""
    rows: Floats

    @property
    def total(self) -> float:
        """The rows of all the bins."""
        return float(self.rows.sum())

    def __getitem__(self, part: slice) -> Self:
        ends = (self.last, self.first) if part.step == -1 else (self.first, self.last)
        return type(self)(ends[0][part], ends[1][part], self.rows[part])

    def at_rank(self, rows: float) -> float:
        """The number by which so many rows have come."""
        place = int(np.searchsorted(self.rows.cumsum(), rows))
        return float(self.last[min(place, len(self.rows) - 1)])

    def quantile(self, share: float) -> float:
        """The number by which this share of the rows has come."""
        return self.at_rank(share * self.total)

    @property
    def spread(self) -> float:
        """The standard deviation of the numbers' logarithms."""
        logs = np.log(self.last)
        return math.sqrt(np.average((logs - np.average(logs, weights=self.rows)) ** 2, weights=self.rows))

    def up_to(self, number: float) -> float:
        """The rows of ascending bins that start no later than a number."""
        return float(self.rows[self.first <= number].sum())

    def detached(self) -> int | None:
        """The first of the last bins, if a trough that the tail before it would not leave sets them apart."""
        if self.total < FEWEST_ROWS:
            return None
        starts, ends = (np.abs(np.log(end / self.first[0])) for end in (self.first, self.last))
        beyond = self.total - self.rows.cumsum()
        rows_in_span = beyond + self.rows - beyond[np.searchsorted(starts, starts + math.log(TROUGH)) - 1]
        best, best_nats = None, DETACHED_NATS
        # A trough would lie between the bins `inner` and `outer`.
        for inner in np.flatnonzero((beyond > 0) & (beyond <= 2 * RARE * self.total)).tolist():
            outer = int(np.searchsorted(starts, ends[inner] + math.log(TROUGH)))
            if outer == len(starts):
                break
            in_trough = beyond[inner] - beyond[outer - 1]
            if in_trough > TROUGH_SHARE * rows_in_span[outer:].max() or beyond[outer - 1] > RARE * self.total:
                continue
            stopping = 1 - math.exp(-(starts[outer] - ends[inner]) / _tail_length(ends, beyond, inner))
            chance = binomial_tail(int(in_trough), int(beyond[inner]), stopping)
            if (nats := -math.log(max(chance, sys.float_info.min))) > best_nats:
                gaps = starts[inner + 1 : outer + 1] - ends[inner:outer]
                best, best_nats = inner + 1 + int(gaps.argmax()), nats
        return best


def _tail_length(logs: Floats, beyond: Floats, last: int) -> float:
    """Hill's estimate, from the bins before `last`, of the distance over which a tail thins e-fold."""
    rows_before = beyond[last] + max(FEWEST_ROWS, beyond[last])
    first = max(int(np.searchsorted(-beyond, -rows_before)) - 1, 0)
    covered = beyond[first:last] @ np.diff(logs[first : last + 1])
    return max(float(covered / max(beyond[first] - beyond[last], 1)), 0.1 / BINS_PER_DECADE)


@dataclass(frozen=True)
class Magnitudes:
    """The finite values of an expression: the sizes of the negative and of the positive, and the zeros."""

    negative: Bins
    positive: Bins
    zeros: int

    @classmethod
    def of(cls, engine: Reader, number: str, relation: str) -> Self:
        """Count a double over a relation of DuckDB."""
        rows = engine.rows(
            f"SELECT sign(x), min(abs(x)), max(abs(x)), COUNT(*) FROM (SELECT {number} AS x FROM {relation})"
            " WHERE isfinite(x)"
            f" GROUP BY sign(x), floor(log10(nullif(abs(x), 0)) * {BINS_PER_DECADE}) ORDER BY 2"
        )
        signs, *figures = np.array(rows, float).reshape(-1, 4).T
        negative, zero, positive = (
            Bins(*(figure[signs == sign] for figure in figures)) for sign in (-1, 0, 1)
        )
        return cls(negative, positive, int(zero.total))

    @property
    def total(self) -> float:
        """All the rows."""
        return self.negative.total + self.zeros + self.positive.total

    def mirrored(self) -> Self:
        """The same numbers with the other sign."""
        return type(self)(self.positive, self.negative, self.zeros)

    def has_few_negatives(self, share: float) -> bool:
        """Whether some are negative, but no more than this share of those that have a sign."""
        return self.total >= FEWEST_ROWS and 0 < self.negative.total <= share * (self.total - self.zeros)

    def tail_reaches_zero(self) -> bool:
        """Whether the other numbers come as near to zero as the negative ones do."""
        nearby = self.zeros + self.positive.up_to(2 * self.negative.quantile(0.5))
        return nearby >= self.negative.total / 2

    def may_be_tail(self) -> bool:
        """Whether the negative numbers could be the others' tail. Mistakes would make a step at zero."""
        negatives = self.negative.total
        # A light tail is short, so few of the others are as small.
        if self.zeros + self.positive.up_to(self.negative.quantile(0.5)) < STEP_AT_ZERO * (negatives + 2):
            return True
        # A heavy one is about as dense on both sides of zero.
        reach = self.positive.at_rank(max(negatives, STEP_AT_ZERO))
        return STEP_AT_ZERO * self.negative.up_to(reach) >= self.positive.up_to(reach)
