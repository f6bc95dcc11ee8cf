"""The queries that group a snapshot's rows: for their classes, and for how alike their other columns are."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Self

import numpy as np

from sqlmine.base.values import ValueType
from sqlmine.columns.class_counts import ClassCounts
from sqlmine.columns.summaries import Summary
from sqlmine.engines import Dialect
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.engines.windows import Window
from sqlmine.source.snapshot import Field, Snapshot

MOST_VALUES = 5000
RUN = 50
"""Of more values, runs of this many neighbours are fetched, at even steps."""
MOST_CLASSES = 20
"""All rarer classes count as one."""
COLUMNS_PER_QUERY = 200
MARKED_VALUES = 10
"""A nominal column is halved by every other one of this many commonest values."""


@dataclass(frozen=True)
class Grouping:
    """Rows that agree on an expression over the snapshot's fields."""

    field: Field
    """Its `sql` is the expression."""
    reads: tuple[Field, ...]
    most_values: int
    is_by_amounts: bool = False
    """Whether its values are amounts, so that neighbouring groups may be alike for a good reason."""

    @classmethod
    def of(cls, column: Summary) -> Self:
        """The grouping by a column's values."""
        return cls(column.field, (column.field,), column.groups)

    @classmethod
    def by_nulls(cls, column: Summary) -> Self:
        """The grouping into the rows in which a column is NULL, and the others."""
        is_null = f"CASE WHEN {column.field.sql} IS NULL THEN 1 ELSE 0 END"
        return cls(Field(column.name, ValueType.INTEGER, is_null), (column.field,), 2)

    @property
    def name(self) -> str:
        """The name of what the rows are grouped by, as the user reads it."""
        return self.field.name


