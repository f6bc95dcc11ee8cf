"""Class rates and means as forecasts: shrunk towards those of the group that a leaf or rule was cut from."""

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.stats import total_entropy
from sqlmine.search.tree.nodes import Node

RULE_ROWS = 8
"""A rule with this many rows keeps half of its effect. Tuned on the 22 UCI tables."""
BRANCH_ROWS = 2
"""A branch with this many rows keeps half of its effect, as in Laplace's rule."""
CHANCE_BITS = 14
"""In pure noise, a split with this gain keeps half of its effect. Tuned on UCI and logistic tables."""
PARENT_ROWS = 20
"""For amounts: a split of this many noisy rows keeps half of its effect. Tuned on the 12 tables."""


def leaf_probabilities(root: Node) -> Floats:
    """Each leaf's class probabilities, by hierarchical shrinkage: each split's effect is shrunk by itself.

    The shape is (leaves, classes).

    A split is the best of many that were tried, so in a noisy table a small gain is mostly chance.
    """
    unit = root.tree.target.unit
    entropy = {node: float(total_entropy(node.train.astype(np.float64))) * unit for node in root.nodes()}
    noise = sum(entropy[leaf] for leaf in root.leaves()) / (entropy[root] or 1)
    probabilities = {root: _rates(root)}
    for node in (node for node in root.nodes() if node.children):
        gain = max(entropy[node] - sum(entropy[child] for child in node.children), 0) / node.design_effect
        chance_gain = CHANCE_BITS * noise * (len(node.children) - 1)
        split_factor = node.reliability * (gain**2 / (gain**2 + chance_gain**2) if chance_gain else 1)
        for child in node.children:
            cases = child.weight * unit / node.design_effect
            kept = split_factor * cases / (cases + BRANCH_ROWS)
            moved = np.maximum(probabilities[node] + kept * (_rates(child) - _rates(node)), 0)
            probabilities[child] = moved / moved.sum()
    return np.array([probabilities[leaf] for leaf in root.leaves()]).round(12)


def rule_probabilities(rows: Floats) -> Floats:
    """Each rule's class probabilities, shrunk towards those of the whole table, from which it was cut.

    They and `rows` have shape (rules, classes).
    """
    base = rows.sum(axis=0) / (rows.sum() or 1)
    shrunk: Floats = (rows + RULE_ROWS * base) / (rows.sum(axis=1, keepdims=True) + RULE_ROWS)
    return shrunk.round(12)


def _rates(node: Node) -> Floats:
    rows: Floats = node.train * node.tree.expansion * 1.0
    return rows / rows.sum() if node.weight else np.full(len(rows), 1 / len(rows))


def leaf_means(root: Node) -> Floats:
    """Each leaf's mean, by hierarchical shrinkage. The less noise a subtree leaves, the less it is shrunk.

    The search counts a sampled row once and caps large groups. Here rows count in full, to keep the total.
    """
    noise: dict[Node, float] = {}
    for node in reversed(list(root.nodes())):
        noise[node] = sum(map(noise.__getitem__, node.children)) if node.children else node.impurity
    criterion = root.tree.criterion
    means = {node: criterion.prediction(node.fold_sums.train.astype(np.float64)) for node in root.nodes()}
    shrunk = {root: means[root]}
    for node in root.nodes():
        for child in node.children:
            cases = node.weight * root.tree.target.unit / node.design_effect
            kept = node.reliability * cases / (cases + PARENT_ROWS * noise[node] / node.impurity)
            shrunk[child] = shrunk[node] + kept * (means[child] - means[node])
    return np.array([shrunk[leaf] for leaf in root.leaves()])
