"""Counting new rows by rule and class, which gives an `Evaluation`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from sqlmine.assess.drift import column_drifts
from sqlmine.assess.errors import measure_errors
from sqlmine.assess.evaluation import Evaluation
from sqlmine.base.arrays import Floats
from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.limits import MAX_CLASSES
from sqlmine.base.values import ValueType
from sqlmine.columns.roles import Role
from sqlmine.columns.summaries import read_value, value_sql
from sqlmine.columns.weighting import COUNT, invalid_weights
from sqlmine.engines import Dialect
from sqlmine.engines.catalog import Column
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.files.engine import Files
from sqlmine.model.model_sql import with_answers
from sqlmine.model.predictors import Predictor
from sqlmine.scoring.batch import Batch, effective_type, read_batch
from sqlmine.scoring.events import at_test_cutoff
from sqlmine.source.tables import Expression, Source


def evaluate(model: Predictor, source: Source, as_of: str | None) -> Evaluation:
    """Test a model on a source's rows. A backtest is tested at a cutoff whose horizon has passed."""
    if (backtest := model.backtest) is None:
        return _evaluate(model.as_of(as_of), source)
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
    errors = None
    cells, skipped = _cells(batch, _as_label(batch, target), weight) if target else ([], 0)
    classes: tuple[str, ...] = ()
    if target and cells and model.is_amount:
        dialect = source.engine.dialect
        amount = dialect.position(dialect.value(target.sql, target.type), target.type)
        errors = measure_errors(batch, amount, _weight_sql(dialect, weight))
    elif cells:
        classes = (*model.classes, *sorted({label for _, label, _ in cells} - set(model.classes)))
    if len(classes) > MAX_CLASSES:
        raise SqlmineError(
            f"{source.name} has over {MAX_CLASSES:,} classes in {model.target}, so it cannot test the model."
        )
    if not cells:
        one_class_for_all = Expression("", "0", ValueType.INTEGER, ())
        cells, skipped = _cells(batch, one_class_for_all, weight)
    if not cells:
        raise SqlmineError(f"{source.name} has no rows.")

    sums = np.zeros((len(model.rules), len(classes) or 1, 4))
    for number, label, cell_sums in cells:
        sums[number - 1, classes.index(label) if classes else 0] += cell_sums
    rows, total, squares, valid = sums.sum(axis=(0, 1))
    if valid < rows or not 0 < squares < math.inf:
        raise invalid_weights(weight_columns[0])
    # Format 1 stored no kind. There, only counts did not average one row.
    learned = sum(rule.outcome.weight for rule in model.rules)
    are_counts = model.settings.get("weight_kind") == COUNT or not math.isclose(learned, model.row_count)
    weights = sums[..., 1] * (1 if are_counts else rows / total)
    design_effect = 1 if are_counts else rows * squares / total**2
    notes = [
        f"Rows are weighted by {name}."
        if present_weights
        else f"{source.name} has no {name}, so each row counts once."
        for name in weight_columns
    ]
    return Evaluation(
        model,
        source.name,
        classes,
        sums[..., 0].astype(np.int64),
        weights,
        design_effect,
        skipped,
        (*batch.notes, *notes),
        column_drifts(batch),
        _is_training_table(model, source),
        errors,
    )


def _is_training_table(model: Predictor, source: Source) -> bool:
    # Every DataFrame has the same name.
    is_frame = isinstance(source.engine, EmbeddedDuckDB) and not isinstance(source.engine, Files)
    return source.table is not None and source.table.path == model.source_table and not is_frame


def _can_give(model: Predictor, source: Source, names: Sequence[str]) -> bool:
    """Whether the source has these columns, or those that the model adds them from."""
    recipe = model.recipe.leading_to(names, source.names)
    wanted = {*names, *(name for addition in recipe.additions for name in addition.reads)} - set(recipe.adds)
    return all(match_name(name, source.names) for name in wanted)


def _target(batch: Batch) -> Expression:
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
    if not model.target_type.compares_with(target.type) and all(map(source.has_values, target.reads)):
        raise SqlmineError(
            f"The target {target.name} is {target.type} in {source.name}, but the model learned it as "
            f"{model.target_type}. Cast it in a SELECT."
        )
    return target


def _as_label(batch: Batch, target: Expression) -> Expression:
    """The target as a class label. All amounts are of one class."""
    if not batch.model.is_amount:
        return target
    present = batch.source.engine.dialect.value(target.sql, target.type)
    return replace(target, sql=f"CASE WHEN {present} IS NOT NULL THEN 0 END", type=ValueType.INTEGER)


def _weight_sql(dialect: Dialect, weight: Column | None) -> str:
    return dialect.position(dialect.quote(weight.name), weight.type) if weight else "1"


def _cells(
    batch: Batch, target: Expression, weight: Column | None
) -> tuple[list[tuple[int, str, Floats]], int]:
    """Each rule and label with its rows, weight, squared weight and valid weights; and the rows skipped."""
    model = batch.model
    source = batch.source
    dialect = source.engine.dialect
    relation, rule, _ = with_answers(model, dialect, source.sql, source.names, batch.columns)
    if weight and not weight.type.is_number:
        raise SqlmineError(f"The weight column {weight.name} must hold numbers.")
    weighed = _weight_sql(dialect, weight)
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
