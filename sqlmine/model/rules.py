"""Rules, and the tree whose leaves they may be."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlmine.model.conditions import Condition, merged
from sqlmine.objectives.outcomes import Outcome


@dataclass(frozen=True)
class Rule:
    """Some conditions, and the outcome of the rows that they decide."""

    number: int
    conditions: tuple[Condition, ...]
    outcome: Outcome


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
    outcome = root.outcome.above(below) if below else next(outcomes)
    return TreeNode(root.condition, outcome, children)
