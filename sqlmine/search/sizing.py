"""Letting held-out rows choose a model's size, and how far its forecasts are shrunk.

Each job offers a `Ladder` of ever larger models. Its own test rows have no say in its choice, so the score
that they then give does not flatter it.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.limits import TERMS_PER_CLASS
from sqlmine.base.messages import flag
from sqlmine.base.significance import ANY_PATTERN_NATS, ANY_TEST_NATS, OVERTURNED_NATS
from sqlmine.base.stats import TIE_DECIMALS
from sqlmine.objectives.criteria import Criterion
from sqlmine.search.shrinkage import DEFAULT_STRENGTH, STRENGTHS

SKILL_GIVEN_UP_WITHIN_LIMIT = 0.005
"""In place of `Criterion.skill_given_up`, where the user has said how large a model may be."""
ONE_TERM_SHARE = 1 / 3
"""No more than this share of that skill is given up to save a single term."""
PLAIN_SKILL = 0.25
"""A model with more skill needs only half the evidence, since a tiny table cannot give more."""
NATS_PER_TERM = 0.5
"""What each term takes from the evidence for any test at all, since some size of many does well by luck."""
OUTSTANDING = 4
LEAST_PRICE = 0.02
"""A term beyond the chosen size stays if it is worth so many times those turned down, and this share."""
LAST_STRETCH = 0.75
"""A model is still improving if it is clearly worse at this share of the way from one test to its limit."""


@dataclass(frozen=True)
class SizeLimit:
    """How large a model may be."""

    most: int
    counts_terms: bool = True
    """False where the user limits the leaves or rules, and so is willing to read as many."""

    @classmethod
    def of(cls, max_leaves: int | None, classes: int, most_terms: int) -> Self:
        """The user's limit, or else the default for so many classes."""
        if max_leaves:
            return cls(max_leaves, counts_terms=False)
        return cls(max(most_terms, TERMS_PER_CLASS * classes))


@dataclass(frozen=True, eq=False)
class Ladder:
    """The models that one job could give, from a constant upwards, with their loss on its test rows."""

    sizes: Integers
    worths: Floats
    """Shape (steps,). The share of the training rows' impurity that each is expected to remove."""
    losses: Floats
    """Shape (steps, STRENGTHS)."""
    test_rows: float
    design_effect: float
    """How many of those rows are worth one independent case."""

    def step_within(self, size: int) -> int:
        """The place of the largest model that has at most this size."""
        return bisect_right(self.sizes, size) - 1

    def next_worth(self, step: int) -> float:
        """The most that a larger model adds to the worth of a step, for each further term."""
        larger = slice(step + 1, None)
        added = (self.worths[larger] - self.worths[step]) / (self.sizes[larger] - self.sizes[step])
        return float(added.max(initial=0))

    def judges_size(self, criterion: Criterion) -> bool:
        """Whether it has test rows that are like its training rows.

        Where every model fails, however much it is shrunk, the world has changed. The verdict tells that.
        """
        if not self.test_rows or len(self.sizes) == 1:
            return bool(self.test_rows)
        evidence = criterion.log_likelihood_ratio(self.losses[0, 0], self.losses[1:].min(), self.test_rows)
        return evidence / self.design_effect > -OVERTURNED_NATS


@dataclass(frozen=True)
class Choice:
    """What the held-out rows of some ladders ask of another."""

    size: int
    strength: float
    price: float = math.inf
    """What a further term must be worth, to be unlike any that the held-out rows turned down."""
    is_still_improving: bool = False

    def step_of(self, ladder: Ladder) -> int:
        """The place of the model of that size, or of a larger one whose further terms are worth the price.

        Other rows may need a longer list for the test that the size was chosen for, or hold a new pattern.
        """
        first = ladder.step_within(self.size)
        if math.isinf(self.price):
            return first
        further_terms = ladder.sizes[first:] - ladder.sizes[first]
        return first + int((ladder.worths[first:] - further_terms * self.price).argmax())

    def notes(self, limit: SizeLimit) -> list[str]:
        """A note if the default limit held the model back."""
        if not (self.is_still_improving and limit.counts_terms):
            return []
        return [
            f"It was still improving at the limit of {limit.most} terms, which {flag('max_leaves')} lifts."
        ]


def choices(ladders: Sequence[Ladder], criterion: Criterion, limit: SizeLimit) -> Iterator[Choice | None]:
    """For each ladder, what the test rows of all the others choose. None if those have nothing to say."""
    sizes = range(1, max(int(ladder.sizes[-1]) for ladder in ladders) + 1)
    steps = {
        ladder: list(map(ladder.step_within, sizes)) for ladder in ladders if ladder.judges_size(criterion)
    }
    for own in ladders:
        others = [(ladder, by_size) for ladder, by_size in steps.items() if ladder is not own]
        yield _choice(others, criterion, limit) if others else None


def _choice(tested: Sequence[tuple[Ladder, list[int]]], criterion: Criterion, limit: SizeLimit) -> Choice:
    """The smallest size that keeps nearly all the skill of the best. A ladder has its step for each size."""
    by_strength = np.sum([ladder.losses[steps] for ladder, steps in tested], axis=0)
    # As shares, and rounded, so that the last digits of a logarithm decide nothing.
    baseline = float(by_strength[0, 0])
    if not baseline:
        return Choice(1, DEFAULT_STRENGTH)
    shares = (by_strength / baseline).round(TIE_DECIMALS)
    left = shares.min(axis=1)
    least = float(left.min())
    needed = ANY_PATTERN_NATS if 1 - least > PLAIN_SKILL else ANY_TEST_NATS
    if _evidence(tested, by_strength.min(axis=1), criterion) <= needed:
        return Choice(1, DEFAULT_STRENGTH)
    given_up = criterion.skill_given_up if limit.counts_terms else SKILL_GIVEN_UP_WITHIN_LIMIT
    allowance = given_up * (1 - least) * least
    with_reading = left + ONE_TERM_SHARE * allowance * np.arange(len(left))
    place = int(np.where(left <= least + allowance, with_reading, np.inf).argmin())
    first_test = min(int(ladder.sizes[1]) for ladder, _ in tested if len(ladder.sizes) > 1)
    last_stretch = first_test + int(LAST_STRETCH * (limit.most - first_test))
    is_still_improving = left[:last_stretch].min() > least + allowance / 2
    strength = float(STRENGTHS[shares[place].argmin()])
    return Choice(
        place + 1,
        strength,
        _price([(ladder, steps[place]) for ladder, steps in tested]),
        bool(is_still_improving),
    )


def _evidence(tested: Sequence[tuple[Ladder, list[int]]], losses: Floats, criterion: Criterion) -> float:
    """In nats, the most that any size knows beyond a constant. `losses` has the total of each size."""
    rows = sum(ladder.test_rows for ladder, _ in tested)
    design_effect = fmean(ladder.design_effect for ladder, _ in tested)
    return max(
        criterion.log_likelihood_ratio(losses[0], loss, rows) / design_effect - NATS_PER_TERM * further_terms
        for further_terms, loss in enumerate(losses)
    )


def _price(chosen: Sequence[tuple[Ladder, int]]) -> float:
    """Half of what the chosen steps' terms were worth or, if less, several times what the next ones were."""
    terms = fmean(ladder.sizes[step] - 1 for ladder, step in chosen)
    if not terms:
        return math.inf
    kept = fmean(ladder.worths[step] for ladder, step in chosen) / terms
    turned_down = fmean(ladder.next_worth(step) for ladder, step in chosen)
    return min(kept / 2, max(OUTSTANDING * turned_down, LEAST_PRICE))
