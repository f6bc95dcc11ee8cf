"""When a tree stops growing, and what is cut from it afterwards."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.search.tree.nodes import Node

CONFIDENCE = 0.25
DEVIATE = 0.6745
"""The normal deviate with CONFIDENCE of the distribution above it."""
LEAF_ALLOWANCE = 0.1
EPSILON = 1e-3

ENTROPY_COST = 0.25 * math.log(2)
"""In errors, for each bit of a leaf's total entropy."""
COLUMN_COST = 0.6
SIZE_COST = 0.015
"""In errors, a split costs COLUMN_COST · ln(columns to choose from) + SIZE_COST · √(training rows)."""
COLUMN_BITS = 0.5
"""Of its gain, it pays this times log₂(columns). All four were tuned on the 22 UCI tables and on noise."""
VARIANCE_COST = 0.05
"""For amounts, a split costs this times √(training rows) variances. Tuned on the 12 tables of amounts."""
SMALL_SHARE, SMALL_NODE_BITS = 0.02, 6
"""In a sample, a node with under this share of the rows needs this much more gain to be split. Nine of ten
splits that gain less would be pruned again. Tuned on the table of the speed benchmark."""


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


class Pruning(Protocol):
    """Decides which splits are searched for, which are made, and which stay once the tree is grown."""

    def may_split(self, node: Node) -> bool:
        """Whether a split of the node is worth searching for."""

    def accepts(self, node: Node, gain: float) -> bool:
        """Whether to make the split that was found, which has this gain per row."""

    def prune(self, root: Node, most_leaves: int | None) -> None:
        """Collapse nodes of the grown tree."""


@dataclass(frozen=True)
class ErrorBasedPruning:
    """C4.5's pruning, for classes: a split stays if it lowers the estimated errors."""

    def may_split(self, node: Node) -> bool:
        return node.loss > EPSILON

    def accepts(self, node: Node, gain: float) -> bool:
        return True

    def prune(self, root: Node, most_leaves: int | None) -> None:
        _cut_to(root, self._useful_splits(root))
        if most_leaves:
            keep_best_subtree(root, most_leaves, self._saving)

    def _saving(self, node: Node) -> float:
        """The estimated errors that a node's own split saves."""
        as_leaf = estimated_errors(node.size, node.loss)
        return as_leaf - sum(estimated_errors(child.size, child.loss) for child in node.children)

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
class PenalisedPruning:
    """Pruning in which a leaf costs its estimated errors and its entropy.

    So a split that only changes the rates can stay.
    """

    severity: float = 1.0
    """The share of a split's cost that applies."""

    def may_split(self, node: Node) -> bool:
        """Whether any split of the node could pay for itself."""
        least_cost = self.severity * SIZE_COST * math.sqrt(node.tree.size)
        return node.loss > EPSILON and self._leaf_cost(node, 1) > least_cost

    def accepts(self, node: Node, gain: float) -> bool:
        needed_bits = self._chance_bits(node)
        if node.tree.is_sampled and node.size < SMALL_SHARE * node.tree.size:
            needed_bits += SMALL_NODE_BITS
        return gain * node.size > needed_bits

    def _chance_bits(self, node: Node) -> int:
        """Each class beyond two lets a split gain about one more bit by chance."""
        return int(np.count_nonzero(node.train)) - 2

    def prune(self, root: Node, most_leaves: int | None) -> None:
        """A subtree stays if it saves more than it costs, and if its gain pays for choosing its columns."""
        saved: dict[Node, float] = {}
        evidence: dict[Node, float] = {}
        for node in reversed([node for node in root.nodes() if node.children]):
            saving = self._saving(node) + sum(saved.get(child, 0) for child in node.children)
            bits = node.gain - self.severity * COLUMN_BITS * math.log2(node.varying)
            bits += sum(evidence.get(child, 0) for child in node.children)
            if saving > EPSILON and bits > 0:
                saved[node], evidence[node] = saving, bits
        # That there is any pattern at all is one more claim, which costs a parameter's ½ log₂ n bits.
        claim_bits = self.severity * math.log2(max(root.size / root.design_effect, 1)) / 2
        has_pattern = evidence.get(root, 0) > claim_bits
        _cut_to(root, set(saved) if has_pattern else set())
        if most_leaves:
            keep_best_subtree(root, most_leaves, self._saving)

    def _saving(self, node: Node) -> float:
        """What a node's own split saves, less its cost."""
        effect = node.design_effect
        as_leaf = self._leaf_cost(node, effect)
        below = sum(self._leaf_cost(child, effect) for child in node.children)
        cost = effect * COLUMN_COST * math.log(node.varying) + SIZE_COST * math.sqrt(effect * node.tree.size)
        return as_leaf - below - self.severity * cost

    def _leaf_cost(self, leaf: Node, design_effect: float) -> float:
        errors = design_effect * estimated_errors(leaf.size / design_effect, leaf.loss / design_effect)
        return errors + ENTROPY_COST * leaf.impurity


@dataclass(frozen=True)
class VariancePruning(PenalisedPruning):
    """Pruning for amounts: a split must save squared error, measured in the variance of all training rows."""

    def may_split(self, node: Node) -> bool:
        return node.impurity > self._cost(node)

    def _saving(self, node: Node) -> float:
        saved = node.impurity - sum(child.impurity for child in node.children)
        cost = self._cost(node) * math.sqrt(node.design_effect)
        return (saved * node.reliability**2 - cost) * node.tree.size / node.tree.impurity

    def _cost(self, node: Node) -> float:
        return self.severity * VARIANCE_COST * node.tree.impurity / math.sqrt(node.tree.size)

    def _chance_bits(self, node: Node) -> int:
        return 0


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
            _, child_leaves = max((best[child][count] + before[leaves - count], count) for count in options)
            keep(child, child_leaves)
            leaves -= child_leaves

    keep(root, int(best[root].argmax()))


def _best_sums(first: Floats, second: Floats) -> Floats:
    """For each total, the greatest `first[i] + second[j]` with i + j that total."""
    shorter, longer = sorted((first, second), key=len)
    sums = np.full(len(first) + len(second) - 1, -np.inf)
    for start, addend in enumerate(shorter):
        window = sums[start : start + len(longer)]
        np.maximum(window, longer + addend, out=window)
    return sums
