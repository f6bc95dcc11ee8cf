"""Pruning by the training rows alone."""

import math
from functools import lru_cache

from sqlmine.base.significance import EVIDENT_BITS
from sqlmine.search.tree.nodes import Node
from sqlmine.search.tree.subtrees import Subtrees

CONFIDENCE = 0.25
DEVIATE = 0.6745
"""The normal deviate with CONFIDENCE of the distribution above it."""
LEAF_ALLOWANCE = 0.1
EPSILON = 1e-3


@lru_cache(maxsize=4096)
def estimated_errors(size: float, errors: float) -> float:
    """C4.5's pessimistic count of a leaf's errors: the upper confidence limit of those seen."""
    if size <= 0:
        return 0.0
    if errors < 1:
        flawless = size * (1 - math.pow(CONFIDENCE, 1 / size))
        return flawless + errors * (estimated_errors(size, 1) - flawless)
    if errors + 0.5 >= size:
        return size
    rate = (errors + 0.5) / size
    z2 = DEVIATE**2
    margin = DEVIATE * math.sqrt(rate * (1 - rate) / size + z2 / (4 * size**2))
    return size * (rate + z2 / (2 * size) + margin) / (1 + z2 / size)


def prune_by_errors(root: Node, most_leaves: int | None) -> None:
    """C4.5's pruning: a split stays if, with those below it, it lowers the errors and their estimate."""
    errors: dict[Node, float] = {}
    saved: dict[Node, float] = {}
    for node in reversed(list(root.nodes())):
        below = sum(errors[child] for child in node.children) if node.children else math.inf
        errors[node] = min(below, node.loss)
        saving = _errors_saved(node) + sum(saved.get(child, 0) for child in node.children)
        if below < node.loss - EPSILON and saving > LEAF_ALLOWANCE:
            saved[node] = saving
    _cut_to(root, set(saved))
    if most_leaves and len(root.leaves()) > most_leaves:
        Subtrees(root, most_leaves, _errors_saved, lambda node: node.further_leaves).keep_largest()


def prune_by_evidence(root: Node) -> None:
    """Keep the splits that, with those below them, gain EVIDENT_BITS each."""
    surplus: dict[Node, float] = {}
    for node in reversed([node for node in root.nodes() if node.children]):
        bits = node.gain - EVIDENT_BITS + sum(surplus.get(child, 0) for child in node.children)
        if bits > 0:
            surplus[node] = bits
    _cut_to(root, set(surplus))


def _errors_saved(node: Node) -> float:
    """The estimated errors that a node's own split saves."""
    as_leaf = estimated_errors(node.size, node.loss)
    return as_leaf - sum(estimated_errors(child.size, child.loss) for child in node.children)


def _cut_to(root: Node, kept: set[Node]) -> None:
    for node in list(root.nodes()):
        if node not in kept:
            node.collapse()
