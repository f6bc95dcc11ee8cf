"""A metric as a user writes it: a sum, a count, a mean, or a ratio of two sums or counts."""

import re
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

from sqlmine.engines import Dialect
from sqlmine.errors import SqlmineError
from sqlmine.source.derived import Computed, Formula
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.snapshot import Field, Snapshot
from sqlmine.source.tables import OWN_PREFIX, free_name
from sqlmine.values import ValueType

AGGREGATE = re.compile(r"\s*(sum|count|avg)\s*(?:\((.*)\))?\s*", re.IGNORECASE | re.DOTALL)
QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")


@dataclass(frozen=True)
class Aggregate:
    is_count: bool
    argument: str | None
    """What is summed or counted: first the user's text, and then a column. None counts every row."""

    def field(self, snapshot: Snapshot) -> Field:
        """Of the snapshot. For a count of all rows any will do."""
        assert snapshot.target is not None
        return snapshot.fields[self.argument] if self.argument else snapshot.target

    def sql(self, dialect: Dialect, column: str, kind: ValueType) -> str:
        """The double that a row adds, from the SQL and type of its `field`."""
        if self.is_count:
            return dialect.cast(f"CASE WHEN {column} IS NULL THEN 0 ELSE 1 END", ValueType.DOUBLE)
        return f"COALESCE({dialect.cast(dialect.sortable(column, kind), ValueType.DOUBLE)}, 0)"


ROWS = Aggregate(is_count=True, argument=None)


@dataclass(frozen=True)
class Metric:
    text: str
    numerator: Aggregate
    denominator: Aggregate | None

    @classmethod
    def of(cls, text: str) -> Self:
        parts = [AGGREGATE.fullmatch(part) for part in _split_at_slashes(text)]
        found = [
            (one[1].lower(), (one[2] or "*").strip()) for one in parts if one and _is_balanced(one[2] or "")
        ]
        functions = [function for function, _ in found]
        if any(re.match(r"distinct\b", argument, re.IGNORECASE) for _, argument in found):
            raise SqlmineError(
                "Distinct values do not add up over segments. Make each a row, with GROUP BY in a SELECT."
            )
        is_bare = any(argument in ("", "*") and function != "count" for function, argument in found)
        if len(found) != len(parts) or found[2:] or is_bare or (found[1:] and "avg" in functions):
            raise SqlmineError(
                f"--metric takes sum(X), count(*), count(X), avg(X) or sum(X)/sum(Y), not '{text}'."
                " A factor or a difference goes inside: sum(100 * X - Y)."
            )
        first, *second = (
            Aggregate(function == "count", None if argument in ("", "*") else argument)
            for function, argument in found
        )
        return cls(
            text, first, replace(first, is_count=True) if functions == ["avg"] else next(iter(second), None)
        )

    @property
    def aggregates(self) -> tuple[Aggregate, Aggregate]:
        """A sum is studied as its rows, and its mean for each."""
        return self.numerator, self.denominator or ROWS

    def parts_sql(self, snapshot: Snapshot) -> tuple[str, str]:
        """Over the snapshot's `origin`, the doubles that a row adds to the two aggregates."""

        def part(aggregate: Aggregate) -> str:
            field = aggregate.field(snapshot)
            return aggregate.sql(snapshot.engine.dialect, snapshot.expressions[field.sql], field.type)

        numerator, denominator = map(part, self.aggregates)
        return numerator, denominator

    def added_to(self, extended: ExtendedSource) -> tuple[Self, ExtendedSource]:
        """The source with a column for each argument, and the metric over those columns."""
        columns: dict[str | None, str | None] = {None: None}
        for one in (one for one in self.aggregates if one.argument not in columns):
            source = extended.source
            found = source.expression(str(one.argument))
            if found.type is ValueType.OPAQUE or not (
                one.is_count or found.type.is_number or found.type is ValueType.BOOLEAN
            ):
                raise SqlmineError(
                    f"{found.name} is {found.type}, so it cannot be summed. Cast it in the metric."
                )
            columns[one.argument] = name = free_name(f"{OWN_PREFIX}measure", source.names)
            added = Computed(
                name, Formula.STATED, tuple(dict.fromkeys(found.reads)), found.sql, source.engine.dialect.name
            )
            extended = replace(extended.adding([added]), automatic=extended.automatic | {name})
        numerator, denominator = (replace(one, argument=columns[one.argument]) for one in self.aggregates)
        return replace(self, numerator=numerator, denominator=self.denominator and denominator), extended


def _depths(text: str) -> list[int]:
    """After each character, the open parentheses. Inside quotes they do not count."""
    masked = QUOTED.sub(lambda found: "(" + " " * (len(found[0]) - 2) + ")", text)
    return list(accumulate((one == "(") - (one == ")") for one in masked))


def _is_balanced(text: str) -> bool:
    return min(_depths(text), default=0) >= 0


def _split_at_slashes(text: str) -> list[str]:
    cuts = [at for at, depth in enumerate(_depths(text)) if text[at] == "/" and not depth]
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True)]
