"""The significance test, against the density that it integrates."""

import math
from statistics import NormalDist

import numpy as np
import pytest

from sqlmine.base.stats import is_significant


@pytest.mark.parametrize("level", [0.05, 1e-4, 1e-8])
def test_one_degree_of_freedom_is_a_squared_normal(level):
    critical = NormalDist().inv_cdf(level / 2) ** 2
    assert is_significant(critical * 1.0001, 1, level)
    assert not is_significant(critical * 0.9999, 1, level)


@pytest.mark.parametrize(("chi_square", "freedom"), [(18.4, 2), (3, 3), (25.7, 5), (40, 10), (5300, 5001)])
def test_the_level_is_the_area_under_the_tail(chi_square, freedom):
    x = np.linspace(chi_square, chi_square + 2000, 400_001)
    log_density = (freedom / 2 - 1) * np.log(x / 2) - x / 2 - math.lgamma(freedom / 2) - math.log(2)
    area = np.trapezoid(np.exp(log_density), x)
    assert is_significant(chi_square, freedom, area * 1.001)
    assert not is_significant(chi_square, freedom, area * 0.999)


def test_no_difference_and_no_freedom_are_never_significant():
    assert not any(is_significant(*test, 0.5) for test in [(0, 1), (-1e-12, 4), (math.nan, 2), (99, 0)])
    assert is_significant(math.inf, 3, 1e-9)
