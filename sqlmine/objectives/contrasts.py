"""What makes a segment stand out from all the rows, as pure functions of sums."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.stats import xlogx

TINY = 1e-300
ALMOST_ALL = 1 - 1e-9


@dataclass(frozen=True)
class Contrast(ABC):
    """A way for some rows to differ from the whole: all that the search for segments knows of a target.

    Sums have the shape (..., d), and their first term is the rows' weight.
    """

    combinations: Integers
    """Shape (k, d): its sums, as combinations of those of the objective's target."""
    label: int
    """The label that it is about."""
    direction: int = 1
    """1 if it looks for rows that are high, and -1 for low ones."""
    is_broad: bool = False
    """Whether it looks for the rows that differ most surely, however little."""

    def opposite(self) -> Self:
        """The contrast that looks the other way."""
        return replace(self, direction=-self.direction)

    def beyond_zero(self, whole: Floats) -> Self | None:
        """The contrast that looks only for a loss, or the other way only for a gain.

        None unless the target is an amount with both signs, whose mean is on the other side of zero.
        """
        return None

    def level(self, sums: Floats) -> Floats:
        """The rate or mean of the rows."""
        return sums[..., 1] / np.maximum(sums[..., 0], TINY)

    def lift(self, sums: Floats, whole: Floats) -> Floats:
        """How far their level lies beyond that of the whole, in the direction that is sought."""
        return self.direction * (self.level(sums) - self.level(whole))

    def stake(self, sums: Floats, whole: Floats) -> Floats:
        """What the rows have at stake: their cases or amount beyond the average. A segment must have some."""
        return sums[..., 0] * self.lift(sums, whole)

    def nats(self, sums: Floats, whole: Floats) -> Floats:
        """The evidence that the rows lie beyond the whole, if each unit of weight is a case.

        Chance gives so much with a probability of about exp(-nats) at most.
        """
        share = sums[..., 0] / np.maximum(whole[..., 0], TINY)
        stands_out = (self.lift(sums, whole) > 0) & (share < 1)
        return np.where(stands_out, self._nats(sums, whole, np.minimum(share, ALMOST_ALL)), 0)

    def interest(self, sums: Floats, whole: Floats, nats: Floats) -> Floats:
        """How much a reader would want to know of the rows: their evidence, times their lift."""
        return nats if self.is_broad else nats * self.lift(sums, whole)

    @abstractmethod
    def _nats(self, sums: Floats, whole: Floats, share: Floats) -> Floats:
        """The evidence that rows with this share of the weight differ from the whole, either way."""


class ClassContrast(Contrast):
    """The rate of one class. The sums are the weight of all rows, and that of the class."""

    def _nats(self, sums: Floats, whole: Floats, share: Floats) -> Floats:
        """The log likelihood ratio of two rates, for these rows and for the others, against one."""
        return _log_likelihood(sums) + _log_likelihood(whole - sums) - _log_likelihood(whole)

    def interest(self, sums: Floats, whole: Floats, nats: Floats) -> Floats:
        """Their lift, times the evidence of these rows alone.

        With that of the other rows, it would favour halves of the table.
        """
        if self.is_broad:
            return nats
        weight, cases = sums[..., 0], sums[..., 1]
        average = self.level(whole)
        at_average = cases * np.log(average) + (weight - cases) * np.log1p(-average)
        return (_log_likelihood(sums) - at_average) * self.lift(sums, whole)


def _log_likelihood(sums: Floats) -> Floats:
    weight, cases = sums[..., 0], sums[..., 1]
    return math.log(2) * (xlogx(cases) + xlogx(weight - cases) - xlogx(weight))


@dataclass(frozen=True)
class AmountContrast(Contrast):
    """The mean of an amount. The sums are the weight, and the weighted amount and its square."""

    zero: float | None = None
    """The level at which the amount is zero, since it is summed as a code. None unless it has both signs."""
    is_beyond_zero: bool = False
    """Whether only a loss is at stake, or the other way only a gain."""

    def beyond_zero(self, whole: Floats) -> Self | None:
        if self.zero is None or self.direction * (self.zero - self.level(whole)) <= 0:
            return None
        return replace(self, is_beyond_zero=True)

    def stake(self, sums: Floats, whole: Floats) -> Floats:
        if self.zero is not None and self.is_beyond_zero:
            return self.direction * (sums[..., 1] - self.zero * sums[..., 0])
        return super().stake(sums, whole)

    def interest(self, sums: Floats, whole: Floats, nats: Floats) -> Floats:
        """Of a loss or a gain, its total; otherwise as for any contrast."""
        if self.is_beyond_zero:
            return self.stake(sums, whole)
        return super().interest(sums, whole, nats)

    def _nats(self, sums: Floats, whole: Floats, share: Floats) -> Floats:
        """Delyon's bound, whose variance is a third what the rows show and two thirds what any rows would.

        It holds for any distribution, so a few extreme rows make no segment.
        """
        mean = self.level(whole)

        def squares(rows: Floats) -> Floats:
            return rows[..., 2] - 2 * mean * rows[..., 1] + mean**2 * rows[..., 0]

        # The mean of all rows moves with these rows and with the others.
        shown = (1 - share) ** 2 * squares(sums) + share**2 * squares(whole - sums)
        variance = (shown + 2 * share * (1 - share) * squares(whole)) / 3
        excess = sums[..., 1] - mean * sums[..., 0]
        return np.where(variance > 0, excess**2 / np.maximum(2 * variance, 1e-9), 0)
