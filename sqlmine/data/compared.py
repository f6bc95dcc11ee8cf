"""The rows of a comparison as arrays: each with its codes, its side, and what it adds to the metric.

A *side* is a period or an arm. The arrays hold a bounded sample of codes, and none of the features' values.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.values import ValueType
from sqlmine.columns.grouping import Grouping
from sqlmine.data.dataset import WEIGHT, Dataset
from sqlmine.data.encodings import MISSING, Encoding, RankEncoding
from sqlmine.data.grid import Grid
from sqlmine.data.subsets import GroupedSubsets, LevelTests
from sqlmine.data.sums import Target
from sqlmine.engines import Dialect
from sqlmine.source.snapshot import Field

LOG_STEPS = 2**38
LOG_RANGE = 750
"""The logarithm of any double lies within this of zero."""
ZERO, FIRST_SIZE = 1, 2
"""The codes of 0, and of the least positive number."""
CODED_DIGITS = 10


@dataclass(frozen=True)
class LogEncoding(Encoding):
    """Codes a double of any size by its sign and its logarithm, to CODED_DIGITS."""

    @property
    def largest(self) -> int:
        return FIRST_SIZE + 4 * LOG_RANGE * LOG_STEPS

    def sql(self, dialect: Dialect) -> str:
        number = self.field.sql
        size = dialect.floor(f"(LN(ABS({number})) + {LOG_RANGE}) * {dialect.double(LOG_STEPS)}")
        sign = f"CASE WHEN {number} < 0 THEN 1 ELSE 0 END"
        return (
            f"CASE WHEN {number} IS NULL THEN {MISSING} WHEN {number} = 0 THEN {ZERO}"
            f" ELSE {FIRST_SIZE} + 2 * {size} + {sign} END"
        )

    @staticmethod
    def numbers(codes: Integers) -> Floats:
        """The number that each code stands for, or NaN. A whole number is whole again."""
        size, is_negative = np.divmod(codes - FIRST_SIZE, 2)
        numbers = np.exp((size + 0.5) / LOG_STEPS - LOG_RANGE) * (1 - 2 * is_negative)
        is_whole = abs(numbers - numbers.round()) <= abs(numbers) * 10.0**-CODED_DIGITS
        return np.select([codes == MISSING, codes == ZERO, is_whole], [np.nan, 0, numbers.round()], numbers)


@dataclass(frozen=True)
class GroupEncoding(Encoding):
    """Codes a grouping that is computed from several columns, and so numbers its groups by itself."""

    @property
    def largest(self) -> int:
        return 2**62

    def sql(self, dialect: Dialect) -> str:
        return f"COALESCE({self.field.sql} + 1, {MISSING})"


def compared_codes(numbers: Sequence[str], groupings: Sequence[Grouping], rows: int) -> list[Encoding]:
    """The extra codes of `ComparedRows`. `numbers` is the SQL of its numerator to its tick, in order."""
    return [
        *(LogEncoding(Field("", ValueType.DOUBLE, sql)) for sql in numbers),
        *(
            GroupEncoding(grouping.field) if len(grouping.reads) > 1 else RankEncoding(grouping.field, rows)
            for grouping in groupings
        ),
    ]


@dataclass(frozen=True)
class ComparedRows:
    """The last axis of each array is the rows, in an order that depends only on their codes."""

    codes: Integers
    """Shape (features, rows)."""
    side: Integers
    weight: Floats
    """How many of the source's rows each stands for."""
    numerator: Floats
    denominator: Floats
    quantity: Floats
    """The units that make up the numerator. NaN throughout, if the table has none."""
    tick: Floats
    """NaN where there is none. See `Timeline`."""
    groups: Integers
    """Shape (groupings, rows). A row without a group has one of its own."""

    @classmethod
    def fetched(cls, dataset: Dataset) -> Self:
        """Fetch the rows of a dataset that has the `compared_codes`."""
        features = [dataset.code(feature).sql for feature in range(len(dataset.features))]
        extras = [dataset.extra_code(place).sql for place in range(len(dataset.encodings.extra_codes))]
        names = [*features, "class", WEIGHT.sql if dataset.encodings.weights else "1", *extras]
        matrix = dataset.engine.integers([f"SELECT {', '.join(names)} FROM {dataset.table}"], len(names))
        row_hashes = matrix @ np.random.default_rng(0).integers(2**62, size=len(names))
        columns = np.ascontiguousarray(matrix[np.argsort(row_hashes)].T)
        codes, (side, weight), numbers, groups = np.split(columns, np.cumsum([len(features), 2, 4]))
        alone = groups.max(initial=0) + 1 + np.arange(len(side))
        weights = weight * (dataset.snapshot.all_rows.rows / weight.sum())
        numerator, denominator, quantity, tick = map(LogEncoding.numbers, numbers)
        groups = np.where(groups == MISSING, alone, groups)
        return cls(codes, side, weights, numerator, denominator, quantity, tick, groups)

    def __len__(self) -> int:
        return len(self.side)

    def take(self, which: Mask) -> Self:
        """Some of the rows."""
        return replace(self, **{field.name: getattr(self, field.name)[..., which] for field in fields(self)})

    @cached_property
    def is_later(self) -> Mask:
        """Of two sides, whether each row is on the second."""
        return self.side > 0

    def by_side(self, numbers: Floats | Mask | float, group: Integers | None = None) -> Floats:
        """The sums of a number on each of two sides, in the shape (2,), or by group (groups, 2)."""
        summed = np.broadcast_to(numbers, len(self))
        if group is None:
            return np.bincount(self.side, summed, 2).astype(float)
        return np.bincount(2 * group + self.side, summed, 2 * group.max() + 2).astype(float).reshape(-1, 2)


