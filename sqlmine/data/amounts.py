"""Amounts as integers, so that their sums are exact in any order and on any engine."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from sqlmine.base.arrays import Floats, Integers
from sqlmine.base.values import ValueType
from sqlmine.columns.amounts import Range, Spread
from sqlmine.columns.roles import ColumnRoles
from sqlmine.data.dataset import Dataset, Encodings
from sqlmine.data.encodings import Encoding
from sqlmine.data.sums import Key, Target
from sqlmine.data.weights import integer_weights
from sqlmine.engines import Dialect
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.source.snapshot import Field

MOST_STEPS = 2**20
LARGEST_SUM = 2**61
HEAVIEST = 2**12
"""The largest integer weight, which has less room when it multiplies an amount's square."""
LEVELS = 2**13
FINE_STEPS = 2**48
WHOLE_CODE = 2
"""Among the extra codes, the place of the one that `with_whole_amounts` adds."""


@dataclass(frozen=True)
class LinearEncoding(Encoding):
    """Codes a field of doubles in even steps from `low` to `high`, at which values are cut off."""

    low: float
    high: float
    count: int

    @classmethod
    def of(cls, field: Field, within: Range, weight: float) -> Self:
        """Divide a range into as many steps as let the squares of the codes be summed.

        `weight` is the total integer weight of the rows.
        """
        count = 0
        if within.low < within.high:
            count = min(math.isqrt(int(LARGEST_SUM / weight)), MOST_STEPS)
        return cls(field, *within, count)

    @property
    def largest(self) -> int:
        return self.count

    @property
    def step(self) -> float:
        """The distance between the amounts of two neighbouring codes."""
        return (self.high - self.low) / (self.count or 1)

    def sql(self, dialect: Dialect) -> str:
        amount = self.field.sql
        low = dialect.double(self.low)
        high = dialect.double(self.high)
        steps = dialect.floor(f"{self.steps_sql(dialect, amount)} + {dialect.double(0.5)}")
        return (
            f"CASE WHEN {amount} <= {low} THEN 0 WHEN {amount} >= {high} THEN {self.count} ELSE {steps} END"
        )

    def steps_sql(self, dialect: Dialect, value: str) -> str:
        """SQL for how many steps a value lies above `low`, neither rounded nor cut off."""
        return f"({value} - {dialect.double(self.low)}) / {dialect.double(self.step or 1)}"


@dataclass(frozen=True)
class FineEncoding(LinearEncoding):
    """A linear code with so many steps that a range out to extreme amounts tells the usual ones apart.

    The squares of its codes cannot be summed as integers.
    """

    sets_folds: ClassVar[bool] = False


@dataclass(frozen=True)
class LevelEncoding(Encoding):
    """Codes amounts by narrow ranges, which widen away from the median, so that none need be cut off."""

    spread: Spread

    @property
    def largest(self) -> int:
        return LEVELS

    def sql(self, dialect: Dialect) -> str:
        spread = self.spread
        double = dialect.double
        below, above = (
            math.log1p(abs(end - spread.median) / spread.scale) for end in (spread.least, spread.greatest)
        )
        distance = f"({self.field.sql} - {double(spread.median)})"
        place = f"SIGN({distance}) * LN(1 + ABS({distance}) / {double(spread.scale)}) + {double(below)}"
        return dialect.floor(f"({place}) * {double(LEVELS / (below + above))} + {double(0.5)}")


def with_amounts(roles: ColumnRoles, encodings: Encodings, spread: Spread) -> Encodings:
    """Add the two codes of a target that is an amount: one to search by, and one to measure errors by."""
    profile = roles.profile
    snapshot = profile.snapshot
    assert snapshot.target is not None
    position = snapshot.engine.dialect.position(snapshot.target.sql, snapshot.target.type)
    field = Field(snapshot.target.name, ValueType.DOUBLE, position)
    if profile.weighting:
        encodings = replace(encodings, weights=integer_weights(snapshot, profile.weighting, HEAVIEST))
    damped = LinearEncoding.of(
        replace(field, sql=spread.damped_sql(snapshot.engine.dialect, position)),
        Range(*spread.damped(np.array(spread.shared)).tolist()),
        encodings.most_weight(snapshot.rows, roles.evidence.related.main),
    )
    return replace(encodings, extra_codes=(damped, LevelEncoding(field, spread)))


