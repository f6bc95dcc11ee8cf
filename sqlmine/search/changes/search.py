"""Finding the segments that changed otherwise than the other rows, one after another.

A segment grows by one test at a time. A test must part the segment's rows into sides that changed in
different ways, by more than the search explains. Then each test is chosen anew, given the others.
The constants were tuned on other seeds of the planted changes in `benchmarks/changes.py`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.significance import SEGMENT_CHI_SQUARE
from sqlmine.counting.unsampled_changes import AllRowsJudge
from sqlmine.data.histograms import Histogram, histogram
from sqlmine.data.routes import Test, all_pass
from sqlmine.data.sums import Rows
from sqlmine.data.words.placement import Placements
from sqlmine.objectives.change.evidence import DENOMINATOR, NUMERATOR, ONE, ChangeEvidence, ViewedEvidence
from sqlmine.objectives.change.moments import Moments
from sqlmine.observer import Progress
from sqlmine.search.changes.splits import candidate_splits

MOST_SEGMENTS = 3
MOST_TESTS = 4
MOST_ROUNDS = 3
FIRST_TESTS = 3
"""A segment is grown from each of this many best first tests."""
PROMISING = -6.0
"""A first test is grown from this net evidence on. A narrow segment shows only faintly in each column."""
UNMOVED = 0.2
"""In ranking, a segment that moved less than the other rows loses this share of its evidence."""
LEAST_PART = 0.1
"""A segment must explain this share of the whole change, of the first segment's, and of any real test's."""

Tests = tuple[Test, ...]


@dataclass(frozen=True)
class CandidateSegment:
    """The rows that pass some tests, with the evidence that they changed otherwise than the rest."""

    tests: Tests
    sums: Integers
    cost: float
    """The cost of choosing its tests, as a chi-square."""
    net: float
    """The evidence that it differs from the other rows, less the cost."""
    view: int
    """Which of the `Views` gave that evidence."""
    stake: float
    """How much of the change it can explain, in that view."""
    is_real: bool = False


@dataclass(frozen=True)
class _Halves:
    """A split of some rows in two, with the tests that lead to each side."""

    tests: Sequence[Tests]
    sums: Sequence[Integers]
    """The sums of each side."""
    cost: float
    net: float
    stake: float
    """How much of the change it can explain."""


@dataclass(frozen=True)
class _Explored:
    """The sums and the best splits of the rows that pass some tests."""

    sums: Integers
    splits: list[_Halves]
    """Each feature's best split, the best of those first."""
    least_stake: float


def _least_stake(by_feature: list[list[_Halves]]) -> float:
    """The stake below which a change must wait, however sure, so that it cannot crowd out a large one."""
    stakes = (split.stake for splits in by_feature for split in splits if split.net >= SEGMENT_CHI_SQUARE)
    return LEAST_PART * max(stakes, default=0.0)


def _first_tests(splits: list[_Halves], least_stake: float) -> list[_Halves]:
    """Of one feature's splits, those that explain enough, and more than a simpler real one does.

    Otherwise a list could join the evidence of one value to the stake of another.
    """

    def is_padded(split: _Halves) -> bool:
        simpler = (other for other in splits if other.cost < split.cost and other.net >= SEGMENT_CHI_SQUARE)
        return any(abs(other.stake - split.stake) < LEAST_PART * split.stake for other in simpler)

    return [split for split in splits if split.stake >= least_stake and not is_padded(split)]


