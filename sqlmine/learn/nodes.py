"""A tree while it grows and is pruned, still in terms of codes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sqlmine.learn.cells import Mask
from sqlmine.learn.placement import Placement
from sqlmine.learn.validation import Trial
from sqlmine.table.counts import Floats
from sqlmine.table.frontier import Tally
from sqlmine.table.routes import Route


@dataclass(frozen=True, eq=False)
class Soil:
    """What the nodes of one tree share. It all comes from that tree's own training rows."""

    size: float
    worth: Floats
    """By class, what a unit weighs: rows per unit, times the class's weight."""
    placements: Mapping[int, Placement]
    """By mixed feature."""
    allowed: Mask
    """By feature, whether the tree may split on it."""


@dataclass(eq=False)
class Sprout:
    number: int
    """Its number on the frontier."""
    tally: Tally
    soil: Soil
    depth: int = 0
    group_size: float = 1.0
    """The rows here of a row's group, on average."""
    route: Route | None = None
    bits: float = 0.0
    """What its split gains in all, net of the search for it, and counting independent rows."""
    inflation: float = 1.0
    """How many of its rows are worth one independent row, as evidence for its split."""
    children: list["Sprout"] = field(default_factory=list)

    @cached_property
    def rows(self) -> int:
        return int(self.tally.rows.sum())

    @cached_property
    def weights(self) -> Floats:
        return self.tally.units * self.soil.worth

    @cached_property
    def size(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def prediction(self) -> int:
        return int(self.weights.argmax())

    @cached_property
    def errors(self) -> float:
        """The training errors of this node as a leaf."""
        return self.size - float(self.weights.max())

    def collapse(self) -> None:
        self.route, self.children = None, []

    def nodes(self) -> Iterator["Sprout"]:
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.children)

    def trial(self) -> Trial:
        return Trial([(leaf.prediction, leaf.tally) for leaf in self.leaves()])

    def leaves(self) -> list["Sprout"]:
        return [node for node in self.nodes() if not node.children]
