"""A scorecard's charts of each column's own effect."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from sqlmine.base.text import number_text
from sqlmine.base.values import ValueType
from sqlmine.columns.units import day_at
from sqlmine.display.card_values import CardColumn, CaseValue
from sqlmine.display.charts import BarChart, Chart, ChartAxis, LineChart, axis
from sqlmine.wording.models import ModelWording

MOST_WORDS = 10
"""Up to so many words each have a bar. Otherwise each line has one."""
YEARS = range(1000, 2500)
"""Ticks among these are written without a comma."""
PARTS = 6
FAR = 1e300
MINUTES_PER_DAY = 1440


def effect_charts(
    columns: Sequence[CardColumn], wording: ModelWording, shown: Callable[[float], float], title: str
) -> Iterator[Chart]:
    """A chart for each column that has lines of its own. All share the axis of the points.

    `shown` turns points into what the card prints, and `title` names that.
    """
    drawn = [
        column
        for column in columns
        if column.is_drawable and any(len(line.columns) == 1 for line in column.lines)
    ]
    curves = {column.name: [(x, shown(points)) for x, points in _curve(column)] for column in drawn}
    bars = {
        column.name: [(label, shown(points)) for label, points in _bars(column, wording)]
        for column in drawn
        if not curves[column.name]
    }
    along_curves = (points for curve in curves.values() for _, points in curve)
    effect = axis([0, *along_curves, *(points for column in bars.values() for _, points in column)])
    for column in drawn:
        if curve := curves[column.name]:
            across, labels = _across(column, curve[0][0], curve[-1][0])
            level = [(across.ticks[0], 0.0), (across.ticks[-1], 0.0)]
            yield LineChart(column.name, title, across, effect, curve, baseline=level, x_labels=labels)
        else:
            yield BarChart(column.name, title, effect, bars[column.name])


def _curve(column: CardColumn) -> list[tuple[float, float]]:
    """The points on either side of each knot and bound, and at the ends of the usual values."""
    if not (column.is_measured and (column.knots or column.bounds)):
        return []
    codes = {column.position(code) for test in column.tests for code in test.among or test.excluded}
    blocks = [top for top in column.model.summaries[column.name].blocks if top not in codes]
    places = {*column.knots, *column.bounds}
    for low, high in pairwise(column.knots):  # in percent, a slope is curved
        places.update(low + (high - low) * part / PARTS for part in range(1, PARTS))
    if blocks:
        places |= {blocks[0], blocks[-2] if len(blocks) > 3 else blocks[-1]}
    if column.bounds:
        # A band at an end must have some width.
        margin = (max(places) - min(places)) / 10 or (1 / 24 if column.type is ValueType.TIME else 1)
        places |= {max(*places, column.bounds[-1] + margin), min(places) - (0 if blocks else margin)}
    return [
        (x, column.own_points(CaseValue(None, position, position)))
        for x in sorted(place for place in places if abs(place) < FAR)
        for position in (x, math.nextafter(x, math.inf))
    ]


def _bars(column: CardColumn, wording: ModelWording) -> list[tuple[str, float]]:
    """The points of each word, or of each line and of all other values."""
    if column.name in column.model.scales and 0 < len(column.named_values) <= MOST_WORDS:
        return [(value.text or "", column.own_points(value)) for value in column.named_values]
    own = [line for line in column.lines if len(line.columns) == 1]
    bars = [(wording.in_block(line, groups=True), line.points) for line in own]
    return sorted([*bars, ("any other", 0.0)], key=lambda bar: -bar[1])


def _across(column: CardColumn, first: float, last: float) -> tuple[ChartAxis, dict[float, str]]:
    """A column's axis, and the labels of any ticks that are not written as plain numbers."""
    if column.type.is_moment:
        return ChartAxis((first, last)), {tick: str(day_at(tick)) for tick in (first, last)}
    if column.type is ValueType.TIME:
        minutes = {
            tick: min(max(round(tick * MINUTES_PER_DAY), 0), MINUTES_PER_DAY) for tick in (first, last)
        }
        return ChartAxis((first, last)), {tick: f"{at // 60:02}:{at % 60:02}" for tick, at in minutes.items()}
    across = axis([first, last], most_steps=4)
    are_years = all(tick in YEARS for tick in across.ticks)
    return across, {tick: number_text(tick) for tick in across.ticks if are_years}
