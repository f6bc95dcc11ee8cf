"""The scores of a model of an amount, and on unseen rows their intervals and a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import CONTRADICTED_RANKING_STANDARD_ERRORS, SCORE_STANDARD_ERRORS
from sqlmine.data.plans import FoldPlan
from sqlmine.objectives.amounts.trials import AmountTrial, Widening, tested_periods
from sqlmine.objectives.scores import (
    Bounds,
    Scores,
    Validation,
    Verdict,
    across_periods,
    next_period_margin,
    no_test_rows,
    pooled_reliance,
    ranking_estimate,
)

LEAST_R2 = 0.1
"""A model that explains less can at best rank."""
GREATEST_FACTOR = 100
"""An interval that reached further would say no more."""


class MeanErrors(NamedTuple):
    """The means, by weight, from which the scores of an amount follow."""

    squared: float
    absolute: float
    baseline_absolute: float
    """The error of always answering the training rows' mean."""
    inside: float
    """The share of the rows whose amount lies from `low` to `high`."""
    variance: float
    """That of the amounts themselves."""


@dataclass(frozen=True, kw_only=True)
class AmountScores(Scores):
    """How well a model predicted an amount."""

    r2: float | None
    """The share of the variance that the predictions explain. None if the rows all have one amount."""
    mae: float
    baseline_mae: float
    """The mean absolute error, and that of always answering the training rows' mean."""
    coverage: float
    """The share of the rows that lie from `low` to `high`."""


@dataclass(frozen=True, kw_only=True)
class AmountValidation(Validation, AmountScores):
    """How well a model predicted an amount on unseen rows."""

    r2: float
    r2_interval: Bounds

    def __str__(self) -> str:
        return f"{self.verdict}, R² {self.r2:.2f}"


def amount_scores(errors: MeanErrors) -> AmountScores:
    """The scores of predictions that have these errors."""
    return AmountScores(
        r2=1 - errors.squared / errors.variance if errors.variance else None,
        mae=errors.absolute,
        baseline_mae=errors.baseline_absolute,
        coverage=errors.inside,
    )


def validate_amounts(
    plan: FoldPlan, trials: Sequence[AmountTrial], widening: Widening
) -> AmountValidation | None:
    """Pool the trials' test rows into scores and a verdict. None if there are no trials."""
    if not trials:
        return None
    periods = tested_periods(plan, trials)
    if not periods:
        raise no_test_rows()
    trials = [trial for period in periods for trial in period]
    reliance = pooled_reliance(trial.reliance for trial in trials)
    by_period = [
        np.concatenate([_test_rows(trial, widening) for trial in period], axis=1) for period in periods
    ]
    weights, amounts, predictions, training_means, test_means, is_inside = np.concatenate(by_period, axis=1)
    independent = sum(trial.test.cases.sum(axis=0) for trial in trials) / plan.design_effect(reliance)

    def mean(values: Floats) -> float:
        return float(np.average(values, weights=weights))

    def error(values: Floats) -> float:
        return math.sqrt(mean((values - mean(values)) ** 2) / np.sum(independent))

    squared = (amounts - predictions) ** 2
    # That later periods lie on another level than earlier ones is nothing that a model explains.
    spread = np.concatenate([_squares_around_mean(*rows[:2]) for rows in by_period])
    if not spread.any():
        spread = _squares_around_mean(weights, amounts)
    by_cell = (squared, abs(amounts - predictions), abs(amounts - training_means), is_inside, spread)
    scores = amount_scores(MeanErrors(*map(mean, by_cell)))
    r2 = scores.r2 or 0.0
    margin = SCORE_STANDARD_ERRORS * error(squared - (1 - r2) * spread) / (mean(spread) or math.inf)
    # Each test set's own mean, since following the level of the past is no insight.
    saved = (amounts - test_means) ** 2 - squared
    area = ranking_estimate(list(map(_ranked, trials)), np.array(independent))
    ranking_margin = area.value - area.low
    if mean(saved) < 0:
        ranking_margin *= CONTRADICTED_RANKING_STANDARD_ERRORS / SCORE_STANDARD_ERRORS
    verdict = Verdict.GUESSES
    if area.value - ranking_margin > 0.5 or mean(saved) > SCORE_STANDARD_ERRORS * error(saved):
        verdict = Verdict.PREDICTS if r2 >= LEAST_R2 else Verdict.RANKS
    return AmountValidation(
        method=plan.description,
        mean_leaves=sum(trial.size for trial in trials) / len(trials),
        group_by=plan.group_by,
        is_forward=plan.is_forward,
        auc=across_periods(area, (list(map(_ranked, period)) for period in periods)),
        verdict=verdict,
        r2=round(r2, 9),
        r2_interval=_r2_interval(r2, margin, by_period),
        mae=scores.mae,
        baseline_mae=scores.baseline_mae,
        coverage=round(scores.coverage, 9),
    )


def _squares_around_mean(weights: Floats, amounts: Floats) -> Floats:
    squares: Floats = (amounts - np.average(amounts, weights=weights)) ** 2
    return squares if np.ptp(amounts) else np.zeros(len(amounts))


def _r2_interval(r2: float, margin: float, by_period: Sequence[Floats]) -> Bounds:
    """The interval of R², which also allows for its changes from period to period.

    The unexplained share has no upper end, so it changes by factors.
    """
    unexplained = []
    for weights, amounts, predictions, *_ in by_period:
        errors, spread = (
            weights @ (amounts - predictions) ** 2,
            weights @ _squares_around_mean(weights, amounts),
        )
        if errors and spread:
            unexplained.append(math.log(errors / spread))
    factor = math.exp(min(next_period_margin(unexplained), math.log(GREATEST_FACTOR)))
    low = min(r2 - margin, 1 - (1 - r2) * factor)
    high = max(min(r2 + margin, 1.0), 1 - (1 - r2) / factor)
    return Bounds(round(low, 9), round(high, 9))


def _test_rows(trial: AmountTrial, widening: Widening) -> Floats:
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
