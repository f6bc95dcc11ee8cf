"""A grown tree for an amount: as a trial, as a tree over the source's own values, and as ordered rules."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from sqlmine.data.amounts import AmountTarget
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import FoldSplit
from sqlmine.data.routes import branch_key, first_match
from sqlmine.data.sums import Key, Target
from sqlmine.model.cases import NESTED_LEVELS
from sqlmine.model.conditions import Condition, merged
from sqlmine.model.rules import Rule, TreeNode, visits
from sqlmine.model.structure import RuleSet, Tree
from sqlmine.objectives.amounts.outcomes import AmountOutcome, Forecast
from sqlmine.objectives.amounts.trials import AmountTrial, LevelCells
from sqlmine.search.decoding import Decoder
from sqlmine.search.tree.classifier import importances
from sqlmine.search.tree.excess import leaf_excesses
from sqlmine.search.tree.nodes import Node, paths
from sqlmine.search.tree.shrinkage import leaf_means


def amount_trial(root: Node, dataset: Dataset, amounts: AmountTarget, split: FoldSplit) -> AmountTrial:
    """A tree's predictions for its leaves, with the amounts of their training and test rows."""
    linear = amounts.linear
    train, test = amount_cells(_leaf_key(root, dataset), dataset, amounts, split)
    means = linear.low + linear.step * leaf_means(root)
    means += leaf_excesses(root, train, amounts.excess(train.means), amounts.spread.usual)
    # Further digits would only be those of the coding.
    predictions = means.round(-math.ceil(math.log10(2 * linear.step)))
    return AmountTrial(predictions, train, test, importances(root, dataset))


def amount_cells(
    part: Key, dataset: Dataset, amounts: AmountTarget, split: FoldSplit
) -> tuple[LevelCells, LevelCells]:
    """The cells, by part and level of the amount, of the training rows and of the test rows."""
    halves = dataset.class_target
    evidence = dataset.capped(halves)
    grouped = dataset.sums(
        [part, split.is_test, amounts.level],
        split.rows,
        Target(halves.label, (*halves.terms, *evidence.terms)),
    )
    leaf, is_test, level = grouped.keys.T
    sums = grouped.values.reshape(-1, 2, halves.labels)

    def cells(tested: int) -> LevelCells:
        is_wanted = is_test == tested
        return LevelCells(
            leaf[is_wanted],
            amounts.values[level[is_wanted]],
            sums[is_wanted, 0] * halves.unit,
            sums[is_wanted, 1] * evidence.unit,
        )

    return cells(0), cells(1)


def _leaf_key(root: Node, dataset: Dataset) -> Key:
    """The key that gives the place of a row's leaf."""
    places = count()

    def key(node: Node) -> Key:
        if node.route and node.depth < NESTED_LEVELS:
            return branch_key(dataset, node.route, list(map(key, node.children)))
        leaf_places = [next(places) for _ in node.leaves()]
        leaves = [tests for below, tests, _ in paths(node) if not below.route]
        return Key(
            f"{leaf_places[0]} + {first_match(dataset, leaves[:-1]).sql}",
            range(leaf_places[0], leaf_places[-1] + 1),
        )

    return key(root)


def decode_amount_tree(root: Node, dataset: Dataset, forecasts: Sequence[Forecast]) -> TreeNode:
    """The tree over the source's own values.

    Its rows and means are still to be counted: see `search.totals`.
    """
    decoder = Decoder(dataset, root.tree.placements, root.routes())
    remaining = iter(forecasts)

    def decode(node: Node, condition: Condition | None) -> TreeNode:
        route = node.route
        children = tuple(
            decode(child, decoder.condition(route, branch))
            for branch, child in enumerate(node.children)
            if route
        )
        forecast = None if children else next(remaining)
        return TreeNode(condition, AmountOutcome((), (), forecast=forecast), children)

    return decode(root, None)


def as_ordered_rules(tree: Tree) -> RuleSet:
    """The leaves, the highest first, each without the tests that only keep out the rows of earlier rules."""
    leaves = [visit for visit in visits(tree.root) if visit.rule]
    predictions = [outcome.expected for outcome in tree.outcomes]
    ordered = [leaves[index] for index in np.argsort(np.negative(predictions), kind="stable")]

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
