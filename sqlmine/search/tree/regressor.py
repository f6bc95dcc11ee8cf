"""A grown tree for an amount: as a trial, and as a tree over the source's own values."""

import math
from collections.abc import Sequence
from itertools import count

import numpy as np

from sqlmine.data.amounts import AmountTarget
from sqlmine.data.dataset import Dataset
from sqlmine.data.folds import FoldSplit
from sqlmine.data.routes import branch_key, first_match
from sqlmine.data.sums import Key, Target
from sqlmine.model.cases import NESTED_LEVELS
from sqlmine.model.conditions import Condition
from sqlmine.model.rules import TreeNode
from sqlmine.objectives.amounts.outcomes import AmountOutcome, Forecast
from sqlmine.objectives.amounts.trials import AmountTrial, LevelCells
from sqlmine.search.decoding import Decoder
from sqlmine.search.tree.classifier import importances
from sqlmine.search.tree.excess import leaf_excesses
from sqlmine.search.tree.fitting import FittedTree
from sqlmine.search.tree.nodes import Node, paths


def amount_trial(tree: FittedTree, dataset: Dataset, amounts: AmountTarget, split: FoldSplit) -> AmountTrial:
    """A tree's predictions for its leaves, with the amounts of their training and test rows."""
    root, linear = tree.root, amounts.linear
    train, test = amount_cells(_leaf_key(root, dataset), dataset, amounts, split)
    # The search counts a sampled row once and caps large groups. Here rows count in full, to keep the total.
    forecasts = tree.forecasts(lambda node: node.fold_sums.train.astype(np.float64))
    codes = np.concatenate([forecasts[leaf] for leaf in root.leaves()])
    means = linear.low + linear.step * codes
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

    It has only the searched rows. All rows and their means are still to be counted: see `counting.rules`.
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
        return TreeNode(condition, AmountOutcome((node.rows,), (), forecast=forecast), children)

    return decode(root, None)
