"""The ways to split a node on one feature. Each finds its best split for all nodes and features at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.stats import TIE_DECIMALS, total_entropy, xlogx
from sqlmine.data.encodings import MISSING
from sqlmine.data.histograms import Histogram
from sqlmine.data.sums import Target
from sqlmine.data.words.placement import Placements
from sqlmine.objectives.criteria import Criterion

WIDEST_GAP = 8
"""Times the mean gap; one that is wider still, or that much narrower, counts the same."""
MANY_VALUES = 20
"""From this many values at a node, their rates are shrunk before they are parted."""
SHRUNK_STEPS = 1024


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
class SplitSettings:
    """How an algorithm searches for splits. The defaults are C4.5's."""

    min_leaf: int = 2
    min_side_cap: int = 25
    """Each side of a threshold needs a tenth of an average class's rows, but never more than this many."""
    search_penalty: float = 1.0
    """Times the bits that it takes to name a split among those tried."""
    split_bits: float = 0.0
    """What any split in two must gain besides."""
    penalises_small_branches: bool = False
    """Whether a split with a branch under `min_side_weight` needs log₂(features) more bits. Pruning scores
    whole subtrees, so it would keep such a split for the gains of those below it."""
    gap_bonus: float = 0.0
    """The bits that a threshold earns for each doubling of the gap that it lies in. A wide gap is safer."""


@dataclass(frozen=True)
class SplitContext:
    """What the splits of some nodes depend on, besides their sums. Each array's first axis is the node."""

    settings: SplitSettings
    target: Target
    criterion: Criterion
    scale: Floats
    """Shape (nodes, k). See `TreeContext.scale`."""
    min_weight: Floats
    """The integer weight that a branch needs."""
    min_side_weight: Floats
    """The integer weight for each side of a threshold, for which C4.5 asks more."""
    design_effects: Floats
    """Shape (nodes, features). The design effects of clusters and sampling weights."""
    class_weight_effects: Floats
    is_rescaled: bool
    """Whether `scale` turns a sample's rows into the source's."""
    placements: Sequence[Placements]
    most_branches: Floats
    """How many branches a limit on the leaves allows."""


@dataclass(frozen=True)
class Candidates:
    """The best split of one kind for each run of cells."""

    cells: HistogramCells
    gain: Floats
    """The impurity removed per row, less any search penalty; -inf where there is no split."""
    split_information: Floats
    """The entropy of the branch sizes."""
    branches: Callable[[int], Integers]
    """For a run, the branch of each of its cells."""
    reliability: Floats | None = None
    """Where rates were shrunk: the share of the difference between the branches that is left."""


Splitter = Callable[[HistogramCells, SplitContext], Iterator[Candidates]]


def each_value(cells: HistogramCells, context: SplitContext) -> Iterator[Candidates]:
    """Split into one branch per value or, where that is too many, into one value and the rest."""
    is_wide = (cells.lengths > context.most_branches[cells.run_node])[cells.run]
    for splitter, runs in ((_all_values, cells.take(~is_wide)), (one_value, cells.take(is_wide))):
        if len(runs):
            yield from splitter(runs, context)


def _all_values(cells: HistogramCells, context: SplitContext) -> Iterator[Candidates]:
    impurity, weight = context.criterion.impurity, context.target.weight
    sums: Floats = cells.sums * context.scale[cells.node]
    whole: Floats = np.add.reduceat(sums, cells.starts)
    size = weight(whole)
    gain = (impurity(whole) - np.add.reduceat(impurity(sums), cells.starts)) / size
    information = (xlogx(size) - np.add.reduceat(xlogx(weight(sums)), cells.starts)) / size
    large = np.add.reduceat(weight(cells.sums) >= context.min_weight[cells.node], cells.starts, dtype=int)
    gain = np.where(large >= 2, gain, -np.inf)
    yield Candidates(cells, gain, information, lambda run: np.arange(cells.lengths[run]))


def one_value(
    cells: HistogramCells, context: SplitContext, *, penalised: bool = False
) -> Iterator[Candidates]:
    """Split one value from the rest. If `penalised`, choosing that value is paid for as a search."""
    gain = _binary_gain(cells, cells.sums, context, context.min_weight)
    best = cells.best(gain)

    def branches(run: int) -> Integers:
        return np.where(np.arange(cells.lengths[run]) == best[run] - cells.starts[run], 0, 1)

    search_bits = np.log2(np.where(penalised & (cells.lengths > 2), cells.lengths, 1))
    yield _binary_candidates(cells, cells.sums[best], gain[best], search_bits, context, branches)


