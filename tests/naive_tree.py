"""C4.5 and CART one row at a time, for tables without NULLs: the oracles for the sums and the arrays."""

from collections import Counter
from itertools import combinations, pairwise
from math import log2, sqrt
from statistics import fmean


def entropy(counts):
    counts = [count for count in counts if count]
    return -sum(count / sum(counts) * log2(count / sum(counts)) for count in counts)


def class_counts(rows):
    return Counter(row["y"] for row in rows).values()


def gain(rows, parts):
    return entropy(class_counts(rows)) - sum(
        len(part) / len(rows) * entropy(class_counts(part)) for part in parts
    )


def offer(rows, column, classes, gap):
    values = sorted({row[column] for row in rows})
    if isinstance(values[0], str):
        parts = [[row for row in rows if row[column] == value] for value in values]
        return (gain(rows, parts), parts) if sum(len(part) >= 2 for part in parts) >= 2 else None
    fewest = min(max(0.1 * len(rows) / classes, 2), 25)
    cuts = [
        ([row for row in rows if row[column] <= low], [row for row in rows if row[column] > low])
        for low, high in pairwise(values)
        if low + gap < high
    ]
    cuts = [parts for parts in cuts if min(map(len, parts)) >= fewest]
    if not cuts:
        return None
    best = max(cuts, key=lambda parts: round(gain(rows, parts), 9))
    net = gain(rows, best) - log2(len(cuts)) / len(rows)
    return (net, best) if net > 1e-9 else None


def grow(rows, columns, classes, gap):
    """A tree as (rows, children)."""
    offers = [found for column in columns if (found := offer(rows, column, classes, gap))]
    mean = sum(bits for bits, _ in offers) / max(len(offers), 1)
    ratios = [
        (round(bits / entropy(map(len, parts)), 7), parts) for bits, parts in offers if bits >= mean - 0.001
    ]
    ratio, parts = max(ratios, key=lambda pair: pair[0], default=(0, ()))
    return rows, [grow(part, columns, classes, gap) for part in parts] if ratio > 0 else []


def errors(rows):
    return len(rows) - max(class_counts(rows))


def estimate(rows):
    n, z = len(rows), 0.6745
    if errors(rows) == 0:
        return n * (1 - 0.25 ** (1 / n))
    f = (errors(rows) + 0.5) / n
    return n * (f + z * z / (2 * n) + z * sqrt(f * (1 - f) / n + z * z / (4 * n * n))) / (1 + z * z / n)


def leaves(tree):
    rows, children = tree
    return [leaf for child in children for leaf in leaves(child)] or [rows]


def pruned(tree):
    rows, children = tree
    if sum(map(errors, leaves(tree))) >= errors(rows):
        return rows, []
    subtree = rows, [pruned(child) for child in children]
    return (rows, []) if estimate(rows) <= sum(map(estimate, leaves(subtree))) + 0.1 else subtree


def c45_leaves(table, gap=0):
    """Each leaf's rows by class, in the tree's order. No cut parts values that are within `gap`."""
    rows = [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]
    classes = sorted(set(table["y"]))
    tree = pruned(grow(rows, [name for name in table if name != "y"], len(classes), gap))
    return [tuple(sum(row["y"] == label for row in leaf) for label in classes) for leaf in leaves(tree)]


def squared_error(rows):
    mean = fmean(row["amount"] for row in rows)
    return sum((row["amount"] - mean) ** 2 for row in rows)


def binary_splits(rows, column):
    """At every threshold of a number, and by every subset of a text's values."""
    values = sorted({row[column] for row in rows})
    sizes = range(1, len(values))
    if isinstance(values[0], str):
        lefts = [left for size in sizes for left in combinations(values, size)]
    else:
        lefts = [values[:size] for size in sizes]
    for left in map(set, lefts):
        yield [row for row in rows if row[column] in left], [row for row in rows if row[column] not in left]


def cart_leaves(table, min_leaf, depth):
    """The rows and the mean of each leaf of an unpruned regression tree for the column `amount`."""

    def leaves_of(rows, depth):
        splits = [
            parts for name in table if name != "amount" and depth for parts in binary_splits(rows, name)
        ]
        splits = [parts for parts in splits if min(map(len, parts)) >= min_leaf]
        if not splits:
            return [(len(rows), round(fmean(row["amount"] for row in rows), 6))]
        best = min(splits, key=lambda parts: sum(map(squared_error, parts)))
        return [leaf for part in best for leaf in leaves_of(part, depth - 1)]

    return leaves_of(
        [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)], depth
    )