@dataclass(frozen=True)
class Grouper:
    """Runs the queries that group a snapshot's rows."""

    snapshot: Snapshot
    target: Summary | None
    """None if there are no classes."""
    count: Field | None = None
    """The column that says how many rows each row stands for."""
    _correlated: dict[object, list[float]] = field(default_factory=dict, compare=False, repr=False)

    def by_value(self, groupings: Sequence[Grouping]) -> list[ClassCounts]:
        """Count the classes in each grouping's groups, whose ranks become the keys."""
        dialect = self._dialect
        strides = [-(-grouping.most_values // MOST_VALUES) or 1 for grouping in groupings]
        queries = []
        for place, (grouping, stride) in enumerate(zip(groupings, strides, strict=True)):
            steps = Steps()
            ranked = self._ranked_cells(steps, grouping)
            queries.append(
                steps.query(
                    f"SELECT {place}, rank_no, {self._class_sql}, n",
                    f"FROM {ranked}",
                    f"WHERE {dialect.divide('rank_no', RUN)} % {stride} = 0",
                )
            )
        return self._fetch(queries, strides)

    def by_step(self, axes: Sequence[Grouping]) -> list[ClassCounts]:
        """Count the classes by expressions that give a bounded number of integers, which become the keys."""
        queries = []
        for place, axis in enumerate(axes):
            steps = Steps()
            cells = self._cells(steps, axis)
            queries.append(steps.query(f"SELECT {place}, g, {self._class_sql}, n", f"FROM {cells}"))
        return self._fetch(queries, [1] * len(axes))

    def correlations(
        self, grouping: Grouping, columns: Sequence[Summary], cap: float | None
    ) -> dict[str, float]:
        """Each column's intraclass correlation: 1 if it is the same throughout each group, 0 if by chance.

        It is that of a flag that halves the column, so it also sees values that are only nearly the same.
        """
        correlations: dict[str, float] = {}
        for start in range(0, len(columns), COLUMNS_PER_QUERY):
            batch = columns[start : start + COLUMNS_PER_QUERY]
            names = [column.name for column in batch]
            asked = (grouping.field, cap, *names)
            if asked not in self._correlated:
                self._correlated[asked] = self._correlations(grouping, batch, cap)
            correlations |= zip(names, self._correlated[asked], strict=True)
        return correlations

    def _correlations(self, grouping: Grouping, columns: Sequence[Summary], cap: float | None) -> list[float]:
        dialect = self._dialect
        flags = {
            f"f{place}": f"CASE WHEN {_half(dialect, column)} THEN 1 ELSE 0 END"
            for place, column in enumerate(columns)
        }
        sums = {"n": dialect.cast("SUM(w)", ValueType.DOUBLE)}
        sums |= {f"s{place}": f"SUM(f{place} * w)" for place in range(len(columns))}
        share = f"CASE WHEN n > {cap} THEN {cap} / n ELSE 1 END" if cap else "1"
        aggregates = []
        for place in range(len(columns)):
            aggregates.append(f"SUM({share} * s{place})")
            aggregates.append(f"SUM({share} * s{place} * (n - s{place}) / n)")
        steps = Steps()
        flagged_rows = self._rows(steps, grouping, flags, [column.field for column in columns])
        groups = steps.add("groups", *select_lines(sums, flagged_rows), "GROUP BY g")
        rows, freedom, *totals = self.snapshot.engine.row(
            steps.query(
                f"SELECT SUM({share} * n), SUM({share} * (n - 1)), {', '.join(aggregates)}", f"FROM {groups}"
            )
        )
        if not freedom:
            return [0.0] * len(columns)
        flagged, within = np.array(totals, float).reshape(-1, 2).T
        variance = flagged / float(rows) * (1 - flagged / float(rows))
        unexplained = np.divide(
            within / float(freedom), variance, out=np.ones(len(columns)), where=variance > 1e-12
        )
        return list(map(float, np.clip(1 - unexplained, 0, 1).round(6)))

    @property
    def _dialect(self) -> Dialect:
        return self.snapshot.engine.dialect

    @property
    def _class_sql(self) -> str:
        if self.target is None:
            return "0"
        commonest = sorted(self.target.values, key=lambda value: -value.rows)[:MOST_CLASSES]
        index = self._dialect.index_in("label", [value.text for value in commonest], self.target.type)
        return f"COALESCE({index}, 0)"

    def _rows(self, steps: Steps, grouping: Grouping, columns: dict[str, str], reads: Sequence[Field]) -> str:
        """The rows that have a group `g` and count `w` times, with further columns, to follow FROM."""
        weight = self._dialect.cast(self.count.sql, ValueType.INTEGER) if self.count else "1"
        rows = self.snapshot.over(*grouping.reads, *reads, *filter(None, [self.count]))
        columns = {"g": grouping.field.sql, "w": weight} | columns
        grouped_rows = steps.add("grouped_rows", *select_lines(columns, rows))
        return f"{grouped_rows} WHERE g IS NOT NULL AND w > 0"

    def _cells(self, steps: Steps, grouping: Grouping) -> str:
        """Add a step that has the rows `n` of each group `g` and class `label`."""
        if self.target:
            rows = self._rows(steps, grouping, {"label": self.target.field.sql}, [self.target.field])
        else:
            rows = self._rows(steps, grouping, {"label": "0"}, [])
        size = self._dialect.narrow("SUM(w)", 2**62) if self.count else "COUNT(*)"
        return steps.add("cells", f"SELECT g, label, {size} AS n", f"FROM {rows}", "GROUP BY g, label")

    def _ranked_cells(self, steps: Steps, grouping: Grouping) -> str:
        """Add a step that has the cells, with each group's `rank_no` in place of its value."""
        most = min(grouping.most_values * (self.target.groups if self.target else 1), self.snapshot.rows)
        by_value = Window.dense_rank([self._dialect.sortable("g", grouping.field.type)])
        cells = self._cells(steps, grouping)
        cells, [rank] = self.snapshot.engine.with_windows(cells, [by_value], most, steps)
        return steps.add("ranked_cells", f"SELECT label, n, {rank} AS rank_no", f"FROM {cells}")

    def _fetch(self, queries: Sequence[str], strides: Sequence[int]) -> list[ClassCounts]:
        cells: dict[int, list[list[int]]] = defaultdict(list)
        for place, *cell in self.snapshot.engine.integers(queries, 4).tolist():
            cells[place].append(cell)
        class_counts = []
        for place, stride in enumerate(strides):
            key, label, rows = np.array(cells[place], np.int64).reshape(-1, 3).T
            keys, key_place = np.unique(key, return_inverse=True)
            counts = np.zeros((len(keys), label.max(initial=0) + 1))
            np.add.at(counts, (key_place, label), rows)
            class_counts.append(ClassCounts(counts, keys, stride))
        return class_counts


def _half(dialect: Dialect, column: Summary) -> str:
    """A condition that holds in some of a column's rows, and in about half if it can."""
    sql = column.field.sql
    values = column.values
    if not column.type.is_ordered:
        marked = sorted(values, key=lambda value: -value.rows)[:MARKED_VALUES:2]
        return f"{dialect.index_in(sql, [value.text for value in marked], column.type)} IS NOT NULL"
    assert column.extent is not None
    middle = column.extent[0].position / 2 + column.extent[1].position / 2
    if values and column.is_listed:
        below = list(accumulate(value.rows for value in values))
        nearest_half = min(range(len(values)), key=lambda place: abs(2 * below[place] - below[-1]))
        middle = values[nearest_half].position
    return f"{dialect.position(sql, column.type)} <= {dialect.double(middle if math.isfinite(middle) else 0)}"
