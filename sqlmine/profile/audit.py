"""The leak audit: signs that a column is only filled in once the target is known."""

from collections.abc import Iterator, Mapping
from statistics import median

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.profile.roles import ColumnRoles, Role
from sqlmine.source.snapshot import LABEL
from sqlmine.stats import auc

STRONG = 0.85
STANDS_OUT = 0.1
"""A suspect's AUC is at least STRONG, and this much above the median of the other columns'."""
MOST_SUSPECTS = 3
FEWEST_UNLABELLED = 5
NULL_WITH_TARGET = 0.8
NULL_WITHOUT = 0.01
"""A suspect is NULL in NULL_WITH_TARGET of the unlabelled rows, and in at most this share of the others."""


def audit(roles: ColumnRoles, class_counts: Mapping[str, Floats]) -> ColumnRoles:
    """Add each kept column's AUC, and a warning to every suspect. Counts have shape (levels, classes)."""
    alone = {name: _score_alone(counts) for name, counts in class_counts.items()}
    extended = roles.profile.extended
    warnings = [
        *_strong(alone),
        *((name, "is NULL just where the target is") for name in _null_with_target(roles)),
        *(
            (name, f"is later than {extended.cutoff} in {_percent(share)} of the rows")
            for name, share in extended.later.items()
        ),
    ]
    for name, column in roles.columns.items():
        own = [warning for suspect, warning in warnings if suspect == name and column.role is not Role.TARGET]
        roles = roles.updating(name, auc_alone=alone.get(name), warning="; ".join(own) or None)
    return roles


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _score_alone(rows: Floats) -> float:
    """The leave-one-out ROC AUC of a column's levels, in which noise earns nothing."""
    prior = rows.sum(axis=0) / rows.sum()
    sizes = np.maximum(rows.sum(axis=1, keepdims=True), 1)
    scores = [(rows - np.eye(len(prior))[label] + prior) / sizes for label in range(len(prior))]
    tested = [rows * np.eye(len(prior))[label] for label in range(len(prior))]
    present = [one.any(axis=1) for one in tested]
    kept = np.concatenate(present)
    found = auc(np.concatenate(scores)[kept], np.concatenate(tested)[kept])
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


def _null_with_target(roles: ColumnRoles) -> list[str]:
    snapshot = roles.profile.snapshot
    full = [column for column in roles.kept if column.missing <= NULL_WITHOUT * snapshot.rows]
    if snapshot.skipped_rows < FEWEST_UNLABELLED or not full:
        return []
    present = snapshot.engine.row(
        f"SELECT {', '.join(f'COUNT({snapshot.expressions[column.field.sql]})' for column in full)}"
        f" FROM {snapshot.origin} WHERE {snapshot.expressions[LABEL]} IS NULL"
    )
    most = (1 - NULL_WITH_TARGET) * snapshot.skipped_rows
    return [column.name for column, count in zip(full, present, strict=True) if count <= most]
