"""How a tree judges a feature's candidate tests. Each way finds the best for all nodes at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.limits import SHORT_LIST
from sqlmine.base.stats import TIE_DECIMALS, total_entropy, xlogx
from sqlmine.data.encodings import MISSING
from sqlmine.data.sums import Target
from sqlmine.data.words.placement import Placements
from sqlmine.objectives.criteria import Criterion
from sqlmine.search.candidates import (
    CandidateTests,
    HistogramCells,
    cuts,
    on_scales,
    reading_cost,
    single_values,
    value_lists,
)

WIDEST_GAP = 8
"""Times the mean gap; one that is wider still, or that much narrower, counts the same."""
MANY_VALUES = 20
"""From this many values at a node, their rates are shrunk before they are parted."""
SHRUNK_STEPS = 1024


@dataclass(frozen=True)
class SplitSettings:
    """How an algorithm searches for splits. The defaults are C4.5's."""

    min_leaf: int = 2
    min_side_cap: int = 25
    """Each side of a threshold needs a tenth of an average class's rows, but never more than this many."""
    cut_penalty: float = 1.0
    list_penalty: float = 0.0
    """Times the bits that it takes to name a cut, or a list of values, among those tried."""
    split_bits: float = 0.0
    """What any split in two must gain besides."""
    gap_bonus: float = 0.0
    """The bits that a threshold earns for each doubling of the gap that it lies in. A wide gap is safer."""
    reading_power: float = 0.0
    """Tests compete by their gain over this power of their `reading_cost`."""

    def per_reading(self, gain: Floats, cost: Floats) -> Floats:
        """The gain of some tests, for what they cost to read."""
        return gain / cost**self.reading_power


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

    def sizes(self, cells: HistogramCells) -> Floats:
        """The rows of each run, weighted as the criterion weighs them."""
        return self.target.weight(cells.totals * self.scale[cells.run_node])


@dataclass(frozen=True)
class BestSplits:
    """The best split of one kind for each run of cells."""

    cells: HistogramCells
    gain: Floats
    """The impurity removed per row, less any search penalty; -inf where there is no split."""
    split_information: Floats
    """The entropy of the branch sizes."""
    branches: Callable[[int], Integers]
    """For a run, the branch of each of its cells."""
    cost: Floats
    """The `reading_cost` of each."""
    reliability: Floats | None = None
    """Where rates were shrunk: the share of the difference between the branches that is left."""


Splitter = Callable[[HistogramCells, SplitContext], Iterator[BestSplits]]


def each_value(cells: HistogramCells, context: SplitContext) -> Iterator[BestSplits]:
    """Split into one branch per value or, where that is too many, into one value and the rest."""
    is_wide = (cells.lengths > context.most_branches[cells.run_node])[cells.run]
    for splitter, runs in ((_all_values, cells.take(~is_wide)), (one_value, cells.take(is_wide))):
        if len(runs):
            yield from splitter(runs, context)


def _all_values(cells: HistogramCells, context: SplitContext) -> Iterator[BestSplits]:
    impurity, weight = context.criterion.impurity, context.target.weight
    sums: Floats = cells.sums * context.scale[cells.node]
    whole: Floats = np.add.reduceat(sums, cells.starts)
    size = weight(whole)
    gain = (impurity(whole) - np.add.reduceat(impurity(sums), cells.starts)) / size
    information = (xlogx(size) - np.add.reduceat(xlogx(weight(sums)), cells.starts)) / size
    large = np.add.reduceat(weight(cells.sums) >= context.min_weight[cells.node], cells.starts, dtype=int)
    gain = np.where(large >= 2, gain, -np.inf)
    yield BestSplits(cells, gain, information, lambda run: np.arange(cells.lengths[run]), np.ones(len(gain)))


def one_value(cells: HistogramCells, context: SplitContext) -> Iterator[BestSplits]:
    """Split one value from the rest."""
    yield _best_list(single_values(cells), context)


def two_sets(cells: HistogramCells, context: SplitContext) -> Iterator[BestSplits]:
    """Split a list of values from the rest. The longer a list is, the more it must gain."""
    yield from one_value(cells, context)
    several = cells.take((cells.lengths > 3)[cells.run])
    if len(several):
        for tests in value_lists(several, _ranks(several, context)):
            yield _best_list(tests, context)
    many = cells.take((cells.lengths >= MANY_VALUES)[cells.run])
    if len(many):
        yield from _shrunk_lists(many, context)


