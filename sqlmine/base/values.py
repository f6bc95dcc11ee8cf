"""The types of column that sqlmine tells apart, and the one spelling of each value.

Outside the database a value is always its exact text beside its type. Nothing is lost to Python's
types that way, and a model reads the same in memory as in the stored tables.
"""

import re
from decimal import Decimal
from enum import StrEnum

import numpy as np

SPELT_MOMENT = re.compile(
    r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d"  # 20240630
    r"|1\d{9}(\d{3})?"  # Unix time since 2001, in seconds or milliseconds
    r"|(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2})([ T].*)?"
)


class ValueType(StrEnum):
    """The type of a column's values, whatever its engine calls it."""

    BOOLEAN = "boolean"
    INTEGER = "integer"
    DECIMAL = "decimal"
    REAL = "real"  # a 4-byte float
    DOUBLE = "double"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    TIMESTAMPTZ = "timestamptz"
    INTERVAL = "interval"
    TEXT = "text"
    LABEL = "label"  # compares exactly only once cast to text: an enum, a UUID, collated text
    OPAQUE = "opaque"  # cannot be compared: a list, JSON, a blob

    @property
    def is_float(self) -> bool:
        """Whether it is a binary floating-point number."""
        return self in (ValueType.REAL, ValueType.DOUBLE)

    @property
    def is_number(self) -> bool:
        """Whether it is an integer, a decimal or a float."""
        return self.is_float or self in (ValueType.INTEGER, ValueType.DECIMAL)

    @property
    def is_moment(self) -> bool:
        """Whether it is a date or a timestamp. A time of day is neither."""
        return self in (ValueType.DATE, ValueType.TIMESTAMP, ValueType.TIMESTAMPTZ)

    @property
    def is_text(self) -> bool:
        """Whether it is text, or compares as text once it is cast."""
        return self in (ValueType.TEXT, ValueType.LABEL)

    @property
    def is_ordered(self) -> bool:
        """Whether its values lie on a scale, and so can be tested against a threshold."""
        return self.is_number or self.is_moment or self in (ValueType.TIME, ValueType.INTERVAL)

    def compares_with(self, other: "ValueType") -> bool:
        """Whether a test written for this type means the same on `other`."""
        return (
            self is other
            or (self.is_number and other.is_number)
            or (self.is_moment and other.is_moment)
            or (self.is_text and other.is_text)
        )


def spell(value_type: ValueType, text: str, position: float | None) -> str:
    """The engine-independent spelling of a value, from its text and its number as an engine gave them."""
    if value_type.is_float and position is not None:
        # Some engines print floats with too few digits. Adding zero turns -0.0 into 0.0.
        return str(np.float32(position + 0.0)) if value_type is ValueType.REAL else repr(position + 0.0)
    if value_type is ValueType.DECIMAL:
        return format(Decimal(text), "f")
    if value_type is ValueType.BOOLEAN:
        return "true" if text in ("true", "1") else "false"
    if value_type in (ValueType.TIME, ValueType.TIMESTAMP):
        return re.sub(r"(\.\d*[1-9])0+$|\.0+$", r"\1", text)
    return text


def spells_moment(text: str) -> bool:
    """Whether an integer or a text looks like a date or a time."""
    return bool(SPELT_MOMENT.fullmatch(text))
