"""How much an aspect varies by chance, given the segments that are taken to have changed.

A segment's contrast is a sum of scores of rows. Its variance is estimated from the rows, and from the sums of
each kind of case: orders, customers, days, related cells. The one that leaves the least evidence decides.
"""

import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.significance import STILL_RELATED_STANDARD_ERRORS
from sqlmine.data.compared import ComparedRows
from sqlmine.objectives.change.variances import MOST_LEVERAGE, Variance, of_cases
from sqlmine.search.changes.aspects import Aspect, fitted_by_part
from sqlmine.search.changes.cells import Cells, Labels, related_cells
from sqlmine.search.comparisons.cases import centred

FEATURES_TRIED = 5
CHANCE_EXCESS = 1.5
"""An excess of variance is shrunk by this many times its own variance, as James and Stein shrink a mean."""


class CaseGroups(NamedTuple):
    """Each row's case, of one kind."""

    group: Integers
    recurs: bool
    """Whether a case is compared with itself across the periods, and not with others of its time."""


@dataclass(frozen=True)
class Design:
    """How the rows of two periods are related."""

    rows: ComparedRows
    cases: Sequence[CaseGroups]
    units: Integers | None
    """Where the rows are totals, the unit of each."""
    labels: Labels
    halves: Mapping[int, Mask]
    """For each feature, the rows that pass a typical test of it."""


