"""Row weights as integers, so that their sums are exact in any order and on any engine."""

from dataclasses import dataclass

from sqlmine.engines import Dialect
from sqlmine.errors import SqlmineError
from sqlmine.profile.summaries import Summary
from sqlmine.source.snapshot import Field, Snapshot

HEAVIEST = 2**24
"""No row has a larger integer weight."""


@dataclass(frozen=True)
class Weights:
    field: Field
    scale: float
    """Turns the column's values into integer weights."""
    unit: float
    """How many rows an integer weight of 1 counts as."""

    def sql(self, dialect: Dialect) -> str:
        position = dialect.position(self.field.sql, self.field.type)
        return dialect.floor(f"{position} * {dialect.double(self.scale)} + {dialect.double(0.5)}")


def read_weights(snapshot: Snapshot, column: Summary) -> Weights:
    """Whole weights count as so many rows. Fractional ones are relative, and average one row."""
    if not column.type.is_number or column.extent is None:
        raise SqlmineError(f"The weight column {column.name} must hold numbers.")
    lightest, heaviest = (end.position for end in column.extent)
    if column.missing or lightest < 0 or not 0 < heaviest < float("inf"):
        raise SqlmineError(
            f"The weights in {column.name} must be present, finite, not negative and not all zero. "
            "Mend them in a SELECT, with COALESCE or WHERE."
        )
    dialect = snapshot.engine.dialect
    scaled = Weights(column.field, HEAVIEST / heaviest, 1.0)
    position = dialect.position(column.field.sql, column.type)
    fractions, units = snapshot.engine.row(
        f"SELECT COUNT(CASE WHEN {position} <> {dialect.floor(position)} THEN 1 END),"
        f" SUM({scaled.sql(dialect)}) FROM {snapshot.over(column.field)}"
    )
    if fractions:
        return Weights(column.field, scaled.scale, snapshot.rows / int(units))
    scale = min(1.0, scaled.scale)
    return Weights(column.field, scale, 1 / scale)
