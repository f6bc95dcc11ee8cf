"""How alike the amounts of related rows are.

Related rows are found by the halves of an amount. With heavy tails the amounts themselves are far less alike
than their halves, and it is the amounts that a segment sums.
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlmine.columns.clustering import Clustering
from sqlmine.data.dataset import Dataset
from sqlmine.engines.steps import Steps, select_lines

DECIMALS = 4
"""Further digits of a correlation depend on the order of the rows."""


def with_amount_correlations(dataset: Dataset, clusterings: Sequence[Clustering]) -> list[Clustering]:
    """The clusterings, each with the intraclass correlation of the amount, which was coded `with_amounts`."""
    snapshot = dataset.snapshot
    assert snapshot.target is not None
    dialect = snapshot.engine.dialect
    code = f"{dialect.double(1)} * ({dataset.encodings.extra_codes[0].sql(dialect)})"
    measured = []
    for clustering in clusterings:
        grouping = clustering.grouping
        steps = Steps()
        relation = snapshot.over(snapshot.target, *grouping.reads)
        rows = steps.add("amounts", *select_lines({"g": grouping.field.sql, "y": code}, relation))
        groups = steps.add(
            "groups",
            "SELECT COUNT(*) AS n, SUM(y) AS total, SUM(y * y) AS squares",
            f"FROM {rows} WHERE g IS NOT NULL GROUP BY g",
        )
        sums = ("n", "n * n", "total", "n * total", "total * total", "squares")
        fetched = snapshot.engine.row(
            steps.query(f"SELECT {', '.join(f'COALESCE(SUM({sql}), 0)' for sql in sums)}", f"FROM {groups}")
        )
        measured.append(replace(clustering, correlation=_correlation(*map(float, fetched))))
    return measured


def _correlation(
    rows: float,
    squared_sizes: float,
    total: float,
    sized_total: float,
    squared_totals: float,
    squares: float,
) -> float:
    """Pearson's correlation over all pairs of rows that share a group, about the mean of all rows."""
    mean = total / (rows or 1)
    own = squares - mean * total
    by_group = squared_totals - 2 * mean * sized_total + mean**2 * squared_sizes
    pairs = squared_sizes - rows
    if own <= 0 or not pairs:
        return 0.0
    return round(min(max((by_group - own) / pairs / (own / rows), 0), 1), DECIMALS)
