"""Results for programs: as JSON, and as the records of a table."""

from dataclasses import asdict
from typing import Any

from sqlmine.assess.evaluation import Evaluation
from sqlmine.columns.roles import Role
from sqlmine.display.kinds import view_of
from sqlmine.display.targets import target_view
from sqlmine.model.models import Model
from sqlmine.store.schema.kinds import main_table, stored_records
from sqlmine.store.schema.tables import Record
from sqlmine.wording.models import ModelWording

SCORE_KEYS = (
    "accuracy",
    "majority",
    "classes",
    "recall",
    "precision",
    "confusion",
    "r2",
    "mae",
    "baseline_mae",
    "coverage",
)
"""The scores that the JSON of every evaluation has, if only as null."""


def model_json(model: Model) -> dict[str, Any]:
    """A result as one JSON object. Every kind of result has all the keys, and fills those that it can."""
    view = view_of(model)

    def stored(table: str) -> list[Record]:
        return list(stored_records(model, table))

    return {
        "model": model.name,
        "kind": model.kind,
        "algorithm": model.algorithm,
        "source": model.source,
        "target": model.target,
        "rows": model.row_count,
        "skipped_rows": model.skipped_rows,
        "leaves": None,
        "positive": None,
        "before": None,
        "after": None,
        "interval": None,
        "finding": None,
        "factors": [],
        "breakdown": [],
        "control": None,
        "arms": [],
        "findings": [],
        "corrections": [],
        "effects": [],
        "segments": view.segment_records(),
        "validation": view.validation and view.validation.json(),
        "backtest": next(stored_records(model, "sqlmine_backtests"), None),
        "derived": stored("sqlmine_derived"),
        "joins": stored("sqlmine_joins"),
        "columns": stored("sqlmine_columns"),
        "dependencies": [
            {
                "lhs": list(dependency.lhs),
                "rhs": dependency.rhs,
                "g3": dependency.g3,
                "mu_plus": dependency.mu_plus,
                "accident": dependency.is_accident,
                "broken_rows": dependency.broken_rows,
            }
            for dependency in model.dependencies
        ],
        "keys": [],
        "constants": [column.name for column in model.columns if column.role is Role.CONSTANT],
        "selected": [],
        "steps": [],
        "core": [],
        "gamma": None,
        "approximations": stored("sqlmine_approximations"),
        "terms": stored("sqlmine_terms"),
        "rules": stored("sqlmine_rules"),
        "lines": stored("sqlmine_lines"),
        "line_averages": stored("sqlmine_line_averages"),
        "notes": list(model.notes),
        "warnings": list(model.warnings),
        **view.json_fields(),
    }


def model_records(model: Model) -> list[Record]:
    """A result's rows of its main table."""
    return list(stored_records(model, main_table(model)))


def evaluation_json(evaluation: Evaluation) -> dict[str, Any]:
    """An evaluation as one JSON object."""
    return {
        "model": evaluation.model.name,
        "source": evaluation.source,
        "rows": evaluation.rows,
        "skipped_rows": evaluation.skipped_rows,
        **dict.fromkeys(SCORE_KEYS),
        **(target_view(evaluation.model).scores_json(evaluation.scores) if evaluation.scores else {}),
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
    target, wording = target_view(model), ModelWording(model)
    return [
        {
            "rule": drift.rule.number,
            "condition_text": wording.conditions(drift.rule.conditions),
            "prediction": model.objective.prediction_text(drift.rule.outcome),
            "support_then": drift.rule.outcome.support,
            "support_now": drift.support,
            "support_changed": drift.support_changed,
            **target.level_record(drift.rule.outcome, drift.level, has_changed=drift.level_changed),
        }
        for drift in evaluation.drift
    ]
