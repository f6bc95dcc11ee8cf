"""Window functions over all the rows of a query, which `Engine.with_windows` works out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Window:
    """A function that only adds up along an order, so that ranges of the rows can be counted apart."""

    function: str
    order: Sequence[str]
    """Ascending."""

    @classmethod
    def dense_rank(cls, order: Iterable[str]) -> Self:
        return cls("DENSE_RANK()", tuple(order))

    @classmethod
    def row_number(cls, order: Iterable[str]) -> Self:
        return cls("ROW_NUMBER()", tuple(order))

    @classmethod
    def running_total(cls, count: str, order: Iterable[str]) -> Self:
        """`count` must not be negative."""
        return cls(f"SUM({count})", tuple(order))

    @property
    def sql(self) -> str:
        return f"{self.function} OVER (ORDER BY {', '.join(self.order)})"
