"""Row weights as integers, so that their sums are exact in any order and on any engine."""

from dataclasses import dataclass

from sqlmine.engines import Dialect
from sqlmine.profile.weighting import Weighting
from sqlmine.source.snapshot import Field, Snapshot

HEAVIEST = 2**24
"""No row has a larger integer weight."""
MOST_PIECES = 100
PIECES_IN_ALL = 1_000_000
"""So that folds can split a count, it is cut into up to MOST_PIECES, and fewer if the rows are many."""


@dataclass(frozen=True)
class Weights:
    field: Field
    scale: float
    """Turns the column's values into integer weights."""
    unit: float
    """How many rows an integer weight of 1 counts as."""
    total: float = 0.0
    """About the sum of the integer weights."""
    are_counts: bool = False

    def sql(self, dialect: Dialect) -> str:
        position = dialect.position(self.field.sql, self.field.type)
        return dialect.floor(f"{position} * {dialect.double(self.scale)} + {dialect.double(0.5)}")


def integer_weights(snapshot: Snapshot, weighting: Weighting, heaviest: int = HEAVIEST) -> Weights:
    """A count stands for so many rows. Sampling weights are relative, and average one row."""
    field, extent = weighting.column.field, weighting.column.extent
    assert extent is not None
    scale = heaviest / extent[1].position
    if weighting.are_counts:
        return Weights(field, min(1.0, scale), 1 / min(1.0, scale), weighting.total, are_counts=True)
    scaled = Weights(field, scale, 1.0).sql(snapshot.engine.dialect)
    [units] = snapshot.engine.row(f"SELECT SUM({scaled}) FROM {snapshot.over(field)}")
    return Weights(field, scale, snapshot.rows / int(units), int(units))


def draw_weights(snapshot: Snapshot) -> Weights | None:
    """Those of a sample that has more than their share of rare classes. They average one row."""
    if (field := snapshot.draw_weight) is None:
        return None
    [total] = snapshot.engine.row(f"SELECT SUM({field.sql}) FROM {snapshot.over(field)}")
    return Weights(field, 1.0, snapshot.rows / int(total), int(total))


def in_pieces(dialect: Dialect, coded: str, columns: list[str], rows: int) -> str:
    """The query `coded` with each row cut into numbered pieces, whose weights add up to its own."""
    count = min(max(PIECES_IN_ALL // rows, 2), MOST_PIECES)
    pieces = dialect.inline_table("pieces", ["piece"], [(piece,) for piece in range(count)])
    weight = dialect.narrow(dialect.divide(f"weight + {count - 1} - piece", count), HEAVIEST)
    items = [*(name for name in columns if name != "weight"), f"{weight} AS weight", "piece"]
    return f"SELECT {', '.join(items)} FROM ({coded}) AS whole JOIN {pieces} ON piece < weight OR piece = 0"
