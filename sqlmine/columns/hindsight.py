"""In a backtest, the source's own columns that tell of what followed the cutoff, such as today's status.

A trait that makes customers leave does so in every period alike. A state only shows who is gone by now.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sqlmine.base import naming
from sqlmine.base.arrays import Floats
from sqlmine.base.values import ValueType
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.grouping import Grouper
from sqlmine.columns.profiling import Profile
from sqlmine.columns.stopping import FEWEST_WINDOWS, Timelines, fading_groups
from sqlmine.columns.summaries import Summary
from sqlmine.columns.time_axes import few_ranges
from sqlmine.columns.todays_totals import TotalsCheck
from sqlmine.engines import windows
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.source.backtest import Backtest
from sqlmine.source.derived import Cutoff
from sqlmine.source.probes import A_YEAR_AGO, FIRST, LAST_YEAR, YEAR, Probes

TELLS_CUTOFF = 0.75
"""How far a feature may give its cutoff away. All these were tuned on generated shops."""
MOST_VALUES = 50
POWER, POWER_IF_NAMED, POWER_IF_FEATURE = 0.5, 0.25, 0.75
"""The least that marks a final state: see `stopping`, where a trait has 0 and a state 1."""
RUNNING_TOTAL, RUNNING_TOTAL_IF_FEATURE = 0.5, 0.8
"""The R² that a running total has with a total over all time."""
COUNTS_LATER_EVENTS = "today's total: it counts events after the cutoff"
SEASONAL_DIP = 0.5
FEWEST_EXPECTED = 10
"""A group pauses every year if a year ago it had under this share of at least so many expected events."""
COHORT_SPREAD = 0.35
"""A group is a cohort if its first events deviate by under this share of what the other rows' do."""


class Starts(NamedTuple):
    """The sums by which a group's fading may prove to be no state. All but three are of old rows."""

    rows: float
    ages: float
    squared_ages: float
    """Of the rows' first events, in days before the end of the data."""
    a_year_ago: float
    last_year: float

    @property
    def mean_age(self) -> float:
        """The mean age of the first events."""
        return self.ages / max(self.rows, 1)

    @property
    def spread(self) -> float:
        """The standard deviation of the ages of the first events."""
        return math.sqrt(max(self.squared_ages / max(self.rows, 1) - self.mean_age**2, 0))

    def pauses_every_year(self, others: "Starts") -> bool:
        """Whether the group was as quiet a year before the end, and came back, as schools do in January."""
        share = self.last_year / max(self.last_year + others.last_year, 1)
        expected = share * (self.a_year_ago + others.a_year_ago)
        return expected >= FEWEST_EXPECTED and self.a_year_ago < SEASONAL_DIP * expected

    def is_cohort(self, others: "Starts", oldest: float) -> bool:
        """Whether the group started at one time, after the data did. That was known, however soon it left."""
        return self.spread < COHORT_SPREAD * others.spread and self.mean_age + 4 * self.spread < oldest


def cutoff_proxies(profile: Profile, columns: list[Summary]) -> list[str]:
    """The derived columns that mostly tell which cutoff it is, as the days since the data began do."""
    if (backtest := profile.extended.backtest) is None or not backtest.has_earlier_cutoffs:
        return []
    dialect = profile.snapshot.engine.dialect
    ranges = [grouping for column in columns if (grouping := few_ranges(dialect, column))]
    by_cutoff = Grouper(profile.snapshot, profile.columns[backtest.cutoff_column]).by_step(ranges)
    return [
        grouping.name
        for grouping, counts in zip(ranges, by_cutoff, strict=True)
        if counts.auc >= TELLS_CUTOFF
    ]


def leaking_columns(
    profile: Profile, columns: list[Summary], amounts: list[Summary]
) -> Iterator[tuple[str, str]]:
    """The name of each column that tells of what followed the cutoff, with the reason.

    Of the `amounts`, which measure a related table, it is only asked whether they are totals as of today.
    """
    backtest = profile.extended.backtest
    probes = profile.extended.probes
    if backtest is None or probes is None:
        return
    for column in columns:
        totals = TotalsCheck(profile, backtest, probes, column)
        is_own = column.name not in profile.extended.automatic
        if _Check(profile, backtest, probes, column).is_final_state():
            yield column.name, "today's state: it goes with the last events far more than with earlier ones"
        elif is_own and totals.is_running_total(RUNNING_TOTAL):
            yield column.name, COUNTS_LATER_EVENTS
        elif totals.is_recomputed():
            yield column.name, "recomputed from the latest events, which follow the cutoff"
    for column in amounts:
        if TotalsCheck(profile, backtest, probes, column).is_running_total(RUNNING_TOTAL_IF_FEATURE):
            yield column.name, COUNTS_LATER_EVENTS


