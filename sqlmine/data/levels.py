"""Discretization: every feature as a few levels, for the methods that compare rows by equality.

A nominal feature's levels are its codes. An ordered one is cut where the class mix changes, by Fayyad and
Irani's minimum description length, so its levels belong to one training set.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.stats import total_entropy
from sqlmine.columns.audit import LevelCounts
from sqlmine.data.cuts import cut_between
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import MISSING, NominalEncoding
from sqlmine.data.histograms import Histogram, histogram, histograms_by
from sqlmine.data.routes import Route, Test, first_match
from sqlmine.data.sums import Key, Rows
from sqlmine.data.words.fitting import best_fit
from sqlmine.data.words.placement import Placement, Quantification, place_terms

FEW_VALUES = 12
"""Up to this many ordered values, each repeated, are levels as they stand."""


@dataclass(frozen=True)
class Levels:
    """One feature's levels. Level 0 is NULL."""

    dataset: Dataset
    feature: int
    cuts: Sequence[Route] | None
    """Ascending; None for a nominal feature."""
    sums: Mapping[int, Integers]
    """For each level of the training set, the integer weight of each class."""
    placement: Placement | None = None

    @property
    def key(self) -> Key:
        """The key that gives a row's level."""
        if self.cuts is None:
            return self.dataset.code(self.feature)
        return first_match(self.dataset, [self.tests(MISSING), *([(cut, 0)] for cut in self.cuts)])

    def tests(self, level: int) -> list[Test]:
        """The tests that just the rows of this level pass."""
        encoding = self.dataset.features[self.feature]
        if level == MISSING:
            return [(Route(self.feature, missing=0, otherwise=1), 0)]
        if self.cuts is None:
            assert isinstance(encoding, NominalEncoding)
            if level == encoding.rare:
                common = dict.fromkeys(range(1, encoding.rare), 1)
                return [(Route(self.feature, missing=1, otherwise=0, listed=common), 0)]
            return [(Route(self.feature, missing=1, otherwise=1, listed={level: 0}), 0)]
        bounds = [(cut, 1) for cut in self.cuts[max(level - 2, 0) : level - 1]]
        bounds += [(cut, 0) for cut in self.cuts[level - 1 : level]]
        is_present = (Route(self.feature, 0, 1), 1)
        return [(replace(cut, missing=1 - side), side) for cut, side in bounds] or [is_present]


def discretize(dataset: Dataset, rows: Rows) -> list[Levels]:
    """The levels of every feature, learned from some rows."""
    if not dataset.features:
        return []
    counts = histogram(dataset, rows)
    placements = place_terms(dataset, Quantification(best_fit), counts)
    return [
        _levels(dataset, feature, counts.of(feature), placements.get(feature))
        for feature in range(len(dataset.features))
    ]


def discretize_jointly(dataset: Dataset, rows: Rows) -> list[Levels]:
    """The levels of every feature, also with cuts that show only in half of the rows, as those of XOR do."""
    features = discretize(dataset, rows)
    uncut = [levels.feature for levels in features if levels.cuts == [] and not levels.placement]
    if not uncut:
        return features
    counts = histogram(dataset, rows)
    halvings = {
        feature: key
        for feature in range(len(features))
        if (key := _halving(dataset, feature, counts.of(feature)))
    }
    fewest_errors: dict[int, int] = {}
    best_cuts: dict[int, Sequence[Route]] = {}
    for halved, key in halvings.items():
        search_bits = math.log2(2 * len(halvings))
        labels_by_half = dict.fromkeys(key.values, np.arange(dataset.class_target.labels))
        halves = histograms_by(dataset, key, rows, dataset.class_target, uncut, labels_by_half)
        for half, feature in product(halves, uncut):
            if feature == halved:
                continue
            in_half = _levels(dataset, feature, half.of(feature), None, search_bits)
            errors = sum(int(weights.sum() - weights.max()) for weights in in_half.sums.values())
            if in_half.cuts and errors < fewest_errors.get(feature, math.inf):
                fewest_errors[feature] = errors
                best_cuts[feature] = in_half.cuts
    for feature, cuts in best_cuts.items():
        levels = replace(features[feature], cuts=cuts)
        sums = dataset.sums([levels.key], rows)
        features[feature] = replace(
            levels, sums=dict(zip(sums.keys[:, 0].tolist(), sums.values, strict=True))
        )
    return features


