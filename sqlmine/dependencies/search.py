"""All minimal dependencies within an error, level by level over the size of the left side."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice

from sqlmine.dependencies.measures import Agreement, Side, agreements
from sqlmine.model.findings import Dependency
from sqlmine.table.coded import CodedTable
from sqlmine.table.exact import EVIDENCE_BITS

SAMPLE_FACTORS = (3, 15)
"""Samples have this many times the violations that the whole table may have."""
SMALLEST_SAMPLE = 500
SIDES_PER_ROUND = 20
MEANINGFUL_MU = 0.5
MEANINGFUL_MU_OF_NEAR_KEY = 0.9
"""A left side that is a key within the error has a small g3 with any right side."""

Candidates = dict[Side, list[str]]


@dataclass
class Found:
    dependencies: list[Dependency] = field(default_factory=list)
    keys: list[tuple[str, ...]] = field(default_factory=list)
    """Minimal keys. Each determines every column, which is not listed again."""
    constants: dict[str, float] = field(default_factory=dict)
    """The columns that are constant within the error, with their g3."""
    notes: list[str] = field(default_factory=list)


class Search:
    """`table` has the raw values' codes. Left sides are drawn from the features `lefts`."""

    def __init__(
        self, table: CodedTable, lefts: Sequence[int], rights: Sequence[int], max_error: float
    ) -> None:
        self._table, self._engine, self._rows = table, table.engine, table.rows
        self._names = {f"f{at}": coding.field.name for at, coding in enumerate(table.features)}
        self._lefts, self._rights = [f"f{at}" for at in lefts], [f"f{at}" for at in rights]
        self._allowed = math.floor(max_error * self._rows + 1e-9)
        self._found, self._tried = Found(), 0
        self._alone = agreements(self._engine, table.name, {(): self._rights}, self._rows)
        sizes = {max(SMALLEST_SAMPLE, factor * self._allowed) for factor in SAMPLE_FACTORS}
        self._samples = {
            size: self._engine.materialize(f"SELECT * FROM {table.name} LIMIT {size}")
            for size in sorted(sizes)
            if 2 * size < self._rows
        }

    def run(self, max_lhs: int, budget: int) -> Found:
        level = self._settle({(): self._rights}, self._alone)
        sides_tried = 0
        for size in range(1, max_lhs + 1):
            candidates = dict(islice(self._extensions(level), budget - sides_tried + 1))
            if (sides_tried := sides_tried + len(candidates)) > budget:
                self._found.notes.append(
                    f"The search is complete only for left sides of up to {size - 1} columns: those of"
                    f" {size} would pass the budget of {budget:,} left sides."
                    " Raise --budget, or --include fewer columns."
                )
                break
            self._tried += sum(map(len, candidates.values()))
            level = self._settle(candidates, self._measure(candidates, size))
        self._found.dependencies.sort(
            key=lambda one: (one.is_accident, -round(one.mu_plus, 3), len(one.lhs), one.g3)
        )
        return self._found

    def _extensions(self, level: Candidates) -> Iterator[tuple[Side, list[str]]]:
        """The next left sides, each with the right sides that none of its parts determines."""
        for side in level:
            for added in self._lefts[self._lefts.index(side[-1]) + 1 if side else 0 :]:
                parts = [level.get(part, []) for part in combinations((*side, added), len(side))]
                if rights := [
                    one for one in level[side] if one != added and all(one in part for part in parts)
                ]:
                    yield (*side, added), rights

    def _measure(self, candidates: Candidates, size: int) -> dict[tuple[Side, str], Agreement]:
        """The agreements of the candidates that no sample refutes."""
        measured: dict[tuple[Side, str], Agreement] = {}
        sides = list(candidates)
        for start in range(0, len(sides), SIDES_PER_ROUND):
            self._engine.observer.progress(f"Left sides of {size} columns: {start:,} of {len(sides):,}")
            alive = {side: candidates[side] for side in sides[start : start + SIDES_PER_ROUND]}
            for rows, sample in self._samples.items():
                seen = agreements(self._engine, sample, alive, rows)
                alive = {
                    side: kept
                    for side, rights in alive.items()
                    if (kept := [one for one in rights if seen[side, one].violations <= self._allowed])
                }
            measured |= agreements(self._engine, self._table.name, alive, self._rows)
        return measured

    def _settle(self, candidates: Candidates, measured: Mapping[tuple[Side, str], Agreement]) -> Candidates:
        """Record what holds, and give the candidates that do not."""
        still_open = {}
        for side, rights in candidates.items():
            holding = {
                one: found
                for one in rights
                if (found := measured.get((side, one))) and found.violations <= self._allowed
            }
            if not side:
                self._found.constants = {self._names[one]: found.g3 for one, found in holding.items()}
            elif any(found.groups == self._rows for found in holding.values()):
                self._found.keys.append(tuple(map(self._names.__getitem__, side)))
            else:
                self._found.dependencies += [self._dependency(side, *pair) for pair in holding.items()]
            if rest := [one for one in rights if one not in holding]:
                still_open[side] = rest
        return still_open

    def _dependency(self, side: Side, right: str, found: Agreement) -> Dependency:
        alone = self._alone[(), right]
        mu_plus = found.mu_plus(alone)
        # Only a row that repeats a left side, and agrees on the right, speaks against chance.
        evidence = (found.kept - found.groups) * -math.log2(alone.pdep)
        is_near_key = self._rows - found.groups <= self._allowed
        is_accident = mu_plus < (
            MEANINGFUL_MU_OF_NEAR_KEY if is_near_key else MEANINGFUL_MU
        ) or evidence < EVIDENCE_BITS + math.log2(self._tried)
        return Dependency(
            tuple(map(self._names.__getitem__, side)), self._names[right], found.g3, mu_plus, is_accident
        )
