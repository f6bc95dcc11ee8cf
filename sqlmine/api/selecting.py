"""The method of `select`: a filter ranks the columns, and a wrapper tests how many of them to keep."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

from sqlmine.api.options import SelectOptions
from sqlmine.api.pipeline import Fit, Method
from sqlmine.base.errors import SqlmineError
from sqlmine.columns.profiling import ProfileSettings
from sqlmine.columns.roles import ColumnRoles
from sqlmine.data.building import choose_encodings
from sqlmine.data.dataset import Dataset, Encodings
from sqlmine.data.plans import FoldSettings, outer_plan
from sqlmine.data.sums import Rows
from sqlmine.hedges.vocabulary import VocabularyFile
from sqlmine.model.selection import Selection
from sqlmine.objectives.choice import only_classes
from sqlmine.objectives.classes.objective import Classes
from sqlmine.objectives.classes.scores import validate_classes
from sqlmine.objectives.objective import Objective
from sqlmine.observer import Progress, unreported
from sqlmine.reducts.fuzzy.filter import FuzzyFilter
from sqlmine.reducts.g3 import G3Filter
from sqlmine.reducts.rough import RoughFilter
from sqlmine.reducts.wrapper import WRAPPER_CV_ROWS, WRAPPER_ROWS, Filter, Ranking, Selector
from sqlmine.search.bayes import bayes_trials
from sqlmine.search.training import Training
from sqlmine.search.tree.algorithms import ALGORITHMS
from sqlmine.search.tree.classifier import tree_trials
from sqlmine.search.tree.settings import TreeSettings

SELECTED = {True: "selected", False: "not selected"}


def selection_method(options: SelectOptions, fit: Callable[[Training], Fit] | None = None) -> Method:
    """Make the method of `select`. A given `fit` replaces the usual ranking and wrapping."""

    def encode_some(roles: ColumnRoles, _: Objective) -> Encodings:
        if not roles.kept:
            raise SqlmineError(
                "No column is left to choose from. `sqlmine profile` says why each was dropped."
            )
        return encode(options.algorithm, filter_for(options), roles)

    def rank_and_wrap(training: Training) -> Fit:
        training.progress("Ranking the columns")
        return wrap(
            training, options, filter_for(options, training.progress).rank(training.dataset, Rows.ALL)
        )

    folds = options.pick(
        FoldSettings, cross_validated_rows=WRAPPER_CV_ROWS, held_out_rows=WRAPPER_CV_ROWS // 2
    )
    if not options.has_wrapper:
        folds = replace(folds, folds=0)
    # Whatever `selection` says, a key would be the whole reduct.
    is_rough = options.method == "rough"
    return Method(
        options,
        only_classes,
        encode_some,
        fit or rank_and_wrap,
        folds=folds,
        overrides={"drops_keys": is_rough},
    )


def wrap(training: Training, options: SelectOptions, ranking: Ranking) -> Fit:
    """The selection that the wrapper makes from a ranking, with a nested cross-validation of the whole."""
    dataset = wrapper_rows(training, options)
    selector = selector_for(training, options)
    [selected] = selector.wrap(dataset, [(ranking, training.plan.splits)])
    outer = outer_plan(training.plan)
    trials = selector.nested_cv_trials(dataset, outer.splits)

    notes = options.pick(TreeSettings).ignored_words(training)
    if dataset is not training.dataset:
        notes.append(f"The accuracies are of a stratified sample of {dataset.rows:,} rows.")
    notes += [*ranking.notes, *ranking.sample_note(training.dataset.rows)]
    steps = selected.steps(dataset.names)
    approximations = tuple(ranking.approximations) if selected.size == ranking.size else ()
    result = partial(
        Selection,
        algorithm=str(options.method),
        steps=steps,
        approximations=approximations,
        validation=validate_classes(outer, trials, training.dataset),
    )
    roles = training.roles.keeping_only([step.column for step in steps if step.selected], SELECTED[False])
    settings: dict[str, Any] = dict(ranking.settings)
    if vocabulary := options.pick(ProfileSettings).vocabulary:
        settings["vocabulary_text"] = VocabularyFile.at(vocabulary).text
    return Fit(result, roles, notes, settings)


def stored_options(selection: Selection) -> SelectOptions:
    """The options that a stored selection was made with, its vocabulary as it was then."""
    known = {field.name for field in fields(SelectOptions)}
    options = SelectOptions.of({name: value for name, value in selection.settings.items() if name in known})
    vocabulary_text = selection.settings.get("vocabulary_text")
    if vocabulary_text is None:
        return options
    return replace(options, vocabulary=VocabularyFile(str(options.vocabulary), vocabulary_text))


def filter_for(options: SelectOptions, progress: Progress = unreported) -> Filter:
    """Make the filter that ranks the columns by the chosen `method`."""
    if options.method == "g3":
        return options.pick(G3Filter)
    if options.method == "rough":
        return options.pick(RoughFilter)
    return options.pick(FuzzyFilter, progress=progress)


def selector_for(training: Training, options: SelectOptions) -> Selector:
    """Pair the filter with the classifier, if any, that tests each size of its ranking."""
    ranker = filter_for(options, training.progress)
    class_weights = training.class_weights(options.class_weight)
    if options.classifier == "tree":
        learner = options.pick(TreeSettings).learner(training, Classes())
        return Selector(ranker, partial(tree_trials, learner=learner), training.progress)
    bayes = partial(bayes_trials, class_weights=class_weights)
    return Selector(ranker, bayes if options.has_wrapper else None, training.progress)


def wrapper_rows(training: Training, options: SelectOptions) -> Dataset:
    """The rows on which the wrapper tests its many candidates."""
    is_sampled = training.plan.splits and options.has_wrapper and not options.exact
    return training.dataset.sample(WRAPPER_ROWS, options.seed) if is_sampled else training.dataset


def encode(algorithm: str, ranker: Filter | None, roles: ColumnRoles) -> Encodings:
    """The encodings that the tree algorithm needs, and those that a filter needs besides."""
    places_words = ALGORITHMS[algorithm].words is not None
    encodings = choose_encodings(roles, places_words=places_words)
    extra_codes = ranker.extra_codes(roles.profile, encodings.features) if ranker else ()
    return replace(encodings, extra_codes=extra_codes)
