"""The methods that learn to predict: `tree` and `rules`, from all kept columns or from a stored selection."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from sqlmine.api.amounts import encodings_for_amounts, fit_amounts
from sqlmine.api.options import PredictorOptions, ProfileOptions, RulesOptions, TreeOptions
from sqlmine.api.pipeline import Fit, Method, Request, TargetUse, Training, audit_leaks
from sqlmine.api.selecting import SELECTED, encode, filter_for, selector_for, stored_options, wrapper_rows
from sqlmine.assess.held_out import with_held_out_lifts
from sqlmine.base.errors import SqlmineError, find_name, match_name
from sqlmine.columns.assignment import EXCLUDED
from sqlmine.columns.roles import ColumnRoles
from sqlmine.data.building import build_dataset, with_off_scale
from sqlmine.data.dataset import Encodings
from sqlmine.data.folds import FoldSplit
from sqlmine.data.plans import FoldSettings, random_folds
from sqlmine.data.trials import Job, Trial
from sqlmine.model.models import Model
from sqlmine.model.predictors import RuleSet, Tree, as_predictor
from sqlmine.model.rules import leaf_rules
from sqlmine.model.selection import Selection
from sqlmine.model.totals import with_totals
from sqlmine.reducts.rough import RoughFilter
from sqlmine.reducts.wrapper import rank_each
from sqlmine.search.rules.from_tree import tree_rules
from sqlmine.search.rules.value_reduction import minimal_rules
from sqlmine.search.tree.classifier import decode_tree, importances, tree_trials, trial_of
from sqlmine.search.tree.completion import move_thresholds, recounted
from sqlmine.search.tree.grower import TreeLearner, grow_trees
from sqlmine.source.tables import Source, open_source

Learning = TypeVar("Learning", bound=PredictorOptions)
SPARE_ROWS = 2
"""The tested model is stored if every class has at least this many source rows for each sampled one."""
OTHER_WEIGHTS = (
    "The selection weighed the rows otherwise, so the tests could not repeat it. It saw their rows, which"
    " may flatter the scores. Give both the same --weight."
)
COUNTED = "The rules, missing values and dependencies"


def predictor_method(options: TreeOptions, using: Selection | None) -> Method:
    """Make the method that learns a rule set for `RulesOptions`, and otherwise a tree."""

    def fit(training: Training) -> Fit:
        profile = training.roles.profile
        roles, jobs = jobs_of(training, using)
        settings = checked_positive(options, training) | _checked_sum(options, training)
        if profile.spread:
            fitted = fit_amounts(training, roles, jobs, options)
        elif isinstance(options, RulesOptions):
            fitted = _fit_rules(training, roles, jobs, options)
        else:
            fitted = _fit_tree(training, roles, jobs, options)
        summed = profile.columns[settings["sum"]].field if options.sum else None

        def result(**fields: Any) -> Model:
            return with_totals(as_predictor(fitted.result(**fields)), profile, summed)

        return replace(fitted, result=result, settings=settings)

    method = method_fitting(fit, options, using, options.algorithm)
    if isinstance(options, RulesOptions) and options.method == "rough":
        # Whatever --selection says, a key would be the whole reduct.
        return replace(method, target_use=TargetUse.CLASSES, overrides={"drops_keys": True})
    return method


def method_fitting(
    fit: Callable[[Training], Fit],
    options: PredictorOptions,
    using: Selection | None,
    algorithm: str = "auto",
) -> Method:
    """Make a method around `fit` with what all predictors share: their encodings, folds and leak audit."""
    fold_filter = filter_for(stored_options(using)) if using and options.folds != 0 else None

    def encode_all(roles: ColumnRoles) -> Encodings:
        if using:
            # A fold must not choose a column that the selection was never offered.
            offered = [
                column.name for column in using.columns if column.used or column.reason == SELECTED[False]
            ]
            roles = roles.keeping_only(offered, SELECTED[False])
        encodings = encode(algorithm, fold_filter, roles)
        if not using:
            encodings = with_off_scale(encodings)
        return encodings_for_amounts(options, roles, encodings) if roles.profile.spread else encodings

    target_use = TargetUse.CLASSES if using else TargetUse.CLASSES_OR_AMOUNT
    return Method(options, encode_all, fit, target_use, options.pick(FoldSettings), review=audit_leaks)


def checked_positive(options: PredictorOptions, training: Training) -> dict[str, str]:
    """The setting `positive`, as the table spells the class, if there is a class of interest."""
    if options.positive is not None:
        return {"positive": find_name("class", str(options.positive), training.dataset.classes)}
    if training.roles.profile.extended.backtest and "true" in training.dataset.classes:
        return {"positive": "true"}  # the target was written to say it, even if most rows meet it
    return {}


def _checked_sum(options: TreeOptions, training: Training) -> dict[str, str]:
    """The setting `sum`, as the table spells the column, if --sum is given."""
    if not options.sum:
        return {}
    column = training.roles.profile.column_for("--sum", options.sum)
    if not column.type.is_number:
        raise SqlmineError(f"--sum {column.name}: it does not hold only numbers. Cast it with --derive.")
    return {"sum": column.name}


def jobs_of(training: Training, using: Selection | None) -> tuple[ColumnRoles, list[Job]]:
    """Plan the job for the stored model, and then any others that test it.

    With `using`, each test selects its columns anew, and the roles keep only the selected ones.
    """
    names = training.dataset.names
    splits = training.plan.splits
    if using is None:
        # A sample with rows to spare in every class needs no second model: the tested one is stored.
        has_spare_rows = np.min(training.dataset.expansion) >= SPARE_ROWS
        has_spare_rows &= not training.dataset.snapshot.favours_far_rows
        if not (has_spare_rows and training.plan.is_random_hold_out):
            splits = (FoldSplit.ALL, *splits)
        return training.roles, [Job(split, tuple(range(len(names)))) for split in splits]
    if absent := [name for name in using.selected if name not in names]:
        raise SqlmineError(
            f"The selection '{using.name}' has {absent[0]}, which is not a column to learn from here."
        )
    stored = stored_options(using)
    selected = tuple(sorted(map(names.index, using.selected)))
    roles = training.roles.keeping_only(using.selected, f"not in the selection {using.name}")
    weighting = training.roles.profile.weighting
    if match_name(stored.weight or "", [weighting.column.name if weighting else ""]) is not None:
        tests = selector_for(training, stored).nested_jobs(wrapper_rows(training, stored), splits)
    else:
        tests = [Job(split, selected) for split in splits]
        roles = roles.noting(OTHER_WEIGHTS) if tests else roles
    return roles, [Job(FoldSplit.ALL, selected), *tests]


def _fit_tree(training: Training, roles: ColumnRoles, jobs: list[Job], options: TreeOptions) -> Fit:
    dataset, plan = training.dataset, training.plan
    learner = training.tree_learner(options)
    roots = grow_trees(dataset, jobs, learner)
    root = next(roots)
    trials = [
        trial_of(grown, dataset)
        for grown, job in zip(chain([root], roots), jobs, strict=True)
        if job.is_tested
    ]
    move_thresholds(root, dataset)
    root = recounted(root, dataset, options.min_leaf or 1)
    tree = decode_tree(root, dataset)
    rules = with_held_out_lifts(leaf_rules(tree), trials, dataset.unit)
    roles = roles.with_importances(importances(root, dataset))
    result = partial(
        Tree, algorithm=options.algorithm, **training.predictor_fields(rules, root.tree.placements)
    )
    is_grouped_unasked = plan.group_by and not options.group_by
    by_row = _trials_by_row(training, jobs[0], learner, options) if is_grouped_unasked else ()
    notes = training.ignored_words(options)
    return Fit(partial(result, tree=tree), roles, notes, trials, plan, by_row, counted_on_all_rows=COUNTED)


def _trials_by_row(training: Training, job: Job, learner: TreeLearner, options: TreeOptions) -> list[Trial]:
    """Trials with folds that ignore the groups, to show what sqlmine's own grouping changed."""
    grouped = training.dataset
    plan = random_folds(grouped.rows, options.pick(FoldSettings), None)
    encodings = replace(grouped.encodings, extra_codes=())
    dataset = build_dataset(grouped.snapshot, encodings, plan.folds, training.roles.evidence.clustering)
    return tree_trials(dataset, [replace(job, fold_split=split) for split in plan.splits], learner)


