"""The shapes that a scorecard's terms may have, and what each costs.

A column gets *steps* outwards from its median, *ramps* between knots, or *groups* of values. NULL and each
sentinel may get a term of their own. A *pair* reads two columns. On the card, steps become bands, ramps are
slopes, and pairs stand as "together".
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache
from itertools import combinations

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.values import ValueType
from sqlmine.data.additive import AdditiveTerm, Basis, Ramp
from sqlmine.data.encodings import MISSING, NominalEncoding
from sqlmine.data.grid import FeatureGrid, LevelTest, ValueGrid
from sqlmine.search.candidates import reading_cost

FEWEST_ROWS = 5
PER_LINE = 1.0
"""A line must gain this chi-square, plus the log of the choices for it. That is lenient, and orders the
lines: held-out rows say how many stay."""
INDEPENDENT_CUTS, INDEPENDENT_KNOTS = 8, 6
"""Neighbouring cuts or knots are nearly the same, so any number of them count as at most this many."""
JUMP_CHOICES = 3.5
"""Added to the log of the choices for a step in a column of many values, so that a slope is preferred."""
PAIR_CHOICES, CORNER_CHOICES = 4.0, 6.0
"""Added to it for a pair, and for the share of the rows that it would have by chance."""
RIDGE, RAMP_RIDGE = 4.0, 0.6
"""The precision of the prior on the log odds of a test, and on those of a ramp from end to end."""
BASE_RIDGE = 1e-6
READING_POWER = 0.4
"""A gain is ranked as divided by this power of the terms that it takes to read."""
DECIMALS = 4
"""Of a gain, so that the order of a sum decides nothing."""


def merit(gains: Floats, costs: Floats | Integers | int) -> Floats:
    """Gains as they are ranked: a term that is longer to read must gain more to come first."""
    return np.where(gains > 0, gains / costs**READING_POWER, gains).round(DECIMALS)


class Shape(Enum):
    """What a term is."""

    BASE = auto()
    STEP = auto()
    RAMP = auto()
    GROUP = auto()
    APART = auto()
    """NULL, or a sentinel."""
    PAIR = auto()


MOST_OF_A_SHAPE = {Shape.STEP: 4, Shape.RAMP: 3, Shape.GROUP: 5}
"""In one column."""


class Shapes:
    """Makes the terms of a basis, and knows the shape, the prior and the penalty of each."""

    def __init__(self, basis: Basis, design_effects: Floats) -> None:
        self.basis = basis
        self.design_effects = design_effects
        self._column_penalty = math.log(max(len(basis.grid), 1))
        self.ordinary: dict[int, frozenset[int]] = {}
        """Each feature's levels, apart from NULL and sentinels."""
        self._middle: dict[int, int] = {}
        for feature, levels in basis.grid.items():
            apart = [MISSING, *basis.sentinel_levels(feature)]
            self.ordinary[feature] = frozenset(range(levels.width)).difference(apart)
            running = np.where(levels.passing(apart), 0, basis.level_rows(feature)).cumsum()
            self._middle[feature] = int(np.searchsorted(running, running[-1] / 2))
        # A search asks for these at every move.
        self.shape, self.rise = cache(self._shape), cache(self._rise)
        self.ridge, self.term_penalty = cache(self._ridge), cache(self._term_penalty)

    def step(self, feature: int, last_below: int) -> AdditiveTerm:
        """The term for the side of a cut that lacks the median."""
        is_above = last_below >= self._middle[feature]
        levels = frozenset(level for level in self.ordinary[feature] if (level > last_below) == is_above)
        return AdditiveTerm((LevelTest(feature, levels),))

    def is_typical(self, test: LevelTest) -> bool:
        """Whether a test passes the feature's median, or its commonest value."""
        if self.basis.grid[test.feature].is_ordered:
            return self._middle[test.feature] in test.levels
        return int(self.basis.level_rows(test.feature).argmax()) in test.levels

    def opposite(self, test: LevelTest) -> LevelTest:
        """The test for the feature's other ordinary levels."""
        return LevelTest(test.feature, self.ordinary[test.feature] - test.levels)

    def by_feature(self, terms: Sequence[AdditiveTerm]) -> dict[int, list[int]]:
        """The places of each feature's steps, ramps and groups."""
        places = defaultdict(list)
        for place, term in enumerate(terms):
            if self.shape(term) in MOST_OF_A_SHAPE:
                places[term.features[0]].append(place)
        return places

    def _shape(self, term: AdditiveTerm) -> Shape:
        if len(term.features) != 1:
            return Shape.PAIR if term.features else Shape.BASE
        if term.ramp:
            return Shape.RAMP
        [(feature, levels)] = term.tests
        if levels.isdisjoint(self.ordinary[feature]):
            return Shape.APART
        return Shape.STEP if self.basis.grid[feature].is_ordered else Shape.GROUP

    def _rise(self, term: AdditiveTerm) -> int:
        """1 if a term rises with its one feature, -1 if it falls, and otherwise 0."""
        if self.shape(term) is Shape.STEP:
            [(feature, levels)] = term.tests
            return 1 if min(levels) > self._middle[feature] else -1
        if self.shape(term) is Shape.GROUP:
            [(feature, levels)] = term.tests
            return _flag_rise(self.basis.grid[feature], levels)
        return int(self.shape(term) is Shape.RAMP)

    def _ridge(self, term: AdditiveTerm) -> float:
        """The precision of the prior on a term's log odds."""
        if term.ramp:
            return RAMP_RIDGE * self.basis.reach(term) ** 2
        return RIDGE if term.tests else BASE_RIDGE

    def reading_cost(self, term: AdditiveTerm) -> int:
        """In terms, what a line costs a reader."""
        return int(reading_cost(len(term.tests[0].levels))) if self.shape(term) is Shape.GROUP else 1

    def design_effect(self, features: Iterable[int]) -> float:
        """How many rows are worth one case as evidence for a term that reads these features.

        A pair varies within a group of related rows as soon as one of its features does.
        """
        return float(min((self.design_effects[feature] for feature in features), default=1))

    def penalty(self, terms: Sequence[AdditiveTerm]) -> float:
        """The chi-square that a model of these terms must gain."""
        features = {feature for term in terms for feature in term.features}
        return sum(map(self.term_penalty, terms)) + sum(map(self.column_penalty, features))

    def column_penalty(self, feature: int) -> float:
        """What reading a feature at all must gain, for its choice among the others."""
        return self._column_penalty * float(self.design_effects[feature])

    def line_penalty(self, choices: Floats) -> Floats:
        """What lines with these logs of their choices must gain, where rows are independent."""
        return PER_LINE + choices

    def _term_penalty(self, term: AdditiveTerm) -> float:
        if not term.features:
            return 0.0
        choices = sum(map(self._test_choices, term.tests)) + (
            self.ramp_choices(term.ramp) if term.ramp else 0
        )
        if self.shape(term) is Shape.PAIR:
            choices += PAIR_CHOICES + math.log(len(self.basis.grid))
            # Beside the columns' own lines, the four corners of two tests fit alike. The smallest reads best.
            choices += CORNER_CHOICES * (math.prod(map(self._share, term.tests)) - 1 / 4)
        return float(self.line_penalty(np.array(choices))) * self.design_effect(term.features)

    def _share(self, test: LevelTest) -> float:
        rows = self.basis.level_rows(test.feature)
        return float(rows[list(test.levels)].sum() / rows.sum())

    def ramp_choices(self, ramp: Ramp) -> float:
        """The log of the number of ramps with as many ends inside the feature's range."""
        inner = self.basis.slopes[ramp.feature].knots[1:-1]
        ends = (ramp.low in inner) + (ramp.high in inner)
        return ends * math.log(INDEPENDENT_KNOTS)

    def cut_choices(self, feature: int) -> float:
        """The log of the number of an ordered feature's cuts."""
        cuts = max(len(self.ordinary[feature]) - 1, 1)
        return math.log(cuts) if cuts <= INDEPENDENT_CUTS else math.log(INDEPENDENT_CUTS) + JUMP_CHOICES

    def _test_choices(self, test: LevelTest) -> float:
        levels = self.basis.grid[test.feature]
        if test.levels.isdisjoint(self.ordinary[test.feature]):
            return 0.0
        if not isinstance(levels, ValueGrid):
            return self.cut_choices(test.feature)
        values = len(test.levels - {levels.unnamed})
        return levels.log_choices(values) - math.log(2) * (2 * values == levels.named)

    def mergers(self, terms: Sequence[AdditiveTerm]) -> Iterator[tuple[int, int, AdditiveTerm]]:
        """The places of each two terms whose sum is a term too, with that sum."""
        for places in self.by_feature(terms).values():
            for first, second in combinations(places, 2):
                if merged := self._sum(terms[first], terms[second]):
                    yield first, second, merged

    def _sum(self, first: AdditiveTerm, second: AdditiveTerm) -> AdditiveTerm | None:
        if first.ramp and second.ramp:
            lower, upper = sorted((first.ramp, second.ramp))
            return AdditiveTerm(ramp=lower._replace(high=upper.high)) if lower.high == upper.low else None
        if self.shape(first) is not Shape.GROUP:
            return None
        [(feature, levels)], [(_, others)] = first.tests, second.tests
        return AdditiveTerm((LevelTest(feature, levels | others),))

    def flat_stretches(self, terms: Sequence[AdditiveTerm]) -> Iterator[AdditiveTerm]:
        """For each feature that has ramps, a ramp for each stretch that these leave."""
        for feature, places in self.by_feature(terms).items():
            ramps = sorted(ramp for place in places if (ramp := terms[place].ramp))
            if ramps:
                first, *_, last = self.basis.slopes[feature].knots
                lows, highs = [first, *(ramp.high for ramp in ramps)], [*(ramp.low for ramp in ramps), last]
                stretches = (Ramp(feature, *ends) for ends in zip(lows, highs, strict=True))
                yield from (AdditiveTerm(ramp=ramp) for ramp in stretches if ramp.low < ramp.high)

    def remainder(self, whole: AdditiveTerm, part: AdditiveTerm) -> AdditiveTerm | None:
        """What is left of a ramp or group without a part of it. None if `part` is no part of it."""
        if whole.features != part.features or self.shape(whole) is not self.shape(part):
            return None
        if self.shape(whole) is Shape.GROUP:
            [(feature, levels)], [(_, taken)] = whole.tests, part.tests
            return AdditiveTerm((LevelTest(feature, levels - taken),)) if taken < levels else None
        if whole.ramp and part.ramp and not whole.tests and whole.ramp.low == part.ramp.low:
            return AdditiveTerm(ramp=whole.ramp._replace(low=part.ramp.high))
        return None

    def is_crowded(self, terms: Sequence[AdditiveTerm], coefficients: Floats) -> bool:
        """Whether a feature has too many terms of one shape. One that turns may have one more."""
        for places in self.by_feature(terms).values():
            turns = len({np.sign(coefficients[place]) * self.rise(terms[place]) for place in places}) > 1
            counts = Counter(self.shape(terms[place]) for place in places)
            if any(count > MOST_OF_A_SHAPE[shape] + turns for shape, count in counts.items()):
                return True
        return False


def _flag_rise(grid: FeatureGrid, levels: frozenset[int]) -> int:
    """Of a boolean feature, 1 for the level of true and -1 for that of false. Otherwise 0."""
    encoding = grid.encoding
    if encoding.field.type is not ValueType.BOOLEAN or not isinstance(encoding, NominalEncoding):
        return 0
    codes = grid.codes[grid.passing(levels)[grid.levels]].tolist()
    return sum(1 if encoding.values[code - 1] == "true" else -1 for code in codes if code != encoding.rare)
