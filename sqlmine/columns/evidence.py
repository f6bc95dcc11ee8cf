"""What the counts say about the columns: which numbers are labels, which columns name parents, and which
rows vouch for each other. Declared keys and names decide only where the counts cannot.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlmine.base import naming
from sqlmine.base.values import ValueType
from sqlmine.columns import shapes
from sqlmine.columns.class_counts import FEWEST_GROUPS, ClassCounts
from sqlmine.columns.clustering import Clustering, RelatedRows, design_effect
from sqlmine.columns.grouping import Grouper, Grouping
from sqlmine.columns.parents import FEWEST_PARENTS, Candidate, GroupSearch
from sqlmine.columns.profiling import Profile
from sqlmine.columns.shapes import Shape
from sqlmine.columns.summaries import Summary
from sqlmine.columns.time_axes import TimeAxis, few_ranges
from sqlmine.columns.time_order import moves
from sqlmine.columns.time_search import TimeSearch
from sqlmine.source.tables import NEAR_KEY_SHARE

RANK_AUC = 0.7
"""Below this AUC, a sequence is taken to show a class that drifted."""
LIST_MARGIN = 0.05
"""A quantity becomes a label only if its single values explain this share of the variance beyond ranges."""


@dataclass(frozen=True)
class StatedRoles:
    """The columns that the user's options name."""

    nominal: Collection[str] = ()
    numeric: Collection[str] = ()
    group_by: Summary | None = None
    time: Summary | None = None
    set_aside: Collection[str] = ()
    """All that are not learned from by the user's wish."""


@dataclass(frozen=True)
class RoleEvidence:
    """What the counts show about the columns, from which their roles and the folds are decided."""

    shapes: Mapping[str, Shape]
    parents: Sequence[str] = ()
    """The labels that name parent rows."""
    lookups: Mapping[str, float] = field(default_factory=dict)
    """For parents and sequences, the AUC of looking the class up by the column."""
    related: RelatedRows = field(default_factory=RelatedRows)
    """The group that the user names, or else the groupings in which the target clusters."""
    time: TimeAxis | None = None
    """The axis that the option `time` names, or else one along which the target moves."""
    periods: Clustering | None = None
    """The target's clustering in periods of `time`."""
    null_indicators: Collection[str] = ()
    """The keys, memos and times as text that are learned from, but only as to whether they are NULL."""

    @property
    def clusterings(self) -> list[Clustering]:
        """All that makes rows vouch for each other: groups and periods."""
        return [*self.related.clusterings, *([self.periods] if self.periods else [])]


def weigh_evidence(profile: Profile, stated: StatedRoles) -> RoleEvidence:
    """Count the classes by each column, to find labels, keys, parents, groups and an order in time."""
    keys = profile.source.keys
    column_shapes = {name: shapes.shape_of(column, keys) for name, column in profile.columns.items()}
    if backtest := profile.extended.backtest:
        # A key or a memo is one still, though each cutoff repeats it.
        repeats = profile.snapshot.rows / (profile.columns[backtest.key].distinct or profile.snapshot.rows)
        for name in column_shapes.keys() - profile.extended.automatic:
            once = replace(profile.columns[name], present=math.ceil(profile.columns[name].present / repeats))
            column_shapes[name] = shapes.shape_of(once, keys)
    column_shapes |= dict.fromkeys(profile.mixed, Shape.ORDERED)
    return _EvidenceBuilder(profile, stated, column_shapes).evidence()


