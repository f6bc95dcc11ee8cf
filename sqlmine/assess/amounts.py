"""Models of amounts on unseen rows: their errors, a verdict, and how wide `low` to `high` must be."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.assess.verdicts import Z, no_test_rows, ranking_estimate
from sqlmine.base.arrays import Floats, Integers
from sqlmine.data.plans import FoldPlan
from sqlmine.model.rules import COVERAGE, Forecast
from sqlmine.model.scores import AmountValidation, Estimate, Verdict

LEAST_R2 = 0.1
"""A model that explains less can at best rank."""
CONTRADICTED_Z = 3.0
"""The standard errors that a ranking needs where the model is further off than the mean is."""
UNTESTED_WIDENING = 0.5
"""About what calibration finds on the 12 tables of amounts."""
NARROWEST = 0.1
"""In widening, a leaf's range counts as at least this share of the mean range."""
DIGITS = 3
"""`low` and `high` are rounded to this many digits of their distance."""


@dataclass(frozen=True)
class LevelCells:
    """Cells of rows that share a leaf and a level of the amount, sorted by leaf and then by level."""

    leaf: Integers
    amounts: Floats
    """Shape (cells, 3): the least, the mean and the greatest amount of the level."""
    halves: Floats
    cases: Floats
    """Shape (cells, 2): the rows in the target's lower and upper half, by weight and as evidence."""

    @cached_property
    def weights(self) -> Floats:
        """The weight of each cell's rows."""
        weights: Floats = self.halves.sum(axis=1)
        return weights

    @property
    def means(self) -> Floats:
        """The mean amount of each cell's level."""
        return self.amounts[:, 1]


@dataclass(frozen=True)
class AmountTrial:
    """A model of an amount, with its training rows and its test rows by leaf."""

    predictions: Floats
    """Shape (leaves,)."""
    train: LevelCells
    test: LevelCells
    reliance: Mapping[str, float]

    @property
    def size(self) -> int:
        """The model's size: its leaves, or a scorecard's lines."""
        return len(self.predictions)

    @cached_property
    def ranges(self) -> tuple[Floats, Floats, Floats]:
        """By leaf: the ends of the range that holds COVERAGE of its training rows, and their error."""
        train = self.train
        by_leaf = []
        for leaf, prediction in enumerate(self.predictions):
            cells = slice(*np.searchsorted(train.leaf, [leaf, leaf + 1]))
            low, high = _central_range(train.amounts[cells], train.weights[cells])
            by_leaf.append((min(low, prediction), max(high, prediction), train.cases[cells].sum()))
        return _with_errors(*np.array(by_leaf).T)

    def forecasts(self, widening: float) -> list[Forecast]:
        """Each leaf's prediction and range, widened by `widening` errors within the training amounts."""
        lows, highs, errors = self.ranges
        least = self.train.amounts[:, 0].min()
        greatest = self.train.amounts[:, 2].max()
        lows = np.minimum(np.maximum(lows - widening * errors, least), self.predictions)
        highs = np.maximum(np.minimum(highs + widening * errors, greatest), self.predictions)
        return [
            _rounded(prediction, low, high)
            for prediction, low, high in zip(
                self.predictions.tolist(), lows.tolist(), highs.tolist(), strict=True
            )
        ]


@dataclass(frozen=True)
class BandedTrial(AmountTrial):
    """The trial of a scorecard for an amount.

    Its leaves are steps of the prediction, and those of one band share their residuals.
    """

    band_ends: Floats
    """The greatest prediction of each band but the last."""
    lines: int

    @property
    def size(self) -> int:
        return self.lines

    @cached_property
    def _residuals(self) -> tuple[Floats, Floats, Floats]:
        """By band: the ends of the range that holds COVERAGE of its training residuals, and their error."""
        train = self.train
        by_band = []
        predictions = self.predictions[train.leaf]
        residuals = train.amounts - predictions[:, None]
        bands = np.searchsorted(self.band_ends, predictions)
        for band in range(len(self.band_ends) + 1):
            cells = np.flatnonzero(bands == band)
            cells = cells[np.argsort(residuals[cells, 1], kind="stable")]
            low, high = _central_range(residuals[cells], train.weights[cells])
            by_band.append((min(low, 0), max(high, 0), train.cases[cells].sum()))
        return _with_errors(*np.array(by_band).T)

    @cached_property
    def ranges(self) -> tuple[Floats, Floats, Floats]:
        bands = np.searchsorted(self.band_ends, self.predictions)
        lows, highs, errors = (by_band[bands] for by_band in self._residuals)
        return self.predictions + lows, self.predictions + highs, errors

    def margins(self, widening: float) -> list[Forecast]:
        """Each band's forecast for a prediction of 0, widened by `widening` errors."""
        lows, highs, errors = (by_band.tolist() for by_band in self._residuals)
        return [
            _rounded(0, low - widening * error, high + widening * error)
            for low, high, error in zip(lows, highs, errors, strict=True)
        ]

    def forecasts(self, widening: float) -> list[Forecast]:
        margins = self.margins(widening)
        bands = np.searchsorted(self.band_ends, self.predictions)
        return [
            Forecast(*(prediction + margin for margin in margins[band]))
            for prediction, band in zip(self.predictions.tolist(), bands, strict=True)
        ]


