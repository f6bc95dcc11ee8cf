"""A scorecard's loss near one fit, on which terms are added, parted, merged and dropped without a scan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.additive import AdditiveTerm

TINY = 1e-9
SANDWICH_CAP = 1.5
"""A gain is inflated as far as it exceeds this many times its sandwich version."""
PRIOR_DF = 6.0
"""The prior is Student's t, since under a normal one a strong effect would take two lines."""


@dataclass(frozen=True)
class Quadratic:
    """The loss to the second order, as a function of the coefficients of some terms."""

    terms: tuple[AdditiveTerm, ...]
    origin: Floats
    """The coefficients near which it holds."""
    products: Floats
    targets: Floats
    """Without a prior, the best coefficients solve `products @ coefficients = targets`."""
    variance: float
    ridge: Callable[[AdditiveTerm], float]
    ridge_scale: float
    """The precision of a term's prior is the product of these two."""

    @cached_property
    def covariance(self) -> Floats:
        """That of the best coefficients, in units of the variance."""
        ridges = np.array(list(map(self.ridge, self.terms))) * self.ridge_scale
        first = np.linalg.solve(self.products + np.diag(ridges), self.targets)
        ridges /= 1 + ridges * first**2 / self.variance / PRIOR_DF
        return np.linalg.inv(self.products + np.diag(ridges)).astype(np.float64)

    @cached_property
    def coefficients(self) -> Floats:
        """The best coefficients."""
        return self.covariance @ self.targets

    @property
    def explained(self) -> float:
        """Up to a constant, the chi-square that the terms gain."""
        return float(self.coefficients @ self.targets) / self.variance

    @cached_property
    def strengths(self) -> Floats:
        """Each coefficient over its standard error."""
        strengths: Floats = self.coefficients / np.sqrt(abs(self.covariance.diagonal()) * self.variance)
        return strengths

    def lost_by_merging(self, first: int, second: int) -> float:
        """The chi-square that is lost if two terms share a coefficient."""
        covariance = self.covariance
        spread = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
        return float((self.coefficients[first] - self.coefficients[second]) ** 2 / spread / self.variance)

    def correlations(self, members: Floats) -> Floats:
        """Those of what some sets of terms add to a row. `members` has a row of 0 and 1 for each set."""
        products = self.products
        weights = members * self.coefficients
        covariances = weights @ (products - np.outer(products[0], products[0]) / products[0, 0]) @ weights.T
        deviations = np.sqrt(np.maximum(covariances.diagonal(), TINY))
        correlations: Floats = covariances / np.outer(deviations, deviations)
        return correlations

    def adding(self, term: AdditiveTerm, products: Floats, square: float, score: float) -> "Quadratic":
        """With a further term, given its sums with each term, with itself, and with the residuals."""
        size = len(self.terms)
        bordered = np.empty((size + 1, size + 1))
        bordered[:size, :size] = self.products
        bordered[size, :size] = bordered[:size, size] = products
        bordered[size, size] = square
        return replace(
            self,
            terms=(*self.terms, term),
            origin=np.append(self.origin, 0),
            products=bordered,
            targets=np.append(self.targets, score + products @ self.origin),
        )

    def parting(self, whole: int, remainder: AdditiveTerm) -> "Quadratic":
        """With the last term taken out of the one at `whole`, which leaves `remainder`."""
        origin = self.origin.copy()
        origin[-1] += origin[whole]
        return replace(self._combining(whole, -1, -1, remainder), origin=origin)

    def merging(self, first: int, second: int, merged: AdditiveTerm) -> "Quadratic":
        """With the sum of two terms in place of both."""
        return self._combining(first, second, 1, merged).without(second)

    def _combining(self, place: int, other: int, sign: int, term: AdditiveTerm) -> "Quadratic":
        """With `term` at a place, where it is the term that was there plus or minus another."""
        change = np.eye(len(self.terms))
        change[place, other] = sign
        terms = (*self.terms[:place], term, *self.terms[place + 1 :])
        products = change @ self.products @ change.T
        return replace(self, terms=terms, products=products, targets=change @ self.targets)

    def without(self, place: int) -> "Quadratic":
        """Without the term at a place."""
        kept: Sequence[int] = [*range(place), *range(place + 1, len(self.terms))]
        return replace(
            self,
            terms=tuple(self.terms[place] for place in kept),
            origin=self.origin.take(kept),
            products=self.products.take(kept, axis=0).take(kept, axis=1),
            targets=self.targets.take(kept),
        )


def last_term_gain(products: Floats, scores: Floats) -> float:
    """The squares that the last of some terms explains beside the others, from their normal equations."""
    inverse = np.linalg.inv(products + np.eye(len(products)) * TINY * (1 + products[0, 0]))
    return float((inverse[-1] @ scores) ** 2 / inverse[-1, -1])


def inflation(variance: float, squares: Floats, information: Floats) -> Floats:
    """How far a few rows inflate the gains of some terms, given the sums of w·r²·x² and w·h·x² of each."""
    return np.maximum(squares / (information + TINY) / variance / SANDWICH_CAP, 1)


def net_gains(gains: Floats, inflations: Floats, penalties: Floats | float) -> Floats:
    """Gains less their penalties. One counts in full only if it would pay even without its inflation."""
    robust = gains / inflations
    return np.where(robust > penalties, gains, np.minimum(gains, robust)) - penalties


def about_their_mean(sums: Floats) -> Floats:
    """The squares of some rows' residuals about their mean, so that a large effect does not count as noise.

    The last axis has the sums of w·r, w·h, w·r² and w.
    """
    return sums[..., 2] - sums[..., 0] ** 2 / np.maximum(sums[..., 3], 1)
