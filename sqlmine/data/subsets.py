"""The sums of many subsets of a dataset's rows at once, in all and by the levels of a grid.

`QueriedSubsets` leaves the rows in the engine. `GroupedSubsets` fetches grouped codes, which is faster.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.data.dataset import Dataset
from sqlmine.data.grid import Grid, LevelTest
from sqlmine.data.sums import CONSTANT, Key, Rows, Sums, Target

MOST_CODES = 16_000_000
"""Rows times features. More are not fetched."""
SUBSETS_PER_QUERY = 200
CELLS_PER_BATCH = 30_000
"""The arrays of a larger batch would not stay in the processor's cache."""
CACHED_TESTS = 64
PACKED_LIMIT = 2**26
"""A double holds two whole numbers below this exactly."""

LevelTests = tuple[LevelTest, ...]
"""A conjunction, with at most one test of each feature."""


def both(tests: LevelTests, others: LevelTests) -> LevelTests:
    """The conjunction of two, in the order of the features."""
    by_feature = dict(tests)
    for feature, levels in others:
        by_feature[feature] = levels & by_feature.get(feature, levels)
    return tuple(LevelTest(feature, by_feature[feature]) for feature in sorted(by_feature))


@dataclass(frozen=True)
class Subset:
    """The rows of some folds that pass some tests, and that are in none of some earlier segments."""

    folds: tuple[int, ...] | None = None
    tests: LevelTests = ()
    without: tuple[LevelTests, ...] = ()

    def with_tests(self, tests: LevelTests) -> "Subset":
        """The same, with other tests."""
        return Subset(self.folds, tests, self.without)


@dataclass(frozen=True)
class SubsetSums(ABC):
    """Sums a target over subsets, and gives the combinations of those sums that are asked for."""

    dataset: Dataset
    grid: Grid
    target: Target
    combinations: Integers
    """Shape (k, d): each of the d sums that are wanted, as a combination of the target's k."""

    @cached_property
    def starts(self) -> Integers:
        """Where each feature's levels begin in a histogram, and where the last one's end."""
        return np.cumsum([0, *(levels.width for levels in self.grid.values())])

    def combining(self, combinations: Integers) -> Self:
        """The same rows, with other combinations of the target's sums."""
        return replace(self, combinations=combinations)

    @abstractmethod
    def totals(self, subsets: Sequence[Subset]) -> Integers:
        """The sums of each subset, in the shape (subsets, d)."""

    @abstractmethod
    def histograms(self, subsets: Sequence[Subset]) -> Integers:
        """Each subset's sums by the levels of each feature in turn, in the shape (subsets, levels, d)."""


def subset_sums(dataset: Dataset, grid: Grid, target: Target) -> SubsetSums:
    """The fastest way to sum a target over subsets that keeps a server's rows on the server."""
    each_sum = np.eye(target.width, dtype=np.int64)
    if dataset.engine.is_server or dataset.rows * len(grid) > MOST_CODES:
        return QueriedSubsets(dataset, grid, target, each_sum)
    keys = [dataset.code(feature) for feature in grid]
    cells = dataset.sums(
        [*keys, Key("fold", range(dataset.folds.count)) if dataset.folds else CONSTANT], target=target
    )
    *codes, folds = cells.keys.T
    levels = {
        feature: grid[feature].levels_of(column).astype(np.int16)
        for feature, column in zip(grid, codes, strict=True)
    }
    return GroupedSubsets(dataset, grid, target, each_sum, levels, folds.astype(np.int16), cells.values)


class QueriedSubsets(SubsetSums):
    """Joins each row to the subsets that it is in, and groups by those."""

    def totals(self, subsets: Sequence[Subset]) -> Integers:
        totals = np.zeros((len(subsets), self.combinations.shape[1]), np.int64)
        for start in range(0, len(subsets), SUBSETS_PER_QUERY):
            sums = self._sums(subsets[start : start + SUBSETS_PER_QUERY], ())
            totals[start + sums.keys[:, 0]] = sums.values @ self.combinations
        return totals

    def histograms(self, subsets: Sequence[Subset]) -> Integers:
        histograms = np.zeros((len(subsets), self.starts[-1], self.combinations.shape[1]), np.int64)
        codes = [self.dataset.code(feature) for feature in self.grid]
        for start in range(0, len(subsets), SUBSETS_PER_QUERY):
            sums = self._sums(subsets[start : start + SUBSETS_PER_QUERY], codes)
            subset, places, code = sums.keys.T
            for place, levels in enumerate(self.grid.values()):
                of_feature = places == place
                cells = start + subset[of_feature], self.starts[place] + levels.levels_of(code[of_feature])
                np.add.at(histograms, cells, sums.values[of_feature] @ self.combinations)
        return histograms

    def _sums(self, subsets: Sequence[Subset], each: Sequence[Key]) -> Sums:
        numbers = self.dataset.engine.dialect.inline_table(
            "subsets", ["subset_no"], [(number,) for number in range(len(subsets))]
        )
        arms = " ".join(
            f"WHEN {number} THEN CASE WHEN {self._condition(subset)} THEN 1 ELSE 0 END"
            for number, subset in enumerate(subsets)
        )
        rows = Rows(f"CASE subset_no {arms} END = 1", f"{self.dataset.table} CROSS JOIN {numbers}")
        return self.dataset.sums([Key("subset_no", range(len(subsets)))], rows, self.target, each=each)

    def _condition(self, subset: Subset) -> str:
        conditions = [] if subset.folds is None else [Rows.in_folds(subset.folds).condition]
        conditions.append(self._all_pass(subset.tests))
        conditions += [f"NOT ({self._all_pass(tests)})" for tests in subset.without]
        return " AND ".join(conditions)

    def _all_pass(self, tests: LevelTests) -> str:
        return " AND ".join(map(self._passes, tests)) or "1 = 1"

    def _passes(self, test: LevelTest) -> str:
        """The test as runs of neighbouring codes."""
        levels = self.grid[test.feature]
        edges = np.flatnonzero(np.diff(levels.passing(test.levels)[levels.levels], prepend=0, append=0))
        code = self.dataset.code(test.feature).sql
        runs = (
            f"{code} BETWEEN {levels.codes[start]} AND {levels.codes[end - 1]}"
            for start, end in edges.reshape(-1, 2)
        )
        return f"({' OR '.join(runs) or '1 = 0'})"


