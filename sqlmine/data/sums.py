"""Grouped sums over coded rows: what to group by, which rows to take, what to add up, and the result."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.values import ValueType
from sqlmine.engines import Workspace
from sqlmine.engines.steps import Steps, select_lines

Numbers = TypeVar("Numbers", Integers, Floats)
SUMS_PER_QUERY = 200
_ones: Callable[..., Any] = cache(np.ones)


@dataclass(frozen=True)
class Key:
    """An integer that each coded row has, such as a feature's code or the rule that matches the row."""

    sql: str
    values: range


CONSTANT = Key("0", range(1))


@dataclass(frozen=True)
class Target:
    """What is summed: each of the `terms`, apart for each value of `label`. A term is a product of keys.

    The first term is the row's weight. For classes it is the only one, and the label is the class. An
    amount y needs no label, and the terms (), (y,) and (y, y). `Target()` counts rows.

    Sums have shape (..., k): the first term for each label, then the second term for each, and so on.
    """

    label: Key = CONSTANT
    terms: tuple[tuple[Key, ...], ...] = ((),)
    unit: float = 1.0
    """How many rows an integer weight of 1 counts as."""

    @cached_property
    def labels(self) -> int:
        """How many values the label has."""
        return len(self.label.values)

    @property
    def width(self) -> int:
        """The length k of the last axis of the sums."""
        return self.labels * len(self.terms)

    def with_labels(self, count: int) -> "Target":
        """The same target with `count` labels, for sums that keep only some of them."""
        if count == self.labels:
            return self
        return Target(Key(self.label.sql, range(count)), self.terms, self.unit)

    def places(self, labels: Integers) -> Integers:
        """Where in the last axis of the sums these labels are."""
        return (np.arange(len(self.terms))[:, None] * self.labels + labels).ravel()

    @property
    def columns(self) -> list[str]:
        """The dataset's columns that the target reads. Its keys must be plain columns."""
        return [key.sql for term in ((self.label,), *self.terms) for key in term if key != CONSTANT]

    def weight(self, sums: Numbers) -> Numbers:
        """The weight of the rows behind sums of shape (..., k)."""
        # A product with ones sums a short axis many times faster than sum() does.
        weights: Numbers = sums[..., : self.labels] @ _ones(self.labels, sums.dtype)
        return weights


@dataclass(frozen=True)
class Rows:
    """Some of a dataset's rows."""

    condition: str = ""
    table: str | None = None
    """Where they are, if not in the dataset's own table."""
    count: int | None = None
    """About how many they are, if far fewer than all. Some engines choose their query by it."""

    ALL: ClassVar["Rows"]

    @classmethod
    def in_folds(cls, folds: Iterable[int]) -> Self:
        """The rows of the given folds."""
        return cls(f"fold IN ({', '.join(map(str, folds))})")


Rows.ALL = Rows()


@dataclass(frozen=True)
class Entries:
    """Sums for each cell and label that has any."""

    keys: Integers
    """Shape (cells, keys)."""
    cell: Integers
    label: Integers
    terms: Integers
    """Shape (entries, terms)."""

    def dense(self, slot: Integers, slots: int) -> Integers:
        """The sums with zeros filled in, of shape (cells, terms · slots).

        `slot` has each entry's place among the labels.
        """
        values = np.zeros((len(self.keys), self.terms.shape[1], slots), np.int64)
        values[self.cell, :, slot] = self.terms
        return values.reshape(len(self.keys), self.terms.shape[1] * slots)


