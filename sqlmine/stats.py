"""Entropy, significance and ranking measures, as pure functions of counts."""

import math
from statistics import NormalDist

import numpy as np

from sqlmine.arrays import Floats

TIE_DECIMALS = 9
"""Scores that agree to this many decimals are equal, whatever order they were added up in."""


def xlogx(counts: Floats) -> Floats:
    return counts * np.log2(np.maximum(counts, 1e-300))


def total_entropy(counts: Floats) -> Floats:
    """The entropy in bits of each distribution along the last axis, times its total count."""
    ones = np.ones(counts.shape[-1])
    # A product with ones sums a short axis many times faster than sum() does.
    return xlogx(counts @ ones) - xlogx(counts) @ ones


def is_significant(gain_bits: float, degrees_of_freedom: int, level: float) -> bool:
    """The G-test on a total information gain, with Wilson and Hilferty's approximation of chi-square."""
    if degrees_of_freedom <= 0:
        return False
    variance = 2 / (9 * degrees_of_freedom)
    chi_square = degrees_of_freedom * (1 - variance - NormalDist().inv_cdf(level) * math.sqrt(variance)) ** 3
    return gain_bits > chi_square / (2 * math.log(2))


def auc(scores: Floats, rows: Floats) -> float | None:
    """ROC AUC, each class against the rest and weighted by its rows; None if there is only one class.

    Both arrays have shape (groups, classes). A group is rows that share their scores, such as a leaf's.
    """
    sizes, totals = rows.sum(axis=1), rows.sum(axis=0)
    present = np.flatnonzero(totals)
    if len(present) < 2:
        return None
    areas = []
    for label in present:
        _, rank = np.unique(np.round(scores[:, label], TIE_DECIMALS), return_inverse=True)
        own, others = np.bincount(rank, rows[:, label]), np.bincount(rank, sizes - rows[:, label])
        areas.append(own @ (others.cumsum() - others / 2) / (own.sum() * others.sum()))
    return float(np.average(areas, weights=totals[present]))


def in_top(share: float, scores: Floats, rows: Floats, label: int) -> float:
    """The rows of a class among the share of all rows that scores highest for it, ties pro rata."""
    _, rank = np.unique(-np.round(scores[:, label], TIE_DECIMALS), return_inverse=True)
    sizes, own = (
        np.concatenate([[0], np.bincount(rank, one).cumsum()]) for one in (rows.sum(axis=1), rows[:, label])
    )
    return float(np.interp(share * sizes[-1], sizes, own))
