"""Testing a learner on rows that it did not see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sqlmine.errors import SqlmineError
from sqlmine.limits import MAX_FOLDS
from sqlmine.model.scores import Confusion, Validation
from sqlmine.options import LearnOptions
from sqlmine.table.coded import CodedTable
from sqlmine.table.folds import Folds
from sqlmine.table.frontier import Share, Tally
from sqlmine.table.summary import Summary

DEFAULT_FOLDS = 10
CROSS_VALIDATED_ROWS = 20_000
"""Past this many rows, one fifth of them measures accuracy well enough."""
HOLD_OUT_PARTS = 5


@dataclass(frozen=True)
class Plan:
    method: str
    folds: Folds
    shares: Sequence[Share]


@dataclass(frozen=True)
class Job:
    """One model to learn: from which rows and features, and on which rows to test it."""

    share: Share
    features: tuple[int, ...]


@dataclass(frozen=True)
class Trial:
    """A tested model: for each of its leaves or rules, the class predicted and the rows that reached it."""

    parts: Sequence[tuple[int, Tally]]

    @property
    def right(self) -> int:
        return sum(int(tally.held_units[prediction]) for prediction, tally in self.parts)

    @property
    def tested(self) -> int:
        return sum(int(tally.held_units.sum()) for _, tally in self.parts)


Classifier = Callable[[CodedTable, Sequence[Job]], list[Trial]]


def plan_validation(
    rows: int,
    options: LearnOptions,
    group: Summary | None,
    column: Summary | None,
    cross_validated_rows: int = CROSS_VALIDATED_ROWS,
) -> Plan | None:
    """`group` holds rows together; `column` states the folds outright."""
    if options.folds == 0:
        return None
    if column:
        if column.missing or not 2 <= column.groups <= MAX_FOLDS:
            raise SqlmineError(f"The fold column {column.name} needs 2 to {MAX_FOLDS} values and no NULLs.")
        folds = Folds(column.groups, column=column.field)
        return Plan(f"{folds.count} folds from {column.name}", folds, _each_against_the_rest(folds.count))

    units, grouping = (group.groups, f", grouped by {group.name}") if group else (rows, "")
    if units < (options.folds or 2):
        what = f"{units} values of {group.name}" if group else f"{units} rows"
        raise SqlmineError(f"{what} are too few for {options.folds or 2} folds. Give fewer, or --folds 0.")
    field = group.field if group else None
    if options.folds is None and rows > cross_validated_rows and units >= HOLD_OUT_PARTS * DEFAULT_FOLDS:
        folds = Folds(HOLD_OUT_PARTS, options.seed, field)
        return Plan(f"a held-out fifth of the rows{grouping}", folds, _each_against_the_rest(folds.count)[:1])
    folds = Folds(options.folds or min(DEFAULT_FOLDS, units), options.seed, field)
    return Plan(f"{folds.count}-fold cross-validation{grouping}", folds, _each_against_the_rest(folds.count))


def validation_of(plan: Plan, trials: Sequence[Trial], table: CodedTable) -> Validation:
    """The pooled scores of the models that were learned on the plan's shares."""
    parts = [part for trial in trials for part in trial.parts]
    cells = np.zeros((len(table.classes),) * 2, np.int64)
    for prediction, tally in parts:
        cells[:, prediction] += tally.held_units
    confusion = Confusion(tuple(table.classes), tuple(map(tuple, (cells * table.unit).tolist())))
    group = plan.folds.group
    return Validation(plan.method, confusion, len(parts) / len(trials), group.name if group else None)


def _each_against_the_rest(folds: int) -> list[Share]:
    return [Share(tuple(other for other in range(folds) if other != fold), (fold,)) for fold in range(folds)]
