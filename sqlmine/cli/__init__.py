"""The command line: options and printing over the API. The rest of sqlmine loads only once a command runs."""

import atexit
import errno
import gc
import io
import os
import signal
import sys
from functools import reduce
from itertools import pairwise
from typing import Any

import click

from sqlmine.base.addresses import without_secrets
from sqlmine.base.errors import SqlmineError
from sqlmine.base.text import printable
from sqlmine.cli import mining, stored

DISK_FULL = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
COLLECT_EVERY = 100_000
"""The number of new objects after which garbage is collected. Python's default is 700."""
ENDING_SIGNALS = ("SIGTERM", "SIGHUP", "SIGQUIT")
FORMULA_OPTIONS = {"--target", "--derive", "--key", "--class-weight", "--metric", "--before", "--after"}


class Mistake(click.ClickException):
    """An error that the user can mend, shown without a traceback."""

    exit_code = 2


class Commands(click.Group):
    """The group of all commands. It sets up the process, and turns errors into short messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """List the commands in the order of a first session, not the alphabet's."""
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # An address may be typed in any place, and an error then quotes it. A query or a formula is not one.
        pairs = pairwise(["", *args])
        others = [
            argument
            for previous, argument in pairs
            if not {previous, argument.partition("=")[0]} & FORMULA_OPTIONS
        ]
        ctx.obj = [argument for argument in others if "select" not in argument.lower().split()]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if sys.stdout is None:
            raise Mistake("Standard output is closed. To discard the result, send it to /dev/null.")
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            # A Windows code page lacks most letters, and its line ends would change those within values.
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        # As for Ctrl-C, the running query is then cancelled and temporary files are removed.
        for number in (getattr(signal, name) for name in ENDING_SIGNALS if hasattr(signal, name)):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                signal.signal(number, signal.default_int_handler)
        # Collecting garbage often, and at exit, takes a tenth of a short command's time.
        gc.set_threshold(COLLECT_EVERY)
        atexit.register(gc.freeze)
        try:
            outcome = super().invoke(ctx)
            sys.stdout.flush()  # a write that fails as Python exits could no longer be reported
        except OSError as error:
            if error.errno not in DISK_FULL:
                raise  # click ends quietly on a broken pipe
            _discard_output()
            raise Mistake("The disk is full, so the output is incomplete. Free some space.") from error
        except (SqlmineError, click.UsageError) as error:
            message = error.message if isinstance(error, SqlmineError) else _usage_message(error)
            raise Mistake(printable(reduce(without_secrets, ctx.obj, message))) from None
        return outcome


def _usage_message(error: click.UsageError) -> str:
    """Put the message on one line, since click lists the choices of an option on lines of their own."""
    return f"{' '.join(error.format_message().split()).rstrip('.')}. See --help.".replace("?.", "?")


def _discard_output() -> None:
    """Send standard output nowhere, or Python would try again to write what is buffered as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    cls=Commands,
    commands=[*mining.COMMANDS, *stored.COMMANDS],
    context_settings={"max_content_width": 100},
)
@click.version_option(package_name="sqlmine")
def main() -> None:
    """Ask a database who, how much, what changed and what is wrong, and get a short, tested answer.

    \b
    DB     a DuckDB or SQLite file; a CSV, TSV, Parquet, JSON or Excel file, a folder
           or glob of them, or a Delta or Iceberg table;
           or a URL: postgresql://, mysql://, clickhouse://, trino://, sc:// or spark://local
    TABLE  a table, a view or one SELECT; optional if DB has one table

    Start with `sqlmine demo`.
    """
