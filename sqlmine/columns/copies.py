"""Rows that are equal, more often than few combinations explain."""

import math
from collections.abc import Sequence

from sqlmine.base.values import ValueType
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.grouping import Grouping
from sqlmine.columns.summaries import Summary
from sqlmine.engines.steps import Steps
from sqlmine.source.snapshot import Field, Snapshot
from sqlmine.source.tables import NEAR_KEY_SHARE

WHOLE_ROWS = "repeated rows"
COLUMNS_COMPARED = 30
TIMES_CHANCE = 3
"""Equal rows are copies, not coincidences, if they are this many times as common as by chance."""


def equal_in(
    snapshot: Snapshot, columns: Sequence[Summary], *, is_by_amounts: bool = False
) -> list[Grouping]:
    """The grouping of the rows that agree on two or more columns, unless those may be coincidences."""
    finest = sorted(columns, key=lambda column: -column.groups)[:COLUMNS_COMPARED]
    groups = _groups_of_copies(snapshot, finest) if len(finest) > 1 else None
    if groups is None:
        return []
    dialect = snapshot.engine.dialect
    typed = [(column.field.sql, column.type) for column in finest]
    # Only a rank is the same on every engine.
    can_rank = snapshot.rows <= dialect.one_partition_rows
    code = dialect.rank(typed).sql if can_rank else dialect.distinct_code(typed)
    reads = tuple(column.field for column in finest)
    return [Grouping(Field(WHOLE_ROWS, ValueType.INTEGER, code), reads, groups, is_by_amounts)]


def _groups_of_copies(snapshot: Snapshot, columns: Sequence[Summary]) -> int | None:
    """The number of different rows; None if the equal ones may be coincidences."""
    by_chance = pairs_by_chance(snapshot.rows, columns)
    if TIMES_CHANCE * by_chance > snapshot.rows**2 / (2 * FEWEST_GROUPS):
        return None
    groups, pairs, alone = count_equal_rows(snapshot, columns)
    # Categories that go together repeat often too, as the traits of animals do, but leave many rows alone.
    are_categories = all(column.groups < FEWEST_GROUPS for column in columns)
    may_go_together = are_categories and snapshot.rows - alone < NEAR_KEY_SHARE * snapshot.rows
    return None if may_go_together or pairs <= TIMES_CHANCE * by_chance else groups


def count_equal_rows(snapshot: Snapshot, columns: Sequence[Summary]) -> tuple[int, float, int]:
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
