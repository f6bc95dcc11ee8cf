"""What makes a split good and what a leaf predicts, as pure functions of a target's sums."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from sqlmine.base.arrays import Floats, Integers

SHARP = 0.5
"""A cut is sharp if the bins around it differ by this share of what its whole sides do."""


class Criterion(ABC):
    """How sums are judged: the impurity of rows, the merit of a split, and a leaf's prediction.

    Sums have shape (..., k), as the `Target` lays them out. Floats have been multiplied by `scale`.
    """

    def scale(self, totals: Floats) -> Floats:
        """A factor for each sum, such as a class weight, from a training set's totals. Shape (k,)."""
        return np.ones(len(totals))

    @abstractmethod
    def impurity(self, sums: Floats) -> Floats:
        """The total impurity of the rows: their mean impurity times their weight."""

    def gain(self, left: Floats, right: Floats, whole: Floats) -> Floats:
        """The evidence in bits for parting two sides, whose rows together have the impurity `whole`."""
        return whole - self.impurity(left) - self.impurity(right)

    @abstractmethod
    def prediction(self, sums: Floats) -> float:
        """What a leaf with these sums, of shape (k,), predicts."""

    @abstractmethod
    def loss(self, sums: Floats) -> float:
        """The total loss of a leaf's prediction on the leaf's own rows."""

    @abstractmethod
    def orderings(self, sums: Integers, totals: Integers, run: Integers) -> Iterator[Floats]:
        """Sort keys for a nominal feature's values, such that a good subset is a cut in one of the orders.

        `sums` has a row for each value, and `totals[run]` gives the sums of each value's node.
        """

    def distance(self, sums: Floats, others: Floats) -> Floats:
        """How far the rates or means of sums of shape (n, k) are from those of others, of shape (k,)."""
        return np.array([abs(self.prediction(row) - self.prediction(others)) for row in sums])

    def between_share(self, sums: Floats, starts: Integers) -> Floats:
        """For runs of a feature's values, the share of the variance that lies between them.

        `sums` are in independent rows and unscaled, with a row for each value. The runs begin at `starts`.
        """
        return np.ones(len(starts))

    def merit(self, gain: Floats, split_information: Floats) -> Floats:
        """How good each split is, in shape (nodes, features).

        A node takes the split of highest merit, if that is above zero.
        """
        return gain

    def cut_scores(self, sides: Integers, flanks: Integers, scale: Floats) -> Integers | None:
        """The `CutRange.scores` by which to move a cut between bins to an exact value; None to leave it.

        `sides` has the sums below and above the cut, and `flanks` those of a few bins on each side.
        """
        return None
