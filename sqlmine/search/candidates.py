"""The tests that a feature offers to some rows: cuts, single values and lists of values.

They are enumerated from histograms, for many sets of rows and all features at once. Each search judges them
in its own way.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.limits import SHORT_LIST
from sqlmine.data.encodings import MISSING
from sqlmine.data.histograms import Histogram
from sqlmine.data.words.placement import Placements


@dataclass(frozen=True)
class HistogramCells:
    """The histograms of many nodes, end to end. A run is the cells of one feature at one node."""

    node: Integers
    feature: Integers
    code: Integers
    sums: Integers
    """Shape (cells, k)."""

    @classmethod
    def of(cls, nodes: Sequence[Histogram]) -> "HistogramCells":
        """Join the histograms of some nodes."""
        return cls(
            np.repeat(np.arange(len(nodes)), [len(counts.cells) for counts in nodes]),
            np.concatenate([counts.features for counts in nodes]),
            np.concatenate([counts.codes for counts in nodes]),
            np.concatenate([counts.sums for counts in nodes]),
        )

    def __len__(self) -> int:
        return len(self.code)

    def take(self, which: Mask | Integers | slice) -> "HistogramCells":
        """The cells that a mask, some places or a slice select."""
        return HistogramCells(self.node[which], self.feature[which], self.code[which], self.sums[which])

    @cached_property
    def starts(self) -> Integers:
        """Where each run begins."""
        changes = (self.node[1:] != self.node[:-1]) | (self.feature[1:] != self.feature[:-1])
        return np.flatnonzero(np.concatenate([[True], changes]))

    @cached_property
    def lengths(self) -> Integers:
        """How many cells each run has."""
        return np.diff(self.starts, append=len(self))

    @cached_property
    def run(self) -> Integers:
        """The run of each cell."""
        return np.repeat(np.arange(len(self.starts)), self.lengths)

    @cached_property
    def totals(self) -> Integers:
        """The sums of each run, in shape (runs, k)."""
        return np.add.reduceat(self.sums, self.starts)

    @cached_property
    def run_node(self) -> Integers:
        """The node of each run."""
        return self.node[self.starts]

    @cached_property
    def run_feature(self) -> Integers:
        """The feature of each run."""
        return self.feature[self.starts]

    @cached_property
    def place(self) -> Integers:
        """The place of each cell within its run."""
        return np.arange(len(self)) - self.starts[self.run]

    def span(self, run: int) -> slice:
        """The places of one run's cells."""
        return slice(self.starts[run], self.starts[run] + self.lengths[run])

    def sorted_by(self, rank: Floats) -> "HistogramCells":
        """The same runs, each in the order of its cells' ranks."""
        return self.take(np.lexsort((rank, self.run)))

    def running_totals(self) -> Integers:
        """Shape (cells, k). The sums of each cell's run, up to and including the cell."""
        running = np.cumsum(self.sums, axis=0)
        before = running[self.starts] - self.sums[self.starts]
        return running - np.repeat(before, self.lengths, axis=0)

    def best(self, score: Floats) -> Integers:
        """In each run, the first cell with the highest score."""
        highest = np.maximum.reduceat(score, self.starts)
        places = np.where(score == highest[self.run], np.arange(len(self)), len(self))
        return np.minimum.reduceat(places, self.starts)


@dataclass(frozen=True)
class CandidateTests:
    """Tests of one kind that part each run's rows in two. There is one for each cell."""

    cells: HistogramCells
    passing: Integers
    """Shape (cells, k). The sums of the rows that pass each test."""
    passes: Callable[[int], Mask]
    """For one test, which cells of its run pass."""
    values: Integers | int = 1
    """How many values each test must name: those of its shorter side. A cut names one."""
    choice_bits: Floats | float = 0.0
    """The bits that it takes to tell each test from the others that name as many values."""

    def or_else(self, others: "CandidateTests", where: Mask) -> "CandidateTests":
        """These tests, but in some places those of another kind on the same cells."""
        passing = np.where(where[:, None], others.passing, self.passing)
        return replace(
            self, passing=passing, passes=lambda test: (others if where[test] else self).passes(test)
        )


def cuts(cells: HistogramCells) -> Iterator[CandidateTests]:
    """A cut after each cell: first with NULL below it and then, if there is any NULL, with NULL above."""
    is_missing = cells.code == MISSING
    below = cells.running_totals()  # NULL comes first in its run
    passes = _up_to(cells)
    yield CandidateTests(cells, below, passes)
    if is_missing.any():
        missing = np.where(is_missing[cells.starts, None], cells.sums[cells.starts], 0)

        def passes_without_null(test: int) -> Mask:
            return np.where(is_missing[cells.span(cells.run[test])], False, passes(test))

        yield CandidateTests(cells, below - missing[cells.run], passes_without_null)


def on_scales(cells: HistogramCells, placements: Sequence[Placements]) -> tuple[HistogramCells, Floats]:
    """The cells of mixed features in the order of their scales, and the bits that a cut after each must pay.

    `placements` has those of each node.
    """
    order = np.empty(len(cells), np.int64)
    penalties = np.empty(len(cells))
    for run, start in enumerate(cells.starts):
        placement = placements[cells.node[start]][cells.feature[start]]
        span = cells.span(run)
        positions = placement.positions(cells.code[span])
        ascending = np.argsort(positions, kind="stable")
        order[span] = start + ascending
        penalties[span] = placement.penalties(positions[ascending], cells.sums[order[span]])
    return cells.take(order), penalties


def single_values(cells: HistogramCells) -> CandidateTests:
    """Each value against the rest."""

    def passes(test: int) -> Mask:
        is_it: Mask = cells.place[cells.span(cells.run[test])] == cells.place[test]
        return is_it

    return CandidateTests(cells, cells.sums, passes, 1, _list_bits(cells.lengths[cells.run], 1))


def value_lists(cells: HistogramCells, ranks: Iterable[Floats]) -> Iterator[CandidateTests]:
    """For each way to rank the values, the lists of the lowest one, two, three and so on."""
    lengths = cells.lengths[cells.run]
    values = np.maximum(np.minimum(cells.place + 1, lengths - cells.place - 1), 1)
    bits = _list_bits(lengths, values)
    for rank in ranks:
        ranked = cells.sorted_by(rank)
        yield CandidateTests(ranked, ranked.running_totals(), _up_to(ranked), values, bits)


def reading_cost(values: Integers | int) -> Floats:
    """In terms, what a test that names so many values costs a reader.

    A long list is shown as a group, so each doubling of it costs only as much as a short list.
    """
    cost: Floats = np.where(values > SHORT_LIST, SHORT_LIST * np.log2(2 * values / SHORT_LIST), values)
    return np.ceil(cost)


def _up_to(cells: HistogramCells) -> Callable[[int], Mask]:
    return lambda test: cells.place[cells.span(cells.run[test])] <= cells.place[test]


def _list_bits(lengths: Integers, values: Integers | int) -> Floats:
    """log₂ of the ways to part so many values from the rest of a run."""
    log_factorial = _log_factorials(int(lengths.max()).bit_length())
    ways = log_factorial[lengths] - log_factorial[values] - log_factorial[lengths - values]
    bits: Floats = ways - (2 * values == lengths)  # two halves are one way, whichever is named
    return bits.round(9)


@cache
def _log_factorials(bits: int) -> Floats:
    """log₂ n! for each n of up to so many bits."""
    return np.array([math.lgamma(number + 1) / math.log(2) for number in range(2**bits)])
