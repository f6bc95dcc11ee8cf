"""A model as rows of the stored tables."""

import json
from collections.abc import Iterator, Sequence

from sqlmine.engines import Dialect, dialect_named
from sqlmine.model.conditions import Condition, conjunction, merged
from sqlmine.model.result import Model
from sqlmine.model.rules import Outcome, Rule, visits
from sqlmine.store.recipes import derived_records, join_records
from sqlmine.store.records import Record, csv_line
from sqlmine.store.schema import FORMAT_VERSION, MODELS


def records_of(model: Model, table: str) -> list[Record]:
    """The model's rows in one table, without the `model` column."""
    return list(WRITERS[table](model))


def _models(model: Model) -> Iterator[Record]:
    validation, tracking = model.validation, model.tracking
    yield {
        "kind": model.kind,
        "algorithm": model.algorithm,
        "source": model.source,
        "source_table": model.source_table and csv_line(model.source_table),
        "source_sql": model.source_sql,
        "dialect": model.dialect,
        "target": model.target,
        "target_type": model.target_type and model.target_type.value,
        "row_count": model.row_count,
        "skipped_rows": model.skipped_rows,
        "leaves": len(model.rules) or None,
        "validation": validation and validation.method,
        "group_by": validation and validation.group_by,
        "accuracy": validation and validation.accuracy,
        "majority": validation and validation.majority,
        "mean_leaves": validation and validation.mean_leaves,
        "verdict": validation and validation.verdict.value,
        "accuracy_low": validation and validation.accuracy_interval[0],
        "accuracy_high": validation and validation.accuracy_interval[1],
        "accuracy_by_row": validation and validation.accuracy_by_row,
        "auc": validation and validation.auc.value,
        "auc_low": validation and validation.auc.low,
        "auc_high": validation and validation.auc.high,
        "top_tenth_lift": validation and validation.top_tenth_lift,
        "copy_table": tracking and tracking.copy,
        "copy_key": tracking and csv_line(tracking.key),
        "sample_rate": tracking and tracking.sample_rate,
        "settings": json.dumps(model.settings, ensure_ascii=False),
        "created_at": model.created_at,
        "format_version": FORMAT_VERSION,
    }


def _columns(model: Model) -> Iterator[Record]:
    origins = {name: (join.name, original) for join in model.joins for name, original in join.columns.items()}
    for ordinal, column in enumerate(model.columns, 1):
        join_name, parent_column = origins.get(column.name, (None, None))
        yield {
            "ordinal": ordinal,
            "column_name": column.name,
            "value_type": column.type.value,
            "role": column.role.value,
            "used": column.used,
            "reason": column.reason,
            "distinct_values": column.distinct,
            "missing_rows": column.missing,
            "importance": column.importance,
            "auc_alone": column.auc_alone,
            "warning": column.warning,
            "scaled": column.name in model.scales,
            "join_name": join_name,
            "parent_column": parent_column,
        }


def _nodes(model: Model) -> Iterator[Record]:
    dialect = dialect_named(model.dialect)
    for visit in visits(model.tree) if model.tree else ():
        place = {"node": visit.number, "parent": visit.parent, "depth": visit.depth, "rule": visit.rule}
        yield place | _verdict(model, dialect, merged(visit.path), visit.node.outcome)


def _branches(model: Model) -> Iterator[Record]:
    for visit in visits(model.tree) if model.tree else ():
        yield from ({"node": visit.number} | test for test in _tests(visit.path[-1:]))


def _rules(model: Model) -> Iterator[Record]:
    dialect = dialect_named(model.dialect)
    for rule in model.rules:
        verdict = _verdict(model, dialect, rule.conditions, rule.outcome)
        yield {"rule": rule.number} | verdict | _lifts(model, rule, rule.outcome.prediction)


def _conditions(model: Model) -> Iterator[Record]:
    for rule in model.rules:
        tests = [test for test in _tests(rule.conditions) if test["operator"] != "seen"]
        yield from ({"rule": rule.number} | test for test in tests)


def _classes(model: Model) -> Iterator[Record]:
    for rule in model.rules:
        counts = zip(model.classes, rule.outcome.rows, rule.outcome.weights, strict=True)
        for ordinal, (label, rows, weight) in enumerate(counts, 1):
            yield {
                "rule": rule.number,
                "ordinal": ordinal,
                "class": label,
                "row_count": rows,
                "weight": weight,
                **_lifts(model, rule, ordinal - 1),
            }


def _terms(model: Model) -> Iterator[Record]:
    terms = ((column, placed) for column, scale in model.scales.items() for placed in scale.terms)
    for ordinal, (column, placed) in enumerate(terms, 1):
        yield {
            "ordinal": ordinal,
            "column_name": column,
            "term": placed.term.text,
            "kind": "word" if placed.term.is_word else "range",
            "point": placed.point,
            "low": placed.low,
            "high": placed.high,
            "row_count": placed.term.rows,
            "spellings": csv_line(placed.term.spellings),
        }


