"""From a tree over codes to one over the source's own values."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from sqlmine.learn.entropy import information
from sqlmine.learn.nodes import Sprout
from sqlmine.learn.placement import Placement
from sqlmine.model.conditions import Condition
from sqlmine.model.rules import Node, Outcome
from sqlmine.model.scales import Scale, number_text
from sqlmine.table.bins import BinnedCoding, values_at
from sqlmine.table.coded import CodedTable
from sqlmine.table.codes import Coding, ExactCoding, NominalCoding
from sqlmine.table.frontier import Tally
from sqlmine.table.mixed_codes import MixedCoding
from sqlmine.table.routes import NO_CUT, Route
from sqlmine.table.summary import Value
from sqlmine.values import ValueType


class Decoder:
    """Turns the given routes into conditions."""

    def __init__(
        self, table: CodedTable, placements: Mapping[int, Placement], routes: Iterable[Route]
    ) -> None:
        self._table, self._placements = table, placements
        self._thresholds = _cut_values(
            table, [one for one in routes if one.cut != NO_CUT and one.threshold is None]
        )

    def condition(self, route: Route, branch: int) -> Condition:
        placement = self._placements.get(route.feature)
        return replace(self._condition(route, branch), scale=placement.scale if placement else None)

    def _bound(self, route: Route) -> str:
        if route.threshold is not None:
            return number_text(route.threshold)
        value = self._thresholds[route.feature, route.cut]
        return number_text(value.position) if route.feature in self._placements else value.text

    def _condition(self, route: Route, branch: int) -> Condition:
        coding = self._table.features[route.feature]
        column, value_type, matches_null = coding.field.name, coding.field.type, branch == route.missing
        if route.cut != NO_CUT:
            above, at_most = (self._bound(route), None) if branch else (None, self._bound(route))
            return Condition(column, value_type, matches_null, above, at_most)
        values = coding.values if isinstance(coding, NominalCoding) else ()
        taken = tuple(value for code, value in enumerate(values, 1) if route.branch(code) == branch)
        if branch != route.otherwise or (value_type is ValueType.BOOLEAN and len(values) == 2):
            return Condition(column, value_type, matches_null, among=taken)
        excluded = tuple(values[code - 1] for code in sorted(route.listed))
        shorter = isinstance(coding, NominalCoding) and coding.is_complete and len(taken) < len(excluded)
        return Condition(
            column, value_type, matches_null, excluded=excluded, remaining=taken if shorter else ()
        )


def _cut_values(table: CodedTable, routes: Iterable[Route]) -> dict[tuple[int, int], Value]:
    """By feature and cut, the greatest value of the table that the cut has below it."""
    found = {}
    binned: dict[int, tuple[BinnedCoding, set[int]]] = {}
    offsets = {}
    for route in routes:
        coding: Coding | None = table.features[route.feature]
        coding, offsets[route.feature] = (
            (coding.numbers, coding.offset) if isinstance(coding, MixedCoding) else (coding, 0)
        )
        if isinstance(coding, ExactCoding):
            found[route.feature, route.cut] = coding.value(route.cut)
        elif isinstance(coding, BinnedCoding):
            binned.setdefault(route.feature, (coding, set()))[1].add(route.cut - offsets[route.feature])
    for feature, values in zip(binned, values_at(table.snapshot, list(binned.values())), strict=True):
        found |= {(feature, cut + offsets[feature]): value for cut, value in values.items()}
    return found


def outcome_of(prediction: int, tally: Tally, table: CodedTable) -> Outcome:
    return Outcome(prediction, tuple(tally.rows.tolist()), tuple((tally.units * table.unit).tolist()))


def decode_tree(root: Sprout, table: CodedTable) -> Node:
    decoder = Decoder(table, root.soil.placements, [node.route for node in root.nodes() if node.route])

    def decode(sprout: Sprout, condition: Condition | None) -> Node:
        route, outcome = sprout.route, outcome_of(sprout.prediction, sprout.tally, table)
        children = (
            decode(child, decoder.condition(route, branch))
            for branch, child in enumerate(sprout.children)
            if route
        )
        return Node(condition, outcome, tuple(children))

    return decode(root, None)


def importances(root: Sprout, table: CodedTable) -> dict[str, float]:
    """Each column's share of the information that the tree's splits gain."""
    bits = dict.fromkeys((coding.field.name for coding in table.features), 0.0)
    for node in root.nodes():
        if node.route:
            before, *after = information(np.array([one.weights for one in (node, *node.children)])).tolist()
            bits[table.features[node.route.feature].field.name] += before - sum(after)
    total = sum(bits.values()) or 1.0
    return {name: gained / total for name, gained in bits.items()}


def scales(placements: Mapping[int, Placement]) -> dict[str, Scale]:
    return {placement.coding.field.name: placement.scale for placement in placements.values()}
