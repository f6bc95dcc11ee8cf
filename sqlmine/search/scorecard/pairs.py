"""Terms on two columns that may be worth a line: a test or a slope within another column's test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from sqlmine.base.limits import SHORT_LIST
from sqlmine.data.additive import BASE, AdditiveTerm
from sqlmine.data.gradients import Gradients
from sqlmine.data.grid import LevelTest
from sqlmine.search.scorecard.proposals import Proposal, Residuals, leading
from sqlmine.search.scorecard.quadratic import last_term_gain

REGIONS, UNUSED_REGIONS = 6, 2
"""Within how many tests a second one is sought: of the model's strongest features, and of its residuals."""
FOLLOWED = 3
"""For so many of the best pairs, the first test is sought anew within the second."""


def proposed_pairs(
    whole: Residuals, gradients: Gradients, by_strength: Sequence[AdditiveTerm]
) -> list[AdditiveTerm]:
    """The most promising pairs of the features of `whole`. `by_strength` has the model's terms."""
    shapes = whole.proposer.shapes
    sloped = {term.ramp.feature for term in by_strength if term.ramp}

    def within(region: LevelTest) -> list[Proposal]:
        """The best few pairs on either side of a test."""
        inside = gradients.histograms((region,))
        others = set(whole.features) - {region.feature}
        pairs = []
        for side, sums in ((region, inside), (shapes.opposite(region), whole.sums - inside)):
            residuals = replace(whole, sums=sums, features=others, terms=(), directions={})
            seconds = [*residuals.tests(FOLLOWED), *replace(residuals, features=others & sloped).ramps()]
            pairs += [Proposal(gain, term._replace(tests=(side, *term.tests))) for gain, term in seconds]
        return leading([pair for pair in pairs if _is_short(pair.term, whole)], FOLLOWED)

    regions = _regions(whole, by_strength)
    pairs = leading([pair for region in regions for pair in within(region)], FOLLOWED)
    seconds = dict.fromkeys(pair.term.tests[-1] for pair in pairs)
    pairs += leading(
        [pair for region in seconds if region not in regions for pair in within(region)], FOLLOWED
    )
    pairs = _interacting(pairs, whole, gradients)
    corners = (
        AdditiveTerm(tuple(sorted(tests, key=lambda test: test.feature)), pair.term.ramp)
        for pair in pairs
        for tests in product(*((test, shapes.opposite(test)) for test in pair.term.tests))
    )
    return list(dict.fromkeys(corners))


def _interacting(pairs: Sequence[Proposal], whole: Residuals, gradients: Gradients) -> list[Proposal]:
    """The pairs that gain more than their penalty beside a line for each of their two parts."""
    interacting = []
    for pair in pairs:
        first, *others = pair.term.tests
        terms = (BASE, AdditiveTerm((first,)), AdditiveTerm(tuple(others), pair.term.ramp), pair.term)
        products, scores, _ = gradients.normal_equations(terms)
        if last_term_gain(products, scores) / whole.variance > whole.proposer.shapes.term_penalty(pair.term):
            interacting.append(pair)
    return interacting


def _regions(whole: Residuals, by_strength: Sequence[AdditiveTerm]) -> list[LevelTest]:
    """A test for each of the strongest features, and the best that the model lacks."""
    shapes = whole.proposer.shapes
    by_feature: dict[int, LevelTest] = {}
    for test in _marked_out(whole, by_strength):
        if test.feature in whole.features and not test.levels.isdisjoint(shapes.ordinary[test.feature]):
            by_feature.setdefault(test.feature, test)
    unused = replace(whole, features=set(whole.features) - by_feature.keys(), terms=(), directions={})
    room = max(REGIONS - len(by_feature), 0) + UNUSED_REGIONS
    best = leading(list(unused.tests(room)), room)
    return [*list(by_feature.values())[:REGIONS], *(proposal.term.tests[0] for proposal in best)]


def _marked_out(whole: Residuals, terms: Sequence[AdditiveTerm]) -> Iterator[LevelTest]:
    """The tests of some terms. A ramp marks out the rows beyond its middle."""
    for term in terms:
        if term.ramp:
            yield from whole.proposer.ramp_finders[term.ramp.feature].halving(term.ramp).tests
        yield from term.tests


def _is_short(term: AdditiveTerm, whole: Residuals) -> bool:
    """Whether none of a term's tests names a long list."""
    shapes = whole.proposer.shapes
    return all(
        whole.proposer.is_ordered[test.feature]
        or min(len(test.levels), len(shapes.opposite(test).levels)) <= SHORT_LIST
        for test in term.tests
    )