def _fit_rules(training: Training, roles: ColumnRoles, jobs: list[Job], options: RulesOptions) -> Fit:
    dataset, plan = training.dataset, training.plan
    notes = training.ignored_words(options)
    class_weights = training.class_weights(options)
    if options.method == "rough" and not options.using:
        rough = RoughFilter(options.minimal, options.budget, by_majority=True)
        reducts = list(rank_each(rough, dataset, [job.fold_split for job in jobs]))
        jobs = [Job(job.fold_split, tuple(reduct.scores)) for job, reduct in zip(jobs, reducts, strict=True)]
        roles = roles.keeping_only(
            [dataset.names[feature] for feature in jobs[0].features], "not in the reduct"
        )
        notes += reducts[0].notes
    if options.method == "rough":
        dataset.engine.observer.progress("Reducing the rules")
        lists = [minimal_rules(dataset, job, class_weights) for job in jobs]
    else:
        lists = tree_rules(dataset, jobs, training.tree_learner(options), options.seed)
    trials = [
        rule_list.trial(dataset, job.fold_split)
        for rule_list, job in zip(lists, jobs, strict=True)
        if job.is_tested
    ]
    rules = with_held_out_lifts(lists[0].decode(dataset, class_weights), trials, dataset.unit)
    result = partial(
        RuleSet, algorithm=options.method, **training.predictor_fields(rules, lists[0].placements)
    )
    return Fit(result, roles, notes, trials, plan, counted_on_all_rows=COUNTED)


def with_selection(options: Learning, request: Request) -> tuple[Learning, Selection | None]:
    """Load the selection that --using names, if any, and give it with the options that it completes."""
    if not options.using:
        return options, None
    using = _as_selection_for(request.store.load(options.using), str(request.target))
    return _inheriting(options, using, open_source(request.engine, request.table)), using


def _as_selection_for(model: Model, target: str) -> Selection:
    """The model that --using names, if it is a selection for this target."""
    if not isinstance(model, Selection):
        raise SqlmineError(f"--using takes a selection, and '{model.name}' is not one. See `sqlmine models`.")
    if "".join(target.casefold().split()) != "".join(str(model.target).casefold().split()):
        raise SqlmineError(
            f"The selection '{model.name}' was made for the target {model.target}, not {target}."
        )
    return model


def _inheriting(options: Learning, using: Selection, table: Source) -> Learning:
    """The options, with the selection's for reading columns wherever the user has given none."""
    stored = stored_options(using)
    given = options.changed()
    names = [field.name for field in fields(ProfileOptions) if field.name not in given]
    inherited = {name: getattr(stored, name) for name in names}
    if "exclude" in inherited:
        # What the selection left out need not be here at all.
        present = {*table.names, *using.recipe.adds}
        excluded = [column.name for column in using.columns if column.reason == EXCLUDED]
        inherited["exclude"] = [name for name in excluded if name in present]
    return replace(options, **inherited)
