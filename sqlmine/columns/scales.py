"""The scale of a mixed column: the numbers that its words and ranges stand for."""

import math
from dataclasses import dataclass, replace
from typing import Self

from sqlmine.columns.mixed import Term, among_terms, number_sql
from sqlmine.engines import Dialect


@dataclass(frozen=True)
class PlacedTerm:
    """A word or a written range, with the number that it counts as and the span that it covers."""

    term: Term
    point: float
    """What a threshold is compared with."""
    low: float
    high: float


@dataclass(frozen=True)
class Scale:
    """The numbers that a mixed column's words and ranges stand for."""

    terms: tuple[PlacedTerm, ...]
    """The terms, in the order of their points."""
    has_numbers: bool
    """Whether it places numbers. If not, its points are on the unit scale, and a number counts as missing."""
    has_thousands: bool = False
    """Whether its numbers may be written as 1,200."""

    def as_held(self) -> Self:
        """The scale without the related words that the column never held."""
        held = (placed for placed in self.terms if placed.term.rows or not placed.term.is_word)
        return replace(self, terms=tuple(held))

    def number_sql(self, dialect: Dialect, column: str) -> str:
        """The number that a text column's value spells, or NULL."""
        return number_sql(dialect, column, has_thousands=self.has_thousands)

    def within(self, above: str | None, at_most: str | None) -> list[PlacedTerm]:
        """The terms whose points lie between two bounds, either of which may be absent."""
        low, high = float(above or -math.inf), float(at_most or math.inf)
        return [placed for placed in self.terms if low < placed.point <= high]

    def point_sql(self, dialect: Dialect, column: str) -> str:
        """The number that a text column's value stands for, or NULL."""
        arms = "".join(
            f" WHEN {test} THEN {dialect.double(placed.point)}"
            for placed in self.terms
            for test in among_terms(dialect, column, [placed.term])
        )
        number = self.number_sql(dialect, column) if self.has_numbers else "NULL"
        return f"COALESCE({number}, CASE{arms} END)" if arms else number
