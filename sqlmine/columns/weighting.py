"""What a weight column says: how many rows each row stands for, or how a sample was drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message, flag
from sqlmine.base.options import WEIGHT_KINDS
from sqlmine.columns.copies import count_equal_rows, pairs_by_chance
from sqlmine.columns.summaries import Summary
from sqlmine.source.snapshot import Snapshot

COUNT, SAMPLING = WEIGHT_KINDS
PAIRS_MISSED = 5
"""No two rows are equal, though chance would give this many equal pairs: so the table was grouped."""


@dataclass(frozen=True)
class Weighting:
    """A weight column, and how it is read: as counts of rows or as sampling weights."""

    column: Summary
    kind: str
    total: float
    design_effect: float
    """Kish's for sampling weights: how many rows say as much as one row of an unweighted sample."""
    note: str

    @property
    def are_counts(self) -> bool:
        """Whether each weight says how many rows its row stands for."""
        return self.kind == COUNT


def read_weighting(
    snapshot: Snapshot, column: Summary, kind: str | None, others: Sequence[Summary]
) -> Weighting:
    """Check a weight column, and unless `kind` is given, decide whether it counts rows.

    `others` are the columns that describe a row, the target among them.
    """
    if not column.type.is_number or column.extent is None:
        raise SqlmineError(f"The weight column {column.name} must hold numbers.")
    lightest, heaviest = (end.position for end in column.extent)
    if column.missing or lightest < 0 or not 0 < heaviest < math.inf:
        raise invalid_weights(column.name)
    dialect = snapshot.engine.dialect
    weight = dialect.position(column.field.sql, column.type)
    relative = f"({weight} / {dialect.double(heaviest)})"
    fractions, total, squares = snapshot.engine.row(
        f"SELECT COUNT(CASE WHEN {weight} <> {dialect.floor(weight)} THEN 1 END), SUM({relative}),"
        f" SUM({relative} * {relative}) FROM {snapshot.over(column.field)}"
    )
    if kind == COUNT and fractions:
        raise SqlmineError(
            Message(
                "{column} has fractions, so it counts no rows. Give {option.weight_kind} sampling.",
                column=column.name,
            )
        )
    if kind == COUNT or (kind is None and not fractions and _is_grouped(snapshot, others)):
        rows = round(total * heaviest)
        note = f"{column.name} is read as a count of rows, {rows:,} in all."
        advice = f" If it is a survey weight, add {flag('weight_kind')} sampling." if kind is None else ""
        return Weighting(column, COUNT, rows, 1.0, note + advice)
    effective = total**2 / squares
    note = (
        f"{column.name} is read as a sampling weight, so the rows are worth {effective:,.0f} unweighted ones."
    )
    advice = f" If it counts rows, add {flag('weight_kind')} count." if kind is None and not fractions else ""
    return Weighting(column, SAMPLING, snapshot.rows, round(snapshot.rows / effective, 6), note + advice)


def invalid_weights(name: str) -> SqlmineError:
    """The error for weights that are missing, infinite, negative or all zero."""
    return SqlmineError(
        f"The weights in {name} must be present, finite, not negative and not all zero. "
        "Mend them in a SELECT, with COALESCE or WHERE."
    )


def _is_grouped(snapshot: Snapshot, columns: Sequence[Summary]) -> bool:
    """Whether the table has one row for each combination, as GROUP BY leaves it."""
    is_full = snapshot.rows >= math.prod(column.groups for column in columns)
    is_dense = is_full or pairs_by_chance(snapshot.rows, columns) >= PAIRS_MISSED
    if not is_dense:
        return False
    different_rows, _, _ = count_equal_rows(snapshot, columns)
    return different_rows == snapshot.rows
