"""The SQL that names the lines of a scorecard which count most for a row."""

import math
from collections.abc import Sequence
from decimal import Decimal

from sqlmine.base.text import number_text
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect
from sqlmine.model.conditions import Columns
from sqlmine.model.lines import Line
from sqlmine.source.tables import OWN_PREFIX

REASONS = 3
TEXTS_PER_LINE = 4
STRENGTH_STEPS = 10**12
PLAIN_DIGITS = 11
"""A reason with points beyond these, before or after the decimal point, has only their sign."""


def with_reasons(
    all_lines: Sequence[Line], starts: Sequence[str], dialect: Dialect, relation: str, columns: Columns
) -> tuple[str, str]:
    """The relation with a row's strongest lines, and the text that names them.

    `starts` has TEXTS_PER_LINE texts for each line but the base.
    A line's key is an integer: the size of its points, and in its last digits the place of its words.
    """
    lines = all_lines[1:]
    if not lines:
        return relation, dialect.unbounded_text(dialect.string(""))
    texts = ["", *starts]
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
            _points_text(all_lines, dialect, size, largest),
        ]
        reason = dialect.concatenated([*parts, dialect.literal(")", ValueType.TEXT)])
        reasons.append(f"CASE WHEN {last} < {len(texts)} THEN {dialect.string('')} ELSE {reason} END")
    return relation, dialect.unbounded_text(dialect.concatenated(reasons))


def _adding(dialect: Dialect, relation: str, columns: dict[str, str]) -> str:
    added = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
    return f"(SELECT *, {added} FROM {relation}{dialect.fence_sql}) AS explained"


def _points_text(lines: Sequence[Line], dialect: Dialect, points: str, largest: float) -> str:
    """The SQL that writes some points, with the decimals of the base and the tests."""
    steps = (Decimal(number_text(line.points)).normalize() for line in lines if not line.slope)
    decimals = max(-int(step.as_tuple().exponent) for step in steps)
    decimals = max(decimals, 1 - math.floor(math.log10(largest)), 0)
    is_plain = decimals <= PLAIN_DIGITS and largest < 10**PLAIN_DIGITS
    return dialect.fixed_point(points, decimals) if is_plain else dialect.string("")
