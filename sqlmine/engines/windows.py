"""Window functions over all the rows of a query, which `Reader.with_windows` works out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Window:
    """A function that only adds up along an order, so that ranges of the rows can be counted apart."""

    function: str
    order: Sequence[str]
    """The expressions by which the rows are sorted, each ascending."""

    @classmethod
    def dense_rank(cls, order: Iterable[str]) -> Self:
        """A row's place among the different values of the order, from 1."""
        return cls("DENSE_RANK()", tuple(order))

    @classmethod
    def row_number(cls, order: Iterable[str]) -> Self:
        """A row's place in the order, from 1."""
        return cls("ROW_NUMBER()", tuple(order))

    @classmethod
    def running_total(cls, count: str, order: Iterable[str]) -> Self:
        """The sum of `count`, which must not be negative, up to a row's place in the order."""
        return cls(f"SUM({count})", tuple(order))

    @property
    def sql(self) -> str:
        """The window as an expression over all the rows at once."""
        return f"{self.function} OVER (ORDER BY {', '.join(self.order)})"
