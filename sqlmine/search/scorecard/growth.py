"""Growing a scorecard on one training set, a line at a time, with all points fitted anew after each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.additive import BASE, Additive, AdditiveTerm
from sqlmine.data.gradients import AdditiveRows, Gradients
from sqlmine.search.scorecard.directions import Directions
from sqlmine.search.scorecard.losses import Loss
from sqlmine.search.scorecard.pairs import PairSearch
from sqlmine.search.scorecard.proposals import FeatureLevels, Proposer
from sqlmine.search.scorecard.quadratic import Quadratic, about_their_mean, inflation, net_gains
from sqlmine.search.scorecard.shapes import DECIMALS, FEWEST_ROWS, Shape, Shapes, merit

TERMS_PROPOSED, TERMS_TRIED = 8, 3
"""For a move so many terms get their exact gains, and so many of those are tried with what they displace."""
MOVES_PER_LINE = 2
"""Some moves only swap or merge lines. There are at most so many for each line allowed."""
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
    directions: Directions
    inputs: Sequence[frozenset[str]]
    """For each feature, the columns that it is computed from."""


@dataclass(frozen=True)
class Card:
    """A scorecard while it grows."""

    fit: Quadratic
    directions: Directions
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
    feature_levels: FeatureLevels
    features: Sequence[int]
    limits: Limits

    @property
    def _shapes(self) -> Shapes:
        return self.feature_levels.shapes

    def plain_cards(self) -> Iterator[Card]:
        """The base alone, and the card after each plain move, until none gains."""
        constant = self._fitted(Additive((BASE,), np.zeros(1)), CONVERGED)
        card: Card | None = Card(constant, self.limits.directions)
        for _ in range(MOVES_PER_LINE * self.limits.lines + 1):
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
            moves = islice(self._moves(card, terms, gradients, is_plain=is_plain), TERMS_TRIED)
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
            wrong = card.directions.wrong_way(fit.terms, signed)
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
        step = self.loss.shortened(fit.coefficients - fit.origin, self._shapes.basis.reaches(fit.terms))
        return Additive(fit.terms, fit.origin + step)

    def _proposed(self, card: Card, gradients: Gradients, *, is_plain: bool) -> list[AdditiveTerm]:
        fit = card.fit
        directions = card.directions.taken(fit.terms, fit.strengths) if is_plain else card.directions.stated
        sums = gradients.histograms(BASE)
        proposer = Proposer(
            self.feature_levels,
            sums,
            set(self.features),
            fit.variance,
            fit.ridge_scale,
            fit.terms,
            directions,
        )
        terms = [proposal.term for proposal in proposer.best(TERMS_PROPOSED)]
        if not is_plain and Counter(map(self._shapes.shape, fit.terms))[Shape.PAIR] < self.limits.pairs:
            # A pair could undo the direction that the user has given a column.
            free = replace(proposer, features=set(self.features) - directions.keys())
            by_strength = np.argsort(-abs(fit.strengths).round(DECIMALS), kind="stable").tolist()
            strongest = [fit.terms[place] for place in by_strength]
            terms += PairSearch(free, gradients, strongest, self.limits.inputs).proposed()
        return [term for term in dict.fromkeys(terms) if term not in fit.terms]

    def _moves(
        self, card: Card, terms: Sequence[AdditiveTerm], gradients: Gradients, *, is_plain: bool
    ) -> Iterator[Card]:
        """The cards that some terms give, where these are allowed, from the most promising."""
        fit, shapes = card.fit, self._shapes
        for term, longer, inflated in self._ranked(fit, terms, gradients) if terms else ():
            directions = card.directions if is_plain else card.directions.freeing(term)
            moved = self._simplified(self._placed(longer), directions)
            if self._is_allowed(fit, moved, is_plain=is_plain):
                penalty = shapes.penalty(moved.terms) - shapes.penalty(fit.terms)
                gain = net_gains(np.array(moved.explained - fit.explained), inflated, penalty)
                ranked_gain = float(merit(gain, shapes.reading_cost(term)))
                yield Card(moved, directions, ranked_gain, shapes.design_effect(term.features))

    def _ranked(
        self, fit: Quadratic, terms: Sequence[AdditiveTerm], gradients: Gradients
    ) -> Iterator[tuple[AdditiveTerm, Quadratic, Floats]]:
        """The terms by their gain once the others may move too.

        Each comes with the fit that has it added, and with how far a few rows inflate its gain.
        """
        shapes = self._shapes
        moments, products = gradients.moments(terms), gradients.products(terms, fit.terms)
        scores, information, squares, rows = moments.T
        squares = np.where([term.ramp is None for term in terms], about_their_mean(moments), squares)
        inflations = inflation(fit.variance, squares, information)
        net_scores = scores - products @ (fit.coefficients - fit.origin)
        new_information = np.maximum(information - (products @ fit.covariance * products).sum(axis=1), 0)
        new_information += fit.ridge_scale * np.array(list(map(shapes.ridge, terms)))
        penalties = np.array([shapes.penalty((*fit.terms, term)) for term in terms]) - shapes.penalty(
            fit.terms
        )
        gains = net_gains(net_scores**2 / new_information / fit.variance, inflations, penalties)
        merits = merit(gains, np.array(list(map(shapes.reading_cost, terms))))
        for place in np.argsort(-merits, kind="stable").tolist():
            if rows[place] > FEWEST_ROWS - 1e-6:
                term = terms[place]
                yield (
                    term,
                    fit.adding(term, products[place], information[place], scores[place]),
                    inflations[place],
                )

    def _is_allowed(self, before: Quadratic, after: Quadratic, *, is_plain: bool) -> bool:
        """Whether a move changes the card, crowds no column, and brings no offset that it may not."""
        if after.terms == before.terms or self._shapes.is_crowded(after.terms, after.coefficients):
            return False
        offsets = set(offsetting(after))
        if offsets:
            offsets -= set(offsetting(before))
        return not offsets or (not is_plain and all(map(self._is_difference, offsets)))

    def _placed(self, fit: Quadratic) -> Quadratic:
        """If the last term is a part of a ramp or group, take it out of that."""
        for place, term in enumerate(fit.terms[:-1]):
            if remainder := self._shapes.remainder(term, fit.terms[-1]):
                return fit.parting(place, remainder)
        return fit

    def _simplified(self, fit: Quadratic, directions: Directions) -> Quadratic:
        """Drop the terms that go the wrong way. Drop or merge those that do not pay, or have no room."""
        while len(fit.terms) > 1:
            wrong = directions.wrong_way(fit.terms, fit.strengths)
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
    """The features of each two terms or blocks that offset each other, unless both are of one column."""
    of_terms = [term.features for term in fit.terms]
    of_blocks = list(dict.fromkeys(of_terms))
    in_block = np.array(list(map(of_blocks.index, of_terms))) == np.arange(len(of_blocks))[:, None]
    correlations = fit.correlations(np.vstack([np.eye(len(of_terms)), in_block]))
    features = [*of_terms, *of_blocks]
    for first, second in np.argwhere(np.triu(correlations < OFFSETTING)).tolist():
        if features[first] and features[second] and len({*features[first], *features[second]}) > 1:
            yield frozenset((features[first], features[second]))
