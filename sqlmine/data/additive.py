"""The terms of an additive model over coded rows: a conjunction of tests, perhaps times a clipped number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.limits import MAX_AMOUNT_DIGITS
from sqlmine.base.values import ValueType
from sqlmine.data.bins import FAR, BinnedEncoding
from sqlmine.data.dataset import Dataset, Encodings
from sqlmine.data.encodings import MISSING, Encoding, OrderedEncoding
from sqlmine.data.folds import balanced_sum
from sqlmine.data.routes import Test, all_pass
from sqlmine.data.sums import Key
from sqlmine.engines import Dialect

STEPS = 2**20
TAIL = 0.01
"""A number's usual range ends at twice the distance from its median to a tail of this share of the rows."""
KNOTS = (0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9)


@dataclass(frozen=True)
class SlopeEncoding(Encoding):
    """Codes a feature's number in even steps over its usual range, and clips it to that."""

    sets_folds: ClassVar[bool] = False  # so that a scorecard has the folds of a tree
    feature: int
    knots: tuple[float, ...]
    """Round numbers near some quantiles, ascending. The first and the last end the range."""
    median: float

    @property
    def largest(self) -> int:
        return STEPS + 1

    @property
    def span(self) -> float:
        """The width of the usual range."""
        return self.knots[-1] - self.knots[0]

    def sql(self, dialect: Dialect) -> str:
        position = dialect.position(self.field.sql, self.field.type)
        low = dialect.double(self.knots[0])
        high = dialect.double(self.knots[-1])
        steps = dialect.floor(
            f"({position} - {low}) * {dialect.double(STEPS / self.span)} + {dialect.double(1.5)}"
        )
        return (
            f"CASE WHEN {self.field.sql} IS NULL THEN {MISSING} WHEN {position} <= {low} THEN 1"
            f" WHEN {position} >= {high} THEN {STEPS + 1} ELSE {steps} END"
        )

    def code(self, number: float | Floats) -> float | Floats:
        """Where a number lies on the scale of the codes, neither rounded nor clipped."""
        return (number - self.knots[0]) * (STEPS / self.span) + 1


def with_slopes(encodings: Encodings) -> Encodings:
    """Add an extra code for each ordered feature that can have a slope."""
    slopes = (
        _slope_encoding(feature, encoding)
        for feature, encoding in enumerate(encodings.features)
        if isinstance(encoding, OrderedEncoding)
    )
    return replace(encodings, extra_codes=(*encodings.extra_codes, *filter(None, slopes)))


def _slope_encoding(feature: int, encoding: OrderedEncoding) -> SlopeEncoding | None:
    """Choose the knots. None for dates, for two values, and for numbers that doubles cannot tell apart."""
    if not encoding.field.type.is_number or (isinstance(encoding, BinnedEncoding) and encoding.origin):
        return None
    maxima = np.array(list(encoding.maxima.values())).clip(-FAR, FAR)
    running_rows = np.cumsum(encoding.sizes)
    shares = np.array([TAIL, *KNOTS, 1 - TAIL])
    knots = maxima[np.searchsorted(running_rows, shares * running_rows[-1])]
    median = np.median(knots)
    knots[0] = max(maxima[0], 2 * knots[0] - median)
    knots[-1] = min(maxima[-1], 2 * knots[-1] - median)
    if len(maxima) < 3 or not np.all(abs(knots) < 10.0**MAX_AMOUNT_DIGITS):
        return None
    distinct = np.unique(knots)
    least_span = max(1e-9 * abs(knots).max(), 10.0**-MAX_AMOUNT_DIGITS)
    if len(distinct) < 2 or np.ptp(knots) < least_span:
        return None
    # Each is rounded by the gap to its nearest neighbour, so that a skewed column keeps its small knots.
    gaps = np.minimum(np.diff(distinct, prepend=-np.inf), np.diff(distinct, append=np.inf))
    rounded = {}
    for knot, gap in zip(distinct.tolist(), gaps, strict=True):
        decimals = -math.floor(math.log10(gap / 2))
        rounded[knot] = round(knot, decimals) + 0.0  # adding zero turns -0.0 into 0.0
    return SlopeEncoding(encoding.field, feature, tuple(rounded.values()), rounded[float(median)])


