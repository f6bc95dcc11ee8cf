"""Whether a difference in class mix is more than chance."""

import math
from statistics import NormalDist


def needed_bits(freedom: int, level: float) -> float:
    """The gain that chance exceeds with probability `level`: the G-test, by Wilson and Hilferty's cube."""
    spread = 2 / (9 * freedom)
    chi_square = freedom * (1 - spread - NormalDist().inv_cdf(level) * math.sqrt(spread)) ** 3
    return chi_square / (2 * math.log(2))


def is_significant(bits: float, freedom: int, level: float) -> bool:
    return freedom > 0 and bits > needed_bits(freedom, level)
