"""Class rates as forecasts: shrunk towards those of the larger group that a leaf or rule was cut from."""

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.learn.tree.nodes import Node

PRIOR_ROWS = 8
"""A branch or rule with this many rows keeps half of its effect. Tuned on the 22 UCI tables."""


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
