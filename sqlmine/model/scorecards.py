"""A scorecard, and its stored rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

from sqlmine.base.text import number_text, with_unit
from sqlmine.base.values import ValueType
from sqlmine.columns.scales import Scale
from sqlmine.engines import Dialect, dialect_named
from sqlmine.model.conditions import (
    TEST_COLUMNS,
    Columns,
    Condition,
    condition_records,
    conjunction,
    read_conditions,
)
from sqlmine.model.lines import Average, Line, Slope
from sqlmine.model.predictors import Predictor
from sqlmine.model.storage import Storage, StoredRows, stored
from sqlmine.model.tables import FLAG, INTEGER, NUMBER, TEXT, Decoded, Record, Table, grouped

TOTAL = "total points"
"""What the conditions of the bands call a row's points."""
LINES = Table(
    "sqlmine_lines",
    line=INTEGER,
    line_text=TEXT,
    points=NUMBER,
    condition_sql=TEXT,
    points_sql=TEXT,
    slope_column=TEXT.of("slope.column"),
    low=NUMBER.of("slope.low"),
    high=NUMBER.of("slope.high"),
    anchor=NUMBER.of("slope.anchor"),
    support=INTEGER,
    importance=NUMBER,
)
LINE_CONDITIONS = Table("sqlmine_line_conditions", line=INTEGER, **TEST_COLUMNS)
LINE_AVERAGES = Table(
    "sqlmine_line_averages",
    line=INTEGER,
    ordinal=INTEGER,
    column_name=TEXT,
    factor=NUMBER,
    null_is_known=FLAG,
    known_value=TEXT,
)


def _line_records(lines: Sequence[Line], model: "Scorecard") -> Iterator[Record]:
    dialect = dialect_named(model.dialect)
    columns = model.own_columns(dialect)
    for number, line in enumerate(lines):
        yield LINES.record(
            line,
            line=number,
            line_text=model.line_in_words(line),
            condition_sql=conjunction(line.conditions, dialect, columns),
            points_sql=line.sql(dialect, columns),
        )


def _condition_records(lines: Sequence[Line], _: object) -> Iterator[Record]:
    for number, line in enumerate(lines):
        yield from condition_records(LINE_CONDITIONS, line.conditions, line=number)


def _average_records(lines: Sequence[Line], _: object) -> Iterator[Record]:
    """A row for each known category, or one without a value if any value is known."""
    for number, line in enumerate(lines):
        known = (
            (name, value) for name, average in line.averages.items() for value in average.values or [None]
        )
        for ordinal, (name, value) in enumerate(known, 1):
            yield LINE_AVERAGES.record(
                line.averages[name], line=number, ordinal=ordinal, column_name=name, known_value=value
            )


def _read_averages(rows: Sequence[Decoded]) -> dict[str, Average]:
    averages = {}
    for name, column_rows in grouped(rows, "column_name").items():
        values = tuple(row["known_value"] for row in column_rows if row["known_value"] is not None)
        averages[name] = column_rows[0].build(Average, values=values or None)
    return averages


def _read_lines(stored_rows: StoredRows) -> tuple[Line, ...]:
    tests = stored_rows.groups(LINE_CONDITIONS, "line")
    averages = stored_rows.groups(LINE_AVERAGES, "line")
    return tuple(
        row.build(
            Line,
            conditions=tuple(read_conditions(tests[row["line"]], stored_rows.value("scales"))),
            slope=row.build(Slope, "slope") if row["slope_column"] else None,
            averages=_read_averages(averages[row["line"]]),
        )
        for row in stored_rows.rows(LINES)
    )


def bands_between(ends: Sequence[float]) -> list[tuple[Condition, ...]]:
    """The conditions on the points of one more band than there are ends."""
    bounds = pairwise([None, *map(number_text, ends), None])
    return [(Condition(TOTAL, ValueType.DECIMAL, False, *band_ends),) if ends else () for band_ends in bounds]


@dataclass(frozen=True, kw_only=True, repr=False)
class Scorecard(Predictor):
    """Lines whose points add up to a row's prediction.

    Its rules are bands of the points. They count the rows, and hold an amount's margins.
    """

    kind = "scorecard"
    main_table = LINES

    lines: tuple[Line, ...] = stored(
        Storage(
            _read_lines,
            {LINES: _line_records, LINE_CONDITIONS: _condition_records, LINE_AVERAGES: _average_records},
        )
    )
    """The lines, of which the first is the base."""

    @property
    def leaves(self) -> int:
        return len(self.lines) - 1

    @property
    def points_class(self) -> int:
        """The class that points speak for, whichever is later named as positive."""
        return self.classes.index(self.settings["points_for"])

    @property
    def threshold(self) -> float:
        """The points above which `points_class` is predicted."""
        return float(self.settings.get("threshold", 0))

    @property
    def is_never_negative(self) -> bool:
        """Whether an amount that adds up to less than 0 counts as 0."""
        return bool(self.settings.get("never_negative"))

    @property
    def conditions(self) -> list[Condition]:
        return [condition for line in self.lines for condition in line.conditions]

    @cached_property
    def tested_columns(self) -> dict[str, ValueType]:
        return {name: self.column(name).type for line in self.lines for name in line.columns}

    def points_sql(self, dialect: Dialect, columns: Columns) -> str:
        """The SQL of a row's total points."""
        return "(" + "\n  + ".join(line.sql(dialect, columns) for line in self.lines) + ")"

    def amount_sql(self, dialect: Dialect, points: str) -> str:
        """The SQL of the amount that some points predict."""
        return dialect.greatest([points, dialect.double(0)]) if self.is_never_negative else points

    def band_sql(self, dialect: Dialect, points: str) -> str:
        """The number of the band of some points."""
        ends = (dialect.double(float(band.conditions[0].at_most or 0)) for band in self.rules[:-1])
        arms = "".join(f" WHEN {points} <= {end} THEN {number}" for number, end in enumerate(ends, 1))
        return f"CASE{arms} ELSE {len(self.rules)} END" if arms else "1"

    def condition_sql(self, conditions: Sequence[Condition], dialect: Dialect) -> str:
        """The SQL for the rows whose points meet a band's conditions."""
        points = self.points_sql(dialect, self.own_columns(dialect))
        return conjunction(conditions, dialect, {TOTAL: (points, ValueType.INTEGER)})

    def line_in_words(self, line: Line) -> str:
        """What a line gives its points for, as a phrase."""
        condition = self.in_words(line.conditions) if line.conditions else ""
        slope = line.slope
        if slope is None:
            return condition or "base"
        low, high, anchor = (
            with_unit(number_text(number), self.units.get(slope.column))
            for number in (slope.low, slope.high, slope.anchor)
        )
        if slope.counts_down:
            words = f"each unit of {slope.column} below {high}, down to {low}"
        else:
            words = f"each unit of {slope.column} above {anchor}, up to {high}"
            if slope.anchor != slope.low:
                words += f" (the opposite below, down to {low})"
        return f"{words}, if {condition}" if condition else words

    def with_scale(self, name: str, scale: Scale) -> Self:
        def changed(line: Line) -> Line:
            conditions = (
                replace(test, scale=scale) if test.column == name else test for test in line.conditions
            )
            slope = line.slope
            if slope and slope.column == name:
                slope = replace(slope, scale=scale)
            return replace(line, conditions=tuple(conditions), slope=slope)

        return replace(self, lines=tuple(map(changed, self.lines)))