def subsets(cells: HistogramCells, context: SplitContext) -> Iterator[Candidates]:
    """Two sets of values, found by sorting the values as the criterion says and cutting that order."""
    values = cells.lengths.astype(float)
    # log2(2^(v-1) - 1), the number of ways to part v values in two.
    search_bits = values - 1 + np.log2(np.maximum(1 - 2 ** (1 - values), 0.5))
    for rank in context.criterion.orderings(cells.sums, cells.totals, cells.run):
        ranked = cells.sorted_by(rank)
        below = ranked.running_totals()
        gain = _binary_gain(ranked, below, context, context.min_weight)
        best = ranked.best(gain)
        branches = _cut_after(ranked, best)
        yield _binary_candidates(ranked, below[best], gain[best], search_bits, context, branches)


def shrunk_subsets(cells: HistogramCells, context: SplitContext) -> Iterator[Candidates]:
    """Two sets of many values, judged by each value's rate as empirical Bayes shrinks it towards the node's.

    That is the gain to expect on new rows, so only the place of the cut is paid for as a search.
    """
    target = context.target
    cases = cells.sums * target.unit / context.design_effects[cells.node, cells.feature][:, None]
    sizes = target.weight(cases)
    between = context.criterion.between_share(cases, cells.starts)[cells.run]
    kept = (_recurrence(cells, target) * sizes * between / (1 + (sizes - 1) * between))[:, None]
    share_of_node = target.weight(cells.sums) / target.weight(cells.totals)[cells.run]
    at_mean = cells.totals[cells.run] * share_of_node[:, None]
    # Finer units keep the shrunk sums whole, and so exact. Very large sums are fine enough as they are.
    steps = SHRUNK_STEPS if cells.totals.max() < 2**50 else 1
    sums = np.round(steps * (kept * cells.sums + (1 - kept) * at_mean)).astype(np.int64)
    shrunk = replace(cells, sums=sums)
    finer = replace(context, scale=context.scale / steps, target=replace(target, unit=target.unit / steps))

    for rank in context.criterion.orderings(sums, shrunk.totals, cells.run):
        seen, expected = cells.sorted_by(rank), shrunk.sorted_by(rank)
        seen_gain = _binary_gain(seen, seen.running_totals(), context, context.min_weight)
        below = expected.running_totals()
        gain = np.where(seen_gain > 0, _binary_gain(expected, below, finer, context.min_weight), -np.inf)
        best = seen.best(gain)
        search_bits = np.log2(cells.lengths)
        branches = _cut_after(seen, best)
        candidates = _binary_candidates(expected, below[best], gain[best], search_bits, finer, branches)
        # A gain grows as the square of the difference between the branches.
        ratio = np.maximum(gain[best], 0) / np.maximum(seen_gain[best], 1e-12)
        yield replace(candidates, cells=seen, reliability=np.sqrt(np.minimum(ratio, 1)))


def _recurrence(cells: HistogramCells, target: Target) -> Floats:
    """For a value with one row, Good and Turing's estimate of its rows in as much new data; else 1.

    In a long tail such a value hardly comes again, so knowing its class gains nothing.
    """
    rows = np.round(target.weight(cells.sums) * target.unit)
    once, twice = (np.add.reduceat(mask, cells.starts, dtype=int) for mask in (rows <= 1, rows == 2))
    return np.where(rows <= 1, np.minimum(2 * twice / np.maximum(once, 1), 1)[cells.run], 1)


def two_sets(cells: HistogramCells, context: SplitContext) -> Iterator[Candidates]:
    """Any two sets of values. Setting one value apart is a smaller search, and has a smaller penalty."""
    are_many = (cells.lengths >= MANY_VALUES)[cells.run]
    for splitter, runs in ((subsets, cells.take(~are_many)), (shrunk_subsets, cells.take(are_many))):
        if len(runs):
            yield from splitter(runs, context)
    yield from one_value(cells, context, penalised=True)


def threshold(cells: HistogramCells, context: SplitContext) -> Iterator[Candidates]:
    """A cut in the order of the codes."""
    bonus = context.settings.gap_bonus
    yield _best_cuts(cells, context, -bonus * _gap_doublings(cells) if bonus else None)


def on_scale(cells: HistogramCells, context: SplitContext) -> Iterator[Candidates]:
    """A cut of a mixed column, whose terms lie among its numbers where the node's tree has placed them."""
    order = np.empty(len(cells), np.int64)
    penalties = np.empty(len(cells))
    for run, start in enumerate(cells.starts):
        placement = context.placements[cells.node[start]][cells.feature[start]]
        span = cells.span(run)
        positions = placement.positions(cells.code[span])
        ascending = np.argsort(positions, kind="stable")
        order[span] = start + ascending
        penalties[span] = placement.penalties(positions[ascending], cells.sums[order[span]])
    yield _best_cuts(cells.take(order), context, penalties)


