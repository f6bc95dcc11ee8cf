"""What makes a split good and what a leaf predicts, as pure functions of a target's sums."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.significance import BEYOND_DOUBT_BITS

SHARP = 0.5
"""A cut is sharp if the bins around it differ by this share of what its whole sides do."""


class Criterion(ABC):
    """How sums are judged: the impurity of rows, the merit of a split, and a leaf's prediction.

    Sums have shape (..., k), as the `Target` lays them out. Floats have been multiplied by `scale`.
    """

    fewest_rows: ClassVar[int] = 1
    """The fewest rows that a leaf needs, unless the user says otherwise."""
    skill_given_up: ClassVar[float] = 0.05
    """The share of the best model's skill that a smaller one may lose, times the share of the loss that the
    best one leaves. So a weak model gives up the most, and one that could be exact gives up nothing."""
    skill_for_one_term: ClassVar[float] = 0.005
    """In the same unit, the most that is given up to save a single term."""

    def scale(self, totals: Floats) -> Floats:
        """A factor for each sum, such as a class weight, from a training set's totals. Shape (k,)."""
        return np.ones(len(totals))

    @abstractmethod
    def weight(self, sums: Floats) -> Floats:
        """The weight of the rows."""

    @abstractmethod
    def impurity(self, sums: Floats) -> Floats:
        """The total impurity of the rows: their mean impurity times their weight."""

    def gain(self, left: Floats, right: Floats, whole: Floats) -> Floats:
        """The evidence in bits for parting two sides, whose rows together have the impurity `whole`."""
        return whole - self.impurity(left) - self.impurity(right)

    def worth(self, sides: Floats, bits: float) -> float:
        """The impurity that a split should remove from new rows, if so many bits of its gain are no chance.

        `sides` has the sums of its branches. Here impurity is itself in bits.
        """
        return bits

    @abstractmethod
    def prediction(self, sums: Floats) -> float:
        """What a leaf with these sums, of shape (k,), predicts."""

    @abstractmethod
    def loss(self, sums: Floats) -> float:
        """The total loss of a leaf's prediction on the leaf's own rows."""

    @abstractmethod
    def estimates(self, sums: Floats) -> Floats:
        """The rates of the classes, or the mean. Unscaled sums of shape (n, k) give the shape (n, d)."""

    def bounded(self, estimates: Floats, least: Floats) -> Floats:
        """Estimates of shape (..., d) as they can be: rates are at least `least`, and add up to 1."""
        return estimates

    @abstractmethod
    def held_out_loss(self, estimates: Floats, sums: Floats) -> Floats:
        """The total loss of estimates of shape (..., d), on rows whose unscaled sums have shape (..., k)."""

    @abstractmethod
    def log_likelihood_ratio(self, baseline_loss: float, loss: float, rows: float) -> float:
        """How much likelier so many rows are under one `held_out_loss` than under the baseline's, in nats."""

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

    def differ(self, sides: Floats) -> bool:
        """Whether two sets of rows, whose sums have shape (2, k), differ beyond doubt."""
        return bool(self.gain(sides[0], sides[1], self.impurity(sides.sum(axis=0))) > BEYOND_DOUBT_BITS)

    def cut_scores(self, sides: Integers, flanks: Integers, scale: Floats) -> Integers | None:
        """The `CutRange.scores` by which to move a cut between bins to an exact value; None to leave it.

        `sides` has the sums below and above the cut, and `flanks` those of a few bins on each side.
        """
        return None
