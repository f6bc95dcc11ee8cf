"""Which child tables are measured. Without a cutoff, none may hold what followed the outcome."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from sqlmine.base import naming
from sqlmine.base.errors import match_name
from sqlmine.base.messages import flag
from sqlmine.base.values import ValueType, spells_moment
from sqlmine.source.derived.aggregates import ChildAggregates
from sqlmine.source.derived.cutoff import Cutoff
from sqlmine.source.joins import Join, KnownBy, Relatives, key_names
from sqlmine.source.joins.aliases import ColumnNames
from sqlmine.source.joins.children import child_links
from sqlmine.source.joins.joining import join_parents
from sqlmine.source.joins.links import Link
from sqlmine.source.recipe import Recipe
from sqlmine.source.tables import OWN_PREFIX, Source

MOST_CHILDREN = 4
MOST_GRANDCHILDREN = 2
MAY_FOLLOW = "its rows may follow the outcome"
SAME_DAY = 0.99
"""Child rows come with their parent if this share of them bear its date."""
NEARLY_ALL = 0.99


@dataclass(frozen=True)
class Child:
    """A table whose rows belong to the source's."""

    table: Source
    rows: Source
    """The table with the columns of its parents."""
    aggregates: ChildAggregates
    """How its rows are tied to the source's and dated, as yet without measures."""
    is_grandchild: bool = False
    is_single: bool = False
    """Whether it has at most one row for each of the source's."""

    @property
    def name(self) -> str:
        """The name of the child's table, without its schema."""
        return self.aggregates.child[-1]


@dataclass
class Children:
    """The child tables that are counted, and notes on those that are not or that need a check."""

    counted: list[Child] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    needing_cutoff: list[str] = field(default_factory=list)
    """The tables that would be counted if there were a cutoff."""


def find_children(
    source: Source, relatives: Relatives, cutoff: Cutoff | None, outcomes: Collection[str]
) -> Children:
    """Choose the child tables to measure, and with a cutoff also the children of the dated ones.

    `outcomes` are the names that the target reads.
    """
    children = Children()
    dated = []
    # If there are too many, those that the target counts come first.
    for link in sorted(relatives.children, key=lambda link: not match_name(link.child.name, outcomes)):
        child = link.child
        date = event_date(child)
        overlap = link.overlap()
        is_single = overlap.keys == overlap.rows
        is_label = bool(match_name(child.name, outcomes))
        is_backtest = cutoff and cutoff.days is not None
        reason = _why_not_counted(link, cutoff, source.names, outcomes)
        if is_single and not is_label and (link.known is KnownBy.FOUND or is_backtest):
            reason = f"with one row for each key, it may be a copy of {source.name}, or hold today's values"
        if reason == MAY_FOLLOW and date:
            reason += f". {flag('as_of')} DATE counts those up to a day on which the outcome was still open"
            children.needing_cutoff.append(child.name)
        if reason or len(children.counted) == MOST_CHILDREN:
            children.notes.append(
                f"{child.name} is not counted: {reason or f'the limit is {MOST_CHILDREN} tables'}."
            )
            continue
        if not (date or _is_named_as_part(link)):
            children.notes.append(
                f"{child.name} has no date, so all its rows count. Check that they precede the outcome."
            )
        assert child.table is not None
        aggregates = ChildAggregates(child.table.path, link.pairs, {})
        if cutoff and date:
            joined = join_parents(child, relatives.tables, relatives.stated, [link.parent.table])
            aggregates = replace(aggregates, date=date, cutoff=cutoff, joins=joined.recipe)
            dated.append((link, aggregates))
        children.counted.append(
            Child(child, joined.source if cutoff and date else child, aggregates, is_single=is_single)
        )
    grandchildren = [
        grandchild for link, aggregates in dated for grandchild in _grandchildren(link, aggregates, relatives)
    ]
    children.counted += grandchildren[:MOST_GRANDCHILDREN]
    children.notes += [
        f"{grandchild.name} is not counted: the limit is {MOST_GRANDCHILDREN} tables of grandchildren."
        for grandchild in grandchildren[MOST_GRANDCHILDREN:]
    ]
    return children


