"""Foreign keys that the database does not declare: those that names suggest, and those that users state."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, islice

from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.messages import Message
from sqlmine.engines.catalog import TableEntry
from sqlmine.source.joins import key_names
from sqlmine.source.joins.links import (
    KnownBy,
    Link,
    PredictionsError,
    UnusableKeyError,
    has_repeats,
    not_joined,
    refuse_predictions,
)
from sqlmine.source.tables import Source, Tables, UnreadableTableError

LEAST_MATCHED = 0.5
"""Of the rows that have a key, at least this share must find a parent."""
MOST_TABLES_SEARCHED = 50
"""Among more tables than this, only those that a column's name mentions are opened."""
NEARLY_ALL_MATCHED = 0.95
ROWS_PER_COMPOSITE = 1.5
"""Shared columns that no name calls a key must match nearly all rows, and so many rows for each value."""
LONGEST_COMPOSITE = 3
MOST_COMPOSITES = 20
"""The most columns of such a key, and the most sets of columns that are tried for a table."""
FORM = "Write it as TABLE.COLUMN=PARENT.COLUMN, or for several columns as TABLE.A,B=PARENT.X,Y."


@dataclass(frozen=True)
class CandidateKey:
    """A foreign key that names suggest, and that the rows have yet to confirm."""

    columns: tuple[str, ...]
    parent: Source
    key: tuple[str, ...]
    mentions_parent: bool
    """Whether the column is named after the table. If not, it only shares the name of the table's key."""


class Discovery:
    """The search for foreign keys that are not declared. It tells `note` of those that it refuses."""

    def __init__(self, tables: Tables, note: Callable[[str], None]) -> None:
        self._tables = tables
        self._note = note

    def links(self, child: Source, settled: set[tuple[str, ...]], to: TableEntry | None = None) -> list[Link]:
        """Find a child's keys: at most one for each set of columns that is not `settled`.

        With `to`, only keys to that table are sought.
        """
        schema = child.table.path[:-1] if child.table else ()
        near = [table for table in self._tables.of_user if table.path[:-1] == schema and not table.is_view]
        near = [to] if to else near
        links: dict[tuple[str, ...], Link] = {}
        refusals: dict[tuple[str, ...], str] = {}
        for candidate in [*self._by_table_name(child, near), *self._by_key_name(child, near)]:
            if candidate.columns in settled or candidate.columns in links:
                continue
            try:
                link = _tested(child, candidate)
                if to is None:
                    refuse_predictions(child, candidate.parent)
                links[candidate.columns] = link
            except UnusableKeyError as refusal:
                is_expected = candidate.mentions_parent and key_names.has_key_word(candidate.columns[0])
                if is_expected or isinstance(refusal, PredictionsError):
                    message = not_joined(child, candidate.columns, candidate.parent.name, refusal.message)
                    refusals.setdefault(candidate.columns, message)
        linked = {child.table, *(link.parent.table for link in links.values())}
        for composite in self._by_shared_columns(child, [table for table in near if table not in linked]):
            if composite.columns not in settled:
                links.setdefault(composite.columns, composite)
        for columns, message in refusals.items():
            if not any({*columns} <= {*key} for key in links):
                self._note(message)
        return list(links.values())

    def _by_table_name(self, child: Source, near: list[TableEntry]) -> Iterator[CandidateKey]:
        """Keys named after their table, as `billing_address_id` is for `addresses.id`.

        The table that more of the name stands for comes first.
        """
        child_keys = key_names.own_keys(child)
        for column in child.names:
            mentions = {table: key_names.mention(child.column(column), table) for table in near}
            for table in sorted(filter(mentions.__getitem__, near), key=lambda table: -mentions[table]):
                if not (table == child.table and column in child_keys) and (parent := self._opened(table)):
                    for key in _keys_for(column, parent):
                        if (parent, key) != (child, column):
                            yield CandidateKey((column,), parent, (key,), mentions_parent=True)

    def _by_key_name(self, child: Source, near: list[TableEntry]) -> Iterator[CandidateKey]:
        """Keys named as the parent's key, as `tailnum` is for `planes.tailnum`, also of several columns."""
        if len(near) > MOST_TABLES_SEARCHED:
            return
        child_keys = key_names.own_keys(child)
        columns = {key_names.letters(name): name for name in child.names}
        for parent in filter(None, (self._opened(table) for table in near if table != child.table)):
            for key in filter(None, [key_names.likely_key(parent), key_names.natural_key(parent)]):
                shared = tuple(columns[name] for name in map(key_names.letters, key) if name in columns)
                if len(shared) == len(key) and not set(shared) <= set(child_keys):
                    yield CandidateKey(shared, parent, key, mentions_parent=False)

    def _by_shared_columns(self, child: Source, near: list[TableEntry]) -> Iterator[Link]:
        """Keys of several columns that no name calls a key, as store and week."""
        parents = filter(None, map(self._opened, near if len(near) <= MOST_TABLES_SEARCHED else ()))
        return filter(None, (_composite_link(child, parent) for parent in parents))

    def _opened(self, table: TableEntry) -> Source | None:
        try:
            return self._tables.open(table)
        except UnreadableTableError as error:
            # One unreadable file or table need not stop the work on the others.
            self._note(f"{table.name} was not searched for keys: {error.message}")
            return None


