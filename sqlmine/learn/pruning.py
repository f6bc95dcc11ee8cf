"""When a tree stops growing, and what is cut from it afterwards. The first anticipates the second."""

import math
from dataclasses import dataclass, replace

from sqlmine.learn.nodes import Sprout
from sqlmine.learn.significance import is_significant
from sqlmine.learn.subtrees import keep_best

CONFIDENCE = 0.25
DEVIATE = 0.6745
"""The normal deviate with CONFIDENCE of the distribution above it."""
LEAF_ALLOWANCE = 0.1
EPSILON = 1e-3

CHARGE_FACTOR, CHARGE_POWER = 0.17, 0.45
LEAST_TO_SPLIT = 0.02
"""Times the square root of the training rows: a node's least errors, and its split's least bits."""
LEVEL = 0.01
"""The chance that a table of pure noise gives a significant split."""
FEWEST_ROWS_TESTED = 50
"""A smaller table can show nothing to be significant, and its tree is taken as a description."""
ERRORS_SAVED = 0.1
"""A model that saves less than this share of the commonest class's errors can at best rank risk."""
MOST_SEGMENTS = 16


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


def leaf_charge(errors: float) -> float:
    """In errors, for a tree that leaves `errors` unexplained.

    It grows nearly as their standard error does, so a table without noise keeps every leaf that it needs.
    """
    return CHARGE_FACTOR * math.pow(errors, CHARGE_POWER)


@dataclass(frozen=True)
class Pruning:
    """C4.5's."""

    def may_split(self, node: Sprout) -> bool:
        return node.errors > EPSILON

    def accepts(self, node: Sprout, gain: float) -> bool:
        return True

    def cost(self, leaf: Sprout, inflation: float) -> float:
        return estimated_errors(leaf.size, leaf.errors)

    def prune(self, root: Sprout, most_leaves: int | None) -> None:
        _cut_to(root, self._saving_errors(root))
        if most_leaves:
            keep_best(root, most_leaves, self._saving)

    def _saving(self, node: Sprout) -> float:
        """The estimated errors that a node's own split saves."""
        return self.cost(node, node.inflation) - sum(
            self.cost(child, node.inflation) for child in node.children
        )

    def _saving_errors(self, root: Sprout) -> set[Sprout]:
        """The splits that, with those below them, lower both training errors and estimated errors."""
        errors: dict[Sprout, float] = {}
        saved: dict[Sprout, float] = {}
        for node in reversed(list(root.nodes())):
            below = sum(errors[child] for child in node.children) if node.children else math.inf
            errors[node] = min(below, node.errors)
            saving = self._saving(node) + sum(saved.get(child, 0) for child in node.children)
            if below < node.errors - EPSILON and saving > LEAF_ALLOWANCE:
                saved[node] = saving
        return set(saved)


@dataclass(frozen=True)
class ChargedPruning(Pruning):
    """C4.5's with a charge for every leaf, which also shows rare classes and leaves noise alone."""

    severity: float = 1.0
    """The share of `leaf_charge` that is charged."""
    charge: float = 0.0

    def may_split(self, node: Sprout) -> bool:
        """False where the split would hardly outlast pruning."""
        least = LEAST_TO_SPLIT * math.sqrt(node.soil.size)
        return super().may_split(node) and estimated_errors(node.size, node.errors) > least

    def accepts(self, node: Sprout, gain: float) -> bool:
        return gain * node.size >= LEAST_TO_SPLIT * math.sqrt(node.soil.size)

    def cost(self, leaf: Sprout, inflation: float) -> float:
        estimate = inflation * estimated_errors(leaf.size / inflation, leaf.errors / inflation)
        return estimate + self.charge * math.sqrt(inflation)

    def prune(self, root: Sprout, most_leaves: int | None) -> None:
        unexplained = _errors(root, Pruning()._saving_errors(root))
        replace(self, charge=self.severity * leaf_charge(unexplained))._prune(root, most_leaves)

    def _prune(self, root: Sprout, most_leaves: int | None) -> None:
        splits = [node for node in root.nodes() if node.children]
        # The root's split is one test among the columns; any other is also one among the splits.
        significant = {node for node in splits if _is_significant(node, 1 if node is root else len(splits))}
        kept = self._saving_errors(root) if significant or root.size < FEWEST_ROWS_TESTED else set()
        if _errors(root, kept) <= (1 - ERRORS_SAVED) * root.errors:
            _cut_to(root, kept)
            if most_leaves:
                keep_best(root, most_leaves, self._saving)
            return
        # The commonest class wins nearly everywhere, so show where the others are likelier.
        _cut_to(root, kept | significant)
        keep_best(root, most_leaves or MOST_SEGMENTS, lambda node: node.bits)


def _is_significant(node: Sprout, tests: int) -> bool:
    classes = int((node.weights > 0).sum())
    return is_significant(node.bits, classes - 1, LEVEL / (tests * int(node.soil.allowed.sum())))


def _errors(node: Sprout, kept: set[Sprout]) -> float:
    return sum(_errors(child, kept) for child in node.children) if node in kept else node.errors


def _cut_to(root: Sprout, kept: set[Sprout]) -> None:
    for node in list(root.nodes()):
        if node not in kept:
            node.collapse()
