"""What any rows contribute to a change, exactly, and whether a few huge rows make it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.counting.comparisons import SideTotals
from sqlmine.data.tally import rounded
from sqlmine.engines import Dialect
from sqlmine.engines.steps import Steps
from sqlmine.model.conditions import conjunction, unmatched_by

HUGE_ROWS = 5
NEXT_LARGEST = 15
TIMES_LARGER = 3
"""Up to HUGE_ROWS are huge if each is this many times as large as the row that has NEXT_LARGEST above it."""
EXPLAINED = 0.5
"""They make the change if under this share of it is left without them."""


@dataclass(frozen=True)
class Contributions:
    """Parts the change between two periods among any groups of their rows."""

    totals: SideTotals

    @property
    def change(self) -> float:
        """The change in the metric of all the rows."""
        before, after = self.totals.metrics
        return after - before

    @cached_property
    def coefficients(self) -> tuple[Floats, Floats]:
        """In each period, what a row contributes for each unit of its numerator, and of its denominator."""
        signs = np.array([-1.0, 1.0])
        if not self.totals.is_ratio:
            return signs, np.zeros(2)
        per_numerator = signs / self.totals.whole("denominators")
        return per_numerator, -per_numerator * np.mean(self.totals.metrics)

    def of(self, numerators: Floats, denominators: Floats) -> float:
        """The contribution of the rows that have these sums in the two periods."""
        per_numerator, per_denominator = self.coefficients
        before, after = map(rounded, numerators * per_numerator + denominators * per_denominator)
        return rounded(before + after)

    def sql(self, dialect: Dialect) -> str:
        """The contribution of one of the `PartedRows`."""
        before, after = (
            f"n * {dialect.double(per_numerator)} + d * {dialect.double(per_denominator)}"
            for per_numerator, per_denominator in zip(*self.coefficients, strict=True)
        )
        return f"CASE WHEN side = 0 THEN {before} ELSE {after} END"

    def metrics(self, numerators: Floats, denominators: Floats) -> tuple[float | None, float | None]:
        """The metric for some sums, before and after. None where its denominator is zero."""
        before, after = (
            None if np.isnan(metric) else rounded(metric)
            for metric in self.totals.metric(numerators, denominators)
        )
        return before, after

    def mix(self, numerators: Floats, denominators: Floats) -> float | None:
        """For a ratio, the part of some rows' contribution that comes from the shift in their share."""
        totals = self.totals
        if not totals.is_ratio:
            return None
        # Rows that are new or gone have one rate, and so all their contribution is mix.
        rates = [rate for rate in self.metrics(numerators, denominators) if rate is not None] or [0.0]
        [shift] = np.diff(denominators / totals.whole("denominators"))
        return rounded(shift * (np.mean(rates) - np.mean(totals.metrics)))

    def of_parts(self) -> Iterator[tuple[float, float | None, float | None]]:
        """Each part's contribution and, for a ratio, how much of that is mix and how much rate.

        The last takes what is left, so that they add up exactly.
        """
        sums = list(zip(self.totals.numerators, self.totals.denominators, strict=True))
        parts = [self.of(*part_sums) for part_sums in sums[:-1]]
        for contribution, part_sums in zip([*parts, self.change - sum(parts)], sums, strict=True):
            mix = self.mix(*part_sums)
            yield contribution, mix, None if mix is None else contribution - mix

    def rate_nats(self, part: int) -> float:
        """The evidence, in unrelated rows, that a part's rate moved otherwise than the last part's.

        Parts that moved by the same amount, or by the same factor, moved alike.
        """
        tally = self.totals.tally
        numerators, sizes, nn, nd, dd = (
            tally[term][[part, -1]] for term in ("numerators", "denominators", "nn", "nd", "dd")
        )
        if not sizes.all():
            return 0.0
        rates = numerators / sizes
        variances = np.maximum(nn - 2 * rates * nd + rates**2 * dd, 0) / sizes**2
        (before, after), (other_before, other_after) = rates
        by_amount = (after - before - other_after + other_before) ** 2, variances.sum()
        by_factor = (
            (after * other_before - before * other_after) ** 2,
            (variances * rates[::-1, ::-1] ** 2).sum(),
        )
        return float(min(gap / (2 * variance or np.inf) for gap, variance in (by_amount, by_factor)))

    def outlier_warning(self) -> str | None:
        """A warning, if the change would mostly be gone without a few huge rows."""
        parted = self.totals.parted
        numerator = parted.objective.metric.numerator
        if numerator.is_count or numerator.distinct or not self.change:
            return None
        steps = Steps()
        rows = parted.step(steps, [])
        largest = parted.snapshot.engine.rows(
            steps.query(
                f"SELECT side, n, d FROM {rows} WHERE side IS NOT NULL",
                "ORDER BY ABS(n) DESC, side, n, d",
                f"LIMIT {NEXT_LARGEST + 1}",
            )
        )
        sums = np.array([self.totals.whole("numerators"), self.totals.whole("denominators")])
        usual = abs(largest[-1][1]) if len(largest) > NEXT_LARGEST else np.inf
        huge = [row for row in largest[:HUGE_ROWS] if abs(row[1]) > TIMES_LARGER * usual > 0]
        for taken, (period, *parts) in enumerate(huge, 1):
            sums[:, int(period)] -= parts
            left = float(np.diff(self.totals.metric(*sums))[0])
            if left / self.change < EXPLAINED:
                which_rows = "one row, of" if taken == 1 else f"{taken} rows, the largest of"
                return f"Without {which_rows} {huge[0][1]:,.6g}, the change would be {left:+,.6g}."
        return None


def segment_sqls(totals: SideTotals) -> list[str]:
    """The condition for each part. One that overlaps earlier ones leaves their rows out."""
    dialect = totals.parted.snapshot.source.engine.dialect
    sqls = [conjunction(path, dialect) for path in totals.parted.paths]
    own = [
        f"{sql} AND {unmatched_by(sqls[:part])}" if totals.overlaps(part) else sql
        for part, sql in enumerate(sqls)
    ]
    return [*own, unmatched_by(sqls) if sqls else "1 = 1"]
