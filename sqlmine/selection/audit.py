"""Signs that a column gives the target away: that it is only filled in once the class is known."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from statistics import median

import numpy as np

from sqlmine.learn.levels import levelling
from sqlmine.learn.ranking import auc
from sqlmine.model.findings import Role
from sqlmine.selection.choice import Choice
from sqlmine.table.coded import CodedTable
from sqlmine.table.counts import Floats
from sqlmine.table.snapshot import LABEL

STRONG = 0.85
STANDS_OUT = 0.1
"""By this much, the AUC of a suspect exceeds that of the middle one of the other columns."""
MOST_SUSPECTS = 3
FEWEST_UNLABELLED = 5
NULL_WITH_TARGET = 0.8
NULL_WITHOUT = 0.01


def audit(choice: Choice, table: CodedTable, later: Mapping[str, float], cutoff: object) -> None:
    """Give each column that is learned from its score alone, and every suspect column a warning."""
    alone = {
        table.features[levels.feature].field.name: _score_alone(
            np.array(list(levels.units.values())) * table.unit
        )
        for levels in levelling(table, ()).features
    }
    warnings = [
        *_strong(alone),
        *((name, "is NULL just where the target is") for name in _null_with_target(choice)),
        *(
            (name, f"is later than {cutoff} in {_percent(share)} of the rows")
            for name, share in later.items()
        ),
    ]
    for name, column in choice.columns.items():
        own = "; ".join(
            warning for suspect, warning in warnings if suspect == name and column.role is not Role.TARGET
        )
        choice.columns[name] = replace(column, auc_alone=alone.get(name), warning=own or None)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _score_alone(rows: Floats) -> float:
    """The ROC AUC of a column's levels. A row is scored by the others there, so noise earns nothing."""
    prior = rows.sum(axis=0) / rows.sum()
    sizes = np.maximum(rows.sum(axis=1, keepdims=True), 1)
    scores = [(rows - np.eye(len(prior))[label] + prior) / sizes for label in range(len(prior))]
    tested = [rows * np.eye(len(prior))[label] for label in range(len(prior))]
    present = [one.any(axis=1) for one in tested]
    found = auc(
        *(
            np.concatenate([one[kept] for one, kept in zip(parts, present, strict=True)])
            for parts in (scores, tested)
        )
    )
    if found is None:
        return 0.5
    # Left out, a row scores below the other classes' rows of its own level. In truth they tie.
    tied = (rows * (sizes - rows)).sum(axis=0) / (rows.sum() - rows.sum(axis=0))
    return round(max(found + float(tied.sum() / rows.sum()) / 2, 0.5), 6)


def _strong(alone: Mapping[str, float]) -> Iterator[tuple[str, str]]:
    for name in sorted(alone, key=lambda name: -alone[name])[:MOST_SUSPECTS]:
        others = [score for other, score in alone.items() if other != name]
        if others and alone[name] >= max(STRONG, median(others) + STANDS_OUT):
            yield name, f"nearly tells the target by itself (AUC {alone[name]:.2f})"


def _null_with_target(choice: Choice) -> list[str]:
    snapshot = choice.profile.snapshot
    full = [column for column in choice.kept if column.missing <= NULL_WITHOUT * snapshot.rows]
    if snapshot.skipped_rows < FEWEST_UNLABELLED or not full:
        return []
    present = snapshot.engine.row(
        f"SELECT {', '.join(f'COUNT({snapshot.expressions[column.field.sql]})' for column in full)}"
        f" FROM {snapshot.origin} WHERE {snapshot.expressions[LABEL]} IS NULL"
    )
    most = (1 - NULL_WITH_TARGET) * snapshot.skipped_rows
    return [column.name for column, count in zip(full, present, strict=True) if count <= most]
