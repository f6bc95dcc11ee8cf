"""A short, ordered rule set from a tree.

The path to each node is a candidate rule. Each candidate drops the tests that it does not need, they all
are put in order of confidence, and a subset is chosen that is cheap in errors, rules and tests together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.counting.population import Population
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import FoldSplit
from sqlmine.data.routes import Route, Test, representative_code
from sqlmine.data.sums import Rows
from sqlmine.data.trials import Job
from sqlmine.objectives.classes.scores import ERRORS_SAVED
from sqlmine.search.rules.lists import CodedRule, RuleList
from sqlmine.search.tree.completion import move_thresholds
from sqlmine.search.tree.grower import TreeLearner, grow_trees
from sqlmine.search.tree.nodes import Node, paths
from sqlmine.search.tree.pruning import PenalisedPruning, Pruning

SAMPLE_ROWS = 50_000
"""Rules are simplified and chosen on a sample of this size, which bounds the groups that are fetched."""
MOST_TREE_LEAVES = 200
SEVERITY = 0.3
RULE_COST = 0.6
TEST_COST = 0.25
PENALTY_FACTOR, PENALTY_POWER = 0.17, 0.45
"""The two costs are shares of 0.17 · E^0.45 errors, for a tree that leaves E. So a table without noise keeps
every rule that it needs. All were tuned on the 22 UCI tables."""
MOST_SEGMENTS = 16
DEFAULTS_TRIED = 2
LEAST_SAVING = 1e-6


@dataclass(frozen=True)
class _CandidateRule:
    tests: tuple[Test, ...]
    label: int
    matches: Mask
    """Shape (groups,)."""
    error: float
    """Laplace's estimate of its error rate."""
    design_effect: float


def tree_rules(
    dataset: Dataset, jobs: Sequence[Job], learner: TreeLearner, population: Population | None, seed: int
) -> list[RuleList]:
    """A rule list for each job, with at most as many rules as the learner allows leaves.

    The first is the model that will be stored.
    """
    pruning = learner.algorithm.pruning
    # The trees are pruned lightly, since choosing the rules prunes again.
    lighter = replace(pruning, severity=SEVERITY) if isinstance(pruning, PenalisedPruning) else pruning
    algorithm = replace(learner.algorithm, pruning=lighter)
    limits = replace(learner.limits, max_leaves=MOST_TREE_LEAVES)
    roots = list(grow_trees(dataset, jobs, replace(learner, algorithm=algorithm, limits=limits)))
    if population:
        move_thresholds(roots[0], dataset, population)
    learner.progress("Simplifying the rules")
    sample = dataset.sample(SAMPLE_ROWS, seed)
    most_rules = learner.limits.max_leaves
    return [
        _rules_of(root, sample, job.fold_split, most_rules, pruning)
        for job, root in zip(jobs, roots, strict=True)
    ]


def _rules_of(
    root: Node, dataset: Dataset, split: FoldSplit, most_rules: int | None, pruning: Pruning
) -> RuleList:
    errors = sum(leaf.loss for leaf in root.leaves())
    if errors > (1 - ERRORS_SAVED) * root.loss:
        pruning.prune(root, most_rules or MOST_SEGMENTS)
        return _segments(root)
    groups = _Groups(dataset, split.train, root)
    simplified = (groups.simplified(*path) for path in reversed(list(paths(root))[1:]))
    different = {rule.matches.tobytes(): rule for rule in simplified}
    ordered = sorted(different.values(), key=lambda rule: (round(rule.error, 12), len(rule.tests)))
    penalty = PENALTY_FACTOR * math.pow(errors * float(groups.weights.sum()) / root.size, PENALTY_POWER)
    costs = [penalty * math.sqrt(rule.design_effect) * _cost(rule.tests) for rule in ordered]
    chosen, default = best_list(
        np.array([rule.matches for rule in ordered]).reshape(len(ordered), len(groups.weights)),
        np.array([rule.label for rule in ordered], np.int64),
        np.array(costs),
        groups.weights,
        (most_rules or len(ordered) + 1) - 1,
    )
    rules = [CodedRule(ordered[place].tests, ordered[place].label) for place in chosen]
    return RuleList([*rules, CodedRule((), default)], root.tree.placements)


