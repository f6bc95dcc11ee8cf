"""A model of an amount with its training and test rows, and how wide `low` to `high` must be."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.data.plans import FoldPlan
from sqlmine.objectives.amounts.outcomes import COVERAGE, Forecast
from sqlmine.objectives.scores import next_period_margin

NARROWEST = 0.1
"""In widening, a leaf's range counts as at least this share of the mean range."""
RANGE_DIGITS = 3
"""`low` and `high` are rounded to this many digits of their distance."""


@dataclass(frozen=True)
class Widening:
    """How much further than in training `low` and `high` must reach, to hold unseen rows."""

    error_factor: float = 0.0
    """For chance, in the errors of each range."""
    drift: float = 0.0
    """For a level that moves with time, as an amount."""

    def of(self, errors: Floats) -> Floats:
        """What is added to each end of the ranges that have these errors."""
        return self.error_factor * errors + self.drift


UNTESTED_WIDENING = Widening(error_factor=0.5)
"""About what calibration finds on the 12 tables of amounts."""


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

    def in_one_leaf(self) -> "LevelCells":
        """The same cells, as those of a single leaf."""
        order = np.argsort(self.means, kind="stable")
        return LevelCells(
            np.zeros_like(self.leaf), self.amounts[order], self.halves[order], self.cases[order]
        )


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

    def as_constant(self) -> "AmountTrial":
        """The trial of a model that predicts the training rows' mean for the same rows."""
        mean = np.average(self.train.means, weights=self.train.weights)
        return AmountTrial(np.array([mean]), self.train.in_one_leaf(), self.test.in_one_leaf(), {})

    @cached_property
    def ranges(self) -> tuple[Floats, Floats, Floats]:
        """By leaf: the ends of the range that holds COVERAGE of its training rows, and their error."""
        by_leaf = []
        for leaf, prediction in enumerate(self.predictions):
            cells = slice(*np.searchsorted(self.train.leaf, [leaf, leaf + 1]))
            train = self.train
            if cells.start == cells.stop:  # a leaf for new values, which could be like any
                train, cells = train.in_one_leaf(), slice(None)
            low, high = _central_range(train.amounts[cells], train.weights[cells])
            by_leaf.append((min(low, prediction), max(high, prediction), train.cases[cells].sum()))
        return _with_errors(*np.array(by_leaf).T)

    def forecasts(self, widening: Widening) -> list[Forecast]:
        """Each leaf's prediction and range. Without drift, no range leaves the training amounts."""
        lows, highs, errors = self.ranges
        least = self.train.amounts[:, 0].min()
        greatest = self.train.amounts[:, 2].max()
        if widening.drift:
            least = 0 if least >= 0 else -math.inf
            greatest = math.inf
        lows = np.minimum(np.maximum(lows - widening.of(errors), least), self.predictions)
        highs = np.maximum(np.minimum(highs + widening.of(errors), greatest), self.predictions)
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

    def margins(self, widening: Widening) -> list[Forecast]:
        """Each band's widened forecast for a prediction of 0."""
        lows, highs, errors = self._residuals
        ends = (lows - widening.of(errors)).tolist(), (highs + widening.of(errors)).tolist()
        return [_rounded(0, low, high) for low, high in zip(*ends, strict=True)]

    def forecasts(self, widening: Widening) -> list[Forecast]:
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
        decimals = RANGE_DIGITS - math.floor(math.log10(high - low))
        low = _rounded_down(low, decimals)
        high = -_rounded_down(-high, decimals) + 0.0
    return Forecast(prediction + 0.0, low, high)


def _rounded_down(number: float, decimals: int) -> float:
    nearest = round(number, decimals)
    return round(nearest - 10.0**-decimals, decimals) if nearest > number else nearest + 0.0


def tested_periods(plan: FoldPlan, trials: Sequence[AmountTrial]) -> list[list[AmountTrial]]:
    """The trials that have test rows, by their period."""
    periods = ([trial for trial in period if trial.test.weights.any()] for period in plan.by_period(trials))
    return list(filter(None, periods))


def calibrated_widening(plan: FoldPlan, trials: Sequence[AmountTrial]) -> Widening:
    """The least widening at which the ranges hold COVERAGE of the test rows: conformal prediction.

    Where the target moves with time, they must do so in a next period, which may be worse than any so far.
    """
    periods = tested_periods(plan, trials)
    if not periods:
        return UNTESTED_WIDENING
    if plan.is_forward and plan.target_moves:
        drifts = [_needed(period, in_errors=False) for period in periods]
        return Widening(drift=fmean(drifts) + next_period_margin(drifts))
    return Widening(error_factor=_needed([trial for period in periods for trial in period], in_errors=True))


def _needed(trials: Sequence[AmountTrial], *, in_errors: bool) -> float:
    """The distance from their ranges within which COVERAGE of the trials' test rows lie."""
    distances = []
    for trial in trials:
        lows, highs, errors = (by_leaf[trial.test.leaf] for by_leaf in trial.ranges)
        outside = np.maximum(lows - trial.test.means, trial.test.means - highs)
        if in_errors:
            outside = np.divide(outside, errors, out=np.zeros(len(outside)), where=errors > 0)
        distances.append(outside)
    weights = np.concatenate([trial.test.weights for trial in trials])
    distance = np.quantile(np.concatenate(distances), COVERAGE, weights=weights, method="inverted_cdf")
    return max(float(distance), 0.0)
