"""Row weights, as integers: their sums are then exact in any order and on any engine."""

from dataclasses import dataclass

from sqlmine.engines import Dialect
from sqlmine.errors import SqlmineError
from sqlmine.table.snapshot import Field, Snapshot
from sqlmine.table.summary import Summary

UNITS_OF_HEAVIEST = 2**24


@dataclass(frozen=True)
class Weights:
    field: Field
    scale: float
    """Units per 1 of the column."""
    unit: float
    """How many rows one unit counts as."""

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
    scaled = Weights(column.field, UNITS_OF_HEAVIEST / heaviest, 1.0)
    position = dialect.position(column.field.sql, column.type)
    fractions, units = snapshot.engine.row(
        f"SELECT COUNT(CASE WHEN {position} <> {dialect.floor(position)} THEN 1 END),"
        f" SUM({scaled.sql(dialect)}) FROM {snapshot.over(column.field)}"
    )
    if fractions:
        return Weights(column.field, scaled.scale, snapshot.rows / int(units))
    scale = min(1.0, scaled.scale)
    return Weights(column.field, scale, 1 / scale)
