"""From fitted coefficients to rounded points, and from terms to lines on the source's own values."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.additive import AdditiveTerm
from sqlmine.data.dataset import Dataset
from sqlmine.data.gradients import TrainingRows
from sqlmine.data.words.placement import Placements
from sqlmine.model.conditions import merged
from sqlmine.model.lines import Line, Slope
from sqlmine.search.decoding import Decoder, loosest_first
from sqlmine.search.scorecard.averages import averages_of
from sqlmine.search.scorecard.losses import Loss
from sqlmine.search.scorecard.search import Additive

DIGITS, DIGITS_WITH_EXCESS = 4, 12
"""Points for extreme rows may be so large that four digits would lose all that the other lines add."""


@dataclass(frozen=True)
class RoundedModel:
    """Terms with rounded points. The first is the base."""

    terms: tuple[AdditiveTerm, ...]
    points: Floats
    """The points as printed: for a slope, for each unit of its column."""
    coefficients: Floats
    """The points for each unit of the term."""
    spreads: Floats
    """The standard deviation of what each term adds to a training row."""

    def reliance(self, dataset: Dataset) -> dict[str, float]:
        """Each column's share of the lines' spread. A line's is parted evenly among its columns."""
        shares: dict[str, float] = {}
        for term, spread in zip(self.terms[1:], self.spreads[1:].tolist(), strict=True):
            features = term.features(dataset)
            for feature in features:
                name = dataset.names[feature]
                shares[name] = shares.get(name, 0) + spread / len(features) / float(self.spreads.sum())
        return {name: round(share, 6) for name, share in shares.items()}

    def lines(self, dataset: Dataset, placements: Placements, with_nulls: Collection[str]) -> Iterator[Line]:
        """The base, and then the lines, the most important first. Their rows are still to be counted.

        NULL in a column that is not in `with_nulls` passes no test, and counts as the average instead.
        """
        decoder = Decoder(dataset, placements, [route for term in self.terms for route, _ in term.tests])
        by_spread = 1 + np.argsort(-self.spreads[1:].round(9), kind="stable")
        for place in [0, *by_spread]:
            term = self.terms[place]
            conditions = tuple(
                replace(condition, matches_null=condition.matches_null and condition.column in with_nulls)
                for condition in merged(decoder.condition(*test) for test in loosest_first(term.tests))
            )
            points = float(self.points[place])
            slope = None
            if coded := term.slope:
                slope = Slope(coded.encoding(dataset).field.name, coded.low, coded.high, coded.anchor)
                if slope.counts_down:
                    points = -points
            importance = round(float(self.spreads[place] / (self.spreads.sum() or 1)), 6)
            yield Line(conditions, slope, points, importance, averages=averages_of(term, dataset, with_nulls))


def rounded_model(
    dataset: Dataset, rows: TrainingRows, model: Additive, loss: Loss, excess: Floats | float = 0.0
) -> RoundedModel:
    """Turn a model's coefficients into rounded points, and drop the lines that round to zero.

    `excess` is added to the terms' points, as `fitted_excess` gives it.
    """
    origin, scale = loss.units
    with rows.at(model.terms, model.coefficients) as gradients:
        *_, squares, weight = gradients.moments(model.terms[:1])[0]
        [weighted] = gradients.products(model.terms[:1], model.terms)
    error = max(math.sqrt(squares / weight), 1e-3) * scale
    decimals, base_decimals = loss.decimals(error)
    spans = np.array([term.slope.encoding(dataset).span if term.slope else 1.0 for term in model.terms])
    exact = model.coefficients * scale + excess
    digits = DIGITS_WITH_EXCESS if np.any(excess) else DIGITS
    points = np.array(
        [
            _rounded(term_points, span, decimals, digits)
            for term_points, span in zip(exact.tolist(), spans.tolist(), strict=True)
        ]
    )
    # The base makes up for what rounding the lines has added or taken away.
    lost = (exact - points * spans)[1:] @ weighted[1:] / weighted[0]
    points[0] = round(float(origin + exact[0] + lost), base_decimals)
    kept = np.flatnonzero((points != 0) | (np.arange(len(points)) == 0))
    terms = tuple(model.terms[place] for place in kept)
    coefficients = (points * spans)[kept]
    return RoundedModel(terms, points[kept] + 0.0, coefficients, abs(coefficients) * _deviations(rows, terms))


def _rounded(points: float, span: float, decimals: int, digits: int) -> float:
    """The points for each unit. Over its whole `span`, a slope is rounded about as finely as a test."""
    return float(f"{round(points / span, decimals + round(math.log10(span))):.{digits}g}")


def _deviations(rows: TrainingRows, terms: tuple[AdditiveTerm, ...]) -> Floats:
    """The standard deviation of each term over the training rows."""
    # With no points, all rows have the same curvature.
    with rows.at(terms[:1], np.zeros(1)) as gradients:
        [sums] = gradients.products(terms[:1], terms)
        squares = gradients.moments(terms)[:, 1]
    deviations: Floats = np.sqrt(np.maximum(squares / sums[0] - (sums / sums[0]) ** 2, 0).round(12))
    return deviations
