"""Selections: making one, and learning from a stored one."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from typing import TypeVar

from sqlmine.api.study import Study, Training
from sqlmine.errors import SqlmineError
from sqlmine.learn.bayes import try_bayes
from sqlmine.learn.grower import Learner, grow_trees
from sqlmine.learn.validation import Classifier, Job, Trial, validation_of
from sqlmine.model.findings import Step
from sqlmine.model.result import Model
from sqlmine.options import ProfileOptions, SelectOptions, TreeOptions
from sqlmine.selection.g3 import G3Filter
from sqlmine.selection.rough import RoughFilter
from sqlmine.selection.wrapper import CROSS_VALIDATED_ROWS, Filter, Selected, Selector, outer_shares
from sqlmine.table.coded import CodedTable
from sqlmine.table.frontier import Share
from sqlmine.table.source import Source

Learning = TypeVar("Learning", bound=TreeOptions)


def mine_selection(source: Source, target: str, options: SelectOptions) -> Model:
    study = Study(source, target, options)
    study.require_columns()
    method = filter_for(options)
    unwrapped = options.classifier == "none"
    training = study.prepare(
        replace(options, folds=0, fold_column=None) if unwrapped else options, method, CROSS_VALIDATED_ROWS
    )
    table, plan = training.table, training.plan
    selector = Selector(method, classifier_for(options, training.learner))
    [selected] = selector.select(table, {(): plan.shares if plan else ()})
    validation = None
    if plan and selector.classifier:
        trials = selector.classifier(table, selector.jobs_for(table, shares := outer_shares(plan)))
        validation = validation_of(plan, trials, table)
        validation = replace(
            validation, method=f"selected anew for {len(shares)} test sets" if shares[1:] else plan.method
        )
    return selection_model(study, table, selected, options, validation=validation)


def selection_model(
    study: Study, table: CodedTable, selected: Selected, options: SelectOptions, **parts: object
) -> Model:
    ranking = selected.ranking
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
    study.choice.keep_only([step.column for step in steps if step.selected], "not selected")
    study.choice.notes += ranking.notes
    approximations = tuple(ranking.approximations) if selected.size == ranking.size else ()
    return study.model(
        "selection", str(options.method), None, steps=steps, approximations=approximations, **parts
    )


def filter_for(options: SelectOptions) -> Filter:
    if options.method == "g3":
        return G3Filter(options.published, options.tolerance)
    return RoughFilter(options.minimal, options.budget)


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
) -> tuple[Study, Training, list[Job]]:
    """The job for the model itself, then one for each test of it.

    With a stored selection the model has its columns, while each test selects anew.
    """
    if using is None:
        study = Study(source, target, options)
        training = study.prepare(options)
        every = tuple(range(len(training.table.features)))
        return study, training, [Job(share, every) for share in (Share(), *training.shares)]

    if using.kind != "selection":
        raise SqlmineError(f"--using takes a selection, and '{using.name}' is not one. See `sqlmine models`.")
    stored = SelectOptions.of(using.settings)
    inherited = {
        one.name: getattr(stored, one.name)
        for one in fields(ProfileOptions)
        if one.name not in options.changed()
    }
    study = Study(source, target, replace(options, **inherited))
    if study.profile.target is None or study.profile.target.name != using.target:
        raise SqlmineError(
            f"The selection '{using.name}' was made for the target {using.target}, not {target}."
        )
    method = filter_for(stored)
    training = study.prepare(options, method if options.folds != 0 else None)
    names = [coding.field.name for coding in training.table.features]
    if absent := [name for name in using.selected if name not in names]:
        raise SqlmineError(
            f"The selection '{using.name}' has {absent[0]}, which is not a column to learn from here."
        )
    selector = Selector(method, classifier_for(stored, study.learner(stored)))
    tests = selector.jobs_for(training.table, training.shares)
    study.choice.keep_only(using.selected, f"not in the selection {using.name}")
    return study, training, [Job(Share(), tuple(sorted(map(names.index, using.selected)))), *tests]
