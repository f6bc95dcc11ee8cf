"""Entropy, significance and ranking measures, as pure functions of counts."""

import math
from dataclasses import dataclass

import numpy as np

from sqlmine.base.arrays import Floats, Integers

TIE_DECIMALS = 9
"""Scores that agree to this many decimals are equal, whatever order they were added up in."""
TOP_SHARE = 0.1
"""The share of the rows, those with the highest risk, whose lift is reported."""
FEWEST_EXPECTED = 5
"""The fewest rows that a cell of a chi-square test should expect."""


def xlogx(counts: Floats) -> Floats:
    """Each count times its logarithm to base 2, and 0 for a count of 0."""
    return counts * np.log2(np.maximum(counts, 1e-300))


def total_entropy(counts: Floats) -> Floats:
    """The entropy in bits of each distribution along the last axis, times its total count."""
    ones = np.ones(counts.shape[-1])
    # A product with ones sums a short axis many times faster than sum() does.
    return xlogx(counts @ ones) - xlogx(counts) @ ones


def g_statistic(first: Floats, second: Floats) -> Floats:
    """The G statistic, about chi-square, of a test that two groups share a distribution (the last axis)."""
    bits = total_entropy(first + second) - total_entropy(first) - total_entropy(second)
    statistic: Floats = np.maximum(2 * math.log(2) * bits, 0)
    return statistic


def falls_below(share: float, least: float, cases: float, deviate: float) -> bool:
    """Whether a share of so many cases is under `least` by more than that many standard errors."""
    return share + 0.5 / cases < least - deviate * math.sqrt(max(least * (1 - least), 0) / cases)


def is_significant(chi_square: float, degrees_of_freedom: int, level: float) -> bool:
    """Whether chance alone gives so large a chi-square less often than `level`."""
    return degrees_of_freedom > 0 and chi_square_tail(chi_square, degrees_of_freedom) < level


def chi_square_tail(chi_square: float, degrees_of_freedom: int) -> float:
    """The chance of a larger chi-square: erfc for one degree of freedom, and a term for each further two."""
    half = chi_square / 2
    if not 0 < half < math.inf:
        return 0.0 if half > 0 else 1.0
    terms, is_odd = divmod(degrees_of_freedom, 2)
    powers = np.arange(terms) + is_odd / 2
    log_factorials = math.lgamma(1 + is_odd / 2) + np.log(np.maximum(powers, 1)).cumsum()
    series = float(np.exp(powers * math.log(half) - half - log_factorials).sum())
    return series + (math.erfc(math.sqrt(half)) if is_odd else 0.0)


def binomial_tail(most: int, trials: int, chance: float) -> float:
    """Chernoff's bound on the chance of at most that many successes."""
    share = most / trials
    chance = min(chance, 1 - 1e-12)
    if share >= chance:
        return 1.0
    divergence = (1 - share) * math.log((1 - share) / (1 - chance))
    if most:
        divergence += share * math.log(share / chance)
    return math.exp(-trials * divergence)


def distance_of_shares(counts: Floats, shares: Floats, rows: float, level: float) -> tuple[float, bool]:
    """The total variation distance of some counts from the `shares` of so many `rows`, and a test of it.

    Neighbouring cells are merged until both samples expect enough rows in each.
    """
    both = np.stack([counts, shares * rows])
    least = FEWEST_EXPECTED * both.sum() / max(both.sum(axis=1).min(), 1)
    starts = [0]
    filled = 0.0
    for end, size in enumerate(both.sum(axis=0).tolist(), 1):
        filled += size
        if filled >= least:
            starts.append(end)
            filled = 0.0
    if len(starts) < 3 or not counts.any():
        return 0.0, False
    both = np.add.reduceat(both, starts[:-1], axis=1)
    expected = np.outer(both.sum(axis=1), both.sum(axis=0)) / both.sum()
    now, then = both / both.sum(axis=1, keepdims=True)
    chi_square = float(((both - expected) ** 2 / expected).sum())
    distance = round(float(abs(now - then).sum()) / 2, 6)
    return distance, is_significant(chi_square, len(now) - 1, level)


