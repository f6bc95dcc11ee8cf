"""Bins for ordered columns with too many values to list.

A bin comes from plain arithmetic on the value, which is fast and the same on every engine: the column's
range is cut into segments, and each segment into equal steps. Segments are redrawn from exact counts
until no bin is crowded. Beside its bin, a row keeps its fine place within it, so that a cut chosen
between bins can be moved to the exact value.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from sqlmine.base.values import ValueType
from sqlmine.columns.summaries import Summary, Value, read_value, value_sql
from sqlmine.data.encodings import MISSING, ExactEncoding, OrderedEncoding
from sqlmine.engines import Dialect
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.source.snapshot import Snapshot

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
    """A segment of a column's range, which is cut into `bins` equal steps."""

    low: float
    high: float
    bins: int

    @property
    def scale(self) -> float:
        """The fine steps per unit of position; 0 if all the segment's values share one."""
        width = self.high - self.low
        if not 0 < width < math.inf:
            return 0.0
        return min((self.bins * FINE_STEPS - 2) / width, FAR)


@dataclass(frozen=True)
class Bin:
    """A bin that has rows, with the positions of its least and its greatest value."""

    code: int
    low: float
    high: float
    rows: int


@dataclass(frozen=True)
class BinnedEncoding(OrderedEncoding):
    """Codes an ordered column by bins, and gives each value a fine place within its bin."""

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
        return {bin_.code: bin_.high for bin_ in self.bins}

    @property
    def sizes(self) -> Sequence[int]:
        return [bin_.rows for bin_ in self.bins]

    def cut_at(self, position: float) -> int:
        start = FINE_STEPS
        for segment in self.segments:
            if position <= segment.high:
                if position < segment.low:
                    break
                if not segment.scale:
                    return start
                return start + math.floor((position - segment.low) * segment.scale)
            start += segment.bins * FINE_STEPS
        return start - 1

    def middle(self, code: int) -> float:
        return next(bin_.low / 2 + bin_.high / 2 for bin_ in self.bins if bin_.code == code)

    def position(self, dialect: Dialect) -> str:
        """SQL for a row's value as a double, measured from `origin` if there is one."""
        sql = f"{self.field.sql} - ({self.origin})" if self.origin else self.field.sql
        return dialect.position(sql, self.field.type)

    def sql(self, dialect: Dialect) -> str:
        position = self.position(dialect)
        codes = []
        start = FINE_STEPS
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
    """Encode ordered columns, by name: with a code for each value if those are listed, and else by bins."""
    binned = [_equal_width(column) for column in columns if not column.is_listed]
    unsettled = list(range(len(binned)))
    for rounds_left in reversed(range(MOST_ROUNDS)):
        counted = _count_bins(snapshot, [binned[place] for place in unsettled])
        crowded = []
        for place, bins in zip(unsettled, counted, strict=True):
            segments = binned[place].segments
            if rounds_left and _is_crowded(bins):
                segments = list(_segments(bins))
                crowded.append(place)
            binned[place] = replace(binned[place], segments=segments, bins=bins)
        unsettled = crowded
    listed = [ExactEncoding(column.field, column.values) for column in columns if column.is_listed]
    return {encoding.field.name: encoding for encoding in (*listed, *binned)}


def values_at(
    snapshot: Snapshot, wanted: Sequence[tuple[BinnedEncoding, set[int]]]
) -> list[dict[int, Value]]:
    """For each column, the source's greatest value under each of the given fine codes."""
    dialect = snapshot.engine.dialect
    maxima = [_bin_maxima(encoding) for encoding, _ in wanted]
    unknown = [
        (encoding, codes - set(known)) for (encoding, codes), known in zip(wanted, maxima, strict=True)
    ]
    queries = []
    for place, (encoding, codes) in enumerate(unknown):
        if not codes:
            continue
        field = encoding.field
        steps = Steps()
        columns = {"v": field.sql, "fine": encoding.sql(dialect)}
        coded = steps.add("coded", *select_lines(columns, snapshot.over(field)))
        queries.append(
            steps.query(
                f"SELECT {place}, fine, {value_sql(dialect, 'MAX(v)', field.type)}",
                f"FROM {coded}",
                f"WHERE fine IN ({', '.join(map(str, sorted(codes)))}) GROUP BY fine",
            )
        )
    for place, fine, text, position in snapshot.engine.rows_of_all(queries):
        encoding, _ = wanted[place]
        maxima[place][int(fine)] = read_value(encoding.field.type, text, position)
    return maxima


