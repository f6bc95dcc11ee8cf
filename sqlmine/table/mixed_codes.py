"""The codes of a mixed column. Where its words lie depends on the target, so they have codes of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlmine.engines import Dialect
from sqlmine.table.codes import MISSING, Coding, OrderedCoding
from sqlmine.table.mixed import Meaning, Mixed
from sqlmine.table.terms import among_terms


@dataclass(frozen=True)
class MixedCoding(Coding):
    """The terms in the table have the codes from 1. The numbers' own codes follow on from theirs."""

    column: Mixed
    numbers: OrderedCoding | None

    @cached_property
    def seen(self) -> Sequence[Meaning]:
        return [meaning for meaning in self.column.terms if meaning.term.rows]

    @property
    def looked_up(self) -> int:
        return len(self.seen)

    @property
    def largest(self) -> int:
        return self.looked_up + (self.numbers.largest if self.numbers else 0)

    @property
    def width(self) -> int:
        return self.looked_up + (self.numbers.width if self.numbers else 1)

    @property
    def steps(self) -> int:
        return self.numbers.steps if self.numbers else 1

    @property
    def offset(self) -> int:
        """What the fine code of a number has over its code in `numbers`."""
        return self.looked_up * self.steps

    def cut_at(self, number: float) -> int:
        return self.offset + (self.numbers.cut_at(number) if self.numbers else 0)

    def sql(self, dialect: Dialect) -> str:
        arms = []
        if self.numbers:
            arms.append(
                f"WHEN {self.numbers.field.sql} IS NOT NULL THEN {self.offset} + {self.numbers.sql(dialect)}"
            )
        for code, meaning in enumerate(self.seen, 1):
            [test] = among_terms(dialect, self.field.sql, [meaning.term])
            arms.append(f"WHEN {test} THEN {code * self.steps}")
        return f"CASE {' '.join(arms)} ELSE {MISSING} END"
