"""From a source to the same rows with their parents' columns, following keys outwards, nearest first."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlmine.base.limits import MAX_COLUMNS
from sqlmine.engines.catalog import Column, ForeignKey, TableEntry
from sqlmine.source.joins.aliases import ColumnNames, JoinPath, free_path, short_name
from sqlmine.source.joins.links import Join, Link, not_joined
from sqlmine.source.joins.schema import Schema
from sqlmine.source.recipe import Recipe
from sqlmine.source.tables import OWN_PREFIX, Source

MOST_STEPS = 4
MOST_JOINS = 30
"""MariaDB joins at most 61 tables, and the source may be a join itself."""


class ColumnRef(NamedTuple):
    """A column of the joined rows before it has a name there. The source's own have the empty path."""

    path: JoinPath
    column: str


@dataclass(frozen=True)
class JoinStep:
    """One join that the search has decided on, before its columns have names."""

    path: JoinPath
    link: Link
    reads: tuple[ColumnRef, ...]
    columns: list[Column]
    """The parent's columns that are added."""


@dataclass(frozen=True)
class Reached:
    """A table that the search has reached."""

    table: Source
    places: Mapping[str, ColumnRef]
    """Where each of its columns is in the joined rows."""
    via: tuple[Link, ...] = ()
    """The keys that lead to it from the source."""


class JoinSearch:
    """A breadth-first search along the keys from a source, which runs when it is made."""

    def __init__(
        self, source: Source, schema: Schema, reversed_links: Sequence[Link], avoided: Collection[object]
    ) -> None:
        self.steps: list[JoinStep] = []
        self.keys: dict[tuple[tuple[ColumnRef, ...], str], Link] = {}
        """Every key that was met, followed or not, by its columns and its parent's name."""
        self.notes: list[str] = []
        self.reached = [Reached(source, {name: ColumnRef((), name) for name in source.names})]
        self._source = source
        self._schema = schema
        self._reversed_links = reversed_links
        self._avoided = avoided

        for start in self.reached:
            for link in self._links_from(start.table):
                if beyond := self._follow(start, link):
                    self.reached.append(beyond)

    def _follow(self, start: Reached, link: Link) -> Reached | None:
        """Take the step if it may be taken, and give the parent if the search goes on from there."""
        parent = link.parent
        reads = tuple(start.places[name] for name in link.columns)
        if (reads, parent.name) in self.keys or parent.table in self._avoided:
            return None
        self.keys[reads, parent.name] = link
        if any(parent.table == earlier.child.table for earlier in start.via):
            if not any(
                step.link.is_reversed and step.link.parent.table == link.child.table for step in self.steps
            ):
                self._leave_out(link, "it leads back in a circle.")
            return None

        places = dict(zip(link.parent_columns, reads, strict=True))
        if not start.via and not link.is_self_reference:
            # A view of a table has that table's key, and a copy of the target's inputs would give it away.
            shared = {*parent.names} & {*start.table.names} if link.is_reversed else link.held_columns()
            places |= {name: start.places[name] for name in shared if name not in places}
        added = [column for column in parent.columns if column.name not in places]
        if added:
            if limit := self._limit_passed(start, len(added)):
                self._leave_out(link, f"the limit is {limit}.")
                return None
            farthest = max((place.path for place in reads), key=len)
            path = free_path(farthest, link, [step.path for step in self.steps])
            self.steps.append(JoinStep(path, link, reads, added))
            places |= {column.name: ColumnRef(path, column.name) for column in added}
        return None if link.is_self_reference else Reached(parent, places, (*start.via, link))

    def _limit_passed(self, start: Reached, added: int) -> str | None:
        """The limit that a join of so many `added` columns would pass, in words, or None."""
        if len(start.via) == MOST_STEPS:
            return f"{MOST_STEPS} steps"
        if len(self.steps) == MOST_JOINS:
            return f"{MOST_JOINS} joins"
        width = len(self._source.columns) + sum(len(step.columns) for step in self.steps)
        return f"{MAX_COLUMNS:,} columns" if width + added > MAX_COLUMNS else None

    def _links_from(self, child: Source) -> list[Link]:
        """A table's keys, in the order of their columns, so that every engine gives the same names."""
        links, notes = self._schema.keys_from(child)
        for note in notes:
            self._note(note)
        reversed_links = [link for link in self._reversed_links if link.child.sql == child.sql]
        return sorted(
            [*links, *reversed_links],
            key=lambda link: (list(map(child.names.index, link.columns)), link.parent.name),
        )

    def _leave_out(self, link: Link, reason: str) -> None:
        self._note(not_joined(link.child, link.columns, link.parent.name, reason))

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


