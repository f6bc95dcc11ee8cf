"""Finding the segments that changed otherwise than the other rows, one after another.

A segment grows by one test at a time. A test must part the segment's rows into sides that changed in
different ways, by more than the search explains. Then each test is chosen anew, given the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sqlmine.arrays import Floats, Integers
from sqlmine.changes.evidence import DENOMINATOR, NUMERATOR, ONE, Evidence
from sqlmine.changes.moments import Moments
from sqlmine.changes.partings import partings
from sqlmine.dataset.routes import Route, Test, all_pass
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
"""A first test is grown from this net evidence on. A narrow segment shows but faintly in each column."""
UNMOVED = 0.2
"""In ranking, a segment that moved less than the other rows loses this share of its evidence."""
LEAST_PART = 0.1
"""A segment must hold this share of the whole change, or of the first segment's if that is more."""

Tests = tuple[Test, ...]


@dataclass(frozen=True)
class Found:
    tests: Tests
    sums: Integers
    cost: float
    """Of choosing its tests, as a chi-square."""
    net: float
    """The evidence that it differs from the other rows, less the cost."""

    @property
    def is_real(self) -> bool:
        return self.net >= REAL


@dataclass(frozen=True)
class _Parting:
    route: Route
    sides: Integers
    """Shape (2, k)."""
    cost: float
    net: float


