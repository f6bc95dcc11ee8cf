"""A grown tree for classes: as a trial, and as a tree over the source's own values."""

from collections.abc import Sequence

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.dataset import Dataset
from sqlmine.data.trials import Job, Part, Trial
from sqlmine.model.conditions import Condition
from sqlmine.model.rules import TreeNode
from sqlmine.search.decoding import Decoder, outcome_of
from sqlmine.search.tree.fitting import FittedTree, untested_trees
from sqlmine.search.tree.grower import TreeLearner
from sqlmine.search.tree.nodes import Node


def trial_of(tree: FittedTree, dataset: Dataset) -> Trial:
    """A tree's leaves with their tallies and probabilities, and the importance of each column."""
    by_node = _probabilities(tree)
    leaves = tree.root.leaves()
    parts = [_part(leaf, by_node[leaf]) for leaf in leaves]
    return Trial(parts, np.array([by_node[leaf] for leaf in leaves]), importances(tree.root, dataset))


def _part(node: Node, probabilities: Floats) -> Part:
    """A node's rows, and its likeliest class after any class weights. As published, that is its commonest."""
    tree = node.tree
    likeliest = (probabilities * tree.scale / tree.expansion).argmax()
    return Part(int(node.prediction if tree.is_published else likeliest), node.fold_sums)


def _probabilities(tree: FittedTree) -> dict[Node, Floats]:
    forecasts = tree.forecasts(lambda node: node.train * node.tree.expansion * 1.0)
    return {node: rates.round(12) for node, rates in forecasts.items()}


def tree_trials(dataset: Dataset, jobs: Sequence[Job], learner: TreeLearner) -> list[Trial]:
    """Grow and test a tree for each job, without the further trees that would choose its size."""
    return [trial_of(tree, dataset) for tree in untested_trees(dataset, jobs, learner)]


def decode_tree(tree: FittedTree, dataset: Dataset) -> TreeNode:
    """The tree over the source's own values. If the dataset is a sample, it must have been recounted."""
    root = tree.root
    decoder = Decoder(dataset, root.tree.placements, root.routes())
    by_node = _probabilities(tree)

    unit = 1.0 if dataset.snapshot.population else dataset.unit

    def decode(node: Node, condition: Condition | None) -> TreeNode:
        route = node.route
        below = enumerate(node.children)
        children = (decode(child, decoder.condition(route, branch)) for branch, child in below if route)
        outcome = outcome_of(_part(node, by_node[node]), () if route else by_node[node].tolist(), unit)
        return TreeNode(condition, outcome, tuple(children))

    return decode(root, None)


def importances(root: Node, dataset: Dataset) -> dict[str, float]:
    """Each column's share of the impurity that the tree's splits remove."""
    removed = dict.fromkeys(dataset.names, 0.0)
    for node in root.nodes():
        if node.route:
            below = sum(child.impurity for child in node.children)
            removed[dataset.names[node.route.feature]] += float(node.impurity - below)
    total = sum(removed.values()) or 1.0
    return {name: impurity / total for name, impurity in removed.items()}
