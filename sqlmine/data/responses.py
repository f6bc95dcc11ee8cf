"""What an additive model predicts, with the gradient and the curvature of its loss."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.data.dataset import Dataset
from sqlmine.data.sums import Key
from sqlmine.engines import Dialect
from sqlmine.engines.dialect import clipped

LARGEST_LOGIT = 30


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


@dataclass(frozen=True)
class ClassResponse(Response):
    """Whether a row has one class, under the log loss."""

    label: int

    def key(self, dataset: Dataset) -> Key:
        return dataset.class_target.label

    def gradient(self, actual: Integers, score: Floats) -> tuple[Floats, Floats]:
        chance = 1 / (1 + np.exp(-np.clip(score, -LARGEST_LOGIT, LARGEST_LOGIT)))
        return (actual == self.label) - chance, chance * (1 - chance)

    def gradient_sql(self, actual: str, score: str, dialect: Dialect) -> tuple[str, str]:
        chance = f"1 / (1 + EXP(-({clipped(score, str(-LARGEST_LOGIT), str(LARGEST_LOGIT))})))"
        return f"CASE WHEN {actual} = {self.label} THEN 1 ELSE 0 END - {chance}", f"{chance} * (1 - {chance})"


@dataclass(frozen=True)
class AmountResponse(Response):
    """An amount's code in standard units, under half the squared error."""

    centre: float
    deviation: float
    """The mean of the code, and its standard deviation."""

    def key(self, dataset: Dataset) -> Key:
        return dataset.extra_code(0)

    def gradient(self, actual: Integers, score: Floats) -> tuple[Floats, float]:
        return (actual.astype(float) - self.centre) / self.deviation - score, 1.0

    def gradient_sql(self, actual: str, score: str, dialect: Dialect) -> tuple[str, str]:
        return f"({actual} - {dialect.double(self.centre)}) / {dialect.double(self.deviation)} - {score}", "1"
