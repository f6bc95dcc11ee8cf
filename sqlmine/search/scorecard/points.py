"""From fitted terms to those that a card shows: bands and groups that do not overlap, with round points."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.additive import BASE, Additive, AdditiveTerm, Basis, Ramp
from sqlmine.data.encodings import MISSING
from sqlmine.data.gradients import AdditiveRows
from sqlmine.data.grid import LevelTest, ValueGrid
from sqlmine.search.scorecard.losses import Loss
from sqlmine.search.scorecard.rounding import Rounding
from sqlmine.search.scorecard.shapes import Shapes

DIGITS, DIGITS_WITH_EXCESS = 4, 12
"""Points for extreme rows may be so large that four digits would lose all that the other lines add."""
PERIODS = (1, 7, 30, 365)
"""The days for which a slope on a date may give its points."""
LEAST_SHOWN = 1
"""A slope counts tens or hundreds of units where one unit has fewer points than this."""


class RoundedLine(NamedTuple):
    """A term with rounded points."""

    term: AdditiveTerm
    points: float
    """For a ramp, those for each unit of its column."""
    per: float = 1.0
    """For how many units a card shows them."""
    spread: float = 0.0
    """Its part of the standard deviation of what its block adds to a training row."""


@dataclass(frozen=True)
class RoundedCard:
    """Lines with rounded points. The first is the base."""

    basis: Basis
    rounding: Rounding
    lines: tuple[RoundedLine, ...]

    @property
    def model(self) -> Additive:
        """The terms, with the points for each unit of theirs."""
        terms = tuple(line.term for line in self.lines)
        return Additive(terms, np.array([line.points * _span(self.basis, line.term) for line in self.lines]))

    @property
    def size(self) -> int:
        """The number of its lines, apart from the base."""
        return len(self.lines) - 1

    def with_base(self, points: float) -> "RoundedCard":
        """A copy with the nearest round base."""
        base = RoundedLine(BASE, self.rounding.base(points))
        return replace(self, lines=(base, *self.lines[1:]))

    @property
    def importances(self) -> list[float]:
        """Each line's share of the blocks' spreads."""
        total = sum(line.spread for line in self.lines) or 1
        return [round(line.spread / total, 6) for line in self.lines]

    @property
    def reliance(self) -> dict[str, float]:
        """Each column's share of the blocks' spreads. A pair's is parted evenly among its columns."""
        names = self.basis.dataset.names
        shares: dict[str, float] = defaultdict(float)
        for line, importance in zip(self.lines, self.importances, strict=True):
            for feature in line.term.features:
                shares[names[feature]] += importance / len(line.term.features)
        return {name: round(share, 6) for name, share in shares.items()}


def in_points(model: Additive, loss: Loss) -> Additive:
    """A model whose terms add up to points, and not to a score."""
    points = model.coefficients * loss.scale.unit
    points[0] += loss.scale.origin
    return Additive(model.terms, points)


def rounded_card(
    scores: Additive, points: Additive, rows: AdditiveRows, loss: Loss, shapes: Shapes, digits: int
) -> RoundedCard:
    """Round a model's `points`, and drop the lines that round to zero. `scores` is the model as fitted."""
    basis = shapes.basis
    exact = without_overlaps(points, shapes)
    with rows.at(loss, scores) as gradients:
        *_, squares, rows_weight = gradients.moments([BASE])[0]
        [weighted] = gradients.products([BASE], exact.terms)
    error = max(math.sqrt(squares / rows_weight), 1e-3) * loss.scale.unit
    largest = float((abs(exact.coefficients) * basis.reaches(exact.terms))[1:].max(initial=0))
    rounding = loss.rounding(min(error, largest / 2 or error), digits)
    pairs = zip(exact.terms[1:], exact.coefficients[1:].tolist(), strict=True)
    lines = [_rounded_line(term, coefficient, basis, rounding) for term, coefficient in pairs]
    card = RoundedCard(basis, rounding, (RoundedLine(BASE, 0.0), *lines))
    # The base makes up for what rounding the lines has added or taken away.
    card = card.with_base(float((exact.coefficients - card.model.coefficients) @ weighted / weighted[0]))
    card = replace(card, lines=(card.lines[0], *(line for line in lines if line.points)))
    spreads = zip(card.lines, _spreads(card.model, rows, loss).tolist(), strict=True)
    return replace(card, lines=tuple(line._replace(spread=spread) for line, spread in spreads))


