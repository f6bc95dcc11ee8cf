"""`tree` and `rules` for a target that is an amount."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from sqlmine.api.options import RulesOptions, TreeOptions
from sqlmine.api.pipeline import Fit, Training
from sqlmine.dataset.amounts import AmountTarget, with_amounts
from sqlmine.dataset.dataset import Encodings
from sqlmine.errors import SqlmineError
from sqlmine.learn.criteria import SquaredError
from sqlmine.learn.tree.algorithms import FOR_AMOUNTS
from sqlmine.learn.tree.grower import grow_trees
from sqlmine.learn.tree.regressor import amount_trial, as_ordered_rules, decode_amount_tree
from sqlmine.options import flag
from sqlmine.profile.roles import ColumnRoles
from sqlmine.results.predictors import RuleSet, Tree
from sqlmine.results.rules import leaf_rules
from sqlmine.validation.amounts import calibrated_widening, validate_amounts
from sqlmine.validation.trials import Job, of_tested

MOST_RULES = 16
"""Unless --max-leaves says otherwise."""
FOR_CLASSES = ("algorithm", "class_weight", "many_values", "positive")
DOMINANT_SHARE = 0.5


def encodings_for_amounts(options: TreeOptions, roles: ColumnRoles, encodings: Encodings) -> Encodings:
    assert roles.profile.target is not None
    if name := next((one for one in FOR_CLASSES if one in options.changed()), None):
        target = roles.profile.target.name
        raise SqlmineError(
            f"{flag(name)} is for classes, and {target} is an amount."
            f" If its values are classes, add --nominal {target}."
        )
    return with_amounts(roles, encodings)


def fit_amounts(training: Training, roles: ColumnRoles, jobs: list[Job], options: TreeOptions) -> Fit:
    dataset, is_list = training.dataset, isinstance(options, RulesOptions)
    amounts = AmountTarget.of(dataset)
    learner = training.tree_learner(
        replace(options, max_leaves=options.max_leaves or MOST_RULES) if is_list else options
    )
    learner = replace(learner, algorithm=FOR_AMOUNTS, target=amounts.target, criterion=SquaredError())
    roots = list(grow_trees(dataset, jobs, learner))
    dataset.engine.observer.progress("Measuring the errors")
    trials = [
        amount_trial(root, dataset, amounts, job.fold_split) for root, job in zip(roots, jobs, strict=True)
    ]
    tested = of_tested(trials, jobs)
    widening = calibrated_widening(tested)
    tree = decode_amount_tree(roots[0], dataset, trials[0].forecasts(widening))
    roles = roles.with_importances(trials[0].reliance)
    fields = training.predictor_fields(
        as_ordered_rules(tree) if is_list else leaf_rules(tree), roots[0].tree.placements
    )
    fields["warnings"] = tuple(extreme_rows(amounts))
    return Fit(
        partial(RuleSet, algorithm="tree", **fields)
        if is_list
        else partial(Tree, algorithm="auto", tree=tree, **fields),
        roles,
        counted_on_all_rows="The rules' rows and means, missing values and dependencies",
        validation=validate_amounts(training.plan, tested, widening),
    )


def extreme_rows(amounts: AmountTarget) -> Iterator[str]:
    usual, (least, means, greatest) = amounts.spread.usual, amounts.values.T
    squares = amounts.weights * (means - np.average(means, weights=amounts.weights)) ** 2
    is_extreme = (amounts.rows > 0) & ((greatest < usual.low) | (least > usual.high))
    if (share := squares[is_extreme].sum() / squares.sum()) > DOMINANT_SHARE:
        rows, farthest = int(amounts.rows[is_extreme].sum()), max(means[is_extreme], key=abs)
        trusted = amounts.spread.trusted
        is_predicted = trusted.low <= farthest <= trusted.high
        swayed = "the means, the predictions and the scores" if is_predicted else "the means and the scores"
        yield (
            f"Extreme values such as {farthest:,.12g}, in {rows:,} of the rows, make up {share:.0%} of the"
            f" variance. They sway {swayed}. If they are mistakes, leave them out in a SELECT."
        )
