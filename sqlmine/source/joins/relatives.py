"""A source with the columns that keys add to its rows, and the keys that lead to it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType
from sqlmine.source.joins import key_names
from sqlmine.source.joins.discovery import StatedKey, read_key
from sqlmine.source.joins.joining import Joined, join_parents
from sqlmine.source.joins.links import KeyPair, KnownBy, Link, has_repeats
from sqlmine.source.joins.same_rows import base_table, one_to_one
from sqlmine.source.joins.schema import Schema
from sqlmine.source.tables import Source, Tables


@dataclass(frozen=True)
class Relatives:
    """A source joined to its parents, with the keys from its children."""

    source: Source
    base: Source | None
    """The table that has the source's rows: itself, or the one beneath a view or query."""
    joined: Joined
    children: Sequence[Link]
    """The keys from child tables, without those that are joined one to one."""
    schema: Schema

    @classmethod
    def of(
        cls, source: Source, keys: Sequence[str], counted: Collection[str] = (), *, is_backtest: bool = False
    ) -> Self:
        """Follow the keys from the source and to it.

        `keys` are the texts of the stated keys. `counted` are the tables whose rows the target counts.
        """
        tables = Tables(source.engine)
        stated_keys = [read_key(text, source, tables) for text in keys]
        schema = Schema(tables, [key.link for key in stated_keys], counted)
        base = base_table(source, tables)
        links = schema.keys_to(base) if base else _links_by_name(source, schema)
        usable = [link for link in links if {*link.parent_columns} <= {*source.names}]
        reversed_links = [
            None
            if match_name(link.child.name, counted)
            else one_to_one(link, source, takes_dates=is_backtest)
            for link in usable
        ]
        children = [link for link, back in zip(usable, reversed_links, strict=True) if back is None]
        joined = join_parents(source, schema, list(filter(None, reversed_links)))
        reached = {source.sql, *(ancestor.table.sql for ancestor in joined.ancestors)}
        _require_connected(stated_keys, reached | {link.child.sql for link in usable}, source)
        doubts = [
            f"{link.parent.name} is joined one to one. Check that its columns precede the outcome."
            for link in reversed_links
            if link and not is_backtest
        ]
        return cls(source, base, replace(joined, notes=[*joined.notes, *doubts]), children, schema)

    @classmethod
    def of_entities(cls, events: Source, key: str, keys: Sequence[str]) -> Self:
        """Take the different values of a column for the source, and the flat table for its first child."""
        if events.table is None:
            raise SqlmineError(Message("{option.entity} needs a table or a view of events, and not a query."))
        source = distinct_values(events, [key])
        tables = Tables(source.engine)
        schema = Schema(tables, [read_key(text, events, tables).link for text in keys])
        flat = Link.paired(events, source.names, source, source.names, KnownBy.STATED)
        others = schema.keys_named(source, source.names, beside=events)
        # A table with the same columns has more of the same events, such as another year's.
        children = [flat, *(link for link in others if not {*events.names} <= {*link.child.names})]
        joined = join_parents(source, schema, avoided=[link.child.table for link in children])
        return cls(source, None, joined, children, schema)


def distinct_values(source: Source, columns: Sequence[str]) -> Source:
    """The different values of some columns, as the rows of a parent table that the database lacks."""
    dialect = source.engine.dialect
    kept, items, groups = [], [], []
    for column in map(source.column, columns):
        sql = dialect.quote(column.name)
        groups.append(dialect.comparable(sql, column.type))
        # Where the engine would take two spellings for one value, each stays a value of its own.
        is_exact = groups[-1] == sql
        items.append(sql if is_exact else f"MIN({dialect.text(sql)}) AS {sql}")
        kept.append(column if is_exact or not column.type.is_text else replace(column, type=ValueType.TEXT))
    present = " AND ".join(f"{dialect.quote(column.name)} IS NOT NULL" for column in kept)
    sql = (
        f"SELECT {', '.join(items)} FROM ({source.sql}) AS listed"
        f" WHERE {present} GROUP BY {', '.join(groups)}"
    )
    return Source(source.engine, source.name, sql, kept)


def _links_by_name(source: Source, schema: Schema) -> list[Link]:
    """For rows that no table holds, such as SELECT DISTINCT customer_id: the tables that have their key."""
    key = [name for name in key_names.likely_key(source) if key_names.has_key_word(name)]
    if not key or has_repeats(source, [KeyPair(name, name) for name in key]):
        return []
    return list(schema.keys_named(source, key, beside=source))


def _require_connected(keys: Sequence[StatedKey], reached: set[str], source: Source) -> None:
    """Refuse a stated key that no chain of keys ties to the source. `reached` has tables by their SQL."""
    sides = [{key.link.child.sql, key.link.parent.sql} for key in keys]
    for _ in keys:
        reached = reached.union(*(tables for tables in sides if tables & reached))
    for key in keys:
        if key.link.child.sql not in reached:
            raise SqlmineError(
                Message(
                    "{option.key} '{key}': no key leads from {source} to {child}."
                    " State that one too, or leave out the table if {source} has the column.",
                    key=key.text,
                    source=source.name,
                    child=key.link.child.name,
                )
            )
