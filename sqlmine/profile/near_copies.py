"""Parents that no column names, such as a patient's visits: rows whose measurements are nearly equal.

Single linkage finds the tight clusters in a bounded sample, and a k-d tree puts them into SQL.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sqlmine.arrays import Floats, Integers
from sqlmine.engines import Dialect
from sqlmine.profile.class_counts import FEWEST_GROUPS, STANDARD_ERRORS
from sqlmine.profile.clustering import MOST_ROWS_SEARCHED
from sqlmine.profile.grouping import Grouping
from sqlmine.profile.summaries import Summary
from sqlmine.source.snapshot import Field, Snapshot
from sqlmine.values import ValueType

NEAR_COPIES = "nearly equal rows"
SAMPLE_ROWS = 20_000
SAMPLE_COLUMNS = 10
SCREENED_ROWS = 1500
"""Linking takes quadratic time, so a slice of the sample is tried first."""
CLOSE = 0.05
"""In standard deviations of a column."""
APART = 2.0
STAYING = 0.45
"""Clusters are distinct if this share of them, beyond chance, stay apart at APART times the distance."""
TIGHT = 0.05
"""The largest share of any column's variance that may lie within the clusters."""


def near_copies(snapshot: Snapshot, columns: Sequence[Summary]) -> Iterator[Grouping]:
    """The rows by their tight clusters, if the measurements form many."""
    fields = [one.field for one in columns if _is_measurement(one)][:SAMPLE_COLUMNS]
    if len(fields) < 2 or snapshot.rows > MOST_ROWS_SEARCHED:
        return
    points = _different_rows(snapshot, fields)
    if len(points) < 2 * FEWEST_GROUPS:
        return
    scaled = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), np.finfo(float).tiny)
    if len(steady := _steady_columns(scaled)) < 2:
        return
    scaled, start = scaled[:, steady], max(len(points) - SCREENED_ROWS, 0) // 2
    screened = scaled[np.argsort(scaled[:, 0], kind="stable")[start : start + SCREENED_ROWS]]
    if _SpanningTree.of(screened).clusters() is None:
        return
    if (cluster := _SpanningTree.of(scaled).clusters()) is not None:
        used = tuple(fields[at] for at in steady)
        sql = _cell_sql(snapshot.engine.dialect, used, points[:, steady], cluster)
        yield Grouping(Field(NEAR_COPIES, ValueType.INTEGER, sql), used, int(cluster.max()) + 1)


