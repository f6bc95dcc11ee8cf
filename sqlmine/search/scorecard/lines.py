"""From a card's terms to lines on the source's own values, each with what it gives an average row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from sqlmine.base.text import number_text
from sqlmine.columns.roles import ColumnRoles
from sqlmine.data.additive import BASE, AdditiveTerm
from sqlmine.data.encodings import MISSING, Encoding, NominalEncoding
from sqlmine.data.grid import LevelTest, ValueGrid
from sqlmine.model.conditions import Condition, merged
from sqlmine.model.lines import Average, Line, Slope
from sqlmine.search.decoding import Decoder
from sqlmine.search.scorecard.points import RoundedCard, RoundedLine
from sqlmine.search.scorecard.rounding import with_digits
from sqlmine.search.scorecard.shapes import FEWEST_ROWS

DIGITS, MEAN_DIGITS = 4, 9
FEW_CATEGORIES = 20
"""With more categories, a test names a minority, and a new one is just another that it does not name."""


class LineWriter:
    """Writes the lines of one card. Their rows are still to be counted."""

    def __init__(self, card: RoundedCard, roles: ColumnRoles) -> None:
        self._card = card
        self._basis = card.basis
        self._names = card.basis.dataset.names
        # With weights, one row may stand for many.
        fewest = 1 if roles.profile.weighting else FEWEST_ROWS
        self._with_nulls = {
            name
            for name, column in roles.columns.items()
            if (column.missing or 0) >= fewest or column.off_scale
        }
        """The columns that have shown what NULL means. In any other it counts as the average."""

    def lines(self) -> list[Line]:
        """The base, and then the blocks, the most important first. Pairs come last."""
        pairs = zip(self._card.lines, self._card.importances, strict=True)
        blocks: dict[tuple[str, ...], list[tuple[RoundedLine, float]]] = defaultdict(list)
        for line, importance in sorted(pairs, key=lambda pair: self._place_in_block(pair[0])):
            blocks[tuple(self._names[feature] for feature in line.term.features)].append((line, importance))
        base = blocks.pop(())
        order = sorted(
            blocks, key=lambda names: (len(names), -sum(share for _, share in blocks[names]), names)
        )
        return [self._line(*pair) for block in (base, *map(blocks.get, order)) for pair in block or ()]

    def _place_in_block(self, line: RoundedLine) -> tuple[int, float]:
        """Slopes and bands ascend, groups go by their points, and sentinels and NULL come last."""
        if line.term.ramp or not line.term.tests:
            return 0, line.term.ramp.low if line.term.ramp else 0
        feature, levels = line.term.tests[0]
        if levels == {MISSING} or levels <= self._basis.sentinel_levels(feature).keys():
            return 3, -min(levels)
        return (1, min(levels)) if self._basis.grid[feature].is_ordered else (2, -line.points)

    def _line(self, rounded: RoundedLine, importance: float) -> Line:
        term, points, per, _ = rounded
        conditions = list(map(self._condition, term.tests))
        slope = None
        mean = points * self._totals[term] / self._totals[BASE]
        if ramp := term.ramp:
            encoding = self._basis.slopes[ramp.feature]
            slope = Slope(
                encoding.field.name, ramp.low, ramp.high, self._basis.anchor(ramp), per, encoding.scale
            )
            mean *= encoding.span
            if slope.counts_down:
                points = -points
            if encoding.sentinels:
                sentinels = tuple(map(number_text, encoding.sentinels))
                conditions.insert(0, Condition(slope.column, encoding.field.type, True, excluded=sentinels))
        averages = dict(self._averages(term, slope))
        return Line(
            tuple(conditions),
            slope,
            points,
            importance,
            averages=averages,
            mean_points=with_digits(mean, MEAN_DIGITS),
        )

    def _condition(self, test: LevelTest) -> Condition:
        field = self._basis.grid[test.feature].encoding.field
        sentinels = self._basis.sentinel_levels(test.feature)
        if test.levels <= sentinels.keys():
            return Condition(
                field.name,
                field.type,
                False,
                among=tuple(number_text(sentinels[level]) for level in test.levels),
            )
        named = self._as_named(test)
        [condition] = merged(self._decoder.condition(*branch) for branch in self._basis.routed((named,)))
        passed = tuple(number_text(number) for level, number in sentinels.items() if level in named.levels)
        return replace(
            condition,
            matches_null=condition.matches_null and field.name in self._with_nulls,
            excluded=condition.excluded + passed,
        )

    def _as_named(self, test: LevelTest) -> LevelTest:
        """The levels that a condition's bounds or values pass. A band at an end takes in any sentinels."""
        grid = self._basis.grid[test.feature]
        levels = set(test.levels)
        if isinstance(grid, ValueGrid):
            if not self._basis.level_rows(test.feature)[grid.unnamed] and len(levels) <= grid.named / 2 + 1:
                levels.discard(grid.unnamed)
            return LevelTest(test.feature, frozenset(levels))
        sentinels = self._basis.sentinel_levels(test.feature)
        for order, step in ((sorted(sentinels), -1), (sorted(sentinels, reverse=True), 1)):
            for level in order:
                if level + step in levels - {MISSING}:
                    levels.add(level)
        return LevelTest(test.feature, frozenset(levels))

    @cached_property
    def _decoder(self) -> Decoder:
        named = tuple(self._as_named(test) for line in self._card.lines for test in line.term.tests)
        routes = [route for route, _ in self._basis.routed(named)]
        return Decoder(self._basis.dataset, self._basis.placements, routes)

    @cached_property
    def _totals(self) -> dict[AdditiveTerm, float]:
        """The sums over all rows of each term, of its tests, and of those without any one of them."""
        terms = []
        for term, *_ in self._card.lines:
            terms += [term, AdditiveTerm(term.tests), *(_without(term.tests, test) for test in term.tests)]
        different = list(dict.fromkeys(terms))
        return dict(zip(different, self._basis.totals(different).tolist(), strict=True))

    def _averages(self, term: AdditiveTerm, slope: Slope | None) -> Iterator[tuple[str, Average]]:
        """What a term takes on average for each of its columns that lacks NULLs, or has few categories."""
        passing = self._totals[AdditiveTerm(term.tests)]
        if term.ramp and slope and slope.column not in self._with_nulls:
            units = self._totals[term] / passing * self._basis.slopes[term.ramp.feature].span
            yield slope.column, Average(with_digits(-units if slope.counts_down else units, DIGITS))
        for test in term.tests:
            name = self._names[test.feature]
            categories = _categories(self._basis.grid[test.feature].encoding)
            if categories or name not in self._with_nulls:
                share = with_digits(passing / self._totals[_without(term.tests, test)], DIGITS)
                yield name, Average(share, name in self._with_nulls, categories)


def _without(tests: Sequence[LevelTest], left_out: LevelTest) -> AdditiveTerm:
    return AdditiveTerm(tuple(test for test in tests if test != left_out))


def _categories(encoding: Encoding) -> tuple[str, ...] | None:
    """All the values of a nominal feature that has few, and otherwise None."""
    if (
        isinstance(encoding, NominalEncoding)
        and encoding.is_complete
        and len(encoding.values) <= FEW_CATEGORIES
    ):
        return tuple(encoding.values)
    return None
