"""A scorecard's blocks: the lines that read the same columns."""

from dataclasses import dataclass

from sqlmine.engines import Dialect
from sqlmine.model.conditions import Columns
from sqlmine.model.lines import Line


@dataclass(frozen=True)
class Block:
    """The lines of one column, or of one pair of columns."""

    lines: tuple[Line, ...]

    @property
    def columns(self) -> list[str]:
        """The names of the columns that it reads."""
        return self.lines[0].columns

    @property
    def mean_points(self) -> float:
        """What it adds to the average training row."""
        return sum(line.mean_points or 0 for line in self.lines)

    @property
    def reach(self) -> float:
        """A bound on how far its points lie from their mean."""
        ends = (
            abs(line.points) * (line.slope.high - line.slope.low if line.slope else 1) for line in self.lines
        )
        return sum(ends) + abs(self.mean_points)

    def deviation_sql(self, dialect: Dialect, columns: Columns) -> str:
        """The SQL of the points that it adds to a row, beyond their mean."""
        points = [line.sql(dialect, columns) for line in self.lines]
        return f"({' + '.join([*points, f'({dialect.double(-self.mean_points)})'])})"
