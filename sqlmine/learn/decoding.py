"""From a tree over codes to one over the source's own values."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from sqlmine.learn.entropy import information
from sqlmine.learn.nodes import Sprout
from sqlmine.model.conditions import Condition
from sqlmine.model.rules import Node, Outcome
from sqlmine.table.bins import BinnedCoding, values_at
from sqlmine.table.coded import CodedTable
from sqlmine.table.codes import ExactCoding, NominalCoding
from sqlmine.table.routes import NO_CUT, Route
from sqlmine.values import ValueType


class Decoder:
    """Turns the given routes into conditions."""

    def __init__(self, table: CodedTable, routes: Iterable[Route]) -> None:
        self._table = table
        cuts: dict[int, set[int]] = defaultdict(set)
        for route in routes:
            if route.cut != NO_CUT:
                cuts[route.feature].add(route.cut)
        self._thresholds: dict[int, dict[int, str]] = {}
        binned = {}
        for feature, codes in cuts.items():
            coding = table.features[feature]
            if isinstance(coding, ExactCoding):
                self._thresholds[feature] = {code: coding.value(code).text for code in codes}
            elif isinstance(coding, BinnedCoding):
                binned[feature] = (coding, codes)
        for feature, values in zip(binned, values_at(table.snapshot, list(binned.values())), strict=True):
            self._thresholds[feature] = {code: value.text for code, value in values.items()}

    def condition(self, route: Route, branch: int) -> Condition:
        coding = self._table.features[route.feature]
        column, value_type, matches_null = coding.field.name, coding.field.type, branch == route.missing
        if route.cut != NO_CUT:
            bound = self._thresholds[route.feature][route.cut]
            above, at_most = (bound, None) if branch else (None, bound)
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


def decode_tree(root: Sprout, table: CodedTable) -> Node:
    decoder = Decoder(table, [node.route for node in root.nodes() if node.route])

    def decode(sprout: Sprout, condition: Condition | None) -> Node:
        tally, route = sprout.tally, sprout.route
        outcome = Outcome(
            sprout.prediction, tuple(tally.rows.tolist()), tuple((tally.units * table.unit).tolist())
        )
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
