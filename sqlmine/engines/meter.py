"""What a command asks of a server: its scans, and the rows that they return."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from sqlmine.base.dry_runs import DryRun, Scan

READING = re.compile(r"\s*\(*(SELECT\b|WITH\b|COPY \()", re.IGNORECASE)
MOST_REMEMBERED = 1000
"""A result of more rows is no count."""


@dataclass
class Meter:
    """Counts the statements that read a user's rows, and remembers the answers within a command."""

    scans: int = 0
    rows: int = 0
    is_dry: bool = False
    """Whether a scan is shown instead of being sent."""
    is_reported: bool = False
    _pauses: int = 0
    _answers: dict[str, Sequence[tuple[Any, ...]]] | None = field(default=None, repr=False)
    """None between commands."""

    def report(self) -> str:
        """A sentence on the counts so far."""
        self.is_reported = True
        scans = "1 scan" if self.scans == 1 else f"{self.scans:,} scans"
        rows = "1 row" if self.rows == 1 else f"{self.rows:,} rows"
        return f"The server ran {scans} in all, which returned {rows}."

    @contextmanager
    def command(self) -> Iterator[None]:
        """Count from zero, and until the end ask nothing twice."""
        self.scans = self.rows = 0
        self.is_reported = False
        self._answers = {}
        try:
            yield
        finally:
            self._answers = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Count nothing, while only the catalogue is read."""
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1

    def sending(self, sql: str) -> None:
        """Count a statement that is about to run. One that may write ends what is remembered."""
        if not READING.match(sql):
            self.forget()
        elif not self._pauses:
            if self.is_dry and self._answers is not None:
                raise DryRun([Scan("The first scan. The others depend on what it finds.", sql)])
            self.scans += 1

    def returned(self, rows: int) -> None:
        """Count the rows that a statement gave."""
        if not self._pauses:
            self.rows += rows

    def answer(self, sql: str) -> Sequence[tuple[Any, ...]] | None:
        """What the same statement gave earlier in the command, if it is remembered."""
        return self._answers.get(sql) if self._answers else None

    def remember(self, sql: str, rows: Sequence[tuple[Any, ...]]) -> None:
        """Keep a query's rows until the command ends, if they are few."""
        if self._answers is not None and len(rows) <= MOST_REMEMBERED and READING.match(sql):
            self._answers[sql] = rows

    def forget(self) -> None:
        """Ask everything anew."""
        if self._answers:
            self._answers.clear()


class Metered(Protocol):
    """A connection with a meter."""

    meter: Meter


AReader = TypeVar("AReader", bound=Metered)
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def unmetered(
    method: Callable[Concatenate[AReader, Arguments], Returned],
) -> Callable[Concatenate[AReader, Arguments], Returned]:
    """Mark a reader's method as one that reads the catalogue, and scans nothing."""

    @wraps(method)
    def paused(self: AReader, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        with self.meter.paused():
            return method(self, *arguments, **keywords)

    return paused
