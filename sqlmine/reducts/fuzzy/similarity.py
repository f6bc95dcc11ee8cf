"""Values as integer coordinates, on which two rows are alike in proportion as they are within REACH."""

import math
from dataclasses import dataclass

from sqlmine.columns.scales import Scale
from sqlmine.columns.summaries import Summary
from sqlmine.data.encodings import MISSING, Encoding, MixedEncoding, OrderedEncoding
from sqlmine.data.words.placement import target_free_placement
from sqlmine.engines import Dialect
from sqlmine.engines.dialect import clipped
from sqlmine.model.selection import Axis
from sqlmine.source.snapshot import Field

REACH = 2**22
"""The distance at which similarity ends. Integers keep the sums exact, and are faster than doubles."""
STEEPNESS = 4
"""A column's range is this many reaches long."""
RANGES_BEYOND = 30
"""Later rows may lie this many ranges outside the first range; any further, and they count as there."""
ORIGIN = (RANGES_BEYOND + 1) * STEEPNESS * REACH
LARGEST = 2**30


def scale_of(encoding: Encoding) -> Scale | None:
    """The scale that places a column's words among numbers without the target, or None if it has none."""
    return target_free_placement(encoding).scale if isinstance(encoding, MixedEncoding) else None


def axis_of(column: Summary, encoding: Encoding) -> Axis:
    """The axis along which a column compares rows: with its finite range, or nominal if it has no order."""
    if isinstance(encoding, MixedEncoding):
        points = [placed.point for placed in target_free_placement(encoding).scale.terms if placed.term.rows]
        ends = [*points, *(end.position for end in encoding.column.numbers.extent or ())]
    elif isinstance(encoding, OrderedEncoding):
        ends = [end.position for end in column.extent or ()]
        if not all(map(math.isfinite, ends)):
            ends += encoding.maxima.values()
    else:
        return Axis(column.name, column.type, None)
    finite = [end for end in ends if math.isfinite(end)] or [0.0]
    return Axis(column.name, column.type, (min(finite), max(finite)))


def position_sql(dialect: Dialect, field: Field, scale: Scale | None) -> str:
    """The SQL of a field's values as doubles, with any words at their points on the scale."""
    if scale is None or field.type.is_number:
        return dialect.position(field.sql, field.type)
    return scale.point_sql(dialect, field.sql)


def coordinate_sql(dialect: Dialect, position: str, ends: tuple[float, float]) -> str:
    """The SQL of a position's integer coordinate, on an axis whose range has these `ends`.

    NULL is out of reach of every value, and so is like only NULL.
    """
    low, high = ends
    width = (high - low) or 1.0
    lowest, highest = (dialect.double(low + ranges * width) for ranges in (-RANGES_BEYOND, RANGES_BEYOND + 1))
    held = clipped(position, lowest, highest)
    scaled = f"({held} - {dialect.double(low)}) * {dialect.double(STEEPNESS * REACH / width)}"
    return f"COALESCE({dialect.floor(f'{scaled} + {dialect.double(ORIGIN + 0.5)}')}, {MISSING})"


@dataclass(frozen=True)
class CoordinateEncoding(Encoding):
    """Codes an ordered column by its coordinate, for comparing pairs of rows."""

    ends: tuple[float, float]
    scale: Scale | None

    @property
    def largest(self) -> int:
        return LARGEST

    def sql(self, dialect: Dialect) -> str:
        return coordinate_sql(dialect, position_sql(dialect, self.field, self.scale), self.ends)
