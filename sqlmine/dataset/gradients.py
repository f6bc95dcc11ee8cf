"""The sums by which an additive model is fitted: of each row's gradient and curvature, times its terms.

For two classes the loss is the log-likelihood, and for an amount half the squared error. `QueriedRows` asks
the engine for each sum, so no row leaves it. `grouped_rows.py` has the faster way.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.arrays import Floats, Integers
from sqlmine.dataset.additive import AdditiveTerm, score_sql
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.folds import FoldSplit
from sqlmine.dataset.routes import Test, all_pass
from sqlmine.dataset.sums import Key, Rows, Target, summed_in_batches
from sqlmine.engines.dialect import clipped, select

LARGEST_LOGIT = 30
LARGEST_SUM = 2**52


@dataclass(frozen=True)
class Response:
    """What is predicted: whether a row has one class, or its amount's code in standard units."""

    label: int | None = None
    centre: float = 0.0
    scale: float = 1.0

    def key(self, dataset: Dataset) -> Key:
        return dataset.extra_code(0) if self.label is None else dataset.class_target.label


@dataclass(frozen=True)
class LevelMap:
    """For each feature, its codes in ascending order, and the level of each. NULL has level 0."""

    codes: Sequence[Integers]
    levels: Sequence[Integers]

    @cached_property
    def width(self) -> int:
        return max((int(one.max()) for one in self.levels), default=0) + 1

    def of(self, feature: int, codes: Integers) -> Integers:
        return self.levels[feature][np.searchsorted(self.codes[feature], codes)]


class Gradients(ABC):
    """Of the training rows at one fit. A row has the weight w, the residual r and the curvature h."""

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
    @abstractmethod
    def at(
        self, terms: Sequence[AdditiveTerm], coefficients: Floats
    ) -> AbstractContextManager[Gradients]: ...


@dataclass(frozen=True)
class QueriedRows(TrainingRows):
    dataset: Dataset
    levels: LevelMap
    response: Response
    split: FoldSplit

    @contextmanager
    def at(self, terms: Sequence[AdditiveTerm], coefficients: Floats) -> Iterator[Gradients]:
        dataset, response, dialect = self.dataset, self.response, self.dataset.engine.dialect
        actual, double = response.key(dataset).sql, dialect.double
        scored = dialect.with_column(
            f"SELECT * FROM {dataset.relation(self.split.train)}",
            score_sql(dataset, terms, coefficients),
            "score",
        )
        if response.label is None:
            residual = f"({actual} - {double(response.centre)}) / {double(response.scale)} - score"
            curvature = "1"
        else:
            chance = f"1 / (1 + EXP(-({clipped('score', str(-LARGEST_LOGIT), str(LARGEST_LOGIT))})))"
            residual = f"CASE WHEN {actual} = {response.label} THEN 1 ELSE 0 END - {chance}"
            curvature = f"{chance} * (1 - {chance})"
        table = dataset.engine.materialize(f"SELECT *, {residual} AS r, {curvature} AS h FROM {scored}")
        yield _QueriedGradients(dataset, self.levels, table)
        dataset.engine.discard(table)


@dataclass(frozen=True)
class _QueriedGradients(Gradients):
    dataset: Dataset
    levels: LevelMap
    table: str

    def histograms(self, tests: Sequence[Test]) -> Floats:
        dataset, features = self.dataset, range(len(self.dataset.features))
        rows = Rows(all_pass(dataset, tests), self.table)
        sums = dataset.sums((), rows, self._target(["r", "h", "1"]), each=list(map(dataset.code, features)))
        (place, code), found = sums.keys.T, np.zeros((len(features), self.levels.width, 3))
        for at in features:
            np.add.at(found[at], self.levels.of(at, code[place == at]), sums.values[place == at] * self._unit)
        return found

    def moments(self, terms: Sequence[AdditiveTerm]) -> Floats:
        forms = ("r * {0}", "h * {0} * {0}", "r * r * {0} * {0}", "CASE WHEN {0} = 0 THEN 0 ELSE 1 END")
        return self._totals(
            terms, [form.format(f"x{at}") for at in range(len(terms)) for form in forms]
        ).reshape(-1, 4)

    def products(self, some: Sequence[AdditiveTerm], others: Sequence[AdditiveTerm]) -> Floats:
        pairs = [
            f"h * x{at} * x{len(some) + other}" for at in range(len(some)) for other in range(len(others))
        ]
        return self._totals([*some, *others], pairs).reshape(len(some), -1)

    def _totals(self, terms: Sequence[AdditiveTerm], numbers: Sequence[str]) -> Floats:
        """Of expressions over the terms x0, x1, ...."""
        dataset = self.dataset
        columns = {name: name for name in ("r", "h", *dataset.class_target.columns)}
        columns |= {f"x{at}": term.sql(dataset) for at, term in enumerate(terms)}
        rows = Rows(table=f"({select(columns, self.table)}{dataset.engine.dialect.fence_sql}) AS terms")

        def summed(batch: Sequence[str]) -> Floats:
            totals: Floats = dataset.sums((), rows, self._target(batch)).values.sum(axis=0) * self._unit
            return totals

        return summed_in_batches(numbers, summed)

    @cached_property
    def _steps(self) -> int:
        """Sums are of integers, and 1 is this many. LARGEST_SUM leaves room for the squares of residuals."""
        return int(LARGEST_SUM / self.dataset.encodings.most_weight(self.dataset.rows, None))

    @property
    def _unit(self) -> float:
        return self.dataset.unit / self._steps

    def _target(self, numbers: Sequence[str]) -> Target:
        [weight], steps = self.dataset.class_target.terms, self.dataset.engine.dialect.double(self._steps)
        return Target(terms=tuple((*weight, Key(f"ROUND(({sql}) * {steps})", range(0))) for sql in numbers))
