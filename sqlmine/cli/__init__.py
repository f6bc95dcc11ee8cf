"""The command line: options and printing over the API. The rest of sqlmine loads only once a command runs."""

import errno
import os
import sys
from typing import Any

import click

from sqlmine.addresses import shown_address
from sqlmine.cli import columns, mining, stored
from sqlmine.errors import SqlmineError
from sqlmine.text import printable

DISK_FULL = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


class Mistake(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of a first session, not the alphabet's."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        if sys.stdout is None:
            raise Mistake("Standard output is closed. To discard the result, send it to /dev/null.")
        try:
            outcome = super().invoke(ctx)
            sys.stdout.flush()  # a write that fails as Python exits could no longer be reported
        except OSError as error:
            if error.errno not in DISK_FULL:
                raise  # click ends quietly on a broken pipe
            _discard_output()
            raise Mistake("The disk is full, so the output is incomplete. Free some space.") from error
        except SqlmineError as error:
            raise Mistake(printable(shown_address(str(error)))) from error
        except click.UsageError as error:
            raise Mistake(f"{printable(shown_address(error.format_message()))} See --help.") from error
        return outcome


def _discard_output() -> None:
    """Or else Python would try once more, as it exits, to write what is buffered."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    cls=Commands,
    commands=[*mining.COMMANDS, *columns.COMMANDS, *stored.COMMANDS],
    context_settings={"max_content_width": 100},
)
@click.version_option(package_name="sqlmine")
def main() -> None:
    """Mine a database where it stands: learn small trees and rules in SQL, and store them as tables.

    \b
    DB     a DuckDB or SQLite file; a CSV, TSV, Parquet, JSON Lines or xlsx file, or a folder
           of them; or a URL: postgresql://, mysql://, sc:// or spark://local
    TABLE  a table, a view or one SELECT; optional if DB has one table

    Start with `sqlmine demo`.
    """
