"""A metric as a user writes it: a sum, a count, a mean, or a ratio of two sums or counts."""

import re
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect
from sqlmine.source.derived import Computed, Formula
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.snapshot import Field, Snapshot
from sqlmine.source.tables import OWN_PREFIX, Expression, Source, free_name

AGGREGATE = re.compile(r"\s*(sum|count|avg)\s*(?:\((.*)\))?\s*", re.IGNORECASE | re.DOTALL)
DISTINCT = re.compile(r"distinct\b(?=\s*\S)", re.IGNORECASE)
QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")


@dataclass(frozen=True)
class Aggregate:
    """A sum or a count: one side of a metric."""

    is_count: bool
    argument: str | None
    """What is summed or counted: first the user's text, and then a column. None counts every row."""
    distinct: str | None = None
    """For a count of distinct values, what they are values of. Each row then adds its share of its value."""

    @classmethod
    def of(cls, function: str, argument: str) -> Self:
        """The aggregate for a call as the user wrote it. For `avg` it is the sum."""
        if distinct := DISTINCT.match(argument):
            counted = argument[distinct.end() :].strip()
            return cls(is_count=False, argument=counted, distinct=counted)
        return cls(function == "count", None if argument in ("", "*") else argument)

    def field(self, snapshot: Snapshot) -> Field:
        """The snapshot's field that is summed or counted. For a count of all rows any will do."""
        assert snapshot.target is not None
        return snapshot.fields[self.argument] if self.argument else snapshot.target

    def over(self, snapshot: Snapshot) -> str:
        """The double that a row adds, over the snapshot's `origin`."""
        field = self.field(snapshot)
        return self.sql(snapshot.engine.dialect, snapshot.expressions[field.sql], field.type)

    def sql(self, dialect: Dialect, column: str, kind: ValueType) -> str:
        """The double that a row adds, from the SQL and type of its `field`."""
        if self.is_count:
            return dialect.cast(f"CASE WHEN {column} IS NULL THEN 0 ELSE 1 END", ValueType.DOUBLE)
        return f"COALESCE({dialect.cast(dialect.sortable(column, kind), ValueType.DOUBLE)}, 0)"


ROW_COUNT = Aggregate(is_count=True, argument=None)


