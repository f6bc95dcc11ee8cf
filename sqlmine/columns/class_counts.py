"""The classes of the rows that share a value, and what they say about the column. Pure NumPy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.significance import ASSOCIATION_STANDARD_ERRORS, CLASS_RATES_LEVEL
from sqlmine.base.stats import (
    FEWEST_EXPECTED,
    Intraclass,
    block_starts,
    intraclass,
    is_significant,
    leave_one_out_auc,
)

FEWEST_GROUPS = 20
"""With fewer groups than this, holding some out would say little."""
SURE_ROWS = 20
"""In a comparison of neighbours, no value weighs more than one with this many rows."""
COARSE_BLOCKS = 8
"""An effect of order that is too weak to show in single values is sought in this many ranges."""


@dataclass(frozen=True)
class ClassCounts:
    """The rows of each class, for each value of a column or of another grouping."""

    counts: Floats
    """Shape (values, classes). The values ascend. Of very many, these are runs at even steps."""
    keys: Integers
    """Shape (values,). Each value's rank, or the value itself if it is a step along an axis."""
    stride: int = 1
    """One value in this many is here."""

    @cached_property
    def sizes(self) -> Floats:
        """The rows of each value."""
        sizes: Floats = self.counts.sum(axis=1)
        return sizes

    @property
    def values(self) -> int:
        """The number of values, including those that the stride skips."""
        return len(self.counts) * self.stride

    @property
    def rows(self) -> float:
        """The number of rows, scaled up for the values that the stride skips."""
        return float(self.sizes.sum()) * self.stride

    @property
    def mean_size(self) -> float:
        """The size of the average row's group."""
        return float(self.sizes @ self.sizes / max(self.sizes.sum(), 1))

    @cached_property
    def cap(self) -> float | None:
        """The rows that an oversized group counts as, or None if there is none.

        No group may have more than a twentieth of the evidence, or, of few groups, twice an even share.
        """
        share = max(1 / FEWEST_GROUPS, 2 / max(len(self.sizes), 1))
        cap = largest = float(self.sizes.max(initial=0))

        def allowed_size(cap: float) -> float:
            return share * self.stride * float(np.minimum(self.sizes, cap).sum())

        while (allowed := allowed_size(cap)) < 0.99 * cap:
            cap = allowed
        return float(np.ceil(cap)) if np.ceil(cap) < largest else None

    @cached_property
    def capped(self) -> Self:
        """The counts with each oversized group scaled down to `cap` rows."""
        return self.scaled(np.minimum(1, self.cap / self.sizes)[:, None]) if self.cap else self

    def scaled(self, factor: float | Floats) -> Self:
        """The counts multiplied by one factor, or by one for each value."""
        return type(self)(self.counts * factor, self.keys, self.stride)

    def blocks(self, count: int) -> Self:
        """Neighbours merged into at most that many blocks of about equal rows, each with its last key."""
        starts = block_starts(self.sizes, count)
        return type(self)(np.add.reduceat(self.counts, starts), np.maximum.reduceat(self.keys, starts))

    @cached_property
    def _intraclass(self) -> Intraclass:
        return intraclass(self.counts, np.zeros(1, np.int64))

    @property
    def correlation(self) -> float:
        """The intraclass correlation of the classes.

        It is 0 if the rows of a value agree on their class as often as any two rows, and 1 if they always do.
        """
        return float(self._intraclass.correlation[0]) if len(self.counts) else 0.0

    @property
    def values_matter(self) -> bool:
        """Whether the rows of a value agree on their class more often than chance explains."""
        return len(self.counts) > 1 and bool(self._intraclass.lower_bound(ASSOCIATION_STANDARD_ERRORS)[0] > 0)

    @property
    def differs(self) -> bool:
        """Whether the class rates differ between the values, by Pearson's test.

        It suits a few large groups, of which one alone may stand out.
        """
        expected = np.outer(self.sizes, self.counts.sum(axis=0)) / self.sizes.sum()
        squares = (self.counts - expected) ** 2 / np.maximum(expected, FEWEST_EXPECTED)
        freedom = (len(self.counts) - 1) * (int(self.counts.any(axis=0).sum()) - 1)
        return is_significant(float(squares.sum()), freedom, CLASS_RATES_LEVEL)

    @property
    def order_matters(self) -> bool:
        """Whether the class depends on single values, or on coarse ranges of them."""
        return len(self.counts) > 1 and (self.values_matter or self.blocks(COARSE_BLOCKS).values_matter)

    @property
    def names_groups(self) -> bool:
        """Whether the values matter, while neighbouring ones are hardly more alike than distant ones."""
        values = len(self.counts)
        if values < 3 or not self.values_matter:
            return False
        # Rates that only ever rise have a neighbour correlation of at least (v - 2) / (2v - 2).
        is_alike = self.neighbour_correlation >= (values - 2) / (3 * (values - 1))
        return not is_alike and self._spreads[0] > ASSOCIATION_STANDARD_ERRORS * float(
            self._intraclass.error[0]
        )

    @property
    def neighbour_correlation(self) -> float:
        """How alike the class rates of neighbours are: about 1 if they change smoothly, 0 if they jump."""
        local, overall = self._spreads
        return round(1 - local / overall, 6) if overall > 0 else 1.0

    @property
    def local_correlation(self) -> float:
        """The part of `correlation` that a value does not share with its neighbours."""
        return max(self._spreads[0], 0.0)

    @property
    def list_margin(self) -> float:
        """The share of the target's variance that single values explain beyond ranges of them.

        It is the squared error saved by parting each value from the next, less what chance saves. Every row
        counts, so jumps among a few rare values add little.
        """
        rows = self.sizes.sum()
        mean = self.counts.sum(axis=0) / rows
        variance = 1 - float(mean @ mean)
        if variance <= 0:
            return 0.0
        steps = (np.diff(self.counts / self.sizes[:, None], axis=0) ** 2).sum(axis=1)
        saved = steps / (1 / self.sizes[1:] + 1 / self.sizes[:-1]) / variance
        return float((saved - 1).sum() / rows)

    @cached_property
    def _spreads(self) -> tuple[float, float]:
        """The intraclass correlation as neighbouring values show it, and as all pairs of values do."""
        rates = self.counts / self.sizes[:, None]
        weights = np.minimum(self.sizes, SURE_ROWS)
        mean = np.average(rates, axis=0, weights=weights)
        chance = 1 / self.sizes
        variance = 1 - float(mean @ mean)
        if len(rates) < 2 or variance <= 0:
            return 0.0, 0.0

        def spread(distances: Floats, chance: Floats, weights: Floats) -> float:
            room = float(weights @ (1 - chance))
            return float(weights @ (distances / variance - chance)) / room if room > 0 else 0.0

        pairs = 1 / (1 / weights[1:] + 1 / weights[:-1])
        steps = (np.diff(rates, axis=0) ** 2).sum(axis=1) / 2
        distances = ((rates - mean) ** 2).sum(axis=1) * len(rates) / (len(rates) - 1)
        return spread(steps, (chance[1:] + chance[:-1]) / 2, pairs), spread(distances, chance, weights)

    @property
    def separates_classes(self) -> bool:
        """Whether each class has a range of values to itself, as in a table numbered class by class."""
        classes = self.counts.any(axis=0).sum()
        mixed_values = ((self.counts > 0).sum(axis=1) > 1).sum()
        changes_of_class = np.count_nonzero(np.diff(self.counts.argmax(axis=1)))
        return bool(max(mixed_values, changes_of_class) < classes)

    @property
    def auc(self) -> float:
        """The ROC AUC of looking a row's class up among the other rows of its value."""
        return gives_away(self.counts)


def gives_away(counts: Floats, design_effect: float = 1.0) -> float:
    """How far a column's levels tell the class of a case that they have not seen, as a ROC AUC.

    `counts` has the rows by level and class. The class may be the target's, a period or a cutoff. A level
    that has only one case, however many rows that is, tells nothing.
    """
    return leave_one_out_auc(counts / design_effect)
