"""The sums of gradients, worked out in NumPy from one GROUP BY of all the codes."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.values import ValueType
from sqlmine.data.additive import AdditiveTerm, SlopeEncoding
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import MISSING
from sqlmine.data.folds import FoldSplit, balanced_sum
from sqlmine.data.gradients import Gradients, LevelMap, TrainingRows
from sqlmine.data.responses import Response
from sqlmine.data.routes import NO_CUT, Route, Test
from sqlmine.data.sums import Key, Rows, Target

MOST_CODES = 100_000_000
"""Rows times features. At about 10 bytes each, more would not fit a small machine."""
CACHED_ROWS = 300_000
"""Up to this many rows are one block, which keeps the values of each term as doubles."""
BLOCK_ROWS = 50_000


@dataclass(frozen=True)
class GroupedRows(TrainingRows):
    """Rows that agree in all their codes, as one cell. Many cells are held as blocks, and summed in turn."""

    blocks: Sequence["_Block"]

    @staticmethod
    def can_hold(dataset: Dataset) -> bool:
        """Whether the cells, which may be as many as the rows, should be fetched."""
        return dataset.rows * len(dataset.features) <= MOST_CODES

    @classmethod
    def of(cls, dataset: Dataset, levels: LevelMap, response: Response) -> Self:
        """Fetch the cells of all the rows: the weight of each combination of response, codes and fold."""
        extra_codes = dataset.encodings.extra_codes
        feature_keys = list(map(dataset.code, range(len(dataset.features))))
        slope_keys = [
            dataset.extra_code(place)
            for place, encoding in enumerate(extra_codes)
            if isinstance(encoding, SlopeEncoding)
        ]
        keys = [response.key(dataset), *feature_keys, *slope_keys]
        if dataset.folds:
            keys.append(Key("fold", range(dataset.folds.count)))

        def block(rows: Rows) -> _Block:
            cells = dataset.sums(keys, rows, Target(terms=dataset.class_target.terms))
            codes = {
                key.sql: column.astype(np.min_scalar_type(column.max(initial=0)))
                for key, column in zip(keys, cells.keys.T, strict=True)
            }
            weights = cells.values[:, 0].astype(np.float64) * dataset.unit
            return _Block(dataset, levels, response, codes, weights)

        if dataset.rows <= CACHED_ROWS:
            return cls([block(Rows.ALL)])
        # Blocks go by the codes, so that the order of the rows does not change that of the sums.
        count = math.ceil(dataset.rows / BLOCK_ROWS)
        total = balanced_sum([dataset.engine.dialect.cast(key.sql, ValueType.INTEGER) for key in keys])
        return cls([block(Rows(f"({total}) % {count} = {number}")) for number in range(count)])

    def training(self, split: FoldSplit) -> "GroupedRows":
        """The cells that a split learns from."""
        return GroupedRows([block.in_folds(split.train_folds) for block in self.blocks])

    @contextmanager
    def at(self, terms: Sequence[AdditiveTerm], coefficients: Floats) -> Iterator[Gradients]:
        if len(self.blocks) == 1:
            yield self.blocks[0].gradients(terms, coefficients)
            return
        gradients = []
        for block in self.blocks:
            gradients.append(block.gradients(terms, coefficients))
            block.forget_terms()
        yield _SummedGradients(gradients)


@dataclass
class _Block:
    """Some cells, with the values of the terms that were last asked for."""

    dataset: Dataset
    levels: LevelMap
    response: Response
    codes: dict[str, Integers]
    """The cells' codes by each key's SQL, in the smallest type that holds them."""
    weights: Floats
    _columns: dict[str, Floats] = field(default_factory=dict, init=False)
    _masks: dict[str, Mask] = field(default_factory=dict, init=False)

    def in_folds(self, folds: Sequence[int] | None) -> Self:
        """The block of those cells that are in the given folds, or of all cells for None."""
        kept = slice(None) if folds is None else np.isin(self.codes["fold"], folds)
        codes = {name: column[kept] for name, column in self.codes.items()}
        return replace(self, codes=codes, weights=self.weights[kept])

    def gradients(self, terms: Sequence[AdditiveTerm], coefficients: Floats) -> "_BlockGradients":
        """The cells' gradients at a fit. Only the values of its terms stay cached."""
        self._columns = {term.key: self.column(term) for term in terms}
        self._masks.clear()
        score = coefficients @ self.matrix(terms)
        response = self.response
        actual = self.codes[response.key(self.dataset).sql]
        residuals, curvatures = response.gradient(actual, score)
        return _BlockGradients(self, residuals, self.weights * curvatures)

    def forget_terms(self) -> None:
        """Free the cached values of terms and tests."""
        self._columns.clear()
        self._masks.clear()

    @cached_property
    def cell_levels(self) -> Integers:
        """Shape (features, cells): each feature's level in each cell."""
        features = range(len(self.dataset.features))
        levels = [self.levels.of(feature, self.codes[self.dataset.code(feature).sql]) for feature in features]
        return np.array(levels, np.int16)

    def matrix(self, terms: Sequence[AdditiveTerm]) -> Floats:
        """Shape (terms, cells): each term's value in each cell."""
        return np.array(list(map(self.column, terms)))

    def column(self, term: AdditiveTerm) -> Floats:
        """A term's value in each cell."""
        if term.key not in self._columns:
            values = self.passing(term.tests).astype(float)
            if term.slope:
                codes = self.codes[self.dataset.extra_code(term.slope.place).sql]
                values *= term.slope.of_codes(self.dataset, codes.astype(float))
            self._columns[term.key] = values
        return self._columns[term.key]

    def passing(self, tests: Sequence[Test]) -> Mask:
        """Which cells pass all the tests."""
        passes = np.ones(len(self.weights), bool)
        for route, branch in tests:
            key = repr(route)
            if key not in self._masks:
                self._masks[key] = self._takes_second_branch(route)
            passes &= self._masks[key] == bool(branch)
        return passes

    def _takes_second_branch(self, route: Route) -> Mask:
        codes = self.codes[self.dataset.code(route.feature).sql]
        if route.cut == NO_CUT:
            is_second = np.full(len(codes), bool(route.otherwise))
        else:
            is_second = codes > route.cut // self.dataset.features[route.feature].steps
        for code in (MISSING, *route.listed):
            is_second[codes == code] = route.branch(code)
        return is_second