def _steady_columns(points: Floats) -> Integers:
    """Those that hardly change within a parent: rows that are next in one are often close in another.

    Columns that merely go together are nearly as close in rows that lie further apart.
    """
    count, width = points.shape
    shuffled = np.random.default_rng(0).permutation(points)  # or ties would be in the order of other columns
    goes_with = np.zeros((width, width), bool)
    for at in range(width):
        rows = shuffled[np.argsort(shuffled[:, at], kind="stable")]
        near, far = (
            (abs(rows[lag:] - rows[:-lag]) < CLOSE).sum(axis=0) for lag in (1, count // FEWEST_GROUPS)
        )
        goes_with[at] = near - far > np.maximum(far / 2, STANDARD_ERRORS * np.sqrt(near + far))
    np.fill_diagonal(goes_with, False)
    return np.flatnonzero((goes_with | goes_with.T).any(axis=0) & points.any(axis=0))


def _is_measurement(column: Summary) -> bool:
    ends = [end.position for end in column.extent or ()]
    is_bounded = column.type.is_number and all(math.isfinite(end * end) for end in ends)
    return is_bounded and column.groups >= FEWEST_GROUPS and column.missing < column.present / FEWEST_GROUPS


def _different_rows(snapshot: Snapshot, fields: Sequence[Field]) -> Floats:
    """Shape (rows, fields). Of many rows, every so many in ascending order: the same on any engine."""
    dialect, names = snapshot.engine.dialect, ", ".join(one.sql for one in fields)
    items = ", ".join(f"{dialect.position(one.sql, one.type)} AS {one.sql}" for one in fields)
    complete = " AND ".join(f"{one.sql} IS NOT NULL" for one in fields)
    found = snapshot.engine.rows(
        f"SELECT {names} FROM (SELECT {names}, ROW_NUMBER() OVER (ORDER BY {names}) AS place FROM ("
        f"SELECT DISTINCT {items} FROM {snapshot.over(*fields)} WHERE {complete}) AS different) AS numbered"
        f" WHERE place % {math.ceil(snapshot.rows / SAMPLE_ROWS)} = 0 ORDER BY place"
    )
    return np.array(found, float).reshape(-1, len(fields))


@dataclass(frozen=True)
class _SpanningTree:
    points: Floats
    """Shape (points, columns). Each column has a variance of 1 in the whole sample."""
    order: Integers
    """The points, each after the one that it links to."""
    links: Integers

    @classmethod
    def of(cls, points: Floats) -> Self:
        """The shortest one, by Prim's algorithm."""
        order, links = np.zeros((2, len(points)), np.int64)
        nearest, norms = np.full(len(points), np.inf), (points**2).sum(axis=1)
        for step in range(1, len(points)):
            last = order[step - 1]
            squares = norms + norms[last] - 2 * (points @ points[last])
            squares[last] = norms[last] = nearest[last] = np.inf
            links[squares < nearest] = last
            order[step] = np.minimum(nearest, squares, out=nearest).argmin()
        return cls(points, order, links)

    def clusters(self) -> Integers | None:
        """Each point's cluster, at the least linking distance that gives distinct ones, if they are tight."""
        points, count = self.points, len(self.points)
        lengths = np.linalg.norm(points - points[self.links], axis=1)
        ascending = np.sort(lengths)
        near, far = (count + 1 - np.searchsorted(ascending, ascending * by, "right") for by in (1, APART))
        # Of points strewn along a line, the share near / count would stay apart. In a plane, fewer do.
        is_distinct = (far / near - near / count >= STAYING) & (far >= FEWEST_GROUPS)
        if not is_distinct.any():
            return None
        starts = lengths > APART * ascending[is_distinct.argmax()]
        cluster = np.where(starts, starts.cumsum(), 0)
        for point in self.order[~starts[self.order]]:
            cluster[point] = cluster[self.links[point]]
        within = ((points - _centres(points, cluster)[cluster]) ** 2).mean(axis=0)
        return cluster if within.max() <= TIGHT else None


def _centres(points: Floats, cluster: Integers) -> Floats:
    sums = np.stack([np.bincount(cluster, column) for column in points.T], axis=1)
    return sums / np.bincount(cluster)[:, None]


def _cell_sql(dialect: Dialect, fields: Sequence[Field], points: Floats, cluster: Integers) -> str:
    """An expression for the cluster whose cell a row is in."""
    centres, spread = _centres(points, cluster), points.std(axis=0)

    def among(clusters: Integers) -> str:
        arms = []
        while len(clusters) > 1:
            # The widest gap cuts through the fewest clusters. Only the middle ones keep the tree shallow.
            margin = len(clusters) // 4
            ascending = np.sort(centres[clusters], axis=0)[margin : len(clusters) - margin]
            gaps = np.diff(ascending, axis=0) / spread
            rank, at = np.unravel_index(gaps.argmax(), gaps.shape)
            cut = float(f"{ascending[rank : rank + 2, at].mean():.12g}")
            below = centres[clusters, at] <= cut
            if below.all() or not below.any():
                break
            # The smaller side is the one to nest, since SQLite allows few levels.
            sign, side = ("<=", below) if below.mean() <= 0.5 else (">", ~below)
            arms.append(f"WHEN {fields[at].sql} {sign} {dialect.double(cut)} THEN {among(clusters[side])}")
            clusters = clusters[~side]
        return f"CASE {' '.join(arms)} ELSE {clusters[0]} END" if arms else str(clusters[0])

    return among(np.arange(len(centres)))
