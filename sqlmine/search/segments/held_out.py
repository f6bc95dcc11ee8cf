"""Testing segments on rows that their search did not see.

A segment is paired with its *counterpart* in each split: what the same search found in that split's training
rows. The share of their lift that the counterparts keep on the test rows is what it is expected to keep.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.significance import SEGMENT_HOLDS_NATS, SEGMENT_NATS
from sqlmine.data.folds import FoldSplit
from sqlmine.data.subsets import LevelTests, Subset, SubsetSums, both
from sqlmine.objectives.contrasts import Contrast
from sqlmine.search.segments.beam import Candidate
from sqlmine.search.segments.merit import Price, Prices
from sqlmine.search.segments.space import SearchSpace


@dataclass(frozen=True)
class FoundSegment:
    """A conjunction that stands out, and how well that holds."""

    tests: LevelTests
    label: int
    merit: float
    retained_lift: float | None
    """On unseen rows, its distance from the average, as a share of that in all rows. None if untested."""
    holds: bool
    """Whether these very rows differ from the others by more than chance."""
    is_real: bool
    """Whether they also differ by more than any groups that it names do in general."""


def worth_showing(segments: Iterable[FoundSegment]) -> list[FoundSegment]:
    """Those that hold, and those that could be chance but keep most of their lift on unseen rows."""
    return [
        segment
        for segment in segments
        if segment.holds or (segment.merit > 0 and (segment.retained_lift or 0) > 1 / 2)
    ]


class _Trial(NamedTuple):
    """The sums by which a segment is tested, each added up over the splits in which it has a counterpart."""

    tested_counterparts: Floats
    test_rows: Floats
    trained_counterparts: Floats
    trained_segment: Floats
    training_rows: Floats
    segment: Floats
    all_rows: Floats

    @classmethod
    def of(
        cls, rows: SubsetSums, tests: LevelTests, pairs: Sequence[tuple[FoldSplit, LevelTests]]
    ) -> "_Trial":
        subsets = []
        for split, counterpart in pairs:
            test, training = Subset(split.test_folds), Subset(split.train_folds)
            subsets += [test.with_tests(counterpart), test]
            subsets += [training.with_tests(counterpart), training.with_tests(tests), training]
            subsets += [Subset(tests=tests), Subset()]
        return cls(*rows.totals(subsets).astype(float).reshape(len(pairs), len(cls._fields), -1).sum(axis=0))

    def retained_lift(self, contrast: Contrast, *, is_forward: bool) -> float:
        """The segment's distance from the average on unseen rows, as a share of that in all rows."""
        level = _Trial(*map(contrast.level, self))
        retained = (level.tested_counterparts - level.test_rows) / (
            level.trained_counterparts - level.training_rows or np.inf
        )
        # Rows that were held out at random differ from all rows only by chance. Later ones may have moved.
        drift = level.test_rows - level.all_rows if is_forward else 0
        expected = drift + retained * (level.trained_segment - level.training_rows)
        return float(expected / (level.segment - level.all_rows or np.inf))


def tested(
    space: SearchSpace,
    contrast: Contrast,
    chosen: Sequence[Candidate],
    by_split: Sequence[Sequence[LevelTests]],
) -> list[FoundSegment]:
    """Give each segment its verdict. `by_split` has what was found in each of the space's splits."""
    rows = space.rows.combining(contrast.combinations)
    counterparts = [
        _counterparts(rows, [candidate.tests for candidate in chosen], found) for found in by_split
    ]
    segments = []
    for place, candidate in enumerate(chosen):
        pairings = zip(space.splits, counterparts, strict=True)
        pairs = [(split, paired[place]) for split, paired in pairings if place in paired]
        segments.append(_with_verdict(space, contrast, candidate, pairs))
    return segments


def _with_verdict(
    space: SearchSpace,
    contrast: Contrast,
    candidate: Candidate,
    pairs: Sequence[tuple[FoldSplit, LevelTests]],
) -> FoundSegment:
    """A segment must beat its search, and hold on unseen rows if any were held out."""
    rows = space.rows.combining(contrast.combinations)
    tests = candidate.tests
    trial = _Trial.of(rows, tests, pairs) if pairs else None
    held_out_nats = 0.0 if space.splits else math.inf
    retained_lift = None
    if trial and trial.tested_counterparts[0]:
        held_out_nats = float(contrast.nats(trial.tested_counterparts, trial.test_rows)) * rows.target.unit
        if space.source_rows:
            trial = _Trial.of(space.source_rows.combining(contrast.combinations), tests, pairs)
        retained_lift = trial.retained_lift(contrast, is_forward=space.is_forward)
        if not (space.is_forward or space.holds_out):
            # The search saw these very rows, so anything more is chance.
            retained_lift = min(retained_lift, 1)

    def beats_chance(design_effects: Floats) -> bool:
        effect = design_effects[[test.feature for test in tests]].max()
        beyond_search = candidate.nats - Price(*Prices(rows.grid, design_effects).of_all(tests)).related_nats
        return bool(beyond_search > SEGMENT_NATS * effect and held_out_nats > SEGMENT_HOLDS_NATS * effect)

    holds = beats_chance(space.testing_design_effects)
    is_real = holds and beats_chance(space.group_design_effects)
    return FoundSegment(tests, contrast.label, candidate.merit, retained_lift, holds, is_real)


def _counterparts(
    rows: SubsetSums, segments: Sequence[LevelTests], others: Sequence[LevelTests]
) -> dict[int, LevelTests]:
    """By its place, the other conjunction that goes with a segment. Those that overlap most pair first.

    So a segment that the split did not find again gets whatever it found in its place.
    """
    pairs = list(product(range(len(segments)), range(len(others))))
    if not pairs:
        return {}
    shared = [both(segments[place], others[other]) for place, other in pairs]
    weights = rows.totals([Subset(tests=tests) for tests in (*segments, *others, *shared)])[:, 0]
    segment_weights, other_weights, shared_weights = np.split(
        weights, np.cumsum([len(segments), len(others)])
    )
    overlaps = shared_weights / np.add.outer(segment_weights, other_weights).ravel()
    paired: dict[int, int] = {}
    for place, other in (pairs[place] for place in np.argsort(-overlaps, kind="stable")):
        if place not in paired and other not in paired.values():
            paired[place] = other
    return {place: others[other] for place, other in paired.items()}
