"""The ways to split some rows in two by one feature, and what choosing among them costs as evidence."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.values import ValueType
from sqlmine.data.cuts import cut_between
from sqlmine.data.encodings import MISSING, Encoding, NominalEncoding
from sqlmine.data.grid import INDEPENDENT_CUTS
from sqlmine.data.histograms import Histogram
from sqlmine.data.routes import Route, Test
from sqlmine.data.words.placement import Placement

MOST_LISTED = 10
"""The most values that a test names."""


@dataclass(frozen=True)
class CandidateSplits:
    """The splits of one kind on one feature, such as all its cuts."""

    sums: Integers
    """Shape (splits, k). The sums of the rows that take branch 0."""
    choices: Floats
    """For each split, among how many like it it is chosen."""
    sides: Callable[[int], Sequence[tuple[Test, ...]]]
    """The tests of branch 0 and, if a conjunction can say it, of the other rows."""


def _both(route: Route) -> list[tuple[Test, ...]]:
    return [((route, 0),), ((route, 1),)]


def candidate_splits(
    feature: int,
    encoding: Encoding,
    placement: Placement | None,
    counts: Histogram,
    orderings: Callable[[Integers], Sequence[Floats]],
) -> Iterator[CandidateSplits]:
    """Each kind of split that a feature allows in the rows of a histogram.

    `orderings` gives orders in which the values of a nominal feature that changed alike lie together.
    """
    if len(counts.cells) < 2:
        return
    if isinstance(encoding, NominalEncoding):
        yield from _subsets(feature, counts.take(counts.codes != encoding.rare), orderings)
    else:
        yield from _cuts(feature, encoding, placement, counts)


def _subsets(
    feature: int, counts: Histogram, orderings: Callable[[Integers], Sequence[Floats]]
) -> Iterator[CandidateSplits]:
    """The splits of a nominal feature: each value by itself, and those at either end of each ordering."""
    codes = counts.codes
    values = len(codes)

    def route(listed: Integers) -> Route:
        return Route(
            feature,
            int(MISSING not in listed),
            1,
            listed={code: 0 for code in listed.tolist() if code != MISSING},
        )

    yield CandidateSplits(counts.sums, np.full(values, values), lambda place: _both(route(codes[[place]])))
    sizes = range(1, min(values // 2, MOST_LISTED) + 1)
    choices = np.array([size * math.comb(values, size) for size in sizes], float)

    def leading(order: Integers) -> CandidateSplits:
        return CandidateSplits(
            counts.sums[order].cumsum(axis=0), choices, lambda place: _both(route(codes[order[: place + 1]]))
        )

    if len(sizes) > 1:
        for rank in orderings(counts.sums):
            order = np.argsort(rank, kind="stable")
            yield leading(order[: len(sizes)])
            yield leading(order[::-1][: len(sizes)])


def _cuts(
    feature: int, encoding: Encoding, placement: Placement | None, counts: Histogram
) -> Iterator[CandidateSplits]:
    """The splits of an ordered feature. NULL goes to either side, or by itself."""
    present = counts.take(counts.codes != MISSING)
    missing = counts.sums[counts.codes == MISSING]
    positions = placement.positions(present.codes) if placement else present.codes
    order = np.argsort(positions, kind="stable")
    codes = present.codes[order].tolist()
    gaps = np.flatnonzero(np.diff(positions[order]) > 0)
    below = present.sums[order].cumsum(axis=0)[gaps]
    choices = np.full(len(gaps), min(len(gaps), INDEPENDENT_CUTS))

    def route(gap: int) -> Route:
        return cut_between(feature, encoding, placement, (codes[gaps[gap]], codes[gaps[gap] + 1]), None)

    yield CandidateSplits(below, choices, lambda gap: _both(replace(route(gap), missing=1)))
    if encoding.field.type is ValueType.INTEGER and len(gaps) > 1:
        # An integer may be a code, such as a store's, and one value shows in no single cut.
        between = np.diff(below, axis=0)
        yield CandidateSplits(
            between,
            np.full(len(between), len(between)),
            lambda gap: [((replace(route(gap), missing=0), 1), (replace(route(gap + 1), missing=1), 0))],
        )
    if len(missing):
        yield CandidateSplits(below + missing, choices, lambda gap: _both(route(gap)))
        yield CandidateSplits(missing, np.ones(1), lambda _: _both(Route(feature, 0, 1)))
