"""Growing trees level by level: a few queries per level serve every open node of every tree."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count

import numpy as np

from sqlmine.learn.algorithms import Algorithm
from sqlmine.learn.class_weights import Weighing
from sqlmine.learn.counting import Family, LevelCounter
from sqlmine.learn.grouping import Grouping
from sqlmine.learn.nodes import Soil, Sprout
from sqlmine.learn.placement import place_terms
from sqlmine.learn.routing import Router
from sqlmine.learn.search import Split, best_splits
from sqlmine.learn.splits import Setting
from sqlmine.learn.validation import Job
from sqlmine.table.coded import CodedTable
from sqlmine.table.counts import Counts, Floats
from sqlmine.table.frontier import Frontier, Tally
from sqlmine.table.mixed_codes import MixedCoding
from sqlmine.table.routes import Route

KEPT_COUNTS = 10_000_000
"""The most counts kept for the next level, where they save counting each node's largest child."""
ROWS_AT_ONCE = 5_000_000
"""Trees grow together until their rows add up to this."""


@dataclass(frozen=True)
class Learner:
    algorithm: Algorithm
    many_values: int
    weighing: Weighing
    min_leaf: int
    max_depth: int
    max_leaves: int | None
    grouping: Grouping | None
    """None for an algorithm that takes every row for an independent case."""


def grow_trees(table: CodedTable, jobs: Sequence[Job], learner: Learner) -> list[Sprout]:
    """One pruned tree for each job."""
    trees = []
    together = max(2, ROWS_AT_ONCE // table.rows)
    for start in range(0, len(jobs), together):
        some = jobs[start : start + together]
        with closing(Frontier(table, [job.share for job in some])) as frontier:
            trees += Grower(frontier, learner).grow(some)
    return trees


class Grower:
    def __init__(self, frontier: Frontier, learner: Learner) -> None:
        self._frontier, self._table, self._learner = frontier, frontier.table, learner
        self._pruning, self._habits = learner.algorithm.pruning, learner.algorithm.habits
        self._splitters = [
            learner.algorithm.splitter(one, learner.many_values) for one in self._table.features
        ]
        self._fewest_units = learner.min_leaf / self._table.unit
        self._deepest = min(learner.max_depth, (learner.max_leaves or learner.max_depth + 1) - 1)
        self._losses: dict[Soil, list[float]] = defaultdict(list)
        """For each tree, the gains of its splits so far, negated so that the best sorts first."""

    def grow(self, jobs: Sequence[Job]) -> list[Sprout]:
        roots = self._plant(jobs)
        counter = LevelCounter(
            self._frontier, sorted({one for job in jobs for one in job.features}), self._may_split
        )
        families = [Family([root]) for root in roots]
        for depth in count(1):
            self._table.engine.observer.progress(f"Growing level {depth}")
            if not (families := self._grow_level(counter, families)):
                break
        for root in roots:
            self._pruning.prune(root, self._learner.max_leaves)
        return roots

    def _plant(self, jobs: Sequence[Job]) -> list[Sprout]:
        table, learner, tallies = self._table, self._learner, self._frontier.tally()
        mixed = [at for at, coding in enumerate(table.features) if isinstance(coding, MixedCoding)]
        counts = self._frontier.count(list(tallies), mixed) if mixed else {}
        roots = []
        for (number, tally), job in zip(tallies.items(), jobs, strict=True):
            worth = learner.weighing(tally.units.astype(np.float64) * table.unit) * table.unit
            placements = place_terms(table, learner.algorithm.words, counts[number]) if mixed else {}
            allowed = np.isin(range(len(table.features)), job.features)
            soil = Soil(float(tally.units @ worth), worth, placements, allowed)
            roots.append(Sprout(number, tally, soil, 0, learner.grouping.size if learner.grouping else 1.0))
        return roots

    def _grow_level(self, counter: LevelCounter, families: Sequence[Family]) -> list[Family]:
        splits: dict[Sprout, Split] = {}
        kept: dict[Sprout, Counts] = {}
        room = KEPT_COUNTS
        for batch in counter.batches(families):
            found = best_splits(list(batch.values()), self._splitters, self._setting(list(batch)))
            for (node, counts), split in zip(batch.items(), found, strict=True):
                if split and self._pruning.accepts(node, split.gain):
                    splits[node] = split
                    if (room := room - counts.classes.size) >= 0:
                        kept[node] = counts
        if splits := self._within_budget(splits):
            self._branch(splits)
        return [Family(node.children, kept.get(node)) for node in splits]

    def _may_split(self, node: Sprout) -> bool:
        has_room = node.tally.units.sum() >= 2 * self._fewest_units and node.depth < self._deepest
        return bool(has_room and node.soil.allowed.any()) and self._pruning.may_split(node)

    def _setting(self, nodes: Sequence[Sprout]) -> Setting:
        unit = self._table.unit
        per_class = np.array([node.tally.units.sum() for node in nodes]) / len(self._table.classes)
        fewest = np.full(len(nodes), self._fewest_units)
        return Setting(
            habits=self._habits,
            weights=np.array([node.soil.worth for node in nodes]),
            fewest=fewest,
            fewest_at_cut=np.maximum(
                np.minimum(0.1 * per_class, self._habits.most_asked_at_cut / unit), fewest
            ),
            inflations=np.array([self._inflations(node) for node in nodes]),
            placements=[node.soil.placements for node in nodes],
        )

    def _inflations(self, node: Sprout) -> Floats:
        if (grouping := self._learner.grouping) is None:
            return np.ones(len(self._splitters))
        # Class weights add no evidence: Kish's effective size.
        by_weights = float(node.weights @ node.soil.worth) / (node.size * self._table.unit)
        return grouping.inflations(node.group_size) * by_weights

    def _within_budget(self, splits: dict[Sprout, Split]) -> dict[Sprout, Split]:
        """Under a limit on leaves, skip a split if its tree already has enough that gain more."""
        if (most := self._learner.max_leaves) is None:
            return splits
        losses = {node: -split.gain * node.size for node, split in splits.items()}
        for node, loss in losses.items():
            insort(self._losses[node.soil], loss)
        return {
            node: splits[node]
            for node, loss in losses.items()
            if bisect_left(self._losses[node.soil], loss) < most
        }

    def _branch(self, splits: Mapping[Sprout, Split]) -> None:
        """Give the nodes their children, and move the rows down to those."""
        routes = self._routes(splits)
        numbers = self._frontier.advance(routes)
        tallies = self._frontier.tally()
        for node, split in splits.items():
            node.route, node.bits = routes[node.number], split.gain * node.size
            node.inflation = float(self._inflations(node)[split.feature])
            node.children = [
                self._child(node, split.feature, one, tallies[one]) for one in numbers[node.number]
            ]

    def _routes(self, splits: Mapping[Sprout, Split]) -> dict[int, Route]:
        routers, bands = {}, {}
        for node, split in splits.items():
            coding, placement = self._table.features[split.feature], node.soil.placements.get(split.feature)
            routers[node.number] = router = Router(split, coding, placement)
            if band := router.band(node.soil.worth, self._fewest_units):
                bands[node.number] = band
        sharpened = self._frontier.sharpen(bands)
        return {number: router.route(sharpened.get(number)) for number, router in routers.items()}

    def _child(self, parent: Sprout, feature: int, number: int, tally: Tally) -> Sprout:
        grouping, share = self._learner.grouping, tally.rows.sum() / parent.rows
        group_size = grouping.size_below(parent.group_size, feature, share) if grouping else 1.0
        return Sprout(number, tally, parent.soil, parent.depth + 1, group_size)
