"""Where the words and ranges of a mixed column lie among its numbers."""

import math
from dataclasses import dataclass

from sqlmine.table.terms import Term


@dataclass(frozen=True)
class PlacedTerm:
    term: Term
    point: float
    """What a threshold is compared with."""
    low: float
    high: float


@dataclass(frozen=True)
class Scale:
    terms: tuple[PlacedTerm, ...]
    """In the order of their points."""
    has_numbers: bool
    """If not, the points are on the unit scale, and a number in the column counts as missing."""

    def within(self, above: str | None, at_most: str | None) -> list[PlacedTerm]:
        low, high = float(above or -math.inf), float(at_most or math.inf)
        return [placed for placed in self.terms if low < placed.point <= high]


def number_text(number: float) -> str:
    """The exact spelling of a threshold, without the `.0` that the column's text would not have."""
    return repr(float(number) + 0.0).removesuffix(".0")
