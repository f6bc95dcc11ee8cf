"""What is measured of a row's children, and the aggregate that gives it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect

AGE = "age"
"""The days from a child row's date to the cutoff. It is negative for later rows."""
IS_LATEST = "is_latest"
"""1 for the child rows of a parent's last moment up to the cutoff, and otherwise NULL."""
DECIMALS = 4


class Function(StrEnum):
    """How a measure sums up a row's child rows."""

    COUNT = "count"
    TOTAL = "total"
    MEAN = "mean"
    MIN = "min"
    MAX = "max"
    LATEST = "latest"
    """The value in the last row. Of several at that moment, the greatest."""
    DISTINCT = "distinct"
    SHARE = "share"
    MISSING = "missing"
    """The share of the rows without a value."""
    SINCE_FIRST = "since first"
    SINCE_LAST = "since last"
    SPAN = "span"
    """The days from the first row to the last."""
    TREND = "trend"
    """The count or total in a window, less that in the window before."""
    RATIO = "ratio"
    """The count in a window, over that in the window before."""
    DELAY = "delay"
    """The mean days until `known_at`."""


OF_ONE_ROW = (Function.MIN, Function.MAX, Function.LATEST)
TIMELESS = (
    *(Function.COUNT, Function.TOTAL, Function.MEAN, Function.MIN, Function.MAX),
    *(Function.DISTINCT, Function.SHARE, Function.MISSING),
)
OF_AGES = {
    Function.SINCE_FIRST: "MAX({0})",
    Function.SINCE_LAST: "MIN({0})",
    Function.SPAN: "MAX({0}) - MIN({0})",
}


@dataclass(frozen=True)
class Terms:
    """The SQL of what a measure reads from one child row."""

    amount: Callable[[tuple[str, ...]], str]
    """The product of some columns, as a decimal."""
    value: Callable[[str, ValueType], str]
    """A column as it is compared."""
    age_of: Callable[[str], str]
    """As AGE, for another date. NULL if that is not known by the cutoff."""
    has_later_rows: bool
    """Whether rows after the cutoff are read too, for a label."""


