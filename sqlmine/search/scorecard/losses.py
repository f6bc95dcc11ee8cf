"""The losses that a scorecard minimises, with all that its search and its rounding need to know of each."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from sqlmine.data.responses import ClassResponse, ProductResponse, Response, SumResponse
from sqlmine.model.lines import DOUBLING_POINTS

POINTS_PER_LOGIT = DOUBLING_POINTS / math.log(2)
AMOUNT_RIDGE = 0.4
"""For an amount the precisions are multiplied by this, and by the residual variance."""
STEPS_PER_ERROR = 10
"""An amount's points are rounded to a power of ten below this part of the typical error."""
STEPS_PER_MEAN = 50
"""An amount's base is also rounded to below this part of the mean."""
FACTOR_DIGITS = 3
"""The digits of a product's base, and at least those of a factor that is near 0."""
LEAST_VARIANCE = 1e-8


class Units(NamedTuple):
    """The points that a score of 0 stands for, and those for each unit of the score."""

    origin: float
    scale: float


class Loss(Response):
    """A loss, with its scale of evidence and of points."""

    units: Units
    longest_step: ClassVar[float] = 3.0
    """No term moves a score further in one step of Newton's method."""
    is_logarithmic: ClassVar[bool] = False
    """Whether points add up to the logarithm of an amount, so that their effects multiply."""
    skill_given_up: ClassVar[float] = 0.02
    skill_for_one_term: ClassVar[float] = 0.002

    def variance(self, squares: float, curvature: float) -> float:
        """The variance of the residuals for each unit of curvature, from both sums. 1 if that is known."""
        return 1.0

    def ridge_scale(self, variance: float) -> float:
        """The factor for the precisions of the priors."""
        return 1.0

    @abstractmethod
    def log_likelihood_ratio(self, baseline_loss: float, loss: float, rows: float) -> float:
        """The log of how much likelier some rows are with this total error than with the baseline's."""

    def printed(self, points: float) -> float:
        """The number that a card shows for a line's points."""
        return points

    @abstractmethod
    def decimals(self, error: float) -> int:
        """The decimals of what a card shows, given the typical error in points."""

    def rounded(self, points: float, decimals: int, digits: int) -> float:
        """The nearest points that are printed with at most so many decimals and digits."""
        return float(f"{round(points, decimals):.{digits}g}")

    def rounded_base(self, points: float, decimals: int) -> float:
        """The nearest points that a card would show as its base, where its lines have so many decimals."""
        return round(points, decimals)


@dataclass(frozen=True)
class LogLoss(ClassResponse, Loss):
    """The log-likelihood of whether a row has one class."""

    units = Units(0.0, POINTS_PER_LOGIT)

    def log_likelihood_ratio(self, baseline_loss: float, loss: float, rows: float) -> float:
        return baseline_loss - loss

    def decimals(self, error: float) -> int:
        return 0


class AmountLoss(Loss):
    """A loss of an amount, whose variance is estimated."""

    def variance(self, squares: float, curvature: float) -> float:
        return max(squares / curvature, LEAST_VARIANCE)

    def ridge_scale(self, variance: float) -> float:
        return AMOUNT_RIDGE * variance

    def log_likelihood_ratio(self, baseline_loss: float, loss: float, rows: float) -> float:
        least = LEAST_VARIANCE * rows
        return rows / 2 * math.log(max(baseline_loss, least) / max(loss, least))

    def decimals(self, error: float) -> int:
        return -math.floor(math.log10(self.printed(error / STEPS_PER_ERROR)))


@dataclass(frozen=True)
class SumLoss(SumResponse, AmountLoss):
    """The squared error of points that add up to an amount."""

    units: Units

    longest_step = math.inf

    def rounded_base(self, points: float, decimals: int) -> float:
        # Where errors are far above the mean, a base that was rounded like the lines would move the total.
        size = max(abs(self.units.origin), 10.0**-decimals)
        return round(points, max(decimals, -math.floor(math.log10(size / STEPS_PER_MEAN))))


@dataclass(frozen=True)
class ProductLoss(ProductResponse, AmountLoss):
    """Poisson's loss of effects that multiply. A card shows them in percent."""

    units: Units

    longest_step = 1.5
    is_logarithmic = True

    def printed(self, points: float) -> float:
        return 100 * math.expm1(points)

    def rounded(self, points: float, decimals: int, digits: int) -> float:
        decimals = max(
            decimals, FACTOR_DIGITS - 4 - math.floor(points / math.log(10)) if points < -1 else decimals
        )
        return math.log1p(super().rounded(self.printed(points), decimals, digits + max(decimals, 0)) / 100)

    def rounded_base(self, points: float, decimals: int) -> float:
        return math.log(float(f"{math.exp(points):.{FACTOR_DIGITS + max(decimals, 0)}g}"))
