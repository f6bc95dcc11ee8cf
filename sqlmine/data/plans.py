"""The fold plan: which rows test a model, and which rows must stay together."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from statistics import fmean
from typing import TypeVar

from sqlmine.base.errors import SqlmineError
from sqlmine.base.limits import MAX_FOLDS
from sqlmine.base.messages import Message, flag
from sqlmine.columns.clustering import Clustering, design_effect
from sqlmine.columns.copies import WHOLE_ROWS
from sqlmine.columns.near_copies import NEAR_COPIES
from sqlmine.columns.profiling import Profile
from sqlmine.columns.roles import ColumnRoles
from sqlmine.columns.summaries import Summary, period_ends
from sqlmine.columns.time_axes import TimeAxis
from sqlmine.data.folds import FoldAssignment, FoldSplit
from sqlmine.engines.zones import DAY_SECONDS
from sqlmine.source.backtest import EPOCH, Backtest
from sqlmine.source.snapshot import Field, Snapshot

Item = TypeVar("Item")

DEFAULT_FOLDS = 10
HOLD_OUT_PARTS = 5
OUTER_SPLITS = 5
INNER_SPLITS = 4
WANDERING_TESTS = 4
"""The periods that are tested where the target wanders in time, of which one alone would say little."""
RARE = 0.2
"""If a smaller share of the rows lies outside the commonest class, it is their number that counts."""
CROSSED_PARTS = 3
GROUP_PARTS = 4
"""Within periods, groups are dealt into this many parts. Each part costs a model for each period."""
COPIES = {WHOLE_ROWS: "Equal rows", NEAR_COPIES: "Rows with nearly equal measurements"}


@dataclass(frozen=True)
class FoldSettings:
    """The options that decide how the rows are dealt into folds."""

    folds: int | None = None
    fold_column: str | None = None
    group_by: str | None = None
    time: str | None = None
    seed: int = 0
    cross_validated_rows: int = 20_000
    """Past this many rows, five folds are enough."""
    held_out_rows: int = 40_000
    """Past this many independent rows, one fifth of them can show a weak effect."""
    chooses_size: bool = False
    """Whether held-out rows choose the model's size, so that it needs folds even without a test."""


