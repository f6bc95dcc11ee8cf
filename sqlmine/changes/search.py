"""Finding the segments that changed otherwise than the other rows, one after another.

A segment grows by one test at a time. A test must part the segment's rows into sides that changed in
different ways, by more than the search explains. Then each test is chosen anew, given the others.
The constants were tuned on other seeds of the planted changes in `benchmarks/changes.py`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sqlmine.arrays import Floats, Integers
from sqlmine.changes.all_rows import AllRowsJudge
from sqlmine.changes.evidence import DENOMINATOR, NUMERATOR, ONE, ChangeEvidence, ViewedEvidence
from sqlmine.changes.moments import Moments
from sqlmine.changes.splits import candidate_splits
from sqlmine.dataset.routes import Test, all_pass
from sqlmine.dataset.sums import Rows
from sqlmine.learn.histograms import Histogram, histogram
from sqlmine.learn.words.placement import Placements

MOST_SEGMENTS = 3
MOST_TESTS = 4
MOST_ROUNDS = 3
FIRST_TESTS = 3
"""A segment is grown from each of this many best first tests."""
REAL = 10.0
"""The chi-square, net of the search, from which a segment beats chance. Tuned on tables without a change."""
PROMISING = -6.0
"""A first test is grown from this net evidence on. A narrow segment shows only faintly in each column."""
UNMOVED = 0.2
"""In ranking, a segment that moved less than the other rows loses this share of its evidence."""
LEAST_PART = 0.1
"""A segment must explain this share of the whole change, of the first segment's, and of any real test's."""

Tests = tuple[Test, ...]


@dataclass(frozen=True)
class CandidateSegment:
    tests: Tests
    sums: Integers
    cost: float
    """Of choosing its tests, as a chi-square."""
    net: float
    """The evidence that it differs from the other rows, less the cost."""
    view: int
    """Which of the `Views` gave that evidence."""
    stake: float
    """How much of the change it can explain, in that view."""
    is_real: bool = False


@dataclass(frozen=True)
class _Halves:
    tests: Sequence[Tests]
    sums: Sequence[Integers]
    """Of each side."""
    cost: float
    net: float
    stake: float
    """How much of the change it can explain."""


@dataclass(frozen=True)
class _Explored:
    """The rows that pass some tests."""

    sums: Integers
    splits: list[_Halves]
    """Each feature's best, and the best of those first."""
    least_stake: float


def _least_stake(by_feature: list[list[_Halves]]) -> float:
    """Below it a change must wait, however sure, so that it cannot crowd out a large one."""
    stakes = (split.stake for splits in by_feature for split in splits if split.net >= REAL)
    return LEAST_PART * max(stakes, default=0.0)


def _first_tests(splits: list[_Halves], least_stake: float) -> list[_Halves]:
    """Of one feature's splits, those that explain enough, and more than a simpler real one does.

    Otherwise a list could join the evidence of one value to the stake of another.
    """

    def is_padded(split: _Halves) -> bool:
        simpler = (other for other in splits if other.cost < split.cost and other.net >= REAL)
        return any(abs(other.stake - split.stake) < LEAST_PART * split.stake for other in simpler)

    return [split for split in splits if split.stake >= least_stake and not is_padded(split)]


