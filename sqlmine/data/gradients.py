"""The sums by which an additive model is fitted: of each row's gradient and curvature, times its terms.

`QueriedRows` asks the engine for each sum, so no row leaves it. `grouped_rows.py` has the faster way.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.data.additive import AdditiveTerm, score_sql
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import FoldSplit
from sqlmine.data.responses import Response
from sqlmine.data.routes import Test, all_pass
from sqlmine.data.sums import Key, Rows, Target, summed_in_batches
from sqlmine.engines.dialect import select

LARGEST_SUM = 2**52


@dataclass(frozen=True)
class LevelMap:
    """For each feature, its codes in ascending order, and the level of each. NULL has level 0."""

    codes: Sequence[Integers]
    levels: Sequence[Integers]

    @cached_property
    def width(self) -> int:
        """How many levels the feature with the most has, counting that of NULL."""
        return max((int(levels.max()) for levels in self.levels), default=0) + 1

    def of(self, feature: int, codes: Integers) -> Integers:
        """The level of each of the given codes of a feature."""
        return self.levels[feature][np.searchsorted(self.codes[feature], codes)]


class Gradients(ABC):
    """Sums over the training rows at one fit. A row has the weight w, the residual r and the curvature h."""

    @abstractmethod
    def histograms(self, tests: Sequence[Test]) -> Floats:
        """Shape (features, levels, 3): the sums of w·r, w·h and w, over the rows that pass the tests."""

    @abstractmethod
    def moments(self, terms: Sequence[AdditiveTerm]) -> Floats:
        """Shape (terms, 4): for each term x, the sums of w·r·x, w·h·x², w·r²·x², and w where x is not 0."""

    @abstractmethod
    def products(self, some: Sequence[AdditiveTerm], others: Sequence[AdditiveTerm]) -> Floats:
        """Shape (some, others): the sums of w·h·x·z."""


class TrainingRows(ABC):
    """The rows to which an additive model is fitted."""

    @abstractmethod
    def at(self, terms: Sequence[AdditiveTerm], coefficients: Floats) -> AbstractContextManager[Gradients]:
        """The gradients of the model with these terms and coefficients, for use within a `with` block."""


@dataclass(frozen=True)
class QueriedRows(TrainingRows):
    """Training rows that stay in the engine, so that each sum of their gradients is a query."""

    dataset: Dataset
    levels: LevelMap
    response: Response
    split: FoldSplit

    @contextmanager
    def at(self, terms: Sequence[AdditiveTerm], coefficients: Floats) -> Iterator[Gradients]:
        dataset = self.dataset
        response = self.response
        dialect = dataset.engine.dialect
        actual = response.key(dataset).sql
        scored = dialect.with_column(
            f"SELECT * FROM {dataset.relation(self.split.train)}",
            score_sql(dataset, terms, coefficients),
            "score",
        )
        residual, curvature = response.gradient_sql(actual, "score", dialect)
        table = dataset.engine.materialize(f"SELECT *, {residual} AS r, {curvature} AS h FROM {scored}")
        yield _QueriedGradients(dataset, self.levels, table)
        dataset.engine.discard(table)


@dataclass(frozen=True)
class _QueriedGradients(Gradients):
    """Gradients that are summed from a work table of coded rows with the columns `r` and `h`."""

    dataset: Dataset
    levels: LevelMap
    table: str

    def histograms(self, tests: Sequence[Test]) -> Floats:
        dataset = self.dataset
        features = range(len(dataset.features))
        rows = Rows(all_pass(dataset, tests), self.table)
        sums = dataset.sums((), rows, self._target(["r", "h", "1"]), each=list(map(dataset.code, features)))
        cell_features, cell_codes = sums.keys.T
        histograms = np.zeros((len(features), self.levels.width, 3))
        for feature in features:
            of_feature = cell_features == feature
            levels = self.levels.of(feature, cell_codes[of_feature])
            np.add.at(histograms[feature], levels, sums.values[of_feature] * self._unit)
        return histograms

    def moments(self, terms: Sequence[AdditiveTerm]) -> Floats:
        forms = ("r * {0}", "h * {0} * {0}", "r * r * {0} * {0}", "CASE WHEN {0} = 0 THEN 0 ELSE 1 END")
        expressions = [form.format(f"x{place}") for place in range(len(terms)) for form in forms]
        return self._totals(terms, expressions).reshape(-1, len(forms))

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
        columns |= {f"x{place}": term.sql(dataset) for place, term in enumerate(terms)}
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
