"""Where the values of an amount lie: its middle, and the range beyond which a row is extreme."""

from dataclasses import dataclass

from sqlmine.engines.windows import Window
from sqlmine.errors import SqlmineError
from sqlmine.limits import MAX_AMOUNT_DIGITS
from sqlmine.profile.summaries import Summary, Value
from sqlmine.source.snapshot import Field, Snapshot
from sqlmine.values import ValueType

TAIL_SHARE, TAIL_ROWS = 0.001, 2
"""A row is extreme beyond twice the distance from the median to a tail of this share, or this many rows."""
HALF = "half"


@dataclass(frozen=True)
class Spread:
    least: float
    greatest: float
    median: float
    scale: float
    """A typical distance from the median. Above 0, unless all values are equal."""
    low: float
    high: float
    """Values outside these are extreme."""
    lower_half: tuple[float, int]
    """The greatest value and the rows of the part that comes nearest to half of all."""


def spread_of(snapshot: Snapshot, field: Field, sql: str) -> Spread:
    """Of a double that `sql` computes from the field, and that is never NULL."""
    rows = snapshot.rows
    tail = min(max(TAIL_SHARE * rows, TAIL_ROWS), rows // 4)
    places = (0, tail + 1, rows / 4, rows / 2, 3 * rows / 4, rows - tail, rows)
    items = [f"MIN(CASE WHEN upto >= {place} THEN v END)" for place in places]
    items += [f"MIN(CASE WHEN 2 * upto >= {rows} THEN upto END)"]
    items += [f"MAX(CASE WHEN 2 * upto < {rows} THEN {one} END)" for one in ("v", "upto")]
    amounts = f"(SELECT {sql} AS v FROM {snapshot.over(field)}) AS amounts"
    by_value = f"(SELECT v, COUNT(*) AS n FROM {amounts} GROUP BY v) AS counted"
    counted, [upto] = snapshot.engine.with_windows(by_value, [Window.running_total("n", ["v"])], rows)
    *values, upto_median, before_median, upto_before = snapshot.engine.row(
        f"SELECT {', '.join(items)} FROM (SELECT v, {upto} AS upto FROM {counted}) AS running"
    )
    least, first, lower, median, upper, last, greatest = map(float, values)
    require_usable(field.name, least, greatest)
    low, high = max(2 * first - median, least), min(2 * last - median, greatest)
    low, high = (low, high) if low < high else (least, greatest)
    halves = [
        (median, int(upto_median)),
        *([(float(before_median), int(upto_before))] if upto_before else []),
    ]
    lower_half = min(halves, key=lambda one: abs(2 * one[1] - rows))
    return Spread(least, greatest, median, (upper - lower) / 2 or (high - low) / 100, low, high, lower_half)


def require_usable(name: str, *numbers: float) -> None:
    if not all(abs(number) < 10.0**MAX_AMOUNT_DIGITS for number in numbers):
        raise SqlmineError(
            f"{name} has amounts that are infinite, or have over {MAX_AMOUNT_DIGITS} digits."
            " Leave those rows out in a SELECT."
        )


def halves_of(snapshot: Snapshot, spread: Spread) -> tuple[Snapshot, Summary]:
    """The target as two classes, its lower and its upper half, and the snapshot with that field.

    They stand in for classes wherever rows are judged by their counts: for roles, groups, leaks and words.
    """
    target, dialect, (cut, lower_rows) = snapshot.target, snapshot.engine.dialect, spread.lower_half
    assert target is not None
    field = Field(target.name, ValueType.INTEGER, HALF)
    position = dialect.position(snapshot.expressions[target.sql], target.type)
    values = [Value("0", 0.0, lower_rows), Value("1", 1.0, snapshot.rows - lower_rows)]
    return (
        snapshot.adding({field: f"CASE WHEN {position} > {dialect.double(cut)} THEN 1 ELSE 0 END"}),
        Summary(field, snapshot.rows, 0, len(values), values),
    )
