"""Learning a tree and testing it, for each objective that has trees."""

from collections.abc import Sequence
from dataclasses import replace
from functools import singledispatch
from itertools import chain

from sqlmine.data.amounts import AmountTarget
from sqlmine.data.trials import Job, of_tested
from sqlmine.model.structure import Tree
from sqlmine.objectives.amounts.extremes import extreme_rows
from sqlmine.objectives.amounts.objective import Amount
from sqlmine.objectives.amounts.scores import validate_amounts
from sqlmine.objectives.amounts.trials import calibrated_widening
from sqlmine.objectives.classes.objective import Classes
from sqlmine.objectives.objective import Objective
from sqlmine.search.training import Learned, Training
from sqlmine.search.tree.classifier import decode_tree, importances, trial_of
from sqlmine.search.tree.completion import move_thresholds, recounted
from sqlmine.search.tree.fitting import fitted_trees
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
def class_tree(
    objective: Classes, training: Training, jobs: Sequence[Job], settings: TreeSettings
) -> Learned:
    """Learn a tree of classes, with the counts of all rows."""
    dataset = training.dataset
    trees = fitted_trees(dataset, jobs, settings.learner(training, objective), training.plan.choosing_splits)
    stored = next(trees)
    trials = [
        trial_of(tree, dataset)
        for tree, job in zip(chain([stored], trees), jobs, strict=True)
        if job.is_tested
    ]
    if population := training.population(objective):
        move_thresholds(stored.root, dataset, population)
        stored = replace(stored, root=recounted(stored.root, dataset, population, settings.min_leaf or 1))
    tree, validation = training.tested_classifier(Tree.of(decode_tree(stored, dataset)), trials)
    return Learned(
        objective,
        tree,
        settings.algorithm,
        stored.root.tree.placements,
        training.roles.with_importances(importances(stored.root, dataset)),
        validation,
        COUNTED,
        [*stored.notes, *settings.ignored_words(training)],
    )


@learn_tree.register
def amount_tree(
    objective: Amount, training: Training, jobs: Sequence[Job], settings: TreeSettings
) -> Learned:
    """Learn a tree for an amount. Its leaves' rows and means are still to be counted."""
    dataset = training.dataset
    amounts = AmountTarget.of(dataset)
    trees = list(
        fitted_trees(dataset, jobs, settings.learner(training, objective), training.plan.choosing_splits)
    )
    root = trees[0].root
    training.progress("Measuring the errors")
    trials = [
        amount_trial(tree, dataset, amounts, job.fold_split) for tree, job in zip(trees, jobs, strict=True)
    ]
    tested = of_tested(trials, jobs)
    if not root.children:
        tested = [trial.as_constant() for trial in tested]
    widening = calibrated_widening(training.plan, tested)
    return Learned(
        objective,
        Tree.of(decode_amount_tree(root, dataset, trials[0].forecasts(widening))),
        settings.algorithm,
        root.tree.placements,
        training.roles.with_importances(trials[0].reliance),
        validate_amounts(training.plan, tested, widening),
        AMOUNTS_COUNTED,
        trees[0].notes,
        warnings=tuple(extreme_rows(amounts)),
    )
