"""A tree as lines to read, with the tests on one column merged, and folded if it is large."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from sqlmine.results.conditions import Condition
from sqlmine.results.rules import Outcome, TreeNode, visits

LINES_UNFOLDED = 30


@dataclass(eq=False)
class OutlineBranch:
    condition: Condition | None
    """Together with any on the same column above it."""
    outcome: Outcome
    depth: int
    rules: list[int] = field(default_factory=list)
    """Of its leaves."""
    children: list["OutlineBranch"] = field(default_factory=list)
    is_unfolded: bool = False

    def lines(self, *, full: bool) -> Iterator["OutlineBranch"]:
        """Itself and the branches below, depth first. Without `full`, not those that are folded away."""
        waiting = [self]
        while waiting:
            yield (branch := waiting.pop())
            waiting += reversed(branch.children) if full or branch.is_unfolded else ()


def outline(tree: TreeNode) -> OutlineBranch:
    """Where a node tests the column that led to it again, its branches take its place."""
    root = OutlineBranch(None, tree.outcome, 0)
    owners: dict[int | None, list[OutlineBranch]] = {None: []}
    for visit in visits(tree):
        above, node = owners[visit.parent], visit.node
        if node.condition is None:
            above = [root]
        elif all(
            child.condition and child.condition.column != node.condition.column for child in node.children
        ):
            [condition] = (one for one in visit.conditions if one.column == node.condition.column)
            above[-1].children.append(branch := OutlineBranch(condition, node.outcome, len(above)))
            above = [*above, branch]
        owners[visit.number] = above
        for owner in above if visit.rule else ():
            owner.rules.append(visit.rule or 0)
    _unfold(root)
    return root


def _unexplained(branch: OutlineBranch) -> float:
    """Gini's impurity times the weight. Of an amount, only the weight is known."""
    weights, total = branch.outcome.weights, branch.outcome.weight
    return total - sum(one**2 for one in weights) / (total or 1) if weights[1:] else total


def _unfold(root: OutlineBranch) -> None:
    """The branches with the most left to explain open first, while their lines fit."""
    order, lines = count(), 1
    waiting = [(0.0, next(order), root)]
    while waiting:
        *_, branch = heapq.heappop(waiting)
        if branch is root or lines + len(branch.children) <= LINES_UNFOLDED:
            branch.is_unfolded, lines = True, lines + len(branch.children)
            for child in branch.children:
                heapq.heappush(waiting, (-_unexplained(child), next(order), child))
