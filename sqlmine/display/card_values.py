"""What a scorecard's lines give for single values of a column. Its charts and its form are made of that."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, time
from functools import cached_property
from typing import NamedTuple

from sqlmine.base.values import ValueType
from sqlmine.columns.units import in_units
from sqlmine.engines.zones import DAY_SECONDS
from sqlmine.model.conditions import Condition
from sqlmine.model.lines import Line
from sqlmine.model.predictors import Predictor

LARGEST = 1e300
LEAST_MARGINS = {ValueType.TIME: 0.1} | {moment: 90.0 for moment in ValueType if moment.is_moment}
"""In days. A model does not remember the range of its dates and times."""


class CaseValue(NamedTuple):
    """A value that a case may have. With no part set, it is missing."""

    text: str | None = None
    position: float | None = None
    """What bounds are compared with. Dates and times count in days."""
    units: float | None = None
    """What a slope counts."""


MISSING = CaseValue()
UNLISTED = CaseValue("\0")
"""A category that no table has."""


@dataclass(frozen=True)
class CardColumn:
    """One of a scorecard's columns, with all the lines that read it."""

    model: Predictor
    name: str
    lines: list[Line]

    @property
    def type(self) -> ValueType:
        """The column's type in training."""
        return self.model.column(self.name).type

    @cached_property
    def tests(self) -> list[Condition]:
        """The lines' tests of the column."""
        return [test for line in self.lines for test in line.conditions if test.column == self.name]

    @cached_property
    def bounds(self) -> list[float]:
        """The positions of the tests' bounds, ascending."""
        return sorted(
            {self.position(bound) for test in self.tests for bound in (test.above, test.at_most) if bound}
        )

    @cached_property
    def knots(self) -> list[float]:
        """The units at which a slope on the column starts or ends, ascending."""
        slopes = filter(None, (line.slope_on(self.name) for line in self.lines))
        return sorted({end for slope in slopes for end in (slope.low, slope.high)})

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The positions between which its usual values lie, with some room in each band at an end."""
        sentinels = {number for test in self.tests for number in self.sentinels(test)}
        unit = DAY_SECONDS if self.type is ValueType.TIME else 1
        blocks = self.model.summaries[self.name].blocks
        tops = [top / unit for top in blocks if top not in sentinels and abs(top) < LARGEST]
        places = [*self.knots, *self.bounds, *tops[:1], *(tops[-2:-1] if len(tops) > 3 else tops[-1:])]
        low, high = min(places, default=0.0), max(places, default=0.0)
        if not self.bounds:
            return low, high
        margin = max((high - low) / 10, LEAST_MARGINS.get(self.type, 0)) or 1
        return low if tops else min(low, self.bounds[0] - margin), max(high, self.bounds[-1] + margin)

    def sentinels(self, test: Condition) -> list[float]:
        """The numbers that a test of a measured column names."""
        return [] if test.scale else list(map(self.position, test.among or test.excluded))

    @property
    def is_measured(self) -> bool:
        """Whether its values lie along an axis: they are numbers, dates or times."""
        if scale := self.model.scales.get(self.name):
            return scale.has_numbers
        return bool(self.bounds or self.knots or self.model.summaries[self.name].blocks)

    @property
    def is_nominal(self) -> bool:
        """Whether its values are categories, so that new rows may bring new ones."""
        return not self.is_measured and self.name not in self.model.scales

    @property
    def is_drawable(self) -> bool:
        """Whether each of its bounds has a position."""
        return all(map(math.isfinite, self.bounds))

    @cached_property
    def named_values(self) -> list[CaseValue]:
        """Its words in their order and any answers off their scale, or its categories from the commonest."""
        if scale := self.model.scales.get(self.name):
            pairs = zip(scale.terms, in_units(scale).terms, strict=True)
            words = [
                CaseValue(placed.term.text, placed.point, counted.point)
                for placed, counted in pairs
                if placed.term.rows
            ]
            return [*words, *map(CaseValue, self.model.column(self.name).off_scale)]
        if self.is_measured:
            return []
        tested = (value for test in self.tests for value in test.among or test.excluded)
        return list(map(CaseValue, dict.fromkeys([*self.model.summaries[self.name].values, *tested])))

    def position(self, bound: str) -> float:
        """The position of a bound or a code. NaN for one that has none, such as an interval."""
        try:
            if self.type.is_moment:
                moment = datetime.fromisoformat(bound)
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / DAY_SECONDS
            if self.type is ValueType.TIME:
                clock = time.fromisoformat(bound)
                return (3600 * clock.hour + 60 * clock.minute + clock.second) / DAY_SECONDS
            return float(bound)
        except ValueError:
            return math.nan

    def own_points(self, value: CaseValue) -> float:
        """What the lines that read no other column give for a value."""
        return sum(line.points * self.factor(line, value) for line in self.lines if len(line.columns) == 1)

    def factor(self, line: Line, value: CaseValue) -> float:
        """What a value multiplies a line's points by: its units on any slope, and whether it passes."""
        average = line.averages.get(self.name)
        tests = [test for test in line.conditions if test.column == self.name]
        passes = all(self._passes(test, value) for test in tests)
        if slope := line.slope_on(self.name):
            if value.units is None:
                return average.factor if average else 0.0
            return passes * slope.at(value.units)
        if average is None:
            return passes
        if value == MISSING:
            return passes if average.null_is_known else average.factor
        return passes if average.values is None or value.text in average.values else average.factor

    def _passes(self, test: Condition, value: CaseValue) -> bool:
        if value.text is not None and value.text in (*(test.among or ()), *test.excluded):
            return bool(test.among)
        if value == MISSING or (test.scale and value.position is None):
            return test.matches_null and not (test.scale and test.among)
        if value.position is None:
            return test.among is None
        sentinels = self.sentinels(test)
        if test.among is not None or value.position in sentinels:
            return test.among is not None and value.position in sentinels
        is_above = test.above is None or value.position > self.position(test.above)
        return is_above and (test.at_most is None or value.position <= self.position(test.at_most))


def card_columns(model: Predictor, lines: tuple[Line, ...]) -> list[CardColumn]:
    """The columns of a card, in its order."""
    names = dict.fromkeys(name for line in lines for name in line.columns)
    return [CardColumn(model, name, [line for line in lines if name in line.columns]) for name in names]
