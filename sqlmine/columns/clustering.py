"""Whether the target clusters: whether the rows of one parent, or of one day, tend to share their class."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sqlmine.base import naming
from sqlmine.base.values import ValueType
from sqlmine.columns.class_counts import FEWEST_GROUPS, ClassCounts
from sqlmine.columns.grouping import Grouping
from sqlmine.columns.summaries import Summary
from sqlmine.engines.steps import Steps
from sqlmine.source.snapshot import Field, Snapshot
from sqlmine.source.tables import NEAR_KEY_SHARE
from sqlmine.source.withholding import KEY_SEPARATORS, LONGEST_KEY_SUFFIX

LEAST_EXTRA_VARIANCE = 0.2
"""Clustering matters once it inflates the variance of a class's rate by this share."""
ABOUT_AS_STRONG = 0.8
CALENDAR = {"year": 10_000, "month": 100, "day": 1}
DAY_SECONDS = 86_400
KEY_PREFIX = re.compile(rf"(.+)[{KEY_SEPARATORS}][^{KEY_SEPARATORS}@]{{1,{LONGEST_KEY_SUFFIX}}}")
WHOLE_ROWS = "repeated rows"
COPIED_SHARE = 0.05
"""Rows are taken to repeat once this share of them are copies."""
FEW_ALONE = 0.1
"""Rows of categories alone are copies only if at most this share of them have no equal."""
MOST_ROWS_SEARCHED = 100_000
"""For copies among near-unique columns. In a larger table no leaf is as small as a set of copies."""
COLUMNS_COMPARED = 30
TIMES_CHANCE = 3
"""Equal rows are copies, not coincidences, if they are this many times as common as by chance."""


@dataclass(frozen=True)
class Clustering:
    """How strongly the rows of one group share their class."""

    grouping: Grouping
    groups: int
    size: float
    """The mean size of a group, weighted by its rows."""
    correlation: float
    """The target's intraclass correlation."""
    rows: float = 0.0
    """The rows that have a group."""
    cap: float | None = None
    """An oversized group counts as this many rows, here and wherever evidence is weighed."""
    is_significant: bool = True
    columns: Mapping[str, float] = field(default_factory=dict, compare=False)
    """The intraclass correlation of each column."""

    @classmethod
    def of(cls, grouping: Grouping, counts: ClassCounts) -> "Clustering":
        """Measure the clustering in a grouping from the classes of its groups."""
        capped = counts.capped
        size = capped.mean_size
        extra_variance = capped.correlation * (size - 1)
        matters = counts.values >= FEWEST_GROUPS and extra_variance >= LEAST_EXTRA_VARIANCE
        is_significant = matters and capped.values_matter
        return cls(grouping, counts.values, size, capped.correlation, counts.rows, counts.cap, is_significant)

    def design_effect(self, reliance: Mapping[str, float] | None = None) -> float:
        """How many rows say as much as one independent row, about a rate or about some columns' effect.

        `reliance` weighs the columns. This is Moulton's factor: what varies within groups is not discounted.
        """
        between_groups = 1.0
        if reliance and (total := sum(reliance.values())):
            between_groups = sum(
                share * self.columns.get(name, 1.0) / total for name, share in reliance.items()
            )
        return 1 + (self.size - 1) * self.correlation * between_groups


def strongest(clusterings: Sequence[Clustering]) -> Clustering | None:
    """Of the clusterings that are about as strong as any, the first that is about as coarse as any.

    Rows without a value are not held together, so a column with gaps protects only part of the table.
    """
    significant = [clustering for clustering in clusterings if clustering.is_significant]
    strength = max((clustering.correlation * clustering.rows for clustering in significant), default=0)
    strong = [
        clustering
        for clustering in significant
        if clustering.correlation * clustering.rows >= ABOUT_AS_STRONG * strength
    ]
    size = max((clustering.size for clustering in strong), default=0)
    return next((clustering for clustering in strong if clustering.size >= ABOUT_AS_STRONG * size), None)


def day_groupings(snapshot: Snapshot, columns: Sequence[Summary]) -> Iterator[Grouping]:
    """The ways to tell a row's day: from month and day as numbers, or from any date column."""
    dialect = snapshot.engine.dialect
    parts = {
        " ".join(naming.words(column.name)): column for column in columns if column.type is ValueType.INTEGER
    }
    if {"month", "day"} <= set(parts):
        used = [(parts[word], weight) for word, weight in CALENDAR.items() if word in parts]
        terms = (f"{dialect.cast(part.field.sql, ValueType.DOUBLE)} * {weight}" for part, weight in used)
        day = Field(" and ".join(part.name for part, _ in used[-2:]), ValueType.DOUBLE, " + ".join(terms))
        days = min(math.prod(part.groups for part, _ in used), snapshot.rows)
        yield Grouping(day, tuple(part.field for part, _ in used), days)
    for column in columns:
        if column.type.is_moment and column.extent:
            name = column.name if column.type is ValueType.DATE else f"day of {column.name}"
            span = (column.extent[1].position - column.extent[0].position) / DAY_SECONDS
            # A date such as 9999-12-31 stretches the span, but hardly adds days.
            days = int(min(column.groups, 100 * 365, span + 1))
            yield Grouping(Field(name, ValueType.DATE, dialect.day(column.field.sql)), (column.field,), days)


