"""The numbers that a scorecard's slopes count, as extra codes, and the round knots at which they may bend."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise
from typing import ClassVar

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.limits import MAX_AMOUNT_DIGITS
from sqlmine.columns.scales import Scale
from sqlmine.columns.units import held_points, units_sql
from sqlmine.data.bins import FAR, BinnedEncoding
from sqlmine.data.cuts import roundest, roundest_day
from sqlmine.data.dataset import Encodings
from sqlmine.data.encodings import MISSING, Encoding, MixedEncoding, OrderedEncoding
from sqlmine.data.sentinels import sentinels_of
from sqlmine.data.words.placement import target_free_placement
from sqlmine.engines import Dialect
from sqlmine.engines.zones import DAY_SECONDS

STEPS = 2**20
TAIL = 0.01
"""A number's usual range ends at twice the distance from its median to a tail of this share of the rows."""
WINDOWS = (0.01, 0.04, 0.1, 0.18, 0.3, 0.43, 0.57, 0.7, 0.82, 0.9, 0.96, 0.985, 0.997)
"""Between each two of these quantiles lies one knot. With fewer values than these, each is a knot."""
LARGEST_SHARE = 0.1
"""In those quantiles no value counts for more of the rows, so that a column of mostly zeros has knots too."""
KNOT_DIGITS = 6
"""A knot has at most so many digits of its range."""
MARGIN = 0.03
"""To reach a round number, a range is widened by up to this share."""


@dataclass(frozen=True)
class SlopeEncoding(Encoding):
    """Codes a feature's units in even steps over their usual range, and clips them to that."""

    sets_folds: ClassVar[bool] = False  # so that a scorecard has the folds of a tree
    feature: int
    scale: Scale | None
    sentinels: tuple[float, ...]
    """They are coded as NULL is."""
    knots: tuple[float, ...] = ()
    """Round numbers near some quantiles, ascending. The first and the last end the range."""
    middle: float = 0.0
    """The knot nearest to the median, at which slopes give no points."""

    @property
    def largest(self) -> int:
        return STEPS + 1

    @property
    def span(self) -> float:
        """The width of the usual range."""
        return self.knots[-1] - self.knots[0]

    def sql(self, dialect: Dialect) -> str:
        double = dialect.double
        units = units_sql(dialect, self.field.sql, self.field.type, self.scale)
        low, high = double(self.knots[0]), double(self.knots[-1])
        steps = dialect.floor(f"({units} - {low}) * {double(STEPS / self.span)} + {double(1.5)}")
        is_missing = " OR ".join(
            [f"{units} IS NULL", *(f"{units} = {double(number)}" for number in self.sentinels)]
        )
        return (
            f"CASE WHEN {is_missing} THEN {MISSING} WHEN {units} <= {low} THEN 1"
            f" WHEN {units} >= {high} THEN {STEPS + 1} ELSE {steps} END"
        )

    def units(self, positions: Floats) -> Floats:
        """The units of some positions of the feature."""
        if self.scale and not self.scale.has_numbers:
            return np.searchsorted(held_points(self.scale), positions).astype(float)
        units: Floats = positions.clip(-FAR, FAR) / (DAY_SECONDS if self.field.type.is_moment else 1)
        return units

    def code(self, units: float) -> float:
        """Where some units lie on the scale of the codes, neither rounded nor clipped."""
        return (units - self.knots[0]) * (STEPS / self.span) + 1


def with_slopes(encodings: Encodings, one_way: Collection[str] = ()) -> Encodings:
    """Add an extra code for each feature that can have a slope.

    The columns in `one_way` have a stated direction, which a far value is not taken out of.
    """
    slopes = (
        _slope_encoding(feature, encoding, is_one_way=encoding.field.name in one_way)
        for feature, encoding in enumerate(encodings.features)
    )
    return replace(encodings, extra_codes=(*encodings.extra_codes, *filter(None, slopes)))


