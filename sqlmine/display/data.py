"""Results for programs and spreadsheets: JSON and CSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlmine.model.evaluation import Evaluation
from sqlmine.model.findings import Role
from sqlmine.model.result import Model
from sqlmine.model.scores import Confusion
from sqlmine.store.records import Record
from sqlmine.store.writing import records_of

MAIN_TABLES = {
    "profile": "sqlmine_columns",
    "terms": "sqlmine_terms",
    "tree": "sqlmine_rules",
    "rules": "sqlmine_rules",
    "dependencies": "sqlmine_dependencies",
    "selection": "sqlmine_selections",
}
"""By kind of result, the stored table that `--csv` prints."""

FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
HARMLESS = re.compile(r"[-+]?[\d.,]*([eE][-+]?\d+)?")


def model_json(model: Model) -> dict[str, Any]:
    validation = model.validation
    return {
        "model": model.name,
        "kind": model.kind,
        "algorithm": model.algorithm,
        "source": model.source,
        "target": model.target,
        "rows": model.row_count,
        "skipped_rows": model.skipped_rows,
        "leaves": len(model.rules) or None,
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
        "derived": records_of(model, "sqlmine_derived"),
        "joins": records_of(model, "sqlmine_joins"),
        "columns": records_of(model, "sqlmine_columns"),
        "dependencies": [
            {
                "lhs": list(one.lhs),
                "rhs": one.rhs,
                "g3": one.g3,
                "mu_plus": one.mu_plus,
                "accident": one.is_accident,
            }
            for one in model.dependencies
        ],
        "keys": [list(key) for key in model.keys],
        "constants": [column.name for column in model.columns if column.role is Role.CONSTANT],
        "selected": model.selected,
        "steps": [
            {"column": step.column, "score": step.score, "accuracy": step.accuracy, "selected": step.selected}
            for step in model.steps
        ],
        "core": [step.column for step in model.steps if step.is_core],
        "gamma": model.gamma,
        "approximations": records_of(model, "sqlmine_approximations"),
        "terms": records_of(model, "sqlmine_terms"),
        "rules": records_of(model, "sqlmine_rules"),
        "notes": list(model.notes),
    }


def model_records(model: Model) -> list[Record]:
    return records_of(model, MAIN_TABLES[model.kind])


def evaluation_json(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "model": evaluation.model.name,
        "source": evaluation.source,
        "rows": evaluation.rows,
        "skipped_rows": evaluation.skipped_rows,
        **_confusion_json(evaluation.confusion),
        "rules": evaluation_records(evaluation),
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


def _confusion_json(confusion: Confusion) -> dict[str, Any]:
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
