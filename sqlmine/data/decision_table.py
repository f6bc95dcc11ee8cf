"""A decision table in the sense of rough sets: class counts by all the columns, kept in the engine."""

from collections.abc import Iterable, Sequence

from sqlmine.base.values import ValueType
from sqlmine.data.folds import balanced_sum
from sqlmine.data.sums import Sums
from sqlmine.engines.steps import Steps, select_lines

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
        steps = Steps()
        [lines] = counts.selects(steps)
        cells = steps.add("cells", *lines)
        columns = {f"v{feature}": f"k{place}" for place, feature in enumerate(features)}
        columns |= {"everything": "0", "class": "label", "size": "n0"}
        merged = steps.add("merged", *select_lines(columns, cells))
        equals = f"PARTITION BY {_names(features)}"
        commonest = f"FIRST_VALUE(class) OVER ({equals} ORDER BY size DESC, class)"
        offset = self._engine.dialect.cast(commonest, ValueType.INTEGER) if by_majority else 0
        decision = f"CASE WHEN COUNT(*) OVER ({equals}) = 1 THEN class ELSE {BOUNDARY} - {offset} END"
        self._table = self._engine.materialize(
            steps.query(f"SELECT *, {decision} AS decision", f"FROM {merged}")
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
        shared = Steps()
        selects = sum_each(shared, self._undecided, f"{keys}, class", columns, ["SUM(size) AS n"], self._rows)
        queries = []
        for lines in selects:
            steps = shared.copy()
            cells = steps.add("cells", *lines)
            groups = steps.add(
                "groups",
                "SELECT place, COUNT(*) AS classes, SUM(n) AS total",
                f"FROM {cells}",
                f"GROUP BY place, code, {keys}",
            )
            # A group of several classes is in the upper approximation of each, and in the lower one of none.
            queries.append(
                steps.query(
                    "SELECT place, SUM(CASE WHEN classes > 1 THEN classes * total ELSE 0 END), SUM(total)",
                    f"FROM {groups}",
                    "GROUP BY place",
                )
            )
        sizes = sorted(self._engine.rows_of_all(queries))
        return {candidates[place]: int(boundary) / int(total) for place, boundary, total in sizes}

    def remove_positive_region(self, chosen: Sequence[int]) -> None:
        """Take the rows whose class the chosen columns settle out of those that `roughness` counts."""
        window = f"OVER (PARTITION BY {_names(chosen)})"
        steps = Steps()
        judged = steps.add(
            "judged",
            f"SELECT *, MIN(class) {window} AS least_class, MAX(class) {window} AS greatest_class",
            f"FROM {self._undecided}",
        )
        undecided = self._engine.materialize(
            steps.query(
                f"SELECT {_names(self.features)}, class, size",
                f"FROM {judged}",
                "WHERE least_class < greatest_class",
            )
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
        flags = {
            f"d{feature}": f"CASE WHEN v{feature} <> LAG(v{feature}) {window} THEN 1 ELSE 0 END"
            for feature in self.features
        }
        columns = flags | {"decision_rise": f"decision - LAG(decision) {window}"}
        steps = Steps()
        neighbours = steps.add("neighbours", *select_lines(columns, self._table))
        listed = ", ".join(flags)
        differences = self._engine.rows(
            steps.query(
                f"SELECT {listed}",
                f"FROM {neighbours}",
                f"WHERE decision_rise > 0 GROUP BY {listed}",
                f"ORDER BY {balanced_sum(list(flags))}, {listed} LIMIT {CONFLICTS_FETCHED}",
            )
        )
        return [
            frozenset(feature for feature, flag in zip(self.features, difference, strict=True) if flag)
            for difference in differences
        ]

    def approximations(self, chosen: Sequence[int]) -> dict[int, tuple[float, float]]:
        """For each class, the rows in its lower and in its upper approximation by these columns."""
        keys = _names(chosen)
        steps = Steps()
        cells = steps.add(
            "cells",
            f"SELECT class, SUM(size) AS n, SUM(SUM(size)) OVER (PARTITION BY {keys}) AS total",
            f"FROM {self._table}",
            f"GROUP BY {keys}, class",
        )
        sizes = self._engine.rows(
            steps.query(
                "SELECT class, SUM(CASE WHEN n = total THEN n ELSE 0 END), SUM(total)",
                f"FROM {cells}",
                "GROUP BY class ORDER BY class",
            )
        )
        return {label: (float(lower), float(upper)) for label, lower, upper in sizes}


def _names(features: Iterable[int]) -> str:
    """The features' columns as an SQL list, after a constant one, so that no features make one group."""
    return ", ".join(["everything", *(f"v{feature}" for feature in features)])
