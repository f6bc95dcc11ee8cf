"""What kind of thing a column is, judged by its own values: a key, a memo, a measurement, a category."""

import re
from decimal import Decimal
from enum import Enum, auto
from statistics import fmean

from sqlmine.base import naming
from sqlmine.base.limits import MAX_VALUE_LENGTH
from sqlmine.base.values import ValueType, spells_moment
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.summaries import Summary
from sqlmine.engines.catalog import Keys
from sqlmine.source.measurements import looks_like_quantity
from sqlmine.source.tables import NEAR_KEY_SHARE

NEAR_KEY_ROWS = 10
"""Fewer values than this, all different, are too few to call a mostly empty column a key."""
SERIAL_DENSITY = 0.8
LARGEST_SERIAL = 10**12
TIES_MISSED = 7
"""Integers were handed out, not measured, if none repeats where chance would give this many equal pairs."""
PROSE_WORDS = 5
PROSE_LENGTH = 60
ROWS_PER_LONG_LABEL = 5
"""Wordy values are the answers to a question, not free text, if they are few or each has this many rows."""
CONTACT = re.compile(r"[^@\s]+@[^@\s]+\.\w+|https?://\S+|(\+|\(\d+\))[\d ().-]{7,}")

ISO_MOMENT = "[12][0-9]{3}[-/](0[1-9]|1[0-2])([-/][0-3][0-9]([ T][0-2][0-9]:[0-5][0-9].*)?)?"
YEAR_LAST_DATE = "[0-3][0-9][-/.][0-3][0-9][-/.][12][0-9]{3}( .*)?"


class Shape(Enum):
    """The kind of thing that a column holds."""

    EMPTY = auto()
    CONSTANT = auto()
    KEY = auto()
    MEMO = auto()
    CONTACT = auto()
    """Repeated phone numbers, e-mail addresses or URLs."""
    NOMINAL = auto()
    ORDERED = auto()


def shape_of(column: Summary, keys: Keys) -> Shape:
    """Judge a column's shape by its own values and the declared keys.

    Whether integers are amounts, labels or a row's number is for `evidence` to say.
    """
    if column.present == 0:
        return Shape.EMPTY
    if column.groups == 1:
        return Shape.CONSTANT
    if is_memo(column):
        return Shape.MEMO
    if is_near_unique(column):
        is_primary_key = keys.primary == (column.name,)
        if column.type.is_text or (is_whole(column) and is_primary_key):
            return Shape.KEY
    if column.type.is_text:
        contact_share = fmean(bool(CONTACT.fullmatch(value.text)) for value in column.values)
        if contact_share >= NEAR_KEY_SHARE:
            return Shape.CONTACT
    return Shape.ORDERED if column.type.is_ordered else Shape.NOMINAL


def is_memo(column: Summary) -> bool:
    """Whether a column holds free text."""
    if not column.type.is_text:
        return False
    if is_mostly_overlong(column):
        return True
    texts = [value.text for value in column.values if len(value.text) <= MAX_VALUE_LENGTH]
    wordy = (
        fmean(len(text.split()) for text in texts) >= PROSE_WORDS or fmean(map(len, texts)) >= PROSE_LENGTH
    )
    are_many = column.groups > max(FEWEST_GROUPS, column.present / ROWS_PER_LONG_LABEL)
    return wordy and (are_many or is_near_unique(column))


def is_mostly_overlong(column: Summary) -> bool:
    """Whether most rows have text that no rule could name. A few such count as rare values."""
    overlong_rows = sum(value.rows for value in column.values if len(value.text) > MAX_VALUE_LENGTH)
    return 2 * overlong_rows > sum(value.rows for value in column.values)


def has_overlong_value(column: Summary) -> bool:
    """Whether any listed value is too long for a rule to name."""
    return any(len(value.text) > MAX_VALUE_LENGTH for value in column.values)


def is_near_unique(column: Summary) -> bool:
    """Whether nearly every row that has a value has a different one."""
    if column.distinct is None:
        return False
    enough = column.present >= NEAR_KEY_ROWS or column.missing == 0
    return enough and column.distinct >= NEAR_KEY_SHARE * column.present


def has_many_numbers(column: Summary) -> bool:
    """Whether a column has enough different numbers to tell groups of rows apart."""
    return column.type.is_number and column.groups >= FEWEST_GROUPS


def is_whole(column: Summary) -> bool:
    """Whether a column holds whole numbers, whatever its type.

    Whole numbers turn into floats on their way through spreadsheets and data frames.
    """
    if column.type is ValueType.INTEGER:
        return True
    known = column.values or column.extent or ()
    return column.type.is_number and bool(known) and all(value.position.is_integer() for value in known)


def is_sequence(column: Summary) -> bool:
    """Whether near-unique whole numbers run with few gaps, or avoid repeats more than chance would."""
    if not (is_whole(column) and is_near_unique(column) and (span := _span(column))):
        return False
    avoids_ties = column.distinct == column.present and column.present**2 / 2 >= TIES_MISSED * span
    return avoids_ties or is_dense(column)


def has_label_name(column: Summary) -> bool:
    """Whether whole numbers are named like an identifier or a code."""
    return (naming.names_identifier(column.name) or naming.names_code(column.name)) and is_whole(column)


def numbers_rows(column: Summary) -> bool:
    """Whether whole numbers may have been handed out to the rows, one after another."""
    return is_sequence(column) or (is_near_unique(column) and has_label_name(column))


def is_time(column: Summary) -> bool:
    """Whether a column holds moments, also as integers such as 20240630 or Unix times."""
    if column.type is ValueType.INTEGER and column.extent:
        return all(spells_moment(end.text) for end in column.extent)
    return column.type.is_moment


def is_time_as_text(column: Summary) -> bool:
    """Whether a text column holds months, dates or timestamps in nearly all of its rows."""
    if not (column.type.is_text and column.values):
        return False
    pattern = f"{ISO_MOMENT}|{YEAR_LAST_DATE}"
    moments = sum(value.rows for value in column.values if re.fullmatch(pattern, value.text.strip()))
    return moments >= NEAR_KEY_SHARE * sum(value.rows for value in column.values)


def is_integer_quantity(column: Summary) -> bool:
    """Whether integers seem to be a quantity, by their name and values alone."""
    if naming.names_class(column.name) or naming.names_identifier(column.name):
        return False
    if column.is_listed:
        return looks_like_quantity(column.name, column.rows_by_value)
    return naming.names_measure(column.name) or not is_dense(column)


def is_dense(column: Summary) -> bool:
    """Whether whole numbers fill most of their range."""
    # Numbers that never repeat in a sample do not in the other rows either.
    values = column.groups * (column.expansion if column.distinct == column.present else 1)
    return 0 < SERIAL_DENSITY * _span(column) <= values


def _span(column: Summary) -> int:
    """How many whole numbers lie in the column's range; 0 if no serial number would lie there."""
    assert column.extent is not None
    least, greatest = (int(Decimal(end.text)) for end in column.extent)
    return greatest - least + 1 if least >= 0 and greatest < LARGEST_SERIAL else 0


def names_rows(column: Summary) -> bool:
    """Whether a column numbers the rows, or has a text for nearly each."""
    return is_sequence(column) or (column.type.is_text and is_near_unique(column))
