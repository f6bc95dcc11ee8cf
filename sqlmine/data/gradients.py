"""The sums by which an additive model is fitted: of each row's gradient and curvature, times its terms.

`QueriedRows` asks the engine for each sum, so no row leaves it. `grouped_rows.py` has the faster way.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.data.additive import Additive, AdditiveTerm, Basis
from sqlmine.data.dataset import Dataset
from sqlmine.data.responses import Response
from sqlmine.data.routes import all_pass
from sqlmine.data.sums import Key, Rows, Target, summed_in_batches
from sqlmine.engines.dialect import select

LARGEST_SUM = 2**52
MOMENTS = ("r * {0}", "h * {0} * {0}", "r * r * {0} * {0}", "CASE WHEN {0} = 0 THEN 0 ELSE 1 END")
"""The SQL of what `Gradients.moments` sums, for a term's value."""


class NormalEquations(NamedTuple):
    """The sums for a step of Newton's method."""

    products: Floats
    """Shape (terms, terms): the sums of w·h·x·z."""
    scores: Floats
    """The sums of w·r·x."""
    squares: float
    """The sum of w·r²."""


class Gradients(ABC):
    """Sums over the training rows at one fit. A row has the weight w, the residual r and the curvature h."""

    @abstractmethod
    def histograms(self, term: AdditiveTerm) -> Floats:
        """Shape (features, levels, 4): the `moments` of one term, by the levels of each feature."""

    @abstractmethod
    def moments(self, terms: Sequence[AdditiveTerm]) -> Floats:
        """Shape (terms, 4): for each term x, the sums of w·r·x, w·h·x², w·r²·x², and w where x is not 0."""

    @abstractmethod
    def products(self, some: Sequence[AdditiveTerm], others: Sequence[AdditiveTerm]) -> Floats:
        """Shape (some, others): the sums of w·h·x·z."""

    def normal_equations(self, terms: Sequence[AdditiveTerm]) -> NormalEquations:
        """The sums that refit a model's terms, of which the first is the base."""
        moments = self.moments(terms)
        return NormalEquations(self.products(terms, terms), moments[:, 0], float(moments[0, 2]))


class AdditiveRows(ABC):
    """The rows to which an additive model is fitted, or on which it is tested."""

    @abstractmethod
    def in_folds(self, folds: tuple[int, ...] | None) -> "AdditiveRows":
        """Those of the rows that are in the given folds, or all for None."""

    @abstractmethod
    def at(self, response: Response, model: Additive) -> AbstractContextManager[Gradients]:
        """The gradients of a model, for use within a `with` block."""

    @abstractmethod
    def errors(self, response: Response, models: Sequence[Additive]) -> tuple[Floats, float]:
        """The total error of each model, and the weight of the rows."""


@dataclass(frozen=True)
class QueriedRows(AdditiveRows):
    """Rows that stay in the engine, so that each of their sums is a query."""

    basis: Basis
    rows: Rows = Rows.ALL

    def in_folds(self, folds: tuple[int, ...] | None) -> "QueriedRows":
        return self if folds is None else QueriedRows(self.basis, Rows.in_folds(folds))

    @contextmanager
    def at(self, response: Response, model: Additive) -> Iterator[Gradients]:
        dataset = self.basis.dataset
        residual, curvature = response.gradient_sql(
            response.key(dataset).sql, "score", dataset.engine.dialect
        )
        query = f"SELECT *, {residual} AS r, {curvature} AS h FROM {self._scored(model)}"
        table = dataset.engine.materialize(query)
        yield _QueriedGradients(self.basis, table)
        dataset.engine.discard(table)

    def errors(self, response: Response, models: Sequence[Additive]) -> tuple[Floats, float]:
        dataset = self.basis.dataset
        dialect = dataset.engine.dialect
        [weight] = dataset.class_target.terms
        weighed = " * ".join([dialect.double(dataset.unit), *(key.sql for key in weight)])
        error = response.error_sql(response.key(dataset).sql, "score", dialect)
        sums = [
            dataset.engine.row(f"SELECT SUM({weighed} * {error}), SUM({weighed}) FROM {self._scored(model)}")
            for model in models
        ]
        return np.array([float(total or 0) for total, _ in sums]), float(sums[0][1] or 0)

    def _scored(self, model: Additive) -> str:
        """The rows with the column `score`, to follow FROM."""
        dataset = self.basis.dataset
        rows = f"SELECT * FROM {dataset.relation(self.rows)}"
        return dataset.engine.dialect.with_column(rows, self.basis.score_sql(*model), "score")


@dataclass(frozen=True)
class _QueriedGradients(Gradients):
    """Gradients that are summed from a work table of coded rows with the columns `r` and `h`."""

    basis: Basis
    table: str

    @property
    def dataset(self) -> Dataset:
        return self.basis.dataset

    def histograms(self, term: AdditiveTerm) -> Floats:
        basis = self.basis
        rows = Rows(all_pass(self.dataset, basis.routed(term.tests)), self.table)
        value = f"({basis.sql(AdditiveTerm(ramp=term.ramp))})"
        target = self._target([form.format(value) for form in MOMENTS])
        sums = self.dataset.sums((), rows, target, each=basis.level_keys)
        cell_features, cell_keys = sums.keys.T
        histograms = np.zeros((len(basis.grid), basis.width, 4))
        for feature in basis.grid:
            of_feature = cell_features == feature
            levels = basis.levels_of(feature, cell_keys[of_feature])
            np.add.at(histograms[feature], levels, sums.values[of_feature] * self._unit)
        return histograms

    def moments(self, terms: Sequence[AdditiveTerm]) -> Floats:
        expressions = [form.format(f"x{place}") for place in range(len(terms)) for form in MOMENTS]
        return self._totals(terms, expressions).reshape(-1, len(MOMENTS))

    def products(self, some: Sequence[AdditiveTerm], others: Sequence[AdditiveTerm]) -> Floats:
        pairs = [
            f"h * x{first} * x{len(some) + second}"
            for first in range(len(some))
            for second in range(len(others))
        ]
        return self._totals([*some, *others], pairs).reshape(len(some), -1)

    def _totals(self, terms: Sequence[AdditiveTerm], expressions: Sequence[str]) -> Floats:
        """The weighted sums of SQL expressions over r, h and the terms x0, x1, ...."""
        dataset = self.dataset
        columns = {name: name for name in ("r", "h", *dataset.class_target.columns)}
        columns |= {f"x{place}": self.basis.sql(term) for place, term in enumerate(terms)}
        rows = Rows(table=f"({select(columns, self.table)}{dataset.engine.dialect.fence_sql}) AS terms")

        def summed(batch: Sequence[str]) -> Floats:
            totals: Floats = dataset.sums((), rows, self._target(batch)).values.sum(axis=0) * self._unit
            return totals

        return summed_in_batches(expressions, summed)

    @cached_property
    def _steps(self) -> int:
        """The integer that stands for 1 in the sums. LARGEST_SUM leaves room for the squares of residuals."""
        return int(LARGEST_SUM / self.dataset.encodings.most_weight(self.dataset.rows, None))

    @property
    def _unit(self) -> float:
        return self.dataset.unit / self._steps

    def _target(self, expressions: Sequence[str]) -> Target:
        """The target that sums each expression, rounded to integer steps, times the row's weight."""
        [weight] = self.dataset.class_target.terms
        steps = self.dataset.engine.dialect.double(self._steps)
        rounded = (Key(f"ROUND(({sql}) * {steps})", range(0)) for sql in expressions)
        return Target(terms=tuple((*weight, key) for key in rounded))
