"""The tests by which a segment can be narrowed, from the one enumerator, for many segments at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.limits import SHORT_LIST
from sqlmine.data.encodings import MISSING
from sqlmine.data.grid import Grid, LevelTest, RangeGrid, ValueGrid
from sqlmine.search.candidates import CandidateTests, HistogramCells, cuts, single_values, value_lists

NOT_OFFERED = 99
"""The terms of a test that may not be used, which no segment has room for."""


@dataclass(frozen=True)
class Extensions:
    """Further tests of one kind. There is one for each cell."""

    cells: HistogramCells
    sums: Integers
    """The sums of the node's rows that pass each."""
    terms: Integers
    test: Callable[[int], LevelTest]
    is_opposite: bool = False
    """Whether each is for all but some values."""
    is_diverse: bool = False
    """Whether one feature's tests pass different rows, so that more than the best is worth following."""


class Enumerator:
    """Offers the tests that a grid allows."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        widths = [levels.width for levels in grid.values()]
        self._feature = np.repeat(list(grid), widths)
        self._level = np.concatenate([np.arange(width) for width in widths])
        self._is_range = np.repeat([levels.is_ordered for levels in grid.values()], widths)
        self._is_named = ~self._is_range & (self._level < np.repeat(widths, widths) - 1)
        self._has_opposites = np.zeros(max(grid) + 1, bool)
        self._has_few_values = self._has_opposites.copy()
        for feature, levels in grid.items():
            self._has_few_values[feature] = isinstance(levels, RangeGrid) and levels.has_few_values
            self._has_opposites[feature] = isinstance(levels, ValueGrid) and levels.has_opposites

    def extensions(
        self, histograms: Integers, totals: Integers, is_open: Mask, lift: Callable[[HistogramCells], Floats]
    ) -> Iterator[Extensions]:
        """The tests for the nodes that have these sums.

        `is_open` says by node which features may be tested, and `lift` how far each cell stands out.
        """
        has_rows = (histograms[..., 0] > 0) & is_open[:, self._feature]
        if len(ranges := self._cells(histograms, has_rows & self._is_range)):
            yield from self._of_ranges(ranges)
        if len(values := self._cells(histograms, has_rows & self._is_named)):
            yield from self._of_values(values, totals[values.node], lift(values))

    def _cells(self, histograms: Integers, wanted: Mask) -> HistogramCells:
        node, slot = np.nonzero(wanted)
        return HistogramCells(node, self._feature[slot], self._level[slot], histograms[wanted])

    def _of_ranges(self, cells: HistogramCells) -> Iterator[Extensions]:
        """Either side of each cut, with and without NULL; and each range by itself."""
        totals = cells.totals[cells.run]
        has_null = (cells.code[cells.starts] == MISSING)[cells.run]
        is_null = cells.code == MISSING
        is_last = cells.place == cells.lengths[cells.run] - 1
        for is_null_above, tests in enumerate(cuts(cells)):
            is_offered = (has_null & ~is_null & ~is_last) if is_null_above else ~is_last
            for is_above in (False, True):
                names_null = has_null & ~is_null & (is_above == bool(is_null_above))
                terms = np.where(is_offered, 1 + names_null, NOT_OFFERED)
                sums = totals - tests.passing if is_above else tests.passing
                yield Extensions(cells, sums, terms, self._range_test(tests, is_opposite=is_above))
        is_inner = ~is_last & (cells.place > has_null)
        tests = single_values(cells)
        terms = np.where(is_inner, np.where(self._has_few_values[cells.feature], 1, 2), NOT_OFFERED)
        yield Extensions(
            cells, tests.passing, terms, self._range_test(tests, is_opposite=False), is_diverse=True
        )

    def _range_test(self, tests: CandidateTests, *, is_opposite: bool) -> Callable[[int], LevelTest]:
        cells = tests.cells

        def test(place: int) -> LevelTest:
            grid = self._grid[int(cells.feature[place])]
            assert isinstance(grid, RangeGrid)
            present = cells.code[cells.span(cells.run[place])].tolist()
            passes = (tests.passes(place) != is_opposite).tolist()
            passing = [level for level, is_in in zip(present, passes, strict=True) if is_in and level]
            if not passing:
                return LevelTest(grid.feature, frozenset([MISSING]))
            has_null = present[0] == MISSING
            low = None if passing[0] == present[has_null] else passing[0]
            high = None if passing[-1] == present[-1] else passing[-1]
            return LevelTest(grid.feature, grid.between(low, high, with_null=has_null and passes[0]))

        return test

    def _of_values(self, cells: HistogramCells, totals: Integers, lift: Floats) -> Iterator[Extensions]:
        """Each value; short lists of those that stand out most; and all but those that do least."""
        singles = single_values(cells)
        ones = np.ones(len(cells), np.int64)
        yield Extensions(
            cells, singles.passing, ones, self._value_test(singles, is_opposite=False), is_diverse=True
        )
        surely = lift * np.sqrt(cells.sums[:, 0])
        by_lift, by_evidence, least = value_lists(cells, (-lift, -surely, surely))
        length = np.where(cells.place < SHORT_LIST, cells.place + 1, NOT_OFFERED)
        for tests in (by_lift, by_evidence):
            terms = np.where(length > 1, length, NOT_OFFERED)
            yield Extensions(tests.cells, tests.passing, terms, self._value_test(tests, is_opposite=False))
        # What is there is said, unless its opposite is shorter.
        is_shorter = (2 * length < cells.lengths[cells.run]) | (cells.totals[cells.run, 0] < totals[:, 0])
        terms = np.where(is_shorter & self._has_opposites[cells.feature], length, NOT_OFFERED)
        yield Extensions(
            least.cells,
            totals - least.passing,
            terms,
            self._value_test(least, is_opposite=True),
            is_opposite=True,
        )

    def _value_test(self, tests: CandidateTests, *, is_opposite: bool) -> Callable[[int], LevelTest]:
        cells = tests.cells

        def test(place: int) -> LevelTest:
            grid = self._grid[int(cells.feature[place])]
            assert isinstance(grid, ValueGrid)
            named = cells.code[cells.span(cells.run[place])][tests.passes(place)].tolist()
            return LevelTest(grid.feature, grid.all_but(named) if is_opposite else frozenset(named))

        return test
