"""Class rates as forecasts: shrunk towards those of the larger group that a leaf or rule was cut from."""

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.learn.tree.nodes import Node

PRIOR_ROWS = 8
"""A branch or rule with this many rows keeps half of its effect. Tuned on the 22 UCI tables."""
PARENT_ROWS = 20
"""For amounts: a split of this many noisy rows keeps half of its effect. Tuned on the 12 tables."""


def leaf_probabilities(root: Node) -> Floats:
    """Shape (leaves, classes). Hierarchical shrinkage: each split's effect is shrunk by itself."""
    found = {root: _rates(root)}
    for node in root.nodes():
        for child in node.children:
            cases = child.weight * root.tree.target.unit / node.design_effect
            kept = node.reliability * cases / (cases + PRIOR_ROWS)
            moved = np.maximum(found[node] + kept * (_rates(child) - _rates(node)), 0)
            found[child] = moved / moved.sum()
    return np.array([found[leaf] for leaf in root.leaves()]).round(12)


def rule_probabilities(rows: Floats) -> Floats:
    """Both have shape (rules, classes). A rule was cut from the whole table."""
    base = rows.sum(axis=0) / (rows.sum() or 1)
    shrunk: Floats = (rows + PRIOR_ROWS * base) / (rows.sum(axis=1, keepdims=True) + PRIOR_ROWS)
    return shrunk.round(12)


def _rates(node: Node) -> Floats:
    rows: Floats = node.train * node.tree.expansion * 1.0
    return rows / rows.sum() if node.weight else np.full(len(rows), 1 / len(rows))


def leaf_means(root: Node) -> Floats:
    """Shape (leaves,). The same for amounts, but the less noise a subtree leaves, the less it is shrunk."""
    noise: dict[Node, float] = {}
    for node in reversed(list(root.nodes())):
        noise[node] = sum(map(noise.__getitem__, node.children)) if node.children else node.impurity
    found = {root: root.prediction}
    for node in root.nodes():
        for child in node.children:
            cases = node.weight * root.tree.target.unit / node.design_effect
            kept = node.reliability * cases / (cases + PARENT_ROWS * noise[node] / node.impurity)
            found[child] = found[node] + kept * (child.prediction - node.prediction)
    return np.array([found[leaf] for leaf in root.leaves()])
