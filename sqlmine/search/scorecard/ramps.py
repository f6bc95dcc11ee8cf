"""The best further ramp of one feature, beside the terms that it has."""

import math
from functools import cache
from itertools import combinations

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.data.additive import AdditiveTerm, Ramp
from sqlmine.data.encodings import MISSING
from sqlmine.data.grid import RangeGrid
from sqlmine.data.slopes import STEPS
from sqlmine.search.scorecard.quadratic import TINY, inflation, last_term_gain, net_gains
from sqlmine.search.scorecard.shapes import Shapes

NEAR_LEVELS = 4
"""A jump must show within so many levels on either side."""
KNOT_SHARE = 0.01
"""However strong an effect, a ramp with a knot must gain this share more than the straight one."""
LEAST_NEW = 1e-4
"""A ramp counts as having at least this share of its information to itself."""


class RampFinder:
    """Has the value of each ramp between two of a feature's knots, at each of its levels."""

    def __init__(self, shapes: Shapes, feature: int) -> None:
        basis = shapes.basis
        self._shapes = shapes
        self._grid = basis.grid[feature]
        self._ramps = [Ramp(feature, *ends) for ends in combinations(basis.slopes[feature].knots, 2)]
        self._lows, self._highs = np.array([(ramp.low, ramp.high) for ramp in self._ramps]).T
        self._ordinary = shapes.ordinary[feature]
        self._codes = codes = _level_codes(shapes, feature)
        self._values = np.array([basis.ramp_values(ramp, codes) for ramp in self._ramps])
        # A ramp with no value between its ends would be a step.
        low_codes, high_codes = (
            np.array(list(map(basis.slopes[feature].code, ends)))[:, None]
            for ends in (self._lows, self._highs)
        )
        self._is_gradual = ((low_codes + 1 < codes) & (codes < high_codes - 1)).any(axis=1)
        choices = np.array(list(map(shapes.ramp_choices, self._ramps)))
        self._penalties = shapes.line_penalty(choices) * shapes.design_effects[feature]
        self._discounts = np.where(choices > 0, 1 - KNOT_SHARE, 1)
        self._beside = cache(self._options_beside)

    def best(
        self, sums: Floats, own: tuple[AdditiveTerm, ...], direction: int, variance: float
    ) -> tuple[float, Ramp | None]:
        """The gain beyond its penalty of the best ramp, and that ramp.

        It bends one of the feature's `own` ramps, or lies where these are flat and goes in the `direction`.
        """
        places, is_bend, known = self._beside(own)
        if not len(places):
            return -math.inf, None
        gradients, curvatures, squares, _ = sums[: self._grid.width].T
        values = self._values[places]
        weighted = known * curvatures
        products = weighted @ known.T
        products.flat[:: len(known) + 1] += TINY * (1 + products[0, 0])
        new_values = values - np.linalg.solve(products, weighted @ values.T).T @ known
        scores = new_values @ gradients
        new_values *= new_values
        information = np.maximum(new_values @ curvatures, LEAST_NEW * (values**2 @ curvatures)) + TINY
        gains = scores**2 / information / variance * self._discounts[places]
        gains = net_gains(
            gains, inflation(variance, new_values @ squares, information), self._penalties[places]
        )
        gains[~is_bend & (scores * direction < 0)] = -math.inf
        best = int(gains.round(4).argmax())
        return float(gains[best]), self._ramps[places[best]]

    def jump_evidence(self, sums: Floats, last_below: int) -> float:
        """What a step after a level gains beside a straight line through the levels around it."""
        levels = [
            level
            for level in range(last_below + 1 - NEAR_LEVELS, last_below + 1 + NEAR_LEVELS)
            if level in self._ordinary
        ]
        along = self._codes[levels] - self._codes[last_below]
        terms = np.array([np.ones(len(levels)), along / max(np.ptp(along), 1), np.array(levels) > last_below])
        gradients, curvatures, *_ = sums[levels].T
        return last_term_gain((terms * curvatures) @ terms.T, terms @ gradients)

    def step_gain(self, sums: Floats, own: tuple[AdditiveTerm, ...], step: AdditiveTerm) -> float:
        """The squares that a step explains beside the feature's `own` terms."""
        *_, terms = self._beside((*own, step))
        gradients, curvatures, *_ = sums[: self._grid.width].T
        return last_term_gain((terms * curvatures) @ terms.T, terms @ gradients)

    def halving(self, ramp: Ramp) -> AdditiveTerm:
        """The step at which a ramp passes its mean."""
        values = self._values[self._ramps.index(ramp)]
        levels = np.array(sorted(self._ordinary))
        rows = self._shapes.basis.level_rows(ramp.feature)[levels]
        below = levels[:-1][values[levels[:-1]] <= np.average(values[levels], weights=rows)]
        return self._shapes.step(ramp.feature, int(below.max(initial=levels[0])))

    def _options_beside(self, own: tuple[AdditiveTerm, ...]) -> tuple[Integers, Mask, Floats]:
        """The places of the possible ramps; which are bends; and the base and the `own` terms by level."""
        is_free = self._is_gradual.copy()
        is_bend = np.zeros(len(self._ramps), bool)
        known = [np.ones(self._grid.width)]
        for term in own:
            if ramp := term.ramp:
                is_free &= (self._highs <= ramp.low) | (ramp.high <= self._lows)
                is_bend |= (self._lows == ramp.low) & (self._highs < ramp.high)
                known.append(self._values[self._ramps.index(ramp)])
            else:
                known.append(self._grid.passing(term.tests[0].levels).astype(float))
        places = np.flatnonzero(is_free | is_bend)
        return places, is_bend[places], np.array(known)


def _level_codes(shapes: Shapes, feature: int) -> Floats:
    """The mean code of a feature's units at each level. NULL and sentinels have MISSING."""
    basis = shapes.basis
    grid, slope = basis.grid[feature], basis.slopes[feature]
    assert isinstance(grid, RangeGrid)
    units = slope.units(grid.positions).clip(slope.knots[0], slope.knots[-1])
    codes = np.array(list(map(slope.code, units.tolist()))).clip(1, STEPS + 1)
    totals = np.bincount(grid.levels, codes * basis.code_rows[feature], grid.width)
    return np.where(
        grid.passing(shapes.ordinary[feature]), totals / np.maximum(basis.level_rows(feature), TINY), MISSING
    )
