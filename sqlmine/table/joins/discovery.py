"""Foreign keys that nobody declared. Names propose them, and SQL tests uniqueness and inclusion."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlmine.engines.catalog import TableEntry
from sqlmine.errors import DatabaseError, SqlmineError
from sqlmine.table.joins import key_names
from sqlmine.table.joins.links import Known, Link, UnusableKeyError, not_joined
from sqlmine.table.source import Source, Tables

LEAST_MATCHED = 0.5
"""Of the rows that have a key, at least this share must find a parent."""
MOST_TABLES_SEARCHED = 50
"""Among more tables than this, only those that a column's name mentions are opened."""


@dataclass(frozen=True)
class Candidate:
    columns: tuple[str, ...]
    parent: Source
    key: tuple[str, ...]
    mentions_parent: bool
    """Whether the column is named after the table. If not, it only shares the name of the table's key."""


class Discovery:
    def __init__(self, tables: Tables, note: Callable[[str], None]) -> None:
        self._tables, self._note = tables, note

    def links(self, child: Source, settled: set[tuple[str, ...]], to: TableEntry | None = None) -> list[Link]:
        """At most one key for each set of columns that is not `settled`; with `to`, only to that table."""
        schema = child.table.path[:-1] if child.table else ()
        near = [table for table in self._tables.of_user if table.path[:-1] == schema and not table.is_view]
        near = [to] if to else near
        found: dict[tuple[str, ...], Link] = {}
        refusals: dict[tuple[str, ...], str] = {}
        for candidate in [*self._by_table_name(child, near), *self._by_key_name(child, near)]:
            if candidate.columns in settled or candidate.columns in found:
                continue
            try:
                found[candidate.columns] = _tested(child, candidate)
            except UnusableKeyError as refusal:
                if candidate.mentions_parent and key_names.has_key_word(candidate.columns[0]):
                    message = not_joined(child, candidate.columns, candidate.parent.name, refusal)
                    refusals.setdefault(candidate.columns, message)
        for columns, message in refusals.items():
            if columns not in found:
                self._note(message)
        return list(found.values())

    def _by_table_name(self, child: Source, near: list[TableEntry]) -> Iterator[Candidate]:
        """`billing_address_id` to `addresses.id`. The table that more of the name stands for comes first."""
        own = key_names.own_keys(child)
        for column in child.names:
            mentions = {table: key_names.mention(child.column(column), table) for table in near}
            for table in sorted(filter(mentions.__getitem__, near), key=lambda table: -mentions[table]):
                if not (table == child.table and column in own) and (parent := self._opened(table)):
                    for key in _keys_for(column, parent):
                        if (parent, key) != (child, column):
                            yield Candidate((column,), parent, (key,), mentions_parent=True)

    def _by_key_name(self, child: Source, near: list[TableEntry]) -> Iterator[Candidate]:
        """`tailnum` to `planes.tailnum`, and keys of several columns."""
        if len(near) > MOST_TABLES_SEARCHED:
            return
        own = key_names.own_keys(child)
        columns = {key_names.letters(name): name for name in child.names}
        for parent in filter(None, (self._opened(table) for table in near if table != child.table)):
            key = key_names.likely_key(parent)
            shared = tuple(columns[name] for name in map(key_names.letters, key) if name in columns)
            if len(shared) == len(key) and not set(shared) <= set(own):
                yield Candidate(shared, parent, key, mentions_parent=False)

    def _opened(self, table: TableEntry) -> Source | None:
        try:
            return self._tables.open(table)
        except DatabaseError:
            raise  # It has ended the transaction.
        except SqlmineError as error:
            # One unreadable file in a folder need not stop the work on the others.
            self._note(f"{table.name} was not searched for keys: {error}")
            return None


def _keys_for(column: str, parent: Source) -> list[str]:
    """The parent's columns that `column` may refer to. `country_code` tries `code` before `id`."""
    spelt = key_names.letters(column)
    likely = key_names.likely_key(parent)
    keys = dict.fromkeys([*key_names.own_keys(parent), *(likely if len(likely) == 1 else ())])
    return sorted(keys, key=lambda key: not spelt.endswith(key_names.letters(key)))


def _tested(child: Source, candidate: Candidate) -> Link:
    link = Link.checked(child, candidate.columns, candidate.parent, candidate.key, Known.FOUND)
    overlap = link.overlap()
    if overlap.share < LEAST_MATCHED:
        raise UnusableKeyError(
            f"only {overlap.share:.0%} of its rows match. If it is a key, state it with --key."
        )
    if overlap.keys == overlap.rows and not candidate.mentions_parent:
        # Such a table may as well be the child, and hold what became of these rows.
        raise UnusableKeyError("nothing shows which of the two is the parent.")
    return link
