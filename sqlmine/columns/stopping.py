"""Whether some rows' events stop at the end of the data, beyond what a steady decline explains.

An event's age is the time from it to the end of the data. If rows leave at a steady rate, the logarithm of
the odds that an event is theirs is a line in its age. If rows were marked for having left by today, those
odds are about in proportion to the age, which is the time that was left to leave in. So the odds are fitted
as exp(slope * age) * age ** power: a lasting trait has a power of 0, and today's state one of 1 or more.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import FADING_LEVEL, STOPPING_LEVEL
from sqlmine.base.stats import is_significant

FEWEST_WINDOWS = 3
"""A curve needs three points."""
WORTH_FITTING = 2
"""In standard errors, how much older than the others a group's events must be for the curve to be fitted."""
EVENTS_PER_CASE = 1.5
"""One row's events come in bursts, and say less than so many independent ones."""
RIDGE, MOST_STEPS, SETTLED = 1e-3, 40, 1e-3
"""For Newton's method. The ridge keeps a coefficient finite where a group has no event at all."""


@dataclass(frozen=True)
class Timelines:
    """The events of several groups of rows, in windows that run back from the end of the data."""

    events: Floats
    """Shape (groups, cohorts, windows). A cohort has none in the windows that it does not fully cover."""
    squares: Floats
    """For each group, the sum of the squares of its rows' events."""

    def pooled(self, members: Floats) -> "Timelines":
        """The timelines of larger groups. `members` has a row for each, with 1 for each of its parts."""
        return Timelines(np.tensordot(members, self.events, 1), members @ self.squares)


class Curve(NamedTuple):
    """The power of the age that fits a group's odds, and the evidence for it."""

    power: float
    chi_square: float
    """The statistic of the test for a power other than 0."""

    def beats_chance(self, level: float) -> bool:
        """Whether the power is significantly above 0."""
        return self.power > 0 and is_significant(self.chi_square, 1, 2 * level)  # one-sided


@dataclass(frozen=True)
class Fading:
    """A group whose share of the events falls towards the end of the data, beyond chance."""

    place: int
    """Its place among the groups."""
    power_without_slope: float
    power: float | None
    """None if a steady decline explains the fall."""


def fading_groups(groups: Timelines, whole: Timelines, ages: Floats) -> list[Fading]:
    """The groups whose share of the events falls towards the end of the data.

    `ages` are of the windows' middles. The groups of `whole` hold each row once.
    """
    totals = whole.events.sum(axis=0)
    fading = []
    for group in np.flatnonzero(_oldness(groups.events, totals, ages) > WORTH_FITTING):
        curve = partial(_curve, groups.events[group], groups.squares[group], totals, ages)
        plain = curve(with_slope=False)
        if plain.beats_chance(FADING_LEVEL / len(groups.events)):
            fading.append((int(group), plain, curve(with_slope=True)))
    return [
        Fading(
            place, plain.power, sloped.power if sloped.beats_chance(STOPPING_LEVEL / len(fading)) else None
        )
        for place, plain, sloped in fading
    ]


def _oldness(events: Floats, totals: Floats, ages: Floats) -> Floats:
    """For each group, the score statistic for a power above 0, without a slope."""
    in_cohort = totals.sum(axis=1, keepdims=True).clip(1)
    shares = events.sum(axis=2, keepdims=True) / in_cohort
    log_ages = np.log(ages) - (totals * np.log(ages)).sum(axis=1, keepdims=True) / in_cohort
    variances = (totals * shares * (1 - shares) * log_ages**2).sum(axis=(1, 2))
    return np.asarray((events * log_ages).sum(axis=(1, 2)) / np.sqrt(variances.clip(1e-9)))


def _curve(events: Floats, squares: float, totals: Floats, ages: Floats, *, with_slope: bool) -> Curve:
    """Fit the curve of one group's events among the `totals`. Each cohort has odds of its own."""
    cohorts, windows = np.nonzero(totals)
    hits = events[cohorts, windows]
    trials = totals[cohorts, windows]
    ages = ages[windows] / ages[-1]
    by_cohort = np.equal.outer(cohorts, np.unique(cohorts)).astype(float)

    def fitted(terms: Floats) -> _CurveFit:
        if with_slope:
            sloped = _logistic_fit(np.column_stack([ages, terms]), hits, trials)
            if sloped.coefficients[0] > 0:  # growth that levels off is no stop
                return sloped
        return _logistic_fit(terms, hits, trials)

    as_trait = fitted(by_cohort)
    as_state = fitted(np.column_stack([by_cohort, np.log(ages)]))
    # A row that leaves takes all its events with it, so one large customer is only one case.
    lacking = (as_trait.expected - hits).clip(0).sum()
    events_per_case = EVENTS_PER_CASE + lacking * squares / hits.sum() ** 2
    chi_square = 2 * (as_state.log_likelihood - as_trait.log_likelihood) / events_per_case
    return Curve(float(as_state.coefficients[-1]), float(chi_square))


@dataclass(frozen=True)
class _CurveFit:
    coefficients: Floats
    expected: Floats
    """The hits in each cell."""
    log_likelihood: float


def _chances(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -log_odds))


def _logistic_fit(terms: Floats, hits: Floats, trials: Floats) -> _CurveFit:
    coefficients = np.zeros(terms.shape[1])
    ridge = RIDGE * np.eye(terms.shape[1])
    for _ in range(MOST_STEPS):
        chances = _chances(terms @ coefficients)
        curvature = terms.T * (trials * chances * (1 - chances)) @ terms + ridge
        step = np.linalg.solve(curvature, terms.T @ (hits - trials * chances) - RIDGE * coefficients)
        coefficients += step / max(1, abs(terms @ step).max() / 2)  # a long step may overshoot
        if abs(step).max() < SETTLED:
            break
    log_odds = terms @ coefficients
    log_likelihood = float(hits @ log_odds - trials @ np.logaddexp(0, log_odds))
    return _CurveFit(coefficients, trials * _chances(log_odds), log_likelihood)
