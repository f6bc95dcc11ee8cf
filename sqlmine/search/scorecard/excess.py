"""From a scorecard of damped amounts to one of whole amounts, whose predictions add up to their total."""

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import EXCESS_STANDARD_ERRORS
from sqlmine.data.dataset import Dataset
from sqlmine.data.least_squares import LeastSquares
from sqlmine.data.sums import Rows
from sqlmine.search.scorecard.losses import Units
from sqlmine.search.scorecard.search import Additive

RESOLUTION = 1e-6
"""No error counts as less than this share of the amounts' standard deviation."""


def fitted_excess(dataset: Dataset, rows: Rows, model: Additive, units: Units) -> Floats:
    """For each term, the points to add: a least-squares fit of what the model leaves of the whole amounts.

    The least significant lines are dropped from that fit one by one, and the base takes what they leave.
    Errors are robust (sandwich) ones, so that an extreme row or two among a few make no line significant.
    """
    points = model.coefficients * units.scale
    points[0] += units.origin
    sums = LeastSquares(dataset, rows, model.terms)
    products, residuals = sums.normal_equations(points)
    noise = sums.noise(points + np.linalg.pinv(products) @ residuals)
    kept = list(range(len(points)))
    while True:
        inverse = np.linalg.pinv(products[np.ix_(kept, kept)])
        added = inverse @ residuals[kept]
        errors = np.sqrt(abs(np.diag(inverse @ noise[np.ix_(kept, kept)] @ inverse)))
        strengths = (abs(added) / np.maximum(errors, RESOLUTION * units.scale))[1:].round(6)
        if (strengths >= EXCESS_STANDARD_ERRORS).all():
            break
        del kept[1 + int(strengths.argmin())]
    excess = np.zeros(len(points))
    excess[kept] = added
    return excess
