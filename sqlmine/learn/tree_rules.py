"""A short, ordered rule set from a tree.

Every node proposes its path as a rule. Each proposal drops the tests that it does not need, the proposals
are put in order of confidence, and a subset is chosen that is cheap in errors, rules and tests together.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.learn.cells import Mask
from sqlmine.learn.covering import best_list
from sqlmine.learn.grower import Learner
from sqlmine.learn.nodes import Sprout
from sqlmine.learn.pruning import ERRORS_SAVED, MOST_SEGMENTS, ChargedPruning, leaf_charge
from sqlmine.learn.rule_lists import CodedRule, RuleList
from sqlmine.learn.subtrees import keep_best
from sqlmine.table.coded import CodedTable
from sqlmine.table.counts import Floats, Integers
from sqlmine.table.routes import NO_CUT, Route, Test

SAMPLE_ROWS = 50_000
"""Rules are simplified and chosen on a sample of this size, which bounds the groups that are fetched."""
MOST_PROPOSING_LEAVES = 200
SEVERITY = 0.3
RULE_COST = 0.6
TEST_COST = 0.25
"""Both in leaf charges."""


@dataclass(frozen=True)
class Proposal:
    tests: tuple[Test, ...]
    label: int
    matches: Mask
    error: float
    """Laplace's estimate."""
    inflation: float


def proposing(learner: Learner) -> Learner:
    """For a tree that is to propose rules. It is pruned lightly, since choosing the rules prunes again."""
    pruning = learner.algorithm.pruning
    lighter = replace(pruning, severity=SEVERITY) if isinstance(pruning, ChargedPruning) else pruning
    return replace(
        learner, algorithm=replace(learner.algorithm, pruning=lighter), max_leaves=MOST_PROPOSING_LEAVES
    )


def rules_from_tree(
    table: CodedTable, folds: Sequence[int], root: Sprout, most_rules: int | None
) -> RuleList:
    errors = sum(leaf.errors for leaf in root.leaves())
    if errors > (1 - ERRORS_SAVED) * root.errors:
        keep_best(root, most_rules or MOST_SEGMENTS, lambda node: node.bits)
        return _segments(root)
    groups = Groups(table, folds, root)
    proposals = {
        one.matches.tobytes(): one for one in map(groups.simplified, reversed(list(_paths(root, (), 1.0))))
    }
    ordered = sorted(
        (one for one in proposals.values() if one.tests),
        key=lambda one: (round(one.error, 12), len(one.tests)),
    )
    charge = leaf_charge(errors * float(groups.weights.sum()) / root.size)
    chosen, default = best_list(
        np.array([one.matches for one in ordered]).reshape(len(ordered), len(groups.weights)),
        np.array([one.label for one in ordered], np.int64),
        np.array(
            [charge * math.sqrt(one.inflation) * (RULE_COST + TEST_COST * len(one.tests)) for one in ordered]
        ),
        groups.weights,
        (most_rules or len(ordered) + 1) - 1,
    )
    rules = [CodedRule(ordered[at].tests, ordered[at].label) for at in chosen]
    return RuleList([*rules, CodedRule((), default)], root.soil.placements)


class Groups:
    """The training rows, counted by class in groups that take the same branch at every split of a tree."""

    def __init__(self, table: CodedTable, folds: Sequence[int], root: Sprout) -> None:
        routes = [node.route for node in root.nodes() if node.route]
        features = sorted({route.feature for route in routes})
        names = ", ".join(f"v{feature}" for feature in features)
        items = (f"{_standing_for(table, feature, routes)} AS v{feature}" for feature in features)
        found = table.engine.integers(
            [
                f"SELECT {names}, class, {table.measure} FROM (SELECT part.*, {', '.join(items)}"
                f" FROM {table.part(folds)}) AS placed GROUP BY {names}, class"
            ],
            len(features) + 2,
        )
        codes, group = np.unique(found[:, :-2], axis=0, return_inverse=True)
        units = np.zeros((len(codes), len(table.classes)))
        units[group.ravel(), found[:, -2]] = found[:, -1]
        self.weights: Floats = units * root.soil.worth
        self._branches = {
            id(route): _branches(table, route, codes[:, features.index(route.feature)]) for route in routes
        }

    def simplified(self, path: tuple[tuple[Test, ...], int, float]) -> Proposal:
        """Drop one test after another, for as long as Laplace's error does not rise."""
        tests, label, inflation = path
        fails = np.array([self._branches[id(route)] != branch for route, branch in tests])
        weights = np.stack([self.weights[:, label], self.weights.sum(axis=1)], axis=1)
        kept = list(range(len(tests)))
        while True:
            failed = fails[kept].sum(axis=0)
            matched = (failed == 0) @ weights
            # Dropping a test lets in the groups that fail it alone.
            errors = _laplace(matched + fails[kept][:, failed == 1] @ weights[failed == 1])
            if len(kept) == 1 or errors.min() > _laplace(matched) + 1e-12:
                return Proposal(
                    tuple(tests[at] for at in kept), label, failed == 0, float(_laplace(matched)), inflation
                )
            del kept[int(errors.round(12).argmin())]


def _laplace(right_and_all: Floats) -> Floats:
    error: Floats = (right_and_all[..., 1] - right_and_all[..., 0] + 1) / (right_and_all[..., 1] + 2)
    return error


def _paths(
    node: Sprout, tests: tuple[Test, ...], inflation: float
) -> Iterator[tuple[tuple[Test, ...], int, float]]:
    for branch, child in enumerate(node.children):
        assert node.route is not None
        own = ((*tests, (node.route, branch)), child.prediction, max(inflation, node.inflation))
        yield own
        yield from _paths(child, own[0], own[2])


def _standing_for(table: CodedTable, feature: int, routes: Sequence[Route]) -> str:
    """One fine code for all those that the routes send the same ways."""
    cuts = sorted({route.cut for route in routes if route.feature == feature} - {NO_CUT})
    coding = table.features[feature]
    arms = "".join(f" WHEN {table.finest(feature)} <= {cut} THEN {cut}" for cut in cuts)
    beyond = (coding.largest + 1) * coding.steps
    itself = table.engine.dialect.narrow(f"f{feature}", beyond)
    return f"CASE WHEN f{feature} <= {coding.looked_up} THEN {itself}{arms} ELSE {beyond} END"


def _branches(table: CodedTable, route: Route, codes: Integers) -> Integers:
    different, place = np.unique(codes, return_inverse=True)
    return np.array([route.branch(code) for code in different.tolist()])[place]


def _segments(root: Sprout) -> RuleList:
    """Where hardly any rule would change the class, the leaves as they are, the least ordinary first."""
    leaves = zip(root.leaves(), RuleList.of_leaves(root).rules, strict=True)
    *rules, last = (
        rule
        for _, rule in sorted(leaves, key=lambda pair: pair[0].weights[root.prediction] / (pair[0].size or 1))
    )
    return RuleList([*rules, CodedRule((), last.prediction)], root.soil.placements)
