"""From a split of the codes seen at a node to a route for every code."""

import numpy as np

from sqlmine.learn.search import Split
from sqlmine.table.bins import FINE_STEPS, BinnedCoding
from sqlmine.table.codes import MISSING, Coding, ExactCoding, NominalCoding
from sqlmine.table.counts import Floats
from sqlmine.table.frontier import Band
from sqlmine.table.routes import NO_CUT, Route

SCORE_STEPS = 64
"""Scores are whole 64ths of a bit, so that the database adds them up exactly."""


def route_of(split: Split, coding: Coding) -> Route:
    """What the node has not seen, NULL or a value, takes the largest branch.

    A cut on a binned feature is provisional until it is sharpened within its `band_of`.
    """
    branch_of = dict(zip(split.codes.tolist(), split.branches.tolist(), strict=True))
    largest = int(split.branch_units().sum(axis=1).argmax())
    missing = branch_of.pop(MISSING, None)
    if isinstance(coding, NominalCoding):
        # Rare values are not listed, so wherever they go, unseen values go too.
        otherwise = branch_of.get(coding.rare, largest)
        listed = {code: branch for code, branch in branch_of.items() if branch != otherwise}
        return Route(split.feature, largest if missing is None else missing, otherwise, listed=listed)
    if (sides := _codes_beside_cut(split)) is None:
        assert missing is not None
        return Route(split.feature, missing, 1 - missing)
    cut = coding.between(*sides) if isinstance(coding, ExactCoding) else NO_CUT
    return Route(split.feature, largest if missing is None else missing, 1, cut)


def band_of(split: Split, coding: Coding, weights: Floats, fewest: float) -> Band | None:
    """For a cut between bins, the two bins beside it.

    Each row in them scores the log of how much likelier its class is below the cut than above.
    The cut that takes the highest sum is the likeliest, and is exact where the classes part cleanly.
    """
    if not isinstance(coding, BinnedCoding) or (sides := _codes_beside_cut(split)) is None:
        return None
    low, high = sides
    units = split.branch_units()
    smoothed = units * weights + 0.5
    below, above = smoothed / smoothed.sum(axis=1, keepdims=True)
    scores = np.round(SCORE_STEPS * weights / weights.max() * np.log2(below / above))

    in_low, in_high = (int(split.units[split.codes == code].sum()) for code in sides)
    size_below, size_above = (int(size) for size in units.sum(axis=1))
    needed = int(np.ceil(fewest))
    least, most = needed - (size_below - in_low), in_low + min(in_high, size_above - needed)
    return Band(
        split.feature, low * FINE_STEPS, (high + 1) * FINE_STEPS - 1, scores.astype(int).tolist(), least, most
    )


def _codes_beside_cut(split: Split) -> tuple[int, int] | None:
    """The last code below the cut and the first above it; None if the split only parts NULL from the rest."""
    present = split.codes != MISSING
    below, above = (split.codes[present & (split.branches == branch)] for branch in (0, 1))
    return (int(below.max()), int(above.min())) if len(below) and len(above) else None
