"""Every feature as a few levels, for the methods that compare rows by equality.

A nominal feature's levels are its codes. An ordered one is cut where the class mix changes, by Fayyad and
Irani's minimum description length, so its levels belong to one training set.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.learn.entropy import information
from sqlmine.learn.fitting import best_fit
from sqlmine.learn.placement import Placement, Quantification, place_terms
from sqlmine.learn.routing import Router
from sqlmine.learn.search import Split
from sqlmine.table.coded import CodedTable
from sqlmine.table.codes import MISSING, NominalCoding
from sqlmine.table.counts import Counts, Floats, Integers, count_part
from sqlmine.table.routes import Route, Test, takes_sql

FEW_VALUES = 12
"""Up to this many ordered values, each repeated, are levels as they stand."""


@dataclass(frozen=True)
class Levels:
    """Level 0 is NULL."""

    table: CodedTable
    feature: int
    cuts: Sequence[Route] | None
    """Ascending; None for a nominal feature."""
    units: Mapping[int, Integers]
    """The training set by level and class."""

    @property
    def sql(self) -> str:
        if self.cuts is None:
            return f"f{self.feature}"
        arms = [
            f"WHEN {takes_sql(self.table, cut, 0)} THEN {level}" for level, cut in enumerate(self.cuts, 1)
        ]
        return f"CASE WHEN f{self.feature} = {MISSING} THEN 0 {' '.join(arms)} ELSE {len(self.cuts) + 1} END"

    def tests(self, level: int) -> list[Test]:
        """What a row of the level passes, and no other does."""
        coding = self.table.features[self.feature]
        if level == MISSING:
            return [(Route(self.feature, missing=0, otherwise=1), 0)]
        if self.cuts is None:
            assert isinstance(coding, NominalCoding)
            listed = dict.fromkeys(range(1, coding.rare), 1) if level == coding.rare else {level: 0}
            return [(Route(self.feature, 1, int(level != coding.rare), listed=listed), 0)]
        bounds = [(cut, 1) for cut in self.cuts[max(level - 2, 0) : level - 1]]
        bounds += [(cut, 0) for cut in self.cuts[level - 1 : level]]
        return [(replace(cut, missing=1 - side), side) for cut, side in bounds] or [
            (Route(self.feature, 0, 1), 1)
        ]


@dataclass(frozen=True)
class Levelling:
    features: Sequence[Levels]
    placements: Mapping[int, Placement]


def levelling(table: CodedTable, folds: Sequence[int]) -> Levelling:
    """The levels of every feature, from the rows of some folds; with no folds, from all rows."""
    counts = count_part(table, folds) if table.features else None
    placements = place_terms(table, Quantification(best_fit), counts) if counts else {}
    features = range(len(table.features))
    return Levelling(
        [_levels(table, at, counts.of(at), placements.get(at)) for at in features if counts], placements
    )


def _levels(table: CodedTable, feature: int, counts: Counts, placement: Placement | None) -> Levels:
    coding = table.features[feature]
    if isinstance(coding, NominalCoding):
        return Levels(table, feature, None, dict(zip(counts.codes.tolist(), counts.classes, strict=True)))

    present = counts.where(counts.codes != MISSING)
    positions = placement.positions(present.codes) if placement else present.codes
    order = np.argsort(positions, kind="stable")
    codes, units = present.codes[order], present.classes[order]
    gaps = np.flatnonzero(np.diff(positions[order]) > 0) + 1
    if len(gaps) >= FEW_VALUES or 2 * len(gaps) >= units.sum() * table.unit:
        gaps = np.array(list(_worthwhile(units.astype(np.float64) * table.unit, gaps)), np.int64)

    cuts = [
        Router(
            Split(feature, codes, (np.arange(len(codes)) >= gap).astype(np.int64), units, 0),
            coding,
            placement,
        ).route()
        for gap in gaps
    ]
    by_level = dict(enumerate(np.add.reduceat(units, [0, *gaps]) if len(units) else (), 1))
    return Levels(table, feature, cuts, by_level | dict(enumerate(counts.classes[counts.codes == MISSING])))


def _worthwhile(rows: Floats, gaps: Integers) -> Iterator[int]:
    """The places among `gaps`, ascending, at which a cut saves more bits than it takes to state."""
    if not len(gaps):
        return
    whole = rows.sum(axis=0)
    below = rows.cumsum(axis=0)[gaps - 1]
    remaining = np.round(information(below) + information(np.maximum(whole - below, 0)), 6)
    best = int(remaining.argmin())
    parts = np.array([whole, below[best], np.maximum(whole - below[best], 0)])
    classes, entropies = (parts > 1e-9).sum(axis=1), information(parts) / parts.sum(axis=1)
    stating_classes = math.log2(3 ** int(classes[0]) - 2) - float(classes * entropies @ [1, -1, -1])
    if information(whole) - remaining[best] > math.log2(max(whole.sum() - 1, 1)) + stating_classes:
        at = int(gaps[best])
        yield from _worthwhile(rows[:at], gaps[:best])
        yield at
        yield from (at + later for later in _worthwhile(rows[at:], gaps[best + 1 :] - at))
