"""What makes a split of classes good."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.significance import BETWEEN_VALUES_STANDARD_ERRORS
from sqlmine.base.stats import TIE_DECIMALS, intraclass, log_loss, total_entropy
from sqlmine.data.class_weights import ClassWeights
from sqlmine.objectives.criteria import SHARP, Criterion

MEAN_GAIN_SLACK = 0.001
TWO_CLASS_POWER = 0.25
MANY_CLASS_POWER = 0.5
"""Of the split information. With many classes, a lopsided split that sets one apart saves later splits."""
ORDERINGS = 3
"""With more than two classes, values are ordered by the rate of each of this many commonest classes."""
SCORE_STEPS = 64
"""Scores are whole 64ths of a bit, so that the database adds them up exactly."""


@dataclass(frozen=True)
class GainRatio(Criterion):
    """C4.5's criterion, for sums that are the weights of classes. A prediction is the place of a class."""

    class_weights: ClassWeights

    def scale(self, totals: Floats) -> Floats:
        return self.class_weights(totals)

    def weight(self, sums: Floats) -> Floats:
        weights: Floats = sums.sum(axis=-1)
        return weights

    def impurity(self, sums: Floats) -> Floats:
        return total_entropy(sums)

    def prediction(self, sums: Floats) -> int:
        return int(sums.argmax())

    def loss(self, sums: Floats) -> float:
        return float(sums.sum() - sums.max())

    def estimates(self, sums: Floats) -> Floats:
        rates: Floats = sums / np.maximum(sums.sum(axis=-1, keepdims=True), 1e-300)
        return rates

    def bounded(self, estimates: Floats, least: Floats) -> Floats:
        return self.estimates(np.maximum(estimates, least))

    def held_out_loss(self, estimates: Floats, sums: Floats) -> Floats:
        return log_loss(estimates, sums)

    def log_likelihood_ratio(self, baseline_loss: float, loss: float, rows: float) -> float:
        return baseline_loss - loss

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
        return np.where(estimate.lower_bound(BETWEEN_VALUES_STANDARD_ERRORS) > 0, estimate.correlation, 0)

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


@dataclass(frozen=True)
class DampedGainRatio(GainRatio):
    """A criterion between the gain, which favours even splits, and the gain ratio, which favours lopsided."""

    classes: int

    def merit(self, gain: Floats, split_information: Floats) -> Floats:
        power = MANY_CLASS_POWER if self.classes > 2 else TWO_CLASS_POWER
        merit: Floats = np.where(gain > 0, gain / np.maximum(split_information, 1e-12) ** power, 0)
        return merit.round(TIE_DECIMALS)

    def cut_scores(self, sides: Integers, flanks: Integers, scale: Floats) -> Integers | None:
        """None also where the jump may be chance, since a round threshold is then as good."""
        may_be_chance = flanks.any(axis=1).all() and not self.differ(flanks * scale)
        return None if may_be_chance else super().cut_scores(sides, flanks, scale)


def _contrast(pair: Integers) -> float:
    """The L1 distance between two class distributions."""
    first, second = pair / pair.sum(axis=1, keepdims=True)
    return float(abs(first - second).sum())
