"""Results for programs and spreadsheets: JSON and CSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, astuple
from typing import Any

from sqlmine.assess.errors import Errors
from sqlmine.assess.evaluation import Evaluation, RuleDrift
from sqlmine.columns.roles import Role
from sqlmine.engines import dialect_named
from sqlmine.model.diffs import Diff
from sqlmine.model.models import DependencyModel, Model
from sqlmine.model.predictors import Predictor
from sqlmine.model.rules import COVERAGE, Outcome
from sqlmine.model.scores import AmountValidation, Confusion, Validation
from sqlmine.model.segments import segments
from sqlmine.model.selection import Selection
from sqlmine.model.tables import Record

SCORE_COLUMNS = ("measure", "value", "low", "high", "baseline")
FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
HARMLESS = re.compile(r"[-+]?[\d.,]*([eE][-+]?\d+)?")


def model_json(model: Model) -> dict[str, Any]:
    """A result as the object that --json prints. Every kind of result has all the keys."""
    validation = model.validation
    steps = model.steps if isinstance(model, Selection) else ()
    positive = None
    if isinstance(model, Predictor) and model.classes:
        positive = model.classes[model.scored_class]
    return {
        "model": model.name,
        "kind": model.kind,
        "algorithm": model.algorithm,
        "source": model.source,
        "target": model.target,
        "rows": model.row_count,
        "skipped_rows": model.skipped_rows,
        "leaves": model.leaves if isinstance(model, Predictor) else None,
        "positive": positive,
        "before": model.change.before if isinstance(model, Diff) else None,
        "after": model.change.after if isinstance(model, Diff) else None,
        "finding": model.change.finding.value if isinstance(model, Diff) else None,
        "segments": segment_records(model),
        "validation": validation and _validation_json(validation),
        "backtest": next(model.records("sqlmine_backtests"), None),
        "derived": list(model.records("sqlmine_derived")),
        "joins": list(model.records("sqlmine_joins")),
        "columns": list(model.records("sqlmine_columns")),
        "dependencies": [
            {
                "lhs": list(dependency.lhs),
                "rhs": dependency.rhs,
                "g3": dependency.g3,
                "mu_plus": dependency.mu_plus,
                "accident": dependency.is_accident,
                "broken_rows": model.broken_rows(dependency),
            }
            for dependency in model.dependencies
        ],
        "keys": [list(key) for key in model.keys] if isinstance(model, DependencyModel) else [],
        "constants": [column.name for column in model.columns if column.role is Role.CONSTANT],
        "selected": [step.column for step in steps if step.selected],
        "steps": [
            {"column": step.column, "score": step.score, "accuracy": step.accuracy, "selected": step.selected}
            for step in steps
        ],
        "core": [step.column for step in steps if step.is_core],
        "gamma": model.gamma if isinstance(model, Selection) else None,
        "approximations": list(model.records("sqlmine_approximations")),
        "terms": list(model.records("sqlmine_terms")),
        "rules": list(model.records("sqlmine_rules")),
        "lines": list(model.records("sqlmine_lines")),
        "line_averages": list(model.records("sqlmine_line_averages")),
        "notes": list(model.notes),
        "warnings": list(model.warnings),
    }


def _validation_json(validation: Validation | AmountValidation) -> dict[str, Any]:
    common = {
        "method": validation.method,
        "group_by": validation.group_by,
        "mean_leaves": validation.mean_leaves,
        "verdict": validation.verdict.value,
        "auc": validation.auc.value,
        "auc_interval": [validation.auc.low, validation.auc.high],
    }
    if isinstance(validation, AmountValidation):
        return common | _errors_json(validation) | {"r2_interval": [validation.fit.low, validation.fit.high]}
    return {
        **common,
        "accuracy_interval": list(validation.accuracy_interval),
        "accuracy_by_row": validation.accuracy_by_row,
        "top_tenth_lift": validation.top_tenth_lift,
        **_confusion_json(validation.confusion),
    }


def _errors_json(scores: AmountValidation | Errors | None) -> dict[str, Any]:
    return {name: scores and getattr(scores, name) for name in ("r2", "mae", "baseline_mae", "coverage")}


def segment_records(model: Model) -> list[Record]:
    """A record for each segment of a change or a predictor. Other results have none."""
    if isinstance(model, Diff):
        return list(map(asdict, model.segments))
    if not isinstance(model, Predictor):
        return []
    dialect = dialect_named(model.dialect)

    def figures(outcome: Outcome, label: int) -> Record:
        if model.is_amount:
            return {"mean": outcome.mean}
        share = outcome.weights[label] / model.whole.weights[label]
        return {"class": model.classes[label], "rate": outcome.share(label), "share": share}

    return [
        {
            "condition_text": model.in_words(segment.conditions),
            "condition_sql": model.rows_sql(segment.conditions, segment.rule, dialect),
            "rule": segment.rule,
            "support": segment.outcome.support,
            **figures(segment.outcome, segment.label),
            "excess": segment.excess,
            "total": segment.outcome.summed,
            "total_share": model.summed_share(segment.outcome),
        }
        for segment in segments(model)
    ]


def score_records(model: Model) -> list[Record]:
    """A record of the SCORE_COLUMNS for each score on unseen rows."""
    scores: list[tuple[object, ...]] = []
    validation = model.validation
    if isinstance(validation, Validation):
        scores = [
            ("accuracy", validation.accuracy, *validation.accuracy_interval, validation.majority),
            ("auc", *astuple(validation.auc), 0.5),
            ("top_tenth_lift", validation.top_tenth_lift, None, None, 1.0),
        ]
    elif validation:
        scores = [
            ("r2", *astuple(validation.fit), 0.0),
            ("mae", validation.mae, None, None, validation.baseline_mae),
            ("coverage", validation.coverage, None, None, COVERAGE),
            ("auc", *astuple(validation.auc), 0.5),
        ]
    return [dict(zip(SCORE_COLUMNS, score, strict=True)) for score in scores]


def model_records(model: Model) -> list[Record]:
    """A result's rows of its main table, which --csv prints."""
    return list(model.records(model.main_table.name))


