"""Conditions in words."""

from collections.abc import Collection, Sequence

from sqlmine.model.conditions import Condition
from sqlmine.values import ValueType

EVERY_ROW = "every row"


def in_words(
    conditions: Sequence[Condition], with_gaps: Collection[str], most_values: int | None = None
) -> str:
    """Where NULL goes is told only for the columns `with_gaps`, which had missing values in training."""
    phrases = []
    for condition in conditions:
        phrase = _phrase(condition, most_values)
        if condition.matches_null and condition.column in with_gaps and condition.among != ():
            phrase = f"({phrase} or missing)" if len(conditions) > 1 else f"{phrase} or missing"
        phrases.append(phrase)
    return " and ".join(phrases) or EVERY_ROW


def _phrase(condition: Condition, most_values: int | None) -> str:
    name = condition.column

    def listed(values: Sequence[str], one: str, many: str) -> str:
        shown = [_quoted(value, condition.type) for value in values[:most_values]]
        more = [f"and {len(values) - len(shown)} more"] if len(shown) < len(values) else []
        return (
            f"{name} {one} {shown[0]}" if len(values) == 1 else f"{name} {many} ({', '.join(shown + more)})"
        )

    if condition.among is not None:
        return listed(condition.among, "=", "in") if condition.among else f"{name} is missing"
    if condition.remaining:
        return listed(condition.remaining, "=", "in") + " (or a new value)"
    if condition.excluded:
        return listed(condition.excluded, "<>", "not in")
    if condition.above is not None and condition.at_most is not None:
        return f"{condition.above} < {name} <= {condition.at_most}"
    if condition.above is not None:
        return f"{name} > {condition.above}"
    if condition.at_most is not None:
        return f"{name} <= {condition.at_most}"
    return f"{name} is present"


def _quoted(value: str, value_type: ValueType) -> str:
    return "'" + value.replace("'", "''") + "'" if value_type.is_text else value
