"""Choosing among hundreds of candidate columns, on a sample that is held in arrays.

A candidate's gain is how much likelier one cut of it makes held-out rows, beyond the columns chosen so far.
By chance, a gain exceeds t nats at most about once in exp(t) times. So the price of entry is the logarithm
of the number of candidates over the level, and where there is no signal, mostly none is chosen.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.significance import FEATURE_LEVEL, FREE_COLUMN_NATS

QUANTILES = np.array([1, 2.5, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 97.5, 99]) / 100
LEVELS = len(QUANTILES) + 4
"""NULL, and the ranges between the quantiles and on either side of zero."""
FOLDS = 5
PRIOR_CURVATURE = 2.0
LONGEST_STEP = 2.5
"""A level's log odds move by a Newton step, shrunk by this prior and cut to this length."""
MOST_CLASSES = 4
SHORTLIST = 48
MOST_ROUNDS = 60
BEYOND_PARTS = 1.25
"""A column that is made of others must gain this many times what they gain together."""


@dataclass(frozen=True)
class Coded:
    """A column of the sample as small integers, of which 0 is NULL."""

    levels: Integers
    is_ordered: bool
    surcharge: float | None = 0.0
    """The nats that it must gain beyond the price of entry. None if it is there anyway."""
    parts: tuple[int, ...] = ()
    """The places of the columns that it is made of, if they are there anyway."""


@dataclass(frozen=True)
class Choice:
    """A chosen column, by its place."""

    place: int
    share: float
    """Its share of all that the columns gained."""


def ranges(numbers: Floats) -> Integers:
    """The levels of a column of numbers, in which NaN stands for NULL."""
    ascending = np.sort(numbers)
    present = int(np.searchsorted(ascending, np.nan))
    if not present:
        return np.zeros(len(numbers), np.int64)
    cuts = np.unique([*ascending[(QUANTILES * (present - 1)).astype(int)], -np.finfo(float).tiny, 0])
    return np.where(np.isnan(numbers), 0, 1 + np.searchsorted(cuts, numbers))


def categories(values: Sequence[Any]) -> Integers:
    """The levels of a column of texts: one for each of the commonest values, and one for all others."""
    rows = Counter(value for value in values if value is not None)
    commonest = sorted(rows, key=lambda value: (-rows[value], value))[: LEVELS - 2]
    levels = {None: 0} | {value: level for level, value in enumerate(commonest, 1)}
    return np.array([levels.get(value, LEVELS - 1) for value in values], np.int64)


def groups(values: Sequence[Any]) -> Integers:
    """A number for each row, which is the same for equal values. Each NULL has one of its own."""
    numbers: dict[object, int] = {}
    keys = ((row,) if value is None else value for row, value in enumerate(values))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def outcomes(target: Sequence[Any], *, is_ordered: bool) -> list[Floats]:
    """A target as outcomes from 0 to 1: each of a few classes against the rest, or else its ranks."""
    values, levels, rows = np.unique(np.array(target), return_inverse=True, return_counts=True)
    if is_ordered and len(values) > MOST_CLASSES:
        return [((rows.cumsum() - rows / 2) / len(levels))[levels]]
    commonest = np.argsort(-rows, kind="stable")[: MOST_CLASSES if len(values) > 2 else len(values) - 1]
    return [(levels == level).astype(float) for level in commonest]