@dataclass(frozen=True)
class Measure:
    """One number about a row's child rows, such as their count or total in a window before the cutoff."""

    function: Function
    inputs: tuple[str, ...] = ()
    """The factors of an amount, or the column of a category. With none, rows are counted."""
    days: int | None = None
    offset: int = 0
    """It covers the rows whose age is at least `offset`, for so many `days` or else without end."""
    value: str | None = None
    value_type: ValueType | None = None
    """The category whose share is measured, and the type of a column whose single values are read."""
    known_at: str | None = None
    """A later date of the child, from which the inputs are known. Without inputs, it is what is measured."""
    only: str | None = None
    """A column of the child. Only the rows in which it is not NULL count."""

    @property
    def type(self) -> ValueType:
        """The type of the measured column: an integer for counts and days, and for most others a double."""
        if self.function in OF_ONE_ROW and self.value_type:
            is_whole = self.value_type in (ValueType.INTEGER, ValueType.BOOLEAN)
            return (
                ValueType.TEXT
                if self.value_type.is_text
                else ValueType.INTEGER
                if is_whole
                else ValueType.DOUBLE
            )
        counts = (Function.COUNT, Function.DISTINCT, *OF_AGES)
        is_whole = self.function in counts or (self.function is Function.TREND and not self.inputs)
        return ValueType.INTEGER if is_whole else ValueType.DOUBLE

    @property
    def reads(self) -> tuple[str, ...]:
        """The child's columns that it needs, besides its key and its date."""
        return (*self.inputs, *filter(None, [self.known_at, self.only]))

    @property
    def needs_cutoff(self) -> bool:
        """Whether it depends on how long before the cutoff each child row came."""
        return self.function not in TIMELESS or bool(self.days or self.offset or self.known_at)

    def aggregate(self, dialect: Dialect, terms: Terms) -> str:
        """The SQL aggregate that gives the measure over a parent's child rows."""
        within = partial(self._within, terms)
        match self.function:
            case Function.COUNT | Function.TOTAL:
                return self._total(terms)
            case Function.TREND:
                return f"{self._total(terms)} - {self._total(terms, earlier=1)}"
            case Function.SINCE_FIRST | Function.SINCE_LAST | Function.SPAN:
                return OF_AGES[self.function].format(within(AGE))
            case Function.MIN | Function.MAX | Function.LATEST:
                return self._of_one_row(dialect, terms)
            case Function.DISTINCT:
                return f"COUNT(DISTINCT {within(self._value(terms))})"
            case _:
                numerator, counted = self._fraction(dialect, terms)
                return f"{dialect.cast(numerator, ValueType.DOUBLE)} / NULLIF(COUNT({counted}), 0)"

    def _fraction(self, dialect: Dialect, terms: Terms) -> tuple[str, str]:
        """The aggregate that is divided, and the SQL that is not NULL in the rows by whose count it is."""
        within = partial(self._within, terms)
        match self.function:
            case Function.RATIO:
                return self._total(terms), within("1", earlier=1)
            case Function.MEAN:
                return self._total(terms), within(terms.amount(self.inputs))
            case Function.DELAY:
                delay = within(f"{AGE} - {terms.age_of(str(self.known_at))}")
                return f"SUM({delay})", delay
            case Function.MISSING:
                return f"COUNT({within('1')}) - COUNT({within(self._value(terms))})", within("1")
            case _:
                return f"COUNT({within(self._if_counted(dialect, terms))})", within("1")

    def _of_one_row(self, dialect: Dialect, terms: Terms) -> str:
        assert self.value_type is not None
        value = dialect.sortable(self._value(terms), self.value_type)
        extreme = f"{'MIN' if self.function is Function.MIN else 'MAX'}({self._within(terms, value)})"
        return dialect.cast(extreme, self.type) if self.type.is_number else dialect.text(extreme)

    def _within(self, terms: Terms, sql: str, earlier: int = 0) -> str:
        """The `sql`, but NULL outside the window, or outside one that is so many windows `earlier`."""
        start = self.offset + earlier * (self.days or 0)
        tests = [f"{AGE} >= {start}"] if start or terms.has_later_rows else []
        if self.days:
            tests.append(f"{AGE} < {start + self.days}")
        if self.known_at and self.inputs:
            tests.append(f"{terms.age_of(self.known_at)} IS NOT NULL")
        if self.only:
            tests.append(f"{terms.value(self.only, ValueType.INTEGER)} IS NOT NULL")
        if self.function is Function.LATEST:
            tests.append(f"{IS_LATEST} = 1")
        return f"CASE WHEN {' AND '.join(tests)} THEN {sql} END" if tests else sql

    def _total(self, terms: Terms, earlier: int = 0) -> str:
        if not self.inputs:
            return f"COUNT({self._within(terms, '1', earlier)})"
        return f"COALESCE(SUM({self._within(terms, terms.amount(self.inputs), earlier)}), 0)"

    def finished(self, dialect: Dialect, aggregate: str) -> str:
        """The SQL of the added column, from that of its joined `aggregate`.

        A row without children has zero as a count, total or trend, and otherwise NULL.
        """
        is_additive = self.function in (Function.COUNT, Function.TOTAL, Function.TREND, Function.DISTINCT)
        sql = f"COALESCE({aggregate}, 0)" if is_additive else aggregate
        if self.type is not ValueType.DOUBLE:
            return sql
        return dialect.rounded_decimal(sql, DECIMALS) if is_additive else dialect.rounded(sql, DECIMALS)

    def _value(self, terms: Terms) -> str:
        assert self.value_type is not None
        return terms.value(self.inputs[0], self.value_type)

    def _if_counted(self, dialect: Dialect, terms: Terms) -> str:
        """SQL that is NULL unless a child row counts towards the share."""
        if self.value is None or self.value_type is None:
            return terms.age_of(str(self.known_at))
        return f"CASE WHEN {self._value(terms)} = {dialect.literal(self.value, self.value_type)} THEN 1 END"
