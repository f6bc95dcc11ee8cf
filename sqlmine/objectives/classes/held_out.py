"""What each rule's lift is worth on unseen rows.

The model is fitted on all rows, so none of its own is unseen. But the tested models show how much of a rule's
lead over the base rate lasts, for a rule of its size. That share is applied to the stored rules: nearly all
of it for a sound model, and none for one that learned accidents.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import SHRINKING_STANDARD_ERRORS
from sqlmine.data.trials import Trial
from sqlmine.objectives.classes.outcomes import ClassOutcome

FEWEST_ROWS = 10
PRIOR_SIZES = (0, *(2**power for power in range(14)), 1e12)
"""How many rows at the base rate are added to a rule's own."""
SHRUNK_SHARES = (0, 0.5, 1)
"""How far a rule's own rates are first moved to its probabilities."""
UNSHRUNK = (0.0, 0.0)


def with_held_out_lifts(
    outcomes: Sequence[ClassOutcome], trials: Sequence[Trial], unit: float
) -> list[ClassOutcome]:
    """The rules' outcomes, with the lifts to expect on unseen rows for those that have enough rows.

    `unit` is how many rows an integer weight of 1 counts as.
    """
    if not trials:
        return list(outcomes)
    train = [np.array([part.fold_sums.train for part in trial.parts]) * unit for trial in trials]
    test = np.concatenate([[part.fold_sums.test for part in trial.parts] for trial in trials]) * unit

    def squared_errors(setting: tuple[float, float]) -> Floats:
        """The squared error of one row, less a constant. Like `test`, it has shape (parts, classes)."""
        by_trial = zip(train, trials, strict=True)
        forecast = np.concatenate(
            [_forecast(rows, trial.probabilities, *setting) for rows, trial in by_trial]
        )
        errors: Floats = (forecast**2).sum(axis=1, keepdims=True) - 2 * forecast
        return errors

    unshrunk = squared_errors(UNSHRUNK)

    def significant_saving(setting: tuple[float, float]) -> float:
        saved = unshrunk - squared_errors(setting)
        total = float((saved * test).sum())
        error = math.sqrt((saved**2 * test).sum())
        return round(total, 6) if total > SHRINKING_STANDARD_ERRORS * error else 0.0

    weights = np.array([outcome.weights for outcome in outcomes])
    probabilities = np.array([outcome.probabilities for outcome in outcomes])
    best = max(product(SHRUNK_SHARES, PRIOR_SIZES), key=significant_saving)
    shrunk_share, prior_rows = best if significant_saving(best) else UNSHRUNK
    expected = _forecast(weights, probabilities, shrunk_share, prior_rows)
    lifts = expected / np.maximum(weights.sum(axis=0) / weights.sum(), 1e-300)
    return [
        replace(outcome, held_out_lifts=tuple(rule_lifts.round(9).tolist()))
        if round(rows) >= FEWEST_ROWS
        else outcome
        for outcome, rule_lifts, rows in zip(outcomes, lifts, weights.sum(axis=1), strict=True)
    ]


def _forecast(counts: Floats, probabilities: Floats, shrunk_share: float, prior_rows: float) -> Floats:
    """Each rule's class rates, shrunk towards the base rates. All arrays have shape (rules, classes)."""
    sizes = counts.sum(axis=1, keepdims=True)
    base_rates = counts.sum(axis=0) / (counts.sum() or 1)
    shrunk_counts = (1 - shrunk_share) * counts + shrunk_share * sizes * probabilities
    prior_rows = max(prior_rows, 1e-9)
    forecast: Floats = (shrunk_counts + prior_rows * base_rates) / (sizes + prior_rows)
    return forecast
