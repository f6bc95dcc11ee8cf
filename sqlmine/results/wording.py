"""Conditions in words."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from sqlmine.profile.roles import ColumnRole
from sqlmine.results.columns import Scale, number_text
from sqlmine.results.conditions import Condition
from sqlmine.results.summaries import ColumnSummary
from sqlmine.text import with_unit
from sqlmine.values import ValueType

VALUES_SHOWN = 5


@dataclass(frozen=True)
class Wording:
    """What a model knows of its columns that lets it say a condition more plainly."""

    with_nulls: Collection[str]
    """Where NULL goes is told only for these columns, which had missing values in training."""
    units: Mapping[str, str]
    values: Mapping[str, Sequence[str]]
    """All those in training: of nominal columns and, in ascending order, of numbers that had just two."""

    @classmethod
    def of(
        cls, columns: Iterable[ColumnRole], summaries: Mapping[str, ColumnSummary], *, is_sample: bool
    ) -> Self:
        columns, values = list(columns), {}
        for column in (one for one in columns if one.name in summaries):
            summary = summaries[column.name]
            if summary.values and not summary.unlisted:
                values[column.name] = list(summary.values)
            elif column.type.is_number and column.distinct == len(summary.blocks) == 2 and not is_sample:
                values[column.name] = list(map(number_text, summary.blocks))
        units = {column.name: column.unit for column in columns if column.unit}
        return cls({column.name for column in columns if column.missing}, units, values)

    def plain(self, conditions: Sequence[Condition], most_values: int | None = None) -> str:
        """As it holds for the training rows, with each list written by its shorter side."""
        return self._joined([self._shorter_side(one) for one in conditions], most_values)

    def exact(self, conditions: Sequence[Condition]) -> str:
        """With every value listed, and where new values go."""
        return self._joined(conditions, None)

    def brief(self, conditions: Sequence[Condition]) -> str:
        return self.plain(conditions, VALUES_SHOWN)

    def _joined(self, conditions: Sequence[Condition], most_values: int | None) -> str:
        phrases = []
        for condition in conditions:
            phrase = _phrase(self._as_value(condition), self.units.get(condition.column), most_values)
            if condition.matches_null and condition.column in self.with_nulls and condition.among != ():
                phrase = f"({phrase} or missing)" if len(conditions) > 1 else f"{phrase} or missing"
            phrases.append(phrase)
        return " and ".join(phrases)

    def _as_value(self, condition: Condition) -> Condition:
        """`senior = 0` for `senior <= 0`."""
        values = self.values.get(condition.column, ())
        is_cut = (condition.above is None) != (condition.at_most is None)
        if not (is_cut and len(values) == 2):
            return condition
        return replace(condition, among=(values[condition.at_most is None],))

    def _shorter_side(self, condition: Condition) -> Condition:
        if not (condition.among or condition.excluded):
            return condition
        if not (known := self.values.get(condition.column)):
            return replace(condition, among=condition.among or condition.remaining or None)
        inside = set(condition.among or known).difference(condition.excluded)
        outside = tuple(sorted(set(known) - inside))
        if outside and len(outside) < len(inside):
            return replace(condition, among=None, excluded=outside, remaining=())
        return replace(condition, among=condition.among or tuple(sorted(inside)) or None)


def _phrase(condition: Condition, unit: str | None, most_values: int | None) -> str:
    name = condition.column

    def listed(values: Sequence[str], one: str, many: str) -> str:
        shown = [quoted(value, condition.type, unit) for value in values[:most_values]]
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


def quoted(value: str, value_type: ValueType, unit: str | None = None) -> str:
    return "'" + value.replace("'", "''") + "'" if value_type.is_text else with_unit(value, unit)
