"""Results for programs and spreadsheets: JSON and CSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from sqlmine.engines import dialect_named
from sqlmine.profile.roles import Role
from sqlmine.results.models import DependencyModel, Model
from sqlmine.results.predictors import Predictor
from sqlmine.results.scores import Confusion
from sqlmine.results.segments import segments
from sqlmine.results.selection import Selection
from sqlmine.results.tables import Record
from sqlmine.scoring.evaluation import Evaluation

SEGMENT_COLUMNS = ("condition_text", "condition_sql", "rule", "class", "support", "rate", "share", "excess")
SCORE_COLUMNS = ("measure", "value", "low", "high", "baseline")
FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
HARMLESS = re.compile(r"[-+]?[\d.,]*([eE][-+]?\d+)?")


def model_json(model: Model) -> dict[str, Any]:
    """Every kind of result has all the keys."""
    validation, steps = model.validation, model.steps if isinstance(model, Selection) else ()
    return {
        "model": model.name,
        "kind": model.kind,
        "algorithm": model.algorithm,
        "source": model.source,
        "target": model.target,
        "rows": model.row_count,
        "skipped_rows": model.skipped_rows,
        "leaves": model.leaves if isinstance(model, Predictor) else None,
        "positive": model.classes[model.scored_class] if isinstance(model, Predictor) else None,
        "segments": segment_records(model),
        "validation": validation
        and {
            "method": validation.method,
            "group_by": validation.group_by,
            "mean_leaves": validation.mean_leaves,
            "verdict": validation.verdict.value,
            "accuracy_interval": list(validation.accuracy_interval),
            "accuracy_by_row": validation.accuracy_by_row,
            "auc": validation.auc.value,
            "auc_interval": [validation.auc.low, validation.auc.high],
            "top_tenth_lift": validation.top_tenth_lift,
            **_confusion_json(validation.confusion),
        },
        "derived": list(model.records("sqlmine_derived")),
        "joins": list(model.records("sqlmine_joins")),
        "columns": list(model.records("sqlmine_columns")),
        "dependencies": [
            {
                "lhs": list(one.lhs),
                "rhs": one.rhs,
                "g3": one.g3,
                "mu_plus": one.mu_plus,
                "accident": one.is_accident,
                "broken_rows": model.broken_rows(one),
            }
            for one in model.dependencies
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
        "notes": list(model.notes),
    }


def segment_records(model: Model) -> list[Record]:
    if not isinstance(model, Predictor):
        return []
    dialect = dialect_named(model.dialect)
    return [
        {
            "condition_text": model.in_words(one.conditions),
            "condition_sql": model.rows_sql(one.conditions, one.rule, dialect),
            "rule": one.rule,
            "class": model.classes[one.label],
            "support": one.outcome.support,
            "rate": one.outcome.share(one.label),
            "share": one.outcome.weights[one.label] / model.whole.weights[one.label],
            "excess": one.excess,
        }
        for one in segments(model)
    ]


def score_records(model: Model) -> list[Record]:
    if (found := model.validation) is None:
        return []
    scores = [
        ("accuracy", found.accuracy, *found.accuracy_interval, found.majority),
        ("auc", found.auc.value, found.auc.low, found.auc.high, 0.5),
        ("top_tenth_lift", found.top_tenth_lift, None, None, 1.0),
    ]
    return [dict(zip(SCORE_COLUMNS, one, strict=True)) for one in scores]


def model_records(model: Model) -> list[Record]:
    return list(model.records(model.main_table.name))


def evaluation_json(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "model": evaluation.model.name,
        "source": evaluation.source,
        "rows": evaluation.rows,
        "skipped_rows": evaluation.skipped_rows,
        **_confusion_json(evaluation.confusion),
        "holds": evaluation.holds,
        "failures": evaluation.failures,
        "warning": evaluation.warning,
        "columns": list(map(asdict, evaluation.columns)),
        "rules": evaluation_records(evaluation),
        "notes": list(evaluation.notes),
    }


def evaluation_records(evaluation: Evaluation) -> list[Record]:
    return [
        {
            "rule": one.rule.number,
            "condition_text": evaluation.model.in_words(one.rule.conditions),
            "prediction": evaluation.model.classes[one.rule.outcome.prediction],
            "support_then": one.rule.outcome.support,
            "support_now": one.support,
            "support_changed": one.support_changed,
            "confidence_then": one.rule.outcome.confidence,
            "confidence_now": one.confidence,
            "confidence_changed": one.confidence_changed,
        }
        for one in evaluation.drift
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
    yield ",".join(map(_csv_field, names))
    for row in rows:
        yield ",".join(map(_csv_field, row))


def _csv_field(value: object) -> str:
    """The csv module would write NULL and empty text alike."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    field = value.hex() if isinstance(value, bytes) else str(value)
    if isinstance(value, str) and FORMULA.match(field) and not HARMLESS.fullmatch(field):
        field = "'" + field  # or a spreadsheet would run it
    return '"' + field.replace('"', '""') + '"' if re.search(r'^$|^\s|\s$|[",;\r\n\t]', field) else field
