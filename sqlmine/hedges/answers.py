"""What one column's texts stand for: words, ranges or numbered answers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from sqlmine.hedges.intervals import Interval
from sqlmine.hedges.ranges import RangeReader
from sqlmine.hedges.vocabulary import Vocabulary, WordReading, numbered

MOST_STEPS = 11
"""The longest usual scale runs from 0 to 10."""
MOST_END_LABELS = 3
"""A scale may have labels at its two ends and its middle."""


@dataclass(frozen=True)
class AnswerReader:
    """Reads one column's texts as words, ranges or numbered answers."""

    vocabulary: Vocabulary
    ranges: RangeReader
    is_numbered: bool
    """Whether the number in `4 - Agree` is a degree. That in `4 - West` is only a code."""
    foreign_scales: Collection[str]
    """The scales whose words have no place in this column."""

    @classmethod
    def of(cls, vocabulary: Vocabulary, texts: Sequence[tuple[str, int]]) -> Self:
        """Make the reader that suits a column's texts, each of which comes with its number of rows."""
        answers = [(text, rows) for text, rows in texts if not vocabulary.is_off_scale(text)]
        ranges = RangeReader.of(answers)
        not_ranges = (text for text, _ in answers if not ranges.read(text))
        labelled = list(filter(None, map(numbered, not_ranges)))
        known_labels = sum(vocabulary.read(label) is not None for _, label in labelled)
        bare_numbers = {text.strip() for text, _ in answers if text.replace(".", "", 1).strip().isdecimal()}
        is_numbered = bool(labelled) and (
            2 * known_labels >= len(labelled) or _has_labelled_ends(labelled, bare_numbers)
        )
        # Among visits, "never" is the least, and among days since the last visit it is the most.
        has_amounts = len(bare_numbers) > MOST_STEPS or ranges.unit or ranges.currency
        return cls(vocabulary, ranges, is_numbered, ["frequency"] if has_amounts else [])

    def read(self, text: str) -> WordReading | Interval | None:
        """The word or interval that a text stands for. None for a plain number, or text on no scale."""
        word = self.vocabulary.read(text)
        if word and word.scale not in self.foreign_scales:
            return word
        if interval := self.ranges.read(text):
            return interval
        if not self.is_numbered or self.vocabulary.is_off_scale(text):
            return None
        if number_and_label := numbered(text):
            number, _ = number_and_label
            return Interval(number, number)
        return None


def _has_labelled_ends(labelled: Sequence[tuple[int, str]], bare_numbers: set[str]) -> bool:
    """Whether just the ends have labels, as in `1 - Not at all`, `2`, `3`, `4`, `5 - A great deal`."""
    return (
        0 < len(bare_numbers) < MOST_STEPS
        and len(labelled) <= min(len(bare_numbers) + 1, MOST_END_LABELS)
        and bare_numbers.isdisjoint(str(number) for number, _ in labelled)
    )
