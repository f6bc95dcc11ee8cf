"""Where the values of an amount lie: its middle, its usual range, and the rows that stand alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.errors import SqlmineError
from sqlmine.base.limits import MAX_AMOUNT_DIGITS
from sqlmine.base.values import ValueType
from sqlmine.columns.summaries import Summary, Value
from sqlmine.columns.weighting import Weighting
from sqlmine.engines import Dialect
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.engines.windows import Window
from sqlmine.source.snapshot import Field, Snapshot

TAIL_SHARE = 0.001
TAIL_ROWS = 2
"""A row is extreme beyond twice the distance from the median to a tail of TAIL_SHARE, or of TAIL_ROWS."""
LONE_ROWS = 3
"""So many rows are too few for a leaf of their own."""
LONE_DISTANCE = 10
"""They stand alone if they are this many times as far from the median as any other row."""
HALF = "half"


class Range(NamedTuple):
    """The amounts from `low` to `high`, both included."""

    low: float
    high: float

    def including(self, other: "Range") -> "Range":
        """The least range that covers both this one and the other."""
        return Range(min(self.low, other.low), max(self.high, other.high))


@dataclass(frozen=True)
class Spread:
    """Where the values of an amount lie. Each of its three ranges includes the one before."""

    least: float
    greatest: float
    median: float
    scale: float
    """A typical distance from the median. Above 0, unless all values are equal."""
    usual: Range
    """Values outside it are extreme."""
    shared: Range
    """As far as several rows reach. As evidence, a value is clipped to it."""
    trusted: Range
    """A row outside it stands alone, as a mistyped one does. Any other counts in full in a prediction."""
    lower_half: tuple[float, int]
    """The greatest value and the rows of the part that comes nearest to half of all."""

    def damped(self, amounts: Floats) -> Floats:
        """The amounts as evidence: beyond the usual range they grow only as their logarithm.

        So extreme rows still differ from each other, but do not drown what the usual rows show.
        """
        amounts = np.clip(amounts, *self.shared)
        width = self._damping_width
        inside = np.clip(amounts, *self.usual)
        damped: Floats = inside + np.sign(amounts - inside) * width * np.log1p(abs(amounts - inside) / width)
        return damped

    def damped_sql(self, dialect: Dialect, amount: str) -> str:
        """The SQL that damps an amount as `damped` does, except that it does not clip it."""
        if self.shared == self.usual:
            return amount
        low, high, width = map(dialect.double, (*self.usual, self._damping_width))
        return (
            f"CASE WHEN {amount} > {high} THEN {high} + {width} * LN(1 + ({amount} - {high}) / {width})"
            f" WHEN {amount} < {low} THEN {low} - {width} * LN(1 + ({low} - {amount}) / {width})"
            f" ELSE {amount} END"
        )

    @property
    def _damping_width(self) -> float:
        return self.usual.high - self.usual.low


def spread_of(snapshot: Snapshot, field: Field, sql: str, weighting: Weighting | None = None) -> Spread:
    """Measure the spread of a double that `sql` computes from the field, and that is never NULL."""
    rows = snapshot.rows
    counts = weighting if weighting and weighting.are_counts else None
    cases = int(counts.total) if counts else rows
    tail = min(max(TAIL_SHARE * cases, TAIL_ROWS), cases // 4)
    lone = min(int(tail), LONE_ROWS)
    steps = Steps()
    running, weight_per_case = _running_totals(steps, snapshot, field, sql, counts)
    places = {
        "upto": (0, rows / 4, rows / 2, 3 * rows / 4, rows),
        "upto_weight": ((tail + 1) * weight_per_case, (cases - tail) * weight_per_case),
        "upto_cases": (lone + 1, cases - lone),
    }
    aggregates = [
        f"MIN(CASE WHEN {total} >= {place} THEN v END)" for total in places for place in places[total]
    ]
    aggregates += [f"MIN(CASE WHEN 2 * upto >= {rows} THEN upto END)"]
    aggregates += [f"MAX(CASE WHEN 2 * upto < {rows} THEN {name} END)" for name in ("v", "upto")]
    *quantiles, upto_median, before_median, upto_before = snapshot.engine.row(
        steps.query(f"SELECT {', '.join(aggregates)}", f"FROM {running}")
    )
    least, lower_quartile, median, upper_quartile, greatest, *ends = map(float, quantiles)
    tail_low, tail_high, lone_low, lone_high = ends
    require_usable(field.name, least, greatest)

    def twice_as_far(low: float, high: float) -> Range:
        return Range(max(2 * low - median, least), min(2 * high - median, greatest))

    whole = Range(least, greatest)
    usual = twice_as_far(tail_low, tail_high)
    shared = twice_as_far(lone_low, lone_high).including(usual)
    shared = shared if shared.low < shared.high else whole
    usual = usual if usual.low < usual.high else shared
    reach = LONE_DISTANCE * max(median - lone_low, lone_high - median)
    trusted = whole
    if shared != whole and max(median - least, greatest - median) > reach:
        within = Range(median - reach, median + reach)
        trusted = _extent_within(snapshot, field, sql, within).including(shared)
    halves = [(median, int(upto_median))]
    if upto_before:
        halves.append((float(before_median), int(upto_before)))
    lower_half = min(halves, key=lambda half: abs(2 * half[1] - rows))
    scale = (upper_quartile - lower_quartile) / 2 or (usual.high - usual.low) / 100
    return Spread(least, greatest, median, scale, usual, shared, trusted, lower_half)


def _running_totals(
    steps: Steps, snapshot: Snapshot, field: Field, sql: str, counts: Weighting | None
) -> tuple[str, float]:
    """Add a step that has each value `v`, with the rows, cases and weight up to it.

    Give its name, and the mean weight of a case. A row is one case unless it has a count. Its weight also
    allows for how a sample was drawn.
    """
    engine = snapshot.engine
    weighed_by = counts.column.field if counts else snapshot.draw_weight
    weight = engine.dialect.cast(weighed_by.sql, ValueType.INTEGER) if weighed_by else "1"
    rows = snapshot.over(field, *filter(None, [weighed_by]))
    amounts = steps.add("amounts", *select_lines({"v": sql, "w": weight}, rows))
    weight_per_case = 1.0
    if snapshot.draw_weight:
        weight_per_case = float(engine.row(steps.query(f"SELECT AVG(w) FROM {amounts}"))[0])
    by_value = steps.add("by_value", f"SELECT v, COUNT(*) AS n, SUM(w) AS total FROM {amounts} GROUP BY v")
    summed = ("n", "total") if weighed_by else ("n",)
    windows = [Window.running_total(name, ["v"]) for name in summed]
    counted, totals = engine.with_windows(by_value, windows, snapshot.rows, steps)
    upto, upto_weight = totals[0], totals[-1]
    columns = {
        "v": "v",
        "upto": upto,
        "upto_cases": upto_weight if counts else upto,
        "upto_weight": upto_weight,
    }
    return steps.add("running_totals", *select_lines(columns, counted)), weight_per_case


def _extent_within(snapshot: Snapshot, field: Field, sql: str, within: Range) -> Range:
    low, high = map(snapshot.engine.dialect.double, within)
    steps = Steps()
    amounts = steps.add("amounts", *select_lines({"v": sql}, snapshot.over(field)))
    least, greatest = snapshot.engine.row(
        steps.query(f"SELECT MIN(v), MAX(v) FROM {amounts} WHERE v BETWEEN {low} AND {high}")
    )
    return Range(float(least), float(greatest))


def require_usable(name: str, *numbers: float) -> None:
    """Refuse amounts that are infinite or have too many digits. `name` is their column's."""
    if not all(abs(number) < 10.0**MAX_AMOUNT_DIGITS for number in numbers):
        raise SqlmineError(
            f"{name} has amounts that are infinite, or have over {MAX_AMOUNT_DIGITS} digits."
            " Leave those rows out in a SELECT."
        )


def halves_of(snapshot: Snapshot, spread: Spread) -> tuple[Snapshot, Summary]:
    """The target as two classes, its lower and its upper half, and the snapshot with that field.

    They stand in for classes wherever rows are judged by their counts: for roles, groups, leaks and words.
    """
    target = snapshot.target
    dialect = snapshot.engine.dialect
    cut, lower_rows = spread.lower_half
    assert target is not None
    field = Field(target.name, ValueType.INTEGER, HALF)
    position = dialect.position(snapshot.expressions[target.sql], target.type)
    values = [Value("0", 0.0, lower_rows), Value("1", 1.0, snapshot.rows - lower_rows)]
    return (
        snapshot.adding({field: f"CASE WHEN {position} > {dialect.double(cut)} THEN 1 ELSE 0 END"}),
        Summary(field, snapshot.rows, 0, len(values), values),
    )
