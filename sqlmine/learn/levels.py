"""Discretization: every feature as a few levels, for the methods that compare rows by equality.

A nominal feature's levels are its codes. An ordered one is cut where the class mix changes, by Fayyad and
Irani's minimum description length, so its levels belong to one training set.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sqlmine.arrays import Floats, Integers
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.encodings import MISSING, NominalEncoding
from sqlmine.dataset.routes import Route, Test, first_match
from sqlmine.dataset.sums import Key, Rows
from sqlmine.learn.cuts import cut_between
from sqlmine.learn.histograms import Histogram, histogram, histograms_by
from sqlmine.learn.words.fitting import best_fit
from sqlmine.learn.words.placement import Placement, Quantification, place_terms
from sqlmine.profile.audit import LevelCounts
from sqlmine.stats import total_entropy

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
        """A row's level."""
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
            listed = dict.fromkeys(range(1, encoding.rare), 1) if level == encoding.rare else {level: 0}
            return [(Route(self.feature, 1, int(level != encoding.rare), listed=listed), 0)]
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
    return [_levels(dataset, at, counts.of(at), placements.get(at)) for at in range(len(dataset.features))]


def discretize_jointly(dataset: Dataset, rows: Rows) -> list[Levels]:
    """Also with cuts that show only in half of the rows, as those of XOR do."""
    found = discretize(dataset, rows)
    uncut = [one.feature for one in found if one.cuts == [] and not one.placement]
    counts = histogram(dataset, rows) if uncut else None
    halves = [
        (at, key) for at in range(len(found)) if counts and (key := _halving(dataset, at, counts.of(at)))
    ]
    best: dict[int, tuple[int, Sequence[Route]]] = {}
    for halved, key in halves:
        both = dict.fromkeys(key.values, np.arange(dataset.class_target.labels))
        for half, feature in product(
            histograms_by(dataset, key, rows, dataset.class_target, uncut, both), uncut
        ):
            if feature != halved:
                own = _levels(dataset, feature, half.of(feature), None, math.log2(2 * len(halves)))
                errors = sum(int(one.sum() - one.max()) for one in own.sums.values())
                if own.cuts and (feature not in best or errors < best[feature][0]):
                    best[feature] = errors, own.cuts
    for feature, (_, cuts) in best.items():
        levels = replace(found[feature], cuts=cuts)
        sums = dataset.sums([levels.key], rows)
        found[feature] = replace(levels, sums=dict(zip(sums.keys[:, 0].tolist(), sums.values, strict=True)))
    return found


def _halving(dataset: Dataset, feature: int, counts: Histogram) -> Key | None:
    """1 for the codes above the median, and 0 for the others. None if that parts nothing."""
    upto = counts.sums.sum(axis=1).cumsum()
    if len(upto) < 2:
        return None
    median = counts.codes[abs(2 * upto[:-1] - upto[-1]).argmin()]
    return Key(f"CASE WHEN {dataset.code(feature).sql} > {median} THEN 1 ELSE 0 END", range(2))


def level_counts(dataset: Dataset) -> dict[str, LevelCounts]:
    """For each column, the rows of the whole dataset by level and class."""
    found: dict[str, LevelCounts] = {}
    for name, levels in zip(dataset.names, discretize(dataset, Rows.ALL), strict=True):
        rows = np.array(list(levels.sums.values())) * dataset.unit
        is_ordered = np.array([levels.cuts is not None and level != MISSING for level in levels.sums])
        found.setdefault(name, LevelCounts(rows[is_ordered], rows[~is_ordered]))
    return found


def _levels(
    dataset: Dataset, feature: int, counts: Histogram, placement: Placement | None, search_bits: float = 0
) -> Levels:
    """`search_bits` is what a first cut must save besides, for being the best of several searches."""
    encoding = dataset.features[feature]
    if isinstance(encoding, NominalEncoding):
        return Levels(dataset, feature, None, dict(zip(counts.codes.tolist(), counts.sums, strict=True)))

    present = counts.take(counts.codes != MISSING)
    positions = placement.positions(present.codes) if placement else present.codes
    order = np.argsort(positions, kind="stable")
    codes, sums = present.codes[order].tolist(), present.sums[order]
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
    classes, entropies = (parts > 1e-9).sum(axis=1), total_entropy(parts) / parts.sum(axis=1)
    class_bits = math.log2(3 ** int(classes[0]) - 2) - float(classes * entropies @ [1, -1, -1])
    if total_entropy(whole) - remaining[best] > math.log2(max(whole.sum() - 1, 1)) + class_bits + search_bits:
        at = int(gaps[best])
        yield from _mdl_cuts(rows[:at], gaps[:best])
        yield at
        yield from (at + later for later in _mdl_cuts(rows[at:], gaps[best + 1 :] - at))