def _confusion(model: Model) -> Iterator[Record]:
    if model.validation is None:
        return
    classes, cells = model.validation.confusion.classes, model.validation.confusion.cells
    for ordinal, (actual, row) in enumerate(zip(classes, cells, strict=True), 1):
        for predicted, weight in zip(classes, row, strict=True):
            if weight or predicted == actual:
                yield {"ordinal": ordinal, "actual": actual, "predicted": predicted, "weight": weight}


def _keys(model: Model) -> Iterator[Record]:
    return ({"ordinal": ordinal, "key_columns": csv_line(key)} for ordinal, key in enumerate(model.keys, 1))


def _selections(model: Model) -> Iterator[Record]:
    for number, step in enumerate(model.steps, 1):
        yield {
            "step": number,
            "column_name": step.column,
            "score": step.score,
            "accuracy": step.accuracy,
            "selected": step.selected,
            "core": step.is_core,
        }


def _approximations(model: Model) -> Iterator[Record]:
    for ordinal, one in enumerate(model.approximations, 1):
        yield {"ordinal": ordinal, "class": one.label, "lower_rows": one.lower, "upper_rows": one.upper}


def _tracking(model: Model) -> Iterator[Record]:
    if tracking := model.tracking:
        for place, axis in enumerate(tracking.axes):
            low, high = axis.range or (None, None)
            step = tracking.reduct.index(place) + 1 if place in tracking.reduct else None
            yield {
                "ordinal": place + 1,
                "column_name": axis.name,
                "low": low,
                "high": high,
                "reduct_step": step,
            }


def _distances(model: Model) -> Iterator[Record]:
    if tracking := model.tracking:
        for ordinal, (columns, sums) in enumerate(tracking.sums.items(), 1):
            names = csv_line(tracking.axes[place].name for place in sorted(columns))
            yield {"ordinal": ordinal, "column_set": names, "apart": sums.apart, "together": sums.together}


def _dependencies(model: Model) -> Iterator[Record]:
    for ordinal, found in enumerate(model.dependencies, 1):
        yield {
            "ordinal": ordinal,
            "lhs": csv_line(found.lhs),
            "rhs": found.rhs,
            "g3": found.g3,
            "mu_plus": found.mu_plus,
            "accident": found.is_accident,
        }


def _notes(model: Model) -> Iterator[Record]:
    return ({"ordinal": ordinal, "note": note} for ordinal, note in enumerate(model.notes, 1))


def _verdict(model: Model, dialect: Dialect, conditions: Sequence[Condition], outcome: Outcome) -> Record:
    return {
        "condition_text": model.in_words(conditions),
        "condition_sql": conjunction(conditions, dialect),
        "prediction": model.classes[outcome.prediction],
        "support": outcome.support,
        "confidence": outcome.confidence,
    }


def _lifts(model: Model, rule: Rule, label: int) -> Record:
    held_out = rule.held_out_lifts[label] if rule.held_out_lifts else None
    return {"lift": model.lift(rule.outcome, label), "held_out_lift": held_out}


def _tests(conditions: Sequence[Condition]) -> Iterator[Record]:
    tests = ((condition, *test) for condition in conditions for test in _operators(condition))
    for ordinal, (condition, operator, value) in enumerate(tests, 1):
        yield {
            "ordinal": ordinal,
            "column_name": condition.column,
            "operator": operator,
            "value": value,
            "value_type": condition.type.value,
            "matches_null": condition.matches_null,
        }


def _operators(condition: Condition) -> list[tuple[str, str | None]]:
    tests: list[tuple[str, str | None]] = [
        *(
            (operator, bound)
            for operator, bound in ((">", condition.above), ("<=", condition.at_most))
            if bound
        ),
        *(("in", value) for value in condition.among or ()),
        *(("not in", value) for value in condition.excluded),
        *(("seen", value) for value in condition.remaining),
    ]
    return tests or [("is null" if condition.among == () else "is not null", None)]


WRITERS = {
    MODELS: _models,
    "sqlmine_columns": _columns,
    "sqlmine_joins": join_records,
    "sqlmine_derived": derived_records,
    "sqlmine_nodes": _nodes,
    "sqlmine_branches": _branches,
    "sqlmine_rules": _rules,
    "sqlmine_conditions": _conditions,
    "sqlmine_classes": _classes,
    "sqlmine_terms": _terms,
    "sqlmine_confusion": _confusion,
    "sqlmine_dependencies": _dependencies,
    "sqlmine_keys": _keys,
    "sqlmine_selections": _selections,
    "sqlmine_approximations": _approximations,
    "sqlmine_tracking": _tracking,
    "sqlmine_distances": _distances,
    "sqlmine_notes": _notes,
}
