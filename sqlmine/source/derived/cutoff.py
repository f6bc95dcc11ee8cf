"""The moment at which a row's class is to be foretold. What happens later must not be learned from."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Self

from sqlmine.engines import Dialect
from sqlmine.errors import SqlmineError, match_name
from sqlmine.source.tables import Source
from sqlmine.values import ValueType


@dataclass(frozen=True)
class Cutoff:
    """Either a column with each row's own moment, or one moment for all."""

    column: str | None = None
    moment: str | None = None

    @classmethod
    def of(cls, source: Source, time: str | None, as_of: str | None) -> Self | None:
        if as_of and (name := match_name(as_of, source.names)):
            if not source.column(name).type.is_moment:
                raise SqlmineError(f"--as-of {name}: it does not hold dates.")
            return cls(column=name)
        if as_of:
            return cls(moment=checked_moment(as_of))
        return cls(column=source.column(time).name) if time and source.column(time).type.is_moment else None

    def __str__(self) -> str:
        return str(self.column or self.moment).removesuffix(" 23:59:59")

    def passed(self, dialect: Dialect, moment: str, column: str | None) -> str:
        """Whether the SQL `moment` is later. `column` is the SQL of the cutoff's column, if it has one."""
        limit = column or dialect.literal(str(self.moment), ValueType.TIMESTAMP)
        return " > ".join(dialect.comparable(side, ValueType.TIMESTAMP) for side in (moment, limit))

    def later_shares(self, source: Source) -> dict[str, float]:
        """For each of the source's date columns that is ever later, the share of the rows in which it is."""
        dialect = source.engine.dialect
        own = self.column and dialect.quote(self.column)
        dates = [one.name for one in source.columns if one.type.is_moment and one.name != self.column]
        counts = "".join(
            f", COUNT(CASE WHEN {self.passed(dialect, dialect.quote(name), own)} THEN 1 END)"
            for name in dates
        )
        rows, *later = source.engine.row(f"SELECT COUNT(*){counts} FROM ({source.sql}) AS source")
        return {name: count / rows for name, count in zip(dates, later, strict=True) if count}


def checked_moment(given: str | date) -> str:
    """A date by itself stands for the end of that day."""
    text = str(given)
    with suppress(ValueError):
        return f"{date.fromisoformat(text)} 23:59:59"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise SqlmineError(
            f"--as-of takes a column of dates, or a date such as 2024-06-30, not '{text}'."
        ) from None
    if moment.tzinfo:
        raise SqlmineError(f"--as-of {text}: leave out the time zone, and give the time as the table would.")
    return moment.isoformat(" ", "seconds")
