"""Where one training set puts a mixed column's terms among its numbers, and where the column may be cut."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.columns.mixed import Meaning
from sqlmine.columns.scales import PlacedTerm, Scale
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import MISSING, MixedEncoding
from sqlmine.data.histograms import Histogram
from sqlmine.data.words.fitting import Fitter, ScaleFit, TermCounts, best_fit, linear_fit
from sqlmine.hedges import Interval, Word

DIGITS = 4
"""Points are rounded to about this many digits of the range, so that thresholds can be read."""
WORD_LEVELS = 4
HEDGE_BITS = 1.0
"""The penalty of a cut, for each hedge of the shortest word that ends there. Tuned on `benchmarks.words`."""


@dataclass(frozen=True)
class Quantification:
    """How an algorithm turns words into numbers."""

    fit: Fitter
    intervals: bool = False
    """Whether a value is an interval, cut only at interval ends, and not a point."""
    short_words: bool = False
    """Whether cuts are penalised by the length of the word at whose end they lie."""


class Placement:
    """Where one training set puts the terms of a mixed column among its numbers."""

    def __init__(self, encoding: MixedEncoding, how: Quantification, codes: Integers, rows: Floats) -> None:
        """`rows` has shape (codes, classes): the training rows with each of the `codes`."""
        self.encoding = encoding
        self._how = how
        maxima = encoding.numbers.maxima if encoding.numbers else {}
        self._number_codes = np.array(list(maxima), np.int64) + encoding.last_unordered
        self._numbers = np.array(list(maxima.values()))
        counts = self._class_counts(codes, rows)
        self._fit = how.fit(counts, encoding.column.stated)
        self._range = encoding.column.stated.range or counts.extent
        self._decimals = DIGITS - math.ceil(math.log10(self._range.width or 1))
        self._placed = [self._place(meaning, self._fit) for meaning in encoding.column.terms]
        self.points = np.array(
            [-math.inf, *(placed.point for placed in self._placed[: encoding.last_unordered])]
        )
        """The number that each unordered code stands for. NULL is lowest."""

    @cached_property
    def scale(self) -> Scale:
        """The terms with their places, lowest first, as a result stores them."""
        ordered = sorted(self._placed, key=lambda placed: (placed.point, placed.term.text))
        column = self.encoding.column
        return Scale(tuple(ordered), not column.is_all_words, column.has_thousands)

    def positions(self, codes: Integers) -> Floats:
        """The number that each code stands for, be it of a term or of a number."""
        is_term = codes <= self.encoding.last_unordered
        positions = np.empty(len(codes))
        positions[is_term] = self.points[codes[is_term]]
        positions[~is_term] = self._numbers[np.searchsorted(self._number_codes, codes[~is_term])]
        return positions

    def penalties(self, positions: Floats, sums: Integers) -> Floats:
        """For ascending cells, the penalty in bits for a cut after each; infinite where none may lie."""
        low, high = positions, np.append(positions[1:], math.inf)
        penalties = np.where(np.isinf(low) | np.isinf(high), 0.0, math.inf)  # NULL may always be set apart
        for penalty, cuts in self._cuts:
            in_gap = np.searchsorted(cuts, high) > np.searchsorted(cuts, low)
            penalties = np.minimum(penalties, np.where(in_gap, penalty, math.inf))
        if self._how.short_words:
            penalties[:-1][self._inside_pure_word(positions, sums)] = math.inf
        return penalties

    def threshold(self, low: float, high: float) -> float:
        """The cheapest cut between two positions: the last up to their midpoint, or else the first."""
        for _, cuts in self._cuts:
            inside = cuts[(low <= cuts) & (cuts < high)]
            if len(inside):
                return float(inside[max(bisect_right(inside, (low + high) / 2) - 1, 0)])
        raise AssertionError("a split lies only where `penalties` allows one")

    @property
    def cuts_anywhere(self) -> bool:
        """Whether a cut may be moved to any number, and is not drawn to the ends of words."""
        return not self._how.short_words

    @cached_property
    def _cuts(self) -> Sequence[tuple[float, Floats]]:
        """The possible thresholds, ascending, in groups from the lowest penalty to the highest."""
        # Without numbers to fill the gaps, the words that training never saw mark them.
        terms = self._placed[: self.encoding.last_unordered if len(self._numbers) else None]
        if self._how.intervals:
            marks = [end for placed in terms for end in (placed.low, placed.high)]
        else:
            marks = [placed.point for placed in terms]
        values = np.unique([*self._numbers, *marks])
        if self._how.short_words and self._word_ends:
            return [(HEDGE_BITS * hedges, ends) for hedges, ends in enumerate([*self._word_ends, values])]
        band_ends = [] if len(self._numbers) else [placed.high for placed in terms if not placed.term.is_word]
        return [(0.0, np.unique(band_ends)), (0.0, values)]

    @cached_property
    def _word_ends(self) -> list[Floats]:
        """For words of each length, where their intervals meet. Empty if the column has no words."""
        levels = range(1, WORD_LEVELS + 1) if self.encoding.column.rows_of(words=True) else ()
        intervals_by_level = (self._fit.algebra.level(level)[:-1] for level in levels)
        return [
            np.array([self._rounded(self._fit.number(unit.high)) for _, unit in intervals])
            for intervals in intervals_by_level
        ]

    def _inside_pure_word(self, positions: Floats, sums: Integers) -> Mask:
        """The gaps between cells that lie in one word's interval, all of whose rows share a class."""
        inside = np.zeros(len(positions) - 1, bool)
        for ends in self._word_ends:
            word = np.where(np.isinf(positions), -1, np.searchsorted(ends, positions))
            _, starts, group = np.unique(word, return_index=True, return_inverse=True)
            pure = np.count_nonzero(np.add.reduceat(sums, starts), axis=1) == 1
            inside |= (group[1:] == group[:-1]) & pure[group[1:]]
        return inside

    def _class_counts(self, codes: Integers, rows: Floats) -> TermCounts:
        words: dict[Word, Floats] = {}
        ends = []
        is_number = codes > self.encoding.last_unordered
        for code, class_rows in zip(codes[~is_number], rows[~is_number], strict=True):
            meaning = self.encoding.seen[code - 1].value if code != MISSING else None
            if isinstance(meaning, Word):
                words[meaning] = words.get(meaning, 0) + class_rows
            elif meaning:
                ends += [end for end in (meaning.low, meaning.high) if math.isfinite(end)]
        numbers = self._numbers[np.searchsorted(self._number_codes, codes[is_number])]
        ends += [*numbers[:1], *numbers[-1:]]
        extent = Interval(min(ends, default=0.0), max(ends, default=1.0))
        return TermCounts(extent, numbers, rows[is_number], words)

    def _place(self, meaning: Meaning, fit: ScaleFit) -> PlacedTerm:
        if isinstance(meaning.value, Word):
            interval = fit.interval(meaning.value)
            point = interval.middle if self._how.intervals else fit.point(meaning.value)
        else:
            interval = meaning.value.closed(self._range)
            point = interval.middle
        return PlacedTerm(meaning.term, *map(self._rounded, (point, interval.low, interval.high)))

    def _rounded(self, number: float) -> float:
        """Small numbers keep their own digits too, since a skewed column has most of its rows among them."""
        needed = DIGITS - math.ceil(math.log10(abs(number))) if number else 0
        decimals = min(max(self._decimals, needed), self._decimals + 2 * DIGITS)
        return round(float(number), decimals) + 0.0


