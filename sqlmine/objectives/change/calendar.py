"""The calendar of two periods: which ticks each has, and how they compare with the other's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.columns.timelines import Timeline

WEEK = 7
LONGER_TICKS = {"year": 365, "quarter": 89, "month": 28, "week": WEEK}
"""Dates that are at least so many days apart stand for these."""
UNEQUAL_SHARE = 0.02
LEAST_FILL = 0.6
BUSY_ROWS = 5
"""A tick is *scheduled* if LEAST_FILL of all ticks have rows, and nearly all of those have so many or as many
as most. Otherwise it is chance which ticks have any."""


@dataclass(frozen=True)
class PeriodCalendar:
    """For each period, its ticks in ascending order, and the rows of each."""

    timeline: Timeline
    ticks: Sequence[Floats]
    rows: Sequence[Floats]

    @property
    def are_apart(self) -> bool:
        """Whether one period ends before the other begins. Two regions, say, share their days instead."""
        before, after = self.ticks
        return bool(before[-1] < after[0] or after[-1] < before[0])

    @cached_property
    def is_scheduled(self) -> bool:
        """Whether the calendar sets how many ticks each period has, so that their sums must differ."""
        if not self.are_apart:
            return False
        rows = np.concatenate(self.rows)
        possible = sum((moments[-1] - moments[0]) / self._least_gap + 1 for moments in self._moments)
        is_busy = np.quantile(rows, 0.1) >= min(BUSY_ROWS, np.median(rows))
        return bool(is_busy and len(rows) >= LEAST_FILL * possible)

    @property
    def has_unequal_ticks(self) -> bool:
        """Whether the calendar gives one period notably more ticks than the other."""
        fewer, more = sorted(map(len, self.ticks))
        return self.is_scheduled and more > (1 + UNEQUAL_SHARE) * fewer

    @property
    def are_totals(self) -> bool:
        """Whether every tick has the same number of rows, so that their number is not left to chance."""
        return len(set(np.concatenate(self.rows).tolist())) == 1

    @property
    def noun(self) -> str:
        """What one tick is."""
        longer = (noun for noun, days in LONGER_TICKS.items() if self._least_gap >= days)
        return next(longer, "day") if self.timeline.days else self.timeline.noun

    def place(self, period: int, ticks: Floats) -> Integers:
        """Where some of a period's ticks are among its own. One past the last for NaN."""
        return np.searchsorted(self.ticks[period], ticks)

    @cached_property
    def slots(self) -> list[Integers]:
        """For each period, a number for each tick, which it shares with its counterpart in the other.

        The counterpart is as far into its period and, of days, on the same weekday. So seasons cancel.
        """
        before, after = self._moments
        if self.are_apart and self._is_daily:
            after = after - WEEK * np.round((after[0] - before[0]) / WEEK)
        elif self.are_apart:
            before, after = (np.arange(len(ticks), dtype=float) for ticks in self.ticks)
        return np.split(np.unique(np.concatenate([before, after]), return_inverse=True)[1], [len(before)])

    @cached_property
    def weekdays(self) -> list[Integers]:
        """For each period, the weekday of each tick. All are 0, unless both have the same weekdays."""
        weekdays = [(moments % WEEK).astype(np.int64) for moments in self._moments]
        if self._is_daily and self.is_scheduled and set(weekdays[0]) == set(weekdays[1]):
            return weekdays
        return [np.zeros_like(days) for days in weekdays]

    @cached_property
    def weights(self) -> list[Floats]:
        """For each period, weights for its ticks under which both have as many ticks, and of each weekday."""
        if not self.is_scheduled:
            return [np.ones(len(ticks)) for ticks in self.ticks]
        counts = [np.bincount(days, minlength=WEEK) for days in self.weekdays]
        usual = np.mean(counts, axis=0)
        return [usual[days] / count[days] for days, count in zip(self.weekdays, counts, strict=True)]

    @cached_property
    def _moments(self) -> list[Floats]:
        """The ticks, as days if they are dates."""
        return list(map(self.timeline.days or np.asarray, self.ticks))

    @cached_property
    def _least_gap(self) -> float:
        within = np.concatenate([np.diff(moments) for moments in self._moments])
        between = abs(self._moments[1][0] - self._moments[0][0])
        return max(float(within.min() if len(within) else between), 1)

    @property
    def _is_daily(self) -> bool:
        return self.timeline.days is not None and self._least_gap < WEEK
