"""Which rows are kept from a model in order to test it.

Folds come from arithmetic on the rows' codes, so they are the same on every engine and in any row order.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.engines import Dialect
from sqlmine.table.snapshot import Field, Snapshot
from sqlmine.table.summary import Value, read_value, value_sql
from sqlmine.values import ValueType

PRIME = 2**31 - 1
CODE_MODULUS = 2**20 - 3
ROWS_PER_BUCKET = 100_000
"""Rows are dealt out within buckets of about this size, so that no engine sorts a whole large table."""


@dataclass(frozen=True)
class Folds:
    count: int
    seed: int = 0
    group: Field | None = None
    """Rows that agree on this field share a fold."""
    column: Field | None = None
    """The field whose values are the folds."""
    period_ends: tuple[float, ...] = ()
    """With these, the folds are periods of `column`: each of its positions ends one. NULL is in the first."""

    def inputs(self, dialect: Dialect) -> list[str]:
        """What `assign` needs from the snapshot, as select items."""
        if self.column and self.period_ends:
            return [f"{dialect.position(self.column.sql, self.column.type)} AS unit"]
        field = self.column or self.group
        return [f"{dialect.sortable(field.sql, field.type)} AS unit"] if field else []

    def assign(self, dialect: Dialect, coded: str, codes: Sequence[str], rows: int) -> str:
        """A query that adds `fold` to the rows of `coded`. `codes` are its columns that tell rows apart."""
        if self.period_ends:
            arms = (
                f"WHEN unit > {dialect.double(end)} THEN {at}" for at, end in enumerate(self.period_ends, 1)
            )
            return (
                f"SELECT *, CASE {' '.join(reversed(list(arms)))} ELSE 0 END AS fold FROM ({coded}) AS coded"
            )
        if self.column:
            return f"SELECT *, DENSE_RANK() OVER (ORDER BY unit) - 1 AS fold FROM ({coded}) AS coded"
        generator = random.Random(self.seed)
        if self.group:
            # A row without a group is a group by itself, as far as its codes tell it from others.
            alone = f"CASE WHEN unit IS NULL THEN {scramble(dialect, codes, generator)} ELSE 0 END"
            rank = f"DENSE_RANK() OVER (ORDER BY CASE WHEN unit IS NULL THEN 1 ELSE 0 END, unit, {alone})"
            shuffled = (
                f"DENSE_RANK() OVER (ORDER BY {scramble(dialect, ['member_of'], generator)}, member_of)"
            )
            return (
                f"SELECT *, {shuffled} % {self.count} AS fold"
                f" FROM (SELECT *, {rank} AS member_of FROM ({coded}) AS coded) AS ranked"
            )
        # Dealing each class out in turn stratifies the folds. Rows that tie are interchangeable.
        first, second = (scramble(dialect, codes, generator) for _ in range(2))
        bucket = f"shuffle % {1 + rows // ROWS_PER_BUCKET}"
        dealt = f"ROW_NUMBER() OVER (PARTITION BY {bucket} ORDER BY class, shuffle, tiebreak)"
        return (
            f"SELECT *, ({dealt} + {bucket}) % {self.count} AS fold"
            f" FROM (SELECT *, {first} AS shuffle, {second} AS tiebreak FROM ({coded}) AS coded) AS shuffled"
        )


def period_ends(snapshot: Snapshot, time: Field, periods: int) -> list[Value]:
    """The last value of each period but the last, for periods of about equal rows that share no value."""
    dialect = snapshot.engine.dialect
    period = dialect.floor(f"{dialect.cast('earlier', ValueType.DOUBLE)} * {periods} / total")
    found = snapshot.engine.rows(
        f"SELECT {value_sql(dialect, 'MAX(v)', time.type)} FROM ("
        "SELECT v, SUM(n) OVER (ORDER BY v) - n * 0.5 AS earlier, SUM(n) OVER () AS total FROM ("
        f"SELECT {time.sql} AS v, COUNT(*) AS n FROM {snapshot.over(time)} WHERE {time.sql} IS NOT NULL"
        f" GROUP BY {time.sql}) AS counted) AS running GROUP BY {period} ORDER BY 2"
    )
    return [read_value(time.type, *end) for end in found[:-1]]


def scramble(dialect: Dialect, columns: Sequence[str], generator: random.Random) -> str:
    """A pseudo-random integer below PRIME from integers that are not negative. No step exceeds 63 bits."""
    terms = [
        f"{dialect.cast(column, ValueType.INTEGER)} % {CODE_MODULUS} * {generator.randrange(1, PRIME)}"
        for column in columns
    ]
    mixed = f"(({balanced_sum([*terms, str(generator.randrange(PRIME))])}) % {PRIME})"
    # The sum alone is linear: neighbouring codes would fall into a regular pattern.
    return f"{mixed} * {mixed} % {PRIME}"


def balanced_sum(terms: Sequence[str]) -> str:
    """A sum nested so that its depth grows slowly, since engines limit the depth of an expression."""
    if len(terms) <= 4:
        return " + ".join(terms)
    half = len(terms) // 2
    return f"({balanced_sum(terms[:half])}) + ({balanced_sum(terms[half:])})"
