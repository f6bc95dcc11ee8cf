"""A tree as lines to read, with the tests on one column merged, and folded if it is large."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from sqlmine.model.conditions import Condition
from sqlmine.model.rules import TreeNode, visits
from sqlmine.objectives.outcomes import Outcome

LINES_UNFOLDED = 30


@dataclass(eq=False)
class OutlineBranch:
    """A line of a tree's outline, and the lines below it."""

    condition: Condition | None
    """Its test, together with any on the same column above it."""
    outcome: Outcome
    depth: int
    rules: list[int] = field(default_factory=list)
    """The numbers of its leaves."""
    children: list["OutlineBranch"] = field(default_factory=list)
    is_unfolded: bool = False
    excluded_above: tuple[str, ...] = ()
    """The values of its column that the lines above it have already ruled out."""

    def lines(self, *, full: bool) -> Iterator["OutlineBranch"]:
        """The branch and those below it, depth first. Without `full`, not those that are folded away."""
        waiting = [self]
        while waiting:
            branch = waiting.pop()
            yield branch
            if full or branch.is_unfolded:
                waiting += reversed(branch.children)


def outline(tree: TreeNode) -> OutlineBranch:
    """The outline of a tree.

    Where a node tests the column that led to it again, its branches take its place.
    """
    root = OutlineBranch(None, tree.outcome, 0)
    owners: dict[int | None, list[OutlineBranch]] = {None: []}
    for visit in visits(tree):
        above = owners[visit.parent]
        node = visit.node
        if node.condition is None:
            above = [root]
        elif all(
            child.condition and child.condition.column != node.condition.column for child in node.children
        ):
            [condition] = (test for test in visit.conditions if test.column == node.condition.column)
            branch = OutlineBranch(condition, node.outcome, len(above))
            branch.excluded_above = tuple(
                value
                for line in above
                if line.condition and line.condition.column == condition.column
                for value in line.condition.excluded
            )
            above[-1].children.append(branch)
            above = [*above, branch]
        owners[visit.number] = above
        if visit.rule:
            for owner in above:
                owner.rules.append(visit.rule)
    _unfold(root)
    return root


def _unfold(root: OutlineBranch) -> None:
    """Open the branches with the most left to explain first, while their lines fit."""
    order = count()
    lines = 1
    waiting = [(0.0, next(order), root)]
    while waiting:
        *_, branch = heapq.heappop(waiting)
        if branch is root or lines + len(branch.children) <= LINES_UNFOLDED:
            branch.is_unfolded = True
            lines += len(branch.children)
            for child in branch.children:
                heapq.heappush(waiting, (-child.outcome.unexplained, next(order), child))
