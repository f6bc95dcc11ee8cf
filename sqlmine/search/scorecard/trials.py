"""A scorecard on its training and test rows, which are grouped by their points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.additive import score_key
from sqlmine.data.amounts import AmountTarget
from sqlmine.data.class_weights import ClassWeights
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import FoldSplit
from sqlmine.data.trials import Part, Trial, fold_sums
from sqlmine.model.lines import DOUBLING_POINTS, MOST_POINTS, probability_at
from sqlmine.model.rules import Rule
from sqlmine.model.scorecards import bands_between
from sqlmine.objectives.amounts.trials import BandedTrial
from sqlmine.objectives.classes.outcomes import ClassOutcome
from sqlmine.search.scorecard.points import RoundedModel
from sqlmine.search.scorecard.proposals import FEWEST_ROWS
from sqlmine.search.tree.regressor import amount_cells

ROWS_PER_BAND, MOST_BANDS = 60, 8
"""For an amount: the training rows that earn a band of predictions, and the most bands."""
FEWEST_IN_BAND, LEAST_BAND_SHARE = 20, 0.01
"""For classes: the rows that a band needs, as a number and as a share of all."""
SCORE_STEPS = 4096
USUAL_RANGES, FINEST_SHARE = 4, 2.0**-28
"""The steps span the lines' reach, but at most so many usual ranges, and at least this share of the reach."""


@dataclass(frozen=True)
class ClassTrial:
    """A scorecard for two classes, with the rows on which it was trained and is tested."""

    card: RoundedModel
    dataset: Dataset
    split: FoldSplit
    label: int
    """The class that points speak for."""
    class_weights: ClassWeights

    @cached_property
    def threshold(self) -> int:
        """The points above which the class is predicted."""
        [rows] = self.dataset.sums((), self.split.train).values
        weights = self.class_weights(rows.astype(float))
        if not weights.all():
            return 0
        return round(DOUBLING_POINTS * math.log2(weights[1 - self.label] / weights[self.label]))

    @cached_property
    def parts(self) -> dict[float, Part]:
        """The rows' tallies and predictions by their points, which are rounded up to a quarter."""
        key, first = score_key(self.dataset, self.card.terms, self.card.coefficients, 0.25)
        values = (first + np.array(key.values)) * 0.25
        by_step = fold_sums(self.dataset, key, self.split.rows, self.split.is_test, self.dataset.class_target)
        return {
            points: Part(self.label if points > self.threshold else 1 - self.label, sums)
            for points, sums in zip(values.tolist(), by_step.values(), strict=True)
            if sums.train.any() or sums.test.any()
        }

    def trial(self) -> Trial:
        """The parts with their probabilities, and how far the scorecard relies on each column."""
        chances = np.array(list(map(probability_at, self.parts)))
        both = np.stack([1 - chances, chances] if self.label else [chances, 1 - chances], axis=1)
        return Trial(
            list(self.parts.values()), both, self.card.reliance(self.dataset), len(self.card.terms) - 1
        )


def amount_trial(
    card: RoundedModel, dataset: Dataset, amounts: AmountTarget, split: FoldSplit, least: float
) -> BandedTrial:
    """A scorecard's predictions of an amount, none below `least`, with their training and test rows."""
    usual = amounts.spread.usual
    reach = float(abs(card.coefficients[1:]).sum()) or abs(card.points[0]) or 1
    # A line for extreme rows reaches far, and must not make the steps too coarse for the usual ones.
    span = max(min(reach, USUAL_RANGES * (usual.high - usual.low)), reach * FINEST_SHARE)
    step = 2.0 ** math.ceil(math.log2(span / SCORE_STEPS))
    key, first = score_key(dataset, card.terms, card.coefficients, step)
    train, test = amount_cells(key, dataset, amounts, split)
    keys = np.union1d(train.leaf, test.leaf)
    train, test = (replace(cells, leaf=np.searchsorted(keys, cells.leaf)) for cells in (train, test))
    # The middle of each step, unless all rows have the base.
    predictions: Floats = (
        (first + keys - 0.5) * step if len(card.terms) > 1 else np.full(len(keys), card.points[0])
    )
    predictions = np.maximum(predictions, least)
    bands = min(max(int(train.cases.sum()) // ROWS_PER_BAND, 1), MOST_BANDS)
    predicted = predictions[train.leaf]
    ends = np.quantile(predicted, np.arange(1, bands) / bands, weights=train.weights, method="inverted_cdf")
    # Rows that are predicted to be extreme have margins of their own.
    for end, is_beyond in ((usual.low, predicted < usual.low), (usual.high, predicted > usual.high)):
        if train.cases[is_beyond].sum() >= FEWEST_ROWS and amounts.excess(train.means[is_beyond]).any():
            ends = np.append(ends, end)
    predicted_range = np.ptp(np.clip(predicted, *usual)) or np.ptp(predicted) or 1
    decimals = 1 - math.floor(math.log10(predicted_range))
    ends = np.unique(ends.round(decimals))
    used = np.unique(np.searchsorted(ends, predictions[train.leaf]))
    return BandedTrial(
        predictions, train, test, card.reliance(dataset), ends[used[:-1]] + 0.0, len(card.terms) - 1
    )


def class_bands(stored: ClassTrial, tested: Sequence[ClassTrial]) -> list[Rule]:
    """Bands of points that span whole doublings of the odds, each with enough rows.

    Their own rows are still to be counted.
    """
    points = np.array(list(stored.parts))
    threshold = stored.threshold
    rows = np.array([part.fold_sums.rows.sum() for part in stored.parts.values()])
    least = max(FEWEST_IN_BAND, LEAST_BAND_SHARE * rows.sum())
    ends = [threshold] if points[0] <= threshold < points[-1] else []
    for side in (-1, 1):
        inner = threshold
        for end in range(threshold, threshold + side * MOST_POINTS, side * DOUBLING_POINTS):
            is_beyond = points > end if side > 0 else points <= end
            is_in_band = ~is_beyond & ((points > inner) == (side > 0))
            if min(rows[is_beyond].sum(), rows[is_in_band].sum()) >= least:
                ends.append(end)
                inner = end
    ends.sort()
    unseen = np.zeros((len(ends) + 1, 2))
    for trial in tested:
        np.add.at(
            unseen,
            np.searchsorted(ends, list(trial.parts)),
            [part.fold_sums.test for part in trial.parts.values()],
        )
    [whole] = stored.dataset.sums(()).values
    bands = []
    for band, conditions in enumerate(bands_between(ends)):
        is_above = (ends[band - 1] >= threshold) if band else points[0] > threshold
        lifts = np.zeros(0)
        if unseen[band].any() and whole.all():
            lifts = unseen[band] / unseen[band].sum() / (whole / whole.sum())
        prediction = stored.label if is_above else 1 - stored.label
        outcome = ClassOutcome((), (), prediction, held_out_lifts=tuple(lifts.round(9).tolist()))
        bands.append(Rule(band + 1, conditions, outcome))
    return bands
