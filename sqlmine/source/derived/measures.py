"""What is measured of a row's children, and the aggregate that gives it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect

AGE = "age"
"""The days from a child row's date to the cutoff. It is negative for later rows."""
DECIMALS = 4


class Function(StrEnum):
    """How a measure sums up a row's child rows."""

    COUNT = "count"
    TOTAL = "total"
    MEAN = "mean"
    DISTINCT = "distinct"
    SHARE = "share"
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


TIMELESS = (Function.COUNT, Function.TOTAL, Function.MEAN, Function.DISTINCT, Function.SHARE)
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
    category: Callable[[str, ValueType], str]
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
    """The category whose share is measured, and the type of any category's column."""
    known_at: str | None = None
    """A later date of the child, from which the inputs are known. Without inputs, it is what is measured."""

    @property
    def type(self) -> ValueType:
        """The type of the measured column: an integer for counts and days, and otherwise a double."""
        counts = (Function.COUNT, Function.DISTINCT, *OF_AGES)
        is_whole = self.function in counts or (self.function is Function.TREND and not self.inputs)
        return ValueType.INTEGER if is_whole else ValueType.DOUBLE

    @property
    def reads(self) -> tuple[str, ...]:
        """The child's columns that it needs, besides its key and its date."""
        return (*self.inputs, *filter(None, [self.known_at]))

    @property
    def needs_cutoff(self) -> bool:
        """Whether it depends on how long before the cutoff each child row came."""
        return self.function not in TIMELESS or bool(self.days or self.offset or self.known_at)

    def aggregate(self, dialect: Dialect, terms: Terms) -> str:
        """The SQL aggregate that gives the measure over a parent's child rows."""
        within = partial(self._within, terms)

        def over(numerator: str, counted: str) -> str:
            return f"{dialect.cast(numerator, ValueType.DOUBLE)} / NULLIF(COUNT({counted}), 0)"

        match self.function:
            case Function.COUNT | Function.TOTAL:
                return self._total(terms)
            case Function.TREND:
                return f"{self._total(terms)} - {self._total(terms, earlier=1)}"
            case Function.RATIO:
                return over(self._total(terms), within("1", earlier=1))
            case Function.MEAN:
                return over(self._total(terms), within(terms.amount(self.inputs)))
            case Function.SINCE_FIRST | Function.SINCE_LAST | Function.SPAN:
                return OF_AGES[self.function].format(within(AGE))
            case Function.DISTINCT:
                return f"COUNT(DISTINCT {within(self._category(terms))})"
            case Function.DELAY:
                delay = within(f"{AGE} - {terms.age_of(str(self.known_at))}")
                return over(f"SUM({delay})", delay)
            case Function.SHARE:
                return over(f"COUNT({within(self._if_counted(dialect, terms))})", within("1"))

    def _within(self, terms: Terms, sql: str, earlier: int = 0) -> str:
        """The `sql`, but NULL outside the window, or outside one that is so many windows `earlier`."""
        start = self.offset + earlier * (self.days or 0)
        tests = [f"{AGE} >= {start}"] if start or terms.has_later_rows else []
        if self.days:
            tests.append(f"{AGE} < {start + self.days}")
        if self.known_at and self.inputs:
            tests.append(f"{terms.age_of(self.known_at)} IS NOT NULL")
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
        if self.type is ValueType.INTEGER:
            return sql
        return dialect.rounded_decimal(sql, DECIMALS) if is_additive else dialect.rounded(sql, DECIMALS)

    def _category(self, terms: Terms) -> str:
        assert self.value_type is not None
        return terms.category(self.inputs[0], self.value_type)

    def _if_counted(self, dialect: Dialect, terms: Terms) -> str:
        """SQL that is NULL unless a child row counts towards the share."""
        if self.value is None or self.value_type is None:
            return terms.age_of(str(self.known_at))
        return (
            f"CASE WHEN {self._category(terms)} = {dialect.literal(self.value, self.value_type)} THEN 1 END"
        )
