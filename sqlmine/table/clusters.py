"""Whether the target clusters: whether rows that share an identifier tend to share their class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.table.snapshot import Field, Snapshot
from sqlmine.table.summary import Summary
from sqlmine.values import ValueType

FEWEST_GROUPS = 20
"""With fewer groups than this, holding some out would say little."""
STANDARD_ERRORS = 3.5
LEAST_INFLATION = 0.2
"""Clustering matters once it inflates the variance of a class's rate by this share."""


@dataclass(frozen=True)
class Clustering:
    field: Field
    groups: int
    correlation: float
    """0 if two rows of a group agree on the class as often as any two rows, 1 if they always do."""
    coverage: float
    """The share of the rows that have a group."""


def strongest_clustering(snapshot: Snapshot, target: Summary, fields: Sequence[Field]) -> Clustering | None:
    """Of the fields within which the target clusters beyond doubt, the one where it does so most."""
    dialect = snapshot.engine.dialect
    size, alike = (dialect.cast(f"SUM({sql})", ValueType.DOUBLE) for sql in ("n", "n * (n - 1)"))
    queries = [
        f"SELECT {place}, COUNT(*), SUM(size), SUM(alike / size), SUM(1 - 1 / size) FROM ("
        f"SELECT {size} AS size, {alike} AS alike FROM ("
        f"SELECT {field.sql} AS g, COUNT(*) AS n FROM {snapshot.over(field, target.field)}"
        f" WHERE {field.sql} IS NOT NULL GROUP BY {field.sql}, label) AS cells GROUP BY g) AS grouped"
        for place, field in enumerate(fields)
    ]
    shares = [value.rows / snapshot.rows for value in target.values]
    chance = sum(share**2 for share in shares)
    # The variance of one pair's agreement that is not explained by its rows' classes alone.
    pair_variance = chance - 2 * sum(share**3 for share in shares) + chance**2

    found = []
    for place, groups, rows, agreement, spread in sorted(snapshot.engine.rows_of_all(queries)):
        if groups < FEWEST_GROUPS or rows == groups:
            continue
        # This is a one-way analysis of variance on the class indicators.
        repeats = rows - groups
        correlation = (agreement / repeats - chance) / (1 - chance)
        error = math.sqrt(2 * pair_variance * spread) / repeats / (1 - chance)
        if correlation > STANDARD_ERRORS * error and correlation * repeats / groups >= LEAST_INFLATION:
            found.append(Clustering(fields[place], groups, round(correlation, 6), rows / snapshot.rows))
    # Rows without a value are not held together, so a column with gaps protects only part of the table.
    return max(found, key=lambda one: round(one.correlation * one.coverage, 6), default=None)
