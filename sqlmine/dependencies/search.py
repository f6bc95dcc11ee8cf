"""All minimal dependencies within an error, level by level over the size of the left side."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, combinations, islice

import numpy as np

from sqlmine.arrays import Integers
from sqlmine.dataset.agreement import Agreement, agreements
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.sums import Target
from sqlmine.profile.exact import EVIDENCE_BITS
from sqlmine.profile.roles import Dependency

SAMPLE_FACTORS = (3, 15)
"""Samples have this many times the violations that the whole table may have."""
SMALLEST_SAMPLE = 500
FETCHED_ROWS = 100_000
"""Up to this size a sample is counted in memory: a query for each side would take longer to plan."""
DENSE_CELLS = 20
"""With up to this many cells for each row, counting into an array is faster than sorting."""
SIDES_PER_ROUND = 20
MEANINGFUL_MU = 0.5
MEANINGFUL_MU_OF_NEAR_KEY = 0.9
"""A left side that is a key within the error has a small g3 with any right side."""

Side = tuple[int, ...]
RightSides = dict[Side, list[int]]
"""Left sides, each with the right sides to try. All are features of the dataset."""


@dataclass
class Found:
    dependencies: list[Dependency] = field(default_factory=list)
    keys: list[tuple[str, ...]] = field(default_factory=list)
    """Minimal keys. Each determines every column, which is not listed again."""
    constants: dict[str, float] = field(default_factory=dict)
    """The columns that are constant within the error, with their g3."""
    notes: list[str] = field(default_factory=list)


class DependencySearch:
    """The dataset's codes must tell all values apart. Left sides are drawn from the features `lefts`."""

    def __init__(self, dataset: Dataset, lefts: range, rights: Sequence[int], max_error: float) -> None:
        self._dataset, self._rows, self._names = dataset, dataset.rows, dataset.names
        self._lefts, self._rights, self._observer = lefts, list(rights), dataset.engine.observer
        self._allowed = math.floor(max_error * self._rows + 1e-9)
        self._found, self._tried = Found(), 0
        self._alone = _agreements(dataset, {(): self._rights})
        sizes = {max(SMALLEST_SAMPLE, factor * self._allowed) for factor in SAMPLE_FACTORS}
        sizes = {size for size in sizes if 2 * size < self._rows} | (
            {self._rows} if self._rows <= FETCHED_ROWS else set()
        )
        self._samples = [_sample(dataset.head(size)) for size in sorted(sizes)]

    def run(self, max_lhs: int, budget: int) -> Found:
        level = self._record({(): self._rights}, self._alone)
        sides_tried = 0
        for size in range(1, max_lhs + 1):
            candidates = dict(islice(self._extensions(level), budget - sides_tried + 1))
            closed = list(islice(self._closed_sides(size, candidates), budget - sides_tried + 1))
            if (sides_tried := sides_tried + len(candidates) + len(closed)) > budget:
                self._found.notes.append(
                    f"The search is complete only for left sides of up to {size - 1} columns: those of"
                    f" {size} would pass the budget of {budget:,} left sides."
                    " Raise --budget, or --include fewer columns."
                )
                break
            self._tried += sum(map(len, candidates.values()))
            level = self._record(candidates, self._measure(candidates, size))
            self._found.keys += self._keys_among(closed)
        self._found.dependencies = _ranked(self._found.dependencies)
        return self._found

    def _closed_sides(self, size: int, candidates: RightSides) -> Iterator[Side]:
        """Sides with no right side left to try that may be minimal keys, unless chance would make them so."""
        if size < 2 or self._rights != list(self._lefts):
            return
        # The chance that two different rows agree.
        agreeing = [
            max(self._alone[(), at].pdep * self._rows - 1, 0) / max(self._rows - 1, 1) for at in self._lefts
        ]
        least = (EVIDENCE_BITS + math.log2(max(math.comb(len(self._lefts), size), 1))) * math.log(2)
        known = [set(map(self._names.index, key)) for key in self._found.keys]
        yield from (
            side
            for side in combinations([at for at in self._lefts if {at} not in known], size)
            if side not in candidates
            and math.comb(self._rows, 2) * math.prod(agreeing[at] for at in side) > least
            and math.prod(self._distinct[at] for at in side) >= self._rows
            and not any(key <= {*side} for key in known)
        )

    def _keys_among(self, sides: Sequence[Side]) -> list[tuple[str, ...]]:
        for size in sorted({min(FETCHED_ROWS, self._rows), self._rows}) if sides else ():
            rows = self._dataset if size == self._rows else self._dataset.head(size)
            measured = _agreements(rows, {side: [side[0]] for side in sides})
            sides = [side for (side, _), one in measured.items() if one.groups == rows.rows]
        return [tuple(self._names[at] for at in side) for side in sides]

    @cached_property
    def _distinct(self) -> list[int]:
        return [
            one.groups for one in _agreements(self._dataset, {(at,): [at] for at in self._lefts}).values()
        ]

    def _extensions(self, level: RightSides) -> Iterator[tuple[Side, list[int]]]:
        """The next left sides, each with the right sides that none of its parts determines."""
        for side in level:
            for added in self._lefts[self._lefts.index(side[-1]) + 1 if side else 0 :]:
                parts = [level.get(part, []) for part in combinations((*side, added), len(side))]
                open_rights = set(level[side]).intersection(*parts) - {added}
                if rights := sorted(open_rights):
                    yield (*side, added), rights

    def _measure(self, candidates: RightSides, size: int) -> dict[tuple[Side, int], Agreement]:
        """The agreements of the candidates that no sample refutes."""
        measured: dict[tuple[Side, int], Agreement] = {}
        sides = list(candidates)
        for start in range(0, len(sides), SIDES_PER_ROUND):
            self._observer.progress(f"Left sides of {size} columns: {start:,} of {len(sides):,}")
            alive = {side: candidates[side] for side in sides[start : start + SIDES_PER_ROUND]}
            for sample in self._samples:
                seen = sample(alive)
                alive = {
                    side: kept
                    for side, rights in alive.items()
                    if (kept := [one for one in rights if seen[side, one] <= self._allowed])
                }
            measured |= _agreements(self._dataset, alive)
        return measured

    def _record(self, candidates: RightSides, measured: Mapping[tuple[Side, int], Agreement]) -> RightSides:
        """Record what holds, and give the candidates that do not."""
        still_open = {}
        for side, rights in candidates.items():
            holding = {one: measured[side, one] for one in rights if self._holds(measured.get((side, one)))}
            if not side:
                self._found.constants = {self._names[one]: found.g3 for one, found in holding.items()}
            elif any(found.groups == self._rows for found in holding.values()):
                self._found.keys.append(tuple(map(self._names.__getitem__, side)))
            else:
                self._found.dependencies += [self._dependency(side, *pair) for pair in holding.items()]
            if rest := [one for one in rights if one not in holding]:
                still_open[side] = rest
        return still_open

    def _holds(self, found: Agreement | None) -> bool:
        return found is not None and found.violations <= self._allowed

    def _dependency(self, side: Side, right: int, found: Agreement) -> Dependency:
        alone = self._alone[(), right]
        mu_plus = found.mu_plus(alone)
        # Only a row that repeats a left side, and agrees on the right, speaks against chance.
        evidence = (found.modal_rows - found.groups) * -math.log2(alone.pdep)
        is_near_key = self._rows - found.groups <= self._allowed
        is_accident = mu_plus < (
            MEANINGFUL_MU_OF_NEAR_KEY if is_near_key else MEANINGFUL_MU
        ) or evidence < EVIDENCE_BITS + math.log2(self._tried)
        lhs = tuple(self._names[one] for one in side)
        return Dependency(lhs, self._names[right], found.g3, mu_plus, is_accident)