class Noise:
    """The variances of an aspect, each as a multiple of what counts would have.

    They are pooled over the rows in no segment. How a segment's own rows differ may be part of its change.
    """

    def __init__(
        self, design: Design, aspect: Aspect, parts: Integers, fitted: float, unparted: "Noise | None"
    ) -> None:
        """`parts` numbers the rows that are in the same segments, and is 0 for those in none.

        The segments use up `fitted` degrees of freedom. `unparted` is the noise without any segments.
        """
        self.aspect = aspect
        self._design = design
        self._in_no_segment = parts == 0
        self._fitted = fitted
        self._unparted = unparted
        self._by_feature: dict[int, list[Variance]] = {}
        rows, events = design.rows, aspect.events
        if aspect.exposure is None:
            totals = rows.by_side(events, parts)
            later_share = (totals[:, 1] / np.maximum(totals.sum(axis=1), 1e-300))[parts]
            self._expected = events
            self._scores = events * (rows.side - later_share)
            self._variances = events * later_share * (1 - later_share)
        else:
            self._expected = aspect.exposure * fitted_by_part(rows, parts, events, aspect.exposure)
            totals = rows.by_side(self._expected) + aspect.exposure.mean()
            self._signs = (np.array([-1, 1]) * totals.sum() / totals)[rows.side]
            self._scores = self._signs * (events - self._expected)
            self._variances = self._signs**2 * self._expected

    @cached_property
    def least(self) -> Variance:
        """That of unrelated rows; or, for the number of rows that are totals, that of their units."""
        aspect, units, pooled = self.aspect, self._design.units, self._in_no_segment
        if aspect.exposure is None:
            of_rows = float(aspect.events @ aspect.events / aspect.events.sum())
            if units is None:
                return Variance(of_rows)
            # As if one more unit had come or gone.
            one_unit = Variance(of_rows / (units.max() + 1))
            return self._of_groups(self._scores * pooled, self._variances * pooled, units).beyond(one_unit)
        as_counts = self._variances @ pooled or 1
        cases = ((aspect.exposure > 0) * (1 - aspect.leverage)) @ pooled
        freedom = self._freedom(cases)
        floor = Variance(max(float((self._signs**2 * aspect.least_variance) @ pooled / as_counts), 1e-12))
        size = float(self._row_squares @ pooled / as_counts * max(cases / freedom, 1))
        return Variance(size, freedom).beyond(floor)

    @property
    def of_most_rows(self) -> float:
        """The variance of the bulk of the rows, to which the aspect's weights were fitted."""
        if self.aspect.exposure is None:
            return self.least.size
        weights = self._design.rows.weight
        return min(self.least.size, float(weights @ weights / weights.sum()))

    def of_feature(self, feature: int) -> list[Variance]:
        """The variances of a test that halves the rows by a feature, by each kind of case."""
        if feature not in self._by_feature:
            self._by_feature[feature] = self._of_half(feature, [*self._design.cases, *self._cells])
        return self._by_feature[feature]

    def nats(self, counted_nats: float, features: Iterable[int], inside: Mask, outside: Mask) -> float:
        """The evidence that the rows inside some tests of these features changed otherwise than others.

        `counted_nats` is what it would be if the events were counts.
        """
        design, compared = self._design, inside | outside
        variances = [variance for feature in features for variance in self.of_feature(feature)]
        # Of totals, one large unit may be a cause by itself. Otherwise a few cases make no segment.
        cases = [*design.cases, *self._cells]
        own_cases = cases if design.units is None else [kind for kind in cases if not kind.recurs]
        variances += self._of_contrast(inside, compared, own_cases, is_own=True)
        if design.units is None:
            variances += (self._of_like_cases(inside, group) for group, recurs in design.cases if recurs)
        if self.aspect.exposure is not None and design.units is None:
            squares = compared * centred(inside, self._expected * compared, design.rows.side) ** 2
            own = squares @ self._row_squares / (squares @ self._variances or math.inf)
            # A row or two in one period cannot show that they are no outliers.
            fewest = design.rows.by_side(inside).min()
            variances += [
                Variance(float(own)).beyond(self.least),
                Variance(self.least.size, max((fewest - 1) ** 2, 1)),
            ]
        return min(variance.nats(counted_nats) for variance in variances)

    def _of_like_cases(self, inside: Mask, group: Integers) -> Variance:
        """The variance of cases as large as a segment's. A large customer's own ups and downs weigh more."""
        pooled, least = self._in_no_segment, self.least
        own, usual = (np.bincount(group, self._expected * which) for which in (inside, pooled))
        if not (own.any() and usual.any()):
            return least
        of_usual = self._surely_beyond(
            self._of_groups(self._scores * pooled, self._variances * pooled, group)
        )
        times_as_large = (own @ own / own.sum()) / (usual @ usual / usual.sum())
        return Variance(least.size + (of_usual.size - least.size) * times_as_large, of_usual.freedom)

    @cached_property
    def _row_squares(self) -> Floats:
        squares: Floats = self._scores**2 / np.maximum(1 - self.aspect.leverage, 1e-9)
        return squares

    @cached_property
    def _cells(self) -> list[CaseGroups]:
        """Any units, and any related cells. Segments may have absorbed some, which showed without them."""
        found = [self._related_cells]
        if self._unparted and (earlier := self._unparted._related_cells):
            left = Cells.of(earlier.features, earlier.group, *self._beyond_cases)
            found += [earlier] if left.deviate > STILL_RELATED_STANDARD_ERRORS else []
        groups = list({frozenset(cells.features): cells.group for cells in found if cells}.values())
        groups += [] if self._design.units is None else [self._design.units]
        return [CaseGroups(group, recurs=True) for group in groups]

    @cached_property
    def _related_cells(self) -> Cells | None:
        if self._design.units is not None and self.aspect.exposure is None:
            return None
        return related_cells(self._design.labels, *self._beyond_cases)

    @cached_property
    def _beyond_cases(self) -> tuple[Floats, Floats]:
        """The pooled rows' scores, and the variances that the known cases give them in a typical test."""
        features = list(self._design.halves)
        tried = features[:: math.ceil(len(features) / FEATURES_TRIED)]
        typical = statistics.median_low(
            max(self._of_half(feature, self._design.cases)).size for feature in tried
        )
        return self._scores * self._in_no_segment, typical * self._variances * self._in_no_segment

    def _of_half(self, feature: int, cases: Sequence[CaseGroups]) -> list[Variance]:
        half = self._design.halves[feature]
        return [self.least, *self._of_contrast(half, self._in_no_segment, cases, is_own=False)]

    def _of_contrast(
        self, inside: Mask, compared: Mask, cases: Sequence[CaseGroups], *, is_own: bool
    ) -> Iterator[Variance]:
        """By each kind of case, the variance of the contrast of some compared rows with the others."""
        scored = {}
        for group, recurs in cases:
            if recurs not in scored:
                scored[recurs] = self._contrast_scores(inside, compared, recurs=recurs)
            scores, variances = scored[recurs]
            if variances.sum() > 1e-9 * self._variances.sum():
                yield self._surely_beyond(self._of_groups(scores, variances, group, is_own=is_own))

    def _contrast_scores(self, inside: Mask, compared: Mask, *, recurs: bool) -> tuple[Floats, Floats]:
        """Each row's score in a contrast, without the change in any segment, and its variance as a count."""
        side, expected = self._design.rows.side, self._expected * compared
        total = expected.sum() or 1
        if self.aspect.exposure is not None:
            deviations = compared * centred(inside, expected, side)
        elif recurs:
            deviations = np.where(compared, inside - expected @ inside / total, 0)
        else:
            deviations = centred(inside, expected, side) * (side - expected @ side / total)
            return expected * deviations, expected * deviations**2
        return self._scores * deviations, self._variances * deviations**2

    def _of_groups(
        self, scores: Floats, variances: Floats, group: Integers, *, is_own: bool = False
    ) -> Variance:
        shares = np.bincount(group, variances) / (variances.sum() or 1)
        squares = np.bincount(group, scores) ** 2 / (variances.sum() or 1)
        groups = int(np.count_nonzero(shares))
        freedom = self._freedom(groups)
        if is_own:
            # A case that outweighs the others has pulled the fit towards itself.
            return Variance(float(squares @ (1 / (1 - np.minimum(shares, MOST_LEVERAGE)))), freedom)
        squares *= groups / freedom
        return of_cases(squares.sum(), float(squares @ squares), freedom)

    def _surely_beyond(self, variance: Variance) -> Variance:
        """A variance, less the excess over the least that a few unrelated cases would show by chance."""
        least = self.least
        excess = variance.size / least.size - 1
        by_chance = CHANCE_EXCESS * 2 / variance.freedom
        kept = max(excess - by_chance / excess, 0) if excess > 0 else 0
        return Variance(least.size * (1 + kept), variance.freedom).beyond(least)

    def _freedom(self, cases: float) -> float:
        """The degrees of freedom of so many cases. The segments use up at most half."""
        return float(max(cases - self._fitted, (cases - 1) / 2, 1))
