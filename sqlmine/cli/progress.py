"""TerminalObserver on standard error: a spinner on a terminal, and an occasional line in a log."""

import time

import click
from rich.console import Console
from rich.text import Text

from sqlmine.base.text import printable, printable_lines
from sqlmine.observer import Observer

SECONDS_BETWEEN_LINES = 5


class TerminalObserver(Observer):
    """The observer that prints progress, notices and, with --show-sql, each statement."""

    def __init__(self, *, quiet: bool, show_sql: bool) -> None:
        console = Console(stderr=True)
        self._quiet = quiet
        self._show_sql = show_sql
        self._spinner = console.status("") if console.is_terminal and not (quiet or show_sql) else None
        self._last_line = time.monotonic()

    def progress(self, activity: str) -> None:
        if self._spinner:
            self._spinner.update(Text(printable(activity)))
            self._spinner.start()
        elif not self._quiet and time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            click.echo(f"{printable(activity)} ...", err=True)

    def notice(self, message: str) -> None:
        if not self._quiet:
            click.echo(printable(message), err=True)

    def statement(self, sql: str) -> None:
        if self._show_sql:
            click.echo(f"{printable_lines(sql.strip())};", err=True)

    def close(self) -> None:
        """Stop the spinner, so that it does not overwrite the result."""
        if self._spinner:
            self._spinner.stop()
