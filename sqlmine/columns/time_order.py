"""Whether the target wanders along an axis such as time, so that neighbouring rows vouch for each other."""

import math
from collections.abc import Iterator
from dataclasses import replace

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import CLASS_RATES_LEVEL
from sqlmine.base.stats import is_significant, rising_fit
from sqlmine.base.values import ValueType
from sqlmine.columns.class_counts import ClassCounts
from sqlmine.columns.clustering import DAY_SECONDS, Clustering
from sqlmine.columns.grouping import Grouping
from sqlmine.columns.summaries import Summary
from sqlmine.engines import Dialect
from sqlmine.source.snapshot import Field

STEPS = 1000
FEWEST_DAYS = 100
"""An axis that spans this many days has a step for each. Any other has STEPS of equal width."""
PERIODS = (10, 20, 40, 80, 160)
LEAST_SHARE = 0.05
"""Wandering matters once it makes up this share of the target's variance."""


def axis_of(dialect: Dialect, column: Summary) -> Grouping | None:
    """The grouping by a row's step along an ordered column, or None if its span is 0 or infinite."""
    low, high = (end.position for end in column.extent) if column.extent else (0.0, 0.0)
    span = high - low
    if not 0 < span < math.inf:
        return None
    width = DAY_SECONDS if column.type.is_moment and span >= FEWEST_DAYS * DAY_SECONDS else span / STEPS
    position = dialect.position(column.field.sql, column.type)
    step = dialect.floor(f"({position} - {dialect.double(low)}) / {dialect.double(width)}")
    return Grouping(Field(column.name, ValueType.INTEGER, step), (column.field,), int(span / width) + 1)


def coarser(dialect: Dialect, axis: Grouping, count: int) -> Grouping:
    """The axis in at most that many ranges of equal width."""
    step = dialect.floor(f"{axis.field.sql} / {dialect.double(axis.most_values / count)}")
    return Grouping(replace(axis.field, sql=step), axis.reads, count)


def wanders(steps: ClassCounts) -> bool:
    """Whether the class rates rise and fall in long runs, beyond what single steps and a trend explain.

    A rate that only rises or only falls is an effect of the column like any other, as of a date of birth.
    """
    if len(steps.counts) < 2 * PERIODS[0]:
        return False
    steps = steps.capped
    inflation = 1 + (steps.mean_size - 1) * steps.local_correlation
    mean = steps.counts.sum(axis=0) / steps.sizes.sum()
    variance = 1 - float(mean @ mean)
    if variance <= 0:
        return False
    for periods in _periods(steps):
        rates = periods.counts / periods.sizes[:, None]
        freedom = len(periods.counts) - 1
        squares = sum(_off_trend(class_rates, periods.sizes) for class_rates in rates.T) / variance
        matters = squares - freedom * inflation >= LEAST_SHARE * steps.sizes.sum()
        if matters and is_significant(squares / inflation, freedom, CLASS_RATES_LEVEL):
            return True
    return False


def period_clustering(axis: Grouping, steps: ClassCounts) -> Clustering | None:
    """The target's clustering in the periods where it costs the most evidence, if it clusters in any."""
    clusterings = []
    for periods in _periods(steps.capped):
        if periods.values_matter:
            arms = " ".join(
                f"WHEN {axis.field.sql} <= {end} THEN {period}" for period, end in enumerate(periods.keys)
            )
            grouping = Grouping(replace(axis.field, sql=f"CASE {arms} END"), axis.reads, len(periods.keys))
            # Neighbouring periods are not independent of each other either.
            size = float(periods.sizes.mean()) * (1 + 2 * min(max(periods.neighbour_correlation, 0), 1))
            clusterings.append(Clustering(grouping, len(periods.keys), size, periods.correlation, steps.rows))
    return max(clusterings, key=Clustering.design_effect, default=None)


def _periods(steps: ClassCounts) -> Iterator[ClassCounts]:
    return (steps.blocks(count) for count in PERIODS if count == PERIODS[0] or 2 * count <= len(steps.counts))


def _off_trend(rates: Floats, sizes: Floats) -> float:
    """The weighted squares that the best monotone fit leaves."""
    return min(float(sizes @ (signed - rising_fit(signed, sizes)) ** 2) for signed in (rates, -rates))
