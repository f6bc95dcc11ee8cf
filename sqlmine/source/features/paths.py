"""A chain of keys from a source to a table of which many rows may belong to each of the source's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlmine.source.joins import Join, KeyPair
from sqlmine.source.joins.aliases import ColumnNames
from sqlmine.source.joins.joining import Ancestor
from sqlmine.source.joins.links import Link
from sqlmine.source.tables import OWN_PREFIX, Source

VIA = f"{OWN_PREFIX}via"


@dataclass(frozen=True)
class Hop:
    """One key of a path: followed down to the rows that hold it, or up from a link table."""

    link: Link
    is_down: bool = True

    @property
    def start(self) -> Source:
        """The table that it leaves."""
        return self.link.parent if self.is_down else self.link.child

    @property
    def end(self) -> Source:
        """The table that it reaches."""
        return self.link.child if self.is_down else self.link.parent

    @property
    def back(self) -> tuple[KeyPair, ...]:
        """The pairs by which a row of its end finds the rows of its start."""
        if self.is_down:
            return self.link.pairs
        return tuple(KeyPair(pair.parent_column, pair.column, pair.compared_as) for pair in self.link.pairs)


@dataclass(frozen=True)
class Route:
    """The joins that tie the rows at the end of a path to the source's."""

    joins: tuple[Join, ...]
    pairs: tuple[KeyPair, ...]
    """From the columns of the joined rows to those of the source."""
    brought: Mapping[str, str]
    """What the joined rows call each column that was asked for."""


@dataclass(frozen=True)
class Path:
    """The way up from a source to an ancestor, which may be itself, and from there on by `hops`."""

    ancestor: Ancestor
    hops: tuple[Hop, ...] = ()

    @property
    def table(self) -> Source:
        """The table at its end."""
        return self.hops[-1].end if self.hops else self.ancestor.table

    @property
    def link(self) -> Link:
        """Its last key."""
        return self.hops[-1].link

    @property
    def tables(self) -> list[Source]:
        """The tables on it, from the source on."""
        way_up = (link.child for link in self.ancestor.via)
        return [*way_up, self.ancestor.table, *(hop.end for hop in self.hops)]

    @property
    def length(self) -> int:
        """The number of its keys."""
        return len(self.ancestor.via) + len(self.hops)

    @property
    def is_direct(self) -> bool:
        """Whether it is one key, from a child to the source."""
        return self.length == 1

    @property
    def is_shared(self) -> bool:
        """Whether it goes up a key, so that several of the source's rows may share a row at its end."""
        return self.ancestor.is_shared or not all(hop.is_down for hop in self.hops)

    @property
    def source_key(self) -> tuple[str, ...]:
        """The columns of the source, or of its joins, from which it leads down."""
        return tuple(self.ancestor.names[name] for name in self.hops[0].link.parent_columns)

    def then(self, hop: Hop) -> "Path":
        """The path with one more hop."""
        return replace(self, hops=(*self.hops, hop))

    def route(self, names: ColumnNames, wanted: Mapping[int, str]) -> Route:
        """Join the tables of the path to its end, one by one, back to the first below the ancestor.

        `wanted` has columns to bring along, each by the index of the hop that reaches its table.
        """
        joins = []
        brought: dict[str, str] = {}
        called = {name: name for name in self.table.names}
        for place in range(len(self.hops) - 1, 0, -1):
            hop = self.hops[place]
            pairs = tuple(replace(pair, column=called[pair.column]) for pair in hop.back)
            needed = [pair.column for pair in self.hops[place - 1].back]
            asked = [wanted[place - 1]] if place - 1 in wanted else []
            called = {name: names.new(VIA, name) for name in dict.fromkeys([*needed, *asked])}
            brought |= {name: called[name] for name in asked}
            assert hop.start.table is not None
            columns = {new: name for name, new in called.items()}
            joins.append(
                Join("via", hop.start.table.path, pairs, hop.link.known, columns, fans_out=not hop.is_down)
            )
        pairs = tuple(
            KeyPair(called[pair.column], key, pair.compared_as)
            for pair, key in zip(self.hops[0].back, self.source_key, strict=True)
        )
        return Route(tuple(joins), pairs, brought)
