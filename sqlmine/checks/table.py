"""The table that is checked: its rows in the working set, which is DuckDB, and its columns at the source."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.base.arrays import Integers
from sqlmine.base.limits import MAX_VALUE_LENGTH
from sqlmine.base.values import ValueType
from sqlmine.checks.conditions import CellTest, Operand
from sqlmine.columns.summaries import Summary, Value, read_value, value_sql
from sqlmine.data.sums import summed_in_batches
from sqlmine.engines import Reader
from sqlmine.source.snapshot import Snapshot
from sqlmine.source.tables import Source

MOST_LISTED = 10_000
"""The most values of a column that Python sees, or that a condition names."""


@dataclass(frozen=True)
class CheckedTable:
    """The columns to check, and the queries that the checks share."""

    snapshot: Snapshot
    columns: Sequence[Summary]

    @property
    def rows(self) -> int:
        """The rows of the working set."""
        return self.snapshot.rows

    @property
    def engine(self) -> Reader:
        """The DuckDB that holds the working set."""
        return self.snapshot.engine

    @property
    def source(self) -> Source:
        """The user's table, on which the findings are counted."""
        return self.snapshot.source

    def column(self, name: str) -> Summary:
        """The column with this name."""
        return next(column for column in self.columns if column.name == name)

    def over(self, *columns: Summary) -> str:
        """The working set with these columns, to follow FROM."""
        return self.snapshot.over(*(column.field for column in columns))

    def here(self, column: Summary) -> Operand:
        """A column of the working set, whose NaNs are NULL already."""
        return Operand(self.engine.dialect, column.field.sql, column.type)

    def at_source(self, column: Summary) -> Operand:
        """A column of the source. One that no copy could hold is checked as its text."""
        dialect = self.source.engine.dialect
        sql, own_type = dialect.quote(column.name), self.source.column(column.name).type
        if own_type is column.type:
            return Operand(dialect, sql, own_type)
        return Operand(dialect, dialect.spelt(sql, own_type), ValueType.TEXT)

    def values(self, column: Summary, test: CellTest | None = None, most: int = MOST_LISTED) -> list[Value]:
        """The commonest of a column's values that pass a test, and that are short enough to be named."""
        cell = self.here(column)
        passing = f" AND {test(cell)}" if test else ""
        rows = self.engine.rows(
            f"SELECT {value_sql(cell.dialect, cell.column, column.type)}, COUNT(*) AS n"
            f" FROM {self.over(column)} WHERE {cell.column} IS NOT NULL{passing} GROUP BY {cell.column}"
            f" ORDER BY n DESC, hash(CAST({cell.column} AS TEXT)) LIMIT {most}"
        )
        values = (read_value(column.type, *row) for row in rows)
        return [value for value in values if len(value.text) <= MAX_VALUE_LENGTH]

    @cached_property
    def different_rows(self) -> int:
        """The rows of the working set, without repeats."""
        return self.groups(self.columns)

    def groups(self, columns: Sequence[Summary], where: str = "TRUE") -> int:
        """Count the different combinations of some columns' values. `where` may read those columns."""
        counted = f"COUNT(DISTINCT {hash_of(columns)})"
        return int(self.engine.row(f"SELECT {counted} FROM {self.over(*columns)} WHERE {where}")[0])

    def sample(self, rows: int) -> str:
        """About so many different rows, each with all its repeats, to follow FROM."""
        every = self.over(*self.columns)
        if self.different_rows <= rows:
            return every
        return f"(SELECT * FROM {every} WHERE {hash_of(self.columns)} % {self.different_rows} < {rows})"

    def sample_of_groups(self, rows: int, column: Summary) -> str:
        """About so many rows, to follow FROM. Those that agree on the column are drawn together."""
        is_drawn = f"{column.field.sql} IS NOT NULL AND {hash_of([column])} % {self.rows} < {rows}"
        return f"(SELECT * FROM {self.over(*self.columns)} WHERE {is_drawn})"


def hash_of(columns: Sequence[Summary]) -> str:
    """Over the working set, a hash of the columns' values."""
    return f"hash({', '.join(column.field.sql for column in columns)})"


def count_where(engine: Reader, relation: str, conditions: Sequence[str]) -> list[int]:
    """Count the rows that meet each condition, in as few scans as may be. None may have a subquery."""

    def counted(batch: Sequence[str]) -> Integers:
        counts = ", ".join(f"COUNT(CASE WHEN {condition} THEN 1 END)" for condition in batch)
        return np.array(engine.row(f"SELECT {counts} FROM {relation}"), np.int64)

    return summed_in_batches(conditions, counted).tolist() if conditions else []
