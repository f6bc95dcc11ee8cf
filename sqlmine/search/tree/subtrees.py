"""Of each size, the subtree of a grown tree that is worth most."""

from collections.abc import Callable

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.stats import TIE_DECIMALS
from sqlmine.search.tree.nodes import Node

ABSENT = -1
"""What is spent on a node that a subtree does not reach."""


class Subtrees:
    """The best subtrees up to some size, by dynamic programming. Each is worth more than all smaller ones.

    A subtree's size is 1, plus the cost of each of its splits.
    """

    def __init__(
        self, root: Node, most: int, worth: Callable[[Node], float], cost: Callable[[Node], int]
    ) -> None:
        self.nodes = list(root.nodes())
        best: dict[Node, Floats] = {}  # by what is spent on the splits at and below the node
        to_child: dict[Node, Integers] = {}  # of what a child and its earlier siblings get, its own part
        for node in reversed(self.nodes):
            together = np.zeros(1)
            for child in node.children:
                together, to_child[child] = _best_sums(together, best.pop(child), most)
            unaffordable = np.full(cost(node) - 1 if node.children else 0, -np.inf)
            as_split = together + worth(node) if node.children else np.zeros(0)
            best[node] = np.concatenate([[0], unaffordable, as_split])[:most]
        earlier_best = np.maximum.accumulate(np.concatenate([[-np.inf], best[root][:-1]]))
        spent = {root: np.flatnonzero(best[root] > earlier_best)}
        self.sizes: Integers = spent[root] + 1
        self.worths: Floats = best[root][spent[root]]
        for node in self.nodes:
            is_split = spent[node] > 0
            unspent = np.where(is_split, spent[node] - cost(node), 0)
            for child in reversed(node.children):
                own = to_child[child][unspent]
                spent[child] = np.where(is_split, own, ABSENT)
                unspent = unspent - own
        self.is_leaf: Mask = np.array([spent[node] == 0 for node in self.nodes]).T
        """Shape (subtrees, nodes)."""

    def keep_largest(self) -> None:
        """Cut the tree to the subtree that is worth most of all."""
        self.keep(len(self.sizes) - 1)

    def keep(self, place: int) -> None:
        """Cut the tree to one of its subtrees."""
        for node, is_leaf in zip(self.nodes, self.is_leaf[place], strict=True):
            if is_leaf:
                node.collapse()


def _best_sums(first: Floats, second: Floats, most: int) -> tuple[Floats, Integers]:
    """For each total below `most`, the greatest `first[i] + second[j]` with i + j that total; and its j."""
    sums = np.full((len(first) + len(second) - 1, len(second)), -np.inf)
    places = np.arange(len(second))
    sums[np.arange(len(first))[:, None] + places, places] = first[:, None] + second
    rounded = sums[:most].round(TIE_DECIMALS)
    return rounded.max(axis=1), rounded.argmax(axis=1)
