"""The moment at which a row's class is to be foretold. What happens later must not be learned from."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time
from enum import StrEnum
from typing import Self

from sqlmine.base import naming
from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect
from sqlmine.engines.catalog import Column
from sqlmine.source.recipe import Fragment, RowsSql
from sqlmine.source.tables import Source

END_OF_DAY = " 23:59:59"
"""A moment that ends so stands for the whole day, the rest of its last second included."""


class Before(StrEnum):
    """What an event must precede, where events that come with a row may tell its outcome."""

    MOMENT = "moment"
    DAY = "day"
    ROW = "row"
    """As MOMENT, where the events are the source's own earlier rows. No date can stand in for that."""


@dataclass(frozen=True)
class Cutoff:
    """A column with each row's own moment, one moment for all, or the end of some `days`."""

    column: str | None = None
    moment: str | None = None
    days: tuple[str, ...] | None = None
    """Several are the values of `column`. An empty tuple stands for today."""
    zone: str | None = field(default=None, compare=False)
    """Where it is today. If None, in the client's zone."""
    before: Before | None = None
    """If None, an event at the very moment of `column` counts too."""

    @classmethod
    def of(cls, source: Source, order: str | None, as_of: str | None) -> Self | None:
        """The cutoff that `as_of` names, or else the column `order` if it holds dates, or else None."""
        if as_of and (name := match_name(as_of, source.names)):
            if not source.column(name).type.is_moment:
                raise SqlmineError(Message("{option.as_of} {name}: it does not hold dates.", name=name))
            return cls(column=name)
        if as_of:
            return cls(moment=checked_moment(as_of))
        if order and source.column(order).type.is_moment:
            return cls(column=source.column(order).name)
        return None

    def __str__(self) -> str:
        if self.days is not None:
            return self.days[-1] if self.days else "today"
        return str(self.column or self.moment).removesuffix(END_OF_DAY)

    @property
    def latest(self) -> "Cutoff | None":
        """One cutoff for all rows, after which none of these lies. None if each row has its own."""
        if self.days is not None:
            return Cutoff(days=self.days[-1:], zone=self.zone)
        return None if self.column else self

    def is_after(self, dialect: Dialect, moment: str, column: str | None = None) -> str:
        """Whether the SQL `moment` is later. `column` is the SQL of the cutoff's column, if it has one."""
        if self.before is Before.DAY:
            return f"{self.age(dialect, moment, column)} < 1"
        if self.before:
            return f"NOT ({dialect.is_later(str(column), moment)})"
        if self.days is not None or str(self.moment).endswith(END_OF_DAY):
            return f"{self.age(dialect, moment, column)} < 0"
        return dialect.is_later(moment, column or self.sql(dialect))

    def age(self, dialect: Dialect, moment: str, column: str | None = None) -> str:
        """The days from the SQL `moment` to the cutoff: 0 on the cutoff's own day."""
        return dialect.days_sql.format(start=moment, end=column or self.sql(dialect))

    def days_table(self, dialect: Dialect) -> str:
        """Several `days` as the rows of `column`, to follow FROM."""
        literals = (dialect.literal(day, ValueType.DATE) for day in self.days or ())
        name = dialect.quote(str(self.column))
        return f"({' UNION ALL '.join(f'SELECT {day} AS {name}' for day in literals)})"

    def sql(self, dialect: Dialect) -> str:
        """The SQL of the cutoff, where all rows share one."""
        if self.days is None:
            return dialect.literal(str(self.moment), ValueType.TIMESTAMP)
        return dialect.literal(self.days[0], ValueType.DATE) if self.days else dialect.today(self.zone)

    def later_shares(self, source: Source) -> dict[str, float]:
        """For each date column that is ever later, the share of the rows in which it is."""
        dialect = source.engine.dialect
        cutoff_column = self.column and dialect.quote(self.column)
        dates = [
            column.name for column in source.columns if column.type.is_moment and column.name != self.column
        ]
        # A backtest looks far back, to when even a due date had another value.
        dates = [name for name in dates if self.days or not naming.names_plan(name)]
        counts = "".join(
            f", COUNT(CASE WHEN {self.is_after(dialect, dialect.quote(name), cutoff_column)} THEN 1 END)"
            for name in dates
        )
        rows, *later = source.engine.row(f"SELECT COUNT(*){counts} FROM ({source.sql}) AS source")
        return {name: count / rows for name, count in zip(dates, later, strict=True) if count}


TODAY = Cutoff(days=())


@dataclass(frozen=True)
class CutoffColumn:
    """An `Addition` of the day of prediction. Unlike any other it repeats each row, if there are several."""

    name: str
    cutoff: Cutoff

    @property
    def reads(self) -> tuple[str, ...]:
        return ()

    @property
    def adds(self) -> tuple[str, ...]:
        return (self.name,)

    def keeping(self, names: Collection[str]) -> Self:
        return self

    def fitted(self, source: Source) -> tuple[Self, list[Column]]:
        return self, [Column(self.name, ValueType.DATE, "date")]

    def fragment(self, dialect: Dialect, scope: Mapping[str, str], alias: str, rows: RowsSql) -> Fragment:
        if self.cutoff.column is None:
            return Fragment({self.name: self.cutoff.sql(dialect)})
        days = self.cutoff.days_table(dialect)
        return Fragment({self.name: f"{alias}.{dialect.quote(self.name)}"}, f"CROSS JOIN {days} AS {alias}")


def checked_day(given: str | date) -> date:
    """The day that a user gave as a cutoff. A time within the day is refused."""
    moment = datetime.fromisoformat(checked_moment(given))
    if moment.time() not in (time.min, time(23, 59, 59)):
        raise SqlmineError(
            Message(
                "{option.as_of} {given}: {option.horizon} counts whole days, so leave out the time.",
                given=given,
            )
        )
    return moment.date()


def checked_moment(given: str | date) -> str:
    """The moment that a user gave as a cutoff, as text. A date by itself stands for the end of that day."""
    text = str(given)
    with suppress(ValueError):
        return f"{date.fromisoformat(text)}{END_OF_DAY}"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise SqlmineError(
            Message(
                "{option.as_of} takes a column of dates, or a date such as 2024-06-30, not '{text}'.",
                text=text,
            )
        ) from None
    if moment.tzinfo:
        raise SqlmineError(
            Message(
                "{option.as_of} {text}: leave out the time zone, and give the time as the table would.",
                text=text,
            )
        )
    return moment.isoformat(" ", "seconds")
