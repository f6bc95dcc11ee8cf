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

    with_nulls: Mapping[str, Sequence[str]]
    """Where NULL goes is told only for these columns, which had missing values in training.

    Each has its answers off the scale, which go with NULL.
    """
    units: Mapping[str, str]
    values: Mapping[str, Sequence[str]]
    """All those in training: of nominal columns and, in ascending order, of numbers that had just two."""
    only_terms: Collection[str]
    """The mixed columns that had words or ranges, but no plain numbers."""

    @classmethod
    def of(
        cls,
        columns: Iterable[ColumnRole],
        summaries: Mapping[str, ColumnSummary],
        scales: Mapping[str, Scale],
        *,
        is_sample: bool,
    ) -> Self:
        columns, values = list(columns), {}
        for column in (one for one in columns if one.name in summaries):
            summary = summaries[column.name]
            if summary.values and not summary.unlisted:
                values[column.name] = list(summary.values)
            elif column.type.is_number and column.distinct == len(summary.blocks) == 2 and not is_sample:
                values[column.name] = list(map(number_text, summary.blocks))
        units = {column.name: column.unit for column in columns if column.unit}
        only_terms = {
            name
            for name, scale in scales.items()
            if not scale.has_numbers
            or (
                name in summaries
                and {*summaries[name].blocks} <= {one.point for one in scale.terms if one.term.rows}
            )
        }
        return cls({one.name: one.off_scale for one in columns if one.missing}, units, values, only_terms)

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
            if condition.scale and (condition.above or condition.at_most):
                phrase = self._on_scale(condition, condition.scale)
            else:
                phrase = _phrase(self._as_value(condition), self.units.get(condition.column), most_values)
            if others := self._with_null(condition):
                phrase = f"({phrase} or {others})" if len(conditions) > 1 else f"{phrase} or {others}"
            phrases.append(phrase)
        return " and ".join(phrases)

    def _with_null(self, condition: Condition) -> str:
        """What passes besides the values that its phrase names."""
        if not condition.matches_null or condition.column not in self.with_nulls:
            return ""
        names_rest = condition.among is None and not (condition.above or condition.at_most)
        answers = () if names_rest else self.with_nulls[condition.column]
        listed = [quoted(one, ValueType.TEXT) for one in answers if one not in condition.excluded]
        return " or ".join([*listed, *["missing"] * (condition.among != ())])

    def _on_scale(self, condition: Condition, scale: Scale) -> str:
        if condition.column in self.only_terms:
            if words := _words_within(condition, scale, only_terms=True):
                return f"{condition.column} is {words}"
            if not scale.has_numbers:
                return f"{condition.column} is none of its words"
        bounds, words = _bounds(condition, self.units.get(condition.column)), _words_within(condition, scale)
        return f"{bounds} ({words})" if words else bounds

    def _as_value(self, condition: Condition) -> Condition:
        """`senior = 0` for `senior <= 0`."""
        values = self.values.get(condition.column, ())
        is_cut = (condition.above is None) != (condition.at_most is None)
        if not (is_cut and len(values) == 2):
            return condition
        return replace(condition, among=(values[condition.at_most is None],))

    def _shorter_side(self, condition: Condition) -> Condition:
        if condition.scale or not (condition.among or condition.excluded):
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
    if condition.excluded and (condition.matches_null or not condition.scale):
        return listed(condition.excluded, "<>", "not in")
    if condition.above is None and condition.at_most is None:
        return f"{name} is present"
    return _bounds(condition, unit)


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


def _words_within(condition: Condition, scale: Scale, *, only_terms: bool = False) -> str | None:
    """In the table's own words if it has any there, else in its ranges, else in related words."""
    within = scale.within(condition.above, condition.at_most)
    # Among plain numbers, a label such as `5 - A great deal` names its own number and no others.
    terms = [one.term for one in within if only_terms or one.term.is_word or one.low < one.high]
    kinds = (
        [term for term in terms if term.rows and (term.is_word or only_terms)],
        [term for term in terms if term.rows],
        [term for term in terms if len(term.text.split()) <= 2],
    )
    if (named := next(filter(None, kinds), None)) is None:
        return None
    first, last = (
        one.text if one.is_word or not only_terms else quoted(one.text, ValueType.TEXT)
        for one in (named[0], named[-1])
    )
    if only_terms and first == last and not named[0].is_word:
        return first
    if condition.above is None:
        return f"{last} or below"
    if condition.at_most is None:
        return f"{first} or above"
    return first if first == last else f"{first} to {last}"


def quoted(value: str, value_type: ValueType, unit: str | None = None) -> str:
    return "'" + value.replace("'", "''") + "'" if value_type.is_text else with_unit(value, unit)
