"""What sqlmine asks of a database that keeps its results and scores."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from itertools import islice

from sqlmine.engines.catalog import Column, TableEntry
from sqlmine.engines.dialect import Cell
from sqlmine.engines.executor import Executor
from sqlmine.engines.reader import Reader

ROWS_PER_INSERT = 500


class Writer(Executor):
    """A connection that makes and fills lasting tables and views."""

    @abstractmethod
    def mark_text(self, table: TableEntry) -> str:
        """Text that holds any mark of a table or view: see `mark` and `create_view`."""

    @abstractmethod
    def transaction(self, *, writing: bool) -> AbstractContextManager[None]:
        """Group the statements of one task. They take effect together only if it is `Transactional`."""

    def create_table(self, table: str, definitions: Sequence[str]) -> None:
        """Make an empty table from the definitions of its columns."""
        self.execute(self.dialect.create_table(table, definitions))

    def create_table_as(self, table: str, query: str) -> None:
        """Make a lasting table of a query's rows."""
        self.execute(f"CREATE TABLE {table} AS {query}")

    def create_marked_table(self, path: Sequence[str], query: str, mark: str) -> None:
        """Make a lasting table of a query's rows, with a mark by which sqlmine knows it again."""
        self.create_table_as(self.dialect.quote(*path), query)
        self.mark(path, mark)

    def mark(self, path: Sequence[str], mark: str) -> None:
        """Attach a word to a table, for as long as it exists."""
        self.execute(f"COMMENT ON TABLE {self.dialect.quote(*path)} IS {self._comment(mark)}")

    def _comment(self, mark: str) -> str:
        """The literal for a table's comment that holds the mark."""
        return self.dialect.string(f"Scores. sqlmine may change them while this comment has {mark}.")

    def create_view(self, view: str, query: str, mark: str, *, replace: bool) -> None:
        """Make a view with the mark in its definition. Where it can, it reads with its reader's rights."""
        self.execute(f"{self._view_head(view, replace=replace)} AS SELECT * FROM ({query}) AS {mark}")

    def _view_head(self, view: str, *, replace: bool) -> str:
        """The part of a view's definition that comes before AS."""
        create = "CREATE OR REPLACE" if replace else "CREATE"
        return f"{create} VIEW {view}"

    def cascades_deletes(self, table: TableEntry) -> bool:
        """Whether deleting a table's rows would, by a foreign key, change those of another table."""
        return False

    def take_turn_in(self, schema: str) -> None:  # most engines' transactions cover all schemas
        """In a transaction that writes, wait until no other sqlmine writes to this schema."""

    def widen_columns(self, table: str, query: str, filled: Collection[str]) -> None:
        """Where the engine would cut them, make room for a query's NULLs and its `filled` columns."""

    def allow_deletes(self, tables: Sequence[str]) -> None:  # most engines need nothing
        """Make ready to delete rows from these tables of sqlmine's own."""

    def insert(self, table: str, rows: Iterable[Sequence[Cell]]) -> None:
        """Add rows that have a value for each of the table's columns."""
        self.insert_literals(table, ([self.dialect.cell(value) for value in row] for row in rows))

    def insert_query(self, table: str, query: str) -> None:
        """Add a query's rows to a table."""
        self.execute(f"INSERT INTO {table} {query}")

    def insert_literals(self, table: str, rows: Iterable[Sequence[str]]) -> None:
        """Add rows whose values are already written as SQL, a batch at a time."""
        remaining = iter(rows)
        while batch := list(islice(remaining, ROWS_PER_INSERT)):
            self._insert_values(table, ", ".join(f"({', '.join(row)})" for row in batch))

    def _insert_values(self, table: str, values: str) -> None:
        self.execute(f"INSERT INTO {table} VALUES {values}")


class BulkLoads(Writer):
    """A writer that takes another engine's rows far faster than as literals."""

    @abstractmethod
    def load(self, table: str, columns: Sequence[Column], origin: Reader, query: str) -> None:
        """Add the rows of a query of `origin`, which gives each of the `columns` as text or as a double."""
