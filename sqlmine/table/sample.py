"""A few rows that save queries by refuting things.

Which rows they are depends on the engine and on row order. So a sample may only show that something is
false of the whole table; whatever survives it is then counted in SQL.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlmine.engines import Dialect
from sqlmine.limits import MAX_VALUE_LENGTH
from sqlmine.table.snapshot import Field, Snapshot

SAMPLE_ROWS = 1500
MISSING = -1


class Sample:
    """Each field's values as ranks, so that equal values have equal numbers."""

    def __init__(self, snapshot: Snapshot, fields: Sequence[Field]) -> None:
        dialect = snapshot.engine.dialect
        items = [_fetched(dialect, field) for field in fields]
        rows = snapshot.engine.rows(
            f"SELECT {', '.join([*items, '1'])} FROM {snapshot.over(*fields)} LIMIT {SAMPLE_ROWS}"
        )
        self._ranks = {field: _ranks([row[place] for row in rows]) for place, field in enumerate(fields)}

    def distinct(self, field: Field) -> int:
        return int(self._ranks[field].max()) + 1

    def not_refuted(self, left: Field, rights: Sequence[Field]) -> list[Field]:
        """Those of `rights` on which all rows agree that agree on `left`."""
        _, first, group = np.unique(self._ranks[left], return_index=True, return_inverse=True)
        first_alike = first[group]
        return [right for right in rights if (self._ranks[right][first_alike] == self._ranks[right]).all()]

    def may_be_monotone(self, left: Field, right: Field) -> bool:
        """False if, of two numbers, one neither rises nor falls throughout as the other rises."""
        first, second = self._ranks[left], self._ranks[right]
        present = (first != MISSING) & (second != MISSING)
        steps = np.diff(second[present][np.argsort(first[present])])
        return bool((steps >= 0).all() or (steps <= 0).all())


def _fetched(dialect: Dialect, field: Field) -> str:
    if field.type.is_float:
        return dialect.position(field.sql, field.type)  # some engines round a 4-byte float as they send it
    return (
        field.sql if field.type.is_number else f"SUBSTR({dialect.text(field.sql)}, 1, {MAX_VALUE_LENGTH + 1})"
    )


def _ranks(values: Sequence[Any]) -> NDArray[np.int64]:
    rank = {value: place for place, value in enumerate(sorted(set(values) - {None}))}
    return np.array([rank.get(value, MISSING) for value in values], np.int64)
