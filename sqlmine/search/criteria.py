"""What makes a split good and what a leaf predicts, as pure functions of a target's sums."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.stats import TIE_DECIMALS, intraclass, total_entropy
from sqlmine.data.class_weights import ClassWeights

MEAN_GAIN_SLACK = 0.001
INFORMATION_POWER = 0.75
"""Tuned on the 22 UCI tables."""
ERRORS_ABOVE_ZERO = 3
"""The variance between a feature's values counts as none unless it is this many standard errors."""
ORDERINGS = 3
"""With more than two classes, values are ordered by the rate of each of this many commonest classes."""
SHARP = 0.5
"""A cut is sharp if the bins around it differ by this share of what its whole sides do."""
WELCH_ALLOWANCE = 3
"""The evidence for a split of amounts is at most this many times what Welch's test gives."""
EXCESS_ERRORS = 2
"""Some rows get more of the extreme amounts than the others only if that is so many standard errors."""
ROUNDING = 1 / 12
"""The variance of rounding an amount to its integer code."""
SCORE_STEPS = 64
"""Scores are whole 64ths of a bit, so that the database adds them up exactly."""


class Criterion(ABC):
    """How sums are judged: the impurity of rows, the merit of a split, and a leaf's prediction.

    Sums have shape (..., k), as the `Target` lays them out. Floats have been multiplied by `scale`.
    """

    def scale(self, totals: Floats) -> Floats:
        """A factor for each sum, such as a class weight, from a training set's totals. Shape (k,)."""
        return np.ones(len(totals))

    @abstractmethod
    def impurity(self, sums: Floats) -> Floats:
        """The total impurity of the rows: their mean impurity times their weight."""

    def gain(self, left: Floats, right: Floats, whole: Floats) -> Floats:
        """The evidence in bits for parting two sides, whose rows together have the impurity `whole`."""
        return whole - self.impurity(left) - self.impurity(right)

    @abstractmethod
    def prediction(self, sums: Floats) -> float:
        """What a leaf with these sums, of shape (k,), predicts."""

    @abstractmethod
    def loss(self, sums: Floats) -> float:
        """The total loss of a leaf's prediction on the leaf's own rows."""

    @abstractmethod
    def orderings(self, sums: Integers, totals: Integers, run: Integers) -> Iterator[Floats]:
        """Sort keys for a nominal feature's values, such that a good subset is a cut in one of the orders.

        `sums` has a row for each value, and `totals[run]` gives the sums of each value's node.
        """

    def distance(self, sums: Floats, others: Floats) -> Floats:
        """How far the rates or means of sums of shape (n, k) are from those of others, of shape (k,)."""
        return np.array([abs(self.prediction(row) - self.prediction(others)) for row in sums])

    def between_share(self, sums: Floats, starts: Integers) -> Floats:
        """For runs of a feature's values, the share of the variance that lies between them.

        `sums` are in independent rows and unscaled, with a row for each value. The runs begin at `starts`.
        """
        return np.ones(len(starts))

    def merit(self, gain: Floats, split_information: Floats) -> Floats:
        """How good each split is, in shape (nodes, features).

        A node takes the split of highest merit, if that is above zero.
        """
        return gain

    def cut_scores(self, sides: Integers, flanks: Integers, scale: Floats) -> Integers | None:
        """The `CutRange.scores` by which to move a cut between bins to an exact value; None to leave it.

        `sides` has the sums below and above the cut, and `flanks` those of a few bins on each side.
        """
        return None


@dataclass(frozen=True)
class GainRatio(Criterion):
    """C4.5's criterion, for sums that are the weights of classes. A prediction is the place of a class."""

    class_weights: ClassWeights

    def scale(self, totals: Floats) -> Floats:
        return self.class_weights(totals)

    def impurity(self, sums: Floats) -> Floats:
        return total_entropy(sums)

    def prediction(self, sums: Floats) -> int:
        return int(sums.argmax())

    def loss(self, sums: Floats) -> float:
        return float(sums.sum() - sums.max())

    def orderings(self, sums: Integers, totals: Integers, run: Integers) -> Iterator[Floats]:
        commonest = np.argsort(-totals, axis=1, kind="stable")
        classes = sums.shape[1]
        for place in range(1 if classes == 2 else min(classes, ORDERINGS)):
            yield sums[np.arange(len(sums)), commonest[run, place]] / sums.sum(axis=1)

    def distance(self, sums: Floats, others: Floats) -> Floats:
        distance: Floats = abs(sums / sums.sum(axis=-1, keepdims=True) - others / others.sum()).sum(axis=-1)
        return distance

    def between_share(self, sums: Floats, starts: Integers) -> Floats:
        estimate = intraclass(sums, starts)
        return np.where(estimate.lower_bound(ERRORS_ABOVE_ZERO) > 0, estimate.correlation, 0)

    def merit(self, gain: Floats, split_information: Floats) -> Floats:
        """The gain ratio, among the splits with at least the mean gain."""
        valid = np.isfinite(gain)
        mean = np.where(valid, gain, 0).sum(axis=1) / np.maximum(valid.sum(axis=1), 1)
        ratio: Floats = np.where(gain >= mean[:, None] - MEAN_GAIN_SLACK, gain / split_information, 0)
        return ratio.round(TIE_DECIMALS)

    def cut_scores(self, sides: Integers, flanks: Integers, scale: Floats) -> Integers | None:
        """Each class's log-likelihood ratio. Where the classes part cleanly, the likeliest cut is exact."""
        if flanks.any(axis=1).all() and _contrast(flanks) < SHARP * _contrast(sides):
            return None  # the class mix only drifts here, so no place in a bin is much better than another
        smoothed = sides * scale + 0.5
        below, above = smoothed / smoothed.sum(axis=1, keepdims=True)
        scores: Floats = SCORE_STEPS * scale / scale.max() * np.log2(below / above)
        return scores.round().astype(np.int64)


class DampedGainRatio(GainRatio):
    """A criterion between the gain, which favours even splits, and the gain ratio, which favours lopsided."""

    def merit(self, gain: Floats, split_information: Floats) -> Floats:
        merit: Floats = np.where(
            gain > 0, gain / np.maximum(split_information, 1e-12) ** INFORMATION_POWER, 0
        )
        return merit.round(TIE_DECIMALS)


@dataclass(frozen=True)
class SquaredError(Criterion):
    """CART's criterion, for the sums of 1, y and y². A prediction is a mean."""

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

    def prediction(self, sums: Floats) -> float:
        return float(sums[1] / (sums[0] or 1))

    def loss(self, sums: Floats) -> float:
        return float(self.impurity(sums))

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
        beats_chance = between - largest > ERRORS_ABOVE_ZERO * error
        return np.where(beats_chance, np.clip(between / most, 0, 1), 0).round(6)

    def cut_scores(self, sides: Integers, flanks: Integers, scale: Floats) -> Integers | None:
        """Scores by which a row belongs to the side whose mean is nearer."""
        below, above = sides[:, 1] / sides[:, 0]
        if flanks[:, 0].all() and abs(np.diff(flanks[:, 1] / flanks[:, 0])[0]) < SHARP * abs(above - below):
            return None
        sign = 1 if below > above else -1
        return np.array([-sign * round(below + above), 2 * sign, 0])


def _contrast(pair: Integers) -> float:
    """The L1 distance between two class distributions."""
    first, second = pair / pair.sum(axis=1, keepdims=True)
    return float(abs(first - second).sum())
