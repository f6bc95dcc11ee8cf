"""A model against new rows: whether they are like the training rows, and whether it is still right."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from sqlmine.assess.drift import ColumnDrift, Severity
from sqlmine.assess.errors import Errors
from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.stats import TOP_SHARE, auc, auc_error, distance_of_shares, falls_below, in_top
from sqlmine.model.predictors import Predictor
from sqlmine.model.rules import Rule
from sqlmine.model.scores import Confusion, Validation

LEVEL = 0.05
"""The chance that any change is marked in a table drawn like the training table."""
LEAST_CONFIDENCE_CHANGE = 0.02
LEAST_SUPPORT_CHANGE = 0.1
"""The least change in a rule's support that is marked, as a part of its earlier share.

On a large table smaller changes are significant too, but do not matter.
"""
STRICT_LEVEL = 0.005
"""The significance level of each test of whether the model holds."""
LEAST_LOSS = 0.02
"""The least loss of accuracy or AUC that fails a model."""
LEAST_RULE_LOSS = 0.25
"""The least loss of one rule's confidence that fails a model. Not tuned.

The rule for a rare class can fail while the scores hardly move.
"""
UNTESTED_OPTIMISM = 0.05
"""What a model that was never tested may lose against its training rows."""
LEAST_DISTANCE = 0.1
"""Without a target, the share of the rows that must have moved for the model to fail."""
FEWEST_IN_CLASS = 10
"""The AUC is compared only with so many rows outside the commonest class."""


@dataclass(frozen=True)
class RuleDrift:
    """A rule now, beside what it was in training."""

    rule: Rule
    support: int
    confidence: float | None
    share_then: float
    share_now: float
    support_changed: bool
    confidence_changed: bool
    mean: float | None = None
    mean_changed: bool = False
    """For a model of an amount, whether the rule's mean has moved."""

    @property
    def has_changed(self) -> bool:
        """Whether the rule's support, confidence or mean has changed."""
        return self.support_changed or self.confidence_changed or self.mean_changed


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How a model does on new rows, and how those differ from its training rows."""

    model: Predictor
    source: str
    classes: tuple[str, ...]
    """The model's classes, and then any others that the rows have. Empty if the rows have no target."""
    counts: Integers
    """The number of rows, of shape (rules, classes), or (rules, 1) without a target."""
    weights: Floats
    """The rows as weighted by the model's weight column, if it has one. Sampling weights average one row."""
    design_effect: float
    """Kish's design effect of sampling weights."""
    skipped_rows: int
    notes: tuple[str, ...]
    columns: Sequence[ColumnDrift]
    is_training_table: bool
    """Whether the model learned from the same table, whose rows may have changed since."""
    errors: Errors | None = None
    """The errors of a model of an amount, if the rows have that amount."""

    @cached_property
    def is_training_rows(self) -> bool:
        """Whether these are the training rows: others would not give every rule the very same counts."""
        trained = np.array([rule.outcome.rows for rule in self.model.rules])
        counts = trained if self.classes else trained.sum(axis=1, keepdims=True)
        same_amounts = not self.errors or all(
            math.isclose(self.errors.mean_now(place) or 0, rule.outcome.mean or 0, rel_tol=1e-6, abs_tol=1e-9)
            for place, rule in enumerate(self.model.rules)
        )
        return counts.size > 1 and np.array_equal(self.counts, counts) and same_amounts

    @property
    def warning(self) -> str | None:
        """Why the scores may flatter the model."""
        if self.is_training_rows:
            return (
                "These are the training rows, so the scores flatter the model, and nothing can have changed."
            )
        if self.is_training_table:
            return f"The model learned from {self.source}. Any training rows that are still there flatter it."
        return None

    @cached_property
    def confusion(self) -> Confusion | None:
        """The rows' weight by actual and predicted class, or None if they have no classes."""
        if not self.classes:
            return None
        cells = np.zeros((len(self.classes),) * 2)
        np.add.at(cells, [rule.outcome.prediction for rule in self.model.rules], self.weights)
        return Confusion(self.classes, tuple(map(tuple, cells.T.tolist())))

    @property
    def rows(self) -> int:
        """The number of rows that were evaluated, without the skipped ones."""
        return int(self.counts.sum())

    @property
    def accuracy(self) -> float | None:
        """The share of the rows whose class is predicted, or None if they have no classes."""
        return self.confusion.accuracy if self.confusion else None

    @property
    def majority(self) -> float | None:
        """The share of the rows in the commonest class, or None if they have no classes."""
        return self.confusion.majority if self.confusion else None

    @property
    def top_tenth_lift(self) -> float | None:
        """The lift in the best-scored tenth of the rows, for the class whose probability `predict` gives.

        None if no row has that class.
        """
        if not self.classes:
            return None
        cases = float(self.weights[:, self.model.scored_class].sum())
        if not cases:
            return None
        scores = np.array([rule.outcome.probabilities for rule in self.model.rules])
        return in_top(TOP_SHARE, scores, self.weights, self.model.scored_class) / (TOP_SHARE * cases)

    @property
    def r2(self) -> float | None:
        """The share of an amount's variance that is explained, or None without amounts that vary."""
        return self.errors.r2 if self.errors else None

    @property
    def mae(self) -> float | None:
        """The mean absolute error of an amount, or None if the rows have no amounts."""
        return self.errors.mae if self.errors else None

    @property
    def holds(self) -> bool:
        """Whether the model still holds on these rows. If not, `failures` says why."""
        return not self.failures

    @cached_property
    def failures(self) -> list[str]:
        """Why the model no longer holds. With a target only a broken feed, score or rule counts."""
        gross = [
            column.description
            for column in self.columns
            if column.change is Severity.GROSS and column.description
        ]
        if self.errors:
            deviate = NormalDist().inv_cdf(1 - STRICT_LEVEL)
            return [*gross, *self.errors.failures(self._cases(self.weights), deviate)]
        if not self.classes:
            return [*gross, *self._moved_rows()]
        return [*gross, *(self._lost_scores() or self._lost_rules())]

    def _cases(self, weights: Floats) -> float:
        return float(weights.sum()) / self.design_effect

    def _moved_rows(self) -> Iterator[str]:
        for column in self.columns:
            if column.change is Severity.MILD and column.distance >= LEAST_DISTANCE and column.description:
                yield column.description
        model = self.model
        shares = np.array([rule.outcome.support for rule in model.rules]) / model.row_count
        distance, differ = distance_of_shares(
            self.counts[:, 0].astype(float), shares, model.row_count, STRICT_LEVEL
        )
        if differ and distance >= LEAST_DISTANCE and model.calendar_columns.isdisjoint(model.tested_columns):
            yield f"{distance:.0%} of the rows fall under other rules than in training."

    def _lost_scores(self) -> list[str]:
        """Each score is compared with what this mix of rules gave in training, less training's optimism."""
        deviate = NormalDist().inv_cdf(1 - STRICT_LEVEL) * math.sqrt(self.design_effect)
        return list(filter(None, (self._lost_accuracy(deviate), self._lost_auc(deviate))))

    def _lost_rules(self) -> Iterator[str]:
        rules = self.model.rules
        deviate = NormalDist().inv_cdf(1 - STRICT_LEVEL / len(rules)) * math.sqrt(self.design_effect)
        for rule, drift, weight_now in zip(rules, self.drift, self.weights.sum(axis=1), strict=True):
            least = min(self._expected_confidences(rule))
            sizes = (rule.outcome.weight, float(weight_now))
            right = drift.confidence
            if right is None or right >= least:
                continue
            if _differ((least, right), sizes, deviate, LEAST_RULE_LOSS):
                yield f"Rule {rule.number} is right in {right:.0%} of its rows, not the expected {least:.0%}."

    def _lost_accuracy(self, deviate: float) -> str | None:
        outcomes = [rule.outcome for rule in self.model.rules]
        validation = self.model.validation
        confidences = [outcome.confidence for outcome in outcomes]
        sizes = self.weights.sum(axis=1)
        in_training = float(np.average(confidences, weights=[outcome.weight for outcome in outcomes]))
        optimism = (
            max(in_training - validation.accuracy_interval.low, 0)
            if isinstance(validation, Validation)
            else UNTESTED_OPTIMISM
        )
        least = float(np.average(confidences, weights=sizes)) - optimism - LEAST_LOSS
        cases = float(sizes.sum())
        accuracy = self.accuracy or 0.0
        if falls_below(accuracy, least, cases, deviate):
            return f"Its accuracy is {accuracy:.1%}, where at least {least:.1%} was expected."
        return None

    def _lost_auc(self, deviate: float) -> str | None:
        outcomes = [rule.outcome for rule in self.model.rules]
        validation = self.model.validation
        scores = np.array([outcome.probabilities for outcome in outcomes])
        trained = np.array([outcome.weights for outcome in outcomes])
        rates = trained / np.maximum(trained.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        known = self.weights[:, : len(self.model.classes)]
        commonest = float(known.sum(axis=0).max())
        others = float(known.sum()) - commonest
        now = auc(scores, known)
        in_training = auc(scores, trained)
        of_this_mix = auc(scores, rates * self.weights.sum(axis=1, keepdims=True))
        if now is None or in_training is None or of_this_mix is None or others < FEWEST_IN_CLASS:
            return None
        optimism = (
            max(in_training - validation.auc.low, 0)
            if isinstance(validation, Validation)
            else UNTESTED_OPTIMISM
        )
        least = of_this_mix - optimism - LEAST_LOSS
        if now < least - deviate * auc_error(least, commonest, others):
            return f"Its ROC AUC is {now:.2f}, where at least {least:.2f} was expected."
        return None

    @cached_property
    def drift(self) -> list[RuleDrift]:
        """Each rule as it does now, beside what it was in training."""
        # Two tests for each rule, each in two directions, share the level.
        level = LEVEL / (4 * len(self.model.rules))
        deviate = NormalDist().inv_cdf(1 - level) * math.sqrt(self.design_effect)
        totals = sum(rule.outcome.weight for rule in self.model.rules), float(self.weights.sum())
        return [self._drift(rule, totals, deviate) for rule in self.model.rules]

    def _drift(self, rule: Rule, totals: tuple[float, float], deviate: float) -> RuleDrift:
        then = rule.outcome
        now = self.weights[rule.number - 1]
        label = rule.outcome.prediction
        sizes = then.weight, float(now.sum())
        shares = sizes[0] / totals[0], sizes[1] / totals[1]
        moved = _differ(shares, totals, deviate, LEAST_SUPPORT_CHANGE * shares[0])
        drift = RuleDrift(rule, int(self.counts[rule.number - 1].sum()), None, *shares, moved, False)
        if self.errors:
            changed = self.errors.has_moved(rule.number - 1, sizes[1], deviate)
            return replace(drift, mean=self.errors.mean_now(rule.number - 1), mean_changed=changed)
        if not (self.classes and sizes[1]):
            return drift
        confidence = float(now[label]) / sizes[1]
        expected = self._expected_confidences(rule)
        nearest = min(max(confidence, min(expected)), max(expected))
        changed = _differ((nearest, confidence), sizes, deviate, LEAST_CONFIDENCE_CHANGE)
        return replace(drift, confidence=confidence, confidence_changed=changed)

    def _expected_confidences(self, rule: Rule) -> list[float]:
        """The confidences that a rule may have and still be unchanged.

        A rule was chosen for doing well in training, so falling back to its forecast is no change.
        """
        then = rule.outcome
        label = rule.outcome.prediction
        held_out = [lift * self.model.class_shares[label] for lift in rule.held_out_lifts[label : label + 1]]
        return [then.confidence, then.probabilities[label], *held_out]


def _differ(shares: tuple[float, float], rows: tuple[float, float], deviate: float, least: float) -> bool:
    """The test for two proportions, with Yates's correction."""
    if not all(rows):
        return False
    gap = abs(shares[0] - shares[1])
    pooled = float(np.average(shares, weights=rows))
    scale = 1 / rows[0] + 1 / rows[1]
    return gap >= least and gap - scale / 2 > deviate * math.sqrt(max(pooled * (1 - pooled), 0) * scale)
