"""Counting new rows by rule and label, which gives an `Evaluation`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from sqlmine.assess.drift import column_drifts
from sqlmine.assess.evaluation import Evaluation
from sqlmine.assess.events import as_entities, at_test_cutoff
from sqlmine.base.arrays import Floats
from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.limits import MAX_CLASSES
from sqlmine.base.values import ValueType
from sqlmine.columns.roles import Role
from sqlmine.columns.weighting import COUNT, invalid_weights
from sqlmine.data.sums import Key
from sqlmine.data.tally import ROWS, WEIGHT, LabelledRows, Tally, tally
from sqlmine.engines.catalog import Column
from sqlmine.model.predictors import Predictor
from sqlmine.model.structure import Unscored
from sqlmine.objectives.objective import Objective
from sqlmine.scoring.batch import Batch, effective_type, is_frame, read_batch
from sqlmine.source.snapshot import Field
from sqlmine.source.tables import Expression, Source

SQUARED_WEIGHT, VALID_WEIGHT = "squared_weight", "valid_weight"
NO_TARGET = Field("", ValueType.INTEGER, "0")


def evaluate(model: Predictor, source: Source, as_of: str | None) -> Evaluation:
    """Test a model on a source's rows. A backtest is tested at a cutoff whose horizon has passed."""
    if (backtest := model.backtest) is None:
        return _evaluate(model.as_of(as_of), source)
    model, source = as_entities(model, source)
    day, rows = at_test_cutoff(model, source, as_of)
    evaluation = _evaluate(model.as_of(str(day)), rows)
    # The same rows are new cases once their horizon lies past every one that was learned from.
    is_later = (day - date.fromisoformat(backtest.cutoffs[-1])).days >= backtest.horizon
    note = (
        f"The rows are those that existed on {day}, and the target covers the {backtest.horizon} days after."
    )
    return replace(
        evaluation,
        notes=(*evaluation.notes, note),
        is_training_table=evaluation.is_training_table and not is_later,
    )


def _evaluate(model: Predictor, source: Source) -> Evaluation:
    weight_columns = [column.name for column in model.columns if column.role is Role.WEIGHT]
    has_target = _can_give(model, source, model.target_columns)
    # Rows to test on need not be weighted as the training rows were.
    present_weights = weight_columns if _can_give(model, source, weight_columns) else []
    batch = read_batch(model, source, [*(model.target_columns if has_target else ()), *present_weights])
    weight = batch.source.column(present_weights[0]) if present_weights else None
    target = _target(batch) if has_target else None
    labelled = _tally(batch, target, weight) if target else None
    counted = labelled if labelled and labelled.cells else _tally(batch, None, weight)
    is_labelled = counted is labelled
    if not counted.cells:
        raise SqlmineError(f"{source.name} has no rows.")
    if len(counted.labels) > MAX_CLASSES:
        raise SqlmineError(
            f"{source.name} has over {MAX_CLASSES:,} classes in {model.target}, so it cannot test the model."
        )

    weights, design_effect = _weights(model, counted, weight) if weight else (counted[ROWS], 1.0)
    performance = None
    if is_labelled:
        performance = model.objective.performance(
            model.structure.outcomes, model.validation, model.scored_label, counted, weights, design_effect
        )
    notes = [
        f"Rows are weighted by {name}."
        if present_weights
        else f"{source.name} has no {name}, so each row counts once."
        for name in weight_columns
    ]
    return Evaluation(
        model,
        source.name,
        counted[ROWS].astype(np.int64),
        weights,
        design_effect,
        counted.skipped_rows,
        (*batch.notes, *notes),
        column_drifts(batch),
        _is_training_table(model, source),
        performance,
    )


def _tally(batch: Batch, target: Expression | None, weight: Column | None) -> Tally:
    """Sum a batch's rows by the model's rules, and by the target if one is given."""
    model = batch.model
    source = batch.source
    dialect = source.engine.dialect
    if weight and not weight.type.is_number:
        raise SqlmineError(f"The weight column {weight.name} must hold numbers.")
    unscored = Unscored(dialect, source.sql, source.names, batch.columns, model.scored_label)
    relation, rule, answers = model.structure.answered(model.objective, unscored)
    by_rule = Key(f"{rule} - 1", range(len(model.rules)))
    weight_sql = dialect.position(dialect.quote(weight.name), weight.type) if weight else None
    terms = {}
    if weight_sql:
        terms = {
            SQUARED_WEIGHT: f"{weight_sql} * {weight_sql}",
            VALID_WEIGHT: f"CASE WHEN {weight_sql} >= 0 THEN 1 END",
        }
    if target is None:
        return tally(
            LabelledRows(source.engine, relation, NO_TARGET, weight_sql), by_rule, Objective(), terms
        )
    label = Field(str(model.target), target.type, dialect.value(target.sql, target.type))
    rows = LabelledRows(source.engine, relation, label, weight_sql)
    named_answers = dict(zip(model.structure.answer_names(model.objective), answers, strict=True))
    terms |= model.objective.error_terms(rows, named_answers, model.whole)
    return tally(rows, by_rule, model.objective, terms)


def _weights(model: Predictor, counted: Tally, column: Column) -> tuple[Floats, float]:
    """The weighted rows by rule and label, and the design effect of their weights."""
    rows, total, squares, valid = (
        float(counted[term].sum()) for term in (ROWS, WEIGHT, SQUARED_WEIGHT, VALID_WEIGHT)
    )
    if valid < rows or not 0 < squares < math.inf:
        raise invalid_weights(column.name)
    # Format 1 stored no kind. There, only counts did not average one row.
    learned = sum(rule.outcome.weight for rule in model.rules)
    if model.settings.get("weight_kind") == COUNT or not math.isclose(learned, model.row_count):
        return counted[WEIGHT], 1.0
    return counted[WEIGHT] * (rows / total), rows * squares / total**2


def _is_training_table(model: Predictor, source: Source) -> bool:
    # Every DataFrame has the same name.
    return source.table is not None and source.table.path == model.source_table and not is_frame(source)


def _can_give(model: Predictor, source: Source, names: Sequence[str]) -> bool:
    """Whether the source has these columns, or those that the model adds them from."""
    recipe = model.recipe.leading_to(names, source.names)
    wanted = {*names, *(name for addition in recipe.additions for name in addition.reads)} - set(recipe.adds)
    return all(match_name(name, source.names) for name in wanted)


def _target(batch: Batch) -> Expression | None:
    """The model's target over a batch. None if a column of it is empty, and so of any type."""
    model = batch.model
    source = batch.source
    dialect = source.engine.dialect
    assert model.target is not None
    assert model.target_type is not None
    target = source.expression(model.target)
    zoned = [name for name in target.reads if source.column(name).is_zoned]
    if zoned and model.time_zone and not target.is_column:
        from sqlmine.source.user_sql import rewritten  # sqlglot is slow to load

        scope = {name: dialect.quote(name) for name in target.reads}
        local = {name: dialect.local_time(scope[name], source.zone_for(model.time_zone)) for name in zoned}
        target = replace(target, sql=rewritten(target.sql, dialect, dialect, scope, local))
    target = replace(target, type=effective_type(target.type, model.target_type, dialect))
    if model.target_type.compares_with(target.type):
        return target
    if not all(map(source.has_values, target.reads)):
        return None
    raise SqlmineError(
        f"The target {target.name} is {target.type} in {source.name}, but the model learned it as "
        f"{model.target_type}. Cast it in a SELECT."
    )
