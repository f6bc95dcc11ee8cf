"""The losses that a scorecard minimises, with all that its search needs to know of each."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from sqlmine.base.arrays import Floats
from sqlmine.data.responses import ClassResponse, ProductResponse, Response, SumResponse
from sqlmine.model.lines import DOUBLING_POINTS
from sqlmine.search.scorecard.rounding import PercentRounding, Rounding

POINTS_PER_LOGIT = DOUBLING_POINTS / math.log(2)
AMOUNT_RIDGE = 0.4
"""For an amount the precisions are multiplied by this, and by the residual variance."""
LEAST_VARIANCE = 1e-8


class PointScale(NamedTuple):
    """The points that a score of 0 stands for, and those for each unit of the score."""

    origin: float
    unit: float


class Loss(Response):
    """A loss, with its scale of evidence and of points."""

    scale: PointScale
    longest_step: ClassVar[float] = 3.0
    """No term moves a score further in one step of Newton's method."""
    multiplies: ClassVar[bool] = False
    """Whether points add up to the logarithm of an amount, so that their effects multiply."""
    skill_given_up: ClassVar[float] = 0.04
    skill_for_one_term: ClassVar[float] = 0.005

    def variance(self, squares: float, curvature: float) -> float:
        """The variance of the residuals for each unit of curvature, from both sums. 1 if that is known."""
        return 1.0

    def ridge_scale(self, variance: float) -> float:
        """The factor for the precisions of the priors."""
        return 1.0

    def shortened(self, step: Floats, reaches: Floats) -> Floats:
        """A step of Newton's method for terms of these reaches, shortened if it could overshoot."""
        return step / max(float((abs(step) * reaches).max()) / self.longest_step, 1)

    @abstractmethod
    def log_likelihood_ratio(self, baseline_loss: float, loss: float, rows: float) -> float:
        """The log of how much likelier some rows are with this total error than with the baseline's."""

    @abstractmethod
    def rounding(self, size: float, digits: int) -> Rounding:
        """How its points are rounded, where differences of this size matter."""


@dataclass(frozen=True)
class LogLoss(ClassResponse, Loss):
    """The log-likelihood of whether a row has one class."""

    scale = PointScale(0.0, POINTS_PER_LOGIT)

    def log_likelihood_ratio(self, baseline_loss: float, loss: float, rows: float) -> float:
        return baseline_loss - loss

    def rounding(self, size: float, digits: int) -> Rounding:
        return Rounding(0, 0, digits)


class AmountLoss(Loss):
    """A loss of an amount, whose variance is estimated."""

    def variance(self, squares: float, curvature: float) -> float:
        return max(squares / curvature, LEAST_VARIANCE)

    def ridge_scale(self, variance: float) -> float:
        return AMOUNT_RIDGE * variance

    def log_likelihood_ratio(self, baseline_loss: float, loss: float, rows: float) -> float:
        least = LEAST_VARIANCE * rows
        return rows / 2 * math.log(max(baseline_loss, least) / max(loss, least))


@dataclass(frozen=True)
class SumLoss(SumResponse, AmountLoss):
    """The squared error of points that add up to an amount."""

    scale: PointScale

    longest_step = math.inf

    def rounding(self, size: float, digits: int) -> Rounding:
        return Rounding.of_amount(size, self.scale.origin, digits)


@dataclass(frozen=True)
class ProductLoss(ProductResponse, AmountLoss):
    """Poisson's loss of effects that multiply. A card shows them in percent."""

    scale: PointScale

    longest_step = 1.5
    multiplies = True

    def rounding(self, size: float, digits: int) -> Rounding:
        return PercentRounding.of_amount(size, self.scale.origin, digits)
