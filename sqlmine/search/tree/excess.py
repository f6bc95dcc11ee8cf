"""Giving a tree's leaves back the excess: what damping took from the extreme amounts."""

from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import EXCESS_STANDARD_ERRORS
from sqlmine.columns.amounts import Range
from sqlmine.objectives.amounts.trials import LevelCells
from sqlmine.search.tree.nodes import Node
from sqlmine.search.tree.search import NEW_VALUES


class _Excess(NamedTuple):
    """The excess of some rows."""

    weight: float
    """The weight of the rows, times their leaves' `_widths`."""
    mean: float
    """The excess for each unit of that weight."""
    variance: float
    """The variance of the total excess."""

    def pooled_with(self, other: "_Excess") -> tuple[float, "_Excess"]:
        """What these rows keep for each unit of weight, and what is left for both together."""
        gap = self.mean - other.mean
        gap_variance = sum(side.variance / side.weight**2 for side in (self, other))
        squared_chance_gap = EXCESS_STANDARD_ERRORS**2 * gap_variance
        kept_share = 1 - (squared_chance_gap / gap**2) ** 2 if gap**2 > squared_chance_gap else 0.0
        pooled_share = 1 - kept_share
        pooled_weight = self.weight + other.weight
        pooled_mean = other.mean + pooled_share * gap * self.weight / pooled_weight
        # The pooled total is pooled_share times these rows' total, plus other_factor times the other's.
        other_factor = 1 + kept_share * self.weight / other.weight
        pooled_variance = pooled_share**2 * self.variance + other_factor**2 * other.variance
        return kept_share * gap, _Excess(pooled_weight, pooled_mean, pooled_variance)


def leaf_excesses(root: Node, train: LevelCells, excess: Floats, usual: Range) -> Floats:
    """Shape (leaves,). What to add to each leaf's rows, so that they add up to the `excess` of all the cells.

    From the leaves up, a branch keeps what it clearly has more than its sibling, and the rest is spread over
    their parent's rows. So a leaf of extreme rows keeps it all, and a leaf with one such row keeps nothing.
    A leaf's share of the rest grows with how widely its amounts vary: steady ones seldom turn out extreme.
    """
    has_rows = np.array([leaf.weight > 0 for leaf in root.leaves()])
    if not excess.any():
        return np.zeros(len(has_rows))
    leaves = list(compress(root.leaves(), has_rows))
    train = replace(train, leaf=(has_rows.cumsum() - 1)[train.leaf])

    def by_leaf(numbers: Floats) -> Floats:
        return np.bincount(train.leaf, numbers, len(leaves)).astype(float)

    cases = train.cases.sum(axis=1)
    weights, totals, sizes = map(by_leaf, (train.weights, train.weights * excess, cases))
    deviations = train.weights * (excess - (totals / weights)[train.leaf])
    variances = by_leaf(deviations**2 / cases) * sizes / np.maximum(sizes - 1, 1)
    widths = _widths(train, usual)
    shares = weights * widths
    unassigned = dict(zip(leaves, map(_Excess, shares, totals / shares, variances), strict=True))
    added = dict.fromkeys(root.nodes(), 0.0)
    for node in reversed([node for node in root.nodes() if node.children]):
        with_rows = node.children[:NEW_VALUES]  # a leaf for new values comes after them
        lesser, greater = sorted(with_rows, key=lambda child: abs(unassigned[child].mean))
        added[greater], unassigned[node] = unassigned[greater].pooled_with(unassigned[lesser])
    added[root] = unassigned[root].mean
    for node in root.nodes():
        for child in node.children:
            added[child] += added[node]
    excesses = np.array([added[leaf] for leaf in root.leaves()])
    excesses[has_rows] *= widths
    return excesses


def _widths(train: LevelCells, usual: Range) -> Floats:
    """Shape (leaves,). The mean deviation of each leaf's clipped amounts, relative to that in all leaves.

    Each leaf gets one more row of that common deviation, so that no width is 0.
    """
    amounts = np.clip(train.means, *usual)
    weights = np.bincount(train.leaf, train.weights)
    means = np.bincount(train.leaf, train.weights * amounts) / weights
    deviations = np.bincount(train.leaf, train.weights * abs(amounts - means[train.leaf]))
    common = deviations.sum() / weights.sum()
    return (deviations / common + 1) / (weights + 1) if common else np.ones(len(weights))
