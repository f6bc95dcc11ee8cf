"""Finding the segments in which an arm's effect differs, and estimating it honestly (Athey and Imbens).

The cases are dealt into two halves. Each half chooses segments, which the other tests and estimates.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.significance import UNEVEN_EFFECT_LEVEL
from sqlmine.data.compared import ComparedRows, GriddedRows
from sqlmine.data.subsets import LevelTests
from sqlmine.objectives.change.contrasts import EffectContrast
from sqlmine.objectives.change.variances import MOST_LEVERAGE, Variance, of_scores, of_shares
from sqlmine.search.comparisons.cases import halves
from sqlmine.search.comparisons.screening import best_segment
from sqlmine.search.segments.beam import BeamSettings, Candidate

MOST_ROUNDS = 3
SETTINGS = BeamSettings(width=6, caution=0, fewest_rows=50)
OTHER_WAY = 0.85
"""Of a segment and its complement, that with the larger effect is named, unless the other is much better."""
FEWEST_CASES = 4
"""An effect is estimated only from so many cases in the arm, and in the control."""
SAME_ROWS = 0.9
"""Two segments are one if the rows in both are this share of those in either."""


class Estimate(NamedTuple):
    """An effect, with its variance."""

    effect: float
    variance: Variance


@dataclass(frozen=True)
class FoundEffect:
    """A segment, with the effect in it and outside it on rows that did not choose it."""

    tests: LevelTests
    inside: Estimate
    outside: Estimate
    is_real: bool


class _Choice(NamedTuple):
    """A segment that one half chose, and the way in which its effect differed there."""

    tests: LevelTests
    direction: int
    chooser: int
    passing: Mask


class _Scored(NamedTuple):
    """The effect in some rows, with each row's score in it and its share of its arm's denominator."""

    effect: float
    scores: Floats
    shares: Floats


class EffectSearch:
    """The search in the rows of the control and, on side 1, of one arm. `case` numbers their cases."""

    def __init__(
        self, rows: ComparedRows, gridded: GriddedRows, case: Integers, seed: int, *, is_share: bool
    ) -> None:
        self._rows = rows
        self._gridded = gridded
        self._case = case
        self._is_share = is_share
        self._half = (np.random.default_rng(seed).permutation(case.max() + 1) % 2)[case]

    def segments(self) -> list[FoundEffect]:
        """The segments whose effect differs beyond chance, the surest first; or else the first tried."""
        choices = [choice for half in (0, 1) for choice in self._choices(half)]
        least_nats = _nats_at(UNEVEN_EFFECT_LEVEL / max(len(choices), 1))
        found: list[FoundEffect] = []
        left = np.ones(len(self._rows), bool)
        for choice in sorted(choices, key=lambda choice: -round(self._nats(choice, left), 6)):
            # What a surer segment explains is no evidence for this one.
            if self._nats(choice, left) > least_nats and (
                estimated := self._estimated(choice, choices, is_real=True)
            ):
                found.append(estimated)
                left &= ~choice.passing
        tried = (self._estimated(choice, choices, is_real=False) for choice in choices)
        return found or list(islice(filter(None, tried), 1))

    def _choices(self, half: int) -> Iterator[_Choice]:
        """The segments that one half chooses in turn. Only the first may fail to beat its search."""
        searched = self._half == half
        for round_number in range(MOST_ROUNDS):
            direction, best = self._best(searched)
            if not best.tests or (round_number and best.merit <= 0):
                return
            passing = self._gridded.passing(best.tests)
            yield _Choice(best.tests, direction, half, passing)
            if best.merit <= 0:
                return
            searched = searched & ~passing

    def _best(self, searched: Mask) -> tuple[int, Candidate]:
        rows = self._rows
        if (scored := self._scored(searched)) is None:
            return 1, Candidate()
        effect, scores, shares = scored
        terms = [
            term * is_in
            for term in (shares, scores * (2 * rows.side - 1))
            for is_in in (~rows.is_later, rows.is_later)
        ]
        sums, steps = self._gridded.summing([*terms, scores**2], searched)
        design_effects = np.ones(max(self._gridded.grid) + 1)
        if self._case.max() + 1 < len(rows):
            for feature, half in halves(self._gridded).items():
                tested = scores * (half - half[searched].mean())
                by_case = np.bincount(self._case, tested)
                if by_case.any():
                    design_effects[feature] = (by_case @ by_case) / (tested @ tested)
        sign = 1 if effect >= 0 else -1
        along, against = (
            best_segment(
                sums, EffectContrast(sums.combinations, 0, direction, steps=steps), design_effects, SETTINGS
            )
            for direction in (sign, -sign)
        )
        is_against = against.merit > along.merit / (OTHER_WAY if along.merit > 0 else 1)
        return (-sign, against) if is_against else (sign, along)

    def _nats(self, choice: _Choice, left: Mask) -> float:
        """The evidence in the other half that the effect differs as it did in the half that chose it."""
        unseen = left & (self._half != choice.chooser)
        inside, outside = (self._scored(unseen & is_in) for is_in in (choice.passing, ~choice.passing))
        if inside is None or outside is None or (inside.effect - outside.effect) * choice.direction <= 0:
            return 0.0
        least = sum(self._least_variance(unseen & is_in).size for is_in in (choice.passing, ~choice.passing))
        variance = self._variance(inside.scores - outside.scores, inside.shares + outside.shares, 4).beyond(
            Variance(least)
        )
        return variance.nats((inside.effect - outside.effect) ** 2 / 2) if variance.size else math.inf

    def _estimated(self, choice: _Choice, choices: Sequence[_Choice], *, is_real: bool) -> FoundEffect | None:
        """Estimate on the other half; or on both, if each chose the segment without the other's rows."""
        choosers = {
            other.chooser
            for other in choices
            if (other.passing & choice.passing).sum() >= SAME_ROWS * (other.passing | choice.passing).sum()
        }
        unseen = np.isin(1 - self._half, list(choosers))
        inside, outside = (self._estimate(unseen & is_in) for is_in in (choice.passing, ~choice.passing))
        return FoundEffect(choice.tests, inside, outside, is_real) if inside and outside else None

    def _estimate(self, which: Mask) -> Estimate | None:
        if (scored := self._scored(which)) is None:
            return None
        effect, scores, shares = scored
        return Estimate(effect, self._variance(scores, shares, 2).beyond(self._least_variance(which)))

    def _scored(self, which: Mask) -> _Scored | None:
        """The effect in some rows. None if their cases are too few."""
        rows = self._rows
        weights = rows.weight * which
        sizes = rows.by_side(weights * rows.denominator)
        if not sizes.all() or (rows.by_side(which, self._case) > 0).sum(axis=0).min() < FEWEST_CASES:
            return None
        metrics = rows.by_side(weights * rows.numerator) / sizes
        excess = weights * (rows.numerator - metrics[rows.side] * rows.denominator)
        scores = excess * (np.array([-1, 1]) / sizes)[rows.side]
        return _Scored(float(metrics[1] - metrics[0]), scores, weights * rows.denominator / sizes[rows.side])

    def _variance(self, scores: Floats, shares: Floats, fitted: int) -> Variance:
        leverage = np.clip(np.bincount(self._case, shares), 0, MOST_LEVERAGE)
        by_case = np.bincount(self._case, scores) / np.sqrt(1 - leverage)
        return of_scores(by_case, int(np.count_nonzero(leverage)) - fitted)

    def _least_variance(self, which: Mask) -> Variance:
        rows = self._rows
        if not self._is_share:
            return Variance(0)
        return of_shares(
            *(rows.by_side(rows.weight * which * part) for part in (rows.numerator, rows.denominator))
        )


def _nats_at(level: float) -> float:
    """Half the square of the z that chance exceeds in one direction with this probability."""
    return NormalDist().inv_cdf(1 - level) ** 2 / 2
