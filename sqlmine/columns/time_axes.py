"""The time axis, however it is written: typed, as text, as parts of a date, or as the rows' order."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple, Self

from sqlmine.base import naming
from sqlmine.base.values import ValueType
from sqlmine.columns import shapes
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.grouping import Grouping
from sqlmine.columns.summaries import Sample, Summary, Value, outlines
from sqlmine.engines import Dialect
from sqlmine.engines.duckdb import DuckDBWorkspace
from sqlmine.engines.zones import DAY_SECONDS
from sqlmine.source.snapshot import Field, Snapshot

STEPS = 1000
"""An axis has at most about so many steps, or one for each day."""
YEARS, SHORT_YEARS = range(1800, 2201), range(50, 100)
MONTHS, DAYS = range(1, 13), range(1, 32)
ISO_PARTS = ((1, 4), (6, 2), (9, 2), (12, 2), (15, 2))
"""Where the year, month, day, hour and minute start in ISO text, and their lengths."""
ROW_ORDER = "row order"
WANDERING_COLUMNS = 2
"""The order of the rows stands for time if this many measurements wander along it."""


@dataclass(frozen=True)
class TimeAxis:
    """Something that may order the rows in time."""

    column: Summary
    """A column of the source, or a field of the snapshot that is made from some."""
    reads: tuple[str, ...]
    """The names of the source's columns that it is made from."""
    is_surely_time: bool
    """If not, it may be a trait, as a date of birth is, or a rank."""

    @classmethod
    def stated(cls, column: Summary) -> Self:
        """The axis of a column that the user calls time."""
        return cls(column, (column.name,), is_surely_time=True)

    @property
    def name(self) -> str:
        """Its name, as the user reads it."""
        return self.column.name

    def steps(self, dialect: Dialect) -> Grouping | None:
        """The grouping by a row's step along it: whole days, unless those would be few."""
        is_long = self._counts_seconds and 10 * _span(self.column) >= STEPS * DAY_SECONDS
        return ranges_of(dialect, self.column, DAY_SECONDS if is_long else _span(self.column) / STEPS)

    def day(self, dialect: Dialect) -> Grouping | None:
        """The grouping by a row's day, if it has one."""
        column = self.column
        if not column.type.is_moment:
            return None
        name = column.name if column.type is ValueType.DATE else f"day of {column.name}"
        return Grouping(
            Field(name, ValueType.DATE, dialect.day(column.field.sql)), (column.field,), self._days
        )

    def text(self, moment: Value) -> str:
        """One of its values, as the user reads it."""
        return moment.text

    @property
    def _counts_seconds(self) -> bool:
        return self.column.type.is_moment

    @property
    def _days(self) -> int:
        # A date such as 9999-12-31 stretches the span, but hardly adds days.
        return int(min(self.column.groups, 100 * 365, _span(self.column) / DAY_SECONDS + 1))


