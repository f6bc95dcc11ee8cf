"""A target's sums by feature and code: what splits, levels and word scales are all learned from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.arrays import Integers, Mask
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.encodings import CODE_BITS, MISSING, NominalEncoding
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

    def with_sums(self, places: Integers) -> Self:
        """With only these, ascending, of the last axis."""
        return self if len(places) == self.sums.shape[1] else type(self)(self.cells, self.sums[:, places])

    def pooled(self, cells: Integers, into: Integers) -> Self:
        """With each of the ascending `cells` added to the cell that `into` has for it."""
        place = np.minimum(np.searchsorted(cells, self.cells), len(cells) - 1)
        merged, cell = np.unique(
            np.where(cells[place] == self.cells, into[place], self.cells), return_inverse=True
        )
        sums = np.zeros((len(merged), self.sums.shape[1]), np.int64)
        np.add.at(sums, cell, self.sums)
        return type(self)(merged, sums)

    def without(self, parts: Iterable[tuple[Self, Integers]]) -> Self:
        """Of the rows that remain when some parts are taken away. Each comes with the places of its sums."""
        sums = self.sums.copy()
        for part, places in parts:
            sums[np.searchsorted(self.cells, part.cells)[:, None], places] -= part.sums
        return type(self)(self.cells, sums).take(np.count_nonzero(sums, axis=1) > 0)


def rare_cells(dataset: Dataset, counts: Histogram, most: int) -> tuple[Integers, Integers]:
    """For `Histogram.pooled`: the cells of all but each nominal feature's `most` commonest values."""
    cells, into = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for feature, encoding in enumerate(dataset.features):
        if isinstance(encoding, NominalEncoding) and len(encoding.values) > most:
            own = counts.of(feature)
            own = own.take(own.codes != MISSING)
            cells.append(np.sort(own.cells[np.argsort(-own.sums.sum(axis=1), kind="stable")[most:]]))
            into.append(np.full(len(cells[-1]), feature << CODE_BITS | encoding.rare))
    return np.concatenate(cells), np.concatenate(into)


def histogram(dataset: Dataset, rows: Rows, target: Target | None = None) -> Histogram:
    """Of every feature. The dataset must have one."""
    found = dataset.sums((), rows, target, each=[dataset.code(at) for at in range(len(dataset.features))])
    feature, code = found.keys.T
    return Histogram(feature << CODE_BITS | code, found.values)


def histograms_by(
    dataset: Dataset,
    key: Key,
    rows: Rows,
    target: Target,
    features: Sequence[int],
    slots: Mapping[int, Integers],
) -> list[Histogram]:
    """Of some features, ascending, for some values of a key.

    `slots` has each of those values with the labels to keep, ascending. They must include all that occur.
    """
    found = dataset.sums([key], rows, target, each=[dataset.code(feature) for feature in features]).entries
    value, place, code = found.keys.T
    wanted = np.array(list(slots))
    slot_of = np.zeros((len(key.values), target.labels), np.int16)
    for own, labels in slots.items():
        slot_of[own - key.values.start, labels] = range(len(labels))
    sums = found.dense(
        slot_of[value[found.cell] - key.values.start, found.label], max(map(len, slots.values()))
    )
    whole = Histogram(np.array(features)[place] << CODE_BITS | code, sums)
    starts, ends = np.searchsorted(value, wanted), np.searchsorted(value, wanted, "right")
    widest = target.with_labels(max(map(len, slots.values())))
    return [
        whole.take(slice(start, end)).with_sums(widest.places(np.arange(len(labels))))
        for start, end, labels in zip(starts, ends, slots.values(), strict=True)
    ]
