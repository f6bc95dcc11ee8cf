"""Placing the words and ranges of new rows on a model's scale, also those that training never saw."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sqlmine.columns.mixed import Term
from sqlmine.columns.scales import PlacedTerm, Scale
from sqlmine.engines.dialect import NUMBER, WITH_THOUSANDS
from sqlmine.hedges import HedgeAlgebra, Interval, Vocabulary, load_vocabulary
from sqlmine.hedges.answers import AnswerReader
from sqlmine.hedges.ranges import RangeReader
from sqlmine.hedges.vocabulary import ANSWER_SCALES, WordReading, numbered, squeezed
from sqlmine.model.summaries import ColumnSummary


@dataclass(frozen=True)
class TermPlacer:
    """Places the texts of one column of new rows on the scale that the model learned for it."""

    scale: Scale
    """The model's scale, which has no terms if the column held only numbers."""
    summary: ColumnSummary | None
    ignores_terms: bool = False
    """Whether training counted the column's words and ranges as missing, as C4.5 does."""

    def point(self, text: str) -> float | None:
        """The number that a text stands for, or None for text that is on no scale."""
        if self.scale.has_thousands and re.fullmatch(WITH_THOUSANDS, text):
            text = text.replace(",", "")
        if re.fullmatch(NUMBER, text):
            return float(text) if self.scale.has_numbers else None
        if self.ignores_terms:
            return None
        known = self._known.get(text, self._known_words.get(squeezed(text)))
        if known is not None:
            return known
        meant = self._answers.read(text)
        if meant is None and (number_and_label := numbered(text)) and self._words:
            _, label = number_and_label
            return self.point(label)
        if isinstance(meant, WordReading):
            units, numbers = self._knots
            return float(np.interp(HedgeAlgebra().point(meant.word), units, numbers)) if units else None
        if meant is None or not self.scale.has_numbers:
            return None
        return meant.closed(self._extent or meant.finite_part).middle

    def is_off_scale(self, text: str) -> bool:
        """Whether a text is an answer such as "don't know", which has no place on a scale."""
        return self._vocabulary.is_off_scale(text)

    def is_word(self, text: str) -> bool:
        """Whether a text is a word that the vocabulary knows."""
        return isinstance(self._answers.read(text), WordReading)

    def with_terms(self, points: Mapping[str, float]) -> Scale:
        """The scale, with these texts matched exactly where its SQL would not know them."""
        keys = {key for placed in self.scale.terms if placed.term.is_word for key in placed.term.keys}
        new = (
            PlacedTerm(Term(text, False, (text,)), point, point, point)
            for text, point in points.items()
            if text not in self._known and not (text.isascii() and re.sub("[ _-]", "", text.lower()) in keys)
        )
        return replace(
            self.scale, terms=tuple(sorted([*self.scale.terms, *new], key=lambda term: term.point))
        )

    @cached_property
    def _known(self) -> dict[str, float]:
        return {text: placed.point for placed in self.scale.terms for text in placed.term.spellings}

    @cached_property
    def _known_words(self) -> dict[str, float]:
        """The point of each word of the scale, and of each numbered answer's label."""
        points = {}
        for placed in self.scale.terms:
            text = placed.term.text if placed.term.is_word else self._label(placed)
            if text:
                points[squeezed(text)] = placed.point
        return points

    def _label(self, placed: PlacedTerm) -> str | None:
        number_and_label = numbered(placed.term.text) if self._answers.is_numbered else None
        return number_and_label[1] if number_and_label else None

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return load_vocabulary()

    @cached_property
    def _answers(self) -> AnswerReader:
        """A reader of texts, in the units of training."""
        texts = [
            (text, placed.term.rows) for placed in self.scale.terms for text in placed.term.spellings[:1]
        ]
        ranges = RangeReader.of(texts)
        # Training put `4 - Agree` on one point. It did so with `2 years` too, but that has a unit.
        is_numbered = not ranges.unit and any(
            numbered(placed.term.text) and placed.low == placed.high for placed in self.scale.terms
        )
        foreign_scales = ANSWER_SCALES - {reading.scale for reading, _ in self._words}
        return AnswerReader(self._vocabulary, ranges, is_numbered, foreign_scales)

    @cached_property
    def _words(self) -> list[tuple[WordReading, PlacedTerm]]:
        words = (placed for placed in self.scale.terms if placed.term.is_word)
        return [(reading, placed) for placed in words if (reading := self._vocabulary.read(placed.term.text))]

    @cached_property
    def _extent(self) -> Interval | None:
        ends = list(self.summary.blocks) if self.summary else []
        ends = ends or [end for placed in self.scale.terms for end in (placed.low, placed.high)]
        ends = list(filter(math.isfinite, ends))
        return Interval(min(ends), max(ends)) if ends else None

    @cached_property
    def _knots(self) -> tuple[list[float], list[float]]:
        """Points of the unit scale, and their numbers: the model's own words, or else its quantiles."""
        if words := self._words:
            knots = {HedgeAlgebra().point(reading.word): placed.point for reading, placed in words}
            knots |= {
                0.0: min(placed.low for _, placed in words),
                1.0: max(placed.high for _, placed in words),
            }
            return sorted(knots), [knots[unit] for unit in sorted(knots)]
        blocks = self.summary.blocks if self.summary else {}
        blocks = {top: share for top, share in blocks.items() if math.isfinite(top)}
        shares_up_to = np.cumsum(list(blocks.values())) / (sum(blocks.values()) or 1)
        return shares_up_to.tolist(), list(blocks)
