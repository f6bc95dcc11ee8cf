"""What kind of thing a column is, judged by itself: a key, a memo, a measurement, a category."""

import re
from decimal import Decimal
from enum import Enum, auto
from statistics import fmean

from sqlmine.engines.catalog import Keys
from sqlmine.limits import MAX_VALUE_LENGTH
from sqlmine.profile.summaries import Summary
from sqlmine.source import naming
from sqlmine.source.tables import NEAR_KEY_SHARE
from sqlmine.values import ValueType

NEAR_KEY_ROWS = 10
"""Fewer values than this, all different, are too few to call a mostly empty column a key."""
SERIAL_DENSITY = 0.8
LARGEST_SERIAL = 10**12
ACCOUNT_DIGITS = 9
PROSE_WORDS = 5
PROSE_LENGTH = 60
MOST_LONG_LABELS = 20
"""Up to this many wordy values are the answers to a question, not free text."""
MOST_CONTACT_KINDS = 8
"""Up to this many values in a column called `phone` say whether or how, not which."""
CONTACT = re.compile(r"[^@\s]+@[^@\s]+\.\w+|https?://\S+|(\+|\(\d+\))[\d ().-]{7,}")


class Shape(Enum):
    EMPTY = auto()
    CONSTANT = auto()
    KEY = auto()
    MEMO = auto()
    CONTACT = auto()
    """A repeated phone number, address or the like."""
    IDENTIFIER = auto()
    """Names a parent row."""
    NOMINAL = auto()
    ORDERED = auto()


def shape_of(column: Summary, keys: Keys) -> Shape:
    if column.present == 0:
        return Shape.EMPTY
    if column.groups == 1:
        return Shape.CONSTANT
    if is_memo(column):
        return Shape.MEMO
    if is_key(column, keys):
        return Shape.KEY
    if column.type.is_text or column.type is ValueType.INTEGER:
        if _is_contact(column):
            return Shape.CONTACT
        if naming.names_identifier(column.name) or any(column.name in key.columns for key in keys.foreign):
            return Shape.IDENTIFIER
        if naming.names_code(column.name):
            return Shape.NOMINAL
    return Shape.ORDERED if column.type.is_ordered else Shape.NOMINAL


def is_memo(column: Summary) -> bool:
    if not column.type.is_text:
        return False
    texts = [value.text for value in column.values]
    wordy = (
        fmean(len(text.split()) for text in texts) >= PROSE_WORDS or fmean(map(len, texts)) >= PROSE_LENGTH
    )
    return has_overlong_value(column) or (wordy and (len(texts) > MOST_LONG_LABELS or is_near_unique(column)))


def has_overlong_value(column: Summary) -> bool:
    return any(len(value.text) > MAX_VALUE_LENGTH for value in column.values)


def is_key(column: Summary, keys: Keys) -> bool:
    """Whether the column names its row. A measurement or a time never does, however unique."""
    if not is_near_unique(column):
        return False
    if column.type.is_text:
        return True
    named = naming.names_identifier(column.name) or naming.names_contact(column.name)
    if column.type is not ValueType.INTEGER:
        # Whole numbers turn into floats on their way through spreadsheets and data frames.
        ends = column.extent or ()
        return named and column.type.is_number and all(end.position.is_integer() for end in ends)
    if named or naming.names_code(column.name) or keys.primary == (column.name,):
        return True
    return not naming.names_measure(column.name) and is_numbering(column)


def is_near_unique(column: Summary) -> bool:
    if column.distinct is None:
        return False
    enough = column.present >= NEAR_KEY_ROWS or column.missing == 0
    return enough and column.distinct >= NEAR_KEY_SHARE * column.present


def is_numbering(column: Summary) -> bool:
    """Whether unique integers run with few gaps, or all have the length of an account or phone number."""
    assert column.extent is not None
    least, greatest = (int(Decimal(end.text)) for end in column.extent)
    if least < 0 or greatest >= LARGEST_SERIAL:
        return False
    serial = column.groups >= SERIAL_DENSITY * (greatest - least + 1)
    return serial or len(str(least)) == len(str(greatest)) >= ACCOUNT_DIGITS


def _is_contact(column: Summary) -> bool:
    if naming.names_contact(column.name) and column.groups > MOST_CONTACT_KINDS:
        return True
    return fmean(bool(CONTACT.fullmatch(value.text)) for value in column.values) >= NEAR_KEY_SHARE
