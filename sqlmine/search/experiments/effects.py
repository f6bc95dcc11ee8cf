"""The effects of an experiment's arms: counted on all rows, and in the segments that the search finds."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.counting.arms import require_measurable
from sqlmine.counting.comparisons import SideTotals
from sqlmine.counting.intervals import Difference
from sqlmine.data.compared import numbered
from sqlmine.data.tally import ROWS, rough, rounded
from sqlmine.model.conditions import conjunction
from sqlmine.model.experiments import Arm, EffectSegment
from sqlmine.search.comparisons.cases import Cases
from sqlmine.search.comparisons.columns import without_cases, without_restatements
from sqlmine.search.comparisons.space import ComparisonSpace
from sqlmine.search.experiments.balance import unbalanced_columns
from sqlmine.search.experiments.search import EffectSearch


class Effects:
    """The effects against the control, which is one of the sides."""

    def __init__(self, space: ComparisonSpace, roles: ColumnRoles, control: int, seed: int) -> None:
        self._space = space
        self._control = control
        self._seed = seed
        self._names = space.objective.sides
        self._treated = [side for side in range(len(self._names)) if side != control]
        self._totals = SideTotals.of(space.all_rows)
        require_measurable(self._totals)
        space.require_stated_cases()
        roles = without_cases(roles, space.cases)
        self._unbalanced = list(unbalanced_columns(space, roles))
        for column in self._unbalanced:
            roles = roles.updating(column.name, role=Role.LATER, used=False, reason=column.reason)
        self.roles = without_restatements(roles, space.dataset, space.rows)

    def arms(self) -> Iterator[Arm]:
        """The control, and then each other arm with its effect."""
        totals, control = self._totals, self._control
        measured_rows = totals.whole("present" if self._space.objective.metric.is_mean else ROWS)
        for side in (control, *self._treated):
            arm = Arm(self._names[side], int(measured_rows[side]), totals.metrics[side], totals.is_share)
            if side != control:
                effect = rounded(totals.metrics[side] - totals.metrics[control])
                uncertainty = Difference(totals, (control, side)).uncertainty(self._space.case_columns)
                low, high = rough(effect - uncertainty.reach), rough(effect + uncertainty.reach)
                arm = replace(arm, effect=effect, low=low, high=high, cases=uncertainty.cases)
            yield arm

    def segments(self) -> Iterator[EffectSegment]:
        """The segments of each arm in turn."""
        if self._space.features(self.roles):
            for side in self._treated:
                self._space.training.progress(f"Seeking where the effect of {self._names[side]} differs")
                yield from self._segments_of(side)

    def warnings(self) -> Iterator[str]:
        """What could overturn the effects."""
        if differing := [column.name for column in self._unbalanced if column.empty_arm is None]:
            yield (
                f"Left out for differing between the arms: {', '.join(differing)}."
                " That is no surprise in an outcome. In a column known beforehand, it hints at arms that were"
                " not random."
            )
        for column in self._unbalanced:
            if column.empty_arm is not None:
                yield f"{column.name} is {column.reason}, unlike in others, and is left out."
        for side in self._treated:
            if (missing := self._totals.missing_rows((self._control, side))) is not None:
                yield (
                    f"The metric's amount is NULL in {missing[0]:,.0f} rows of the control and"
                    f" {missing[1]:,.0f} of '{self._names[side]}'. Missing values may explain the effect."
                )

    def _segments_of(self, side: int) -> Iterator[EffectSegment]:
        space = self._space
        sides = [self._control, side]
        is_compared = np.isin(space.rows.side, sides)
        rows = space.rows.take(is_compared)
        rows = replace(rows, side=(rows.side == side).astype(np.int64))
        case = numbered(self._cases.group[is_compared]) if self._cases else np.arange(len(rows))
        gridded = space.gridded(rows, space.features(self.roles))
        found = EffectSearch(rows, gridded, case, self._seed, is_share=self._totals.is_share).segments()
        paths = space.paths([segment.tests for segment in found])
        wording = space.wording(paths)
        for segment, path in zip(found, paths, strict=True):
            totals = SideTotals.of(replace(space.all_rows, paths=[path]))
            [in_all_rows] = np.diff(totals.metric(totals.numerators[0, sides], totals.denominators[0, sides]))
            effect, variance = segment.inside
            yield EffectSegment(
                self._names[side],
                wording.plain(path),
                conjunction(path, space.all_rows.snapshot.source.engine.dialect),
                int(totals.rows[0, sides].sum()),
                rough(effect),
                rough(effect - variance.reach),
                rough(effect + variance.reach),
                rough(segment.outside.effect),
                None if np.isnan(in_all_rows) else rounded(in_all_rows),
                segment.is_real,
            )

    @property
    def _cases(self) -> Cases | None:
        """What the halves keep whole: the stated cases, or else the largest that are each in one arm."""
        kept_whole = (cases for cases in self._space.cases if cases.proposed.is_stated or not cases.recurs)
        return min(
            kept_whole, key=lambda cases: (not cases.proposed.is_stated, cases.group.max()), default=None
        )
