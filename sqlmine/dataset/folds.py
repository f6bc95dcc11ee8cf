"""Assigning rows to folds and drawing samples, and which folds a model is trained and tested on.

Both come from seeded arithmetic on the codes, so they are the same on every engine and in any row order.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from sqlmine.dataset.sums import CONSTANT, Key, Rows
from sqlmine.engines import Dialect
from sqlmine.source.snapshot import Field
from sqlmine.values import ValueType

ROWS_PER_BUCKET = 100_000
"""Rows are dealt out within buckets of about this size, so that no engine sorts a whole large table."""
STEPS = 2**30
PRIME = 2**31 - 1
CODE_MODULUS = 2**20 - 3


@dataclass(frozen=True)
class FoldAssignment:
    count: int
    seed: int = 0
    group: Field | None = None
    """Rows that agree on this field share a fold."""
    column: Field | None = None
    """The field whose values are the folds."""
    period_ends: tuple[float, ...] = ()
    """If given, the folds are periods of `column` that end at these positions. NULL is in the first."""

    def key_sql(self, dialect: Dialect) -> str | None:
        """The value by which rows share a fold, if any. `assign` needs it as the column `fold_key`."""
        if self.column and self.period_ends:
            return dialect.position(self.column.sql, self.column.type)
        field = self.column or self.group
        return dialect.sortable(field.sql, field.type) if field else None

    def assign(self, dialect: Dialect, coded: str, codes: Sequence[str], rows: int) -> str:
        """A query that adds `fold` to the rows of `coded`. `codes` are its columns that tell rows apart."""
        if self.period_ends:
            ends = reversed(list(enumerate(self.period_ends, 1)))
            arms = " ".join(f"WHEN fold_key > {dialect.double(end)} THEN {period}" for period, end in ends)
            return f"SELECT *, CASE {arms} ELSE 0 END AS fold FROM ({coded}) AS coded"
        if self.column:
            return f"SELECT *, DENSE_RANK() OVER (ORDER BY fold_key) - 1 AS fold FROM ({coded}) AS coded"
        generator = random.Random(self.seed)
        if self.group:
            # A row without a group is a group by itself, as far as its codes tell it from others.
            alone = f"CASE WHEN fold_key IS NULL THEN {row_hash(dialect, codes, generator)} ELSE 0 END"
            order = f"CASE WHEN fold_key IS NULL THEN 1 ELSE 0 END, fold_key, {alone}"
            shuffled = f"DENSE_RANK() OVER (ORDER BY {row_hash(dialect, ['rank_no'], generator)}, rank_no)"
            ranked = f"SELECT *, DENSE_RANK() OVER (ORDER BY {order}) AS rank_no FROM ({coded}) AS coded"
            return f"SELECT *, {shuffled} % {self.count} AS fold FROM ({ranked}) AS ranked"
        # Dealing each class out in turn stratifies the folds. Rows that tie are interchangeable.
        first, second = (row_hash(dialect, codes, generator) for _ in range(2))
        bucket = f"shuffle % {1 + rows // ROWS_PER_BUCKET}"
        dealt = f"ROW_NUMBER() OVER (PARTITION BY {bucket} ORDER BY class, shuffle, tiebreak)"
        shuffled = f"SELECT *, {first} AS shuffle, {second} AS tiebreak FROM ({coded}) AS coded"
        return f"SELECT *, ({dealt} + {bucket}) % {self.count} AS fold FROM ({shuffled}) AS shuffled"


@dataclass(frozen=True)
class FoldSplit:
    """The folds that one model is trained on, and those that test it."""

    train_folds: tuple[int, ...] | None
    test_folds: tuple[int, ...]

    ALL: ClassVar["FoldSplit"]
    """Train on all rows, and test on none."""

    @property
    def train(self) -> Rows:
        return Rows.ALL if self.train_folds is None else Rows.in_folds(self.train_folds)

    @property
    def test(self) -> Rows:
        return Rows.in_folds(self.test_folds)

    @property
    def rows(self) -> Rows:
        """The training and the test rows, which `is_test` tells apart."""
        return Rows.ALL if self.train_folds is None else Rows.in_folds(self.train_folds + self.test_folds)

    @property
    def is_test(self) -> Key:
        tested = Key(f"CASE WHEN {self.test.condition} THEN 1 ELSE 0 END", range(2))
        return tested if self.test_folds else CONSTANT


FoldSplit.ALL = FoldSplit(None, ())


def is_drawn(dialect: Dialect, order: Sequence[str], rate: float, seed: int, within: str = "") -> str:
    """A select item that is 1 for the share `rate` of the rows, taken at even steps along `order`, else 0.

    With the class first in `order`, each class gives its share to within one row.
    """
    if rate >= 1:
        return "1"
    step, start = max(round(rate * STEPS), 1), random.Random(seed).randrange(STEPS)
    place = f"ROW_NUMBER() OVER ({within and f'PARTITION BY {within} '}ORDER BY {', '.join(order)})"
    wide = dialect.narrow(place, 2**62)
    return f"CASE WHEN ({wide} * {step} + {start}) % {STEPS} < {step} THEN 1 ELSE 0 END"


def row_hash(dialect: Dialect, columns: Sequence[str], generator: random.Random) -> str:
    """A pseudo-random integer below PRIME from integers that are not negative. No step exceeds 63 bits."""
    codes = (dialect.cast(column, ValueType.INTEGER) for column in columns)
    terms = [f"{code} % {CODE_MODULUS} * {generator.randrange(1, PRIME)}" for code in codes]
    mixed = f"(({balanced_sum([*terms, str(generator.randrange(PRIME))])}) % {PRIME})"
    # The sum alone is linear: neighbouring codes would fall into a regular pattern.
    return f"{mixed} * {mixed} % {PRIME}"


def balanced_sum(terms: Sequence[str]) -> str:
    """A sum nested so that its depth grows slowly, since engines limit the depth of an expression."""
    if len(terms) <= 4:
        return " + ".join(terms)
    half = len(terms) // 2
    return f"({balanced_sum(terms[:half])}) + ({balanced_sum(terms[half:])})"
