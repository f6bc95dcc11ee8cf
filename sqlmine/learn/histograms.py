"""A target's sums by feature and code: what splits, levels and word scales are all learned from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.arrays import Integers, Mask
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.encodings import CODE_BITS
from sqlmine.dataset.sums import Key, Rows, Target


@dataclass(frozen=True)
class Histogram:
    """For some rows, the sums in every cell (feature, code) that has any."""

    cells: Integers
    """Ascending; the feature in the high bits and the code in the low ones."""
    sums: Integers
    """Shape (cells, k)."""

    @property
    def features(self) -> Integers:
        return self.cells >> CODE_BITS

    @property
    def codes(self) -> Integers:
        return self.cells & ((1 << CODE_BITS) - 1)

    def of(self, feature: int) -> Self:
        return self.take(slice(*np.searchsorted(self.cells, np.array([feature, feature + 1]) << CODE_BITS)))

    def take(self, which: Mask | slice) -> Self:
        return type(self)(self.cells[which], self.sums[which])

    def without(self, parts: Sequence[Self]) -> Self:
        """Of the rows that remain when those of `parts` are taken away."""
        sums = self.sums.copy()
        for part in parts:
            sums[np.searchsorted(self.cells, part.cells)] -= part.sums
        return type(self)(self.cells, sums).take(np.count_nonzero(sums, axis=1) > 0)


def histogram(dataset: Dataset, rows: Rows, target: Target | None = None) -> Histogram:
    """Of every feature. The dataset must have one."""
    found = dataset.sums((), rows, target, each=[dataset.code(at) for at in range(len(dataset.features))])
    feature, code = found.keys.T
    return Histogram(feature << CODE_BITS | code, found.values)


def histograms_by(
    dataset: Dataset, key: Key, rows: Rows, target: Target, features: Sequence[int], wanted: Sequence[int]
) -> list[Histogram]:
    """Of some features, ascending, for each of the `wanted` values of a key."""
    found = dataset.sums([key], rows, target, each=[dataset.code(feature) for feature in features])
    value, place, code = found.keys.T
    whole = Histogram(np.array(features)[place] << CODE_BITS | code, found.values)
    starts, ends = np.searchsorted(value, wanted), np.searchsorted(value, wanted, "right")
    return [whole.take(slice(start, end)) for start, end in zip(starts, ends, strict=True)]
