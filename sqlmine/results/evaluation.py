"""A model against labelled rows, and whether its rules still hold as they did in training."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from sqlmine.arrays import Floats, Integers
from sqlmine.engines.catalog import Column
from sqlmine.errors import DatabaseError, SqlmineError, match_name
from sqlmine.limits import MAX_CLASSES
from sqlmine.profile.roles import Role
from sqlmine.profile.summaries import read_value, value_sql
from sqlmine.profile.weighting import COUNT, invalid_weights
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
    classes: tuple[str, ...]
    """The model's, and then any others that the rows have."""
    counts: Integers
    """Shape (rules, classes). The rows."""
    weights: Floats
    """The same by the model's weight column, if it has one. Sampling weights average one row."""
    design_effect: float
    """Kish's, of sampling weights."""
    skipped_rows: int
    notes: tuple[str, ...]

    @cached_property
    def confusion(self) -> Confusion:
        cells = np.zeros((len(self.classes),) * 2)
        np.add.at(cells, [rule.outcome.prediction for rule in self.model.rules], self.weights)
        return Confusion(self.classes, tuple(map(tuple, cells.T.tolist())))

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def accuracy(self) -> float:
        return self.confusion.accuracy

    @property
    def majority(self) -> float:
        return self.confusion.majority

    @cached_property
    def drift(self) -> list[Drift]:
        # Two tests for each rule, each in two directions, share the level.
        deviate = NormalDist().inv_cdf(1 - LEVEL / (4 * len(self.model.rules))) * math.sqrt(
            self.design_effect
        )
        totals = sum(sum(rule.outcome.weights) for rule in self.model.rules), float(self.weights.sum())
        return [self._drift(rule, totals, deviate) for rule in self.model.rules]

    def _drift(self, rule: Rule, totals: tuple[float, float], deviate: float) -> Drift:
        then, now, label = rule.outcome, self.weights[rule.number - 1], rule.outcome.prediction
        sizes = sum(then.weights), float(now.sum())
        shares = sizes[0] / totals[0], sizes[1] / totals[1]
        moved = _differ(shares, totals, deviate, LEAST_SUPPORT_CHANGE * shares[0])
        confidence = float(now[label]) / sizes[1] if sizes[1] else None
        # A rule was chosen for doing well in training, so falling back to its forecast is no change.
        held_out = [lift * self.model.class_shares[label] for lift in rule.held_out_lifts[label : label + 1]]
        expected = [then.confidence, then.probabilities[label], *held_out]
        nearest = min(max(confidence or 0, min(expected)), max(expected))
        changed = _differ((nearest, confidence or 0), sizes, deviate, LEAST_CONFIDENCE_CHANGE)
        return Drift(rule, int(self.counts[rule.number - 1].sum()), confidence, *shares, moved, changed)


def _differ(shares: tuple[float, float], rows: tuple[float, float], deviate: float, least: float) -> bool:
    """The test for two proportions, with Yates's correction."""
    if not all(rows):
        return False
    gap, pooled = abs(shares[0] - shares[1]), float(np.average(shares, weights=rows))
    scale = 1 / rows[0] + 1 / rows[1]
    return gap >= least and gap - scale / 2 > deviate * math.sqrt(max(pooled * (1 - pooled), 0) * scale)


def evaluate(model: Predictor, source: Source) -> Evaluation:
    weighing = [column.name for column in model.columns if column.role is Role.WEIGHT]
    source = with_needed_columns(model, source, [*model.tested_columns, *model.target_columns])
    try:
        source = with_needed_columns(model, source, weighing)
    except DatabaseError:
        raise
    except SqlmineError:
        pass  # Its inputs are absent. Rows to test on need not be weighted as the training rows were.
    present = [source.column(name) for name in weighing if match_name(name, source.names)]
    cells, skipped = _cells(model, source, present[0] if present else None)
    classes = (*model.classes, *sorted({label for _, label, _ in cells} - set(model.classes)))
    if not cells or len(classes) > MAX_CLASSES:
        problem = f"has over {MAX_CLASSES:,} classes" if cells else "has no labelled rows"
        raise SqlmineError(f"{source.name} {problem} in {model.target}, so it cannot test the model.")

    sums = np.zeros((len(model.rules), len(classes), 4))
    for number, label, own in cells:
        sums[number - 1, classes.index(label)] += own
    rows, total, squares, valid = sums.sum(axis=(0, 1))
    if valid < rows or not 0 < squares < math.inf:
        raise invalid_weights(weighing[0])
    # Format 1 stored no kind. There, only counts did not average one row.
    learned = sum(sum(rule.outcome.weights) for rule in model.rules)
    are_counts = model.settings.get("weight_kind") == COUNT or not math.isclose(learned, model.row_count)
    weights, effect = (
        sums[..., 1] * (1 if are_counts else rows / total),
        1 if are_counts else rows * squares / total**2,
    )
    notes = [
        f"Rows are weighted by {name}."
        if present
        else f"{source.name} has no {name}, so each row counts once."
        for name in weighing
    ]
    return Evaluation(
        model,
        source.name,
        classes,
        sums[..., 0].astype(np.int64),
        weights,
        effect,
        skipped,
        (*source.remarks.notes, *notes),
    )


def _cells(
    model: Predictor, source: Source, weight: Column | None
) -> tuple[list[tuple[int, str, Floats]], int]:
    """Each rule and label with its rows, weight, squared weight and valid weights; and the rows skipped."""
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
    if weight and not weight.type.is_number:
        raise SqlmineError(f"The weight column {weight.name} must hold numbers.")
    weighed = dialect.position(dialect.quote(weight.name), weight.type) if weight else "1"
    counted = source.engine.rows(
        f"SELECT r, {value_sql(dialect, 'label', target.type)}, n, total, squares, valid FROM ("
        "SELECT r, label, COUNT(*) AS n, COALESCE(SUM(w), 0) AS total, COALESCE(SUM(w * w), 0) AS squares,"
        " COUNT(CASE WHEN w >= 0 THEN 1 END) AS valid FROM ("
        f"SELECT {rule} AS r, {dialect.value(target.sql, target.type)} AS label, {weighed} AS w"
        f" FROM {relation}) AS labelled GROUP BY r, label"
        f" LIMIT {2 * MAX_CLASSES * len(model.rules)}) AS counted"
    )
    cells = [
        (number, _known(model, read_value(target.type, text, position).text), np.array(sums, float))
        for number, text, position, *sums in counted
        if text is not None
    ]
    return cells, sum(rows for _, text, _, rows, *_ in counted if text is None)


def _known(model: Predictor, label: str) -> str:
    """The model's spelling of a label, since a table may hold 1 where the model learned 1.0."""
    if model.target_type and model.target_type.is_number and label not in model.classes:
        return next((known for known in model.classes if float(known) == float(label)), label)
    return label
