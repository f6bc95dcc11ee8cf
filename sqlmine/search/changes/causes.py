"""The causes of a change: which columns may name one, how the rows are related, and which segments matter."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from sqlmine.base.arrays import Integers
from sqlmine.columns.grouping import Grouping
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.data.compared import ComparedRows, crossed, numbered
from sqlmine.data.grid import LevelTest
from sqlmine.model.cases import Conjunction
from sqlmine.objectives.change.calendar import PeriodCalendar
from sqlmine.objectives.change.factors import FactorColumns
from sqlmine.search.changes.aspects import RowCount, measures_of
from sqlmine.search.changes.cells import Cells, labels_of, units_of
from sqlmine.search.changes.columns import (
    CHANGED_VALUES,
    FOLLOWER,
    is_stretch_of_time,
    only_crossed,
    without_followers,
)
from sqlmine.search.changes.judging import Judge
from sqlmine.search.changes.leads import Lead
from sqlmine.search.changes.noise import CaseGroups, Design
from sqlmine.search.changes.renames import with_both_names, with_old_names
from sqlmine.search.changes.search import ChangeSearch
from sqlmine.search.changes.stakes import Stakes
from sqlmine.search.comparisons.cases import halves
from sqlmine.search.comparisons.columns import MANY_VALUES, without_cases, without_restatements
from sqlmine.search.comparisons.space import ComparisonSpace

STATED = -1
"""Stands for the column of cases that the user states, among the features that make a unit."""


@dataclass(frozen=True)
class Cause:
    """A segment that changed otherwise than the other rows."""

    path: Conjunction
    lead: Lead
    is_mix: bool
    """Whether it is its share of a ratio's denominator that changed."""


class Causes:
    """Finds the causes when it is made, after it has set aside the columns that explain nothing."""

    def __init__(
        self,
        space: ComparisonSpace,
        roles: ColumnRoles,
        factors: FactorColumns,
        calendar: PeriodCalendar | None,
    ) -> None:
        self._space = space
        self._calendar = calendar
        dataset = space.dataset
        for field in filter(None, [factors.quantity, factors.price]):
            roles = roles.dropping(field.name, Role.COPY, "a factor of the metric")
        roles = without_restatements(without_cases(roles, space.cases), dataset, space.rows)
        features = space.features(roles)
        self.units = self._units(space.rows, features)
        """The units, if the rows are totals."""
        self.rows, self.renames = with_old_names(dataset, space.rows, features, has_units=bool(self.units))
        if self.renames:
            self.units = self._units(self.rows, features)
        self._recurring = [cases.group for cases in space.cases if cases.recurs]
        self._recurring += [self.units.group] if self.units else []
        self.roles = without_followers(roles, dataset, self.rows, self.units, self._recurring)
        self.causes = self._search()
        """The greatest first."""

    @property
    def unit_groupings(self) -> list[Grouping]:
        """The columns in which the rows of a unit agree."""
        space = self._space
        return [
            space.cases[0].proposed.grouping
            if feature == STATED
            else Grouping.of(self.roles.profile.columns[space.dataset.names[feature]])
            for feature in (self.units.features if self.units else ())
        ]

    def varies_within_units(self, name: str) -> bool:
        """Whether the rows are totals, and a feature has several values in some unit."""
        names = self._space.dataset.names
        if self.units is None or name not in names:
            return False
        values = numbered(self.rows.codes[names.index(name)])
        return bool(crossed(self.units.group, values).max() > self.units.group.max())

    def _units(self, rows: ComparedRows, features: list[int]) -> Cells | None:
        space = self._space
        stated = {STATED: space.cases[0].group} if space.objective.group_by else {}
        return units_of(rows, {**stated, **labels_of(space.dataset, rows, features)})

    def _search(self) -> list[Cause]:
        """A column whose segment turns out to explain nothing is dropped, and the search starts again."""
        space = self._space
        if not (features := space.features(self.roles)):
            return []
        judge = self._judge(features)
        leads = ChangeSearch(judge, space.training.progress).leads()
        tested = [(lead, test) for lead in leads for test in lead.tests]
        for lead, test in tested:
            name = space.dataset.names[test.feature]
            if name not in self.roles.required and (reason := self._why_idle(judge, lead, test)):
                self.roles = self.roles.dropping(name, Role.COPY, reason)
                return self._search()
        return [
            Cause(
                tuple(with_both_names(condition, self.renames) for condition in path),
                lead,
                judge.measures[lead.way.measure].is_mix,
            )
            for lead, path in zip(leads, space.paths([lead.tests for lead in leads]), strict=True)
        ]

    def _why_idle(self, judge: Judge, lead: Lead, test: LevelTest) -> str | None:
        """Why one of a lead's tests explains nothing, if it does not."""
        gridded = judge.gridded
        passing = gridded.passing((test,))
        if self._calendar and is_stretch_of_time(self.rows, passing):
            return FOLLOWER
        others = tuple(other for other in lead.tests if other is not test)
        grid = gridded.grid[test.feature]
        counts_rows = isinstance(judge.measures[lead.way.measure], RowCount) and not judge.stakes.is_ratio
        if counts_rows and self.varies_within_units(grid.encoding.field.name):
            return CHANGED_VALUES
        is_measure = grid.is_ordered and grid.width > MANY_VALUES
        if (
            counts_rows
            and is_measure
            and others
            and only_crossed(judge.design.rows, gridded.passing(others), passing)
        ):
            return CHANGED_VALUES
        return None

    def _judge(self, features: list[int]) -> Judge:
        space, rows = self._space, self.rows
        cases = [CaseGroups(kind.group, kind.recurs) for kind in space.cases]
        if self._calendar:
            rows, slots = _on_calendar(rows, self._calendar)
            cases += [CaseGroups(slots, recurs=False)] if slots.max() > 1 else []
        gridded = space.gridded(rows, features)
        labels = labels_of(space.dataset, rows, features)
        units = self.units.group if self.units else None
        # A baseline may rest on any feature, on all labels together, or on cases that recur.
        groupings = [
            labels.get(feature, levels.astype(np.int64)) for feature, levels in gridded.levels.items()
        ]
        groupings += [reduce(crossed, labels.values())] if len(labels) > 1 else []
        metric = space.objective.metric
        measures = list(measures_of(rows, metric, units, [*groupings, *self._recurring]))
        design = Design(rows, cases, units, labels, halves(gridded))
        return Judge(design, gridded, measures, Stakes(rows, is_ratio=metric.denominator is not None))


def _on_calendar(rows: ComparedRows, calendar: PeriodCalendar) -> tuple[ComparedRows, Integers]:
    """The rows, weighted as if both periods had the same days, and the slot of each."""
    weights, slots = np.ones(len(rows)), np.zeros(len(rows), np.int64)
    for period, in_period in enumerate((~rows.is_later, rows.is_later)):
        place = calendar.place(period, rows.tick[in_period])
        weights[in_period] = np.append(calendar.weights[period], calendar.weights[period].mean())[place]
        slots[in_period] = np.append(calendar.slots[period] + 1, 0)[place]
    return replace(rows, weight=rows.weight * weights), numbered(slots)
