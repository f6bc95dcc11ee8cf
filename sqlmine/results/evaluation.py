"""A model against labelled rows, and whether its rules still hold as they did in training."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

from sqlmine.errors import SqlmineError
from sqlmine.limits import MAX_CLASSES
from sqlmine.profile.summaries import read_value, value_sql
from sqlmine.results.predictors import Predictor
from sqlmine.results.rules import Rule
from sqlmine.results.scores import Confusion
from sqlmine.results.scoring import effective_type, matched_columns, with_needed_columns, with_rule
from sqlmine.source.tables import Source

LEVEL = 0.05
"""The chance that any change is marked in a table drawn like the training table."""
LEAST_CONFIDENCE_CHANGE = 0.02
LEAST_SUPPORT_CHANGE = 0.1
"""Of the rule's earlier share. On a large table smaller changes are significant too, but do not matter."""


@dataclass(frozen=True)
class Drift:
    """A rule now, beside what it was in training."""

    rule: Rule
    support: int
    confidence: float | None
    share_then: float
    share_now: float
    support_changed: bool
    confidence_changed: bool


@dataclass(frozen=True)
class Evaluation:
    model: Predictor
    source: str
    confusion: Confusion
    skipped_rows: int
    by_rule: dict[int, list[int]]
    """For each rule's number, its rows by the confusion's classes."""

    @property
    def rows(self) -> int:
        return round(self.confusion.total)

    @property
    def accuracy(self) -> float:
        return self.confusion.accuracy

    @property
    def majority(self) -> float:
        return self.confusion.majority

    @cached_property
    def drift(self) -> list[Drift]:
        # Two tests for each rule, each in two directions, share the level.
        deviate = NormalDist().inv_cdf(1 - LEVEL / (4 * len(self.model.rules)))
        return [self._drift(rule, deviate) for rule in self.model.rules]

    def _drift(self, rule: Rule, deviate: float) -> Drift:
        then, now = rule.outcome, self.by_rule[rule.number]
        support, right = sum(now), now[then.prediction]
        rows_then, right_then = self.model.row_count, then.rows[then.prediction]
        share_then, confidence = then.support / rows_then, right / support if support else None
        moved = _differ(
            then.support, rows_then, support, self.rows, deviate, LEAST_SUPPORT_CHANGE * share_then
        )
        changed = _differ(right_then, then.support, right, support, deviate, LEAST_CONFIDENCE_CHANGE)
        return Drift(rule, support, confidence, share_then, support / self.rows, moved, changed)


def _differ(hits: int, rows: int, other_hits: int, other_rows: int, deviate: float, least: float) -> bool:
    """The test for two proportions, with Yates's correction."""
    if not (rows and other_rows):
        return False
    gap, pooled = abs(hits / rows - other_hits / other_rows), (hits + other_hits) / (rows + other_rows)
    scale = 1 / rows + 1 / other_rows
    return gap >= least and gap - scale / 2 > deviate * math.sqrt(pooled * (1 - pooled) * scale)


def evaluate(model: Predictor, source: Source) -> Evaluation:
    source = with_needed_columns(model, source, [*model.tested_columns, *model.target_columns])
    dialect = source.engine.dialect
    relation, rule = with_rule(model, dialect, source.sql, source.names, matched_columns(model, source))
    assert model.target is not None
    assert model.target_type is not None
    target = source.expression(model.target)
    target = replace(target, type=effective_type(target.type, model.target_type, dialect))
    if not model.target_type.compares_with(target.type):
        raise SqlmineError(
            f"The target {target.name} is {target.type} in {source.name}, but the model learned it as "
            f"{model.target_type}. Cast it in a SELECT."
        )
    counted = source.engine.rows(
        f"SELECT r, {value_sql(dialect, 'label', target.type)}, n FROM (SELECT r, label, COUNT(*) AS n FROM ("
        f"SELECT {rule} AS r, {dialect.value(target.sql, target.type)} AS label FROM {relation}"
        f") AS labelled GROUP BY r, label LIMIT {2 * MAX_CLASSES * len(model.rules)}) AS counted"
    )
    cells = [
        (number, _known(model, read_value(target.type, *value).text), rows)
        for number, *value, rows in counted
        if value[0] is not None
    ]
    classes = (*model.classes, *sorted({label for _, label, _ in cells} - set(model.classes)))
    if not cells or len(classes) > MAX_CLASSES:
        problem = f"has over {MAX_CLASSES:,} classes" if cells else "has no labelled rows"
        raise SqlmineError(f"{source.name} {problem} in {target.name}, so it cannot test the model.")

    by_rule = {one.number: [0] * len(classes) for one in model.rules}
    matrix = [[0.0] * len(classes) for _ in classes]
    for number, label, rows in cells:
        by_rule[number][classes.index(label)] += rows
        matrix[classes.index(label)][model.rules[number - 1].outcome.prediction] += rows
    skipped = sum(rows for _, text, _, rows in counted if text is None)
    return Evaluation(model, source.name, Confusion(classes, tuple(map(tuple, matrix))), skipped, by_rule)


def _known(model: Predictor, label: str) -> str:
    """The model's spelling of a label, since a table may hold 1 where the model learned 1.0."""
    if model.target_type and model.target_type.is_number and label not in model.classes:
        return next((known for known in model.classes if float(known) == float(label)), label)
    return label
