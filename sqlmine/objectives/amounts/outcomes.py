"""What a part of a model of an amount says of its rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from sqlmine.objectives.outcomes import Outcome

COVERAGE = 0.8
"""The share of new rows that the range of a forecast should hold."""


class Forecast(NamedTuple):
    """The amount to expect of a new row. It lies from `low` to `high` with the chance COVERAGE."""

    prediction: float
    low: float
    high: float


@dataclass(frozen=True)
class AmountOutcome(Outcome):
    """The training rows, which all have one label, with their mean and the amount to expect."""

    mean: float = 0.0
    forecast: Forecast | None = None
    """Only a leaf or rule has one."""

    @property
    def expected(self) -> float:
        """The predicted amount or, above the leaves, the mean."""
        return self.forecast.prediction if self.forecast else self.mean

    def rate(self, label: int = 0) -> float:
        return self.mean

    def above(self, parts: Sequence[Self]) -> Self:
        total = math.fsum(part.mean * part.weight for part in parts)
        added = self._added(parts)
        return type(self)(mean=total / (sum(added["weights"]) or 1), **added)
