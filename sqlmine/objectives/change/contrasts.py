"""What makes a segment's change, or an arm's effect in it, differ from that of the other rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.objectives.contrasts import TINY, Contrast

NEARLY_ALL = 0.9
"""A segment has at most this share of the rows. More would only restate the whole change."""
MOST_ROWS = 0.75
"""And a segment of an experiment at most this share."""
STILL = 1 / 3
"""A segment stood still if it moved less than this share of what the other rows did."""
MOVED_LESS, FELL = 0.8, 0.98
"""The preference for a segment that moved less than the other rows, and for one that made way for them."""


class PeriodEvents(NamedTuple):
    """The events of some rows in two periods, and their exposure in each."""

    before: Floats
    after: Floats
    exposed_before: Floats
    exposed_after: Floats

    @classmethod
    def of(cls, terms: Sequence[Floats] | Floats) -> Self:
        """From the four sums; or from the first two, if both periods are equally exposed."""
        before, after, *exposure = terms
        return cls(before, after, *(exposure or [before + after] * 2))

    @property
    def drift(self) -> Floats:
        """The logarithm of the factor by which their rate moved, with half an event added."""
        exposed_before, exposed_after = self.exposed_before + 1e-9, self.exposed_after + 1e-9
        prior = 0.5 / (exposed_before + exposed_after)
        logarithm: Floats = np.log(
            (self.after / exposed_after + prior) / (self.before / exposed_before + prior)
        )
        return logarithm

    def lead_over(self, others: "PeriodEvents") -> Floats:
        """Positive if their rate moved by a greater factor than that of others, and negative for a lesser."""
        rise = self.after * self.exposed_before * others.before * others.exposed_after
        return rise - self.before * self.exposed_after * others.after * others.exposed_before


def shift_nats(rows: PeriodEvents, others: PeriodEvents) -> Floats:
    """The log likelihood ratio of two groups' rates having moved by different factors, against one."""
    groups = np.array(np.broadcast_arrays(np.array(rows), np.array(others)))
    before, after, exposed_before, exposed_after = np.moveaxis(groups, 1, 0)
    exposure = exposed_before + exposed_after + TINY
    # Mantel and Haenszel's estimate of the one factor.
    rises, falls = (
        (after * exposed_before / exposure).sum(axis=0),
        (before * exposed_after / exposure).sum(axis=0),
    )
    expected_before, expected_after = falls * exposed_before, rises * exposed_after
    scale = (before + after) / (expected_before + expected_after + TINY)
    is_compared = (expected_before > 0) & (expected_after > 0)
    with np.errstate(all="ignore"):
        nats = sum(
            np.where(is_compared & (events > 0), events * np.log(events / (expected * scale)), 0)
            for events, expected in ((before, expected_before), (after, expected_after))
        )
    total: Floats = np.maximum(np.sum(nats, axis=0), 0)
    return total


@dataclass(frozen=True)
class ShiftContrast(Contrast):
    """The factor by which the rate of some events moved between two periods.

    The sums are the rows, the events before and after, and any exposure before and after.
    """

    steps: Floats = field(kw_only=True)
    """What one step of each sum is worth."""
    has_exposure: bool = field(kw_only=True)

    def _events(self, sums: Floats) -> PeriodEvents:
        _, *terms = np.moveaxis(np.maximum(sums * self.steps, 0), -1, 0)
        return PeriodEvents.of(terms[: 4 if self.has_exposure else 2])

    def level(self, sums: Floats) -> Floats:
        return self._events(sums).drift

    def stake(self, sums: Floats, whole: Floats) -> Floats:
        """Positive only for rows that moved. Any segment has as much evidence as the rows outside it."""
        share = sums[..., 0] / whole[..., 0]
        move, others_move = self._moves(sums, whole)
        trails = (share > 1 / 2) & (move * others_move > 0)
        has_moved = abs(move) > np.where(trails, 1, STILL) * abs(others_move)
        return np.where(has_moved & (share <= NEARLY_ALL), self.lift(sums, whole), 0)

    def preference(self, sums: Floats, whole: Floats) -> Floats:
        """Up to 1, for the rows that moved more than the others; or that rose about as far as they fell."""
        move, others_move = self._moves(sums, whole)
        is_exchange = (
            (move * others_move < 0) & (abs(move) < 2 * abs(others_move)) & (abs(others_move) < 2 * abs(move))
        )
        return np.where(
            is_exchange, np.where(move > 0, 1, FELL), np.where(abs(move) < abs(others_move), MOVED_LESS, 1)
        )

    def _moves(self, sums: Floats, whole: Floats) -> tuple[Floats, Floats]:
        """How far the rows moved, and how far the others did."""
        return self.level(sums), self.level(whole - sums)

    def interest(self, sums: Floats, whole: Floats, nats: Floats) -> Floats:
        """Their evidence, which is greatest for just the rows that changed."""
        return self.preference(sums, whole) * nats

    def _nats(self, sums: Floats, whole: Floats, share: Floats) -> Floats:
        return shift_nats(self._events(sums), self._events(whole - sums))


