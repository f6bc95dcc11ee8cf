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
    losses_first: bool = True
    """Whether a low amount is first of all a loss, and a high one a gain. Only if none is, will less do."""


def find_segments(space: SearchSpace, contrast: Contrast, wanted: Wanted) -> list[FoundSegment]:
    """Find and test segments, in the order of their rounds. Only the first may have no merit."""
    if wanted.losses_first and (beyond_zero := contrast.beyond_zero(space.whole(contrast))):
        found = _search(space, beyond_zero, wanted)
        if found and found[0].merit > 0:
            return found
    return _search(space, contrast, wanted)


def _search(space: SearchSpace, contrast: Contrast, wanted: Wanted) -> list[FoundSegment]:
    """Run rounds until the first search, whose segments are shown, has enough or finds nothing more."""
    beam = Beam(space.rows, contrast, space.learning_design_effects, space.settings)
    of_splits = [Subset(split.train_folds) for split in space.splits]
    searched = of_splits if space.holds_out else [Subset(), *of_splits]
    chosen: list[Candidate] = []
    by_search: list[list[LevelTests]] = [[] for _ in searched]
    all_stake = 0.0
    for bests in _rounds(beam, searched, wanted.most + SPARE_ROUNDS):
        best = bests[0]
        if not best.tests or (chosen and best.merit <= 0):
            break
        is_new, stake = _novelty(beam, searched[0].with_tests(best.tests), by_search[0])
        all_stake += stake
        if chosen and stake < wanted.least_share * all_stake:
            break
        if any(_widens(best.tests, earlier.tests) for earlier in chosen):
            chosen = _widened(beam, chosen, searched[0].with_tests(best.tests)) if wanted.covering else chosen
        elif is_new:
            chosen.append(best)
        for found, candidate in zip(by_search, bests, strict=True):
            if candidate.tests:
                found.append(candidate.tests)
        if len(chosen) == wanted.most or best.merit <= 0:
            break
    by_split = by_search if space.holds_out else by_search[1:]
    return tested(space, contrast, chosen, by_split)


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


def _widened(beam: Beam, chosen: Sequence[Candidate], wider: Subset) -> list[Candidate]:
    """The segments, with a wider one in the place of all that it widens."""
    first, *others = (earlier for earlier in chosen if _widens(wider.tests, earlier.tests))
    sums, whole = beam.rows.totals([wider, wider.with_tests(())]).astype(float)
    nats = float(beam.rows.target.unit * beam.contrast.nats(sums, whole))
    widened = Candidate(wider.tests, first.merit, nats)
    return [widened if earlier is first else earlier for earlier in chosen if earlier not in others]


def _novelty(beam: Beam, segment: Subset, earlier: Sequence[LevelTests]) -> tuple[bool, float]:
    """Whether enough of a segment's rows are in no earlier one, and what those have at stake."""
    subsets = [segment.with_tests(()), segment, replace(segment, without=tuple(earlier))]
    whole, all_its_rows, new_rows = beam.rows.totals(subsets).astype(float)
    is_new = bool(new_rows[0] >= NEW_SHARE * all_its_rows[0])
    return is_new, float(new_rows[0] * beam.contrast.lift(new_rows, whole))
