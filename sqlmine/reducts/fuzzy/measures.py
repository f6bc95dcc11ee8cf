"""The fuzzy dependency γ and the fuzzy distance D, as published and corrected for chance."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from sqlmine.model.selection import ColumnSet, PairSums
from sqlmine.reducts.fuzzy.pairs import Added, Pairs


class FuzzyMeasure(ABC):
    """A score for how well a set of columns keeps the classes apart."""

    sign: int
    """1 if more is better, -1 if less is."""

    @abstractmethod
    def scores(self, base: Sequence[int], added: Sequence[Added], *, corrected: bool) -> list[float]:
        """The score of the base columns together with each of `added`."""

    def score(self, columns: Sequence[int], *, corrected: bool) -> float:
        """The score of one set of columns."""
        return self.scores(columns, [None], corrected=corrected)[0]


def _sets(base: Sequence[int], added: Sequence[Added]) -> list[ColumnSet]:
    return [frozenset(base if column is None else [*base, column]) for column in added]


class Distance(FuzzyMeasure):
    """How alike the rows of different classes are."""

    sign = -1

    def __init__(self, pairs: Pairs, known: Mapping[ColumnSet, PairSums], *, together: bool) -> None:
        """Start from the `known` sums. Only with `together`, the sums within classes, can it be corrected."""
        self._pairs = pairs
        self._together = together
        alike = sum(rows**2 for rows in pairs.classes.values())
        self._unlike = pairs.rows**2 - alike
        self.known = {**known, frozenset[int](): PairSums(self._unlike, alike if together else 0.0)}

    def scores(self, base: Sequence[int], added: Sequence[Added], *, corrected: bool) -> list[float]:
        sets = _sets(base, added)
        unknown = {
            columns: column for columns, column in zip(sets, added, strict=True) if columns not in self.known
        }
        if unknown:
            new_sums = self._pairs.sums(base, list(unknown.values()), together=self._together)
            self.known |= zip(unknown, new_sums, strict=True)
        rows = self._pairs.rows
        sums_by_set = [self.known[columns] for columns in sets]
        if not corrected:
            return [sums.apart / rows**2 for sums in sums_by_set]
        # The share of the similarity that crosses classes. A row's similarity to itself counts as chance.
        by_chance = self._unlike / max(rows - 1, 1)
        return [(sums.apart + by_chance) / (sums.apart + sums.together) for sums in sums_by_set]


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
        keys = [(columns, corrected) for columns in _sets(base, added)]
        unknown = {key: column for key, column in zip(keys, added, strict=True) if key not in self._known}
        if unknown:
            self._known |= zip(unknown, self._measure(base, list(unknown.values()), corrected), strict=True)
        return [self._known[key] for key in keys]

    def _measure(self, base: Sequence[int], added: Sequence[Added], corrected: bool) -> list[float]:
        """Compute γ for the base columns with each of `added`.

        Any column moves rows apart, so the corrected γ asks whether a row is nearer to its own class. A row
        that is as near to both, or near to neither, counts with its class's share, as chance would.
        """
        totals = self._pairs.nearest(base, added, corrected=corrected)
        return [(self._chance if corrected else 1) + total / self._pairs.rows for total in totals]
