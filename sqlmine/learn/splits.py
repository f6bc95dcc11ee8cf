"""The ways to split a node on one feature. Each finds its best split for all nodes and features at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sqlmine.learn.cells import Cells, Mask
from sqlmine.learn.entropy import information, xlogx
from sqlmine.learn.placement import Placement
from sqlmine.table.codes import MISSING
from sqlmine.table.counts import Floats, Integers

ORDERINGS = 3
"""With more than two classes, values are ordered by the rate of each of this many commonest classes."""
WIDEST_GAP = 8
"""Times the mean gap; one that is wider still, or that much narrower, counts the same."""
TIE_DECIMALS = 9
"""Gains per row that agree to this many decimals are equal, and the first wins."""


@dataclass(frozen=True)
class Habits:
    """How an algorithm searches. The defaults are C4.5's."""

    min_leaf: int = 2
    most_asked_at_cut: int = 25
    """A side of a threshold needs a tenth of an average class's rows, but never more than this."""
    search_charge: float = 1.0
    """Times the bits that it takes to name a split among those tried."""
    gap_bits: float = 0.0
    """What a threshold earns for each doubling of the gap that it lies in: a wide gap is a safer place."""


@dataclass(frozen=True)
class Setting:
    """What a split's worth depends on at each node, besides its counts."""

    habits: Habits
    weights: Floats
    """By node and class: rows per unit, times the class's weight."""
    fewest: Floats
    """By node: the units that a branch needs."""
    fewest_at_cut: Floats
    """The same for a threshold, for which C4.5 asks more."""
    inflations: Floats
    """By node and feature: how many rows are worth one independent row."""
    placements: Sequence[Mapping[int, Placement]]
    """By node and mixed feature."""


@dataclass(frozen=True)
class Offers:
    """The best split of some kind for each run of cells."""

    cells: Cells
    gain: Floats
    """Bits per row, less any charge for having searched; -inf where there is no split."""
    split_information: Floats
    """The entropy of the branch sizes."""
    branches: Callable[[int], Integers]
    """For a run, the branch of each of its cells."""


Splitter = Callable[[Cells, Setting], Iterator[Offers]]


def each_value(cells: Cells, setting: Setting) -> Iterator[Offers]:
    """One branch per value."""
    weights = cells.units * setting.weights[cells.node]
    whole = np.add.reduceat(weights, cells.starts)
    size = whole.sum(axis=1)
    gain = (information(whole) - np.add.reduceat(information(weights), cells.starts)) / size
    spread = (xlogx(size) - np.add.reduceat(xlogx(weights.sum(axis=1)), cells.starts)) / size
    large = np.add.reduceat(cells.units.sum(axis=1) >= setting.fewest[cells.node], cells.starts, dtype=int)
    yield Offers(
        cells, np.where(large >= 2, gain, -np.inf), spread, lambda run: np.arange(cells.lengths[run])
    )


def one_value(cells: Cells, setting: Setting, *, charged: bool = False) -> Iterator[Offers]:
    """One value against the rest."""
    gain = _two_way_gain(cells, cells.units, setting, setting.fewest)
    best = cells.best(gain)

    def branches(run: int) -> Integers:
        return np.where(np.arange(cells.lengths[run]) == best[run] - cells.starts[run], 0, 1)

    charge = np.log2(np.where(charged & (cells.lengths > 2), cells.lengths, 1))
    yield _two_way_offers(cells, cells.units[best], gain[best], charge, setting, branches)


def subsets(cells: Cells, setting: Setting) -> Iterator[Offers]:
    """Two sets of values, found by sorting the values by a class's rate and cutting that order."""
    values = cells.lengths.astype(float)
    # log2(2^(v-1) - 1), the number of ways to part v values in two.
    charge = values - 1 + np.log2(np.maximum(1 - 2 ** (1 - values), 0.5))
    commonest = np.argsort(-cells.totals, axis=1, kind="stable")
    classes = cells.units.shape[1]
    for place in range(1 if classes == 2 else min(classes, ORDERINGS)):
        rate = cells.units[np.arange(len(cells)), commonest[cells.run, place]] / cells.units.sum(axis=1)
        ranked = cells.sorted_by(rate)
        below = ranked.running_totals()
        gain = _two_way_gain(ranked, below, setting, setting.fewest)
        best = ranked.best(gain)
        yield _two_way_offers(ranked, below[best], gain[best], charge, setting, _cut_after(ranked, best))


def two_sets(cells: Cells, setting: Setting) -> Iterator[Offers]:
    """Any two sets of values. Setting one value apart is a smaller search, and is charged as one."""
    yield from subsets(cells, setting)
    yield from one_value(cells, setting, charged=True)


