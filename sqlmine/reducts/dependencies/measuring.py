"""How far candidate dependencies hold among some rows, counted by the engine or in memory."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from sqlmine.data.agreement import Agreement, agreements
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import MISSING
from sqlmine.data.sums import Target
from sqlmine.reducts.dependencies.cells import Cells, Partition, combined

FETCHED_CELLS = 8_000_000
FETCHED_FROM_SERVER = 100_000
"""The codes that are counted in memory, and the rows if they must leave a server. It beats a query a side."""
PAIRS_PER_VIOLATION = 3
"""For each violation that is allowed, so many pairs of rows are tried before all the rows are counted."""

Side = tuple[int, ...]
RightSides = dict[Side, list[int]]
"""Left sides, each with the right sides to try. All are features of the dataset."""


def measure_agreements(dataset: Dataset, candidates: RightSides) -> dict[tuple[Side, int], Agreement]:
    """Count in the engine how well each left side determines each of its right sides."""
    codes = [dataset.code(feature) for feature in range(len(dataset.features))]
    sums = []
    for side, rights in candidates.items():
        left_codes = [codes[feature] for feature in side]
        right_codes = [codes[feature] for feature in rights]
        sums.append(dataset.sums(left_codes, target=Target(), each=right_codes))
    pairs = [(side, right) for side, rights in candidates.items() for right in rights]
    return dict(zip(pairs, chain.from_iterable(agreements(sums)), strict=True))


def rows_in_memory(dataset: Dataset) -> int:
    """The most rows of the dataset that `FetchedRows` may hold."""
    return FETCHED_FROM_SERVER if dataset.engine.is_server else FETCHED_CELLS // max(len(dataset.features), 1)


class FetchedRows:
    """The different coded rows of a dataset, from one GROUP BY, with how often each occurs."""

    def __init__(self, dataset: Dataset) -> None:
        codes = [dataset.code(feature) for feature in range(len(dataset.features))]
        *columns, self._copies = dataset.sums(codes, target=Target()).columns()
        self._codes = [column.astype(np.min_scalar_type(-int(column.max()) - 1)) for column in columns]
        self._rows = int(self._copies.sum())

    def holding(self, candidates: RightSides, allowed: int) -> Iterator[tuple[tuple[Side, int], Agreement]]:
        """The candidates that at most `allowed` of the rows violate, each with its agreement."""
        for side, rights in candidates.items():
            partition = Partition.by(combined((self._codes[left] for left in side), len(self._copies)))
            first, second = partition.pairs()
            step = max(len(first) // (PAIRS_PER_VIOLATION * allowed + 100), 1)
            for right in rights:
                codes = self._codes[right]
                # Each pair that disagrees holds a violation.
                tried = (np.count_nonzero(codes[first[::by]] != codes[second[::by]]) for by in (step, 1))
                if all(violations <= allowed for violations in tried):
                    agreement = self._agreement(side, right, partition)
                    if agreement.violations <= allowed:
                        yield (side, right), agreement

    def _agreement(self, side: Side, right: int, partition: Partition) -> Agreement:
        places = partition.places
        cells = Cells.of(partition.group, self._codes[right][places], self._copies[places])
        examples = places[cells.example]
        shared = cells.agreement(np.all([self._codes[left][examples] != MISSING for left in side], axis=0))
        lone_rows = self._rows - shared.rows
        return Agreement(
            self._rows,
            shared.groups + len(self._copies) - len(places),
            shared.modal_rows + lone_rows,
            (shared.pdep * shared.rows + lone_rows) / self._rows,
            shared.broken_rows,
        )
