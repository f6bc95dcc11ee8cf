"""Intervals of numbers."""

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
