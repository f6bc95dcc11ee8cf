"""Assigning rows to folds and drawing samples, and which folds a model is trained and tested on.

Both come from seeded arithmetic on the codes, so they are the same on every engine and in any row order.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from sqlmine.base.values import ValueType
from sqlmine.data.sums import CONSTANT, Key, Rows
from sqlmine.engines import Dialect, Reader
from sqlmine.engines.steps import Steps
from sqlmine.engines.windows import Window
from sqlmine.source.snapshot import Field

ROWS_PER_BUCKET = 100_000
"""Rows are dealt out within buckets of about this size, so that no engine sorts a whole large table."""
STEPS = 2**30
PRIME = 2**31 - 1
CODE_MODULUS = 2**20 - 3


@dataclass(frozen=True)
class FoldAssignment:
    """How rows are dealt into `parts`. Where there are periods too, a fold is one part of one period."""

    parts: int = 1
    seed: int = 0
    group: Field | None = None
    """Rows that agree on this field share a part."""
    column: Field | None = None
    """The field whose values are the parts or, with `period_ends`, whose ranges are the periods."""
    period_ends: tuple[float, ...] = ()
    """The positions at which all periods but the last end. NULL is in the first."""
    crossing: Field | None = None
    """A second group, which is dealt into as many parts. A fold is then one part of each."""

    @property
    def count(self) -> int:
        """How many folds there are."""
        return self.parts * (self.parts if self.crossing else len(self.period_ends) + 1)

    def keys(self, dialect: Dialect) -> dict[str, str]:
        """The columns that `assign` needs besides the codes, with their SQL over the snapshot."""
        shared = self.group
        if not shared and not self.period_ends:
            shared = self.column
        keys = {"fold_key": dialect.sortable(shared.sql, shared.type)} if shared else {}
        if self.column and self.period_ends:
            keys["time_key"] = dialect.position(self.column.sql, self.column.type)
        if self.crossing:
            keys["crossing_key"] = dialect.sortable(self.crossing.sql, self.crossing.type)
        return keys

    def assign(
        self,
        engine: Reader,
        coded: str,
        columns: Sequence[str],
        codes: Sequence[str],
        rows: int,
        *,
        may_repeat: bool,
    ) -> str:
        """A query that adds `fold` to the rows of `coded`. Of its `columns`, the `codes` tell rows apart."""
        steps = Steps()
        relation = steps.add("coded", coded)
        if self.group:
            relation, part = self._deal_groups(engine, steps, relation, codes, rows, "fold_key")
            if self.crossing:
                kept = ", ".join([*columns, f"{part} AS first_part"])
                dealt = steps.add("dealt_once", f"SELECT {kept}", f"FROM {relation}")
                relation, second_part = self._deal_groups(engine, steps, dealt, codes, rows, "crossing_key")
                fold = f"{second_part} * {self.parts} + first_part"
            else:
                fold = f"{self._period_sql(engine.dialect)} * {self.parts} + {part}"
        elif self.period_ends:
            fold = self._period_sql(engine.dialect)
        elif self.column:
            relation, [rank] = engine.with_windows(relation, [Window.dense_rank(["fold_key"])], rows, steps)
            fold = f"{rank} - 1"
        else:
            relation, fold = self._deal_rows(
                engine.dialect, steps, relation, codes, rows, may_repeat=may_repeat
            )
        return steps.query(f"SELECT *, {fold} AS fold", f"FROM {relation}")

    def _period_sql(self, dialect: Dialect) -> str:
        """SQL for the number of a row's period, from 0."""
        latest_first = reversed(list(enumerate(self.period_ends, 1)))
        arms = " ".join(
            f"WHEN time_key > {dialect.double(end)} THEN {period}" for period, end in latest_first
        )
        return f"CASE {arms} ELSE 0 END" if arms else "0"

    def _deal_groups(
        self, engine: Reader, steps: Steps, coded: str, codes: Sequence[str], rows: int, key: str
    ) -> tuple[str, str]:
        """Shuffle a key's groups, and deal them into the parts. Give the rows, and SQL for their part."""
        dialect = engine.dialect
        generator = random.Random(self.seed)
        # A row without a group is a group by itself, as far as its codes tell it from others.
        alone = f"CASE WHEN {key} IS NULL THEN {row_hash(dialect, codes, generator)} ELSE 0 END"
        by_group = Window.dense_rank([f"CASE WHEN {key} IS NULL THEN 1 ELSE 0 END", key, alone])
        relation, [rank] = engine.with_windows(coded, [by_group], rows, steps)
        by_chance = Window.dense_rank([row_hash(dialect, ["rank_no"], generator), "rank_no"])
        ranked = steps.add("ranked_groups", f"SELECT *, {rank} AS rank_no", f"FROM {relation}")
        relation, [place] = engine.with_windows(ranked, [by_chance], rows, steps)
        return relation, f"{place} % {self.parts}"

    def _deal_rows(
        self, dialect: Dialect, steps: Steps, coded: str, codes: Sequence[str], rows: int, *, may_repeat: bool
    ) -> tuple[str, str]:
        """Shuffle single rows, and deal them into the parts. Give the rows, and SQL for their fold."""
        generator = random.Random(self.seed)
        first_hash = row_hash(dialect, codes, generator)
        second_hash = row_hash(dialect, codes, generator)
        shuffled = steps.add(
            "shuffled",
            "SELECT *,",
            f"  {first_hash} AS shuffle,",
            f"  {second_hash} AS tiebreak",
            f"FROM {coded}",
        )
        shuffle = "shuffle"
        if may_repeat:
            # Equal rows that were dealt out in turn would make every fold a copy of the others.
            copy_number = "ROW_NUMBER() OVER (PARTITION BY shuffle ORDER BY tiebreak)"
            numbered = steps.add("numbered_copies", f"SELECT *, {copy_number} AS copy_no", f"FROM {shuffled}")
            copy_hash = row_hash(dialect, ["shuffle", "tiebreak", "copy_no"], generator)
            reshuffle = f"CASE WHEN copy_no = 1 THEN shuffle ELSE {copy_hash} END"
            shuffled = steps.add("reshuffled", f"SELECT *, {reshuffle} AS reshuffle", f"FROM {numbered}")
            shuffle = "reshuffle"
        # Dealing each class out in turn stratifies the folds. Rows that tie are interchangeable.
        bucket = f"{shuffle} % {1 + rows // ROWS_PER_BUCKET}"
        dealt = f"(ROW_NUMBER() OVER (PARTITION BY {bucket} ORDER BY class, {shuffle}, tiebreak) + {bucket})"
        # Of many different rows, chance alone gives each fold its share.
        place = dealt if may_repeat or rows <= ROWS_PER_BUCKET else shuffle
        return shuffled, f"{place} % {self.parts}"