def prefix_groupings(keys: Sequence[Summary]) -> Iterator[Grouping]:
    """The part of a composite key such as `10248-2` that names the parent, if it always has one length."""
    for column in keys:
        matches = (KEY_PREFIX.fullmatch(value.text) for value in column.values)
        [(length, count)] = Counter(len(match[1]) if match else 0 for match in matches).most_common(1)
        if length and count >= NEAR_KEY_SHARE * len(column.values):
            prefix = Field(f"start of {column.name}", column.type, f"SUBSTR({column.field.sql}, 1, {length})")
            yield Grouping(prefix, (column.field,), column.groups // FEWEST_GROUPS)


def repeated_rows(snapshot: Snapshot, columns: Sequence[Summary]) -> Iterator[Grouping]:
    """Rows that agree on these columns, if there are more of them than few combinations explain.

    Copies may differ in a near-unique column, such as an amount or the time of an import. So the columns are
    also tried without those.
    """
    most_groups = (1 - COPIED_SHARE) * snapshot.rows
    is_small = snapshot.rows <= MOST_ROWS_SEARCHED
    repeating = [
        column for column in columns if column.distinct is not None and column.distinct <= most_groups
    ]
    may_all_repeat = all(column.distinct is None for column in columns if column not in repeating)
    column_sets = []
    if len(repeating) == len(columns) or (is_small and may_all_repeat):
        column_sets.append(columns)
    if is_small and len(repeating) < len(columns):
        column_sets.append(repeating)
    for compared in column_sets:
        finest = sorted(compared, key=lambda column: -column.groups)[:COLUMNS_COMPARED]
        groups = _groups_of_copies(snapshot, finest) if len(finest) > 1 else None
        if groups and groups <= most_groups:
            fields = tuple(column.field for column in finest)
            dialect = snapshot.engine.dialect
            typed = [(column.field.sql, column.type) for column in finest]
            # Only a rank is the same on every engine.
            can_rank = snapshot.rows <= dialect.one_partition_rows
            code = dialect.rank(typed).sql if can_rank else dialect.distinct_code(typed)
            yield Grouping(Field(WHOLE_ROWS, ValueType.INTEGER, code), fields, groups)


def _groups_of_copies(snapshot: Snapshot, columns: Sequence[Summary]) -> int | None:
    """The number of different rows; None if the equal ones may be coincidences."""
    by_chance = pairs_by_chance(snapshot.rows, columns)
    if TIMES_CHANCE * by_chance > snapshot.rows**2 / (2 * FEWEST_GROUPS):
        return None
    groups, pairs, alone = equal_rows(snapshot, columns)
    # Categories that go together repeat often too, as the traits of animals do, but leave many rows alone.
    are_categories = all(column.groups < FEWEST_GROUPS for column in columns)
    may_go_together = are_categories and alone > FEW_ALONE * snapshot.rows
    return None if may_go_together or pairs < TIMES_CHANCE * by_chance else groups


def equal_rows(snapshot: Snapshot, columns: Sequence[Summary]) -> tuple[int, float, int]:
    """Count the different rows, the pairs of equal rows and the rows without an equal, in these columns."""
    fields = [column.field for column in columns]
    size = snapshot.engine.dialect.cast("COUNT(*)", ValueType.DOUBLE)
    steps = Steps()
    sizes = steps.add(
        "equal_rows",
        f"SELECT {size} AS n",
        f"FROM {snapshot.over(*fields)}",
        f"GROUP BY {', '.join(field.sql for field in fields)}",
    )
    groups, pairs, alone = snapshot.engine.row(
        steps.query(
            "SELECT COUNT(*), SUM(n * (n - 1)) / 2, COUNT(CASE WHEN n = 1 THEN 1 END)", f"FROM {sizes}"
        )
    )
    return int(groups), float(pairs), int(alone)


def pairs_by_chance(rows: int, columns: Sequence[Summary]) -> float:
    """The pairs of equal rows that independent columns would give."""
    return rows * (rows - 1) / 2 * math.prod(column.agreement for column in columns)
