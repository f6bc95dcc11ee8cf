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
"""Its two ends and its middle."""


@dataclass(frozen=True)
class AnswerReader:
    vocabulary: Vocabulary
    ranges: RangeReader
    is_numbered: bool
    """Whether the number in `4 - Agree` is a degree. That in `4 - West` is only a code."""
    foreign_scales: Collection[str]
    """Those whose words have no place in this column."""

    @classmethod
    def of(cls, vocabulary: Vocabulary, texts: Sequence[tuple[str, int]]) -> Self:
        """From the column's texts, each with its rows."""
        answers = [(text, rows) for text, rows in texts if not vocabulary.is_off_scale(text)]
        ranges = RangeReader.of(answers)
        labelled = [found for text, _ in answers if not ranges.read(text) and (found := numbered(text))]
        known = sum(vocabulary.read(label) is not None for _, label in labelled)
        bare = {text.strip() for text, _ in answers if text.replace(".", "", 1).strip().isdecimal()}
        is_numbered = bool(labelled) and (2 * known >= len(labelled) or _has_labelled_ends(labelled, bare))
        # Among visits, "never" is the least, and among days since the last visit it is the most.
        has_amounts = len(bare) > MOST_STEPS or ranges.unit or ranges.currency
        return cls(vocabulary, ranges, is_numbered, ["frequency"] if has_amounts else [])

    def read(self, text: str) -> WordReading | Interval | None:
        """None for a plain number, and for text that is on no scale."""
        if (word := self.vocabulary.read(text)) and word.scale not in self.foreign_scales:
            return word
        if interval := self.ranges.read(text):
            return interval
        found = numbered(text) if self.is_numbered and not self.vocabulary.is_off_scale(text) else None
        return Interval(found[0], found[0]) if found else None


def _has_labelled_ends(labelled: Sequence[tuple[int, str]], bare: set[str]) -> bool:
    """As in `1 - Not at all`, `2`, `3`, `4`, `5 - A great deal`."""
    return (
        0 < len(bare) < MOST_STEPS
        and len(labelled) <= min(len(bare) + 1, MOST_END_LABELS)
        and bare.isdisjoint(str(number) for number, _ in labelled)
    )
