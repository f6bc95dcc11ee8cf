"""The groupings in which the target clusters, and which of them are parents.

New data brings new parents, such as orders or patients, but the same values of a dimension, such as stores.
Counts cannot prove which a label is. They only decide whether it is learned from; a report gives both scores.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlmine.columns import shapes
from sqlmine.columns.class_counts import FEWEST_GROUPS, ClassCounts
from sqlmine.columns.clustering import FIXED, Clustering, RelatedRows
from sqlmine.columns.copies import WHOLE_ROWS
from sqlmine.columns.exact import exact_dependencies
from sqlmine.columns.grouping import Grouper, Grouping
from sqlmine.columns.profiling import Profile
from sqlmine.columns.proposals import PASSES
from sqlmine.columns.summaries import Summary
from sqlmine.source.tables import NEAR_KEY_SHARE

FEWEST_PARENTS = 5
MOST_CANDIDATES = 12
"""So many of the columns with the most values are examined, since each takes a scan."""
FEW_ROWS_EACH = 20
NEARLY_ALL = 0.9
"""A group decides the target or a column whose intraclass correlation is at least this."""
ABOUT_AS_MUCH = 0.7
COPIES_AGREE = 0.5
"""Equal rows are copies only if they share most of the target's variance."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column whose values may name groups of rows."""

    column: Summary
    counts: ClassCounts
    is_label: bool
    """If not, it is an amount, which only describes its group."""
    is_named: bool
    """Whether it is declared or named as an identifier."""

    @property
    def has_few_values(self) -> bool:
        """Whether it has so few groups that other columns may go with them by chance."""
        return self.counts.values < FEWEST_GROUPS

    @property
    def has_few_rows(self) -> bool:
        """Whether a value has so few rows that new ones are likely."""
        return self.counts.rows <= FEW_ROWS_EACH * self.counts.values


@dataclass
class GroupSearch:
    """Judges the groupings that columns name, and those that the passes propose."""

    profile: Profile
    grouper: Grouper
    varying: Sequence[Summary]
    """The columns whose correlation within groups is measured."""
    learned_from: Sequence[Summary]
    """Those of them that are the table's own or joined, are no keys, and are not left out by the user."""
    kept_labels: Collection[str]
    """The columns that the user calls categories."""
    parents: list[str] = field(default_factory=list)
    """The labels that name parents."""
    _new: list[Clustering] = field(default_factory=list)
    _known: list[Clustering] = field(default_factory=list)

    def examine_columns(self, candidates: Sequence[Candidate]) -> None:
        """Judge the columns that may name groups: labels before amounts, and the finest first."""
        exact = self._exact_attributes(candidates)
        proposed = [
            candidate
            for candidate in candidates
            if not candidate.has_few_values or exact[candidate.column.name]
        ]
        proposed.sort(key=lambda candidate: (not candidate.is_label, -candidate.counts.values))
        worth_a_scan = []
        for candidate in proposed:
            is_by_amounts = not (candidate.is_label or exact[candidate.column.name])
            grouping = replace(Grouping.of(candidate.column), is_by_amounts=is_by_amounts)
            clustering = Clustering.of(grouping, candidate.counts)
            if not clustering.is_significant and candidate.is_named and candidate.has_few_rows:
                self._add_parent(candidate)
            elif clustering.is_significant or (candidate.is_label and candidate.has_few_rows):
                worth_a_scan.append((candidate, clustering))
        for candidate, clustering in worth_a_scan[:MOST_CANDIDATES]:
            name = candidate.column.name
            if candidate.is_label or not any(other.fixes(name) for other in (*self._new, *self._known)):
                self._examine(candidate, self.with_columns(clustering), exact[name])

    def examine_label(self, column: Summary, counts: ClassCounts) -> None:
        """Judge a label that passed for a parent's trait, as the number of a branch's company can."""
        is_trait = any(parent.fixes(column.name) and parent.name != column.name for parent in self._new)
        is_judged = any(other.name == column.name for other in (*self._new, *self._known))
        clustering = Clustering.of(Grouping.of(column), counts)
        if is_trait and not is_judged and clustering.is_significant and counts.values >= FEWEST_GROUPS:
            clustering = self.with_columns(clustering)
            others = self._other_columns(column, clustering)
            self._known.append(_discounting_only(others, clustering, self.profile.columns, is_exact=False))

    def examine_passes(self) -> None:
        """Judge the groupings that no column names, unless a learned label names the very same."""
        if self.grouper.count:  # a row of a table of counts is different from all others by design
            columns = []
        else:
            columns = [column for column in self.learned_from if column.name not in self.kept_labels]
        groupings = [grouping for propose in PASSES for grouping in propose(self.profile, columns)]
        for clustering in map(Clustering.of, groupings, self.grouper.by_value(groupings)):
            # Equal rows agree on their class anyway, as far as the columns predict it.
            are_equal_rows = clustering.name == WHOLE_ROWS and not clustering.grouping.is_by_amounts
            may_be_coincidence = are_equal_rows and clustering.correlation < COPIES_AGREE
            if clustering.is_significant and clustering.groups >= FEWEST_GROUPS and not may_be_coincidence:
                clustering = self.with_columns(clustering)
                if not any(_are_alike(clustering, known) for known in self._known):
                    self._new.append(clustering)

    def related_rows(self) -> RelatedRows:
        """What was found. The folds keep the strongest grouping whole, and one that crosses it."""
        held_out = []
        if main := _strongest(self._new):
            crossing = _strongest([other for other in self._new if self._cross(main, other)])
            held_out = [main, crossing] if crossing else [main]
        nested = [clustering for clustering in self._new if clustering not in held_out]
        return RelatedRows(held_out, nested, self._known)

    def with_columns(self, clustering: Clustering) -> Clustering:
        """The clustering, with each column's intraclass correlation in the same groups."""
        columns = self.grouper.correlations(clustering.grouping, self.varying, clustering.cap)
        target = self.profile.target_profile
        correlation = target.correlation(clustering.correlation) if target else 0.0
        return replace(clustering, correlation=correlation, columns=columns)

    def _examine(self, candidate: Candidate, clustering: Clustering, exact: Collection[str]) -> None:
        """A parent shows two of three signs: it has few rows, fixes the target, or fixes several columns."""
        column = candidate.column
        others = self._other_columns(column, clustering)
        if candidate.has_few_values:
            attributes = [other for other in others if other.name in exact]
        else:
            attributes = [other for other in others if clustering.fixes(other.name)]
        fixes_target = clustering.is_significant and candidate.counts.capped.correlation >= NEARLY_ALL
        signs = [candidate.has_few_rows, fixes_target, len(attributes) > 1]
        is_parent = signs.count(True) >= 2
        if candidate.is_label and is_parent:
            self._add_parent(candidate)
        if not clustering.is_significant:
            return
        if candidate.is_label and column.name not in self.parents and column in self.learned_from:
            self._known.append(
                _discounting_only(others, clustering, self.profile.columns, is_exact=candidate.has_few_values)
            )
        elif is_parent or exact or any(map(shapes.has_many_numbers, attributes)):
            self._new.append(clustering)

    def _other_columns(self, column: Summary, clustering: Clustering) -> list[Summary]:
        """The columns that are learned from, without any that may only be another name for this one."""
        return [other for other in self.learned_from if not _may_be_another_name(other, column, clustering)]

    def _add_parent(self, candidate: Candidate) -> None:
        if candidate.column.name not in self.kept_labels:
            self.parents.append(candidate.column.name)

    def _exact_attributes(self, candidates: Sequence[Candidate]) -> Mapping[str, Collection[str]]:
        """For each column, the numbers that it determines, and that tell its groups apart in another order.

        Among few groups, columns go together closely for many reasons. Only this marks them as individuals.
        """
        columns = [candidate.column for candidate in candidates]
        dependencies = exact_dependencies(
            self.profile.snapshot, columns, self.profile.sample, accidents=False
        )
        return {
            column.name: [
                other.name
                for other in columns
                if other.type.is_number
                and not _is_numbering(other)
                and 2 * other.groups > column.groups
                and dependencies.determines(column.name, other.name)
                and (column.name, other.name) not in dependencies.monotone
            ]
            for column in columns
        }

    def _cross(self, first: Clustering, second: Clustering) -> bool:
        """Whether neither lies within the other, and some column would let a model know the second."""
        if len(first.grouping.reads) > 1 or len(second.grouping.reads) > 1:
            return False  # equal rows lie within any group that a column names
        if second.grouping.is_by_amounts:
            return (
                False  # a mere number, such as a flight's, is too weak a sign to halve the training rows for
            )
        first_name, second_name = (clustering.grouping.reads[0].name for clustering in (first, second))
        are_columns = first_name in first.columns and second_name in first.columns
        are_nested = first.fixes(second_name) or second.fixes(first_name)
        is_recognisable = any(
            second.fixes(column.name) and column.type.is_ordered and column.name not in self.parents
            for column in self.learned_from
        )
        return are_columns and not are_nested and is_recognisable


