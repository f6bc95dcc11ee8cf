"""The explanation of a change: the causes that the search found, with the arithmetic of all rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from sqlmine.base import naming
from sqlmine.base.significance import CHANGED_SEGMENT_NATS, SCORE_STANDARD_ERRORS
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.counting.breakdown import LineChance, breakdown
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

UNKNOWN = Uncertainty(Variance(math.inf))
STATED_LINES = 10
"""A column that the user names gets so many lines."""
RELATED_IN_SAMPLE = 0.2
"""A sample of one row in n may hide related rows. So all rows count as 1 + this · n times fewer."""


class Explanation:
    """Searches for the causes of a change when it is made, and counts each of its figures when it is read."""

    def __init__(self, space: ComparisonSpace, roles: ColumnRoles) -> None:
        self._space = space
        self._columns = FactorColumns.of(roles.profile, space.objective.metric)
        self._totals = SideTotals.of(space.all_rows, self._columns.quantity)
        require_denominators(self._totals)
        space.require_stated_cases()
        timeline = space.objective.timeline(roles.profile)
        self._series = Series.of(space.all_rows, timeline) if timeline else None
        self._found = Causes(space, roles, self._columns, self._series.calendar if self._series else None)
        self.roles = self._found.roles
        if paths := [cause.path for cause in self._found.causes]:
            space.training.progress("Counting the segments")
            parted = replace(space.all_rows, paths=paths)
            self._totals = SideTotals.of(parted, self._columns.quantity)
            if self._series and self._has_earlier_periods:
                self._series = Series.of(parted, self._series.timeline)
        self._contributions = Contributions(self._totals)
        self._difference = Difference(self._totals)

    @cached_property
    def change(self) -> Change:
        """The whole change, with its interval and its finding."""
        before, after = self._totals.metrics
        reach = self._uncertainty.reach
        is_unknown = math.isinf(reach)
        earlier = self._earlier_changes
        before_rows, after_rows = map(int, self._totals.whole(ROWS))
        return Change(
            before,
            after,
            before_rows,
            after_rows,
            self._finding(),
            low=None if is_unknown else rough(after - before - reach),
            high=None if is_unknown else rough(after - before + reach),
            cases=self._uncertainty.cases,
            is_share=self._totals.is_share,
            counts_distinct=self._space.objective.metric.counts_distinct,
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
        # A customer comes on several days, so customers cannot be counted per day.
        spans_ticks = cases and cases.recurs and self._series and self._series.calendar.has_unequal_ticks
        field = cases.proposed.grouping.field if cases and not spans_ticks else None
        return whole_factors(self._totals, self._columns, self._series, field, are_totals=are_totals)

    @cached_property
    def segments(self) -> tuple[ChangedSegment, ...]:
        """Each cause in words and with its figures, and then the remainder."""
        return tuple(self._segments())

    def _segments(self) -> Iterator[ChangedSegment]:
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
        for field in stated or self._dimensions():
            new_names = {
                rename.old: rename.new for rename in self._found.renames if rename.column == field.name
            }
            yield from breakdown(
                self._contributions,
                field,
                STATED_LINES if stated else LINES,
                self._line_chance(field),
                new_names,
            )

    def warnings(self) -> Iterator[str]:
        """What else a reader must know."""
        for rename in self._found.renames:
            yield (
                f"In {rename.column}, '{rename.old}' is gone and '{rename.new}' is new, with about as many"
                " rows. They count as one value that was renamed."
            )
        for part, segment in enumerate(self.segments[:-1]):
            if self._beats_chance(part) and self._is_usual(part):
                yield f"{segment.condition_text} moved unlike the other rows, but as it usually does."
        if self._outlier_warning:
            yield self._outlier_warning
        if (missing := self._totals.missing_rows((0, 1))) is not None:
            yield (
                f"The metric's amount is NULL in {missing[0]:,.0f} rows before and {missing[1]:,.0f} after."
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
        """Whether each cause is real: beyond chance, and beyond what is usual for it."""
        return [
            self._beats_chance(part) and not self._is_usual(part) for part in range(len(self._found.causes))
        ]

    def _beats_chance(self, part: int) -> bool:
        """Whether a cause does in the searched rows or, if those are a sample, in all rows."""
        cause = self._found.causes[part]
        expansion = self._space.all_rows.snapshot.rows / len(self._space.rows)
        if cause.lead.is_real or cause.is_mix or expansion == 1:
            return cause.lead.is_real
        design_effect = (1 + RELATED_IN_SAMPLE * expansion) * cause.lead.design_effect
        return (
            self._contributions.rate_nats(part) / design_effect - cause.lead.search_nats
            > CHANGED_SEGMENT_NATS
        )

    def _is_usual(self, part: int) -> bool:
        in_share = self._found.causes[part].is_mix
        return (
            self._series is not None
            and self._has_earlier_periods
            and self._series.is_usual(part, in_share=in_share)
        )

    def _line_chance(self, field: Field) -> LineChance:
        """A column's lines vary as the cases make all rows vary, and share in what time adds to that."""
        by_cases, whole = self._by_cases.reach, self._uncertainty.reach
        by_rows = self._difference.by_rows.size
        own = by_cases / math.sqrt(by_rows) if by_rows else SCORE_STANDARD_ERRORS
        if self._found.varies_within_units(field.name):
            own = max(own, SCORE_STANDARD_ERRORS)
        return (
            LineChance(own, math.sqrt(whole**2 - by_cases**2))
            if whole >= by_cases
            else LineChance(own * whole / by_cases, 0)
        )

    @cached_property
    def _cases(self) -> list[CaseColumns]:
        units = self._found.unit_groupings
        return self._space.case_columns + ([CaseColumns(units, recurs=True, are_units=True)] if units else [])

    @cached_property
    def _by_cases(self) -> Uncertainty:
        return self._difference.uncertainty(self._cases)

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        """The widest by any kind of case. Ticks are one kind, or else earlier periods are."""
        difference, uncertainty = self._difference, self._by_cases
        if not uncertainty.variance.size and self._totals.whole(ROWS).min() == 1:
            uncertainty = UNKNOWN
        if self._series is None:
            return uncertainty
        by_time, name = self._series.variance(difference), self._series.calendar.noun
        if by_time is None and (earlier := self._earlier_changes):
            size = float(np.var(earlier, ddof=1)) * self._totals.metrics[0] ** 2
            by_time, name = Variance(size, len(earlier) - 1), "earlier periods"
        if by_time is None:
            return uncertainty
        if uncertainty is UNKNOWN or (not self._cases and self._series.calendar.are_totals):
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
        """The most telling of the categories, the units' columns, and the whole numbers of few values."""
        space, rows, roles = self._space, self._found.rows, self.roles
        of_units = [grouping.name for grouping in self._found.unit_groupings]
        features = [
            feature
            for feature, name in enumerate(space.dataset.names)
            if roles.columns[name].used or name in of_units
        ]
        values = {}
        for feature, group in labels_of(space.dataset, rows, features).items():
            name = space.dataset.names[feature]
            is_dimension = name not in roles.ordered or name in of_units or group.max() < FEWEST_GROUPS
            if is_dimension and name not in roles.evidence.null_indicators and not naming.names_units(name):
                values[name] = group
        for cases in space.cases:
            role = self.roles.columns.get(cases.proposed.grouping.name)
            if role and role.role is Role.FOLD and cases.recurs:
                values[role.name] = cases.group
        real = (cause for cause, is_real in zip(self._found.causes, self._verdicts, strict=True) if is_real)
        leading = [condition.column for cause in list(real)[:1] for condition in cause.path]
        names = telling_dimensions(rows, self._contributions, values, leading)
        return [self.roles.profile.columns[name].field for name in names]
