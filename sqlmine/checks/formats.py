"""Rare formats in a column of codes, numbers or addresses."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import TypeVar

from sqlmine.checks.conditions import Operand, any_of
from sqlmine.checks.suspicions import OddValues, shown
from sqlmine.checks.table import CheckedTable
from sqlmine.columns.summaries import Summary, Value
from sqlmine.engines.dialect import NUMBER
from sqlmine.model.checks import Fault

RARE = 0.05
"""A format with less than this share of the rows is rare."""
MOST_UNLIKE = 0.08
"""If the rare formats together have more, the column simply has many."""
MAIN = 0.7
"""The share that the commonest format must have."""
USUAL = 0.95
"""The share of a format's rows that must agree on a detail, such as a number of digits."""
FEWEST_VALUES = 20
"""Fewer values are categories, such as 18-24 and 65+, which need share no format."""
EMAIL = "^[^@ ]+@[^@ ]+[.][^@ .]+$"
RUN = re.compile(r"[0-9]+|[A-Za-z]+|.", re.DOTALL)
DIGITS, LETTERS = "9", "a"
SHORTEST_CODE = 3
"""Shorter runs of digits are counts or parts of dates, whose length varies."""

Detail = TypeVar("Detail", int, str)
Shape = tuple[str, ...]
"""A text's runs of digits and of letters, each as one sign, and its other characters as they are."""


def rare_formats(table: CheckedTable, column: Summary, values: Sequence[Value]) -> OddValues | None:
    """Find the values that do not look like the others. `values` are without those that are odd anyway."""
    pattern = _usual_pattern(values) if len(values) >= FEWEST_VALUES else None
    if pattern is None:
        return None
    alike = [value for value in values if re.search(pattern, value.text)]
    impossible = [value.text for value in alike if _is_impossible_date(value.text)]
    if _rows(alike) < (1 - MOST_UNLIKE) * _rows(values):
        return None
    if len(impossible) > RARE * len(alike):  # then they are codes
        impossible = []

    def is_unlike(cell: Operand) -> str:
        if not cell.dialect.has_regular_expressions:
            return cell.among(value.text for value in table.values(column, is_unlike))
        tests = [f"NOT ({cell.dialect.matches(cell.text, pattern)})"]
        return any_of([*tests, cell.among(impossible)] if impossible else tests)

    usual = shown(next(value.text for value in alike if value.text not in impossible), column.type)
    return OddValues(Fault.FORMAT, f"{column.name} in a rare format, where most are like {usual}", is_unlike)


def _is_impossible_date(text: str) -> bool:
    if not re.match(r"\d{4}-\d\d-\d\d", text):
        return False
    try:
        date.fromisoformat(text[:10])
    except ValueError:
        return True
    return False


def _usual_pattern(values: Sequence[Value]) -> str | None:
    """A regular expression for the usual formats, if the column has any."""
    rows = _rows(values)
    for pattern in (EMAIL, NUMBER):
        matching = [value for value in values if re.search(pattern, value.text)]
        is_code = pattern == NUMBER and all(value.text.isdigit() for value in matching)
        if _rows(matching) >= (1 - RARE) * rows and not is_code:
            return pattern
    by_shape = defaultdict(list)
    for value in values:
        by_shape[_shape(value.text)].append(value)
    usual = sorted(
        (shape for shape, alike in by_shape.items() if _rows(alike) >= RARE * rows),
        key=lambda shape: -_rows(by_shape[shape]),
    )
    if not usual or _rows(main := by_shape[usual[0]]) < MAIN * rows or len(main) < FEWEST_VALUES:
        return None
    if DIGITS not in usual[0]:
        length = _agreed((len(value.text) if value.text.isupper() else 0, value.rows) for value in main)
        return f"^[A-Z]{{{length}}}$" if length and usual == [(LETTERS,)] else None
    return f"^({'|'.join(_pattern(shape, by_shape[shape]) for shape in usual)})$"


def _shape(text: str) -> Shape:
    return tuple(re.sub("[0-9]+", DIGITS, re.sub("[A-Za-z]+", LETTERS, text)))


def _pattern(shape: Shape, values: Sequence[Value]) -> str:
    """A regular expression for a shape, with the details on which nearly all its values agree."""
    runs = zip(*(RUN.findall(value.text) for value in values), strict=True)
    rows = [value.rows for value in values]
    parts = []
    for place, (sign, texts) in enumerate(zip(shape, runs, strict=True)):
        if sign == DIGITS:
            length = _agreed(zip(map(len, texts), rows, strict=True))
            parts.append(f"[0-9]{{{length}}}" if length and length >= SHORTEST_CODE else "[0-9]+")
        elif sign == LETTERS:
            # A word after a number is its unit. Letters before one are a category.
            word = _agreed(zip(texts, rows, strict=True)) if DIGITS in shape[:place] else None
            parts.append(word or "[A-Za-z]+")
        else:
            parts.append(f"\\{sign}" if sign in "\\^[]" else f"[{sign}]" if sign in ".$*+?(){}|" else sign)
    return "".join(parts)


def _agreed(counted: Iterable[tuple[Detail, int]]) -> Detail | None:
    """Of some details with their rows, the one that nearly all the rows have, if there is one."""
    rows: Counter[Detail] = Counter()
    for detail, count in counted:
        rows[detail] += count
    [(detail, most)] = rows.most_common(1)
    return detail if most >= USUAL * rows.total() else None


def _rows(values: Iterable[Value]) -> int:
    return sum(value.rows for value in values)