class SegmentSearch:
    """The search for the segments that explain a change between the dataset's two periods."""

    def __init__(
        self,
        moments: Moments,
        features: Sequence[int],
        placements: Placements,
        design_effects: Floats,
        judge: AllRowsJudge | None,
        progress: Progress,
        *,
        is_ratio: bool,
    ) -> None:
        """`design_effects` has shape (all features,). `judge` is given if the dataset is a sample."""
        self._dataset = moments.dataset
        self._moments = moments
        self._features = features
        self._placements = placements
        self._design_effects = design_effects
        [self._all] = self._dataset.sums((), target=moments.target).values
        self._judge = judge
        self._progress = progress
        self._evidence = ViewedEvidence(moments.of(self._all), is_ratio=is_ratio)
        self._scaled = [ChangeEvidence(view, is_ratio) for view in moments.of_all_rows(self._all)]
        self._found: list[CandidateSegment] = []
        self._known: dict[str, _Explored] = {}

    def segments(self) -> list[CandidateSegment]:
        """The segments that beat chance or, if none does, the best single test.

        Each is of the rows that the earlier ones leave.
        """
        while self._features and len(self._found) < MOST_SEGMENTS:
            self._progress(f"Seeking segment {len(self._found) + 1}")
            starts = [
                side
                for split in self._explore(()).splits[:FIRST_TESTS]
                if split.net > PROMISING
                for side in self._sides((), 0, split)
            ]
            grown = sorted(map(self._grown, starts), key=self._rank, reverse=True)
            best = next(filter(self._matters, map(self._refined, grown)), None)
            if best is None or self._judged(best) < SEGMENT_CHI_SQUARE:
                single = self._extended((), 0)
                if single and not self._found:
                    return [single]
                break
            self._found.append(replace(best, is_real=True))
        return self._found

    def has_changed(self, level: float) -> bool:
        """Whether the metric of all the rows changed by more than chance."""
        effect = float(self._design_effects.max(initial=1))
        has_changed = self._evidence.has_changed(effect, level)
        return self._judge.has_changed(effect, level, in_sample=has_changed) if self._judge else has_changed

    def _judged(self, candidate: CandidateSegment) -> float:
        """A candidate's net evidence on all rows."""
        if self._judge is None:
            return candidate.net
        segments = [segment.tests for segment in (*self._found, candidate)]
        sampled = candidate.net + candidate.cost
        return self._judge.judged(segments, sampled, self._design_effect(candidate.tests)) - candidate.cost

    def _design_effect(self, tests: Tests) -> float:
        return float(max(self._design_effects[route.feature] for route, _ in tests))

    def _evidence_of(self, sums: Integers, other_sums: Integers) -> Floats:
        """The evidence that two groups changed in different ways, in shape (views, ...)."""
        return self._evidence.of(self._moments.of(sums), self._moments.of(other_sums))

    @property
    def _left(self) -> Integers:
        """The sums of the rows that are in no segment yet."""
        left: Integers = self._all - sum(segment.sums for segment in self._found)
        return left

    def _sides(self, held: Tests, cost: float, split: _Halves) -> list[CandidateSegment]:
        sides = zip(split.tests, split.sums, strict=False)
        return [self._scored((*held, *tests), sums, cost + split.cost) for tests, sums in sides]

    def _scored(self, tests: Tests, sums: Integers, cost: float) -> CandidateSegment:
        evidence = self._evidence_of(sums, self._left - sums)
        net = round(float(evidence.max() / self._design_effect(tests) - cost), 6)
        view = int(evidence.argmax())
        return CandidateSegment(
            tests, sums, cost, net, view, float(self._stakes(sums, self._left - sums)[view])
        )

    def _rank(self, segment: CandidateSegment) -> float:
        """The score by which segments are compared: their net evidence, less for one that moved little.

        A segment and the other rows have the same evidence. The one that moved more is the answer.
        """
        sides = np.array([segment.sums, self._left - segment.sums])
        sampled_moments = self._moments.of(sides).moments[segment.view]
        in_size = self._evidence.views[segment.view].is_about_size(*sampled_moments)
        moments = self._moments.of_all_rows(sides)[segment.view]
        moved, others_moved = self._scaled[segment.view].own_change(moments, in_size=in_size)
        rows, other_rows = moments[:, :, ONE, ONE].sum(axis=1)
        moved_less = moved < others_moved
        # Most of the rows, standing still, would only pool the unrelated changes of the others.
        if (moved_less and rows > other_rows) or segment.stake < self._explore(()).least_stake:
            return -np.inf
        if moved_less:
            return segment.net - UNMOVED * (segment.net + segment.cost)
        return segment.net

    def _extended(self, held: Tests, cost: float) -> CandidateSegment | None:
        """Add the best further test to those held, if it has the evidence. A first test always has."""
        best = next(iter(self._explore(held).splits), None)
        if best is None or (held and best.net <= 0):
            return None
        return max(self._sides(held, cost, best), key=self._rank)

    def _grown(self, segment: CandidateSegment) -> CandidateSegment:
        """Add tests for as long as each raises the segment's rank."""
        while len(segment.tests) < MOST_TESTS:
            longer = self._extended(segment.tests, segment.cost)
            if longer is None or self._rank(longer) <= self._rank(segment):
                break
            segment = longer
        return segment

    def _refined(self, segment: CandidateSegment) -> CandidateSegment:
        """Refit and grow the segment in turn, until its sums stay the same."""
        for _ in range(MOST_ROUNDS):
            earlier = segment
            segment = self._grown(self._refitted(segment))
            if np.array_equal(earlier.sums, segment.sums):
                break
        return segment

    def _refitted(self, segment: CandidateSegment) -> CandidateSegment:
        """Choose each test anew: the earlier ones were chosen among rows that later ones have left out."""
        for _ in segment.tests:  # each turn takes the first test out, and puts any new one last
            others = segment.tests[1:]
            if not others:
                break
            cost = segment.cost * len(others) / len(segment.tests)
            without = self._scored(others, self._explore(others).sums, cost)
            segment = max(filter(None, [without, self._extended(others, cost)]), key=self._rank)
        return segment

    def _matters(self, segment: CandidateSegment) -> bool:
        """Whether the difference that its tests found explains enough of the change."""
        scaled = self._scaled[segment.view]
        changes = [scaled.change()]
        if self._found:
            first = self._moments.of_all_rows(self._found[0].sums)[segment.view]
            changes.append(float(scaled.contribution(first)))
        return self._rank(segment) > -np.inf and segment.stake >= LEAST_PART * max(map(abs, changes))

    def _stakes(self, sums: Integers, other_sums: Integers) -> Floats:
        """How much of the change two groups' difference can explain, by view. See `ChangeEvidence.stake`."""
        sides = zip(self._scaled, *map(self._moments.of_all_rows, (sums, other_sums)), strict=True)
        return np.array([view.stake(side, other_side) for view, side, other_side in sides])

    def _rows(self, tests: Tests) -> Rows:
        """The rows that pass the tests and are in no segment yet."""
        earlier = [f"NOT ({all_pass(self._dataset, segment.tests)})" for segment in self._found]
        if not tests and not earlier:
            return Rows.ALL
        return Rows(" AND ".join([all_pass(self._dataset, tests), *earlier]))

    def _explore(self, held: Tests) -> _Explored:
        rows = self._rows(tuple(sorted(held, key=repr)))
        if rows.condition not in self._known:
            counts = histogram(self._dataset, rows, self._moments.target)
            by_feature = [list(self._score_splits(feature, counts.of(feature))) for feature in self._features]
            least_stake = _least_stake(by_feature)
            if not held:
                by_feature = [_first_tests(splits, least_stake) for splits in by_feature]
            bests = (max(splits, key=lambda split: split.net, default=None) for splits in by_feature)
            total = counts.of(self._features[0]).sums.sum(axis=0)
            self._known[rows.condition] = _Explored(
                total, sorted(filter(None, bests), key=lambda split: -split.net), least_stake
            )
        return self._known[rows.condition]

    def _score_splits(self, feature: int, counts: Histogram) -> Iterator[_Halves]:
        """Of each kind of test, the one with the most evidence, and the real one that explains the most."""
        total = counts.sums.sum(axis=0)
        encoding = self._dataset.features[feature]
        orderings = partial(self._value_orderings, total)
        for splits in candidate_splits(feature, encoding, self._placements.get(feature), counts, orderings):
            if not len(splits.sums):
                continue
            costs = 2 * np.log(len(self._features) * splits.choices)
            evidence = self._evidence_of(splits.sums, total - splits.sums)
            net = (evidence.max(axis=0) / self._design_effects[feature] - costs).round(6)
            tried = np.flatnonzero(net >= min(SEGMENT_CHI_SQUARE, net.max()))
            sums = splits.sums[tried]
            views = evidence.argmax(axis=0)[tried]
            stakes = self._stakes(sums, total - sums)[views, np.arange(len(tried))]
            for place in sorted({int(net[tried].argmax()), int(stakes.argmax())}):
                split = int(tried[place])
                sides = [sums[place], total - sums[place]]
                yield _Halves(splits.sides(split), sides, costs[split], net[split], stakes[place])

    def _value_orderings(self, total: Integers, sums: Integers) -> list[Floats]:
        """The evidence for each value by itself, signed by whether it gained in rows, and in its metric."""
        orderings = []
        views = zip(
            self._evidence_of(sums, total - sums),
            self._moments.of(sums).moments,
            self._moments.of(total).moments,
            strict=True,
        )
        for evidence, by_value, moments in views:
            rows, numerators, sizes = np.moveaxis(by_value[..., ONE, :], -1, 0)
            whole = moments[:, ONE]
            with np.errstate(all="ignore"):
                gains = (
                    rows / whole[:, ONE],
                    numerators / sizes / (whole[:, NUMERATOR] / whole[:, DENOMINATOR]),
                )
                orderings += [
                    np.maximum(evidence, 0) * np.sign(np.nan_to_num(np.diff(gain)[:, 0])) for gain in gains
                ]
        return orderings