def evaluation_json(evaluation: Evaluation) -> dict[str, Any]:
    """An evaluation as the object that --json prints."""
    return {
        "model": evaluation.model.name,
        "source": evaluation.source,
        "rows": evaluation.rows,
        "skipped_rows": evaluation.skipped_rows,
        **_confusion_json(evaluation.confusion),
        **_errors_json(evaluation.errors),
        "holds": evaluation.holds,
        "failures": evaluation.failures,
        "warning": evaluation.warning,
        "columns": list(map(asdict, evaluation.columns)),
        "rules": evaluation_records(evaluation),
        "notes": list(evaluation.notes),
    }


def evaluation_records(evaluation: Evaluation) -> list[Record]:
    """A record for each rule, with its figures in training and on the new rows."""
    model = evaluation.model

    def levels(drift: RuleDrift) -> Record:
        then = drift.rule.outcome
        if model.is_amount:
            return {"mean_then": then.mean, "mean_now": drift.mean, "mean_changed": drift.mean_changed}
        return {
            "confidence_then": then.confidence,
            "confidence_now": drift.confidence,
            "confidence_changed": drift.confidence_changed,
        }

    return [
        {
            "rule": drift.rule.number,
            "condition_text": model.in_words(drift.rule.conditions),
            "prediction": model.prediction_text(drift.rule.outcome),
            "support_then": drift.rule.outcome.support,
            "support_now": drift.support,
            "support_changed": drift.support_changed,
            **levels(drift),
        }
        for drift in evaluation.drift
    ]


def _confusion_json(confusion: Confusion | None) -> dict[str, Any]:
    if confusion is None:
        return dict.fromkeys(["accuracy", "majority", "classes", "recall", "precision", "confusion"])
    return {
        "accuracy": confusion.accuracy,
        "majority": confusion.majority,
        "classes": list(confusion.classes),
        "recall": list(map(confusion.recall, range(len(confusion.classes)))),
        "precision": list(map(confusion.precision, range(len(confusion.classes)))),
        "confusion": [list(row) for row in confusion.cells],
    }


def csv_lines(names: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """The header and then each row, as lines of CSV."""
    yield ",".join(map(_csv_field, names))
    for row in rows:
        yield ",".join(map(_csv_field, row))


def _csv_field(value: object) -> str:
    """A value as a field. The csv module would write NULL and empty text alike."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    field = value.hex() if isinstance(value, bytes) else str(value)
    if isinstance(value, str) and FORMULA.match(field) and not HARMLESS.fullmatch(field):
        field = "'" + field  # or a spreadsheet would run it
    if re.search(r'^$|^\s|\s$|[",;\r\n\t]', field):
        return '"' + field.replace('"', '""') + '"'
    return field
