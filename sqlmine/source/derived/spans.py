"""When a table's events start and end, a few stray dates apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from sqlmine.engines import Reader
from sqlmine.engines.steps import Steps
from sqlmine.source.derived.aggregates import ChildAggregates
from sqlmine.source.derived.cutoff import Cutoff

STRAY_SHARE = 0.02
STRAY_ROWS = 3
"""At most this share of the rows, or this many, are strays."""
USUAL_QUANTILE = 0.95
SPARSE = 0.5
"""Strays lie beyond an unusual gap, and have under this share of the rows that so many days usually have."""


@dataclass(frozen=True)
class Span:
    """The first and last day of a table's events, leaving out strays."""

    first: int
    last: int
    """In days after some cutoff."""
    longest_pause: int
    """The most days from one event to the next that are nothing unusual."""

    @classmethod
    def of(
        cls, engine: Reader, events: ChildAggregates, origin: Cutoff, *, up_to: bool = False
    ) -> Self | None:
        """Find the span of all the events, or of those `up_to` the origin. None if there are none."""
        dialect = engine.dialect
        steps = Steps()
        dates = steps.add("dates", events.dates_sql(dialect))
        ages = steps.add("ages", f"SELECT {origin.age(dialect, 'moment')} AS age", f"FROM {dates}")
        counts = engine.rows(
            steps.query(
                "SELECT -age, COUNT(*)",
                f"FROM {ages}",
                f"WHERE {'age >= 0' if up_to else 'age IS NOT NULL'} GROUP BY age ORDER BY age DESC",
            )
        )
        days = [(int(day), rows) for day, rows in counts]
        if not days:
            return None
        gaps = sorted(later - day for (day, _), (later, _) in pairwise(days)) or [1]
        pause = 2 * gaps[int(USUAL_QUANTILE * (len(gaps) - 1))] + 1
        # The first day is the last one when time runs backwards.
        backwards = [(-day, rows) for day, rows in reversed(days)]
        return cls(-_last_day(backwards, pause), _last_day(days, pause), pause)


def _last_day(days: Sequence[tuple[int, int]], pause: int) -> int:
    """The last day that is no stray. The `days` are in order, each with its rows."""
    total = sum(rows for _, rows in days)
    middle = days[len(days) // 10 : len(days) - len(days) // 10]
    usual_rows = sum(rows for _, rows in middle) / (middle[-1][0] - middle[0][0] + 1)
    last = days[-1][0]
    passed = 0  # the rows after `day`
    tail = 0  # those of them up to `last`
    for (later, rows), (day, _) in pairwise(reversed(days)):
        passed += rows
        tail += rows
        if passed > max(STRAY_SHARE * total, min(STRAY_ROWS, total // 10)):
            break
        if later - day > pause and tail < SPARSE * usual_rows * (last - day):
            last = day
            tail = 0
    return last
