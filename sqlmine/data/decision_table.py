"""A decision table in the sense of rough sets: class counts by all the columns, kept in the engine."""

from collections.abc import Iterable, Sequence

from sqlmine.base.values import ValueType
from sqlmine.data.folds import balanced_sum
from sqlmine.data.sums import Sums

BOUNDARY = -1
CONFLICTS_FETCHED = 200


class DecisionTable:
    """A work table of class counts by all the columns, which tells what some of the columns settle.

    A row's `decision` is its class, or BOUNDARY where even all the columns together leave that open.
    With `by_majority`, rows of the boundary are further told apart by the commonest class among their equals.
    """

    def __init__(self, counts: Sums, features: Sequence[int], *, by_majority: bool = False) -> None:
        """`counts` are the rows of each class by one key for each of the `features`."""
        self._engine = counts.engine
        self._rows = counts.row_estimate
        self.features = features
        [cells] = counts.queries
        columns = "".join(f"k{place} AS v{feature}, " for place, feature in enumerate(features))
        merged = f"SELECT {columns}0 AS everything, label AS class, n0 AS size FROM ({cells}) AS cells"
        equals = f"PARTITION BY {_names(features)}"
        commonest = f"FIRST_VALUE(class) OVER ({equals} ORDER BY size DESC, class)"
        offset = self._engine.dialect.cast(commonest, ValueType.INTEGER) if by_majority else 0
        decision = f"CASE WHEN COUNT(*) OVER ({equals}) = 1 THEN class ELSE {BOUNDARY} - {offset} END"
        self._table = self._engine.materialize(
            f"SELECT merged.*, {decision} AS decision FROM ({merged}) AS merged"
        )
        self._undecided = self._table

    def close(self) -> None:
        """Drop the work tables."""
        self.restore()
        self._engine.discard(self._table)

    def restore(self) -> None:
        """Make all rows undecided again."""
        if self._undecided != self._table:
            self._engine.discard(self._undecided)
        self._undecided = self._table

    def roughness(self, chosen: Sequence[int], candidates: Sequence[int]) -> dict[int, float]:
        """The roughness ξ of the chosen columns with each candidate, over the rows still undecided."""
        keys = _names(chosen)
        columns = [f"v{feature}" for feature in candidates]
        sum_each = self._engine.dialect.sum_each
        cells = sum_each(self._undecided, f"{keys}, class", columns, ["SUM(size) AS n"], self._rows)
        # A group of several classes is in the upper approximation of each, and in the lower one of none.
        queries = [
            "SELECT place, SUM(CASE WHEN classes > 1 THEN classes * total ELSE 0 END), SUM(total) FROM ("
            f"SELECT place, COUNT(*) AS classes, SUM(n) AS total FROM ({query}) AS cells"
            f" GROUP BY place, code, {keys}) AS grouped GROUP BY place"
            for query in cells
        ]
        sizes = sorted(self._engine.rows_of_all(queries))
        return {candidates[place]: int(boundary) / int(total) for place, boundary, total in sizes}

    def remove_positive_region(self, chosen: Sequence[int]) -> None:
        """Take the rows whose class the chosen columns settle out of those that `roughness` counts."""
        window = f"OVER (PARTITION BY {_names(chosen)})"
        undecided = self._engine.materialize(
            f"SELECT {_names(self.features)}, class, size"
            f" FROM (SELECT undecided.*, MIN(class) {window} AS least_class,"
            f" MAX(class) {window} AS greatest_class FROM {self._undecided} AS undecided"
            ") AS judged WHERE least_class < greatest_class"
        )
        self.restore()
        self._undecided = undecided

    def suffices(self, chosen: Iterable[int]) -> bool:
        """Whether these columns have the positive region of all the columns."""
        keys = _names(chosen)
        return not self._engine.rows(
            f"SELECT 1 FROM {self._table} GROUP BY {keys} HAVING MIN(decision) < MAX(decision) LIMIT 1"
        )

    def conflicts(self, chosen: Iterable[int]) -> list[frozenset[int]]:
        """For some pairs of rows that these columns fail to tell apart, the columns that would."""
        window = f"OVER (PARTITION BY {_names(chosen)} ORDER BY decision, {_names(self.features)}, class)"
        flags = [f"d{feature}" for feature in self.features]
        differs = "".join(
            f"CASE WHEN v{feature} <> LAG(v{feature}) {window} THEN 1 ELSE 0 END AS d{feature}, "
            for feature in self.features
        )
        listed = ", ".join(flags)
        step = f"decision - LAG(decision) {window}"
        differences = self._engine.rows(
            f"SELECT {listed} FROM (SELECT {differs}{step} AS step FROM {self._table}"
            f") AS pairs WHERE step > 0 GROUP BY {listed}"
            f" ORDER BY {balanced_sum(flags)}, {listed} LIMIT {CONFLICTS_FETCHED}"
        )
        return [
            frozenset(feature for feature, flag in zip(self.features, difference, strict=True) if flag)
            for difference in differences
        ]

    def approximations(self, chosen: Sequence[int]) -> dict[int, tuple[float, float]]:
        """For each class, the rows in its lower and in its upper approximation by these columns."""
        keys = _names(chosen)
        sizes = self._engine.rows(
            "SELECT class, SUM(CASE WHEN n = total THEN n ELSE 0 END), SUM(total) FROM ("
            f"SELECT class, SUM(size) AS n, SUM(SUM(size)) OVER (PARTITION BY {keys}) AS total"
            f" FROM {self._table} GROUP BY {keys}, class) AS cells GROUP BY class ORDER BY class"
        )
        return {label: (float(lower), float(upper)) for label, lower, upper in sizes}


def _names(features: Iterable[int]) -> str:
    """The features' columns as an SQL list, after a constant one, so that no features make one group."""
    return ", ".join(["everything", *(f"v{feature}" for feature in features)])
