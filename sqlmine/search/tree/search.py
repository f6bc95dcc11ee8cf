"""Choosing each node's split among the features' candidates, and turning it into a route."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.limits import SHORT_LIST
from sqlmine.base.significance import BEYOND_DOUBT_BITS
from sqlmine.base.stats import TIE_DECIMALS
from sqlmine.data.cuts import cut_between, rounded_cut
from sqlmine.data.encodings import MISSING, Encoding, NominalEncoding
from sqlmine.data.frontier import WINDOW_ROWS, CutRange, ExactCut
from sqlmine.data.histograms import Histogram
from sqlmine.data.routes import Route
from sqlmine.data.sums import Target
from sqlmine.search.candidates import HistogramCells
from sqlmine.search.tree.nodes import Node, TreeContext
from sqlmine.search.tree.splitters import BestSplits, SplitContext, Splitter

FLANK_BINS = 3
NEW_VALUES = 2
"""The branch for the values that neither of two long lists has."""


@dataclass(frozen=True)
class Split:
    """The branches of the codes that one feature has at a node."""

    feature: int
    codes: Integers
    branches: Integers
    sums: Integers
    """Shape (codes, k)."""
    gain: float
    """The gain per row, after dividing by the design effect."""
    lasting_gain: float
    """The gain per row to expect on new rows: see `_lasting`."""
    design_effect: float
    reliability: float
    """The share of the difference between the branches that is expected to last."""
    cost: int
    """What its test costs a reader, in terms."""

    def with_all_labels(self, target: Target, labels: Integers) -> "Split":
        """The split with sums for all the target's labels, where it has them only for `labels`."""
        if len(labels) == target.labels:
            return self
        sums = np.zeros((len(self.sums), target.width), np.int64)
        sums[:, target.places(labels)] = self.sums
        return replace(self, sums=sums)

    def route(
        self, encoding: Encoding, node: Node, exact: ExactCut | None, min_weight: float, most_branches: float
    ) -> Route:
        """A branch for every code. What the node has not seen, NULL or a value, takes the largest branch.

        Where the node has `typical_sums`, such a NULL takes the branch that is most like those.
        """
        tree, typical = node.tree, node.typical_sums.get(self.feature)
        branch_of = dict(zip(self.codes.tolist(), self.branches.tolist(), strict=True))
        # What a sample has not seen is among the rows that were not drawn.
        not_drawn = tree.target.weight(self.branch_sums.astype(np.float64) * (tree.expansion - 1))
        largest = int((not_drawn if not_drawn.any() else tree.target.weight(self.branch_sums)).argmax())
        missing = branch_of.pop(MISSING, largest if typical is None else self._nearest_branch(tree, typical))
        if isinstance(encoding, NominalEncoding):
            # Rare values are not listed, so wherever they go, unseen values go too.
            otherwise = branch_of.get(encoding.rare)
            if otherwise is None:
                may_add = most_branches > NEW_VALUES and self.feature not in node.listed_features
                otherwise = (
                    largest if tree.is_published else _unlisted_branch(branch_of, largest, may_add=may_add)
                )
            if otherwise == 0 and not tree.is_published:  # the values that are named are read first
                branch_of = {code: 1 - branch for code, branch in branch_of.items()}
                missing, otherwise = 1 - missing, 1
            listed = {code: branch for code, branch in branch_of.items() if branch != otherwise}
            return Route(self.feature, missing, otherwise, listed=listed)
        if self._beside_cut is None:
            return Route(self.feature, missing, 1 - missing)
        placement = tree.placements.get(self.feature)
        cut = cut_between(self.feature, encoding, placement, self._beside_cut, exact.code if exact else None)
        if not (tree.is_published or placement):
            may_move = not exact and (encoding.steps == 1 or self._can_spare_bins(tree, min_weight))
            cut = rounded_cut(cut, encoding, self._beside_cut if may_move else None)
        if placement or not tree.is_sampled:
            return replace(cut, missing=missing)
        window = None
        if exact:
            window = exact.window
        elif encoding.steps == 1:
            window = self._window(tree)
        return replace(cut, missing=missing, window=window)

    def _can_spare_bins(self, tree: TreeContext, min_weight: float) -> bool:
        """Whether each side would still be large enough without its bin beside the cut."""
        beside = self.sums[np.isin(self.codes, self._beside_cut or ())]
        return bool(tree.target.weight(self.branch_sums - beside).min() >= min_weight)

    def _nearest_branch(self, tree: TreeContext, typical: Floats) -> int:
        distances = tree.criterion.distance(self.branch_sums * tree.scale, typical)
        return int(distances.round(TIE_DECIMALS).argmin())

    def _window(self, tree: TreeContext) -> tuple[int, int]:
        """The codes at the ends of the window around a cut between values that have codes of their own."""
        ends = []
        for side, outwards in ((0, -1), (1, 1)):
            places = np.flatnonzero((self.codes != MISSING) & (self.branches == side))[::outwards]
            rows = tree.target.weight(self.sums[places]).cumsum() * tree.target.unit
            last = min(int(np.searchsorted(rows, WINDOW_ROWS)), len(places) - 1)
            ends.append(int(self.codes[places[last]]))
        return ends[0], ends[1]

    def cut_range(self, encoding: Encoding, tree: TreeContext, min_weight: float) -> CutRange | None:
        """For a cut between bins that is worth making exact, the two bins beside it."""
        steps = encoding.steps
        sides = self._beside_cut
        placement = tree.placements.get(self.feature)
        if steps == 1 or sides is None or min(sides) <= encoding.last_unordered:
            return None
        below, above = (self.sums[(self.codes != MISSING) & (self.branches == side)] for side in (0, 1))
        flanks = np.array([below[-1 - FLANK_BINS : -1].sum(axis=0), above[1 : 1 + FLANK_BINS].sum(axis=0)])
        scores = tree.criterion.cut_scores(self.branch_sums, flanks, tree.scale)
        if scores is None or (placement and not placement.cuts_anywhere):
            return None

        in_low, in_high = tree.target.weight(np.array([below[-1], above[0]])).tolist()
        spare_below, spare_above = (tree.target.weight(self.branch_sums) - math.ceil(min_weight)).tolist()
        low, high = sides[0] * steps, (sides[1] + 1) * steps - 1
        if placement:
            # The cut must not pass a term that lies inside one of the bins.
            terms = map(placement.encoding.cut_at, placement.points[1:])
            low = max([low, *(cut for cut in terms if cut < (sides[0] + 1) * steps)])
        least = in_low - spare_below
        most = in_low + min(in_high, spare_above)
        labels = np.flatnonzero((below[-1] | above[0]).reshape(-1, tree.target.labels).any(axis=0))
        return CutRange(self.feature, low, high, scores, least, most, labels.tolist())

    @cached_property
    def branch_sums(self) -> Integers:
        """The sums of each branch, in shape (branches, k)."""
        totals = np.zeros((self.branches.max() + 1, self.sums.shape[1]), np.int64)
        np.add.at(totals, self.branches, self.sums)
        return totals

    @cached_property
    def _beside_cut(self) -> tuple[int, int] | None:
        """The last code below the cut and the first above it; None if the split only sets NULL apart."""
        below, above = (self.codes[(self.codes != MISSING) & (self.branches == side)] for side in (0, 1))
        return (int(below[-1]), int(above[0])) if len(below) and len(above) else None


