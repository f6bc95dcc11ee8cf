"""`tree` and `rules` for a target that is an amount."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from sqlmine.api.options import PredictorOptions, RulesOptions, TreeOptions
from sqlmine.api.pipeline import Fit, Training
from sqlmine.assess.amounts import calibrated_widening, validate_amounts
from sqlmine.base.errors import SqlmineError
from sqlmine.base.options import flag
from sqlmine.columns.roles import ColumnRoles
from sqlmine.data.amounts import AmountTarget, with_amounts
from sqlmine.data.dataset import Encodings
from sqlmine.data.trials import Job, of_tested
from sqlmine.model.models import Model
from sqlmine.model.predictors import RuleSet, Tree
from sqlmine.model.rules import leaf_rules
from sqlmine.search.criteria import SquaredError
from sqlmine.search.tree.algorithms import FOR_AMOUNTS
from sqlmine.search.tree.grower import grow_trees
from sqlmine.search.tree.regressor import amount_trial, as_ordered_rules, decode_amount_tree

MOST_RULES = 16
"""The most rules of a rule set, unless --max-leaves says otherwise."""
FOR_CLASSES = ("algorithm", "class_weight", "many_values", "positive")
"""The options that an amount has no use for."""
DOMINANT_SHARE = 0.5
"""Extreme rows get a warning if they make up more than this share of the variance."""


def encodings_for_amounts(options: PredictorOptions, roles: ColumnRoles, encodings: Encodings) -> Encodings:
    """Add the target's amounts to the encodings, after refusing any option that is for classes."""
    assert roles.profile.target is not None
    if refused := [name for name in FOR_CLASSES if name in options.changed()]:
        target = roles.profile.target.name
        raise SqlmineError(
            f"{flag(refused[0])} is for classes, and {target} is an amount."
            f" If its values are classes, add --nominal {target}."
        )
    return with_amounts(roles, encodings)


def fit_amounts(training: Training, roles: ColumnRoles, jobs: list[Job], options: TreeOptions) -> Fit:
    """Grow a tree for an amount and test it. For `RulesOptions`, its leaves become an ordered rule set."""
    dataset = training.dataset
    is_list = isinstance(options, RulesOptions)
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
    if is_list:
        result: Callable[..., Model] = partial(RuleSet, algorithm="tree", **fields)
    else:
        result = partial(Tree, algorithm="auto", tree=tree, **fields)
    return Fit(
        result,
        roles,
        counted_on_all_rows="The rules' rows and means, missing values and dependencies",
        validation=validate_amounts(training.plan, tested, widening),
    )


def extreme_rows(amounts: AmountTarget) -> Iterator[str]:
    """Warn if a few extreme rows make up most of the target's variance."""
    usual = amounts.spread.usual
    least, means, greatest = amounts.values.T
    squares = amounts.weights * (means - np.average(means, weights=amounts.weights)) ** 2
    is_extreme = (amounts.rows > 0) & ((greatest < usual.low) | (least > usual.high))
    share = squares[is_extreme].sum() / squares.sum()
    if share > DOMINANT_SHARE:
        rows = int(amounts.rows[is_extreme].sum())
        farthest = max(means[is_extreme], key=abs)
        trusted = amounts.spread.trusted
        is_predicted = trusted.low <= farthest <= trusted.high
        swayed = "the means, the predictions and the scores" if is_predicted else "the means and the scores"
        yield (
            f"Extreme values such as {farthest:,.12g}, in {rows:,} of the rows, make up {share:.0%} of the"
            f" variance. They sway {swayed}. If they are mistakes, leave them out in a SELECT."
        )
