"""How far candidate dependencies hold among some rows, counted by the engine or in memory."""

from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np

from sqlmine.data.agreement import Agreement, agreements
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import MISSING
from sqlmine.data.sums import Target
from sqlmine.reducts.dependencies.cells import Cells, Partition, combined

FETCHED_CELLS = 8_000_000
"""Up to so many codes are counted in memory, which is far faster than a query for each left side."""
FETCHED_FROM_SERVER = 100_000
"""The most rows that leave a server for that."""
ROWS_PER_VIOLATION = 8
"""For each violation that is allowed, so many rows are tried first. They refute most candidates."""
THREADS = 2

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
        narrowest = np.min_scalar_type(-max(int(column.max()) for column in columns) - 1)
        self._by_row = np.stack(columns, axis=1, dtype=narrowest, casting="unsafe")
        self._codes = list(np.ascontiguousarray(self._by_row.T))
        self._rows = int(self._copies.sum())

    def holding(self, candidates: RightSides, allowed: int) -> dict[tuple[Side, int], Agreement]:
        """The candidates that at most `allowed` of the rows violate, each with its agreement."""

        def of_side(side: Side) -> list[tuple[tuple[Side, int], Agreement]]:
            rights = candidates[side]
            first_rows = ROWS_PER_VIOLATION * (allowed + 100)
            if first_rows < len(self._copies):
                rights = self._unrefuted(self._partition(side, first_rows), rights, allowed)
            if not rights:
                return []
            partition = self._partition(side, len(self._copies))
            rights = self._unrefuted(partition, rights, allowed)
            measured = (((side, right), self._agreement(side, right, partition)) for right in rights)
            return [(pair, agreement) for pair, agreement in measured if agreement.violations <= allowed]

        # NumPy sorts without holding Python's lock.
        with ThreadPoolExecutor(THREADS) as threads:
            return dict(chain.from_iterable(threads.map(of_side, candidates)))

    def _partition(self, side: Side, rows: int) -> Partition:
        return Partition.by(combined((self._codes[left][:rows] for left in side), rows))

    def _unrefuted(self, partition: Partition, rights: list[int], allowed: int) -> list[int]:
        """The right sides on which few enough pairs of rows disagree. Each such pair holds a violation."""
        first, second = (self._by_row.take(places, axis=0) for places in partition.pairs())
        differs = np.ascontiguousarray((first != second).T)
        return [right for right in rights if np.count_nonzero(differs[right]) <= allowed]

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
