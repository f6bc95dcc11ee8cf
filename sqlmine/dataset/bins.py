"""Bins for ordered columns with too many values to list.

A bin comes from plain arithmetic on the value, which is fast and the same on every engine: the column's
range is cut into segments, and each segment into equal steps. Segments are redrawn from exact counts
until no bin is crowded. Beside its bin, a row keeps its fine place within it, so that a cut chosen
between bins can be moved to the exact value.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from sqlmine.dataset.encodings import MISSING, ExactEncoding, OrderedEncoding
from sqlmine.engines import Dialect
from sqlmine.profile.summaries import Summary, Value, read_value, value_sql
from sqlmine.source.snapshot import Snapshot
from sqlmine.values import ValueType

BINS = 100
FINE_STEPS = 2**31
SEGMENTS = 12
CROWDED_SHARE = 0.04
MOST_ROUNDS = 32
"""Each round parts a crowded bin into many, so most columns need one or two."""
FAR = 1e150
"""Positions beyond this count as infinite, so that the arithmetic cannot overflow."""


@dataclass(frozen=True)
class BinRange:
    low: float
    high: float
    bins: int

    @property
    def scale(self) -> float:
        """Fine steps per unit of position; 0 if all its values share one."""
        width = self.high - self.low
        return min((self.bins * FINE_STEPS - 2) / width, FAR) if 0 < width < math.inf else 0.0


@dataclass(frozen=True)
class Bin:
    code: int
    low: float
    high: float
    rows: int


@dataclass(frozen=True)
class BinnedEncoding(OrderedEncoding):
    segments: Sequence[BinRange]
    origin: str | None = None
    """Subtracted first from exact numbers so large that doubles would not tell them apart."""
    bins: Sequence[Bin] = ()

    @property
    def largest(self) -> int:
        return sum(segment.bins for segment in self.segments)

    @property
    def steps(self) -> int:
        return FINE_STEPS

    @cached_property
    def maxima(self) -> Mapping[int, float]:
        return {one.code: one.high for one in self.bins}

    @property
    def sizes(self) -> Sequence[int]:
        return [one.rows for one in self.bins]

    def cut_at(self, position: float) -> int:
        start = FINE_STEPS
        for segment in self.segments:
            if position <= segment.high:
                if position < segment.low:
                    break
                return start + (math.floor((position - segment.low) * segment.scale) if segment.scale else 0)
            start += segment.bins * FINE_STEPS
        return start - 1

    def position(self, dialect: Dialect) -> str:
        sql = f"{self.field.sql} - ({self.origin})" if self.origin else self.field.sql
        return dialect.position(sql, self.field.type)

    def sql(self, dialect: Dialect) -> str:
        position = self.position(dialect)
        codes, start = [], FINE_STEPS
        for segment in self.segments:
            if segment.scale:
                steps = f"({position} - {dialect.double(segment.low)}) * {dialect.double(segment.scale)}"
                codes.append(f"{start} + {dialect.floor(steps)}")
            else:
                codes.append(f"CASE WHEN {position} IS NOT NULL THEN {start} END")
            start += segment.bins * FINE_STEPS
        arms = [
            f"WHEN {position} <= {dialect.double(segment.high)} THEN {code}"
            for segment, code in zip(self.segments[:-1], codes, strict=False)
        ]
        fine = f"CASE {' '.join(arms)} ELSE {codes[-1]} END" if arms else codes[0]
        return f"COALESCE({fine}, {MISSING})"


def ordered_encodings(snapshot: Snapshot, columns: Sequence[Summary]) -> dict[str, OrderedEncoding]:
    """By column name: a code for each value if the values are listed, and otherwise bins."""
    encodings = [_equal_width(column) for column in columns if not column.is_listed]
    unsettled = list(range(len(encodings)))
    for rounds_left in reversed(range(MOST_ROUNDS)):
        found = _count_bins(snapshot, [encodings[at] for at in unsettled])
        counted = dict(zip(unsettled, found, strict=True))
        unsettled = [at for at, bins in counted.items() if rounds_left and _is_crowded(bins)]
        for at, bins in counted.items():
            segments = list(_segments(bins)) if at in unsettled else encodings[at].segments
            encodings[at] = replace(encodings[at], segments=segments, bins=bins)
    listed = [ExactEncoding(column.field, column.values) for column in columns if column.is_listed]
    return {encoding.field.name: encoding for encoding in (*listed, *encodings)}


def values_at(
    snapshot: Snapshot, wanted: Sequence[tuple[BinnedEncoding, set[int]]]
) -> list[dict[int, Value]]:
    """For each column, the source's greatest value under each of the given fine codes."""
    dialect = snapshot.engine.dialect
    found = [_bin_maxima(encoding) for encoding, _ in wanted]
    unknown = [(encoding, codes - set(known)) for (encoding, codes), known in zip(wanted, found, strict=True)]
    queries = [
        f"SELECT {place}, fine, {value_sql(dialect, 'MAX(v)', encoding.field.type)} FROM ("
        f"SELECT {encoding.field.sql} AS v, {encoding.sql(dialect)} AS fine"
        f" FROM {snapshot.over(encoding.field)}) AS coded"
        f" WHERE fine IN ({', '.join(map(str, sorted(codes)))}) GROUP BY fine"
        for place, (encoding, codes) in enumerate(unknown)
        if codes
    ]
    for place, fine, text, position in snapshot.engine.rows_of_all(queries):
        found[place][int(fine)] = read_value(wanted[place][0].field.type, text, position)
    return found


