"""In a backtest, the source's own columns that tell of what followed the cutoff, such as today's status.

A trait that makes customers leave does so in every period alike. A state only shows who is gone by now.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from sqlmine import naming
from sqlmine.arrays import Floats
from sqlmine.engines import windows
from sqlmine.profile.grouping import Grouper, Grouping
from sqlmine.profile.profiling import Profile
from sqlmine.profile.summaries import Summary
from sqlmine.source.backtest import Backtest, Probes, Window
from sqlmine.stats import is_significant
from sqlmine.values import ValueType

TELLS_CUTOFF = 0.5
"""Of a feature's variance, the share between the cutoffs. All these were tuned on generated shops."""
BLOCKS, MOST_VALUES = 20, 50
FEWER, FEWER_IF_NAMED = 0.4, 0.7
"""Rows in a final state have under this share of the last events that a lasting trait would leave them."""
GONE, LONG_HORIZONS, MOST_LONG_RUN = 0.2, 4, 0.5
"""Or under GONE times what it would leave of the long window's events, taken as at most MOST_LONG_RUN.
A feature always needs GONE."""
LEVEL = 0.002
"""Shared among a column's tests."""
PRIOR_EVENTS = 3
EVENTS_PER_CASE = 1.5
"""One row's events come in bursts, and say less than so many independent ones."""
RUNNING_TOTAL, CLOSER = 0.5, 0.9
"""A running total has this R² with a total over all time, and leaves under this share of what that up to
the cutoff leaves unexplained."""


def cutoff_proxies(profile: Profile, columns: list[Summary]) -> list[str]:
    """The derived columns that mostly tell which cutoff it is, as the days since the data began do."""
    if (backtest := profile.extended.backtest) is None or not backtest.has_earlier_cutoffs:
        return []
    by_cutoff = Grouping.of(profile.columns[backtest.cutoff_column])
    found = Grouper(profile.snapshot, None).correlations(by_cutoff, columns, None)
    return [name for name, share in found.items() if share >= TELLS_CUTOFF]


