"""Judging on all rows what a search found in a sample of them."""

from collections.abc import Callable, Sequence

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.columns.clustering import LEAST_EXTRA_VARIANCE
from sqlmine.counting.periods import period_sums
from sqlmine.data.routes import Test
from sqlmine.model.cases import Conjunction
from sqlmine.objectives.change.evidence import ViewedEvidence, Views
from sqlmine.objectives.change.metrics import Metric
from sqlmine.objectives.change.moments import Moments

NEARLY_ALL = 0.75
"""A sample with this share of the evidence, as one with every failure has, leaves the verdict to all rows."""
Segments = Sequence[Sequence[Test]]


class AllRowsJudge:
    """Weighs on all rows the evidence that a search found in a sample.

    What all rows deny is not real. What only they show must also outweigh a relation among the rows.

    A sample of one row in n has few rows of each order or visit, and so shows an nth of their clustering.
    Such rows come and go together, so their number proves no more than it does in the sample.
    """

    def __init__(
        self, moments: Moments, metric: Metric, decode: Callable[[Segments], list[Conjunction]]
    ) -> None:
        self._terms = moments.terms
        self._metric = metric
        self._decode = decode
        self._rows = moments.dataset.snapshot.all_rows
        self._expansion = moments.dataset.snapshot.expansion
        self._total: Floats | None = None

    def judged(self, segments: Segments, sampled: float, design_effect: float) -> float:
        """The evidence that the last segment differs from the rows in none, from that in the sample.

        Both are net of the design effect, which is given as the sample shows it.
        """
        sums = self._sums(self._decode(segments))
        self._total = sums.sum(axis=0)
        segment, rest = map(self._viewed, sums[-2:])
        seen, possible = self._design_effects(design_effect)
        evidence = float(self._evidence(counts_rows=True).of(segment, rest).max()) / seen
        if sampled >= NEARLY_ALL * evidence:
            return evidence
        return max(sampled, float(self._evidence(counts_rows=False).of(segment, rest).max()) / possible)

    def has_changed(self, design_effect: float, level: float, *, in_sample: bool) -> bool:
        """Whether the metric changed by more than chance."""
        seen, possible = self._design_effects(design_effect)
        return self._evidence(counts_rows=in_sample).has_changed(seen if in_sample else possible, level)

    def _design_effects(self, sampled: float) -> tuple[float, float]:
        """The design effects in all rows: of the clustering that the sample shows, and with any it misses."""
        seen = 1 + (sampled - 1) * self._expansion
        return seen, seen + LEAST_EXTRA_VARIANCE * self._expansion

    def _evidence(self, *, counts_rows: bool) -> ViewedEvidence:
        if self._total is None:
            self._total = self._sums([])[0]
        is_ratio = self._metric.denominator is not None
        return ViewedEvidence(self._viewed(self._total), is_ratio=is_ratio, counts_rows=counts_rows)

    def _sums(self, paths: Sequence[Conjunction]) -> Floats:
        """The sums in each segment and in the rows that they leave. Shape (segments + 1, terms, periods)."""
        rows = self._rows
        dialect = rows.engine.dialect
        terms = self._terms.sql(dialect, self._metric.parts_sql(rows))
        return period_sums(rows, self._metric, paths, terms)[..., 1:].swapaxes(1, 2)

    def _viewed(self, sums: Floats) -> Views:
        """The views of sums over all rows, which are one stratum, of weight 1."""
        return self._terms.views(sums[:, None, :], np.ones((1, 2)))
