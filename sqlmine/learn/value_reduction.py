"""Minimal rules from a reduct (Qu and Lu): each group of equal rows keeps only the values that it needs."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import combinations, islice

import numpy as np

from sqlmine.errors import SqlmineError
from sqlmine.learn.cells import Mask
from sqlmine.learn.class_weights import Weighing
from sqlmine.learn.levels import levelling
from sqlmine.learn.rule_lists import CodedRule, RuleList
from sqlmine.learn.validation import Job
from sqlmine.limits import MAX_REDUCT_GROUPS
from sqlmine.table.coded import CodedTable
from sqlmine.table.counts import Integers

SUBSETS_TRIED = 2000
"""For one group. Past this, its rule is made by dropping values in turn: minimal, if not the shortest."""

Groups = int
"""A set of groups, one bit each."""


def minimal_rules(table: CodedTable, job: Job, weighing: Weighing) -> RuleList:
    """Certain rules, then uncertain ones for the groups of mixed class, then the default."""
    levelled = levelling(table, job.share.learn)
    features = [levelled.features[feature] for feature in job.features]
    values, units = _groups(table, job.share.learn, [levels.sql for levels in features])
    weights = units * weighing(units.sum(axis=0) * table.unit)
    labels, is_pure = weights.argmax(axis=1), np.count_nonzero(units, axis=1) == 1
    reducer = Reducer(values, units.sum(axis=1))

    found = []
    for certain in (True, False):
        own = []
        for label in range(len(table.classes)):
            allowed = _as_bits((labels == label) & (is_pure | (not certain)))
            for group, places, size in reducer.cover(
                _as_bits((labels == label) & (is_pure == certain)), allowed
            ):
                tests = [
                    test for place in places for test in features[place].tests(int(values[group, place]))
                ]
                own.append((-size, CodedRule(tests, label)))
        found += [rule for _, rule in sorted(own, key=operator.itemgetter(0)) if rule.tests]
    return RuleList([*found, CodedRule((), int(weights.sum(axis=0).argmax()))], levelled.placements)


class Reducer:
    def __init__(self, values: Integers, sizes: Integers) -> None:
        self._values, self._sizes = values, sizes
        self._everything = (1 << len(values)) - 1
        self._having = [
            {value: _as_bits(column == value) for value in set(column.tolist())} for column in values.T
        ]

    def cover(self, wanted: Groups, allowed: Groups) -> list[tuple[int, Sequence[int], int]]:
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

    def _reduce(self, group: int, forbidden: Groups) -> tuple[Sequence[int], Groups]:
        """The group's core values, and the fewest others that keep the forbidden groups out."""
        alike = [
            having[value] for having, value in zip(self._having, self._values[group].tolist(), strict=True)
        ]

        def matched(places: Iterable[int]) -> Groups:
            return reduce(operator.and_, (alike[place] for place in places), self._everything)

        places = list(range(len(alike)))
        core = [place for place in places if matched(other for other in places if other != place) & forbidden]
        others, by_core = [place for place in places if place not in core], matched(core)
        subsets = (added for size in range(len(others) + 1) for added in combinations(others, size))
        sound: dict[tuple[int, ...], Groups] = {}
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


def _groups(table: CodedTable, folds: Sequence[int], levels: Sequence[str]) -> tuple[Integers, Integers]:
    """Each group's levels, and its units by class. The largest come first."""
    names = "".join(f"v{place}, " for place in range(len(levels)))
    items = "".join(f"{sql} AS v{place}, " for place, sql in enumerate(levels))
    found = table.engine.integers(
        [
            f"SELECT {names}class, {table.measure}"
            f" FROM (SELECT {items}part.* FROM {table.part(folds)}) AS levelled"
            f" GROUP BY {names}class LIMIT {MAX_REDUCT_GROUPS + 1}"
        ],
        len(levels) + 2,
    )
    if len(found) > MAX_REDUCT_GROUPS:
        raise SqlmineError(
            f"The reduct has over {MAX_REDUCT_GROUPS:,} different rows, and nearly each would be a rule. "
            "Use --method tree, or --include fewer columns."
        )
    units: dict[tuple[int, ...], Integers] = defaultdict(lambda: np.zeros(len(table.classes), np.int64))
    for *values, label, size in found[found[:, -1] > 0].tolist():
        units[tuple(values)][label] = size
    order = sorted(units, key=lambda values: (-units[values].sum(), values))
    return np.array(order, np.int64).reshape(len(order), len(levels)), np.array([units[one] for one in order])


def _as_bits(flags: Mask) -> Groups:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _as_flags(groups: Groups, count: int) -> Mask:
    packed = np.frombuffer(groups.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").astype(bool)
