"""Completing a tree that was grown on a sample: all rows move its thresholds, and then give its counts."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from sqlmine.base.arrays import Integers
from sqlmine.columns.summaries import Value, ascending
from sqlmine.counting.population import Population
from sqlmine.data.cuts import round_threshold
from sqlmine.data.dataset import Dataset
from sqlmine.data.frontier import WINDOW_ROWS
from sqlmine.data.routes import NO_CUT, Route
from sqlmine.data.sums import Target
from sqlmine.data.trials import FoldSums
from sqlmine.model.cases import Branch
from sqlmine.model.conditions import Condition
from sqlmine.search.decoding import Decoder
from sqlmine.search.tree.nodes import Node, TreeContext

MOST_WINDOW_ROWS = 200_000
"""About how many rows beside thresholds may be fetched."""
ALWAYS_MOVED, NEGLIGIBLE_SHARE = 32, 0.02
"""Only this many thresholds are moved if moving all would correct under this share of the tree's errors."""


def move_thresholds(root: Node, dataset: Dataset, population: Population) -> None:
    """Move each sharp threshold to its likeliest value among all rows, which one scan finds."""
    ends = {
        node: _window_ends(node)
        for node in _worth_moving(root, dataset.snapshot.expansion)
        if node.route and population.can_list(dataset.names[node.route.feature])
    }
    if not ends:
        return
    population.progress("Moving the thresholds")
    routes = [*root.routes(), *(end for pair in ends.values() for end in pair)]
    decoder = Decoder(dataset, root.tree.placements, routes)
    owners: list[Node | None] = []

    def with_windows(node: Node, condition: Condition | None) -> Branch:
        """A row beside a threshold stops at a leaf of its own. `owners` gets each leaf's split."""
        if node.route is None or ends.keys().isdisjoint(node.nodes()):
            owners.append(None)
            return Branch(condition)
        window = []
        if node in ends:
            low, high = (decoder.value_at(end).text for end in ends[node])
            column = dataset.features[node.route.feature].field
            window = [Branch(Condition(column.name, column.type, False, low, high, excluded=(high,)))]
            owners.append(node)
        below = (
            with_windows(child, decoder.condition(node.route, branch))
            for branch, child in enumerate(node.children)
        )
        return Branch(condition, [*window, *below])

    tree = with_windows(root, None)
    columns = [dataset.names[node.route.feature] if node and node.route else None for node in owners]
    window_counts = {owners[leaf]: values for leaf, values in population.leaf_values(tree, columns).items()}
    positions: dict[Node, float] = {}
    for node in reversed(list(root.nodes())):
        route = node.route
        if route is None or route.cut == NO_CUT or route.feature in root.tree.placements:
            continue
        threshold = decoder.value_at(route)
        if node in window_counts:
            counts = window_counts[node]
            best = _likeliest(node, dataset, decoder.value_at(ends[node][0]), threshold, counts)
            if _keeps_order(node, best.position, positions):
                value_type = dataset.features[route.feature].field.type
                beyond = (value for value in ascending(counts, value_type) if value.position > best.position)
                above = next(beyond, None) if route.is_round else None
                node.route = replace(route, moved_to=round_threshold(best, above, value_type))
                threshold = best
        positions[node] = threshold.position


def _worth_moving(root: Node, expansion: float) -> list[Node]:
    """The nodes whose thresholds to move, those that gain most first.

    A move corrects about as many rows as one sampled row stands for.
    """
    sharp = [node for node in root.nodes() if node.route and node.route.window]
    sampled_errors = sum(leaf.loss for leaf in root.leaves()) / np.max(root.tree.expansion)
    most = len(sharp) if len(sharp) > NEGLIGIBLE_SHARE * sampled_errors else ALWAYS_MOVED
    affordable = int(MOST_WINDOW_ROWS / (2 * WINDOW_ROWS * expansion))
    return sorted(sharp, key=lambda node: -node.gain)[: min(most, affordable)]


def _window_ends(node: Node) -> list[Route]:
    assert node.route is not None
    return [replace(node.route, cut=end) for end in node.route.window or ()]


def _likeliest(
    node: Node, dataset: Dataset, low: Value, current: Value, counts: Mapping[Value, Integers]
) -> Value:
    """The threshold that makes the classes likeliest. `counts` are of the values above `low`."""
    assert node.route is not None
    tree = node.tree
    sides = np.array([child.train * tree.target.unit * tree.expansion for child in node.children])
    scale = tree.scale / (tree.target.unit * tree.expansion)
    scores = tree.criterion.cut_scores(sides.round().astype(np.int64), np.zeros_like(sides, np.int64), scale)
    if scores is None:
        return current
    values = ascending(counts, dataset.features[node.route.feature].field.type)
    totals = np.cumsum([0, *(np.array([counts[value] for value in values]) @ scores)])
    now = sum(value.position <= current.position for value in values)
    return [low, *values][int(totals.argmax())] if totals.max() > totals[now] else current


def _keeps_order(node: Node, position: float, positions: Mapping[Node, float]) -> bool:
    """Whether the thresholds further down on the same column would stay on their sides of this one."""
    below, above = (
        [
            positions[lower]
            for lower in child.nodes()
            if lower in positions and lower.route and node.route and lower.route.feature == node.route.feature
        ]
        for child in node.children
    )
    return max(below, default=-math.inf) < position < min(above, default=math.inf)


def recounted(root: Node, dataset: Dataset, population: Population, min_leaf: int) -> Node:
    """The tree with the counts of all rows, less any split that they leave with one large enough branch."""
    decoder = Decoder(dataset, root.tree.placements, root.routes())

    def conditions(node: Node, condition: Condition | None) -> Branch:
        route = node.route
        children = [
            conditions(child, decoder.condition(route, branch))
            for branch, child in enumerate(node.children)
            if route
        ]
        return Branch(condition, children)

    expansion = float(np.min(dataset.expansion))
    while True:
        counts = population.leaf_counts(conditions(root, None), len(root.leaves()))
        totals = counts.sum(axis=0).astype(np.float64)
        scale = root.tree.criterion.scale(totals)
        target = Target(root.tree.target.label)
        tree = replace(root.tree, target=target, scale=scale, size=float(totals @ scale), expansion=1.0)
        root = _with_counts(root, iter(counts), tree, expansion)
        expansion = 1.0
        if not _remove_small_splits(root, min_leaf):
            return root


def _with_counts(node: Node, leaf_counts: Iterator[Integers], tree: TreeContext, expansion: float) -> Node:
    children = [_with_counts(child, leaf_counts, tree, expansion) for child in node.children]
    counts = np.sum([child.train for child in children], axis=0) if children else next(leaf_counts)
    return replace(
        node,
        fold_sums=FoldSums.of_counts(counts),
        train=counts,
        tree=tree,
        children=children,
        # All rows hold larger clusters than the sample, and less of its luck.
        design_effect=1 + (node.design_effect - 1) * expansion,
        reliability=node.reliability / (node.reliability + (1 - node.reliability) / expansion),
    )


def _remove_small_splits(root: Node, min_leaf: int) -> bool:
    """Replace each split that lacks two large enough branches by its largest, and say if there were any."""
    small = [
        node
        for node in root.nodes()
        if node.children and sum(child.rows >= min_leaf for child in node.children) < 2
    ]
    for node in reversed(small):
        largest = max(node.children, key=lambda child: child.rows)
        node.route, node.children = largest.route, largest.children
    return bool(small)
