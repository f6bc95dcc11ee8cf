"""Learning from events: the rows at several cutoffs, each labelled by the days that follow it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Self

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.engines import Dialect, Reader
from sqlmine.source.derived import ChildAggregates, Cutoff, CutoffColumn
from sqlmine.source.derived.cutoff import Before
from sqlmine.source.derived.measures import Function, Measure
from sqlmine.source.derived.spans import Span
from sqlmine.source.recipe import Recipe
from sqlmine.source.tables import OWN_PREFIX, Source

AMPLE_ROWS = 50_000
USUAL_EARLIER_CUTOFFS = 5
"""So many earlier cutoffs are taken, unless fewer give ample rows."""
ENOUGH_ACTIVE_ROWS = 10_000
MOST_EVENTS_READ = 10_000_000
MOST_CUTOFFS = 200
"""More are taken until the active rows are enough, within these limits."""
ENOUGH_TESTED_ROWS = 1_000
LEARNED_PER_TESTED = 5
"""The last cutoffs test the model together until they have enough active rows, but one in so many at most."""
INACTIVE_HORIZONS = 2
STARTS_FIRST = 0.9
LONGEST_WAIT = 15 * 365
"""A date starts a row if it precedes this share of the first events, and most by under this many days."""
EPOCH = date(1970, 1, 1)


@dataclass(frozen=True)
class Backtest:
    """The cutoffs at which a table's rows are taken, and the rules for which rows count at each."""

    horizon: int
    cutoff_column: str
    cutoffs: tuple[str, ...]
    """In order. Each one's horizon ends at the next, and the last tests the model."""
    key: str
    """The column by which a row recurs."""
    recency: tuple[str, ...]
    """For each dated child, the column of the days since its last row. The first shows activity."""
    start_column: str | None = None
    """The date from which a row exists, even without events."""
    active_within: int | None = None
    new_rows: int = 0
    inactive_rows: int = 0
    """At the last cutoff: those that did not exist yet, and those without events in `inactive_days`."""
    active_rows: int | None = None
    """The other rows at the last cutoff. This and the fields below are None in older stored models."""
    last_event: str | None = None
    """The day on which the events end."""
    value_column: str | None = None
    """A measure of what a row has lately been worth, by which a list can be ranked."""
    flat_table: tuple[str, ...] | None = None
    """The table of events, if the rows are no table's but only the values of `key` in that one."""

    @property
    def tested_cutoffs(self) -> int:
        """How many of the last cutoffs test the model by default."""
        needed = math.ceil(ENOUGH_TESTED_ROWS / max(self.active_rows or 0, 1))
        return max(min(needed, len(self.cutoffs) // LEARNED_PER_TESTED), 1)

    @property
    def kept_share(self) -> float:
        """The share of the table's rows that count at the last cutoff."""
        active = self.active_rows or 0
        return (active if self.active_within else active + self.inactive_rows) / (
            active + self.inactive_rows + self.new_rows
        )

    @property
    def has_earlier_cutoffs(self) -> bool:
        """Whether any cutoff precedes the one that tests the model."""
        return len(self.cutoffs) > 1

    @property
    def inactive_days(self) -> int:
        """The days without an event after which a row is inactive."""
        return self.active_within or INACTIVE_HORIZONS * self.horizon

    @property
    def reads(self) -> list[str]:
        """The columns that tell whether a row exists and is active at a cutoff."""
        return [self.cutoff_column, *self.recency, *filter(None, [self.start_column])]

    def kept_rows(self, dialect: Dialect, rows: str, names: Sequence[str] | None = None) -> str:
        """A query for the rows that count at their cutoff, with all their columns or those in `names`.

        The query `rows` must have the columns that the backtest `reads`.
        """
        columns = ", ".join(map(dialect.quote, names)) if names else "*"
        condition = self._is_active(dialect) if self.active_within else self._exists(dialect)
        return f"SELECT {columns} FROM ({rows}) AS source\nWHERE {condition}"

    def counted(self, engine: Reader, rows: str) -> Self:
        """Count the new and the inactive rows, and raise if none is left to learn from.

        The query `rows` is at the last cutoff, and has the columns that the backtest `reads`.
        """
        dialect = engine.dialect
        total, existing, active = engine.row(
            f"SELECT COUNT(*), COUNT(CASE WHEN {self._exists(dialect)} THEN 1 END),"
            f" COUNT(CASE WHEN {self._is_active(dialect)} THEN 1 END) FROM ({rows}) AS source"
        )
        if not (active if self.active_within else existing):
            state = f"was active within {self.active_within} days of" if existing else "existed on"
            raise SqlmineError(f"No row {state} {self.cutoffs[-1]}, so there is nothing to learn from.")
        return replace(self, new_rows=total - existing, inactive_rows=existing - active, active_rows=active)

    def _exists(self, dialect: Dialect) -> str:
        tests = [f"{dialect.quote(name)} IS NOT NULL" for name in self.recency]
        if self.start_column:
            start = dialect.quote(self.start_column)
            cutoff = dialect.quote(self.cutoff_column)
            tests.append(f"{dialect.days_sql.format(start=start, end=cutoff)} >= 0")
        return " OR ".join(tests)

    def _is_active(self, dialect: Dialect) -> str:
        return f"{dialect.quote(self.recency[0])} < {self.inactive_days}"


@dataclass(frozen=True)
class Calendar:
    """The days for which the target's events are complete."""

    tables: str
    first: date
    last: date

    @classmethod
    def of(cls, engine: Reader, events: Sequence[ChildAggregates]) -> Self:
        """Find the days that all these tables of events cover."""
        names = " and ".join(dict.fromkeys(table.child[-1] for table in events))
        spans = []
        for table in events:
            span = Span.of(engine, table, Cutoff(days=(str(EPOCH),)))
            if span is None:
                raise SqlmineError(
                    f"{table.child[-1]} has no rows with a {table.date}, so there are no events."
                )
            spans.append(span)
        first = max(span.first for span in spans)
        last = min(span.last for span in spans)
        return cls(names, EPOCH + timedelta(first), EPOCH + timedelta(last))

    def cutoff(self, horizon: int, asked: date | None) -> date:
        """The last cutoff: the one that is asked for, or else the latest that a whole horizon follows."""
        if horizon > (self.last - self.first).days:
            raise SqlmineError(
                Message(
                    "{option.horizon:{horizon}} is longer than the rows of {tables},"
                    " which run from {first} to {last}.",
                    horizon=horizon,
                    tables=self.tables,
                    first=self.first,
                    last=self.last,
                )
            )
        latest = self.last - timedelta(horizon)
        if asked and asked > latest:
            raise SqlmineError(
                Message(
                    "The {horizon} days after {asked} run past the end of {tables} on {last}."
                    " The latest possible {option.as_of} is {latest}.",
                    horizon=horizon,
                    asked=asked,
                    tables=self.tables,
                    last=self.last,
                    latest=latest,
                )
            )
        if asked and asked < self.first:
            raise SqlmineError(
                Message(
                    "{option.as_of} {asked} is before the rows of {tables} start on {first}.",
                    asked=asked,
                    tables=self.tables,
                    first=self.first,
                )
            )
        return asked or latest

    def cutoffs(self, last: date, horizon: int, rows: int, active_rows: int, events: int) -> tuple[str, ...]:
        """All the cutoffs in order, a horizon apart and ending at `last`.

        The table has so many `rows`, so many of them active, and so many `events` are read at each cutoff.
        Each earlier cutoff has a horizon of history, unless that leaves none.
        """
        room = (last - self.first).days // horizon
        with_history = max(room - 1, min(room, 1))
        usual = min(math.ceil(AMPLE_ROWS / max(rows, 1)), USUAL_EARLIER_CUTOFFS)
        for_evidence = min(
            ENOUGH_ACTIVE_ROWS // max(active_rows, 1), MOST_EVENTS_READ // max(events, rows, 1)
        )
        earlier = min(with_history, max(usual, for_evidence), MOST_CUTOFFS - 1)
        return tuple(str(last - timedelta(horizon * back)) for back in range(earlier, -1, -1))


def start_column(source: Source, dates: Sequence[str], events: ChildAggregates) -> str | None:
    """The latest of some dates that precedes the rows' first events. `events` has one cutoff for all rows."""
    dialect = source.engine.dialect
    first = f"{OWN_PREFIX}first"
    if not dates or events.cutoff is None:
        return None
    recipe = Recipe((events.measuring({first: Measure(Function.SINCE_FIRST)}),))
    _, measured = recipe.fitted(source)
    rows, first = measured.sql, dialect.quote(first)
    waits = [f"({events.cutoff.age(dialect, dialect.quote(name))} - {first})" for name in dates]
    items = [
        f"COUNT(CASE WHEN {wait} BETWEEN 0 AND {LONGEST_WAIT} THEN 1 END), AVG({wait})" for wait in waits
    ]
    total, *counts_and_means = source.engine.row(
        f"SELECT COUNT({first}), {', '.join(items)} FROM ({rows}) AS source"
    )
    scores = zip(dates, counts_and_means[::2], counts_and_means[1::2], strict=True)
    starts = {name: wait for name, before, wait in scores if before >= STARTS_FIRST * total > 0}
    return min(starts, key=starts.__getitem__, default=None)


def recipe_at(recipe: Recipe, cutoff: Cutoff) -> Recipe:
    """The recipe with this one cutoff in place of all those that it has. Earlier rows stay earlier."""
    additions = []
    for addition in recipe.additions:
        if (
            isinstance(addition, ChildAggregates | CutoffColumn)
            and addition.cutoff
            and addition.cutoff.before is not Before.ROW
        ):
            addition = replace(addition, cutoff=cutoff)
        additions.append(addition)
    return Recipe(tuple(additions))
