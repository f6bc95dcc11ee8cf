"""Models of amounts on unseen rows: their errors, a verdict, and how wide `low` to `high` must be."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.arrays import Floats, Integers
from sqlmine.results.rules import COVERAGE, Forecast
from sqlmine.results.scores import AmountValidation, Estimate, Verdict
from sqlmine.validation.plans import FoldPlan
from sqlmine.validation.verdicts import Z, no_test_rows, ranking_estimate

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
    """Rows that share a leaf and a level, in that order."""

    leaf: Integers
    amounts: Floats
    """Shape (cells, 3): the least, the mean and the greatest amount of the level."""
    halves: Floats
    cases: Floats
    """Shape (cells, 2): the rows in the target's lower and upper half, by weight and as evidence."""

    @cached_property
    def weights(self) -> Floats:
        weights: Floats = self.halves.sum(axis=1)
        return weights

    @property
    def means(self) -> Floats:
        return self.amounts[:, 1]


@dataclass(frozen=True)
class AmountTrial:
    predictions: Floats
    """Shape (leaves,)."""
    train: LevelCells
    test: LevelCells
    reliance: Mapping[str, float]

    @property
    def size(self) -> int:
        return len(self.predictions)

    @cached_property
    def ranges(self) -> tuple[Floats, Floats, Floats]:
        """By leaf: the ends of the range that holds COVERAGE of its training rows, and their error."""
        train, found = self.train, []
        for leaf, prediction in enumerate(self.predictions):
            own = slice(*np.searchsorted(train.leaf, [leaf, leaf + 1]))
            low, high = _central_range(train.amounts[own], train.weights[own])
            found.append((min(low, prediction), max(high, prediction), train.cases[own].sum()))
        return _with_errors(*np.array(found).T)

    def forecasts(self, widening: float) -> list[Forecast]:
        lows, highs, errors = self.ranges
        least, greatest = self.train.amounts[:, 0].min(), self.train.amounts[:, 2].max()
        lows = np.minimum(np.maximum(lows - widening * errors, least), self.predictions)
        highs = np.maximum(np.minimum(highs + widening * errors, greatest), self.predictions)
        return [
            _rounded(*one)
            for one in zip(self.predictions.tolist(), lows.tolist(), highs.tolist(), strict=True)
        ]


@dataclass(frozen=True)
class BandedTrial(AmountTrial):
    """Of a scorecard. Its leaves are steps of the prediction, and those of one band share their residuals."""

    band_ends: Floats
    """The greatest prediction of each band but the last."""
    lines: int

    @property
    def size(self) -> int:
        return self.lines

    @cached_property
    def _residuals(self) -> tuple[Floats, Floats, Floats]:
        """As `ranges`, but by band and less the prediction."""
        train, found = self.train, []
        predictions = self.predictions[train.leaf]
        residuals, bands = train.amounts - predictions[:, None], np.searchsorted(self.band_ends, predictions)
        for band in range(len(self.band_ends) + 1):
            own = np.flatnonzero(bands == band)
            own = own[np.argsort(residuals[own, 1], kind="stable")]
            low, high = _central_range(residuals[own], train.weights[own])
            found.append((min(low, 0), max(high, 0), train.cases[own].sum()))
        return _with_errors(*np.array(found).T)

    @cached_property
    def ranges(self) -> tuple[Floats, Floats, Floats]:
        lows, highs, errors = (
            one[np.searchsorted(self.band_ends, self.predictions)] for one in self._residuals
        )
        return self.predictions + lows, self.predictions + highs, errors

    def margins(self, widening: float) -> list[Forecast]:
        """By band, for a prediction of 0."""
        lows, highs, errors = (one.tolist() for one in self._residuals)
        return [
            _rounded(0, low - widening * error, high + widening * error)
            for low, high, error in zip(lows, highs, errors, strict=True)
        ]

    def forecasts(self, widening: float) -> list[Forecast]:
        margins, bands = self.margins(widening), np.searchsorted(self.band_ends, self.predictions)
        return [
            Forecast(*(own + one for one in margins[band]))
            for own, band in zip(self.predictions.tolist(), bands, strict=True)
        ]


