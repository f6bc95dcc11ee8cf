"""Growing trees level by level: a few queries per level serve every open node of every tree."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count

import numpy as np

from sqlmine.learn.algorithms import Algorithm
from sqlmine.learn.class_weights import Weighing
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

BATCH_COUNTS = 2_000_000
"""The most counts searched at once, unless one node alone has more."""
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


@dataclass(frozen=True)
class Open:
    """A node of the current level."""

    number: int
    sprout: Sprout

    @property
    def rows(self) -> int:
        return int(self.sprout.tally.rows.sum())


@dataclass(frozen=True)
class Family:
    """Nodes whose rows together are those of `counts`, if these were kept."""

    members: list[Open]
    counts: Counts | None = None


@dataclass(frozen=True)
class Request:
    """Nodes to count in SQL, and perhaps one more whose counts are its parent's less theirs."""

    counted: list[Open]
    derived: tuple[Open, Counts] | None = None


Chosen = tuple[Open, Split, Counts | None]
"""A node with its split, and its counts if they are kept."""


def grow_trees(table: CodedTable, jobs: Sequence[Job], learner: Learner) -> list[Sprout]:
    """One pruned tree for each job."""
    trees = []
    together = max(2, ROWS_AT_ONCE // table.rows)
    for start in range(0, len(jobs), together):
        some = jobs[start : start + together]
        with closing(Frontier(table, [job.share for job in some])) as frontier:
            trees += Grower(frontier, learner, some).grow()
    return trees


class Grower:
    def __init__(self, frontier: Frontier, learner: Learner, jobs: Sequence[Job]) -> None:
        self._frontier, self._table, self._learner = frontier, frontier.table, learner
        self._splitters = [
            learner.algorithm.splitter(coding, learner.many_values) for coding in self._table.features
        ]
        self._pruning, self._habits = learner.algorithm.pruning, learner.algorithm.habits
        self._gains: dict[int, list[float]] = defaultdict(list)
        self._allowed = [np.isin(range(len(self._splitters)), job.features) for job in jobs]
        self._counted = sorted({feature for job in jobs for feature in job.features})
        self._fewest_units = learner.min_leaf / self._table.unit
        self._deepest = min(learner.max_depth, (learner.max_leaves or learner.max_depth + 1) - 1)
        self._codes = np.array([coding.width for coding in self._table.features])

    def grow(self) -> list[Sprout]:
        families = self._plant()
        roots = [family.members[0] for family in families]
        for depth in count(1):
            self._table.engine.observer.progress(f"Growing level {depth}")
            if not (families := self._grow_level(families)):
                break

        for root in roots:
            self._pruning.prune(root.sprout, self._learner.max_leaves)
        return [root.sprout for root in roots]

    def _plant(self) -> list[Family]:
        tallies, grouping = self._frontier.tally(), self._learner.grouping
        mixed = [at for at, coding in enumerate(self._table.features) if isinstance(coding, MixedCoding)]
        counts = self._frontier.count(list(tallies), mixed) if mixed else {}
        families = []
        for number, tally in tallies.items():
            worth = (
                self._learner.weighing(tally.units.astype(np.float64) * self._table.unit) * self._table.unit
            )
            placements = (
                place_terms(self._table, self._learner.algorithm.words, counts[number]) if mixed else {}
            )
            root = Sprout(
                tally,
                Soil(float(tally.units @ worth), worth, placements, self._allowed[number]),
                0,
                grouping.size if grouping else 1.0,
            )
            families.append(Family([Open(number, root)]))
        return families

    def _grow_level(self, families: list[Family]) -> list[Family]:
        chosen: list[Chosen] = []
        kept = 0
        for batch in self._batches([request for family in families for request in self._requests(family)]):
            nodes, counts = self._count(batch)
            splits = best_splits(counts, self._splitters, self._setting(nodes))
            for node, own, split in zip(nodes, counts, splits, strict=True):
                if split and self._pruning.accepts(node.sprout, split.gain):
                    kept += own.classes.size
                    chosen.append((node, split, own if kept <= KEPT_COUNTS else None))
        chosen = self._within_budget(chosen)
        return self._branch(chosen) if chosen else []

    def _within_budget(self, chosen: list[Chosen]) -> list[Chosen]:
        """Under a limit on leaves, skip a split if its tree already has enough that gain more."""
        if (most := self._learner.max_leaves) is None:
            return chosen
        for node, split, _ in chosen:
            insort(self._gains[id(node.sprout.soil)], -split.gain * node.sprout.size)
        return [
            (node, split, counts)
            for node, split, counts in chosen
            if bisect_left(self._gains[id(node.sprout.soil)], -split.gain * node.sprout.size) < most
        ]

    def _may_split(self, node: Open) -> bool:
        sprout = node.sprout
        large_enough = sprout.tally.units.sum() >= 2 * self._fewest_units
        return (
            bool(large_enough and sprout.soil.allowed.any())
            and sprout.depth < self._deepest
            and self._pruning.may_split(sprout)
        )

    def _requests(self, family: Family) -> list[Request]:
        wanted = [node for node in family.members if self._may_split(node)]
        *smaller, largest = sorted(family.members, key=lambda node: node.rows)
        closed_rows = sum(node.rows for node in smaller if node not in wanted)
        if family.counts is not None and largest in wanted and closed_rows < largest.rows:
            return [Request(smaller, (largest, family.counts))]
        return [Request([node]) for node in wanted]

    def _batches(self, requests: list[Request]) -> Iterator[list[Request]]:
        batch: list[Request] = []
        size = 0
        for request in requests:
            nodes = [*request.counted, *(request.derived[:1] if request.derived else ())]
            own = sum(int(np.minimum(self._codes, node.rows).sum()) for node in nodes) * len(
                self._table.classes
            )
            if batch and size + own > BATCH_COUNTS:
                yield batch
                batch, size = [], 0
            batch.append(request)
            size += own
        if batch:
            yield batch

    def _count(self, batch: list[Request]) -> tuple[list[Open], list[Counts]]:
        """The nodes that may split, and their counts."""
        nodes = [node for request in batch for node in request.counted]
        counts = self._frontier.count([node.number for node in nodes], self._counted)
        for node in nodes:
            counts[node.number] = counts[node.number].where(
                node.sprout.soil.allowed[counts[node.number].features]
            )
        for request in batch:
            if request.derived:
                node, parent = request.derived
                nodes.append(node)
                counts[node.number] = parent.without([counts[sibling.number] for sibling in request.counted])
        nodes = [node for node in nodes if self._may_split(node)]
        return nodes, [counts[node.number] for node in nodes]

    def _setting(self, nodes: list[Open]) -> Setting:
        rows = np.array([node.sprout.tally.units.sum() for node in nodes]) * self._table.unit
        at_cut = (
            np.minimum(0.1 * rows / len(self._table.classes), self._habits.most_asked_at_cut)
            / self._table.unit
        )
        fewest = np.full(len(nodes), self._fewest_units)
        soils = [node.sprout.soil for node in nodes]
        weights = np.array([soil.worth for soil in soils])
        return Setting(
            self._habits,
            weights,
            fewest,
            np.maximum(at_cut, fewest),
            np.array([self._inflations(node.sprout) for node in nodes]),
            [soil.placements for soil in soils],
        )

    def _inflations(self, node: Sprout) -> Floats:
        if (grouping := self._learner.grouping) is None:
            return np.ones(len(self._splitters))
        # Class weights add no evidence: Kish's effective size.
        by_weights = float(node.weights @ node.soil.worth) / (node.size * self._table.unit)
        return grouping.inflations(node.group_size) * by_weights

    def _child(self, parent: Sprout, feature: int, tally: Tally) -> Sprout:
        grouping, share = self._learner.grouping, tally.rows.sum() / parent.tally.rows.sum()
        size = grouping.size_below(parent.group_size, feature, share) if grouping else 1.0
        return Sprout(tally, parent.soil, parent.depth + 1, size)

    def _routes(self, splits: list[tuple[Open, Split]]) -> dict[int, Route]:
        routers, bands = {}, {}
        for node, split in splits:
            soil, coding = node.sprout.soil, self._table.features[split.feature]
            routers[node.number] = Router(split, coding, soil.placements.get(split.feature))
            if band := routers[node.number].band(soil.worth, self._fewest_units):
                bands[node.number] = band
        sharpened = self._frontier.sharpen(bands)
        return {number: router.route(sharpened.get(number)) for number, router in routers.items()}

    def _branch(self, chosen: list[Chosen]) -> list[Family]:
        """Move the rows down to the children of the nodes that split, which are the next level."""
        routes = self._routes([(node, split) for node, split, _ in chosen])
        children = self._frontier.advance(routes)
        tallies = self._frontier.tally()

        families = []
        for node, split, counts in chosen:
            parent = node.sprout
            members = [
                Open(number, self._child(parent, split.feature, tallies[number]))
                for number in children[node.number]
            ]
            parent.route, parent.children = routes[node.number], [member.sprout for member in members]
            parent.bits, parent.inflation = (
                split.gain * parent.size,
                float(self._inflations(parent)[split.feature]),
            )
            families.append(Family(members, counts))
        return families
