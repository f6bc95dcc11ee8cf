"""The methods that learn to predict: `tree` and `rules`, from all kept columns or from a stored selection."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

from sqlmine.api.options import PredictorOptions, ProfileOptions, RulesOptions, Summing, TreeOptions
from sqlmine.api.pipeline import Fit, Method, Request, audit_leaks
from sqlmine.api.selecting import SELECTED, encode, filter_for, selector_for, stored_options, wrapper_rows
from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.messages import Message, flag
from sqlmine.columns.profiling import Profile
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.counting.cutoffs import cutoff_results
from sqlmine.counting.new_values import with_new_values
from sqlmine.counting.rules import with_totals
from sqlmine.data.building import with_off_scale
from sqlmine.data.dataset import Encodings
from sqlmine.data.folds import FoldSplit
from sqlmine.data.plans import FoldSettings
from sqlmine.data.trials import Job
from sqlmine.model.models import Model
from sqlmine.model.predictors import Predictor, positive_label
from sqlmine.model.selection import Selection, as_selection
from sqlmine.model.structure import Partition
from sqlmine.objectives.choice import classes_or_amount, only_classes
from sqlmine.objectives.objective import Objective
from sqlmine.search.decoding import scales_of
from sqlmine.search.rules.learner import RulesSettings, learn_rules
from sqlmine.search.segments.opening import opening
from sqlmine.search.summaries import summarise_columns
from sqlmine.search.training import Learned, Training
from sqlmine.search.tree.algorithms import ALGORITHMS
from sqlmine.search.tree.learner import learn_tree
from sqlmine.search.tree.settings import TreeSettings
from sqlmine.source.snapshot import Field
from sqlmine.source.tables import Source, open_source, single_names

SomeOptions = TypeVar("SomeOptions", bound=PredictorOptions)
Learner = Callable[[Objective, Training, Sequence[Job]], Learned]
SPARE_ROWS = 2
"""The tested model is stored if every class has at least this many source rows for each sampled one."""
OTHER_WEIGHTS = (
    "The selection weighed the rows otherwise, so the tests could not repeat it."
    f" It saw their rows, which may flatter the scores. Give both the same {flag('weight')}."
)


def tree_method(options: TreeOptions, using: Selection | None) -> Method:
    """Make the method of `tree`."""
    settings = options.pick(TreeSettings)
    is_published = ALGORITHMS[options.algorithm].is_published
    return _partition_method(
        partial(learn_tree, settings=settings), options, using, chooses_size=not is_published
    )


def rules_method(options: RulesOptions, using: Selection | None) -> Method:
    """Make the method of `rules`."""
    settings = options.pick(RulesSettings)
    is_rough = options.method == "rough"
    method = _partition_method(
        partial(learn_rules, settings=settings), options, using, chooses_size=not is_rough
    )
    if is_rough:
        # Whatever the screening of columns says, a key would be the whole reduct.
        return replace(method, objective=only_classes, overrides={"drops_keys": True}, combines_columns=False)
    return method


def _partition_method(
    learner: Learner, options: TreeOptions, using: Selection | None, *, chooses_size: bool
) -> Method:
    """The method of a tree or a rule set, whose rules get their totals from all rows."""

    def fit(training: Training) -> Fit:
        profile = training.roles.profile
        training, jobs = with_jobs(training, using)
        settings = training.positive_setting(options.positive)
        summed = summed_column(options, profile)
        if summed:
            settings["sum"] = summed.name
        training = replace(training, positive=settings.get("positive"))
        learned = learner(training.objective, training, jobs)
        structure = with_totals(cast(Partition, learned.structure), learned.objective, profile, summed)
        return predictor_fit(replace(learned, structure=structure), training, settings, summed)

    method = predictor_method(fit, options, using, options.algorithm)
    return replace(method, folds=options.pick(FoldSettings, chooses_size=chooses_size))


def predictor_method(
    fit: Callable[[Training], Fit],
    options: PredictorOptions,
    using: Selection | None,
    algorithm: str = "auto",
) -> Method:
    """Make a method around `fit` with what all predictors share: their encodings, folds and leak audit."""
    fold_filter = filter_for(stored_options(using)) if using and options.folds != 0 else None

    def encode_all(roles: ColumnRoles, objective: Objective) -> Encodings:
        assert roles.profile.target is not None
        objective.require_applicable(options.changed(), roles.profile.target.name)
        if using:
            # A fold must not choose a column that the selection was never offered.
            roles = roles.keeping_only(using.offered, SELECTED[False])
        encodings = encode(algorithm, fold_filter, roles)
        return objective.coded(roles, encodings if using else with_off_scale(encodings))

    objective = only_classes if using else classes_or_amount
    return Method(
        options,
        objective,
        encode_all,
        fit,
        options.pick(FoldSettings),
        review=audit_leaks,
        combines_columns=not (using or ALGORITHMS[algorithm].is_published),
        needed=using.offered if using else (),
    )


def predictor_fit(
    learned: Learned, training: Training, settings: Mapping[str, Any], summed: Field | None = None
) -> Fit:
    """The fit whose result is the learned model, with its overview and summaries of the columns of both."""
    validation = learned.validation and with_new_values(
        learned.validation, learned.structure, learned.objective, learned.roles
    )
    positive = positive_label(learned.objective, learned.structure, validation, settings)
    overview = opening(training, learned, positive, summed)
    columns = {*learned.structure.columns, *(overview.columns if overview else ())}
    result = partial(
        Predictor,
        found_overview=overview,
        objective=learned.objective,
        structure=learned.structure,
        algorithm=learned.algorithm,
        scales=scales_of(learned.placements),
        by_cutoff=cutoff_results(learned.structure, learned.objective, positive, training.roles.profile),
        summaries=summarise_columns(training.dataset, learned.placements, columns),
        validation=validation,
        warnings=tuple(learned.warnings),
    )
    return Fit(result, learned.roles, learned.notes, settings, learned.counted_on_all_rows)


def summed_column(options: Summing, profile: Profile) -> Field | None:
    """The column whose total each rule gets, if the user names one."""
    if not options.sum:
        return None
    column = profile.column_for("sum", options.sum)
    if not column.type.is_number:
        raise SqlmineError(
            Message(
                "{option.sum} {column}: it does not hold only numbers. Cast it with {option.derive}.",
                column=column.name,
            )
        )
    return column.field


def with_jobs(training: Training, using: Selection | None) -> tuple[Training, list[Job]]:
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
        return training, [Job(split, tuple(range(len(names)))) for split in splits]
    if absent := [name for name in using.selected if name not in names]:
        raise SqlmineError(
            f"The selection '{using.name}' has {absent[0]}, which is not a column to learn from here."
        )
    stored = stored_options(using)
    selected = tuple(sorted(map(names.index, using.selected)))
    roles = training.roles.keeping_only(using.selected, f"not in the selection {using.name}")
    weighting = training.roles.profile.weighting
    weight_name = weighting.column.name if weighting else ""
    has_same_weights = match_name(stored.weight or "", [weight_name]) is not None
    if has_same_weights:
        tests = selector_for(training, stored).nested_jobs(wrapper_rows(training, stored), splits)
    else:
        tests = [Job(split, selected) for split in splits]
        roles = roles.noting(OTHER_WEIGHTS) if tests else roles
    return replace(training, roles=roles), [Job(FoldSplit.ALL, selected), *tests]


def with_selection(options: SomeOptions, request: Request) -> tuple[SomeOptions, Selection | None]:
    """Load the selection that `using` names, if any, and give it with the options that it completes."""
    if not options.using:
        return options, None
    using = _selection_for(request.store.load(options.using), str(request.target))
    return _inheriting(options, using, open_source(request.engine, request.table)), using


def _selection_for(model: Model, target: str) -> Selection:
    """The stored result that the user wants to learn from, if it is a selection for this target."""
    refusal = SqlmineError(
        Message(
            "{option.using} takes a selection, and '{model}' is not one. See `sqlmine models`.",
            model=model.name,
        )
    )
    selection = as_selection(model, refusal)
    if _without_case_or_spaces(target) != _without_case_or_spaces(str(model.target)):
        raise SqlmineError(
            f"The selection '{model.name}' was made for the target {model.target}, not {target}."
        )
    return selection


def _without_case_or_spaces(text: str) -> str:
    return "".join(text.casefold().split())


def _inheriting(options: SomeOptions, using: Selection, table: Source) -> SomeOptions:
    """The options, with the selection's for reading columns wherever the user has given none."""
    stored = stored_options(using)
    given = options.changed()
    names = [field.name for field in fields(ProfileOptions) if field.name not in given]
    inherited = {name: getattr(stored, name) for name in names}
    if "exclude" in inherited:
        # What the selection left out need not be here at all.
        present = {*table.names, *using.recipe.adds}
        left_out = [column.name for column in using.columns if column.role is Role.EXCLUDED]
        named = {match_name(name, left_out) for name in single_names(stored.exclude, left_out)}
        inherited["exclude"] = [name for name in left_out if name in named & present]
    return replace(options, **inherited)
