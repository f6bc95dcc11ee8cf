"""Conditions in words."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from sqlmine.base.limits import SHORT_LIST
from sqlmine.base.text import number_text, with_unit
from sqlmine.base.values import ValueType
from sqlmine.columns.mixed import Term
from sqlmine.columns.roles import ColumnRole
from sqlmine.columns.scales import Scale
from sqlmine.model.conditions import Condition
from sqlmine.model.segments import Segmented
from sqlmine.model.summaries import ColumnSummary

FEW_VALUES = 2
"""So many values are easier to read than the one that they leave."""
MEMBERS_SHOWN = 3


class Phrase(NamedTuple):
    """A condition in brief, with the long lists of values that a reader may open."""

    brief: str
    listed: str = ""
    """The condition with every value of its group."""
    as_in_sql: str = ""
    """The condition with the values that its SQL names, where those are the other side's."""


@dataclass(frozen=True)
class Wording:
    """What a model knows of its columns that lets it say a condition more plainly."""

    with_nulls: Mapping[str, Sequence[str]]
    """The columns that had missing values in training, for which alone it is told where NULL goes.

    Each has its answers off the scale, which go with NULL.
    """
    units: Mapping[str, str]
    values: Mapping[str, Sequence[str]]
    """All the values in training of nominal columns and, in ascending order, of numbers that had just two."""
    only_terms: Collection[str]
    """The mixed columns that had words or ranges, but no plain numbers."""
    shares: Mapping[str, Mapping[str, float]]
    """Of nominal columns, the share of the training rows that each of the commonest values had."""

    @classmethod
    def of(
        cls,
        columns: Iterable[ColumnRole],
        summaries: Mapping[str, ColumnSummary],
        scales: Mapping[str, Scale],
        *,
        is_sample: bool,
    ) -> Self:
        """Gather the wording from what a model stores about its columns."""
        columns = list(columns)
        values = {}
        for column in columns:
            if column.name not in summaries:
                continue
            summary = summaries[column.name]
            if summary.values and not summary.unlisted:
                values[column.name] = list(summary.values)
            elif column.type.is_number and column.distinct == len(summary.blocks) == 2 and not is_sample:
                values[column.name] = list(map(number_text, summary.blocks))
        units = {column.name: column.unit for column in columns if column.unit}
        only_terms = set()
        for name, scale in scales.items():
            term_points = {placed.point for placed in scale.terms if placed.term.rows}
            if not scale.has_numbers or (name in summaries and set(summaries[name].blocks) <= term_points):
                only_terms.add(name)
        with_nulls = {column.name: column.off_scale for column in columns if column.missing}
        shares = {name: summary.values for name, summary in summaries.items()}
        return cls(with_nulls, units, values, only_terms, shares)

    @classmethod
    def of_result(cls, model: Segmented) -> Self:
        """The wording of a result that has summaries of its columns."""
        return cls.of(model.columns, model.summaries, model.scales, is_sample=model.is_from_sample)

    def plain(self, conditions: Sequence[Condition], *, groups: bool = False) -> str:
        """Say the conditions by the values that the training rows have. With `groups`, long lists are cut."""
        return self._joined([self._as_seen(condition) for condition in conditions], groups=groups)

    def phrases(self, conditions: Sequence[Condition]) -> list[Phrase]:
        """Say each condition as `plain` does with `groups`, and in full where it has a long list."""
        phrases = []
        for condition in conditions:
            seen = self._as_seen(condition)
            brief = self._said(seen, groups=True, is_alone=len(conditions) == 1)
            listed = self._said(seen) if _is_long(seen) else ""
            as_in_sql = self._said(replace(condition, remaining=())) if _is_long(condition) else ""
            phrases.append(Phrase(brief, listed, "" if as_in_sql == listed else as_in_sql))
        return phrases

    def values_of(self, condition: Condition) -> str:
        """Say a condition as `plain` does, for where its column is named already."""
        return self._without_name(self.plain([condition], groups=True), condition.column)

    def _without_name(self, phrase: str, column: str) -> str:
        name = re.escape(column)
        return re.sub(rf"^{name} (= |is )?", "", re.sub(rf"^(.+?) < {name} <=", r"> \1 and <=", phrase))

    def members(self, condition: Condition, *, groups: bool) -> str:
        """Say the values that pass, for a list in which each row has some of one column's values."""
        scale = condition.scale
        if scale and condition.column in self.only_terms and (condition.above or condition.at_most):
            within = scale.within(condition.above, condition.at_most)
            words = tuple(placed.term.text for placed in within if placed.term.rows)
            if 0 < len(words) <= SHORT_LIST:
                condition = Condition(condition.column, condition.type, condition.matches_null, among=words)
        phrase = self._without_name(self.plain([condition], groups=groups), condition.column)
        listed = re.sub(r"^(not )?in \((.*)\)", r"\1\2", phrase, flags=re.DOTALL)
        return re.sub(r"^in ", "", re.sub(r"^(not|<>|outside) ", "other than ", listed))

    def given(self, condition: Condition, ruled_out: Collection[str]) -> Condition:
        """What is left to say of a condition, for rows that are known not to have some values."""
        seen = self._as_seen(condition)
        excluded = tuple(value for value in seen.excluded if value not in ruled_out)
        return replace(seen, excluded=excluded or seen.excluded)

    def exact(self, conditions: Sequence[Condition]) -> str:
        """Say the conditions with the values that their SQL names."""
        return self._joined(conditions, groups=False)

    def is_group(self, condition: Condition) -> bool:
        """Whether `plain` has a long list for the condition."""
        return _is_long(self._as_seen(condition))

    def _joined(self, conditions: Sequence[Condition], *, groups: bool) -> str:
        is_alone = len(conditions) == 1
        return " and ".join(self._said(test, groups=groups, is_alone=is_alone) for test in conditions)

    def _said(self, condition: Condition, *, groups: bool = False, is_alone: bool = True) -> str:
        if condition.scale and (condition.above or condition.at_most):
            phrase = self._on_scale(condition, condition.scale)
        elif groups and _is_long(condition):
            phrase = self._group(condition)
        else:
            phrase = _phrase(self._as_value(condition), self.units.get(condition.column))
        if others := self._with_null(condition):
            return f"{phrase} or {others}" if is_alone else f"({phrase} or {others})"
        return phrase

    def _with_null(self, condition: Condition) -> str:
        """What passes besides the values that its phrase names."""
        if not condition.matches_null or condition.column not in self.with_nulls:
            return ""
        names_rest = condition.among is None and not (condition.above or condition.at_most)
        answers = () if names_rest else self.with_nulls[condition.column]
        listed = [quoted(answer, ValueType.TEXT) for answer in answers if answer not in condition.excluded]
        if condition.among != ():
            listed.append("missing")
        return " or ".join(listed)

    def _on_scale(self, condition: Condition, scale: Scale) -> str:
        if condition.column in self.only_terms:
            if words := _words_within(condition, scale, only_terms=True):
                return f"{condition.column} is {words}"
            if not scale.has_numbers:
                return f"{condition.column} is none of its words"
        bounds = _bounds(condition, self.units.get(condition.column))
        words = _words_within(condition, scale)
        return f"{bounds} ({words})" if words else bounds

    def _as_value(self, condition: Condition) -> Condition:
        """Name the value where a column has only two: `senior = 0` for `senior <= 0`."""
        values = self.values.get(condition.column, ())
        is_cut = (condition.above is None) != (condition.at_most is None)
        if not (is_cut and len(values) == 2):
            return condition
        lower, upper = values
        return replace(condition, among=(upper if condition.at_most is None else lower,))

    def _group(self, condition: Condition) -> str:
        """A long list by its size and its commonest values."""
        values = condition.among or condition.excluded
        shares = self.shares.get(condition.column, {})
        commonest = sorted(values, key=lambda value: -shares.get(value, 0))[:MEMBERS_SHOWN]
        members = ", ".join(quoted(value, condition.type) for value in commonest)
        relation = "in" if condition.among else "outside"
        return f"{condition.column} {relation} a group of {len(values):,} ({members}, …)"

    def _as_seen(self, condition: Condition) -> Condition:
        """The condition with the values that pass, unless those that fail are far fewer."""
        if condition.scale or not (condition.among or condition.excluded):
            return condition
        known = self.values.get(condition.column)
        if not known:
            return replace(condition, among=condition.among or condition.remaining or None)
        passing = condition.among or tuple(sorted(set(known) - set(condition.excluded)))
        failing = tuple(sorted(set(known) - set(passing)))
        if condition.among and 0 < len(failing) <= SHORT_LIST < len(passing):
            return replace(condition, among=None, excluded=failing, remaining=())
        if condition.among or not passing or len(passing) > max(len(failing), FEW_VALUES):
            return condition
        return replace(condition, among=passing)


