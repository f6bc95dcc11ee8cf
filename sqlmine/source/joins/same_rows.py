"""The tables that have a source's own rows: the one beneath a view, and those with more columns of them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sqlmine.engines.catalog import TableEntry
from sqlmine.source.joins import key_names
from sqlmine.source.joins.discovery import LEAST_MATCHED, MOST_TABLES_SEARCHED
from sqlmine.source.joins.links import KnownBy, Link, UnusableKeyError
from sqlmine.source.tables import Source, Tables, UnreadableTableError

SAME_ROWS = 0.9
"""A view or query has a table's rows if this share of its keys are that table's."""


def base_table(source: Source, tables: Tables) -> Source | None:
    """The source if it is a table. For a view or a query, the table that it has one row for each key of."""
    if source.table and not source.table.is_view:
        return source
    dialect = source.engine.dialect
    near = [entry for entry in tables.of_user if not entry.is_view]
    if source.table is None or len(near) > MOST_TABLES_SEARCHED:
        mentioned = [entry for entry in near if dialect.mentions(source.sql, entry.path[-1])]
        named = [
            entry for entry in near if any(key_names.mention(column, entry) for column in source.columns)
        ]
        near = list(dict.fromkeys([*mentioned, *named]))
    for table in sorted(_readable(near, tables), key=lambda table: -len({*table.names} & {*source.names})):
        key = key_names.likely_key(table)
        if {*key} <= {*source.names} and not table.holds_predictions:
            with suppress(UnusableKeyError):
                overlap = Link.checked(source, key, table, key, KnownBy.FOUND).overlap
                if overlap.keys == overlap.rows and overlap.share >= SAME_ROWS:
                    return table
    return None


def one_to_one(link: Link, source: Source, *, takes_dates: bool) -> Link | None:
    """The link reversed, if the child only holds more columns of the source's rows.

    A table with a date, or one for a few of the rows, may rather tell what became of them. A backtest
    `takes_dates`, since it checks each column for that.
    """
    child = link.child
    others = [name for name in child.names if name not in link.columns]
    is_copy = 2 * len({*others} & {*link.parent.names}) >= max(len(link.parent.names) - len(link.pairs), 2)
    # Scores repeat the columns that they were made from, and are wanted only if the user says so.
    is_unwanted = link.known is not KnownBy.STATED if child.holds_predictions else is_copy
    if is_unwanted or (child.event_dates and not takes_dates) or not others:
        return None
    try:
        back = Link.checked(source, link.parent_columns, child, link.columns, link.known)
    except UnusableKeyError:
        return None
    least_share = SAME_ROWS if child.event_dates else 0 if link.known is KnownBy.STATED else LEAST_MATCHED
    return replace(back, is_reversed=True) if back.overlap.share >= least_share else None


def _readable(entries: Sequence[TableEntry], tables: Tables) -> Iterator[Source]:
    for entry in entries:
        with suppress(UnreadableTableError):
            yield tables.open(entry)
