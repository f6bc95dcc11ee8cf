"""Coded rows in memory, grouped by a left side and counted by a right side."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.base.arrays import Integers, Mask
from sqlmine.data.agreement import Agreement


def combined(columns: Iterable[Integers], rows: int) -> Integers:
    """A number for each row, which two rows share just if they agree on all the columns of codes."""
    key = np.zeros(rows, np.int64)
    for column in columns:
        if key.max(initial=0) > rows:
            key = np.unique(key, return_inverse=True)[1]
        key = key * (int(column.max(initial=0)) + 1) + column
    return key


def sorted_with_order(key: Integers) -> tuple[Integers, Integers]:
    """The keys in ascending order, and the place that each had. Equal keys keep their order."""
    bits = len(key).bit_length()
    if int(key.max(initial=0)).bit_length() + bits > 62:
        order = np.argsort(key, kind="stable")
        return key[order], order
    # Sorting the places along with the keys is several times faster than argsort.
    packed = np.sort(key.astype(np.int64) << bits | np.arange(len(key)))
    return packed >> bits, packed & ((1 << bits) - 1)


def _is_first(ascending: Integers) -> Mask:
    is_first = np.ones(len(ascending), bool)
    np.not_equal(ascending[1:], ascending[:-1], out=is_first[1:])
    return is_first


@dataclass(frozen=True)
class Partition:
    """The rows that share their key with another, group by group. Only those can test a dependency."""

    places: Integers
    group: Integers
    """Of each of those rows, counted from 0."""

    @classmethod
    def by(cls, key: Integers) -> Self:
        """Group the rows by a key."""
        ascending, order = sorted_with_order(key)
        is_first = _is_first(ascending)
        is_shared = ~(is_first & np.append(is_first[1:], True))
        return cls(order[is_shared], is_first[is_shared].cumsum() - 1)

    def pairs(self) -> tuple[Integers, Integers]:
        """Pairs of rows of one group, as the places of the first and of the second. No row is in two."""
        starts = np.flatnonzero(_is_first(self.group))
        is_even = (np.arange(len(self.group)) - starts[self.group]) % 2 == 0
        first = np.flatnonzero(is_even[:-1] & (self.group[:-1] == self.group[1:]))
        return self.places[first], self.places[first + 1]


@dataclass(frozen=True)
class Cells:
    """The rows of each value of the right side within each group of the left, group by group."""

    group: Integers
    """Counted from 0."""
    value: Integers
    rows: Integers
    example: Integers
    """The place of one of each cell's rows."""

    @classmethod
    def of(cls, key: Integers, right: Integers, copies: Integers) -> Self:
        """Count rows by their key on the left and their code on the right. Each stands for `copies`."""
        ascending, order = sorted_with_order(combined([key, right], len(key)))
        starts = np.flatnonzero(_is_first(ascending))
        example = order[starts]
        group = _is_first(key[example]).cumsum() - 1
        return cls(group, right[example], np.add.reduceat(copies[order], starts), example)

    @cached_property
    def starts(self) -> Integers:
        """The first cell of each group."""
        return np.flatnonzero(_is_first(self.group))

    @cached_property
    def size(self) -> Integers:
        """The rows of each group."""
        return np.add.reduceat(self.rows, self.starts)

    @cached_property
    def modal_rows(self) -> Integers:
        """The rows that have each group's commonest value."""
        return np.maximum.reduceat(self.rows, self.starts)

    @cached_property
    def is_usual(self) -> Mask:
        """Whether each cell has more rows than any other of its group. Where two tie, none is usual."""
        is_modal = self.rows == self.modal_rows[self.group]
        is_sole = np.add.reduceat(is_modal.astype(np.int64), self.starts) == 1
        is_usual: Mask = is_modal & is_sole[self.group]
        return is_usual

    def agreement(self, is_listed: Mask | bool = True) -> Agreement:
        """How far the left side determines the right. `is_listed` marks the cells without a NULL on it."""
        rows = int(self.size.sum())
        alike = (np.add.reduceat(self.rows.astype(float) ** 2, self.starts) / self.size).sum()
        broken_rows = int(self.rows[~self.is_usual & is_listed].sum())
        return Agreement(rows, len(self.size), int(self.modal_rows.sum()), alike / max(rows, 1), broken_rows)
