"""The counts of a level's nodes: as few as possible from SQL, in batches that fit in memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sqlmine.learn.nodes import Sprout
from sqlmine.table.counts import Counts
from sqlmine.table.frontier import Frontier

BATCH_COUNTS = 2_000_000
"""The most counts searched at once, unless one node alone has more."""


@dataclass(frozen=True)
class Family:
    """Nodes whose rows together are those of `counts`, if these were kept."""

    members: Sequence[Sprout]
    counts: Counts | None = None


@dataclass(frozen=True)
class Request:
    """Nodes to count in SQL, and perhaps one more whose counts are its parent's less theirs."""

    counted: Sequence[Sprout]
    derived: tuple[Sprout, Counts] | None = None

    @property
    def nodes(self) -> list[Sprout]:
        return [*self.counted, *(self.derived[:1] if self.derived else ())]


class LevelCounter:
    def __init__(
        self, frontier: Frontier, features: Sequence[int], is_wanted: Callable[[Sprout], bool]
    ) -> None:
        self._frontier, self._features, self._is_wanted = frontier, features, is_wanted
        self._widths = np.array([coding.width for coding in frontier.table.features])

    def batches(self, families: Iterable[Family]) -> Iterator[dict[Sprout, Counts]]:
        """The wanted nodes, each with its counts of the features that its tree may use."""
        batch: list[Request] = []
        size = 0
        for request in (request for family in families for request in self._requests(family)):
            cells = sum(int(np.minimum(self._widths, node.rows).sum()) for node in request.nodes)
            own = cells * len(self._frontier.table.classes)
            if batch and size + own > BATCH_COUNTS:
                yield self._count(batch)
                batch, size = [], 0
            batch.append(request)
            size += own
        if batch:
            yield self._count(batch)

    def _requests(self, family: Family) -> list[Request]:
        wanted = list(filter(self._is_wanted, family.members))
        *smaller, largest = sorted(family.members, key=lambda node: node.rows)
        unwanted_rows = sum(node.rows for node in smaller if node not in wanted)
        if family.counts is not None and largest in wanted and unwanted_rows < largest.rows:
            return [Request(smaller, (largest, family.counts))]
        return [Request([node]) for node in wanted]

    def _count(self, batch: Sequence[Request]) -> dict[Sprout, Counts]:
        nodes = [node for request in batch for node in request.counted]
        found = self._frontier.count([node.number for node in nodes], self._features)
        counts = {node: found[node.number].within(node.soil.allowed) for node in nodes}
        for request in batch:
            if request.derived:
                node, parent = request.derived
                counts[node] = parent.without([counts[sibling] for sibling in request.counted])
        return {node: own for node, own in counts.items() if self._is_wanted(node)}
