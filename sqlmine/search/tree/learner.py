"""Learning a tree and testing it, for each objective that has trees."""

from collections.abc import Sequence
from dataclasses import replace
from functools import singledispatch
from itertools import chain

from sqlmine.data.amounts import AmountTarget
from sqlmine.data.building import build_dataset
from sqlmine.data.plans import FoldSettings, random_folds
from sqlmine.data.trials import Job, Trial, of_tested
from sqlmine.model.structure import Tree
from sqlmine.objectives.amounts.extremes import extreme_rows
from sqlmine.objectives.amounts.objective import Amount
from sqlmine.objectives.amounts.scores import validate_amounts
from sqlmine.objectives.amounts.trials import calibrated_widening
from sqlmine.objectives.classes.held_out import with_held_out_lifts
from sqlmine.objectives.classes.objective import Classes
from sqlmine.objectives.classes.scores import validate_classes
from sqlmine.objectives.objective import Objective
from sqlmine.search.training import Learned, Training
from sqlmine.search.tree.algorithms import FOR_AMOUNTS
from sqlmine.search.tree.classifier import decode_tree, importances, tree_trials, trial_of
from sqlmine.search.tree.completion import move_thresholds, recounted
from sqlmine.search.tree.grower import TreeLearner, grow_trees
from sqlmine.search.tree.regressor import amount_trial, decode_amount_tree
from sqlmine.search.tree.settings import TreeSettings

COUNTED = "The rules, missing values and dependencies"
AMOUNTS_COUNTED = "The rules' rows and means, missing values and dependencies"


@singledispatch
def learn_tree(
    objective: Objective, training: Training, jobs: Sequence[Job], settings: TreeSettings
) -> Learned:
    """Learn the tree of the first job, and test those of the jobs that have test rows."""
    raise NotImplementedError


@learn_tree.register
def _class_tree(
    objective: Classes, training: Training, jobs: Sequence[Job], settings: TreeSettings
) -> Learned:
    dataset, plan = training.dataset, training.plan
    learner = settings.learner(training, objective)
    roots = grow_trees(dataset, jobs, learner)
    root = next(roots)
    trials = [
        trial_of(grown, dataset)
        for grown, job in zip(chain([root], roots), jobs, strict=True)
        if job.is_tested
    ]
    if population := training.population(objective):
        move_thresholds(root, dataset, population)
        root = recounted(root, dataset, population, settings.min_leaf or 1)
    tree = Tree.of(decode_tree(root, dataset))
    is_grouped_unasked = plan.group_by and not settings.fold_settings.group_by
    by_row = _trials_by_row(training, jobs[0], learner, settings.fold_settings) if is_grouped_unasked else ()
    return Learned(
        objective,
        tree.with_outcomes(with_held_out_lifts(tree.outcomes, trials, dataset.unit)),
        settings.algorithm,
        root.tree.placements,
        training.roles.with_importances(importances(root, dataset)),
        validate_classes(plan, trials, dataset, by_row),
        COUNTED,
        settings.ignored_words(training),
    )


def _trials_by_row(training: Training, job: Job, learner: TreeLearner, settings: FoldSettings) -> list[Trial]:
    """Trials with folds that ignore the groups, to show what sqlmine's own grouping changed."""
    grouped = training.dataset
    plan = random_folds(grouped.rows, settings, None)
    encodings = replace(grouped.encodings, extra_codes=())
    dataset = build_dataset(grouped.snapshot, encodings, plan.folds, training.roles.evidence.clustering)
    return tree_trials(dataset, [replace(job, fold_split=split) for split in plan.splits], learner)


@learn_tree.register
def amount_tree(
    objective: Amount, training: Training, jobs: Sequence[Job], settings: TreeSettings
) -> Learned:
    """Learn a tree for an amount. Its leaves' rows and means are still to be counted."""
    dataset = training.dataset
    amounts = AmountTarget.of(dataset)
    roots = list(grow_trees(dataset, jobs, settings.learner(training, objective, FOR_AMOUNTS)))
    training.progress("Measuring the errors")
    trials = [
        amount_trial(root, dataset, amounts, job.fold_split) for root, job in zip(roots, jobs, strict=True)
    ]
    tested = of_tested(trials, jobs)
    widening = calibrated_widening(tested)
    return Learned(
        objective,
        Tree.of(decode_amount_tree(roots[0], dataset, trials[0].forecasts(widening))),
        settings.algorithm,
        roots[0].tree.placements,
        training.roles.with_importances(trials[0].reliance),
        validate_amounts(training.plan, tested, widening),
        AMOUNTS_COUNTED,
        warnings=tuple(extreme_rows(amounts)),
    )