@dataclass(frozen=True)
class _BlockGradients(Gradients):
    """The gradients of the cells of one block."""

    block: _Block
    residuals: Floats
    curvatures: Floats
    """Each cell's curvature times its weight."""

    def histograms(self, tests: Sequence[Test]) -> Floats:
        block = self.block
        kept = np.flatnonzero(block.passing(tests)) if tests else slice(None)
        parts = [(block.weights * self.residuals)[kept], self.curvatures[kept], block.weights[kept]]
        kept_levels = (levels[kept].astype(np.intp) for levels in block.cell_levels)
        sums = [[np.bincount(levels, part, block.levels.width) for part in parts] for levels in kept_levels]
        return np.array(sums).swapaxes(1, 2)

    def moments(self, terms: Sequence[AdditiveTerm]) -> Floats:
        weights = self.block.weights
        gradients = weights * self.residuals
        squared_residuals = weights * self.residuals**2
        moments = []
        for term in terms:
            x = self.block.column(term)
            x_squared = x * x
            moments.append(
                (
                    x @ gradients,
                    x_squared @ self.curvatures,
                    x_squared @ squared_residuals,
                    weights @ (x != 0),
                )
            )
        return np.array(moments)

    def products(self, some: Sequence[AdditiveTerm], others: Sequence[AdditiveTerm]) -> Floats:
        sums: Floats = self.block.matrix(some) @ (self.block.matrix(others) * self.curvatures).T
        return sums


@dataclass(frozen=True)
class _SummedGradients(Gradients):
    """The gradients of several blocks, only one of which holds the values of terms at a time."""

    parts: Sequence[_BlockGradients]

    def histograms(self, tests: Sequence[Test]) -> Floats:
        return self._total(lambda part: part.histograms(tests))

    def moments(self, terms: Sequence[AdditiveTerm]) -> Floats:
        return self._total(lambda part: part.moments(terms))

    def products(self, some: Sequence[AdditiveTerm], others: Sequence[AdditiveTerm]) -> Floats:
        return self._total(lambda part: part.products(some, others))

    def _total(self, sums_of: Callable[[_BlockGradients], Floats]) -> Floats:
        sums = []
        for part in self.parts:
            sums.append(sums_of(part))
            part.block.forget_terms()
        total: Floats = np.sum(sums, axis=0)
        return total
