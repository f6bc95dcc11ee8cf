"""A backtest's columns that look past the cutoff, only so that other columns which do can be found."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice, pairwise
from typing import NamedTuple, Self

from sqlmine.source.backtest import Calendar
from sqlmine.source.derived.measures import Function, Measure
from sqlmine.source.tables import OWN_PREFIX

PROBE = f"{OWN_PREFIX}probe_"
FIRST = f"{PROBE}first"
"""The days from the first event to the cutoff."""
LAST_YEAR = f"{PROBE}last_year"
A_YEAR_AGO = f"{PROBE}a_year_ago"
"""The events of the data's last year, and those in the latest of the windows a year earlier."""
YEAR = 365
WINDOWS = 8
SHORTEST_WINDOW = 0.02
WINDOWS_REACH = 0.75
"""The windows that count events: how many, and the last one and all as shares of the data's days."""
TRAILING_DAYS = (YEAR, 90)
TRAILING_MEASURES = 3
"""The periods from which a tier is usually recomputed, and how many counts and totals are taken over each."""


class Trailing(NamedTuple):
    """The names of a count or total over the data's last days, and over as many that end half as long ago."""

    latest: str
    earlier: str
    days: int


@dataclass(frozen=True)
class Probes:
    """The probing columns of one table of events."""

    end: str
    """The last day of the data."""
    counts: Mapping[str, tuple[int, int]]
    """Each counts the events from so many days before `end` up to so many. The latest comes first."""
    totals: Mapping[str, str]
    """For each count, total or span up to the cutoff, the same over all time."""
    trailing: tuple[Trailing, ...]
    from_cutoff: Mapping[str, Measure]
    from_end: Mapping[str, Measure]
    """The measures that are taken from each cutoff, and those that are the same at all."""

    @classmethod
    def of(cls, features: Mapping[str, Measure], calendar: Calendar, last_cutoff: date, horizon: int) -> Self:
        """The probes for a table that has these features."""
        summing = (Function.COUNT, Function.TOTAL, Function.SPAN)
        so_far = {
            name: replace(measure, known_at=None)
            for name, measure in features.items()
            if measure.function in summing and not measure.days
        }
        totals = {name: f"{PROBE}total_{number}" for number, name in enumerate(so_far)}
        days_left = (calendar.last - last_cutoff).days
        from_cutoff = {totals[name]: replace(measure, offset=-days_left) for name, measure in so_far.items()}
        counts = {
            f"{PROBE}count_{number}": window for number, window in enumerate(_windows(calendar, horizon))
        }
        from_end = {name: _count(*window) for name, window in counts.items()}
        _, latest_days = next(iter(counts.values()))
        from_end |= {LAST_YEAR: _count(0, YEAR), A_YEAR_AGO: _count(YEAR, YEAR + latest_days)}
        trailing = []
        for number, (measure, days) in enumerate(_trailing_measures(so_far, calendar)):
            names = Trailing(f"{PROBE}latest_{number}", f"{PROBE}earlier_{number}", days)
            from_end[names.latest] = replace(measure, days=days)
            from_end[names.earlier] = replace(measure, days=days, offset=days // 2)
            trailing.append(names)
        from_cutoff[FIRST] = Measure(Function.SINCE_FIRST)
        return cls(str(calendar.last), counts, totals, tuple(trailing), from_cutoff, from_end)

    @property
    def names(self) -> list[str]:
        """The names of all the probing columns."""
        return [*self.from_cutoff, *self.from_end]


def _count(latest: int, oldest: int) -> Measure:
    return Measure(Function.COUNT, days=oldest - latest, offset=latest)


def _trailing_measures(so_far: Mapping[str, Measure], calendar: Calendar) -> Iterator[tuple[Measure, int]]:
    sums = (measure for measure in so_far.values() if measure.function is not Function.SPAN)
    for measure in islice(sums, TRAILING_MEASURES):
        yield from ((measure, days) for days in TRAILING_DAYS if days < (calendar.last - calendar.first).days)


def _windows(calendar: Calendar, horizon: int) -> list[tuple[int, int]]:
    """Periods that run back from the last day and grow as they go, as their ends in days before it."""
    days = (calendar.last - calendar.first).days + 1
    shortest = max(min(horizon / 3, SHORTEST_WINDOW * days), 1)
    growth = (WINDOWS_REACH * days / shortest) ** (1 / (WINDOWS - 1))
    return list(pairwise(sorted({0, *(round(shortest * growth**step) for step in range(WINDOWS))})))