def _is_long(condition: Condition) -> bool:
    return len(condition.among or condition.excluded) > SHORT_LIST


def _phrase(condition: Condition, unit: str | None) -> str:
    name = condition.column

    def listed(values: Sequence[str], for_single: str, for_several: str) -> str:
        shown = ", ".join(quoted(value, condition.type, unit) for value in values)
        return f"{name} {for_single} {shown}" if len(values) == 1 else f"{name} {for_several} ({shown})"

    if condition.among is not None:
        return listed(condition.among, "=", "in") if condition.among else f"{name} is missing"
    if condition.remaining:
        return listed(condition.remaining, "=", "in") + " (or a new value)"
    if condition.excluded and (condition.above or condition.at_most) and not condition.scale:
        return f"{_bounds(condition, unit)} (not {', '.join(condition.excluded)})"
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
    """Say a condition's span in the table's words there, else its ranges, else related words."""
    within = scale.within(condition.above, condition.at_most)
    # Among plain numbers, a label such as `5 - A great deal` names its own number and no others.
    terms = [
        placed.term for placed in within if only_terms or placed.term.is_word or placed.low < placed.high
    ]
    choices = (
        [term for term in terms if term.rows and (term.is_word or only_terms)],
        [term for term in terms if term.rows],
        [term for term in terms if len(term.text.split()) <= 2],
    )
    named = next(filter(None, choices), None)
    if named is None:
        return None

    def said(term: Term) -> str:
        is_bare = (term.is_word or not only_terms) and not _says_a_side(term)
        return term.text if is_bare else quoted(term.text, ValueType.TEXT)

    first, last = said(named[0]), said(named[-1])
    if only_terms and first == last and not named[0].is_word:
        return first
    # Of "above average or below" no one could tell which side is meant.
    if condition.above is None and not (only_terms and _says_a_side(named[-1])):
        return f"{last} or below"
    if condition.at_most is None and not (only_terms and _says_a_side(named[0])):
        return f"{first} or above"
    return first if first == last else f"{first} to {last}"


def _says_a_side(term: Term) -> bool:
    return re.search(r"\b(above|below)\b", term.text) is not None


def quoted(value: str, value_type: ValueType, unit: str | None = None) -> str:
    """A value as it is shown: text in SQL's quotes, and anything else with its unit."""
    return "'" + value.replace("'", "''") + "'" if value_type.is_text else with_unit(value, unit)
