"""The keys between an engine's tables: declared, found or stated. Each table is examined once."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from sqlmine.engines.catalog import TableEntry
from sqlmine.source.joins import key_names
from sqlmine.source.joins.discovery import MOST_TABLES_SEARCHED, Discovery
from sqlmine.source.joins.links import KnownBy, Link, UnusableKeyError, not_joined, refuse_predictions
from sqlmine.source.tables import Source, Tables, UnreadableTableError


class Schema:
    """The graph whose nodes are tables and whose edges are keys, as far as it has been asked for.

    Of views only those that are named in `views` count as children, since others may repeat a table.
    """

    def __init__(self, tables: Tables, stated: Sequence[Link], views: Collection[str] = ()) -> None:
        self.tables = tables
        self.stated = stated
        self.refusals: dict[TableEntry, str] = {}
        """Why a table that seems to refer to another is not its child."""
        self._views = views
        self._keys_from: dict[str, tuple[list[Link], list[str]]] = {}

    def beside(self, source: Source) -> list[TableEntry]:
        """The user's tables in the schema of the source, and the views that count as tables."""
        schema = source.table.path[:-1] if source.table else ()
        near = (table for table in self.tables.of_user if table.path[:-1] == schema)
        return [table for table in near if not table.is_view or table.path[-1] in self._views]

    def keys_from(self, child: Source) -> tuple[list[Link], list[str]]:
        """A table's keys, and notes on those that are refused."""
        if child.sql not in self._keys_from:
            notes: list[str] = []
            stated = [link for link in self.stated if link.child.sql == child.sql]
            settled = {link.columns for link in stated}
            others = (
                [link for link in self._declared(child, notes) if link.columns not in settled]
                if child.keys.foreign
                else Discovery(self.tables, notes.append).links(child, settled)
            )
            self._keys_from[child.sql] = [*stated, *others], notes
        return self._keys_from[child.sql]

    def keys_to(self, parent: Source) -> Iterator[Link]:
        """The keys that lead to a table from other tables."""
        stated = [link for link in self.stated if link.parent.table == parent.table != link.child.table]
        yield from stated
        near = self.beside(parent)
        for table in near:
            if table == parent.table or any(link.child.table == table for link in stated):
                continue
            # The search for parents reports a table that cannot be read.
            with suppress(UnreadableTableError, UnusableKeyError):
                if parent.engine.keys(table).foreign:
                    yield from self._declared_to(parent, table)
                elif len(near) <= MOST_TABLES_SEARCHED or self._may_refer(table, parent):
                    yield from self._found_to(parent, table)

    def keys_named(self, parent: Source, key: Sequence[str], beside: Source) -> Iterator[Link]:
        """For a parent that is no table, such as the distinct `customer_id`s: the tables with its key."""
        for table in self.beside(beside):
            names = {key_names.letters(name): name for name in self.tables.column_names(table)}
            columns = [names.get(key_names.letters(name), "") for name in key]
            if all(columns):
                with suppress(UnreadableTableError, UnusableKeyError):
                    child = self.tables.open(table)
                    if not {*columns} & {*key_names.own_keys(child)}:
                        yield Link.paired(child, columns, parent, key, KnownBy.FOUND)

    def _may_refer(self, table: TableEntry, parent: Source) -> bool:
        """Whether the name of one of a table's columns has the parent's in it."""
        assert parent.table is not None
        nouns = list(map(key_names.letters, key_names.nouns(parent.table)))
        names = map(key_names.letters, self.tables.column_names(table))
        return any(noun in name for name in names for noun in nouns)

    def _found_to(self, parent: Source, table: TableEntry) -> list[Link]:
        def refuse(reason: str) -> None:
            self.refusals.setdefault(table, reason)

        return Discovery(self.tables, refuse).links(self.tables.open(table), set(), to=parent.table)

    def _declared_to(self, parent: Source, table: TableEntry) -> Iterator[Link]:
        assert parent.table is not None
        for key in parent.engine.keys(table).foreign:
            if key.parent == parent.table.path:
                child = self.tables.open(table)
                yield Link.checked(child, key.columns, parent, key.parent_columns, KnownBy.DECLARED)

    def _declared(self, child: Source, notes: list[str]) -> Iterator[Link]:
        for key in child.keys.foreign:
            name = ".".join(key.parent)
            try:
                if (table := self.tables.named(name)) is None:
                    raise UnusableKeyError("there is no such table to read.")
                parent = self.tables.open(table)
                refuse_predictions(child, parent)
                yield Link.checked(child, key.columns, parent, key.parent_columns, KnownBy.DECLARED)
            except (UnreadableTableError, UnusableKeyError) as refusal:
                notes.append(not_joined(child, key.columns, name, refusal.message))
