"""A source with the columns that keys add to its rows, and the keys that lead to it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.messages import Message
from sqlmine.source.joins.children import base_table, child_links, links_by_name, one_to_one
from sqlmine.source.joins.discovery import StatedKey, read_key
from sqlmine.source.joins.joining import Joined, join_parents
from sqlmine.source.joins.links import Link
from sqlmine.source.tables import Source, Tables


@dataclass(frozen=True)
class Relatives:
    """A source joined to its parents, the keys from its children, and the keys that the user stated."""

    joined: Joined
    children: Sequence[Link]
    """The keys from child tables, without those that are joined one to one."""
    tables: Tables
    stated: Sequence[Link]

    @classmethod
    def of(cls, source: Source, keys: Sequence[str], label_tables: Collection[str] = ()) -> Self:
        """Follow the keys from the source and to it.

        `keys` are the texts of the stated keys. `label_tables` are those whose later rows a backtest counts.
        """
        tables = Tables(source.engine)
        stated_keys = [read_key(text, source, tables) for text in keys]
        stated = [key.link for key in stated_keys]
        base = base_table(source, tables)
        links = (
            child_links(base, tables, stated, label_tables) if base else list(links_by_name(source, tables))
        )
        links = [link for link in links if {*link.parent_columns} <= {*source.names}]
        reversed_links = [
            None
            if match_name(link.child.name, label_tables)
            else one_to_one(link, source, takes_dates=bool(label_tables))
            for link in links
        ]
        children = [link for link, back in zip(links, reversed_links, strict=True) if back is None]
        joined = join_parents(source, tables, [*stated, *filter(None, reversed_links)])
        _require_connected(stated_keys, {*joined.reached}, {link.child.sql for link in links}, source)
        doubts = [
            f"{link.parent.name} is joined one to one. Check that its columns precede the outcome."
            for link in reversed_links
            if link and not label_tables
        ]
        joined = replace(joined, notes=[*joined.notes, *doubts])
        return cls(joined, children, tables, stated)


def _require_connected(
    keys: Sequence[StatedKey], parents: set[str], children: set[str], source: Source
) -> None:
    """Refuse a stated key that no chain of keys ties to the source. The sets hold tables by their SQL."""
    for _ in keys:
        children |= {key.link.child.sql for key in keys if key.link.parent.sql in children}
        parents |= {key.link.parent.sql for key in keys if key.link.child.sql in parents | children}
    for key in keys:
        if key.link.child.sql not in parents | children:
            raise SqlmineError(
                Message(
                    "{option.key} '{key}': no key leads from {source} to {child}."
                    " State that one too, or leave out the table if {source} has the column.",
                    key=key.text,
                    source=source.name,
                    child=key.link.child.name,
                )
            )