class MixContrast(ShiftContrast):
    """A shift in the size of some rows, as far as it moves a ratio. Its parts are two further sums."""

    def _moves(self, sums: Floats, whole: Floats) -> tuple[Floats, Floats]:
        """Only shares count."""
        level = self.level(whole)
        return self.level(sums) - level, self.level(whole - sums) - level

    def interest(self, sums: Floats, whole: Floats, nats: Floats) -> Floats:
        """How far the shift in their share moves the ratio."""
        others = whole - sums
        *_, numerator, size = np.moveaxis(sums, -1, 0)
        *_, other_numerator, other_size = np.moveaxis(others, -1, 0)
        share = size / (size + other_size)
        ratio, other_ratio = numerator / np.maximum(size, 1), other_numerator / np.maximum(other_size, 1)
        # The shift in a share, from that in its log odds.
        shift = 4 * share * (1 - share) * np.tanh((self.level(sums) - self.level(others)) / 4)
        moved: Floats = abs(shift * (ratio - other_ratio))
        return self.preference(sums, whole) * moved


@dataclass(frozen=True)
class EffectContrast(Contrast):
    """The difference that an arm makes to a mean or ratio, beyond what it makes in all rows.

    The sums are the rows; in the control and in the arm, the rows' share of its denominator; the same for
    what they add to its metric beyond their share; and the squares of that.
    """

    steps: Floats = field(kw_only=True)
    """What one step of each sum is worth."""

    def level(self, sums: Floats) -> Floats:
        _, control_share, arm_share, control, arm, _ = np.moveaxis(sums * self.steps, -1, 0)
        is_compared = (control_share > 0) & (arm_share > 0)
        with np.errstate(all="ignore"):
            return np.where(is_compared, arm / arm_share - control / control_share, 0)

    def stake(self, sums: Floats, whole: Floats) -> Floats:
        """Positive unless they are most of the rows. The others are then the exception to name."""
        return np.where(sums[..., 0] <= MOST_ROWS * whole[..., 0], self.lift(sums, whole), 0)

    def interest(self, sums: Floats, whole: Floats, nats: Floats) -> Floats:
        return nats

    def _nats(self, sums: Floats, whole: Floats, share: Floats) -> Floats:
        """Half a squared z. No rows count as steadier than all, or the search would prefer steady ones."""
        others = whole - sums

        *_, all_squares = np.moveaxis(whole * self.steps, -1, 0)

        def variance(rows: Floats) -> Floats:
            _, control_share, arm_share, _, _, squares = np.moveaxis(rows * self.steps, -1, 0)
            shares = np.maximum([control_share, arm_share], 1e-12)
            total: Floats = np.maximum(squares / shares.mean(axis=0), all_squares) * (1 / shares).mean(axis=0)
            return total

        nats: Floats = (self.level(sums) - self.level(others)) ** 2 / (
            2 * (variance(sums) + variance(others)) + TINY
        )
        return nats
