"""Intervals of numbers."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Interval:
    """The numbers from `low` to `high`. A single number is an interval of no width."""

    low: float
    high: float

    @property
    def width(self) -> float:
        """The distance between the two ends."""
        return self.high - self.low

    @property
    def middle(self) -> float:
        """The number halfway between the two ends."""
        return (self.low + self.high) / 2

    @property
    def finite_part(self) -> "Interval":
        """The interval itself, or only its finite end if the other is open."""
        ends = list(filter(math.isfinite, (self.low, self.high)))
        return Interval(ends[0], ends[-1])

    def closed(self, extent: "Interval") -> "Interval":
        """Close an open end where a column's `extent` ends, or a little further if it begins only there."""
        margin = (extent.width or 1.0) / 10
        low = self.low if math.isfinite(self.low) else min(extent.low, self.high - margin)
        high = self.high if math.isfinite(self.high) else max(extent.high, self.low + margin)
        return Interval(low, high)