class SegmentSearch:
    def __init__(
        self,
        moments: Moments,
        features: Sequence[int],
        placements: Placements,
        design_effects: Floats,
        judge: AllRowsJudge | None,
        *,
        is_ratio: bool,
    ) -> None:
        """`design_effects` has shape (all features,). `judge` is given if the dataset is a sample."""
        self._dataset, self._moments, self._features = moments.dataset, moments, features
        self._placements, self._design_effects = placements, design_effects
        [self._all] = self._dataset.sums((), target=moments.target).values
        self._judge = judge
        self._evidence = ViewedEvidence(moments.of(self._all), is_ratio=is_ratio)
        self._scaled = [ChangeEvidence(view, is_ratio) for view in moments.of_all_rows(self._all)]
        self._found: list[CandidateSegment] = []
        self._known: dict[str, _Explored] = {}

    def segments(self) -> list[CandidateSegment]:
        """Each is of the rows that the earlier ones leave. If none beats chance, the best single test."""
        while self._features and len(self._found) < MOST_SEGMENTS:
            self._dataset.engine.observer.progress(f"Seeking segment {len(self._found) + 1}")
            starts = [
                one
                for split in self._explore(()).splits[:FIRST_TESTS]
                if split.net > PROMISING
                for one in self._sides((), 0, split)
            ]
            grown = sorted(map(self._grown, starts), key=self._rank, reverse=True)
            best = next(filter(self._matters, map(self._refined, grown)), None)
            if best is None or self._judged(best) < REAL:
                single = self._extended((), 0)
                return self._found or ([single] if single else [])
            self._found.append(replace(best, is_real=True))
        return self._found

    def has_changed(self, level: float) -> bool:
        """Whether the metric of all the rows changed by more than chance."""
        effect = float(self._design_effects.max(initial=1))
        has_changed = self._evidence.has_changed(effect, level)
        return self._judge.has_changed(effect, level, in_sample=has_changed) if self._judge else has_changed

    def _judged(self, candidate: CandidateSegment) -> float:
        """Its net evidence on all rows."""
        if self._judge is None:
            return candidate.net
        segments = [segment.tests for segment in (*self._found, candidate)]
        sampled, effect = candidate.net + candidate.cost, self._design_effect(candidate.tests)
        return self._judge.judged(segments, sampled, effect) - candidate.cost

    def _design_effect(self, tests: Tests) -> float:
        return float(max(self._design_effects[route.feature] for route, _ in tests))

    def _evidence_of(self, one: Integers, other: Integers) -> Floats:
        """Shape (views, ...)."""
        return self._evidence.of(self._moments.of(one), self._moments.of(other))

    @property
    def _left(self) -> Integers:
        """The sums of the rows that are in no segment yet."""
        left: Integers = self._all - sum(one.sums for one in self._found)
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

    def _rank(self, found: CandidateSegment) -> float:
        """A segment and the other rows have the same evidence. The one that moved more is the answer."""
        sides = np.array([found.sums, self._left - found.sums])
        in_size = self._evidence.views[found.view].is_about_size(*self._moments.of(sides).moments[found.view])
        moments = self._moments.of_all_rows(sides)[found.view]
        own, rest = self._scaled[found.view].own_change(moments, in_size=in_size)
        rows, other_rows = moments[:, :, ONE, ONE].sum(axis=1)
        # Most of the rows, standing still, would only pool the unrelated changes of the others.
        if (own < rest and rows > other_rows) or found.stake < self._explore(()).least_stake:
            return -np.inf
        return found.net - bool(own < rest) * UNMOVED * (found.net + found.cost)

    def _extended(self, held: Tests, cost: float) -> CandidateSegment | None:
        """With the best further test, if that has the evidence. A first test always has."""
        best = next(iter(self._explore(held).splits), None)
        if best is None or (held and best.net <= 0):
            return None
        return max(self._sides(held, cost, best), key=self._rank)

    def _grown(self, found: CandidateSegment) -> CandidateSegment:
        while len(found.tests) < MOST_TESTS and (longer := self._extended(found.tests, found.cost)):
            if self._rank(longer) <= self._rank(found):
                break
            found = longer
        return found

    def _refined(self, found: CandidateSegment) -> CandidateSegment:
        for _ in range(MOST_ROUNDS):
            earlier, found = found, self._grown(self._refitted(found))
            if np.array_equal(earlier.sums, found.sums):
                break
        return found

    def _refitted(self, found: CandidateSegment) -> CandidateSegment:
        """The earlier tests were chosen among rows that the later ones have since left out."""
        for _ in found.tests:  # each turn takes the first test out, and puts any new one last
            if not (others := found.tests[1:]):
                break
            cost = found.cost * len(others) / len(found.tests)
            without = self._scored(others, self._explore(others).sums, cost)
            found = max(filter(None, [without, self._extended(others, cost)]), key=self._rank)
        return found

    def _matters(self, found: CandidateSegment) -> bool:
        """Whether the difference that its tests found explains enough of the change."""
        scaled = self._scaled[found.view]
        changes = [scaled.change()]
        if self._found:
            first = self._moments.of_all_rows(self._found[0].sums)[found.view]
            changes.append(float(scaled.contribution(first)))
        return self._rank(found) > -np.inf and found.stake >= LEAST_PART * max(map(abs, changes))

    def _stakes(self, one: Integers, other: Integers) -> Floats:
        """Shape (views, ...). See `ChangeEvidence.stake`."""
        sides = zip(self._scaled, *map(self._moments.of_all_rows, (one, other)), strict=True)
        return np.array([view.stake(side, other_side) for view, side, other_side in sides])

    def _rows(self, tests: Tests) -> Rows:
        earlier = [f"NOT ({all_pass(self._dataset, one.tests)})" for one in self._found]
        return (
            Rows(" AND ".join([all_pass(self._dataset, tests), *earlier])) if tests or earlier else Rows.ALL
        )

    def _explore(self, held: Tests) -> _Explored:
        rows = self._rows(tuple(sorted(held, key=repr)))
        if rows.condition not in self._known:
            counts = histogram(self._dataset, rows, self._moments.target)
            by_feature = [list(self._score_splits(at, counts.of(at))) for at in self._features]
            least_stake = _least_stake(by_feature)
            if not held:
                by_feature = [_first_tests(splits, least_stake) for splits in by_feature]
            bests = (max(splits, key=lambda split: split.net, default=None) for splits in by_feature)
            total = counts.of(self._features[0]).sums.sum(axis=0)
            self._known[rows.condition] = _Explored(
                total, sorted(filter(None, bests), key=lambda one: -one.net), least_stake
            )
        return self._known[rows.condition]

    def _score_splits(self, feature: int, counts: Histogram) -> Iterator[_Halves]:
        """Of each kind of test, the one with the most evidence, and the real one that explains the most."""
        total, encoding = counts.sums.sum(axis=0), self._dataset.features[feature]
        for some in candidate_splits(
            feature, encoding, self._placements.get(feature), counts, partial(self._value_orderings, total)
        ):
            if len(some.sums):
                costs = 2 * np.log(len(self._features) * some.choices)
                evidence = self._evidence_of(some.sums, total - some.sums)
                net = (evidence.max(axis=0) / self._design_effects[feature] - costs).round(6)
                tried = np.flatnonzero(net >= min(REAL, net.max()))
                sums, views = some.sums[tried], evidence.argmax(axis=0)[tried]
                stakes = self._stakes(sums, total - sums)[views, np.arange(len(tried))]
                for place in sorted({int(net[tried].argmax()), int(stakes.argmax())}):
                    at, sides = int(tried[place]), [sums[place], total - sums[place]]
                    yield _Halves(some.sides(at), sides, costs[at], net[at], stakes[place])

    def _value_orderings(self, total: Integers, sums: Integers) -> list[Floats]:
        """The evidence for each value by itself, signed by whether it gained in rows, and in its metric."""
        orderings = []
        views = zip(
            self._evidence_of(sums, total - sums),
            self._moments.of(sums).moments,
            self._moments.of(total).moments,
            strict=True,
        )
        for evidence, own, moments in views:
            (rows, numerators, sizes), whole = np.moveaxis(own[..., ONE, :], -1, 0), moments[:, ONE]
            with np.errstate(all="ignore"):
                gains = (
                    rows / whole[:, ONE],
                    numerators / sizes / (whole[:, NUMERATOR] / whole[:, DENOMINATOR]),
                )
                orderings += [
                    np.maximum(evidence, 0) * np.sign(np.nan_to_num(np.diff(gain)[:, 0])) for gain in gains
                ]
        return orderings
