"""Selections, from a source to a model."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial

from sqlmine.api.study import Study
from sqlmine.api.training import Training, prepare
from sqlmine.learn.bayes import try_bayes
from sqlmine.learn.grower import Learner, grow_trees
from sqlmine.learn.validation import Classifier, Job, Trial
from sqlmine.model.findings import Step
from sqlmine.model.result import Model
from sqlmine.model.scores import Validation
from sqlmine.options import SelectOptions
from sqlmine.selection.fuzzy.filter import FuzzyFilter
from sqlmine.selection.g3 import G3Filter
from sqlmine.selection.rough import RoughFilter
from sqlmine.selection.wrapper import (
    CROSS_VALIDATED_ROWS,
    Filter,
    Ranking,
    Selector,
    outer_shares,
    sample_note,
)
from sqlmine.table.coded import CodedTable
from sqlmine.table.source import Source

SELECTED = {True: "selected", False: "not selected"}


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
    study, table = training.study, training.sampled_for(options)
    if table is not training.table:
        study.choice.notes.append(f"The accuracies are of a stratified sample of {table.rows:,} rows.")
    selector = Selector(method, classifier_for(options, training.learner(options)))
    [selected] = selector.wrap(table, [(ranking, training.shares)])
    validation = _unseen_by_the_choice(training, selector, table)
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


def _unseen_by_the_choice(training: Training, selector: Selector, table: CodedTable) -> Validation | None:
    if not (training.plan and selector.classifier):
        return None
    shares = outer_shares(training.plan)
    found = training.validation(selector.classifier(table, selector.jobs_for(table, shares)))
    assert found is not None
    tests = f"each of {len(shares)} test sets" if shares[1:] else "the test set"
    grouping = f", grouped by {found.group_by}" if found.group_by else ""
    return replace(found, method=f"selected anew without {tests}{grouping}")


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
