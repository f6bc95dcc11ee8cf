"""The one greedy search, for both measures and both ways of scoring them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.observer import Observer
from sqlmine.selection.fuzzy.measures import Measure

DECIMALS = 11
"""Sums of doubles differ past this, by the order in which they were added."""


@dataclass(frozen=True)
class Greedy:
    measure: Measure
    columns: int
    corrected: bool
    tolerance: float
    observer: Observer

    def extended(self, chosen: Sequence[int]) -> list[int]:
        """Add the column that improves the measure most, for as long as that is called for."""
        chosen = list(chosen)
        while others := [column for column in range(self.columns) if column not in chosen]:
            if not self.corrected and self._merit(chosen) >= self._goal():
                break
            self.observer.progress(f"Comparing pairs of rows for column {len(chosen) + 1}")
            scores = self.measure.scores(chosen, others, corrected=self.corrected)
            best = max(others, key=dict(zip(others, map(self._as_merit, scores), strict=True)).__getitem__)
            if self._suffices(chosen, [*chosen, best]):
                break
            chosen.append(best)
        return chosen

    def without_spares(self, chosen: Sequence[int]) -> list[int]:
        kept = list(chosen)
        for column in chosen:
            if self._suffices(fewer := [other for other in kept if other != column], kept):
                kept = fewer
        return kept

    def steps(self, order: Sequence[int]) -> dict[int, float]:
        """Each column with the score of the columns up to it."""
        return {
            column: self.measure.score(order[:size], corrected=self.corrected)
            for size, column in enumerate(order, 1)
        }

    def _suffices(self, fewer: Sequence[int], more: Sequence[int]) -> bool:
        """The published measures only improve, so they aim at all the columns. A corrected one has a peak."""
        if not self.corrected:
            return self._merit(fewer) >= self._goal()
        return self._merit(fewer) >= self._short_of(self._merit(more))

    def _goal(self) -> float:
        return self._short_of(self._merit(range(self.columns)))

    def _short_of(self, merit: float) -> float:
        """Less the tolerated share of the way to it from no columns."""
        return round(merit - self.tolerance * max(merit - self._merit([]), 0), DECIMALS)

    def _merit(self, columns: Sequence[int]) -> float:
        return self._as_merit(self.measure.score(columns, corrected=self.corrected))

    def _as_merit(self, score: float) -> float:
        return round(self.measure.sign * score, DECIMALS)
