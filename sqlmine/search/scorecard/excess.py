"""From a scorecard of damped amounts to one of whole amounts, whose predictions add up to their total."""

from collections.abc import Sequence

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import EXCESS_STANDARD_ERRORS
from sqlmine.data.additive import Additive
from sqlmine.data.least_squares import LeastSquares
from sqlmine.search.scorecard.directions import Directions
from sqlmine.search.scorecard.losses import Loss

RESOLUTION = 1e-6
"""No error counts as less than this share of the unit of the scores."""
MOST_STEPS, LAST_STEP = 30, 0.02
"""Least squares takes one step. Logarithms take more, until one is this short."""


def with_excess(model: Additive, sums: LeastSquares, loss: Loss, directions: Directions) -> Additive:
    """A model in points, with what it leaves of the whole amounts added to those lines that clearly have it.

    The least significant lines are dropped from that fit one by one, and the base takes what they leave.
    Errors are robust (sandwich) ones, so that an extreme row or two among a few make no line significant.
    """
    kept = list(range(len(model.terms)))
    reaches = sums.basis.reaches(model.terms)
    whole, products = _refitted(model.coefficients, kept, sums, loss, reaches)
    residuals = products @ (whole - model.coefficients)
    noise = sums.noise(whole)
    while True:
        inverse = np.linalg.pinv(products[np.ix_(kept, kept)])
        added = inverse @ residuals[kept]
        errors = np.sqrt(abs(np.diag(inverse @ noise[np.ix_(kept, kept)] @ inverse)))
        strengths = (abs(added) / np.maximum(errors, RESOLUTION * loss.scale.unit))[1:].round(6)
        if (strengths < EXCESS_STANDARD_ERRORS).any():
            del kept[1 + int(strengths.argmin())]
            continue
        points, _ = _refitted(model.coefficients, kept, sums, loss, reaches)
        is_turned = points * model.coefficients < 0
        turned = [place for place in kept if is_turned[place] and directions.binds(model.terms[place])]
        if not turned:
            return Additive(model.terms, points)
        kept.remove(turned[0])


def _refitted(
    start: Floats, free: Sequence[int], sums: LeastSquares, loss: Loss, reaches: Floats
) -> tuple[Floats, Floats]:
    """The points with those at the `free` places fitted to the whole amounts, and the terms' products."""
    points = start.copy()
    for _ in range(MOST_STEPS):
        products, residuals = sums.normal_equations(points)
        step = np.linalg.pinv(products[np.ix_(free, free)]) @ residuals[free]
        points[free] += loss.shortened(step, reaches[free])
        if not loss.multiplies or (abs(step) * reaches[free]).max() < LAST_STEP:
            break
    return points, products
