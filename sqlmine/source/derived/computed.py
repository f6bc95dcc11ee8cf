"""Columns computed from others of the same row."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Self

from sqlmine.base import naming
from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect, dialect_named
from sqlmine.engines.catalog import Column
from sqlmine.source.derived.formulas import OF_DATES, OF_NUMBERS, TYPES, Formula, formula_sql, has_item_sql
from sqlmine.source.joins.aliases import NAME_BYTES, ColumnNames
from sqlmine.source.recipe import Fragment, RowsSql
from sqlmine.source.tables import Source

DATES_PAIRED = 3
DATES_SPLIT = 2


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
    """The dates or numbers that it reads which are empty in the table, and have another type there."""
    zoned: tuple[str, ...] = ()
    zone: str | None = field(default=None, compare=False)
    """Those that it reads whose values depend on a time zone, and the zone in which it reads them."""
    item: str | None = None
    delimiter: str | None = None
    """The item that is sought in a list, and what separates the list's items."""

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
        untyped = tuple(name for name in reads if not self._takes(source.column(name).type))
        for name in filter(source.has_values, untyped):
            declared = source.column(name).declared_type
            needed = "dates" if self.formula in OF_DATES else "numbers"
            raise SqlmineError(
                f"The column {name} is {declared} in {source.name}, but the model needs {needed}."
            )
        zoned = tuple(name for name in reads if source.column(name).is_zoned)
        needs_zone = zoned or (self._reads_clock() and not self.zone)
        zone = source.zone_for(self.zone) if needs_zone else self.zone
        fitted = replace(self, reads=reads, untyped=untyped, zoned=zoned, zone=zone)
        if self.formula is not Formula.STATED:
            value_type = TYPES[self.formula]
            return fitted, [Column(self.name, value_type, value_type.value)]
        sql = fitted.sql(dialect, {name: dialect.quote(name) for name in fitted.reads})
        [column] = source.engine.describe(f"SELECT {sql} AS result FROM ({source.sql}) AS source")
        return fitted, [replace(column, name=self.name)]

    def _takes(self, value_type: ValueType) -> bool:
        if self.formula in OF_DATES:
            return value_type.is_moment
        return value_type.is_number or self.formula not in OF_NUMBERS

    def _reads_clock(self) -> bool:
        if self.formula is not Formula.STATED:
            return False
        from sqlmine.source.user_sql import reads_clock  # sqlglot is slow to load

        return reads_clock(str(self.expression))

    def fragment(self, dialect: Dialect, scope: Mapping[str, str], alias: str, rows: RowsSql) -> Fragment:
        return Fragment({self.name: self.sql(dialect, scope)})

    def sql(self, dialect: Dialect, scope: Mapping[str, str]) -> str:
        """The SQL of the column. `scope` has the SQL of the columns that it reads."""
        local = {name: dialect.local_time(scope[name], self.zone) for name in self.zoned if self.zone}
        inputs = [
            dialect.retyped(
                scope[name], ValueType.TIMESTAMP if self.formula in OF_DATES else ValueType.DOUBLE
            )
            if name in self.untyped
            else local.get(name, scope[name])
            for name in self.reads
        ]
        if self.formula is Formula.STATED:
            from sqlmine.source.user_sql import rewritten  # sqlglot is slow to load

            written_in = dialect_named(str(self.dialect))
            return rewritten(str(self.expression), written_in, dialect, scope, local, self.zone)
        if self.item and self.delimiter:
            return has_item_sql(dialect, inputs[0], self.delimiter, self.item)
        return formula_sql(self.formula, dialect, inputs)


def date_columns(source: Source, dates: Sequence[str], names: ColumnNames) -> Iterator[Computed]:
    """Weekdays, months, hours and days between dates, for at most twelve columns.

    They are taken among the dates of the first date's table, and between that date and other tables' dates.
    """
    first_table = dates[0].rpartition(".")[0] if dates else None
    near = [date for date in dates if date.rpartition(".")[0] == first_table][:DATES_PAIRED]
    far = [date for date in dates if date.rpartition(".")[0] != first_table][:DATES_PAIRED]
    event_dates = [date for date in near if not naming.names_birth(date)]
    for date in event_dates[:DATES_SPLIT]:
        hours = [] if source.column(date).type is ValueType.DATE else [Formula.HOUR]
        for formula in (Formula.WEEKDAY, Formula.MONTH, *hours):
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
