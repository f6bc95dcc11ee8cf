"""Parents that no column names, such as a patient's visits: rows whose measurements are nearly equal.

Single linkage finds the tight clusters in a bounded sample, and a k-d tree puts them into SQL.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.significance import ASSOCIATION_STANDARD_ERRORS
from sqlmine.base.values import ValueType
from sqlmine.columns import shapes
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.copies import equal_in
from sqlmine.columns.grouping import Grouping
from sqlmine.columns.summaries import Summary
from sqlmine.engines import Dialect
from sqlmine.engines.steps import Steps
from sqlmine.source.snapshot import Field, Snapshot

NEAR_COPIES = "nearly equal rows"
SAMPLE_ROWS = 20_000
SAMPLE_COLUMNS = 10
SCREENED_ROWS = 1500
"""Linking takes quadratic time, so this many rows are tried first."""
# These four were set on the shapes parent_without_id and visits_without_id of benchmarks/known.
TOLERANCE = 0.05
"""Two values are close within this many standard deviations."""
GAP_RATIO = 2.0
LEAST_STABLE_SHARE = 0.45
"""Clusters are distinct if this share of them, beyond chance, stay apart at GAP_RATIO times the distance."""
MOST_WITHIN_VARIANCE = 0.05


def near_copies(snapshot: Snapshot, columns: Sequence[Summary]) -> Iterator[Grouping]:
    """The rows by their tight clusters, if the measurements form many. A row that lacks one has no group."""
    mostly_present = (column for column in columns if column.present > column.missing)
    measurements = list(filter(shapes.has_many_numbers, mostly_present))[:SAMPLE_COLUMNS]
    fields = [column.field for column in measurements]
    if len(fields) < 2:
        return
    points = _sample(snapshot, fields)
    if len(points) < 2 * FEWEST_GROUPS:
        return
    # A stray value must not set a column's scale.
    ends = np.quantile(points, [0.01, 0.99], axis=0, method="nearest")
    points = np.clip(points, *np.clip(ends, -1e150, 1e150))
    scale = np.maximum(points.std(axis=0), 1e-150)
    steady = _steady_columns(points / scale)
    if len(steady) < 2:
        return
    if len(steady) < len(fields):
        yield from equal_in(snapshot, [measurements[place] for place in steady], is_by_amounts=True)
    points = np.unique(points[:, steady], axis=0)  # exact ties were proposed as such
    cluster = _clusters((points - points.mean(axis=0)) / scale[steady])
    if cluster is not None:
        used = tuple(fields[place] for place in steady)
        dialect = snapshot.engine.dialect
        sql = f"CASE WHEN {_are_present(used)} THEN {_cell_sql(dialect, used, points, cluster)} END"
        yield Grouping(Field(NEAR_COPIES, ValueType.INTEGER, sql), used, int(cluster.max()) + 1)


def _are_present(fields: Sequence[Field]) -> str:
    return " AND ".join(f"{field.sql} IS NOT NULL" for field in fields)


def _sample(snapshot: Snapshot, fields: Sequence[Field]) -> Floats:
    """Shape (rows, fields). A systematic sample of the distinct, complete rows, so all engines agree."""
    dialect = snapshot.engine.dialect
    names = ", ".join(field.sql for field in fields)
    positions = ", ".join(f"{dialect.position(field.sql, field.type)} AS {field.sql}" for field in fields)
    steps = Steps()
    different = steps.add(
        "different",
        f"SELECT DISTINCT {positions}",
        f"FROM {snapshot.over(*fields)}",
        f"WHERE {_are_present(fields)}",
    )
    numbered = steps.add(
        "numbered",
        f"SELECT {names}, ROW_NUMBER() OVER (ORDER BY {names}) AS place, COUNT(*) OVER () AS total",
        f"FROM {different}",
    )
    rows = snapshot.engine.rows(
        steps.query(
            f"SELECT {names}",
            f"FROM {numbered}",
            f"WHERE place * {SAMPLE_ROWS} % total < {SAMPLE_ROWS} ORDER BY place",
        )
    )
    return np.array(rows, float).reshape(-1, len(fields))


def _steady_columns(points: Floats) -> Integers:
    """The columns that hardly vary within a parent: sorting by one makes adjacent rows close in another.

    Columns that merely go together are nearly as close in rows that lie further apart.
    """
    count, width = points.shape
    shuffled = np.random.default_rng(0).permutation(points)  # or ties would be in the order of other columns
    goes_with = np.zeros((width, width), bool)
    lags = (1, count // FEWEST_GROUPS)
    for column in range(width):
        rows = shuffled[np.argsort(shuffled[:, column], kind="stable")]
        adjacent, distant = ((abs(rows[lag:] - rows[:-lag]) < TOLERANCE).sum(axis=0) for lag in lags)
        by_chance = ASSOCIATION_STANDARD_ERRORS * np.sqrt(adjacent + distant)
        goes_with[column] = adjacent - distant > np.maximum(distant / 2, by_chance)
    np.fill_diagonal(goes_with, False)
    return np.flatnonzero((goes_with | goes_with.T).any(axis=0) & (np.ptp(points, axis=0) > 0))


def _clusters(points: Floats) -> Integers | None:
    """Each point's cluster, or None if there are no tight ones. The points must be in ascending order.

    Small clusters show in a slice of the points, and large ones in a sample.
    """
    if (excess := len(points) - SCREENED_ROWS) > 0:
        screened = (points[excess // 2 :][:SCREENED_ROWS], points[:: len(points) // SCREENED_ROWS + 1])
        if all(_SpanningTree.of(subset).clusters() is None for subset in screened):
            return None
    return _SpanningTree.of(points).clusters()


@dataclass(frozen=True)
class _SpanningTree:
    points: Floats
    """Shape (points, columns). Each column has a variance of 1 in the whole sample."""
    order: Integers
    """The points, each after the one that it links to."""
    links: Integers

    @classmethod
    def of(cls, points: Floats) -> Self:
        """The minimum spanning tree, by Prim's algorithm."""
        order, links = np.zeros((2, len(points)), np.int64)
        nearest = np.full(len(points), np.inf)
        norms = (points**2).sum(axis=1)
        for step in range(1, len(points)):
            last = order[step - 1]
            squares = norms + norms[last] - 2 * (points @ points[last])
            squares[last] = norms[last] = nearest[last] = np.inf
            links[squares < nearest] = last
            order[step] = np.minimum(nearest, squares, out=nearest).argmin()
        return cls(points, order, links)

    def clusters(self) -> Integers | None:
        """Each point's cluster, at the least linking distance that gives distinct ones, if they are tight."""
        points = self.points
        count = len(points)
        lengths = np.linalg.norm(points - points[self.links], axis=1)
        ascending = np.sort(lengths)
        clusters, wider = (
            count + 1 - np.searchsorted(ascending, ascending * ratio, "right") for ratio in (1, GAP_RATIO)
        )
        # Of points strewn along a line, the share clusters / count would stay apart. In a plane, fewer do.
        is_distinct = (wider / clusters - clusters / count >= LEAST_STABLE_SHARE) & (wider >= FEWEST_GROUPS)
        if not is_distinct.any():
            return None
        starts = lengths > GAP_RATIO * ascending[is_distinct.argmax()]
        cluster = np.where(starts, starts.cumsum(), 0)
        for point in self.order[~starts[self.order]]:
            cluster[point] = cluster[self.links[point]]
        within = ((points - _centres(points, cluster)[cluster]) ** 2).mean(axis=0)
        return cluster if within.max() <= MOST_WITHIN_VARIANCE else None


