"""From a split of the codes seen at a node to a route for every code."""

import math
from functools import cached_property

import numpy as np

from sqlmine.learn.placement import Placement
from sqlmine.learn.search import Split
from sqlmine.table.codes import MISSING, Coding, ExactCoding, NominalCoding, OrderedCoding
from sqlmine.table.counts import Floats, Integers
from sqlmine.table.frontier import Band
from sqlmine.table.routes import Route

SCORE_STEPS = 64
"""Scores are whole 64ths of a bit, so that the database adds them up exactly."""
FLANK_BINS = 3
SHARP = 0.5
"""A cut is sharp if the bins around it differ by this share of what its whole sides do."""


class Router:
    def __init__(self, split: Split, coding: Coding, placement: Placement | None) -> None:
        self._split, self._coding, self._placement = split, coding, placement
        self._units = split.branch_units()

    def route(self, sharpened: int | None = None) -> Route:
        """What the node has not seen, NULL or a value, takes the largest branch.

        `sharpened` is the cut that was found within the `band`, if there is one.
        """
        split, coding = self._split, self._coding
        branch_of = dict(zip(split.codes.tolist(), split.branches.tolist(), strict=True))
        largest = int(self._units.sum(axis=1).argmax())
        missing = branch_of.pop(MISSING, largest)
        if isinstance(coding, NominalCoding):
            # Rare values are not listed, so wherever they go, unseen values go too.
            otherwise = branch_of.get(coding.rare, largest)
            listed = {code: branch for code, branch in branch_of.items() if branch != otherwise}
            return Route(split.feature, missing, otherwise, listed=listed)
        if self._beside_cut is None:
            return Route(split.feature, missing, 1 - missing)
        if self._placement:
            return self._on_scale(self._placement, self._beside_cut, missing, sharpened)
        if isinstance(coding, ExactCoding):
            return Route(split.feature, missing, 1, coding.between(*self._beside_cut))
        assert isinstance(coding, OrderedCoding)
        return Route(split.feature, missing, 1, sharpened or coding.cut_at(coding.tops[self._beside_cut[0]]))

    def band(self, worth: Floats, fewest: float) -> Band | None:
        """For a sharp cut between bins, the two bins beside it.

        Each row in them scores the log of how much likelier its class is below the cut than above.
        The cut that takes the highest sum is the likeliest, and is exact where the classes part cleanly.
        """
        split, steps, sides = self._split, self._coding.steps, self._beside_cut
        if steps == 1 or sides is None or min(sides) <= self._coding.looked_up:
            return None
        if (self._placement and not self._placement.cuts_anywhere) or not self._is_sharp():
            return None
        smoothed = self._units * worth + 0.5
        below, above = smoothed / smoothed.sum(axis=1, keepdims=True)
        scores = np.round(SCORE_STEPS * worth / worth.max() * np.log2(below / above))

        in_low, in_high = (int(split.units[split.codes == code].sum()) for code in sides)
        size_below, size_above = (int(size) for size in self._units.sum(axis=1))
        needed = math.ceil(fewest)
        least, most = needed - (size_below - in_low), in_low + min(in_high, size_above - needed)
        low, high = sides[0] * steps, (sides[1] + 1) * steps - 1
        if self._placement:
            # The cut must not pass a term that lies inside one of the bins.
            terms = map(self._placement.coding.cut_at, self._placement.points[1:])
            low = max([low, *(cut for cut in terms if cut < (sides[0] + 1) * steps)])
        return Band(split.feature, low, high, scores.astype(int).tolist(), least, most)

    def _is_sharp(self) -> bool:
        """Whether the class mix jumps at the cut. Where it only drifts, no place in a bin is much better."""
        split = self._split
        below, above = (split.units[(split.codes != MISSING) & (split.branches == side)] for side in (0, 1))
        flanks = below[-1 - FLANK_BINS : -1].sum(axis=0), above[1 : 1 + FLANK_BINS].sum(axis=0)
        return not all(map(np.any, flanks)) or _contrast(*flanks) >= SHARP * _contrast(*self._units)

    @cached_property
    def _beside_cut(self) -> tuple[int, int] | None:
        """The last code below the cut and the first above it; None if the split only sets NULL apart."""
        split = self._split
        below, above = (split.codes[(split.codes != MISSING) & (split.branches == side)] for side in (0, 1))
        return (int(below[-1]), int(above[0])) if len(below) and len(above) else None

    def _on_scale(
        self, placement: Placement, sides: tuple[int, int], missing: int, sharpened: int | None
    ) -> Route:
        coding, points = placement.coding, placement.points[1:].tolist()
        if sharpened:
            cut, threshold, above = sharpened, None, [coding.cut_at(point) > sharpened for point in points]
        else:
            threshold = placement.threshold(*placement.positions(np.array(sides)))
            cut, above = coding.cut_at(threshold), [point > threshold for point in points]
        return Route(self._split.feature, missing, 1, cut, dict(enumerate(map(int, above), 1)), threshold)


def _contrast(first: Integers, second: Integers) -> float:
    return float(abs(first / first.sum() - second / second.sum()).sum())
