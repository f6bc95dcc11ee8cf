"""Rules, and the tree whose leaves they may be."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from sqlmine.model.conditions import Condition, merged

COVERAGE = 0.8


class Forecast(NamedTuple):
    """The amount to expect of a new row. It lies from `low` to `high` with the chance COVERAGE."""

    prediction: float
    low: float
    high: float


@dataclass(frozen=True)
class Outcome:
    """The training rows that reach a node or rule, by class, and the class predicted for them.

    For an amount all rows are of one class.
    """

    prediction: int
    rows: tuple[int, ...]
    weights: tuple[float, ...]
    """The rows by their own weights. Class weights change `prediction` only."""
    probabilities: tuple[float, ...] = ()
    """For a leaf or rule, the shares of the classes to expect among new rows."""
    prior: tuple[float, ...] = ()
    """The whole table's weights, which speak for a default rule that no training row reaches."""
    mean: float | None = None
    forecast: Forecast | None = None
    """Only an amount has a mean, and only its leaves or rules have a forecast."""
    summed: float | None = None
    """The rows' total of the column that --sum names."""

    @classmethod
    def total(cls, prediction: int, parts: Sequence["Outcome"]) -> "Outcome":
        """The outcome of several groups of rows together, with the given prediction."""
        rows = tuple(map(sum, zip(*(part.rows for part in parts), strict=True)))
        weights = tuple(map(sum, zip(*(part.weights for part in parts), strict=True)))
        amounts = [part.mean * part.weight for part in parts if part.mean is not None]
        sums = [part.summed for part in parts if part.summed is not None]
        mean = math.fsum(amounts) / (sum(weights) or 1) if amounts else None
        return cls(prediction, rows, weights, mean=mean, summed=math.fsum(sums) if sums else None)

    @property
    def support(self) -> int:
        """The number of rows, whatever their weights."""
        return sum(self.rows)

    @cached_property
    def weight(self) -> float:
        """The total weight of the rows."""
        return sum(self.weights)

    @property
    def confidence(self) -> float:
        """The predicted class's share of the weight."""
        return self.share(self.prediction)

    def rate(self, label: int) -> float:
        """The share of a class, or the mean of an amount."""
        return self.share(label) if self.mean is None else self.mean

    def share(self, label: int) -> float:
        """A class's share of the weight or, where there is no weight, of the prior."""
        weights = self.weights if self.weight else self.prior
        return weights[label] / (self.weight or sum(weights)) if weights else 0.0


@dataclass(frozen=True)
class Rule:
    """Some conditions, and the outcome of the rows that they decide."""

    number: int
    conditions: tuple[Condition, ...]
    outcome: Outcome
    held_out_lifts: tuple[float, ...] = ()
    """Each class's lift on unseen rows; none if the model was not tested."""


@dataclass(frozen=True)
class TreeNode:
    """A node of a tree. The conditions of its children match every possible row exactly once."""

    condition: Condition | None
    outcome: Outcome
    children: tuple["TreeNode", ...] = ()


@dataclass(frozen=True)
class Visit:
    """A node and its place in the tree. Nodes and rules are numbered from 1, depth first."""

    node: TreeNode
    number: int
    parent: int | None
    path: tuple[Condition, ...]
    rule: int | None

    @property
    def depth(self) -> int:
        """The number of tests between the root and the node."""
        return len(self.path)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The tests that lead to the node, merged into one for each column."""
        return merged(self.path)


def visits(root: TreeNode) -> Iterator[Visit]:
    """Walk through a tree depth first, numbering its nodes and leaves."""
    waiting: list[tuple[TreeNode, int | None, tuple[Condition, ...]]] = [(root, None, ())]
    nodes = leaves = 0
    while waiting:
        node, parent, above = waiting.pop()
        path = (*above, node.condition) if node.condition else above
        nodes += 1
        if not node.children:
            leaves += 1
        yield Visit(node, nodes, parent, path, None if node.children else leaves)
        waiting += [(child, nodes, path) for child in reversed(node.children)]


def leaf_rules(root: TreeNode) -> tuple[Rule, ...]:
    """A rule for each leaf of a tree."""
    return tuple(
        Rule(visit.rule, visit.conditions, visit.node.outcome) for visit in visits(root) if visit.rule
    )


def with_leaves(root: TreeNode, outcomes: Iterator[Outcome]) -> TreeNode:
    """The tree with other outcomes in its leaves, and their totals above."""
    children = tuple(with_leaves(child, outcomes) for child in root.children)
    below = [child.outcome for child in children]
    outcome = Outcome.total(root.outcome.prediction, below) if below else next(outcomes)
    return TreeNode(root.condition, outcome, children)


def with_priors(rules: Sequence[Rule]) -> tuple[Rule, ...]:
    """The rules, with the whole table's weights as the prior of any that has no weight."""
    prior = Outcome.total(0, [rule.outcome for rule in rules]).weights
    return tuple(
        rule if any(rule.outcome.weights) else replace(rule, outcome=replace(rule.outcome, prior=prior))
        for rule in rules
    )
