"""A scorecard's charts: each number's effect on the points, and its calibration."""

from collections.abc import Iterator, Sequence
from itertools import chain

from sqlmine.display.html.charts import LineChart, axis
from sqlmine.display.scorecards import unseen_rate
from sqlmine.results.lines import Line
from sqlmine.results.scorecards import Scorecard


def effect_charts(model: Scorecard) -> Iterator[LineChart]:
    """Of the columns of numbers. All share their vertical axis."""
    curves = {}
    for name in model.importances:
        lines = [
            one for one in model.lines if (one.slope.column == name if one.slope else name in one.columns)
        ]
        scale = model.scales.get(name)
        is_number = scale.has_numbers if scale else model.column(name).type.is_number
        if is_number and (places := _places(lines, name, list(model.summaries[name].blocks))):
            alone = [one for one in lines if one.columns == [name]]
            curves[name] = _curve(alone, name, places), _curve(lines, name, places) if lines != alone else []
    up = axis([0, *(points for pair in curves.values() for _, points in chain(*pair))])
    for name, (curve, dashed) in curves.items():
        yield LineChart(name, "Points", axis([x for x, _ in curve]), up, curve, baseline=dashed)


def _places(lines: Sequence[Line], name: str, blocks: Sequence[float]) -> list[float]:
    """Where the curve bends or steps, and the ends of the training rows. None if it is flat."""
    bends = {end for one in lines if one.slope for end in (one.slope.low, one.slope.high)}
    tests = (test for one in lines for test in one.conditions if test.column == name)
    if not blocks or not (
        inner := bends | {float(end) for one in tests for end in (one.above, one.at_most) if end}
    ):
        return []
    return sorted(one for one in {blocks[0], blocks[-2 if blocks[3:] else -1], *inner} if abs(one) < 1e300)


def _curve(lines: Sequence[Line], name: str, places: Sequence[float]) -> list[tuple[float, float]]:
    return [
        (x, sum(_points(one, name, x, just_above=up) for one in lines))
        for x in places
        for up in (False, True)
    ]


def _points(line: Line, name: str, number: float, *, just_above: bool) -> float:
    def exceeds(bound: str) -> bool:
        return number >= float(bound) if just_above else number > float(bound)

    holds = all(
        one.among is None
        and (one.above is None or exceeds(one.above))
        and (one.at_most is None or not exceeds(one.at_most))
        for one in line.conditions
        if one.column == name
    )
    return holds * line.points * (line.slope.at(number) if line.slope else 1)


def calibration_chart(model: Scorecard) -> LineChart:
    """By band: the training rows as a curve and, for classes, the unseen rows as dots."""
    bands = [one for one in model.rules if one.outcome.weight]
    if model.is_amount:
        curve = [
            (one.outcome.forecast.prediction, one.outcome.rate(0)) for one in bands if one.outcome.forecast
        ]
        both = axis([end for point in curve for end in point])
        return LineChart(
            "Predicted", "Actual mean", both, both, curve, baseline=[(end, end) for end in both.ticks]
        )
    label, both = model.points_class, axis([0, 1])
    curve = [(one.outcome.probabilities[label], one.outcome.share(label)) for one in bands]
    unseen = [
        (x, rate)
        for (x, _), one in zip(curve, bands, strict=True)
        if (rate := unseen_rate(model, one)) is not None
    ]
    return LineChart("Predicted", "Actual rate", both, both, curve, unseen, [(0, 0), (1, 1)], "xy")
