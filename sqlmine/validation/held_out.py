"""What each rule's lift is worth on unseen rows.

The model is fitted on all rows, so none of its own is unseen. But the tested models show how much of a rule's
lead over the base rate lasts, for a rule of its size. That share is applied to the stored rules: nearly all
of it for a sound model, and none for one that learned accidents.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.results.rules import Rule
from sqlmine.validation.trials import Trial

FEWEST_ROWS = 10
PRIOR_SIZES = (0, *(2**power for power in range(14)), 1e12)
"""How many rows at the base rate are added to a rule's own."""
SHRUNK_SHARES = (0, 0.5, 1)
"""How far a rule's own rates are first moved to its probabilities."""
SETTING_COST = 1.0
"""In squared errors, about what fitting those two gains by chance. Shrinking must save more."""


def with_held_out_lifts(rules: Sequence[Rule], trials: Sequence[Trial], unit: float) -> tuple[Rule, ...]:
    """`unit` is how many rows an integer weight of 1 counts as."""
    if not trials:
        return tuple(rules)
    train = [np.array([part.tally.train for part in trial.parts]) * unit for trial in trials]
    test = [np.array([part.tally.test for part in trial.parts]) * unit for trial in trials]

    def squared_error(setting: tuple[float, float]) -> float:
        total = 0.0 if setting == (0, 0) else SETTING_COST
        for own, trial, rows in zip(train, trials, test, strict=True):
            forecast = _forecast(own, trial.probabilities, *setting)
            total += float((((forecast**2).sum(axis=1, keepdims=True) - 2 * forecast) * rows).sum())
        return round(total, 6)

    weights = np.array([rule.outcome.weights for rule in rules])
    probabilities = np.array([rule.outcome.probabilities for rule in rules])
    expected = _forecast(weights, probabilities, *min(product(SHRUNK_SHARES, PRIOR_SIZES), key=squared_error))
    lifts = expected / np.maximum(weights.sum(axis=0) / weights.sum(), 1e-300)
    return tuple(
        replace(rule, held_out_lifts=tuple(own.round(9).tolist())) if round(rows) >= FEWEST_ROWS else rule
        for rule, own, rows in zip(rules, lifts, weights.sum(axis=1), strict=True)
    )


def _forecast(counts: Floats, probabilities: Floats, shrunk_share: float, prior_rows: float) -> Floats:
    """All have shape (rules, classes)."""
    sizes, base = counts.sum(axis=1, keepdims=True), counts.sum(axis=0) / (counts.sum() or 1)
    own = (1 - shrunk_share) * counts + shrunk_share * sizes * probabilities
    prior_rows = max(prior_rows, 1e-9)
    forecast: Floats = (own + prior_rows * base) / (sizes + prior_rows)
    return forecast
