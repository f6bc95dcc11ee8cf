"""A predictor's rules, lines and reasons in words."""

from collections.abc import Collection, Iterator, Sequence
from functools import singledispatch

from sqlmine.base.text import number_text
from sqlmine.model.blocks import Block
from sqlmine.model.conditions import Condition
from sqlmine.model.lines import Line, Slope
from sqlmine.model.predictors import Predictor
from sqlmine.model.scorecards import Scorecard
from sqlmine.model.structure import Structure
from sqlmine.wording.conditions import Phrase, Wording
from sqlmine.wording.slopes import SlopeWording


class ModelWording:
    """Says the parts of one predictor."""

    def __init__(self, model: Predictor) -> None:
        self._model = model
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
        if line.slope is None:
            return condition or "base"
        words = self._slope(line.slope).exact()
        return f"{words}, if {condition}" if condition else words

    def in_block(self, line: Line, *, groups: bool) -> str:
        """What a line gives its printed points for, where a single column is named already.

        With `groups`, a long list is shown as one.
        """
        slope = line.slope
        if len(line.columns) > 1:
            condition = self.brief(line.conditions, groups=groups)
            return f"{slope.column}: {self._slope(slope).in_block()}, if {condition}" if slope else condition
        if slope is None:
            return self._wording.members(line.conditions[0], groups=groups)
        codes = ", ".join(code for test in line.conditions for code in test.excluded)
        return self._slope(slope).in_block() + (f" (not {codes})" if codes else "")

    def _slope(self, slope: Slope) -> SlopeWording:
        return SlopeWording(
            slope, self._model.column(slope.column).type.is_moment, self._model.units.get(slope.column)
        )


@singledispatch
def reason_texts(structure: Structure, wording: ModelWording) -> list[str]:
    """The texts that a row's reason is made of. By default, the conditions of each rule."""
    return [wording.conditions(rule.conditions) for rule in structure.rules]


@reason_texts.register
def _block_reasons(structure: Scorecard, wording: ModelWording) -> list[str]:
    return [text for block in structure.blocks for text in _reason_starts(wording, block)]


def _reason_starts(wording: ModelWording, block: Block) -> Iterator[str]:
    """The four ways in which a block's reason starts, each up to the size of its points.

    The first is for a row that gets more than the average, and the second for one that gets less. The other
    two are the same for a row with an unknown value.
    """
    line = block.lines[0]
    for sign in "+-":
        subject = _side_of(wording, line, sign) if line.mean_points is None else " and ".join(block.columns)
        yield f"{subject} ({sign}"
    for sign in "+-":
        yield f"{' or '.join(line.averages)} unknown, taken as average ({sign}"


def _side_of(wording: ModelWording, line: Line, sign: str) -> str:
    """Where a row lies that a line gives points of this sign. It names a line whose mean is not known."""
    phrases = [wording.conditions(line.conditions)] if line.conditions else []
    if slope := line.slope:
        is_above = ((line.points > 0) == (sign == "+")) != slope.counts_down
        phrases.insert(0, f"{slope.column} {'above' if is_above else 'below'} {number_text(slope.anchor)}")
    return " and ".join(phrases)
