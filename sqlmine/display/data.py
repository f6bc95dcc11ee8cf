"""Results for programs and spreadsheets: JSON and CSV."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, astuple
from typing import Any

from sqlmine.engines import dialect_named
from sqlmine.profile.roles import Role
from sqlmine.results.diffs import Diff
from sqlmine.results.models import DependencyModel, Model
from sqlmine.results.predictors import Predictor
from sqlmine.results.rules import COVERAGE, Outcome
from sqlmine.results.scores import AmountValidation, Confusion, Validation
from sqlmine.results.segments import segments
from sqlmine.results.selection import Selection
from sqlmine.results.tables import Record
from sqlmine.scoring.errors import Errors
from sqlmine.scoring.evaluation import Evaluation, RuleDrift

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
        "positive": model.classes[model.scored_class]
        if isinstance(model, Predictor) and model.classes
        else None,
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
        "lines": list(model.records("sqlmine_lines")),
        "line_averages": list(model.records("sqlmine_line_averages")),
        "notes": list(model.notes),
        "warnings": list(model.warnings),
    }


def _validation_json(found: Validation | AmountValidation) -> dict[str, Any]:
    common = {
        "method": found.method,
        "group_by": found.group_by,
        "mean_leaves": found.mean_leaves,
        "verdict": found.verdict.value,
        "auc": found.auc.value,
        "auc_interval": [found.auc.low, found.auc.high],
    }
    if isinstance(found, AmountValidation):
        return common | _errors_json(found) | {"r2_interval": [found.fit.low, found.fit.high]}
    return {
        **common,
        "accuracy_interval": list(found.accuracy_interval),
        "accuracy_by_row": found.accuracy_by_row,
        "top_tenth_lift": found.top_tenth_lift,
        **_confusion_json(found.confusion),
    }


def _errors_json(scores: AmountValidation | Errors | None) -> dict[str, Any]:
    return {name: scores and getattr(scores, name) for name in ("r2", "mae", "baseline_mae", "coverage")}


def segment_records(model: Model) -> list[Record]:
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
            "condition_text": model.in_words(one.conditions),
            "condition_sql": model.rows_sql(one.conditions, one.rule, dialect),
            "rule": one.rule,
            "support": one.outcome.support,
            **figures(one.outcome, one.label),
            "excess": one.excess,
            "total": one.outcome.summed,
            "total_share": model.summed_share(one.outcome),
        }
        for one in segments(model)
    ]


def score_records(model: Model) -> list[Record]:
    scores: list[tuple[object, ...]] = []
    if isinstance(found := model.validation, Validation):
        scores = [
            ("accuracy", found.accuracy, *found.accuracy_interval, found.majority),
            ("auc", *astuple(found.auc), 0.5),
            ("top_tenth_lift", found.top_tenth_lift, None, None, 1.0),
        ]
    elif found:
        scores = [
            ("r2", *astuple(found.fit), 0.0),
            ("mae", found.mae, None, None, found.baseline_mae),
            ("coverage", found.coverage, None, None, COVERAGE),
            ("auc", *astuple(found.auc), 0.5),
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
        **_errors_json(evaluation.errors),
        "holds": evaluation.holds,
        "failures": evaluation.failures,
        "warning": evaluation.warning,
        "columns": list(map(asdict, evaluation.columns)),
        "rules": evaluation_records(evaluation),
        "notes": list(evaluation.notes),
    }


def evaluation_records(evaluation: Evaluation) -> list[Record]:
    model = evaluation.model

    def levels(one: RuleDrift) -> Record:
        then = one.rule.outcome
        if model.is_amount:
            return {"mean_then": then.mean, "mean_now": one.mean, "mean_changed": one.mean_changed}
        return {
            "confidence_then": then.confidence,
            "confidence_now": one.confidence,
            "confidence_changed": one.confidence_changed,
        }

    return [
        {
            "rule": one.rule.number,
            "condition_text": model.in_words(one.rule.conditions),
            "prediction": model.prediction_text(one.rule.outcome),
            "support_then": one.rule.outcome.support,
            "support_now": one.support,
            "support_changed": one.support_changed,
            **levels(one),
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
