"""The terms of an additive model over coded rows: a conjunction of tests, perhaps times a clipped number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from sqlmine.arrays import Floats
from sqlmine.dataset.bins import FAR, BinnedEncoding
from sqlmine.dataset.dataset import Dataset, Encodings
from sqlmine.dataset.encodings import MISSING, Encoding, OrderedEncoding
from sqlmine.dataset.folds import balanced_sum
from sqlmine.dataset.routes import Test, all_pass
from sqlmine.dataset.sums import Key
from sqlmine.engines import Dialect
from sqlmine.limits import MAX_AMOUNT_DIGITS
from sqlmine.values import ValueType

STEPS = 2**20
TAIL = 0.01
"""A number's usual range ends at twice the distance from its median to a tail of this share of the rows."""
KNOTS = (0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9)


@dataclass(frozen=True)
class SlopeEncoding(Encoding):
    """A feature's number in even steps over its usual range, and clipped to that."""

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
        return self.knots[-1] - self.knots[0]

    def sql(self, dialect: Dialect) -> str:
        value, low = dialect.position(self.field.sql, self.field.type), dialect.double(self.knots[0])
        steps = dialect.floor(
            f"({value} - {low}) * {dialect.double(STEPS / self.span)} + {dialect.double(1.5)}"
        )
        return (
            f"CASE WHEN {self.field.sql} IS NULL THEN {MISSING} WHEN {value} <= {low} THEN 1"
            f" WHEN {value} >= {dialect.double(self.knots[-1])} THEN {STEPS + 1} ELSE {steps} END"
        )

    def code(self, number: float | Floats) -> float | Floats:
        return (number - self.knots[0]) * (STEPS / self.span) + 1


def with_slopes(encodings: Encodings) -> Encodings:
    slopes = (
        _slope_encoding(at, one)
        for at, one in enumerate(encodings.features)
        if isinstance(one, OrderedEncoding)
    )
    return replace(encodings, extra_codes=(*encodings.extra_codes, *filter(None, slopes)))


def _slope_encoding(feature: int, encoding: OrderedEncoding) -> SlopeEncoding | None:
    """None for dates, for two values, and for numbers that doubles cannot tell apart."""
    if not encoding.field.type.is_number or (isinstance(encoding, BinnedEncoding) and encoding.origin):
        return None
    values, upto = np.array(list(encoding.maxima.values())).clip(-FAR, FAR), np.cumsum(encoding.sizes)
    found = values[np.searchsorted(upto, np.array([TAIL, *KNOTS, 1 - TAIL]) * upto[-1])]
    middle = np.median(found)
    found[[0, -1]] = max(values[0], 2 * found[0] - middle), min(values[-1], 2 * found[-1] - middle)
    if len(values) < 3 or not np.all(abs(found) < 10.0**MAX_AMOUNT_DIGITS):
        return None
    different = np.unique(found)
    if len(different) < 2 or np.ptp(found) < max(1e-9 * abs(found).max(), 10.0**-MAX_AMOUNT_DIGITS):
        return None
    # Each is rounded by the gap to its nearest neighbour, so that a skewed column keeps its small knots.
    gaps = np.minimum(np.diff(different, prepend=-np.inf), np.diff(different, append=np.inf))
    rounded = {
        float(one): round(float(one), -math.floor(math.log10(gap / 2))) + 0.0
        for one, gap in zip(different, gaps, strict=True)
    }
    return SlopeEncoding(encoding.field, feature, tuple(rounded.values()), rounded[float(middle)])


@dataclass(frozen=True)
class CodedSlope:
    """A number, clipped from `low` to `high`, less `anchor`, as a share of its usual range. 0 for NULL."""

    place: int
    """Of its `SlopeEncoding` among the extra codes."""
    low: float
    high: float
    anchor: float

    def encoding(self, dataset: Dataset) -> SlopeEncoding:
        found = dataset.encodings.extra_codes[self.place]
        assert isinstance(found, SlopeEncoding)
        return found

    def of_codes(self, dataset: Dataset, codes: Floats) -> Floats:
        low, high, anchor = map(self.encoding(dataset).code, (self.low, self.high, self.anchor))
        found: Floats = (np.clip(codes, low, high) - anchor) * (codes != MISSING) / STEPS
        return found

    def sql(self, dataset: Dataset) -> str:
        code, double = dataset.extra_code(self.place).sql, dataset.engine.dialect.double
        low, high, anchor = (
            double(float(self.encoding(dataset).code(one))) for one in (self.low, self.high, self.anchor)
        )
        clipped = f"WHEN {code} < {low} THEN {low} WHEN {code} > {high} THEN {high} ELSE {code}"
        return f"(CASE WHEN {code} = {MISSING} THEN {anchor} {clipped} END - {anchor}) / {STEPS}"


@dataclass(frozen=True, eq=False)
class AdditiveTerm:
    """0 for a row that fails a test. Otherwise the slope, or 1."""

    tests: tuple[Test, ...] = ()
    slope: CodedSlope | None = None

    @cached_property
    def key(self) -> str:
        """The same for equal terms."""
        return repr((sorted(map(repr, self.tests)), self.slope))

    def features(self, dataset: Dataset) -> list[int]:
        sloped = [self.slope.encoding(dataset).feature] if self.slope else []
        return list(dict.fromkeys([*sloped, *(route.feature for route, _ in self.tests)]))

    def sql(self, dataset: Dataset) -> str:
        value = self.slope.sql(dataset) if self.slope else "1"
        return f"CASE WHEN {all_pass(dataset, self.tests)} THEN {value} ELSE 0 END" if self.tests else value


def term_totals(dataset: Dataset, terms: Sequence[AdditiveTerm]) -> list[float]:
    """The weighted sum of each over all the coded rows."""
    [weight], cast = dataset.class_target.terms, dataset.engine.dialect.cast
    factors = [cast(key.sql, ValueType.DOUBLE) for key in weight]
    sums = (" * ".join([*factors, f"({term.sql(dataset)})"]) for term in terms)
    totals = dataset.engine.row(f"SELECT {', '.join(f'SUM({sql})' for sql in sums)} FROM {dataset.table}")
    return list(map(float, totals))


def score_sql(dataset: Dataset, terms: Sequence[AdditiveTerm], coefficients: Floats) -> str:
    double, pairs = dataset.engine.dialect.double, zip(terms, coefficients.tolist(), strict=True)
    return balanced_sum([f"{double(number)} * ({term.sql(dataset)})" for term, number in pairs])


def score_key(
    dataset: Dataset, terms: Sequence[AdditiveTerm], coefficients: Floats, step: float
) -> tuple[Key, int]:
    """The score rounded up to a multiple of `step`, and how many steps the key's 0 stands for."""
    reach, dialect = float(abs(coefficients[1:]).sum()), dataset.engine.dialect
    first, last = (
        math.floor((coefficients[0] - reach) / step) - 1,
        math.ceil((coefficients[0] + reach) / step) + 1,
    )
    score = score_sql(dataset, terms, coefficients)
    # `floor` takes no negative number, so the steps are counted down from the top.
    below = dialect.floor(f"({dialect.double(last * step)} - ({score})) / {dialect.double(step)}")
    return Key(f"{last - first} - {below}", range(last - first + 1)), first