def _unlisted_branch(branch_of: Mapping[int, int], largest: int, *, may_add: bool) -> int:
    """The branch of the values that a test does not name: that with the most values, or else the largest.

    Where both are long lists, a new value is like neither, and gets a third branch if it `may_add` one.
    """
    values = np.bincount(list(branch_of.values()), minlength=2)
    if may_add and values.min() > SHORT_LIST:
        return NEW_VALUES
    return largest if values[0] == values[1] else int(values.argmax())


def _lasting(splits: BestSplits, context: SplitContext) -> Floats:
    """Each split's gain per row on new rows.

    Clusters weaken the evidence for a split, not its effect. So what is beyond doubt counts for every row.
    """
    cells = splits.cells
    effect = context.design_effects[cells.run_node, cells.run_feature]
    beyond_doubt = np.maximum(splits.gain - BEYOND_DOUBT_BITS / context.sizes(cells), 0)
    lasting: Floats = splits.gain + (effect - 1) * beyond_doubt
    return lasting


def best_splits(
    nodes: Sequence[Histogram], splitters: Sequence[Splitter], context: SplitContext
) -> list[Split | None]:
    """The split of each node, or None if none gains anything. `splitters` has one entry per feature."""
    cells = HistogramCells.of(nodes)
    shape = (len(nodes), len(splitters))
    gain_per_reading = np.full(shape, -np.inf)
    information = np.ones(shape)
    best_kind = np.zeros(shape, int)
    best_run = np.zeros(shape, int)
    kinds: list[BestSplits] = []
    lasting: list[Floats] = []  # for each kind

    for splitter in dict.fromkeys(splitters):
        uses_splitter = np.array([other is splitter for other in splitters])
        splitter_cells = cells.take(uses_splitter[cells.feature])
        if not len(splitter_cells):
            continue
        for candidates in splitter(splitter_cells, context):
            node, feature = candidates.cells.run_node, candidates.cells.run_feature
            lasting.append(_lasting(candidates, context))
            for_reading = context.settings.per_reading(lasting[-1], candidates.cost)
            runs = np.flatnonzero(for_reading > gain_per_reading[node, feature])
            improved = node[runs], feature[runs]
            gain_per_reading[improved] = for_reading[runs]
            information[improved] = candidates.split_information[runs]
            best_kind[improved] = len(kinds)
            best_run[improved] = runs
            kinds.append(candidates)
    merit = context.criterion.merit(gain_per_reading, information)

    def split(node: int, feature: int) -> Split | None:
        if merit[node, feature] <= 0:
            return None
        candidates = kinds[best_kind[node, feature]]
        run = int(best_run[node, feature])
        run_cells = candidates.cells.take(candidates.cells.span(run))
        design_effect = float(context.design_effects[node, feature])
        reliability = 1.0 if candidates.reliability is None else float(candidates.reliability[run])
        # Copies, since a slice would keep the sums of all the nodes in memory.
        return Split(
            feature,
            run_cells.code.copy(),
            candidates.branches(run),
            run_cells.sums.copy(),
            float(candidates.gain[run]),
            float(lasting[best_kind[node, feature]][run]),
            design_effect,
            reliability,
            int(candidates.cost[run]),
        )

    return [split(node, int(feature)) for node, feature in enumerate(merit.argmax(axis=1))]
