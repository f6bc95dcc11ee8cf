"""The leaves of a tree as an ordered rule set."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from sqlmine.model.conditions import Condition, merged
from sqlmine.model.rules import Rule, visits
from sqlmine.model.structure import RuleSet, Tree


def as_ordered_rules(tree: Tree, rank: Callable[[Any], float]) -> RuleSet:
    """The leaves, by falling rank, each without the tests that only keep out the rows of earlier rules.

    A leaf without rows, which is for new values, comes last. There it needs the fewest tests.
    """
    leaves = [visit for visit in visits(tree.root) if visit.rule]
    ordered = sorted(leaves, key=lambda leaf: (not leaf.node.outcome.support, -rank(leaf.node.outcome)))

    def needed(place: int) -> Iterator[Condition]:
        path = ordered[place].path
        for depth, condition in enumerate(path):
            parts_here = (
                later.path[:depth] == path[:depth] and later.path[depth] != condition
                for later in ordered[place + 1 :]
            )
            if any(parts_here):
                yield replace(condition, remaining=())

    rules = (Rule(place + 1, merged(needed(place)), leaf.node.outcome) for place, leaf in enumerate(ordered))
    return RuleSet(tuple(rules))
