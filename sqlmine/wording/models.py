"""A predictor's rules, lines and reasons in words."""

from collections.abc import Collection, Iterator, Sequence
from functools import singledispatch

from sqlmine.base.text import number_text, with_unit
from sqlmine.model.conditions import Condition
from sqlmine.model.lines import Line
from sqlmine.model.predictors import Predictor
from sqlmine.model.scorecards import Scorecard
from sqlmine.model.structure import Structure
from sqlmine.wording.conditions import Phrase, Wording


class ModelWording:
    """Says the parts of one predictor."""

    def __init__(self, model: Predictor) -> None:
        self._units = model.units
        self._no_condition = "any other row" if model.structure.has_default_rule else "any row"
        self._wording = Wording.of_result(model)

    def conditions(self, conditions: Sequence[Condition]) -> str:
        """The conditions as a phrase that names the same values as their SQL."""
        return self._wording.exact(conditions) or self._no_condition

    def brief(self, conditions: Sequence[Condition], *, groups: bool = True) -> str:
        """The conditions by the values of the training rows. With `groups`, a long list is shown as one."""
        return self._wording.plain(conditions, groups=groups) or self._no_condition

    def phrases(self, conditions: Sequence[Condition]) -> list[Phrase]:
        """The pieces of `brief`, each with any long list in full."""
        return self._wording.phrases(conditions) or [Phrase(self._no_condition)]

    def given(self, condition: Condition, ruled_out: Collection[str]) -> Condition:
        """What is left to say of a condition, for rows that are known not to have some values."""
        return self._wording.given(condition, ruled_out)

    def is_group(self, condition: Condition) -> bool:
        """Whether `brief` shows the condition as a group."""
        return self._wording.is_group(condition)

    def line(self, line: Line) -> str:
        """What a line gives its points for, as a phrase."""
        condition = self.conditions(line.conditions) if line.conditions else ""
        slope = line.slope
        if slope is None:
            return condition or "base"
        low, high, anchor = (
            with_unit(number_text(number), self._units.get(slope.column))
            for number in (slope.low, slope.high, slope.anchor)
        )
        if slope.counts_down:
            words = f"each unit of {slope.column} below {high}, down to {low}"
        else:
            words = f"each unit of {slope.column} above {anchor}, up to {high}"
            if slope.anchor != slope.low:
                words += f" (the opposite below, down to {low})"
        return f"{words}, if {condition}" if condition else words


@singledispatch
def reason_texts(structure: Structure, wording: ModelWording) -> list[str]:
    """The texts that a row's reason is made of. By default, the conditions of each rule."""
    return [wording.conditions(rule.conditions) for rule in structure.rules]


@reason_texts.register
def _line_reasons(structure: Scorecard, wording: ModelWording) -> list[str]:
    return [text for line in structure.lines[1:] for text in _reason_starts(wording, line)]


def _reason_starts(wording: ModelWording, line: Line) -> Iterator[str]:
    """The four ways in which a line's reason starts, each up to the size of its points.

    The first is for a row to which the line adds points, and the second for one that loses some. The other
    two are the same for a row that gets an average.
    """
    condition = wording.conditions(line.conditions) if line.conditions else ""
    for sign in "+-":
        side = ""
        if slope := line.slope:
            is_above = ((line.points > 0) == (sign == "+")) != slope.counts_down
            side = f"{slope.column} {'above' if is_above else 'below'} {number_text(slope.anchor)}"
        yield f"{' and '.join(filter(None, [side, condition]))} ({sign}"
    for sign in "+-":
        yield f"{' or '.join(line.averages)} unknown, taken as average ({sign}"
