"""Which of a related table's rows were known in time. None that may have followed the outcome count."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from sqlmine.base import naming
from sqlmine.base.errors import match_name
from sqlmine.base.messages import Message, flag
from sqlmine.base.values import ValueType
from sqlmine.source.derived import ChildAggregates
from sqlmine.source.derived.cutoff import Before, Cutoff
from sqlmine.source.features.dating import Dating, covers_parent, is_named_as_part, spelt_dates, year_column
from sqlmine.source.features.paths import Path
from sqlmine.source.joins import KnownBy, Relatives
from sqlmine.source.joins.discovery import LEAST_MATCHED
from sqlmine.source.joins.links import Link
from sqlmine.source.tables import Source

SAME_DAY = 0.99
"""Child rows come with their parent if this share of them bear its date."""
FEW_MEMBERS = 3
"""An undated table lists members, and not events, if every parent has some and they average under this."""
COINCIDING = 0.5
"""Events are written with the source's rows if this share of either bear the other's very moment."""


class NotCounted(Exception):  # noqa: N818 (it is an answer, and no error)
    """Why a table's rows do not count."""


class NeedsCutoff(NotCounted):
    """A table's rows would count if there were a cutoff."""

    def __init__(self) -> None:
        super().__init__(
            f"its rows may follow the outcome. {flag('as_of')} DATE counts those up to a day on which the"
            " outcome was still open"
        )


@dataclass(frozen=True)
class Timing:
    """What is predicted of a source's rows, and as of when."""

    relatives: Relatives
    cutoff: Cutoff | None
    """As the user states it."""
    row_time: str | None = None
    """The date at which each row came about. Without a cutoff, it is the cutoff for a parent's events."""
    outcomes: Collection[str] = ()
    """The columns that the target reads."""
    counted: Collection[str] = ()
    """The tables whose rows the target counts."""

    @property
    def has_time(self) -> bool:
        """Whether the source's rows have a cutoff, a date or a year."""
        return bool(self.cutoff or self.row_time or year_column(self.relatives.source))

    def is_counted(self, path: Path) -> bool:
        """Whether the target counts the rows of the table at the end of the path."""
        return match_name(path.table.name, self.counted) is not None

    def is_own(self, path: Path) -> bool:
        """Whether the path leads back to the source's own table."""
        return self.relatives.base is not None and path.table.table == self.relatives.base.table

    def earlier_rows(self, path: Path) -> Cutoff | None:
        """For a path back to the source's table, the cutoff that takes a row's earlier ones, if any count.

        A table of nothing but keys, times and outcomes has none: that a row exists may tell what followed it.
        """
        source = self.relatives.source
        column = self.cutoff.column if self.cutoff else None
        if column is None or column not in path.table.names or len(path.hops) > 1:
            return None
        others = {*source.names} - {column, *self.outcomes, *path.link.columns}
        if naming.names_cutoff(column) or all(map(naming.names_identifier, others)):
            return None
        return Cutoff(column, before=Before.ROW)

    def cutoff_for(self, path: Path, dating: Dating | None, above: Cutoff | None) -> Cutoff | None:
        """The cutoff up to which a table's rows count, or None if all do. Raise `NotCounted` if none do.

        `above` is the cutoff of the table before it on the path, if that has one.
        """
        self._refuse_outcomes(path, dating)
        cutoff = self.cutoff
        if cutoff is None and path.ancestor.is_shared and self.row_time:
            cutoff = Cutoff(self.row_time)
        if dating and cutoff:
            return cutoff
        link = path.link
        if above:
            raise _undated(link, above)
        if is_named_as_part(link) or (self.is_counted(path) and cutoff is None):
            return None
        if dating and dating.column in link.child.names and self._comes_with_parent(link, dating):
            return None
        if dating and (year := year_column(self.relatives.source)) and not self.row_time:
            raise NotCounted(
                Message(
                    "its rows may follow {year}. Give each row a date with {option.derive},"
                    " and name that in {option.as_of}",
                    year=year,
                )
            )
        if dating:
            raise NeedsCutoff
        self._refuse_undated(link)
        return None

    def _refuse_outcomes(self, path: Path, dating: Dating | None) -> None:
        """Refuse a table that may hold the outcomes themselves, unless the user names it."""
        link = path.link
        source = self.relatives.source
        if self.is_counted(path):
            return
        if link.child.holds_predictions and link.known is not KnownBy.STATED:
            raise NotCounted("it holds a model's predictions")
        if path.ancestor.is_shared and self.outcomes and {*source.names} <= {*link.child.names}:
            raise NotCounted(f"it has the columns of {source.name}, so it may hold the outcomes")
        if dating and naming.names_cutoff(dating.column):
            raise NotCounted(f"rows that are taken at a {dating.column} may tell what followed it")
        is_backtest = self.cutoff is not None and self.cutoff.days is not None
        if link.overlap.keys == link.overlap.rows and (link.known is KnownBy.FOUND or is_backtest):
            is_extension = not dating and link.overlap.keys >= LEAST_MATCHED * link.parent.count()
            if path.is_direct or not (dating or is_extension or is_named_as_part(link)):
                raise NotCounted(
                    Message(
                        "with one row for each key, it may be a copy of {parent},"
                        " or hold today's values. Name it in {option.key} if it does not",
                        parent=link.parent.name,
                    )
                )

    def _refuse_undated(self, link: Link) -> None:
        if spelt_dates(link):
            raise _undated(link, self.cutoff)
        if self.cutoff:
            if link.overlap.rows >= FEW_MEMBERS * link.overlap.keys or not covers_parent(link):
                raise _undated(link, self.cutoff)
        elif any(
            column.type.is_moment and not naming.names_birth(column.name) for column in link.child.columns
        ):
            raise NotCounted("its rows may follow the outcome")

    def _comes_with_parent(self, link: Link, dating: Dating) -> bool:
        """Whether the child's rows bear the date of their parent."""
        start = next((name for name in link.parent.event_dates if name not in self.outcomes), None)
        if start is None or dating.formula:
            return False
        dialect = link.child.engine.dialect
        child_day = dialect.day(f"child.{dialect.quote(dating.column)}")
        parent_day = dialect.day(f"parent.{dialect.quote(start)}")
        rows, same_day = link.child.engine.row(
            f"SELECT COUNT(*), COUNT(CASE WHEN {child_day} = {parent_day} THEN 1 END) FROM {link.joined()}"
        )
        return bool(same_day >= SAME_DAY * rows)


