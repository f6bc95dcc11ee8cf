"""Telling numbers that measure from numbers that label.

Only the values and their shares of the rows count, so more rows seldom change the answer.
"""

from collections.abc import Mapping

import numpy as np

from sqlmine.base import naming
from sqlmine.base.arrays import Floats
from sqlmine.base.limits import MAX_CLASSES
from sqlmine.base.values import ValueType
from sqlmine.source.snapshot import Field

SCALE_POINTS = 7
"""So few whole numbers may be a rating or a set of codes, whatever their gaps and frequencies."""
TAIL_SHARE = 0.01
"""The values in this share of the rows at each end are not counted: more rows always bring more of them."""
FEW_CLASSES = 20
"""Only integers can be more classes than this."""
MOST_NUMBERED_CLASSES = 50
"""More integers than this are classes only if the name says so."""
CONSECUTIVE_SHARE = 2 / 3
"""Classes are numbered in turn, so at least this share of the steps between them are 1."""
UNEVEN = 0.5
SMOOTH = 0.5
"""Frequencies slope if they deviate by UNEVEN times their mean, and neighbours correlate by SMOOTH."""


def values_are_amounts(target: Field, rows_by_value: Mapping[str, int]) -> bool:
    """Whether a target is an amount and not classes. Of very many values, MAX_CLASSES + 1 are enough."""
    values = len(rows_by_value)
    if not target.type.is_ordered or values <= 2:
        return False
    if not may_be_classes(target, values, sum(rows_by_value.values())):
        return True
    if not target.type.is_number or naming.names_class(target.name):
        return False
    return values > MOST_NUMBERED_CLASSES or looks_like_quantity(target.name, rows_by_value)


def may_be_classes(target: Field, values: int, rows: int) -> bool:
    """Whether so many different ordered `values` are few enough to be classes, and any of them repeats."""
    most = MAX_CLASSES if target.type is ValueType.INTEGER else FEW_CLASSES
    return values <= most and (values < rows or values <= 2)


def looks_like_quantity(name: str, rows_by_value: Mapping[str, int]) -> bool:
    """Whether a column's name, or else its numbers and their frequencies, suggest a quantity."""
    numbers, rows = np.array(sorted((float(text), count) for text, count in rows_by_value.items())).T
    if (numbers != np.floor(numbers)).any() or naming.names_quantity(name):
        return True
    is_plural = naming.names_plural(name)
    if is_plural and numbers[0] == 0:
        return True
    if numbers[0] == 0 and 2 * rows[0] > rows.sum():
        numbers, rows = numbers[1:], rows[1:]  # mostly none: the other rows show what kind of number it is
    if len(numbers) <= FEW_CLASSES and _usual_values(rows) <= SCALE_POINTS:
        return False
    is_named = is_plural or naming.names_measure(name) or naming.names_clock(name)
    return is_named or _has_gaps(numbers) or _slopes(rows)


def _usual_values(rows: Floats) -> int:
    """The number of values between the two tails. `rows` is in the order of the values."""
    first, last = np.searchsorted(rows.cumsum() / rows.sum(), [TAIL_SHARE, 1 - TAIL_SHARE])
    return int(last - first) + 1


def _has_gaps(numbers: Floats) -> bool:
    """Whether ascending whole numbers skip too often to be a numbering."""
    return bool((np.diff(numbers) == 1).mean() < CONSECUTIVE_SHARE)


def _slopes(rows: Floats) -> bool:
    """Whether frequencies rise and fall gradually along the values. Those of codes are even, or jump."""
    roots = np.sqrt(rows)  # so that a peak does not drown the tail
    is_smooth = (np.diff(roots) ** 2).mean() / 2 <= (1 - SMOOTH) * roots.var()
    return bool(is_smooth and rows.std() >= UNEVEN * rows.mean())
