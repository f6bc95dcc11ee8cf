"""Where things go in a chart. Places are shares of an axis, from 0 to 1."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

TICKS = 5
Point = tuple[float, float]


@dataclass(frozen=True)
class ChartAxis:
    """An axis that runs from its first tick to its last."""

    ticks: tuple[float, ...]
    labels: Mapping[float, str] = field(default_factory=dict, hash=False)
    """The texts of any ticks that are no plain numbers."""

    def label(self, tick: float) -> str:
        """The text at a tick."""
        return self.labels.get(tick) or short_number(tick)

    def place(self, value: float) -> float:
        """Where a value lies, from 0 to 1. An open range, such as `over 50`, runs to the end."""
        first, last = self.ticks[0], self.ticks[-1]
        return min(max((value - first) / (last - first), 0), 1)


def axis(values: Sequence[float], least_step: float = 0, most_steps: int = TICKS) -> ChartAxis:
    """An axis with round ticks that spans the finite values."""
    finite = [value for value in values if math.isfinite(value)] or [0]
    low, high = min(finite), max(finite)
    rough = max(high / most_steps - low / most_steps, least_step) or abs(high) or 1
    magnitude = 10.0 ** math.floor(math.log10(rough))
    step = next((times * magnitude for times in (1, 2, 5) if times * magnitude >= rough), 10 * magnitude)
    first, last = math.floor(low / step), math.ceil(high / step)
    if first == last:
        first -= 1
    return ChartAxis(tuple(tick * step for tick in range(first, last + 1)))


def percent_axis(logarithms: Sequence[float]) -> ChartAxis:
    """An axis for the logarithms of some factors, with ticks at round changes in percent."""
    low, high = math.exp(min(logarithms)), math.exp(max(logarithms))
    if low > 1 / 2 and high < 2:
        factors = [1 + tick for tick in axis([low - 1, high - 1]).ticks]
    else:
        base = 2 if high / low < 2**TICKS else 10
        powers = axis([math.log(low, base), math.log(high, base)], least_step=1).ticks
        factors = [base**power for power in powers]
    labels = {math.log(factor): f"{100 * (factor - 1):+,.6g}%".replace("+0%", "0") for factor in factors}
    return ChartAxis(tuple(labels), labels)


@dataclass(frozen=True)
class LineChart:
    """A curve between two axes, perhaps with dots and a dashed line to compare it with."""

    x_title: str
    y_title: str
    across: ChartAxis
    up: ChartAxis
    line: Sequence[Point]
    marks: Sequence[Point] = ()
    """The points that are drawn as dots."""
    baseline: Sequence[Point] = ()
    """The points of the dashed line."""
    shares: str = ""
    """Which of the axes x and y are labelled in percent."""

    def label(self, name: str, tick: float) -> str:
        """The text at a tick of the axis with this name, x or y."""
        if name in self.shares:
            return f"{short_number(100 * tick)}%"
        return (self.across if name == "x" else self.up).label(tick)


@dataclass(frozen=True)
class BarChart:
    """Labelled bars from zero, one below another."""

    title: str
    value_title: str
    across: ChartAxis
    bars: Sequence[tuple[str, float]]


Chart = LineChart | BarChart


def short_number(number: float) -> str:
    """A number short enough for an axis: whole from 1,000 on, and otherwise with four digits."""
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e15 else f"{number:.4g}"
