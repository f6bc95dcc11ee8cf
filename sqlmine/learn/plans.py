"""Which rows to test a model on."""

from sqlmine.errors import SqlmineError
from sqlmine.learn.validation import Plan
from sqlmine.limits import MAX_FOLDS
from sqlmine.options import LearnOptions
from sqlmine.table.clusters import Clustering
from sqlmine.table.folds import Folds, period_ends
from sqlmine.table.frontier import Share
from sqlmine.table.snapshot import Snapshot
from sqlmine.table.summary import Summary

DEFAULT_FOLDS = 10
CROSS_VALIDATED_ROWS = 20_000
"""Past this many rows, one fifth of them measures accuracy well enough."""
HOLD_OUT_PARTS = 5


def plan_folds(rows: int, options: LearnOptions, group: Clustering | None, cross_validated_rows: int) -> Plan:
    units, grouping = (group.groups, f", grouped by {group.field.name}") if group else (rows, "")
    if units < (options.folds or 2):
        what = f"{units} values of {group.field.name}" if group else f"{units} rows"
        raise SqlmineError(f"{what} are too few for {options.folds or 2} folds. Give fewer, or --folds 0.")
    field = group.field if group else None
    if options.folds is None and rows > cross_validated_rows:
        # Rows of a group say little more than one of them, so with few groups all must take their turn.
        folds = Folds(min(HOLD_OUT_PARTS, units), options.seed, field)
        if rows / (group.inflation if group else 1) > cross_validated_rows / 2:
            return Plan(
                f"a held-out fifth of the rows{grouping}", folds, _each_against_the_rest(folds.count)[:1]
            )
    else:
        folds = Folds(options.folds or min(DEFAULT_FOLDS, units), options.seed, field)
    return Plan(f"{folds.count}-fold cross-validation{grouping}", folds, _each_against_the_rest(folds.count))


def plan_by_column(column: Summary) -> Plan:
    if column.missing or not 2 <= column.groups <= MAX_FOLDS:
        raise SqlmineError(f"The fold column {column.name} needs 2 to {MAX_FOLDS} values and no NULLs.")
    folds = Folds(column.groups, column=column.field)
    return Plan(f"{folds.count} folds from {column.name}", folds, _each_against_the_rest(folds.count))


def plan_by_time(snapshot: Snapshot, time: Summary, tests: int | None) -> Plan:
    """The last fifth of the rows; or with `tests`, each of that many periods after a first."""
    if not time.type.is_ordered or time.groups - bool(time.missing) < 2:
        raise SqlmineError(f"--time {time.name} needs dates or numbers, with at least two values.")
    ends = period_ends(snapshot, time.field, tests + 1 if tests else HOLD_OUT_PARTS)
    folds = Folds(len(ends) + 1, column=time.field, period_ends=tuple(end.position for end in ends))
    shares = [Share(tuple(range(period)), (period,)) for period in range(1, folds.count)][
        0 if tests else -1 :
    ]
    periods = f"{len(shares)} periods" if shares[1:] else "the rows"
    return Plan(
        f"{periods} with {time.name} after {ends[-len(shares)].text}, learned from those before",
        folds,
        shares,
    )


def _each_against_the_rest(folds: int) -> list[Share]:
    return [Share(tuple(other for other in range(folds) if other != fold), (fold,)) for fold in range(folds)]
