"""Forward selection of a scorecard's terms, with all coefficients fitted anew after each step.

The constants were tuned on the 9 tables of two classes and the 12 of amounts, and on noise.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.gradients import Gradients, TrainingRows
from sqlmine.dataset.routes import Test
from sqlmine.dataset.terms import Term
from sqlmine.learn.scorecard.proposals import FEWEST_ROWS, Proposal, Proposer

PER_CHOICE, PER_PART, PER_ROWS, FEW_ROWS = 1.5, 3.0, 1.5, 500
DISCOUNT, LEAST_CHARGE = 3.5, 1.5
"""A line must gain a chi-square of PER_CHOICE · ln(choices) + PER_ROWS · ln(rows / FEW_ROWS) - DISCOUNT, and
PER_PART more for each test or slope after its first."""
FIRST_CHARGE, AMOUNT_CHARGE = 6.0, 2.0
"""More for the first line, so that noise gets none; and for an amount, whose errors have longer tails."""
KEPT_SHARE = 0.7
"""A line stays while it is worth this share of its charge."""
RIDGE, SLOPE_RIDGE = 4.0, 0.4
"""The precision of the prior on a rule's log odds, and on a slope's over its whole range."""
TAILS = 6.0
"""The degrees of freedom of that prior, which is Student's t."""
AMOUNT_RIDGE = 0.4
"""For an amount the precisions are multiplied by this, and by the residual variance."""
SPARE = 1.4
"""It grows to this many times the lines allowed, and then drops the least useful."""
ROBUST = 1.5
"""A gain is at most this many times what the residuals' own squares bear out, so a few rows buy no line."""
FROM_ALL, FROM_REGION, REGIONS = 8, 2, 4
PATIENCE = 2
MOST_TESTS = 3
LONGEST_STEP = 4.0
NEWTON_STEPS, CONVERGED = 12, 1e-3


@dataclass(frozen=True)
class Additive:
    """The first term is the constant."""

    terms: tuple[Term, ...]
    coefficients: Floats
    charges: Floats
    """The chi-square that each term must be worth."""

    def without(self, place: int) -> "Additive":
        terms = (*self.terms[:place], *self.terms[place + 1 :])
        return Additive(terms, np.delete(self.coefficients, place), np.delete(self.charges, place))


@dataclass(frozen=True)
class _Curvature:
    inverse: Floats
    """Of the penalised Hessian."""
    variance: float
    """Of an amount's residuals. 1 for classes."""


