"""Whether two groups of rows changed in different ways, as chi-square statistics. Pure NumPy.

Moments have shape (..., 2, 4, 3). For each period, the first row has the weighted sums of 1, the numerator
and the denominator. The other three have the sums of their products, under the squares of the weights.
A weight is below 1 where a sample has more than its share of such rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats, Mask
from sqlmine.base.stats import g_statistic, is_significant

ONE, NUMERATOR, DENOMINATOR = range(3)
PRIOR_ROWS = 4
"""A group's variance is estimated as if it also had this many rows of the whole table."""
TINY = 1e-300
UNCLIPPED_COST, UNCLIPPED_LEVEL_SHARE = 4.0, 0.2
"""Looking at unclipped amounts is a further search. It costs this chi-square, or this share of a level."""


def products(moments: Floats) -> Floats:
    """The sums of the products of 1, the numerator and the denominator, as matrices of shape (..., 3, 3)."""
    return moments[..., 1:, :]


class Views(NamedTuple):
    """The moments of some rows, with the extreme amounts clipped and then, if there are any, without that.

    Clipping lets a change in the usual rows show beside the noise of extreme ones, but hides any in those.
    """

    moments: tuple[Floats, ...]
    is_extreme: Mask
    """Shape (...). Whether most of the rows are extreme."""


@dataclass(frozen=True)
class Rates:
    """A ratio of two sums in each period, and how sure it is. All have shape (..., 2)."""

    values: Floats
    row_variances: Floats
    rows: Floats

    @property
    def variances(self) -> Floats:
        """The variance of the ratio in each period."""
        return self.row_variances / np.maximum(self.rows, TINY)


def _with_pooled_floor(*groups: Rates) -> list[Rates]:
    """Raise the groups' variances, so that none counts as steadier than all together.

    Otherwise the search would prefer a steady part of a segment.

    A group of small amounts may be steadier in proportion.
    """
    rows = np.array([group.rows for group in groups])
    shares = rows / np.maximum(rows.sum(axis=0), TINY)
    pooled = (shares * np.where(rows > 0, [group.row_variances for group in groups], 0)).sum(axis=0)
    mean_square = (shares * np.square([group.values for group in groups])).sum(axis=0)

    def floored(group: Rates) -> Rates:
        floor = pooled * np.minimum(group.values**2 / (mean_square + TINY), 1)
        return replace(group, row_variances=np.maximum(group.row_variances, floor))

    return [floored(group) for group in groups]


