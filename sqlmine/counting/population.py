"""The scans that take a model from a sample back to all rows of its source."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

from sqlmine.base.arrays import Integers
from sqlmine.base.values import ValueType
from sqlmine.columns.summaries import Value, read_value, value_items
from sqlmine.data.sums import Key
from sqlmine.data.tally import ROWS, LabelledRows, tally, tally_snapshot
from sqlmine.engines import Workspace
from sqlmine.model.cases import Branching, Conjunction, list_case, tree_case
from sqlmine.objectives.classes.objective import Classes
from sqlmine.observer import Progress
from sqlmine.source.snapshot import Snapshot


class Population:
    """All the rows of a sampled source, whose classes it counts by leaf or by rule."""

    def __init__(self, snapshot: Snapshot, classes: Classes, progress: Progress) -> None:
        self.progress = progress
        self._snapshot = snapshot
        self._classes = classes
        self._dialect = snapshot.engine.dialect
        self._columns = snapshot.typed_columns

    def leaf_counts(self, tree: Branching, leaves: int) -> Integers:
        """Count each leaf's rows by class, in the shape (leaves, classes)."""
        return self._counts(self._tree_sql(tree, map(str, count())), leaves)

    def rule_counts(self, rules: Sequence[Conjunction]) -> Integers:
        """Count each rule's rows by class, in the shape (rules, classes).

        A row counts for the first rule that it matches.
        """
        return self._counts(list_case(rules, map(str, count()), self._dialect, self._columns), len(rules))

    def can_list(self, name: str) -> bool:
        """Whether `leaf_values` can spell a column's values exactly. A warehouse spells instants in UTC."""
        is_zoned = self._snapshot.fields[name].type is ValueType.TIMESTAMPTZ
        return self._dialect.spells_doubles and (isinstance(self._snapshot.engine, Workspace) or not is_zoned)

    def leaf_values(self, tree: Branching, columns: Sequence[str | None]) -> dict[int, dict[Value, Integers]]:
        """For each leaf that has a column in `columns`, the class counts of each of that column's values."""
        fields = self._snapshot.fields
        dialect = self._dialect

        def answer(leaf: int, name: str) -> str:
            # One text, since an engine may work the whole CASE out again for each use of it.
            text, position = value_items(dialect, *self._columns[name])
            return dialect.concatenated(
                [f"'{leaf} '", dialect.spelt(position, ValueType.DOUBLE), "' '", text]
            )

        answers = (answer(leaf, name) if name else "NULL" for leaf, name in enumerate(columns))
        counts: dict[int, dict[Value, Integers]] = defaultdict(dict)
        labels = {name: label for label, name in enumerate(self._classes.names)}
        # Each value is a part of its own.
        by_value = Key(self._tree_sql(tree, answers), range(self._snapshot.rows))
        for part, name, sums in tally(LabelledRows.of(self._snapshot), by_value, self._classes).cells:
            if part is not None and name in labels:  # `leaf_counts` reports a new class
                leaf, position, text = part.split(" ", 2)
                value = read_value(fields[str(columns[int(leaf)])].type, text, float(position))
                by_class = counts[int(leaf)].setdefault(value, np.zeros(len(labels), np.int64))
                by_class[labels[name]] += int(sums[ROWS])
        return counts

    def _tree_sql(self, tree: Branching, answers: Iterable[str]) -> str:
        return tree_case(tree, answers, self._dialect, self._columns, self._dialect.nested_cases)

    def _counts(self, part_sql: str, parts: int) -> Integers:
        self.progress("Counting all rows")
        counted = tally_snapshot(self._snapshot, Key(part_sql, range(parts)), self._classes)
        return counted[ROWS][:, : len(self._classes.names)].astype(np.int64)
