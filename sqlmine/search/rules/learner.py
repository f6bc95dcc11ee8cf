"""Learning an ordered rule set and testing it, for each objective that has rule sets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any, cast

from sqlmine.data.trials import Job
from sqlmine.model.structure import Tree
from sqlmine.objectives.amounts.objective import Amount
from sqlmine.objectives.classes.objective import Classes
from sqlmine.objectives.objective import Objective
from sqlmine.reducts.rough import RoughFilter
from sqlmine.reducts.wrapper import rank_each
from sqlmine.search.rules.from_leaves import as_ordered_rules
from sqlmine.search.rules.from_tree import tree_rules
from sqlmine.search.rules.value_reduction import minimal_rules
from sqlmine.search.training import Learned, Training
from sqlmine.search.tree.learner import COUNTED, amount_tree, class_tree
from sqlmine.search.tree.settings import TreeSettings

MOST_TERMS_OF_AMOUNT = 16
"""The limit of the tree whose leaves are the rules for an amount. As rules, they repeat its tests."""
MOST_CLASSES_SEARCHED = 5
"""With more classes, a tree's leaves are the better rules: a list must spend its terms on each class anew."""


@dataclass(frozen=True, kw_only=True)
class RulesSettings(TreeSettings):
    """The options that decide where the rules come from."""

    method: str = "tree"
    using: str | None = None
    minimal: bool = False
    budget: int | None = None
    seed: int = 0


@singledispatch
def learn_rules(
    objective: Objective, training: Training, jobs: Sequence[Job], settings: RulesSettings
) -> Learned:
    """Learn the rules of the first job, and test those of the jobs that have test rows."""
    raise NotImplementedError


@learn_rules.register
def _class_rules(
    objective: Classes, training: Training, jobs: Sequence[Job], settings: RulesSettings
) -> Learned:
    if settings.method == "tree" and len(objective.names) > MOST_CLASSES_SEARCHED:
        return _leaves_in_order(
            class_tree(objective, training, jobs, settings), lambda outcome: outcome.confidence
        )
    dataset, roles = training.dataset, training.roles
    notes = settings.ignored_words(training)
    class_weights = training.class_weights(settings.class_weight)
    population = training.population(objective)
    if settings.method == "rough" and not settings.using:
        rough = RoughFilter(settings.minimal, settings.budget, by_majority=True)
        reducts = list(rank_each(rough, dataset, [job.fold_split for job in jobs], training.progress))
        jobs = [Job(job.fold_split, tuple(reduct.scores)) for job, reduct in zip(jobs, reducts, strict=True)]
        roles = roles.keeping_only(
            [dataset.names[feature] for feature in jobs[0].features], "not in the reduct"
        )
        notes += reducts[0].notes
    if settings.method == "rough":
        training.progress("Reducing the rules")
        lists = [minimal_rules(dataset, job, class_weights) for job in jobs]
    else:
        learner = settings.learner(training, objective)
        lists = tree_rules(training, jobs, learner, population, settings.seed)
    trials = [
        rule_list.trial(dataset, job.fold_split)
        for rule_list, job in zip(lists, jobs, strict=True)
        if job.is_tested
    ]
    rules, validation = training.tested_classifier(
        lists[0].decode(dataset, population, class_weights), trials
    )
    return Learned(
        objective,
        rules,
        settings.method,
        lists[0].placements,
        roles,
        validation,
        COUNTED,
        [*lists[0].notes, *notes],
    )


@learn_rules.register
def _amount_rules(
    objective: Amount, training: Training, jobs: Sequence[Job], settings: RulesSettings
) -> Learned:
    """The leaves of a small tree, in order."""
    learned = amount_tree(objective, training, jobs, replace(settings, most_terms=MOST_TERMS_OF_AMOUNT))
    return _leaves_in_order(learned, lambda outcome: outcome.expected)


def _leaves_in_order(learned: Learned, rank: Callable[[Any], float]) -> Learned:
    return replace(learned, structure=as_ordered_rules(cast(Tree, learned.structure), rank), algorithm="tree")
