"""How a column's values become small integers. Codes never depend on the target, so all folds share them.

A binned column also has *fine codes*: its code times `steps`, plus the value's place within the bin. In any
other column `steps` is 1, and the fine code is the code.
"""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

from sqlmine.base.limits import MAX_VALUE_LENGTH
from sqlmine.base.values import ValueType
from sqlmine.columns.mixed import Meaning, Mixed, among_terms
from sqlmine.columns.shapes import has_overlong_value
from sqlmine.columns.summaries import Summary, Value, ascending_values, common_values
from sqlmine.engines import Dialect
from sqlmine.source.snapshot import Field, Snapshot

MISSING = 0
"""The code of NULL in every column."""
NOMINAL_VALUES = 255
"""Up to this many values are coded by a list in the SQL, and more by their ranks."""
RANKED_VALUES = 20_000
"""Of a column with more values than this, only the NOMINAL_VALUES commonest have codes of their own."""
CODE_BITS = 36


@dataclass(frozen=True)
class Encoding(ABC):
    """How the values of one field become codes."""

    field: Field
    sets_folds: ClassVar[bool] = True
    """Whether its codes enter the hash that deals a row into its fold."""

    @property
    @abstractmethod
    def largest(self) -> int:
        """The highest code that a row may have."""

    @property
    def width(self) -> int:
        """How many codes there may be."""
        return self.largest + 1

    @property
    def last_unordered(self) -> int:
        """The last of the codes that stand for NULL, categories or terms, and so have no order."""
        return MISSING

    @property
    def steps(self) -> int:
        """Into how many fine codes a code divides."""
        return 1

    @property
    def is_ranked(self) -> bool:
        """Whether a value's code is its rank, which `build_dataset` then takes in place of `sql`."""
        return False

    @abstractmethod
    def sql(self, dialect: Dialect) -> str:
        """SQL for the fine code of a row of the snapshot."""


@dataclass(frozen=True)
class NominalEncoding(Encoding):
    """Codes categories: the listed values have the codes from 1, and all others share the next."""

    values: Sequence[str]
    is_complete: bool = True
    """Whether the table has no other values."""
    is_sorted: bool = False
    """Whether they are all the values, in the engine's order."""

    @property
    def largest(self) -> int:
        return self.rare

    @property
    def last_unordered(self) -> int:
        return self.rare

    @property
    def rare(self) -> int:
        """The code that the values which are not listed share."""
        return len(self.values) + 1

    @property
    def is_ranked(self) -> bool:
        return self.is_sorted

    def sql(self, dialect: Dialect) -> str:
        index = dialect.index_in(self.field.sql, self.values, self.field.type) if self.values else "NULL"
        return f"COALESCE({index}, CASE WHEN {self.field.sql} IS NULL THEN {MISSING} ELSE {self.rare} END)"


@dataclass(frozen=True)
class OffScaleEncoding(NominalEncoding):
    """A second feature of a mixed column, for answers such as "don't know". All else shares one code."""

    def sql(self, dialect: Dialect) -> str:
        text = dialect.exact_text(self.field.sql)
        return f"COALESCE({dialect.index_in(text, self.values, ValueType.TEXT)}, {self.rare})"


@dataclass(frozen=True)
class OrderedEncoding(Encoding):
    """An encoding whose codes rise with the values."""

    @property
    @abstractmethod
    def maxima(self) -> Mapping[int, float]:
        """For each code that occurs, ascending, the position of its greatest value."""

    @property
    @abstractmethod
    def sizes(self) -> Sequence[int]:
        """How many rows have each code that occurs, in ascending order of the codes."""

    @abstractmethod
    def cut_at(self, position: float) -> int:
        """The fine code up to which lie the values that do not exceed a position."""

    def middle(self, code: int) -> float:
        """The position midway between the least and the greatest value that have a code."""
        return self.maxima[code]


@dataclass(frozen=True)
class ExactEncoding(OrderedEncoding):
    """Gives every value of an ordered column a code of its own."""

    values: Sequence[Value]

    @cached_property
    def step(self) -> float | None:
        """A distance in whose multiples all values differ, so that arithmetic can stand in for a lookup."""
        positions = [value.position for value in self.values]
        gap = min((after - before for before, after in pairwise(positions)), default=1.0)
        span = positions[-1] - positions[0]
        codes_fit = gap > 0 and span / gap < 2 ** (CODE_BITS - 1)
        return gap if codes_fit and self._separates(gap) else None

    @cached_property
    def codes(self) -> list[int]:
        """The code of each value, ascending. With a `step`, there may be gaps between them."""
        return self._stepped(self.step) if self.step else list(range(1, len(self.values) + 1))

    @property
    def largest(self) -> int:
        return self.codes[-1]

    @property
    def width(self) -> int:
        return len(self.values) + 1

    def sql(self, dialect: Dialect) -> str:
        if self.step is None:
            code = dialect.index_in(self.field.sql, [value.text for value in self.values], self.field.type)
        else:
            position = dialect.position(self.field.sql, self.field.type)
            origin = dialect.double(self.values[0].position)
            step = dialect.double(self.step)
            code = dialect.floor(f"({position} - {origin}) / {step} + {dialect.double(1.5)}")
        return f"COALESCE({code}, {MISSING})"

    @cached_property
    def maxima(self) -> Mapping[int, float]:
        return {code: value.position for code, value in zip(self.codes, self.values, strict=True)}

    @property
    def sizes(self) -> Sequence[int]:
        return [value.rows for value in self.values]

    def cut_at(self, position: float) -> int:
        values_upto = bisect_right(self.values, position, key=lambda value: value.position)
        return self.codes[values_upto - 1] if values_upto else MISSING

    def value(self, code: int) -> Value:
        """The greatest value whose code does not exceed the given one."""
        return self.values[bisect_right(self.codes, code) - 1]

    def value_after(self, code: int) -> Value | None:
        """The least value whose code exceeds the given one, if there is any."""
        place = bisect_right(self.codes, code)
        return self.values[place] if place < len(self.values) else None

    def between(self, low: int, high: int) -> int:
        """The code of the largest value that does not exceed the midpoint of two others: C4.5's threshold."""
        first = bisect_right(self.codes, low) - 1
        last = bisect_right(self.codes, high) - 1
        start, end = self.values[first].position, self.values[last].position
        if not math.isfinite(end - start):
            return low
        # Decimal fractions that lie on the midpoint can come out a hair above it.
        midpoint = start + (end - start) * (0.5 + 1e-9)
        place = bisect_right(self.values, midpoint, first + 1, last, key=lambda value: value.position)
        return self.codes[place - 1]

    def _stepped(self, step: float) -> list[int]:
        return [math.floor((value.position - self.values[0].position) / step + 1.5) for value in self.values]

    def _separates(self, step: float) -> bool:
        return len(set(self._stepped(step))) == len(self.values)


