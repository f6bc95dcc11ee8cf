"""When a tree stops growing, and what is cut from it afterwards."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Protocol

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.learn.tree.nodes import Node
from sqlmine.stats import is_significant
from sqlmine.validation.verdicts import ERRORS_SAVED

CONFIDENCE = 0.25
DEVIATE = 0.6745
"""The normal deviate with CONFIDENCE of the distribution above it."""
LEAF_ALLOWANCE = 0.1
EPSILON = 1e-3

PENALTY_FACTOR, PENALTY_POWER = 0.17, 0.45
"""These and LEAST_TO_SPLIT were tuned on the 22 tables of the accuracy benchmark."""
LEAST_TO_SPLIT = 0.02
"""Times the square root of the training rows: a node's least errors, and its split's least bits."""
LEVEL = 0.01
"""The chance that a table of pure noise gives a significant split."""
FEWEST_ROWS_TESTED = 50
"""A smaller table can show nothing to be significant, and its tree is taken as a description."""
MOST_SEGMENTS = 16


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
    rate, z2 = (errors + 0.5) / size, DEVIATE**2
    margin = DEVIATE * math.sqrt(rate * (1 - rate) / size + z2 / (4 * size**2))
    return size * (rate + z2 / (2 * size) + margin) / (1 + z2 / size)


def leaf_penalty(errors: float) -> float:
    """The cost of a leaf in errors, for a tree that leaves `errors` unexplained.

    It grows nearly as their standard error does, so a table without noise keeps every leaf that it needs.
    """
    return PENALTY_FACTOR * math.pow(errors, PENALTY_POWER)


class Pruning(Protocol):
    def may_split(self, node: Node) -> bool:
        """Whether a split of the node is worth searching for."""

    def accepts(self, node: Node, gain: float) -> bool:
        """Whether to make the split that was found, which has this gain per row."""

    def prune(self, root: Node, most_leaves: int | None) -> None:
        """Collapse nodes of the grown tree."""


@dataclass(frozen=True)
class ErrorBasedPruning:
    """C4.5's, for classes."""

    def may_split(self, node: Node) -> bool:
        return node.loss > EPSILON

    def accepts(self, node: Node, gain: float) -> bool:
        return True

    def cost(self, leaf: Node, design_effect: float) -> float:
        return estimated_errors(leaf.size, leaf.loss)

    def prune(self, root: Node, most_leaves: int | None) -> None:
        _cut_to(root, self._useful_splits(root))
        if most_leaves:
            keep_best_subtree(root, most_leaves, self._saving)

    def _saving(self, node: Node) -> float:
        """The estimated errors that a node's own split saves."""
        own, *below = (self.cost(one, node.design_effect) for one in (node, *node.children))
        return own - sum(below)

    def _useful_splits(self, root: Node) -> set[Node]:
        """The splits that, with those below them, lower both training errors and estimated errors."""
        errors: dict[Node, float] = {}
        saved: dict[Node, float] = {}
        for node in reversed(list(root.nodes())):
            below = sum(errors[child] for child in node.children) if node.children else math.inf
            errors[node] = min(below, node.loss)
            saving = self._saving(node) + sum(saved.get(child, 0) for child in node.children)
            if below < node.loss - EPSILON and saving > LEAF_ALLOWANCE:
                saved[node] = saving
        return set(saved)


@dataclass(frozen=True)
class PenalisedPruning(ErrorBasedPruning):
    """C4.5's with a penalty for every leaf, which also shows rare classes and leaves noise alone."""

    severity: float = 1.0
    """The share of `leaf_penalty` that applies."""
    penalty: float = 0.0

    def may_split(self, node: Node) -> bool:
        """False where the split would hardly outlast pruning."""
        least = LEAST_TO_SPLIT * math.sqrt(node.tree.size)
        return super().may_split(node) and estimated_errors(node.size, node.loss) > least

    def accepts(self, node: Node, gain: float) -> bool:
        return gain * node.size >= LEAST_TO_SPLIT * math.sqrt(node.tree.size)

    def cost(self, leaf: Node, design_effect: float) -> float:
        estimate = design_effect * estimated_errors(leaf.size / design_effect, leaf.loss / design_effect)
        return estimate + self.penalty * math.sqrt(design_effect)

    def prune(self, root: Node, most_leaves: int | None) -> None:
        unexplained = _errors(root, ErrorBasedPruning()._useful_splits(root))
        replace(self, penalty=self.severity * leaf_penalty(unexplained))._prune(root, most_leaves)

    def _prune(self, root: Node, most_leaves: int | None) -> None:
        splits = [node for node in root.nodes() if node.children]
        # The root's split is one test among the columns; any other is also one among the splits.
        significant = {node for node in splits if _is_significant(node, 1 if node is root else len(splits))}
        kept = self._useful_splits(root) if significant or root.size < FEWEST_ROWS_TESTED else set()
        if _errors(root, kept) <= (1 - ERRORS_SAVED) * root.loss:
            _cut_to(root, kept)
            if most_leaves:
                keep_best_subtree(root, most_leaves, self._saving)
            return
        # The commonest class wins nearly everywhere, so show where the others are likelier.
        _cut_to(root, kept | significant)
        keep_best_subtree(root, most_leaves or MOST_SEGMENTS, lambda node: node.gain)


def _is_significant(node: Node, tests: int) -> bool:
    classes = int((node.sums > 0).sum())
    return is_significant(node.gain, classes - 1, LEVEL / (tests * int(node.tree.allowed.sum())))


def _errors(node: Node, kept: set[Node]) -> float:
    return sum(_errors(child, kept) for child in node.children) if node in kept else node.loss


def _cut_to(root: Node, kept: set[Node]) -> None:
    for node in list(root.nodes()):
        if node not in kept:
            node.collapse()


def keep_best_subtree(root: Node, most_leaves: int, value: Callable[[Node], float]) -> None:
    """Of the subtrees with at most that many leaves, keep the one whose splits have the most value."""
    if len(root.leaves()) <= most_leaves:
        return
    best: dict[Node, Floats] = {}  # by number of leaves
    combined: dict[Node, list[Floats]] = {}  # the same for the first 0, 1, 2, ... children together
    for node in reversed(list(root.nodes())):
        combined[node] = [np.zeros(1)]
        for child in node.children:
            combined[node].append(_best_sums(combined[node][-1], best[child])[: most_leaves + 1])
        best[node] = np.concatenate([[-np.inf, 0], combined[node][-1][2:] + value(node)])

    def keep(node: Node, leaves: int) -> None:
        if leaves == 1:
            node.collapse()
        for child, before in reversed(list(zip(node.children, combined[node], strict=False))):
            options = range(max(1, leaves - len(before) + 1), min(leaves + 1, len(best[child])))
            _, own = max((best[child][count] + before[leaves - count], count) for count in options)
            keep(child, own)
            leaves -= own

    keep(root, int(best[root].argmax()))


def _best_sums(first: Floats, second: Floats) -> Floats:
    """For each total, the greatest `first[i] + second[j]` with i + j that total."""
    shorter, longer = sorted((first, second), key=len)
    sums = np.full(len(first) + len(second) - 1, -np.inf)
    for start, value in enumerate(shorter):
        window = sums[start : start + len(longer)]
        np.maximum(window, longer + value, out=window)
    return sums
