"""What a command gives under `dry_run`, in place of its result."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlmine.base.errors import SqlmineError


class Scan(NamedTuple):
    """A scan that a command would send: what it is for, and its SQL if that is known beforehand."""

    purpose: str
    sql: str | None = None


class DryRun(SqlmineError):  # noqa: N818 (it is an answer, and no error)
    """Stops a command, with the `scans` that it would send. Its text is those, as a script."""

    def __init__(self, scans: Sequence[Scan]) -> None:
        lines = ["-- A dry run: nothing was changed, and these scans were not sent."]
        for place, (purpose, sql) in enumerate(scans, 1):
            lines += [f"-- {place}. {purpose}", *([f"{sql};"] if sql else [])]
        super().__init__("\n".join(lines))
        self.scans = list(scans)