def _bin_maxima(encoding: BinnedEncoding) -> dict[int, Value]:
    """A float is its own position, so the greatest of each bin is known already."""
    maxima = encoding.maxima.values() if encoding.field.type.is_float else ()
    return {encoding.cut_at(top): read_value(encoding.field.type, "", top) for top in maxima}


def _equal_width(column: Summary) -> BinnedEncoding:
    assert column.extent is not None
    least, greatest = column.extent
    low, high, origin = least.position, greatest.position, None
    if column.type in (ValueType.INTEGER, ValueType.DECIMAL) and (low > FINE_STEPS or high < -FINE_STEPS):
        low, high, origin = 0.0, float(Decimal(greatest.text) - Decimal(least.text)), least.text
    below = [BinRange(-math.inf, -FAR, 1)] if low < -FAR else []
    above = [BinRange(FAR, math.inf, 1)] if high > FAR else []
    segments = [*below, BinRange(max(low, -FAR), min(high, FAR), BINS), *above]
    return BinnedEncoding(column.field, segments, origin)


def _count_bins(snapshot: Snapshot, encodings: Sequence[BinnedEncoding]) -> list[list[Bin]]:
    dialect = snapshot.engine.dialect
    queries = [
        f"SELECT {place}, bin, MIN(p), MAX(p), COUNT(*) FROM (SELECT {encoding.position(dialect)} AS p,"
        f" {dialect.narrow(dialect.divide(encoding.sql(dialect), FINE_STEPS), encoding.largest)} AS bin"
        f" FROM {snapshot.over(encoding.field)}) AS binned GROUP BY bin"
        for place, encoding in enumerate(encodings)
    ]
    bins = defaultdict(list)
    for place, code, low, high, rows in snapshot.engine.rows_of_all(queries):
        if low is not None:
            bins[place].append(Bin(code, low, high, rows))
    return [sorted(bins[place], key=lambda one: one.low) for place in range(len(encodings))]


def _can_divide(one: Bin) -> bool:
    return -FAR < one.low < one.high <= FAR


def _is_crowded(bins: Sequence[Bin]) -> bool:
    rows = sum(one.rows for one in bins)
    return any(_can_divide(one) and one.rows > CROWDED_SHARE * rows for one in bins)


def _segments(bins: Sequence[Bin]) -> Iterator[BinRange]:
    """Runs of bins with like numbers of rows, each to be divided in proportion to its rows."""
    rows = sum(one.rows for one in bins)
    divisible = sum(one.rows for one in bins if _can_divide(one))
    run: list[Bin] = []

    def close() -> Iterator[BinRange]:
        if run:
            share = sum(one.rows for one in run if _can_divide(one)) / divisible
            far = max(-run[0].low, run[-1].high) > FAR
            yield BinRange(-math.inf if far else run[0].low, run[-1].high, math.ceil(BINS * share) or 1)
            run.clear()

    for one in bins:
        stands_alone = one.rows > rows / SEGMENTS or max(-one.low, one.high) > FAR
        if stands_alone or sum(other.rows for other in run) > divisible / SEGMENTS:
            yield from close()
        run.append(one)
        if stands_alone:
            yield from close()
    yield from close()
