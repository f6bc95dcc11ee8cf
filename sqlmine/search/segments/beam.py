"""A beam search for the conjunction that stands out most, in several sets of rows at once.

It knows the target only as a `Contrast`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.limits import FEWEST_SEGMENT_ROWS, MOST_SEGMENT_TERMS
from sqlmine.base.significance import FURTHER_TEST_NATS
from sqlmine.data.grid import LevelTest
from sqlmine.data.subsets import LevelTests, Subset, SubsetSums, both
from sqlmine.objectives.contrasts import Contrast
from sqlmine.search.candidates import HistogramCells
from sqlmine.search.segments.extensions import Enumerator, Extensions
from sqlmine.search.segments.merit import USUAL_BREVITY, Brevity, Price, Prices, as_score, merit

MOST_REVISIONS = 4


@dataclass(frozen=True)
class BeamSettings:
    """How far a search goes."""

    max_tests: int = 3
    width: int = 8
    """How many conjunctions of each length are narrowed further."""
    caution: int = 3
    """The higher, the more a broad and sure segment is preferred to a particular one. See `merit`."""
    brevity: Brevity = USUAL_BREVITY
    fewest_rows: int = FEWEST_SEGMENT_ROWS
    most_in_opposite: float = 1.0
    """The greatest share of a conjunction's rows that a further test for all but some values may pass."""


class Candidate(NamedTuple):
    """A conjunction, and how it stands out in the rows that were searched. The default is none at all."""

    tests: LevelTests = ()
    merit: float = -math.inf
    """Above 0 if it has more evidence than the search would give by chance."""
    nats: float = 0.0
    promise: float = 0.0
    """See `_Judged.promise`."""


class _Search(NamedTuple):
    """The rows of one search."""

    rows: Subset
    sums: Floats
    whole: Floats
    """The sums of the same folds, with the rows of earlier segments."""


class _Node(NamedTuple):
    """A conjunction that is to be narrowed, and the place of the search that it belongs to."""

    search: int
    tests: LevelTests


class _NodeFacts(NamedTuple):
    """For each of some nodes: its sums, those of its `_Search`, and in the shape (4, nodes) its `Price`."""

    sums: Floats
    searched: Floats
    whole: Floats
    prices: Floats


class _Judged(NamedTuple):
    """Further tests of one kind, with what the conjunction that each gives is worth."""

    extensions: Extensions
    merits: Floats
    nats: Floats
    promise: Floats
    """Its evidence beyond the search. A broad conjunction has little merit, but may hold a particular one."""

    def leading(self, scores: Floats) -> Integers:
        """The places of those that compete by some scores: each feature's best, unless they are diverse."""
        extensions = self.extensions
        places = np.arange(len(scores)) if extensions.is_diverse else extensions.cells.best(scores)
        return places[np.isfinite(scores[places])]

    def candidate(self, place: int, narrowed: LevelTests) -> Candidate:
        tests = both(narrowed, (self.extensions.test(place),))
        return Candidate(
            tests, float(self.merits[place]), float(self.nats[place]), float(self.promise[place])
        )


