"""Which tables to join: the keys followed outwards from a source, nearest first."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlmine.engines.catalog import Column
from sqlmine.errors import SqlmineError
from sqlmine.limits import MAX_COLUMNS
from sqlmine.table.joins.discovery import Discovery
from sqlmine.table.joins.links import Known, Link, UnusableKeyError, not_joined
from sqlmine.table.joins.roles import Path, free_path
from sqlmine.table.joins.stated import read_key
from sqlmine.table.source import Source, Tables

MOST_STEPS = 4
MOST_JOINS = 30
"""MariaDB joins at most 61 tables, and the source may be a join itself."""


class Place(NamedTuple):
    """A column of the joined rows before it has a name there. The source's own have the empty path."""

    path: Path
    column: str


@dataclass(frozen=True)
class Step:
    path: Path
    link: Link
    reads: tuple[Place, ...]
    columns: list[Column]
    """Those of the parent that are added."""


@dataclass(frozen=True)
class Stop:
    """A table that the walk has reached."""

    table: Source
    places: Mapping[str, Place]
    """Where each of its columns is in the joined rows."""
    behind: tuple[Source, ...] = ()


class Walk:
    def __init__(self, source: Source, stated: Sequence[str]) -> None:
        self.steps: list[Step] = []
        self.keys: dict[tuple[tuple[Place, ...], str], Link] = {}
        """Every key that was met, followed or not, by its columns and its parent's name."""
        self.notes: list[str] = []
        self._source, self._tables = source, Tables(source.engine)
        self._stated = [read_key(text, source, self._tables) for text in stated]
        self._links: dict[str, list[Link]] = {}

        stops = [Stop(source, {name: Place((), name) for name in source.names})]
        for stop in stops:
            stops += [beyond for link in self._links_from(stop.table) if (beyond := self._follow(stop, link))]
        for key in self._stated:
            if key.link.child.sql not in self._links:
                raise SqlmineError(
                    f"--key '{key.text}': no key leads from {source.name} to {key.link.child.name}. "
                    f"State that one too, or leave out the table if {source.name} has the column."
                )

    def _follow(self, stop: Stop, link: Link) -> Stop | None:
        """Take the step if it may be taken, and give the parent if the walk goes on from there."""
        parent, reads = link.parent, tuple(stop.places[name] for name in link.columns)
        if (reads, parent.name) in self.keys:
            return None
        self.keys[reads, parent.name] = link
        if any(parent.table == earlier.table for earlier in stop.behind):
            self._leave_out(link, "it leads back in a circle.")
            return None

        places = dict(zip(link.parent_columns, reads, strict=True))
        if not stop.behind and not link.is_self_reference:
            # A view of a table has that table's key, and a copy of the target's inputs would give it away.
            places |= {name: stop.places[name] for name in link.held_columns()}
        if added := [column for column in parent.columns if column.name not in places]:
            if limit := self._limit_passed(stop, len(added)):
                self._leave_out(link, f"the limit is {limit}.")
                return None
            path = free_path(
                max((place.path for place in reads), key=len), link, [one.path for one in self.steps]
            )
            self.steps.append(Step(path, link, reads, added))
            places |= {column.name: Place(path, column.name) for column in added}
        return None if link.is_self_reference else Stop(parent, places, (*stop.behind, stop.table))

    def _limit_passed(self, stop: Stop, added: int) -> str | None:
        if len(stop.behind) == MOST_STEPS:
            return f"{MOST_STEPS} steps"
        if len(self.steps) == MOST_JOINS:
            return f"{MOST_JOINS} joins"
        width = len(self._source.columns) + sum(len(step.columns) for step in self.steps)
        return f"{MAX_COLUMNS:,} columns" if width + added > MAX_COLUMNS else None

    def _links_from(self, child: Source) -> list[Link]:
        """In the order of their columns, so that every engine gives the same names."""
        if child.sql not in self._links:
            stated = [key.link for key in self._stated if key.link.child.sql == child.sql]
            settled = {link.columns for link in stated}
            others = (
                [link for link in self._declared(child) if link.columns not in settled]
                if child.keys.foreign
                else Discovery(self._tables, self._note).links(child, settled)
            )
            self._links[child.sql] = sorted(
                [*stated, *others],
                key=lambda link: (list(map(child.names.index, link.columns)), link.parent.name),
            )
        return self._links[child.sql]

    def _declared(self, child: Source) -> Iterator[Link]:
        for key in child.keys.foreign:
            name = ".".join(key.parent)
            try:
                if (table := self._tables.named(name)) is None:
                    raise UnusableKeyError("there is no such table to read.")
                parent = self._tables.open(table)
                yield Link.checked(child, key.columns, parent, key.parent_columns, Known.DECLARED)
            except UnusableKeyError as refusal:
                self._note(not_joined(child, key.columns, name, refusal))

    def _leave_out(self, link: Link, reason: str) -> None:
        self._note(not_joined(link.child, link.columns, link.parent.name, reason))

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
