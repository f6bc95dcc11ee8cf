"""Choosing the columns whose values tell most of a change in a few lines."""

from collections.abc import Collection, Mapping

import numpy as np

from sqlmine.base.arrays import Integers
from sqlmine.counting.changes import Contributions
from sqlmine.data.compared import ComparedRows, crossed
from sqlmine.search.comparisons.columns import MANY_VALUES

MOST_DIMENSIONS = 3
LINES = 4
LEAST_TOLD = 0.2
"""A third column must tell this share of what the first does."""
LEAST_SHOWN = 0.1
"""The lines of a column of many values must add up to this share of the change."""
NESTED = 1.2
"""Two columns say the same if crossing them gives at most this many times the values of the finer."""


def telling_dimensions(
    rows: ComparedRows, contributions: Contributions, values: Mapping[str, Integers], leading: Collection[str]
) -> list[str]:
    """The most telling of some columns, given their values in the rows. `leading` ones come first."""
    per_numerator, per_denominator = contributions.coefficients
    added = rows.weight * (
        rows.numerator * per_numerator[rows.side] + rows.denominator * per_denominator[rows.side]
    )
    sizes = rows.weight * abs(rows.denominator if contributions.totals.is_ratio else rows.numerator)
    beyond_even = added - added.sum() * sizes / (sizes.sum() or 1)

    def told(name: str) -> float:
        """What its first lines contribute beyond their share. Among many values, some always do."""
        excess = np.sort(abs(np.bincount(values[name], beyond_even)))
        return float(f"{excess[-LINES:].sum() / np.log2(len(excess) + 2) ** 0.5:.6g}")

    def are_nested(name: str, other: str) -> bool:
        finer = max(values[name].max(), values[other].max()) + 1
        return bool(crossed(values[name], values[other]).max() + 1 <= NESTED * finer)

    def says_enough(name: str) -> bool:
        largest = np.sort(abs(np.bincount(values[name], added)))[-LINES:]
        return bool(values[name].max() < MANY_VALUES or largest.sum() >= LEAST_SHOWN * abs(added.sum()))

    scores = {name: told(name) for name in values if says_enough(name)}
    chosen: list[str] = []
    for name in sorted(scores, key=lambda name: (name not in leading, -scores[name])):
        is_telling = len(chosen) < MOST_DIMENSIONS - 1 or scores[name] >= LEAST_TOLD * max(scores.values())
        if (
            len(chosen) < MOST_DIMENSIONS
            and is_telling
            and not any(are_nested(name, other) for other in chosen)
        ):
            chosen.append(name)
    return chosen
