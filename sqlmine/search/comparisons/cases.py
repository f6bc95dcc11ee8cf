"""The cases of a comparison: which of the proposed groupings count, and how far they inflate a variance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.columns.cases import ProposedCases
from sqlmine.data.compared import ComparedRows, GriddedRows, numbered

RECURRING_SHARE = 0.1
"""A grouping recurs if this share of the rows are in groups that have rows on several sides."""
MANY_CLUSTERS = 50
"""An unnamed grouping gives cases if it is like so many equal groups. Fewer are a dimension."""


@dataclass(frozen=True)
class Cases:
    """A grouping whose groups are cases."""

    proposed: ProposedCases
    group: Integers
    """Each row's group, from 0."""
    recurs: bool
    """Whether a group is on several sides, as a customer is, and not on one, as an order is."""


def settled_cases(rows: ComparedRows, proposals: Sequence[ProposedCases]) -> Iterator[Cases]:
    """The groupings that are named as cases, and those that are many small clusters on one side each."""
    for proposed, ranks in zip(proposals, rows.groups, strict=True):
        group = numbered(ranks)
        sizes = np.bincount(group)
        mean_side = np.bincount(group, rows.side) / sizes
        is_mixed = np.bincount(group, rows.side != mean_side[group]) > 0
        recurs = sizes[is_mixed].sum() >= RECURRING_SHARE * len(rows)
        if proposed.is_named or (not recurs and len(rows) ** 2 >= MANY_CLUSTERS * (sizes**2).sum()):
            yield Cases(proposed, group, bool(recurs))


def halves(gridded: GriddedRows) -> dict[int, Mask]:
    """For each feature, which rows pass a test of it that about half do."""
    passing = {}
    for feature, levels in gridded.levels.items():
        counts = np.bincount(levels)
        if gridded.grid[feature].is_ordered:
            passing[feature] = levels <= abs(counts.cumsum() - len(levels) / 2).argmin()
        else:
            is_marked = np.zeros(len(counts), bool)
            is_marked[np.argsort(-counts, kind="stable")[::2]] = True
            passing[feature] = is_marked[levels]
    return passing


def centred(flags: Mask, weights: Floats, group: Integers) -> Floats:
    """Each row's flag, less the flagged share of its group's weight."""
    shares = np.bincount(group, weights * flags) / np.maximum(np.bincount(group, weights), 1e-300)
    deviations: Floats = flags - shares[group]
    return deviations
