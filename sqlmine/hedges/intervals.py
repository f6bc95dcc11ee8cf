"""Intervals, and how they compare."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Interval:
    """A number is an interval of no width."""

    low: float
    high: float

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def finite_part(self) -> "Interval":
        """Its one end, if it is open."""
        ends = list(filter(math.isfinite, (self.low, self.high)))
        return Interval(ends[0], ends[-1])

    def closed(self, extent: "Interval") -> "Interval":
        """An open range ends where a column's `extent` does, or a little further if it begins only there."""
        margin = (extent.width or 1.0) / 10
        low = self.low if math.isfinite(self.low) else min(extent.low, self.high - margin)
        return Interval(low, self.high if math.isfinite(self.high) else max(extent.high, self.low + margin))

    def overlap(self, other: "Interval") -> float:
        return max(0.0, min(self.high, other.high) - max(self.low, other.low))

    def is_below(self, cut: float) -> bool:
        """Interval matching (definition 1.17): an interval is on the side of a cut that holds more of it."""
        return self.middle <= cut

    def best_match(self, others: "list[Interval]") -> "Interval":
        """The one of `others` that holds the largest part of this interval, or else lies nearest."""
        return max(
            others, key=lambda one: (self.overlap(one), -max(one.low - self.high, self.low - one.high))
        )
