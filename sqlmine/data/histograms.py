"""A target's sums by feature and code: what splits, levels and word scales are all learned from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.base.arrays import Integers, Mask
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import CODE_BITS, MISSING, NominalEncoding
from sqlmine.data.sums import Key, Rows, Target


@dataclass(frozen=True)
class Histogram:
    """For some rows, the sums in every cell (feature, code) that has any."""

    cells: Integers
    """Ascending; the feature in the high bits and the code in the low ones."""
    sums: Integers
    """Shape (cells, k)."""

    @property
    def features(self) -> Integers:
        """The feature of each cell."""
        return self.cells >> CODE_BITS

    @property
    def codes(self) -> Integers:
        """The code of each cell."""
        return self.cells & ((1 << CODE_BITS) - 1)

    def of(self, feature: int) -> Self:
        """The cells of one feature."""
        start, end = np.searchsorted(self.cells, np.array([feature, feature + 1]) << CODE_BITS)
        return self.take(slice(start, end))

    def take(self, which: Mask | slice) -> Self:
        """The cells that a mask or a slice selects."""
        return type(self)(self.cells[which], self.sums[which])

    def with_sums(self, places: Integers) -> Self:
        """The same cells with only the sums at these places, which must be ascending."""
        return self if len(places) == self.sums.shape[1] else type(self)(self.cells, self.sums[:, places])

    def pooled(self, cells: Integers, into: Integers) -> Self:
        """A copy in which each of the ascending `cells` is added to the cell that `into` has for it."""
        place = np.minimum(np.searchsorted(cells, self.cells), len(cells) - 1)
        merged, cell = np.unique(
            np.where(cells[place] == self.cells, into[place], self.cells), return_inverse=True
        )
        sums = np.zeros((len(merged), self.sums.shape[1]), np.int64)
        np.add.at(sums, cell, self.sums)
        return type(self)(merged, sums)

    def without(self, parts: Iterable[tuple[Self, Integers]]) -> Self:
        """The histogram of the rows that remain when some parts are taken away.

        Each part comes with the places of its sums.
        """
        sums = self.sums.copy()
        for part, places in parts:
            sums[np.searchsorted(self.cells, part.cells)[:, None], places] -= part.sums
        return type(self)(self.cells, sums).take(np.count_nonzero(sums, axis=1) > 0)


def rare_cells(dataset: Dataset, counts: Histogram, most: int) -> tuple[Integers, Integers]:
    """The cells of all but each nominal feature's `most` commonest values, and where to pool each.

    These are the arguments of `Histogram.pooled`.
    """
    cells, into = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for feature, encoding in enumerate(dataset.features):
        if isinstance(encoding, NominalEncoding) and len(encoding.values) > most:
            values = counts.of(feature)
            values = values.take(values.codes != MISSING)
            commonest_first = np.argsort(-values.sums.sum(axis=1), kind="stable")
            cells.append(np.sort(values.cells[commonest_first[most:]]))
            into.append(np.full(len(cells[-1]), feature << CODE_BITS | encoding.rare))
    return np.concatenate(cells), np.concatenate(into)


def histogram(dataset: Dataset, rows: Rows, target: Target | None = None) -> Histogram:
    """The histogram of every feature in some rows. The dataset must have a feature."""
    codes = [dataset.code(feature) for feature in range(len(dataset.features))]
    sums = dataset.sums((), rows, target, each=codes)
    feature, code = sums.keys.T
    return Histogram(feature << CODE_BITS | code, sums.values)


def histograms_by(
    dataset: Dataset,
    key: Key,
    rows: Rows,
    target: Target,
    features: Sequence[int],
    slots: Mapping[int, Integers],
) -> list[Histogram]:
    """A histogram of some features, which must be ascending, for each of some values of a key.

    `slots` has each of those values with the labels to keep, ascending. They must include all that occur.
    """
    entries = dataset.sums([key], rows, target, each=[dataset.code(feature) for feature in features]).entries
    key_of_cell, place, code = entries.keys.T
    wanted = np.array(list(slots))
    slot_of = np.zeros((len(key.values), target.labels), np.int16)
    for key_value, labels in slots.items():
        slot_of[key_value - key.values.start, labels] = range(len(labels))
    most_labels = max(map(len, slots.values()))
    sums = entries.dense(slot_of[key_of_cell[entries.cell] - key.values.start, entries.label], most_labels)
    whole = Histogram(np.array(features)[place] << CODE_BITS | code, sums)
    starts = np.searchsorted(key_of_cell, wanted)
    ends = np.searchsorted(key_of_cell, wanted, "right")
    widest = target.with_labels(most_labels)
    return [
        whole.take(slice(start, end)).with_sums(widest.places(np.arange(len(labels))))
        for start, end, labels in zip(starts, ends, slots.values(), strict=True)
    ]
