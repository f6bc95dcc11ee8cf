"""How far the predictions of an amount are off on new rows, and whether that is more than it should be."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.stats import falls_below
from sqlmine.columns.amounts import require_usable
from sqlmine.engines.dialect import select
from sqlmine.model.model_sql import with_answers
from sqlmine.model.predictors import Predictor
from sqlmine.model.rules import COVERAGE
from sqlmine.model.scores import AmountValidation
from sqlmine.scoring.batch import Batch

LOST_COVERAGE = 0.1
"""A model no longer holds if `low` to `high` holds this much less of the rows than it should."""
FEWEST_ROWS = 30
"""With fewer, a skewed amount's mean is not tested."""
LEAST_MEAN_CHANGE = 0.1
"""The share of a rule's range from `low` to `high` by which its mean must move."""
TERMS = {
    "weight": "1",
    "error": "(y - p)",
    "squared": "(y - p) * (y - p)",
    "absolute": "ABS(y - p)",
    "inside": "CASE WHEN y BETWEEN low AND high THEN 1 ELSE 0 END",
    "distance": "(y - m)",
    "baseline_squared": "(y - m) * (y - m)",
    "baseline_absolute": "ABS(y - m)",
}
"""What is summed, in terms of the amount y, its prediction p and the training rows' mean m."""


@dataclass(frozen=True)
class Errors:
    """The errors of a model of an amount on new rows, as sums by rule."""

    model: Predictor
    sums: dict[str, Floats]
    """For each of the TERMS, its weighted sum by rule."""

    def _mean(self, term: str) -> float:
        return float(self.sums[term].sum() / self.sums["weight"].sum())

    @property
    def mae(self) -> float:
        """The mean absolute error of the predictions."""
        return self._mean("absolute")

    @property
    def baseline_mae(self) -> float:
        """The mean absolute error of always predicting the training rows' mean."""
        return self._mean("baseline_absolute")

    @property
    def coverage(self) -> float:
        """The share of the rows whose amount lies from `low` to `high`."""
        return self._mean("inside")

    @property
    def r2(self) -> float | None:
        """The share of the variance that the predictions explain. None if the rows all have one amount."""
        variance = self._mean("baseline_squared") - self._mean("distance") ** 2
        if variance > 1e-12 * self._mean("baseline_squared"):
            return 1 - self._mean("squared") / variance
        return None

    def failures(self, cases: float, deviate: float) -> Iterator[str]:
        """Why the model no longer holds, if it does not.

        It is judged by the rows inside their range, which no outlier sways and no mix of rules changes.
        """
        validation = self.model.validation
        tested_coverage = validation.coverage if isinstance(validation, AmountValidation) else 1
        least = min(tested_coverage, COVERAGE) - LOST_COVERAGE
        if falls_below(self.coverage, least, cases, deviate):
            yield f"Only {self.coverage:.0%} of the amounts lie from low to high, not {COVERAGE:.0%}."

    def mean_now(self, place: int) -> float | None:
        """The mean amount of the new rows under the rule at this place, or None if it has none."""
        weight = self.sums["weight"][place]
        return float(self.model.whole.rate(0) + self.sums["distance"][place] / weight) if weight else None

    def has_moved(self, place: int, cases: float, deviate: float) -> bool:
        """Whether a rule's mean has left both its mean in training and its prediction."""
        then = self.model.rules[place].outcome
        now = self.mean_now(place)
        weight = self.sums["weight"][place]
        if now is None or then.forecast is None or min(cases, then.support) < FEWEST_ROWS:
            return False
        variance = max(self.sums["squared"][place] / weight - (self.sums["error"][place] / weight) ** 2, 0)
        error = math.sqrt(variance * (1 / cases + 1 / then.support))
        gap = min(abs(now - then.rate(0)), abs(now - then.forecast.prediction))
        return gap > max(
            deviate * error, LEAST_MEAN_CHANGE * (then.forecast.high - then.forecast.low), 1e-9 * abs(now)
        )


def measure_errors(batch: Batch, amount: str, weight: str) -> Errors:
    """Sum a model's errors on a batch by rule. `amount` and `weight` are doubles over its source."""
    model = batch.model
    source = batch.source
    dialect = source.engine.dialect
    relation, rule, answers = with_answers(model, dialect, source.sql, source.names, batch.columns)
    [largest] = source.engine.row(f"SELECT MAX(ABS({amount})) FROM ({source.sql}) AS source")
    require_usable(str(model.target), largest)
    columns = {"r": rule, "y": amount, "w": weight, "m": dialect.double(model.whole.rate(0))}
    columns |= zip(("p", "low", "high"), answers, strict=False)
    sums = np.zeros((len(model.rules), len(TERMS)))
    for number, *rule_sums in source.engine.rows(
        f"SELECT r, {', '.join(f'SUM(w * {sql})' for sql in TERMS.values())}"
        f" FROM ({select(columns, relation)}) AS scored WHERE y IS NOT NULL GROUP BY r"
    ):
        sums[number - 1] = rule_sums
    return Errors(model, dict(zip(TERMS, sums.T, strict=True)))
