"""Forward selection of a scorecard's terms, with all coefficients fitted anew after each step.

The constants were tuned on the tables of `benchmarks.scorecards tuned`, and on noise.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.additive import AdditiveTerm
from sqlmine.data.dataset import Dataset
from sqlmine.data.gradients import Gradients, TrainingRows
from sqlmine.data.routes import Test
from sqlmine.search.scorecard.losses import Loss
from sqlmine.search.scorecard.proposals import FEWEST_ROWS, Proposal, Proposer

PER_CHOICE, PER_PART, PER_ROWS, FEW_ROWS = 1.5, 3.0, 1.5, 500
DISCOUNT, LEAST_PENALTY = 3.5, 1.5
"""A line must gain a chi-square of PER_CHOICE · ln(choices) + PER_ROWS · ln(rows / FEW_ROWS) - DISCOUNT, and
PER_PART more for each test or slope after its first."""
FIRST_PENALTY = 6.0
"""Added for the first line, so that noise gets none."""
KEPT_SHARE = 0.7
"""A line stays while its Wald statistic exceeds this share of its penalty."""
RIDGE, SLOPE_RIDGE = 4.0, 0.4
"""The precision of the prior on the log odds of a line of tests, and on a slope's over its whole range."""
PRIOR_DF = 6.0
"""The degrees of freedom of that prior, which is Student's t."""
OVERGROWTH = 1.4
"""The model grows to this many times the lines allowed, and then drops the least useful."""
ROBUST = 1.5
"""A score statistic is capped at this many times its sandwich version, so that a few rows make no line."""
FROM_ALL, FROM_REGION = 8, 2
"""How many tests and slopes are proposed from all rows, and from the rows that pass some tests."""
REGIONS = 4
"""Within how many of the lines so far the search looks in one turn."""
PATIENCE = 2
"""The search stops after so many turns in a row without a new line."""
MOST_TESTS = 3
NEWTON_STEPS, CONVERGED = 12, 1e-3


@dataclass(frozen=True)
class Additive:
    """A sum of terms, each times its coefficient. The first term is the constant."""

    terms: tuple[AdditiveTerm, ...]
    coefficients: Floats
    penalties: Floats
    """The chi-square that each term had to exceed."""

    def without(self, place: int) -> "Additive":
        """The model without the term at this place."""
        terms = (*self.terms[:place], *self.terms[place + 1 :])
        return Additive(terms, np.delete(self.coefficients, place), np.delete(self.penalties, place))


@dataclass(frozen=True)
class _Curvature:
    inverse: Floats
    """The inverse of the penalised Hessian."""
    variance: float
    """The variance of an amount's residuals. 1 for classes."""


