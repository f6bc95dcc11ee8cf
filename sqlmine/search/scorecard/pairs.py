"""Terms on two columns that may be worth a line: a test or a slope within another column's test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from sqlmine.base.arrays import Floats
from sqlmine.base.limits import SHORT_LIST
from sqlmine.data.additive import BASE, AdditiveTerm, Ramp
from sqlmine.data.gradients import Gradients
from sqlmine.data.grid import LevelTest
from sqlmine.search.scorecard.proposals import Proposal, Proposer, leading
from sqlmine.search.scorecard.quadratic import last_term_gain
from sqlmine.search.scorecard.shapes import Shapes

REGIONS, UNUSED_REGIONS = 6, 2
"""Within how many tests a second one is sought: of the model's strongest features, and of its residuals."""
SLOPES = 2
"""For how many of the strongest slopes a test is sought that changes them."""
FOLLOWED = 3
"""For so many of the best pairs, the first test is sought anew within the second."""


@dataclass(frozen=True)
class PairSearch:
    """Seeks pairs among the features of a proposer, beside a model's terms."""

    whole: Proposer
    """That of all the rows."""
    gradients: Gradients
    by_strength: Sequence[AdditiveTerm]
    """The model's terms, the strongest first."""
    inputs: Sequence[frozenset[str]]
    """For each feature, the columns that it is computed from. A pair's features share none."""

    @property
    def _shapes(self) -> Shapes:
        return self.whole.feature_levels.shapes

    def proposed(self) -> list[AdditiveTerm]:
        """The most promising pairs, each with the other corners of its tests."""
        regions = self._regions()
        pairs = leading([pair for region in regions for pair in self._within(region)], FOLLOWED)
        seconds = [
            test for test in dict.fromkeys(pair.term.tests[-1] for pair in pairs) if test not in regions
        ]
        pairs += leading([pair for region in seconds for pair in self._within(region)], FOLLOWED)
        pairs += [pair for feature in self._sloped[:SLOPES] for pair in self._changing_slope(feature)]
        corners = (
            corner for pair in pairs if self._interacts(pair.term) for corner in self._corners(pair.term)
        )
        return list(dict.fromkeys(corners))

    @cached_property
    def _sloped(self) -> list[int]:
        features = (term.ramp.feature for term in self.by_strength if term.ramp)
        return [feature for feature in dict.fromkeys(features) if feature in self.whole.features]

    def _beside(self, feature: int, sums: Floats) -> Proposer:
        """A proposer of the other part of a pair, from the sums of one part."""
        others = {
            other for other in self.whole.features if self.inputs[other].isdisjoint(self.inputs[feature])
        }
        return replace(self.whole, sums=sums, features=others, terms=(), directions={})

    def _within(self, region: LevelTest) -> list[Proposal]:
        """The best few pairs on either side of a test."""
        inside = self.gradients.histograms(AdditiveTerm((region,)))
        pairs = []
        for side, sums in ((region, inside), (self._shapes.opposite(region), self.whole.sums - inside)):
            proposer = self._beside(region.feature, sums)
            sloped = replace(proposer, features=set(self._sloped).intersection(proposer.features))
            seconds = [*proposer.tests(FOLLOWED), *sloped.ramps()]
            pairs += [Proposal(gain, term._replace(tests=(side, *term.tests))) for gain, term in seconds]
        return leading([pair for pair in pairs if self._is_short(pair.term)], FOLLOWED)

    def _changing_slope(self, feature: int) -> list[Proposal]:
        """The best pair of a feature's straight ramp and a test, if there is any."""
        low, *_, high = self._shapes.basis.slopes[feature].knots
        ramp = Ramp(feature, low, high)
        tests = self._beside(feature, self.gradients.histograms(AdditiveTerm(ramp=ramp))).tests(FOLLOWED)
        return leading(
            [Proposal(gain, term._replace(ramp=ramp)) for gain, term in tests if self._is_short(term)], 1
        )

    def _interacts(self, pair: AdditiveTerm) -> bool:
        """Whether a pair gains more than its penalty beside a line for each of its two parts."""
        first, *others = pair.tests
        terms = (BASE, AdditiveTerm((first,)), AdditiveTerm(tuple(others), pair.ramp), pair)
        products, scores, _ = self.gradients.normal_equations(terms)
        return last_term_gain(products, scores) > self._shapes.term_penalty(pair) * self.whole.variance

    def _corners(self, pair: AdditiveTerm) -> Iterator[AdditiveTerm]:
        """The pair with either side of each test, unless that gives the typical case points."""
        for tests in product(*((test, self._shapes.opposite(test)) for test in pair.tests)):
            if pair.ramp or not all(map(self._shapes.is_typical, tests)):
                yield AdditiveTerm(tuple(sorted(tests, key=lambda test: test.feature)), pair.ramp)

    def _regions(self) -> list[LevelTest]:
        """A test for each of the strongest features, and the best that the model lacks."""
        whole = self.whole
        by_feature: dict[int, LevelTest] = {}
        for test in self._marked_out():
            if test.feature in whole.features and not test.levels.isdisjoint(
                self._shapes.ordinary[test.feature]
            ):
                by_feature.setdefault(test.feature, test)
        unused = replace(whole, features=set(whole.features) - by_feature.keys(), terms=(), directions={})
        room = max(REGIONS - len(by_feature), 0) + UNUSED_REGIONS
        best = leading(list(unused.tests(room)), room)
        return [*list(by_feature.values())[:REGIONS], *(proposal.term.tests[0] for proposal in best)]

    def _marked_out(self) -> Iterator[LevelTest]:
        """The tests of the model's terms. A ramp marks out the rows beyond its mean."""
        for term in self.by_strength:
            if term.ramp:
                yield from self.whole.feature_levels.ramp_finders[term.ramp.feature].halving(term.ramp).tests
            yield from term.tests

    def _is_short(self, term: AdditiveTerm) -> bool:
        """Whether none of a term's tests names a long list."""
        nominal = (test for test in term.tests if not self._shapes.basis.grid[test.feature].is_ordered)
        return all(
            min(len(test.levels), len(self._shapes.opposite(test).levels)) <= SHORT_LIST for test in nominal
        )
