"""A scorecard's lines: what each adds to a row's points, as SQL."""

from dataclasses import dataclass, field

from sqlmine.engines import Dialect
from sqlmine.engines.dialect import clipped
from sqlmine.results.columns import Scale
from sqlmine.results.conditions import Columns, Condition, conjunction

DOUBLING_POINTS = 20
"""For classes, 0 points are even odds, and so many more double them."""
MOST_POINTS = 1000
"""Beyond these a probability is as good as 0 or 1, and its power might overflow."""


def probability_at(points: float) -> float:
    return float(1 / (1 + 2 ** (min(-points, MOST_POINTS) / DOUBLING_POINTS)))


def probability_sql(dialect: Dialect, points: str) -> str:
    bounded = clipped(points, str(-MOST_POINTS), str(MOST_POINTS))
    return f"1 / (1 + POWER({dialect.double(2)}, {bounded} / {dialect.double(-DOUBLING_POINTS)}))"


@dataclass(frozen=True)
class Slope:
    """A column's number, clipped from `low` to `high`, less `anchor`. NULL counts as the anchor.

    If the anchor is `high`, the sign is turned, so that it counts the units below that.
    """

    column: str
    low: float
    high: float
    anchor: float
    scale: Scale | None = field(default=None, hash=False, repr=False)
    """For new rows that have words or ranges in the column."""

    @property
    def counts_down(self) -> bool:
        return self.anchor == self.high

    def at(self, number: float) -> float:
        units = min(max(number, self.low), self.high) - self.anchor
        return -units if self.counts_down else units

    def sql(self, dialect: Dialect, columns: Columns) -> str:
        low, high, anchor = map(dialect.double, (self.low, self.high, self.anchor))
        number = clipped(self._number(dialect, columns), low, high)
        return f"COALESCE({f'{anchor} - {number}' if self.counts_down else f'{number} - {anchor}'}, 0)"

    def _number(self, dialect: Dialect, columns: Columns) -> str:
        column, kind = columns[self.column]
        if kind.is_number:
            return dialect.position(dialect.value(column, kind), kind)
        return self.scale.point_sql(dialect, column) if self.scale else dialect.number_in(column)


@dataclass(frozen=True)
class Line:
    """A row that meets the conditions gets the points; with a slope, for each unit of that."""

    conditions: tuple[Condition, ...]
    slope: Slope | None
    points: float
    importance: float = 0.0
    """Its share of the lines' standard deviations over the training rows."""
    support: int = 0
    """The training rows to which it adds anything."""

    @property
    def columns(self) -> list[str]:
        return list(
            dict.fromkeys(
                [*([self.slope.column] if self.slope else []), *(one.column for one in self.conditions)]
            )
        )

    def sql(self, dialect: Dialect, columns: Columns) -> str:
        points = dialect.double(self.points)
        points = f"{points} * {self.slope.sql(dialect, columns)}" if self.slope else points
        if not self.conditions:
            return points
        return f"CASE WHEN {conjunction(self.conditions, dialect, columns)} THEN {points} ELSE 0 END"
