"""What one column's texts stand for: words, ranges or numbered answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sqlmine.hedges.intervals import Interval
from sqlmine.hedges.ranges import RangeReader
from sqlmine.hedges.vocabulary import Reading, Vocabulary, numbered

MOST_STEPS, MOST_END_LABELS = 11, 3


@dataclass(frozen=True)
class AnswerReader:
    vocabulary: Vocabulary
    ranges: RangeReader
    is_numbered: bool
    """Whether the number in `4 - Agree` is a degree. That in `4 - West` is only a code."""

    @classmethod
    def of(cls, vocabulary: Vocabulary, texts: Sequence[tuple[str, int]]) -> Self:
        """From the column's texts, each with its rows."""
        answers = [(text, rows) for text, rows in texts if not vocabulary.is_off_scale(text)]
        ranges = RangeReader.of(answers)
        labelled = [found for text, _ in answers if not ranges.read(text) and (found := numbered(text))]
        known = sum(vocabulary.read(label) is not None for _, label in labelled)
        bare = {text.strip() for text, _ in answers if text.strip().isdecimal()}
        # As in `1 - Not at all`, `2`, `3`, `4`, `5 - A great deal`.
        has_labelled_ends = (
            len(labelled) <= min(len(bare) + 1, MOST_END_LABELS) and 0 < len(bare) < MOST_STEPS
        )
        has_labelled_ends &= bare.isdisjoint(str(number) for number, _ in labelled)
        return cls(vocabulary, ranges, bool(labelled) and (2 * known >= len(labelled) or has_labelled_ends))

    def read(self, text: str) -> Reading | Interval | None:
        """None for a plain number, and for text that is on no scale."""
        if meant := self.vocabulary.read(text) or self.ranges.read(text):
            return meant
        found = numbered(text) if self.is_numbered and not self.vocabulary.is_off_scale(text) else None
        return Interval(found[0], found[0]) if found else None
