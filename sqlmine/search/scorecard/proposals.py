"""Terms that may be worth a line: each feature's best test and slope, by their gain in some of the rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.data.additive import STEPS, AdditiveTerm, CodedSlope, SlopeEncoding
from sqlmine.data.cuts import cut_between
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import MISSING, NominalEncoding, OrderedEncoding
from sqlmine.data.gradients import LevelMap
from sqlmine.data.histograms import Histogram, histogram
from sqlmine.data.routes import Route, Test
from sqlmine.data.sums import Rows, Target
from sqlmine.data.words.placement import Placements

LEVELS = 100
MOST_LISTED = 10
FEWEST_ROWS = 5
INDEPENDENT_CUTS = 8
"""Neighbouring cuts are nearly the same test, so any number of them count as at most this many."""
INDEPENDENT_KNOTS = 3
TINY = 1e-9


@dataclass(frozen=True)
class Proposal:
    """A term that may be worth a line, with what it gains and how widely it was searched for."""

    term: AdditiveTerm
    choices: float
    """The logarithm of how many terms it was chosen among."""
    gain: float = 0.0
    """Its gain as a chi-square, if the lines that were already chosen did not overlap it."""


class Proposer:
    """Groups each feature's codes into levels, and proposes tests and slopes from the gradients by level."""

    def __init__(self, dataset: Dataset, placements: Placements) -> None:
        self._dataset = dataset
        self._placements = placements
        counts = histogram(dataset, Rows.ALL, Target()) if dataset.features else None
        by_feature = [
            self._levels(feature, counts.of(feature)) for feature in range(len(dataset.features)) if counts
        ]
        self.levels = LevelMap([codes for codes, _, _ in by_feature], [levels for _, levels, _ in by_feature])
        self._members = [members for _, _, members in by_feature]
        """For each feature and level from 1, its codes in the order of their values."""
        self._slopes = {
            encoding.feature: self._slopes_of(place, encoding)
            for place, encoding in enumerate(dataset.encodings.extra_codes)
            if isinstance(encoding, SlopeEncoding)
        }

    def _levels(self, feature: int, counts: Histogram) -> tuple[Integers, Integers, list[Integers]]:
        """A feature's codes, the level of each, and the codes of each level.

        The commonest categories each have a level, and ordered values share about LEVELS of equal rows.
        """
        encoding = self._dataset.features[feature]
        present = counts.take(counts.codes != MISSING)
        codes, rows = present.codes, present.sums[:, 0]
        if isinstance(encoding, NominalEncoding):
            order = np.argsort(-rows * (codes != encoding.rare), kind="stable")
            listed = min(int(np.count_nonzero(codes != encoding.rare)), LEVELS)
            level = np.minimum(np.arange(len(codes)), listed)
        else:
            positions = self._placements[feature].positions(codes) if feature in self._placements else codes
            order = np.argsort(positions, kind="stable")
            _, first, level = np.unique(positions[order], return_index=True, return_inverse=True)
            if len(first) > LEVELS:
                earlier = (rows[order].cumsum() - rows[order])[first]
                level = np.unique(earlier * LEVELS // rows.sum(), return_inverse=True)[1][level]
            listed = int(level.max(initial=-1)) + 1
        levels = np.zeros(len(codes), np.int64)
        levels[order] = level + 1
        members = [codes[order][level == index] for index in range(listed)]
        return np.append(MISSING, codes), np.append(0, levels), members

    def _slopes_of(self, place: int, encoding: SlopeEncoding) -> tuple[list[CodedSlope], Floats]:
        """The slope over the usual range, and those above and below each knot; and their values by level."""
        low, *knots, high = encoding.knots
        ordered = self._dataset.features[encoding.feature]
        assert isinstance(ordered, OrderedEncoding)
        slopes = [CodedSlope(place, low, high, encoding.median)]
        slopes += [CodedSlope(place, *ends, knot) for knot in knots for ends in ((knot, high), (low, knot))]
        middles = [
            ordered.maxima[int(members[len(members) // 2])] for members in self._members[encoding.feature]
        ]
        codes = np.zeros(self.levels.width)
        codes[1 : len(middles) + 1] = np.clip(encoding.code(np.clip(middles, low, high)), 1, STEPS + 1)
        return slopes, np.array([slope.of_codes(self._dataset, codes) for slope in slopes])

    def tests(self, sums: Floats, features: Sequence[int], ridge: float) -> list[Proposal]:
        """Each feature's best test, as its smaller side. `sums` has the shape (features, levels, 3)."""
        nominal = [
            feature for feature in features if isinstance(self._dataset.features[feature], NominalEncoding)
        ]
        ordered = [feature for feature in features if feature not in nominal]
        proposals = list(self._cuts(sums, ordered, ridge))
        for feature in nominal:
            proposals += self._subset(sums[feature], feature, ridge)
        return proposals

    def _cuts(self, sums: Floats, features: list[int], ridge: float) -> Iterator[Proposal]:
        """Each ordered feature's best cut. NULL goes to either side, or by itself."""
        by_level = sums[features]
        below = by_level.cumsum(axis=1)
        gains = _gain(np.stack([below, below - by_level[:, :1]], axis=1), below[:, None, -1:], ridge)
        for place, (feature, gain) in enumerate(zip(features, gains, strict=True)):
            members = self._members[feature]
            level_count = max(len(members), 1)
            missing, level = np.unravel_index(gain[:, :level_count].argmax(), (2, level_count))
            if gain[missing, level] <= 0:
                continue
            route = Route(feature, 0, 1)
            if level:
                sides = int(members[level - 1][-1]), int(members[level][0])
                cut = cut_between(
                    feature, self._dataset.features[feature], self._placements.get(feature), sides, None
                )
                route = replace(cut, missing=int(missing))
            first_weight = below[place, level, 2] - missing * by_level[place, 0, 2]
            smaller_branch = int(2 * first_weight > below[place, -1, 2])
            yield Proposal(
                AdditiveTerm(((route, smaller_branch),)),
                math.log(min(max(len(members) - 1, 1), INDEPENDENT_CUTS)),
                gain[missing, level],
            )

    def _subset(self, sums: Floats, feature: int, ridge: float) -> Iterator[Proposal]:
        """A nominal feature's best list of values: of those with the greatest or the least residuals."""
        members = self._members[feature]
        total = sums.sum(axis=0)
        levels = np.flatnonzero(sums[: len(members) + 1, 2] > 0)
        most = min((len(levels) + 1) // 2, MOST_LISTED)
        if not most:
            return
        mean = total[0] / (total[1] + ridge)
        residuals = (sums[levels, 0] - mean * sums[levels, 1]) / (sums[levels, 1] + ridge)
        order = levels[np.argsort(residuals, kind="stable")]
        orders = np.array([order[:most], order[::-1][:most]])
        choices = np.log([_partings(len(levels), size) for size in range(1, most + 1)])
        gains = _gain(sums[orders].cumsum(axis=1), total, ridge)
        side, size = np.unravel_index((gains - 2 * choices).argmax(), gains.shape)
        chosen = sorted(orders[side, : size + 1].tolist())
        listed = {int(members[level - 1][0]): 0 for level in chosen if level}
        route = Route(feature, int(0 not in chosen), 1, listed=dict(sorted(listed.items())))
        if gains[side, size] > 0:
            yield Proposal(AdditiveTerm(((route, 0),)), float(choices[size]), float(gains[side, size]))

    def slopes(self, sums: Floats, features: Sequence[int]) -> tuple[list[Proposal], list[Proposal]]:
        """Each feature's slope; and its best bends, by themselves and beside that slope."""
        straight, bent = [], []
        for feature in filter(self._slopes.__contains__, features):
            slopes, values = self._slopes[feature]
            gradients, curvatures, _ = sums[feature].T
            values = values - (values @ curvatures)[:, None] / (curvatures.sum() + TINY)
            scores = values @ gradients
            information = values**2 @ curvatures + TINY
            cross_products = values @ (curvatures * values[0])
            alone = scores**2 / information
            beside = (scores - cross_products * scores[0] / information[0]) ** 2 / (
                information - cross_products**2 / information[0] + 1e-6 * information
            )
            straight.append(Proposal(AdditiveTerm(slope=slopes[0]), 0.0, alone[0]))
            if len(slopes) > 1:
                # The two slopes of a knot gain the same beside the slope, so their own gain breaks the tie.
                for place in {1 + int(gains[1:].argmax()) for gains in (alone, beside + 1e-3 * alone)}:
                    bent.append(
                        Proposal(
                            AdditiveTerm(slope=slopes[place]),
                            math.log(INDEPENDENT_KNOTS),
                            max(alone[place], beside[place]),
                        )
                    )
        return straight, bent

    def halves(self, slope: CodedSlope) -> list[Test]:
        """The tests for the rows below and above the median of a slope's feature."""
        encoding = slope.encoding(self._dataset)
        ordered = self._dataset.features[encoding.feature]
        assert isinstance(ordered, OrderedEncoding)
        tops = [top for top in ordered.maxima.values() if top <= encoding.median]
        return [
            (Route(encoding.feature, 0, 1, ordered.cut_at(top)), side) for top in tops[-1:] for side in (0, 1)
        ]


def _partings(values: int, size: int) -> float:
    """The number of ways to part so many values into `size` of them and the rest."""
    ways = float(math.comb(values, size))
    return ways / 2 if 2 * size == values else ways


def _gain(left: Floats, whole: Floats, ridge: float) -> Floats:
    """The gain of giving two sides points of their own.

    The last axis has the gradient, curvature and weight.
    """
    right = whole - left
    parted = sum(side[..., 0] ** 2 / (side[..., 1] + ridge) for side in (left, right))
    is_allowed = np.minimum(left[..., 2], right[..., 2]) >= FEWEST_ROWS - TINY
    gains: Floats = np.where(is_allowed, parted - whole[..., 0] ** 2 / (whole[..., 1] + ridge), 0).round(9)
    return gains
