"""A grown tree for classes: as a trial, and as a tree over the source's own values."""

from collections.abc import Sequence

from sqlmine.data.dataset import Dataset
from sqlmine.data.trials import Job, Part, Trial
from sqlmine.model.conditions import Condition
from sqlmine.model.rules import TreeNode
from sqlmine.search.decoding import Decoder, outcome_of
from sqlmine.search.tree.grower import TreeLearner, grow_trees
from sqlmine.search.tree.nodes import Node
from sqlmine.search.tree.shrinkage import leaf_probabilities


def trial_of(root: Node, dataset: Dataset) -> Trial:
    """A tree's leaves with their tallies and probabilities, and the importance of each column."""
    parts = [Part(int(leaf.prediction), leaf.fold_sums) for leaf in root.leaves()]
    return Trial(parts, leaf_probabilities(root), importances(root, dataset))


def tree_trials(dataset: Dataset, jobs: Sequence[Job], learner: TreeLearner) -> list[Trial]:
    """Grow and test a tree for each job."""
    return [trial_of(root, dataset) for root in grow_trees(dataset, jobs, learner)]


def decode_tree(root: Node, dataset: Dataset) -> TreeNode:
    """The tree over the source's own values. If the dataset is a sample, it must have been recounted."""
    decoder = Decoder(dataset, root.tree.placements, root.routes())
    probabilities = dict(zip(root.leaves(), leaf_probabilities(root).tolist(), strict=True))

    unit = 1.0 if dataset.snapshot.population else dataset.unit

    def decode(node: Node, condition: Condition | None) -> TreeNode:
        route = node.route
        below = enumerate(node.children)
        children = (decode(child, decoder.condition(route, branch)) for branch, child in below if route)
        outcome = outcome_of(Part(int(node.prediction), node.fold_sums), probabilities.get(node, ()), unit)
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
