"""The scans that take a model from a sample back to all rows of its source."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

from sqlmine.base.arrays import Integers
from sqlmine.base.limits import MAX_DEPTH
from sqlmine.columns.summaries import Value, read_value, value_items
from sqlmine.engines.dialect import select
from sqlmine.engines.reader import Row
from sqlmine.model.cases import Branching, Conjunction, list_case, tree_case
from sqlmine.model.totals import columns_of
from sqlmine.source.snapshot import LABEL, Snapshot

NESTED_LEVELS = MAX_DEPTH // 2
"""SQLite is never scanned again, and the other engines can nest more than stored SQL does."""


class Population:
    """All the rows of a sampled source, whose classes it counts by leaf or by rule."""

    def __init__(self, snapshot: Snapshot, classes: Sequence[str]) -> None:
        assert snapshot.target is not None
        self._snapshot = snapshot
        self._dialect = snapshot.engine.dialect
        self._class_count = len(classes)
        self._columns = columns_of(snapshot)
        self._class_sql = f"{self._dialect.index_in(LABEL, classes, snapshot.target.type)} - 1"

    def leaf_counts(self, tree: Branching, leaves: int) -> Integers:
        """Count each leaf's rows by class, in the shape (leaves, classes)."""
        return self._counts(self._tree_sql(tree, map(str, count())), leaves)

    def rule_counts(self, rules: Sequence[Conjunction]) -> Integers:
        """Count each rule's rows by class, in the shape (rules, classes).

        A row counts for the first rule that it matches.
        """
        return self._counts(list_case(rules, map(str, count()), self._dialect, self._columns), len(rules))

    def leaf_values(self, tree: Branching, columns: Sequence[str | None]) -> dict[int, dict[Value, Integers]]:
        """For each leaf that has a column in `columns`, the class counts of each of that column's values."""
        fields = self._snapshot.fields
        dialect = self._dialect

        def answer(leaf: int, name: str) -> str:
            # One text, since an engine may work the whole CASE out again for each use of it.
            text, position = value_items(dialect, *self._columns[name])
            return f"CONCAT('{leaf} ', {dialect.text(position)}, ' ', {text})"

        answers = (answer(leaf, name) if name else "NULL" for leaf, name in enumerate(columns))
        counts: dict[int, dict[Value, Integers]] = defaultdict(dict)
        for part, label, rows in self._cells(self._tree_sql(tree, answers), only_answered=True):
            if label is not None:  # None is a new class, which `leaf_counts` reports
                leaf, position, text = part.split(" ", 2)
                value = read_value(fields[str(columns[int(leaf)])].type, text, float(position))
                counts[int(leaf)].setdefault(value, np.zeros(self._class_count, np.int64))[label] += rows
        return counts

    def _tree_sql(self, tree: Branching, answers: Iterable[str]) -> str:
        return tree_case(tree, answers, self._dialect, self._columns, NESTED_LEVELS)

    def _counts(self, part_sql: str, parts: int) -> Integers:
        counts = np.zeros((parts, self._class_count), np.int64)
        cells = self._cells(part_sql)
        self._snapshot.require_unchanged(sum(rows for _, label, rows in cells if label is not None))
        for part, label, rows in cells:
            counts[part, label] = rows
        return counts

    def _cells(self, part_sql: str, *, only_answered: bool = False) -> list[Row]:
        """Each value of an expression with each class, and their rows."""
        snapshot = self._snapshot
        rows = select({"part": part_sql, LABEL: snapshot.expressions[LABEL]}, snapshot.origin)
        counted = f"{LABEL} IS NOT NULL"
        if only_answered:
            counted += " AND part IS NOT NULL"
        return snapshot.engine.rows(
            f"SELECT part, {self._class_sql}, n FROM (SELECT part, {LABEL}, COUNT(*) AS n"
            f" FROM ({rows}) AS placed WHERE {counted} GROUP BY part, {LABEL}) AS counted"
        )
