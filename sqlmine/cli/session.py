"""One command's run: its connection, its progress on standard error, and its result on standard output."""

import json
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, fields
from functools import wraps
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from sqlmine.base.addresses import shown_address
from sqlmine.base.dry_runs import DryRun
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import flag
from sqlmine.base.options import ConnectOptions
from sqlmine.base.text import printable, printable_lines
from sqlmine.cli.parameters import Command, Decorator, options, together

if TYPE_CHECKING:
    from sqlmine.api import Database, Result
    from sqlmine.display.document import Section
    from sqlmine.display.view import View
    from sqlmine.model.models import Model

FOUND_WANTING = 3
"""The exit status with --strict, for a table that has findings or a model that no longer holds."""
CONNECTION_OPTIONS = [option for option in ConnectOptions.declared() if option.help]


@dataclass(frozen=True)
class Session:
    """The database that a command works on, and how it prints."""

    db: str
    store: str | None = None
    as_json: bool = False
    as_csv: bool = False
    show_sql: bool = False
    quiet: bool = False
    full: bool = False
    connection: Mapping[str, Any] = field(default_factory=dict)
    """The given values of `CONNECTION_OPTIONS`."""

    def __post_init__(self) -> None:
        if self.as_json and self.as_csv:
            raise SqlmineError("Give --json or --csv, not both.")

    @contextmanager
    def connected(self, *, writing: bool) -> Iterator["Database"]:
        """Open the database, and show progress until it is closed."""
        from sqlmine.api import connect
        from sqlmine.cli.progress import TerminalObserver

        with (
            closing(TerminalObserver(quiet=self.quiet, show_sql=self.show_sql)) as progress,
            connect(
                self.db, store=self.store, read_only=not writing, observer=progress, **self.connection
            ) as database,
        ):
            yield database
            meter = database.engine.meter
            if meter.scans and not meter.is_reported and database.store.engine is not database.engine:
                progress.notice(meter.report())

    def notice(self, message: str) -> None:
        """Print a message on standard error, unless --quiet is given."""
        if not self.quiet:
            click.echo(printable(message), err=True)

    def command(self, verb: str, *arguments: str) -> str:
        """Spell a command on this session's database, for the user to copy."""
        store = ["--store", shown_address(self.store)] if self.store else []
        reading = []
        for name in ("dates", "decimal", "encoding", "no_header", "header_row", "range"):
            if value := self.connection.get(name):
                reading += [flag(name)] if value is True else [flag(name), str(value)]
        return shlex.join(["sqlmine", verb, shown_address(self.db), *arguments, *reading, *store])

    def emit(
        self, sections: Iterable["Section"], data: Mapping[str, Any], records: Sequence[Mapping[str, Any]]
    ) -> None:
        """Print a result as asked: `sections` to read, `data` as JSON, `records` as CSV."""
        from sqlmine.display.terminal import print_sections

        if self.as_json:
            self.emit_json(data)
        elif self.as_csv:
            self.emit_csv(list(records[0]) if records else [], (record.values() for record in records))
        else:
            print_sections(sections)

    def emit_model(
        self, model: "Model", view: "View[Any] | None" = None, after: Iterable["Section"] = ()
    ) -> None:
        """Print a model as asked. In text, the sections `after` follow its report, or that of `view`."""
        from sqlmine.display.data import model_json, model_records
        from sqlmine.display.kinds import view_of

        if self.as_json:
            self.emit_json(model_json(model))
            return
        view = view or view_of(model, full=self.full)
        sections = chain(view.report(), after)
        self.emit(sections, {}, model_records(model) if self.as_csv else ())

    def emit_new(self, result: "Result", view: "View[Any] | None" = None, *, advise: bool = True) -> None:
        """Print a result that was just found, where it is stored, and what to try next."""
        from sqlmine.cli.advice import advice
        from sqlmine.display.document import Paragraph, Section
        from sqlmine.display.kinds import view_of

        view = view or view_of(result.model, full=self.full)
        store = result.database.store.engine
        after = []
        if result.name:
            after.append(Section("saved", "", [Paragraph(f"Saved as {result.name} in {store.name}.")]))
        if advise and not self.quiet:
            after += advice(view, self.command, stored_in_source=store is result.database.engine)
        self.emit_model(result.model, view, after)

    def emit_json(self, data: Mapping[str, Any]) -> None:
        """Print one JSON object."""
        self.emit_lines([json.dumps(data, indent=2, ensure_ascii=False, default=str)])

    def emit_csv(self, names: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
        """Print rows as CSV, under a line of their names."""
        from sqlmine.display.csv_text import csv_lines

        self.emit_lines(csv_lines(names, rows))

    def emit_lines(self, lines: Iterable[str]) -> None:
        """Print exact text to a file or a pipe. On a terminal, its control characters are written out."""
        shown = map(printable_lines, lines) if sys.stdout.isatty() else lines
        sys.stdout.writelines(f"{line}\n" for line in shown)


def with_session(command: Callable[..., None]) -> Command:
    """Add the options of every command, and hand them over with the argument DB as one `Session`."""

    @wraps(command)
    def run(**given: Any) -> None:
        given["connection"] = {option.name: given.pop(option.name) for option in CONNECTION_OPTIONS}
        session = Session(**{setting.name: given.pop(setting.name) for setting in fields(Session)})
        try:
            command(session, **given)
        except DryRun as plan:
            if session.as_json:
                session.emit_json({"scans": [scan._asdict() for scan in plan.scans]})
            else:
                session.emit_lines([plan.args[0]])

    return SESSION_OPTIONS(run)


SESSION_OPTIONS: Decorator = together(
    click.option("--store", metavar="DB2", help="Keep results in this database, and only read DB."),
    options(CONNECTION_OPTIONS),
    click.option("--full", is_flag=True, help="Fold no tree, and cut no list short."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object."),
    click.option("--csv", "as_csv", is_flag=True, help="Print the main table as CSV."),
    click.option("--show-sql", is_flag=True, help="Print each statement to standard error."),
    click.option("--quiet", is_flag=True, help="Leave out progress, notices and advice."),
)