@dataclass(frozen=True)
class GroupedSubsets(SubsetSums):
    """Works the sums out in NumPy, from one GROUP BY of all the codes. A cell is rows that agree in all."""

    levels: dict[int, NDArray[np.int16]]
    """For each feature, its level in each cell."""
    folds: NDArray[np.int16]
    sums: Integers
    """Shape (cells, k)."""
    _left: dict[Subset, Mask] = field(default_factory=dict, init=False)

    def totals(self, subsets: Sequence[Subset]) -> Integers:
        return np.array([self._term_sums @ is_in for is_in in self._masks(subsets)]).astype(np.int64)

    def histograms(self, subsets: Sequence[Subset]) -> Integers:
        histograms = []
        batch: list[Integers] = []
        for is_in in self._masks(subsets):
            if sum(map(len, batch)) > CELLS_PER_BATCH:
                histograms.append(self._histograms(batch))
                batch = []
            batch.append(np.flatnonzero(is_in))
        return np.concatenate([*histograms, self._histograms(batch)])

    def _histograms(self, members: Sequence[Integers]) -> Integers:
        """The histograms of several sets of cells, with one `bincount` for each feature and term."""
        cells = np.concatenate(members)
        stride = max(levels.width for levels in self.grid.values())
        offsets = np.repeat(np.arange(len(members)) * stride, list(map(len, members)))
        sums = self._packed_sums.take(cells, axis=1)
        histograms = np.empty((len(members), self.starts[-1], len(sums)), np.int64)
        for start, (feature, levels) in zip(self.starts, self.grid.items(), strict=False):
            slots = offsets + self.levels[feature].take(cells)
            for term, summed in enumerate(sums):
                by_slot = np.bincount(slots, summed, stride * len(members)).reshape(-1, stride)
                histograms[:, start : start + levels.width, term] = by_slot[:, : levels.width]
        if len(sums) < len(self._term_sums):
            return np.concatenate([histograms % PACKED_LIMIT, histograms // PACKED_LIMIT], axis=-1)
        return histograms

    @cached_property
    def _packed_sums(self) -> Floats:
        """The `_term_sums`. Two small ones, such as rows and cases, share a double and so a `bincount`."""
        sums = self._term_sums
        if len(sums) == 2 and sums.min() >= 0 and sums.sum(axis=1).max() < PACKED_LIMIT:
            return sums[:1] + sums[1:] * PACKED_LIMIT
        return sums

    @cached_property
    def _term_sums(self) -> Floats:
        """Shape (d, cells), as the doubles that `bincount` adds."""
        is_plain = np.array_equal(self.combinations, np.eye(len(self.combinations)))
        return np.ascontiguousarray((self.sums if is_plain else self.sums @ self.combinations).T, float)

    def _masks(self, subsets: Sequence[Subset]) -> Iterator[Mask]:
        """Which cells are in each subset."""
        passing = lru_cache(CACHED_TESTS)(self._passing)
        for subset in subsets:
            yield reduce(np.logical_and, map(passing, subset.tests), self._left_of(subset.with_tests(())))

    def _left_of(self, subset: Subset) -> Mask:
        """Which cells are in the folds, and in none of the earlier segments. The subset has no tests."""
        if subset not in self._left:
            if subset.without:
                *earlier, last = subset.without
                before = Subset(subset.folds, (), tuple(earlier))
                [taken] = self._masks([before.with_tests(last)])
                self._left[subset] = self._left_of(before) & ~taken
            elif subset.folds is None:
                self._left[subset] = np.ones(len(self.folds), bool)
            else:
                self._left[subset] = np.isin(self.folds, subset.folds)
        return self._left[subset]

    def _passing(self, test: LevelTest) -> Mask:
        return self.grid[test.feature].passing(test.levels).take(self.levels[test.feature])
