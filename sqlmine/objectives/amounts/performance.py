"""How far the predictions of an amount are off on new rows, and whether that is more than it should be."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

from sqlmine.base.significance import MODEL_FAILURE_LEVEL
from sqlmine.base.stats import falls_below
from sqlmine.data.tally import WEIGHT
from sqlmine.objectives.amounts.outcomes import COVERAGE, AmountOutcome
from sqlmine.objectives.amounts.scores import AmountScores, AmountValidation, MeanErrors, amount_scores
from sqlmine.objectives.performance import Performance

LOST_COVERAGE = 0.1
"""A model no longer holds if `low` to `high` holds this much less of the rows than it should."""
FEWEST_ROWS = 30
"""With fewer, a skewed amount's mean is not tested."""
LEAST_MEAN_CHANGE = 0.1
"""The share of a rule's range from `low` to `high` by which its mean must move."""


def error_terms(amount: str, answers: Mapping[str, str], training_mean: str) -> dict[str, str]:
    """The SQL of what each row adds to the sums of an `AmountPerformance`, before it is weighted."""
    error = f"({amount} - {answers['prediction']})"
    distance = f"({amount} - {training_mean})"
    return {
        "error": error,
        "squared": f"{error} * {error}",
        "absolute": f"ABS{error}",
        "inside": f"CASE WHEN {amount} BETWEEN {answers['low']} AND {answers['high']} THEN 1 ELSE 0 END",
        "distance": distance,
        "baseline_squared": f"{distance} * {distance}",
        "baseline_absolute": f"ABS{distance}",
    }


@dataclass(frozen=True)
class AmountPerformance(Performance[AmountOutcome]):
    """How the rules of a model of an amount do on new rows. A rule's level is its mean."""

    validation: AmountValidation | None

    @cached_property
    def scores(self) -> AmountScores:
        def mean(term: str) -> float:
            return float(self.tally[term].sum() / self.tally[WEIGHT].sum())

        variance = mean("baseline_squared") - mean("distance") ** 2
        if variance <= 1e-12 * mean("baseline_squared"):
            variance = 0.0
        terms = ("squared", "absolute", "baseline_absolute", "inside")
        return amount_scores(MeanErrors(**{term: mean(term) for term in terms}, variance=variance))

    def failures(self) -> Iterator[str]:
        """It is judged by the rows inside their range, which no outlier sways and no mix of rules changes."""
        tested_coverage = self.validation.coverage if self.validation else 1
        least = min(tested_coverage, COVERAGE) - LOST_COVERAGE
        coverage = self.scores.coverage
        cases = float(self.weights.sum()) / self.design_effect
        if falls_below(coverage, least, cases, NormalDist().inv_cdf(1 - MODEL_FAILURE_LEVEL)):
            yield f"Only {coverage:.0%} of the amounts lie from low to high, not {COVERAGE:.0%}."

    def level(self, part: int) -> float | None:
        return self.whole.rate(0) + self._means["distance"][part] if self.weights[part].any() else None

    def has_moved(self, part: int, deviate: float) -> bool:
        """Whether a rule's mean has left both its mean in training and its prediction."""
        then = self.outcomes[part]
        now = self.level(part)
        cases = float(self.weights[part].sum())
        if now is None or then.forecast is None or min(cases, then.support) < FEWEST_ROWS:
            return False
        variance = max(self._means["squared"][part] - self._means["error"][part] ** 2, 0)
        error = math.sqrt(variance * (1 / cases + 1 / then.support))
        gap = min(abs(now - then.mean), abs(now - then.forecast.prediction))
        width = then.forecast.high - then.forecast.low
        return gap > max(deviate * error, LEAST_MEAN_CHANGE * width, 1e-9 * abs(now))

    @property
    def has_training_levels(self) -> bool:
        return all(
            math.isclose(self.level(part) or 0, outcome.mean, rel_tol=1e-6, abs_tol=1e-9)
            for part, outcome in enumerate(self.outcomes)
        )

    @cached_property
    def _means(self) -> dict[str, list[float]]:
        """The mean of some of the terms in each part; 0 in one without rows."""
        weights = self.tally.by_part(WEIGHT)
        weights[weights == 0] = 1
        return {
            term: (self.tally.by_part(term) / weights).tolist() for term in ("distance", "squared", "error")
        }
