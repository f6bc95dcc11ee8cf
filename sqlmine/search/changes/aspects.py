"""The aspects in which a segment can change: its rows, their denominators, and their amounts.

Each is put as *events* over *exposure*. A row is weighted so that its events vary about as a count's would,
so one likelihood ratio serves counts, prices and totals of any size alike.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.data.compared import ComparedRows
from sqlmine.objectives.change.metrics import Metric
from sqlmine.search.changes.baselines import Baseline, baseline_of

POWERS = (0, 0.5, 1, 1.5, 2)
"""A row's variance is taken to grow as one of these powers of its expected amount."""
SCALES = 2.0 ** -np.arange(12)
"""That power is multiplied by one of these, times what the mean of the squared residuals would give."""
FITTED_ROWS = 4000
TAIL_SHARE = 0.01
"""As evidence, no row lies further from its expectation than twice as far as the tail of this share."""
SIGNED_LIFT = 6
"""Amounts of both signs are lifted by their usual size, times this, times the share of the rarer sign."""
LEAST_NOISE = 1e-4
"""No amount counts as more exact than this share of itself."""


@dataclass(frozen=True)
class Aspect:
    """For each row, its events, and any exposure to them."""

    events: Floats
    exposure: Floats | None
    """None if the events are the rows themselves."""
    is_mix: bool
    """Whether it is the size of a ratio's denominator, which matters only between unlike rows."""
    sizes: Floats | None = None
    """The exposure, if all rows had one rate."""
    least_variance: Floats | float = 0.0
    leverage: Floats | float = 0.0

    def terms(self, is_later: Mask) -> list[Floats]:
        """What a `ShiftContrast` sums: the events in each period, and then any exposure."""
        summed = [self.events] if self.exposure is None else [self.events, self.exposure]
        return [term * is_in for term in summed for is_in in (~is_later, is_later)]


@dataclass(frozen=True)
class RowCount:
    """How many rows, or distinct values, there are."""

    counts: Floats
    is_mix: bool

    def aspect(self, parts: Integers) -> Aspect:
        """The aspect, which is the same whichever segments there are."""
        return Aspect(self.counts, None, self.is_mix)


