"""The sums for a least-squares fit of some terms to the whole amounts, and for its robust errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.values import ValueType
from sqlmine.data.additive import AdditiveTerm, Basis
from sqlmine.data.amounts import WHOLE_CODE, FineEncoding
from sqlmine.data.folds import balanced_sum
from sqlmine.data.sums import Rows, summed_in_batches
from sqlmine.engines.steps import Steps, select_lines


@dataclass(frozen=True)
class LeastSquares:
    """The sums that fit some terms to the amounts of a dataset that was coded `with_whole_amounts`.

    When the terms have the coefficients `points`, a row has the weight w, the residual r and the curvature h.
    """

    basis: Basis
    rows: Rows
    terms: Sequence[AdditiveTerm]
    multiplies: bool
    """Whether the points add up to the logarithm of the amount. The fit is then by Poisson's likelihood."""

    def normal_equations(self, points: Floats) -> tuple[Floats, Floats]:
        """For terms x and z, the sums of w·h·x·z and of w·r·x."""
        count = len(self.terms)
        gradients = [f"w * r * x{place}" for place in range(count)]
        sums = self._sums(points, [*self._products("w * h"), *gradients])
        return self._matrix(sums[:-count]), sums[-count:]

    def noise(self, points: Floats) -> Floats:
        """The covariance of the sums of w·r·x. Only a count stands for several independent rows."""
        weights = self.basis.dataset.encodings.weights
        factor = "w * r * r" if weights and weights.are_counts else "w * w * r * r"
        return self._matrix(self._sums(points, self._products(factor)))

    def _products(self, factor: str) -> list[str]:
        """SQL for the factor times each pair of terms, along the upper triangle of their matrix."""
        pairs = combinations_with_replacement(range(len(self.terms)), 2)
        return [f"{factor} * x{first} * x{second}" for first, second in pairs]

    def _matrix(self, products: Floats) -> Floats:
        """The symmetric matrix whose upper triangle is `products`."""
        matrix = np.zeros((len(self.terms), len(self.terms)))
        upper = np.triu_indices(len(matrix))
        matrix[upper] = matrix.T[upper] = products
        return matrix

    def _sums(self, points: Floats, expressions: Sequence[str]) -> Floats:
        """Sum SQL expressions over w, r, h and the terms x0, x1, ...."""
        dataset = self.basis.dataset
        dialect = dataset.engine.dialect
        double = dialect.double
        whole = dataset.encodings.extra_codes[WHOLE_CODE]
        assert isinstance(whole, FineEncoding)
        [weight] = dataset.class_target.terms
        columns = {
            "w": " * ".join([double(dataset.unit), *(key.sql for key in weight)]),
            "y": f"{double(whole.low)} + {double(whole.step)} * {dataset.extra_code(WHOLE_CODE).sql}",
        }
        for place, term in enumerate(self.terms):
            columns[f"x{place}"] = dialect.cast(self.basis.sql(term), ValueType.DOUBLE)
        fitted = balanced_sum(
            [f"{double(coefficient)} * x{place}" for place, coefficient in enumerate(points.tolist())]
        )
        steps = Steps()
        rows = dataset.relation(self.rows) + dialect.fence_sql
        valued = steps.add("term_values", *select_lines(columns, rows))
        expected, curvature = (f"EXP({fitted})", "expected") if self.multiplies else (fitted, "1")
        predicted = dialect.with_column(f"SELECT * FROM {valued}", expected, "expected")
        residuals = steps.add("residuals", f"SELECT *, y - expected AS r, {curvature} AS h FROM {predicted}")

        def summed(batch: Sequence[str]) -> Floats:
            sums = ", ".join(f"SUM({sql})" for sql in batch)
            return np.array(dataset.engine.row(steps.query(f"SELECT {sums}", f"FROM {residuals}")), float)

        return summed_in_batches(expressions, summed)