@dataclass(frozen=True)
class ChangeEvidence:
    """Tests and measures of a change between two periods, from one view of the rows' moments."""

    whole: Floats
    """The moments of all the rows."""
    is_ratio: bool
    counts_rows: bool = True
    """Whether a change in the number of rows is evidence too."""

    def of(self, group: Floats, other: Floats) -> Floats:
        """The chi-square for two groups having changed in different ways.

        They may differ in how their size changed, and in how their metric for each row did.
        """
        return self._size_shift(group, other) + self._rate_shift(group, other, NUMERATOR, DENOMINATOR)

    def is_about_size(self, group: Floats, other: Floats) -> bool:
        """Whether most of the evidence for two groups lies in how their size changed."""
        return bool(self._size_shift(group, other) > self._rate_shift(group, other, NUMERATOR, DENOMINATOR))

    def _size_shift(self, group: Floats, other: Floats) -> Floats:
        """The chi-square for two groups having changed their size in different ways."""
        shift = _share_shift(group, other) if self.counts_rows else np.zeros(group.shape[:-3])
        if self.is_ratio:
            # A shift in size moves a ratio only as far as the groups' own ratios differ.
            shift = shift + self._rate_shift(group, other, DENOMINATOR, ONE)
            gap = self._level_gap(group, other)
            shift = shift * gap / (shift + gap + TINY)
        return shift

    def has_changed(self, design_effect: float, level: float) -> bool:
        """Whether the metric of all the rows changed by more than chance."""
        rates = self._rates(self.whole, NUMERATOR, DENOMINATOR)
        before, after = self.whole[:, ONE, ONE]
        per_row = float(np.diff(rates.values)[0] ** 2 / rates.variances.sum())
        in_rows = float((after - before) ** 2 / (after + before))
        if self.is_ratio or not self.counts_rows:
            parts = [per_row]
        elif per_row > 1e-6:
            parts = [in_rows, per_row]
        else:
            # A count is 1 for each row, so only its rows can change.
            parts = [in_rows]
        return is_significant(sum(parts) / design_effect, len(parts), level)

    def contribution(self, moments: Floats) -> Floats:
        """What a group contributes to the change of all the rows."""
        totals = moments[..., ONE, NUMERATOR]
        if self.is_ratio:
            numerators, denominators = self.whole[:, ONE, NUMERATOR], self.whole[:, ONE, DENOMINATOR]
            mean_ratio = (numerators / denominators).mean()
            totals = (totals - mean_ratio * moments[..., ONE, DENOMINATOR]) / denominators
        return totals[..., 1] - totals[..., 0]

    def change(self) -> float:
        """The change in the metric of all the rows."""
        totals = self.whole[:, ONE, NUMERATOR]
        before, after = totals / self.whole[:, ONE, DENOMINATOR] if self.is_ratio else totals
        return float(after - before)

    def stake(self, group: Floats, other: Floats) -> Floats:
        """How much of the change a difference between two groups can explain.

        That is the smaller group's contribution, or how far that is from its share of the change. The larger
        group holds most of any change, whatever parts the two.
        """
        rows, other_rows = (side[..., ONE, ONE].sum(axis=-1) for side in (group, other))
        contribution = np.where(rows <= other_rows, self.contribution(group), self.contribution(other))
        share = np.minimum(rows, other_rows) / self.whole[:, ONE, ONE].sum()
        stakes: Floats = np.maximum(abs(contribution), abs(contribution - share * self.change()))
        return stakes

    def own_change(self, moments: Floats, *, in_size: bool) -> Floats:
        """From 0 to 1, how far a group's size or its metric moved."""
        if in_size:
            totals = moments[..., ONE, DENOMINATOR if self.is_ratio else ONE]
        elif self.is_ratio:
            totals = self._rates(moments, NUMERATOR, DENOMINATOR).values
        else:
            totals = moments[..., ONE, NUMERATOR]
        moved: Floats = abs(totals[..., 1] - totals[..., 0]) / (abs(totals).sum(axis=-1) + TINY)
        return moved

    def _rate_shift(self, group: Floats, other: Floats, numerator: int, denominator: int) -> Floats:
        """The chi-square for a ratio having moved in different ways in two groups.

        Groups that moved by the same amount, or by the same factor, moved alike.
        """
        with np.errstate(all="ignore"):
            rates, other_rates = _with_pooled_floor(
                self._rates(group, numerator, denominator), self._rates(other, numerator, denominator)
            )
            gap = np.diff(rates.values - other_rates.values)[..., 0]
            by_amount = gap**2 / (rates.variances + other_rates.variances).sum(axis=-1)
            cross = np.diff(rates.values * other_rates.values[..., ::-1])[..., 0]
            error = (
                rates.variances * other_rates.values[..., ::-1] ** 2
                + other_rates.variances * rates.values[..., ::-1] ** 2
            ).sum(axis=-1)
            # As for Student's t. A few rows of a skewed amount would otherwise prove anything.
            freedom = np.minimum(rates.rows, other_rates.rows).min(axis=-1) - 1
            by_factor = cross**2 / error
            wald = np.fmin(by_amount, by_factor)
            shift: Floats = np.where(
                freedom > 0, np.nan_to_num(freedom * np.log1p(wald / freedom), posinf=0), 0
            )
        return shift

    def _level_gap(self, group: Floats, other: Floats) -> Floats:
        """The chi-square for two groups having different ratios, over both periods together."""
        rates, other_rates = (
            self._rates(np.stack([side.sum(axis=-3)] * 2, axis=-3), NUMERATOR, DENOMINATOR)
            for side in (group, other)
        )
        variances = rates.variances + other_rates.variances
        gaps: Floats = ((rates.values - other_rates.values) ** 2 / variances)[..., 0]
        return gaps

    def _rates(self, moments: Floats, numerator: int, denominator: int) -> Rates:
        # In Kish's effective rows.
        per_weight = 1 / _mean_weight(moments)
        rows = moments[..., ONE, ONE] * per_weight
        sizes = moments[..., ONE, denominator] * per_weight
        values, squares = _residuals(moments, numerator, denominator)
        squares = squares * per_weight**2
        # A small group's own variance is often far too low, so that of both periods is a lower bound.
        prior = PRIOR_ROWS * self._variances[numerator, denominator]
        per_period = (squares + prior) / (np.maximum(rows - 1, 0) + PRIOR_ROWS)
        of_both = (squares.sum(axis=-1) + prior) / (np.maximum(rows.sum(axis=-1) - 2, 0) + PRIOR_ROWS)
        is_empty = (rows < 0.5) | (abs(sizes) <= self._resolution[denominator] * rows)
        residual_variances = np.maximum(per_period, of_both[..., None])
        row_variances = residual_variances * (rows / np.where(is_empty, 1, sizes)) ** 2
        return Rates(
            np.where(is_empty, 0, values), np.where(is_empty, np.inf, row_variances), rows * ~is_empty
        )

    @cached_property
    def _resolution(self) -> Floats:
        """For 1, the numerator and the denominator, the size below which a value is a code's rounding."""
        totals = self.whole.sum(axis=0)
        sizes: Floats = 1e-5 * np.sqrt(np.diag(products(totals)) / totals[ONE, ONE]) + 1e-100
        return sizes

    @cached_property
    def _variances(self) -> dict[tuple[int, int], float]:
        rows = self.whole[:, ONE, ONE].sum()
        return {
            (numerator, denominator): float(
                _residuals(self.whole, numerator, denominator)[1].sum() / rows
                + (self._resolution[numerator] / 10) ** 2
            )
            for numerator, denominator in ((NUMERATOR, DENOMINATOR), (DENOMINATOR, ONE))
        }


