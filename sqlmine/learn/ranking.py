"""How well scores put rows in order. Rows come in groups that share a score, such as a tree's leaves."""

import numpy as np

from sqlmine.table.counts import Floats

TIE_DECIMALS = 9


def auc(scores: Floats, rows: Floats) -> float | None:
    """ROC AUC, each class against the rest and weighted by its rows. Both arrays are by group and class.

    None if the rows are all of one class.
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
