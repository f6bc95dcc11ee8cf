"""Terms that may be worth a line, from the gradients by level. Their gains are rough, and only rank them."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.significance import JUMP_CHI_SQUARE
from sqlmine.data.additive import AdditiveTerm
from sqlmine.data.grid import LevelTest, ValueGrid
from sqlmine.search.candidates import CandidateTests, HistogramCells, cuts, reading_cost, value_lists
from sqlmine.search.scorecard.quadratic import about_their_mean, inflation, net_gains
from sqlmine.search.scorecard.ramps import RampFinder
from sqlmine.search.scorecard.shapes import (
    DECIMALS,
    FEWEST_ROWS,
    MOST_OF_A_SHAPE,
    RIDGE,
    Shape,
    Shapes,
    merit,
)

INTEGER_ONE = 2**24
"""The enumerator adds integers. This one stands for 1."""


class Proposal(NamedTuple):
    """A term, and the `merit` of the chi-square that it gains beyond its penalty."""

    gain: float
    term: AdditiveTerm


class FeatureLevels:
    """Which levels of which features each kind of term may take, as arrays."""

    def __init__(self, shapes: Shapes) -> None:
        self.shapes = shapes
        grid, width = shapes.basis.grid, shapes.basis.width
        self.is_ordered = np.array([levels.is_ordered for levels in grid.values()], bool)
        self.is_ordinary = np.zeros((len(grid), width), bool)
        self.is_unnamed = self.is_ordinary.copy()
        for feature, levels in grid.items():
            self.is_ordinary[feature, list(shapes.ordinary[feature])] = True
            if isinstance(levels, ValueGrid):
                self.is_unnamed[feature, levels.unnamed] = True
        self.cut_choices = np.array(list(map(shapes.cut_choices, grid)))
        self.column_penalties = np.array(list(map(shapes.column_penalty, grid)))
        self.ramp_finders = {feature: RampFinder(shapes, feature) for feature in shapes.basis.slopes}


@dataclass(frozen=True)
class Proposer:
    """Proposes terms on some features, from what a model leaves in some rows."""

    feature_levels: FeatureLevels
    sums: Floats
    """Shape (features, levels, 4), as `Gradients.histograms` gives them."""
    features: Collection[int]
    variance: float
    ridge_scale: float
    terms: Sequence[AdditiveTerm]
    """The terms that the model has in these rows."""
    directions: Mapping[int, int]
    """1 or -1 for a feature whose new terms must rise or fall."""

    def best(self, count: int) -> list[Proposal]:
        """The best few proposals of all shapes."""
        return leading([*self.tests(count), *self.ramps(), *self._apart()], count)

    @cached_property
    def _own_terms(self) -> dict[int, list[AdditiveTerm]]:
        by_feature = self.feature_levels.shapes.by_feature(self.terms)
        return {feature: [self.terms[place] for place in places] for feature, places in by_feature.items()}

    @cached_property
    def _entry_penalties(self) -> Floats:
        """What each feature must gain for being read, unless it is read already."""
        penalties = self.feature_levels.column_penalties.copy()
        penalties[[feature for term in self.terms for feature in term.features]] = 0
        return penalties

    def _has_room(self, feature: int, *kinds: Shape) -> bool:
        """Whether a feature may have another term of these shapes. One that may turn gets one more try."""
        counts = Counter(map(self.feature_levels.shapes.shape, self._own_terms.get(feature, ())))
        may_turn = self.feature_levels.is_ordered[feature] and feature not in self.directions
        return all(counts[kind] < MOST_OF_A_SHAPE[kind] + may_turn for kind in kinds)

    def ramps(self) -> Iterator[Proposal]:
        """Each feature's best further ramp."""
        for feature, finder in self.feature_levels.ramp_finders.items():
            if feature in self.features and self._has_room(feature, Shape.RAMP):
                own = tuple(self._own_terms.get(feature, ()))
                gain, ramp = finder.best(
                    self.sums[feature], own, self.directions.get(feature, 0), self.variance
                )
                if ramp:
                    yield Proposal(gain - self._entry_penalties[feature], AdditiveTerm(ramp=ramp))

    def _apart(self) -> Iterator[Proposal]:
        """NULL and each sentinel, by themselves."""
        shapes = self.feature_levels.shapes
        is_apart = ~self.feature_levels.is_ordinary & (self.sums[..., 3] > 0)
        for feature, level in np.argwhere(is_apart).tolist():
            term = AdditiveTerm((LevelTest(feature, frozenset([level])),))
            if feature in self.features and term not in self.terms:
                penalty = shapes.term_penalty(term) + self._entry_penalties[feature]
                gain, _ = self._parted(self.sums[feature, level], self.sums[feature].sum(axis=0), penalty)
                yield Proposal(float(gain), term)

    def tests(self, count: int) -> Iterator[Proposal]:
        """The best few cuts of a band, and lists that part a group."""
        shapes = self.feature_levels.shapes
        if len(bands := self._cells(is_ordered=True)):
            [below] = cuts(bands)
            for gain, place in self._best_tests(below, self.feature_levels.cut_choices[bands.feature], count):
                feature, last_below = int(bands.feature[place]), int(bands.code[place])
                if self._may_jump(feature, last_below):
                    yield Proposal(gain, shapes.step(feature, last_below))
        if not len(groups := self._cells(is_ordered=False)):
            return
        gradients, curvatures, *_ = groups.sums.T / INTEGER_ONE
        totals = groups.totals[groups.run] / INTEGER_ONE
        ridge = RIDGE * self.ridge_scale
        excess = (gradients - curvatures * totals[:, 0] / (totals[:, 1] + ridge)) / (curvatures + ridge)
        is_unnamed = self.feature_levels.is_unnamed[groups.feature, groups.code]
        ranks = (np.where(is_unnamed, math.inf, (sign * excess).round(2 * DECIMALS)) for sign in (1, -1))
        for lists in value_lists(groups, ranks):
            cells = lists.cells
            # What is there is named: the shorter side, unless the other has values without names.
            is_shorter = (2 * cells.place + 2 <= cells.lengths[cells.run]) | np.isin(
                cells.run, groups.run[is_unnamed]
            )
            choices = np.where(is_shorter, lists.choice_bits * math.log(2), math.inf)
            for gain, place in self._best_tests(lists, choices, count):
                levels = cells.code[cells.span(cells.run[place])][lists.passes(place)]
                test = LevelTest(int(cells.feature[place]), frozenset(levels.tolist()))
                yield Proposal(gain, AdditiveTerm((test,)))

    def _may_jump(self, feature: int, last_below: int) -> bool:
        """Beside a ramp, a step must show in the levels around it, and beat any further ramp.

        Otherwise it would stand in for a bend.
        """
        own = tuple(self._own_terms.get(feature, ()))
        if not any(term.ramp for term in own):
            return True
        finder, sums = self.feature_levels.ramp_finders[feature], self.sums[feature]
        noise = self.variance * self.feature_levels.shapes.design_effects[feature]
        if finder.jump_evidence(sums, last_below) < JUMP_CHI_SQUARE * noise:
            return False
        ramp_gain, _ = finder.best(sums, own, 0, self.variance)
        return (
            finder.step_gain(sums, own, self.feature_levels.shapes.step(feature, last_below)) / self.variance
            > ramp_gain
        )

    def _cells(self, *, is_ordered: bool) -> HistogramCells:
        """The levels of ordered or of nominal features, with a run for each band or group that they have."""
        feature_levels = self.feature_levels
        kinds = (Shape.STEP, Shape.RAMP) if is_ordered else (Shape.GROUP,)
        is_open = np.zeros(len(self.sums), bool)
        is_open[list(self.features)] = True
        parts = np.zeros(feature_levels.is_ordinary.shape, np.int64)
        for feature, terms in self._own_terms.items():
            is_open[feature] &= self._has_room(feature, *kinds)
            for place, term in enumerate(terms):
                for test in term.tests:
                    parts[feature, list(test.levels)] += 2**place
        is_open &= feature_levels.is_ordered == is_ordered
        wanted: Mask = feature_levels.is_ordinary & is_open[:, None] & (self.sums[..., 3] > 0.5 / INTEGER_ONE)
        features, levels = np.nonzero(wanted)
        cells = HistogramCells(
            parts[wanted], features, levels, (self.sums[wanted] * INTEGER_ONE).astype(np.int64)
        )
        return cells.take(np.lexsort((cells.node, features)))

    def _best_tests(self, tests: CandidateTests, choices: Floats, count: int) -> Iterator[tuple[float, int]]:
        """The gain and the place of the best test in each of the best few runs."""
        cells, shapes = tests.cells, self.feature_levels.shapes
        penalties = shapes.line_penalty(choices) * shapes.design_effects[cells.feature]
        penalties += self._entry_penalties[cells.feature]
        gains, excess = self._parted(
            tests.passing / INTEGER_ONE, cells.totals[cells.run] / INTEGER_ONE, penalties
        )
        directions = np.zeros(len(self.sums))
        directions[list(self.directions)] = list(self.directions.values())
        directions *= self.feature_levels.is_ordered
        gains[excess * directions[cells.feature] > 0] = -math.inf  # it is the lower side that passes
        gains = merit(gains, reading_cost(tests.values))
        places: Integers = cells.best(gains)
        for place in places[np.argsort(-gains[places], kind="stable")[:count]].tolist():
            yield float(gains[place]), place

    def _parted(self, side: Floats, whole: Floats, penalties: Floats) -> tuple[Floats, Floats]:
        """The net gain of giving one side points of its own, and its gradient beyond its share."""
        share = side[..., 1] / np.maximum(whole[..., 1], 1 / INTEGER_ONE)
        excess = side[..., 0] - share * whole[..., 0]
        information = side[..., 1] * (1 - share)
        squares = (1 - share) ** 2 * about_their_mean(side) + share**2 * about_their_mean(whole - side)
        gains = excess**2 / (information + RIDGE * self.ridge_scale) / self.variance
        gains = net_gains(gains, inflation(self.variance, squares, information), penalties)
        has_rows = np.minimum(side[..., 3], whole[..., 3] - side[..., 3]) > FEWEST_ROWS - 1e-3
        return np.where(has_rows, gains, -math.inf), excess


def leading(proposals: Sequence[Proposal], count: int) -> list[Proposal]:
    """The few possible proposals that gain most."""
    possible = (proposal for proposal in proposals if proposal.gain > -math.inf)
    return sorted(possible, key=lambda proposal: -round(proposal.gain, DECIMALS))[:count]