@dataclass(frozen=True)
class FoldSplit:
    """The folds that one model is trained on, and those that test it."""

    train_folds: tuple[int, ...] | None
    test_folds: tuple[int, ...]

    ALL: ClassVar["FoldSplit"]
    """Train on all rows, and test on none."""

    @property
    def train(self) -> Rows:
        """The rows that the model is trained on."""
        return Rows.ALL if self.train_folds is None else Rows.in_folds(self.train_folds)

    @property
    def test(self) -> Rows:
        """The rows that test the model."""
        return Rows.in_folds(self.test_folds)

    @property
    def rows(self) -> Rows:
        """The training and the test rows, which `is_test` tells apart."""
        return Rows.ALL if self.train_folds is None else Rows.in_folds(self.train_folds + self.test_folds)

    @property
    def is_test(self) -> Key:
        """The key that is 1 for a test row, and 0 for any other."""
        tested = Key(f"CASE WHEN {self.test.condition} THEN 1 ELSE 0 END", range(2))
        return tested if self.test_folds else CONSTANT


FoldSplit.ALL = FoldSplit(None, ())


def with_draws(
    engine: Reader,
    relation: str,
    order: Sequence[str],
    rate: float,
    seed: int,
    rows: float,
    steps: Steps | None = None,
) -> tuple[str, str]:
    """The relation, and SQL over it that is 1 for the share `rate` of its rows, else 0.

    The rows are taken at even steps along `order`. If that starts with the class, each class gives its share
    to within one row. `steps` are those that the relation reads.
    """
    if rate >= 1:
        return relation, "1"
    stride = max(round(rate * STEPS), 1)
    start = random.Random(seed).randrange(STEPS)
    relation, [place] = engine.with_windows(relation, [Window.row_number(order)], rows, steps)
    wide = engine.dialect.narrow(place, 2**62)
    return relation, f"CASE WHEN ({wide} * {stride} + {start}) % {STEPS} < {stride} THEN 1 ELSE 0 END"


def row_hash(dialect: Dialect, columns: Sequence[str], generator: random.Random) -> str:
    """SQL for a pseudo-random integer below PRIME, from non-negative integers. No step exceeds 63 bits."""
    codes = (dialect.cast(column, ValueType.INTEGER) for column in columns)
    terms = [f"{code} % {CODE_MODULUS} * {generator.randrange(1, PRIME)}" for code in codes]
    offset = str(generator.randrange(PRIME))
    mixed = f"(({balanced_sum([*terms, offset])}) % {PRIME})"
    # The sum alone is linear: neighbouring codes would fall into a regular pattern.
    return f"{mixed} * {mixed} % {PRIME}"


def balanced_sum(terms: Sequence[str]) -> str:
    """A sum nested so that its depth grows slowly, since engines limit the depth of an expression."""
    if len(terms) <= 4:
        return " + ".join(terms)
    half = len(terms) // 2
    return f"({balanced_sum(terms[:half])}) + ({balanced_sum(terms[half:])})"