def leaking_columns(profile: Profile, columns: list[Summary]) -> Iterator[tuple[str, str]]:
    """Each with the reason."""
    backtest, probes = profile.extended.backtest, profile.extended.probes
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
    def __init__(self, profile: Profile, backtest: Backtest, probes: Probes, column: Summary) -> None:
        snapshot = profile.snapshot
        self._engine, self._fields = snapshot.engine, snapshot.fields
        self._probes, self._column = probes, column
        self._is_feature = column.name in profile.extended.automatic
        self._is_named = naming.names_state(column.name) and not self._is_feature
        day = snapshot.fields[backtest.cutoff_column]
        read = [snapshot.fields[name] for name in (*probes.names, *probes.totals)]
        first, last = (self._engine.dialect.literal(backtest.cutoffs[at], ValueType.DATE) for at in (0, -1))
        self._is_last, self._is_first = f"{day.sql} = {last}", f"{day.sql} = {first} AND {day.sql} < {last}"
        # A newcomer's events grow only because it was there for part of the earlier window.
        self._is_established = f"{snapshot.fields[probes.first].sql} >= {backtest.horizon}"
        self._rows = snapshot.over(column.field, day, *read)

    def is_final_state(self) -> bool:
        if len(levels := self._levels()) < 2:
            return False
        sides = (
            np.concatenate([levels, levels.cumsum(axis=0)[:-1]]) if self._column.type.is_ordered else levels
        )
        others = levels.sum(axis=0) - sides
        return any(
            self._has_stopped(*pair, LEVEL / len(sides))
            for own, rest in zip(sides, others, strict=True)
            for pair in ((own, rest), (rest, own))
        )

    def _has_stopped(self, own: Floats, rest: Floats, level: float) -> bool:
        """From the sums of the probes, of some rows and of the others. Each is as a level of `_levels`."""
        (own, early), (rest, early_rest) = own, rest
        before, after = Window.BEFORE_LATEST_CUTOFF, Window.END_OF_DATA
        usual = early[before] * early_rest[after] / max(early_rest[before], 1)
        # A name that says "status" spares the proof that it mattered less before.
        retention = 1 if self._is_named else min((early[after] + PRIOR_EVENTS) / (usual + PRIOR_EVENTS), 1)
        fewer = GONE if self._is_feature else FEWER_IF_NAMED if self._is_named else FEWER
        since_cutoff = retention**self._probes.horizons_left
        tests = [(Window.BEFORE_CUTOFF, since_cutoff, fewer), (Window.BEFORE_LATEST_CUTOFF, retention, fewer)]
        # The features of those who left long ago are extreme, having few events to rest on.
        if not self._is_feature:
            long_run = since_cutoff / np.mean(retention ** -np.arange(LONG_HORIZONS, dtype=float))
            tests.append((Window.LONG, min(long_run, MOST_LONG_RUN), GONE))
        for window, odds, share in tests:
            table = np.array([own, rest])[:, [after, window]]
            if table[0, 0] * table[1, 1] < share * odds * table[0, 1] * table[1, 0] and is_significant(
                _g_statistic(table, odds) / EVENTS_PER_CASE, 1, level
            ):
                return True
        return False

    def _levels(self) -> Floats:
        """Shape (levels, 2, probes): by blocks in order, or by the commonest values. NULL is a level.

        The middle axis has the rows of the last cutoff, and then those of the first, if that is another.
        """
        dialect, sql = self._engine.dialect, self._column.field.sql
        probes = [self._fields[name].sql for name in self._probes.counts.values()]
        counts = [
            f"CASE WHEN {when} THEN {one} ELSE 0 END"
            for when in (self._is_last, self._is_first)
            for one in probes
        ]
        named = ", ".join(f"SUM({one}) AS s{at}" for at, one in enumerate(counts))
        sums = ", ".join(f"SUM(s{at})" for at in range(len(counts)))
        rows = f"{self._rows} WHERE ({self._is_last} OR {self._is_first}) AND {self._is_established}"
        values = f"(SELECT {sql} AS v, COUNT(*) AS n, {named} FROM {rows} GROUP BY {sql}) AS by_value"
        if self._column.type.is_ordered:
            [total] = self._engine.row(f"SELECT COUNT(*) FROM {rows}")
            by_value = windows.Window.running_total("n", ["CASE WHEN v IS NULL THEN 0 ELSE 1 END", "v"])
            values, [upto] = self._engine.with_windows(values, [by_value], self._column.groups)
            block = dialect.floor(f"({upto} - n * 0.5) * {BLOCKS} / {total}")
            level = f"CASE WHEN v IS NULL THEN -1 ELSE {block} END"
        else:
            by_rows = windows.Window.row_number(["-n", dialect.sortable("v", self._column.type)])
            values, [level] = self._engine.with_windows(values, [by_rows], self._column.groups)
        capped = f"CASE WHEN place > {MOST_VALUES} THEN {MOST_VALUES} ELSE place END"
        found = self._engine.rows(
            f"SELECT {sums} FROM (SELECT *, {level} AS place FROM {values}) AS levels"
            f" GROUP BY {capped} ORDER BY {capped}"
        )
        return np.array(found, float).reshape(-1, 2, len(Window))

    def is_running_total(self) -> bool:
        return any(self._follows(so_far, ever) for so_far, ever in self._probes.totals.items())

    def _follows(self, *totals: str) -> bool:
        """Whether it is nearer to the second than to the first."""
        fields = [self._column.field, *map(self._fields.__getitem__, totals)]
        numbers = ["1", *(self._engine.dialect.position(one.sql, one.type) for one in fields)]
        pairs = list(combinations_with_replacement(range(4), 2))
        means = ", ".join(f"AVG({numbers[first]} * {numbers[second]})" for first, second in pairs)
        found = self._engine.row(
            f"SELECT {means} FROM {self._rows} WHERE {self._is_last} AND {self._column.field.sql} IS NOT NULL"
        )
        mean = dict(zip(pairs, (math.nan if one is None else float(one) for one in found), strict=True))

        def covariance(first: int, second: int) -> float:
            return mean[first, second] - mean[0, first] * mean[0, second]

        so_far, ever = (
            covariance(1, at) * covariance(1, at) / (covariance(1, 1) * covariance(at, at) or math.nan)
            for at in (2, 3)
        )
        return ever >= RUNNING_TOTAL and 1 - ever < CLOSER * (1 - so_far) - 1e-9


def _g_statistic(table: Floats, odds: float) -> float:
    """Against an odds ratio of at most 1, which that of the 2 by 2 table is below."""
    (a, b), (c, d) = table
    # The table with the same margins and that odds ratio: (a + x)(d + x) = odds · (b - x)(c - x).
    linear, constant = a + d + odds * (b + c), odds * b * c - a * d
    x = 2 * constant / (linear + math.sqrt(linear**2 + 4 * (1 - odds) * constant))
    cells = zip((a, b, c, d), (a + x, b - x, c - x, d + x), strict=True)
    return 2 * sum(count * math.log(count / expected) for count, expected in cells if count and expected > 0)
