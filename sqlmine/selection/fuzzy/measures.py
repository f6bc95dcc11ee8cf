"""The fuzzy dependency γ and the fuzzy distance D, as published and corrected for chance."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from sqlmine.results.selection import ColumnSet, PairSums
from sqlmine.selection.fuzzy.pairs import Added, Pairs


class FuzzyMeasure(ABC):
    sign: int
    """1 if more is better, -1 if less is."""

    @abstractmethod
    def scores(self, base: Sequence[int], added: Sequence[Added], *, corrected: bool) -> list[float]:
        """Of the base columns with each of `added`."""

    def score(self, columns: Sequence[int], *, corrected: bool) -> float:
        return self.scores(columns, [None], corrected=corrected)[0]


def _sets(base: Sequence[int], added: Sequence[Added]) -> list[ColumnSet]:
    return [frozenset(base if one is None else [*base, one]) for one in added]


class Distance(FuzzyMeasure):
    """How alike the rows of different classes are."""

    sign = -1

    def __init__(self, pairs: Pairs, known: Mapping[ColumnSet, PairSums], *, together: bool) -> None:
        """Only the sums `together` allow a corrected score."""
        self._pairs, self._together = pairs, together
        alike = sum(rows**2 for rows in pairs.classes.values())
        self._unlike = pairs.rows**2 - alike
        self.known = {**known, frozenset[int](): PairSums(self._unlike, alike * together)}

    def scores(self, base: Sequence[int], added: Sequence[Added], *, corrected: bool) -> list[float]:
        sets = _sets(base, added)
        if unknown := {own: one for own, one in zip(sets, added, strict=True) if own not in self.known}:
            found = self._pairs.sums(base, list(unknown.values()), together=self._together)
            self.known |= zip(unknown, found, strict=True)
        rows, sums = self._pairs.rows, [self.known[own] for own in sets]
        if not corrected:
            return [one.apart / rows**2 for one in sums]
        # The share of the similarity that crosses classes. A row's similarity to itself counts as chance.
        by_chance = self._unlike / max(rows - 1, 1)
        return [(one.apart + by_chance) / (one.apart + one.together) for one in sums]


class FuzzyDependency(FuzzyMeasure):
    """How far rows are from the nearest row of another class."""

    sign = 1

    def __init__(self, pairs: Pairs) -> None:
        self._pairs = pairs
        shares = {label: rows / pairs.rows for label, rows in pairs.classes.items()}
        self._chance = sum(share**2 for share in shares.values())
        self._known: dict[tuple[ColumnSet, bool], float] = {
            (frozenset(), False): float(len(shares) == 1),
            (frozenset(), True): self._chance,
        }

    def scores(self, base: Sequence[int], added: Sequence[Added], *, corrected: bool) -> list[float]:
        keys = [(own, corrected) for own in _sets(base, added)]
        if unknown := {key: one for key, one in zip(keys, added, strict=True) if key not in self._known}:
            self._known |= zip(unknown, self._measure(base, list(unknown.values()), corrected), strict=True)
        return [self._known[key] for key in keys]

    def _measure(self, base: Sequence[int], added: Sequence[Added], corrected: bool) -> list[float]:
        """Any column moves rows apart, so the corrected γ asks whether a row is nearer to its own class.

        A row that is as near to both, or near to neither, counts with its class's share, as chance would.
        """
        totals = self._pairs.nearest(base, added, corrected=corrected)
        return [(self._chance if corrected else 1) + total / self._pairs.rows for total in totals]