class Screen:
    """Stagewise selection among the columns of a sample.

    `groupings` number each row's group in some ways. Rows of a group may agree, and then say less.
    """

    def __init__(
        self, columns: Sequence[Coded], targets: Sequence[Floats], groupings: Sequence[Integers] = ()
    ) -> None:
        levels = np.stack([column.levels for column in columns])
        # Rows are dealt into folds by their values, so that their order does not matter.
        weights = np.random.default_rng(0).integers(1, 2**40, len(columns))
        order = np.lexsort([weights @ levels, *targets])
        self._columns = columns
        self._levels = levels[:, order]
        self._cells = self._levels + np.arange(len(order)) % FOLDS * LEVELS
        self._targets = [target[order] for target in targets]
        self._groupings = [groups[order] for groups in groupings]
        self._is_ordered = np.array([column.is_ordered for column in columns])
        self._is_free = np.array([column.surcharge is None for column in columns])
        self._surcharges = np.array([column.surcharge or 0.0 for column in columns])
        self._price = math.log(max(int((~self._is_free).sum()), 1) * max(len(targets), 1) / FEATURE_LEVEL)

    def together(self, most: int, settled: Sequence[int] = ()) -> Iterator[Choice]:
        """Up to `most` candidates, shared evenly among the outcomes, that each add to those before.

        What the `settled` columns explain is taken out first.
        """
        for target in self._targets:
            gained = self._stagewise(_Fit(target, self._levels[list(settled)]), most // len(self._targets))
            chosen = (place for place in gained if not self._is_free[place])
            yield from (Choice(place, gained[place] / gained.total()) for place in chosen)

    def alone(self, settled: Sequence[int] = ()) -> Iterator[int]:
        """For each outcome, the places of the candidates that pay by themselves, the best first."""
        for target in self._targets:
            fit = _Fit(target, self._levels[list(settled)])
            candidates = np.flatnonzero(~self._is_free)
            gains = (
                fit.gains(self._cells[candidates], self._is_ordered[candidates])
                - self._surcharges[candidates]
            )
            for best in np.argsort(-gains, kind="stable"):
                place = int(candidates[best])
                if gains[best] > self._price and gains[best] > self._price * self._design_effect(fit, place):
                    yield place

    def _stagewise(self, fit: "_Fit", most: int) -> Counter[int]:
        """Fit the best column again and again, and give what each has gained.

        Only a shortlist is measured at each step. It is drawn up anew when none on it pays.
        """
        gained: Counter[int] = Counter()
        is_paid = self._is_free.copy()
        listed = everything = np.arange(len(is_paid))
        for step in range(MOST_ROUNDS):
            gains = np.zeros(len(is_paid))
            gains[listed] = fit.gains(self._cells[listed], self._is_ordered[listed])
            if step == 0:
                is_outdone = self._is_outdone(gains)
            gains[is_outdone] = 0
            entered = int((is_paid & ~self._is_free).sum())
            # Each discovery lowers the price of the next, which holds the share of false ones at the level.
            price = self._price - math.log(entered + 1)
            profits = gains - np.where(is_paid, FREE_COLUMN_NATS, price + self._surcharges)
            for best in np.argsort(-profits, kind="stable")[: (profits > 0).sum()].tolist():
                if is_paid[best] or self._pays(fit, best, gains, price):
                    break
            else:
                if listed is everything:
                    break
                listed = everything
                continue
            if not is_paid[best] and entered == most:
                break
            is_paid[best] = True
            gained[best] += gains[best]
            fit.add(self._levels[best])
            if listed is everything:
                listed = np.union1d(np.flatnonzero(is_paid), np.argsort(-profits, kind="stable")[:SHORTLIST])
        return gained

    def _is_outdone(self, gains: Floats) -> Mask:
        """Whether each column gains less than one of its parts. It would only refine that one's ranges."""
        of_parts = [gains[list(column.parts)].max(initial=-np.inf) for column in self._columns]
        return gains < of_parts

    def _pays(self, fit: "_Fit", place: int, gains: Floats, price: float) -> bool:
        of_parts = gains[list(self._columns[place].parts)].clip(0).sum()
        gain = gains[place] - self._surcharges[place]
        return bool(gain > BEYOND_PARTS * of_parts and gain > price * self._design_effect(fit, place))

    def _design_effect(self, fit: "_Fit", place: int) -> float:
        """How many rows say as much about a column as one independent row."""
        scores = fit.scores(self._levels[place])
        by_groups = (np.square(np.bincount(groups, scores)).sum() for groups in self._groupings)
        return max([1.0, *(variance / (scores @ scores or 1) for variance in by_groups)])


class _Fit:
    """An additive model of an outcome's log odds, which starts with the `settled` columns."""

    def __init__(self, outcome: Floats, settled: Integers) -> None:
        mean = outcome.mean()
        self._outcome = outcome
        # Ranks vary less than a flag with the same mean, so the same step in their odds tells more.
        self._dispersion = outcome.var() / (mean * (1 - mean))
        self._move_to(np.full(len(outcome), math.log(mean / (1 - mean))))
        for levels in settled:
            self.add(levels)

    def add(self, levels: Integers) -> None:
        """Move each level of a column towards its rows' outcomes."""
        self._move_to(self._log_odds + self._steps(levels))

    def scores(self, levels: Integers) -> Floats:
        """What each row would still say for or against a column's steps, after they were taken."""
        steps = self._steps(levels)
        return np.asarray((self._residuals - self._curvatures * steps) * (steps - steps.mean()))

    def gains(self, cells: Integers, is_ordered: Mask) -> Floats:
        """Each column's gain in nats on held-out rows. `cells` has the fold and level of each of its rows."""
        size = FOLDS * LEVELS
        sums = [
            [np.bincount(column, weights, size) for column in cells]
            for weights in (self._residuals, self._curvatures)
        ]
        tested = np.reshape(sums, (2, len(cells), FOLDS, LEVELS))
        trained = tested.sum(axis=2, keepdims=True) - tested
        order = np.argsort(_step(*trained[..., 1:]), axis=-1, kind="stable")
        order[is_ordered] = np.arange(LEVELS - 1)
        trained, tested = (_sides(folds, order) for folds in (trained, tested))
        steps = _step(*trained)
        best = _gain(steps, *trained).argmax(axis=-1)[..., np.newaxis]
        held_out = np.take_along_axis(_gain(steps, *tested), best, axis=-1)
        return np.asarray(held_out.sum(axis=(1, 2)) / self._dispersion)

    def _steps(self, levels: Integers) -> Floats:
        sums = np.array([np.bincount(levels, self._residuals), np.bincount(levels, self._curvatures)], float)
        return _step(*sums)[levels]

    def _move_to(self, log_odds: Floats) -> None:
        chances = 1 / (1 + np.exp(-log_odds))
        self._log_odds = log_odds
        self._residuals = self._outcome - chances
        self._curvatures = chances * (1 - chances)


def _sides(sums: Floats, order: Integers) -> Floats:
    """For each cut of the ordered levels, the sums below it, above it and of NULL, on a new second axis."""
    below = np.take_along_axis(sums[..., 1:], order[np.newaxis], axis=-1).cumsum(axis=-1)
    return np.stack([below, below[..., -1:] - below, np.broadcast_to(sums[..., :1], below.shape)], axis=1)


def _step(residuals: Floats, curvatures: Floats) -> Floats:
    return np.clip(residuals / (curvatures + PRIOR_CURVATURE), -LONGEST_STEP, LONGEST_STEP)


def _gain(steps: Floats, residuals: Floats, curvatures: Floats) -> Floats:
    """The rise in log likelihood from the steps of a cut's three sides, to the second order."""
    return np.asarray((steps * residuals - steps**2 * curvatures / 2).sum(axis=0))
