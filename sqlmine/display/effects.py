"""A scorecard's charts of each column's own effect."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from sqlmine.base.text import number_text
from sqlmine.base.values import ValueType
from sqlmine.columns.units import day_at
from sqlmine.display.card_values import CardColumn, CaseValue
from sqlmine.display.charts import BarChart, Chart, ChartAxis, LineChart, axis
from sqlmine.display.links import LinkView
from sqlmine.wording.models import ModelWording

MOST_WORDS = 10
"""Up to so many words each have a bar. Otherwise each line has one."""
YEARS = range(1000, 2500)
"""Ticks among these are written without a comma."""
MINUTES_PER_DAY = 1440


def effect_charts(
    columns: Sequence[CardColumn], wording: ModelWording, link: LinkView[Any]
) -> Iterator[Chart]:
    """A chart for each column that has lines of its own. All share the axis of the points."""
    drawn = [
        column
        for column in columns
        if column.is_drawable and any(len(line.columns) == 1 for line in column.lines)
    ]
    curves = {column.name: _curve(column) for column in drawn}
    bars = {column.name: _bars(column, wording) for column in drawn if not curves[column.name]}
    along_curves = (points for curve in curves.values() for _, points in curve)
    effect = link.points_axis(
        [0, *along_curves, *(points for column in bars.values() for _, points in column)]
    )
    for column in drawn:
        if curve := curves[column.name]:
            across = _across(column, curve[0][0], curve[-1][0])
            level = [(across.ticks[0], 0.0), (across.ticks[-1], 0.0)]
            yield LineChart(column.name, link.heading, across, effect, curve, baseline=level)
        else:
            yield BarChart(column.name, link.heading, effect, bars[column.name])


def _curve(column: CardColumn) -> list[tuple[float, float]]:
    """The points on either side of each knot and bound, and at the ends of the usual values."""
    if not (column.is_measured and (column.knots or column.bounds)):
        return []
    places = {*column.knots, *column.bounds, *column.extent}
    return [
        (x, column.own_points(CaseValue(None, position, position)))
        for x in sorted(places)
        for position in (x, math.nextafter(x, math.inf))
    ]


def _bars(column: CardColumn, wording: ModelWording) -> list[tuple[str, float]]:
    """The points of each word, or of each line and of all other values."""
    if column.name in column.model.scales and 0 < len(column.named_values) <= MOST_WORDS:
        return [(value.text or "", column.own_points(value)) for value in column.named_values]
    own = [line for line in column.lines if len(line.columns) == 1]
    bars = [(wording.in_block(line, groups=True), line.points) for line in own]
    return sorted([*bars, ("any other", 0.0)], key=lambda bar: -bar[1])


def _across(column: CardColumn, first: float, last: float) -> ChartAxis:
    """The axis of a column's values."""
    ends = first, last
    if column.type.is_moment:
        return ChartAxis(ends, {tick: str(day_at(tick)) for tick in ends})
    if column.type is ValueType.TIME:
        minutes = {tick: min(max(round(tick * MINUTES_PER_DAY), 0), MINUTES_PER_DAY) for tick in ends}
        return ChartAxis(ends, {tick: f"{at // 60:02}:{at % 60:02}" for tick, at in minutes.items()})
    ticks = axis(ends, most_steps=4).ticks
    are_years = all(tick in YEARS for tick in ticks)
    return ChartAxis(ticks, {tick: number_text(tick) for tick in ticks if are_years})
