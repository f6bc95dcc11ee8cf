"""The exact figures of each segment, from all rows, and whether a few huge rows make the change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.significance import MISSING_CHANGE_LEVEL
from sqlmine.base.stats import is_significant
from sqlmine.columns.amounts import require_usable
from sqlmine.counting.periods import PERIOD_OPTIONS, period_sums
from sqlmine.data.tally import rounded
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.model.cases import Conjunction
from sqlmine.model.conditions import conjunction
from sqlmine.objectives.change.metrics import Metric
from sqlmine.source.snapshot import LABEL, Snapshot

NOTICED_MISSING = 0.01
HUGE_ROWS = 5
NEXT_LARGEST = 15
TIMES_LARGER = 3
"""Up to HUGE_ROWS are huge if each is this many times as large as the row that has NEXT_LARGEST above it."""
EXPLAINED = 0.5
"""They make the change if under this share of it is left without them."""


class SegmentTotals:
    """The metric's sums in each segment, in their order, and then in the other rows."""

    def __init__(self, snapshot: Snapshot, metric: Metric, paths: Sequence[Conjunction]) -> None:
        self._snapshot = snapshot
        self._metric = metric
        self._parts = metric.parts_sql(snapshot)
        dialect = snapshot.engine.dialect
        columns = snapshot.typed_columns
        summed = metric.numerator.field(snapshot)
        matches = [f"CASE WHEN {conjunction(path, dialect, columns)} THEN 1 ELSE 0 END" for path in paths]
        present = replace(metric.numerator, is_count=True).sql(
            dialect, snapshot.expressions[summed.sql], summed.type
        )
        sums = period_sums(snapshot, metric, paths, [*self._parts, present, *matches])
        self.rows, self._numerators, self._denominators, with_value = (sums[..., term] for term in range(4))
        """Each has shape (segments, periods)."""
        self._present = with_value.sum(axis=0)
        matching_rows = sums[..., 4:].sum(axis=(0, 1))
        self.overlaps: list[bool] = (matching_rows > self.rows[:-1].sum(axis=1)).tolist()
        """For each segment, whether earlier ones have taken some of the rows that meet its conditions."""
        require_usable(metric.text, *sums[..., 1:3].ravel())
        for option, size in zip(PERIOD_OPTIONS, self._denominators.sum(axis=0), strict=True):
            if not size:
                raise SqlmineError(
                    Message(
                        "{metric} has no value in the rows of {period}: its denominator is zero there.",
                        metric=metric.text,
                        period=option,
                    )
                )

    @property
    def whole(self) -> list[float]:
        """The metric of all the rows, before and after."""
        return list(map(rounded, self._value(self._numerators.sum(axis=0), self._denominators.sum(axis=0))))

    def values(self, place: int) -> list[float | None]:
        """The metric of one segment, before and after. None where its denominator is zero."""
        by_period = self._value(self._numerators[place], self._denominators[place])
        return [None if np.isnan(metric) else rounded(metric) for metric in by_period]

    def contributions(self) -> Iterator[tuple[float, float | None, float | None]]:
        """Each segment's contribution to the change and, for a ratio, its parts: the mix and the rate.

        The last takes what is left, so that they add up exactly.
        """
        before, after = self.whole
        numerators, denominators = self._numerators, self._denominators
        totals = numerators
        if self._metric.denominator:
            totals = (numerators - (before + after) / 2 * denominators) / denominators.sum(axis=0)
        parts = list(map(rounded, np.diff(totals)[:-1, 0]))
        shifts = np.diff(denominators / denominators.sum(axis=0))[:, 0]
        for place, contribution in enumerate([*parts, after - before - sum(parts)]):
            if self._metric.denominator is None:
                yield contribution, None, None
                continue
            # A segment that is new or gone has one rate, and so all its contribution is mix.
            rates = [rate for rate in self.values(place) if rate is not None] or [0.0]
            mix = rounded(shifts[place] * (sum(rates) / len(rates) - (before + after) / 2))
            yield contribution, mix, contribution - mix

    def missing_warning(self) -> str | None:
        """A warning, if one period lacks more of the amounts than the other."""
        rows = self.rows.sum(axis=0)
        missing = rows - self._present
        pooled = 1 - self._present.sum() / rows.sum()
        gap = abs(float(np.diff(missing / rows)[0]))
        if gap < NOTICED_MISSING:
            return None
        chi_square = gap**2 / (pooled * (1 - pooled) * (1 / rows).sum())
        if not is_significant(chi_square, 1, MISSING_CHANGE_LEVEL):
            return None
        return (
            f"What the metric reads is NULL in {missing[0]:,.0f} rows before and {missing[1]:,.0f} after."
            " Missing values may explain the change."
        )

    def outlier_warning(self) -> str | None:
        """A warning, if the change would mostly be gone without a few huge rows."""
        snapshot = self._snapshot
        before, after = self.whole
        if self._metric.numerator.is_count:
            return None
        columns = {LABEL: snapshot.expressions[LABEL], "n": self._parts[0], "d": self._parts[1]}
        steps = Steps()
        row_parts = steps.add("row_parts", *select_lines(columns, snapshot.origin))
        largest = snapshot.engine.rows(
            steps.query(
                f"SELECT {LABEL}, n, d FROM {row_parts} WHERE {LABEL} IS NOT NULL",
                f"ORDER BY ABS(n) DESC, {LABEL}, n, d",
                f"LIMIT {NEXT_LARGEST + 1}",
            )
        )
        totals = np.array([self._numerators.sum(axis=0), self._denominators.sum(axis=0)])
        usual = abs(largest[-1][1]) if len(largest) > NEXT_LARGEST else np.inf
        huge = [row for row in largest[:HUGE_ROWS] if abs(row[1]) > TIMES_LARGER * usual]
        for taken, (period, *parts) in enumerate(huge, 1):
            totals[:, period] -= parts
            left = float(np.diff(self._value(*totals))[0])
            if after != before and left / (after - before) < EXPLAINED:
                which_rows = "one row, of" if taken == 1 else f"{taken} rows, the largest of"
                return f"Without {which_rows} {huge[0][1]:,.6g}, the change would be {left:+,.6g}."
        return None

    def _value(self, numerators: Floats, denominators: Floats) -> Floats:
        if self._metric.denominator is None:
            return numerators
        return numerators / np.where(denominators == 0, np.nan, denominators)
