"""How the values of a metric, and differences between them, are written."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from sqlmine.display.document import NO_FIGURE, NumberFormat


@dataclass(frozen=True)
class MetricFormat:
    """Writes a share in percent and its differences in points, and any other metric in its unit."""

    numbers: NumberFormat
    is_share: bool

    @classmethod
    def like(cls, levels: Iterable[float], difference: float, unit: str | None, *, is_share: bool) -> Self:
        """A format for these levels that is also fine enough to show a difference to a thirtieth."""
        scale = 100 if is_share else 1
        levels = [level * scale for level in levels]
        decimals = NumberFormat.like([0, max(map(abs, levels))]).decimals
        is_whole = not is_share and all(float(number).is_integer() for number in (*levels, difference))
        if difference and not is_whole:
            decimals = max(decimals, 1 - math.floor(math.log10(abs(difference) * scale / 3)), int(is_share))
        return cls(NumberFormat(decimals, None if is_share else unit), is_share)

    def level(self, number: float | None) -> str:
        """A value of the metric."""
        if number is None:
            return NO_FIGURE
        return f"{self.numbers(100 * number)}%" if self.is_share else self.numbers(number)

    def difference(self, number: float | None) -> str:
        """A difference, with its sign."""
        if number is None:
            return NO_FIGURE
        shown = 100 * number if self.is_share else number
        return self.numbers(shown, "+" if round(shown, self.numbers.decimals) else "")

    def in_words(self, difference: float) -> str:
        """A difference within a sentence."""
        return f"{self.difference(difference)} points" if self.is_share else self.difference(difference)

    def interval(self, low: float | None, high: float | None) -> str:
        """The ends of the interval of a difference."""
        return f"{self.difference(low)} to {self.difference(high)}"

    def heading(self, title: str) -> str:
        """The heading of a column of differences."""
        return f"{title}, points" if self.is_share else title


def relative(before: float | None, after: float | None) -> str:
    """By how much a number moved, as a share of its size before."""
    if not before or after is None:
        return NO_FIGURE
    share = (after - before) / abs(before)
    return f"{share:+z,.{int(abs(share) < 1)}%}"