@dataclass(frozen=True)
class Ancestor:
    """A table of which each of the joined rows has one row at most."""

    table: Source
    names: Mapping[str, str]
    """What each of its columns is called in the joined rows."""
    via: tuple[Link, ...] = ()
    """The keys that lead to it from the source."""

    @property
    def is_shared(self) -> bool:
        """Whether several of the source's rows may have the same row of it."""
        return any(not link.is_reversed for link in self.via)


@dataclass(frozen=True)
class Joined:
    """A source with its parents' columns, the recipe that adds them, and notes on keys not followed."""

    source: Source
    recipe: Recipe = field(default_factory=Recipe)
    notes: Sequence[str] = ()
    ancestors: Sequence[Ancestor] = ()
    """The tables that were reached, the nearest first."""


def join_parents(
    source: Source,
    schema: Schema,
    reversed_links: Sequence[Link] = (),
    avoided: Collection[TableEntry | None] = (),
    *,
    counts_matches: bool = True,
) -> Joined:
    """Add the columns of a source's parents and of theirs, except those of the `avoided` tables.

    Call it inside the engine's workspace, so that what is checked about the keys stays true.
    """
    search = JoinSearch(source, schema, reversed_links, avoided)
    aliases = [short_name(step.path, (other.path for other in search.steps)) for step in search.steps]
    free = ColumnNames(source.names)
    names = {ColumnRef((), name): name for name in source.names} | {
        ColumnRef(step.path, column.name): free.new(alias, column.name)
        for step, alias in zip(search.steps, aliases, strict=True)
        for column in step.columns
    }
    ancestors = [
        Ancestor(parent.table, {name: names[place] for name, place in parent.places.items()}, parent.via)
        for parent in search.reached[1:]
    ]
    if not search.steps:
        return Joined(source, notes=search.notes, ancestors=ancestors)

    joins = [_join(step, alias, names) for step, alias in zip(search.steps, aliases, strict=True)]
    recipe = Recipe(tuple(_with_shares(joins, source) if counts_matches else joins))
    parent_columns = ((step.path, column) for step in search.steps for column in step.columns)
    added = [replace(column, name=names[ColumnRef(path, column.name)]) for path, column in parent_columns]
    keys = replace(source.keys, foreign=(*source.keys.foreign, *_followed_keys(search, names)))
    return Joined(replace(recipe.extend(source, added), keys=keys), recipe, search.notes, ancestors)


def _join(step: JoinStep, alias: str, names: Mapping[ColumnRef, str]) -> Join:
    link = step.link
    pairs = (replace(pair, column=names[place]) for pair, place in zip(link.pairs, step.reads, strict=True))
    columns = {names[ColumnRef(step.path, column.name)]: column.name for column in step.columns}
    return Join(alias, link.parent_table.path, tuple(pairs), link.known, columns)


def _with_shares(joins: Sequence[Join], source: Source) -> list[Join]:
    """Count the matched rows of all joins in one scan. A parent's key is NULL just where it is not met."""
    engine = source.engine
    probes = {f"{OWN_PREFIX}met_{number}": join for number, join in enumerate(joins)}
    probing = (
        replace(join, columns={**join.columns, name: join.parent_columns[0]}) for name, join in probes.items()
    )
    recipe = Recipe(tuple(probing))
    counts = ", ".join(f"COUNT({engine.dialect.quote(name)})" for name in probes)
    probed = recipe.leading_to(probes, present=()).sql(engine.dialect, source.sql)
    rows, *matched = engine.row(f"SELECT COUNT(*), {counts} FROM ({probed}) AS joined")
    return [replace(join, matched=met / (rows or 1)) for join, met in zip(joins, matched, strict=True)]


def _followed_keys(search: JoinSearch, names: Mapping[ColumnRef, str]) -> Iterator[ForeignKey]:
    """The columns of the joined rows that name a row of another table."""
    for (places, _), link in search.keys.items():
        if not link.is_reversed:
            yield ForeignKey(
                tuple(names[place] for place in places), link.parent_table.path, link.parent_columns
            )