def without_overlaps(model: Additive, shapes: Shapes) -> Additive:
    """The same model, in which each level of a feature passes at most one of the tests on that feature alone.

    The band of the median has no points, nor has the group with the most rows.
    """
    base = float(model.coefficients[0])
    lines: list[tuple[AdditiveTerm, float]] = []
    tested = defaultdict(list)
    for term, points in zip(model.terms[1:], model.coefficients[1:].tolist(), strict=True):
        if term.ramp or len(term.tests) > 1:
            lines.append((term, points))
        else:
            tested[term.features[0]].append((term.tests[0].levels, points))
    for feature, tests in tested.items():
        parts = list(_parts(shapes.basis, feature, tests))
        grid, rows = shapes.basis.grid[feature], shapes.basis.level_rows(feature)
        zero = 0.0
        if isinstance(grid, ValueGrid) and grid.has_opposites:
            _, zero = max(parts, key=lambda part: (rows[list(part[0])].sum(), -abs(part[1])))
        base += zero
        lines += [
            (AdditiveTerm((LevelTest(feature, levels),)), points - zero)
            for levels, points in parts
            if points != zero
        ]
    return Additive((BASE, *(term for term, _ in lines)), np.array([base, *(points for _, points in lines)]))


def _parts(
    basis: Basis, feature: int, tests: Sequence[tuple[frozenset[int], float]]
) -> Iterator[tuple[frozenset[int], float]]:
    """The sets of a feature's levels that pass the same of some tests, each with the points of these."""
    grid = basis.grid[feature]
    has_rows = basis.level_rows(feature) > 0
    by_tests = defaultdict(list)
    for level in range(grid.width):
        if has_rows[level] or (grid.is_ordered and level != MISSING):
            by_tests[tuple(points for levels, points in tests if level in levels)].append(level)
    return ((frozenset(levels), sum(points)) for points, levels in by_tests.items())


def _span(basis: Basis, term: AdditiveTerm) -> float:
    """The units of its column that 1 stands for in a term."""
    return basis.slopes[term.ramp.feature].span if term.ramp else 1.0


def _rounded_line(term: AdditiveTerm, coefficient: float, basis: Basis, rounding: Rounding) -> RoundedLine:
    """From end to end, a ramp is rounded about as finely as a test."""
    if term.ramp is None:
        return RoundedLine(term, rounding.line(coefficient))
    ramp = term.ramp
    # A ramp below the middle counts the units down from its upper end, and it is those points that are shown.
    sign = -1 if basis.anchor(ramp) == ramp.high else 1
    per_unit = sign * coefficient / _span(basis, term)
    *smaller, largest = _counted_units(basis, ramp)
    per = next((units for units in smaller if abs(rounding.shown(per_unit * units)) >= LEAST_SHOWN), largest)
    more_decimals = max(round(math.log10((ramp.high - ramp.low) / per)), 0)
    return RoundedLine(term, sign * rounding.line(per_unit * per, more_decimals) / per + 0.0, per)


def _counted_units(basis: Basis, ramp: Ramp) -> list[float]:
    """The numbers of units for which a ramp's points may be shown, ascending."""
    slope = basis.slopes[ramp.feature]
    length = ramp.high - ramp.low
    if slope.field.type.is_moment:
        return [days for days in PERIODS if days == 1 or 2 * days <= length]
    if slope.scale and not slope.scale.has_numbers:
        return [1.0]
    largest = math.floor(math.log10(length / 3 if length >= 3 else length))
    return [10.0**power for power in range(min(largest, 0), largest + 1)]


def _spreads(model: Additive, rows: AdditiveRows, loss: Loss) -> Floats:
    """For each term, a part of its block's standard deviation, in proportion to its own."""
    # With no points, all rows have the same curvature.
    with rows.at(loss, Additive((BASE,), np.zeros(1))) as gradients:
        products = gradients.products(model.terms, model.terms)
    products /= products[0, 0]
    of_terms = (products - np.outer(products[0], products[0])).round(12)
    covariances = of_terms * np.outer(model.coefficients, model.coefficients)
    spreads: Floats = np.sqrt(np.maximum(covariances.diagonal(), 0))
    blocks = defaultdict(list)
    for place, term in enumerate(model.terms):
        blocks[term.features].append(place)
    for places in blocks.values():
        of_block = math.sqrt(abs(covariances[np.ix_(places, places)].sum()))
        spreads[places] *= of_block / (spreads[places].sum() or 1)
    return spreads