def _undated(link: Link, cutoff: Cutoff | None) -> NotCounted:
    if name := next(iter(spelt_dates(link)), None):
        return NotCounted(
            f"{name} looks like a date, but is not of a date type, so no cutoff can be applied to it"
        )
    moment = "the cutoff" if cutoff and cutoff.days is not None else cutoff
    return NotCounted(f"no date in it shows which of its rows were known by {moment}")


def without_coinciding(events: ChildAggregates, event_rows: Source, source: Source) -> ChildAggregates:
    """Leave out the events at a row's own moment, if they come with the rows as standings do with results."""
    cutoff = events.cutoff
    if cutoff is None or cutoff.column is None or cutoff.before or events.date is None:
        return events
    dialect = source.engine.dialect
    by_day = ValueType.DATE in (event_rows.column(events.date).type, source.column(cutoff.column).type)

    def moments(rows: Source, key: Iterable[str], date: str, side: int) -> str:
        keys = (
            pair.operand(dialect, dialect.quote(name)) for pair, name in zip(events.pairs, key, strict=True)
        )
        date = dialect.quote(date)
        moment = dialect.day(date) if by_day else dialect.comparable(date, ValueType.TIMESTAMP)
        items = ", ".join(f"{item} AS k{place}" for place, item in enumerate([*keys, moment]))
        return f"SELECT {items}, {side} AS side FROM ({rows.sql}) AS side_{side}"

    of_rows = moments(source, (pair.parent_column for pair in events.pairs), cutoff.column, 0)
    of_events = moments(event_rows, (pair.column for pair in events.pairs), events.date, 1)
    grouped = ", ".join(f"k{place}" for place in range(len(events.pairs) + 1))
    row_moments, event_moments, shared = source.engine.row(
        "SELECT COUNT(CASE WHEN low = 0 THEN 1 END), COUNT(CASE WHEN high = 1 THEN 1 END),"
        " COUNT(CASE WHEN low < high THEN 1 END)"
        " FROM (SELECT MIN(side) AS low, MAX(side) AS high"
        f" FROM ({of_rows} UNION ALL {of_events}) AS sides GROUP BY {grouped}) AS moments"
    )
    if shared < COINCIDING * min(row_moments, event_moments):
        return events
    return events.at(replace(cutoff, before=Before.DAY if by_day else Before.MOMENT))
