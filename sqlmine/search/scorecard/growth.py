"""Growing a scorecard on one training set, a line at a time, with all points fitted anew after each."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from sqlmine.data.additive import BASE, Additive, AdditiveTerm
from sqlmine.data.gradients import AdditiveRows, Gradients
from sqlmine.search.scorecard.losses import Loss
from sqlmine.search.scorecard.pairs import proposed_pairs
from sqlmine.search.scorecard.proposals import Proposer, Residuals
from sqlmine.search.scorecard.quadratic import Quadratic, about_their_mean, robust_variance
from sqlmine.search.scorecard.shapes import DECIMALS, FEWEST_ROWS, Shape, Shapes, merit

PROPOSED, TRIED = 8, 3
"""In a turn so many terms get their exact gains, and so many of those are tried with what they displace."""
TURNS_PER_LINE = 2
OFFSETTING = -0.7
"""Two lines offset each other if the correlation of their points is below this."""
NEWTON_STEPS = 20
ROUGHLY, CONVERGED = 0.5, 1e-3
"""Newton's method stops at a step that gains less than this chi-square: while growing, and in the end."""


@dataclass(frozen=True)
class Limits:
    """What the user allows a scorecard."""

    lines: int
    pairs: int
    directions: Mapping[int, int]
    """1 for a feature whose points must never fall as it rises, and -1 for the opposite."""


@dataclass(frozen=True)
class Card:
    """A scorecard while it grows."""

    fit: Quadratic
    directions: Mapping[int, int]
    """The user's, and 0 for each feature that has been allowed to turn."""
    gain: float = 0.0
    """The `merit` of the chi-square that the last move gained, beyond its penalty."""
    design_effect: float = 1.0
    """That of the last move's features."""

    @property
    def model(self) -> Additive:
        """Its terms with their coefficients."""
        return Additive(self.fit.terms, self.fit.origin)


