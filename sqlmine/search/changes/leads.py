"""A conjunction that may be a cause of a change, and what speaks for it."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlmine.base.significance import CHANGED_SEGMENT_NATS
from sqlmine.data.subsets import LevelTests

PROMISING = 0.6
"""A lead is worth following if it has this share of the evidence that its search would give by chance."""


class Way(NamedTuple):
    """The place of a measure, and 1 for a rise in it beyond that of other rows, or -1 for a fall."""

    measure: int
    direction: int


@dataclass(frozen=True)
class Lead:
    """A conjunction that changed otherwise than the other rows in one way."""

    tests: LevelTests
    way: Way
    search_nats: float
    """The evidence that its search would give by chance."""
    appeal: float
    """Up to 1, for a conjunction that is short and names the rows that moved."""
    nats: float = 0.0
    """Its evidence, given how the rows vary."""
    stake: float = 0.0
    """How much of the change it explains."""
    design_effect: float = 1.0
    """How many times as much evidence unrelated rows would have given."""

    @property
    def surplus(self) -> float:
        """Its evidence beyond its search, without the digits that depend on the order of the rows."""
        return round(float(self.nats - self.search_nats), 6)

    @property
    def is_promising(self) -> bool:
        """Whether it may turn out real, once other causes no longer pass for noise."""
        return self.nats >= PROMISING * self.search_nats

    @property
    def is_real(self) -> bool:
        """Whether it beats chance."""
        return self.surplus > CHANGED_SEGMENT_NATS