@dataclass(frozen=True)
class FoldPlan:
    """How the rows are dealt into folds, and which folds test each model. The default tests nothing."""

    description: str = ""
    folds: FoldAssignment | None = None
    splits: Sequence[FoldSplit] = ()
    clusterings: Sequence[Clustering] = ()
    """The target's clusterings by group and by period, where it has them."""
    weights_design_effect: float = 1.0
    notes: Sequence[str] = ()
    choosing_splits: Sequence[FoldSplit] = ()
    """Further splits, whose held-out rows help to choose the model's size, and are not reported."""
    target_moves: bool = False
    """Whether the target's level changes from period to period."""

    @property
    def group_by(self) -> str | None:
        """The column whose rows share a fold."""
        groups = (self.folds.group, self.folds.crossing) if self.folds else ()
        return " and by ".join(group.name for group in groups if group) or None

    @property
    def is_forward(self) -> bool:
        """Whether the tests are on later rows than the models learned from."""
        return bool(self.folds and self.folds.period_ends)

    def by_period(self, trials: Sequence[Item]) -> list[list[Item]]:
        """The trials of the splits, by the period that tested them. Without periods, they are all in one."""
        if not (self.folds and self.is_forward):
            return [list(trials)]
        periods = defaultdict(list)
        for split, trial in zip(self.splits, trials, strict=True):
            periods[split.test_folds[0] // self.folds.parts].append(trial)
        return list(periods.values())

    @property
    def is_random_hold_out(self) -> bool:
        """Whether there is a single test set, which was drawn at random and not by a column."""
        return len(self.splits) == 1 and self.folds is not None and self.folds.column is None

    def design_effect(self, reliance: Mapping[str, float]) -> float:
        """How many test rows say as much about a model as one independent row. `reliance` weighs its columns.

        The tested models share their training rows, and the stored model is yet another. Nadeau and Bengio's
        correction allows for that by the ratio of test rows to training rows, here at most 1.
        """
        tested = sum(len(split.test_folds) for split in self.splits)
        trained = fmean(len(split.train_folds or ()) for split in self.splits)
        clustered = design_effect(self.clusterings, reliance)
        return clustered * self.weights_design_effect * (1 + min(tested / trained, 1))


def plan_folds(roles: ColumnRoles, settings: FoldSettings) -> FoldPlan:
    """Plan the tests, and any further splits that the choice of a size needs."""
    plan = _tests(roles, settings)
    if not settings.chooses_size:
        return plan
    if plan.splits:
        return replace(plan, choosing_splits=_inner_split(plan))
    try:
        default = _tests(roles, replace(settings, folds=None))
    except SqlmineError:  # too few rows, groups or times to hold any out
        return plan
    return replace(plan, folds=default.folds, choosing_splits=[*default.splits, *_inner_split(default)])


def _inner_split(plan: FoldPlan) -> list[FoldSplit]:
    """Where there is a single test, a split of its training rows, since it cannot choose its own size."""
    if len(plan.splits) > 1:
        return []
    *earlier, last = plan.splits[0].train_folds or ()
    return [FoldSplit(tuple(earlier), (last,))] if earlier else []


def _tests(roles: ColumnRoles, settings: FoldSettings) -> FoldPlan:
    """The folds that test a model, with all that makes their rows worth fewer cases."""
    profile = roles.profile
    evidence = roles.evidence
    backtest = profile.extended.backtest
    of_weights = profile.weighting.design_effect if profile.weighting else 1.0
    if backtest and backtest.has_earlier_cutoffs and settings.folds != 0:
        clustering = evidence.related.main if settings.group_by else None
        plan = _by_cutoff(profile.snapshot, backtest, clustering, settings)
        return replace(plan, weights_design_effect=of_weights)
    plan = _folds(roles, settings)
    if plan.splits and profile.snapshot.expansion > 1:
        plan = replace(plan, description=f"{plan.description}, in the sample")
    return replace(
        plan,
        clusterings=evidence.clusterings,
        weights_design_effect=of_weights,
        notes=list(_notes(roles, plan, settings)),
        target_moves=evidence.periods is not None,
    )


def _folds(roles: ColumnRoles, settings: FoldSettings) -> FoldPlan:
    """Choose the folds: by a fold column, by time, or else at random."""
    profile = roles.profile
    related = roles.evidence.related
    if settings.folds == 0:
        return FoldPlan()
    if settings.fold_column is not None:
        return _by_column(profile.column_for("fold_column", settings.fold_column))
    if time := roles.evidence.time:
        tests = settings.folds or (None if settings.time else WANDERING_TESTS)
        held_together = None if _is_by_time(related.main, time, settings) else related.main
        return _by_time(profile.snapshot, time, tests, held_together, settings.seed)
    if len(related.held_out) > 1:
        first, second = related.held_out
        return _crossed(first, second, settings.seed)
    rows = round(profile.weighting.total) if profile.weighting else profile.snapshot.rows
    return _random_folds(rows, row_worth_in(profile), settings, related.main)


def _notes(roles: ColumnRoles, plan: FoldPlan, settings: FoldSettings) -> Iterator[str]:
    """Say why the rows are tested as they are."""
    profile = roles.profile
    evidence = roles.evidence
    assert profile.target_profile is not None
    agree = profile.target_profile.likeness
    if profile.extended.backtest and settings.folds != 0:
        yield "The events leave no room for an earlier cutoff, so it is not tested on a later one."
    for held_out in evidence.related.held_out if settings.group_by is None else ():
        rows = COPIES.get(held_out.name, f"Rows with the same {held_out.name}")
        yield f"{rows} tend to {agree}, so the {held_out.groups:,} groups are the cases that count."
    if (time := evidence.time) is None:
        return
    if plan.is_forward and settings.time is None:
        way_out = _way_out_of(time, roles)
        cause = (
            f"Rows that are close in {time.name} tend to {agree}"
            if evidence.periods
            else f"Several columns move with {time.name}"
        )
        yield f"{cause}, so it is tested on later rows than it learned from.{way_out}"
    if plan.splits and evidence.periods:
        yield (
            f"The target stays alike for long runs of {time.name}, and each run is one case."
            " A pattern that moves with time, such as a season, must recur often to get a verdict."
        )


def _way_out_of(time: TimeAxis, roles: ColumnRoles) -> str:
    """A sentence on how to say that a column is no time axis."""
    if not time.reads:
        return ""
    column = roles.columns[time.reads[0]]
    option = flag("numeric" if column.type.is_ordered else "nominal")
    return f" If {time.name} is no order in time, add {option} {column.name}."


def _is_by_time(clustering: Clustering | None, time: TimeAxis, settings: FoldSettings) -> bool:
    """Whether the groups are just the values of `time`, which periods keep together by themselves."""
    if clustering is None or settings.group_by or clustering.grouping.reads != (time.column.field,):
        return False
    return clustering.name == time.name or clustering.groups == time.column.distinct


def _crossed(first: Clustering, second: Clustering, seed: int) -> FoldPlan:
    """Deal the groups of each kind into parts. A pair of parts tests what was learned without either."""
    parts = CROSSED_PARTS
    folds = FoldAssignment(parts, seed, first.grouping.field, crossing=second.grouping.field)
    cells = {fold: divmod(fold, parts) for fold in range(folds.count)}
    splits = [
        FoldSplit(
            tuple(fold for fold, cell in cells.items() if cell[0] != row and cell[1] != column), (tested,)
        )
        for tested, (row, column) in cells.items()
    ]
    return FoldPlan(
        f"{folds.count}-fold cross-validation, grouped by {first.name} and by {second.name}", folds, splits
    )


def row_worth_in(profile: Profile) -> float:
    """How much a row tells, from 0 to 1. Uneven weights lower it, and so does a rare class."""
    classes = profile.classes
    uncommon = 1 - max(value.rows for value in classes.values) / classes.present if classes else 1.0
    return min(uncommon / RARE, 1) / (profile.weighting.design_effect if profile.weighting else 1)


def _random_folds(
    rows: int, row_worth: float, settings: FoldSettings, clustering: Clustering | None
) -> FoldPlan:
    """Cross-validation, or on a large table a hold-out. The rows of a cluster share a fold."""
    group = clustering.grouping.field if clustering else None
    units = clustering.groups if clustering else rows
    grouped = f", grouped by {group.name}" if group else ""
    if units < (settings.folds or 2):
        what = f"{units} values of {group.name}" if group else f"{units} rows"
        raise SqlmineError(
            Message(
                "{what} are too few for {folds} folds. Give fewer, or {option.folds:0}.",
                what=what,
                folds=settings.folds or 2,
            )
        )
    is_large = settings.folds is None and rows > settings.cross_validated_rows
    count = settings.folds or min(HOLD_OUT_PARTS if is_large else DEFAULT_FOLDS, units)
    folds = FoldAssignment(count, settings.seed, group)
    splits = _dealt(range(count), count)
    # Rows of a cluster say little more than one of them, so with few clusters all must take their turn.
    independent_rows = rows * row_worth / (clustering.design_effect() if clustering else 1)
    has_oversized_group = clustering and clustering.cap
    if is_large and independent_rows > settings.held_out_rows and not has_oversized_group:
        return FoldPlan(f"a held-out fifth of the rows{grouped}", folds, splits[:1])
    return FoldPlan(f"{count}-fold cross-validation{grouped}", folds, splits)


def outer_plan(plan: FoldPlan) -> FoldPlan:
    """For nested cross-validation: the plan with fewer splits, since a whole selection is redone in each."""
    if plan.folds is None:
        return plan
    is_short = len(plan.splits) <= OUTER_SPLITS or plan.is_forward or plan.folds.crossing
    splits = plan.splits[-OUTER_SPLITS:] if is_short else _dealt(range(plan.folds.count), OUTER_SPLITS)
    tests = f"each of {len(splits)} test sets" if len(splits) > 1 else "the test set"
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


def _by_time(
    snapshot: Snapshot, axis: TimeAxis, tests: int | None, clustering: Clustering | None, seed: int
) -> FoldPlan:
    """Test on the last fifth of the rows; or with `tests`, on each of that many periods after a first."""
    time = axis.column
    if not time.type.is_ordered or time.groups - bool(time.missing) < 2:
        raise SqlmineError(
            Message("{option.time} {time} needs dates or numbers, with at least two values.", time=time.name)
        )
    ends = period_ends(snapshot, time.field, tests + 1 if tests else HOLD_OUT_PARTS)
    periods = range(1 if tests else len(ends), len(ends) + 1)
    tested = f"{len(periods)} periods" if len(periods) > 1 else "the rows"
    is_withheld = time.name in snapshot.withheld
    when = f"the latest {time.name}" if is_withheld else f"{time.name} after {axis.text(ends[-len(periods)])}"
    description = f"{tested} with {when}, learned from those before"
    return _by_period(description, time.field, [end.position for end in ends], periods, clustering, seed)


def _by_cutoff(
    snapshot: Snapshot, backtest: Backtest, clustering: Clustering | None, settings: FoldSettings
) -> FoldPlan:
    """Test on a backtest's last cutoffs, and learn from those before.

    The same rows will be scored again, so only `group_by` keeps them out of their own test.
    """
    *earlier, last = backtest.cutoffs
    tests = settings.folds or 1
    if tests > len(earlier):
        raise SqlmineError(
            Message(
                "Only {testable} of the cutoffs can be tested. Give fewer {option.folds}, or none.",
                testable=len(earlier),
            )
        )
    together = 1 if settings.folds else backtest.tested_cutoffs
    learned = backtest.cutoffs[: -tests * together]
    # The cutoffs that only teach share a few periods, which are counted back from the test.
    stride = math.ceil(len(learned) / HOLD_OUT_PARTS)
    last_days = [*reversed(learned[::-stride]), *(backtest.cutoffs[-tests:-1])]
    ends = [
        float((date.fromisoformat(day) - EPOCH).days * DAY_SECONDS + DAY_SECONDS // 2) for day in last_days
    ]
    tested = f"each of the last {tests} cutoffs" if tests > 1 else f"the cutoff {last}"
    if together > 1:
        tested = f"the {together} cutoffs from {backtest.cutoffs[-together]}"
    periods = range(len(ends) + 1)[-tests:]
    column = snapshot.fields[backtest.cutoff_column]
    plan = _by_period(
        f"{tested}, learned from those before", column, ends, periods, clustering, settings.seed
    )
    return replace(plan, clusterings=[clustering] if clustering else [])


def _by_period(
    description: str,
    time: Field,
    ends: Sequence[float],
    tested: range,
    clustering: Clustering | None,
    seed: int,
) -> FoldPlan:
    """With a clustering, each part of the groups is tested in turn, after the other parts' earlier rows."""
    group = clustering.grouping.field if clustering else None
    parts = min(GROUP_PARTS, clustering.groups) if clustering else 1
    if group and parts < 2:
        raise SqlmineError(
            Message(
                "{group} has one value only, so no group can be held out. Leave out {option.group_by}.",
                group=group.name,
            )
        )
    folds = FoldAssignment(parts, seed, group, time, tuple(ends))
    splits = [
        FoldSplit(
            tuple(fold for fold in range(period * parts) if not group or fold % parts != part),
            (period * parts + part,),
        )
        for period in tested
        for part in range(parts)
    ]
    if group:
        description += f", grouped by {group.name}"
    return FoldPlan(description, folds, splits)
