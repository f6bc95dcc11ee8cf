"""A scorecard's charts of each number's effect on the points."""

from collections.abc import Iterator, Sequence
from itertools import chain

from sqlmine.display.charts import LineChart, axis
from sqlmine.model.lines import Line
from sqlmine.model.predictors import Predictor


def effect_charts(model: Predictor, card: Sequence[Line]) -> Iterator[LineChart]:
    """A chart of the points against each column of numbers. All share their vertical axis."""
    curves = {}
    for name in model.importances:
        lines = [line for line in card if _varies_with(line, name)]
        scale = model.scales.get(name)
        is_number = scale.has_numbers if scale else model.column(name).type.is_number
        if not is_number:
            continue
        places = _places(lines, name, list(model.summaries[name].blocks))
        if places:
            alone = [line for line in lines if line.columns == [name]]
            dashed = _curve(lines, name, places) if lines != alone else []
            curves[name] = _curve(alone, name, places), dashed
    up = axis([0, *(points for pair in curves.values() for _, points in chain(*pair))])
    for name, (curve, dashed) in curves.items():
        yield LineChart(name, "Points", axis([x for x, _ in curve]), up, curve, baseline=dashed)


def _varies_with(line: Line, name: str) -> bool:
    """Whether a line belongs in a column's chart. One with a slope belongs only in that slope's."""
    return line.slope.column == name if line.slope else name in line.columns


def _places(lines: Sequence[Line], name: str, blocks: Sequence[float]) -> list[float]:
    """Where the curve bends or steps, and the ends of the training rows. Empty if it is flat."""
    if not blocks:
        return []
    bends = {end for line in lines if line.slope for end in (line.slope.low, line.slope.high)}
    tests = (test for line in lines for test in line.conditions if test.column == name)
    steps = {float(bound) for test in tests for bound in (test.above, test.at_most) if bound}
    inner = bends | steps
    if not inner:
        return []
    last = blocks[-2] if len(blocks) > 3 else blocks[-1]
    return sorted(place for place in {blocks[0], last, *inner} if abs(place) < 1e300)


def _curve(lines: Sequence[Line], name: str, places: Sequence[float]) -> list[tuple[float, float]]:
    return [
        (x, sum(_points(line, name, x, just_above=just_above) for line in lines))
        for x in places
        for just_above in (False, True)
    ]


def _points(line: Line, name: str, number: float, *, just_above: bool) -> float:
    def exceeds(bound: str) -> bool:
        return number >= float(bound) if just_above else number > float(bound)

    holds = all(
        test.among is None
        and (test.above is None or exceeds(test.above))
        and (test.at_most is None or not exceeds(test.at_most))
        for test in line.conditions
        if test.column == name
    )
    if not holds:
        return 0.0
    return line.points * (line.slope.at(number) if line.slope else 1)
