"""From routes over codes to conditions on the source's own values."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sqlmine.base.text import number_text
from sqlmine.base.values import ValueType
from sqlmine.columns.scales import Scale
from sqlmine.columns.summaries import Value
from sqlmine.data.bins import BinnedEncoding, gaps_at, values_at
from sqlmine.data.cuts import round_threshold
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import (
    Encoding,
    ExactEncoding,
    MixedEncoding,
    NominalEncoding,
    OffScaleEncoding,
)
from sqlmine.data.grid import Grid
from sqlmine.data.routes import NO_CUT, Route
from sqlmine.data.subsets import LevelTests
from sqlmine.data.trials import Part
from sqlmine.data.words.placement import Placements
from sqlmine.model.conditions import Condition, merged
from sqlmine.objectives.classes.outcomes import ClassOutcome


class Decoder:
    """Turns the given routes into conditions."""

    def __init__(self, dataset: Dataset, placements: Placements, routes: Iterable[Route]) -> None:
        self._dataset = dataset
        self._placements = placements
        cuts = [
            route
            for route in routes
            if route.cut != NO_CUT and route.threshold is None and not route.moved_to
        ]
        self._gaps = _cut_gaps(dataset, [route for route in cuts if route.is_round])
        self._thresholds = _cut_values(dataset, [route for route in cuts if not route.is_round])
        self._thresholds |= {cut: below for cut, (below, _) in self._gaps.items()}

    def value_at(self, route: Route) -> Value:
        """The greatest value below a cut."""
        return self._thresholds[route.feature, route.cut]

    def condition(self, route: Route, branch: int) -> Condition:
        """The condition that the rows of one branch of a route meet."""
        encoding = self._dataset.features[route.feature]
        if isinstance(encoding, OffScaleEncoding):
            route = replace(route, missing=route.otherwise)  # NULL shares the code of all other values
        placement = self._placements.get(self._dataset.names.index(encoding.field.name))
        return replace(self._condition(route, branch), scale=placement.scale if placement else None)

    def _bound(self, route: Route) -> str:
        if route.threshold is not None:
            return number_text(route.threshold)
        if route.moved_to:
            return route.moved_to
        if route.is_round:
            value_type = self._dataset.features[route.feature].field.type
            return round_threshold(*self._gaps[route.feature, route.cut], value_type)
        value = self.value_at(route)
        return number_text(value.position) if route.feature in self._placements else value.text

    def _condition(self, route: Route, branch: int) -> Condition:
        encoding = self._dataset.features[route.feature]
        column, value_type = encoding.field.name, encoding.field.type
        matches_null = branch == route.missing
        if route.cut != NO_CUT:
            bound = self._bound(route)
            above, at_most = (bound, None) if branch else (None, bound)
            return Condition(column, value_type, matches_null, above, at_most)
        values = encoding.values if isinstance(encoding, NominalEncoding) else ()
        taken = tuple(value for code, value in enumerate(values, 1) if route.branch(code) == branch)
        if branch != route.otherwise or (value_type is ValueType.BOOLEAN and len(values) == 2):
            return Condition(column, value_type, matches_null, among=taken)
        excluded = tuple(values[code - 1] for code in sorted(route.listed))
        is_complete = isinstance(encoding, NominalEncoding) and encoding.is_complete
        remaining = taken if is_complete and len(taken) < len(excluded) else ()
        return Condition(column, value_type, matches_null, excluded=excluded, remaining=remaining)


def _cut_gaps(dataset: Dataset, routes: Sequence[Route]) -> dict[tuple[int, int], tuple[Value, Value | None]]:
    """For each (feature, cut), the source's values on either side of the cut."""
    gaps: dict[tuple[int, int], tuple[Value, Value | None]] = {}
    for feature in {route.feature for route in routes}:
        encoding = dataset.features[feature]
        cuts = {route.cut for route in routes if route.feature == feature}
        if isinstance(encoding, ExactEncoding):
            gaps |= {(feature, cut): (encoding.value(cut), encoding.value_after(cut)) for cut in cuts}
        elif isinstance(encoding, BinnedEncoding):
            gaps |= {(feature, cut): gap for cut, gap in gaps_at(dataset.snapshot, encoding, cuts).items()}
    return gaps


def _cut_values(dataset: Dataset, routes: Iterable[Route]) -> dict[tuple[int, int], Value]:
    """For each (feature, cut), the greatest of the source's values that lies below the cut."""
    thresholds = {}
    binned: dict[int, tuple[BinnedEncoding, set[int]]] = {}
    offsets = {}
    for route in routes:
        encoding: Encoding | None = dataset.features[route.feature]
        offsets[route.feature] = 0
        if isinstance(encoding, MixedEncoding):
            offsets[route.feature] = encoding.offset
            encoding = encoding.numbers
        if isinstance(encoding, ExactEncoding):
            thresholds[route.feature, route.cut] = encoding.value(route.cut)
        elif isinstance(encoding, BinnedEncoding):
            _, cuts = binned.setdefault(route.feature, (encoding, set()))
            cuts.add(route.cut - offsets[route.feature])
    for feature, values in zip(binned, values_at(dataset.snapshot, list(binned.values())), strict=True):
        thresholds |= {(feature, cut + offsets[feature]): value for cut, value in values.items()}
    return thresholds


def conditions_of(
    dataset: Dataset, grid: Grid, placements: Placements, conjunctions: Sequence[LevelTests]
) -> Iterator[tuple[Condition, ...]]:
    """Each conjunction on a grid, over the source's own values."""
    routed = [
        [branch for feature, levels in tests for branch in grid[feature].route_tests(levels)]
        for tests in conjunctions
    ]
    decoder = Decoder(dataset, placements, [route for tests in routed for route, _ in tests])
    return (merged(decoder.condition(*test) for test in tests) for tests in routed)


def outcome_of(part: Part, probabilities: Iterable[float], unit: float) -> ClassOutcome:
    """A part's prediction, rows and class weights. `unit` turns its integer weights into rows."""
    weights = tuple((part.fold_sums.train * unit).tolist())
    return ClassOutcome(tuple(part.fold_sums.rows.tolist()), weights, part.prediction, tuple(probabilities))


def scales_of(placements: Placements) -> dict[str, Scale]:
    """The scale of each mixed column, by the column's name."""
    return {placement.encoding.field.name: placement.scale for placement in placements.values()}