def _halving(dataset: Dataset, feature: int, counts: Histogram) -> Key | None:
    """1 for the codes above the median, and 0 for the others. None if that parts nothing."""
    upto = counts.sums.sum(axis=1).cumsum()
    if len(upto) < 2:
        return None
    median = counts.codes[abs(2 * upto[:-1] - upto[-1]).argmin()]
    return Key(f"CASE WHEN {dataset.code(feature).sql} > {median} THEN 1 ELSE 0 END", range(2))


def level_counts(dataset: Dataset) -> dict[str, LevelCounts]:
    """For each column, the rows of the whole dataset by level and class."""
    by_column: dict[str, LevelCounts] = {}
    for name, levels in zip(dataset.names, discretize(dataset, Rows.ALL), strict=True):
        rows = np.array(list(levels.sums.values())) * dataset.unit
        is_ordered = np.array([levels.cuts is not None and level != MISSING for level in levels.sums])
        by_column.setdefault(name, LevelCounts(rows[is_ordered], rows[~is_ordered]))
    return by_column


def _levels(
    dataset: Dataset, feature: int, counts: Histogram, placement: Placement | None, search_bits: float = 0
) -> Levels:
    """One feature's levels, from its histogram.

    `search_bits` is what a first cut must save besides, for being the best of several searches.
    """
    encoding = dataset.features[feature]
    if isinstance(encoding, NominalEncoding):
        return Levels(dataset, feature, None, dict(zip(counts.codes.tolist(), counts.sums, strict=True)))

    present = counts.take(counts.codes != MISSING)
    positions = placement.positions(present.codes) if placement else present.codes
    order = np.argsort(positions, kind="stable")
    codes = present.codes[order].tolist()
    sums = present.sums[order]
    gaps = np.flatnonzero(np.diff(positions[order]) > 0) + 1
    if search_bits or len(gaps) >= FEW_VALUES or 2 * len(gaps) >= sums.sum() * dataset.unit:
        gaps = np.array(list(_mdl_cuts(sums.astype(np.float64) * dataset.unit, gaps, search_bits)), np.int64)

    cuts = [cut_between(feature, encoding, placement, (codes[gap - 1], codes[gap]), None) for gap in gaps]
    by_level = dict(enumerate(np.add.reduceat(sums, [0, *gaps]) if len(sums) else (), 1))
    by_level |= dict(enumerate(counts.sums[counts.codes == MISSING]))
    return Levels(dataset, feature, cuts, by_level, placement)


def _mdl_cuts(rows: Floats, gaps: Integers, search_bits: float = 0) -> Iterator[int]:
    """The places among `gaps`, ascending, where a cut saves more bits than it costs. `rows` is by class."""
    if not len(gaps):
        return
    whole = rows.sum(axis=0)
    below = rows.cumsum(axis=0)[gaps - 1]
    remaining = np.round(total_entropy(below) + total_entropy(np.maximum(whole - below, 0)), 6)
    best = int(remaining.argmin())
    parts = np.array([whole, below[best], np.maximum(whole - below[best], 0)])
    classes = (parts > 1e-9).sum(axis=1)
    entropies = total_entropy(parts) / parts.sum(axis=1)
    class_bits = math.log2(3 ** int(classes[0]) - 2) - float(classes * entropies @ [1, -1, -1])
    saved_bits = total_entropy(whole) - remaining[best]
    cost_bits = math.log2(max(whole.sum() - 1, 1)) + class_bits + search_bits
    if saved_bits > cost_bits:
        cut = int(gaps[best])
        yield from _mdl_cuts(rows[:cut], gaps[:best])
        yield cut
        yield from (cut + later for later in _mdl_cuts(rows[cut:], gaps[best + 1 :] - cut))
