"""Segments one after another: each round takes the best conjunction among the rows that are left.

The same rounds are run in the training rows of some folds, so that `held_out.py` can test them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sqlmine.data.subsets import LevelTests, Subset, both
from sqlmine.objectives.contrasts import Contrast
from sqlmine.search.segments.beam import Beam, Candidate
from sqlmine.search.segments.held_out import FoundSegment, tested
from sqlmine.search.segments.space import SearchSpace

NEW_SHARE = 0.25
"""A segment restates the earlier ones unless this share of its rows is in none of them."""
SPARE_ROUNDS = 2
"""How many rounds may find what only restates."""


@dataclass(frozen=True)
class Wanted:
    """How many segments are wanted, and which."""

    most: int
    least_share: float = 0.0
    """Each must add at least this share to what all have at stake."""
    covering: bool = False
    """Whether one that only loosens an earlier one's tests takes its place. Otherwise it is left out."""


def find_segments(space: SearchSpace, contrast: Contrast, wanted: Wanted) -> list[FoundSegment]:
    """The segments in the order in which they were found. Only the first may have no merit.

    An amount is first of all lost or gained. Only where no segment has that, is it merely low or high.
    """
    if beyond_zero := contrast.beyond_zero(space.whole(contrast)):
        found = _found(space, beyond_zero, wanted)
        if found and found[0].merit > 0:
            return found
    return _found(space, contrast, wanted)


def _found(space: SearchSpace, contrast: Contrast, wanted: Wanted) -> list[FoundSegment]:
    beam = Beam(space.rows, contrast, space.learning_effects, space.settings)
    of_splits = [Subset(split.train_folds) for split in space.splits]
    searched = of_splits if space.holds_out else [Subset(), *of_splits]
    chosen: list[Candidate] = []
    by_search: list[list[LevelTests]] = [[] for _ in searched]
    all_stake = 0.0
    for bests in _rounds(beam, searched, wanted.most + SPARE_ROUNDS):
        best = bests[0]
        if not best.tests or (chosen and best.merit <= 0):
            break
        is_new, stake = _novelty(beam, best.tests, by_search[0])
        all_stake += stake
        if chosen and stake < wanted.least_share * all_stake:
            break
        narrower = [earlier for earlier in chosen if _widens(best.tests, earlier.tests)]
        if narrower and wanted.covering:
            chosen[chosen.index(narrower[0])] = _widened(beam, narrower[0], best.tests, searched[0])
            chosen = [earlier for earlier in chosen if earlier not in narrower]
        elif is_new and not narrower:
            chosen.append(best)
        for found, candidate in zip(by_search, bests, strict=True):
            if candidate.tests:
                found.append(candidate.tests)
        if len(chosen) == wanted.most or best.merit <= 0:
            break
    return tested(space, contrast, chosen, by_search[len(searched) - len(of_splits) :])


def _rounds(beam: Beam, searched: Sequence[Subset], most: int) -> Iterator[list[Candidate]]:
    """For each round, the best conjunction of each search."""
    for _ in range(most):
        bests = beam.best(searched)
        yield bests
        searched = [
            replace(subset, without=(*subset.without, best.tests))
            for subset, best in zip(searched, bests, strict=True)
        ]


def _widens(tests: LevelTests, earlier: LevelTests) -> bool:
    """Whether a conjunction is an earlier one with looser tests of the same features."""
    return len(tests) == len(earlier) and both(tests, earlier) == earlier


def _widened(beam: Beam, earlier: Candidate, tests: LevelTests, searched: Subset) -> Candidate:
    """The wider conjunction in the earlier one's place, with the evidence of all its rows."""
    sums, whole = beam.rows.totals([searched.passing(tests), searched]).astype(float)
    return Candidate(tests, earlier.merit, float(beam.rows.target.unit * beam.contrast.nats(sums, whole)))


def _novelty(beam: Beam, tests: LevelTests, earlier: Sequence[LevelTests]) -> tuple[bool, float]:
    """Whether enough of a conjunction's rows are in no earlier one, and what those have at stake."""
    subsets = [Subset(), Subset(tests=tests), Subset(tests=tests, without=tuple(earlier))]
    whole, own, new = beam.rows.totals(subsets).astype(float)
    return bool(new[0] >= NEW_SHARE * own[0]), float(new[0] * beam.contrast.lift(new, whole))
