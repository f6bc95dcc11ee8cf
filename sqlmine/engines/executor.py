"""What work tables, writing and transactions all rest on."""

from sqlmine.engines.reader import Reader


class Executor(Reader):
    """A connection that also takes statements other than SELECT."""

    def execute(self, sql: str) -> None:
        """Run a statement for its effect."""
        self.rows(sql)
