"""Counts and totals of the rows that refer to each row of a table, such as an order's lines."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from sqlmine import naming
from sqlmine.engines import Dialect
from sqlmine.engines.catalog import Column
from sqlmine.errors import SqlmineError, match_name
from sqlmine.source.derived.cutoff import Cutoff
from sqlmine.source.joins import KnownBy, Pair, key_names
from sqlmine.source.joins.aliases import ColumnNames
from sqlmine.source.joins.discovery import MOST_TABLES_SEARCHED, Discovery
from sqlmine.source.joins.links import Link, UnusableKeyError, parent_on
from sqlmine.source.recipe import Fragment
from sqlmine.source.tables import Source, Tables, UnreadableTableError
from sqlmine.values import ValueType, spells_moment

MOST_CHILDREN = 4
MOST_TOTALS = 4
CHILD_DATE, OWN_DATE = "child_date", "until_column"
MAY_FOLLOW = "its rows may follow the outcome"
SAME_DAY = 0.99
"""Child rows come with their parent if this share of them bear its date."""
QUANTITY = re.compile("quantity|qty|units")
PRICE = re.compile("price|cost")
NOT_ADDITIVE = re.compile("price|rate|discount|percent|ratio|year|month|day|line|position")


@dataclass(frozen=True)
class ChildTotals:
    """An `Addition`. A row without children gets zeros."""

    child: tuple[str, ...]
    pairs: tuple[Pair, ...]
    totals: Mapping[str, tuple[str, ...]]
    """For each added column, the child's columns whose product is summed; none for the count."""
    date: str | None = None
    cutoff: Cutoff | None = None
    """Only the child rows whose `date` has not passed it are counted."""
    zoned: tuple[str, ...] = ()
    zone: str | None = field(default=None, compare=False)
    """CHILD_DATE or OWN_DATE, where that depends on a time zone, and the zone in which it is read."""

    @property
    def reads(self) -> tuple[str, ...]:
        own = [self.cutoff.column] if self.cutoff and self.cutoff.column else []
        return (*(pair.parent_column for pair in self.pairs), *own)

    @property
    def adds(self) -> tuple[str, ...]:
        return tuple(self.totals)

    def keeping(self, names: Collection[str]) -> Self:
        return replace(self, totals={name: self.totals[name] for name in names})

    def fitted(self, source: Source) -> tuple[Self, list[Column]]:
        tables, name = Tables(source.engine), ".".join(self.child)
        if (table := tables.named(name)) is None:
            raise SqlmineError(
                f"{source.engine.name} has no table {name}, whose rows the model counts. "
                f"Add it, or give {source.name} the columns {', '.join(self.adds)}."
            )
        if absent := [one for one in self.reads if match_name(one, source.names) is None]:
            raise SqlmineError(
                f"{source.name} has no column {absent[0]}, which the model needs to count {name}."
            )
        dates = {}
        if self.cutoff and self.date:
            dates[CHILD_DATE] = tables.open(table).column(self.date)
            dates |= {OWN_DATE: source.column(self.cutoff.column)} if self.cutoff.column else {}
        zoned = tuple(side for side, column in dates.items() if column.is_zoned)
        zone = source.zone_for(self.zone) if zoned else self.zone
        columns = [Column(one, ValueType.DOUBLE, "double") for one in self.totals]
        return replace(self, child=table.path, zoned=zoned, zone=zone), columns

    def fragment(self, dialect: Dialect, scope: Mapping[str, str], alias: str, rows: str) -> Fragment:
        def child(name: str) -> str:
            return f"child.{dialect.quote(name)}"

        def local(sql: str, side: str) -> str:
            """Two instants compare alike in any zone."""
            return dialect.local_time(sql, self.zone) if self.zone and self.zoned == (side,) else sql

        keys = [pair.operand(dialect, child(pair.column)) for pair in self.pairs]
        matches = [pair.operand(dialect, scope[pair.parent_column]) for pair in self.pairs]
        relation = f"{dialect.quote(*self.child)} AS child"
        if self.cutoff and self.date:
            moment = self.cutoff.column and f"own.{dialect.quote(self.cutoff.column)}"
            if moment and self.cutoff.column:
                # Each row has a cutoff of its own, so the children are counted once for each.
                own = ", ".join(map(dialect.quote, self.reads))
                cutoffs, on = (
                    f"(SELECT DISTINCT {own} FROM ({rows}) AS source)",
                    [(one, child(one.column)) for one in self.pairs],
                )
                relation += f" JOIN {parent_on(dialect, cutoffs, 'own', on)}"
                keys, matches = [*keys, moment], [*matches, scope[self.cutoff.column]]
            date, limit = local(child(self.date), CHILD_DATE), moment and local(moment, OWN_DATE)
            relation += f" WHERE NOT ({self.cutoff.passed(dialect, date, limit)})"

        for pair in [one for one in self.pairs if one.needs_lookup(dialect)][:1]:
            keys.append(pair.lookup(dialect, child(pair.column)))
            matches.append(pair.lookup(dialect, scope[pair.parent_column]))
        sums = [_sum(dialect, list(map(child, factors))) for factors in self.totals.values()]
        items = [f"{key} AS k{at}" for at, key in enumerate(keys)]
        items += [f"{sql} AS t{at}" for at, sql in enumerate(sums)]
        matching = " AND ".join(f"{alias}.k{at} = {match}" for at, match in enumerate(matches))
        return Fragment(
            {name: dialect.rounded(f"COALESCE({alias}.t{at}, 0)", 4) for at, name in enumerate(self.totals)},
            f"LEFT JOIN (SELECT {', '.join(items)} FROM {relation} GROUP BY {', '.join(keys)})"
            f" AS {alias} ON {matching}",
        )