class SegmentSearch:
    def __init__(
        self,
        moments: Moments,
        features: Sequence[int],
        placements: Placements,
        design_effects: Floats,
        *,
        is_ratio: bool,
    ) -> None:
        """`design_effects` has shape (all features,)."""
        self._dataset, self._moments, self._features = moments.dataset, moments, features
        self._placements, self._design_effects = placements, design_effects
        [self._all] = self._dataset.sums((), target=moments.target).values
        self.evidence = Evidence(moments.of(self._all), is_ratio)
        self._scaled = Evidence(moments.of_all_rows(self._all), is_ratio)
        self._found: list[Found] = []
        self._known: dict[str, tuple[Integers, list[_Parting]]] = {}

    def segments(self) -> list[Found]:
        """Each is of the rows that the earlier ones leave. If none beats chance, the best single test."""
        while self._features and len(self._found) < MOST_SEGMENTS:
            self._dataset.engine.observer.progress(f"Seeking segment {len(self._found) + 1}")
            starts = [
                one
                for parting in self._explored(())[1][:FIRST_TESTS]
                if parting.net > PROMISING
                for one in self._sides((), 0, parting)
            ]
            grown = sorted(map(self._grown, starts), key=self._rank, reverse=True)
            best = next(filter(self._matters, map(self._settled, grown)), None)
            if best is None or not best.is_real:
                single = self._extended((), 0)
                return self._found or ([replace(single, net=0)] if single else [])
            self._found.append(best)
        return self._found

    @property
    def _left(self) -> Integers:
        """The sums of the rows that are in no segment yet."""
        left: Integers = self._all - sum(one.sums for one in self._found)
        return left

    def _sides(self, held: Tests, cost: float, parting: _Parting) -> list[Found]:
        return [
            self._judged((*held, (parting.route, side)), parting.sides[side], cost + parting.cost)
            for side in (0, 1)
        ]

    def _judged(self, tests: Tests, sums: Integers, cost: float) -> Found:
        evidence = self.evidence.of(*self._moments.of(np.array([sums, self._left - sums])))
        effect = max(self._design_effects[route.feature] for route, _ in tests)
        return Found(tests, sums, cost, round(float(evidence / effect - cost), 6))

    def _rank(self, found: Found) -> float:
        """A segment and the other rows have the same evidence. The one that moved more is the answer."""
        own, rest = self._scaled.own_change(
            self._moments.of_all_rows(np.array([found.sums, self._left - found.sums]))
        )
        return found.net - bool(own < rest) * UNMOVED * (found.net + found.cost)

    def _extended(self, held: Tests, cost: float) -> Found | None:
        """With the best further test, if that has the evidence. A first test always has."""
        for parting in self._explored(held)[1][:1]:
            if parting.net > 0 or not held:
                return max(self._sides(held, cost, parting), key=self._rank)
        return None

    def _grown(self, found: Found) -> Found:
        while len(found.tests) < MOST_TESTS and (longer := self._extended(found.tests, found.cost)):
            if self._rank(longer) <= self._rank(found):
                break
            found = longer
        return found

    def _settled(self, found: Found) -> Found:
        for _ in range(MOST_ROUNDS):
            earlier, found = found, self._grown(self._refitted(found))
            if np.array_equal(earlier.sums, found.sums):
                break
        return found

    def _refitted(self, found: Found) -> Found:
        """The earlier tests were chosen among rows that the later ones have since left out."""
        for _ in found.tests:
            if not (others := found.tests[1:]):
                break
            cost = found.cost * len(others) / len(found.tests)
            without = self._judged(others, self._explored(others)[0], cost)
            found = max(filter(None, [without, self._extended(others, cost)]), key=self._rank)
        return found

    def _matters(self, found: Found) -> bool:
        """By its contribution, or by how far that is from its share of the change."""
        parts = self._moments.of_all_rows(
            np.array([found.sums, self._all, *(one.sums for one in self._found[:1])])
        )
        own, *largest = self._scaled.contribution(parts)
        rows, all_rows = parts[:2, :, ONE, ONE].sum(axis=1)
        if self.evidence.is_ratio:
            whole = parts[1, :, ONE]
            largest[0] = np.diff(whole[:, NUMERATOR] / whole[:, DENOMINATOR])[0]
        return bool(
            max(abs(own), abs(own - largest[0] * rows / all_rows)) >= LEAST_PART * max(map(abs, largest))
        )

    def _rows(self, tests: Tests) -> Rows:
        earlier = [f"NOT ({all_pass(self._dataset, one.tests)})" for one in self._found]
        return (
            Rows(" AND ".join([all_pass(self._dataset, tests), *earlier])) if tests or earlier else Rows.ALL
        )

    def _explored(self, held: Tests) -> tuple[Integers, list[_Parting]]:
        """Of the rows that pass some tests: their sums, and each feature's best parting, the best first."""
        rows = self._rows(tuple(sorted(held, key=repr)))
        if rows.condition not in self._known:
            counts = histogram(self._dataset, rows, self._moments.target)
            bests = (
                max(self._weighed(at, counts.of(at)), key=lambda one: one.net, default=None)
                for at in self._features
            )
            total = counts.of(self._features[0]).sums.sum(axis=0)
            self._known[rows.condition] = total, sorted(filter(None, bests), key=lambda one: -one.net)
        return self._known[rows.condition]

    def _weighed(self, feature: int, counts: Histogram) -> Iterator[_Parting]:
        total, encoding = counts.sums.sum(axis=0), self._dataset.features[feature]
        for some in partings(
            feature, encoding, self._placements.get(feature), counts, partial(self._ranks, total)
        ):
            if len(some.sums):
                costs = 2 * np.log(len(self._features) * some.choices)
                evidence = self.evidence.of(self._moments.of(some.sums), self._moments.of(total - some.sums))
                net = (evidence / self._design_effects[feature] - costs).round(6)
                at = int(net.argmax())
                yield _Parting(
                    some.route(at), np.array([some.sums[at], total - some.sums[at]]), costs[at], net[at]
                )

    def _ranks(self, total: Integers, sums: Integers) -> list[Floats]:
        """The evidence for each value by itself, signed by whether it gained in rows, and in its metric."""
        own, others = self._moments.of(sums), self._moments.of(total - sums)
        evidence, (rows, numerators, sizes) = (
            self.evidence.of(own, others),
            np.moveaxis(own[..., ONE, :], -1, 0),
        )
        whole = self._moments.of(total)[:, ONE]
        with np.errstate(all="ignore"):
            gains = rows / whole[:, ONE], numerators / sizes / (whole[:, NUMERATOR] / whole[:, DENOMINATOR])
            return [evidence * np.sign(np.nan_to_num(np.diff(one)[:, 0])) for one in gains]