class _EvidenceBuilder:
    def __init__(self, profile: Profile, stated: StatedRoles, column_shapes: Mapping[str, Shape]) -> None:
        self._profile = profile
        self._stated = stated
        self._shapes = column_shapes
        weighting = profile.weighting
        count = weighting.column.field if weighting and weighting.are_counts else None
        self._grouper = Grouper(profile.snapshot, profile.classes, count)
        aside = {*profile.target_reads, *([weighting.column.name] if weighting else [])}
        self._columns = [column for column in profile.columns.values() if column.name not in aside]
        probes = profile.extended.probes.names if profile.extended.probes else ()
        self._varying = [
            column
            for column in self._columns
            if column_shapes[column.name] in (Shape.NOMINAL, Shape.ORDERED) and column.name not in probes
        ]
        self._underived = [
            column for column in self._varying if column.name not in profile.extended.automatic
        ]
        self._declared = {name for key in profile.source.keys.foreign for name in key.columns}

        counted = [column for column in self._columns if self._may_name_groups(column)]
        by_value = self._grouper.by_value([Grouping.of(column) for column in counted])
        self._by_value = dict(zip((column.name for column in counted), by_value, strict=True))
        self._axes = {axis.name: axis for axis in profile.times if aside.isdisjoint(axis.reads)}
        if stated.time and profile.classes and stated.time.type.is_ordered:
            self._axes[stated.time.name] = TimeAxis.stated(stated.time)
        dialect = profile.snapshot.engine.dialect
        steps = {name: steps for name, axis in self._axes.items() if (steps := axis.steps(dialect))}
        self._by_step = dict(zip(steps, self._grouper.by_step(list(steps.values())), strict=True))

    def evidence(self) -> RoleEvidence:
        keys = {column.name for column in self._columns if self._is_key(column)}
        learned_from = [
            column for column in self._underived if column.name not in {*keys, *self._stated.set_aside}
        ]
        search = GroupSearch(self._profile, self._grouper, self._varying, learned_from, self._stated.nominal)
        search.examine_columns(
            [self._candidate(name) for name in self._by_value if self._may_be_parent(name, keys)]
        )
        related = self._related_rows(search)
        labels = {column.name for column in self._underived if self._is_label(column, related.clusterings)}
        if related.held_out and not self._stated.group_by:
            for column in learned_from:
                if column.name in labels & self._by_value.keys():
                    search.examine_label(column, self._by_value[column.name])
            related = search.related_rows()
        labels |= {*search.parents, *(clustering.name for clustering in related.known)}
        null_indicators = self._null_indicators()
        column_shapes = {
            **self._shapes,
            **{name: Shape.NOMINAL for name in labels if self._shapes[name] is not Shape.CONTACT},
            **dict.fromkeys(keys, Shape.KEY),
            **dict.fromkeys(null_indicators, Shape.NOMINAL),
        }
        lookups = {name: self._by_value[name].auc for name in search.parents}
        lookups |= {
            name: self._by_step[name].blocks(FEWEST_GROUPS).auc for name in keys & self._by_step.keys()
        }
        time, periods = self._time(search)
        parents = [column.name for column in self._columns if column.name in search.parents]
        lookups = lookups if self._profile.classes else {}
        return RoleEvidence(column_shapes, parents, lookups, related, time, periods, null_indicators)

    def _null_indicators(self) -> list[str]:
        texts = (
            column
            for column in self._columns
            if column.type.is_text and column.name not in self._stated.nominal
        )
        with_nulls = [
            column
            for column in texts
            if column.missing
            and (self._shapes[column.name] in (Shape.KEY, Shape.MEMO) or shapes.is_time_as_text(column))
        ]
        if not self._profile.classes:
            return []
        by_nulls = self._grouper.by_step([Grouping.by_nulls(column) for column in with_nulls])
        return [column.name for column, counts in zip(with_nulls, by_nulls, strict=True) if counts.differs]

    def _may_name_groups(self, column: Summary) -> bool:
        name = column.name
        shape = self._shapes[name]
        if shape not in (Shape.NOMINAL, Shape.ORDERED, Shape.CONTACT) or name in self._profile.mixed:
            return False
        if name in self._profile.extended.automatic or column.distinct is None:
            return False
        if shapes.is_near_unique(column) or not (column.type.is_text or column.type.is_number):
            return False
        return column.distinct >= FEWEST_PARENTS or (column.type is ValueType.INTEGER and column.distinct > 2)

    def _may_be_parent(self, name: str, keys: Collection[str]) -> bool:
        """A time is none: its days and periods are groupings of their own."""
        is_time = any(name in axis.reads and axis.is_surely_time for axis in self._axes.values())
        return self._by_value[name].values >= FEWEST_PARENTS and name not in keys and not is_time

    def _candidate(self, name: str) -> Candidate:
        column, counts = self._profile.columns[name], self._by_value[name]
        is_contact = self._shapes[name] is Shape.CONTACT
        is_named = is_contact or name in self._declared or naming.names_identifier(name)
        may_be_numbered = column.type is ValueType.INTEGER and (
            shapes.is_dense(column) or shapes.has_label_name(column)
        )
        is_label = name in self._stated.nominal or (
            name not in self._stated.numeric
            and (
                not column.type.is_number
                or name in self._declared
                or (may_be_numbered and self._is_label(column, ()))
            )
        )
        return Candidate(column, counts, is_label, is_named and is_label)

    def _is_key(self, column: Summary) -> bool:
        """Whether whole numbers name their rows. Counts cannot tell a rank from a sorted row's number."""
        if self._shapes[column.name] is not Shape.ORDERED or column.name in self._profile.extended.automatic:
            return False
        steps = self._by_step.get(column.name)
        matters = steps is not None and steps.order_matters
        if not shapes.is_sequence(column):
            return shapes.is_near_unique(column) and shapes.has_label_name(column) and not matters
        if shapes.has_label_name(column) or naming.names_measure(column.name):
            return shapes.has_label_name(column)
        if steps is None or not matters or moves(steps, beyond_trend=True):
            return True
        # Rows are numbered without gaps. With them, a column that the class follows is a measurement.
        return shapes.is_dense(column) and self._is_row_number(column, steps)

    def _is_row_number(self, column: Summary, steps: ClassCounts) -> bool:
        """Whether a sequence only numbers the rows, though the class rate follows it as it would a rank."""
        area = steps.blocks(FEWEST_GROUPS).auc
        target = self._profile.target_profile
        if steps.separates_classes or area < RANK_AUC or (target and area >= target.sorted_auc):
            return True
        # Rows that were numbered after they were sorted have a column that follows the number.
        others = [other for other in self._underived if other is not column]
        ranges = few_ranges(self._profile.snapshot.engine.dialect, column)
        correlations = self._grouper.correlations(ranges, others, None) if ranges else {}
        return any(correlation >= NEAR_KEY_SHARE for correlation in correlations.values())

    def _is_label(self, column: Summary, clusterings: Sequence[Clustering]) -> bool:
        """Whether the column's values are categories, which have no order."""
        name = column.name
        if name in self._profile.mixed:
            return False
        if not column.type.is_ordered:
            return True
        if name in self._declared:
            return column.type.is_number
        if column.type is not ValueType.INTEGER:
            return False
        if (counts := self._by_value.get(name)) is None:
            return shapes.has_label_name(column) and not shapes.is_near_unique(column)
        is_named_measure = naming.names_measure(name) and not naming.names_class(name)
        if naming.names_part_of_date(name) == "year" or (
            is_named_measure and shapes.has_many_numbers(column)
        ):
            return False
        if shapes.is_integer_quantity(column) and counts.list_margin < LIST_MARGIN:
            return False
        # Where the target clusters, whatever is the same throughout a group only seems to matter.
        counts = counts.capped.scaled(1 / design_effect(clusterings, {name: 1}))
        return counts.names_groups or (shapes.has_label_name(column) and not counts.order_matters)

    def _related_rows(self, search: GroupSearch) -> RelatedRows:
        if self._profile.classes is None:
            return RelatedRows()
        if stated := self._stated.group_by:
            [counts] = self._grouper.by_value([Grouping.of(stated)])
            clustering = replace(Clustering.of(Grouping.of(stated), counts), groups=stated.groups)
            return RelatedRows([search.with_columns(clustering)])
        search.examine_passes()
        return search.related_rows()

    def _time(self, groups: GroupSearch) -> tuple[TimeAxis | None, Clustering | None]:
        """The axis that orders the rows in time, if any, and the target's clustering in its periods."""
        if self._profile.extended.backtest:  # its cutoffs are the order in time
            return None, None
        search = TimeSearch(groups, self._by_step)
        if stated := self._stated.time:
            axis: TimeAxis | None = TimeAxis.stated(stated)
        else:
            not_times = {*self._stated.numeric, *self._stated.nominal, *self._profile.extended.later}
            axes = (self._axes[name] for name in self._by_step)
            axis = search.first_of([axis for axis in axes if not_times.isdisjoint(axis.reads)])
        return axis, search.periods(axis) if axis else None
