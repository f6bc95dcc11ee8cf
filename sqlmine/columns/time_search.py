"""Choosing the axis, if any, that orders the rows in time, so that a model must be tested on later rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlmine.base.significance import CLASS_RATES_LEVEL, MOVING_TARGET_LEVEL
from sqlmine.columns import shapes
from sqlmine.columns.class_counts import ClassCounts
from sqlmine.columns.clustering import FIXED, Clustering
from sqlmine.columns.parents import GroupSearch
from sqlmine.columns.summaries import Summary
from sqlmine.columns.time_axes import WANDERING_COLUMNS, TimeAxis, few_ranges
from sqlmine.columns.time_order import FEWEST_STEPS, moves, period_clustering

LOOSELY_FIXED = FIXED / 2
"""Where the target wanders, measurements need follow its periods only this closely."""


@dataclass(frozen=True)
class TimeSearch:
    """Judges the possible time axes."""

    groups: GroupSearch
    by_step: Mapping[str, ClassCounts]
    """For each axis, the classes at each of its steps."""

    def first_of(self, axes: Sequence[TimeAxis]) -> TimeAxis | None:
        """The first axis along which the target moves or, failing that, several measurements do."""
        for is_time in (self._target_follows, self._measurements_follow):
            if found := next(filter(is_time, axes), None):
                return found
        return None

    def periods(self, axis: TimeAxis) -> Clustering | None:
        """The target's clustering in the periods of an axis, if it has any."""
        steps = axis.steps(self.groups.profile.snapshot.engine.dialect)
        counts = self.by_step.get(axis.name)
        periods = period_clustering(steps, counts) if steps and counts else None
        return periods and self.groups.with_columns(periods)

    def _target_follows(self, axis: TimeAxis) -> bool:
        """Whether the target moves along an axis that is time, and not a trait or a sorted order."""
        steps = self.by_step[axis.name]
        level = MOVING_TARGET_LEVEL if axis.is_surely_time else CLASS_RATES_LEVEL
        if not moves(steps, beyond_trend=False, level=level) or self._sorts_classes(axis):
            return False
        if axis.is_surely_time:
            return True
        if not moves(steps, beyond_trend=True) or (periods := self.periods(axis)) is None:
            return False
        if shapes.is_time(axis.column):
            return True
        return _several_follow(
            [periods.columns[column.name] for column in self._measurements(axis)], LOOSELY_FIXED
        )

    def _measurements_follow(self, axis: TimeAxis) -> bool:
        """Whether time all but fixes several measurements, so that later rows will have other values."""
        measurements = self._measurements(axis)
        if not axis.is_surely_time or self._sorts_classes(axis) or len(measurements) < WANDERING_COLUMNS:
            return False
        ranges = few_ranges(self.groups.profile.snapshot.engine.dialect, axis.column)
        if ranges is None or axis.column.groups < FEWEST_STEPS:
            return False
        return _several_follow(self.groups.grouper.correlations(ranges, measurements, None).values(), FIXED)

    def _sorts_classes(self, axis: TimeAxis) -> bool:
        """Whether the rows were sorted by class. An amount that only grows from date to date is a trend."""
        profile = self.groups.profile
        is_amount = profile.target is not profile.classes
        is_row_number = shapes.numbers_rows(axis.column) and not shapes.is_time(axis.column)
        is_trend = is_amount and axis.is_surely_time and not is_row_number
        return self.by_step[axis.name].separates_classes and not is_trend

    def _measurements(self, axis: TimeAxis) -> list[Summary]:
        """The columns of many numbers that are learned from, and are no times or ids themselves."""
        others = {*axis.reads, *self.by_step, *self.groups.parents}
        return [
            column
            for column in self.groups.learned_from
            if shapes.has_many_numbers(column) and column.name not in others
        ]


def _several_follow(correlations: Collection[float], least: float) -> bool:
    return sum(correlation >= least for correlation in correlations) >= WANDERING_COLUMNS
