"""When a row came about, where the user states no cutoff; and the joined columns that follow it."""

from collections.abc import Collection, Sequence

from sqlmine.base import naming
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect
from sqlmine.engines.catalog import Column
from sqlmine.source.derived.formulas import YEARS
from sqlmine.source.features.dating import NEARLY_ALL, dates_from_parents
from sqlmine.source.joins import Relatives
from sqlmine.source.tables import Source

LATER_SHARE = 0.5
"""A joined date is not yet known if it is later in more than this share of the rows that have both."""
FILLED = 0.5
SECONDS_IN_YEAR = 31_556_952


def row_time(relatives: Relatives, unknown: Collection[str]) -> str | None:
    """The source's first date that every row has, or else that of a parent with which its rows come.

    A date that only some rows have, or that is overwritten, may be that of the outcome.
    """
    source = relatives.joined.source
    dates = [*relatives.source.event_dates[:1], *dates_from_parents(relatives.joined)]
    usable = [name for name in dates if name not in unknown and not naming.names_update(name)]
    if not usable:
        return None
    date = source.engine.dialect.quote(usable[0])
    rows, dated = source.engine.row(f"SELECT COUNT(*), COUNT({date}) FROM ({source.sql}) AS source")
    return usable[0] if dated >= NEARLY_ALL * rows else None


def later_joined_columns(source: Source, relatives: Relatives, time: str) -> dict[str, float]:
    """The joined dates and years that mostly follow the rows' own, and what is filled in with them.

    Each comes with the share of the rows in which it is later.
    """
    parents = [
        [source.column(name) for name in parent.names.values() if name not in relatives.source.names]
        for parent in relatives.joined.ancestors
        if time not in parent.names.values() or time in relatives.source.names
    ]
    times = [column for columns in parents for column in columns if _may_follow(column, source)]
    if not times:
        return {}
    dialect = source.engine.dialect
    gaps = (_gap_sql(dialect, source.column(time), column) for column in times)
    items = (f"COUNT(CASE WHEN {gap} > 0 THEN 1 END), COUNT({gap})" for gap in gaps)
    counts = source.engine.row(f"SELECT {', '.join(items)} FROM ({source.sql}) AS source")
    shares: dict[str, float] = {}
    for column, later, both in zip(times, counts[::2], counts[1::2], strict=True):
        if later > LATER_SHARE * both:
            siblings = next(columns for columns in parents if column in columns)
            shares |= dict.fromkeys([column.name, *_filled_in_with(source, column, siblings)], later / both)
    return shares


def _may_follow(column: Column, source: Source) -> bool:
    is_year = column.type is ValueType.INTEGER and "year" in naming.words(column.name)
    return column.name in source.event_dates or (is_year and not naming.names_plan(column.name))


def _gap_sql(dialect: Dialect, start: Column, end: Column) -> str:
    """A number that is positive if the date or year `end` follows the whole of `start`."""
    if start.type.is_moment and end.type.is_moment:
        return dialect.days_sql.format(start=dialect.quote(start.name), end=dialect.quote(end.name))

    def years(column: Column, into_the_year: float) -> str:
        sql = dialect.quote(column.name)
        if column.type.is_moment:
            return f"{dialect.position(sql, column.type)} / {dialect.double(SECONDS_IN_YEAR)} + 1970"
        return f"CASE WHEN {sql} BETWEEN {YEARS[0]} AND {YEARS[-1]} THEN {sql} + {into_the_year} END"

    return f"({years(end, 0)}) - ({years(start, 0.999)})"


def _filled_in_with(source: Source, time: Column, siblings: Sequence[Column]) -> list[str]:
    """The columns that have values where a time has, and nowhere else, as the place of death has."""
    quote = source.engine.dialect.quote
    counts = ", ".join(f"COUNT({quote(column.name)})" for column in siblings)
    sides = source.engine.rows(
        f"SELECT CASE WHEN {quote(time.name)} IS NULL THEN 0 ELSE 1 END, COUNT(*), {counts}"
        f" FROM ({source.sql}) AS source GROUP BY 1 ORDER BY 1"
    )
    if len(sides) < 2:
        return []
    without, with_time = ([count / rows for count in filled] for _, rows, *filled in sides)
    # Where no column has values without the time, those rows only lack a parent.
    if max(without) < FILLED:
        return []
    shares = zip(siblings, without, with_time, strict=True)
    return [column.name for column, early, late in shares if early <= 1 - NEARLY_ALL and late >= FILLED]
