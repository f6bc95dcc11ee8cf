"""All minimal dependencies within an error, level by level over the size of the left side."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice

from sqlmine.base.messages import flag
from sqlmine.columns.exact import EVIDENCE_BITS
from sqlmine.columns.roles import Dependency
from sqlmine.data.agreement import Agreement
from sqlmine.data.dataset import Dataset
from sqlmine.observer import Progress
from sqlmine.reducts.dependencies.measuring import (
    FetchedRows,
    RightSides,
    Side,
    measure_agreements,
    rows_in_memory,
)

ROWS_REFUTING_KEYS = 100_000
SIDES_PER_ROUND = 20
MEANINGFUL_MU = 0.5
ERROR_OF_PAIRS = 2
"""A wrong cell in a group of two fails its only test, so the tests may fail twice as often as the rows."""


@dataclass
class Found:
    """The dependencies, keys and constants that a search has found, with notes on its limits."""

    dependencies: list[Dependency] = field(default_factory=list)
    keys: list[tuple[str, ...]] = field(default_factory=list)
    """Minimal keys. Each determines every column, which is not listed again."""
    constants: dict[str, float] = field(default_factory=dict)
    """The columns that are constant within the error, with their g3."""
    notes: list[str] = field(default_factory=list)


class DependencySearch:
    """A search for the minimal dependencies that hold within `max_error`.

    The dataset's codes must tell all values apart. Left sides are drawn from the features `lefts`.
    """

    def __init__(
        self, dataset: Dataset, lefts: range, rights: Sequence[int], max_error: float, progress: Progress
    ) -> None:
        self._dataset = dataset
        self._rows = dataset.rows
        self._names = dataset.names
        self._lefts = lefts
        self._rights = list(rights)
        self._progress = progress
        self._allowed_violations = math.floor(max_error * self._rows + 1e-9)
        self._found = Found()
        self._dependencies_tried = 0
        self._allowed_error = ERROR_OF_PAIRS * max_error
        self._alone = measure_agreements(dataset, {(): self._rights})
        self._is_all_fetched = self._rows <= rows_in_memory(dataset)
        self._fetched = FetchedRows(
            dataset if self._is_all_fetched else dataset.head(rows_in_memory(dataset))
        )

    def run(self, max_lhs: int, budget: int) -> Found:
        """Search left sides of up to `max_lhs` columns, but no level that would pass `budget` sides."""
        level = self._record({(): self._rights}, self._alone)
        sides_tried = 0
        for size in range(1, max_lhs + 1):
            candidates = dict(islice(self._extensions(level), budget - sides_tried + 1))
            closed = list(islice(self._closed_sides(size, candidates), budget - sides_tried + 1))
            sides_tried += len(candidates) + len(closed)
            if sides_tried > budget:
                self._found.notes.append(
                    f"The search is complete only for left sides of up to {size - 1} columns:"
                    f" those of {size} would pass the budget of {budget:,} left sides."
                    f" Raise {flag('budget')}, or {flag('include')} fewer columns."
                )
                break
            self._dependencies_tried += sum(map(len, candidates.values()))
            level = self._record(candidates, self._measure(candidates, size))
            self._found.keys += self._keys_among(closed)
        self._found.dependencies = _ranked(self._found.dependencies)
        return self._found

    def _closed_sides(self, size: int, candidates: RightSides) -> Iterator[Side]:
        """Sides with no right side left to try that may be minimal keys, unless chance would make them so."""
        if size < 2 or self._rights != list(self._lefts):
            return
        # The chance that two different rows agree.
        chance_to_agree = [
            max(self._alone[(), feature].pdep * self._rows - 1, 0) / max(self._rows - 1, 1)
            for feature in self._lefts
        ]
        least_chance_pairs = (
            EVIDENCE_BITS + math.log2(max(math.comb(len(self._lefts), size), 1))
        ) * math.log(2)
        known_keys = [set(map(self._names.index, key)) for key in self._found.keys]
        yield from (
            side
            for side in combinations(
                [feature for feature in self._lefts if {feature} not in known_keys], size
            )
            if side not in candidates
            and math.comb(self._rows, 2) * math.prod(chance_to_agree[feature] for feature in side)
            > least_chance_pairs
            and math.prod(self._distinct[feature] for feature in side) >= self._rows
            and not any(key <= {*side} for key in known_keys)
        )

    def _keys_among(self, sides: Sequence[Side]) -> list[tuple[str, ...]]:
        """The names of the sides that are keys. The first rows refute most others cheaply."""
        if not sides:
            return []
        for size in sorted({min(ROWS_REFUTING_KEYS, self._rows), self._rows}):
            head = self._dataset if size == self._rows else self._dataset.head(size)
            measured = measure_agreements(head, {side: [side[0]] for side in sides})
            sides = [side for (side, _), agreement in measured.items() if agreement.groups == head.rows]
        return [self._names_of(side) for side in sides]

    def _names_of(self, side: Side) -> tuple[str, ...]:
        return tuple(self._names[feature] for feature in side)

    @cached_property
    def _distinct(self) -> list[int]:
        """The number of different values of each feature that may be on the left."""
        measured = measure_agreements(self._dataset, {(feature,): [feature] for feature in self._lefts})
        return [agreement.groups for agreement in measured.values()]

    def _extensions(self, level: RightSides) -> Iterator[tuple[Side, list[int]]]:
        """The next left sides, each with the right sides that none of its parts determines."""
        for side in level:
            start = self._lefts.index(side[-1]) + 1 if side else 0
            for added in self._lefts[start:]:
                parts = [level.get(part, []) for part in combinations((*side, added), len(side))]
                open_rights = set(level[side]).intersection(*parts) - {added}
                if rights := sorted(open_rights):
                    yield (*side, added), rights

    def _measure(self, candidates: RightSides, size: int) -> dict[tuple[Side, int], Agreement]:
        """The agreements of the candidates that the fetched rows do not refute."""
        measured: dict[tuple[Side, int], Agreement] = {}
        sides = list(candidates)
        for start in range(0, len(sides), SIDES_PER_ROUND):
            self._progress(f"Left sides of {size} columns: {start:,} of {len(sides):,}")
            alive = {side: candidates[side] for side in sides[start : start + SIDES_PER_ROUND]}
            holding = self._fetched.holding(alive, self._allowed_violations)
            measured |= (
                holding if self._is_all_fetched else measure_agreements(self._dataset, _by_side(holding))
            )
        return measured

    def _record(self, candidates: RightSides, measured: Mapping[tuple[Side, int], Agreement]) -> RightSides:
        """Record what holds, and give the candidates that do not."""
        still_open = {}
        for side, rights in candidates.items():
            holding = {
                right: measured[side, right] for right in rights if self._holds(measured.get((side, right)))
            }
            if not side:
                self._found.constants = {
                    self._names[right]: agreement.g3 for right, agreement in holding.items()
                }
            elif any(agreement.groups == self._rows for agreement in holding.values()):
                self._found.keys.append(self._names_of(side))
            else:
                self._found.dependencies += [self._dependency(side, *pair) for pair in holding.items()]
            if open_rights := [right for right in rights if right not in holding]:
                still_open[side] = open_rights
        return still_open

    def _holds(self, agreement: Agreement | None) -> bool:
        return agreement is not None and agreement.violations <= self._allowed_violations

    def _dependency(self, side: Side, right: int, agreement: Agreement) -> Dependency:
        alone = self._alone[(), right]
        mu_plus = agreement.mu_plus(alone)
        is_accident = (
            mu_plus < MEANINGFUL_MU
            or agreement.error > self._allowed_error
            or agreement.evidence_bits(alone) < EVIDENCE_BITS + math.log2(self._dependencies_tried)
        )
        names = self._names_of(side), self._names[right]
        return Dependency(*names, agreement.g3, mu_plus, is_accident, agreement.broken_rows)


def _by_side(candidates: Iterable[tuple[Side, int]]) -> RightSides:
    rights: RightSides = {}
    for side, right in candidates:
        rights.setdefault(side, []).append(right)
    return rights


def _ranked(dependencies: Sequence[Dependency]) -> list[Dependency]:
    """Put first the dependencies that a few rows break, since they show what to clean, and accidents last.

    The right sides take turns, so that one dirty column does not fill the top of the list.
    """
    turns: Counter[tuple[object, ...]] = Counter()
    places = {}
    strongest_first = sorted(
        dependencies,
        key=lambda dependency: (-round(dependency.mu_plus, 1), -dependency.g3, -dependency.mu_plus),
    )
    for dependency in strongest_first:
        tier = (dependency.is_accident, dependency.broken_rows == 0, len(dependency.lhs))
        places[dependency] = (*tier, turns[*tier, dependency.rhs])
        turns[*tier, dependency.rhs] += 1
    return sorted(places, key=places.__getitem__)