class _Check:
    """The test of one column for today's state."""

    def __init__(self, profile: Profile, backtest: Backtest, probes: Probes, column: Summary) -> None:
        snapshot = profile.snapshot
        self._engine = snapshot.engine
        self._fields = snapshot.fields
        self._backtest = backtest
        self._probes = probes
        self._column = column
        self._is_feature = column.name in profile.extended.automatic
        self._day = snapshot.fields[backtest.cutoff_column]
        read = [snapshot.fields[name] for name in (*probes.counts, FIRST, A_YEAR_AGO, LAST_YEAR)]
        self._rows = snapshot.over(column.field, self._day, *read)

    def _is_at(self, cutoff: str) -> str:
        return f"{self._day.sql} = {self._engine.dialect.literal(cutoff, ValueType.DATE)}"

    def is_final_state(self) -> bool:
        """Whether the rows with some of its values stop at the end of the data, whatever the cutoff."""
        if len(self._probes.counts) < FEWEST_WINDOWS:
            return False
        levels, starts, oldest = self._levels()
        if len(starts) < 2:
            return False
        members = _groups_of(len(starts), is_ordered=self._column.type.is_ordered)
        ages = np.mean(list(self._probes.counts.values()), axis=1)
        fading = []
        for group in fading_groups(levels.pooled(members), levels, ages):
            own, others = (
                Starts(*side @ starts) for side in (members[group.place], 1 - members[group.place])
            )
            if not (own.pauses_every_year(others) or own.is_cohort(others, oldest)):
                fading.append(group)
        power = max((group.power or 0 for group in fading), default=0)
        if self._is_feature:
            return power >= POWER_IF_FEATURE
        if naming.names_state(self._column.name):
            # A name that says "status" lowers the bar, or spares the proof that it mattered less before.
            return power >= POWER_IF_NAMED or any(group.power_without_slope >= POWER for group in fading)
        return power >= POWER

    def _followed_rows(self, steps: Steps) -> str:
        """Each row once, to follow FROM: its value `v`, and its events in the windows that it covers in full.

        The number of those windows is its `depth`, and `e0` counts its events in the last.
        """
        dialect = self._engine.dialect
        probes = self._probes
        backtest = self._backtest
        since_first = self._fields[FIRST].sql
        followed_days = Cutoff(days=(probes.end,)).age(dialect, self._day.sql)
        age = dialect.cast(f"{followed_days} + {since_first}", ValueType.DOUBLE)
        # Rows that were chosen or described by their events are followed only from the cutoff.
        if not (self._is_feature or backtest.active_within):
            followed_days = f"{followed_days} + {since_first}"
        is_covered = [f"{followed_days} >= {oldest}" for _, oldest in probes.counts.values()]
        depth = " + ".join(f"CASE WHEN {covered} THEN 1 ELSE 0 END" for covered in is_covered)
        columns = {"v": self._column.field.sql, "depth": depth, "age": age}
        for name in (A_YEAR_AGO, LAST_YEAR):
            columns[name] = f"CASE WHEN {age} > {YEAR} THEN {self._fields[name].sql} ELSE 0 END"
        for window, (name, covered) in enumerate(zip(probes.counts, is_covered, strict=True)):
            columns[f"e{window}"] = f"CASE WHEN {covered} THEN {self._fields[name].sql} ELSE 0 END"
        is_new = f"{self._is_at(backtest.cutoffs[0])} OR {since_first} < {backtest.horizon}"
        followed = steps.add(
            "followed", *select_lines(columns, self._rows), f"WHERE {since_first} IS NOT NULL AND ({is_new})"
        )
        return f"{followed} WHERE depth >= {FEWEST_WINDOWS}"

    def _levels(self) -> tuple[Timelines, Floats, float]:
        """The events and the `Starts` by blocks of ordered values or by common values; and the greatest age.

        NULL is a level. Rows of one depth are a cohort.
        """
        dialect = self._engine.dialect
        steps = Steps()
        rows = self._followed_rows(steps)
        depths = len(self._probes.counts)
        cells = [(depth, window) for depth in range(FEWEST_WINDOWS, depths + 1) for window in range(depth)]
        all_events = dialect.cast(" + ".join(f"e{window}" for window in range(depths)), ValueType.DOUBLE)
        terms = [f"CASE WHEN depth = {depth} THEN e{window} ELSE 0 END" for depth, window in cells]
        terms += [f"{all_events} * {all_events}", "1", "age", "age * age", A_YEAR_AGO, LAST_YEAR]
        sums = {f"s{place}": f"SUM({term})" for place, term in enumerate(terms)}
        total, oldest = self._engine.row(steps.query(f"SELECT COUNT(*), MAX(age) FROM {rows}"))
        values = steps.add("by_value", *select_lines({"v": "v", "n": "COUNT(*)"} | sums, rows), "GROUP BY v")
        if self._column.type.is_ordered:
            by_value = windows.Window.running_total("n", ["CASE WHEN v IS NULL THEN 0 ELSE 1 END", "v"])
            values, [upto] = self._engine.with_windows(values, [by_value], self._column.groups, steps)
            block = dialect.floor(f"({upto} - n * 0.5) * {FEWEST_GROUPS} / {total}")
            level = f"CASE WHEN v IS NULL THEN -1 ELSE {block} END"
        else:
            by_rows = windows.Window.row_number(["-n", dialect.sortable("v", self._column.type)])
            values, [level] = self._engine.with_windows(values, [by_rows], self._column.groups, steps)
        levels = steps.add("levels", f"SELECT *, {level} AS place", f"FROM {values}")
        capped = f"CASE WHEN place > {MOST_VALUES} THEN {MOST_VALUES} ELSE place END"
        by_level = self._engine.rows(
            steps.query(
                f"SELECT {', '.join(f'SUM({name})' for name in sums)}",
                f"FROM {levels}",
                f"GROUP BY {capped} ORDER BY {capped}",
            )
        )
        counted = np.array(by_level, float).reshape(-1, len(terms))
        events = np.zeros((len(counted), depths, depths))
        for place, (depth, window) in enumerate(cells):
            events[:, depth - 1, window] = counted[:, place]
        return Timelines(events, counted[:, len(cells)]), counted[:, len(cells) + 1 :], float(oldest or 0)


def _groups_of(levels: int, *, is_ordered: bool) -> Floats:
    """The groups to try, as rows of 0 and 1: each level, each range from the first, and all their rests."""
    groups = np.eye(levels)
    if levels == 2:
        return groups
    if is_ordered:
        groups = np.concatenate([groups, np.tri(levels)[:-1]])
    return np.concatenate([groups, 1 - groups])
