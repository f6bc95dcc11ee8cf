"""A model against new rows: whether they are like the training rows, and whether it is still right."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from sqlmine.assess.drift import ColumnDrift, Severity
from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.significance import MODEL_FAILURE_LEVEL, RULE_DRIFT_LEVEL
from sqlmine.base.stats import distance_of_shares, shares_differ
from sqlmine.model.predictors import Predictor
from sqlmine.model.rules import Rule
from sqlmine.objectives.performance import Performance
from sqlmine.objectives.scores import Scores

LEAST_SUPPORT_CHANGE = 0.1
"""The least change in a rule's support that is marked, as a part of its earlier share.

On a large table smaller changes are significant too, but do not matter.
"""
LEAST_DISTANCE = 0.1
"""Without a target, the share of the rows that must have moved for the model to fail."""


@dataclass(frozen=True)
class RuleDrift:
    """A rule now, beside what it was in training."""

    rule: Rule
    support: int
    share_then: float
    share_now: float
    support_changed: bool
    level: float | None
    """Its confidence now, or for an amount its mean. None without rows, or without their target."""
    level_changed: bool

    @property
    def has_changed(self) -> bool:
        """Whether the rule's support or level has changed."""
        return self.support_changed or self.level_changed


def _score(name: str) -> Any:
    """A property of `Evaluation` for one of the scores. It is None if the rows or the target lack it."""
    return property(lambda evaluation: getattr(evaluation.scores, name, None))


@dataclass(frozen=True, repr=False)
class Evaluation:
    """How a model does on new rows, and how those differ from its training rows."""

    model: Predictor
    source: str
    counts: Integers
    """The number of rows by rule and label. Without a target, they all have one label."""
    weights: Floats
    """The rows as weighted by the model's weight column, if it has one. Sampling weights average one row."""
    design_effect: float
    """Kish's design effect of sampling weights."""
    skipped_rows: int
    notes: tuple[str, ...]
    columns: Sequence[ColumnDrift]
    is_training_table: bool
    """Whether the model learned from the same table, whose rows may have changed since."""
    performance: Performance[Any] | None
    """None if the rows have no target."""

    accuracy = _score("accuracy")
    majority = _score("majority")
    top_tenth_lift = _score("top_tenth_lift")
    confusion = _score("confusion")
    r2 = _score("r2")
    mae = _score("mae")

    @property
    def scores(self) -> Scores | None:
        """How well the model predicts these rows; None if they have no target."""
        return self.performance.scores if self.performance else None

    @cached_property
    def is_training_rows(self) -> bool:
        """Whether these are the training rows: others would not give every rule the very same counts."""
        counts = np.array([rule.outcome.rows for rule in self.model.rules])
        if self.performance is None:
            counts = counts.sum(axis=1, keepdims=True)
        elif not self.performance.has_training_levels:
            return False
        return counts.size > 1 and np.array_equal(self.counts, counts)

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

    @property
    def rows(self) -> int:
        """The number of rows that were evaluated, without the skipped ones."""
        return int(self.counts.sum())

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
        return [*gross, *(self.performance.failures() if self.performance else self._moved_rows())]

    def _moved_rows(self) -> Iterator[str]:
        for column in self.columns:
            if column.change is Severity.MILD and column.distance >= LEAST_DISTANCE and column.description:
                yield column.description
        model = self.model
        shares = np.array([rule.outcome.support for rule in model.rules]) / model.row_count
        distance, differ = distance_of_shares(
            self.counts[:, 0].astype(float), shares, model.row_count, MODEL_FAILURE_LEVEL
        )
        if differ and distance >= LEAST_DISTANCE and model.calendar_columns.isdisjoint(model.tested_columns):
            yield f"{distance:.0%} of the rows fall under other rules than in training."

    @cached_property
    def drift(self) -> list[RuleDrift]:
        """Each rule as it does now, beside what it was in training."""
        # Two tests for each rule, each in two directions, share the level.
        level = RULE_DRIFT_LEVEL / (4 * len(self.model.rules))
        deviate = NormalDist().inv_cdf(1 - level) * math.sqrt(self.design_effect)
        totals = sum(rule.outcome.weight for rule in self.model.rules), float(self.weights.sum())
        return [self._drift(rule, totals, deviate) for rule in self.model.rules]

    def _drift(self, rule: Rule, totals: tuple[float, float], deviate: float) -> RuleDrift:
        part = rule.number - 1
        shares = rule.outcome.weight / totals[0], float(self.weights[part].sum()) / totals[1]
        return RuleDrift(
            rule,
            int(self.counts[part].sum()),
            *shares,
            support_changed=shares_differ(shares, totals, deviate, LEAST_SUPPORT_CHANGE * shares[0]),
            level=self.performance.level(part) if self.performance else None,
            level_changed=self.performance.has_moved(part, deviate) if self.performance else False,
        )
