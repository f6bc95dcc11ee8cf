"""A model of classes on new rows: whether it is still as accurate, and ranks as well."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import MODEL_FAILURE_LEVEL
from sqlmine.base.stats import auc, auc_error, falls_below, shares_differ
from sqlmine.objectives.classes.outcomes import ClassOutcome
from sqlmine.objectives.classes.scores import ClassScores, ClassValidation, TestedParts, class_scores
from sqlmine.objectives.performance import Performance

LEAST_CONFIDENCE_CHANGE = 0.02
LEAST_LOSS = 0.02
"""The least loss of accuracy or AUC that fails a model."""
LEAST_RULE_LOSS = 0.25
"""The least loss of one rule's confidence that fails a model. Not tuned.

The rule for a rare class can fail while the scores hardly move.
"""
UNTESTED_OPTIMISM = 0.05
"""What a model that was never tested may lose against its training rows."""
FEWEST_IN_CLASS = 10
"""The AUC is compared only with so many rows outside the commonest class."""


@dataclass(frozen=True)
class ClassPerformance(Performance[ClassOutcome]):
    """How the rules of a model of classes do on new rows. A rule's level is its confidence."""

    validation: ClassValidation | None

    @cached_property
    def scores(self) -> ClassScores:
        predictions = [outcome.prediction for outcome in self.outcomes]
        tested = TestedParts(predictions, self._probabilities, self.weights)
        return class_scores(self.tally.labels, [tested], self.label)

    def failures(self) -> Iterator[str]:
        """The scores that fell or, if none did, the rules that did.

        Each score is compared with what this mix of rules gave in training, less training's optimism.
        """
        deviate = self._deviate(MODEL_FAILURE_LEVEL)
        lost_scores = [*self._lost_accuracy(deviate), *self._lost_auc(deviate)]
        yield from lost_scores or self._lost_rules()

    def level(self, part: int) -> float | None:
        weight = float(self.weights[part].sum())
        return float(self.weights[part, self.outcomes[part].prediction]) / weight if weight else None

    def has_moved(self, part: int, deviate: float) -> bool:
        confidence = self.level(part)
        if confidence is None:
            return False
        expected = self._expected_confidences(self.outcomes[part])
        nearest = min(max(confidence, min(expected)), max(expected))
        return shares_differ((nearest, confidence), self._sizes(part), deviate, LEAST_CONFIDENCE_CHANGE)

    @cached_property
    def _probabilities(self) -> Floats:
        return np.array([outcome.probabilities for outcome in self.outcomes])

    def _deviate(self, level: float) -> float:
        return NormalDist().inv_cdf(1 - level) * math.sqrt(self.design_effect)

    def _sizes(self, part: int) -> tuple[float, float]:
        """A part's rows in training and now."""
        return self.outcomes[part].weight, float(self.weights[part].sum())

    def _lost_rules(self) -> Iterator[str]:
        deviate = self._deviate(MODEL_FAILURE_LEVEL / len(self.outcomes))
        for part, outcome in enumerate(self.outcomes):
            least = min(self._expected_confidences(outcome))
            right = self.level(part)
            if right is None or right >= least:
                continue
            if shares_differ((least, right), self._sizes(part), deviate, LEAST_RULE_LOSS):
                yield f"Rule {part + 1} is right in {right:.0%} of its rows, not the expected {least:.0%}."

    def _lost_accuracy(self, deviate: float) -> Iterator[str]:
        confidences = [outcome.confidence for outcome in self.outcomes]
        sizes = self.weights.sum(axis=1)
        in_training = float(np.average(confidences, weights=[outcome.weight for outcome in self.outcomes]))
        optimism = UNTESTED_OPTIMISM
        if self.validation:
            optimism = max(in_training - self.validation.accuracy_interval.low, 0)
        least = float(np.average(confidences, weights=sizes)) - optimism - LEAST_LOSS
        accuracy = self.scores.accuracy
        if falls_below(accuracy, least, float(sizes.sum()), deviate):
            yield f"Its accuracy is {accuracy:.1%}, where at least {least:.1%} was expected."

    def _lost_auc(self, deviate: float) -> Iterator[str]:
        trained = np.array([outcome.weights for outcome in self.outcomes])
        rates = trained / np.maximum(trained.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        known = self.weights[:, : trained.shape[1]]
        commonest = float(known.sum(axis=0).max())
        others = float(known.sum()) - commonest
        now = auc(self._probabilities, known)
        in_training = auc(self._probabilities, trained)
        of_this_mix = auc(self._probabilities, rates * self.weights.sum(axis=1, keepdims=True))
        if now is None or in_training is None or of_this_mix is None or others < FEWEST_IN_CLASS:
            return
        optimism = max(in_training - self.validation.auc.low, 0) if self.validation else UNTESTED_OPTIMISM
        least = of_this_mix - optimism - LEAST_LOSS
        if now < least - deviate * auc_error(least, commonest, others):
            yield f"Its ROC AUC is {now:.2f}, where at least {least:.2f} was expected."

    def _expected_confidences(self, outcome: ClassOutcome) -> list[float]:
        """The confidences that a rule may have and still be unchanged.

        A rule was chosen for doing well in training, so falling back to its forecast is no change.
        """
        label = outcome.prediction
        expected = [outcome.confidence, outcome.probabilities[label]]
        if (held_out := outcome.held_out_rate(label, self.whole)) is not None:
            expected.append(held_out)
        return expected
