"""Selections: making one, and learning from a stored one."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from typing import TypeVar

from sqlmine.api.study import Study
from sqlmine.api.training import Training, prepare
from sqlmine.errors import SqlmineError
from sqlmine.learn.bayes import try_bayes
from sqlmine.learn.grower import Learner, grow_trees
from sqlmine.learn.validation import Classifier, Job, Trial
from sqlmine.model.findings import Step
from sqlmine.model.result import Model
from sqlmine.options import ProfileOptions, SelectOptions, TreeOptions
from sqlmine.selection.choice import EXCLUDED
from sqlmine.selection.fuzzy.filter import FuzzyFilter
from sqlmine.selection.g3 import G3Filter
from sqlmine.selection.rough import RoughFilter
from sqlmine.selection.wrapper import (
    CROSS_VALIDATED_ROWS,
    WRAPPED_ROWS,
    Filter,
    Ranking,
    Selector,
    outer_shares,
    sample_note,
)
from sqlmine.table.coded import CodedTable
from sqlmine.table.frontier import Share
from sqlmine.table.source import Source

SELECTED = {True: "selected", False: "not selected"}

Learning = TypeVar("Learning", bound=TreeOptions)


def mine_selection(source: Source, target: str, options: SelectOptions) -> Model:
    method = filter_for(options)
    training = prepare_selection(source, target, options, method)
    source.engine.observer.progress("Ranking the columns")
    return wrapped_model(training, options, method, method.rank(training.table, ()))


def prepare_selection(source: Source, target: str, options: SelectOptions, method: Filter | None) -> Training:
    study = Study(source, target, options)
    study.require_columns()
    tested = replace(options, folds=0, fold_column=None) if options.classifier == "none" else options
    return prepare(study, tested, method, CROSS_VALIDATED_ROWS)


def wrapped_model(training: Training, options: SelectOptions, method: Filter, ranking: Ranking) -> Model:
    """The selection that the wrapper makes from a ranking, and how such selections do on unseen rows."""
    study = training.study
    table, plan, validation = training.table, training.plan, None
    selector = Selector(method, classifier_for(options, training.learner(options)))
    if (
        plan
        and not options.exact
        and (table := table.thinned(WRAPPED_ROWS, options.seed)) is not training.table
    ):
        study.choice.notes.append(f"The accuracies are of a stratified sample of {WRAPPED_ROWS:,} rows.")
    [selected] = selector.wrap(table, [(ranking, training.shares)])
    if plan and selector.classifier:
        shares = outer_shares(plan)
        validation = training.validation(selector.classifier(table, selector.jobs_for(table, shares)))
        assert validation is not None
        tests = f"each of {len(shares)} test sets" if shares[1:] else "the test set"
        grouping = f", grouped by {validation.group_by}" if validation.group_by else ""
        validation = replace(validation, method=f"selected anew without {tests}{grouping}")

    steps = tuple(
        Step(
            table.features[feature].field.name,
            score,
            selected.accuracies.get(size),
            size <= selected.size,
            None if ranking.core is None else feature in ranking.core,
        )
        for size, (feature, score) in enumerate(ranking.scores.items(), 1)
    )
    study.choice.keep_only([step.column for step in steps if step.selected], SELECTED[False])
    study.choice.notes += [*ranking.notes, *sample_note(ranking, training.table.rows)]
    approximations = tuple(ranking.approximations) if selected.size == ranking.size else ()
    model = study.model(
        "selection", str(options.method), steps=steps, approximations=approximations, validation=validation
    )
    return replace(model, settings={**model.settings, **ranking.settings})


def stored_options(selection: Model) -> SelectOptions:
    known = {one.name for one in fields(SelectOptions)}
    return SelectOptions.of({name: value for name, value in selection.settings.items() if name in known})


def filter_for(options: SelectOptions) -> Filter:
    if options.method == "g3":
        return G3Filter(options.published, options.tolerance)
    return RoughFilter(options.minimal, options.budget) if options.method == "rough" else FuzzyFilter(options)


def classifier_for(options: SelectOptions, learner: Learner) -> Classifier | None:
    def try_trees(table: CodedTable, jobs: Sequence[Job]) -> list[Trial]:
        return [tree.trial() for tree in grow_trees(table, jobs, learner)]

    classifiers: dict[str, Classifier] = {
        "tree": try_trees,
        "bayes": partial(try_bayes, weighing=learner.weighing),
    }
    return classifiers.get(options.classifier)


def plan_jobs(
    source: Source, target: str, options: Learning, using: Model | None
) -> tuple[Training, list[Job]]:
    """The job for the model itself, then one for each test of it.

    With a stored selection the model has its columns, while each test selects anew.
    """
    if using is None:
        training = prepare(Study(source, target, options), options)
        training.study.audit(training.table)
        every = tuple(range(len(training.table.features)))
        return training, [Job(share, every) for share in (Share(), *training.shares)]

    if using.kind != "selection":
        raise SqlmineError(f"--using takes a selection, and '{using.name}' is not one. See `sqlmine models`.")
    stored = stored_options(using)
    inherited = {
        one.name: getattr(stored, one.name)
        for one in fields(ProfileOptions)
        if one.name not in options.changed()
    }
    if "exclude" in inherited:
        # What the selection left out need not be here at all.
        there = {*source.names, *using.recipe.adds}
        inherited["exclude"] = [
            one.name for one in using.columns if one.reason == EXCLUDED and one.name in there
        ]
    study = Study(source, target, replace(options, **inherited))
    if study.profile.target is None or "".join(study.profile.target.name.split()) != "".join(
        str(using.target).split()
    ):
        raise SqlmineError(
            f"The selection '{using.name}' was made for the target {using.target}, not {target}."
        )
    method = filter_for(stored)
    training = prepare(study, options, method if options.folds != 0 else None)
    study.audit(training.table)
    names = [coding.field.name for coding in training.table.features]
    if absent := [name for name in using.selected if name not in names]:
        raise SqlmineError(
            f"The selection '{using.name}' has {absent[0]}, which is not a column to learn from here."
        )
    selector = Selector(method, classifier_for(stored, training.learner(stored)))
    is_wrapped = selector.classifier and training.plan and not stored.exact
    table = training.table.thinned(WRAPPED_ROWS, stored.seed) if is_wrapped else training.table
    tests = selector.jobs_for(table, training.shares)
    study.choice.keep_only(using.selected, f"not in the selection {using.name}")
    return training, [Job(Share(), tuple(sorted(map(names.index, using.selected)))), *tests]
