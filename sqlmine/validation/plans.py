"""The fold plan: which rows test a model, and which rows must stay together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlmine.dataset.folds import FoldAssignment, FoldSplit
from sqlmine.errors import SqlmineError
from sqlmine.limits import MAX_FOLDS
from sqlmine.profile.clustering import Clustering, clusterings, strongest
from sqlmine.profile.roles import ColumnRoles
from sqlmine.profile.summaries import Summary, period_ends
from sqlmine.source.snapshot import Field, Snapshot

DEFAULT_FOLDS = 10
HOLD_OUT_PARTS = 5
OUTER_SPLITS = 5
INNER_SPLITS = 4


@dataclass(frozen=True)
class FoldSettings:
    folds: int | None = None
    fold_column: str | None = None
    group_by: str | None = None
    time: str | None = None
    seed: int = 0
    cross_validated_rows: int = 20_000
    """Past this many rows, one fifth of them measures accuracy well enough."""


@dataclass(frozen=True)
class FoldPlan:
    """The default tests nothing."""

    description: str = ""
    folds: FoldAssignment | None = None
    splits: Sequence[FoldSplit] = ()
    clustering: Clustering | None = None
    notes: Sequence[str] = ()

    @property
    def cluster_field(self) -> Field | None:
        return self.clustering.field if self.clustering else None

    @property
    def group_by(self) -> str | None:
        """The column whose rows share a fold."""
        return self.folds.group.name if self.folds and self.folds.group else None


def plan_folds(roles: ColumnRoles, settings: FoldSettings) -> FoldPlan:
    profile, clustering = roles.profile, _clustering(roles, settings.group_by)
    if settings.folds == 0:
        plan = FoldPlan()
    elif settings.fold_column is not None:
        plan = _by_column(profile.column_for("--fold-column", settings.fold_column))
    elif settings.time is not None:
        plan = _by_time(profile.snapshot, profile.column_for("--time", settings.time), settings.folds)
    else:
        plan = random_folds(profile.snapshot.rows, settings, clustering)
    if clustering and settings.group_by is None:
        note = (
            f"Rows with the same {clustering.field.name} tend to share their class, so the"
            f" {clustering.groups:,} groups are the cases that count."
        )
        plan = replace(plan, notes=[note])
    return replace(plan, clustering=clustering)


def random_folds(rows: int, settings: FoldSettings, clustering: Clustering | None) -> FoldPlan:
    """Cross-validation, or on a large table a hold-out. The rows of a cluster share a fold."""
    group = clustering.field if clustering else None
    units, grouped = clustering.groups if clustering else rows, f", grouped by {group.name}" if group else ""
    if units < (settings.folds or 2):
        what = f"{units} values of {group.name}" if group else f"{units} rows"
        raise SqlmineError(f"{what} are too few for {settings.folds or 2} folds. Give fewer, or --folds 0.")
    is_large = settings.folds is None and rows > settings.cross_validated_rows
    count = settings.folds or min(HOLD_OUT_PARTS if is_large else DEFAULT_FOLDS, units)
    folds, splits = FoldAssignment(count, settings.seed, group), _dealt(range(count), count)
    # Rows of a cluster say little more than one of them, so with few clusters all must take their turn.
    independent_rows = rows / (clustering.design_effect if clustering else 1)
    if is_large and independent_rows > settings.cross_validated_rows / 2:
        return FoldPlan(f"a held-out fifth of the rows{grouped}", folds, splits[:1])
    return FoldPlan(f"{count}-fold cross-validation{grouped}", folds, splits)


def outer_plan(plan: FoldPlan) -> FoldPlan:
    """For nested cross-validation: the plan with fewer splits, since a whole selection is redone in each."""
    if plan.folds is None:
        return plan
    is_short = len(plan.splits) <= OUTER_SPLITS or plan.folds.period_ends
    splits = plan.splits[-OUTER_SPLITS:] if is_short else _dealt(range(plan.folds.count), OUTER_SPLITS)
    tests = f"each of {len(splits)} test sets" if splits[1:] else "the test set"
    grouped = f", grouped by {plan.group_by}" if plan.group_by else ""
    return replace(plan, description=f"selected anew without {tests}{grouped}", splits=splits)


def inner_splits(outer: FoldSplit) -> Sequence[FoldSplit]:
    """For nested cross-validation: splits of an outer split's training folds."""
    assert outer.train_folds is not None
    if len(outer.train_folds) == 1:
        return [FoldSplit(outer.train_folds, outer.train_folds)]
    return _dealt(outer.train_folds, INNER_SPLITS)


def _dealt(folds: Sequence[int], parts: int) -> list[FoldSplit]:
    """Deal the folds into parts, and test on each part in turn."""
    tests = [tuple(folds[start::parts]) for start in range(min(parts, len(folds)))]
    return [FoldSplit(tuple(fold for fold in folds if fold not in test), test) for test in tests]


def _by_column(column: Summary) -> FoldPlan:
    if column.missing or not 2 <= column.groups <= MAX_FOLDS:
        raise SqlmineError(f"The fold column {column.name} needs 2 to {MAX_FOLDS} values and no NULLs.")
    count = column.groups
    folds = FoldAssignment(count, column=column.field)
    return FoldPlan(f"{count} folds from {column.name}", folds, _dealt(range(count), count))


def _by_time(snapshot: Snapshot, time: Summary, tests: int | None) -> FoldPlan:
    """Test on the last fifth of the rows; or with `tests`, on each of that many periods after a first."""
    if not time.type.is_ordered or time.groups - bool(time.missing) < 2:
        raise SqlmineError(f"--time {time.name} needs dates or numbers, with at least two values.")
    ends = period_ends(snapshot, time.field, tests + 1 if tests else HOLD_OUT_PARTS)
    folds = FoldAssignment(len(ends) + 1, column=time.field, period_ends=tuple(end.position for end in ends))
    splits = [FoldSplit(tuple(range(period)), (period,)) for period in range(1, folds.count)]
    splits = splits if tests else splits[-1:]
    periods = f"{len(splits)} periods" if splits[1:] else "the rows"
    description = f"{periods} with {time.name} after {ends[-len(splits)].text}, learned from those before"
    return FoldPlan(description, folds, splits)


def _clustering(roles: ColumnRoles, group_by: str | None) -> Clustering | None:
    """By the column that the user names, or else by the parent or day in which the target clusters most."""
    profile = roles.profile
    assert profile.target is not None
    if group_by is not None:
        stated = profile.column_for("--group-by", group_by)
        [found] = clusterings(profile.snapshot, profile.target, [stated.field])
        return replace(found, groups=stated.groups)
    fields = [*(profile.columns[name].field for name in roles.identifiers), *profile.days]
    return strongest(clusterings(profile.snapshot, profile.target, fields))
