"""A scorecard's answers as SQL, and each row's strongest reasons."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal

from sqlmine.base.text import number_text
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect
from sqlmine.model.conditions import Columns
from sqlmine.model.lines import Line, probability_sql
from sqlmine.model.scorecards import Scorecard
from sqlmine.source.tables import OWN_PREFIX, free_name

REASONS = 3
TEXTS_PER_LINE = 4
STRENGTH_STEPS = 10**12
PLAIN_DIGITS = 11
"""A reason with points beyond these, before or after the decimal point, has only their sign."""


def with_points(
    model: Scorecard, dialect: Dialect, rows: str, names: Sequence[str], columns: Columns
) -> tuple[str, str]:
    """A relation of the query's rows with their points, and that column's name."""
    points = dialect.quote(free_name(f"{OWN_PREFIX}points", names))
    return dialect.with_column(rows, model.points_sql(dialect, columns), points), points


def prediction_from(model: Scorecard, dialect: Dialect, points: str) -> str:
    """The SQL of the class or amount that a row's points predict."""
    if model.is_amount:
        return model.amount_sql(dialect, points)
    assert model.target_type is not None
    above = dialect.literal(model.classes[model.points_class], model.target_type)
    otherwise = dialect.literal(model.classes[1 - model.points_class], model.target_type)
    return f"CASE WHEN {points} > {number_text(model.threshold)} THEN {above} ELSE {otherwise} END"


def answers_from(model: Scorecard, dialect: Dialect, points: str) -> list[str]:
    """The prediction, and then `low` and `high`, or the probability and the points."""
    prediction = prediction_from(model, dialect, points)
    if not model.is_amount:
        if model.target_type and model.target_type.is_text:
            prediction = dialect.unbounded_text(prediction)
        signed = points if model.scored_class == model.points_class else f"(-{points})"
        return [prediction, probability_sql(dialect, signed), points]
    forecasts = [rule.outcome.forecast for rule in model.rules if rule.outcome.forecast]
    band = f"({model.band_sql(dialect, points)})"

    def end_sql(margins: list[float]) -> str:
        literals = [dialect.double(float(f"{margin:.9g}")) for margin in margins]
        return model.amount_sql(dialect, f"{prediction} + {dialect.nth(literals, band)}")

    low = end_sql([forecast.low - forecast.prediction for forecast in forecasts])
    high = end_sql([forecast.high - forecast.prediction for forecast in forecasts])
    return [prediction, low, high]


def with_reasons(model: Scorecard, dialect: Dialect, relation: str, columns: Columns) -> tuple[str, str]:
    """The relation with a row's strongest lines, and the text that names them.

    A line's key is an integer: the size of its points, and in its last digits the place of its words.
    """
    lines = model.lines[1:]
    if not lines:
        return relation, dialect.unbounded_text(dialect.string(""))
    texts = ["", *(text for line in lines for text in _words(model, line))]
    largest = max(
        abs(line.points) * (line.slope.high - line.slope.low if line.slope else 1) for line in lines
    )
    keys = []
    for index, line in enumerate(lines):
        points = line.sql(dialect, columns)
        size = dialect.floor(
            f"ABS({points}) * {dialect.double(STRENGTH_STEPS / largest)} + {dialect.double(0.5)}"
        )
        place = f"{TEXTS_PER_LINE * index} + CASE WHEN {points} > 0 THEN 1 ELSE 2 END"
        if line.averages:
            place += f" + CASE WHEN {line.known_sql(dialect, columns)} THEN 0 ELSE 2 END"
        keys.append(f"{size} * {len(texts)} + {place}")
    names = [f"{OWN_PREFIX}key_{index}" for index in range(len(keys))]
    relation = _adding(dialect, relation, dict(zip(names, keys, strict=True)))
    reasons = []
    last = ""
    for rank in range(min(REASONS, len(lines))):
        weaker = [f"CASE WHEN {name} < {last} THEN {name} ELSE 0 END" if last else name for name in names]
        last = f"{OWN_PREFIX}reason_{rank}"
        relation = _adding(dialect, relation, {last: dialect.greatest(weaker)})
        separated = [f"; {text}" if rank and text else text for text in texts]
        literals = [dialect.literal(text, ValueType.TEXT) for text in separated]
        size = f"{dialect.divide(last, len(texts))} * {dialect.double(largest / STRENGTH_STEPS)}"
        parts = [
            dialect.nth(literals, f"({last} % {len(texts)} + 1)"),
            _points_text(model, dialect, size, largest),
        ]
        reason = dialect.concatenated([*parts, dialect.literal(")", ValueType.TEXT)])
        reasons.append(f"CASE WHEN {last} < {len(texts)} THEN {dialect.string('')} ELSE {reason} END")
    return relation, dialect.unbounded_text(dialect.concatenated(reasons))


def _adding(dialect: Dialect, relation: str, columns: dict[str, str]) -> str:
    added = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
    return f"(SELECT *, {added} FROM {relation}{dialect.fence_sql}) AS explained"


def _points_text(model: Scorecard, dialect: Dialect, points: str, largest: float) -> str:
    """The SQL that writes some points, with the decimals of the base and the tests."""
    steps = (Decimal(number_text(line.points)).normalize() for line in model.lines if not line.slope)
    decimals = max(-int(step.as_tuple().exponent) for step in steps)
    decimals = max(decimals, 1 - math.floor(math.log10(largest)), 0)
    is_plain = decimals <= PLAIN_DIGITS and largest < 10**PLAIN_DIGITS
    return dialect.fixed_point(points, decimals) if is_plain else dialect.string("")


def _words(model: Scorecard, line: Line) -> Iterator[str]:
    """The four ways in which a line's reason starts, each up to the size of its points.

    The first is for a row to which the line adds points, and the second for one that loses some. The other
    two are the same for a row that gets an average.
    """
    condition = model.in_words(line.conditions) if line.conditions else ""
    for sign in "+-":
        side = ""
        if slope := line.slope:
            is_above = ((line.points > 0) == (sign == "+")) != slope.counts_down
            side = f"{slope.column} {'above' if is_above else 'below'} {number_text(slope.anchor)}"
        yield f"{' and '.join(filter(None, [side, condition]))} ({sign}"
    for sign in "+-":
        yield f"{' or '.join(line.averages)} unknown, taken as average ({sign}"