def _sum(dialect: Dialect, factors: list[str]) -> str:
    """Summed as decimals, a total is the same in any order."""
    if not factors:
        return "COUNT(*)"
    product = " * ".join(dialect.cast(factor, ValueType.DOUBLE) for factor in factors)
    return f"SUM({dialect.cast(dialect.value(product, ValueType.DOUBLE), ValueType.DECIMAL)})"


@dataclass
class Children:
    totals: list[ChildTotals] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    needing_cutoff: list[str] = field(default_factory=list)
    """The tables that would be counted if there were a cutoff."""


def child_totals(
    source: Source, cutoff: Cutoff | None, withheld: Collection[str], names: ColumnNames
) -> Children:
    """For the tables whose keys lead to the source, which must be a table itself.

    Columns named like the `withheld` ones may be copies of them, and are not summed.
    """
    found = Children()
    if source.table is None:
        found.notes.append("No child rows are counted: that needs a table as the source, not a query.")
    for link in _links_to(source):
        child, date = link.child, _date_of(link.child)
        reason = _why_not_counted(link, cutoff, withheld)
        if reason == MAY_FOLLOW and date:
            reason += ". --as-of DATE counts those up to a day on which the outcome was still open"
            found.needing_cutoff.append(child.name)
        if reason or len(found.totals) == MOST_CHILDREN:
            found.notes.append(
                f"{child.name} is not counted: {reason or f'the limit is {MOST_CHILDREN} tables'}."
            )
            continue
        if not (date or _is_named_as_part(link)):
            found.notes.append(
                f"{child.name} has no date, so all its rows count. Check that they precede the outcome."
            )
        assert child.table is not None
        totals = {
            names.new(child.table.path[-1], label): factors for label, factors in _totals(link, withheld)
        }
        dated = (date, cutoff) if cutoff and date else (None, None)
        found.totals.append(ChildTotals(child.table.path, link.pairs, totals, *dated))
    return found


def _why_not_counted(link: Link, cutoff: Cutoff | None, outcomes: Collection[str]) -> str | None:
    child, source, date = link.child, link.parent, _date_of(link.child)
    if set(child.names) >= set(naming.ANSWERS):
        return "it holds a model's predictions"
    if link.known is KnownBy.FOUND and (met := link.overlap()).keys == met.rows:
        return f"with one row for each key, it may be a copy of {source.name}"
    if date and cutoff:
        is_joined = cutoff.column and cutoff.column not in source.names
        return f"that needs a column of {source.name} itself for --time or --as-of" if is_joined else None
    if _comes_with_parent(link, date, outcomes):
        return None
    if not date and (spelt := _spelt_date(link)):
        return f"{spelt} looks like a date, but is not of a date type, so no cutoff can be applied to it"
    if cutoff:
        return f"no date in it shows which of its rows were known by {cutoff}"
    return MAY_FOLLOW if any(one.type.is_moment for one in child.columns) else None


