"""The one estimator that turns the rates or means of a model's parts into forecasts."""

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.objectives.criteria import Criterion

STRENGTHS = np.array([2.0**power for power in range(-2, 5)])
"""The strengths among which held-out rows choose. A part of so many cases keeps half its effect.

A greater one would let a model keep many parts that tell a reader nothing.
"""
DEFAULT_STRENGTH = 4.0
"""The strength where no held-out rows choose it."""
LEAST_KEPT_OF_PRIOR = 0.5
"""A rate is at least this share of what the prior alone would give it."""


def shrunk(
    criterion: Criterion,
    prior: Floats,
    sums: Floats,
    cases: Floats,
    strengths: Floats,
    reliability: float = 1.0,
) -> Floats:
    """The forecasts for the parts of some rows, in the shape (parts, strengths, d).

    `prior` is the forecast for all those rows, in the shape (strengths, d). Each part moves from there by a
    share of how its `sums` differ from the whole, which grows with its `cases`. The moves cancel out, so that
    the parts' forecasts add up to the prior. A part without rows keeps the prior.
    """
    weights = criterion.weight(sums)
    shares = (weights / weights.sum())[:, None, None]
    effects = criterion.estimates(sums) - criterion.estimates(sums.sum(axis=0, keepdims=True))
    kept = (reliability * cases[:, None] / (cases[:, None] + strengths))[:, :, None] * (shares > 0)
    moves = kept * effects[:, None]
    moves -= (shares * moves).sum(axis=0) * (shares > 0)
    return criterion.bounded(prior + moves, LEAST_KEPT_OF_PRIOR * (1 - kept) * prior)
