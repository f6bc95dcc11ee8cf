"""What a scorecard's points stand for: the odds of a class, an amount, or its logarithm."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from sqlmine.base import naming
from sqlmine.base.arrays import Floats
from sqlmine.base.text import number_text
from sqlmine.data.tally import ROWS, WEIGHT, Tally, rounded
from sqlmine.engines import Dialect
from sqlmine.model.lines import probability_sql
from sqlmine.objectives.amounts.objective import Amount
from sqlmine.objectives.amounts.outcomes import AmountOutcome, Forecast
from sqlmine.objectives.classes.objective import Classes
from sqlmine.objectives.classes.outcomes import ClassOutcome
from sqlmine.objectives.outcomes import Outcome


def as_percent(points: float) -> float:
    """The change in percent that some points make, where effects multiply."""
    return 100 * math.expm1(points)


class PointsLink(ABC):
    """How a row's points become its answers."""

    answer_names: ClassVar[tuple[str, ...]]
    banded: ClassVar[str] = "total points"
    """What the conditions of the bands test."""
    multiplies: ClassVar[bool] = False
    """Whether the lines' effects multiply."""

    def banded_sql(self, points: str, dialect: Dialect) -> str:
        """The SQL of that, for some points."""
        return points

    @abstractmethod
    def expected_sql(self, points: str, dialect: Dialect) -> str:
        """The number that some points predict: a probability, or an amount."""

    @abstractmethod
    def prediction_sql(self, points: str, dialect: Dialect) -> str:
        """The class or amount that some points predict."""

    def further_sql(self, points: str, label: int, dialect: Dialect) -> dict[str, str]:
        """By name, any answer beside the prediction that follows from the points alone."""
        return {}

    @abstractmethod
    def answers(
        self, points: str, band: str, bands: Sequence[Any], label: int, dialect: Dialect
    ) -> list[str]:
        """Each of the `answer_names`, from a row's points and the number of its band among the `bands`."""

    @abstractmethod
    def counted(
        self, bands: Sequence[Any], tally: Tally, scale: float, expected: Sequence[float]
    ) -> Sequence[Outcome]:
        """The bands' outcomes with the rows of a tally, and with the mean of `expected_sql` in each.

        `scale` turns the tally's weights into rows.
        """


@dataclass(frozen=True)
class Odds(PointsLink):
    """Points that are the log odds of one of two classes."""

    classes: Classes
    label: int
    """The class that points speak for, whichever is later named as positive."""
    threshold: int
    """The points above which that class is predicted."""

    answer_names = naming.CARD_ANSWERS

    def expected_sql(self, points: str, dialect: Dialect) -> str:
        return probability_sql(dialect, points)

    def prediction_sql(self, points: str, dialect: Dialect) -> str:
        above = self.classes.literal(self.label, dialect)
        otherwise = self.classes.literal(1 - self.label, dialect)
        return f"CASE WHEN {points} > {number_text(self.threshold)} THEN {above} ELSE {otherwise} END"

    def answers(
        self, points: str, band: str, bands: Sequence[Any], label: int, dialect: Dialect
    ) -> list[str]:
        prediction = self.classes.as_answer(self.prediction_sql(points, dialect), dialect)
        return [prediction, *self.further_sql(points, label, dialect).values(), points]

    def further_sql(self, points: str, label: int, dialect: Dialect) -> dict[str, str]:
        return {"probability": probability_sql(dialect, points if label == self.label else f"(-{points})")}

    def counted(
        self, bands: Sequence[ClassOutcome], tally: Tally, scale: float, expected: Sequence[float]
    ) -> Sequence[Outcome]:
        outcomes = []
        for band, rows, weights, chance in zip(
            bands, tally[ROWS], tally[WEIGHT] * scale, expected, strict=True
        ):
            chances = (rounded(1 - chance), chance) if self.label else (chance, rounded(1 - chance))
            outcomes.append(
                replace(
                    band,
                    rows=tuple(map(int, rows)),
                    weights=tuple(map(rounded, weights)),
                    probabilities=chances,
                )
            )
        return outcomes


@dataclass(frozen=True)
class Total(PointsLink):
    """Points that add up to an amount."""

    is_never_negative: bool
    """Whether a total of less than 0 counts as 0."""

    answer_names = naming.CARD_AMOUNT_ANSWERS

    def expected(self, points: Floats) -> Floats:
        """The amounts that some points predict."""
        return np.maximum(points, 0) if self.is_never_negative else points

    def expected_sql(self, points: str, dialect: Dialect) -> str:
        return self._possible_sql(points, dialect)

    def _possible_sql(self, amount: str, dialect: Dialect) -> str:
        return dialect.greatest([amount, dialect.double(0)]) if self.is_never_negative else amount

    def prediction_sql(self, points: str, dialect: Dialect) -> str:
        return self.expected_sql(points, dialect)

    def answers(
        self, points: str, band: str, bands: Sequence[AmountOutcome], label: int, dialect: Dialect
    ) -> list[str]:
        prediction = self.prediction_sql(points, dialect)
        forecasts = [outcome.forecast for outcome in bands if outcome.forecast]

        def end_sql(margins: Iterable[float]) -> str:
            literals = [dialect.double(float(f"{margin:.9g}")) for margin in margins]
            return self._possible_sql(f"{prediction} + {dialect.nth(literals, f'({band})')}", dialect)

        low = end_sql(forecast.low - forecast.prediction for forecast in forecasts)
        high = end_sql(forecast.high - forecast.prediction for forecast in forecasts)
        return [prediction, low, high]

    def counted(
        self, bands: Sequence[AmountOutcome], tally: Tally, scale: float, expected: Sequence[float]
    ) -> Sequence[Outcome]:
        """Each band's forecast comes as its margins around 0."""
        return [
            replace(band, forecast=Forecast(*(rounded(mean + margin) for margin in band.forecast or ())))
            for band, mean in zip(Amount().recounted(bands, tally, scale), expected, strict=True)
        ]


@dataclass(frozen=True)
class Product(Total):
    """Points that add up to the natural logarithm of an amount, so that the lines' effects multiply."""

    is_never_negative: bool = True

    banded = "prediction"
    multiplies = True

    def banded_sql(self, points: str, dialect: Dialect) -> str:
        return self.expected_sql(points, dialect)

    def expected(self, points: Floats) -> Floats:
        return np.exp(points)

    def expected_sql(self, points: str, dialect: Dialect) -> str:
        return f"EXP({points})"
