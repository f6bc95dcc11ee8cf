"""How far candidate dependencies hold among some rows, counted by the engine or in memory."""

from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from sqlmine.base.arrays import Integers
from sqlmine.data.agreement import Agreement, agreements
from sqlmine.data.dataset import Dataset
from sqlmine.data.sums import Target

FETCHED_ROWS = 100_000
"""Up to this size a sample is counted in memory: a query for each side would take longer to plan."""
DENSE_CELLS = 20
"""With up to this many cells for each row, counting into an array is faster than sorting."""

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


def violation_counter(sample: Dataset) -> Callable[[RightSides], dict[tuple[Side, int], int]]:
    """Make a function that counts the violations of some candidates among the sample's rows."""

    def count_in_engine(candidates: RightSides) -> dict[tuple[Side, int], int]:
        measured = measure_agreements(sample, candidates)
        return {pair: agreement.violations for pair, agreement in measured.items()}

    if sample.rows > FETCHED_ROWS:
        return count_in_engine
    sums = sample.sums([sample.code(feature) for feature in range(len(sample.features))], target=Target())
    codes = np.ascontiguousarray(sums.keys.T)
    copies = sums.values[:, 0]

    def count_in_memory(candidates: RightSides) -> dict[tuple[Side, int], int]:
        violations = {}
        for side, rights in candidates.items():
            counts = _violations(codes[list(side)], codes[rights], copies)
            for right, count in zip(rights, counts, strict=True):
                violations[side, right] = count
        return violations

    return count_in_memory


def _violations(left: Integers, rights: Integers, copies: Integers) -> Iterator[int]:
    """For each right side, count the rows that lack the commonest value of their group.

    `left` and `rights` have shape (columns, different rows), and `copies` says how often each row occurs.
    """
    rows = copies.sum()
    weights = copies.astype(float)
    group = np.zeros(len(copies), np.int64)
    for column in left:
        group = group * (column.max() + 1) + column
        if group.max() > len(group):
            group = np.unique(group, return_inverse=True)[1]
    groups = group.max() + 1
    for right in rights:
        width = right.max() + 1
        if groups * width <= DENSE_CELLS * len(group):
            cell_rows = np.bincount(right * groups + group, weights, groups * width)
            modal_rows = cell_rows.reshape(width, -1).max(axis=0)
        else:
            cells, cell_of_row = np.unique(group * width + right, return_inverse=True)
            cell_rows = np.bincount(cell_of_row, weights)
            group_starts = np.flatnonzero(np.diff(cells // width, prepend=-1))
            modal_rows = np.maximum.reduceat(cell_rows, group_starts)
        yield int(rows - modal_rows.sum())