def _date_of(child: Source) -> str | None:
    return next(
        (one.name for one in child.columns if one.type.is_moment and not naming.names_plan(one.name)), None
    )


def _spelt_date(link: Link) -> str | None:
    """The first of the child's integer and text columns whose least and greatest values look like dates."""
    child, dialect = link.child, link.child.engine.dialect
    keyed = {*link.columns, *child.keys.primary}
    columns = [
        one
        for one in child.columns
        if one.name not in keyed and (one.type.is_text or one.type is ValueType.INTEGER)
    ]
    values = [f"NULLIF({dialect.text(dialect.quote(one.name))}, '')" for one in columns]
    items = [f"MIN({value}), MAX({value})" for value in values]
    ends = child.engine.row(f"SELECT {', '.join(items)} FROM ({child.sql}) AS child") if items else ()
    pairs = zip(columns, ends[::2], ends[1::2], strict=True)
    return next((one.name for one, *both in pairs if all(spells_moment(end or "") for end in both)), None)


def _comes_with_parent(link: Link, date: str | None, outcomes: Collection[str]) -> bool:
    """Whether child rows come into being with their parent: by their dates, or failing that by name."""
    dates = (one.name for one in link.parent.columns if one.type.is_moment and one.name not in outcomes)
    start = next((name for name in dates if not (naming.names_plan(name) or naming.names_birth(name))), None)
    if date and start:
        dialect = link.child.engine.dialect
        own, parents = (
            dialect.day(f"child.{dialect.quote(date)}"),
            dialect.day(f"parent.{dialect.quote(start)}"),
        )
        rows, same_day = link.child.engine.row(
            f"SELECT COUNT(*), COUNT(CASE WHEN {own} = {parents} THEN 1 END) FROM {link.joined()}"
        )
        if same_day >= SAME_DAY * rows:
            return True
    return _is_named_as_part(link)


def _links_to(source: Source) -> Iterator[Link]:
    if source.table is None:
        return
    tables = Tables(source.engine)
    near = [one for one in tables.of_user if one.path[:-1] == source.table.path[:-1] and not one.is_view]
    for table in near:
        keys = source.engine.keys(table).foreign
        declared = [key for key in keys if key.parent == source.table.path]
        if table == source.table or (not declared and (keys or len(near) > MOST_TABLES_SEARCHED)):
            continue
        try:
            child = tables.open(table)
            yield from (
                Link.checked(child, key.columns, source, key.parent_columns, KnownBy.DECLARED)
                for key in declared
            )
            if not declared:
                yield from Discovery(tables, lambda _: None).links(child, set(), to=source.table)
        except (UnreadableTableError, UnusableKeyError):
            continue  # the search for parents has reported an unreadable table


def _is_named_as_part(link: Link) -> bool:
    """As order_lines is, for orders."""
    nouns = map(key_names.letters, key_names.nouns(link.parent_table))
    called = key_names.letters(link.child.name.rpartition(".")[2])
    return any(re.fullmatch(f"{re.escape(noun)}s?(line|item|detail|position)s?", called) for noun in nouns)


def _totals(link: Link, withheld: Collection[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    keys = link.child.keys
    keyed = {*link.columns, *keys.primary, *(name for key in keys.foreign for name in key.columns)}
    numbers = [
        one.name
        for one in link.child.columns
        if one.type.is_number and one.name not in keyed and not match_name(one.name, withheld)
        if not (naming.names_identifier(one.name) or naming.names_code(one.name))
    ]

    def named(pattern: re.Pattern[str]) -> list[str]:
        return [name for name in numbers if any(map(pattern.fullmatch, naming.words(name)))]

    yield "count", ()
    if named(QUANTITY) and named(PRICE):
        yield "total_value", (named(QUANTITY)[0], named(PRICE)[0])
    for name in [one for one in numbers if one not in named(NOT_ADDITIVE)][:MOST_TOTALS]:
        yield f"total_{name}", (name,)