@dataclass(frozen=True)
class Metric:
    """An aggregate or a ratio of two, with the text that the user wrote. A mean is a sum over a count."""

    text: str
    numerator: Aggregate
    denominator: Aggregate | None
    counted_columns: tuple[str, ...] = ()
    """After `added_to`, the columns whose distinct values it counts."""

    @classmethod
    def of(cls, text: str) -> Self:
        """Parse the text of a metric."""
        matches = [AGGREGATE.fullmatch(part) for part in _split_at_slashes(text)]
        calls = [
            (match[1].lower(), (match[2] or "*").strip())
            for match in matches
            if match and _is_balanced(match[2] or "")
        ]
        if any(DISTINCT.match(argument) and function != "count" for function, argument in calls):
            raise SqlmineError(f"Only count takes DISTINCT, unlike in '{text}'.")
        is_mean = any(function == "avg" for function, _ in calls)
        most_calls = 1 if is_mean else 2
        is_bare = any(argument in ("", "*") and function != "count" for function, argument in calls)
        if len(calls) != len(matches) or len(calls) > most_calls or is_bare:
            raise SqlmineError(
                Message(
                    "{option.metric} takes sum(X), count(*), count(X), count(DISTINCT X), avg(X) or"
                    " sum(X)/sum(Y), not '{text}'. A factor or a difference goes inside: sum(100 * X - Y).",
                    text=text,
                )
            )
        aggregates = [Aggregate.of(function, argument) for function, argument in calls]
        numerator = aggregates[0]
        if is_mean:
            return cls(text, numerator, replace(numerator, is_count=True))
        return cls(text, numerator, aggregates[1] if len(aggregates) > 1 else None)

    @property
    def aggregates(self) -> tuple[Aggregate, Aggregate]:
        """The numerator and the denominator. A sum is studied as its rows, and its mean for each."""
        return self.numerator, self.denominator or ROW_COUNT

    @property
    def arguments(self) -> tuple[str, ...]:
        """What it sums or counts, each once. After `added_to`, these are its own columns."""
        return tuple(dict.fromkeys(part.argument for part in self.aggregates if part.argument))

    @property
    def counts_distinct(self) -> bool:
        """Whether it has a count of distinct values."""
        return any(part.distinct for part in self.aggregates)

    @property
    def is_mean(self) -> bool:
        """Whether it is a sum over the count of what is summed."""
        return not self.numerator.is_count and self.denominator == replace(self.numerator, is_count=True)

    def parts_sql(self, snapshot: Snapshot) -> tuple[str, str]:
        """Over the snapshot's `origin`, the doubles that a row adds to the two aggregates."""
        numerator, denominator = self.aggregates
        return numerator.over(snapshot), denominator.over(snapshot)

    def of_sums(self, numerators: Floats, denominators: Floats) -> Floats:
        """Its values for some sums of its aggregates. NaN where its denominator is zero."""
        if self.denominator is None:
            return numerators
        return numerators / np.where(denominators == 0, np.nan, denominators)

    def added_to(self, extended: ExtendedSource) -> tuple[Self, ExtendedSource]:
        """The metric over a new column for each of its arguments, and the source with those columns.

        Distinct values are counted apart for each value of the source's target.
        """
        columns: dict[tuple[str | None, str | None], str | None] = {(None, None): None}
        counted = []
        for aggregate in self.aggregates:
            if (aggregate.argument, aggregate.distinct) in columns:
                continue
            source = extended.source
            expression = _checked_argument(source, aggregate)
            if aggregate.distinct:
                assert extended.target is not None
                counted += [expression.name] if expression.name in source.names else []
                expression = _share_of_value(source, expression, extended.target)
            name = free_name(f"{OWN_PREFIX}measure", source.names)
            columns[aggregate.argument, aggregate.distinct] = name
            reads = tuple(dict.fromkeys(expression.reads))
            added = Computed(name, Formula.STATED, reads, expression.sql, source.engine.dialect.name)
            extended = replace(extended.adding([added]), automatic=extended.automatic | {name})
        numerator, denominator = (
            replace(part, argument=columns[part.argument, part.distinct]) for part in self.aggregates
        )
        return type(self)(self.text, numerator, self.denominator and denominator, tuple(counted)), extended


def _checked_argument(source: Source, aggregate: Aggregate) -> Expression:
    expression = source.expression(str(aggregate.argument))
    is_summable = expression.type.is_number or expression.type is ValueType.BOOLEAN
    if expression.type is ValueType.OPAQUE or not (aggregate.is_count or aggregate.distinct or is_summable):
        raise SqlmineError(
            f"{expression.name} is {expression.type}, so it cannot be summed. Cast it in the metric."
        )
    return expression


def _share_of_value(source: Source, counted: Expression, side: Expression) -> Expression:
    """One over the number of rows that have a row's value on its side. Its sum is the distinct count."""
    rows = f"COUNT(*) OVER (PARTITION BY {side.sql}, {counted.sql})"
    one = source.engine.dialect.cast("1", ValueType.DOUBLE)
    sql = f"CASE WHEN {counted.sql} IS NULL THEN 0 ELSE {one} / {rows} END"
    return Expression(counted.name, sql, ValueType.DOUBLE, (*counted.reads, *side.reads))


def _depths(text: str) -> list[int]:
    """After each character, the open parentheses. Inside quotes they do not count."""
    masked = QUOTED.sub(lambda quoted: "(" + " " * (len(quoted[0]) - 2) + ")", text)
    return list(accumulate((character == "(") - (character == ")") for character in masked))


def _is_balanced(text: str) -> bool:
    return min(_depths(text), default=0) >= 0


def _split_at_slashes(text: str) -> list[str]:
    cuts = [index for index, depth in enumerate(_depths(text)) if text[index] == "/" and not depth]
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True)]
