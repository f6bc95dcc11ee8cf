"""The best subtree of a given size."""

from collections.abc import Callable

import numpy as np

from sqlmine.learn.nodes import Sprout
from sqlmine.table.counts import Floats


def keep_best(root: Sprout, most_leaves: int, worth: Callable[[Sprout], float]) -> None:
    """Of the subtrees with at most that many leaves, keep the one whose splits are worth most together."""
    if len(root.leaves()) <= most_leaves:
        return
    best: dict[Sprout, Floats] = {}  # by number of leaves
    shares: dict[Sprout, list[Floats]] = {}  # the same for the first 0, 1, 2, ... children together
    for node in reversed(list(root.nodes())):
        shares[node] = [np.zeros(1)]
        for child in node.children:
            shares[node].append(_best_sums(shares[node][-1], best[child])[: most_leaves + 1])
        best[node] = np.concatenate([[-np.inf, 0], shares[node][-1][2:] + worth(node)])

    def keep(node: Sprout, leaves: int) -> None:
        if leaves == 1:
            node.collapse()
        for child, before in reversed(list(zip(node.children, shares[node], strict=False))):
            options = range(max(1, leaves - len(before) + 1), min(leaves + 1, len(best[child])))
            _, own = max((best[child][count] + before[leaves - count], count) for count in options)
            keep(child, own)
            leaves -= own

    keep(root, int(best[root].argmax()))


def _best_sums(first: Floats, second: Floats) -> Floats:
    """For each total, the greatest `first[i] + second[j]` with i + j that total."""
    shorter, longer = sorted((first, second), key=len)
    sums = np.full(len(first) + len(second) - 1, -np.inf)
    for start, value in enumerate(shorter):
        window = sums[start : start + len(longer)]
        np.maximum(window, longer + value, out=window)
    return sums
