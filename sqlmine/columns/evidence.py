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
from sqlmine.columns.clustering import (
    WHOLE_ROWS,
    Clustering,
    day_groupings,
    prefix_groupings,
    repeated_rows,
    strongest,
)
from sqlmine.columns.grouping import Grouper, Grouping
from sqlmine.columns.near_copies import near_copies
from sqlmine.columns.parents import FIXED, find_parents
from sqlmine.columns.profiling import Profile
from sqlmine.columns.shapes import Shape
from sqlmine.columns.summaries import Summary
from sqlmine.columns.time_order import axis_of, coarser, period_clustering, wanders

REPEATED_SHARE = 0.2
"""A column may name groups if this share of its rows repeat a value."""
COPIES_AGREE = 0.6
"""Equal rows are copies only if the target's correlation among them is at least this."""
WIDE_MARGIN = 0.05
"""A measure is taken as labels only if single values explain this much more of the variance than ranges."""
LOOKUP_BLOCKS = 20
"""A sequence is scored by the classes in this many of its ranges."""
RANK_AUC = 0.7
"""Below this AUC, a first column's sequence is taken to show a class that drifted. Not tuned."""
SORTED_CORRELATION = 0.9
"""A sorted column has this intraclass correlation in a sequence's ranges: it may vary in two of the 20."""
WANDERING_COLUMNS = 2
"""A row's number stands for time if this many measurements wander along it, as the target does."""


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
    clustering: Clustering | None = None
    """By the group that the user names, or else by the parent or day in which the target clusters most."""
    time: Summary | None = None
    """The column that the option `time` names, or else one along which the target wanders."""
    periods: Clustering | None = None
    """The target's clustering in periods of `time`."""
    null_indicators: Collection[str] = ()
    """The keys, memos and times as text that are learned from, but only as to whether they are NULL."""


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
        self._varying = [
            column for column in self._columns if column_shapes[column.name] in (Shape.NOMINAL, Shape.ORDERED)
        ]
        self._underived = [
            column for column in self._varying if column.name not in profile.extended.automatic
        ]
        self._declared = {name for key in profile.source.keys.foreign for name in key.columns}

        counted = [column for column in self._columns if self._may_name_groups(column)]
        by_value = self._grouper.by_value([Grouping.of(column) for column in counted])
        self._by_value = dict(zip((column.name for column in counted), by_value, strict=True))
        dialect = profile.snapshot.engine.dialect
        axes = {column.name: axis_of(dialect, column) for column in self._columns if self._is_axis(column)}
        self._axes = {name: axis for name, axis in axes.items() if axis and profile.classes}
        self._by_step = dict(zip(self._axes, self._grouper.by_step(list(self._axes.values())), strict=True))

    def evidence(self) -> RoleEvidence:
        keys = {column.name for column in self._columns if self._is_key(column)}
        described = [column for column in self._underived if column.name not in keys]
        parents = self._parents(described)
        clustering = self._clustering(parents, described)
        # Where the target clusters, whatever is the same throughout a group only seems to matter.
        labels = {
            column.name
            for column in self._underived
            if self._is_label(column, clustering, column.name in parents)
        }
        column_shapes = {
            **self._shapes,
            **dict.fromkeys(labels, Shape.NOMINAL),
            **dict.fromkeys(keys, Shape.KEY),
        }
        named = [name for name in parents if column_shapes[name] is not Shape.ORDERED]
        lookups = {name: self._by_value[name].auc for name in named if name in self._by_value}
        lookups |= {
            name: self._by_step[name].blocks(LOOKUP_BLOCKS).auc for name in keys & self._by_step.keys()
        }
        null_indicators = self._null_indicators()
        time, periods = self._time(keys)
        column_shapes |= dict.fromkeys(null_indicators, Shape.NOMINAL)
        return RoleEvidence(
            column_shapes,
            named,
            lookups if self._profile.classes else {},
            clustering,
            time,
            periods,
            null_indicators,
        )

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
        repeats = column.distinct <= (1 - REPEATED_SHARE) * column.present
        if column.distinct >= FEWEST_GROUPS and (column.type.is_text or column.type.is_number):
            return repeats
        return repeats and column.type is ValueType.INTEGER and column.distinct > 2

    def _is_axis(self, column: Summary) -> bool:
        is_date = shapes.is_time(column) and not naming.names_birth(column.name)
        is_number = shapes.is_sequence(column) or (
            shapes.is_near_unique(column) and self._has_label_name(column)
        )
        return column is self._stated.time or is_date or is_number

    def _has_label_name(self, column: Summary) -> bool:
        named = naming.names_identifier(column.name) or naming.names_code(column.name)
        return named and shapes.is_whole(column)

    def _is_key(self, column: Summary) -> bool:
        """Whether whole numbers name their rows. Counts cannot tell a rank from a sorted row's number."""
        if self._shapes[column.name] is not Shape.ORDERED or column.name in self._profile.extended.automatic:
            return False
        steps = self._by_step.get(column.name)
        matters = steps is not None and steps.order_matters
        if not shapes.is_sequence(column):
            return shapes.is_near_unique(column) and self._has_label_name(column) and not matters
        if self._has_label_name(column) or naming.names_measure(column.name):
            return self._has_label_name(column)
        if steps is None or not matters or wanders(steps):
            return True
        # Rows are numbered without gaps. With them, a column that the class follows is a measurement.
        return shapes.is_dense(column) and self._is_row_number(column, steps)

    def _is_row_number(self, column: Summary, steps: ClassCounts) -> bool:
        """Whether a sequence only numbers the rows, though the class rate follows it as it would a rank."""
        area = steps.blocks(LOOKUP_BLOCKS).auc
        target = self._profile.target_profile
        if steps.separates_classes or (target and area >= target.sorted_auc):
            return True
        if column.name != self._profile.source.names[0]:
            return False
        # A table mostly begins with its row number, so a rank there must predict well, and by itself.
        if area < RANK_AUC:
            return True
        others = [other for other in self._underived if other is not column]
        ranges = coarser(self._profile.snapshot.engine.dialect, self._axes[column.name], LOOKUP_BLOCKS)
        correlations = self._grouper.correlations(ranges, others, None)
        return any(correlation >= SORTED_CORRELATION for correlation in correlations.values())

    def _is_label(self, column: Summary, clustering: Clustering | None, is_parent: bool = False) -> bool:
        """Whether the column's values are categories, which have no order."""
        if column.name in self._profile.mixed or not column.type.is_ordered:
            return column.name not in self._profile.mixed
        if column.type is not ValueType.INTEGER or column.name in self._declared:
            return column.name in self._declared and column.type.is_number
        if (counts := self._by_value.get(column.name)) is None:
            return self._has_label_name(column) and not shapes.is_near_unique(column)
        if is_parent and counts.names_groups and (shapes.is_dense(column) or self._has_label_name(column)):
            return True
        if not is_parent and shapes.is_integer_quantity(column) and counts.list_margin < WIDE_MARGIN:
            return False
        counts = counts.capped.scaled(1 / clustering.design_effect({column.name: 1}) if clustering else 1)
        return counts.names_groups or (self._has_label_name(column) and not counts.order_matters)

    def _parents(self, described: Sequence[Summary]) -> list[str]:
        """The columns that name parents, in the order in which to group the folds: labels before amounts."""
        contacts = [column.name for column in self._columns if self._shapes[column.name] is Shape.CONTACT]
        candidates = {
            column.name: counts
            for column in described
            if (counts := self._by_value.get(column.name)) and counts.values >= FEWEST_GROUPS
            if self._is_label(column, None) or counts.capped.names_groups
        }
        amounts = {name for name in candidates if self._looks_like_an_amount(self._profile.columns[name])}
        unjoined = self._profile.extended.original.names
        named = {name for name in candidates if name in self._declared or naming.names_identifier(name)}
        parents = find_parents(self._grouper, described, unjoined, candidates, amounts, named)
        parents = sorted([*parents, *contacts], key=lambda name: (name in amounts, name in contacts))
        return [name for name in parents if name not in self._stated.nominal]

    def _looks_like_an_amount(self, column: Summary) -> bool:
        if not column.type.is_number or column.name in self._declared or self._has_label_name(column):
            return False
        return column.type is not ValueType.INTEGER or not shapes.is_dense(column)

    def _clustering(self, parents: Sequence[str], described: Sequence[Summary]) -> Clustering | None:
        profile = self._profile
        stated = self._stated.group_by
        if profile.classes is None:
            return None
        if stated:
            [counts] = self._grouper.by_value([Grouping.of(stated)])
            return self._with_columns(
                replace(Clustering.of(Grouping.of(stated), counts), groups=stated.groups)
            )
        named = (name for name in parents if name in self._by_value)
        clusterings = [
            Clustering.of(Grouping.of(profile.columns[name]), self._by_value[name]) for name in named
        ]
        keys = [
            column
            for column in self._columns
            if self._shapes[column.name] is Shape.KEY and column.type.is_text
        ]
        learned_from = [column for column in described if column.name not in self._stated.set_aside]
        clusterings += self._copies(learned_from)
        groupings = [*prefix_groupings(keys), *day_groupings(profile.snapshot, self._columns)]
        clusterings += self._measured(groupings)
        chosen = strongest(clusterings)
        return chosen and self._with_columns(chosen)

    def _copies(self, columns: Sequence[Summary]) -> list[Clustering]:
        """Of the groupings of equal or nearly equal rows, the one with the largest design effect."""
        if self._grouper.count:
            return []
        snapshot = self._profile.snapshot
        not_nominal = [column for column in columns if column.name not in self._stated.nominal]
        near = near_copies(snapshot, not_nominal)
        groupings = [
            *repeated_rows(snapshot, columns),
            *(grouping for grouping in near if not self._is_named(grouping, columns)),
        ]
        significant = [clustering for clustering in self._measured(groupings) if clustering.is_significant]
        agreeing = (
            clustering
            for clustering in significant
            if clustering.grouping.name != WHOLE_ROWS or clustering.correlation >= COPIES_AGREE
        )
        return sorted(agreeing, key=Clustering.design_effect)[-1:]

    def _is_named(self, grouping: Grouping, columns: Sequence[Summary]) -> bool:
        """Whether a label names the groups. It was then judged a parent or a dimension in its own right."""
        labels = [
            column
            for column in columns
            if column.name in self._by_value and column.field not in grouping.reads
        ]
        # A column with far fewer values is constant within the groups without naming them.
        as_fine = [label for label in labels if 2 * label.groups >= grouping.most_values]
        return any(share >= FIXED for share in self._grouper.correlations(grouping, as_fine, None).values())

    def _measured(self, groupings: Sequence[Grouping]) -> list[Clustering]:
        return list(map(Clustering.of, groupings, self._grouper.by_value(groupings)))

    def _time(self, keys: Collection[str]) -> tuple[Summary | None, Clustering | None]:
        """The column that orders the rows in time, if any, and the target's clustering in its periods."""
        if self._profile.extended.backtest:  # its cutoffs are the order in time
            return None, None
        columns = self._profile.columns
        stated = self._stated.time
        unknown = {*self._stated.numeric, *self._profile.extended.later}
        dates = [name for name in self._axes if shapes.is_time(columns[name])]
        names = [*dates, *(name for name in self._axes if name in keys)]
        candidates = [stated.name] if stated else [name for name in names if name not in unknown]
        for name in candidates:
            steps = self._by_step.get(name)
            if steps is None or not (stated or (wanders(steps) and not steps.separates_classes)):
                continue
            periods = period_clustering(self._axes[name], steps)
            periods = periods and self._with_columns(periods)
            if stated or (periods and (name in dates or self._measurements_wander(periods, keys))):
                return columns[name], periods
        return stated, None

    def _measurements_wander(self, periods: Clustering, keys: Collection[str]) -> bool:
        measured = (
            column for column in self._underived if column.type.is_number and column.groups >= FEWEST_GROUPS
        )
        wandering = [
            column
            for column in measured
            if column.name not in keys and periods.columns[column.name] >= FIXED / 2
        ]
        return len(wandering) >= WANDERING_COLUMNS

    def _with_columns(self, clustering: Clustering) -> Clustering:
        """The clustering, with each column's intraclass correlation in the same groups."""
        columns = self._grouper.correlations(clustering.grouping, self._varying, clustering.cap)
        if target := self._profile.target_profile:
            clustering = replace(clustering, correlation=target.correlation(clustering.correlation))
        return replace(clustering, columns=columns)
