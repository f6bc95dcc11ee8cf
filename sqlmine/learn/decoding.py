"""From routes over codes to conditions on the source's own values."""

from collections.abc import Iterable
from dataclasses import replace

from sqlmine.dataset.bins import BinnedEncoding, values_at
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.encodings import (
    Encoding,
    ExactEncoding,
    MixedEncoding,
    NominalEncoding,
    OffScaleEncoding,
)
from sqlmine.dataset.routes import NO_CUT, Route, Test
from sqlmine.learn.words.placement import Placements
from sqlmine.profile.summaries import Value
from sqlmine.results.columns import Scale, number_text
from sqlmine.results.conditions import Condition
from sqlmine.results.population import Population
from sqlmine.results.rules import Outcome
from sqlmine.validation.trials import Part
from sqlmine.values import ValueType


class Decoder:
    """Turns the given routes into conditions."""

    def __init__(self, dataset: Dataset, placements: Placements, routes: Iterable[Route]) -> None:
        self._dataset, self._placements = dataset, placements
        cuts = (one for one in routes if one.cut != NO_CUT and one.threshold is None and not one.moved_to)
        self._thresholds = _cut_values(dataset, cuts)

    def value_at(self, route: Route) -> Value:
        """The greatest value below a cut."""
        return self._thresholds[route.feature, route.cut]

    def condition(self, route: Route, branch: int) -> Condition:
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
        value = self.value_at(route)
        return number_text(value.position) if route.feature in self._placements else value.text

    def _condition(self, route: Route, branch: int) -> Condition:
        encoding = self._dataset.features[route.feature]
        column, value_type, matches_null = encoding.field.name, encoding.field.type, branch == route.missing
        if route.cut != NO_CUT:
            above, at_most = (self._bound(route), None) if branch else (None, self._bound(route))
            return Condition(column, value_type, matches_null, above, at_most)
        values = encoding.values if isinstance(encoding, NominalEncoding) else ()
        taken = tuple(value for code, value in enumerate(values, 1) if route.branch(code) == branch)
        if branch != route.otherwise or (value_type is ValueType.BOOLEAN and len(values) == 2):
            return Condition(column, value_type, matches_null, among=taken)
        excluded = tuple(values[code - 1] for code in sorted(route.listed))
        is_complete = isinstance(encoding, NominalEncoding) and encoding.is_complete
        remaining = taken if is_complete and len(taken) < len(excluded) else ()
        return Condition(column, value_type, matches_null, excluded=excluded, remaining=remaining)


def _cut_values(dataset: Dataset, routes: Iterable[Route]) -> dict[tuple[int, int], Value]:
    """For each (feature, cut), the greatest of the source's values that lies below the cut."""
    found = {}
    binned: dict[int, tuple[BinnedEncoding, set[int]]] = {}
    offsets = {}
    for route in routes:
        encoding: Encoding | None = dataset.features[route.feature]
        encoding, offsets[route.feature] = (
            (encoding.numbers, encoding.offset) if isinstance(encoding, MixedEncoding) else (encoding, 0)
        )
        if isinstance(encoding, ExactEncoding):
            found[route.feature, route.cut] = encoding.value(route.cut)
        elif isinstance(encoding, BinnedEncoding):
            binned.setdefault(route.feature, (encoding, set()))[1].add(route.cut - offsets[route.feature])
    for feature, values in zip(binned, values_at(dataset.snapshot, list(binned.values())), strict=True):
        found |= {(feature, cut + offsets[feature]): value for cut, value in values.items()}
    return found


def loosest_first(tests: Iterable[Test]) -> list[Test]:
    """For `merged`, which takes the later of two bounds on one side."""
    return sorted(tests, key=lambda test: (test[0].feature, test[0].cut if test[1] else -test[0].cut))


def outcome_of(part: Part, probabilities: Iterable[float], unit: float) -> Outcome:
    weights = tuple((part.tally.train * unit).tolist())
    return Outcome(part.prediction, tuple(part.tally.rows.tolist()), weights, tuple(probabilities))


def scales_of(placements: Placements) -> dict[str, Scale]:
    return {placement.encoding.field.name: placement.scale for placement in placements.values()}


def population_of(dataset: Dataset) -> Population | None:
    """All rows, if the dataset is a sample of them."""
    snapshot = dataset.snapshot
    return Population(snapshot.population, dataset.classes) if snapshot.population else None