def _central_range(amounts: Floats, weights: Floats) -> tuple[float, float]:
    """The range that holds COVERAGE of the weight of some cells.

    The cells are in ascending order, each with its least, mean and greatest amount.
    """
    upto = weights.cumsum() / weights.sum()
    first = int(np.searchsorted(upto, (1 - COVERAGE) / 2, "right"))
    # Where many rows tie at the low end, fewer are left out there, and more at the high end.
    left_out_below = upto[first - 1] if first else 0
    last = min(int(np.searchsorted(upto, left_out_below + COVERAGE - 1e-9)), len(upto) - 1)
    return amounts[first, 0], amounts[last, 2]


def _with_errors(lows: Floats, highs: Floats, cases: Floats) -> tuple[Floats, Floats, Floats]:
    widths = np.maximum(highs - lows, NARROWEST * np.average(highs - lows, weights=cases))
    return lows, highs, widths / np.sqrt(cases)


def _rounded(prediction: float, low: float, high: float) -> Forecast:
    """The forecast with its range rounded outwards, so that rows at the very ends stay inside."""
    if low < high:
        decimals = DIGITS - math.floor(math.log10(high - low))
        low = _rounded_down(low, decimals)
        high = -_rounded_down(-high, decimals) + 0.0
    return Forecast(prediction + 0.0, low, high)


def _rounded_down(number: float, decimals: int) -> float:
    nearest = round(number, decimals)
    return round(nearest - 10.0**-decimals, decimals) if nearest > number else nearest + 0.0


def calibrated_widening(trials: Sequence[AmountTrial]) -> float:
    """The least widening at which the ranges hold COVERAGE of the test rows: conformal prediction."""
    needed = []
    weights = [trial.test.weights for trial in trials]
    for trial in trials:
        lows, highs, errors = (by_leaf[trial.test.leaf] for by_leaf in trial.ranges)
        outside = np.maximum(lows - trial.test.means, trial.test.means - highs)
        needed.append(np.divide(outside, errors, out=np.zeros(len(outside)), where=errors > 0))
    if not any(map(np.any, weights)):
        return UNTESTED_WIDENING
    widening = np.quantile(
        np.concatenate(needed), COVERAGE, weights=np.concatenate(weights), method="inverted_cdf"
    )
    return max(float(widening), 0.0)


def validate_amounts(
    plan: FoldPlan, trials: Sequence[AmountTrial], widening: float
) -> AmountValidation | None:
    """Pool the trials' test rows into scores and a verdict. None if there are no trials."""
    if not trials:
        return None
    trials = [trial for trial in trials if trial.test.weights.any()]
    if not trials:
        raise no_test_rows()
    reliance: Counter[str] = Counter()
    for trial in trials:
        reliance.update(trial.reliance)
    rows = np.concatenate([_test_rows(trial, widening) for trial in trials], axis=1)
    weights, amounts, predictions, training_means, test_means, is_inside = rows
    independent = sum(trial.test.cases.sum(axis=0) for trial in trials) / plan.design_effect(reliance)

    def mean(values: Floats) -> float:
        return float(np.average(values, weights=weights))

    def error(values: Floats) -> float:
        return math.sqrt(mean((values - mean(values)) ** 2) / np.sum(independent))

    squared = (amounts - predictions) ** 2
    spread = (amounts - mean(amounts)) ** 2
    variance = mean(spread) or math.inf
    r2 = 1 - mean(squared) / variance if variance < math.inf else 0.0
    margin = Z * error(squared - (1 - r2) * spread) / variance
    # Each test set's own mean, since following the level of the past is no insight.
    saved = (amounts - test_means) ** 2 - squared
    area = ranking_estimate(list(map(_ranked, trials)), np.array(independent))
    ranking_margin = (area.value - area.low) * (1 if mean(saved) >= 0 else CONTRADICTED_Z / Z)
    verdict = Verdict.GUESSES
    if area.value - ranking_margin > 0.5 or mean(saved) > Z * error(saved):
        verdict = Verdict.PREDICTS if r2 >= LEAST_R2 else Verdict.RANKS
    return AmountValidation(
        method=plan.description,
        mean_leaves=sum(trial.size for trial in trials) / len(trials),
        group_by=plan.group_by,
        auc=area,
        verdict=verdict,
        fit=Estimate(*(round(number, 9) for number in (r2, r2 - margin, min(r2 + margin, 1.0)))),
        mae=mean(abs(amounts - predictions)),
        baseline_mae=mean(abs(amounts - training_means)),
        coverage=round(mean(is_inside), 9),
    )


def _test_rows(trial: AmountTrial, widening: float) -> Floats:
    """Describe each test cell, in an array of shape (6, cells).

    A cell has its weight, its amount, its prediction, the trial's training mean, its test mean, and whether
    the amount lies from `low` to `high`.
    """
    test = trial.test
    predictions, lows, highs = np.array(trial.forecasts(widening))[test.leaf].T
    means = (
        np.full(len(lows), np.average(cells.means, weights=cells.weights)) for cells in (trial.train, test)
    )
    is_inside = (lows <= test.means) & (test.means <= highs)
    return np.array([test.weights, test.means, predictions, *means, is_inside])


def _ranked(trial: AmountTrial) -> tuple[Floats, Floats]:
    """By leaf, the scores and the test rows of the lower and the upper half."""
    ranks = np.unique(trial.predictions, return_inverse=True)[1].astype(float)
    rows = np.zeros((len(ranks), 2))
    np.add.at(rows, trial.test.leaf, trial.test.halves)
    return np.stack([-ranks, ranks], axis=1), rows