def _ranks(cells: HistogramCells, context: SplitContext) -> Iterator[Floats]:
    """The values by their rates, which gives the best long list; and by how surely those differ."""
    weights = context.target.weight(cells.sums).astype(np.float64)
    for rate in context.criterion.orderings(cells.sums, cells.totals, cells.run):
        yield rate
        if cells.lengths.max() > 2 * SHORT_LIST:
            mean = np.add.reduceat(rate * weights, cells.starts) / np.add.reduceat(weights, cells.starts)
            is_long = cells.lengths > 2 * SHORT_LIST
            yield np.where(is_long[cells.run], (rate - mean[cells.run]) * np.sqrt(weights), rate)


def _best_list(tests: CandidateTests, context: SplitContext) -> BestSplits:
    gain = _gains(tests, context, context.min_weight)
    return _best(
        tests, _net(tests, gain, context.settings.list_penalty * tests.choice_bits, context), context
    )


def _shrunk_lists(cells: HistogramCells, context: SplitContext) -> Iterator[BestSplits]:
    """Lists of many values, judged by each value's rate as empirical Bayes shrinks it towards the node's.

    That is the gain to expect on new rows, so only the length of the list is paid for as a search.
    """
    target = context.target
    cases = cells.sums * target.unit / context.design_effects[cells.node, cells.feature][:, None]
    sizes = target.weight(cases)
    between = context.criterion.between_share(cases, cells.starts)[cells.run]
    if not between.any():
        return
    kept = (_recurrence(cells, target) * sizes * between / (1 + (sizes - 1) * between))[:, None]
    share_of_node = target.weight(cells.sums) / target.weight(cells.totals)[cells.run]
    at_mean = cells.totals[cells.run] * share_of_node[:, None]
    # Finer units keep the shrunk sums whole, and so exact. Very large sums are fine enough as they are.
    steps = SHRUNK_STEPS if cells.totals.max() < 2**50 else 1
    sums = np.round(steps * (kept * cells.sums + (1 - kept) * at_mean)).astype(np.int64)
    shrunk = replace(cells, sums=sums)
    finer = replace(context, scale=context.scale / steps, target=replace(target, unit=target.unit / steps))
    ranks = list(context.criterion.orderings(sums, shrunk.totals, cells.run))

    for seen, expected in zip(value_lists(cells, ranks), value_lists(shrunk, ranks), strict=True):
        seen_gain = _gains(seen, context, context.min_weight)
        gain = np.where(seen_gain > 0, _gains(expected, finer, context.min_weight), -np.inf)
        # A gain grows as the square of the difference between the branches.
        reliability = np.sqrt(np.clip(gain / np.maximum(seen_gain, 1e-12), 0, 1))
        net = _net(expected, gain, np.log2(cells.lengths)[cells.run], finer)
        yield _best(seen, net, context, reliability)


def threshold(cells: HistogramCells, context: SplitContext) -> Iterator[BestSplits]:
    """A cut in the order of the codes."""
    bonus = context.settings.gap_bonus
    yield _best_cut(cells, -bonus * _gap_doublings(cells) if bonus else None, context)


def on_scale(cells: HistogramCells, context: SplitContext) -> Iterator[BestSplits]:
    """A cut of a mixed column, whose terms lie among its numbers where the node's tree has placed them."""
    yield _best_cut(*on_scales(cells, context.placements), context)


def _best_cut(cells: HistogramCells, penalties: Floats | None, context: SplitContext) -> BestSplits:
    """NULL goes to the better side, or by itself. `penalties` are the bits for a cut after each cell."""
    tests, *with_null_above = cuts(cells)
    gain = _gains(tests, context, context.min_side_weight)
    for others in with_null_above:
        other_gain = _gains(others, context, context.min_side_weight)
        tests = tests.or_else(others, where=other_gain > gain)
        gain = np.maximum(gain, other_gain)
    if penalties is not None:
        gain -= penalties / context.sizes(cells)[cells.run]
    tried = np.add.reduceat(np.isfinite(gain), cells.starts, dtype=int)
    # Cuts within one cluster are all but the same, so no more are tried than there are independent cases.
    effect = context.design_effects[cells.run_node, cells.run_feature]
    cases = np.where(effect > 1, context.target.weight(cells.totals) * context.target.unit / effect, np.inf)
    bits = context.settings.cut_penalty * np.log2(np.maximum(np.minimum(tried, cases), 1))
    return _best(tests, _net(tests, gain, bits[cells.run], context), context)


