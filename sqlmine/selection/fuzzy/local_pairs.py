"""The sums of `Pairs` for a small sample in an embedded engine, where NumPy is several times as fast."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from sqlmine.arrays import Floats
from sqlmine.engines import Engine
from sqlmine.results.selection import PairSums
from sqlmine.selection.fuzzy.pairs import Added, Pairs
from sqlmine.selection.fuzzy.similarity import REACH

PAIRS_AT_ONCE = 2**16
"""Few enough to stay in the processor's cache."""
Distances = NDArray[np.int32]


class LocalPairs(Pairs):
    def __init__(self, engine: Engine, query: str, nominal: Sequence[bool]) -> None:
        super().__init__(engine, query, nominal)
        names = ", ".join(["class", "w", *(f"a{axis}" for axis in range(len(nominal)))])
        labels, self._weights, *axes = np.array(
            engine.rows(f"SELECT {names} FROM {self.name} ORDER BY {names}")
        ).T
        self._axes = np.array(axes, np.int32)
        _, self._starts, self._class_of = np.unique(labels, return_index=True, return_inverse=True)
        self._is_own = self._class_of[:, None] == np.arange(len(self._starts))
        """Shape (rows, classes)."""

    def sums(self, base: Sequence[int], added: Sequence[Added], *, together: bool) -> list[PairSums]:
        found = np.zeros((len(added), *self._is_own.shape))
        for at, rows, distances in self._distances(base, added):
            similarity = (REACH - distances) * self._weights if self._weighted else REACH - distances
            found[at, rows] = np.add.reduceat(similarity, self._starts, axis=1, dtype=float)
        apart, own = (self._by_row(found * side) / REACH for side in (~self._is_own, self._is_own))
        return list(map(PairSums, apart.tolist(), (own * together).tolist()))

    def nearest(self, base: Sequence[int], added: Sequence[Added], *, corrected: bool) -> list[float]:
        found = np.zeros((len(added), *self._is_own.shape))
        for at, rows, distances in self._distances(base, added):
            alone = np.flatnonzero(self._weights[rows] <= 1)
            distances[alone, rows.start + alone] = REACH
            found[at, rows] = REACH - np.minimum.reduceat(distances, self._starts, axis=1)
        miss, hit = ((found * side).max(axis=2) for side in (~self._is_own, self._is_own))
        share = np.array(list(self.classes.values()))[self._class_of] / self.rows
        terms = (hit > miss) * (1 - share) - (hit < miss) * share if corrected else -miss / REACH
        totals: list[float] = (terms @ self._weights).tolist()
        return totals

    def _by_row(self, sums: Floats) -> Floats:
        totals: Floats = sums.sum(axis=2) @ self._weights
        return totals

    def _distances(
        self, base: Sequence[int], added: Sequence[Added]
    ) -> Iterator[tuple[int, slice, Distances]]:
        """For each of `added` and each block of rows, their distances to all rows, up to REACH."""
        count = len(self._weights)
        size = max(PAIRS_AT_ONCE // count, 1)

        def farthest(so_far: Distances, axis: Added, rows: slice) -> Distances:
            if axis is None:
                return so_far.copy()
            gaps: Distances = self._axes[axis, rows, None] - self._axes[axis]
            gaps = (gaps != 0) * np.int32(REACH) if self._nominal[axis] else np.abs(gaps, out=gaps)
            return np.maximum(np.minimum(gaps, REACH, out=gaps), so_far, out=gaps)

        for start in range(0, count, size):
            rows = slice(start, min(start + size, count))
            on_base = np.zeros((rows.stop - start, count), np.int32)
            for axis in base:
                on_base = farthest(on_base, axis, rows)
            yield from ((at, rows, farthest(on_base, one, rows)) for at, one in enumerate(added))