@dataclass(frozen=True)
class GriddedRows:
    """The levels that some `ComparedRows` have on a grid, by which segments are searched and applied."""

    dataset: Dataset
    grid: Grid
    levels: dict[int, np.typing.NDArray[np.int16]]

    @classmethod
    def of(cls, dataset: Dataset, grid: Grid, rows: ComparedRows) -> Self:
        """Place the rows on the grid."""
        levels = {feature: grid[feature].levels_of(rows.codes[feature]).astype(np.int16) for feature in grid}
        return cls(dataset, grid, levels)

    def passing(self, tests: LevelTests) -> Mask:
        """Which rows meet a conjunction, which must have a test."""
        passes = [self.grid[feature].passing(levels)[self.levels[feature]] for feature, levels in tests]
        passing: Mask = np.logical_and.reduce(passes)
        return passing

    def summing(self, terms: Sequence[Floats], which: Mask) -> tuple[GroupedSubsets, Floats]:
        """Sums of 1 and of some terms over subsets of some rows, and what one step of each sum is worth.

        They are whole numbers, so they are the same in whichever order they are added.
        """
        chosen = np.array([np.ones(which.sum()), *(term[which] for term in terms)])
        steps = np.array([1, *(2.0 ** math.frexp(total / 2**50)[1] for total in abs(chosen[1:]).sum(axis=1))])
        sums = (chosen / steps[:, None]).round().astype(np.int64).T
        levels = {feature: of_rows[which] for feature, of_rows in self.levels.items()}
        each_sum, folds = np.eye(len(steps), dtype=np.int64), np.zeros(len(sums), np.int16)
        return GroupedSubsets(self.dataset, self.grid, Target(), each_sum, levels, folds, sums), steps


def numbered(keys: Integers) -> Integers:
    """Number the different keys from 0, in ascending order."""
    if keys.max(initial=0) > 8 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    places: Integers = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
    return places


def numbered_keeping_zero(keys: Integers) -> Integers:
    """Number the different keys in ascending order. Only the key 0 gets 0, even if no row has it."""
    return numbered(np.append(keys, 0))[:-1]


def crossed(group: Integers, other: Integers) -> Integers:
    """The groups of the rows that agree in both of two groupings, numbered from 0."""
    return numbered(group * (other.max() + 1) + other)
