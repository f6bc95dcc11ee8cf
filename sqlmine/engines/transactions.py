"""What a back end may promise about transactions. Each promise includes the one before it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from sqlmine.base.errors import DatabaseError
from sqlmine.engines.executor import Executor
from sqlmine.engines.workspace import Workspace


class Transactional(Executor):
    """A connection in which several statements can take effect together or not at all."""

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        """Have statements see one state of the database, and take effect together or not at all."""
        self._begin(writing=writing)
        try:
            yield
            if writing:
                self.execute("SELECT 1")  # the COMMIT of an aborted transaction would roll back in silence
            self.execute("COMMIT")
        except BaseException:
            # The connection may be gone, and the first error is the one to report.
            with suppress(DatabaseError):
                self.execute("ROLLBACK")
            raise

    def _begin(self, *, writing: bool) -> None:
        self.execute("BEGIN")


class RepeatableReads(Transactional):
    """A connection in which plain SELECTs can read one state of the tables again and again."""

    def repeatable_read(self) -> AbstractContextManager[None]:
        """Keep the tables as they are for plain SELECTs. In a `Workspace`, call it within `workspace`."""
        return self.transaction(writing=False)


class SnapshotReads(RepeatableReads, Workspace):
    """A workspace throughout which a table stays as it was. In any other, it must be copied first."""

    def _hold_view(self) -> AbstractContextManager[None]:
        return self.transaction(writing=False)

    def repeatable_read(self) -> AbstractContextManager[None]:
        return nullcontext()  # the workspace's own transaction does it
