"""Rules, and the tree whose leaves they may be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import sub

from sqlmine.results.conditions import Condition, merged


@dataclass(frozen=True)
class Outcome:
    """The training rows that reach a node or rule, by class, and the class predicted for them."""

    prediction: int
    rows: tuple[int, ...]
    weights: tuple[float, ...]
    """The rows by their own weights. Class weights change `prediction` only."""
    probabilities: tuple[float, ...] = ()
    """Of a leaf or rule: the shares of the classes to expect among new rows."""
    prior: tuple[float, ...] = ()
    """The whole table's weights, which speak for a default rule that no training row reaches."""

    @classmethod
    def total(cls, prediction: int, parts: Sequence["Outcome"]) -> "Outcome":
        rows = tuple(map(sum, zip(*(part.rows for part in parts), strict=True)))
        return cls(prediction, rows, tuple(map(sum, zip(*(part.weights for part in parts), strict=True))))

    def without(self, parts: Sequence["Outcome"]) -> "Outcome":
        taken = Outcome.total(self.prediction, parts)
        weights = (
            max(round(all_ - some, 9), 0.0) for all_, some in zip(self.weights, taken.weights, strict=True)
        )
        return Outcome(self.prediction, tuple(map(sub, self.rows, taken.rows)), tuple(weights))

    @property
    def support(self) -> int:
        return sum(self.rows)

    @cached_property
    def weight(self) -> float:
        return sum(self.weights)

    @property
    def confidence(self) -> float:
        return self.share(self.prediction)

    @property
    def impurity(self) -> float:
        """Gini's, times the weight."""
        return self.weight - sum(one**2 for one in self.weights) / (self.weight or 1)

    def share(self, label: int) -> float:
        weights = self.weights if self.weight else self.prior
        return weights[label] / (self.weight or sum(weights)) if weights else 0.0


@dataclass(frozen=True)
class Rule:
    number: int
    conditions: tuple[Condition, ...]
    outcome: Outcome
    held_out_lifts: tuple[float, ...] = ()
    """By class; none if the model was not tested."""


@dataclass(frozen=True)
class TreeNode:
    """The conditions of a node's children match every possible row exactly once."""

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
        return len(self.path)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return merged(self.path)


def visits(root: TreeNode) -> Iterator[Visit]:
    waiting: list[tuple[TreeNode, int | None, tuple[Condition, ...]]] = [(root, None, ())]
    nodes = leaves = 0
    while waiting:
        node, parent, above = waiting.pop()
        path = (*above, node.condition) if node.condition else above
        nodes += 1
        leaves += not node.children
        yield Visit(node, nodes, parent, path, None if node.children else leaves)
        waiting += [(child, nodes, path) for child in reversed(node.children)]


def leaf_rules(root: TreeNode) -> tuple[Rule, ...]:
    return tuple(Rule(one.rule, one.conditions, one.node.outcome) for one in visits(root) if one.rule)


def with_priors(rules: Sequence[Rule]) -> tuple[Rule, ...]:
    prior = Outcome.total(0, [rule.outcome for rule in rules]).weights
    return tuple(
        rule if any(rule.outcome.weights) else replace(rule, outcome=replace(rule.outcome, prior=prior))
        for rule in rules
    )
