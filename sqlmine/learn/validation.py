"""Testing a learner on rows that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sqlmine.errors import SqlmineError
from sqlmine.learn.nodes import Sprout
from sqlmine.limits import MAX_FOLDS
from sqlmine.model.scores import Confusion, Validation
from sqlmine.options import LearnOptions
from sqlmine.table.coded import CodedTable
from sqlmine.table.folds import Folds
from sqlmine.table.frontier import Share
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


def plan_validation(
    rows: int, options: LearnOptions, group: Summary | None, column: Summary | None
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
    if options.folds is None and rows > CROSS_VALIDATED_ROWS and units >= HOLD_OUT_PARTS * DEFAULT_FOLDS:
        folds = Folds(HOLD_OUT_PARTS, options.seed, field)
        return Plan(f"a held-out fifth of the rows{grouping}", folds, _each_against_the_rest(folds.count)[:1])
    folds = Folds(options.folds or min(DEFAULT_FOLDS, units), options.seed, field)
    return Plan(f"{folds.count}-fold cross-validation{grouping}", folds, _each_against_the_rest(folds.count))


def validation_of(plan: Plan, trees: Sequence[Sprout], table: CodedTable) -> Validation:
    """The pooled scores of the trees that were grown on the plan's shares."""
    leaves = [leaf for tree in trees for leaf in tree.leaves()]
    cells = np.zeros((len(table.classes),) * 2, np.int64)
    for leaf in leaves:
        cells[:, leaf.prediction] += leaf.tally.held_units
    confusion = Confusion(tuple(table.classes), tuple(map(tuple, (cells * table.unit).tolist())))
    group = plan.folds.group
    return Validation(plan.method, confusion, len(leaves) / len(trees), group.name if group else None)


def _each_against_the_rest(folds: int) -> list[Share]:
    return [Share(tuple(other for other in range(folds) if other != fold), (fold,)) for fold in range(folds)]
