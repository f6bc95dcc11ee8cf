"""The losses that a scorecard minimises, with all that its search and its rounding need to know of each."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.additive import AdditiveTerm
from sqlmine.data.responses import AmountResponse, ClassResponse, Response
from sqlmine.model.lines import DOUBLING_POINTS

LONGEST_STEP = 4.0
"""No log odds move further in one step of Newton's method."""
POINTS_PER_LOGIT = DOUBLING_POINTS / math.log(2)
AMOUNT_PENALTY = 2.0
"""The further chi-square that a line of an amount must gain, since its errors have longer tails."""
AMOUNT_RIDGE = 0.4
"""For an amount the precisions are multiplied by this, and by the residual variance."""
FAR_OUT = 10
"""Where a line's rows have a mean residual of over this many standard deviations, its sandwich variance is
taken about that mean. Otherwise a rare plan's effect would count as noise, and cap its own statistic."""
STEPS_PER_ERROR = 20
"""An amount's points are rounded to a power of ten below this part of the typical error."""
STEPS_PER_MEAN = 50
"""An amount's base is also rounded to below this part of the mean."""


class Units(NamedTuple):
    """The points that a score of 0 stands for, and those for each unit of the score."""

    origin: float
    scale: float


class Loss(Response):
    """A loss, with its scale of evidence and of points."""

    units: Units
    line_penalty: ClassVar[float] = 0.0
    """The chi-square that each line must gain besides."""

    def variance(self, squares: float, degrees_of_freedom: float) -> float:
        """The variance of the residuals, from their sum of squares. 1 where the loss has none."""
        return 1.0

    def ridge_scale(self, variance: float) -> float:
        """The factor for the precisions of the priors."""
        return 1.0

    def bounded(self, step: Floats) -> Floats:
        """A step of Newton's method, shortened if it could overshoot."""
        return step

    def noise(self, terms: Sequence[AdditiveTerm], moments: Floats, variance: float) -> Floats:
        """Each term's sum of squares for its sandwich variance, from `Gradients.moments`."""
        return moments[:, 2]

    @abstractmethod
    def decimals(self, error: float) -> tuple[int, int]:
        """The decimals of a line's points and of the base, given the typical error in points."""


@dataclass(frozen=True)
class LogLoss(ClassResponse, Loss):
    """The log-likelihood of whether a row has one class."""

    units = Units(0.0, POINTS_PER_LOGIT)

    def bounded(self, step: Floats) -> Floats:
        return step / max(float(abs(step).max()) / LONGEST_STEP, 1)

    def decimals(self, error: float) -> tuple[int, int]:
        return 0, 0


@dataclass(frozen=True)
class SquaredLoss(AmountResponse, Loss):
    """Half the squared error of an amount's code, in standard units."""

    units: Units

    line_penalty = AMOUNT_PENALTY

    def variance(self, squares: float, degrees_of_freedom: float) -> float:
        return max(squares / max(degrees_of_freedom, 1), 1e-8)

    def ridge_scale(self, variance: float) -> float:
        return AMOUNT_RIDGE * variance

    def noise(self, terms: Sequence[AdditiveTerm], moments: Floats, variance: float) -> Floats:
        scores, information, squares, _ = moments.T
        mean_residuals = scores / (information + 1e-12)
        has_no_slope = np.array([term.slope is None for term in terms])
        is_far_out = has_no_slope & (mean_residuals**2 > FAR_OUT**2 * variance)
        noise: Floats = np.where(is_far_out, squares - scores * mean_residuals, squares)
        return noise

    def decimals(self, error: float) -> tuple[int, int]:
        step = error / STEPS_PER_ERROR
        line_decimals = -math.floor(math.log10(step))
        # Where errors are far above the mean, a base that was rounded like the lines would move the total.
        base_decimals = -math.floor(math.log10(max(abs(self.units.origin), step) / STEPS_PER_MEAN))
        return line_decimals, max(line_decimals, base_decimals)
