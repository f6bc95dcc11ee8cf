"""The timeline of two periods: the days, or other ticks, into which their rows fall."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sqlmine.base import naming
from sqlmine.base.arrays import Floats
from sqlmine.base.values import ValueType
from sqlmine.columns import shapes
from sqlmine.columns.profiling import Profile
from sqlmine.columns.summaries import Summary
from sqlmine.columns.time_axes import DAYS, MONTHS, seconds_sql, written_times
from sqlmine.engines.zones import DAY_SECONDS
from sqlmine.source.snapshot import Field, Snapshot

TICK_SECONDS = {"day": DAY_SECONDS, "hour": 3600, "minute": 60}
FEWEST_TICKS = 3
"""Moments are counted in the longest unit of which they span more than so many."""
LAST_TICK = 1e10
"""Any later one, such as an infinite date, is no tick."""
LEAST_UNIX_TIME = 10**8


@dataclass(frozen=True)
class Timeline:
    """Gives each row a *tick*: a number for its day, or for whatever else its time is counted in."""

    reads: tuple[Field, ...]
    noun: str
    """What one tick is, such as `day`."""
    sql: Callable[[Snapshot], str]
    """A row's tick, over a snapshot's `origin`."""
    days: Callable[[Floats], Floats] | None = None
    """Turns ticks into days since 1970, if they are dates."""

    def tick(self, snapshot: Snapshot) -> Field:
        """The tick as an expression over the fields that it `reads`, in the snapshot's dialect."""
        sql = self.sql(snapshot.held_in(snapshot.engine, snapshot.origin))
        return Field(self.noun, ValueType.DOUBLE, f"CASE WHEN ABS({sql}) < {LAST_TICK:.0f} THEN {sql} END")


def timeline_of(profile: Profile) -> Timeline | None:
    """The timeline that the periods are defined on, unless each is one tick of it; or else any other."""
    extended, defining = profile.extended, set(profile.target_reads)
    measured = extended.inputs(extended.automatic) - defining
    hidden = {*profile.snapshot.withheld, *measured, *profile.mixed}
    columns = [
        column
        for column in profile.columns.values()
        if column.name not in hidden and column.present and not naming.names_birth(column.name)
    ]

    def rank(timeline: Timeline) -> tuple[bool, bool, bool]:
        names = [field.name for field in timeline.reads]
        has_more_ticks = any(profile.columns[name].groups > 2 for name in names)
        return has_more_ticks, not defining.isdisjoint(names), timeline.days is not None

    def has_ticks(timeline: Timeline) -> bool:
        return any(profile.columns[field.name].groups > 1 for field in timeline.reads)

    return max(filter(has_ticks, _timelines(profile, columns)), key=rank, default=None)


def _timelines(profile: Profile, columns: Sequence[Summary]) -> Iterator[Timeline]:
    surely_time = {name for axis in profile.times if axis.is_surely_time for name in axis.reads}
    surely_time.update(profile.target_reads)
    for column in columns:
        if column.name in surely_time and shapes.is_time(column):
            yield _of_moments(column)
    for written in written_times(profile.snapshot, columns, with_constant=True):
        if written.is_surely_time:
            read = [profile.columns[name] for name in written.reads]
            has_days = len(written.parts) >= 3 and written.parts[0] != "0"
            noun = ("year", "month", "day")[min(len(written.parts), 3) - 1]
            fields = tuple(column.field for column in read)
            yield Timeline(fields, noun, partial(_written_sql, read), _written_days if has_days else None)
    for column in columns:
        if (
            shapes.is_whole(column)
            and column.is_listed
            and not shapes.is_time(column)
            and _counts_time(profile, column)
        ):
            noun = naming.words(column.name)[-1]
            yield Timeline((column.field,), noun, partial(_number_sql, column.field))


def _counts_time(profile: Profile, column: Summary) -> bool:
    """Whether whole numbers say when a row came about, as `week` does, and not how long it took."""
    if column.name in profile.target_reads:
        return naming.names_time(column.name) or naming.names_clock(column.name)
    is_duration = naming.words(column.name)[-1:] == ["time"]
    return naming.names_time(column.name) and not is_duration and shapes.is_dense(column)


def _of_moments(column: Summary) -> Timeline:
    """The timeline of a date or time, which may be an integer such as 20240630, or a Unix time."""
    assert column.extent is not None
    field = column.field
    first, last = (end.position for end in column.extent)
    if field.type is ValueType.INTEGER and last < LEAST_UNIX_TIME:
        return Timeline((field,), "day", partial(_number_sql, field), _spelt_days)
    per_second = 1000 if field.type is ValueType.INTEGER and last > LAST_TICK else 1
    span = (last - first) / per_second
    noun = next((noun for noun, seconds in TICK_SECONDS.items() if span > FEWEST_TICKS * seconds), "minute")
    if field.type is ValueType.DATE:
        noun = "day"

    def sql(snapshot: Snapshot) -> str:
        dialect = snapshot.engine.dialect
        length = dialect.double(TICK_SECONDS[noun] * per_second)
        if noun == "day" and field.type.is_moment:
            return (
                f"{dialect.position(dialect.day(snapshot.expressions[field.sql]), ValueType.DATE)} / {length}"
            )
        return dialect.floor(f"{snapshot.number_sql(field)} / {length}")

    return Timeline((field,), noun, sql, np.asarray if noun == "day" else None)


def _number_sql(field: Field, snapshot: Snapshot) -> str:
    return snapshot.number_sql(field)


def _written_sql(columns: Sequence[Summary], snapshot: Snapshot) -> str:
    """The days of a time that is written as text or in parts, with 31 in each month."""
    written = next(written_times(snapshot, columns, with_constant=True))
    return f"({seconds_sql(written.parts[:3])}) / {DAY_SECONDS}"


def _written_days(ticks: Floats) -> Floats:
    months, day = np.divmod(ticks, len(DAYS))
    return _days(months, day)


def _spelt_days(ticks: Floats) -> Floats:
    return _days(ticks // 10_000 * len(MONTHS) + ticks // 100 % 100 - 1, ticks % 100 - 1)


def _days(months: Floats, day: Floats) -> Floats:
    """Days since 1970, from months since the year 0 and days since the month began."""
    starts = (months - 1970 * len(MONTHS)).astype(np.int64).astype("datetime64[M]")
    days: Floats = starts.astype("datetime64[D]").astype(float) + day
    return days