def _keys_for(column: str, parent: Source) -> list[str]:
    """The parent's columns that `column` may refer to. `country_code` tries `code` before `id`."""
    spelt = key_names.letters(column)
    likely = key_names.likely_key(parent)
    keys = dict.fromkeys([*key_names.own_keys(parent), *(likely if len(likely) == 1 else ())])
    return sorted(keys, key=lambda key: not spelt.endswith(key_names.letters(key)))


def _composite_link(child: Source, parent: Source) -> Link | None:
    """The link by the fewest shared columns that are unique together in the parent, as store and week are."""
    spellings = {key_names.letters(name): name for name in child.names}
    shared = {
        column.name: spellings[key_names.letters(column.name)]
        for column in parent.columns
        if key_names.letters(column.name) in spellings and not column.type.is_float
    }
    if not 2 <= len(shared) < len(parent.columns) or parent.holds_predictions:
        return None
    keys = (key for size in range(1, LONGEST_COMPOSITE + 1) for key in combinations(shared, size))
    with suppress(UnusableKeyError):
        Link.checked(child, list(shared.values()), parent, list(shared), KnownBy.FOUND)
        for key in islice(keys, MOST_COMPOSITES + len(shared)):
            link = Link.paired(child, [shared[name] for name in key], parent, key, KnownBy.FOUND)
            if not has_repeats(parent, link.pairs):
                overlap = link.overlap
                # With about one row each, the two tables may as well record the same event and its outcome.
                is_parent = overlap.rows >= ROWS_PER_COMPOSITE * overlap.keys
                return link if len(key) > 1 and is_parent and overlap.share >= NEARLY_ALL_MATCHED else None
    return None


def _tested(child: Source, candidate: CandidateKey) -> Link:
    """The candidate as a link, if the rows bear it out. Otherwise raise `UnusableKeyError`."""
    link = Link.checked(child, candidate.columns, candidate.parent, candidate.key, KnownBy.FOUND)
    overlap = link.overlap
    if overlap.share < LEAST_MATCHED:
        raise UnusableKeyError(
            Message(
                "only {share:.0%} of its rows match. If it is a key, state it with {option.key}.",
                share=overlap.share,
            )
        )
    if overlap.keys == overlap.rows and not candidate.mentions_parent:
        # Such a table may as well be the child, and hold what became of these rows.
        raise UnusableKeyError("nothing shows which of the two is the parent.")
    return link


@dataclass(frozen=True)
class StatedKey:
    """A key that the user stated, with the text that stated it."""

    text: str
    link: Link


def read_key(text: str, source: Source, tables: Tables) -> StatedKey:
    """Read and check the text of a stated key. Without a table on its left side, it is one of `source`."""
    left, _, right = (side.strip() for side in text.partition("="))
    try:
        if not left or "." not in right:
            raise SqlmineError(FORM)
        first = left.split(",")[0].strip()
        is_of_source = "." not in first or match_name(first, source.names)
        child = source if is_of_source else _table_of(left, tables)
        parent = _table_of(right, tables)
        columns = _columns(left, child)
        key = _columns(right, parent)
        if len(columns) != len(key):
            raise SqlmineError(f"Its sides have {len(columns)} and {len(key)} columns. {FORM}")
        return StatedKey(text, Link.checked(child, columns, parent, key, KnownBy.STATED))
    except SqlmineError as error:
        raise SqlmineError(
            Message("{option.key} '{text}': {cause}", text=text, cause=error.message)
        ) from error


def _table_of(side: str, tables: Tables) -> Source:
    """The table that the side starts with. Its name may hold dots, and so may a column's."""
    first = side.split(",")[0]
    starts = [first[:place] for place, letter in enumerate(first) if letter == "."] or [first]
    longest = next(filter(None, map(tables.named, reversed(starts))), None)
    return tables.open(longest or tables.find(starts[-1]))


def _columns(side: str, source: Source) -> list[str]:
    """The columns that the side lists, each with or without its table."""
    names = []
    for part in map(str.strip, side.split(",")):
        ends = [part, *(part[place + 1 :] for place, letter in enumerate(part) if letter == ".")]
        typed = next((end for end in ends if match_name(end, source.names)), ends[-1])
        names.append(source.column(typed).name)
    return names
