"""The objective of explaining a change in a metric."""

from dataclasses import dataclass

from sqlmine.columns.roles import ColumnRoles
from sqlmine.columns.summaries import Summary
from sqlmine.columns.targets import TargetProfile
from sqlmine.data.dataset import Encodings
from sqlmine.data.tally import LabelledRows
from sqlmine.objectives.change.metrics import Metric
from sqlmine.objectives.change.moments import with_metric
from sqlmine.objectives.objective import Objective
from sqlmine.source.sampling import Emphasis
from sqlmine.source.snapshot import Field, Snapshot

PERIODS = ("0", "1")
"""The target's values before and after."""


@dataclass(frozen=True)
class MetricChange(Objective):
    """The change in a metric. The target is the period, and the metric's parts are summed within each."""

    metric: Metric

    def emphasis(self, population: Snapshot) -> Emphasis:
        """The far rows of a metric are weighted throughout, and get the share of a rare class."""
        return Emphasis(far_from=self.metric.parts_sql)

    def profiled(self, target: Summary, snapshot: Snapshot) -> tuple[Snapshot, TargetProfile]:
        return snapshot, TargetProfile(target)

    def coded(self, roles: ColumnRoles, encodings: Encodings) -> Encodings:
        return with_metric(roles, encodings, self.metric)

    @property
    def labels(self) -> tuple[str, ...]:
        return PERIODS

    def label(self, rows: LabelledRows) -> Field:
        return rows.target