class _Groups:
    """The training rows, in groups that take the same branch at every split of a tree."""

    def __init__(self, dataset: Dataset, rows: Rows, root: Node) -> None:
        routes = root.routes()
        features = sorted({route.feature for route in routes})
        keys = [representative_code(dataset, feature, routes) for feature in features]
        sums = dataset.sums(keys, rows, root.tree.target)
        codes = dict(zip(features, sums.keys.T, strict=True))
        self.weights: Floats = sums.values * root.tree.scale / np.max(root.tree.expansion)
        """Shape (groups, classes)."""
        self._branches = {id(route): _branches(route, codes[route.feature]) for route in routes}

    def simplified(self, node: Node, tests: tuple[Test, ...], design_effect: float) -> _CandidateRule:
        """Drop one test after another, for as long as Laplace's error does not rise."""
        label = int(node.prediction)
        fails = np.array([self._branches[id(route)] != branch for route, branch in tests])
        weights = np.stack([self.weights[:, label], self.weights.sum(axis=1)], axis=1)
        kept = list(range(len(tests)))
        while True:
            failed = fails[kept].sum(axis=0)
            matched = (failed == 0) @ weights
            # Dropping a test lets in the groups that fail it alone.
            errors = _laplace(matched + fails[kept][:, failed == 1] @ weights[failed == 1])
            if len(kept) == 1 or errors.min() > _laplace(matched) + 1e-12:
                error = float(_laplace(matched))
                return _CandidateRule(
                    tuple(tests[place] for place in kept), label, failed == 0, error, design_effect
                )
            del kept[int(errors.round(12).argmin())]


def _cost(tests: Sequence[Test]) -> float:
    return RULE_COST + TEST_COST * len(tests)


def _laplace(right_and_all: Floats) -> Floats:
    right, matched = right_and_all[..., 0], right_and_all[..., 1]
    error: Floats = (matched - right + 1) / (matched + 2)
    return error


def _branches(route: Route, codes: Integers) -> Integers:
    different, place = np.unique(codes, return_inverse=True)
    return np.array([route.branch(code) for code in different.tolist()])[place]


def _segments(root: Node) -> RuleList:
    """The rules of a tree that only ranks risk: its leaves, those with least of the commonest class first."""
    commonest = int(root.prediction)
    shares = [leaf.sums[commonest] / (leaf.size or 1) for leaf in root.leaves()]
    ordered = sorted(zip(shares, RuleList.of_leaves(root).rules, strict=True), key=lambda pair: pair[0])
    *rules, last = (rule for _, rule in ordered)
    return RuleList([*rules, CodedRule((), last.prediction)], root.tree.placements)


def best_list(
    matches: Mask, labels: Integers, costs: Floats, weights: Floats, most: int
) -> tuple[list[int], int]:
    """At most `most` rules in their given order, and the default class, for the least errors plus costs.

    `matches` has shape (rules, groups of rows), and `weights` (groups, classes). The search is local, so it
    starts from no rules and from all, with each of the commonest classes as the default.
    """
    local_optima = []
    for default in np.argsort(-weights.sum(axis=0), kind="stable")[:DEFAULTS_TRIED].tolist():
        search = _LocalSearch(matches, labels, costs, weights, default)
        for start in (False, True):
            chosen = search.improved(np.full(len(labels), start), most)
            places = np.flatnonzero(chosen).tolist()
            local_optima.append((round(search.cost(chosen), 6), len(places), places, default))
    _, _, places, default = min(local_optima)
    return places, default


class _LocalSearch:
    """Adds or removes one rule at a time, for the least errors plus costs.

    The default is one more rule, which matches every group and is always chosen.
    """

    def __init__(self, matches: Mask, labels: Integers, costs: Floats, weights: Floats, default: int) -> None:
        self._costs = costs
        self._labels = np.append(labels, default)
        self._errors = weights.sum(axis=1, keepdims=True) - weights
        self._groups = np.arange(len(weights))
        self._members = [np.flatnonzero(is_matched) for is_matched in matches]

    def cost(self, chosen: Mask) -> float:
        """The errors of the chosen rules, plus their costs."""
        return float(self._errors_by(self._deciding(chosen)[0]).sum() + self._costs[chosen].sum())

    def improved(self, chosen: Mask, most: int) -> Mask:
        """Take the best removal, or else the best addition, until neither saves anything."""
        while len(chosen):
            first, second = self._deciding(chosen)
            errors = self._errors_by(first)
            missed = np.bincount(first, self._errors_by(second) - errors, len(self._labels))[:-1]
            savings = np.where(chosen, self._costs - missed, -np.inf)
            if chosen.sum() <= most and savings.max() <= LEAST_SAVING:
                if chosen.sum() == most:
                    break
                savings = np.array([self._adding(rule, first, errors) for rule in range(len(chosen))])
                if savings.max() <= LEAST_SAVING:
                    break
            chosen[savings.round(6).argmax()] ^= True
        return chosen

    def _adding(self, rule: int, first: Integers, errors: Floats) -> float:
        """What adding a rule would save, given the rule that now decides each group and its errors there."""
        taken = self._members[rule][first[self._members[rule]] > rule]
        return float(errors[taken].sum() - self._errors[taken, self._labels[rule]].sum() - self._costs[rule])

    def _deciding(self, chosen: Mask) -> tuple[Integers, Integers]:
        """For each group, the first and the second of the chosen rules that match it."""
        first = np.full(len(self._groups), len(chosen))
        second = first.copy()
        for rule in np.flatnonzero(chosen)[::-1]:
            members = self._members[rule]
            second[members] = first[members]
            first[members] = rule
        return first, second

    def _errors_by(self, rules: Integers) -> Floats:
        errors: Floats = self._errors[self._groups, self._labels[rules]]
        return errors
