"""A tree over codes, while it grows and is pruned."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.data.routes import Route, Test
from sqlmine.data.sums import Target
from sqlmine.data.trials import FoldSums
from sqlmine.data.words.placement import Placements
from sqlmine.objectives.criteria import Criterion

FEWEST_LABELS = 4


@dataclass(frozen=True, eq=False)
class TreeContext:
    """What the nodes of one tree share. All of it comes from that tree's own training rows."""

    target: Target
    criterion: Criterion
    scale: Floats
    """Shape (k,). Turns integer sums into rows, weighted as the criterion weighs them."""
    size: float
    """The size of the root."""
    placements: Placements
    allowed: Mask
    """Shape (features,). Whether the tree may split on each."""
    rare_cells: tuple[Integers, Integers]
    """The nominal values that it does not tell apart: see `Histogram.pooled`."""
    expansion: Floats | float = 1.0
    """The part of `scale` that turns a sample's rows into the source's."""
    is_sampled: bool = False
    is_published: bool = True
    """See `Algorithm.is_published`."""


@dataclass(eq=False)
class Node:
    """A node of a tree: the sums of its rows and, unless it is a leaf, its split and children."""

    number: int
    """Its number on the frontier."""
    fold_sums: FoldSums
    train: Integers
    """Shape (k,). The sums that it learns from: one of `fold_sums`."""
    tree: TreeContext
    labels: Integers
    """The labels that its histogram keeps, ascending: see `labels_to_keep`."""
    depth: int = 0
    cluster_sizes: Floats = field(default_factory=lambda: np.zeros(0))
    """For each grouping, the mean number of rows that a cluster has at this node."""
    leaves_elsewhere: int = 0
    """The fewest that the tree has outside this node: one for each other branch on the way here."""
    route: Route | None = None
    gain: float = 0.0
    """The total impurity that its split removes, divided by the design effect, less the search penalty."""
    worth: float = 0.0
    """The impurity that its split is expected to remove from as many new rows."""
    cost: int = 1
    """What its split costs a reader, in terms."""
    design_effect: float = 1.0
    """How many of its rows are worth one independent row, as evidence for its split."""
    reliability: float = 1.0
    """The share of the difference between its branches that is expected to last."""
    typical_sums: Mapping[int, Floats] = field(default_factory=dict)
    """For each feature that a node above was split on without any NULL, the `sums` of the first such node."""
    listed_features: frozenset[int] = frozenset()
    """The features of which no new value can get here, since a test above lists the values that do."""
    children: list["Node"] = field(default_factory=list)

    @cached_property
    def rows(self) -> int:
        """The number of its training rows, without weights."""
        return int(self.fold_sums.rows.sum())

    @cached_property
    def weight(self) -> int:
        """The integer weight of its training rows."""
        return int(self.tree.target.weight(self.train))

    @cached_property
    def sums(self) -> Floats:
        """Its training sums in rows, weighted as the criterion weighs them."""
        return self.train * self.tree.scale

    @cached_property
    def size(self) -> float:
        """Its training rows, weighted as the criterion weighs them."""
        return float(self.tree.target.weight(self.sums))

    @cached_property
    def prediction(self) -> float:
        """What it predicts as a leaf: the place of a class, or a mean."""
        return self.tree.criterion.prediction(self.sums)

    @cached_property
    def loss(self) -> float:
        """Its training loss as a leaf: for classes, its errors."""
        return self.tree.criterion.loss(self.sums)

    @cached_property
    def impurity(self) -> float:
        """The total impurity of its training rows."""
        return float(self.tree.criterion.impurity(self.sums))

    @cached_property
    def test_rows(self) -> Floats:
        """The sums of its test rows, in rows as they count as evidence."""
        return self.fold_sums.test_cases.astype(np.float64) * self.tree.target.unit

    @property
    def further_leaves(self) -> int:
        """How many leaves its split adds to the tree."""
        return len(self.children) - 1

    def places_in(self, parent: "Node") -> Integers:
        """Where the sums of its `labels` are among those of its parent's."""
        target = self.tree.target.with_labels(len(parent.labels))
        return target.places(np.searchsorted(parent.labels, self.labels))

    def collapse(self) -> None:
        """Make it a leaf."""
        self.route = None
        self.children = []

    def nodes(self) -> Iterator["Node"]:
        """This node and all below it, depth first."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.children)

    def leaves(self) -> list["Node"]:
        """The leaves at or below this node, depth first."""
        return [node for node in self.nodes() if not node.children]

    def routes(self) -> list[Route]:
        """The routes of the splits at or below this node, depth first."""
        return [node.route for node in self.nodes() if node.route]


def labels_to_keep(target: Target, train: Integers, among: Integers) -> Integers:
    """The labels that occur in the sums, filled up to a power of two so that nodes can be searched together.

    Deep in a tree of many classes, a node has few of them.
    """
    if len(among) <= FEWEST_LABELS:
        return among
    occurs = np.count_nonzero(train.reshape(-1, target.labels)[:, among], axis=0) > 0
    count = max(FEWEST_LABELS, 1 << (int(occurs.sum()) - 1).bit_length())
    return np.sort(among[np.argsort(~occurs, kind="stable")[:count]])


def paths(
    node: Node, tests: tuple[Test, ...] = (), design_effect: float = 1.0
) -> Iterator[tuple[Node, tuple[Test, ...], float]]:
    """Every node, depth first, with the tests that lead to it and the largest design effect among them."""
    yield node, tests, design_effect
    for branch, child in enumerate(node.children):
        assert node.route is not None
        yield from paths(child, (*tests, (node.route, branch)), max(design_effect, node.design_effect))