def _best_cuts(cells: HistogramCells, context: SplitContext, penalties: Floats | None) -> Candidates:
    """NULL goes to the better side, or by itself. `penalties` are the bits for a cut after each cell."""
    is_missing = cells.code == MISSING
    missing = np.where(is_missing[cells.starts, None], cells.sums[cells.starts], 0)

    # NULL comes first, so the running totals have it below the cut.
    below = cells.running_totals()
    gain = _binary_gain(cells, below, context, context.min_side_weight)
    null_above: Mask = np.zeros(len(cells), bool)
    if is_missing.any():
        gain_above = _binary_gain(cells, below - missing[cells.run], context, context.min_side_weight)
        null_above = gain_above > gain
        gain = np.maximum(gain, gain_above)
    if penalties is not None:
        gain -= penalties / context.target.weight(cells.totals * context.scale[cells.run_node])[cells.run]

    best = cells.best(gain)
    cuts = np.add.reduceat(np.isfinite(gain), cells.starts, dtype=int)
    # Cuts within one cluster are all but the same, so no more are tried than there are independent cases.
    effect = context.design_effects[cells.run_node, cells.run_feature]
    cases = np.where(effect > 1, context.target.weight(cells.totals) * context.target.unit / effect, np.inf)
    search_bits = np.log2(np.maximum(np.minimum(cuts, cases), 1))
    sides = _cut_after(cells, best)

    def branches(run: int) -> Integers:
        return np.where(null_above[best[run]] & is_missing[cells.span(run)], 1, sides(run))

    left = below[best] - missing * null_above[best, None]
    return _binary_candidates(cells, left, gain[best], search_bits, context, branches)


def _gap_doublings(cells: HistogramCells) -> Floats:
    """After each cell, log2 of the gap over the run's mean gap. Codes are spaced like their values."""
    ends = cells.starts + cells.lengths - 1
    first = np.minimum(cells.starts + (cells.code[cells.starts] == MISSING), ends)
    mean = np.maximum(cells.code[ends] - cells.code[first], 1) / np.maximum(ends - first, 1)
    relative = np.where(cells.code == MISSING, 1, np.diff(cells.code, append=0) / mean[cells.run])
    doublings: Floats = np.log2(np.clip(relative, 1 / WIDEST_GAP, WIDEST_GAP))
    return doublings


def _cut_after(cells: HistogramCells, last: Integers) -> Callable[[int], Integers]:
    """The branches of a run's cells: 0 up to the run's `last` cell, and 1 after it."""
    return lambda run: (np.arange(cells.lengths[run]) > last[run] - cells.starts[run]).astype(np.int64)


def _binary_gain(cells: HistogramCells, left: Integers, context: SplitContext, min_weight: Floats) -> Floats:
    """For each cell, the gain per row of parting `left` from the rest; -inf if a side is too small."""
    impurity, weight = context.criterion.impurity, context.target.weight
    right = np.repeat(cells.totals, cells.lengths, axis=0) - left
    whole = cells.totals * context.scale[cells.run_node]
    scale = np.repeat(context.scale[cells.run_node], cells.lengths, axis=0)
    removed = context.criterion.gain(left * scale, right * scale, impurity(whole)[cells.run])
    gain = np.round(removed / weight(whole)[cells.run], TIE_DECIMALS)
    return np.where(np.minimum(weight(left), weight(right)) >= min_weight[cells.node], gain, -np.inf)


def _binary_candidates(
    cells: HistogramCells,
    left: Integers,
    gain: Floats,
    search_bits: Floats,
    context: SplitContext,
    branches: Callable[[int], Integers],
) -> Candidates:
    """The gains net of clustering and of the search. A split whose net gain is not positive is left out."""
    scale = context.scale[cells.run_node]
    sizes = np.stack([context.target.weight(side * scale) for side in (left, cells.totals - left)], axis=1)
    size = sizes.sum(axis=1)
    if context.is_rescaled or (context.class_weight_effects != 1).any():
        # Weighing a class adds no evidence: a split gains no more than it would without the weights.
        whole, below, above = (
            sums.astype(np.float64) * context.target.unit
            for sums in (cells.totals, left, cells.totals - left)
        )
        unweighted = context.criterion.gain(below, above, context.criterion.impurity(whole))
        gain = np.minimum(gain / context.class_weight_effects[cells.run_node], unweighted / size)
    design_effect = context.design_effects[cells.run_node, cells.run_feature]
    penalty = context.settings.search_penalty * search_bits + context.settings.split_bits
    net = gain / design_effect - penalty / size
    least = np.zeros(len(net))
    if context.settings.penalises_small_branches:
        smaller = np.minimum(context.target.weight(left), context.target.weight(cells.totals - left))
        is_small = smaller < context.min_side_weight[cells.run_node]
        least = is_small * np.log2(context.design_effects.shape[1]) / size
    return Candidates(cells, np.where(net > least, net, -np.inf), total_entropy(sizes) / size, branches)
