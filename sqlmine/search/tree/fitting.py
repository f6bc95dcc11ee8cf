"""Trees at their final size, with the forecasts of their leaves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import FoldSplit
from sqlmine.data.trials import Job, with_choosing_jobs
from sqlmine.search.shrinkage import DEFAULT_STRENGTH, STRENGTHS, shrunk
from sqlmine.search.sizing import Ladder, SizeLimit, choices
from sqlmine.search.tree.grower import TreeLearner, grow_trees
from sqlmine.search.tree.nodes import Node
from sqlmine.search.tree.pruning import prune_by_errors, prune_by_evidence
from sqlmine.search.tree.subtrees import Subtrees


@dataclass(frozen=True)
class FittedTree:
    """A pruned tree, and how strongly its forecasts are shrunk."""

    root: Node
    strength: float = DEFAULT_STRENGTH
    notes: Sequence[str] = ()

    def forecasts(self, sums_of: Callable[[Node], Floats]) -> dict[Node, Floats]:
        """Each node's rates or mean, from the sums that `sums_of` gives for it."""
        return {
            node: forecast for node, [forecast] in _forecasts(self.root, sums_of, np.array([self.strength]))
        }


def fitted_trees(
    dataset: Dataset, jobs: Sequence[Job], learner: TreeLearner, choosing_splits: Sequence[FoldSplit] = ()
) -> Iterator[FittedTree]:
    """A tree for each job. Unless the algorithm is published, the other jobs' test rows choose its size.

    So do those of further trees, one for each of the `choosing_splits`.
    """
    if learner.algorithm.is_published:
        yield from untested_trees(dataset, jobs, learner)
        return
    limit = learner.size_limit
    roots = list(grow_trees(dataset, with_choosing_jobs(jobs, choosing_splits), learner))
    subtrees = [best_subtrees(root, limit) for root in roots]
    ladders = list(map(_ladder, subtrees))
    chosen = choices(ladders, learner.criterion, limit)
    for root, candidates, ladder, choice in zip(roots[: len(jobs)], subtrees, ladders, chosen, strict=False):
        if choice is None:
            yield _pruned_by_evidence(root, limit)
        else:
            candidates.keep(choice.step_of(ladder))
            yield FittedTree(root, choice.strength, choice.notes(limit))


def untested_trees(dataset: Dataset, jobs: Sequence[Job], learner: TreeLearner) -> Iterator[FittedTree]:
    """A tree for each job, which its own training rows prune."""
    for root in grow_trees(dataset, jobs, learner):
        if learner.algorithm.is_published:
            prune_by_errors(root, learner.limits.max_leaves)
            yield FittedTree(root)
        else:
            yield _pruned_by_evidence(root, learner.size_limit)


def best_subtrees(root: Node, limit: SizeLimit) -> Subtrees:
    """The subtrees within the limit that are expected to remove the greatest share of the impurity."""

    def cost(node: Node) -> int:
        return node.cost if limit.counts_terms else node.further_leaves

    return Subtrees(root, limit.most, lambda node: node.worth / root.impurity, cost)


def _pruned_by_evidence(root: Node, limit: SizeLimit) -> FittedTree:
    prune_by_evidence(root)
    best_subtrees(root, limit).keep_largest()
    return FittedTree(root)


def _ladder(subtrees: Subtrees) -> Ladder:
    root = subtrees.nodes[0]
    criterion = root.tree.criterion
    test_rows = float(criterion.weight(root.test_rows))
    losses = np.zeros((len(subtrees.sizes), len(STRENGTHS)))
    if test_rows:
        forecasts = _forecasts(root, lambda node: node.train.astype(np.float64), STRENGTHS)
        as_leaf = {node: criterion.held_out_loss(forecast, node.test_rows) for node, forecast in forecasts}
        losses = subtrees.is_leaf @ np.array([as_leaf[node] for node in subtrees.nodes])
    return Ladder(subtrees.sizes, subtrees.worths, losses, test_rows, root.design_effect, root.gain)


def _forecasts(
    root: Node, sums_of: Callable[[Node], Floats], strengths: Floats
) -> Iterator[tuple[Node, Floats]]:
    """Every node with its forecasts, of shape (strengths, d). Each split's effect is shrunk by itself."""
    criterion = root.tree.criterion
    waiting = [(root, criterion.estimates(sums_of(root)[None]).repeat(len(strengths), axis=0))]
    while waiting:
        node, forecast = waiting.pop()
        yield node, forecast
        if node.children:
            rows = np.array([child.weight for child in node.children]) * root.tree.target.unit
            cases = rows / node.design_effect
            sums = np.array(list(map(sums_of, node.children)))
            below = shrunk(criterion, forecast, sums, cases, strengths, node.reliability)
            waiting += zip(node.children, below, strict=True)
