"""A decision table in the sense of rough sets: the training rows as levels, with equal rows merged."""

from collections.abc import Iterable, Sequence

from sqlmine.learn.levels import Levels
from sqlmine.model.findings import Approximation
from sqlmine.table.coded import CodedTable
from sqlmine.table.folds import balanced_sum
from sqlmine.values import ValueType

BOUNDARY = -1
CONFLICTS_FETCHED = 200


class DecisionTable:
    """Its `verdict` is a row's class, or BOUNDARY where even all the columns together leave that open.

    With `leanings`, such rows are further told apart by the commonest class among their equals.
    """

    def __init__(
        self, table: CodedTable, folds: Sequence[int], features: Sequence[Levels], *, leanings: bool = False
    ) -> None:
        self._engine, self._classes = table.engine, table.classes
        self._rows = table.rows
        self.features = [one.feature for one in features]
        items = "".join(f"{one.sql} AS v{one.feature}, " for one in features)
        names = _names(self.features)
        commonest = f"FIRST_VALUE(class) OVER (PARTITION BY {names} ORDER BY size DESC, class)"
        open_verdict = (
            f"{BOUNDARY} - {self._engine.dialect.cast(commonest, ValueType.INTEGER)}"
            if leanings
            else BOUNDARY
        )
        verdict = f"CASE WHEN COUNT(*) OVER (PARTITION BY {names}) = 1 THEN class ELSE {open_verdict} END"
        self._name = self._engine.materialize(
            f"SELECT merged.*, {verdict} AS verdict FROM (SELECT {names}, class, COUNT(*) AS size FROM ("
            f"SELECT {items}0 AS everything, class FROM {table.part(folds)}"
            f") AS levelled GROUP BY {names}, class) AS merged"
        )
        self._undecided = self._name

    def close(self) -> None:
        self.restore()
        self._engine.discard(self._name)

    def restore(self) -> None:
        """Make all rows undecided again."""
        if self._undecided != self._name:
            self._engine.discard(self._undecided)
        self._undecided = self._name

    def roughness(self, chosen: Sequence[int], candidates: Sequence[int]) -> dict[int, float]:
        """ξ of the chosen columns with each candidate, over the rows that are still undecided."""
        keys, columns = _names(chosen), [f"v{feature}" for feature in candidates]
        cells = self._engine.dialect.count_each(
            self._undecided, f"{keys}, class", columns, "SUM(size)", self._rows
        )
        # A group of several classes is in the upper approximation of each, and in the lower one of none.
        queries = [
            "SELECT place, SUM(CASE WHEN classes > 1 THEN classes * total ELSE 0 END), SUM(total) FROM ("
            f"SELECT place, COUNT(*) AS classes, SUM(n) AS total FROM ({query}) AS cells"
            f" GROUP BY place, code, {keys}) AS grouped GROUP BY place"
            for query in cells
        ]
        found = self._engine.rows_of_all(queries)
        return {candidates[place]: int(boundary) / int(total) for place, boundary, total in sorted(found)}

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
        return not self._engine.rows(
            f"SELECT 1 FROM {self._name} GROUP BY {_names(chosen)} HAVING MIN(verdict) < MAX(verdict) LIMIT 1"
        )

    def conflicts(self, chosen: Iterable[int]) -> list[frozenset[int]]:
        """For some pairs of rows that these columns fail to tell apart, the columns that would."""
        window = f"OVER (PARTITION BY {_names(chosen)} ORDER BY verdict, {_names(self.features)}, class)"
        flags = [f"d{feature}" for feature in self.features]
        differs = "".join(
            f"CASE WHEN v{feature} <> LAG(v{feature}) {window} THEN 1 ELSE 0 END AS d{feature}, "
            for feature in self.features
        )
        listed = ", ".join(flags)
        found = self._engine.rows(
            f"SELECT {listed} FROM (SELECT {differs}verdict - LAG(verdict) {window} AS step FROM {self._name}"
            f") AS pairs WHERE step > 0 GROUP BY {listed}"
            f" ORDER BY {balanced_sum(flags)}, {listed} LIMIT {CONFLICTS_FETCHED}"
        )
        return [frozenset(one for one, flag in zip(self.features, row, strict=True) if flag) for row in found]

    def approximations(self, chosen: Sequence[int]) -> list[Approximation]:
        keys = _names(chosen)
        found = self._engine.rows(
            "SELECT class, SUM(CASE WHEN n = total THEN n ELSE 0 END), SUM(total) FROM ("
            f"SELECT class, SUM(size) AS n, SUM(SUM(size)) OVER (PARTITION BY {keys}) AS total"
            f" FROM {self._name} GROUP BY {keys}, class) AS cells GROUP BY class ORDER BY class"
        )
        return [
            Approximation(self._classes[label], float(lower), float(upper)) for label, lower, upper in found
        ]


def _names(features: Iterable[int]) -> str:
    """With a constant column, so that no columns at all make one group."""
    return ", ".join(["everything", *(f"v{feature}" for feature in features)])
