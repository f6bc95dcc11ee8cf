"""A variance that is itself only estimated."""

import math
from typing import NamedTuple

from sqlmine.base.arrays import Floats
from sqlmine.base.stats import student_reach

MOST_FREEDOM = 1e9
MOST_LEVERAGE = 0.8
"""A case pulls a fit towards itself by its share of the rows, which is taken to be at most this."""


class Variance(NamedTuple):
    """A variance, with the degrees of freedom of its estimate. By default it is known."""

    size: float
    freedom: float = MOST_FREEDOM

    def beyond(self, least: "Variance") -> "Variance":
        """The greater of the two. Only its excess over `least` is as uncertain as this (Satterthwaite)."""
        if self.size <= least.size:
            return least
        share = least.size / self.size
        return Variance(self.size, 1 / ((1 - share) ** 2 / self.freedom + share**2 / least.freedom))

    def scaled(self, factor: float) -> "Variance":
        """So many times as large."""
        return Variance(self.size * factor, self.freedom)

    @property
    def reach(self) -> float:
        """How far a 95% interval reaches to either side."""
        return student_reach(self.freedom) * math.sqrt(self.size)

    def nats(self, unit_nats: float) -> float:
        """What is left of the evidence that a known variance of 1 would give, as under Student's t."""
        return self.freedom / 2 * math.log1p(2 * unit_nats / self.size / self.freedom)


def of_cases(squares: float, fourth_powers: float, freedom: float) -> Variance:
    """A variance from the sums of powers of the cases' scores. A few heavy cases count for less than many."""
    equal_cases = 3 * squares**2 / fourth_powers if fourth_powers else freedom
    return Variance(float(squares), float(max(min(freedom, equal_cases), 1)))


def of_scores(scores: Floats, freedom: float) -> Variance:
    """The variance of a sum, from each case's score."""
    scale = float(abs(scores).max()) or 1.0  # so that fourth powers fit a double
    squares = (scores / scale) ** 2
    return of_cases(squares.sum(), float(squares @ squares), freedom).scaled(scale**2)


def of_shares(successes: Floats, trials: Floats) -> Variance:
    """The variance of a difference between shares of unrelated trials, even of none (Agresti and Caffo)."""
    shares = (successes + 1) / (trials + 2)
    return Variance(float((shares * (1 - shares) / (trials + 2)).sum()))
