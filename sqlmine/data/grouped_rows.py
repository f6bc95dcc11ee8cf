"""The sums of gradients, worked out in NumPy from one GROUP BY of all the codes."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.values import ValueType
from sqlmine.data.additive import BASE, Additive, AdditiveTerm, Basis
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import balanced_sum
from sqlmine.data.gradients import AdditiveRows, Gradients, NormalEquations
from sqlmine.data.responses import Response
from sqlmine.data.subsets import LevelTests
from sqlmine.data.sums import CONSTANT, Key, Rows, Target

MOST_CODES = 100_000_000
"""Rows times features. At about 10 bytes each, more would not fit a small machine."""
CACHED_ROWS = 300_000
"""Up to this many rows are one chunk, which keeps the values of each term as doubles."""
CHUNK_ROWS = 50_000


@dataclass(frozen=True)
class GroupedRows(AdditiveRows):
    """Rows that agree in all their codes, as one cell. Many cells are held as chunks, and summed in turn."""

    chunks: Sequence["_Chunk"]

    @staticmethod
    def can_hold(dataset: Dataset) -> bool:
        """Whether the cells, which may be as many as the rows, should be fetched."""
        return dataset.rows * len(dataset.features) <= MOST_CODES

    @classmethod
    def of(cls, basis: Basis, actual: Key) -> Self:
        """Fetch the cells of all rows: the weight of each combination of target, levels, units and fold."""
        dataset = basis.dataset
        fold = Key("fold", range(dataset.folds.count)) if dataset.folds else CONSTANT
        units_keys = list(map(basis.units_key, basis.slopes))
        keys = [actual, fold, *basis.level_keys, *units_keys]

        def chunk(rows: Rows) -> _Chunk:
            cells = dataset.sums(keys, rows, Target(terms=dataset.class_target.terms))
            actuals, folds, *codes = cells.keys.T
            levels = [basis.levels_of(feature, codes[feature]) for feature in basis.grid]
            units = zip(basis.slopes, codes[len(levels) :], strict=True)
            return _Chunk(
                basis,
                actuals.astype(np.int32),
                folds.astype(np.int16),
                np.array(levels, np.int16).reshape(len(levels), len(folds)),
                {feature: column.astype(np.int32) for feature, column in units},
                cells.values[:, 0].astype(np.float64) * dataset.unit,
            )

        if dataset.rows <= CACHED_ROWS:
            return cls([chunk(Rows.ALL)])
        # Chunks go by the codes, so that the order of the rows does not change that of the sums.
        count = math.ceil(dataset.rows / CHUNK_ROWS)
        hashed = (actual, fold, *map(dataset.code, basis.grid), *units_keys)
        total = balanced_sum([dataset.engine.dialect.cast(key.sql, ValueType.INTEGER) for key in hashed])
        return cls([chunk(Rows(f"({total}) % {count} = {number}")) for number in range(count)])

    def in_folds(self, folds: tuple[int, ...] | None) -> "GroupedRows":
        return GroupedRows([chunk.in_folds(folds) for chunk in self.chunks])

    @contextmanager
    def at(self, response: Response, model: Additive) -> Iterator[Gradients]:
        if len(self.chunks) == 1:
            yield self.chunks[0].gradients(response, model)
            return
        gradients = []
        for chunk in self.chunks:
            gradients.append(chunk.gradients(response, model))
            chunk.forget_terms()
        yield _SummedGradients(gradients)

    def errors(self, response: Response, models: Sequence[Additive]) -> tuple[Floats, float]:
        errors = np.zeros(len(models))
        for chunk in self.chunks:
            errors += [chunk.weights @ response.error(chunk.actual, chunk.scores(model)) for model in models]
            chunk.forget_terms()
        return errors, float(sum(chunk.weights.sum() for chunk in self.chunks))


@dataclass
class _Chunk:
    """Some cells, with the values of the terms that were last asked for."""

    basis: Basis
    actual: Integers
    folds: Integers
    levels: NDArray[np.int16]
    """Shape (features, cells)."""
    units: dict[int, Integers]
    """The codes of the units, for each feature that has slopes."""
    weights: Floats
    _columns: dict[AdditiveTerm, Floats] = field(default_factory=dict, init=False)

    def in_folds(self, folds: Sequence[int] | None) -> "_Chunk":
        """The chunk of those cells that are in the given folds, or of all cells for None."""
        if folds is None:
            return replace(self)
        kept = np.flatnonzero(np.isin(self.folds, folds))
        units = {feature: codes[kept] for feature, codes in self.units.items()}
        levels = self.levels.take(kept, axis=1)
        return _Chunk(self.basis, self.actual[kept], self.folds[kept], levels, units, self.weights[kept])

    def scores(self, model: Additive) -> Floats:
        """Each cell's score. Only the values of the model's terms stay cached."""
        self._columns = {term: self._column(term) for term in model.terms}
        scores: Floats = model.coefficients @ self.matrix(model.terms)
        return scores

    def gradients(self, response: Response, model: Additive) -> "_ChunkGradients":
        """The cells' gradients at a fit."""
        residuals, curvatures = response.gradient(self.actual, self.scores(model))
        return _ChunkGradients(self, residuals, self.weights * curvatures)

    def forget_terms(self) -> None:
        """Free the cached values of terms."""
        self._columns.clear()

    @cached_property
    def level_weights(self) -> Floats:
        """Shape (features, levels): the weight of all the cells at each level."""
        return self.by_level(self.levels, [self.weights])[..., 0]

    def by_level(self, levels: NDArray[np.int16], summed: Sequence[Floats]) -> Floats:
        """Shape (features, levels, summed): sums over the cells that have these levels."""
        sums = np.empty((len(levels), self.basis.width, len(summed)))
        for feature, of_feature in enumerate(levels):
            places = of_feature.astype(np.intp)
            for place, values in enumerate(summed):
                sums[feature, :, place] = np.bincount(places, values, self.basis.width)
        return sums

    def matrix(self, terms: Sequence[AdditiveTerm]) -> Floats:
        """Shape (terms, cells): each term's value in each cell."""
        return np.array(list(map(self._column, terms)))

    def _column(self, term: AdditiveTerm) -> Floats:
        if term not in self._columns:
            values = self._passing(term.tests).astype(float)
            if term.ramp:
                values *= self.basis.ramp_values(term.ramp, self.units[term.ramp.feature])
            self._columns[term] = values
        return self._columns[term]

    def _passing(self, tests: LevelTests) -> Mask:
        """Which cells pass all the tests."""
        passes = np.ones(len(self.weights), bool)
        for feature, levels in tests:
            passes &= self.basis.grid[feature].passing(levels).take(self.levels[feature])
        return passes


