"""Cells, the rows that agree in some features, whose change varies less or more than that of rows would.

Where the number of rows hardly varies, the table holds totals, and each cell is a *unit*. Where a change
varies more, the rows of a cell are related, as the lines of an order are, even if no column says so.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.significance import CELL_STANDARD_ERRORS
from sqlmine.base.values import ValueType
from sqlmine.data.compared import ComparedRows, crossed, numbered
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import ExactEncoding, NominalEncoding

FEWEST_UNITS = 3
FEWEST_FREE_CELLS = 5
"""Fewer cells, beside the segments, cannot tell how cells vary from a change in one of them."""
STEADY = 0.5
"""The rows of units vary at most this share of what chance would give."""

Labels = Mapping[int, Integers]
"""For each feature whose values may name something, each row's value, numbered from 0."""


@dataclass(frozen=True)
class Cells:
    """The groups of rows that agree in some features, and how much their scores vary."""

    features: tuple[int, ...]
    group: Integers
    chi_square: float = 0.0
    freedom: float = 0.0

    @classmethod
    def of(cls, features: tuple[int, ...], group: Integers, scores: Floats, variances: Floats) -> Self:
        """Measure some cells. `variances` are those of the rows' scores, if they were unrelated."""
        totals, expected = np.bincount(group, scores), np.bincount(group, variances)
        is_free = expected > 0
        return cls(
            features,
            group,
            float((totals[is_free] ** 2 / expected[is_free]).sum()),
            int(is_free.sum()) - 1,
        )

    @property
    def deviate(self) -> float:
        """By how many standard errors they vary more than rows would make them (Wilson and Hilferty)."""
        if self.freedom < 1:
            return 0.0
        variance = 2 / (9 * self.freedom)
        return float(((self.chi_square / self.freedom) ** (1 / 3) - 1 + variance) / math.sqrt(variance))


def labels_of(dataset: Dataset, rows: ComparedRows, features: list[int]) -> Labels:
    """The categories among some features, and the whole numbers, which may be codes."""
    return {
        feature: numbered(rows.codes[feature])
        for feature in features
        if isinstance(encoding := dataset.features[feature], NominalEncoding)
        or (isinstance(encoding, ExactEncoding) and encoding.field.type is ValueType.INTEGER)
    }


def units_of(rows: ComparedRows, labels: Labels) -> Cells | None:
    """The cells that have their rows by schedule, such as one a day, if there are any."""
    share = rows.is_later.mean()
    cells = _most_unusual(labels, rows.is_later - share, np.full(len(rows), share * (1 - share)), -1)
    is_exact = cells.chi_square < 1e-9 and cells.freedom + 1 >= FEWEST_UNITS
    is_steady = cells.chi_square <= STEADY * cells.freedom and -cells.deviate > 2 * CELL_STANDARD_ERRORS
    return cells if is_exact or is_steady else None


def related_cells(labels: Labels, scores: Floats, variances: Floats) -> Cells | None:
    """The cells whose rows' scores go together, if any do. `variances` is what rows alone would give."""
    cells = _most_unusual(labels, scores, variances, 1)
    return cells if cells.deviate > CELL_STANDARD_ERRORS and cells.freedom >= FEWEST_FREE_CELLS else None


def _most_unusual(labels: Labels, scores: Floats, variances: Floats, direction: int) -> Cells:
    """Add one feature at a time, for as long as the cells' scores vary more surely more, or less."""

    def narrowed(cells: Cells, feature: int) -> Cells:
        group = crossed(cells.group, labels[feature]) if cells.features else labels[feature]
        return Cells.of((*cells.features, feature), group, scores, variances)

    def surety(cells: Cells) -> float:
        return round(direction * cells.deviate, 6)

    best = Cells((), np.zeros(len(scores), np.int64))
    while True:
        narrower = (narrowed(best, feature) for feature in labels if feature not in best.features)
        leading = max([best, *narrower], key=surety)
        if leading is best:
            return best
        best = leading
