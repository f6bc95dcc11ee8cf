"""What makes a split of an amount good."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.significance import BETWEEN_VALUES_STANDARD_ERRORS
from sqlmine.objectives.criteria import SHARP, Criterion

WELCH_ALLOWANCE = 3
"""The evidence for a split of amounts is at most this many times what Welch's test gives."""
ROUNDING = 1 / 12
"""The variance of rounding an amount to its integer code."""


@dataclass(frozen=True)
class SquaredError(Criterion):
    """CART's criterion, for the sums of 1, y and y². A prediction is a mean."""

    fewest_rows = 4
    skill_given_up = 0.18
    skill_for_one_term = 0.06
    """Squared error rewards ever finer steps of one slope, which tell a reader nothing new."""

    def weight(self, sums: Floats) -> Floats:
        return sums[..., 0]

    def impurity(self, sums: Floats) -> Floats:
        weight, total, squares = np.moveaxis(sums, -1, 0)
        spread: Floats = np.maximum(squares - total**2 / np.maximum(weight, 1e-300), 0)
        return spread

    def gain(self, left: Floats, right: Floats, whole: Floats) -> Floats:
        """The likelihood ratio of normal errors, but no more than Welch's test bears out.

        A side's own variance grows with an outlier as fast as its mean does, so one huge row proves nothing.
        """
        sizes = [np.maximum(side[..., 0], 1e-9) for side in (left, right)]
        spreads = [
            self.impurity(side) + ROUNDING * size for side, size in zip((left, right), sizes, strict=True)
        ]
        gap = (left[..., 1] / sizes[0] - right[..., 1] / sizes[1]) ** 2
        rows = sizes[0] + sizes[1]
        ratio = rows / 2 * np.log2(1 + gap * sizes[0] * sizes[1] / rows / (spreads[0] + spreads[1]))
        error = sum(
            spread / (size * np.maximum(size - 1, 1e-9)) for spread, size in zip(spreads, sizes, strict=True)
        )
        bits: Floats = np.minimum(ratio, WELCH_ALLOWANCE * gap / error / (2 * math.log(2)))
        return bits

    def worth(self, sides: Floats, bits: float) -> float:
        whole = self.impurity(sides.sum(axis=0))
        removed = whole - self.impurity(sides).sum()
        return float(removed * min(bits / self.gain(sides[0], sides[1], whole), 1))

    def prediction(self, sums: Floats) -> float:
        return float(sums[1] / (sums[0] or 1))

    def loss(self, sums: Floats) -> float:
        return float(self.impurity(sums))

    def estimates(self, sums: Floats) -> Floats:
        means: Floats = sums[..., 1:2] / np.maximum(sums[..., :1], 1e-300)
        return means

    def held_out_loss(self, estimates: Floats, sums: Floats) -> Floats:
        gaps = (estimates - self.estimates(sums))[..., 0]
        loss: Floats = self.impurity(sums) + sums[..., 0] * (gaps**2 + ROUNDING)
        return loss

    def log_likelihood_ratio(self, baseline_loss: float, loss: float, rows: float) -> float:
        """The ratio for normal errors."""
        return rows / 2 * math.log(baseline_loss / loss)

    def orderings(self, sums: Integers, totals: Integers, run: Integers) -> Iterator[Floats]:
        yield sums[:, 1] / np.maximum(sums[:, 0], 1)

    def between_share(self, sums: Floats, starts: Integers) -> Floats:
        """The share by a one-way analysis of variance.

        It must beat chance without the value that adds most, which may be one huge row.
        """
        totals = np.add.reduceat(sums, starts)
        lengths = np.diff(starts, append=len(sums))
        rows = totals[:, 0]
        sizes = sums[:, 0]
        variance = np.maximum(self.impurity(totals) / rows, ROUNDING)
        gaps = sums[:, 1] / sizes - np.repeat(totals[:, 1] / rows, lengths)
        # The products of the residuals of different rows: a row's own square says nothing about its value.
        products = (sizes - 1) * gaps**2 - self.impurity(sums) / sizes
        products = np.where(sizes > 1, products, 0)
        most = variance * np.maximum(np.add.reduceat(np.maximum(sizes - 1, 0), starts), 1e-9)
        between = np.add.reduceat(products, starts)
        largest = np.maximum.reduceat(products, starts)
        error = variance * np.sqrt(2 * np.add.reduceat(np.maximum(1 - 1 / sizes, 0), starts))
        beats_chance = between - largest > BETWEEN_VALUES_STANDARD_ERRORS * error
        return np.where(beats_chance, np.clip(between / most, 0, 1), 0).round(6)

    def cut_scores(self, sides: Integers, flanks: Integers, scale: Floats) -> Integers | None:
        """Scores by which a row belongs to the side whose mean is nearer."""
        below, above = sides[:, 1] / sides[:, 0]
        if flanks[:, 0].all():
            jump = abs(np.diff(flanks[:, 1] / flanks[:, 0])[0])
            if jump < SHARP * abs(above - below) or not self.differ(flanks * scale):
                return None
        sign = 1 if below > above else -1
        return np.array([-sign * round(below + above), 2 * sign, 0])
