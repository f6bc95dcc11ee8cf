"""A grown tree for an amount: as a trial, as a tree over the source's own values, and as ordered rules."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from sqlmine.dataset.amounts import AmountTarget
from sqlmine.dataset.dataset import Dataset
from sqlmine.dataset.folds import FoldSplit
from sqlmine.dataset.routes import branch_key, first_match
from sqlmine.dataset.sums import Key, Target
from sqlmine.learn.decoding import Decoder
from sqlmine.learn.tree.classifier import importances
from sqlmine.learn.tree.excess import leaf_excesses
from sqlmine.learn.tree.nodes import Node, paths
from sqlmine.learn.tree.shrinkage import leaf_means
from sqlmine.results.cases import NESTED_LEVELS
from sqlmine.results.conditions import Condition, merged
from sqlmine.results.rules import Forecast, Outcome, Rule, TreeNode, visits
from sqlmine.validation.amounts import AmountTrial, LevelCells


def amount_trial(root: Node, dataset: Dataset, amounts: AmountTarget, split: FoldSplit) -> AmountTrial:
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
    """Of the training rows and of the test rows."""
    halves = dataset.class_target
    evidence = dataset.capped(halves)
    found = dataset.sums(
        [part, split.is_test, amounts.level],
        split.rows,
        Target(halves.label, (*halves.terms, *evidence.terms)),
    )
    (leaf, is_test, level), sums = found.keys.T, found.values.reshape(-1, 2, halves.labels)

    def cells(tested: int) -> LevelCells:
        own = is_test == tested
        return LevelCells(
            leaf[own], amounts.values[level[own]], sums[own, 0] * halves.unit, sums[own, 1] * evidence.unit
        )

    return cells(0), cells(1)


def _leaf_key(root: Node, dataset: Dataset) -> Key:
    places = count()

    def key(node: Node) -> Key:
        if node.route and node.depth < NESTED_LEVELS:
            return branch_key(dataset, node.route, list(map(key, node.children)))
        own = [next(places) for _ in node.leaves()]
        leaves = [tests for below, tests, _ in paths(node) if not below.route]
        return Key(f"{own[0]} + {first_match(dataset, leaves[:-1]).sql}", range(own[0], own[-1] + 1))

    return key(root)


def decode_amount_tree(root: Node, dataset: Dataset, forecasts: Sequence[Forecast]) -> TreeNode:
    """Its rows and means are still to be counted: see `results.totals`."""
    decoder, remaining = Decoder(dataset, root.tree.placements, root.routes()), iter(forecasts)

    def decode(node: Node, condition: Condition | None) -> TreeNode:
        route, below = node.route, enumerate(node.children)
        children = tuple(decode(child, decoder.condition(route, branch)) for branch, child in below if route)
        return TreeNode(
            condition, Outcome(0, (), (), forecast=None if children else next(remaining)), children
        )

    return decode(root, None)


def as_ordered_rules(tree: TreeNode) -> tuple[Rule, ...]:
    """The leaves, the highest first, each without the tests that only keep out the rows of earlier rules."""
    leaves = [visit for visit in visits(tree) if visit.rule]
    predictions = [visit.node.outcome.forecast.prediction for visit in leaves if visit.node.outcome.forecast]
    ordered = [leaves[at] for at in np.argsort(np.negative(predictions), kind="stable")]

    def needed(place: int) -> Iterator[Condition]:
        path = ordered[place].path
        for depth, condition in enumerate(path):
            parts_here = (
                one.path[:depth] == path[:depth] and one.path[depth] != condition
                for one in ordered[place + 1 :]
            )
            if any(parts_here):
                yield replace(condition, remaining=())

    return tuple(
        Rule(place + 1, merged(needed(place)), one.node.outcome) for place, one in enumerate(ordered)
    )
