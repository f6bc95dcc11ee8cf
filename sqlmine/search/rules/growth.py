"""Growing an ordered list of rules, one at a time, from the tests of a tree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.significance import EVIDENT_BITS
from sqlmine.base.stats import TIE_DECIMALS, log_loss, total_entropy
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import FoldSplit
from sqlmine.data.routes import Route, Test, representative_code
from sqlmine.search.rules.lists import CodedRule, RuleList, rule_probabilities
from sqlmine.search.shrinkage import DEFAULT_STRENGTH, STRENGTHS
from sqlmine.search.sizing import Ladder, SizeLimit
from sqlmine.search.tree.nodes import Node

READING_POWER = 0.5
"""Rules compete by their gain over this power of their terms."""
BITS_PER_TEST = 2.0
"""What each test of a rule must gain, since it is the best of many."""
BLOCK_GROUPS = 32
"""So many groups are summed at once. Their matches become doubles for that, which should fit the cache."""


class Groups:
    """The rows of a split, in groups that take the same branch at every split of a tree."""

    def __init__(self, dataset: Dataset, split: FoldSplit, root: Node) -> None:
        routes = root.routes()
        features = sorted({route.feature for route in routes})
        keys = [representative_code(dataset, feature, routes) for feature in features]
        target = root.tree.target
        sums = dataset.sums([split.is_test, *keys], split.rows, target)
        is_test, *codes = sums.keys.T
        self.is_test: Mask = is_test == 1
        rows = sums.values.astype(np.float64) * target.unit
        self.train: Floats = rows * ~self.is_test[:, None]
        self.test: Floats = rows * self.is_test[:, None]
        """Both have the shape (groups, classes)."""
        self._codes = {
            feature: np.unique(column, return_inverse=True)
            for feature, column in zip(features, codes, strict=True)
        }

    def passing(self, route: Route, branch: int) -> Mask:
        """Which groups take a branch of one of the tree's routes."""
        codes, place = self._codes[route.feature]
        takes: Mask = np.array([route.branch(code) == branch for code in codes.tolist()], bool)[place]
        return takes


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A rule that the list may take."""

    tests: tuple[Test, ...]
    terms: int
    design_effect: float

    @property
    def search_bits(self) -> float:
        """What it must gain to be more than the best of many."""
        return BITS_PER_TEST * len(self.tests)


class ListGrowth:
    """The lists that come of adding, each time, the rule that gains most. The last rule is the default."""

    def __init__(self, groups: Groups, root: Node, limit: SizeLimit) -> None:
        self._root = root
        self._train = groups.train
        self._test = groups.test
        self._lists: list[list[_Candidate]] = []
        """The rules after each step."""
        self._matches: dict[_Candidate, Mask] = {}
        """The groups that each of those rules matches."""
        self.evident_steps = 0
        """How many of the first rules each gained EVIDENT_BITS."""
        self.ladder = self._grow(*_candidates(root, groups), limit)

    def rule_list(self, step: int, strength: float = DEFAULT_STRENGTH) -> RuleList:
        """The list as it was after so many steps, without the rules that later ones have made needless."""
        rules = self._lists[step]
        for rule in reversed(self._lists[step]):
            others = [other for other in rules if other is not rule]
            lost = total_entropy(self._decided(others)).sum() - total_entropy(self._decided(rules)).sum()
            if round(lost / rule.design_effect, 6) <= rule.search_bits:
                rules = others
        tree = self._root.tree
        probabilities = rule_probabilities(self._decided(rules), np.array([strength]))[:, 0].round(12)
        # Class weights decide what a rule predicts, and add no evidence.
        predictions = (probabilities * tree.scale).argmax(axis=1).tolist()
        tests = [*(rule.tests for rule in rules), ()]
        return RuleList(list(map(CodedRule, tests, predictions)), tree.placements, strength)

    def _decided(self, rules: Sequence[_Candidate]) -> Floats:
        """Shape (rules + 1, classes). The training rows that each rule decides, and the default."""
        matches = [*(self._matches[rule] for rule in rules), np.ones(len(self._train), bool)]
        return _by_place(np.argmax(matches, axis=0), self._train, len(matches))

    def _grow(self, candidates: Sequence[_Candidate], matches: Mask, limit: SizeLimit) -> Ladder:
        train, test = self._train, self._test
        costs = np.array([rule.terms if limit.counts_terms else 1 for rule in candidates], np.int64)
        terms = np.array([rule.terms for rule in candidates])
        effects = np.array([rule.design_effect for rule in candidates])
        search_bits = np.array([rule.search_bits for rule in candidates])
        rules: list[_Candidate] = []
        deciding = np.zeros(len(train), np.int64)  # the place of each group's rule
        overlaps = _totals(matches, train)[:, None]  # shape (candidates, places, classes)
        sizes, worths, losses = [1], [0.0], []
        while True:
            decided, held_out = (_by_place(deciding, rows, len(rules) + 1) for rows in (train, test))
            self._lists.append(list(rules))
            losses.append(log_loss(rule_probabilities(decided, STRENGTHS), held_out[:, None]).sum(axis=0))
            if not candidates:
                break
            net = insertion_gains(decided, overlaps) / effects[:, None] - search_bits[:, None]
            merit = (net / terms[:, None] ** READING_POWER).round(6)
            merit[sizes[-1] + costs > limit.most] = 0
            best, place = np.unravel_index(merit.argmax(), merit.shape)
            if merit[best, place] <= 0:
                break
            taken = matches[:, best] & (deciding >= place)
            moved = np.zeros_like(overlaps)
            for earlier in np.unique(deciding[taken]):
                groups = np.flatnonzero(taken & (deciding == earlier))
                moved[:, earlier] = _totals(matches[groups], train[groups])
            overlaps = np.insert(np.maximum(overlaps - moved, 0), place, moved.sum(axis=1), axis=1)
            deciding = np.where(taken, place, deciding + (deciding >= place))
            rule = replace(candidates[best])  # a rule may come again, higher up
            rules.insert(place, rule)
            self._matches[rule] = matches[:, best].copy()
            if self.evident_steps == len(rules) - 1 and net[best, place] > EVIDENT_BITS:
                self.evident_steps += 1
            sizes.append(sizes[-1] + int(costs[best]))
            worths.append(worths[-1] + net[best, place] / float(total_entropy(train.sum(axis=0))))
        return Ladder(
            np.array(sizes),
            np.array(worths),
            np.array(losses),
            float(test.sum()),
            self._root.design_effect,
            self._root.gain,
        )


def insertion_gains(decided: Floats, overlaps: Floats) -> Floats:
    """Shape (candidates, places). The entropy that each candidate removes if it is put at each place.

    It takes its rows from the rule at that place and from all later ones. `decided` has each rule's rows by
    class, and `overlaps` those of them that each candidate matches.
    """
    relieved = total_entropy(decided) - total_entropy(np.maximum(decided - overlaps, 0))
    gains: Floats = _from_the_end(relieved) - total_entropy(_from_the_end(overlaps))
    return gains


def _from_the_end(by_place: Floats) -> Floats:
    return by_place[:, ::-1].cumsum(axis=1)[:, ::-1]


def _totals(matches: Mask, rows: Floats) -> Floats:
    """Shape (candidates, classes). The rows of the groups that each candidate matches."""
    totals = np.zeros((rows.shape[1], matches.shape[1]))
    for start in range(0, len(rows), BLOCK_GROUPS):
        block = slice(start, start + BLOCK_GROUPS)
        totals += rows[block].T @ matches[block].astype(np.float64)
    return totals.T


def _by_place(deciding: Integers, rows: Floats, places: int) -> Floats:
    return np.stack([np.bincount(deciding, column, places) for column in rows.T], axis=1).astype(float)


def _candidates(root: Node, groups: Groups) -> tuple[list[_Candidate], Mask]:
    """The rules to try, the shortest first, and in the shape (groups, rules) the groups that each matches.

    They are the paths of the tree, their generalisations, and each path's last test with any one other.
    """
    parents = {child: node for node in root.nodes() for child in node.children}
    tests = {child: (node.route, node.children.index(child)) for child, node in parents.items() if node.route}
    passing = {child: groups.passing(*test) for child, test in tests.items()}
    paths: dict[Node, tuple[Node, ...]] = {root: ()}
    parts: list[tuple[Node, ...]] = []
    for child, node in parents.items():
        path = paths[child] = (*paths[node], child)
        if child.weight:
            pairs = ((earlier, child) for earlier in path[:-1])
            parts += [path, (child,), *pairs, *_generalisations(path, passing, groups.train)]

    def terms(part: tuple[Node, ...]) -> int:
        return sum(parents[child].cost for child in part)

    # As bits, the matches are eight times as quick to combine, compare and turn over.
    packed = {child: np.packbits(mask) for child, mask in passing.items()}
    in_training = np.packbits(~groups.is_test)
    by_matches: dict[bytes, tuple[_Candidate, NDArray[np.uint8]]] = {}
    for part in sorted(dict.fromkeys(parts), key=terms):
        matches = np.bitwise_and.reduce([packed[child] for child in part])
        effect = max(parents[child].design_effect for child in part)
        rule = _Candidate(tuple(tests[child] for child in part), terms(part), effect)
        by_matches.setdefault((matches & in_training).tobytes(), (rule, matches))
    rules = [rule for rule, _ in by_matches.values()]
    by_rule = np.array([matches for _, matches in by_matches.values()], np.uint8)
    by_group = np.ascontiguousarray(by_rule.reshape(len(rules), len(in_training)).T)
    bits = np.stack([by_group & (128 >> bit) != 0 for bit in range(8)], axis=1)
    return rules, bits.reshape(8 * len(in_training), len(rules))[: len(groups.train)]


def _generalisations(
    path: tuple[Node, ...], passing: Mapping[Node, Mask], train: Floats
) -> Iterator[tuple[Node, ...]]:
    """A path without one test after another: each time, the one that its rows' class can best do without."""
    failures = np.sum([~passing[child] for child in path], axis=0, dtype=np.uint8)
    rows = train[failures == 0].sum(axis=0)
    label = rows.argmax()
    while len(path) > 2:
        near = np.flatnonzero(failures == 1)
        without = rows + np.array([~passing[child][near] for child in path]) @ train[near]
        laplace = (without[:, label] + 1) / (without.sum(axis=1) + 2)
        best = int(laplace.round(TIE_DECIMALS).argmax())
        dropped, rows = path[best], without[best]
        failures -= ~passing[dropped]
        path = tuple(child for child in path if child is not dropped)
        yield path
