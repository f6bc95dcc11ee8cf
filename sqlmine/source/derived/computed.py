"""Columns computed from others of the same row."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import combinations
from typing import Self

from sqlmine.base import naming
from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect, dialect_named
from sqlmine.engines.catalog import Column
from sqlmine.source.joins.aliases import NAME_BYTES, ColumnNames
from sqlmine.source.recipe import Fragment
from sqlmine.source.tables import Source

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
DATES_PAIRED = 3
DATES_SPLIT = 2


class Formula(StrEnum):
    """How a column is computed: a date's weekday or month, the days between two dates, or the user's SQL."""

    WEEKDAY = "weekday"
    MONTH = "month"
    DAYS = "days"
    STATED = "stated"


@dataclass(frozen=True)
class Computed:
    """An `Addition` of one column that is computed from others of the same row."""

    name: str
    formula: Formula
    reads: tuple[str, ...]
    expression: str | None = None
    dialect: str | None = None
    """The user's SQL, for a stated column, and the dialect that it is written in."""
    untyped: tuple[str, ...] = ()
    """Those of the dates that it reads which are empty in the table, and have another type there."""
    zoned: tuple[str, ...] = ()
    zone: str | None = field(default=None, compare=False)
    """Those that it reads whose values depend on a time zone, and the zone in which it reads them."""

    @property
    def adds(self) -> tuple[str, ...]:
        return (self.name,)

    def keeping(self, names: Collection[str]) -> Self:
        return self

    def fitted(self, source: Source) -> tuple[Self, list[Column]]:
        dialect = source.engine.dialect
        for name in self.reads:
            if match_name(name, source.names) is None:
                raise SqlmineError(
                    f"{source.name} has no column {name}, from which the model derives {self.name}."
                )
        reads = tuple(source.column(name).name for name in self.reads)
        dates = () if self.formula is Formula.STATED else reads
        untyped = tuple(name for name in dates if not source.column(name).type.is_moment)
        for name in filter(source.has_values, untyped):
            declared = source.column(name).declared_type
            raise SqlmineError(
                f"The column {name} is {declared} in {source.name}, but the model needs dates."
            )
        zoned = tuple(name for name in reads if source.column(name).is_zoned)
        needs_zone = zoned or (self._reads_clock() and not self.zone)
        zone = source.zone_for(self.zone) if needs_zone else self.zone
        fitted = replace(self, reads=reads, untyped=untyped, zoned=zoned, zone=zone)
        if self.formula is not Formula.STATED:
            value_type = ValueType.DOUBLE if self.formula is Formula.DAYS else ValueType.TEXT
            return fitted, [Column(self.name, value_type, value_type.value)]
        sql = fitted.sql(dialect, {name: dialect.quote(name) for name in fitted.reads})
        [column] = source.engine.describe(f"SELECT {sql} AS result FROM ({source.sql}) AS source")
        return fitted, [replace(column, name=self.name)]

    def _reads_clock(self) -> bool:
        if self.formula is not Formula.STATED:
            return False
        from sqlmine.source.user_sql import reads_clock  # sqlglot is slow to load

        return reads_clock(str(self.expression))

    def fragment(self, dialect: Dialect, scope: Mapping[str, str], alias: str, rows: str) -> Fragment:
        return Fragment({self.name: self.sql(dialect, scope)})

    def sql(self, dialect: Dialect, scope: Mapping[str, str]) -> str:
        """The SQL of the column. `scope` has the SQL of the columns that it reads."""
        local = {name: dialect.local_time(scope[name], self.zone) for name in self.zoned if self.zone}
        inputs = [
            dialect.retyped(scope[name], ValueType.TIMESTAMP)
            if name in self.untyped
            else local.get(name, scope[name])
            for name in self.reads
        ]
        if self.formula is Formula.DAYS:
            start, end = (dialect.position(sql, ValueType.TIMESTAMP) for sql in inputs)
            return dialect.rounded(f"({end} - {start}) / {dialect.double(86400)}", 2)
        if self.formula is Formula.STATED:
            from sqlmine.source.user_sql import rewritten  # sqlglot is slow to load

            written_in = dialect_named(str(self.dialect))
            return rewritten(str(self.expression), written_in, dialect, scope, local, self.zone)
        is_weekday = self.formula is Formula.WEEKDAY
        number = (dialect.weekday_sql if is_weekday else dialect.month_sql).format(inputs[0])
        names = WEEKDAYS if is_weekday else MONTHS
        arms = (f"WHEN {place} THEN '{name}'" for place, name in enumerate(names, 1))
        return f"CASE {number} {' '.join(arms)} END"


def date_columns(dates: Sequence[str], names: ColumnNames) -> Iterator[Computed]:
    """Weekdays, months and days between dates, for at most ten columns.

    They are taken among the dates of the first date's table, and between that date and other tables' dates.
    """
    first_table = dates[0].rpartition(".")[0] if dates else None
    near = [date for date in dates if date.rpartition(".")[0] == first_table][:DATES_PAIRED]
    far = [date for date in dates if date.rpartition(".")[0] != first_table][:DATES_PAIRED]
    event_dates = [date for date in near if not naming.names_birth(date)]
    for date in event_dates[:DATES_SPLIT]:
        for formula in (Formula.WEEKDAY, Formula.MONTH):
            yield Computed(names.new(date, formula), formula, (date,))
    for start, end in [*combinations(near, 2), *((date, near[0]) for date in far)]:
        if naming.names_birth(end) or naming.names_plan(start):
            start, end = end, start
        yield Computed(names.new(start, f"days_to_{end.replace('.', '_')}"), Formula.DAYS, (start, end))


def stated_column(text: str, source: Source) -> Computed:
    """The column that a user defines as `NAME=EXPRESSION`."""
    name, _, definition = (part.strip() for part in text.partition("="))
    if not (name and definition) or len(name.encode()) > NAME_BYTES:
        raise SqlmineError(
            Message(
                "{option.derive} takes NAME=EXPRESSION, with a name of up to {most} bytes, not '{text}'.",
                most=NAME_BYTES,
                text=text,
            )
        )
    if name.casefold() in {taken.casefold() for taken in source.names}:
        raise SqlmineError(
            Message("{option.derive} {name}: there is already a column of that name.", name=name)
        )
    expression = source.expression(definition)
    return Computed(
        name,
        Formula.STATED,
        tuple(dict.fromkeys(expression.reads)),
        expression.sql,
        source.engine.dialect.name,
    )
