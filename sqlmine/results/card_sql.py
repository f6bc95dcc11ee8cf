"""A scorecard's answers as SQL, and each row's strongest reasons."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal

from sqlmine.engines import Dialect
from sqlmine.results.columns import number_text
from sqlmine.results.conditions import Columns
from sqlmine.results.lines import Line, probability_sql
from sqlmine.results.scorecards import Scorecard
from sqlmine.source.tables import OWN_PREFIX, free_name
from sqlmine.values import ValueType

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
    if model.is_amount:
        return model.amount_sql(dialect, points)
    assert model.target_type is not None
    own, other = (
        dialect.literal(model.classes[at], model.target_type)
        for at in (model.points_class, 1 - model.points_class)
    )
    return f"CASE WHEN {points} > {number_text(model.threshold)} THEN {own} ELSE {other} END"


def answers_from(model: Scorecard, dialect: Dialect, points: str) -> list[str]:
    """The prediction, and then `low` and `high`, or the probability and the points."""
    prediction = prediction_from(model, dialect, points)
    if not model.is_amount:
        prediction = (
            dialect.unbounded_text(prediction)
            if model.target_type and model.target_type.is_text
            else prediction
        )
        signed = points if model.scored_class == model.points_class else f"(-{points})"
        return [prediction, probability_sql(dialect, signed), points]
    forecasts = [one.outcome.forecast for one in model.rules if one.outcome.forecast]
    band = f"({model.band_sql(dialect, points)})"
    margins = (
        [dialect.double(float(f"{own[end] - own.prediction:.9g}")) for own in forecasts] for end in (1, 2)
    )
    ends = (model.amount_sql(dialect, f"{prediction} + {dialect.nth(own, band)}") for own in margins)
    return [prediction, *ends]


def with_reasons(model: Scorecard, dialect: Dialect, relation: str, columns: Columns) -> tuple[str, str]:
    """The relation with a row's strongest lines, and the text that names them.

    A line's key is an integer: the size of its points, and in its last digits the place of its words.
    """
    lines = model.lines[1:]
    if not lines:
        return relation, dialect.unbounded_text(dialect.string(""))
    texts = ["", *(text for line in lines for text in _words(model, line))]
    largest = max(abs(one.points) * (one.slope.high - one.slope.low if one.slope else 1) for one in lines)
    keys = []
    for at, line in enumerate(lines):
        own = line.sql(dialect, columns)
        size = dialect.floor(
            f"ABS({own}) * {dialect.double(STRENGTH_STEPS / largest)} + {dialect.double(0.5)}"
        )
        place = f"{TEXTS_PER_LINE * at} + CASE WHEN {own} > 0 THEN 1 ELSE 2 END"
        if line.averages:
            place += f" + CASE WHEN {line.known_sql(dialect, columns)} THEN 0 ELSE 2 END"
        keys.append(f"{size} * {len(texts)} + {place}")
    names = [f"{OWN_PREFIX}key_{at}" for at in range(len(keys))]
    relation = _adding(dialect, relation, dict(zip(names, keys, strict=True)))
    said, last = [], ""
    for rank in range(min(REASONS, len(lines))):
        weaker = [f"CASE WHEN {name} < {last} THEN {name} ELSE 0 END" if last else name for name in names]
        last = f"{OWN_PREFIX}reason_{rank}"
        relation = _adding(dialect, relation, {last: dialect.greatest(weaker)})
        joined = [dialect.literal("; " * bool(rank and one) + one, ValueType.TEXT) for one in texts]
        size = f"{dialect.divide(last, len(texts))} * {dialect.double(largest / STRENGTH_STEPS)}"
        parts = [
            dialect.nth(joined, f"({last} % {len(texts)} + 1)"),
            _points_text(model, dialect, size, largest),
        ]
        reason = dialect.concatenated([*parts, dialect.literal(")", ValueType.TEXT)])
        said.append(f"CASE WHEN {last} < {len(texts)} THEN {dialect.string('')} ELSE {reason} END")
    return relation, dialect.unbounded_text(dialect.concatenated(said))


def _adding(dialect: Dialect, relation: str, items: dict[str, str]) -> str:
    added = ", ".join(f"{sql} AS {name}" for name, sql in items.items())
    return f"(SELECT *, {added} FROM {relation}{dialect.fence_sql}) AS explained"


def _points_text(model: Scorecard, dialect: Dialect, points: str, largest: float) -> str:
    """With the decimals of the base and the tests."""
    steps = (Decimal(number_text(one.points)).normalize() for one in model.lines if not one.slope)
    decimals = max(-int(one.as_tuple().exponent) for one in steps)
    decimals = max(decimals, 1 - math.floor(math.log10(largest)), 0)
    is_plain = decimals <= PLAIN_DIGITS and largest < 10**PLAIN_DIGITS
    return dialect.fixed_point(points, decimals) if is_plain else dialect.string("")


def _words(model: Scorecard, line: Line) -> Iterator[str]:
    """Up to the size of its points: for a row to which the line adds some, and for one that loses some.

    Then the same for a row that gets an average.
    """
    condition = model.in_words(line.conditions) if line.conditions else ""
    for sign in "+-":
        said = ""
        if slope := line.slope:
            is_above = ((line.points > 0) == (sign == "+")) != slope.counts_down
            said = f"{slope.column} {'above' if is_above else 'below'} {number_text(slope.anchor)}"
        yield f"{' and '.join(filter(None, [said, condition]))} ({sign}"
    for sign in "+-":
        yield f"{' or '.join(line.averages)} unknown, taken as average ({sign}"
