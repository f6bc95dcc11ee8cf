"""The exact figures of segments, which may overlap, from one scan of all the rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlmine.base.arrays import Floats, Mask
from sqlmine.columns.amounts import require_usable
from sqlmine.columns.profiling import Profile
from sqlmine.counting.rules import SUMMED, rows_per_weight, weighted_rows
from sqlmine.data.folds import balanced_sum
from sqlmine.data.sums import Key
from sqlmine.data.tally import ROWS, WEIGHT, rounded, tally_snapshot
from sqlmine.model.cases import Conjunction
from sqlmine.model.conditions import conjunction
from sqlmine.model.segments import Segment, Statistic
from sqlmine.objectives.change.metrics import Metric
from sqlmine.objectives.objective import Predicted
from sqlmine.source.snapshot import Field

NUMERATOR, DENOMINATOR = "numerator", "denominator"


@dataclass(frozen=True)
class Counted:
    """What is counted in each segment."""

    objective: Predicted[Any]
    metric: Metric | None = None
    """The metric that the objective's target stands for, if any."""
    summed: Field | None = None

    @property
    def statistic(self) -> Statistic:
        """What is said of a segment."""
        if self.metric is None:
            return Statistic.of(self.objective.class_name(0))
        if self.metric.denominator is None:
            return Statistic.TOTAL
        return Statistic.MEAN if self.metric.is_mean else Statistic.RATIO


class SegmentCounts:
    """The sums of the rows, by the set of the given conjunctions that they meet. There may be up to 62."""

    def __init__(self, profile: Profile, counted: Counted, conjunctions: Sequence[Conjunction]) -> None:
        snapshot = profile.snapshot.all_rows
        rows = weighted_rows(profile)
        self._counted = counted
        self._bits = {tuple(tests): 1 << place for place, tests in enumerate(dict.fromkeys(conjunctions))}
        further = {}
        if counted.metric:
            parts = map(rows.weighted, counted.metric.parts_sql(snapshot))
            further = dict(zip((NUMERATOR, DENOMINATOR), parts, strict=True))
        if counted.summed:
            further[SUMMED] = rows.weighted(snapshot.number_sql(counted.summed))
        dialect = snapshot.engine.dialect
        flags = [
            f"CASE WHEN {conjunction(tests, dialect, snapshot.typed_columns)}"
            f" THEN {dialect.narrow(str(bit), 2 ** len(self._bits))} ELSE 0 END"
            for tests, bit in self._bits.items()
        ]
        met = Key(balanced_sum(flags or ["0"]), range(2 ** len(flags)))
        cells = tally_snapshot(snapshot, met, counted.objective, further, rows).cells
        self._met = np.array([int(cell.part) for cell in cells])
        self._labels = np.array([cell.label for cell in cells], object)
        self._sums = {term: np.array([cell.sums[term] for cell in cells]) for term in cells[0].sums}
        require_usable(rows.target.name, *(abs(sums).sum() for sums in self._sums.values()))
        self._scale = rows_per_weight(self._sums[ROWS].sum(), self._sums[WEIGHT].sum(), profile)

    def segment(self, conditions: Conjunction, label: int) -> Segment:
        """The rows that meet one of the conjunctions."""
        return self._segment(tuple(conditions), label, self._meets([conditions]))

    def outside(self, conjunctions: Collection[Conjunction], label: int) -> Segment:
        """The rows that meet none of some of the conjunctions."""
        return self._segment((), label, ~self._meets(conjunctions))

    def _meets(self, conjunctions: Collection[Conjunction]) -> Mask:
        meets: Mask = self._met & sum({self._bits[tuple(tests)] for tests in conjunctions}) != 0
        return meets

    def _segment(self, conditions: Any, label: int, cells: Mask) -> Segment:
        objective = self._counted.objective
        sums: dict[str, Floats] = {term: by_cell[cells] for term, by_cell in self._sums.items()}
        if self._counted.metric:
            numerator, denominator = sums[NUMERATOR].sum(), sums[DENOMINATOR].sum()
        else:
            has_label = self._labels[cells] == objective.labels[label]
            numerator = sums[objective.numerator_term][has_label].sum() * self._scale
            denominator = sums[WEIGHT].sum() * self._scale
        return Segment(
            conditions,
            objective.class_name(label),
            int(sums[ROWS].sum()),
            rounded(numerator),
            rounded(denominator),
            rounded(sums[SUMMED].sum()) if self._counted.summed else None,
        )
