"""Class rates as forecasts: shrunk towards those of the larger group that a leaf or rule was cut from."""

from typing import NamedTuple

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.learn.tree.nodes import Node
from sqlmine.stats import total_entropy
from sqlmine.validation.amounts import Cells

RULE_ROWS = 8
"""A rule with this many rows keeps half of its effect. Tuned on the 22 UCI tables."""
BRANCH_ROWS = 2
"""A branch with this many rows keeps half of its effect, as in Laplace's rule."""
CHANCE_BITS = 14
"""In pure noise, a split with this gain keeps half of its effect. Tuned on UCI and logistic tables."""
PARENT_ROWS = 20
"""For amounts: a split of this many noisy rows keeps half of its effect. Tuned on the 12 tables."""
EXCESS_ERRORS = 2
"""Some rows get more of the extreme amounts than the others only if that is so many standard errors."""


def leaf_probabilities(root: Node) -> Floats:
    """Shape (leaves, classes). Hierarchical shrinkage: each split's effect is shrunk by itself.

    A split is the best of many that were tried, so in a noisy table a small gain is mostly chance.
    """
    unit = root.tree.target.unit
    entropy = {node: float(total_entropy(node.train.astype(np.float64))) * unit for node in root.nodes()}
    noise = sum(entropy[leaf] for leaf in root.leaves()) / (entropy[root] or 1)
    found = {root: _rates(root)}
    for node in (node for node in root.nodes() if node.children):
        gain = max(entropy[node] - sum(entropy[child] for child in node.children), 0) / node.design_effect
        chance_gain = CHANCE_BITS * noise * (len(node.children) - 1)
        split_factor = node.reliability * (gain**2 / (gain**2 + chance_gain**2) if chance_gain else 1)
        for child in node.children:
            cases = child.weight * unit / node.design_effect
            kept = split_factor * cases / (cases + BRANCH_ROWS)
            moved = np.maximum(found[node] + kept * (_rates(child) - _rates(node)), 0)
            found[child] = moved / moved.sum()
    return np.array([found[leaf] for leaf in root.leaves()]).round(12)


def rule_probabilities(rows: Floats) -> Floats:
    """Both have shape (rules, classes). A rule was cut from the whole table."""
    base = rows.sum(axis=0) / (rows.sum() or 1)
    shrunk: Floats = (rows + RULE_ROWS * base) / (rows.sum(axis=1, keepdims=True) + RULE_ROWS)
    return shrunk.round(12)


def _rates(node: Node) -> Floats:
    rows: Floats = node.train * node.tree.expansion * 1.0
    return rows / rows.sum() if node.weight else np.full(len(rows), 1 / len(rows))


def leaf_means(root: Node, *, is_weighted: bool) -> Floats:
    """Shape (leaves,). The same for amounts, but the less noise a subtree leaves, the less it is shrunk.

    A tree learns from each sampled row once. `is_weighted` gives the rows their weights back.
    """
    noise: dict[Node, float] = {}
    for node in reversed(list(root.nodes())):
        noise[node] = sum(map(noise.__getitem__, node.children)) if node.children else node.impurity
    criterion = root.tree.criterion
    means = {
        node: criterion.prediction(node.tally.train.astype(np.float64)) if is_weighted else node.prediction
        for node in root.nodes()
    }
    found = {root: means[root]}
    for node in root.nodes():
        for child in node.children:
            cases = node.weight * root.tree.target.unit / node.design_effect
            kept = node.reliability * cases / (cases + PARENT_ROWS * noise[node] / node.impurity)
            found[child] = found[node] + kept * (means[child] - means[node])
    return np.array([found[leaf] for leaf in root.leaves()])


class _Excess(NamedTuple):
    weight: float
    mean: float
    variance: float
    """Of the total."""

    def pooled_with(self, other: "_Excess") -> tuple[float, "_Excess"]:
        """What each of these rows keeps for itself, and what is left for both together."""
        gap = self.mean - other.mean
        chance = EXCESS_ERRORS**2 * sum(side.variance / side.weight**2 for side in (self, other))
        kept = 1 - (chance / gap**2) ** 2 if gap**2 > chance else 0.0
        weight = self.weight + other.weight
        mean = other.mean + (1 - kept) * gap * self.weight / weight
        variance = (1 - kept) ** 2 * self.variance + (
            1 + kept * self.weight / other.weight
        ) ** 2 * other.variance
        return kept * gap, _Excess(weight, mean, variance)


def leaf_excesses(root: Node, train: Cells, excess: Floats) -> Floats:
    """Shape (leaves,). What to add to each leaf's rows, so that they add up to the `excess` of all the cells.

    From the leaves up, a branch keeps what it clearly has more than its sibling, and the rest is spread over
    their parent's rows. So a leaf of extreme rows keeps it all, and a leaf with one such row keeps nothing.
    """
    leaves = root.leaves()
    if not excess.any():
        return np.zeros(len(leaves))

    def by_leaf(numbers: Floats) -> Floats:
        return np.bincount(train.leaf, numbers, len(leaves)).astype(float)

    cases = train.cases.sum(axis=1)
    weights, totals, sizes = map(by_leaf, (train.weights, train.weights * excess, cases))
    deviations = train.weights * (excess - (totals / weights)[train.leaf])
    variances = by_leaf(deviations**2 / cases) * sizes / np.maximum(sizes - 1, 1)
    left = dict(zip(leaves, map(_Excess, weights, totals / weights, variances), strict=True))
    added = dict.fromkeys(root.nodes(), 0.0)
    for node in reversed([node for node in root.nodes() if node.children]):
        lesser, greater = sorted(node.children, key=lambda child: abs(left[child].mean))
        added[greater], left[node] = left[greater].pooled_with(left[lesser])
    added[root] = left[root].mean
    for node in root.nodes():
        for child in node.children:
            added[child] += added[node]
    return np.array([added[leaf] for leaf in leaves])
