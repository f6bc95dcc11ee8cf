"""Minimal rules from a reduct (Qu and Lu): each group of equal rows keeps only the values that it needs."""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import combinations, islice

import numpy as np

from sqlmine.base.arrays import Integers, Mask
from sqlmine.base.errors import SqlmineError
from sqlmine.base.limits import MAX_REDUCT_GROUPS
from sqlmine.base.messages import Message
from sqlmine.data.class_weights import ClassWeights
from sqlmine.data.dataset import Dataset
from sqlmine.data.levels import Levels, discretize_jointly
from sqlmine.data.sums import Rows
from sqlmine.data.trials import Job
from sqlmine.search.rules.lists import CodedRule, RuleList

SUBSETS_TRIED = 2000
"""The most for one group. Past this, values are dropped in turn: a minimal rule, if not the shortest."""

GroupBits = int
"""A set of groups, one bit each."""


def minimal_rules(dataset: Dataset, job: Job, class_weights: ClassWeights) -> RuleList:
    """Certain rules, then uncertain ones for the groups of mixed class, then the default."""
    all_levels = discretize_jointly(dataset, job.fold_split.train)
    features = [all_levels[feature] for feature in job.features]
    values, sums = _groups(dataset, job.fold_split.train, features)
    weights = sums * class_weights(sums.sum(axis=0) * dataset.unit)
    labels = weights.argmax(axis=1)
    is_pure = np.count_nonzero(sums, axis=1) == 1
    reducer = _Reducer(values, sums.sum(axis=1))

    rules = []
    for certain in (True, False):
        sized_rules = []
        for label in range(len(dataset.classes)):
            allowed = _as_bits((labels == label) & (is_pure | (not certain)))
            wanted = _as_bits((labels == label) & (is_pure == certain))
            for group, places, size in reducer.cover(wanted, allowed):
                tests = [
                    test for place in places for test in features[place].tests(int(values[group, place]))
                ]
                sized_rules.append((-size, CodedRule(tests, label)))
        rules += [rule for _, rule in sorted(sized_rules, key=operator.itemgetter(0)) if rule.tests]
    placements = {levels.feature: levels.placement for levels in all_levels if levels.placement}
    return RuleList([*rules, CodedRule((), int(weights.sum(axis=0).argmax()))], placements)


class _Reducer:
    """Finds the fewest values of a group of rows that set it apart from some other groups."""

    def __init__(self, values: Integers, sizes: Integers) -> None:
        self._values = values
        self._sizes = sizes
        self._everything = (1 << len(values)) - 1
        self._having = [
            {level: _as_bits(column == level) for level in set(column.tolist())} for column in values.T
        ]

    def cover(self, wanted: GroupBits, allowed: GroupBits) -> list[tuple[int, Sequence[int], int]]:
        """Rules that match all `wanted` groups and only `allowed` ones, none of them covered by the others.

        Each is a group, the places of the values that it keeps, and its rows.
        """
        rules = []
        uncovered = wanted
        while uncovered:
            group = (uncovered & -uncovered).bit_length() - 1
            places, matched = self._reduce(group, self._everything & ~allowed)
            rules.append((group, places, matched & wanted))
            uncovered &= ~matched
        members = [np.flatnonzero(_as_flags(matched, len(self._values))) for *_, matched in rules]
        covering = np.bincount(np.concatenate([[], *members]).astype(int), minlength=len(self._values))
        kept = []
        for index in sorted(range(len(rules)), key=lambda index: self._sizes[members[index]].sum()):
            if covering[members[index]].min() > 1:
                covering[members[index]] -= 1
            else:
                group, places, _ = rules[index]
                kept.append((group, places, int(self._sizes[members[index]].sum())))
        return kept

    def _reduce(self, group: int, forbidden: GroupBits) -> tuple[Sequence[int], GroupBits]:
        """The group's core values, and the fewest others that keep the forbidden groups out."""
        alike = [self._having[place][value] for place, value in enumerate(self._values[group].tolist())]

        def matched(places: Iterable[int]) -> GroupBits:
            return reduce(operator.and_, (alike[place] for place in places), self._everything)

        places = list(range(len(alike)))
        core = [place for place in places if matched(other for other in places if other != place) & forbidden]
        others = [place for place in places if place not in core]
        by_core = matched(core)
        subsets = (added for size in range(len(others) + 1) for added in combinations(others, size))
        sound: dict[tuple[int, ...], GroupBits] = {}
        for added in islice(subsets, SUBSETS_TRIED):
            if sound and len(added) > len(next(iter(sound))):
                break
            groups = by_core & matched(added)
            if not groups & forbidden:
                sound[added] = groups
        if sound:
            widest = max(sound, key=lambda added: sound[added].bit_count())
            return sorted([*core, *widest]), sound[widest]
        for place in others:
            fewer = [other for other in places if other != place]
            if not matched(fewer) & forbidden:
                places = fewer
        return places, matched(places)


def _groups(dataset: Dataset, rows: Rows, features: Sequence[Levels]) -> tuple[Integers, Integers]:
    """The groups of equal rows, the largest first: their levels, and their sums by class."""
    groups = dataset.sums([levels.key for levels in features], rows, limit=MAX_REDUCT_GROUPS)
    if groups.exceeds_limit:
        raise SqlmineError(
            Message(
                "The reduct has over {most:,} different rows, and nearly each would be a rule."
                " Use {option.method} tree, or {option.include} fewer columns.",
                most=MAX_REDUCT_GROUPS,
            )
        )
    order = np.argsort(-groups.values.sum(axis=1), kind="stable")
    return groups.keys[order], groups.values[order]


def _as_bits(flags: Mask) -> GroupBits:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _as_flags(groups: GroupBits, count: int) -> Mask:
    packed = np.frombuffer(groups.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").astype(bool)