class Beam:
    """Finds the best conjunctions over a grid. `design_effects` says by feature how many rows are a case."""

    def __init__(
        self, rows: SubsetSums, contrast: Contrast, design_effects: Floats, settings: BeamSettings
    ) -> None:
        self.rows = rows.combining(contrast.combinations)
        self.contrast = contrast
        self._settings = settings
        self._features = len(design_effects)
        self._enumerator = Enumerator(rows.grid)
        self._prices = Prices(rows.grid, design_effects, settings.brevity)

    def best(self, subsets: Sequence[Subset]) -> list[Candidate]:
        """For each subset, the conjunction that stands out most from it.

        It must also lie beyond all the rows of the subset's folds, with those of earlier segments.
        """
        searches = self._searches(subsets)
        best = [Candidate()] * len(searches)
        nodes = [_Node(search, ()) for search in range(len(searches))]
        for _ in range(self._settings.max_tests):
            kinds = list(self._judged(nodes, searches))
            best = _with_more_merit(best, kinds, nodes)
            beams = _leading(kinds, attrgetter("promise"), nodes, self._settings.width)
            nodes = [_Node(search, kept.tests) for search, beam in beams.items() for kept in beam]
        # A test was chosen before those that follow it, so each is chosen again given the others.
        changed = list(range(len(searches)))
        for _ in range(MOST_REVISIONS):
            nodes = [
                _Node(search, tests) for search in changed for tests in self._loosened(best[search].tests)
            ]
            revised = _with_more_merit(best, list(self._judged(nodes, searches)), nodes)
            changed = [search for search in changed if revised[search].tests != best[search].tests]
            best = revised
        return list(map(self._without_needless_tests, best, searches))

    def _without_needless_tests(self, best: Candidate, search: _Search) -> Candidate:
        """Drop any test or bound that, given the rest, shows hardly more than its search would by chance."""
        loosened = [tests for tests in self._loosened(best.tests) if tests]
        if len(loosened) < 2:
            return best
        contrast, unit = self.contrast, self.rows.target.unit
        sums = self.rows.totals([search.rows.with_tests(tests) for tests in loosened]).astype(float)
        search_nats = np.array([Price(*self._prices.of_all(tests)).related_nats for tests in loosened])
        own_evidence = unit * contrast.nats(np.broadcast_to(sums[0], sums.shape), sums)
        shortfall = search_nats[0] - search_nats + FURTHER_TEST_NATS - own_evidence
        shortfall[0] = 0
        nats = unit * contrast.nats(sums, search.sums)
        shortfall[(nats <= 0) | (contrast.stake(sums, search.whole) <= 0)] = 0
        place = int(shortfall.argmax())
        if shortfall[place] <= 0:
            return best
        return self._without_needless_tests(
            Candidate(loosened[place], best.merit, float(nats[place])), search
        )

    def best_of_each_feature(self) -> dict[int, Candidate]:
        """For each feature that has any, its best test by itself in all the rows."""
        best: dict[int, Candidate] = {}
        for judged in self._judged([_Node(0, ())], self._searches([Subset()])):
            cells = judged.extensions.cells
            for place in cells.best(judged.merits).tolist():
                feature = int(cells.feature[place])
                if judged.merits[place] > best.get(feature, Candidate()).merit:
                    best[feature] = judged.candidate(place, ())
        return best

    def _searches(self, subsets: Sequence[Subset]) -> list[_Search]:
        sums = self.rows.totals([*subsets, *(Subset(subset.folds) for subset in subsets)]).astype(float)
        return list(map(_Search, subsets, *np.split(sums, 2)))

    def _loosened(self, tests: LevelTests) -> Iterator[LevelTests]:
        """The conjunction itself, and then without each of its tests and bounds."""
        if tests:
            yield tests
        for test in tests:
            others = tuple(other for other in tests if other is not test)
            yield others
            for half in self.rows.grid[test.feature].halves(test.levels):
                yield both(others, (LevelTest(test.feature, half),))

    def _judged(self, nodes: Sequence[_Node], searches: Sequence[_Search]) -> Iterator[_Judged]:
        """Each kind of further test of the nodes."""
        if not nodes:
            return
        histograms = self.rows.histograms(
            [searches[search].rows.with_tests(tests) for search, tests in nodes]
        )
        totals = histograms[:, : self.rows.starts[1]].sum(axis=1)
        facts = _NodeFacts(
            totals.astype(float),
            np.array([searches[search].sums for search, _ in nodes]),
            np.array([searches[search].whole for search, _ in nodes]),
            np.array([self._prices.of_all(tests) for _, tests in nodes]).T,
        )
        is_open = np.array([self._open_features(tests) for _, tests in nodes])

        def lift(cells: HistogramCells) -> Floats:
            return self.contrast.lift(cells.sums.astype(float), facts.sums[cells.node])

        for extensions in self._enumerator.extensions(histograms, totals, is_open, lift):
            yield self._judge(extensions, facts)

    def _judge(self, extensions: Extensions, facts: _NodeFacts) -> _Judged:
        """Judge further tests of one kind. One that may not be used scores -inf."""
        contrast, unit = self.contrast, self.rows.target.unit
        cells = extensions.cells
        has_room = Price(*facts.prices).terms[cells.node] + extensions.terms <= MOST_SEGMENT_TERMS
        weights = extensions.sums[:, 0]
        is_allowed = has_room & (weights * unit >= self._settings.fewest_rows)
        if extensions.is_opposite:
            is_allowed &= weights <= self._settings.most_in_opposite * facts.sums[cells.node, 0]
        places = np.flatnonzero(is_allowed)
        # Leaving out the most extreme rows can add evidence, but would mislead.
        places = places[
            contrast.lift(extensions.sums[places].astype(float), facts.sums[cells.node[places]]) > 0
        ]
        node, sums = cells.node[places], extensions.sums[places].astype(float)
        further = self._prices.of_each(
            cells.feature[places], extensions.terms[places], extensions.is_opposite
        )
        price = Price(*(facts.prices[:, node] + further))
        evidence = unit * contrast.nats(sums, facts.searched[node])
        merits, nats, promise = np.full((3, len(cells)), -np.inf)
        merits[places] = merit(contrast, sums, facts.whole[node], evidence, price, self._settings.caution)
        nats[places] = evidence
        promise[places] = as_score(evidence - price.related_nats)
        return _Judged(extensions, merits, nats, promise)

    def _open_features(self, tests: LevelTests) -> list[bool]:
        """For each feature, whether a conjunction may get a test of it. A second bound is no further test."""
        is_open = [len(tests) < self._settings.max_tests] * self._features
        for feature, levels in tests:
            is_open[feature] = self.rows.grid[feature].lacks_a_bound(levels)
        return is_open


def _with_more_merit(
    best: Sequence[Candidate], kinds: Sequence[_Judged], nodes: Sequence[_Node]
) -> list[Candidate]:
    """For each search, its best conjunction so far, or a narrowed node that has more merit."""
    narrowed = _leading(kinds, attrgetter("merits"), nodes, 1)
    return [max([old, *narrowed.get(search, ())], key=attrgetter("merit")) for search, old in enumerate(best)]


def _leading(
    kinds: Sequence[_Judged], score: Callable[[_Judged], Floats], nodes: Sequence[_Node], most: int
) -> dict[int, list[Candidate]]:
    """For each search, the different conjunctions that score highest among its narrowed nodes."""
    if not kinds:
        return {}
    by_kind = [(judged, judged.leading(score(judged))) for judged in kinds]
    kind = np.repeat(np.arange(len(kinds)), [len(places) for _, places in by_kind])
    place = np.concatenate([places for _, places in by_kind])
    node = np.concatenate([judged.extensions.cells.node[places] for judged, places in by_kind])
    scores = np.concatenate([score(judged)[places] for judged, places in by_kind])
    best_first = np.argsort(-scores, kind="stable")
    owner = np.array([search for search, _ in nodes])[node[best_first]]
    leading = {}
    for search in np.unique(owner).tolist():
        beam: dict[LevelTests, Candidate] = {}
        for contender in best_first[owner == search]:
            candidate = kinds[kind[contender]].candidate(place[contender], nodes[node[contender]].tests)
            beam.setdefault(candidate.tests, candidate)
            if len(beam) == most:
                break
        leading[search] = list(beam.values())
    return leading
