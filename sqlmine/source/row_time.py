"""When a row came about, where the user states no cutoff; and the joined dates that follow it."""

from collections.abc import Collection

from sqlmine.base import naming
from sqlmine.base.values import ValueType
from sqlmine.source.features.dating import NEARLY_ALL, dates_from_parents
from sqlmine.source.joins import Relatives
from sqlmine.source.tables import Source

LATER_SHARE = 0.5
"""A joined date is not yet known if it is later in more than this share of the rows that have both."""
YEARS = range(1800, 2201)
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


def row_year(source: Source) -> str | None:
    """For rows without a date, the column that may hold their year, such as `year` or `yearID`."""
    for column in source.columns:
        if column.type is ValueType.INTEGER and set(naming.words(column.name)) - {"id"} in (
            {"year"},
            {"season"},
        ):
            return column.name
    return None


def later_joined_dates(relatives: Relatives, time: str) -> dict[str, float]:
    """The joined dates that follow the rows' own date or year in most rows, each with the share of those."""
    source = relatives.joined.source
    dialect = source.engine.dialect
    own = {*relatives.source.names}
    own.update(
        *(
            parent.names.values()
            for parent in relatives.joined.ancestors
            if time in parent.names.values() and time not in relatives.source.names
        )
    )
    dates = [name for name in source.event_dates if name not in own]
    if not dates:
        return {}
    moment = dialect.quote(time)
    items = []
    for column in map(source.column, dates):
        date = dialect.quote(column.name)
        if source.column(time).type.is_moment:
            days = dialect.days_sql.format(start=moment, end=date)
        else:
            year_end = f"CASE WHEN {moment} BETWEEN {YEARS[0]} AND {YEARS[-1]} THEN {moment} - 1969 END"
            days = f"{dialect.position(date, column.type)} - {year_end} * {dialect.double(SECONDS_IN_YEAR)}"
        items.append(f"COUNT(CASE WHEN {days} > 0 THEN 1 END), COUNT({days})")
    counts = source.engine.row(f"SELECT {', '.join(items)} FROM ({source.sql}) AS source")
    return {
        name: later / both
        for name, later, both in zip(dates, counts[::2], counts[1::2], strict=True)
        if later > LATER_SHARE * both
    }