@dataclass(frozen=True)
class Grower:
    """Adds, parts, merges and drops terms, so as to raise their chi-square less their penalties.

    In a *plain* move no column turns, no line offsets another, and no line reads two columns.
    """

    rows: AdditiveRows
    loss: Loss
    proposer: Proposer
    features: Sequence[int]
    limits: Limits

    @property
    def _shapes(self) -> Shapes:
        return self.proposer.shapes

    def plain_cards(self) -> Iterator[Card]:
        """The base alone, and the card after each plain move, until none gains."""
        constant = self._fitted(Additive((BASE,), np.zeros(1)), CONVERGED)
        card: Card | None = Card(constant, self.limits.directions)
        for _ in range(TURNS_PER_LINE * self.limits.lines + 1):
            if card is None:
                return
            yield card
            card = self.moved(card, is_plain=True)

    def moved(self, card: Card, *, is_plain: bool) -> Card | None:
        """The card after its best move; None if no move gains more than its penalty."""
        if not self.features:
            return None
        with self.rows.at(self.loss, card.model) as gradients:
            terms = self._proposed(card, gradients, is_plain=is_plain)
            moves = islice(self._moves(card, terms, gradients, is_plain=is_plain), TRIED)
            best = max(moves, key=lambda move: move.gain, default=None)
        return self._settled(best, ROUGHLY) if best and best.gain > 0 else None

    def finished(self, card: Card) -> Card:
        """The card fitted in full, with its ramps drawn through any flat stretch that is not worth knots."""
        while stretches := list(self._shapes.flat_stretches(card.fit.terms)):
            with self.rows.at(self.loss, card.model) as gradients:
                moves = list(self._moves(card, stretches, gradients, is_plain=True))
            lines, penalty = len(card.fit.terms), self._shapes.penalty(card.fit.terms)
            simpler = [
                move
                for move in moves
                if move.gain > 0
                and len(move.fit.terms) <= lines
                and self._shapes.penalty(move.fit.terms) < penalty
            ]
            if not simpler:
                break
            card = self._settled(max(simpler, key=lambda move: move.gain), ROUGHLY)
        return self._settled(card, CONVERGED)

    def _settled(self, card: Card, tolerance: float) -> Card:
        """The card fitted to the rows, without any term that then goes the wrong way."""
        fit = card.fit
        while True:
            fit = self._fitted(self._stepped(fit), tolerance)
            signed = abs(fit.strengths) * np.sign(fit.origin)
            wrong = self._shapes.wrong_way(fit.terms, signed, card.directions)
            if wrong is None:
                return replace(card, fit=fit)
            fit = fit.without(wrong)

    def _fitted(self, model: Additive, tolerance: float) -> Quadratic:
        """The loss near the best coefficients, which Newton's method finds."""
        for _ in range(NEWTON_STEPS):
            with self.rows.at(self.loss, model) as gradients:
                products, scores, squares = gradients.normal_equations(model.terms)
            spent = min(len(model.terms), products[0, 0] / 2)
            variance = self.loss.variance(squares, products[0, 0] - spent)
            targets = scores + products @ model.coefficients
            fit = Quadratic(
                *model, products, targets, variance, self._shapes.ridge, self.loss.ridge_scale(variance)
            )
            step = fit.coefficients - fit.origin
            if step @ products @ step < tolerance * variance:
                break
            model = self._stepped(fit)
        return fit

    def _stepped(self, fit: Quadratic) -> Additive:
        """The model after a step of Newton's method, shortened if it could overshoot."""
        step = fit.coefficients - fit.origin
        longest = float((abs(step) * np.array(list(map(self._shapes.basis.reach, fit.terms)))).max())
        return Additive(fit.terms, fit.origin + step / max(longest / self.loss.longest_step, 1))

    def _proposed(self, card: Card, gradients: Gradients, *, is_plain: bool) -> list[AdditiveTerm]:
        fit, shapes = card.fit, self._shapes
        by_strength = np.argsort(-abs(fit.strengths).round(DECIMALS), kind="stable").tolist()
        directions = dict(card.directions)
        if is_plain:
            for place in by_strength:
                if rise := shapes.rise(fit.terms[place]):
                    directions.setdefault(
                        fit.terms[place].features[0], rise * int(np.sign(fit.strengths[place]))
                    )
        residuals = Residuals(
            self.proposer,
            gradients.histograms(()),
            set(self.features),
            fit.variance,
            fit.ridge_scale,
            fit.terms,
            directions,
        )
        terms = [proposal.term for proposal in residuals.best(PROPOSED)]
        if not is_plain and Counter(map(shapes.shape, fit.terms))[Shape.PAIR] < self.limits.pairs:
            # A pair could undo the direction that the user has given a column.
            free = replace(residuals, features=set(self.features) - self.limits.directions.keys())
            terms += proposed_pairs(free, gradients, [fit.terms[place] for place in by_strength])
        return [term for term in dict.fromkeys(terms) if term not in fit.terms]

    def _moves(
        self, card: Card, terms: Sequence[AdditiveTerm], gradients: Gradients, *, is_plain: bool
    ) -> Iterator[Card]:
        """The cards that some terms give, where these are allowed, from the most promising."""
        if not terms:
            return
        fit, shapes = card.fit, self._shapes
        moments, products = gradients.moments(terms), gradients.products(terms, fit.terms)
        scores, information, squares, rows = moments.T
        squares = np.where([term.ramp is None for term in terms], about_their_mean(moments), squares)
        inflations = robust_variance(fit.variance, squares, information) / fit.variance
        # The gain of each term once the others may move too.
        net_scores = scores - products @ (fit.coefficients - fit.origin)
        new_information = np.maximum(information - (products @ fit.covariance * products).sum(axis=1), 0)
        new_information += fit.ridge_scale * np.array(list(map(shapes.ridge, terms)))
        gains = net_scores**2 / new_information / fit.variance / inflations
        penalty = shapes.penalty(fit.terms)
        gains -= [shapes.penalty((*fit.terms, term)) - penalty for term in terms]
        costs = np.array(list(map(shapes.reading_cost, terms)))
        offsets = set(offsetting(fit))
        for place in np.argsort(-merit(gains, costs), kind="stable").tolist():
            term = terms[place]
            if rows[place] < FEWEST_ROWS - 1e-6:
                continue
            directions = card.directions
            if not is_plain and shapes.rise(term):
                directions = {term.features[0]: 0, **directions}
            longer = self._placed(fit.adding(term, products[place], information[place], scores[place]))
            moved = self._simplified(longer, directions)
            if moved.terms == fit.terms or shapes.is_crowded(moved.terms, moved.coefficients):
                continue
            new_offsets = set(offsetting(moved)) - offsets
            if new_offsets and (is_plain or not all(map(self._is_difference, new_offsets))):
                continue
            gained = moved.explained - fit.explained
            gain = min(gained, gained / inflations[place]) - shapes.penalty(moved.terms) + penalty
            yield Card(
                moved,
                directions,
                float(merit(np.array(gain), costs[place])),
                shapes.design_effect(term.features),
            )

    def _placed(self, fit: Quadratic) -> Quadratic:
        """If the last term is a part of a ramp or group, take it out of that."""
        for place, term in enumerate(fit.terms[:-1]):
            if remainder := self._shapes.remainder(term, fit.terms[-1]):
                return fit.parting(place, remainder)
        return fit

    def _simplified(self, fit: Quadratic, directions: Mapping[int, int]) -> Quadratic:
        """Drop the terms that go the wrong way. Drop or merge those that do not pay, or have no room."""
        while len(fit.terms) > 1:
            wrong = self._shapes.wrong_way(fit.terms, fit.strengths, directions)
            if wrong is not None:
                fit = fit.without(wrong)
                continue
            lost, places, merged = min(
                self._simplifications(fit), key=lambda option: round(option[0], DECIMALS)
            )
            if lost > 0 and len(fit.terms) - 1 <= self.limits.lines:
                break
            fit = fit.merging(*places, merged) if merged else fit.without(places[0])
        return fit

    def _simplifications(
        self, fit: Quadratic
    ) -> Iterator[tuple[float, tuple[int, int], AdditiveTerm | None]]:
        """The net loss of dropping each term or of merging two, with their places and any sum."""
        shapes = self._shapes
        penalties = list(map(shapes.term_penalty, fit.terms))
        uses = Counter(feature for term in fit.terms for feature in term.features)
        for place, strength in enumerate(fit.strengths.tolist()[1:], 1):
            unread = (feature for feature in fit.terms[place].features if uses[feature] == 1)
            yield (
                strength**2 - penalties[place] - sum(map(shapes.column_penalty, unread)),
                (place, place),
                None,
            )
        for first, second, merged in shapes.mergers(fit.terms):
            saved = penalties[first] + penalties[second] - shapes.term_penalty(merged)
            yield fit.lost_by_merging(first, second) - saved, (first, second), merged

    def _is_difference(self, lines: frozenset[tuple[int, ...]]) -> bool:
        """Whether two lines each read one ordered column. Together they then say how far these differ."""
        return (
            all(len(features) == 1 and features[0] in self._shapes.basis.slopes for features in lines)
            and len(lines) > 1
        )


def offsetting(fit: Quadratic) -> Iterator[frozenset[tuple[int, ...]]]:
    """The features of each two terms that offset each other, unless both are of the same one column."""
    for first, second in np.argwhere(np.triu(fit.correlations() < OFFSETTING)).tolist():
        lines = fit.terms[first].features, fit.terms[second].features
        if len({*lines[0], *lines[1]}) > 1:
            yield frozenset(lines)