def _centres(points: Floats, cluster: Integers) -> Floats:
    sums = np.stack([np.bincount(cluster, column) for column in points.T], axis=1)
    return sums / np.bincount(cluster)[:, None]


def _cell_sql(dialect: Dialect, fields: Sequence[Field], points: Floats, cluster: Integers) -> str:
    """An expression for the cluster whose cell a row is in."""
    centres = _centres(points, cluster)
    spread = points.std(axis=0)

    def among(clusters: Integers) -> str:
        arms = []
        while len(clusters) > 1:
            # The widest gap cuts through the fewest clusters. Only the middle ones keep the tree shallow.
            margin = len(clusters) // 4
            ascending = np.sort(centres[clusters], axis=0)[margin : len(clusters) - margin]
            gaps = np.diff(ascending, axis=0) / spread
            rank, column = np.unravel_index(gaps.argmax(), gaps.shape)
            cut = float(f"{ascending[rank : rank + 2, column].mean():.12g}")
            below = centres[clusters, column] <= cut
            if below.all() or not below.any():
                break
            # The smaller side is the one to nest, since SQLite allows few levels.
            sign, side = ("<=", below) if below.mean() <= 0.5 else (">", ~below)
            arms.append(
                f"WHEN {fields[column].sql} {sign} {dialect.double(cut)} THEN {among(clusters[side])}"
            )
            clusters = clusters[~side]
        return f"CASE {' '.join(arms)} ELSE {clusters[0]} END" if arms else str(clusters[0])

    return among(np.arange(len(centres)))
