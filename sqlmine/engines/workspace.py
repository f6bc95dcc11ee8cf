"""What sqlmine asks of a database in which it searches."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from uuid import uuid4

from sqlmine.base.errors import DatabaseError
from sqlmine.engines.executor import Executor
from sqlmine.observer import Observer


class Workspace(Executor):
    """A connection that makes work tables, which nobody else sees and which do not last."""

    def __init__(self, name: str, observer: Observer) -> None:
        super().__init__(name, observer)
        self._work_tables: list[str] = []

    @contextmanager
    def workspace(self) -> Iterator[None]:
        """Hold one view of the database, and at the end discard the work tables that were made in it."""
        try:
            with self._hold_view():
                yield
        finally:
            for table in list(self._work_tables):
                with suppress(DatabaseError):  # the work is done, even if the connection is now lost
                    self.discard(table)
            self._work_tables.clear()

    def _hold_view(self) -> AbstractContextManager[None]:
        """Keep the tables as they are throughout a workspace, where that is possible."""
        return nullcontext()

    def materialize(self, query: str) -> str:
        """Keep a query's rows in a work table, until `discard` or the end of the workspace."""
        table = self._new_work_table()
        self._create_work_table(table, query)
        return table

    def materialize_for_search(self, query: str) -> tuple["Workspace", str]:
        """Keep a query's rows in a work table, and give the engine that holds it and its name.

        That engine can go on to make and discard any number of work tables.
        """
        return self, self.materialize(query)

    def _new_work_table(self) -> str:
        """Name a work table that is yet to be made, and note it for the end of the workspace."""
        table = f"sqlmine_work_{uuid4().hex[:12]}"
        self._work_tables.append(table)
        return table

    def copy_for_self_join(self, table: str) -> str:
        """A work table with the same rows as this one, which one query may read beside it."""
        return table

    def discard(self, table: str) -> None:
        """Give up a work table. While another error is being handled, a failure here does not hide it."""
        with suppress(DatabaseError) if sys.exception() else nullcontext():
            self._drop_work_table(table)
            self._work_tables.remove(table)

    def _create_work_table(self, table: str, query: str) -> None:
        self.execute(f"CREATE TEMPORARY TABLE {table} AS {query}")

    def _drop_work_table(self, table: str) -> None:
        self.execute(f"DROP TABLE IF EXISTS {table}")