@dataclass(frozen=True)
class Sums:
    """The sums of a target in each cell, that is, for each combination of keys that occurs.

    They are fetched when `keys` or `values` is first read. Where there may be as many cells as rows, this
    package instead reduces the `selects` further inside the engine: see `agreement`, `decision_table` and
    `Frontier.exact_cuts`.
    """

    engine: Workspace
    relation: str
    row_estimate: int
    by: tuple[Key, ...]
    each: tuple[Key, ...]
    target: Target
    limit: int | None

    @property
    def keys(self) -> Integers:
        """Each cell's keys, sorted, of shape (cells, len(by)).

        `each` adds two columns: an index into it, and that key's value.
        """
        return self.entries.keys

    @cached_property
    def values(self) -> Integers:
        """Each cell's sums, of shape (cells, k). Cells whose sums are all zero are left out."""
        return self.entries.dense(self.entries.label, self.target.labels)

    def columns(self) -> list[Integers]:
        """The `key_columns` and then each term, for cells in any order. It spares many cells their sort."""
        assert not self.each
        steps = Steps()
        [lines] = self.selects(steps)
        return self.engine.integer_columns(steps.query(*lines))

    @property
    def exceeds_limit(self) -> bool:
        """Whether there are more sums than `limit`, so that some may not have been fetched."""
        return self.limit is not None and len(self._fetched) > self.limit

    @property
    def key_columns(self) -> Mapping[str, str]:
        """The names by which the `selects` group, with their SQL."""
        columns = {f"k{place}": key.sql for place, key in enumerate(self.by)}
        # Grouping by a constant costs time, and is needed only to make one group of all rows.
        if columns and self.target.labels == 1:
            return columns
        return columns | {"label": self.target.label.sql}

    def selects(self, steps: Steps) -> list[list[str]]:
        """Add the steps that the sums need, and give the lines of each SELECT that is to follow them.

        They have `place` and `code` (with `each`), the `key_columns`, and a sum `n0`, ... for each term.
        Without `each`, there is only one.
        """
        keys = ", ".join(self.key_columns)
        keyed = self._keyed(steps, self.key_columns)
        if self.each:
            sum_each = self.engine.dialect.sum_each
            return sum_each(steps, keyed, keys, self._each_columns, self._measures, self.row_estimate)
        return [[f"SELECT {keys}, {', '.join(self._measures)}", f"FROM {keyed}", f"GROUP BY {keys}"]]

    @property
    def _each_columns(self) -> list[str]:
        return [f"e{place}" for place in range(len(self.each))]

    @property
    def _measures(self) -> list[str]:
        """SQL for the sum of each term, named `n0`, `n1`, ...."""
        measures = []
        for place, term in enumerate(self.target.terms):
            total = self.engine.dialect.narrow(f"SUM(t{place})", 2**62) if term else "COUNT(*)"
            measures.append(f"{total} AS n{place}")
        return measures

    def _keyed(self, steps: Steps, keys: Mapping[str, str]) -> str:
        """Add a step for the rows with the named `keys`, the keys of `each`, and the target's terms."""
        columns = dict(keys)
        columns |= {name: key.sql for name, key in zip(self._each_columns, self.each, strict=True)}
        cast = self.engine.dialect.cast
        for place, term in enumerate(self.target.terms):
            if term:
                columns[f"t{place}"] = " * ".join(cast(key.sql, ValueType.INTEGER) for key in term)
        return steps.add("keyed", *select_lines(columns, self.relation))

    @cached_property
    def _fetched(self) -> Integers:
        """A row for each cell and label: the cell's keys, the label, and the sum of each term."""
        if self.each:
            return self._fetch_each()
        steps = Steps()
        [lines] = self.selects(steps)
        if self.limit is not None:
            lines.append(f"LIMIT {self.limit + 1}")
        width = len(self.key_columns) + len(self.target.terms)
        fetched = self.engine.integers([steps.query(*lines)], width)
        if "label" in self.key_columns:
            return fetched
        return np.insert(fetched, len(self.by), 0, axis=1)

    def _fetch_each(self) -> Integers:
        # One small integer groups faster than the keys and the label would apart.
        keys = (*self.by, self.target.label)
        packed = "0"
        for key in keys:
            packed = f"({packed}) * {len(key.values)} + ({key.sql} - {key.values.start})"
        shape = [len(key.values) for key in keys]
        steps = Steps()
        keyed = self._keyed(steps, {"packed": self.engine.dialect.narrow(packed, math.prod(shape))})
        fetched = self.engine.sum_each(
            steps, keyed, "packed", self._each_columns, self._measures, self.row_estimate
        )
        place_and_code, packed_keys, sums = fetched[:, :2], fetched[:, 2], fetched[:, 3:]
        offsets = np.unravel_index(packed_keys, shape)
        *by, label = (offset + key.values.start for key, offset in zip(keys, offsets, strict=True))
        return np.column_stack([*by, place_and_code, label, sums])

    @cached_property
    def entries(self) -> Entries:
        """The sums by cell and label, without the zeros that many labels would fill `values` with."""
        terms = len(self.target.terms)
        label_column = -terms - 1
        nonzero = self._fetched[self._fetched[:, -terms:].any(axis=1)]
        keys, cell = _unique_rows(nonzero[:, :label_column])
        return Entries(keys, cell, nonzero[:, label_column], nonzero[:, -terms:])


def summed_in_batches(expressions: Sequence[str], summed: Callable[[Sequence[str]], Numbers]) -> Numbers:
    """The sums of more SQL expressions than one query should have. `summed` runs the query for a batch."""
    starts = range(0, len(expressions), SUMS_PER_QUERY)
    return np.concatenate([summed(expressions[start : start + SUMS_PER_QUERY]) for start in starts])


def _unique_rows(matrix: Integers) -> tuple[Integers, Integers]:
    """As np.unique(axis=0, return_inverse=True) for numbers that are not negative, but many times faster."""
    packed = np.zeros(len(matrix), np.int64)
    size = 1
    for column in matrix.T:
        span = int(column.max(initial=0)) + 1
        if size * span >= 2**63:
            # Ranks keep the order of the packed numbers, and leave room for another column.
            _, packed = np.unique(packed, return_inverse=True)
            size = len(matrix)
        packed = packed * span + column
        size *= span
    different, inverse = np.unique(packed, return_inverse=True)
    unique = np.empty((len(different), matrix.shape[1]), np.int64)
    unique[inverse] = matrix
    return unique, inverse
