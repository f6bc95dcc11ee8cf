"""The one primitive: class counts by column and code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sqlmine.table.coded import CodedTable
from sqlmine.table.codes import CODE_BITS

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

CODE_MASK = (1 << CODE_BITS) - 1


@dataclass(frozen=True)
class Counts:
    """For some set of rows, the weight of each class in every cell (feature, code) that has any."""

    cells: Integers
    """Ascending; the feature in the high bits and the code in the low ones."""
    classes: Integers
    """One row per cell, one column per class."""

    @property
    def features(self) -> Integers:
        return self.cells >> CODE_BITS

    @property
    def codes(self) -> Integers:
        return self.cells & CODE_MASK

    def of(self, feature: int) -> Self:
        start, end = np.searchsorted(self.cells, [feature << CODE_BITS, (feature + 1) << CODE_BITS])
        return type(self)(self.cells[start:end], self.classes[start:end])

    def within(self, features: NDArray[np.bool_]) -> Self:
        """Of the marked features only."""
        return self.where(features[self.features])

    def where(self, kept: NDArray[np.bool_]) -> Self:
        return type(self)(self.cells[kept], self.classes[kept])

    def without(self, parts: Sequence[Self]) -> Self:
        """The counts of the rows that remain when those of `parts` are taken away."""
        classes = self.classes.copy()
        for part in parts:
            classes[np.searchsorted(self.cells, part.cells)] -= part.classes
        return type(self)(self.cells, classes).where(classes.sum(axis=1) > 0)


def count_by(
    table: CodedTable, relation: str, key: str, wanted: Sequence[int], features: Sequence[int], rows: int
) -> dict[int, Counts]:
    """The counts of `relation`, which has the coded table's columns, for each of its values of `key`."""
    dialect, width, labels = table.engine.dialect, len(table.features), len(table.classes)
    order = np.sort(wanted)
    # One small integer for key and class groups faster than the two would.
    packed = dialect.narrow(f"({key} - {order[0]}) * {labels} + class", (order[-1] - order[0] + 1) * labels)
    columns = [f"f{feature}" for feature in features]
    carried = ", ".join([*columns, *(["weight"] if table.weights else [])])
    packed_rows = f"(SELECT {carried}, {packed} AS packed FROM {relation}) AS counted"
    found = table.engine.count_each(packed_rows, "packed", columns, table.measure, rows)
    place, code, both, weight = found[found[:, 3] > 0].T
    feature = np.array(features)[place]
    group, label = np.divmod(both, labels)

    cell = ((np.searchsorted(order, group + order[0]) * width + feature) << CODE_BITS) | code
    cells, row = np.unique(cell, return_inverse=True)
    classes = np.zeros((len(cells), len(table.classes)), np.int64)
    classes[row, label] = weight
    span = width << CODE_BITS
    bounds = np.searchsorted(cells, np.arange(len(order) + 1) * span)
    return {
        int(value): Counts(cells[start:end] % span, classes[start:end])
        for value, start, end in zip(order, bounds[:-1], bounds[1:], strict=True)
    }


def count_part(table: CodedTable, folds: Sequence[int]) -> Counts:
    """The counts of every feature in some folds; with no folds, in all rows."""
    if tuple(folds) not in table.counted:
        relation = f"(SELECT {', '.join(table.columns)}, 0 AS whole FROM {table.part(folds)}) AS chosen"
        [table.counted[tuple(folds)]] = count_by(
            table, relation, "whole", [0], range(len(table.features)), table.rows
        ).values()
    return table.counted[tuple(folds)]