@dataclass(frozen=True)
class ScorecardSearch:
    dataset: Dataset
    rows: TrainingRows
    proposer: Proposer
    features: Sequence[int]
    design_effects: Floats
    """Shape (all features,)."""
    is_amount: bool

    def best(self, most_lines: int) -> Additive:
        model, curvature = self.fitted(Additive((Term(),), np.zeros(1), np.zeros(1)))
        failures = 0
        for turn in range(2 * math.ceil(SPARE * most_lines) if self.features else 0):
            with self.rows.at(model.terms, model.coefficients) as gradients:
                longer = self._extended(model, curvature, gradients, turn)
            failures = 0 if longer else failures + 1
            if longer:
                model, curvature = self._pruned(*self.fitted(longer, 2))
            if failures == PATIENCE or len(model.terms) > SPARE * most_lines:
                break
        return self.fitted(self._pruned(model, curvature, most_lines)[0])[0]

    def fitted(self, model: Additive, steps: int = NEWTON_STEPS) -> tuple[Additive, _Curvature]:
        """By Newton's method."""
        for _ in range(steps):
            with self.rows.at(model.terms, model.coefficients) as gradients:
                moments, hessian = (
                    gradients.moments(model.terms),
                    gradients.products(model.terms, model.terms),
                )
            *_, squares, rows = moments[0]
            variance = max(squares / max(rows - len(model.terms), 1), 1e-8) if self.is_amount else 1.0
            ridges = self._ridges(model.terms, variance, model.coefficients)
            gradient = moments[:, 0] - ridges * model.coefficients
            inverse = np.linalg.inv(hessian + np.diag(ridges)).astype(np.float64)
            step = inverse @ gradient
            if not self.is_amount:
                step /= max(abs(step).max() / LONGEST_STEP, 1)
            model = replace(model, coefficients=model.coefficients + step)
            if step @ gradient < CONVERGED * variance:
                break
        return model, _Curvature(inverse, variance)

    def _ridges(self, terms: Sequence[Term], variance: float, coefficients: Floats | float = 0.0) -> Floats:
        """Of a prior with long tails, or a strong effect would take two lines. The constant has none."""
        ridges = np.array([SLOPE_RIDGE if one.ramp else RIDGE if one.tests else 1e-6 for one in terms])
        ridges *= self._ridge_scale(variance)
        found: Floats = ridges / (1 + ridges * coefficients**2 / variance / TAILS)
        return found

    def _ridge_scale(self, variance: float) -> float:
        return AMOUNT_RIDGE * variance if self.is_amount else 1.0

    def _pruned(
        self, model: Additive, curvature: _Curvature, most: float = math.inf
    ) -> tuple[Additive, _Curvature]:
        """Without the terms that the later ones have made needless, and then without the least useful."""
        while model.terms[1:]:
            worth = (
                model.coefficients**2 / np.diag(curvature.inverse) / curvature.variance
                - KEPT_SHARE * model.charges
            )
            weakest = 1 + int(worth[1:].argmin())
            if worth[weakest] > 0 and len(model.terms) - 1 <= most:
                break
            shared = curvature.inverse[weakest] / curvature.inverse[weakest, weakest]
            moved = replace(model, coefficients=model.coefficients - shared * model.coefficients[weakest])
            model, curvature = self.fitted(moved.without(weakest), 1)
        return model, curvature

    def _extended(
        self, model: Additive, curvature: _Curvature, gradients: Gradients, turn: int
    ) -> Additive | None:
        """With the proposal that gains most once the other terms may move too, if that pays."""
        known = {one.key for one in model.terms}
        proposals = {one.term.key: one for one in self._proposals(model, gradients, curvature.variance, turn)}
        if not (new := [one for key, one in proposals.items() if key not in known]):
            return None
        terms = [one.term for one in new]
        (along, spread, squares, rows), shared = (
            gradients.moments(terms).T,
            gradients.products(terms, model.terms),
        )
        residual = (
            gradients.moments(model.terms)[:, 0]
            - self._ridges(model.terms, curvature.variance, model.coefficients) * model.coefficients
        )
        projections = shared @ curvature.inverse
        net = along - projections @ residual
        own = np.maximum(spread - (projections * shared).sum(axis=1), 0) + self._ridges(
            terms, curvature.variance
        )
        variances = np.maximum(curvature.variance, squares / (spread + 1e-12) / ROBUST)
        gains = net**2 / own / variances
        charges = np.array(list(map(self._charge, new)))
        profit = gains - charges - (0 if model.terms[1:] else FIRST_CHARGE)
        profit = np.where(rows >= FEWEST_ROWS - 1e-9, profit, -1).round(6)
        if profit[best := int(profit.argmax())] <= 0:
            return None
        return Additive(
            (*model.terms, terms[best]),
            np.append(model.coefficients, 0),
            np.append(model.charges, charges[best]),
        )

    def _charge(self, proposal: Proposal) -> float:
        features = proposal.term.features(self.dataset)
        parts = len(proposal.term.tests) + bool(proposal.term.ramp)
        choices = proposal.choices + parts * math.log(len(self.features))
        charge = PER_CHOICE * choices + PER_ROWS * math.log(max(self.dataset.rows / FEW_ROWS, 1)) - DISCOUNT
        charge = max(charge + PER_PART * (parts - 1) + AMOUNT_CHARGE * self.is_amount, LEAST_CHARGE)
        return float(charge * self.design_effects[features].max())

    def _proposals(
        self, model: Additive, gradients: Gradients, variance: float, turn: int
    ) -> Iterator[Proposal]:
        """From all rows; from within some tests; and from within the best conjunction of those."""
        ridge = RIDGE * self._ridge_scale(variance)

        def leading(proposals: Sequence[Proposal], count: int) -> list[Proposal]:
            return sorted(proposals, key=lambda one: self._charge(one) - one.gain / variance)[:count]

        def within(region: Proposal, count: int) -> tuple[list[Proposal], list[Proposal]]:
            """The best tests, each as both its branches; and the best slopes."""
            held, sums = region.term.tests, gradients.histograms(region.term.tests)
            tests = leading(self.proposer.tests(sums, self.features, ridge), count)
            others = [at for at in self.features if at not in region.term.features(self.dataset)]
            slopes = [one for own in self.proposer.slopes(sums, others) for one in leading(own, count)]
            return (
                [
                    Proposal(Term((*held, (route, branch))), region.choices + one.choices, one.gain)
                    for one in tests
                    for route, smaller in one.term.tests
                    for branch in (smaller, 1 - smaller)
                ],
                [
                    Proposal(Term(held, one.term.ramp), region.choices + one.choices)
                    for one in slopes
                    if held[1:] == ()
                ],
            )

        firsts, slopes = within(Proposal(Term(), 0.0), FROM_ALL)
        yield from (*firsts[::2], *slopes)
        seconds: list[Proposal] = []
        for region in (*firsts[:2], *self._regions(model, turn)):
            tests, slopes = within(region, FROM_REGION)
            seconds += tests
            yield from (*tests, *slopes)
        for region in leading([one for one in seconds if len(one.term.tests) < MOST_TESTS], 2):
            yield from within(region, 1)[0]

    def _regions(self, model: Additive, turn: int) -> list[Proposal]:
        """Those of the lines so far, which take turns."""
        found: list[tuple[Test, ...]] = []
        for term in model.terms[1:]:
            found += [term.tests] if 0 < len(term.tests) < MOST_TESTS else []
            found += [((route, 1 - branch),) for route, branch in term.tests if not term.tests[1:]]
            found += [(half,) for half in self.proposer.halves(term.ramp)] if term.ramp else []
        regions = list({one.key: one for one in map(Term, found)}.values())
        return [
            Proposal(regions[(turn * REGIONS + at) % len(regions)], math.log(len(regions)))
            for at in range(min(REGIONS, len(regions)))
        ]
