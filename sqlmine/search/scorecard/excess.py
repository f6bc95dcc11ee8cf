"""From a scorecard of damped amounts to one of whole amounts, whose predictions add up to their total."""

from collections.abc import Mapping, Sequence

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import EXCESS_STANDARD_ERRORS
from sqlmine.data.additive import Additive
from sqlmine.data.least_squares import LeastSquares
from sqlmine.search.scorecard.losses import Loss
from sqlmine.search.scorecard.shapes import Shapes

RESOLUTION = 1e-6
"""No error counts as less than this share of the unit of the scores."""
NEWTON_STEPS, CONVERGED = 30, 0.02


def with_excess(
    model: Additive, sums: LeastSquares, loss: Loss, shapes: Shapes, directions: Mapping[int, int]
) -> Additive:
    """A model in points, with what it leaves of the whole amounts added to those lines that clearly have it.

    The least significant lines are dropped from that fit one by one, and the base takes what they leave.
    Errors are robust (sandwich) ones, so that an extreme row or two among a few make no line significant.
    """
    kept = list(range(len(model.terms)))
    reaches = np.array(list(map(shapes.basis.reach, model.terms)))
    whole, products = _refitted(model.coefficients, kept, sums, loss, reaches)
    residuals = products @ (whole - model.coefficients)
    noise = sums.noise(whole)
    while True:
        inverse = np.linalg.pinv(products[np.ix_(kept, kept)])
        added = inverse @ residuals[kept]
        errors = np.sqrt(abs(np.diag(inverse @ noise[np.ix_(kept, kept)] @ inverse)))
        strengths = (abs(added) / np.maximum(errors, RESOLUTION * loss.units.scale))[1:].round(6)
        if (strengths < EXCESS_STANDARD_ERRORS).any():
            del kept[1 + int(strengths.argmin())]
            continue
        points, _ = _refitted(model.coefficients, kept, sums, loss, reaches)
        turned = [
            place
            for place in kept
            if shapes.rise(model.terms[place])
            and directions.get(model.terms[place].features[0]) != 0
            and points[place] * model.coefficients[place] < 0
        ]
        if not turned:
            return Additive(model.terms, points)
        kept.remove(turned[0])


def _refitted(
    start: Floats, free: Sequence[int], sums: LeastSquares, loss: Loss, reaches: Floats
) -> tuple[Floats, Floats]:
    """The points with those at the `free` places fitted to the whole amounts, and the terms' products."""
    points = start.copy()
    for _ in range(NEWTON_STEPS):
        products, residuals = sums.normal_equations(points)
        step = np.linalg.pinv(products[np.ix_(free, free)]) @ residuals[free]
        longest = float((abs(step) * reaches[free]).max())
        points[free] += step / max(longest / loss.longest_step, 1)
        if longest < CONVERGED or not loss.is_logarithmic:
            break
    return points, products
