"""A scorecard's lines: what each adds to a row's points, as SQL."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from sqlmine.columns.scales import Scale
from sqlmine.columns.units import units_sql
from sqlmine.engines import Dialect
from sqlmine.engines.dialect import clipped
from sqlmine.model.conditions import Columns, Condition, conjunction

DOUBLING_POINTS = 20
"""For classes, 0 points are even odds, and so many more double them."""
MOST_POINTS = 1000
"""Beyond these a probability is as good as 0 or 1, and its power might overflow."""


def probability_at(points: float) -> float:
    """The probability that some points stand for."""
    return float(1 / (1 + 2 ** (min(-points, MOST_POINTS) / DOUBLING_POINTS)))


def probability_sql(dialect: Dialect, points: str) -> str:
    """The SQL of the probability that some points stand for."""
    bounded = clipped(points, str(-MOST_POINTS), str(MOST_POINTS))
    return f"1 / (1 + POWER({dialect.double(2)}, {bounded} / {dialect.double(-DOUBLING_POINTS)}))"


@dataclass(frozen=True)
class Average:
    """What a line takes for a column whose value is unlike any in training."""

    factor: float
    """Among the training rows that pass its other tests: the share that pass this one, or a slope's mean."""
    null_is_known: bool = False
    values: tuple[str, ...] | None = None
    """The known categories. None if any value is known."""

    def known(self, test: Condition) -> Condition:
        """The condition that the tested column has a known value."""
        return Condition(test.column, test.type, self.null_is_known, among=self.values, scale=test.scale)

    def factor_sql(self, test: Condition, dialect: Dialect, columns: Columns) -> str:
        """SQL that is 1 for a known value that passes, 0 for one that fails, and else the average."""
        if self.values and test.among is None:
            passing = tuple(value for value in self.values if value not in test.excluded)
            test = replace(test, among=passing, excluded=(), remaining=())
        return (
            f"CASE WHEN {test.sql(dialect, columns)} THEN 1 WHEN {self.known(test).sql(dialect, columns)}"
            f" THEN 0 ELSE {dialect.double(self.factor)} END"
        )


@dataclass(frozen=True)
class Slope:
    """A column's units (see `columns.units`), clipped from `low` to `high`, less `anchor`.

    If the anchor is `high`, the sign is turned, so that it counts the units below that.
    """

    column: str
    low: float
    high: float
    anchor: float
    per: float = 1.0
    """For how many units a card shows the points."""
    scale: Scale | None = field(default=None, hash=False, repr=False)
    """The scale of any words or ranges in the column."""

    @property
    def counts_down(self) -> bool:
        """Whether it counts the units below its anchor, not those above."""
        return self.anchor == self.high

    @property
    def counts_both_ways(self) -> bool:
        """Whether its anchor lies between its ends."""
        return self.low < self.anchor < self.high

    def at(self, number: float) -> float:
        """The units that a number counts for."""
        units = min(max(number, self.low), self.high) - self.anchor
        return -units if self.counts_down else units

    def sql(self, dialect: Dialect, columns: Columns, if_null: float = 0.0) -> str:
        """The SQL of the units that a row counts for, which are `if_null` if it has no number."""
        low, high, anchor = map(dialect.double, (self.low, self.high, self.anchor))
        number = clipped(self.number_sql(dialect, columns), low, high)
        units = f"{anchor} - {number}" if self.counts_down else f"{number} - {anchor}"
        return f"COALESCE({units}, {dialect.double(if_null) if if_null else 0})"

    def number_sql(self, dialect: Dialect, columns: Columns) -> str:
        """The SQL of the number that the column holds, or that its text stands for."""
        return units_sql(dialect, *columns[self.column], self.scale)


@dataclass(frozen=True)
class Line:
    """A line of a scorecard.

    A row that meets the conditions gets the points; with a slope, for each unit of that.
    """

    conditions: tuple[Condition, ...]
    slope: Slope | None
    points: float
    importance: float = 0.0
    """Its share of the blocks' standard deviations over the training rows."""
    support: int = 0
    """The training rows to which it adds anything."""
    averages: Mapping[str, Average] = field(default_factory=dict, hash=False)
    """An average for each of its columns in which a new row may have a value that is not known."""
    mean_points: float | None = None
    """What it adds to a training row on average. A card that was stored without this has no blocks."""

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it reads, the slope's first."""
        names = [self.slope.column] if self.slope else []
        names += [condition.column for condition in self.conditions]
        return list(dict.fromkeys(names))

    @property
    def shown_points(self) -> float:
        """Its points as a card shows them: on a slope, those for `per` units."""
        return self.points * (self.slope.per if self.slope else 1)

    def slope_on(self, column: str) -> Slope | None:
        """Its slope, if it has one on this column."""
        return self.slope if self.slope and self.slope.column == column else None

    @property
    def averaged_tests(self) -> list[Condition]:
        """The tests that an unknown value passes in part. One on the slope's column is for sentinels."""
        return [
            test
            for test in self.conditions
            if test.column in self.averages and not self.slope_on(test.column)
        ]

    def sql(self, dialect: Dialect, columns: Columns) -> str:
        """The SQL of the points that it adds to a row."""
        factors = [dialect.double(self.points)]
        if self.slope:
            average = self.averages.get(self.slope.column)
            factors.append(self.slope.sql(dialect, columns, average.factor if average else 0.0))
        averaged = self.averaged_tests
        factors += [self.averages[test.column].factor_sql(test, dialect, columns) for test in averaged]
        points = " * ".join(factors)
        others = [test for test in self.conditions if test not in averaged]
        if not others:
            return points
        return f"CASE WHEN {conjunction(others, dialect, columns)} THEN {points} ELSE 0 END"

    def known_sql(self, dialect: Dialect, columns: Columns) -> str:
        """The condition that it takes no average for a row."""
        averaged = self.averaged_tests
        known = conjunction([self.averages[test.column].known(test) for test in averaged], dialect, columns)
        if self.slope and self.slope.column in self.averages:
            return f"{known} AND {self.slope.number_sql(dialect, columns)} IS NOT NULL"
        return known