Placements = Mapping[int, Placement]
"""The placement of each mixed feature."""


def place_terms(dataset: Dataset, how: Quantification | None, counts: Histogram) -> dict[int, Placement]:
    """The placement of every mixed feature, from the counts of a training set."""
    placements = {}
    for feature, encoding in enumerate(dataset.features):
        if isinstance(encoding, MixedEncoding):
            cells = counts.of(feature)
            rows = cells.sums.astype(np.float64) * dataset.unit
            placements[feature] = Placement(encoding, how or Quantification(linear_fit), cells.codes, rows)
    return placements


def target_free_placement(encoding: MixedEncoding) -> Placement:
    """Place the terms by how often each word and number occurs in the whole table, ignoring the classes."""
    rows = dict(enumerate((meaning.term.rows for meaning in encoding.seen), 1))
    if encoding.numbers:
        codes = (encoding.last_unordered + code for code in encoding.numbers.maxima)
        rows |= zip(codes, encoding.numbers.sizes, strict=True)
    counts = np.array([list(rows.values())], float).T
    return Placement(encoding, Quantification(best_fit), np.array(list(rows)), counts)


def target_free_placements(dataset: Dataset) -> Placements:
    """The placement of every mixed feature, with no look at the classes."""
    return {
        feature: target_free_placement(encoding)
        for feature, encoding in enumerate(dataset.features)
        if isinstance(encoding, MixedEncoding)
    }