def amount_spread(encodings: Encodings) -> Spread:
    """Where the values lie of a target that was coded `with_amounts`."""
    levels = encodings.extra_codes[1]
    assert isinstance(levels, LevelEncoding)
    return levels.spread


def with_whole_amounts(encodings: Encodings) -> Encodings:
    """Add a third code to those of `with_amounts`: the amount as it counts in a prediction."""
    _, levels = encodings.extra_codes
    whole = FineEncoding(levels.field, *amount_spread(encodings).trusted, FINE_STEPS)
    return replace(encodings, extra_codes=(*encodings.extra_codes, whole))


def amount_sums(dataset: Dataset) -> Target:
    """What is summed in a dataset that was coded `with_amounts`: the weight, the amount and its square."""
    [weight] = dataset.class_target.terms
    amount = dataset.extra_code(0)
    return Target(terms=(weight, (*weight, amount), (*weight, amount, amount)), unit=dataset.unit)


def zero_code(dataset: Dataset) -> float | None:
    """Where zero lies among the codes that `amount_sums` adds up; None unless it is between their ends."""
    linear = dataset.encodings.extra_codes[0]
    assert isinstance(linear, LinearEncoding)
    return -linear.low / linear.step if linear.low < 0 < linear.high else None


@dataclass(frozen=True)
class AmountTarget:
    """The amount of a dataset that was coded `with_amounts`."""

    target: Target
    """The weight, and the weighted sums of the linear code and of its square."""
    linear: LinearEncoding
    """The encoding of the damped amount, which is the evidence."""
    level: Key
    spread: Spread
    rows: Integers
    """Shape (levels,): how many rows each level has."""
    values: Floats
    """Shape (levels, 3): the least, the mean and the greatest amount of each level."""
    weights: Floats
    """Shape (levels,): the weight of each level, in rows."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Build the target of a dataset, and count the rows and the amounts of each level."""
        snapshot = dataset.snapshot
        linear, levels, *_ = dataset.encodings.extra_codes
        assert isinstance(linear, LinearEncoding)
        assert isinstance(levels, LevelEncoding)
        assert snapshot.target is not None
        columns = {"v": levels.field.sql, "code": levels.sql(snapshot.engine.dialect)}
        steps = Steps()
        coded = steps.add("coded", *select_lines(columns, snapshot.over(snapshot.target)))
        counted = snapshot.engine.rows(
            steps.query("SELECT code, COUNT(*), MIN(v), AVG(v), MAX(v)", f"FROM {coded}", "GROUP BY code")
        )
        by_level = np.zeros((LEVELS + 1, 4))
        by_level[[code for code, *_ in counted]] = [figures for _, *figures in counted]
        rows, least, mean, greatest = by_level.T
        # A mean of doubles depends on their order in its last digits.
        width = greatest - least
        mean[:] = least + width * np.round((mean - least) / np.where(width > 0, width, 1), 4)

        [weight] = dataset.class_target.terms
        level = dataset.extra_code(1)
        target = amount_sums(dataset)
        weights = rows
        if weight:
            sums = dataset.sums([level], target=Target(terms=(weight,)))
            weights = np.bincount(sums.keys[:, 0], sums.values[:, 0] * dataset.unit, LEVELS + 1).astype(float)
        return cls(target, linear, level, levels.spread, rows.astype(np.int64), by_level[:, 1:], weights)

    def excess(self, amounts: Floats) -> Floats:
        """What damping takes from each amount, and a prediction must give back. 0 in the usual range."""
        excess: Floats = np.clip(amounts, *self.spread.trusted) - self.spread.damped(amounts)
        return excess
