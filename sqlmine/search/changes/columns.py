"""The columns that explain nothing of a change: those that move with time, or are measures too."""

from collections.abc import Sequence

import numpy as np

from sqlmine.base import naming
from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.significance import NEW_VALUE_NATS
from sqlmine.columns.class_counts import FEWEST_GROUPS, gives_away
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.data.compared import ComparedRows, numbered, numbered_keeping_zero
from sqlmine.data.dataset import Dataset
from sqlmine.data.encodings import Encoding, NominalEncoding, OrderedEncoding
from sqlmine.search.changes.cells import Cells
from sqlmine.search.changes.renames import swaps
from sqlmine.search.comparisons.columns import MANY_VALUES, blocks, explained_share

FOLLOWER = "follows the periods"
CHANGED_VALUES = "its values changed between the periods, for the same kind of rows"
FOLLOWS, DATE_FOLLOWS = 0.9, 0.7
"""A column follows the periods from this AUC on; a date sooner, since it may lag them."""
MOST_CASES = 0.9
"""A number moves with time if it moves the same way in this share of the cases that are in both periods."""
SHIFTED = 1 / 3
"""Or if a shift leaves only this share of the gap between its distributions in the periods."""
SETS_AMOUNT = 0.3
"""A number that explains this share of the variance of the amounts may be their price."""
FEWEST_IN_STRETCH, INTRUDERS = 10, 0.1
"""The rows that a stretch of time needs, and the share of other rows that may fall in the same ticks."""


def without_followers(
    roles: ColumnRoles,
    dataset: Dataset,
    rows: ComparedRows,
    units: Cells | None,
    recurring: Sequence[Integers],
) -> ColumnRoles:
    """Drop the features whose values tell the periods apart. `recurring` has the groups that are in both."""
    for feature, encoding in enumerate(dataset.features):
        is_unit = units and feature in units.features
        if not is_unit and (reason := _reason(encoding, rows.codes[feature], rows, units, recurring)):
            roles = roles.dropping(encoding.field.name, Role.COPY, reason)
    return roles


def is_stretch_of_time(rows: ComparedRows, passing: Mask) -> bool:
    """Whether the rows on one side of a test have their ticks to themselves, as those not yet shipped do."""
    fewer = min(passing.sum(), (~passing).sum())
    for is_in in (passing, ~passing):
        intruders = 0
        for in_period in (~rows.is_later, rows.is_later):
            ticks, others = rows.tick[is_in & in_period], rows.tick[~is_in & in_period]
            if len(ticks):
                intruders += np.sum(~(others < np.fmin.reduce(ticks)) & ~(others > np.fmax.reduce(ticks)))
        if fewer >= FEWEST_IN_STRETCH and intruders <= INTRUDERS * fewer:
            return True
    return False


def only_crossed(rows: ComparedRows, kind: Mask, passing: Mask) -> bool:
    """Whether rows of some kind only crossed a threshold: what one side gained, the other mostly lost."""
    other_kinds = rows.by_side(rows.weight * ~kind)
    if not other_kinds.all():
        return False
    scores = rows.weight * np.where(rows.is_later, 1, -other_kinds[1] / other_kinds[0])
    gained, lost = scores @ (kind & passing), -scores @ (kind & ~passing)
    variance = scores**2 @ (kind & ~passing)
    return bool(2 * lost * gained > gained**2 and lost**2 > 2 * NEW_VALUE_NATS * variance)


def _reason(
    encoding: Encoding,
    codes: Integers,
    rows: ComparedRows,
    units: Cells | None,
    recurring: Sequence[Integers],
) -> str | None:
    """Why a feature explains nothing, if it does not."""
    levels = numbered(codes) if isinstance(encoding, NominalEncoding) else blocks(codes)
    if gives_away(rows.by_side(1.0, levels)) >= (DATE_FOLLOWS if encoding.field.type.is_moment else FOLLOWS):
        return FOLLOWER
    values = numbered_keeping_zero(codes)
    numbers = _numbers(encoding, codes, values)
    if numbers is None:
        return None
    counts = rows.by_side(1.0, values)
    if _has_shifted(numbers[1:], counts[1:]) or any(
        _moves_in_most(rows, numbers[values], group) for group in recurring
    ):
        return "moves with time"
    is_measure = values.max() >= min(MANY_VALUES, len(rows) // 2)
    if units and is_measure and explained_share(values.astype(float), units.group) < 1 - 1e-9:
        return "another measure of the same totals"
    if any(swaps(rows, values, has_units=False)) and explained_share(rows.numerator, levels) >= SETS_AMOUNT:
        return CHANGED_VALUES
    return None


def _numbers(encoding: Encoding, codes: Integers, values: Integers) -> Floats | None:
    """The number that each of the `values` stands for, if the feature is a quantity or a time."""
    if naming.names_label(encoding.field.name):
        return None
    by_value = np.zeros(values.max() + 1, np.int64)
    by_value[values] = codes
    if isinstance(encoding, OrderedEncoding):
        return np.nan_to_num([0, *map(encoding.middle, by_value[1:].tolist())], posinf=0, neginf=0)
    if isinstance(encoding, NominalEncoding) and encoding.field.type.is_number and encoding.is_complete:
        return np.array([0, *map(float, encoding.values)])[by_value]
    return None


def _has_shifted(numbers: Floats, counts: Floats) -> bool:
    """Whether the whole range has moved: at both its ends, or at one and along with all between.

    `counts` has the rows of each number in each period.
    """
    if not counts.any(axis=0).all():
        return False
    lower, higher = sorted(
        (np.sort(np.repeat(numbers, rows)) for rows in counts.T.astype(np.int64)), key=np.mean
    )
    beyond = np.array([np.sum(lower < higher[0]), np.sum(higher > lower[-1])])
    ends = np.sum(beyond * -np.log(np.array([len(lower), len(higher)]) / counts.sum()) > NEW_VALUE_NATS)
    if ends != 1:
        return bool(ends)
    shifts = (higher.mean() - lower.mean(), higher[0] - lower[0], higher[-1] - lower[-1])
    return min(_gap(lower + shift, higher) for shift in shifts) <= SHIFTED * _gap(lower, higher)


def _gap(first: Floats, second: Floats) -> float:
    """Kolmogorov and Smirnov's distance between two sorted samples."""
    both = np.concatenate([first, second])
    shares = [np.searchsorted(sample, both, "right") / len(sample) for sample in (first, second)]
    return float(abs(shares[0] - shares[1]).max())


def _moves_in_most(rows: ComparedRows, numbers: Floats, group: Integers) -> bool:
    counts = rows.by_side(1.0, group)
    recurs = counts.all(axis=1)
    before, after = (rows.by_side(numbers, group)[recurs] / counts[recurs]).T
    moves = np.sign(after - before) * ~np.isclose(before, after, rtol=1e-12, atol=0)
    return len(moves) >= FEWEST_GROUPS and max(np.mean(moves > 0), np.mean(moves < 0)) >= MOST_CASES
