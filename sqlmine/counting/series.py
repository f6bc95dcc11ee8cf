"""A metric tick by tick: how it varies from day to day, and what earlier periods show to be usual."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.columns.timelines import Timeline
from sqlmine.counting.comparisons import PartedRows
from sqlmine.counting.intervals import Difference
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.objectives.change.calendar import WEEK, PeriodCalendar
from sqlmine.objectives.change.metrics import Metric
from sqlmine.objectives.change.variances import Variance, of_scores

MOST_CELLS = 200_000
"""A series with more sums than this is not used."""
NO_PERIOD = 2
ROW_COUNTS, NUMERATORS, DENOMINATORS = range(3)
FEWEST_EARLIER, MOST_EARLIER = 4, 24
STRAY_ROWS = 0.1
"""Earlier rows are comparable only if the periods leave out at most this share of the rows of their ticks."""


@dataclass(frozen=True)
class Series:
    """The sums of all of a source's rows by their tick, also of those that are in neither period."""

    timeline: Timeline
    metric: Metric
    ticks: Floats
    """Ascending."""
    sums: Floats
    """Shape (ticks, the periods and NO_PERIOD, parts, 3): ROW_COUNTS, NUMERATORS and DENOMINATORS."""

    @classmethod
    def of(cls, parted: PartedRows, timeline: Timeline) -> Self | None:
        """Count them. None if there are too many ticks, or if a period has none."""
        snapshot = parted.snapshot
        steps = Steps()
        columns = {"tick": timeline.tick(snapshot).sql, "side": f"COALESCE(side, {NO_PERIOD})"}
        columns |= {name: name for name in ("part", "n", "d")}
        ticked = steps.add("ticked", *select_lines(columns, parted.step(steps, timeline.reads)))
        cells = snapshot.engine.rows(
            steps.query(
                "SELECT tick, side, part, COUNT(*), SUM(n), SUM(d)",
                f"FROM {ticked} WHERE tick IS NOT NULL",
                "GROUP BY tick, side, part",
                f"LIMIT {MOST_CELLS + 1}",
            )
        )
        fetched = np.array(cells, float).reshape(-1, 6)
        side, part = fetched[:, 1:3].astype(np.int64).T
        if len(cells) > MOST_CELLS or not {0, 1} <= set(side.tolist()):
            return None
        ticks, place = np.unique(fetched[:, 0], return_inverse=True)
        sums = np.zeros((len(ticks), NO_PERIOD + 1, len(parted.part.values), 3))
        sums[place, side, part] = fetched[:, 3:]
        return cls(timeline, parted.objective.metric, ticks, sums)

    @cached_property
    def calendar(self) -> PeriodCalendar:
        """The ticks that each period has."""
        ticks = [self.ticks[places] for places in self._places]
        return PeriodCalendar(self.timeline, ticks, [sums[:, ROW_COUNTS] for sums in self._by_tick])

    @property
    def with_like_weekdays(self) -> Floats:
        """The metric in each period, if it had its ticks in the same shares of weekdays as the other."""
        weighted = zip(self.calendar.weights, self._by_tick, strict=True)
        return self._metric(np.array([weights @ sums / weights.mean() for weights, sums in weighted]))

    @property
    def in_periods(self) -> Floats:
        """The metric in each period, of the rows that have a tick."""
        return self._metric(np.array([sums.sum(axis=0) for sums in self._by_tick]))

    def variance(self, difference: Difference) -> Variance | None:
        """The variance of the change, if a tick and its counterpart are a case. None if ticks are few."""
        calendar = self.calendar
        by_slot = np.zeros(max(slots.max() for slots in calendar.slots) + 1)
        judged_size = size = 0.0
        freedom = 0
        for period, sums in enumerate(self._by_tick):
            scores = sums[:, NUMERATORS:] @ np.array(difference.coefficients)[:, period]
            kinds = np.zeros(len(scores), np.int64)
            if len(scores) >= 2 * WEEK:
                kinds = np.unique(calendar.weekdays[period], return_inverse=True)[1]
            free = len(scores) - int(kinds.max()) - 1
            period_size = 1 / len(scores) if self.metric.denominator else len(scores)
            size += period_size
            if free:
                deviations = scores - (np.bincount(kinds, scores) / np.bincount(kinds))[kinds]
                by_slot[calendar.slots[period]] += deviations * (len(scores) / free) ** 0.5
                judged_size += period_size
                freedom = max(freedom, free)
        if not by_slot.any():
            return None
        # A period of one tick is taken to vary as the other's ticks do.
        return of_scores(by_slot, freedom).scaled(size / judged_size)

    @cached_property
    def comparisons(self) -> Floats:
        """The sums per tick of the two periods, and then of like pairs ever earlier, if there are enough.

        The shape is (comparisons, periods, parts, 3).
        """
        before, after = self._places
        by_tick = self.sums.sum(axis=1)
        spanned = np.concatenate([np.arange(places[0], places[-1] + 1) for places in self._places])
        strays = self.sums[spanned, NO_PERIOD, :, ROW_COUNTS].sum() / by_tick[spanned, :, ROW_COUNTS].sum()
        earlier = min(before[0] // len(after), MOST_EARLIER)
        if before[-1] >= after[0] or strays > STRAY_ROWS or earlier < FEWEST_EARLIER:
            earlier = 0
        shifts = len(after) * np.arange(earlier + 1)
        return np.array(
            [[by_tick[places - shift].mean(axis=0) for places in self._places] for shift in shifts]
        )

    @property
    def earlier_changes(self) -> Floats:
        """By what share the metric per tick moved in the earlier comparisons, if it was positive."""
        before, after = self._metric(self.comparisons[1:].sum(axis=2)).T
        return after / before - 1 if (before > 0).all() and np.isfinite(after).all() else np.zeros(0)

    def is_usual(self, part: int, *, in_share: bool) -> bool:
        """Whether a segment's metric, or its share, parted as far from the rest's in earlier comparisons."""
        sums = self.comparisons[:, :, [part, -1]]
        before, after = np.moveaxis(sums[..., DENOMINATORS] if in_share else self._metric(sums), 1, 0)
        with np.errstate(all="ignore"):
            moves = np.nan_to_num((after - before) / (abs(after) + abs(before)))
        latest, *earlier = moves[:, 0] - moves[:, 1]
        if not earlier:
            return False
        usual = Variance(float(np.var(earlier, ddof=1)) * (1 + 1 / len(earlier)), len(earlier) - 1)
        return bool(abs(latest - np.mean(earlier)) < usual.reach)

    @cached_property
    def _places(self) -> list[np.typing.NDArray[np.intp]]:
        """For each period, where its ticks are among all."""
        return [np.flatnonzero(self.sums[:, period, :, ROW_COUNTS].any(axis=1)) for period in (0, 1)]

    @cached_property
    def _by_tick(self) -> list[Floats]:
        """For each period, the sums of each of its ticks."""
        return [self.sums[places, period].sum(axis=1) for period, places in enumerate(self._places)]

    def _metric(self, sums: Floats) -> Floats:
        return self.metric.of_sums(sums[..., NUMERATORS], sums[..., DENOMINATORS])
