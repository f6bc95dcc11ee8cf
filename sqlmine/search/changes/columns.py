"""The columns that explain nothing: those that define or follow the periods, or restate the metric."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.stats import block_starts
from sqlmine.columns.class_counts import gives_away
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.columns.shapes import Shape
from sqlmine.counting.changes import SegmentTotals
from sqlmine.data.encodings import NominalEncoding
from sqlmine.data.histograms import histogram
from sqlmine.data.sums import Rows
from sqlmine.model.cases import Conjunction
from sqlmine.objectives.change.evidence import NUMERATOR, ONE
from sqlmine.objectives.change.moments import Moments

FOLLOWER = "follows the periods"
MOVED = "its values changed between the periods, for the same kind of rows"
OFFSET = 0.3
"""Two segments offset each other if this share of the first one's gain or loss in rows is left."""
FOLLOWS, DATE_FOLLOWS = 0.9, 0.7
"""A column follows the periods from this AUC on; a date sooner, since it may lag them."""
RESTATES = 0.96
"""A number restates the metric if it explains this share of the variance of each row's part."""
MANY_VALUES = 20
"""With fewer, a number is a category, such as a plan that fixes the fee, and may well explain a change."""
MOST_BLOCKS, ROWS_PER_BLOCK = 100, 10


def without_inputs(roles: ColumnRoles) -> ColumnRoles:
    """Drop free text and the metric's input columns, and mark the columns that define the periods."""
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
        roles = roles.updating(name, reason="defines the periods")
    return roles


def without_proxies(roles: ColumnRoles, moments: Moments) -> ColumnRoles:
    """Drop the columns that follow the periods or restate the metric."""
    dataset = moments.dataset
    if not dataset.features:
        return roles
    counts = histogram(dataset, Rows.ALL, moments.target)
    for feature, encoding in enumerate(dataset.features):
        name, kind = encoding.field.name, encoding.field.type
        by_code = counts.of(feature)
        cells = moments.as_drawn(by_code.sums)
        is_ordered = not isinstance(encoding, NominalEncoding)
        if is_ordered:
            # Each value of a listed column is a cell, so neighbours are pooled.
            cells = _pooled(cells)
        is_measure = is_ordered and kind.is_number and len(by_code.cells) >= MANY_VALUES
        if gives_away(cells[..., ONE, ONE]) >= (DATE_FOLLOWS if kind.is_moment else FOLLOWS):
            roles = roles.dropping(name, Role.COPY, FOLLOWER)
        elif is_measure and _explained(cells) >= RESTATES:
            roles = roles.dropping(name, Role.COPY, "restates the metric")
    return roles


def moved_column(paths: Sequence[Conjunction], totals: SegmentTotals) -> str | None:
    """The column of a segment that only lost its rows to an overlapping one, if there is such a segment.

    A segment of prices does that when a product's price rises.
    """
    shifts = totals.rows[:, 1] / totals.rows[:, 1].sum() - totals.rows[:, 0] / totals.rows[:, 0].sum()
    for first, second in combinations(range(len(paths)), 2):
        is_new_or_gone = not totals.rows[first].all()
        is_offset = abs(shifts[[first, second]].sum()) < OFFSET * abs(shifts[first])
        if is_new_or_gone and totals.overlaps[second] and is_offset:
            in_second = {condition.column for condition in paths[second]}
            in_first = (condition.column for condition in paths[first])
            return next((column for column in in_first if column not in in_second), None)
    return None


def _pooled(cells: Floats) -> Floats:
    rows = cells[..., ONE, ONE].sum(axis=1)
    blocks = min(MOST_BLOCKS, max(int(rows.sum()) // ROWS_PER_BLOCK, 2))
    return np.add.reduceat(cells, block_starts(rows, blocks))


def _explained(cells: Floats) -> float:
    """The share of the numerator's variance that lies between the cells.

    The outer tenths are left out: there even a copy of a skewed amount varies widely within a cell.
    """
    outer = math.ceil(len(cells) / 10) if len(cells) > 2 else 0
    both = cells[outer : len(cells) - outer].sum(axis=1)
    rows, totals = both[:, ONE, ONE], both[:, ONE, NUMERATOR]
    squares = both[:, NUMERATOR, NUMERATOR].sum()
    spread = squares - totals.sum() ** 2 / rows.sum()
    return float(1 - (squares - (totals**2 / rows).sum()) / spread) if spread > 1e-9 * squares else 0.0
