"""How finely a card's points are rounded, as points or as percentages."""

import math
from dataclasses import dataclass

from sqlmine.model.links import as_percent

STEPS_PER_SIZE = 10
"""An amount's points are rounded to a power of ten below this part of its typical error and largest line."""
BASE_DIGITS = 3
"""At least these of an amount's mean are kept in its base, which would otherwise move the total."""
FACTOR_DIGITS = 2
"""At least these of a factor are kept, however near to 0 it is."""


def with_digits(number: float, digits: int) -> float:
    """The nearest number that has at most so many significant digits."""
    return float(f"{number:.{digits}g}") + 0.0


@dataclass(frozen=True)
class Rounding:
    """Rounds points that are shown as they are."""

    decimals: int
    base_decimals: int
    digits: int
    """The most that a line's points have."""

    @classmethod
    def of_amount(cls, size: float, mean: float, digits: int) -> "Rounding":
        """The rounding for points that add up to an amount, where differences of this size matter."""
        decimals = -math.floor(math.log10(size / STEPS_PER_SIZE))
        mean_decimals = BASE_DIGITS - 1 - math.floor(math.log10(max(abs(mean), 10.0**-decimals)))
        return cls(decimals, max(decimals, mean_decimals), digits)

    def shown(self, points: float) -> float:
        """The figure that a card has for some points."""
        return points

    def line(self, points: float, more_decimals: int = 0) -> float:
        """The nearest points whose figure is round."""
        return with_digits(round(points, self.decimals + more_decimals), self.digits)

    def base(self, points: float) -> float:
        """The nearest points that are round as a base."""
        return round(points, self.base_decimals) + 0.0


class PercentRounding(Rounding):
    """Rounds logarithms so that their percentages are round: whole ones, or finer."""

    @classmethod
    def of_amount(cls, size: float, mean: float, digits: int) -> "Rounding":
        decimals = max(-math.floor(math.log10(100 * size / STEPS_PER_SIZE)), 0)
        return cls(decimals, decimals, digits)

    def shown(self, points: float) -> float:
        return as_percent(points)

    def line(self, points: float, more_decimals: int = 0) -> float:
        percent_left = 100 * math.exp(points)
        decimals = max(
            self.decimals + more_decimals, FACTOR_DIGITS - 1 - math.floor(math.log10(percent_left))
        )
        percent = with_digits(round(as_percent(points), decimals), self.digits + decimals)
        return math.log1p(percent / 100) + 0.0

    def base(self, points: float) -> float:
        return math.log(with_digits(math.exp(points), BASE_DIGITS + self.base_decimals))
