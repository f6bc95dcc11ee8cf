"""Related rows: how far a group's rows share their target, and so how many independent cases there are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from sqlmine.columns.class_counts import FEWEST_GROUPS, ClassCounts
from sqlmine.columns.grouping import Grouping

LEAST_EXTRA_VARIANCE = 0.2
"""Clustering matters once it inflates the variance of a class's rate by this share."""
FIXED = 0.7
"""A group all but fixes a column whose intraclass correlation is at least this."""


@dataclass(frozen=True)
class Clustering:
    """How strongly the rows of one group share their class."""

    grouping: Grouping
    groups: int
    size: float
    """The mean size of a group, weighted by its rows."""
    correlation: float
    """The target's intraclass correlation."""
    rows: float = 0.0
    """The rows that have a group."""
    cap: float | None = None
    """An oversized group counts as this many rows, here and wherever evidence is weighed."""
    is_significant: bool = True
    columns: Mapping[str, float] = field(default_factory=dict, compare=False)
    """The intraclass correlation of each column."""

    @classmethod
    def of(cls, grouping: Grouping, counts: ClassCounts) -> Self:
        """The one test of a grouping: whether its rows share their class, beyond chance and enough to matter.

        Equal amounts share the effect of their size anyway, so they must also differ from their neighbours.
        A few groups say too little about a correlation, so among them a difference in rates is enough.
        """
        capped = counts.capped
        size = capped.mean_size
        if grouping.is_by_amounts:
            differ = capped.names_groups
        else:
            differ = capped.values_matter or (1 < counts.values < FEWEST_GROUPS and capped.differs)
        matters = capped.correlation * (size - 1) >= LEAST_EXTRA_VARIANCE
        return cls(
            grouping, counts.values, size, capped.correlation, counts.rows, counts.cap, differ and matters
        )

    @property
    def name(self) -> str:
        """The name of what the rows are grouped by."""
        return self.grouping.name

    def fixes(self, column: str) -> bool:
        """Whether a column hardly varies within the groups."""
        return self.columns.get(column, 0.0) >= FIXED

    def design_effect(self, reliance: Mapping[str, float] | None = None) -> float:
        """How many rows say as much as one independent row, about a rate or about some columns' effect.

        `reliance` weighs the columns. This is Moulton's factor: what varies within groups is not discounted.
        """
        between_groups = 1.0
        if reliance and (total := sum(reliance.values())):
            between_groups = sum(
                share * self.columns.get(name, 1.0) / total for name, share in reliance.items()
            )
        return 1 + (self.size - 1) * self.correlation * between_groups


@dataclass(frozen=True)
class RelatedRows:
    """All the groupings in which the target clusters."""

    held_out: Sequence[Clustering] = ()
    """Those that the folds keep whole: none, one, or two that cross, as sellers and buyers do."""
    nested: Sequence[Clustering] = ()
    """Any others of which new rows bring new groups."""
    known: Sequence[Clustering] = ()
    """Those whose label is learned from. They discount only the columns that describe their groups."""

    @property
    def main(self) -> Clustering | None:
        """The strongest of those that the folds keep whole."""
        return self.held_out[0] if self.held_out else None

    @property
    def clusterings(self) -> list[Clustering]:
        """All of them."""
        return [*self.held_out, *self.nested, *self.known]


def design_effect(clusterings: Sequence[Clustering], reliance: Mapping[str, float]) -> float:
    """The rows that are worth one case, for what rests on some columns. The strictest grouping decides."""
    return max((clustering.design_effect(reliance) for clustering in clusterings), default=1.0)
