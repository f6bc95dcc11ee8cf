"""A short, ordered rule set from the tests of a tree.

The paths of the tree, and parts of them, are the candidate rules. A list grows by the candidate that removes
most entropy for its terms, at its best place, and held-out rows choose where to stop.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlmine.counting.population import Population
from sqlmine.data.dataset import Dataset
from sqlmine.data.trials import Job, with_choosing_jobs
from sqlmine.search.rules.growth import Groups, ListGrowth
from sqlmine.search.rules.lists import RuleList
from sqlmine.search.sizing import choices
from sqlmine.search.training import Training
from sqlmine.search.tree.completion import move_thresholds
from sqlmine.search.tree.fitting import best_subtrees
from sqlmine.search.tree.grower import TreeLearner, grow_trees
from sqlmine.search.tree.nodes import Node
from sqlmine.search.tree.pruning import prune_by_errors

SAMPLE_ROWS = 50_000
"""Rules are chosen on a sample of this size, which bounds the groups that are fetched."""
MOST_TREE_LEAVES = 100
"""The candidates come from a tree of so many leaves, or of as many as the rules may have terms."""


def tree_rules(
    training: Training, jobs: Sequence[Job], learner: TreeLearner, population: Population | None, seed: int
) -> list[RuleList]:
    """A rule list for each job, within the learner's limit. The first is the model that will be stored."""
    dataset, limit = training.dataset, learner.size_limit
    all_jobs = with_choosing_jobs(jobs, training.plan.choosing_splits)
    limits = replace(learner.limits, max_leaves=max(MOST_TREE_LEAVES, limit.most))
    roots = list(_large_trees(dataset, all_jobs, replace(learner, limits=limits)))
    if population:
        move_thresholds(roots[0], dataset, population)
    learner.progress("Choosing the rules")
    sample = dataset.sample(SAMPLE_ROWS, seed)
    growths = [
        ListGrowth(Groups(sample, job.fold_split, root), root, limit)
        for job, root in zip(all_jobs, roots, strict=True)
    ]
    ladders = [growth.ladder for growth in growths]
    lists = []
    for growth, choice in zip(growths[: len(jobs)], choices(ladders, learner.criterion, limit), strict=False):
        if choice is None:
            lists.append(growth.rule_list(growth.evident_steps))
        else:
            rule_list = growth.rule_list(choice.step_of(growth.ladder), choice.strength)
            lists.append(replace(rule_list, notes=choice.notes(limit)))
    return lists


def _large_trees(dataset: Dataset, jobs: Sequence[Job], learner: TreeLearner) -> Iterator[Node]:
    for root in grow_trees(dataset, jobs, learner):
        if learner.algorithm.is_published:
            prune_by_errors(root, learner.limits.max_leaves)
        else:
            best_subtrees(root, learner.size_limit).keep_largest()
        yield root
