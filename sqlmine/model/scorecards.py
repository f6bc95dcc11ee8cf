"""A scorecard: lines whose points add up to a row's prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any, Self

from sqlmine.base.text import number_text
from sqlmine.base.values import ValueType
from sqlmine.columns.scales import Scale
from sqlmine.engines import Dialect
from sqlmine.model.blocks import Block
from sqlmine.model.conditions import Columns, Condition, conjunction, rescaled
from sqlmine.model.lines import Line
from sqlmine.model.links import PointsLink
from sqlmine.model.reasons import Reasons
from sqlmine.model.structure import Answered, Structure, Unscored
from sqlmine.objectives.objective import Predicted
from sqlmine.source.tables import OWN_PREFIX, free_name


def bands_between(ends: Sequence[float], banded: str) -> list[tuple[Condition, ...]]:
    """The conditions of one more band than there are ends, on what a link calls `banded`."""
    bounds = pairwise([None, *map(number_text, ends), None])
    return [(Condition(banded, ValueType.DECIMAL, False, *band),) if ends else () for band in bounds]


@dataclass(frozen=True)
class Scorecard(Structure):
    """A sum of lines. Its rules are bands of the points, which count rows and hold an amount's margins."""

    lines: tuple[Line, ...]
    """The lines, of which the first is the base."""
    link: PointsLink

    kind = "scorecard"

    @property
    def size(self) -> int:
        return len(self.lines) - 1

    @property
    def has_blocks(self) -> bool:
        """Whether its lines come column by column, each with its mean. Those stored in format 8 do not."""
        return self.lines[0].mean_points is not None

    @property
    def blocks(self) -> list[Block]:
        """Its lines apart from the base, by the columns that they read; or else each by itself."""
        if not self.has_blocks:
            return [Block((line,)) for line in self.lines[1:]]
        return [Block(tuple(block)) for _, block in groupby(self.lines[1:], lambda line: line.columns)]

    @property
    def conditions(self) -> list[Condition]:
        return [condition for line in self.lines for condition in line.conditions]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for line in self.lines for name in line.columns))

    def with_scale(self, name: str, scale: Scale) -> Self:
        def changed(line: Line) -> Line:
            slope = line.slope
            if slope and slope.column == name:
                slope = replace(slope, scale=scale)
            return replace(line, conditions=rescaled(line.conditions, name, scale), slope=slope)

        return replace(self, lines=tuple(map(changed, self.lines)))

    def points_sql(self, dialect: Dialect, columns: Columns) -> str:
        """The SQL of a row's total points."""
        return "(" + "\n  + ".join(line.sql(dialect, columns) for line in self.lines) + ")"

    def band_sql(self, dialect: Dialect, points: str) -> str:
        """The number of the band of some points."""
        ends = (dialect.double(float(band.conditions[0].at_most or 0)) for band in self.rules[:-1])
        banded = self.link.banded_sql(points, dialect)
        arms = "".join(f" WHEN {banded} <= {end} THEN {number}" for number, end in enumerate(ends, 1))
        return f"CASE{arms} ELSE {len(self.rules)} END" if arms else "1"

    def condition_sql(self, conditions: Sequence[Condition], dialect: Dialect, columns: Columns) -> str:
        """The SQL for the rows whose points meet a band's conditions."""
        banded = self.link.banded_sql(self.points_sql(dialect, columns), dialect)
        return conjunction(conditions, dialect, {self.link.banded: (banded, ValueType.INTEGER)})

    def prediction_sql(self, objective: Predicted[Any], dialect: Dialect, columns: Columns) -> str:
        return self.link.prediction_sql(self.points_sql(dialect, columns), dialect)

    def further_sql(self, label: int, dialect: Dialect, columns: Columns) -> dict[str, str]:
        points = self.points_sql(dialect, columns)
        return {**self.link.further_sql(points, label, dialect), "points": points}

    def answer_names(self, objective: Predicted[Any]) -> tuple[str, ...]:
        return self.link.answer_names

    def answered(self, objective: Predicted[Any], rows: Unscored) -> Answered:
        dialect = rows.dialect
        points = dialect.quote(free_name(f"{OWN_PREFIX}points", rows.names))
        relation = dialect.with_column(rows.query, self.points_sql(dialect, rows.columns), points)
        band = self.band_sql(dialect, points)
        answers = self.link.answers(points, band, self.outcomes, rows.label, dialect)
        if rows.reasons is not None:
            reasons = Reasons(self.lines[0], self.blocks, rows.reasons, self.link.multiplies, dialect)
            relation, reason = reasons.added_to(relation, rows.columns)
            answers.append(reason)
        return Answered(relation, band, answers)
