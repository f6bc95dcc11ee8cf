"""The explanation of a change: the causes that the search found, with the arithmetic of all rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sqlmine.base import naming
from sqlmine.base.significance import CHANGED_SEGMENT_NATS
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.grouping import Grouping
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.counting.breakdown import breakdown
from sqlmine.counting.changes import Contributions, segment_sqls
from sqlmine.counting.comparisons import SideTotals
from sqlmine.counting.factors import segment_factors, whole_factors
from sqlmine.counting.intervals import CaseColumns, Difference, Uncertainty
from sqlmine.counting.periods import require_denominators
from sqlmine.counting.series import Series
from sqlmine.data.tally import ROWS, rough
from sqlmine.model.diffs import Change, ChangedSegment, Factor, Finding, ValueChange, calendar_share
from sqlmine.objectives.change.factors import FactorColumns
from sqlmine.objectives.change.variances import Variance
from sqlmine.search.changes.causes import Causes
from sqlmine.search.changes.cells import labels_of
from sqlmine.search.changes.dimensions import LINES, telling_dimensions
from sqlmine.search.comparisons.space import ComparisonSpace
from sqlmine.source.snapshot import Field

STATED_LINES = 10
"""A column that the user names gets so many lines."""
RELATED_IN_SAMPLE = 0.2
"""A sample of one row in n may hide related rows. So all rows count as 1 + this · n times fewer."""


class Explanation:
    """Searches for the causes of a change when it is made, and counts each of its figures when it is read."""

    def __init__(self, space: ComparisonSpace, roles: ColumnRoles) -> None:
        self._space = space
        self._columns = FactorColumns.of(roles.profile, space.objective.metric)
        self._totals = SideTotals.of(space.all_rows, self._columns.units)
        require_denominators(self._totals)
        timeline = space.objective.timeline(roles.profile)
        self._series = Series.of(space.all_rows, timeline) if timeline else None
        self._found = Causes(space, roles, self._columns, self._series.calendar if self._series else None)
        self.roles = self._found.roles
        if paths := [cause.path for cause in self._found.causes]:
            space.training.progress("Counting the segments")
            parted = replace(space.all_rows, paths=paths)
            self._totals = SideTotals.of(parted, self._columns.units)
            if self._series and self._has_earlier_periods:
                self._series = Series.of(parted, self._series.timeline)
        self._contributions = Contributions(self._totals)

    @cached_property
    def change(self) -> Change:
        """The whole change, with its interval and its finding."""
        before, after = self._totals.metrics
        reach = self._uncertainty.reach
        earlier = self._earlier_changes
        before_rows, after_rows = map(int, self._totals.whole(ROWS))
        return Change(
            before,
            after,
            before_rows,
            after_rows,
            self._finding(),
            low=rough(after - before - reach),
            high=rough(after - before + reach),
            cases=self._uncertainty.cases,
            is_share=self._totals.is_share,
            earlier_count=len(earlier) or None,
            earlier_low=rough(min(earlier)) if earlier else None,
            earlier_high=rough(max(earlier)) if earlier else None,
        )

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """The factors of the metric. The cases that they count are orders, or else customers."""
        named = [cases for cases in self._space.cases if cases.proposed.is_named]
        are_totals = self._found.units is not None
        counted = [cases for cases in named if cases.proposed.is_stated or not are_totals]
        cases = max(counted, key=lambda cases: (not cases.recurs, cases.group.max()), default=None)
        field = cases.proposed.grouping.field if cases else None
        return whole_factors(self._totals, self._columns, self._series, field, are_totals=are_totals)

    def segments(self) -> Iterator[ChangedSegment]:
        """Word each cause and give it its figures. The last segment is the remainder."""
        totals, causes = self._totals, self._found.causes
        wording = self._space.wording(totals.parted.paths)
        sqls = segment_sqls(totals)
        texts = [
            wording.plain(cause.path) + (", apart from the above" if totals.overlaps(part) else "")
            for part, cause in enumerate(causes)
        ]
        texts.append("all other rows" if causes else "all rows")
        for part, (contribution, mix, rate) in enumerate(self._contributions.of_parts()):
            is_cause = part < len(causes)
            before_rows, after_rows = map(int, totals.rows[part])
            yield ChangedSegment(
                texts[part],
                sqls[part],
                *self._contributions.metrics(totals.numerators[part], totals.denominators[part]),
                before_rows,
                after_rows,
                contribution,
                mix,
                rate,
                is_cause and self._verdicts[part],
                segment_factors(totals, self._columns, part) if is_cause else (),
            )

    def breakdown(self, stated: Sequence[Field]) -> Iterator[ValueChange]:
        """The largest gains and losses by the stated columns, or else by the most telling ones."""
        by_rows = Difference(self._totals).by_rows.size
        reach = self._uncertainty.reach / by_rows**0.5 if by_rows else 0.0
        for field in stated or self._dimensions():
            new_names = {
                rename.old: rename.new for rename in self._found.renames if rename.column == field.name
            }
            yield from breakdown(
                self._contributions, field, STATED_LINES if stated else LINES, reach, new_names
            )

    def warnings(self) -> Iterator[str]:
        """What else a reader must know."""
        for rename in self._found.renames:
            yield f"In {rename.column}, '{rename.old}' seems renamed '{rename.new}'. They count as one."
        if self._outlier_warning:
            yield self._outlier_warning
        if (missing := self._totals.missing_rows((0, 1))) is not None:
            yield (
                f"What the metric reads is NULL in {missing[0]:,.0f} rows before and {missing[1]:,.0f} after."
                " Missing values may explain the change."
            )

    def _finding(self) -> Finding:
        change = self._contributions.change
        if self._outlier_warning:
            return Finding.HUGE_ROWS
        if any(self._verdicts):
            return Finding.SEGMENTS
        if abs(change) <= self._uncertainty.reach:
            return Finding.CHANCE
        return Finding.CALENDAR if calendar_share(self.factors, change) else Finding.EVEN

    @cached_property
    def _verdicts(self) -> list[bool]:
        """Whether each cause is real: in the searched rows or in all, and beyond what is usual for it."""
        verdicts = []
        expansion = self._space.all_rows.snapshot.rows / len(self._space.rows)
        for part, cause in enumerate(self._found.causes):
            is_real = cause.lead.is_real
            if not is_real and expansion > 1 and not cause.is_mix:
                nats = (
                    self._contributions.rate_nats(part)
                    / (1 + RELATED_IN_SAMPLE * expansion)
                    / cause.lead.design_effect
                )
                is_real = bool(nats - cause.lead.search_nats > CHANGED_SEGMENT_NATS)
            is_usual = (
                self._series
                and self._has_earlier_periods
                and self._series.is_usual(part, in_share=cause.is_mix)
            )
            verdicts.append(bool(is_real and not is_usual))
        return verdicts

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        """The widest by any kind of case. Ticks are one kind, or else earlier periods are."""
        cases = self._space.case_columns
        if units := self._found.units:
            columns = self.roles.profile.columns
            groupings = [
                Grouping.of(columns[self._space.dataset.names[feature]]) for feature in units.features
            ]
            cases.append(CaseColumns(groupings, recur=True, are_units=True))
        difference = Difference(self._totals)
        uncertainty = difference.uncertainty(cases)
        if self._series is None:
            return uncertainty
        by_time, name = self._series.variance(difference), self._series.calendar.noun
        if by_time is None and (earlier := self._earlier_changes):
            size = float(np.var(earlier, ddof=1)) * self._totals.metrics[0] ** 2
            by_time, name = Variance(size, len(earlier) - 1), "earlier periods"
        if by_time is None:
            return uncertainty
        if not cases and self._series.calendar.are_totals:
            return Uncertainty(by_time.beyond(difference.of_counts), name)
        by_time = by_time.beyond(uncertainty.variance)
        return Uncertainty(by_time, name) if by_time.reach > uncertainty.reach else uncertainty

    @property
    def _has_earlier_periods(self) -> bool:
        """Distinct values were not counted in the earlier ones."""
        is_counted = not self._space.objective.metric.counts_distinct
        return is_counted and self._series is not None and len(self._series.comparisons) > 1

    @cached_property
    def _earlier_changes(self) -> list[float]:
        return self._series.earlier_changes.tolist() if self._series and self._has_earlier_periods else []

    @cached_property
    def _outlier_warning(self) -> str | None:
        """In a table of totals, a large row is a large unit and no outlier."""
        return None if self._found.units else self._contributions.outlier_warning()

    def _dimensions(self) -> list[Field]:
        space, rows = self._space, self._found.rows
        labels = labels_of(space.dataset, rows, space.features(self.roles))
        units = self._found.units.features if self._found.units else ()
        values = {
            space.dataset.names[feature]: group
            for feature, group in labels.items()
            if space.dataset.names[feature] not in self.roles.evidence.null_indicators
            and not naming.names_units(space.dataset.names[feature])
            and (
                space.dataset.names[feature] not in self.roles.ordered
                or feature in units
                or group.max() < FEWEST_GROUPS
            )
        }
        for cases in space.cases:
            role = self.roles.columns.get(cases.proposed.grouping.name)
            if role and role.role is Role.FOLD and cases.recurs:
                values[role.name] = cases.group
        real = (cause for cause, is_real in zip(self._found.causes, self._verdicts, strict=True) if is_real)
        leading = [condition.column for cause in list(real)[:1] for condition in cause.path]
        names = telling_dimensions(rows, self._contributions, values, leading)
        return [self.roles.profile.columns[name].field for name in names]