def nominal_encodings(snapshot: Snapshot, columns: Sequence[Summary]) -> dict[str, NominalEncoding]:
    """Encode columns of categories, by name.

    Where it can be done every value gets a code, so that no fold learns from another which are common.
    """
    unlisted = [column.field for column in columns if not column.values]
    common = common_values(snapshot, unlisted, NOMINAL_VALUES + 1)
    encodings = {
        column.name: _commonest(column.field, common.get(column.field, column.values)) for column in columns
    }
    for column in columns:
        if not encodings[column.name].is_complete and column.groups <= RANKED_VALUES:
            values = [value.text for value in ascending_values(snapshot, column.field)]
            if max(map(len, values)) <= MAX_VALUE_LENGTH:
                encodings[column.name] = NominalEncoding(column.field, values, is_sorted=True)
    return encodings


def class_encoding(target: Summary) -> NominalEncoding:
    """Encode a target, with a code for each of its classes."""
    return NominalEncoding(target.field, [value.text for value in target.values])


def _commonest(field: Field, values: Sequence[Value]) -> NominalEncoding:
    """Give codes to the commonest values that are short enough to name, in the order in which they come."""
    nameable = (value for value in values if len(value.text) <= MAX_VALUE_LENGTH)
    kept = set(sorted(nameable, key=lambda value: -value.rows)[:NOMINAL_VALUES])
    texts = [value.text for value in values if value in kept]
    return NominalEncoding(field, texts, is_complete=len(kept) == len(values))


@dataclass(frozen=True)
class RankEncoding(Encoding):
    """Gives every value a code of its own however many they are, at the price of sorting the table."""

    rows: int
    spread: int = 1
    """Above 1, the codes are those of `Dialect.distinct_code`: neither dense nor the same on every engine."""

    @property
    def largest(self) -> int:
        return self.rows * self.spread

    @property
    def is_ranked(self) -> bool:
        return self.spread == 1

    def sql(self, dialect: Dialect) -> str:
        return unless_null(self.field, dialect.distinct_code([(self.field.sql, self.field.type)]))


def unless_null(field: Field, code: str) -> str:
    """SQL that is `code` where the field has a value, and MISSING where it is NULL."""
    return f"CASE WHEN {field.sql} IS NULL THEN {MISSING} ELSE {code} END"


def raw_encoding(column: Summary, spread: int = 1) -> Encoding:
    """An encoding under which two rows agree just if their values do."""
    if column.is_listed and column.values and not has_overlong_value(column):
        if len(column.values) <= NOMINAL_VALUES:
            return _commonest(column.field, column.values)
        exact = ExactEncoding(column.field, column.values)
        if column.type.is_number and exact.step:
            return exact
    return RankEncoding(column.field, column.present, spread)


@dataclass(frozen=True)
class MixedEncoding(Encoding):
    """Codes a column of words, which may also have numbers.

    Terms have the codes from 1, since each fold places them anew. The numbers' codes follow on.
    """

    column: Mixed
    numbers: OrderedEncoding | None

    @cached_property
    def seen(self) -> Sequence[Meaning]:
        """The meanings of the terms that some row has, in the order of their codes."""
        return [meaning for meaning in self.column.terms if meaning.term.rows]

    @property
    def last_unordered(self) -> int:
        return len(self.seen)

    @property
    def largest(self) -> int:
        return self.last_unordered + (self.numbers.largest if self.numbers else 0)

    @property
    def width(self) -> int:
        return self.last_unordered + (self.numbers.width if self.numbers else 1)

    @property
    def steps(self) -> int:
        return self.numbers.steps if self.numbers else 1

    @property
    def offset(self) -> int:
        """What is added to a number's fine code in `numbers` to give its fine code here."""
        return self.last_unordered * self.steps

    def cut_at(self, number: float) -> int:
        """The fine code up to which lie the numbers that do not exceed the given one."""
        return self.offset + (self.numbers.cut_at(number) if self.numbers else 0)

    def sql(self, dialect: Dialect) -> str:
        arms = []
        if self.numbers:
            number = f"{self.offset} + {self.numbers.sql(dialect)}"
            arms.append(f"WHEN {self.numbers.field.sql} IS NOT NULL THEN {number}")
        for code, meaning in enumerate(self.seen, 1):
            [test] = among_terms(dialect, self.field.sql, [meaning.term])
            arms.append(f"WHEN {test} THEN {code * self.steps}")
        return f"CASE {' '.join(arms)} ELSE {MISSING} END"
