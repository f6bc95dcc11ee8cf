"""The variance of the difference in a metric between two sides, by rows and by groups of rows.

The difference is nearly a sum of the rows' scores. Its variance is the sum of the cases' squared scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.columns.grouping import Grouping
from sqlmine.counting.comparisons import SideTotals
from sqlmine.data.tally import ROWS, rough
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.objectives.change.variances import MOST_LEVERAGE, Variance, of_cases, of_shares

MANY_PAIRS = 30


class CaseColumns(NamedTuple):
    """The cases are the rows that agree in all of some groupings."""

    groupings: Sequence[Grouping]
    recurs: bool
    """Whether a case is on both sides, and so is compared with itself."""
    are_units: bool = False
    """Whether they are the units of a table of totals, in which NULL is a value like any other."""

    @property
    def name(self) -> str:
        """The names of the groupings."""
        return ", ".join(grouping.name for grouping in self.groupings)


class Uncertainty(NamedTuple):
    """The variance of a difference, and the name of the cases that it rests on. None stands for rows."""

    variance: Variance
    cases: str | None = None

    @property
    def reach(self) -> float:
        """How far a 95% interval reaches to either side."""
        return self.variance.reach


@dataclass(frozen=True)
class Difference:
    """The metric on the second of two sides, less that on the first."""

    totals: SideTotals
    sides: tuple[int, int] = (0, 1)

    def uncertainty(self, cases: Sequence[CaseColumns]) -> Uncertainty:
        """The widest among the kinds of case, or else that by rows. Units can only narrow that."""
        by_rows = Uncertainty(self.by_rows)
        estimates = []
        for grouped in cases:
            if variance := self._by_groups(grouped):
                # Many pairs may well vary less than as many unrelated trials.
                is_sure = grouped.recurs and not grouped.are_units and variance.freedom >= MANY_PAIRS
                estimate = Uncertainty(variance if is_sure else variance.beyond(self.of_counts), grouped.name)
                estimates.append(min(estimate, by_rows, key=_reach) if grouped.are_units else estimate)
        return max(estimates, key=_reach, default=by_rows)

    @cached_property
    def by_rows(self) -> Variance:
        """The variance, if the rows are unrelated. For a sum, their number is left to chance too."""
        rows, nn, nd, dd = (self._on_sides(term) for term in (ROWS, "nn", "nd", "dd"))
        per_numerator, per_denominator = self.coefficients
        variances = per_numerator**2 * nn + 2 * per_numerator * per_denominator * nd + per_denominator**2 * dd
        freedom = np.maximum(rows - 1, 1)
        variances = np.maximum(variances, 0) * (rows / freedom if self.totals.is_ratio else 1)
        if self.totals.is_ratio and rows.min() == 1:
            # One row is taken to vary as the other side's do.
            variances, freedom = variances.sum() * rows.max() / rows, np.full(2, freedom.max() / 2)
        size = float(variances.sum())
        welch = 1 / ((variances / size) ** 2 / freedom).sum() if size else 1
        return Variance(size, float(welch)).beyond(self.of_counts)

    @cached_property
    def coefficients(self) -> tuple[Floats, Floats]:
        """On each of the two sides, what a row's score has for each unit of its numerator and denominator."""
        signs = np.array([-1.0, 1.0])
        if not self.totals.is_ratio:
            return signs, np.zeros(2)
        numerators, denominators = self._on_sides("numerators"), self._on_sides("denominators")
        return signs / denominators, -signs * numerators / denominators**2

    @cached_property
    def of_counts(self) -> Variance:
        """The least variance: a row of totals carries its counts."""
        if not self.totals.is_share:
            return Variance(0)
        return of_shares(self._on_sides("numerators"), self._on_sides("denominators"))

    def _on_sides(self, term: str) -> Floats:
        return self.totals.whole(term)[list(self.sides)]

    def _by_groups(self, cases: CaseColumns) -> Variance | None:
        """The variance by the sums of groups, corrected as by Bell and McCaffrey. None if they are few."""
        parted = self.totals.parted
        engine = parted.snapshot.engine
        scale = self.by_rows.size**0.5 or 1.0
        score, share = self._score_sql(scale, recurs=cases.recurs)
        keys = {f"g{place}": grouping.field.sql for place, grouping in enumerate(cases.groupings)}
        steps = Steps()
        rows = parted.step(steps, [field for grouping in cases.groupings for field in grouping.reads])
        on_sides = f"{rows} WHERE side IN ({self.sides[0]}, {self.sides[1]})"
        scored = steps.add("scored", *select_lines({**keys, "score": score, "share": share}, on_sides))
        is_case = "1 = 1" if cases.are_units else "g0 IS NOT NULL"
        most = engine.dialect.double(MOST_LEVERAGE)
        kept = f"CASE WHEN SUM(share) < {most} THEN 1 - SUM(share) ELSE 1 - {most} END"
        squared = steps.add(
            "squared",
            f"SELECT CASE WHEN {is_case} THEN SUM(score) * SUM(score) / {kept}",
            "  ELSE SUM(score * score) END AS square,",
            f"  CASE WHEN {is_case} THEN 1 ELSE COUNT(*) END AS cases",
            f"FROM {scored}",
            f"GROUP BY {', '.join(keys)}",
        )
        squares, fourth_powers, count = map(
            float,
            engine.row(
                steps.query(f"SELECT SUM(square), SUM(square * square / cases), SUM(cases) FROM {squared}")
            ),
        )
        freedom = count - (len(parted.paths) + 1 if cases.recurs else 2)
        if freedom < 1:
            return None
        return of_cases(squares, fourth_powers, freedom).scaled(scale**2)

    def _score_sql(self, scale: float, *, recurs: bool) -> tuple[str, str]:
        """A row's score over the `scale`, and its share of what the metric is fitted to.

        Cases that recur are taken to change as their segment does, in proportion to their size.
        """
        totals = self.totals
        double = totals.parted.snapshot.engine.dialect.double
        sides = list(self.sides)
        per_numerator, per_denominator = self.coefficients
        per_size = abs(per_numerator)
        sizes = totals.tally["magnitudes"][:, sides] @ per_size
        size = "ABS(d)" if totals.is_ratio else "ABS(n)"

        def by_side(numbers: Floats) -> str:
            return f"CASE WHEN side = {sides[0]} THEN {double(numbers[0])} ELSE {double(numbers[1])} END"

        score = f"n * {by_side(per_numerator / scale)} + d * {by_side(per_denominator / scale)}"
        if not recurs:
            return score, f"{size} * {by_side(per_size)}" if totals.is_ratio else "0"
        changes = (
            totals.numerators[:, sides] @ per_numerator + totals.denominators[:, sides] @ per_denominator
        )
        rates = np.divide(changes, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
        branches = " ".join(f"WHEN {part} THEN {double(rate)}" for part, rate in enumerate(rates))
        return (
            f"{score} - {size} * {by_side(per_size / scale)} * CASE part {branches} END",
            f"{size} * {by_side(per_size / (sizes.sum() or 1))}",
        )


def _reach(uncertainty: Uncertainty) -> float:
    return rough(uncertainty.reach)
