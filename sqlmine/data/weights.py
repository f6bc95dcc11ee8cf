"""Row weights as integers, so that their sums are exact in any order and on any engine."""

from dataclasses import dataclass

from sqlmine.columns.weighting import Weighting
from sqlmine.engines import Dialect
from sqlmine.source.snapshot import Field, Snapshot

HEAVIEST = 2**24
"""No row has a larger integer weight."""
MOST_PIECES = 100
PIECES_IN_ALL = 1_000_000
"""So that folds can split a count, it is cut into up to MOST_PIECES, and fewer if the rows are many."""


@dataclass(frozen=True)
class Weights:
    """How a field's values become the integer weights of the rows."""

    field: Field
    scale: float
    """Turns the column's values into integer weights."""
    unit: float
    """How many rows an integer weight of 1 counts as."""
    total: float = 0.0
    """About the sum of the integer weights."""
    are_counts: bool = False

    def sql(self, dialect: Dialect) -> str:
        """SQL for the integer weight of a row of the snapshot."""
        position = dialect.position(self.field.sql, self.field.type)
        return dialect.floor(f"{position} * {dialect.double(self.scale)} + {dialect.double(0.5)}")


def integer_weights(snapshot: Snapshot, weighting: Weighting, heaviest: int = HEAVIEST) -> Weights:
    """Scale a column of weights to integers, none above `heaviest`.

    A count stands for so many rows. Sampling weights are relative, and average one row.
    """
    field = weighting.column.field
    assert weighting.column.extent is not None
    _, greatest = weighting.column.extent
    scale = heaviest / greatest.position
    if weighting.are_counts:
        scale = min(1.0, scale)
        return Weights(field, scale, 1 / scale, weighting.total, are_counts=True)
    scaled = Weights(field, scale, 1.0).sql(snapshot.engine.dialect)
    [total] = snapshot.engine.row(f"SELECT SUM({scaled}) FROM {snapshot.over(field)}")
    return Weights(field, scale, snapshot.rows / int(total), int(total))


def draw_weights(snapshot: Snapshot) -> Weights | None:
    """The weights of a sample in which rare classes have more than their share. They average one row."""
    field = snapshot.draw_weight
    if field is None:
        return None
    [total] = snapshot.engine.row(f"SELECT SUM({field.sql}) FROM {snapshot.over(field)}")
    return Weights(field, 1.0, snapshot.rows / int(total), int(total))


def in_pieces(dialect: Dialect, coded: str, columns: list[str], rows: int) -> str:
    """The query `coded` with each row cut into numbered pieces, whose weights add up to its own."""
    count = min(max(PIECES_IN_ALL // rows, 2), MOST_PIECES)
    pieces = dialect.inline_table("pieces", ["piece"], [(piece,) for piece in range(count)])
    weight = dialect.narrow(dialect.divide(f"weight + {count - 1} - piece", count), HEAVIEST)
    unchanged = [name for name in columns if name != "weight"]
    selected = ", ".join([*unchanged, f"{weight} AS weight", "piece"])
    return f"SELECT {selected} FROM ({coded}) AS whole JOIN {pieces} ON piece < weight OR piece = 0"
