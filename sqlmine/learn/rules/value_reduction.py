"""Minimal rules from a reduct (Qu and Lu): each group of equal rows keeps only the values that it needs."""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import combinations, islice

import numpy as np

from sqlmine.arrays import Integers, Mask
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.sums import Rows
from sqlmine.errors import SqlmineError
from sqlmine.learn.class_weights import ClassWeights
from sqlmine.learn.levels import Levels, discretize_jointly
from sqlmine.learn.rules.lists import CodedRule, RuleList
from sqlmine.limits import MAX_REDUCT_GROUPS
from sqlmine.validation.trials import Job

SUBSETS_TRIED = 2000
"""For one group. Past this, its rule is made by dropping values in turn: minimal, if not the shortest."""

GroupBits = int
"""A set of groups, one bit each."""


def minimal_rules(dataset: Dataset, job: Job, class_weights: ClassWeights) -> RuleList:
    """Certain rules, then uncertain ones for the groups of mixed class, then the default."""
    every = discretize_jointly(dataset, job.fold_split.train)
    features = [every[feature] for feature in job.features]
    values, sums = _groups(dataset, job.fold_split.train, features)
    weights = sums * class_weights(sums.sum(axis=0) * dataset.unit)
    labels, is_pure = weights.argmax(axis=1), np.count_nonzero(sums, axis=1) == 1
    reducer = _Reducer(values, sums.sum(axis=1))

    found = []
    for certain in (True, False):
        own = []
        for label in range(len(dataset.classes)):
            allowed = _as_bits((labels == label) & (is_pure | (not certain)))
            wanted = _as_bits((labels == label) & (is_pure == certain))
            for group, places, size in reducer.cover(wanted, allowed):
                tests = [test for at in places for test in features[at].tests(int(values[group, at]))]
                own.append((-size, CodedRule(tests, label)))
        found += [rule for _, rule in sorted(own, key=operator.itemgetter(0)) if rule.tests]
    placements = {levels.feature: levels.placement for levels in every if levels.placement}
    return RuleList([*found, CodedRule((), int(weights.sum(axis=0).argmax()))], placements)


class _Reducer:
    def __init__(self, values: Integers, sizes: Integers) -> None:
        self._values, self._sizes = values, sizes
        self._everything = (1 << len(values)) - 1
        self._having = [{one: _as_bits(column == one) for one in set(column.tolist())} for column in values.T]

    def cover(self, wanted: GroupBits, allowed: GroupBits) -> list[tuple[int, Sequence[int], int]]:
        """Rules that match all `wanted` groups and only `allowed` ones, none of them covered by the others.

        Each is a group, the places of the values that it keeps, and its rows.
        """
        rules = []
        left = wanted
        while left:
            group = (left & -left).bit_length() - 1
            places, matched = self._reduce(group, self._everything & ~allowed)
            rules.append((group, places, matched & wanted))
            left &= ~matched
        members = [np.flatnonzero(_as_flags(matched, len(self._values))) for *_, matched in rules]
        covering = np.bincount(np.concatenate([[], *members]).astype(int), minlength=len(self._values))
        kept = []
        for at in sorted(range(len(rules)), key=lambda at: self._sizes[members[at]].sum()):
            if covering[members[at]].min() > 1:
                covering[members[at]] -= 1
            else:
                kept.append((rules[at][0], rules[at][1], int(self._sizes[members[at]].sum())))
        return kept

    def _reduce(self, group: int, forbidden: GroupBits) -> tuple[Sequence[int], GroupBits]:
        """The group's core values, and the fewest others that keep the forbidden groups out."""
        alike = [self._having[place][value] for place, value in enumerate(self._values[group].tolist())]

        def matched(places: Iterable[int]) -> GroupBits:
            return reduce(operator.and_, (alike[place] for place in places), self._everything)

        places = list(range(len(alike)))
        core = [place for place in places if matched(other for other in places if other != place) & forbidden]
        others, by_core = [place for place in places if place not in core], matched(core)
        subsets = (added for size in range(len(others) + 1) for added in combinations(others, size))
        sound: dict[tuple[int, ...], GroupBits] = {}
        for added in islice(subsets, SUBSETS_TRIED):
            if sound and len(added) > len(next(iter(sound))):
                break
            if not (own := by_core & matched(added)) & forbidden:
                sound[added] = own
        if sound:
            widest = max(sound, key=lambda added: sound[added].bit_count())
            return sorted([*core, *widest]), sound[widest]
        for place in others:
            if not matched(fewer := [other for other in places if other != place]) & forbidden:
                places = fewer
        return places, matched(places)


def _groups(dataset: Dataset, rows: Rows, features: Sequence[Levels]) -> tuple[Integers, Integers]:
    """The groups of equal rows, the largest first: their levels, and their sums by class."""
    found = dataset.sums([levels.key for levels in features], rows, limit=MAX_REDUCT_GROUPS)
    if found.exceeds_limit:
        raise SqlmineError(
            f"The reduct has over {MAX_REDUCT_GROUPS:,} different rows, and nearly each would be a rule. "
            "Use --method tree, or --include fewer columns."
        )
    order = np.argsort(-found.values.sum(axis=1), kind="stable")
    return found.keys[order], found.values[order]


def _as_bits(flags: Mask) -> GroupBits:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _as_flags(groups: GroupBits, count: int) -> Mask:
    packed = np.frombuffer(groups.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").astype(bool)
