"""Growing trees level by level: a few queries per level serve every open node of every tree."""

import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.limits import MAX_DEPTH, MOST_TERMS
from sqlmine.base.stats import TIE_DECIMALS
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import MISSING, MixedEncoding, NominalEncoding
from sqlmine.data.frontier import Frontier
from sqlmine.data.histograms import Histogram, histogram, histograms_by, rare_cells
from sqlmine.data.routes import Route
from sqlmine.data.sums import Rows, Target
from sqlmine.data.trials import FoldSums, Job, fold_sums
from sqlmine.data.words.placement import place_terms
from sqlmine.objectives.criteria import Criterion
from sqlmine.observer import Progress, unreported
from sqlmine.search.design_effect import DesignEffect
from sqlmine.search.sizing import SizeLimit
from sqlmine.search.tree.algorithms import Algorithm
from sqlmine.search.tree.nodes import Node, TreeContext, labels_to_keep
from sqlmine.search.tree.pruning import EPSILON
from sqlmine.search.tree.search import Split, best_splits
from sqlmine.search.tree.splitters import SplitContext

LEAST_BITS = 0.5
"""A split that gains less, beyond its search, is not worth growing for held-out rows to judge."""
KEPT_SUMS = 10_000_000
"""The most sums kept for the next level, where they save fetching those of each node's largest child."""
ROWS_AT_ONCE = 5_000_000
LABELS_AT_ONCE = 600
"""Trees grow together until their rows or their labels add up to these."""
BATCH_SUMS = 1_000_000
"""The most sums searched at once, unless one node alone has more."""


@dataclass(frozen=True)
class TreeLimits:
    """The user's limits on the shape of a tree."""

    many_values: int
    """A nominal feature with this many values is split by `Algorithm.many_values`."""
    min_leaf: int | None = None
    max_depth: int = MAX_DEPTH
    max_leaves: int | None = None
    most_terms: int = MOST_TERMS
    """The limit without `max_leaves`."""


@dataclass(frozen=True)
class TreeLearner:
    """All that decides how trees are grown, apart from their rows and features."""

    algorithm: Algorithm
    target: Target
    criterion: Criterion
    limits: TreeLimits
    design_effect: DesignEffect | None = None
    """Without it, every row counts as an independent case."""
    progress: Progress = unreported

    @property
    def size_limit(self) -> SizeLimit:
        """How large held-out rows may make a tree."""
        return SizeLimit.of(self.limits.max_leaves, self.target.labels, self.limits.most_terms)


@dataclass(frozen=True)
class _Siblings:
    """The children of one node, with that node and its histogram if there was room to keep it."""

    nodes: Sequence[Node]
    parent: tuple[Node, Histogram] | None = None


