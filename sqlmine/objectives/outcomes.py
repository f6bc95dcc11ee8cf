"""What a part of a model says of its rows, whatever the target."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self


@dataclass(frozen=True)
class Outcome(ABC):
    """The training rows that reach a node or rule, by label. Each `Objective` adds what it predicts."""

    rows: tuple[int, ...]
    weights: tuple[float, ...]
    """The rows by their own weights."""
    summed: float | None = field(default=None, kw_only=True)
    """The rows' total of the column that the user asked to have summed."""

    @property
    def support(self) -> int:
        """The number of rows, whatever their weights."""
        return sum(self.rows)

    @cached_property
    def weight(self) -> float:
        """The total weight of the rows."""
        return sum(self.weights)

    @property
    def rarest(self) -> int:
        """The label with the least weight; in a tie, the last."""
        return min(reversed(range(len(self.weights))), key=self.weights.__getitem__)

    @property
    def unexplained(self) -> float:
        """How much further tests could tell about these rows. By default, their weight stands for that."""
        return self.weight

    def probability(self, label: int) -> float | None:
        """The chance that a new row has a class. None where the target has no classes."""
        return None

    @abstractmethod
    def rate(self, label: int) -> float:
        """The target's level in these rows: the share of a class, or the mean of an amount."""

    @abstractmethod
    def above(self, parts: Sequence[Self]) -> Self:
        """The outcome that this node has if it is made of these parts."""

    @staticmethod
    def _added(parts: Sequence["Outcome"]) -> dict[str, Any]:
        """The fields of this class, for all the parts' rows together."""
        sums = [part.summed for part in parts if part.summed is not None]
        return {
            "rows": tuple(map(sum, zip(*(part.rows for part in parts), strict=True))),
            "weights": tuple(map(sum, zip(*(part.weights for part in parts), strict=True))),
            "summed": math.fsum(sums) if sums else None,
        }


def pooled(parts: Sequence[Outcome]) -> Outcome:
    """The outcome of several groups of rows together."""
    return parts[0].above(parts)