def _slope_encoding(feature: int, encoding: Encoding, *, is_one_way: bool) -> SlopeEncoding | None:
    """None for categories, for times of day, and for numbers that doubles cannot tell apart."""
    field = encoding.field
    if isinstance(encoding, MixedEncoding):
        placement = target_free_placement(encoding)
        slope = SlopeEncoding(field, feature, placement.scale, ())
        positions = placement.points[1:].tolist()
        sizes = [meaning.term.rows for meaning in encoding.seen]
        if encoding.numbers:
            positions += encoding.numbers.maxima.values()
            sizes += encoding.numbers.sizes
    elif isinstance(encoding, OrderedEncoding) and (field.type.is_number or field.type.is_moment):
        if isinstance(encoding, BinnedEncoding) and encoding.origin:
            return None
        slope = SlopeEncoding(field, feature, None, sentinels_of(encoding, only_sure=is_one_way))
        positions, sizes = list(encoding.maxima.values()), list(encoding.sizes)
        if isinstance(encoding, BinnedEncoding):
            # The least value of each bin too, so that the range starts where the values do.
            positions += [bin_.low for bin_ in encoding.bins]
            sizes *= 2
    else:
        return None
    is_known = ~np.isin(positions, slope.sentinels)
    units, place = np.unique(slope.units(np.array(positions)[is_known]), return_inverse=True)
    return _with_knots(slope, units, np.bincount(place, np.array(sizes)[is_known]).astype(float))


def _with_knots(slope: SlopeEncoding, units: Floats, rows: Floats) -> SlopeEncoding | None:
    """Choose the knots among ascending units. None if they leave no room for a slope."""
    if len(units) < 3:
        return None
    evened = np.minimum(rows / rows.sum(), LARGEST_SHARE)
    [median] = _quantiles(units, rows, [0.5])
    low_tail, centre, high_tail = _quantiles(units, evened, [TAIL, 0.5, 1 - TAIL])
    low = max(float(units[0]), 2 * low_tail - centre)
    high = min(float(units[-1]), 2 * high_tail - centre)
    size = max(-low, high)
    if size >= 10.0**MAX_AMOUNT_DIGITS or high - low < max(1e-9 * size, 10.0**-MAX_AMOUNT_DIGITS):
        return None
    rounded: Callable[[float, float], float] = roundest_day if slope.field.type.is_moment else _roundest
    # A value may become a knot as it stands, but without the last digits of a float.
    decimals = KNOT_DIGITS - math.ceil(math.log10(high - low))
    are_few = len(units) <= len(WINDOWS)
    margin = 0 if are_few else MARGIN * (high - low)
    if slope.field.type.is_moment:
        low, high = math.floor(low), math.ceil(high)
    ends = rounded(low, low - margin), rounded(high, high + margin)
    windows: Iterable[tuple[float, float]] = pairwise(_quantiles(units, evened, WINDOWS))
    if are_few:
        windows = zip(units.tolist(), units.tolist(), strict=True)
    inner = {rounded(*window) for window in windows}
    if rows[units == median].sum() > LARGEST_SHARE * rows.sum():
        inner.add(rounded(median, median))
    knots = sorted(
        {round(knot, decimals) + 0.0 for knot in (*ends, *(knot for knot in inner if low < knot < high))}
    )
    if len(knots) < 2:  # dates beyond the calendar
        return None
    return replace(slope, knots=tuple(knots), middle=min(knots, key=lambda knot: abs(knot - median)))


def _quantiles(units: Floats, rows: Floats, shares: Collection[float]) -> list[float]:
    running = rows.cumsum()
    quantiles: list[float] = units[np.searchsorted(running, np.array(shares) * running[-1])].tolist()
    return quantiles


def _roundest(start: float, end: float) -> float:
    """The roundest number from `start` towards `end`, which may be the lower."""
    if start == end:
        return start
    if end < start:
        return -_roundest(-start, -end) + 0.0
    return float(roundest(Decimal(repr(start)), Decimal(repr(end))))