@dataclass(frozen=True)
class _ChunkGradients(Gradients):
    """The gradients of the cells of one chunk."""

    chunk: _Chunk
    residuals: Floats
    curvatures: Floats
    """Each cell's curvature times its weight."""

    def histograms(self, term: AdditiveTerm) -> Floats:
        chunk = self.chunk
        if term == BASE:
            gradients = chunk.weights * self.residuals
            summed = [gradients, self.curvatures, gradients * self.residuals]
            return np.dstack([chunk.by_level(chunk.levels, summed), chunk.level_weights])
        [values] = chunk.matrix([term])
        kept = np.flatnonzero(values)
        values, weights = values[kept], chunk.weights[kept]
        scores = values * self.residuals[kept]
        summed = [weights * scores, self.curvatures[kept] * values**2, weights * scores**2, weights]
        return chunk.by_level(chunk.levels.take(kept, axis=1), summed)

    def moments(self, terms: Sequence[AdditiveTerm]) -> Floats:
        weights = self.chunk.weights
        gradients = weights * self.residuals
        values = self.chunk.matrix(terms)
        scores, rows = values @ gradients, (values != 0) @ weights
        values *= values
        return np.column_stack(
            [scores, values @ self.curvatures, values @ (gradients * self.residuals), rows]
        )

    def products(self, some: Sequence[AdditiveTerm], others: Sequence[AdditiveTerm]) -> Floats:
        sums: Floats = (self.chunk.matrix(some) * self.curvatures) @ self.chunk.matrix(others).T
        return sums

    def normal_equations(self, terms: Sequence[AdditiveTerm]) -> NormalEquations:
        weights = self.chunk.weights
        gradients = weights * self.residuals
        values = self.chunk.matrix(terms)
        scores = values @ gradients
        values *= np.sqrt(self.curvatures)
        return NormalEquations(values @ values.T, scores, float(gradients @ self.residuals))


@dataclass(frozen=True)
class _SummedGradients(Gradients):
    """The gradients of several chunks, only one of which holds the values of terms at a time."""

    parts: Sequence[_ChunkGradients]

    def histograms(self, term: AdditiveTerm) -> Floats:
        return self._total(lambda part: part.histograms(term))

    def moments(self, terms: Sequence[AdditiveTerm]) -> Floats:
        return self._total(lambda part: part.moments(terms))

    def products(self, some: Sequence[AdditiveTerm], others: Sequence[AdditiveTerm]) -> Floats:
        return self._total(lambda part: part.products(some, others))

    def normal_equations(self, terms: Sequence[AdditiveTerm]) -> NormalEquations:
        equations = []
        for part in self.parts:
            equations.append(part.normal_equations(terms))
            part.chunk.forget_terms()
        return NormalEquations(*(np.sum(sums, axis=0) for sums in zip(*equations, strict=True)))

    def _total(self, sums_of: Callable[[_ChunkGradients], Floats]) -> Floats:
        sums = []
        for part in self.parts:
            sums.append(sums_of(part))
            part.chunk.forget_terms()
        total: Floats = np.sum(sums, axis=0)
        return total
