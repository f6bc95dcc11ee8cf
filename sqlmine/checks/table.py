"""The table that is checked: its rows in the working set, which is DuckDB, and its columns at the source."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmine.base.limits import MAX_VALUE_LENGTH
from sqlmine.base.values import ValueType
from sqlmine.checks.tests import CellTest, Operand
from sqlmine.columns.summaries import Summary, Value, read_value, value_sql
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

    def sample(self, rows: int, by: Sequence[Summary] = ()) -> str:
        """About so many rows, to follow FROM. Rows that agree on the columns `by` are drawn together."""
        every = self.over(*self.columns)
        if self.rows <= rows:
            return every
        hashed = ", ".join(column.field.sql for column in by or self.columns)
        return f"(SELECT * FROM {every} WHERE hash({hashed}) % {self.rows} < {rows} LIMIT {4 * rows})"

    def count_at_source(self, condition: str) -> int:
        """Count the source's rows that meet a condition, which may have a subquery."""
        return int(
            self.source.engine.row(f"SELECT COUNT(*) FROM {relation_of(self.source)} WHERE {condition}")[0]
        )


def relation_of(source: Source) -> str:
    """A source, to follow FROM."""
    dialect = source.engine.dialect
    return dialect.quote(*source.table.path) if source.table else f"({source.sql}) AS source"
