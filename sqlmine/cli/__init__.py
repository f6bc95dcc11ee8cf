"""The command line: options and printing over the API. The rest of sqlmine loads only once a command runs."""

from typing import Any

import click

from sqlmine.addresses import shown_address
from sqlmine.cli import columns, mining, stored
from sqlmine.errors import SqlmineError
from sqlmine.text import printable


class Mistake(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of a first session, not the alphabet's."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SqlmineError as error:
            raise Mistake(printable(shown_address(str(error)))) from error
        except click.UsageError as error:
            raise Mistake(f"{printable(shown_address(error.format_message()))} See --help.") from error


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