def gaps_at(
    snapshot: Snapshot, encoding: BinnedEncoding, cuts: Collection[int]
) -> dict[int, tuple[Value, Value | None]]:
    """For each of a few fine codes, the greatest value up to it, and the least one beyond it."""
    dialect = snapshot.engine.dialect
    field = encoding.field
    steps = Steps()
    coded = steps.add(
        "coded", *select_lines({"v": field.sql, "fine": encoding.sql(dialect)}, snapshot.over(field))
    )
    arms = " ".join(f"WHEN fine <= {cut} THEN {cut}" for cut in sorted(cuts))
    parted = steps.add(
        "parted",
        f"SELECT v, CASE {arms} ELSE {max(cuts) + 1} END AS cut",
        f"FROM {coded} WHERE fine <> {MISSING}",
    )
    ends = ", ".join(value_sql(dialect, f"{end}(v)", field.type) for end in ("MIN", "MAX"))
    parts = snapshot.engine.rows(
        steps.query(f"SELECT cut, {ends}", f"FROM {parted}", "GROUP BY cut ORDER BY cut")
    )
    least = [read_value(field.type, text, position) for _, text, position, _, _ in parts]
    greatest = [read_value(field.type, text, position) for *_, text, position in parts]
    last_parts = {cut: bisect_right([end for end, *_ in parts], cut) - 1 for cut in cuts}
    return {cut: (greatest[part], [*least, None][part + 1]) for cut, part in last_parts.items()}


def _bin_maxima(encoding: BinnedEncoding) -> dict[int, Value]:
    """The greatest value of each bin by its fine code, if known already: a float is its own position."""
    maxima = encoding.maxima.values() if encoding.field.type.is_float else ()
    return {encoding.cut_at(top): read_value(encoding.field.type, "", top) for top in maxima}


def _equal_width(column: Summary) -> BinnedEncoding:
    """The first bins of a column: equal steps over its range, and a bin for each end that is too far."""
    assert column.extent is not None
    least, greatest = column.extent
    low, high = least.position, greatest.position
    origin = None
    if column.type in (ValueType.INTEGER, ValueType.DECIMAL) and (low > FINE_STEPS or high < -FINE_STEPS):
        origin = least.text
        low, high = 0.0, float(Decimal(greatest.text) - Decimal(origin))
    below = [BinRange(-math.inf, -FAR, 1)] if low < -FAR else []
    above = [BinRange(FAR, math.inf, 1)] if high > FAR else []
    segments = [*below, BinRange(max(low, -FAR), min(high, FAR), BINS), *above]
    return BinnedEncoding(column.field, segments, origin)


def _count_bins(snapshot: Snapshot, encodings: Sequence[BinnedEncoding]) -> list[list[Bin]]:
    """For each encoding, the bins that have rows, in ascending order."""
    dialect = snapshot.engine.dialect
    queries = []
    for place, encoding in enumerate(encodings):
        columns = {
            "point": encoding.position(dialect),
            "bin": dialect.narrow(dialect.divide(encoding.sql(dialect), FINE_STEPS), encoding.largest),
        }
        steps = Steps()
        binned = steps.add("binned", *select_lines(columns, snapshot.over(encoding.field)))
        queries.append(
            steps.query(f"SELECT {place}, bin, MIN(point), MAX(point), COUNT(*) FROM {binned} GROUP BY bin")
        )
    bins = defaultdict(list)
    for place, code, low, high, rows in snapshot.engine.rows_of_all(queries):
        if low is not None:
            bins[place].append(Bin(code, low, high, rows))
    return [sorted(bins[place], key=lambda bin_: bin_.low) for place in range(len(encodings))]


def _can_divide(bin_: Bin) -> bool:
    return -FAR < bin_.low < bin_.high <= FAR


def _is_crowded(bins: Sequence[Bin]) -> bool:
    rows = sum(bin_.rows for bin_ in bins)
    return any(_can_divide(bin_) and bin_.rows > CROWDED_SHARE * rows for bin_ in bins)


def _segments(bins: Sequence[Bin]) -> Iterator[BinRange]:
    """Runs of bins with like numbers of rows, each to be divided in proportion to its rows."""
    rows = sum(bin_.rows for bin_ in bins)
    divisible_rows = sum(bin_.rows for bin_ in bins if _can_divide(bin_))
    run: list[Bin] = []

    def close_run() -> Iterator[BinRange]:
        if run:
            share = sum(member.rows for member in run if _can_divide(member)) / divisible_rows
            low, high = run[0].low, run[-1].high
            if max(-low, high) > FAR:
                low = -math.inf
            yield BinRange(low, high, math.ceil(BINS * share) or 1)
            run.clear()

    for bin_ in bins:
        stands_alone = bin_.rows > rows / SEGMENTS or max(-bin_.low, bin_.high) > FAR
        if stands_alone or sum(member.rows for member in run) > divisible_rows / SEGMENTS:
            yield from close_run()
        run.append(bin_)
        if stands_alone:
            yield from close_run()
    yield from close_run()