@dataclass(frozen=True)
class Intraclass:
    """How far the rows of a group share their class: from 0 for chance to 1. Each has shape (runs,)."""

    correlation: Floats
    error: Floats
    """The correlation's standard error if it is truly 0."""
    without_largest: Floats
    """The correlation, less what the group that adds most to it does."""

    def lower_bound(self, errors: float) -> Floats:
        """The correlation without the group that adds most to it, less so many standard errors."""
        return np.clip(self.without_largest - errors * self.error, 0, 1).round(TIE_DECIMALS)


def intraclass(counts: Floats, starts: Integers) -> Intraclass:
    """A one-way analysis of variance on the class indicators, for runs of groups that begin at `starts`.

    `counts` has shape (groups, classes), and no empty group.
    """
    run = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(counts)))
    sizes = counts.sum(axis=1)
    totals = np.add.reduceat(counts, starts)
    rows = totals.sum(axis=1)
    shares = totals / rows[:, None]
    chance = (shares**2).sum(axis=1)
    # The products of the residuals of different rows: a row's own square says nothing about its group.
    row_squares = (counts * (1 - 2 * shares + chance[:, None])[run]).sum(axis=1)
    products = (((counts - sizes[:, None] * shares[run]) ** 2).sum(axis=1) - row_squares) / sizes
    most = (1 - chance) * np.add.reduceat(sizes - 1, starts)
    most = np.where(most > 1e-9, most, np.inf)
    pair_variance = np.maximum(chance - 2 * (shares**3).sum(axis=1) + chance**2, 0)
    error = np.sqrt(2 * pair_variance * np.add.reduceat(np.maximum(1 - 1 / sizes, 0), starts)) / most
    correlation = np.add.reduceat(products, starts) / most
    largest = np.maximum(np.maximum.reduceat(products, starts), 0) / most
    return Intraclass(
        np.clip(correlation + np.isfinite(most) / rows, 0, 1).round(6), error, correlation - largest
    )


def student_quantile(normal_quantile: float, freedom: int) -> float:
    """The quantile of Student's t that matches one of the normal distribution, by Fisher's expansion.

    It is a little low for under three degrees of freedom.
    """
    z = normal_quantile
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)


def student_reach(freedom: float) -> float:
    """How many standard errors a 95% interval reaches under Student's t."""
    exact = {1: 12.706, 2: 4.303, 3: 3.182}
    return exact.get(max(int(freedom), 1)) or student_quantile(1.96, int(freedom))


def auc(scores: Floats, rows: Floats) -> float | None:
    """ROC AUC, each class against the rest and weighted by its rows; None if there is only one class.

    Both arrays have shape (groups, classes). A group is rows that share their scores, such as a leaf's.
    """
    sizes = rows.sum(axis=1)
    totals = rows.sum(axis=0)
    present = np.flatnonzero(totals)
    if len(present) < 2:
        return None
    areas = [_area(scores[:, label], rows[:, label], sizes - rows[:, label]) for label in present]
    return float(np.average(areas, weights=totals[present]))


def auc_error(area: float, common: float, rest: float) -> float:
    """Hanley and McNeil's standard error, for the rows of the commonest class against the rest."""
    common, rest = max(common, 1.0), max(rest, 1.0)
    # At a perfect score the formula would give no error, however few the rows.
    shrunk = (area * min(common, rest) + 1) / (min(common, rest) + 2)
    # The covariances of two pairs that share a row.
    two_of_the_rest = shrunk / (2 - shrunk) - shrunk**2
    two_common = 2 * shrunk**2 / (1 + shrunk) - shrunk**2
    pairs = (rest - 1) * two_of_the_rest + (common - 1) * two_common
    return math.sqrt(max(shrunk * (1 - shrunk) + pairs, 0) / (common * rest))