def _residuals(moments: Floats, numerator: int, denominator: int) -> tuple[Floats, Floats]:
    """A ratio r of two sums, and the sum of (numerator - r · denominator)² over the rows."""
    sizes = moments[..., ONE, denominator]
    ratio = moments[..., ONE, numerator] / np.where(sizes == 0, np.inf, sizes)
    sums = products(moments)
    squares = (
        sums[..., numerator, numerator]
        - 2 * ratio * sums[..., numerator, denominator]
        + ratio**2 * sums[..., denominator, denominator]
    )
    return ratio, np.maximum(squares, 0)


def _mean_weight(moments: Floats) -> Floats:
    """Σw² / Σw over the rows' weights w, so that Σw over it is Kish's effective rows. 1 for no rows."""
    mean: Floats = (products(moments)[..., ONE, ONE] + TINY) / (moments[..., ONE, ONE] + TINY)
    return mean


def _share_shift(group: Floats, other: Floats) -> Floats:
    """The G test of two groups' rows by period, with Rao and Scott's correction for weights."""
    totals, other_totals = group.sum(axis=-3), other.sum(axis=-3)
    share = totals[..., ONE, ONE] / (totals[..., ONE, ONE] + other_totals[..., ONE, ONE] + TINY)
    design_effect = (1 - share) * _mean_weight(totals) + share * _mean_weight(other_totals)
    shift: Floats = g_statistic(group[..., ONE, ONE], other[..., ONE, ONE]) / design_effect
    return shift


class ViewedEvidence:
    """A `ChangeEvidence` for each of the `Views`."""

    def __init__(self, whole: Views, *, is_ratio: bool, counts_rows: bool = True) -> None:
        self.views = [ChangeEvidence(moments, is_ratio, counts_rows) for moments in whole.moments]

    def of(self, group: Views, other: Views) -> Floats:
        """The chi-square for two groups having changed in different ways, in shape (views, ...)."""
        sides = zip(self.views, group.moments, other.moments, strict=True)
        clipped, *unclipped = (view.of(moments, other_moments) for view, moments, other_moments in sides)
        # Clipped rows cannot move, so they would seem to stand out from any change in the others.
        clipped = np.where(group.is_extreme | other.is_extreme, 0, clipped)
        return np.array([clipped, *(evidence - UNCLIPPED_COST for evidence in unclipped)])

    def has_changed(self, design_effect: float, level: float) -> bool:
        """Whether the metric of all the rows changed by more than chance."""
        shares = (1 - UNCLIPPED_LEVEL_SHARE, UNCLIPPED_LEVEL_SHARE) if len(self.views) > 1 else (1,)
        tests = zip(self.views, shares, strict=True)
        return any(view.has_changed(design_effect, level * share) for view, share in tests)
