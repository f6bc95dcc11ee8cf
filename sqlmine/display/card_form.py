"""The form in which the reader of a page scores one case: its fields, and what its script needs to know."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sqlmine.base.text import number_text, printable
from sqlmine.base.values import ValueType
from sqlmine.columns.units import day_at
from sqlmine.display.card_values import MISSING, UNLISTED, CardColumn, CaseValue
from sqlmine.model.lines import Line


@dataclass(frozen=True)
class FormField:
    """One column's field."""

    name: str
    input_type: str
    """That of HTML's <input>, or `select`."""
    options: Sequence[str]
    """What may be chosen or, beside a number, typed."""
    start: str
    """The value of a typical case."""


@dataclass(frozen=True)
class CardForm:
    """The fields, and the card as the script reads it."""

    fields: Sequence[FormField]
    card: Mapping[str, Any]


def card_form(
    columns: Sequence[CardColumn], lines: Sequence[Line], link: Mapping[str, Any]
) -> CardForm | None:
    """The form of a card. None if it has no columns, or one whose values cannot be typed."""
    if not (columns and all(column.is_drawable for column in columns)):
        return None
    scripted = [
        {
            "points": line.points,
            "parts": [
                _part(place, column, line)
                for place, column in enumerate(columns)
                if column.name in line.columns
            ],
        }
        for line in lines
    ]
    return CardForm(list(map(_field, columns)), {"lines": scripted, **link})


def _options(column: CardColumn) -> dict[CaseValue, str]:
    options = {value: printable(value.text or "(empty)") for value in column.named_values}
    if column.is_measured:
        return options
    if column.is_nominal:
        options[UNLISTED] = "(another value)"
    return options | {MISSING: "(missing)"}


def _field(column: CardColumn) -> FormField:
    options = _options(column)
    texts = list(options.values())
    if not column.is_measured:
        return FormField(
            column.name,
            "select",
            texts,
            options[min(options, key=lambda value: abs(column.own_points(value)))],
        )
    if column.type is ValueType.TIME:
        return FormField(column.name, "time", texts, "12:00")
    middle = _middle(column)
    if column.type is ValueType.DATE:
        return FormField(column.name, "date", texts, str(day_at(middle)))
    if column.type.is_moment:
        return FormField(column.name, "datetime-local", texts, f"{day_at(middle)}T00:00")
    return FormField(column.name, "text" if texts else "number", texts, number_text(middle))


def _middle(column: CardColumn) -> float:
    """A typical position: one from which a slope counts, the median, or else one with the least points."""
    for line in column.lines:
        if (slope := line.slope_on(column.name)) and slope.counts_both_ways:
            return slope.anchor
    blocks = column.model.summaries[column.name].blocks
    left = sum(blocks.values()) / 2
    for top, share in blocks.items():
        left -= share
        if left <= 0:
            return top
    places = sorted({*column.knots, *column.bounds, *column.extent})
    middles = [math.floor(low / 2 + high / 2) for low, high in pairwise(places)] or places
    return min(middles, key=lambda place: abs(column.own_points(CaseValue(None, place, place))))


def _part(place: int, column: CardColumn, line: Line) -> dict[str, Any]:
    """What one field multiplies a line's points by: for each option, for nothing, and how for a number."""
    part: dict[str, Any] = {
        "field": place,
        "options": [float(column.factor(line, value)) for value in _options(column)],
        "blank": float(column.factor(line, MISSING)),
    }
    if slope := line.slope_on(column.name):
        part["slope"] = {
            "low": slope.low,
            "high": slope.high,
            "anchor": slope.anchor,
            "down": slope.counts_down,
        }
    for test in line.conditions:
        if test.column == column.name and column.is_measured:
            bounds = {"above": test.above, "atMost": test.at_most}
            part |= {name: column.position(bound) for name, bound in bounds.items() if bound}
            part["excluded" if test.among is None else "among"] = column.sentinels(test)
    return part
