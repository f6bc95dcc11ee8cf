"""When a tree stops growing, and what is cut from it afterwards. The first anticipates the second."""

import math
from dataclasses import dataclass

import numpy as np

from sqlmine.learn.nodes import Sprout
from sqlmine.table.counts import Floats

CONFIDENCE = 0.25
DEVIATE = 0.6745
"""The normal deviate with CONFIDENCE of the distribution above it."""
LEAF_ALLOWANCE = 0.1
EPSILON = 1e-3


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


@dataclass(frozen=True)
class Pruning:
    """C4.5's pruning, with a charge for every leaf."""

    leaf_charge: float = 0.0
    """In errors."""
    least_bits: float = 0.0
    """A split that gains less in all is not made."""

    def may_split(self, node: Sprout) -> bool:
        """False where even two flawless leaves would be pruned."""
        return node.errors > EPSILON and estimated_errors(node.size, node.errors) > self.leaf_charge

    def accepts(self, node: Sprout, gain: float) -> bool:
        return gain * node.size >= self.least_bits

    def prune(self, root: Sprout) -> None:
        _collapse_idle(root)
        self._prune(root)

    def cost(self, leaf: Sprout) -> float:
        return estimated_errors(leaf.size, leaf.errors) + self.leaf_charge

    def _prune(self, node: Sprout) -> float:
        as_subtree = sum(map(self._prune, node.children)) if node.children else math.inf
        if self.cost(node) > as_subtree + LEAF_ALLOWANCE:
            return as_subtree
        node.collapse()
        return self.cost(node)

    def limit_leaves(self, root: Sprout, most: int) -> None:
        """Keep the subtree of least cost among those with at most `most` leaves."""
        if len(root.leaves()) <= most:
            return
        costs: dict[Sprout, Floats] = {}  # by number of leaves
        shares: dict[Sprout, list[Floats]] = {}  # the same for the first 0, 1, 2, ... children together
        for node in reversed(list(root.nodes())):
            shares[node] = [np.zeros(1)]
            for child in node.children:
                shares[node].append(_cheapest_sums(shares[node][-1], costs[child])[: most + 1])
            costs[node] = np.concatenate([[np.inf, self.cost(node)], shares[node][-1][2:]])

        def keep(node: Sprout, leaves: int) -> None:
            if leaves == 1:
                node.collapse()
            for child, before in reversed(list(zip(node.children, shares[node], strict=False))):
                options = range(max(1, leaves - len(before) + 1), min(leaves + 1, len(costs[child])))
                _, own = min((costs[child][count] + before[leaves - count], count) for count in options)
                keep(child, own)
                leaves -= own

        keep(root, int(costs[root].argmin()))


def _collapse_idle(node: Sprout) -> float:
    """Collapse the subtrees that do not lower training errors, and give the errors that remain."""
    errors = sum(map(_collapse_idle, node.children)) if node.children else math.inf
    if errors < node.errors - EPSILON:
        return errors
    node.collapse()
    return node.errors


def _cheapest_sums(first: Floats, second: Floats) -> Floats:
    """For each total, the least `first[i] + second[j]` with i + j that total."""
    shorter, longer = sorted((first, second), key=len)
    sums = np.full(len(first) + len(second) - 1, np.inf)
    for start, cost in enumerate(shorter):
        window = sums[start : start + len(longer)]
        np.minimum(window, longer + cost, out=window)
    return sums