def _grandchildren(link: Link, above: ChildAggregates, relatives: Relatives) -> Iterator[Child]:
    """The children of a child, each joined to that child for its key.

    Each has its own date, or else comes with the child's row.
    """
    direct = {link.parent.table, *(sibling.child.table for sibling in relatives.children)}
    for lower in child_links(link.child, relatives.tables, relatives.stated):
        table = lower.child
        date = event_date(table)
        if table.table in direct or table.holds_predictions or not (date or _comes_with_child(lower)):
            continue
        assert table.table is not None
        joined = join_parents(
            table, relatives.tables, relatives.stated, [link.parent.table, link.child.table]
        )
        names = ColumnNames(joined.source.names)
        taken = {column: names.new(f"{OWN_PREFIX}via", column) for column in (*link.columns, str(above.date))}
        via = Join(
            "via", above.child, lower.pairs, lower.known, {new: column for column, new in taken.items()}
        )
        recipe = Recipe((*joined.recipe.additions, via))
        aggregates = replace(
            above,
            child=table.table.path,
            pairs=tuple(replace(pair, column=taken[pair.column]) for pair in link.pairs),
            date=date or taken[str(above.date)],
            joins=recipe,
        )
        rows = replace(recipe.fitted(table)[1], keys=joined.source.keys)
        yield Child(table, rows, aggregates, is_grandchild=True)


def _comes_with_child(link: Link) -> bool:
    """Whether a grandchild without a date of its own comes into being with the child's row.

    A table for only some of the child's rows, such as returns, comes later.
    """
    if _is_named_as_part(link):
        return True
    return link.overlap().keys >= NEARLY_ALL * link.parent.count() and not _spelt_date(link)


def _why_not_counted(
    link: Link, cutoff: Cutoff | None, source_columns: Collection[str], outcomes: Collection[str]
) -> str | None:
    """Why a child table must not be counted, or None if it may be."""
    child = link.child
    source = link.parent
    date = event_date(child)
    is_named = link.known is KnownBy.STATED or match_name(child.name, outcomes)
    if child.holds_predictions and not is_named:
        return "it holds a model's predictions"
    if date and cutoff:
        is_joined = cutoff.days is None and cutoff.column and cutoff.column not in source_columns
        if is_joined:
            return f"that needs a column of {source.name} itself for {flag('time')} or {flag('as_of')}"
        return None
    if _comes_with_parent(link, date, outcomes):
        return None
    if not date and (spelt := _spelt_date(link)):
        return f"{spelt} looks like a date, but is not of a date type, so no cutoff can be applied to it"
    if cutoff:
        return f"no date in it shows which of its rows were known by {cutoff}"
    return MAY_FOLLOW if any(column.type.is_moment for column in child.columns) else None


def event_date(child: Source) -> str | None:
    """The column that dates a child's rows: its first date that is no plan, or None.

    A date that is overwritten, such as `updated_at`, is the last choice.
    """
    dates = [
        column.name
        for column in child.columns
        if column.type.is_moment and not naming.names_plan(column.name)
    ]
    return min(dates, key=naming.names_update, default=None)


def _spelt_date(link: Link) -> str | None:
    """The first of the child's integer and text columns whose least and greatest values look like dates."""
    child = link.child
    dialect = child.engine.dialect
    keyed = {*link.columns, *child.keys.primary}
    columns = [
        column
        for column in child.columns
        if column.name not in keyed and (column.type.is_text or column.type is ValueType.INTEGER)
    ]
    texts = [f"NULLIF({dialect.text(dialect.quote(column.name))}, '')" for column in columns]
    items = [f"MIN({text}), MAX({text})" for text in texts]
    ends = child.engine.row(f"SELECT {', '.join(items)} FROM ({child.sql}) AS child") if items else ()
    for column, least, greatest in zip(columns, ends[::2], ends[1::2], strict=True):
        if spells_moment(least or "") and spells_moment(greatest or ""):
            return column.name
    return None


def _comes_with_parent(link: Link, date: str | None, outcomes: Collection[str]) -> bool:
    """Whether child rows come into being with their parent: by their dates, or failing that by name."""
    start = next((name for name in link.parent.event_dates if name not in outcomes), None)
    if date and start:
        dialect = link.child.engine.dialect
        child_day = dialect.day(f"child.{dialect.quote(date)}")
        parent_day = dialect.day(f"parent.{dialect.quote(start)}")
        rows, same_day = link.child.engine.row(
            f"SELECT COUNT(*), COUNT(CASE WHEN {child_day} = {parent_day} THEN 1 END) FROM {link.joined()}"
        )
        if same_day >= SAME_DAY * rows:
            return True
    return _is_named_as_part(link)


def _is_named_as_part(link: Link) -> bool:
    """Whether the child is named as a part of its parent, as order_lines is for orders."""
    nouns = map(key_names.letters, key_names.nouns(link.parent.table) if link.parent.table else ())
    called = key_names.letters(link.child.name.rpartition(".")[2])
    return any(re.fullmatch(f"{re.escape(noun)}s?(line|item|detail|position)s?", called) for noun in nouns)
