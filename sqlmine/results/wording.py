"""Conditions in words."""

import re
from collections.abc import Collection, Mapping, Sequence

from sqlmine.results.columns import Scale
from sqlmine.results.conditions import Condition
from sqlmine.text import with_unit
from sqlmine.values import ValueType


def in_words(
    conditions: Sequence[Condition],
    with_nulls: Collection[str],
    units: Mapping[str, str],
    most_values: int | None = None,
) -> str:
    """Where NULL goes is told only for the columns `with_nulls`, which had missing values in training."""
    phrases = []
    for condition in conditions:
        phrase = _phrase(condition, units.get(condition.column), most_values)
        if condition.matches_null and condition.column in with_nulls and condition.among != ():
            phrase = f"({phrase} or missing)" if len(conditions) > 1 else f"{phrase} or missing"
        phrases.append(phrase)
    return " and ".join(phrases)


def _phrase(condition: Condition, unit: str | None, most_values: int | None) -> str:
    name = condition.column

    def listed(values: Sequence[str], one: str, many: str) -> str:
        shown = [_quoted(value, condition.type, unit) for value in values[:most_values]]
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
    if condition.above is None and condition.at_most is None:
        return f"{name} is present"
    if condition.scale is None:
        return _bounds(condition, unit)
    words = _words_within(condition, condition.scale)
    if not condition.scale.has_numbers:
        return f"{name} is {words or 'none of its words'}"
    return f"{_bounds(condition, unit)} ({words})" if words else _bounds(condition, unit)


def _bounds(condition: Condition, unit: str | None) -> str:
    above, at_most = (
        with_unit(_unpadded(bound or ""), unit) for bound in (condition.above, condition.at_most)
    )
    if condition.above is None:
        return f"{condition.column} <= {at_most}"
    if condition.at_most is None:
        return f"{condition.column} > {above}"
    if condition.type is ValueType.INTEGER and int(condition.at_most) == int(condition.above) + 1:
        return f"{condition.column} = {at_most}"
    return f"{above} < {condition.column} <= {at_most}"


def _unpadded(bound: str) -> str:
    """A decimal without the zeros of a wide scale. Those of 10.50 stay."""
    return bound.rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+\.\d{3,}", bound) else bound


def _words_within(condition: Condition, scale: Scale) -> str | None:
    """In the table's own words if it has any there, else in its ranges, else in related words."""
    terms = [placed.term for placed in scale.within(condition.above, condition.at_most)]
    kinds = (
        [term for term in terms if term.rows and term.is_word],
        [term for term in terms if term.rows],
        [term for term in terms if len(term.text.split()) <= 2],
    )
    if (named := next(filter(None, kinds), None)) is None:
        return None
    first, last = named[0].text, named[-1].text
    if condition.above is None:
        return f"{last} or below"
    if condition.at_most is None:
        return f"{first} or above"
    return first if first == last else f"{first} to {last}"


def _quoted(value: str, value_type: ValueType, unit: str | None) -> str:
    return "'" + value.replace("'", "''") + "'" if value_type.is_text else with_unit(value, unit)