def _ranked(dependencies: Sequence[Dependency]) -> list[Dependency]:
    """Those that a few rows break come first, since they show what to clean, and accidents last.

    The right sides take turns, so that one dirty column does not fill the top of the list.
    """
    turns: Counter[tuple[object, ...]] = Counter()
    places = {}
    for one in sorted(dependencies, key=lambda one: (-round(one.mu_plus, 1), -one.g3, -one.mu_plus)):
        tier = (one.is_accident, one.g3 == 0, len(one.lhs))
        places[one] = (*tier, turns[*tier, one.rhs])
        turns[*tier, one.rhs] += 1
    return sorted(places, key=places.__getitem__)


def _agreements(dataset: Dataset, candidates: RightSides) -> dict[tuple[Side, int], Agreement]:
    codes = [dataset.code(feature) for feature in range(len(dataset.features))]
    keys = [([codes[at] for at in side], [codes[at] for at in rights]) for side, rights in candidates.items()]
    sums = [dataset.sums(left, target=Target(), each=rights) for left, rights in keys]
    pairs = [(side, right) for side, rights in candidates.items() for right in rights]
    return dict(zip(pairs, chain.from_iterable(agreements(sums)), strict=True))


def _sample(rows: Dataset) -> Callable[[RightSides], dict[tuple[Side, int], int]]:
    """A function that gives the violations of some candidates among these rows."""
    if rows.rows > FETCHED_ROWS:
        return lambda some: {pair: one.violations for pair, one in _agreements(rows, some).items()}
    sums = rows.sums([rows.code(feature) for feature in range(len(rows.features))], target=Target())
    codes, counts = np.ascontiguousarray(sums.keys.T), sums.values[:, 0]
    return lambda some: {
        (side, right): found
        for side, rights in some.items()
        for right, found in zip(rights, _violations(codes[list(side)], codes[rights], counts), strict=True)
    }


def _violations(left: Integers, rights: Integers, counts: Integers) -> Iterator[int]:
    """`left` and `rights` have shape (columns, different rows), and `counts` each row's copies."""
    group, rows, weights = np.zeros(len(counts), np.int64), counts.sum(), counts.astype(float)
    for column in left:
        group = group * (column.max() + 1) + column
        if group.max() > len(group):
            group = np.unique(group, return_inverse=True)[1]
    groups = group.max() + 1
    for right in rights:
        width = right.max() + 1
        if groups * width <= DENSE_CELLS * len(group):
            modal = (
                np.bincount(right * groups + group, weights, groups * width).reshape(width, -1).max(axis=0)
            )
        else:
            cells, cell = np.unique(group * width + right, return_inverse=True)
            modal = np.maximum.reduceat(
                np.bincount(cell, weights), np.flatnonzero(np.diff(cells // width, prepend=-1))
            )
        yield int(rows - modal.sum())
