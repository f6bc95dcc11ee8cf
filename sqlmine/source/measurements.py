"""Telling numbers that measure from numbers that label."""

from sqlmine.base import naming
from sqlmine.base.values import ValueType
from sqlmine.source.snapshot import Field

FEW_CLASSES = 20
"""Up to this many numbers can be class labels, whatever they look like."""
ROWS_PER_NUMBERED_CLASS = 10
MOST_NUMBERED_CLASSES = 200


def is_measurement(target: Field, values: int, rows: int) -> bool:
    """Whether a target with so many different `values` in so many `rows` is an amount, not a class."""
    if not target.type.is_ordered:
        return False
    if values <= FEW_CLASSES:
        return values == rows > 2
    return (
        target.type is not ValueType.INTEGER
        or naming.names_measure(target.name)
        or values > min(MOST_NUMBERED_CLASSES, rows / ROWS_PER_NUMBERED_CLASS)
    )
