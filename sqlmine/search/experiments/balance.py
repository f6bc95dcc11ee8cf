"""The columns that differ between an experiment's arms. They are outcomes, or the arms were not random."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.significance import BALANCE_LEVEL
from sqlmine.base.stats import is_significant
from sqlmine.columns.roles import ColumnRoles
from sqlmine.data.compared import ComparedRows, numbered
from sqlmine.data.encodings import MISSING, NominalEncoding
from sqlmine.search.comparisons.columns import blocks
from sqlmine.search.comparisons.space import ComparisonSpace

MOST_LEVELS = 10
"""A column is compared by so many ranges, or by so many of its commonest values."""


class UnbalancedColumn(NamedTuple):
    """A column that differs between the arms, and any arm in which it is always NULL."""

    name: str
    empty_arm: str | None

    @property
    def reason(self) -> str:
        """Why it is left out."""
        return (
            "differs between the arms"
            if self.empty_arm is None
            else f"NULL throughout the arm '{self.empty_arm}'"
        )


def unbalanced_columns(space: ComparisonSpace, roles: ColumnRoles) -> Iterator[UnbalancedColumn]:
    """The used columns that differ between the arms."""
    rows, arms = space.rows, space.objective.sides
    features = space.features(roles)
    for feature in features:
        codes = rows.codes[feature]
        is_ordered = not isinstance(space.dataset.features[feature], NominalEncoding)
        levels = _levels(codes, is_ordered=is_ordered)
        count = int(levels.max()) + 1
        marks = np.array([*np.eye(count), *([np.arange(count)] if is_ordered else [])])
        if _differs(
            rows, levels, marks, [cases.group for cases in space.cases], BALANCE_LEVEL / len(features)
        ):
            has_values = np.bincount(rows.side, codes != MISSING) > 0
            empty = (arm for arm, has_any in zip(arms, has_values, strict=True) if not has_any)
            yield UnbalancedColumn(space.dataset.names[feature], next(empty, None))


def _levels(codes: Integers, *, is_ordered: bool) -> Integers:
    """Each row's range, or its place among the commonest values."""
    if is_ordered:
        return np.where(codes == MISSING, 0, 1 + blocks(codes, MOST_LEVELS))
    values = numbered(codes)
    commonest_first = np.argsort(np.argsort(-np.bincount(values), kind="stable"))
    return np.minimum(commonest_first, MOST_LEVELS)[values]


def _differs(
    rows: ComparedRows, levels: Integers, marks: Floats, groups: Sequence[Integers], level: float
) -> bool:
    """Whether a mark has another mean in one arm than in the others, by a score test of each.

    A mark is a number for each of the `levels`. The tests share the significance `level`.
    """
    arms, count = int(rows.side.max()) + 1, marks.shape[1]
    weights = rows.weight / rows.weight.sum()
    deviations = marks - (marks @ np.bincount(levels, weights))[:, None]
    spreads = deviations**2 @ np.bincount(levels, weights**2)
    chi_squares = []
    for arm in range(1 if arms == 2 else 0, arms):
        in_arm = (rows.side == arm) - weights @ (rows.side == arm)
        scores = weights * in_arm
        # A rare level in a small arm would seem far surer by its own squares, so those of chance count too.
        variances = [spreads * (weights @ in_arm**2), deviations**2 @ np.bincount(levels, scores**2)]
        for group in groups:
            by_case = np.bincount(group * count + levels, scores, (group.max() + 1) * count).reshape(
                -1, count
            )
            variances.append(((by_case @ deviations.T) ** 2).sum(axis=0))
        chi_squares += list(
            (deviations @ np.bincount(levels, scores)) ** 2 / np.max(variances, axis=0).clip(1e-20)
        )
    return is_significant(max(chi_squares), 1, level / len(chi_squares))