def _central_range(amounts: Floats, weights: Floats) -> tuple[float, float]:
    """It holds COVERAGE of some cells in ascending order, each with its least, mean and greatest amount."""
    upto = weights.cumsum() / weights.sum()
    first = int(np.searchsorted(upto, (1 - COVERAGE) / 2, "right"))
    # Where many rows tie at the low end, fewer are left out there, and more at the high end.
    last = min(int(np.searchsorted(upto, (upto[first - 1] if first else 0) + COVERAGE - 1e-9)), len(upto) - 1)
    return amounts[first, 0], amounts[last, 2]


def _with_errors(lows: Floats, highs: Floats, cases: Floats) -> tuple[Floats, Floats, Floats]:
    widths = np.maximum(highs - lows, NARROWEST * np.average(highs - lows, weights=cases))
    return lows, highs, widths / np.sqrt(cases)


def _rounded(prediction: float, low: float, high: float) -> Forecast:
    """Outwards, so that rows at the very ends stay inside."""
    if low < high:
        decimals = DIGITS - math.floor(math.log10(high - low))
        low, high = _rounded_down(low, decimals), -_rounded_down(-high, decimals) + 0.0
    return Forecast(prediction + 0.0, low, high)


def _rounded_down(number: float, decimals: int) -> float:
    nearest = round(number, decimals)
    return round(nearest - 10.0**-decimals, decimals) if nearest > number else nearest + 0.0


def calibrated_widening(trials: Sequence[AmountTrial]) -> float:
    """The least widening at which the ranges hold COVERAGE of the test rows: conformal prediction."""
    needed, weights = [], [trial.test.weights for trial in trials]
    for trial in trials:
        lows, highs, errors = (one[trial.test.leaf] for one in trial.ranges)
        outside = np.maximum(lows - trial.test.means, trial.test.means - highs)
        needed.append(np.divide(outside, errors, out=np.zeros(len(outside)), where=errors > 0))
    if not any(map(np.any, weights)):
        return UNTESTED_WIDENING
    found = np.quantile(
        np.concatenate(needed), COVERAGE, weights=np.concatenate(weights), method="inverted_cdf"
    )
    return max(float(found), 0.0)


def validate_amounts(
    plan: FoldPlan, trials: Sequence[AmountTrial], widening: float
) -> AmountValidation | None:
    if not trials:
        return None
    if not (trials := [trial for trial in trials if trial.test.weights.any()]):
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

    squared, spread = (amounts - predictions) ** 2, (amounts - mean(amounts)) ** 2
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
        fit=Estimate(*(round(one, 9) for one in (r2, r2 - margin, min(r2 + margin, 1.0)))),
        mae=mean(abs(amounts - predictions)),
        baseline_mae=mean(abs(amounts - training_means)),
        coverage=round(mean(is_inside), 9),
    )


def _test_rows(trial: AmountTrial, widening: float) -> Floats:
    test = trial.test
    predictions, lows, highs = np.array(trial.forecasts(widening))[test.leaf].T
    means = (np.full(len(lows), np.average(one.means, weights=one.weights)) for one in (trial.train, test))
    return np.array(
        [test.weights, test.means, predictions, *means, (lows <= test.means) & (test.means <= highs)]
    )


def _ranked(trial: AmountTrial) -> tuple[Floats, Floats]:
    """By leaf, the scores and the test rows of the lower and the upper half."""
    ranks = np.unique(trial.predictions, return_inverse=True)[1].astype(float)
    rows = np.zeros((len(ranks), 2))
    np.add.at(rows, trial.test.leaf, trial.test.halves)
    return np.stack([-ranks, ranks], axis=1), rows