def _area(scores: Floats, positives: Floats, negatives: Floats) -> float:
    """The area under the ROC curve of one class against the others. All arrays have shape (groups,)."""
    _, rank = np.unique(np.round(scores, TIE_DECIMALS), return_inverse=True)
    hits = np.bincount(rank, positives)
    misses = np.bincount(rank, negatives)
    return float(hits @ (misses.cumsum() - misses / 2) / (hits.sum() * misses.sum()))


def leave_one_out_auc(rows: Floats) -> float:
    """The ROC AUC of a column's levels, in which noise earns nothing. `rows` is (levels, classes)."""
    totals = rows.sum(axis=0)
    level_rows = rows.sum(axis=1, keepdims=True)
    present = np.flatnonzero(totals)
    if len(present) < 2:
        return 0.5
    sizes = np.maximum(level_rows, 1)
    votes = rows + totals / rows.sum()
    no_rows = np.zeros_like(rows)
    # For each class, first its own rows, whose scores lack their own vote, and then all other rows.
    scores = np.concatenate([(votes - 1) / sizes, votes / sizes])
    positives = np.concatenate([rows, no_rows])
    negatives = np.concatenate([no_rows, level_rows - rows])
    areas = [_area(scores[:, label], positives[:, label], negatives[:, label]) for label in present]
    area = float(np.average(areas, weights=totals[present]))
    # Left out, a row scores below the other classes' rows of its own level. In truth they tie.
    tied = (rows * (sizes - rows)).sum(axis=0) / (rows.sum() - rows.sum(axis=0))
    return round(max(area + float(tied.sum() / rows.sum()) / 2, 0.5), 6)


def in_top(share: float, scores: Floats, rows: Floats, label: int) -> float:
    """The rows of a class among the share of all rows that scores highest for it, ties pro rata."""
    _, rank = np.unique(-np.round(scores[:, label], TIE_DECIMALS), return_inverse=True)
    rows_so_far = np.concatenate([[0], np.bincount(rank, rows.sum(axis=1)).cumsum()])
    hits_so_far = np.concatenate([[0], np.bincount(rank, rows[:, label]).cumsum()])
    return float(np.interp(share * rows_so_far[-1], rows_so_far, hits_so_far))


def rising_fit(values: Floats, weights: Floats) -> Floats:
    """Isotonic regression, by pooling adjacent violators."""
    pools: list[tuple[float, float, int]] = []
    for value, weight in zip(values.tolist(), weights.tolist(), strict=True):
        mean, total, length = value, weight, 1
        while pools and pools[-1][0] > mean:
            earlier, earlier_total, earlier_length = pools.pop()
            mean = (earlier * earlier_total + mean * total) / (earlier_total + total)
            total += earlier_total
            length += earlier_length
        pools.append((mean, total, length))
    return np.repeat([mean for mean, _, _ in pools], [length for _, _, length in pools])


def block_starts(sizes: Floats, count: int) -> Integers:
    """Part neighbours into at most `count` blocks of about equal total size, and give where each begins."""
    block = ((sizes.cumsum() - sizes / 2) * count / sizes.sum()).astype(int)
    return np.flatnonzero(np.diff(block, prepend=-1))


def shares_differ(
    shares: tuple[float, float], rows: tuple[float, float], deviate: float, least: float
) -> bool:
    """Whether two shares of so many rows differ by `least`, and beyond chance, with Yates's correction."""
    if not all(rows):
        return False
    gap = abs(shares[0] - shares[1])
    pooled = float(np.average(shares, weights=rows))
    scale = 1 / rows[0] + 1 / rows[1]
    return gap >= least and gap - scale / 2 > deviate * math.sqrt(max(pooled * (1 - pooled), 0) * scale)


def log_loss(probabilities: Floats, rows: Floats) -> Floats:
    """The total log loss, in nats, of rows by class. A class that has no probability at all is left out."""
    loss: Floats = -(rows * np.log(np.where(probabilities > 0, probabilities, 1))).sum(axis=-1)
    return loss
