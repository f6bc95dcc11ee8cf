"""The terms of an additive model over coded rows: some tests of levels, perhaps times a ramp."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.values import ValueType
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import MISSING
from sqlmine.data.folds import balanced_sum
from sqlmine.data.grid import Grid, LevelTest, RangeGrid, grid_of
from sqlmine.data.histograms import histogram
from sqlmine.data.routes import Test, all_pass
from sqlmine.data.sentinels import SentinelGrid
from sqlmine.data.slopes import STEPS, SlopeEncoding
from sqlmine.data.subsets import LevelTests
from sqlmine.data.sums import Key, Rows, Target, summed_in_batches
from sqlmine.data.words.placement import Placements


class Ramp(NamedTuple):
    """A feature's units, clipped from `low` to `high`, as a share of their usual range.

    It is 0 at the feature's middle and for NULL, so two ramps that meet add up to one.
    """

    feature: int
    low: float
    high: float


class AdditiveTerm(NamedTuple):
    """A term of an additive model: 0 for a row that fails a test, and otherwise the ramp, or 1."""

    tests: LevelTests = ()
    ramp: Ramp | None = None

    @property
    def features(self) -> tuple[int, ...]:
        """The features that it reads, that of its ramp first."""
        return tuple(part.feature for part in (self.ramp, *self.tests) if part)


BASE = AdditiveTerm()


class Additive(NamedTuple):
    """A sum of terms, each times its coefficient. The first term is the BASE."""

    terms: tuple[AdditiveTerm, ...]
    coefficients: Floats


@dataclass(frozen=True)
class Basis:
    """What terms are made of: the levels of a dataset's features, and the units of those that have slopes."""

    dataset: Dataset
    placements: Placements
    grid: Grid
    code_rows: dict[int, Floats]
    """For each feature, the rows of each code that its grid has."""
    slopes: dict[int, SlopeEncoding]
    _routed: dict[LevelTest, list[Test]] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def of(cls, dataset: Dataset, placements: Placements) -> Self:
        """The basis of a dataset that was coded `with_slopes`."""
        codes = dataset.encodings.extra_codes
        slopes = {encoding.feature: encoding for encoding in codes if isinstance(encoding, SlopeEncoding)}
        if not dataset.features:
            return cls(dataset, placements, {}, {}, slopes)
        counts = histogram(dataset, Rows.ALL, Target(terms=dataset.class_target.terms))
        grid = grid_of(dataset, range(len(dataset.features)), counts, placements)
        for feature, levels in grid.items():
            if isinstance(levels, RangeGrid) and feature in slopes and slopes[feature].sentinels:
                grid[feature] = SentinelGrid.of(levels, slopes[feature].sentinels)
        code_rows = {
            feature: (counts.of(feature).sums[:, 0] * dataset.unit).astype(float) for feature in grid
        }
        return cls(dataset, placements, grid, code_rows, slopes)

    @cached_property
    def width(self) -> int:
        """How many levels the feature with the most has."""
        return max((levels.width for levels in self.grid.values()), default=1)

    def level_rows(self, feature: int) -> Floats:
        """The rows at each level of a feature."""
        levels = self.grid[feature]
        return np.bincount(levels.levels, self.code_rows[feature], levels.width).astype(float)

    def sentinel_levels(self, feature: int) -> dict[int, float]:
        """A feature's levels that are sentinels, each with its number."""
        levels = self.grid[feature]
        return levels.sentinel_levels if isinstance(levels, SentinelGrid) else {}

    @cached_property
    def level_keys(self) -> list[Key]:
        """For each feature, a key from which `levels_of` tells a row's level."""
        return list(map(self._level_key, self.grid))

    def _level_key(self, feature: int) -> Key:
        """A round threshold may pass through a bin, so there a row's place within the bin decides."""
        levels = self.grid[feature]
        code = self.dataset.code(feature)
        if levels.encoding.steps == 1 or not isinstance(levels, RangeGrid):
            return code
        unordered = levels.encoding.last_unordered
        cuts = [levels.cut_after(level).cut for level in range(1, levels.width - 1)]
        ranges = _bisected(self.dataset.fine_code_sql(feature), cuts, unordered + 1)
        sql = f"CASE WHEN {code.sql} <= {unordered} THEN {code.sql} ELSE {ranges} END"
        return Key(sql, range(unordered + levels.width + 1))

    def levels_of(self, feature: int, keys: Integers) -> Integers:
        """The level that each of some values of a feature's level key stands for."""
        levels = self.grid[feature]
        if levels.encoding.steps == 1:
            return levels.levels_of(keys)
        unordered = levels.encoding.last_unordered
        return np.where(keys > unordered, keys - unordered, levels.levels_of(np.minimum(keys, unordered)))

    def units_key(self, feature: int) -> Key:
        """The key that holds the code of a feature's units."""
        places = (encoding is self.slopes[feature] for encoding in self.dataset.encodings.extra_codes)
        return self.dataset.extra_code(list(places).index(True))

    def anchor(self, ramp: Ramp) -> float:
        """The units at which a ramp is 0."""
        return min(max(self.slopes[ramp.feature].middle, ramp.low), ramp.high)

    def reach(self, term: AdditiveTerm) -> float:
        """The distance between a term's least value and its greatest."""
        return (term.ramp.high - term.ramp.low) / self.slopes[term.ramp.feature].span if term.ramp else 1.0

    def reaches(self, terms: Sequence[AdditiveTerm]) -> Floats:
        """That of each of some terms."""
        return np.array(list(map(self.reach, terms)), float)

    def ramp_values(self, ramp: Ramp, codes: Integers | Floats) -> Floats:
        """A ramp's value at some codes of its feature's units."""
        low, high, anchor = self._ramp_codes(ramp)
        values: Floats = (codes.astype(float).clip(low, high) - anchor) * (codes != MISSING) / STEPS
        return values

    def _ramp_codes(self, ramp: Ramp) -> list[float]:
        return list(map(self.slopes[ramp.feature].code, (ramp.low, ramp.high, self.anchor(ramp))))

    def routed(self, tests: LevelTests) -> list[Test]:
        """Tests of levels as branches of routes."""
        for test in tests:
            if test not in self._routed:
                self._routed[test] = self.grid[test.feature].route_tests(test.levels)
        return [branch for test in tests for branch in self._routed[test]]

    def sql(self, term: AdditiveTerm) -> str:
        """SQL for a term's value in a coded row."""
        if_passed = self._ramp_sql(term.ramp) if term.ramp else "1"
        if not term.tests:
            return if_passed
        return f"CASE WHEN {all_pass(self.dataset, self.routed(term.tests))} THEN {if_passed} ELSE 0 END"

    def _ramp_sql(self, ramp: Ramp) -> str:
        code = self.units_key(ramp.feature).sql
        low, high, anchor = map(self.dataset.engine.dialect.double, self._ramp_codes(ramp))
        clipped = f"WHEN {code} < {low} THEN {low} WHEN {code} > {high} THEN {high} ELSE {code}"
        return f"(CASE WHEN {code} = {MISSING} THEN {anchor} {clipped} END - {anchor}) / {STEPS}"

    def totals(self, terms: Sequence[AdditiveTerm]) -> Floats:
        """The weighted sum of each term over all the coded rows."""
        engine = self.dataset.engine
        [weight] = self.dataset.class_target.terms
        factors = [engine.dialect.cast(key.sql, ValueType.DOUBLE) for key in weight]

        def summed(batch: Sequence[str]) -> Floats:
            sums = ", ".join(f"SUM({' * '.join([*factors, f'({sql})'])})" for sql in batch)
            return np.array(engine.row(f"SELECT {sums} FROM {self.dataset.table}"), float)

        return summed_in_batches(list(map(self.sql, terms)), summed)

    def score_sql(self, terms: Sequence[AdditiveTerm], coefficients: Floats) -> str:
        """SQL for a coded row's score: the sum of the terms, each times its coefficient."""
        double = self.dataset.engine.dialect.double
        pairs = zip(terms, coefficients.tolist(), strict=True)
        return balanced_sum([f"{double(coefficient)} * ({self.sql(term)})" for term, coefficient in pairs])

    def score_key(self, terms: Sequence[AdditiveTerm], coefficients: Floats, step: float) -> tuple[Key, int]:
        """A key for the score rounded up to a multiple of `step`, and how many steps its 0 stands for."""
        dialect = self.dataset.engine.dialect
        reach = self.score_reach(terms, coefficients)
        first = math.floor((coefficients[0] - reach) / step) - 1
        last = math.ceil((coefficients[0] + reach) / step) + 1
        score = self.score_sql(terms, coefficients)
        # `floor` takes no negative number, so the steps are counted down from the top.
        below = dialect.floor(f"({dialect.double(last * step)} - ({score})) / {dialect.double(step)}")
        return Key(f"{last - first} - {below}", range(last - first + 1)), first

    def score_reach(self, terms: Sequence[AdditiveTerm], coefficients: Floats) -> float:
        """A bound on how far a score lies from the base."""
        return float(abs(coefficients[1:]) @ self.reaches(terms[1:]))


def _bisected(sql: str, cuts: Sequence[int], first: int) -> str:
    """SQL for `first` plus the number of ascending cuts that an integer exceeds."""
    if not cuts:
        return str(first)
    half = len(cuts) // 2
    below, above = _bisected(sql, cuts[:half], first), _bisected(sql, cuts[half + 1 :], first + half + 1)
    return f"CASE WHEN {sql} <= {cuts[half]} THEN {below} ELSE {above} END"
