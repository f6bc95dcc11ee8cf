"""The counts of many nodes laid end to end, so that one array operation serves all nodes and features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sqlmine.table.counts import Counts, Floats, Integers

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Cells:
    """A cell is one code of one feature at one node. A run is the cells of one feature at one node."""

    node: Integers
    feature: Integers
    code: Integers
    units: Integers
    """By cell and class."""

    @classmethod
    def of(cls, nodes: Sequence[Counts]) -> "Cells":
        return cls(
            np.repeat(np.arange(len(nodes)), [len(counts.cells) for counts in nodes]),
            np.concatenate([counts.features for counts in nodes]),
            np.concatenate([counts.codes for counts in nodes]),
            np.concatenate([counts.classes for counts in nodes]),
        )

    def __len__(self) -> int:
        return len(self.code)

    def take(self, which: Mask | Integers | slice) -> "Cells":
        return Cells(self.node[which], self.feature[which], self.code[which], self.units[which])

    @cached_property
    def starts(self) -> Integers:
        """Where each run begins."""
        changes = (self.node[1:] != self.node[:-1]) | (self.feature[1:] != self.feature[:-1])
        return np.flatnonzero(np.concatenate([[True], changes]))

    @cached_property
    def lengths(self) -> Integers:
        return np.diff(self.starts, append=len(self))

    @cached_property
    def run(self) -> Integers:
        """The run of each cell."""
        return np.repeat(np.arange(len(self.starts)), self.lengths)

    @cached_property
    def totals(self) -> Integers:
        """By run and class."""
        return np.add.reduceat(self.units, self.starts)

    def span(self, run: int) -> slice:
        return slice(self.starts[run], self.starts[run] + self.lengths[run])

    def sorted_by(self, rank: Floats) -> "Cells":
        """The same runs, each in the order of its cells' ranks."""
        return self.take(np.lexsort((rank, self.run)))

    def running_totals(self) -> Integers:
        """By cell and class, the units of the run up to and including the cell."""
        running = np.cumsum(self.units, axis=0)
        before = running[self.starts] - self.units[self.starts]
        return running - np.repeat(before, self.lengths, axis=0)

    def best(self, score: Floats) -> Integers:
        """In each run, the first cell with the highest score."""
        highest = np.maximum.reduceat(score, self.starts)
        places = np.where(score == highest[self.run], np.arange(len(self)), len(self))
        return np.minimum.reduceat(places, self.starts)