@dataclass(frozen=True)
class ScorecardSearch:
    """The search for a scorecard's terms and coefficients on one training set."""

    dataset: Dataset
    rows: TrainingRows
    proposer: Proposer
    features: Sequence[int]
    design_effects: Floats
    """Shape (all features,)."""
    loss: Loss

    def best(self, most_lines: int) -> Additive:
        """Grow a model a line at a time, and then prune it to at most `most_lines`, besides the constant."""
        model, curvature = self.fitted(Additive((AdditiveTerm(),), np.zeros(1), np.zeros(1)))
        failures = 0
        for turn in range(2 * math.ceil(OVERGROWTH * most_lines) if self.features else 0):
            with self.rows.at(model.terms, model.coefficients) as gradients:
                longer = self._extended(model, curvature, gradients, turn)
            failures = 0 if longer else failures + 1
            if longer:
                model, curvature = self._pruned(*self.fitted(longer, 2))
            if failures == PATIENCE or len(model.terms) > OVERGROWTH * most_lines:
                break
        model, _ = self._pruned(model, curvature, most_lines)
        model, _ = self.fitted(model)
        return model

    def fitted(self, model: Additive, steps: int = NEWTON_STEPS) -> tuple[Additive, _Curvature]:
        """Refit all coefficients by at most so many steps of Newton's method."""
        for _ in range(steps):
            with self.rows.at(model.terms, model.coefficients) as gradients:
                moments = gradients.moments(model.terms)
                hessian = gradients.products(model.terms, model.terms)
            *_, squares, rows = moments[0]
            variance = self.loss.variance(squares, rows - len(model.terms))
            ridges = self._ridges(model.terms, variance, model.coefficients)
            gradient = moments[:, 0] - ridges * model.coefficients
            inverse = np.linalg.inv(hessian + np.diag(ridges)).astype(np.float64)
            step = self.loss.bounded(inverse @ gradient)
            model = replace(model, coefficients=model.coefficients + step)
            if step @ gradient < CONVERGED * variance:
                break
        return model, _Curvature(inverse, variance)

    def _ridges(
        self, terms: Sequence[AdditiveTerm], variance: float, coefficients: Floats | float = 0.0
    ) -> Floats:
        """The precision of each term's prior. The constant has none.

        The prior has long tails, or a strong effect would take two lines.
        """
        ridges = np.array([_ridge(term) for term in terms])
        ridges *= self.loss.ridge_scale(variance)
        long_tailed: Floats = ridges / (1 + ridges * coefficients**2 / variance / PRIOR_DF)
        return long_tailed

    def _pruned(
        self, model: Additive, curvature: _Curvature, most: float = math.inf
    ) -> tuple[Additive, _Curvature]:
        """Drop the terms that later ones have made needless, and then the least useful beyond `most`."""
        while len(model.terms) > 1:
            wald = model.coefficients**2 / np.diag(curvature.inverse) / curvature.variance
            margins = wald - KEPT_SHARE * model.penalties
            weakest = 1 + int(margins[1:].argmin())
            if margins[weakest] > 0 and len(model.terms) - 1 <= most:
                break
            shifts = curvature.inverse[weakest] / curvature.inverse[weakest, weakest]
            moved = replace(model, coefficients=model.coefficients - shifts * model.coefficients[weakest])
            model, curvature = self.fitted(moved.without(weakest), 1)
        return model, curvature

    def _extended(
        self, model: Additive, curvature: _Curvature, gradients: Gradients, turn: int
    ) -> Additive | None:
        """Add the proposal that gains most once the other terms may move too, if it exceeds its penalty."""
        known = {term.key for term in model.terms}
        proposals = {
            proposal.term.key: proposal
            for proposal in self._proposals(model, gradients, curvature.variance, turn)
        }
        new = [proposal for key, proposal in proposals.items() if key not in known]
        if not new:
            return None
        terms = [proposal.term for proposal in new]
        moments = gradients.moments(terms)
        scores, information, _, rows = moments.T
        cross_products = gradients.products(terms, model.terms)
        ridges = self._ridges(model.terms, curvature.variance, model.coefficients)
        penalised_gradient = gradients.moments(model.terms)[:, 0] - ridges * model.coefficients
        projections = cross_products @ curvature.inverse
        net_scores = scores - projections @ penalised_gradient
        new_information = np.maximum(information - (projections * cross_products).sum(axis=1), 0)
        new_information += self._ridges(terms, curvature.variance)
        squares = self.loss.noise(terms, moments, curvature.variance)
        variances = np.maximum(curvature.variance, squares / (information + 1e-12) / ROBUST)
        gains = net_scores**2 / new_information / variances
        penalties = np.array(list(map(self._penalty, new)))
        net_gains = gains - penalties
        if len(model.terms) == 1:
            net_gains -= FIRST_PENALTY * np.array(list(map(self._design_effect, terms)))
        net_gains = np.where(rows >= FEWEST_ROWS - 1e-9, net_gains, -1).round(6)
        best = int(net_gains.argmax())
        if net_gains[best] <= 0:
            return None
        return Additive(
            (*model.terms, terms[best]),
            np.append(model.coefficients, 0),
            np.append(model.penalties, penalties[best]),
        )

    def _penalty(self, proposal: Proposal) -> float:
        """The chi-square that a proposal must gain to become a line."""
        parts = len(proposal.term.tests) + bool(proposal.term.slope)
        choices = proposal.choices + parts * math.log(len(self.features))
        penalty = PER_CHOICE * choices + PER_ROWS * math.log(max(self.dataset.rows / FEW_ROWS, 1)) - DISCOUNT
        penalty += PER_PART * (parts - 1)
        penalty += self.loss.line_penalty
        return max(penalty, LEAST_PENALTY) * self._design_effect(proposal.term)

    def _design_effect(self, term: AdditiveTerm) -> float:
        return float(self.design_effects[term.features(self.dataset)].max())

    def _proposals(
        self, model: Additive, gradients: Gradients, variance: float, turn: int
    ) -> Iterator[Proposal]:
        """Propose terms from all rows, from within some tests, and from within their best conjunctions."""
        pairs, slopes = self._within(Proposal(AdditiveTerm(), 0.0), FROM_ALL, gradients, variance)
        yield from (*(smaller for smaller, _ in pairs), *slopes)
        conjunctions: list[Proposal] = []
        for region in (*chain(*pairs[:1]), *self._regions(model, turn)):
            pairs, slopes = self._within(region, FROM_REGION, gradients, variance)
            conjunctions += chain(*pairs)
            yield from chain(*pairs, slopes)
        short = [proposal for proposal in conjunctions if len(proposal.term.tests) < MOST_TESTS]
        for region in self._leading(short, 2, variance):
            pairs, _ = self._within(region, 1, gradients, variance)
            yield from chain(*pairs)

    def _within(
        self, region: Proposal, count: int, gradients: Gradients, variance: float
    ) -> tuple[list[list[Proposal]], list[Proposal]]:
        """The best tests in a region, each as its smaller and its larger branch; and the best slopes."""
        held = region.term.tests
        sums = gradients.histograms(held)
        tests = self.proposer.tests(sums, self.features, RIDGE * self.loss.ridge_scale(variance))
        pairs = []
        for proposal in self._leading(tests, count, variance):
            [(route, smaller)] = proposal.term.tests
            terms = (AdditiveTerm((*held, (route, branch))) for branch in (smaller, 1 - smaller))
            pairs.append([Proposal(term, region.choices + proposal.choices, proposal.gain) for term in terms])
        if len(held) > 1:
            return pairs, []
        others = [feature for feature in self.features if feature not in region.term.features(self.dataset)]
        straight, bent = self.proposer.slopes(sums, others)
        slopes = [*self._leading(straight, count, variance), *self._leading(bent, count, variance)]
        return pairs, [
            Proposal(replace(slope.term, tests=held), region.choices + slope.choices) for slope in slopes
        ]

    def _leading(self, proposals: Sequence[Proposal], count: int, variance: float) -> list[Proposal]:
        """The `count` proposals whose gain exceeds their penalty most."""
        ranked = sorted(proposals, key=lambda proposal: self._penalty(proposal) - proposal.gain / variance)
        return ranked[:count]

    def _regions(self, model: Additive, turn: int) -> list[Proposal]:
        """The regions to search in this turn. Those that the lines so far mark out take turns."""
        conjunctions: list[tuple[Test, ...]] = []
        for term in model.terms[1:]:
            if 0 < len(term.tests) < MOST_TESTS:
                conjunctions.append(term.tests)
            if len(term.tests) == 1:
                [(route, branch)] = term.tests
                conjunctions.append(((route, 1 - branch),))
            if term.slope:
                conjunctions += [(half,) for half in self.proposer.halves(term.slope)]
        regions = list({region.key: region for region in map(AdditiveTerm, conjunctions)}.values())
        return [
            Proposal(regions[(turn * REGIONS + offset) % len(regions)], math.log(len(regions)))
            for offset in range(min(REGIONS, len(regions)))
        ]


def _ridge(term: AdditiveTerm) -> float:
    """The precision of the prior on a term's log odds, before any scaling."""
    if term.slope:
        return SLOPE_RIDGE
    return RIDGE if term.tests else 1e-6
