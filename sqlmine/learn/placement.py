"""One tree's view of a mixed column: where its terms lie among its numbers, and where it may be cut."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.hedges import Interval, Word
from sqlmine.learn.cells import Mask
from sqlmine.learn.fitting import Evidence, Fit, Fitter, best_fit, linear_fit
from sqlmine.model.scales import PlacedTerm, Scale
from sqlmine.table.coded import CodedTable
from sqlmine.table.codes import MISSING
from sqlmine.table.counts import Counts, Floats, Integers
from sqlmine.table.mixed import Meaning
from sqlmine.table.mixed_codes import MixedCoding

DIGITS = 4
"""Points are rounded to about this many digits of the range, so that thresholds can be read."""
WORD_LEVELS = 4


@dataclass(frozen=True)
class Quantification:
    """How an algorithm turns words into numbers."""

    fit: Fitter
    intervals: bool = False
    """Whether a value is an interval, cut only at interval ends, and not a point."""
    short_words: bool = False
    """Whether cuts are charged by the length of the word at whose end they lie."""


class Placement:
    def __init__(self, coding: MixedCoding, how: Quantification, codes: Integers, rows: Floats) -> None:
        """`rows` is the training set by class, for each of the `codes` that it has."""
        self.coding, self._how = coding, how
        tops = coding.numbers.tops if coding.numbers else {}
        self._number_codes = np.array(list(tops), np.int64) + coding.looked_up
        self._numbers = np.array(list(tops.values()))
        evidence = self._evidence(codes, rows)
        self._fit = how.fit(evidence, coding.column.stated)
        self._range = coding.column.stated.range or evidence.extent
        self._decimals = DIGITS - math.ceil(math.log10(self._range.width or 1))
        self._placed = [self._place(meaning, self._fit) for meaning in coding.column.terms]
        self.points = np.array([-math.inf, *(placed.point for placed in self._placed[: coding.looked_up])])
        """By code, up to the last term's. NULL is lowest."""

    @cached_property
    def scale(self) -> Scale:
        ordered = sorted(self._placed, key=lambda placed: (placed.point, placed.term.text))
        return Scale(tuple(ordered), not self.coding.column.is_all_words)

    def positions(self, codes: Integers) -> Floats:
        is_term = codes <= self.coding.looked_up
        found = np.empty(len(codes))
        found[is_term] = self.points[codes[is_term]]
        found[~is_term] = self._numbers[np.searchsorted(self._number_codes, codes[~is_term])]
        return found

    def charges(self, positions: Floats, units: Integers) -> Floats:
        """For ascending cells, the bits charged for a cut after each; infinite where none may lie."""
        low, high = positions, np.append(positions[1:], math.inf)
        charges = np.where(np.isinf(low) | np.isinf(high), 0.0, math.inf)  # NULL may always be set apart
        for charge, cuts in self._cuts:
            in_gap = np.searchsorted(cuts, high) > np.searchsorted(cuts, low)
            charges = np.minimum(charges, np.where(in_gap, charge, math.inf))
        if self._how.short_words:
            charges[:-1][self._inside_pure_word(positions, units)] = math.inf
        return charges

    def threshold(self, low: float, high: float) -> float:
        """The cheapest cut between two positions: the last up to their midpoint, or else the first."""
        for _, cuts in self._cuts:
            if len(inside := cuts[(low <= cuts) & (cuts < high)]):
                return float(inside[max(bisect_right(inside, (low + high) / 2) - 1, 0)])
        raise AssertionError("a split lies only where `charges` allows one")

    @property
    def cuts_anywhere(self) -> bool:
        return not self._how.short_words

    @cached_property
    def _cuts(self) -> Sequence[tuple[float, Floats]]:
        """The possible thresholds, ascending, in groups from the cheapest to the dearest."""
        seen = self._placed[: self.coding.looked_up]
        marks = [
            end for one in seen for end in ((one.low, one.high) if self._how.intervals else (one.point,))
        ]
        values = np.unique([*self._numbers, *marks])
        if not (self._how.short_words and self._word_ends):
            return [(0.0, values)]
        bits = math.log2(len(self._fit.algebra.shares))
        return [(bits * hedges, ends) for hedges, ends in enumerate([*self._word_ends, values])]

    @cached_property
    def _word_ends(self) -> list[Floats]:
        """For words of each length, where their intervals meet. None if the column has no words."""
        levels = range(1, WORD_LEVELS + 1) if self.coding.column.rows_of(words=True) else ()
        return [
            np.array(
                [
                    self._rounded(self._fit.number(unit.high))
                    for _, unit in self._fit.algebra.level(level)[:-1]
                ]
            )
            for level in levels
        ]

    def _inside_pure_word(self, positions: Floats, units: Integers) -> Mask:
        """The gaps between cells that lie in one word's interval, all of whose rows share a class."""
        inside = np.zeros(len(positions) - 1, bool)
        for ends in self._word_ends:
            word = np.where(np.isinf(positions), -1, np.searchsorted(ends, positions))
            _, starts, group = np.unique(word, return_index=True, return_inverse=True)
            pure = np.count_nonzero(np.add.reduceat(units, starts), axis=1) == 1
            inside |= (group[1:] == group[:-1]) & pure[group[1:]]
        return inside

    def _evidence(self, codes: Integers, rows: Floats) -> Evidence:
        words: dict[Word, Floats] = {}
        ends = []
        is_number = codes > self.coding.looked_up
        for code, own in zip(codes[~is_number], rows[~is_number], strict=True):
            value = self.coding.seen[code - 1].value if code != MISSING else None
            if isinstance(value, Word):
                words[value] = words.get(value, 0) + own
            elif value:
                ends += [end for end in (value.low, value.high) if math.isfinite(end)]
        numbers = self._numbers[np.searchsorted(self._number_codes, codes[is_number])]
        ends += [*numbers[:1], *numbers[-1:]]
        return Evidence(
            Interval(min(ends, default=0.0), max(ends, default=1.0)), numbers, rows[is_number], words
        )

    def _place(self, meaning: Meaning, fit: Fit) -> PlacedTerm:
        if isinstance(meaning.value, Word):
            interval = fit.interval(meaning.value)
            point = interval.middle if self._how.intervals else fit.point(meaning.value)
        else:
            interval = self._closed(meaning.value)
            point = interval.middle
        return PlacedTerm(meaning.term, *map(self._rounded, (point, interval.low, interval.high)))

    def _closed(self, written: Interval) -> Interval:
        """An open range ends where the column's does, or a little further if it begins only there."""
        margin = (self._range.width or 1.0) / 10
        low = written.low if math.isfinite(written.low) else min(self._range.low, written.high - margin)
        high = written.high if math.isfinite(written.high) else max(self._range.high, written.low + margin)
        return Interval(low, high)

    def _rounded(self, number: float) -> float:
        """Small numbers keep their own digits too, since a skewed column has most of its rows among them."""
        own = DIGITS - math.ceil(math.log10(abs(number))) if number else 0
        return round(float(number), min(max(self._decimals, own), self._decimals + 2 * DIGITS)) + 0.0


def place_terms(table: CodedTable, how: Quantification | None, counts: Counts) -> dict[int, Placement]:
    """The placement of every mixed feature, from the counts of a training set."""
    placements = {}
    for feature, coding in enumerate(table.features):
        if isinstance(coding, MixedCoding):
            own = counts.of(feature)
            rows = own.classes.astype(np.float64) * table.unit
            placements[feature] = Placement(coding, how or Quantification(linear_fit), own.codes, rows)
    return placements


def target_free_placement(coding: MixedCoding) -> Placement:
    """From how often each word and number occurs in the whole table, with no look at the classes."""
    rows = dict(enumerate((meaning.term.rows for meaning in coding.seen), 1))
    if coding.numbers:
        rows |= zip(
            (coding.looked_up + code for code in coding.numbers.tops), coding.numbers.sizes, strict=True
        )
    return Placement(
        coding, Quantification(best_fit), np.array(list(rows)), np.array([list(rows.values())], float).T
    )
