"""In a backtest, the source's own columns that tell of what followed the cutoff, such as today's status.

A trait that makes customers leave does so in every period alike. A state only shows who is gone by now.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from sqlmine.base import naming
from sqlmine.base.values import ValueType
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.grouping import Grouper
from sqlmine.columns.profiling import Profile
from sqlmine.columns.stopping import FEWEST_WINDOWS, Timelines, fading_groups
from sqlmine.columns.summaries import Summary
from sqlmine.columns.time_axes import few_ranges
from sqlmine.engines import windows
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.source.backtest import Backtest, Probes
from sqlmine.source.derived import Cutoff

TELLS_CUTOFF = 0.75
"""How far a feature may give its cutoff away. All these were tuned on generated shops."""
MOST_VALUES = 50
POWER, POWER_IF_NAMED, POWER_IF_FEATURE = 0.5, 0.25, 0.75
"""The least that marks a final state: see `stopping`, where a trait has 0 and a state 1."""
RUNNING_TOTAL, CLOSER = 0.5, 0.9
"""A running total has this R² with a total over all time, and leaves under this share of what that up to
the cutoff leaves unexplained."""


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


def leaking_columns(profile: Profile, columns: list[Summary]) -> Iterator[tuple[str, str]]:
    """The name of each column that tells of what followed the cutoff, with the reason."""
    backtest = profile.extended.backtest
    probes = profile.extended.probes
    if backtest is None or probes is None:
        return
    for column in columns:
        check = _Check(profile, backtest, probes, column)
        if check.is_final_state():
            yield column.name, "today's state: it goes with the last events far more than with earlier ones"
        elif (
            column.type.is_number
            and column.name not in profile.extended.automatic
            and check.is_running_total()
        ):
            yield column.name, "today's total: it counts events after the cutoff"


class _Check:
    """The tests of one column for hindsight."""

    def __init__(self, profile: Profile, backtest: Backtest, probes: Probes, column: Summary) -> None:
        snapshot = profile.snapshot
        self._engine = snapshot.engine
        self._fields = snapshot.fields
        self._backtest = backtest
        self._probes = probes
        self._column = column
        self._is_feature = column.name in profile.extended.automatic
        self._day = snapshot.fields[backtest.cutoff_column]
        read = [snapshot.fields[name] for name in (*probes.names, *probes.totals)]
        self._rows = snapshot.over(column.field, self._day, *read)

    def _is_at(self, cutoff: str) -> str:
        return f"{self._day.sql} = {self._engine.dialect.literal(cutoff, ValueType.DATE)}"

    def is_final_state(self) -> bool:
        """Whether the rows with some of its values stop at the end of the data, whatever the cutoff."""
        if len(self._probes.counts) < FEWEST_WINDOWS:
            return False
        levels = self._levels()
        if len(levels.events) < 2:
            return False
        sides = levels
        if len(levels.events) > 2:
            groups = levels.with_ranges() if self._column.type.is_ordered else levels
            sides = groups.with_others(levels)
        fading = fading_groups(sides, levels, np.mean(list(self._probes.counts.values()), axis=1))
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
        since_first = self._fields[probes.first].sql
        followed_days = Cutoff(days=(probes.end,)).age(dialect, self._day.sql)
        # Rows that were chosen or described by their events are followed only from the cutoff.
        if not (self._is_feature or backtest.active_within):
            followed_days = f"{followed_days} + {since_first}"
        is_covered = [f"{followed_days} >= {oldest}" for _, oldest in probes.counts.values()]
        depth = " + ".join(f"CASE WHEN {covered} THEN 1 ELSE 0 END" for covered in is_covered)
        columns = {"v": self._column.field.sql, "depth": depth}
        for window, (name, covered) in enumerate(zip(probes.counts, is_covered, strict=True)):
            columns[f"e{window}"] = f"CASE WHEN {covered} THEN {self._fields[name].sql} ELSE 0 END"
        is_new = f"{self._is_at(backtest.cutoffs[0])} OR {since_first} < {backtest.horizon}"
        followed = steps.add(
            "followed", *select_lines(columns, self._rows), f"WHERE {since_first} IS NOT NULL AND ({is_new})"
        )
        return f"{followed} WHERE depth >= {FEWEST_WINDOWS}"

    def _levels(self) -> Timelines:
        """The events by blocks of ordered values, or by the commonest values.

        NULL is a level. Rows of one depth are a cohort.
        """
        dialect = self._engine.dialect
        steps = Steps()
        rows = self._followed_rows(steps)
        depths = len(self._probes.counts)
        cells = [(depth, window) for depth in range(FEWEST_WINDOWS, depths + 1) for window in range(depth)]
        all_events = dialect.cast(" + ".join(f"e{window}" for window in range(depths)), ValueType.DOUBLE)
        terms = [f"CASE WHEN depth = {depth} THEN e{window} ELSE 0 END" for depth, window in cells]
        terms.append(f"{all_events} * {all_events}")
        sums = {f"s{place}": f"SUM({term})" for place, term in enumerate(terms)}
        count_query = steps.query(f"SELECT COUNT(*) FROM {rows}")
        values = steps.add("by_value", *select_lines({"v": "v", "n": "COUNT(*)"} | sums, rows), "GROUP BY v")
        if self._column.type.is_ordered:
            [total] = self._engine.row(count_query)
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
        return Timelines(events, counted[:, -1])

    def is_running_total(self) -> bool:
        """Whether the column is a total that includes events after the cutoff."""
        return any(self._follows(so_far, ever) for so_far, ever in self._probes.totals.items())

    def _follows(self, total_so_far: str, total_ever: str) -> bool:
        """Whether the column is nearer to the total over all time than to that up to the cutoff."""
        fields = [self._column.field, self._fields[total_so_far], self._fields[total_ever]]
        numbers = ["1", *(self._engine.dialect.position(field.sql, field.type) for field in fields)]
        pairs = list(combinations_with_replacement(range(4), 2))
        means = ", ".join(f"AVG({numbers[first]} * {numbers[second]})" for first, second in pairs)
        is_last = self._is_at(self._backtest.cutoffs[-1])
        averages = self._engine.row(
            f"SELECT {means} FROM {self._rows} WHERE {is_last} AND {self._column.field.sql} IS NOT NULL"
        )
        mean = {
            pair: math.nan if average is None else float(average)
            for pair, average in zip(pairs, averages, strict=True)
        }

        def covariance(first: int, second: int) -> float:
            return mean[first, second] - mean[0, first] * mean[0, second]

        def r_squared(total: int) -> float:
            shared = covariance(1, total)
            return shared * shared / (covariance(1, 1) * covariance(total, total) or math.nan)

        so_far, ever = r_squared(2), r_squared(3)
        return ever >= RUNNING_TOTAL and 1 - ever < CLOSER * (1 - so_far) - 1e-9
