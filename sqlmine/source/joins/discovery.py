"""Foreign keys that the database does not declare: those that names suggest, and those that users state."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlmine.engines.catalog import TableEntry
from sqlmine.errors import SqlmineError, match_name
from sqlmine.source.joins import key_names
from sqlmine.source.joins.links import (
    KnownBy,
    Link,
    PredictionsError,
    UnusableKeyError,
    not_joined,
    refuse_predictions,
)
from sqlmine.source.tables import Source, Tables, UnreadableTableError

LEAST_MATCHED = 0.5
"""Of the rows that have a key, at least this share must find a parent."""
MOST_TABLES_SEARCHED = 50
"""Among more tables than this, only those that a column's name mentions are opened."""
FORM = "Write it as TABLE.COLUMN=PARENT.COLUMN, or for several columns as TABLE.A,B=PARENT.X,Y."


@dataclass(frozen=True)
class CandidateKey:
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
                link = _tested(child, candidate)
                if to is None:
                    refuse_predictions(child, candidate.parent)
                found[candidate.columns] = link
            except UnusableKeyError as refusal:
                is_expected = candidate.mentions_parent and key_names.has_key_word(candidate.columns[0])
                if is_expected or isinstance(refusal, PredictionsError):
                    message = not_joined(child, candidate.columns, candidate.parent.name, refusal)
                    refusals.setdefault(candidate.columns, message)
        for columns, message in refusals.items():
            if columns not in found:
                self._note(message)
        return list(found.values())

    def _by_table_name(self, child: Source, near: list[TableEntry]) -> Iterator[CandidateKey]:
        """`billing_address_id` to `addresses.id`. The table that more of the name stands for comes first."""
        own = key_names.own_keys(child)
        for column in child.names:
            mentions = {table: key_names.mention(child.column(column), table) for table in near}
            for table in sorted(filter(mentions.__getitem__, near), key=lambda table: -mentions[table]):
                if not (table == child.table and column in own) and (parent := self._opened(table)):
                    for key in _keys_for(column, parent):
                        if (parent, key) != (child, column):
                            yield CandidateKey((column,), parent, (key,), mentions_parent=True)

    def _by_key_name(self, child: Source, near: list[TableEntry]) -> Iterator[CandidateKey]:
        """`tailnum` to `planes.tailnum`, and keys of several columns."""
        if len(near) > MOST_TABLES_SEARCHED:
            return
        own = key_names.own_keys(child)
        columns = {key_names.letters(name): name for name in child.names}
        for parent in filter(None, (self._opened(table) for table in near if table != child.table)):
            key = key_names.likely_key(parent)
            shared = tuple(columns[name] for name in map(key_names.letters, key) if name in columns)
            if len(shared) == len(key) and not set(shared) <= set(own):
                yield CandidateKey(shared, parent, key, mentions_parent=False)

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


def _tested(child: Source, candidate: CandidateKey) -> Link:
    link = Link.checked(child, candidate.columns, candidate.parent, candidate.key, KnownBy.FOUND)
    overlap = link.overlap()
    if overlap.share < LEAST_MATCHED:
        raise UnusableKeyError(
            f"only {overlap.share:.0%} of its rows match. If it is a key, state it with --key."
        )
    if overlap.keys == overlap.rows and not candidate.mentions_parent:
        # Such a table may as well be the child, and hold what became of these rows.
        raise UnusableKeyError("nothing shows which of the two is the parent.")
    return link


@dataclass(frozen=True)
class StatedKey:
    text: str
    link: Link


def read_key(text: str, source: Source, tables: Tables) -> StatedKey:
    """Without a table on its left side, the key is one of `source`."""
    left, _, right = (side.strip() for side in text.partition("="))
    try:
        if not left or "." not in right:
            raise SqlmineError(FORM)
        first = left.split(",")[0].strip()
        is_own = "." not in first or match_name(first, source.names)
        child = source if is_own else _table_of(left, tables)
        parent = _table_of(right, tables)
        columns, key = _columns(left, child), _columns(right, parent)
        if len(columns) != len(key):
            raise SqlmineError(f"Its sides have {len(columns)} and {len(key)} columns. {FORM}")
        return StatedKey(text, Link.checked(child, columns, parent, key, KnownBy.STATED))
    except SqlmineError as error:
        raise SqlmineError(f"--key '{text}': {error.message}") from error


def _table_of(side: str, tables: Tables) -> Source:
    """The table that the side starts with. Its name may hold dots, and so may a column's."""
    first = side.split(",")[0]
    starts = [first[:at] for at, letter in enumerate(first) if letter == "."] or [first]
    return tables.open(
        next(filter(None, map(tables.named, reversed(starts))), None) or tables.find(starts[-1])
    )


def _columns(side: str, source: Source) -> list[str]:
    """The columns that the side lists, each with or without its table."""
    names = []
    for part in map(str.strip, side.split(",")):
        ends = [part, *(part[at + 1 :] for at, letter in enumerate(part) if letter == ".")]
        names.append(
            source.column(next((end for end in ends if match_name(end, source.names)), ends[-1])).name
        )
    return names
