"""The merit of a conjunction: what it shows beyond the search that found it, for what it takes to read."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.limits import MOST_SEGMENT_TERMS
from sqlmine.data.grid import Grid, LevelTest
from sqlmine.objectives.contrasts import Contrast

PER_OPPOSITE = 0.9
"""Merit is multiplied by this for each test of all but some values."""
SLACK_NATS = 1.0
"""The choices of each test cost so much less than their number says: they overlap, and have no order."""


class Brevity(NamedTuple):
    """What merit is multiplied by for each test, and for each bound or value of a test beyond its first."""

    per_test: float
    per_further_term: float


USUAL_BREVITY = Brevity(0.95 * 0.96, 0.96)


class Price(NamedTuple):
    """What some tests cost. Each part is an array for many conjunctions, and adds up over their tests."""

    terms: Floats
    reading: Floats
    """The negative logarithm of what merit is multiplied by."""
    search_nats: Floats
    """The evidence that the best of all such conjunctions would have by chance, in independent rows."""
    related_nats: Floats
    """The same in these rows, in which each test pays by its own design effect."""


class Prices:
    """Prices the tests of a grid. `design_effects` says by feature how many rows are worth one case."""

    def __init__(self, grid: Grid, design_effects: Floats, brevity: Brevity = USUAL_BREVITY) -> None:
        self._grid = grid
        self._brevity = brevity
        self._design_effects = design_effects
        self._search_nats = np.zeros((len(design_effects), MOST_SEGMENT_TERMS + 1))
        for feature, levels in grid.items():
            choices = [
                math.log(len(grid)) + levels.log_choices(terms) for terms in range(MOST_SEGMENT_TERMS + 1)
            ]
            self._search_nats[feature] = np.maximum(np.array(choices) - SLACK_NATS, SLACK_NATS)

    def of_each(self, features: Integers, terms: Integers, is_opposite: Integers | bool) -> Floats:
        """The `Price` of single tests, in the shape (4, tests)."""
        per_test, per_further_term = map(math.log, self._brevity)
        reading = -per_test - (terms - 1) * per_further_term - is_opposite * math.log(PER_OPPOSITE)
        nats = self._search_nats[features, terms]
        return np.array([terms, reading, nats, nats * self._design_effects[features]])

    def of_all(self, tests: Iterable[LevelTest]) -> Floats:
        """The `Price` of one conjunction, in the shape (4,)."""
        described = [
            (feature, self._grid[feature].terms(levels), self._grid[feature].is_opposite(levels))
            for feature, levels in tests
        ]
        total: Floats = self.of_each(*np.array(described, np.int64).reshape(-1, 3).T).sum(axis=1)
        return total


def merit(
    contrast: Contrast, sums: Floats, whole: Floats, nats: Floats, price: Price, caution: int
) -> Floats:
    """The merit of rows with so much evidence. Where the search would give as much, it is their shortfall.

    The contrast's interest is multiplied by the share of the lift that chance could not give, to the power
    `caution`. So few rows give broad segments, and many rows give particular ones. Rows with nothing at
    stake have the merit -inf.
    """
    stands_out = (nats > 0) & (contrast.stake(sums, whole) > 0)
    nats = np.where(stands_out, nats, 1)
    left = nats - price.related_nats
    surely = np.maximum(1 - np.sqrt(price.search_nats / nats), 0) ** caution
    merits = contrast.interest(sums, whole, nats) * (left / nats) * surely * np.exp(-price.reading)
    return np.where(stands_out, as_score(np.where(left > 0, merits, left)), -np.inf)


def as_score(numbers: Floats) -> Floats:
    """The numbers in single precision, in which equal ones are equal wherever their sums were added up."""
    return numbers.astype(np.float32).astype(float)
