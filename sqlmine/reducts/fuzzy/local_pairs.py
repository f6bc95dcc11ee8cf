"""The sums of `Pairs` for a small sample in an embedded engine, where NumPy is several times as fast."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from sqlmine.base.arrays import Floats
from sqlmine.engines import Workspace
from sqlmine.model.selection import PairSums
from sqlmine.reducts.fuzzy.pairs import Added, Pairs
from sqlmine.reducts.fuzzy.similarity import REACH

PAIRS_AT_ONCE = 2**16
"""Few enough to stay in the processor's cache."""
Distances = NDArray[np.int32]


class LocalPairs(Pairs):
    """`Pairs` whose rows are read once, and then compared in NumPy."""

    def __init__(self, engine: Workspace, query: str, nominal: Sequence[bool]) -> None:
        super().__init__(engine, query, nominal)
        names = ", ".join(["class", "w", *(f"a{axis}" for axis in range(len(nominal)))])
        labels, self._weights, *axes = np.array(
            engine.rows(f"SELECT {names} FROM {self.name} ORDER BY {names}")
        ).T
        self._axes = np.array(axes, np.int32)
        _, self._starts, self._class_of = np.unique(labels, return_index=True, return_inverse=True)
        self._is_own = self._class_of[:, None] == np.arange(len(self._starts))
        """Whether each row is of each class. Its shape is (rows, classes)."""

    def sums(self, base: Sequence[int], added: Sequence[Added], *, together: bool) -> list[PairSums]:
        by_class = np.zeros((len(added), *self._is_own.shape))
        for rows in self._blocks():
            # Similarity is symmetric, so `least` puts all but later rows out of reach, and sums are doubled.
            weights = self._weights[rows.start :]
            first_class = self._class_of[rows.start]
            least = np.tri(rows.stop - rows.start, len(weights), dtype=np.int32) * REACH
            starts = np.maximum(self._starts[first_class:] - rows.start, 0)
            for place, distances in enumerate(self._distances(rows, least, base, added)):
                similarity = REACH - np.minimum(distances, REACH)
                weighted = similarity * weights if self._weighted else similarity
                by_class[place, rows, first_class:] = np.add.reduceat(weighted, starts, axis=1, dtype=float)
        apart, within = (2 * self._total(by_class * side) / REACH for side in (~self._is_own, self._is_own))
        within += np.square(self._weights, dtype=float).sum()  # each row with itself
        if not together:
            within = np.zeros_like(within)
        return list(map(PairSums, apart.tolist(), within.tolist()))

    def nearest(self, base: Sequence[int], added: Sequence[Added], *, corrected: bool) -> list[float]:
        closest = np.zeros((len(added), *self._is_own.shape))
        for rows in self._blocks():
            least = np.zeros((rows.stop - rows.start, len(self._weights)), np.int32)
            # A row's copies are its neighbours, but it is not its own.
            alone = np.flatnonzero(self._weights[rows] <= 1)
            least[alone, rows.start + alone] = REACH
            for place, distances in enumerate(self._distances(rows, least, base, added)):
                closest[place, rows] = np.minimum.reduceat(distances, self._starts, axis=1)
        similarity = REACH - np.minimum(closest, REACH)
        miss, hit = ((similarity * side).max(axis=2) for side in (~self._is_own, self._is_own))
        share = np.array(list(self.classes.values()))[self._class_of] / self.rows
        terms = (hit > miss) * (1 - share) - (hit < miss) * share if corrected else -miss / REACH
        totals: list[float] = (terms @ self._weights).tolist()
        return totals

    def _total(self, sums: Floats) -> Floats:
        totals: Floats = sums.sum(axis=2) @ self._weights
        return totals

    def _blocks(self) -> list[slice]:
        count = len(self._weights)
        size = max(PAIRS_AT_ONCE // count, 1)
        return [slice(start, min(start + size, count)) for start in range(0, count, size)]

    def _distances(
        self, rows: slice, least: Distances, base: Sequence[int], added: Sequence[Added]
    ) -> Iterator[Distances]:
        """For each of `added`, distances from `rows` to the last `least.shape[1]` rows: `least` or more."""

        def farthest(so_far: Distances, axis: Added) -> Distances:
            if axis is None:
                return so_far
            gaps: Distances = self._axes[axis, rows, None] - self._axes[axis, -least.shape[1] :]
            gaps = (gaps != 0) * np.int32(REACH) if self._nominal[axis] else np.abs(gaps, out=gaps)
            return np.maximum(gaps, so_far, out=gaps)

        on_base = reduce(farthest, base, least)
        return (farthest(on_base, axis) for axis in added)
