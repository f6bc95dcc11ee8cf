"""Intervals, how they compare, and how people write them."""

import math
import re
import unicodedata
from dataclasses import dataclass

LONGEST_RANGE = 60

_NUMBER = r"(-?(?:0|[1-9]\d*)(?:\.\d+)?)"
_BETWEEN = re.compile(rf"(?:from|từ)?{_NUMBER}(?:-|–|—|\.\.|~|to|đến){_NUMBER}", re.ASCII)
_ABOVE = re.compile(rf"(?:>=?|≥|over|above|morethan|trên){_NUMBER}|{_NUMBER}(?:\+|ormore)", re.ASCII)
_BELOW = re.compile(rf"(?:<=?|≤|under|below|lessthan|upto|dưới){_NUMBER}|{_NUMBER}orless", re.ASCII)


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


def read_range(text: str) -> Interval | None:
    """`30-40`, `>50` or `65+` as an interval, whose open end is infinite; None for any other text."""
    if len(text) > LONGEST_RANGE:
        return None
    squeezed = "".join(unicodedata.normalize("NFC", text).lower().split())
    if found := _BETWEEN.fullmatch(squeezed):
        low, high = float(found[1]), float(found[2])
        return Interval(low, high) if low < high else None
    if found := _ABOVE.fullmatch(squeezed):
        return Interval(float(found[1] or found[2]), math.inf)
    if found := _BELOW.fullmatch(squeezed):
        return Interval(-math.inf, float(found[1] or found[2]))
    return None
