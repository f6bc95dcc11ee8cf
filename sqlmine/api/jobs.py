"""What a tree or rule set is learned from: all the chosen columns, or those of a stored selection."""

from dataclasses import fields, replace

from sqlmine.api.selecting import classifier_for, filter_for, stored_options
from sqlmine.api.study import Study
from sqlmine.api.training import Training, prepare
from sqlmine.errors import SqlmineError
from sqlmine.learn.validation import Job
from sqlmine.model.result import Model
from sqlmine.options import ProfileOptions, TreeOptions
from sqlmine.selection.choice import EXCLUDED
from sqlmine.selection.wrapper import Selector
from sqlmine.table.frontier import Share
from sqlmine.table.source import Source


def plan_jobs(
    source: Source, target: str, options: TreeOptions, using: Model | None
) -> tuple[Training, list[Job]]:
    """The job for the model itself, then one for each test of it."""
    if using:
        return _with_selection(source, target, options, using)
    training = prepare(Study(source, target, options), options)
    training.study.audit(training.table)
    every = tuple(range(len(training.table.features)))
    return training, [Job(share, every) for share in (Share(), *training.shares)]


def _with_selection(
    source: Source, target: str, options: TreeOptions, using: Model
) -> tuple[Training, list[Job]]:
    """The model has the selection's columns, while each test selects anew from its own training rows."""
    if using.kind != "selection":
        raise SqlmineError(f"--using takes a selection, and '{using.name}' is not one. See `sqlmine models`.")
    if _squeezed(target) != _squeezed(str(using.target)):
        raise SqlmineError(
            f"The selection '{using.name}' was made for the target {using.target}, not {target}."
        )
    stored = stored_options(using)
    study, method = Study(source, target, _read_alike(options, using, source)), filter_for(stored)
    training = prepare(study, options, method if options.folds != 0 else None)
    study.audit(training.table)

    names = [coding.field.name for coding in training.table.features]
    if absent := [name for name in using.selected if name not in names]:
        raise SqlmineError(
            f"The selection '{using.name}' has {absent[0]}, which is not a column to learn from here."
        )
    selector = Selector(method, classifier_for(stored, training.learner(stored)))
    tests = selector.jobs_for(training.sampled_for(stored), training.shares)
    study.choice.keep_only(using.selected, f"not in the selection {using.name}")
    return training, [Job(Share(), tuple(sorted(map(names.index, using.selected)))), *tests]


def _read_alike(options: TreeOptions, using: Model, source: Source) -> TreeOptions:
    """The options, with the selection's for reading columns wherever the user has given none."""
    stored, given = stored_options(using), options.changed()
    inherited = {
        one.name: getattr(stored, one.name) for one in fields(ProfileOptions) if one.name not in given
    }
    if "exclude" in inherited:
        # What the selection left out need not be here at all.
        there = {*source.names, *using.recipe.adds}
        inherited["exclude"] = [
            one.name for one in using.columns if one.reason == EXCLUDED and one.name in there
        ]
    return replace(options, **inherited)


def _squeezed(target: str) -> str:
    return "".join(target.casefold().split())
