"""What an additive model predicts, with its loss, and the gradient and curvature by which it is fitted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.data.dataset import Dataset
from sqlmine.data.sums import Key
from sqlmine.engines import Dialect
from sqlmine.engines.dialect import clipped

LARGEST_LOGIT = 30
LARGEST_LOG_RATIO = 12
"""While it is fitted, no prediction counts as further from the mean, by its logarithm."""


class Response(ABC):
    """A target as a loss sees it, in NumPy and in SQL."""

    @abstractmethod
    def key(self, dataset: Dataset) -> Key:
        """The key that holds what is predicted."""

    @abstractmethod
    def gradient(self, actual: Integers, score: Floats) -> tuple[Floats, Floats | float]:
        """The residual and the curvature of rows with these values of `key`, and these scores."""

    @abstractmethod
    def gradient_sql(self, actual: str, score: str, dialect: Dialect) -> tuple[str, str]:
        """The same as SQL."""

    @abstractmethod
    def error(self, actual: Integers, score: Floats) -> Floats:
        """The loss by which such rows judge a model when they are held out."""

    @abstractmethod
    def error_sql(self, actual: str, score: str, dialect: Dialect) -> str:
        """The same as SQL."""


@dataclass(frozen=True)
class ClassResponse(Response):
    """Whether a row has one class, under the log loss."""

    label: int

    def key(self, dataset: Dataset) -> Key:
        return dataset.class_target.label

    def gradient(self, actual: Integers, score: Floats) -> tuple[Floats, Floats]:
        chance = 1 / (1 + np.exp(-score.clip(-LARGEST_LOGIT, LARGEST_LOGIT)))
        return (actual == self.label) - chance, chance * (1 - chance)

    def gradient_sql(self, actual: str, score: str, dialect: Dialect) -> tuple[str, str]:
        chance = f"1 / (1 + EXP(-({_within(score, LARGEST_LOGIT)})))"
        return f"CASE WHEN {actual} = {self.label} THEN 1 ELSE 0 END - {chance}", f"{chance} * (1 - {chance})"

    def error(self, actual: Integers, score: Floats) -> Floats:
        against = np.where(actual == self.label, -score, score)
        errors: Floats = np.log1p(np.exp(against.clip(-LARGEST_LOGIT, LARGEST_LOGIT)))
        return errors

    def error_sql(self, actual: str, score: str, dialect: Dialect) -> str:
        sign = f"CASE WHEN {actual} = {self.label} THEN -1 ELSE 1 END"
        return f"LN(1 + EXP({sign} * {_within(score, LARGEST_LOGIT)}))"


@dataclass(frozen=True)
class AmountResponse(Response):
    """An amount's code. Its error is the squared one, in standard units."""

    centre: float
    deviation: float
    """The mean of the code, and its standard deviation."""
    zero: float | None
    """Where 0 lies among the codes, if no amount is negative."""

    def key(self, dataset: Dataset) -> Key:
        return dataset.extra_code(0)


class SumResponse(AmountResponse):
    """A score is the amount in standard units, fitted by least squares."""

    def gradient(self, actual: Integers, score: Floats) -> tuple[Floats, float]:
        return (actual.astype(float) - self.centre) / self.deviation - score, 1.0

    def gradient_sql(self, actual: str, score: str, dialect: Dialect) -> tuple[str, str]:
        return f"({actual} - {dialect.double(self.centre)}) / {dialect.double(self.deviation)} - {score}", "1"

    def error(self, actual: Integers, score: Floats) -> Floats:
        if self.zero is not None:
            score = np.maximum(score, (self.zero - self.centre) / self.deviation)
        residuals, _ = self.gradient(actual, score)
        return residuals**2

    def error_sql(self, actual: str, score: str, dialect: Dialect) -> str:
        if self.zero is not None:
            score = dialect.greatest([score, dialect.double((self.zero - self.centre) / self.deviation)])
        residual, _ = self.gradient_sql(actual, score, dialect)
        return f"({residual}) * ({residual})"


class ProductResponse(AmountResponse):
    """A score is the logarithm of the amount over its mean.

    It is fitted by Poisson's quasi-likelihood, under which the predictions add up to the total.
    """

    @property
    def _mean(self) -> float:
        """The mean amount, in steps of the code."""
        assert self.zero is not None
        return self.centre - self.zero

    def gradient(self, actual: Integers, score: Floats) -> tuple[Floats, Floats]:
        expected = np.exp(score.clip(-LARGEST_LOG_RATIO, LARGEST_LOG_RATIO))
        return 1 + (actual.astype(float) - self.centre) / self._mean - expected, expected

    def gradient_sql(self, actual: str, score: str, dialect: Dialect) -> tuple[str, str]:
        expected = f"EXP({_within(score, LARGEST_LOG_RATIO)})"
        ratio = f"1 + ({actual} - {dialect.double(self.centre)}) / {dialect.double(self._mean)}"
        return f"{ratio} - {expected}", expected

    def error(self, actual: Integers, score: Floats) -> Floats:
        residuals, _ = self.gradient(actual, score)
        return (residuals * self._mean / self.deviation) ** 2

    def error_sql(self, actual: str, score: str, dialect: Dialect) -> str:
        residual, _ = self.gradient_sql(actual, score, dialect)
        return f"({residual}) * ({residual}) * {dialect.double((self._mean / self.deviation) ** 2)}"


def _within(score: str, limit: int) -> str:
    return clipped(score, str(-limit), str(limit))