def _strongest(clusterings: Sequence[Clustering]) -> Clustering | None:
    """Of the clusterings that are about as strong as any, the first that is about as coarse as any.

    Rows without a value are not held together, so a column with gaps protects only part of the table.
    """
    strength = max((clustering.correlation * clustering.rows for clustering in clusterings), default=0)
    strong = [other for other in clusterings if other.correlation * other.rows >= ABOUT_AS_MUCH * strength]
    size = max((clustering.size for clustering in strong), default=0)
    return next((clustering for clustering in strong if clustering.size >= ABOUT_AS_MUCH * size), None)


def _is_numbering(column: Summary) -> bool:
    """Whether a column's numbers run on without gaps, and so measure nothing about their groups."""
    return shapes.is_whole(column) and column.groups < FEWEST_GROUPS and shapes.is_dense(column)


def _are_alike(unnamed: Clustering, named: Clustering) -> bool:
    """Whether two groupings are about the same. A label with far fewer values does not name the groups."""
    return unnamed.fixes(named.name) and 2 * named.groups >= unnamed.groups


def _may_be_another_name(other: Summary, column: Summary, clustering: Clustering) -> bool:
    fewer, more = sorted((other.groups, column.groups))
    is_label = other.type.is_text or shapes.has_label_name(other)
    return other is column or (is_label and fewer >= NEAR_KEY_SHARE * more and clustering.fixes(other.name))


def _discounting_only(
    others: Sequence[Summary], clustering: Clustering, names: Collection[str], *, is_exact: bool
) -> Clustering:
    """The clustering of a learned label. It discounts only the columns that it all but fixes.

    The label itself accounts for what any other column shares with its groups.
    """
    least = NEARLY_ALL if is_exact else FIXED
    excess = {other.name: (clustering.columns[other.name] - least) / (1 - least) for other in others}
    return replace(clustering, columns={name: max(excess.get(name, 0.0), 0.0) for name in names})
