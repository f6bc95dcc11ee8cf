"""Counting groups, not rows.

Where the target clusters, a split on a column that is itself the same throughout a group rests on as many
cases as there are groups. One on a column that varies within groups rests on rows. So each split's evidence
is divided by its own design effect, 1 + (rows per group - 1) · the target's clustering · the column's.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.dependencies.measures import agreements
from sqlmine.table.clusters import Clustering
from sqlmine.table.coded import CodedTable
from sqlmine.table.counts import Floats


@dataclass(frozen=True)
class Grouping:
    size: float
    """The rows in a row's group, on average, at the root."""
    correlation: float
    shared: Floats
    """By feature: 1 if it is the same throughout each group, 0 if no more than chance."""

    @classmethod
    def of(cls, table: CodedTable, clustering: Clustering | None) -> Self:
        if clustering is None or not table.features:
            return cls(1.0, 0.0, np.zeros(len(table.features)))
        dialect, group = table.engine.dialect, clustering.field.sql
        names = [f"f{at}" for at in range(len(table.features))]
        codes = (
            dialect.narrow(dialect.divide(one.sql(dialect), one.steps), one.largest) for one in table.features
        )
        items = ", ".join(f"{code} AS {name}" for code, name in zip(codes, names, strict=True))
        grouped = table.engine.materialize(
            f"SELECT {group} AS g, {items} FROM {table.snapshot.whole} WHERE {group} IS NOT NULL"
        )
        found = agreements(table.engine, grouped, {(): names, ("g",): names}, table.rows)
        table.engine.discard(grouped)
        shared = [round(found[("g",), name].mu_plus(found[(), name]), 6) for name in names]
        return cls(clustering.size, clustering.correlation, np.array(shared))

    def inflations(self, size: float) -> Floats:
        """By feature, at a node whose groups have `size` rows."""
        return 1 + (size - 1) * self.correlation * self.shared

    def size_below(self, size: float, feature: int, share: float) -> float:
        """A branch takes whole groups, or its share of each, depending on the feature."""
        return float(1 + (size - 1) * (share + self.shared[feature] * (1 - share)))
