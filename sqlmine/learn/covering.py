"""Choosing from ordered candidate rules the list that costs least."""

import numpy as np

from sqlmine.learn.cells import Mask
from sqlmine.table.counts import Floats, Integers

DEFAULTS_TRIED = 2
LEAST_SAVING = 1e-6


def best_list(
    matches: Mask, labels: Integers, costs: Floats, weights: Floats, most: int
) -> tuple[list[int], int]:
    """At most `most` rules in their given order, and the default class, for the least errors plus costs.

    `matches` is by rule and group of rows, and `weights` by group and class. The search is local, so it is
    made from no rules and from all, with each of the commonest classes as the default.
    """
    found = []
    for default in np.argsort(-weights.sum(axis=0), kind="stable")[:DEFAULTS_TRIED].tolist():
        search = Search(matches, labels, costs, weights, default)
        for start in (False, True):
            chosen = search.improved(np.full(len(labels), start), most)
            found.append(
                (round(search.cost(chosen), 6), int(chosen.sum()), np.flatnonzero(chosen).tolist(), default)
            )
    return min(found)[2:]


class Search:
    """The default is one more rule, which matches every group and is always chosen."""

    def __init__(self, matches: Mask, labels: Integers, costs: Floats, weights: Floats, default: int) -> None:
        self._costs = costs
        self._labels = np.append(labels, default)
        self._errors = weights.sum(axis=1, keepdims=True) - weights
        self._groups = np.arange(len(weights))
        self._members = [np.flatnonzero(own) for own in matches]

    def cost(self, chosen: Mask) -> float:
        return float(self._errors_by(self._deciding(chosen)[0]).sum() + self._costs[chosen].sum())

    def improved(self, chosen: Mask, most: int) -> Mask:
        """Take the best removal, or else the best addition, until neither saves anything."""
        while len(chosen):
            first, second = self._deciding(chosen)
            errors = self._errors_by(first)
            missed = np.bincount(first, self._errors_by(second) - errors, len(self._labels))[:-1]
            savings = np.where(chosen, self._costs - missed, -np.inf)
            if chosen.sum() <= most and savings.max() <= LEAST_SAVING:
                savings = np.array(
                    [
                        self._adding(rule, first, errors) if chosen.sum() < most else 0
                        for rule in range(len(chosen))
                    ]
                )
                if savings.max() <= LEAST_SAVING:
                    break
            chosen[savings.round(6).argmax()] ^= True
        return chosen

    def _adding(self, rule: int, first: Integers, errors: Floats) -> float:
        taken = self._members[rule][first[self._members[rule]] > rule]
        return float(errors[taken].sum() - self._errors[taken, self._labels[rule]].sum() - self._costs[rule])

    def _deciding(self, chosen: Mask) -> tuple[Integers, Integers]:
        """For each group, the first and the second of the chosen rules that match it."""
        first = np.full(len(self._groups), len(chosen))
        second = first.copy()
        for rule in np.flatnonzero(chosen)[::-1]:
            members = self._members[rule]
            second[members], first[members] = first[members], rule
        return first, second

    def _errors_by(self, rules: Integers) -> Floats:
        errors: Floats = self._errors[self._groups, self._labels[rules]]
        return errors