@dataclass(frozen=True)
class CodedSlope:
    """A number, clipped from `low` to `high`, less `anchor`, as a share of its usual range. 0 for NULL."""

    place: int
    """The place of its `SlopeEncoding` among the extra codes."""
    low: float
    high: float
    anchor: float

    def encoding(self, dataset: Dataset) -> SlopeEncoding:
        """The extra code of the dataset that holds the number."""
        encoding = dataset.encodings.extra_codes[self.place]
        assert isinstance(encoding, SlopeEncoding)
        return encoding

    def of_codes(self, dataset: Dataset, codes: Floats) -> Floats:
        """The slope's value for each of the given codes of its encoding."""
        low, high, anchor = map(self.encoding(dataset).code, (self.low, self.high, self.anchor))
        shares: Floats = (np.clip(codes, low, high) - anchor) * (codes != MISSING) / STEPS
        return shares

    def sql(self, dataset: Dataset) -> str:
        """SQL for the slope's value in a coded row."""
        code = dataset.extra_code(self.place).sql
        encoding = self.encoding(dataset)
        double = dataset.engine.dialect.double
        low, high, anchor = (
            double(float(encoding.code(number))) for number in (self.low, self.high, self.anchor)
        )
        clipped = f"WHEN {code} < {low} THEN {low} WHEN {code} > {high} THEN {high} ELSE {code}"
        return f"(CASE WHEN {code} = {MISSING} THEN {anchor} {clipped} END - {anchor}) / {STEPS}"


@dataclass(frozen=True, eq=False)
class AdditiveTerm:
    """A term of an additive model: 0 for a row that fails a test, and otherwise the slope, or 1."""

    tests: tuple[Test, ...] = ()
    slope: CodedSlope | None = None

    @cached_property
    def key(self) -> str:
        """A text that is the same for equal terms, whatever the order of their tests."""
        return repr((sorted(map(repr, self.tests)), self.slope))

    def features(self, dataset: Dataset) -> list[int]:
        """The features that the term reads, each once, and that of its slope first."""
        sloped = [self.slope.encoding(dataset).feature] if self.slope else []
        return list(dict.fromkeys([*sloped, *(route.feature for route, _ in self.tests)]))

    def sql(self, dataset: Dataset) -> str:
        """SQL for the term's value in a coded row."""
        if_passed = self.slope.sql(dataset) if self.slope else "1"
        if not self.tests:
            return if_passed
        return f"CASE WHEN {all_pass(dataset, self.tests)} THEN {if_passed} ELSE 0 END"


def term_totals(dataset: Dataset, terms: Sequence[AdditiveTerm]) -> list[float]:
    """The weighted sum of each term over all the coded rows."""
    [weight] = dataset.class_target.terms
    factors = [dataset.engine.dialect.cast(key.sql, ValueType.DOUBLE) for key in weight]
    products = (" * ".join([*factors, f"({term.sql(dataset)})"]) for term in terms)
    sums = ", ".join(f"SUM({product})" for product in products)
    totals = dataset.engine.row(f"SELECT {sums} FROM {dataset.table}")
    return list(map(float, totals))


def score_sql(dataset: Dataset, terms: Sequence[AdditiveTerm], coefficients: Floats) -> str:
    """SQL for a coded row's score: the sum of the terms, each times its coefficient."""
    double = dataset.engine.dialect.double
    pairs = zip(terms, coefficients.tolist(), strict=True)
    return balanced_sum([f"{double(coefficient)} * ({term.sql(dataset)})" for term, coefficient in pairs])


def score_key(
    dataset: Dataset, terms: Sequence[AdditiveTerm], coefficients: Floats, step: float
) -> tuple[Key, int]:
    """A key for the score rounded up to a multiple of `step`, and how many steps the key's 0 stands for."""
    dialect = dataset.engine.dialect
    intercept = coefficients[0]
    reach = float(abs(coefficients[1:]).sum())
    first = math.floor((intercept - reach) / step) - 1
    last = math.ceil((intercept + reach) / step) + 1
    score = score_sql(dataset, terms, coefficients)
    # `floor` takes no negative number, so the steps are counted down from the top.
    below = dialect.floor(f"({dialect.double(last * step)} - ({score})) / {dialect.double(step)}")
    return Key(f"{last - first} - {below}", range(last - first + 1)), first