def grow_trees(dataset: Dataset, jobs: Sequence[Job], learner: TreeLearner) -> Iterator[Node]:
    """The root of a tree for each job. The trees are still to be pruned: see `fitted_trees`."""
    target = dataset.capped(learner.target) if learner.design_effect else learner.target
    together = min(max(2, ROWS_AT_ONCE // dataset.rows), max(1, LABELS_AT_ONCE // target.labels))
    for start in range(0, len(jobs), together):
        batch = list(jobs[start : start + together])
        with closing(Frontier(dataset, [job.fold_split for job in batch], target)) as frontier:
            roots = _Grower(dataset, frontier, learner, target, batch).grow()
        yield from roots


class _Grower:
    """Grows the trees of some jobs together, on one frontier."""

    def __init__(
        self, dataset: Dataset, frontier: Frontier, learner: TreeLearner, target: Target, jobs: list[Job]
    ) -> None:
        self._dataset = dataset
        self._frontier = frontier
        self._learner = learner
        self._jobs = jobs
        self._target = target
        algorithm, limits = learner.algorithm, learner.limits
        self._features = sorted({feature for job in jobs for feature in job.features})
        self._splitters = [algorithm.splitter(encoding, limits.many_values) for encoding in dataset.features]
        min_leaf = limits.min_leaf and max(limits.min_leaf / dataset.snapshot.expansion, 1)
        self._min_weight = (
            min_leaf or max(algorithm.settings.min_leaf, learner.criterion.fewest_rows)
        ) / target.unit
        self._least_bits = 0.0 if algorithm.is_published else LEAST_BITS
        self._most_splits = limits.max_leaves if algorithm.is_published else learner.size_limit.most
        # With evidence counted apart, a split can be valued by what it saves in all of the source's rows.
        expansion = dataset.expansion if target.labels > 1 else dataset.snapshot.expansion
        self._expansion = expansion if learner.design_effect else 1.0
        self._is_sampled = dataset.snapshot.expansion > 1
        self._max_depth = min(limits.max_depth, (limits.max_leaves or limits.max_depth + 1) - 1)
        self._negated_worths: dict[TreeContext, list[float]] = defaultdict(list)
        """For each tree, the worth of its splits so far. Negated, the best sorts first."""

    def grow(self) -> list[Node]:
        roots = self._roots()
        level = [_Siblings([root]) for root in roots]
        while level:
            self._learner.progress(f"Growing level {level[0].nodes[0].depth + 1}")
            level = self._grow_level(level)
        return roots

    def _roots(self) -> list[Node]:
        dataset, learner = self._dataset, self._learner
        by_number = self._fold_sums()
        most = learner.algorithm.most_values
        # Words are placed, and common values chosen, by each tree's own rows and the dataset's classes.
        fitted = [
            feature
            for feature, encoding in enumerate(dataset.features)
            if isinstance(encoding, MixedEncoding)
            or (isinstance(encoding, NominalEncoding) and len(encoding.values) > most)
        ]
        rows = sum(int(sums.rows.sum()) for sums in by_number.values())
        classes = dict.fromkeys(by_number, np.arange(dataset.class_target.labels))
        histograms = self._histograms(classes, rows, fitted, dataset.class_target) if fitted else []
        cluster_sizes = learner.design_effect.cluster_sizes if learner.design_effect else np.zeros(0)
        unit = self._target.unit
        no_cells = np.zeros(0, np.int64)
        roots = []
        for (number, sums), job in zip(by_number.items(), self._jobs, strict=True):
            train = self._train(sums)
            scale = learner.criterion.scale(train * unit * self._expansion) * unit * self._expansion
            size = float(self._target.weight(train * scale))
            placements = place_terms(dataset, learner.algorithm.words, histograms[number]) if fitted else {}
            rare = rare_cells(dataset, histograms[number], most) if fitted else (no_cells, no_cells)
            allowed = np.isin(range(len(dataset.features)), job.features)
            tree = TreeContext(
                self._target,
                learner.criterion,
                scale,
                size,
                placements,
                allowed,
                rare,
                self._expansion,
                self._is_sampled,
                learner.algorithm.is_published,
            )
            roots.append(Node(number, sums, train, tree, np.arange(self._target.labels), 0, cluster_sizes))
        return roots

    def _train(self, sums: FoldSums) -> Integers:
        return sums.train_cases if self._learner.design_effect else sums.train

    def _grow_level(self, level: Sequence[_Siblings]) -> list[_Siblings]:
        def fetch(nodes: Sequence[Node]) -> list[Histogram]:
            rows = sum(node.rows for node in nodes)
            return self._histograms(
                {node.number: node.labels for node in nodes}, rows, self._features, self._target
            )

        splits: dict[Node, Split] = {}
        kept: dict[Node, tuple[Node, Histogram]] = {}
        room = KEPT_SUMS
        for batch in _histogram_batches(self._dataset, level, self._is_open, fetch):
            for node, split in self._best_splits(batch):
                counts = batch[node]
                splits[node] = split
                room -= counts.sums.size
                if room >= 0:
                    kept[node] = node, counts
        splits = self._within_budget(splits)
        if splits:
            self._add_children(splits)
        return [_Siblings(node.children, kept.get(node)) for node in splits]

    def _best_splits(self, histograms: Mapping[Node, Histogram]) -> Iterator[tuple[Node, Split]]:
        """The nodes that have a split worth making, each with its best."""
        for labels in {len(node.labels) for node in histograms}:
            nodes = [node for node in histograms if len(node.labels) == labels]
            splits = best_splits(
                [histograms[node] for node in nodes], self._splitters, self._split_context(nodes)
            )
            for node, split in zip(nodes, splits, strict=True):
                if split and split.gain * node.size > self._least_bits:
                    sides = split.branch_sums * node.tree.scale[self._target.places(node.labels)]
                    node.worth = node.tree.criterion.worth(sides, split.lasting_gain * node.size)
                    node.cost = split.cost
                    yield node, split

    def _fold_sums(self) -> dict[int, FoldSums]:
        return fold_sums(
            self._dataset, *self._frontier.level_rows(), self._frontier.is_test, self._learner.target
        )

    def _histograms(
        self, nodes: Mapping[int, Integers], rows: int, features: list[int], target: Target
    ) -> list[Histogram]:
        """The histogram of each node's training rows. `nodes` has each node's number, with its labels."""
        if self._frontier.is_whole_dataset:
            return [histogram(self._dataset, Rows.ALL, target)]  # the dataset may have it already
        key, where = self._frontier.training_rows(list(nodes), rows)
        return histograms_by(self._dataset, key, where, target, features, nodes)

    def _is_open(self, node: Node) -> bool:
        has_room = node.weight >= 2 * self._min_weight and node.depth < self._max_depth
        return bool(has_room and node.tree.allowed.any()) and node.loss > EPSILON

    def _split_context(self, nodes: Sequence[Node]) -> SplitContext:
        settings = self._learner.algorithm.settings
        per_label = np.array([node.weight for node in nodes]) / self._target.labels
        side_weight = np.minimum(0.1 * per_label, settings.min_side_cap / self._target.unit)
        return SplitContext(
            settings,
            self._target.with_labels(len(nodes[0].labels)),
            self._learner.criterion,
            scale=np.array([node.tree.scale[self._target.places(node.labels)] for node in nodes]),
            min_weight=np.full(len(nodes), self._min_weight),
            min_side_weight=np.maximum(side_weight, self._min_weight),
            design_effects=np.array([self._design_effects(node) for node in nodes]),
            class_weight_effects=np.array([self._class_weight_effect(node) for node in nodes]),
            is_rescaled=self._is_sampled and self._learner.design_effect is not None,
            placements=[node.tree.placements for node in nodes],
            most_branches=np.array(list(map(self._most_branches, nodes)), float),
        )

    def _most_branches(self, node: Node) -> float:
        return (self._learner.limits.max_leaves or math.inf) - node.leaves_elsewhere

    def _design_effects(self, node: Node) -> Floats:
        """The design effect of a split of the node on each feature."""
        design_effect = self._learner.design_effect
        return (
            design_effect.by_feature(node.cluster_sizes) if design_effect else np.ones(len(self._splitters))
        )

    def _class_weight_effect(self, node: Node) -> float:
        """Kish's design effect of the criterion's own weights, which add no evidence."""
        criterion_scale = node.tree.scale / self._expansion
        mean_weight = self._target.weight(node.sums * criterion_scale) / (node.size * self._target.unit)
        return round(float(mean_weight), TIE_DECIMALS) if self._learner.design_effect else 1.0

    def _within_budget(self, splits: dict[Node, Split]) -> dict[Node, Split]:
        """Skip a split if its tree already has as many as it may keep that are worth more."""
        most = self._most_splits
        if most is None:
            return splits
        negated = {node: -node.worth for node in splits}
        for node, worth in negated.items():
            insort(self._negated_worths[node.tree], worth)
        ranks = {node: bisect_left(self._negated_worths[node.tree], worth) for node, worth in negated.items()}
        return {node: split for node, split in splits.items() if ranks[node] < most}

    def _add_children(self, splits: Mapping[Node, Split]) -> None:
        """Give the nodes their children, and move the rows down to those."""
        routes = self._routes(splits)
        numbers = self._frontier.advance(routes, sum(node.rows for node in splits))
        by_number = self._fold_sums()
        design_effect = self._learner.design_effect
        for node, split in splits.items():
            node.route = routes[node.number]
            node.gain = split.gain * node.size
            node.design_effect = split.design_effect
            node.reliability = split.reliability
            node.children = [self._child(node, number, by_number[number]) for number in numbers[node.number]]
            typical = node.typical_sums
            if not self._learner.algorithm.is_published and MISSING not in split.codes:
                # Always taking the largest branch, an unseen NULL could end among the most extreme rows.
                typical = {split.feature: node.sums, **typical}
            for branch, child in enumerate(node.children):
                child.typical_sums = typical
                is_listed = branch != node.route.otherwise
                child.listed_features = node.listed_features | ({split.feature} if is_listed else set())
            if design_effect:
                for child in node.children:
                    share = child.weight / node.weight
                    child.cluster_sizes = design_effect.sizes_in_branch(
                        node.cluster_sizes, split.feature, share
                    )

    def _child(self, parent: Node, number: int, sums: FoldSums) -> Node:
        train = self._train(sums)
        labels = labels_to_keep(self._target, train, parent.labels)
        assert parent.route is not None
        elsewhere = parent.leaves_elsewhere + parent.route.branches - 1
        return Node(number, sums, train, parent.tree, labels, parent.depth + 1, leaves_elsewhere=elsewhere)

    def _routes(self, splits: Mapping[Node, Split]) -> dict[int, Route]:
        encodings = self._dataset.features

        def dense_splits() -> Iterator[tuple[Node, Split]]:
            return (
                (node, split.with_all_labels(self._target, node.labels)) for node, split in splits.items()
            )

        ranges = {
            node.number: cut_range
            for node, split in dense_splits()
            if (cut_range := split.cut_range(encodings[split.feature], node.tree, self._min_weight))
        }
        exact = self._frontier.exact_cuts(ranges)
        return {
            node.number: split.route(
                encodings[split.feature],
                node,
                exact.get(node.number),
                self._min_weight,
                self._most_branches(node),
            )
            for node, split in dense_splits()
        }


@dataclass(frozen=True)
class _Request:
    """Nodes to fetch, and perhaps a larger sibling whose histogram is its parent's less theirs."""

    fetched: Sequence[Node]
    subtracted: tuple[Node, tuple[Node, Histogram]] | None = None
    """That sibling, and the parent with its histogram."""

    @property
    def labels(self) -> int:
        return max(len(node.labels) for node in self.fetched)


def _histogram_batches(
    dataset: Dataset,
    level: Iterable[_Siblings],
    is_open: Callable[[Node], bool],
    fetch: Callable[[Sequence[Node]], Sequence[Histogram]],
) -> Iterator[dict[Node, Histogram]]:
    """The level's open nodes with their histograms, in batches that fit in memory."""
    widths = np.array([feature.width for feature in dataset.features])
    batches: list[list[_Request]] = []
    size = 0
    requests = (request for siblings in level for request in _requests(siblings, is_open))
    # A batch is fetched with as many labels as its first request has.
    for request in sorted(requests, key=lambda request: -request.labels):
        nodes = [*request.fetched, *(request.subtracted[:1] if request.subtracted else ())]
        labels = (batches[-1][0] if batches else request).labels
        request_size = sum(
            int(np.minimum(widths, node.rows).sum()) * max(len(node.labels), labels) for node in nodes
        )
        if not batches or size + request_size > BATCH_SUMS:
            batches.append([])
            size = 0
        batches[-1].append(request)
        size += request_size

    for batch in batches:
        nodes = [node for request in batch for node in request.fetched]
        fetched = zip(nodes, fetch(nodes), strict=True)
        histograms = {node: _as_seen_by(node.tree, histogram) for node, histogram in fetched}
        for request in batch:
            if request.subtracted:
                node, (parent, whole) = request.subtracted
                rest = whole.without(
                    (histograms[sibling], sibling.places_in(parent)) for sibling in request.fetched
                )
                histograms[node] = rest.with_sums(node.places_in(parent))
        yield {node: histogram for node, histogram in histograms.items() if is_open(node)}


def _as_seen_by(tree: TreeContext, counts: Histogram) -> Histogram:
    """A histogram without the features that the tree may not use, and with its rare values pooled."""
    allowed = counts.take(tree.allowed[counts.features])
    return allowed.pooled(*tree.rare_cells) if len(tree.rare_cells[0]) else allowed


def _requests(siblings: _Siblings, is_open: Callable[[Node], bool]) -> list[_Request]:
    """What to fetch for the open siblings. The largest is got by subtraction where that reads fewer rows."""
    wanted = list(filter(is_open, siblings.nodes))
    *smaller, largest = sorted(siblings.nodes, key=lambda node: node.rows)
    unwanted_rows = sum(node.rows for node in smaller if node not in wanted)
    if siblings.parent is not None and largest in wanted and unwanted_rows < largest.rows:
        return [_Request(smaller, (largest, siblings.parent))]
    return [_Request([node]) for node in wanted]