@dataclass(frozen=True)
class Calendar(TimeAxis):
    """An axis that is made from a year, a month and so on. It counts seconds, with 31 days a month."""

    parts: int = 3
    """How many of the year, month, day, hour and minute it has."""

    def day(self, dialect: Dialect) -> Grouping | None:
        if self.parts == 2 and not self.is_surely_time:
            return None  # the two numbers may have nothing to do with each other
        field = self.column.field
        name = self.name if self.parts <= 3 else f"day of {self.name}"
        sql = dialect.floor(f"{field.sql} / {DAY_SECONDS}")
        return Grouping(Field(name, ValueType.INTEGER, sql), (field,), self._days)

    def text(self, moment: Value) -> str:
        months, day = divmod(int(moment.position) // DAY_SECONDS, len(DAYS))
        year, month = divmod(months, len(MONTHS))
        return "-".join([f"{year}", f"{month + 1:02}", f"{day + 1:02}"][: self.parts]).removeprefix("0-")

    @property
    def _counts_seconds(self) -> bool:
        return True


def time_axes(
    snapshot: Snapshot, columns: Sequence[Summary], sample: Sample
) -> tuple[Snapshot, list[TimeAxis]]:
    """The snapshot with any fields that its time axes need, and those axes, the likeliest first."""
    columns = [column for column in columns if column.present and not naming.names_birth(column.name)]
    axes = [
        TimeAxis(column, (column.name,), naming.names_time(column.name) or _is_evenly_spaced(column))
        for column in columns
        if shapes.is_time(column)
    ]
    readable = [column for column in columns if column.name not in snapshot.withheld]
    for place, written in enumerate(list(written_times(snapshot, readable))):
        field = Field(written.name, ValueType.DOUBLE, f"calendar{place}")
        snapshot = snapshot.adding({field: seconds_sql(written.parts)})
        column = outlines(snapshot, [field])[field]
        axes.append(Calendar(column, written.reads, written.is_surely_time, len(written.parts)))
    axes += (
        TimeAxis(column, (column.name,), naming.names_time(column.name))
        for column in columns
        if shapes.numbers_rows(column) and not shapes.is_time(column)
    )
    wandering = sum(sample.wanders(column.field) for column in filter(shapes.has_many_numbers, columns))
    has_time = any(axis.is_surely_time for axis in axes)
    if wandering >= WANDERING_COLUMNS and not has_time and isinstance(snapshot.engine, DuckDBWorkspace):
        field = Field(ROW_ORDER, ValueType.INTEGER, "row_order")
        snapshot = snapshot.adding({field: "ROW_NUMBER() OVER ()"})
        axes.append(TimeAxis(outlines(snapshot, [field])[field], (), is_surely_time=True))
    return snapshot, [axis for axis in axes if 0 < _span(axis.column) < math.inf]


def ranges_of(dialect: Dialect, column: Summary, width: float) -> Grouping | None:
    """The grouping by ranges of one width, or None if the column's span is 0 or infinite."""
    if not (column.extent and 0 < _span(column) < math.inf):
        return None
    position = dialect.position(column.field.sql, column.type)
    low = dialect.double(column.extent[0].position)
    step = dialect.floor(f"({position} - {low}) / {dialect.double(width)}")
    return Grouping(
        replace(column.field, type=ValueType.INTEGER, sql=step),
        (column.field,),
        int(_span(column) / width) + 1,
    )


def few_ranges(dialect: Dialect, column: Summary) -> Grouping | None:
    """The grouping by FEWEST_GROUPS ranges of one width."""
    return ranges_of(dialect, column, _span(column) / FEWEST_GROUPS)


def _span(column: Summary) -> float:
    return column.extent[1].position - column.extent[0].position if column.extent else 0.0


def _is_evenly_spaced(column: Summary) -> bool:
    """Whether moments come at one interval, as those of a series do. Months differ a little in length."""
    if not (column.is_listed and len(column.values) > 2):
        return column.type is ValueType.DATE and _span(column) <= column.present * DAY_SECONDS
    gaps = sorted(later.position - earlier.position for earlier, later in pairwise(column.values))
    return gaps[len(gaps) // 2] >= shapes.SERIAL_DENSITY * _span(column) / len(gaps)


class WrittenTime(NamedTuple):
    """A time that is not typed as one."""

    reads: tuple[str, ...]
    parts: Sequence[str]
    """The SQL of its year, and of its month, day, hour and minute as far as it has them."""
    is_surely_time: bool

    @property
    def name(self) -> str:
        *first, last = self.reads
        return f"{', '.join(first)} and {last}" if first else last


def written_times(
    snapshot: Snapshot, columns: Sequence[Summary], *, with_constant: bool = False
) -> Iterator[WrittenTime]:
    """The times that some columns hold as text, or as a year, a month and a day.

    `with_constant`, a part counts even if all the rows have one value of it.
    """
    yield from _times_as_text(snapshot, columns)
    yield from _parts_of_date(snapshot, columns, with_constant)


def _times_as_text(snapshot: Snapshot, columns: Sequence[Summary]) -> Iterator[WrittenTime]:
    dialect = snapshot.engine.dialect
    for column in filter(shapes.is_time_as_text, columns):
        text = f"TRIM({dialect.text(snapshot.expressions[column.field.sql])})"
        places = _places_of_parts([value.text.strip() for value in column.values])
        parts = [dialect.number_in(f"SUBSTR({text}, {start}, {size})") for start, size in places]
        yield WrittenTime((column.name,), parts, is_surely_time=True)


def _places_of_parts(texts: Sequence[str]) -> list[tuple[int, int]]:
    """Where the year, the month and any further parts start in these texts, and their lengths."""
    iso = [text for text in texts if re.fullmatch(shapes.ISO_MOMENT, text)]
    year_last = [text for text in texts if re.fullmatch(shapes.YEAR_LAST_DATE, text)]
    if len(iso) >= len(year_last):
        length = min(map(len, iso))
        return [(start, size) for start, size in ISO_PARTS if start + size - 1 <= length]
    # The day is the part that passes 12. Where neither does, it may be the first of every month.
    first, second = (max(int(text[start : start + 2]) for text in year_last) for start in (0, 3))
    is_day_first = first not in MONTHS or (second in MONTHS and first < second)
    return [(7, 4), (4, 2), (1, 2)] if is_day_first else [(7, 4), (1, 2), (4, 2)]


def _parts_of_date(
    snapshot: Snapshot, columns: Sequence[Summary], with_constant: bool
) -> Iterator[WrittenTime]:
    """The time that columns for the year, month and day give. Without a year, both others must be named."""
    numbers = [
        column for column in columns if shapes.is_whole(column) and (column.groups > 1 or with_constant)
    ]
    named = [column for column in numbers if naming.names_part_of_date(column.name)]
    year = _part(named, "year", YEARS) or _part(named, "year", SHORT_YEARS)
    is_surely_time = year is not None
    year = year or _part(numbers, "year", YEARS)
    # Only beside a year that has no telling name may any column of 1 to 12 be the month.
    others = numbers if year and not is_surely_time else named
    month = _part(others, "month", MONTHS)
    day = _part([column for column in others if column is not month], "day", DAYS) if month else None
    if year or day:
        found = [column for column in (year, month, day) if column]
        parts = [snapshot.number_sql(column.field) for column in found]
        names = tuple(column.name for column in found)
        yield WrittenTime(names, parts if year else ["0", *parts], is_surely_time)


def _part(columns: Sequence[Summary], word: str, values: range) -> Summary | None:
    """The column of a part of a date: one that is named so, or else one whose values look like it."""
    within = [
        column
        for column in columns
        if column.extent and all(int(end.position) in values for end in column.extent)
    ]
    named = (column for column in within if naming.names_part_of_date(column.name) == word)
    alike = (
        column
        for column in within
        if column.distinct == len(values) or (values is YEARS and shapes.is_dense(column))
    )
    return next(chain(named, alike), None)


def seconds_sql(parts: Sequence[str]) -> str:
    """A `Calendar`'s value, from the SQL of a year and of any further parts."""
    firsts = (0, 1, 1, 0, 0)
    seconds = (len(MONTHS) * len(DAYS) * DAY_SECONDS, len(DAYS) * DAY_SECONDS, DAY_SECONDS, 3600, 60)
    return " + ".join(
        f"({part} - {first}) * {unit}.0" for part, first, unit in zip(parts, firsts, seconds, strict=False)
    )