@dataclass(frozen=True)
class Rate:
    """What the rows add for each unit of their size, beside what is usual for rows of their kind."""

    rows: ComparedRows
    amounts: Floats
    sizes: Floats
    baseline: Baseline
    are_counts: bool
    """Whether each amount is a number of successes among its size in trials."""
    is_mix: bool

    @classmethod
    def of(
        cls,
        rows: ComparedRows,
        amounts: Floats,
        sizes: Floats,
        units: Integers | None,
        groupings: Sequence[Integers],
        *,
        is_mix: bool,
    ) -> "Rate":
        """Fit the baseline, and turn the amounts into ones that are mostly positive and mostly small."""
        sizes = abs(sizes)
        amounts = amounts if rows.weight @ amounts >= 0 else -amounts
        are_counts = bool(((amounts % 1 == 0) & (sizes % 1 == 0) & (amounts >= 0) & (amounts <= sizes)).all())
        if are_counts and 2 * (rows.weight @ amounts) > rows.weight @ sizes:
            amounts = sizes - amounts
        magnitudes = abs(amounts)
        baseline = baseline_of(rows, magnitudes, sizes, units, groupings)
        if amounts.min() < 0:
            usual = baseline.rates * sizes
            growth = rows.by_side(rows.weight * magnitudes) / rows.by_side(rows.weight * usual)
            negative_share = (rows.weight @ np.maximum(-amounts, 0)) / (rows.weight @ magnitudes)
            amounts = amounts + SIGNED_LIFT * negative_share * usual * growth[rows.side]
        return cls(rows, amounts, sizes, baseline, are_counts, is_mix)

    def aspect(self, parts: Integers) -> Aspect:
        """The aspect, with its weights fitted to what the change in each of some parts leaves unexplained."""
        rows, rates = self.rows, self.baseline.rates
        expected = rates * self.sizes
        weights = rows.weight * (self.baseline.leverage < 1)
        fitted = fitted_by_part(rows, parts, weights * self.amounts, weights * expected) * expected
        variances = self._variances(self.amounts - fitted, weights)
        deviates = (self.amounts - fitted) / np.sqrt(variances)
        reach = 2 * np.quantile(abs(deviates[self.amounts != 0]), 1 - TAIL_SHARE)
        damped = fitted + np.clip(deviates, -reach, reach) * np.sqrt(variances)
        per_amount = self._usual / variances
        weights = weights * per_amount
        return Aspect(
            weights * damped,
            weights * expected,
            self.is_mix,
            weights * self.sizes,
            weights * per_amount * self._least_variances,
            self.baseline.leverage,
        )

    @cached_property
    def _usual(self) -> Floats:
        """Each row's expected amount, and never 0."""
        usual: Floats = self.baseline.rates * np.maximum(self.sizes, self.sizes[self.sizes > 0].min())
        return usual

    @cached_property
    def _least_variances(self) -> Floats:
        """A row of totals carries its counts, which vary at least as so many trials do."""
        if self.are_counts:
            return self._usual * np.maximum(1 - self.baseline.rates, 1 / 2)
        return (LEAST_NOISE * self._usual) ** 2

    def _variances(self, residuals: Floats, weights: Floats) -> Floats:
        """The variance of each row: its least, and the power of its expected amount that best fits the rest.

        The fit is by Student's t, so that causes which are not yet known hardly count.
        """
        fitted = np.flatnonzero(weights)[:: 1 + len(weights) // FITTED_ROWS]
        relative = self._usual / np.median(self._usual)
        shapes = relative[fitted] ** np.array(POWERS)[:, None]
        squares, least, weights = residuals[fitted] ** 2, self._least_variances[fitted], weights[fitted]
        scales = np.outer(squares / shapes @ weights / (weights.sum() or 1), SCALES)
        variances = least + scales[..., None] * shapes[:, None]
        losses = (np.log(variances / least) + 5 * np.log1p(squares / variances / 4)) @ weights
        power, scale = np.unravel_index(losses.astype(np.float32).argmin(), losses.shape)
        best: Floats = self._least_variances + scales[power, scale] * relative ** POWERS[power]
        return best


Measure = RowCount | Rate


def measures_of(
    rows: ComparedRows, metric: Metric, units: Integers | None, groupings: Sequence[Integers]
) -> Iterator[Measure]:
    """What can move a metric: the rows, then each further total for each unit of the one before.

    Those totals are a ratio's denominator, any quantity, and the numerator.
    """
    numerator, denominator = metric.aggregates
    is_ratio = metric.denominator is not None
    first, totals = (denominator, rows.denominator) if is_ratio else (numerator, rows.numerator)
    sizes = totals if first.is_count or first.distinct else np.ones(len(rows))
    if not sizes.any():
        return
    yield RowCount(rows.weight * sizes, is_ratio)
    chain = [rows.denominator] if is_ratio else []
    chain += [] if np.isnan(rows.quantity).any() or not rows.quantity.any() else [rows.quantity]
    for amounts in (*chain, rows.numerator):
        if _varies(amounts, sizes):
            yield Rate.of(
                rows, amounts, sizes, units, groupings, is_mix=is_ratio and amounts is rows.denominator
            )
            sizes = amounts


def fitted_by_part(rows: ComparedRows, parts: Integers, events: Floats, exposure: Floats) -> Floats:
    """For each row, the events per exposure of its part in its period."""
    totals, exposed = np.maximum(rows.by_side(events, parts), 0), rows.by_side(exposure, parts)
    rates: Floats = np.divide(totals, exposed, out=np.zeros_like(totals), where=exposed > 0)[parts, rows.side]
    return rates


def _varies(amounts: Floats, sizes: Floats) -> bool:
    """Whether the amounts are anything but one multiple of the sizes."""
    largest = abs(sizes).argmax()
    return not np.allclose(amounts * sizes[largest], sizes * amounts[largest], rtol=1e-9, atol=0)
