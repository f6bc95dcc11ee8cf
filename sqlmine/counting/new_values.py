"""What a model that leans on a label, such as a customer's id, is worth on new values of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sqlmine.base import naming
from sqlmine.base.arrays import Floats
from sqlmine.base.stats import auc
from sqlmine.base.values import ValueType
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.parents import FEWEST_PARENTS
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.columns.summaries import Summary
from sqlmine.data.tally import LabelledRows
from sqlmine.engines import Dialect
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.model.structure import Structure, Unscored
from sqlmine.objectives.objective import Predicted
from sqlmine.objectives.scores import SKILL_KEPT, Validation
from sqlmine.source.tables import free_name


def with_new_values(
    validation: Validation, structure: Structure, objective: Predicted[Any], roles: ColumnRoles
) -> Validation:
    """Add the labels that the model leans on, if any, and its AUC on new values of them.

    The model scores its own rows as if they had such values. The skill that it keeps there is taken as a
    share of its skill on unseen rows.
    """
    labels = _open_labels(structure, roles)
    if not labels or validation.auc.value <= 0.5:
        return validation
    dialect = roles.profile.snapshot.engine.dialect
    known = _classes_by_rule(structure, objective, roles, {})
    new_values = {label.name: (_new_value_sql(dialect, label), label.type) for label in labels}
    new = _classes_by_rule(structure, objective, roles, new_values)
    # A rule that only new values reach gets the rates of all rows.
    votes = known + known.sum(axis=0) / known.sum()
    rates = votes / votes.sum(axis=1, keepdims=True)
    known_skill, new_skill = ((auc(rates, rows) or 0.5) - 0.5 for rows in (known, new))
    if known_skill <= 0 or new_skill >= SKILL_KEPT * known_skill:
        return validation
    area = 0.5 + max(new_skill, 0) / known_skill * (validation.auc.value - 0.5)
    return replace(validation, known_columns=tuple(new_values), auc_on_new_values=round(area, 9))


def _open_labels(structure: Structure, roles: ColumnRoles) -> Sequence[Summary]:
    """The tested labels of which new rows may bring new values."""
    tested = set(structure.columns) - {*roles.ordered, *roles.evidence.null_indicators}
    labels = (
        column
        for name, column in roles.profile.columns.items()
        if name in tested and roles.columns[name].role in (Role.NOMINAL, Role.DISTINCT)
    )
    return [column for column in labels if _may_get_new_values(column, roles)]


def _may_get_new_values(label: Summary, roles: ColumnRoles) -> bool:
    """Whether a label has many values or, with a few, seems to name individuals."""
    if not (label.type.is_text or label.type.is_number) or naming.names_time(label.name):
        return False
    has_traits = any(clustering.name == label.name for clustering in roles.evidence.related.known)
    names_individuals = has_traits or naming.names_identifier(label.name)
    return label.groups >= (FEWEST_PARENTS if names_individuals else FEWEST_GROUPS)


def _new_value_sql(dialect: Dialect, label: Summary) -> str:
    """A value that no condition on the label names."""
    if label.extent:
        return dialect.double(2 * abs(label.extent[1].position) + 1)
    return dialect.literal(free_name("new", [value.text for value in label.values]), ValueType.TEXT)


def _classes_by_rule(
    structure: Structure,
    objective: Predicted[Any],
    roles: ColumnRoles,
    replaced: Mapping[str, tuple[str, ValueType]],
) -> Floats:
    """Weigh the searched rows by rule and class, with other SQL in place of some columns."""
    snapshot, classes = roles.profile.snapshot, roles.profile.classes
    assert classes is not None
    dialect = snapshot.engine.dialect
    tested = {name: snapshot.typed_columns[name] for name in structure.columns} | dict(replaced)
    aliases = {name: f"tested{place}" for place, name in enumerate(tested)}
    selected = {aliases[name]: sql for name, (sql, _) in tested.items()}
    selected["class_no"] = dialect.index_in(
        snapshot.expressions[classes.field.sql], [value.text for value in classes.values], classes.type
    )
    weighting = roles.profile.weighting
    labelled = LabelledRows.of(snapshot, weighting.column.field if weighting else None)
    selected["row_weight"] = labelled.weighted("1")
    query = " ".join(select_lines(selected, labelled.relation))
    columns = {name: (aliases[name], column_type) for name, (_, column_type) in tested.items()}
    answered = structure.answered(objective, Unscored(dialect, query, list(selected), columns, label=0))
    steps = Steps()
    placed = steps.add(
        "placed", f"SELECT {answered.rule} AS rule_no, class_no, row_weight", f"FROM {answered.relation}"
    )
    cells = snapshot.engine.rows(
        steps.query(
            "SELECT rule_no, class_no, SUM(row_weight)", f"FROM {placed}", "GROUP BY rule_no, class_no"
        )
    )
    counts = np.zeros((len(structure.rules) + 1, len(classes.values) + 1))
    for rule, label, rows in cells:
        counts[rule or 0, label or 0] += float(rows or 0)
    return counts
