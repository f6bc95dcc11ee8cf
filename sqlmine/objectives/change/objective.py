"""The objectives that compare a metric between sides: two periods, or the arms of an experiment."""

from dataclasses import dataclass, replace
from typing import Self

from sqlmine.base.values import ValueType
from sqlmine.columns.amounts import require_usable
from sqlmine.columns.cases import ProposedCases, propose_cases
from sqlmine.columns.profiling import Profile
from sqlmine.columns.roles import ColumnRoles
from sqlmine.columns.summaries import Summary
from sqlmine.columns.targets import TargetProfile
from sqlmine.columns.timelines import Timeline, timeline_of
from sqlmine.data.compared import compared_codes
from sqlmine.data.dataset import Encodings
from sqlmine.data.tally import LabelledRows
from sqlmine.objectives.change.factors import FactorColumns
from sqlmine.objectives.change.metrics import Aggregate, Metric
from sqlmine.objectives.objective import Objective
from sqlmine.source.sampling import Emphasis
from sqlmine.source.snapshot import Field, Snapshot

SAMPLE_SIZE = 0.6
"""A sample only has to find a few segments, so it is smaller than a tree's."""


@dataclass(frozen=True)
class Comparison(Objective):
    """A metric on several sides. The target is the side, and the metric's parts are summed within each."""

    metric: Metric
    group_by: str | None = None
    """The column whose values the user calls the cases."""
    sides: tuple[str, ...] = ()
    """The target's values."""

    def emphasis(self, population: Snapshot) -> Emphasis:
        """The far rows of a metric are weighted throughout, and get the share of a rare class."""
        return Emphasis(far_from=self.metric.parts_sql, size=SAMPLE_SIZE)

    def profiled(self, target: Summary, snapshot: Snapshot) -> tuple[Snapshot, TargetProfile]:
        return snapshot, TargetProfile(target)

    def settled(self, target: Summary, profile: TargetProfile | None) -> Self:
        return replace(self, sides=tuple(value.text for value in target.values))

    def cases(self, roles: ColumnRoles) -> list[ProposedCases]:
        """The groupings whose groups may be the cases."""
        return propose_cases(roles, self.group_by, self.metric.counted_columns)

    def timeline(self, profile: Profile) -> Timeline | None:
        """The timeline along which the sides are compared, if there is one."""
        return None

    def coded(self, roles: ColumnRoles, encodings: Encodings) -> Encodings:
        profile = roles.profile
        snapshot = profile.snapshot
        dialect = snapshot.engine.dialect
        numbers = []
        for aggregate in self.metric.aggregates:
            field = aggregate.field(snapshot)
            numbers.append(aggregate.sql(dialect, field.sql, field.type))
            if not aggregate.is_count and (extent := profile.columns[field.name].extent):
                require_usable(self.metric.text, *(end.position for end in extent))
        timeline = self.timeline(profile)
        unknown = dialect.cast("NULL", ValueType.DOUBLE)
        quantity = FactorColumns.of(profile, self.metric).quantity
        numbers.append(
            Aggregate(False, quantity.name).sql(dialect, quantity.sql, quantity.type) if quantity else unknown
        )
        numbers.append(timeline.tick(snapshot).sql if timeline else unknown)
        groupings = [cases.grouping for cases in self.cases(roles)]
        return replace(encodings, extra_codes=compared_codes(numbers, groupings, snapshot.rows))

    @property
    def labels(self) -> tuple[str, ...]:
        return self.sides

    def label(self, rows: LabelledRows) -> Field:
        return rows.target


class MetricChange(Comparison):
    """The change in a metric. The sides are the periods, 0 and 1."""

    def timeline(self, profile: Profile) -> Timeline | None:
        return timeline_of(profile)


class ArmEffect(Comparison):
    """The effect of each arm of an experiment on a metric. Arms run side by side, so time cancels out."""