def _gains(tests: CandidateTests, context: SplitContext, min_weight: Floats) -> Floats:
    """Each test's gain per row; -inf if a side is too small."""
    cells, left = tests.cells, tests.passing
    impurity, weight = context.criterion.impurity, context.target.weight
    right = np.repeat(cells.totals, cells.lengths, axis=0) - left
    whole = cells.totals * context.scale[cells.run_node]
    scale = np.repeat(context.scale[cells.run_node], cells.lengths, axis=0)
    removed = context.criterion.gain(left * scale, right * scale, impurity(whole)[cells.run])
    gain = np.round(removed / weight(whole)[cells.run], TIE_DECIMALS)
    return np.where(np.minimum(weight(left), weight(right)) >= min_weight[cells.node], gain, -np.inf)


def _net(tests: CandidateTests, gain: Floats, search_bits: Floats | float, context: SplitContext) -> Floats:
    """Each test's gain net of clustering and of the search; -inf where nothing is left."""
    cells = tests.cells
    size = context.sizes(cells)[cells.run]
    if context.is_rescaled or (context.class_weight_effects != 1).any():
        # Weighing a class adds no evidence: a split gains no more than it would without the weights.
        whole, left = (
            sums.astype(np.float64) * context.target.unit for sums in (cells.totals, tests.passing)
        )
        impurity = context.criterion.impurity(whole)[cells.run]
        unweighted = context.criterion.gain(left, np.maximum(whole[cells.run] - left, 0), impurity)
        gain = np.minimum(gain / context.class_weight_effects[cells.node], unweighted / size)
    design_effect = context.design_effects[cells.run_node, cells.run_feature][cells.run]
    net = gain / design_effect - (search_bits + context.settings.split_bits) / size
    return np.where(net > 0, net, -np.inf)


def _best(
    tests: CandidateTests, net: Floats, context: SplitContext, reliability: Floats | None = None
) -> BestSplits:
    """In each run, the test that gains most for its reading."""
    cells = tests.cells
    cost = np.broadcast_to(reading_cost(tests.values), len(cells))
    best = cells.best(context.settings.per_reading(net, cost))
    scale = context.scale[cells.run_node]
    left = tests.passing[best]
    sizes = np.stack([context.target.weight(side * scale) for side in (left, cells.totals - left)], axis=1)
    return BestSplits(
        cells,
        net[best],
        total_entropy(sizes) / sizes.sum(axis=1),
        lambda run: (~tests.passes(best[run])).astype(np.int64),
        cost[best],
        None if reliability is None else reliability[best],
    )


def _recurrence(cells: HistogramCells, target: Target) -> Floats:
    """For a value with one row, Good and Turing's estimate of its rows in as much new data; else 1.

    In a long tail such a value hardly comes again, so knowing its class gains nothing.
    """
    rows = np.round(target.weight(cells.sums) * target.unit)
    once, twice = (np.add.reduceat(mask, cells.starts, dtype=int) for mask in (rows <= 1, rows == 2))
    return np.where(rows <= 1, np.minimum(2 * twice / np.maximum(once, 1), 1)[cells.run], 1)


def _gap_doublings(cells: HistogramCells) -> Floats:
    """After each cell, log2 of the gap over the run's mean gap. Codes are spaced like their values."""
    ends = cells.starts + cells.lengths - 1
    first = np.minimum(cells.starts + (cells.code[cells.starts] == MISSING), ends)
    mean = np.maximum(cells.code[ends] - cells.code[first], 1) / np.maximum(ends - first, 1)
    relative = np.where(cells.code == MISSING, 1, np.diff(cells.code, append=0) / mean[cells.run])
    doublings: Floats = np.log2(np.clip(relative, 1 / WIDEST_GAP, WIDEST_GAP))
    return doublings