def threshold(cells: Cells, setting: Setting) -> Iterator[Offers]:
    """A cut in the order of the codes."""
    yield _best_cuts(
        cells, setting, -setting.habits.gap_bits * _gap_doublings(cells) if setting.habits.gap_bits else None
    )


def on_scale(cells: Cells, setting: Setting) -> Iterator[Offers]:
    """A cut of a mixed column, whose terms lie among its numbers where the node's tree has placed them."""
    order, charges = np.empty(len(cells), np.int64), np.empty(len(cells))
    for run, start in enumerate(cells.starts):
        placement, span = setting.placements[cells.node[start]][cells.feature[start]], cells.span(run)
        positions = placement.positions(cells.code[span])
        ascending = np.argsort(positions, kind="stable")
        order[span] = start + ascending
        charges[span] = placement.charges(positions[ascending], cells.units[order[span]])
    yield _best_cuts(cells.take(order), setting, charges)


def _best_cuts(cells: Cells, setting: Setting, charges: Floats | None = None) -> Offers:
    """NULL goes to the better side, or by itself. `charges` are further bits for a cut after each cell."""
    is_missing = cells.code == MISSING
    missing = np.where(is_missing[cells.starts, None], cells.units[cells.starts], 0)

    # NULL comes first, so the running totals have it below the cut.
    below = cells.running_totals()
    gain = _two_way_gain(cells, below, setting, setting.fewest_at_cut)
    null_above: Mask = np.zeros(len(cells), bool)
    if is_missing.any():
        gain_above = _two_way_gain(cells, below - missing[cells.run], setting, setting.fewest_at_cut)
        null_above = gain_above > gain
        gain = np.maximum(gain, gain_above)
    if charges is not None:
        gain -= charges / (cells.totals * setting.weights[cells.node[cells.starts]]).sum(axis=1)[cells.run]

    best = cells.best(gain)
    charge = np.log2(np.maximum(np.add.reduceat(np.isfinite(gain), cells.starts, dtype=int), 1))
    sides = _cut_after(cells, best)

    def branches(run: int) -> Integers:
        return np.where(null_above[best[run]] & is_missing[cells.span(run)], 1, sides(run))

    left = below[best] - missing * null_above[best, None]
    return _two_way_offers(cells, left, gain[best], charge, setting, branches)


def _gap_doublings(cells: Cells) -> Floats:
    """After each cell, log2 of the gap over the run's mean gap. Codes are spaced like their values."""
    ends = cells.starts + cells.lengths - 1
    first = np.minimum(cells.starts + (cells.code[cells.starts] == MISSING), ends)
    mean = np.maximum(cells.code[ends] - cells.code[first], 1) / np.maximum(ends - first, 1)
    relative = np.where(cells.code == MISSING, 1, np.diff(cells.code, append=0) / mean[cells.run])
    doublings: Floats = np.log2(np.clip(relative, 1 / WIDEST_GAP, WIDEST_GAP))
    return doublings


def _cut_after(cells: Cells, last: Integers) -> Callable[[int], Integers]:
    return lambda run: (np.arange(cells.lengths[run]) > last[run] - cells.starts[run]).astype(np.int64)


def _two_way_gain(cells: Cells, left: Integers, setting: Setting, fewest: Floats) -> Floats:
    """For each cell, the gain per row of parting `left` from the rest; -inf if a side is too small."""
    right = np.repeat(cells.totals, cells.lengths, axis=0) - left
    run_weights = setting.weights[cells.node[cells.starts]]
    whole = cells.totals * run_weights
    weights = np.repeat(run_weights, cells.lengths, axis=0)
    bits = information(whole)[cells.run] - information(left * weights) - information(right * weights)
    gain = np.round(bits / whole.sum(axis=1)[cells.run], TIE_DECIMALS)
    ones = np.ones(left.shape[1], np.int64)
    return np.where(np.minimum(left @ ones, right @ ones) >= fewest[cells.node], gain, -np.inf)


def _two_way_offers(
    cells: Cells,
    left: Integers,
    gain: Floats,
    charge: Floats,
    setting: Setting,
    branches: Callable[[int], Integers],
) -> Offers:
    """Offers that pay `charge` bits for their search. One with nothing left is withdrawn."""
    weights = setting.weights[cells.node[cells.starts]]
    sizes = np.stack([(side * weights).sum(axis=1) for side in (left, cells.totals - left)], axis=1)
    size = sizes.sum(axis=1)
    net = (
        gain / setting.inflations[cells.node[cells.starts], cells.feature[cells.starts]]
        - setting.habits.search_charge * charge / size
    )
    return Offers(cells, np.where(net > 0, net, -np.inf), information(sizes) / size, branches)
