"""A scorecard on its training and test rows, which are grouped by their points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.amounts import AmountTarget
from sqlmine.data.class_weights import ClassWeights
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import FoldSplit
from sqlmine.data.trials import Part, Trial, fold_sums
from sqlmine.model.lines import DOUBLING_POINTS, MOST_POINTS, probability_at
from sqlmine.model.links import Odds, Total
from sqlmine.model.rules import Rule
from sqlmine.model.scorecards import bands_between
from sqlmine.objectives.amounts.trials import BandedTrial, LevelCells
from sqlmine.objectives.classes.outcomes import ClassOutcome
from sqlmine.search.scorecard.points import RoundedCard
from sqlmine.search.scorecard.shapes import FEWEST_ROWS
from sqlmine.search.tree.regressor import amount_cells

ROWS_PER_BAND, MOST_BANDS = 60, 8
"""For an amount: the training rows that earn a band of predictions, and the most bands."""
FEWEST_IN_BAND, LEAST_BAND_SHARE = 20, 0.01
"""For classes: the rows that a band needs, as a number and as a share of all."""
SCORE_STEPS = 4096
TOTAL_TOLERANCE = 0.002
"""The base is lowered if raising predictions to 0 adds more than this share to their total."""
BISECTIONS = 40
USUAL_RANGES, FINEST_SHARE = 4, 2.0**-28
"""The steps span the lines' reach, but at most so many usual ranges, and at least this share of the reach."""


@dataclass(frozen=True)
class ClassTrial:
    """A scorecard for two classes, with the rows on which it was trained and is tested."""

    card: RoundedCard
    split: FoldSplit
    label: int
    """The class that points speak for."""
    class_weights: ClassWeights

    @property
    def dataset(self) -> Dataset:
        """The coded rows."""
        return self.card.basis.dataset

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
        key, first = self.card.basis.score_key(*self.card.model, 0.25)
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
        return Trial(list(self.parts.values()), both, self.card.reliance, self.card.size)


def tested_amounts(
    card: RoundedCard, link: Total, amounts: AmountTarget, split: FoldSplit
) -> tuple[RoundedCard, BandedTrial]:
    """The card with a base at which its predictions keep their total, and its training and test rows."""
    scores, train, test = _scored_cells(card, link, amounts, split)
    weights = np.bincount(train.leaf, train.weights, len(scores)).astype(float)
    if not link.multiplies:
        base = card.lines[0].points
        card = card.with_base(base - _surplus(scores, weights, link))
        scores += card.lines[0].points - base
    predictions = link.expected(scores)
    ends = _band_ends(predictions[train.leaf], train, amounts)
    return card, BandedTrial(predictions, train, test, card.reliance, ends, card.size)


def _scored_cells(
    card: RoundedCard, link: Total, amounts: AmountTarget, split: FoldSplit
) -> tuple[Floats, LevelCells, LevelCells]:
    """The points of each step of them that has rows, and the training and test rows by those steps."""
    base = card.lines[0].points
    span = reach = card.basis.score_reach(*card.model) or abs(base) or 1
    if not link.multiplies:
        # A line for extreme rows reaches far, and must not make the steps too coarse for the usual ones.
        usual = amounts.spread.usual
        span = max(min(reach, USUAL_RANGES * (usual.high - usual.low)), reach * FINEST_SHARE)
    step = 2.0 ** math.ceil(math.log2(span / SCORE_STEPS))
    key, first = card.basis.score_key(*card.model, step)
    train, test = amount_cells(key, card.basis.dataset, amounts, split)
    keys = np.union1d(train.leaf, test.leaf)
    train, test = (replace(cells, leaf=np.searchsorted(keys, cells.leaf)) for cells in (train, test))
    # The middle of each step, unless all rows have the base.
    return (first + keys - 0.5) * step if card.size else np.full(len(keys), base), train, test


def _surplus(scores: Floats, weights: Floats, link: Total) -> float:
    """What each score must lose so that the predictions, which are not negative, have the scores' total."""
    total = weights @ scores
    if total <= 0 or weights @ link.expected(scores) <= (1 + TOTAL_TOLERANCE) * total:
        return 0.0
    low, high = 0.0, float(scores.max())
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if weights @ link.expected(scores - middle) > total else (low, middle)
    return low


def _band_ends(predicted: Floats, train: LevelCells, amounts: AmountTarget) -> Floats:
    """The greatest prediction of each band but the last, given that of each cell of training rows."""
    usual = amounts.spread.usual
    bands = min(max(int(train.cases.sum()) // ROWS_PER_BAND, 1), MOST_BANDS)
    ends = np.quantile(predicted, np.arange(1, bands) / bands, weights=train.weights, method="inverted_cdf")
    # Rows that are predicted to be extreme have margins of their own.
    for end, is_beyond in ((usual.low, predicted < usual.low), (usual.high, predicted > usual.high)):
        if train.cases[is_beyond].sum() >= FEWEST_ROWS and amounts.excess(train.means[is_beyond]).any():
            ends = np.append(ends, end)
    predicted_range = np.ptp(np.clip(predicted, *usual)) or np.ptp(predicted) or 1
    decimals = 1 - math.floor(math.log10(predicted_range))
    ends = np.unique(ends.round(decimals))
    used = np.unique(np.searchsorted(ends, predicted))
    band_ends: Floats = ends[used[:-1]] + 0.0
    return band_ends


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
    for band, conditions in enumerate(bands_between(ends, Odds.banded)):
        is_above = (ends[band - 1] >= threshold) if band else points[0] > threshold
        lifts = np.zeros(0)
        if unseen[band].any() and whole.all():
            lifts = unseen[band] / unseen[band].sum() / (whole / whole.sum())
        prediction = stored.label if is_above else 1 - stored.label
        outcome = ClassOutcome((), (), prediction, held_out_lifts=tuple(lifts.round(9).tolist()))
        bands.append(Rule(band + 1, conditions, outcome))
    return bands
