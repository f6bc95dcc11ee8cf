"""Segments one after another: each round takes the best conjunction among the rows that are left.

The same rounds are run in the training rows of some folds, so that `held_out.py` can test them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.data.subsets import LevelTests, Subset, SubsetSums, both
from sqlmine.objectives.contrasts import Contrast
from sqlmine.search.segments.beam import Beam, Candidate
from sqlmine.search.segments.held_out import FoundSegment, tested
from sqlmine.search.segments.space import SearchSpace

NEW_SHARE = 0.25
MOST_OVERLAP = 0.5
"""A segment restates the earlier ones unless NEW_SHARE of its rows are in none of them. It also restates one
if the rows in both are over MOST_OVERLAP of those in either."""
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
        # A loss is a fact of these rows, however they are related. Only its verdict allows for that.
        found = _search(
            space, Beam(space.rows, beyond_zero, space.weight_design_effects, space.settings), wanted
        )
        if found and found[0].merit > 0:
            return found
    return _search(space, Beam(space.rows, contrast, space.learning_design_effects, space.settings), wanted)


def _search(space: SearchSpace, beam: Beam, wanted: Wanted) -> list[FoundSegment]:
    """Run rounds until the first search, whose segments are shown, has enough or finds nothing more."""
    of_splits = [Subset(split.train_folds) for split in space.splits]
    searched = of_splits if space.holds_out else [Subset(), *of_splits]
    chosen: list[Candidate] = []
    by_search: list[list[LevelTests]] = [[] for _ in searched]
    all_stake = 0.0
    for bests in _rounds(beam, searched, wanted.most + SPARE_ROUNDS):
        best = bests[0]
        if not best.tests or (chosen and best.merit <= 0):
            break
        stake = _new_stake(beam, Subset(searched[0].folds, best.tests, tuple(by_search[0])))
        all_stake += stake
        if chosen and stake < wanted.least_share * all_stake:
            break
        if not any(_widens(best.tests, earlier.tests) for earlier in chosen):
            chosen.append(best)
        elif wanted.covering:
            chosen = _widened(beam, chosen, searched[0].with_tests(best.tests))
        chosen = _without_restated(beam.rows, chosen, searched[0])
        for found, candidate in zip(by_search, bests, strict=True):
            if candidate.tests:
                found.append(candidate.tests)
        if len(chosen) == wanted.most or best.merit <= 0:
            break
    by_split = by_search if space.holds_out else by_search[1:]
    return tested(space, beam.contrast, chosen, by_split)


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


def _without_restated(rows: SubsetSums, chosen: Sequence[Candidate], searched: Subset) -> list[Candidate]:
    """The segments, without any that only says what earlier ones do."""
    kept = list(chosen[:1])
    for candidate in chosen[1:]:
        earlier = [segment.tests for segment in kept]
        subsets = [
            searched.with_tests(candidate.tests),
            Subset(searched.folds, candidate.tests, tuple(earlier)),
        ]
        subsets += [searched.with_tests(tests) for tests in earlier]
        subsets += [searched.with_tests(both(tests, candidate.tests)) for tests in earlier]
        weight, new_weight, *weights = rows.totals(subsets)[:, 0]
        earlier_weights, shared = np.reshape(weights, (2, -1))
        overlaps = shared / (weight + earlier_weights - shared)
        if new_weight >= NEW_SHARE * weight and overlaps.max() <= MOST_OVERLAP:
            kept.append(candidate)
    return kept


def _new_stake(beam: Beam, new_rows: Subset) -> float:
    """What those of a segment's rows that are in no earlier one have at stake."""
    sums, whole = beam.rows.totals([new_rows, Subset(new_rows.folds)]).astype(float)
    return float(beam.contrast.stake(sums, whole))
