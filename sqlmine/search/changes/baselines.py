"""What each row would add to a metric if nothing had changed, so that like is compared with like.

A baseline pools both periods. It takes a grouping only if its levels in one period foretell the other's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.data.compared import ComparedRows

MOST_STAGES = 3
LEAST_GAIN = 0.05
"""A grouping must foretell this share of the variance that is left."""
SMALL_AMOUNT = 0.1
"""Where some amounts are 0, this share of the usual one is added before a logarithm is taken."""


@dataclass(frozen=True)
class Baseline:
    """For each row, the rate to expect of its amount per unit of its size."""

    rates: Floats
    leverage: Floats
    """How far each row has set its own rate, from 0 to 1."""


class _Persistence(NamedTuple):
    """How far the groups of a grouping keep their levels from one period to the other."""

    gain: float
    prior_rows: float
    """A group's level is shrunk as if it also had so many average rows."""
    group: Integers


def baseline_of(
    rows: ComparedRows, amounts: Floats, sizes: Floats, units: Integers | None, groupings: Sequence[Integers]
) -> Baseline:
    """Fit rates to amounts and sizes that are not negative: those of any `units`, and then of groupings."""
    positive = amounts[amounts > 0]
    small = SMALL_AMOUNT * float(np.median(positive)) if len(positive) < len(amounts) else 0.0
    weights = rows.weight / rows.weight.min()
    is_sized = sizes > 0

    def with_levels(fitted: Baseline, group: Integers, prior_rows: float) -> Baseline:
        actual, expected = (
            np.bincount(group, weights * each) + small for each in (amounts, fitted.rates * sizes)
        )
        counts = np.maximum(np.bincount(group), 1)
        trust = counts / (counts + prior_rows)
        levels = np.divide(actual, expected, out=np.ones(len(counts)), where=expected > 0) ** trust
        leverage = 1 - (1 - fitted.leverage) * (1 - trust / counts)[group]
        return Baseline(fitted.rates * levels[group], leverage)

    baseline = Baseline(np.full(len(rows), (weights @ amounts) / (weights @ sizes)), np.zeros(len(rows)))
    if units is not None:
        baseline = with_levels(baseline, units, 0)
    for _ in range(MOST_STAGES):
        logs = np.zeros(len(rows))
        logs[is_sized] = np.log((amounts + small)[is_sized] / (baseline.rates * sizes + small)[is_sized])
        logs -= (rows.by_side(weights * logs) / rows.by_side(weights))[rows.side]
        tried = (_persistence(rows, logs, weights, group) for group in groupings)
        best = max(tried, key=lambda persistence: round(persistence.gain, 6), default=None)
        if best is None or best.gain < LEAST_GAIN:
            break
        baseline = with_levels(baseline, best.group, best.prior_rows)
    return baseline


def _persistence(rows: ComparedRows, logs: Floats, weights: Floats, group: Integers) -> _Persistence:
    sizes = rows.by_side(weights, group)
    recurs = sizes.all(axis=1)
    means = rows.by_side(weights * logs, group)[recurs] / sizes[recurs]
    shared = 4 / (1 / sizes[recurs]).sum(axis=1)
    covariance, variance = shared @ means.prod(axis=1), shared @ (means**2).mean(axis=1)
    total = weights @ logs**2
    if covariance <= 1e-9 * total or total <= 1e-12 * weights.sum():
        return _Persistence(0, 0, group)
    between = covariance / shared.sum()
    within = max(total / weights.sum() - between, 0)
    return _Persistence(covariance**2 / variance / total, within / between, group)
