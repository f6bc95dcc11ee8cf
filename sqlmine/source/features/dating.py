"""When the rows of a related table came about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlmine.base import naming
from sqlmine.base.values import ValueType, spells_moment
from sqlmine.engines.catalog import Column
from sqlmine.source.derived.formulas import DIGITS_DATES, UNIX_TIMES, YEARS, Formula
from sqlmine.source.features.paths import Path
from sqlmine.source.joins import key_names
from sqlmine.source.joins.joining import Joined
from sqlmine.source.joins.links import Link
from sqlmine.source.tables import Source

NEARLY_ALL = 0.99
PLAIN_DATES = ("date", "datetime", "timestamp", "time")


@dataclass(frozen=True)
class Dating:
    """The column that dates the rows at the end of a path."""

    column: str
    hop_index: int | None
    """Of the hop that reaches the column's table. None if that is a parent beside the path."""
    formula: Formula | None = None
    """How a date is read from it, if it holds integers."""


def dating_of(path: Path, joined: Joined, above: Dating | None) -> Dating | None:
    """Find the date of a path's last table: its own, or else that of a row with which its rows come.

    `joined` is that table with its parents, and `above` dates the table before it on the path.
    The result is None if the table is undated, or has a date of its own that cannot be read.
    """
    hop_index = len(path.hops) - 1
    if column := event_date(path.table):
        return Dating(column, hop_index)
    spelt = spelt_dates(path.link)
    for column, ends in spelt.items():
        if formula := _date_formula(path.table.column(column), *ends):
            return Dating(column, hop_index, formula)
    if spelt and not is_named_as_part(path.link):
        return None
    if above and above.hop_index is not None and (is_named_as_part(path.link) or covers_parent(path.link)):
        return above
    parents_date = next(dates_from_parents(joined), None)
    return Dating(parents_date, None) if parents_date else None


def dating_by_year(path: Path) -> Dating | None:
    """Date a path's last table by the end of each row's year, if it has a column of years."""
    table = path.table
    if column := year_column(table):
        year = table.engine.dialect.quote(column)
        ends = table.engine.row(f"SELECT MIN({year}), MAX({year}) FROM ({table.sql}) AS child")
        if all(end in YEARS for end in ends):
            return Dating(column, len(path.hops) - 1, Formula.YEAR_END)
    return None


def year_column(table: Source) -> str | None:
    """The column that may hold the year of a table's rows, such as `year` or `yearID`."""
    integers = (column.name for column in table.columns if column.type is ValueType.INTEGER)
    return next((name for name in integers if {*naming.words(name)} - {"id"} in ({"year"}, {"season"})), None)


def dates_from_parents(joined: Joined) -> Iterator[str]:
    """The joined dates of those parents with which a table's rows come, as a result does with its race."""
    for parent in joined.ancestors:
        date = event_date(parent.table)
        if (
            date
            and len(parent.via) == 1
            and (is_named_as_part(parent.via[0]) or _dates_event(parent.table, date))
        ):
            yield parent.names[date]


def event_date(table: Source) -> str | None:
    """The column that dates a table's rows: its first date that is no plan and no birth, or None.

    A date that is overwritten, such as `updated_at`, is the last choice.
    """
    return min(table.event_dates, key=naming.names_update, default=None)


def _dates_event(parent: Source, date: str) -> bool:
    """Whether a parent is an event, as a race with its `date` or `race_date` is, and unlike a product."""
    nouns = ["", *map(key_names.letters, key_names.nouns(parent.table) if parent.table else ())]
    return key_names.letters(date) in {noun + word for noun in nouns for word in PLAIN_DATES}


def _date_formula(column: Column, least: str, greatest: str) -> Formula | None:
    """How a column whose values look like dates is read as the rows' date, if it can be."""
    if column.type is not ValueType.INTEGER or naming.names_plan(column.name) or len(least) != len(greatest):
        return None
    if int(least) in DIGITS_DATES:
        return Formula.DIGITS_DATE
    # Many serial numbers have ten digits too.
    if not naming.names_event_time(column.name):
        return None
    return Formula.UNIX_SECONDS if int(least) in UNIX_TIMES else Formula.UNIX_MILLISECONDS


def spelt_dates(link: Link) -> dict[str, tuple[str, str]]:
    """The child's integer and text columns whose least and greatest values look like dates, with those."""
    child = link.child
    dialect = child.engine.dialect
    keyed = {*link.columns, *child.keys.primary}
    columns = [
        column
        for column in child.columns
        if column.name not in keyed and (column.type.is_text or column.type is ValueType.INTEGER)
        if naming.names_date(column.name) or not naming.names_label(column.name)
    ]
    # A 0 or an empty text stands for no date.
    texts = [f"NULLIF(NULLIF({dialect.text(dialect.quote(column.name))}, ''), '0')" for column in columns]
    items = [f"MIN({text}), MAX({text})" for text in texts]
    ends = child.engine.row(f"SELECT {', '.join(items)} FROM ({child.sql}) AS child") if items else ()
    spelt = {
        column.name: (least, greatest)
        for column, least, greatest in zip(columns, ends[::2], ends[1::2], strict=True)
        if spells_moment(least or "") and spells_moment(greatest or "")
    }
    return dict(
        sorted(spelt.items(), key=lambda item: (naming.names_update(item[0]), not naming.names_time(item[0])))
    )


def covers_parent(link: Link) -> bool:
    """Whether nearly every row of the parent has a child. A table for some, such as returns, comes later."""
    return link.overlap.keys >= NEARLY_ALL * link.parent.count()


def is_named_as_part(link: Link) -> bool:
    """Whether the child is named as a part of its parent, as order_lines is for orders."""
    nouns = map(key_names.letters, key_names.nouns(link.parent.table) if link.parent.table else ())
    called = key_names.letters(link.child.name.rpartition(".")[2])
    return any(re.fullmatch(f"{re.escape(noun)}s?(line|item|detail|position)s?", called) for noun in nouns)
