"""Letting held-out rows choose a model's size, and how far its forecasts are shrunk.

Each job offers a `Ladder` of ever larger models. Its own test rows have no say in its choice, so the score
that they then give does not flatter it.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import ClassVar, Protocol, Self

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.limits import SHORT_LIST, TERMS_PER_CLASS
from sqlmine.base.messages import flag
from sqlmine.base.significance import ANY_PATTERN_NATS, ANY_TEST_NATS, OVERTURNED_NATS
from sqlmine.base.stats import TIE_DECIMALS
from sqlmine.search.shrinkage import DEFAULT_STRENGTH, STRENGTHS

SKILL_GIVEN_UP_WITHIN_LIMIT = 0.005
"""In place of `Criterion.skill_given_up`, where the user has said how large a model may be."""
PLAIN_SKILL = 0.25
"""A model with more skill needs only half the evidence for a pattern, since a tiny table cannot give more."""
PLAIN_GAIN = 20.0
"""In bits. The best of all tests on noise hardly ever gains half as much."""
NATS_PER_TERM = 0.5
"""What each term takes from the evidence for a pattern, since some size of many does well by luck."""
OUTSTANDING = 4
"""A term beyond the chosen size stays if it is worth this many times the best one turned down."""
LEAST_PRICE = 0.02
"""It must then also remove this share of the training impurity."""
LAST_STRETCH = 0.75
"""A model is still improving if it is clearly worse at this share of the way from one test to its limit."""


class Judging(Protocol):
    """What a choice of size needs to know of a loss. A tree's `Criterion` describes each part."""

    skill_given_up: ClassVar[float]
    skill_for_one_term: ClassVar[float]

    def log_likelihood_ratio(self, baseline_loss: float, loss: float, rows: float) -> float:
        """The log of how much likelier some rows are at this loss than at the baseline's."""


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
    """Shape (steps,). In terms, with a long list at its `reading_cost`; or else in leaves or rules."""
    worths: Floats
    """Shape (steps,). The share of the training rows' impurity that each is expected to remove."""
    losses: Floats
    """Shape (steps, STRENGTHS); or (steps, 1) for a model whose forecasts are not shrunk afterwards."""
    test_rows: float
    design_effect: float
    """How many of those rows are worth one independent case."""
    first_gain: float = 0.0
    """The bits that its first test gains on the training rows, beyond its search."""

    def step_within(self, size: int) -> int:
        """The place of the largest model that has at most this size."""
        return bisect_right(self.sizes, size) - 1

    def next_worth(self, step: int) -> float:
        """The most that a larger model adds to the worth of a step, for each further term."""
        larger = slice(step + 1, None)
        added = (self.worths[larger] - self.worths[step]) / (self.sizes[larger] - self.sizes[step])
        return float(added.max(initial=0))

    def judges_size(self, criterion: Judging) -> bool:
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
        They may also need a shorter list, and the room that this leaves must not go to chance splits.
        """
        first = ladder.step_within(self.size)
        if math.isinf(self.price):
            return first
        further_terms = ladder.sizes - ladder.sizes[first]
        step = first + int((ladder.worths - further_terms * self.price)[first:].argmax())
        long_lists = np.flatnonzero(np.diff(ladder.sizes[: step + 1]) > SHORT_LIST)
        if not long_lists.size:
            return step
        listed = int(long_lists[0]) + 1
        return listed + int((ladder.worths - further_terms * self.price / 2)[listed : step + 1].argmax())

    def notes(self, limit: SizeLimit) -> list[str]:
        """A note if the default limit held the model back."""
        if not (self.is_still_improving and limit.counts_terms):
            return []
        return [
            f"It was still improving at the limit of {limit.most} terms, which {flag('max_leaves')} lifts."
        ]


def choices(ladders: Sequence[Ladder], criterion: Judging, limit: SizeLimit) -> Iterator[Choice | None]:
    """For each ladder, what the test rows of all the others choose. None if those have nothing to say."""
    sizes = range(1, max(int(ladder.sizes[-1]) for ladder in ladders) + 1)
    losses = {
        ladder: ladder.losses[list(map(ladder.step_within, sizes))]
        for ladder in ladders
        if ladder.judges_size(criterion)
    }
    for own in ladders:
        others = [ladder for ladder in losses if ladder is not own]
        if others:
            jury = _Jury(others, np.sum([losses[ladder] for ladder in others], axis=0), criterion)
            yield jury.choice(limit, own.first_gain)
        else:
            yield None


@dataclass(frozen=True)
class _Jury:
    """The test rows of some ladders, which judge the sizes together."""

    ladders: Sequence[Ladder]
    losses: Floats
    """Shape (sizes, STRENGTHS). Their total loss, for each size from 1."""
    criterion: Judging

    def choice(self, limit: SizeLimit, first_gain: float) -> Choice:
        """A constant if there is no pattern, and otherwise a small size with nearly all the skill."""
        if not (self.losses[0, 0] and self._has_pattern(first_gain)):
            return Choice(1, DEFAULT_STRENGTH)
        allowance = self._allowance(limit)
        size = self._size(allowance)
        strength = float(STRENGTHS[self._skills_by_strength[size - 1].argmax()])
        return Choice(size, strength, self._price(size), self._is_still_improving(limit, allowance))

    @cached_property
    def _skills_by_strength(self) -> Floats:
        """The share of a constant's loss that is removed, rounded so that last digits decide nothing."""
        skills: Floats = (1 - self.losses / self.losses[0, 0]).round(TIE_DECIMALS)
        return skills

    @cached_property
    def _skills(self) -> Floats:
        """Shape (sizes,). The skill of each size at its best strength."""
        skills: Floats = self._skills_by_strength.max(axis=1)
        return skills

    @cached_property
    def _evidence(self) -> Floats:
        """Shape (sizes,). The log of how much likelier each size makes the test rows than a constant does."""
        rows = sum(ladder.test_rows for ladder in self.ladders)
        losses = self.losses.min(axis=1)
        ratios = [self.criterion.log_likelihood_ratio(losses[0], loss, rows) for loss in losses]
        evidence: Floats = np.array(ratios) / fmean(ladder.design_effect for ladder in self.ladders)
        return evidence

    def _has_pattern(self, first_gain: float) -> bool:
        """Whether the test rows show a pattern, or at least agree with one that is plain in training."""
        evidence = float((self._evidence - NATS_PER_TERM * np.arange(len(self._evidence))).max())
        if first_gain > PLAIN_GAIN:
            return evidence > 0
        return evidence > (ANY_PATTERN_NATS if self._skills.max() > PLAIN_SKILL else ANY_TEST_NATS)

    def _allowance(self, limit: SizeLimit) -> float:
        """The skill that may be given up for a smaller model."""
        skill = float(self._skills.max())
        given_up = self.criterion.skill_given_up if limit.counts_terms else SKILL_GIVEN_UP_WITHIN_LIMIT
        return given_up * skill * (1 - skill)

    def _size(self, allowance: float) -> int:
        """The smallest size whose skill is within the allowance of the best, plus any terms that add much."""
        is_close = self._skills >= self._skills.max() - allowance
        term_price = allowance * self.criterion.skill_for_one_term / self.criterion.skill_given_up
        net_skills = self._skills - term_price * np.arange(len(self._skills))
        return 1 + int(np.where(is_close, net_skills, -np.inf).argmax())

    def _price(self, size: int) -> float:
        """Half of what that size's terms were worth or, if less, several times what the next ones were."""
        chosen = [(ladder, ladder.step_within(size)) for ladder in self.ladders]
        terms = fmean(ladder.sizes[step] - 1 for ladder, step in chosen)
        if not terms:
            return math.inf
        kept = fmean(ladder.worths[step] for ladder, step in chosen) / terms
        turned_down = fmean(ladder.next_worth(step) for ladder, step in chosen)
        return min(kept / 2, max(OUTSTANDING * turned_down, LEAST_PRICE))

    def _is_still_improving(self, limit: SizeLimit, allowance: float) -> bool:
        first_test = min(int(ladder.sizes[1]) for ladder in self.ladders if len(ladder.sizes) > 1)
        last_stretch = first_test + int(LAST_STRETCH * (limit.most - first_test))
        return bool(self._skills[:last_stretch].max() < self._skills.max() - allowance / 2)
