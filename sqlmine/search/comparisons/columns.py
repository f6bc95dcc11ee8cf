"""The columns that explain nothing of a metric: those that it is computed from, or that restate it."""

from collections.abc import Iterable

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.stats import block_starts
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.columns.shapes import Shape
from sqlmine.data.compared import ComparedRows, numbered
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import NominalEncoding
from sqlmine.search.comparisons.cases import Cases

RESTATES = 0.96
"""A number restates the metric if its rank correlation with the rows' amounts has at least this square."""
MANY_VALUES = 20
"""With fewer, a number is a category, such as a plan that fixes the fee, and may well explain a change."""
MOST_BLOCKS, ROWS_PER_BLOCK = 100, 10


def without_inputs(roles: ColumnRoles, sides: str = "the target") -> ColumnRoles:
    """Drop free text and the metric's input columns, and mark the columns that define the `sides`."""
    extended = roles.profile.extended
    measured = extended.inputs(extended.automatic)
    for column in roles.kept:
        if not measured.isdisjoint(extended.inputs([column.name])):
            roles = roles.updating(
                column.name, role=Role.TARGET, used=False, reason="the metric is computed from it"
            )
        elif roles.shapes[column.name] is Shape.MEMO:
            roles = roles.dropping(column.name, Role.MEMO, "free text")
    for name in roles.profile.target_reads:
        roles = roles.updating(name, reason=f"defines {sides}")
    return roles


def without_cases(roles: ColumnRoles, cases: Iterable[Cases]) -> ColumnRoles:
    """Drop the columns that name cases which are on one side each, and mark the one that the user states."""
    for grouping in cases:
        name = grouping.proposed.grouping.name
        if name in roles.columns and roles.columns[name].role is Role.FOLD:
            roles = roles.updating(name, reason="names the cases")
        elif name in roles.columns and not grouping.recurs:
            roles = roles.dropping(name, Role.IDENTIFIER, "names the cases")
    return roles


def without_restatements(roles: ColumnRoles, dataset: Dataset, rows: ComparedRows) -> ColumnRoles:
    """Drop the measures that all but fix what a row adds to the metric."""
    amounts = _ranks(np.unique(rows.numerator, return_inverse=True)[1])
    for feature, encoding in enumerate(dataset.features):
        values = numbered(rows.codes[feature])
        is_measure = encoding.field.type.is_number and not isinstance(encoding, NominalEncoding)
        if is_measure and values.max() + 1 >= MANY_VALUES and (amounts @ _ranks(values)) ** 2 >= RESTATES:
            roles = roles.dropping(encoding.field.name, Role.COPY, "restates the metric")
    return roles


def _ranks(place: Integers) -> Floats:
    """The ranks of numbered values, scaled so that the product of two columns' is Spearman's rho."""
    counts = np.bincount(place)
    ranks: Floats = (counts.cumsum() - counts / 2)[place] - len(place) / 2
    return ranks / (np.linalg.norm(ranks) or 1)


def blocks(codes: Integers, most: int = MOST_BLOCKS) -> Integers:
    """Each row's block, where neighbouring codes are pooled into blocks of about equal size."""
    levels = numbered(codes)
    sizes = np.bincount(levels).astype(float)
    starts = block_starts(sizes, min(most, max(len(codes) // ROWS_PER_BLOCK, 2)))
    return (np.searchsorted(starts, np.arange(len(sizes)), "right") - 1)[levels]


def explained_share(numbers: Floats, group: Integers) -> float:
    """The share of the variance of some numbers that lies between groups, which are numbered from 0."""
    deviations = numbers - numbers.mean()
    between = (np.bincount(group, deviations) ** 2 / np.bincount(group)).sum()
    return float(between / (deviations @ deviations or np.inf))
