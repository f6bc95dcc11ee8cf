"""The commands that look at a user's tables."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from sqlmine.api import verbs
from sqlmine.api.options import FdsOptions
from sqlmine.api.verbs import Storing, Verb
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import flag
from sqlmine.base.options import EXTENDING
from sqlmine.cli import parameters
from sqlmine.cli.parameters import Decorator
from sqlmine.cli.session import FOUND_WANTING, Session, with_session

if TYPE_CHECKING:
    from sqlmine.api import Database, Result
    from sqlmine.model.checks import Check
    from sqlmine.model.models import DependencyModel
    from sqlmine.reducts.dependencies.violations import Violations

DEMOS = (
    ("Which customers leave? Their spend is a mix of numbers and words.", "customers", "churned", "churn"),
    ("Which orders ship late?", "orders", "late", "late_orders"),
)
"""The question, table, target and name of each tree that `demo` learns."""


def command_of(
    verb: Verb[Any], *, argument: Decorator = parameters.table, extras: Sequence[Decorator] = ()
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a function the command of a verb, with the verb's name, help and options.

    `argument` follows DB. `extras` are options that only the command has, which follow the verb's own.
    """
    declared = verb.options.declared()
    decorators = [parameters.db, argument]
    if verb.target:
        decorators.append(parameters.option("target", str, verb.target))
    decorators += [
        parameters.options(option for option in declared if option.group is verb.options),
        *extras,
        parameters.options(option for option in declared if option.group is not verb.options),
    ]
    if verb.storing is not Storing.NEVER:
        decorators.append(parameters.naming)
    decorate = parameters.together(*decorators, with_session)
    return lambda function: click.command(verb.name, help=verb.help)(decorate(function))


def plain_command(verb: Verb[Any]) -> click.Command:
    """Make the command that just runs a verb and prints its result."""

    @command_of(verb)
    def run_and_print(session: Session, **given: Any) -> None:
        with session.connected(
            writing=verb.storing is Storing.ALWAYS or given.get("name") is not None
        ) as database:
            result = _run(verb, database, **given)
        session.emit_new(result)

    return run_and_print


def _run(
    verb: Verb[Any],
    database: "Database",
    table: str | None,
    target: str | None = None,
    name: str | None = None,
    replace: bool = False,
    **options: Any,
) -> "Result":
    from sqlmine.api.database import run

    return run(verb, database, table, target, options, name=name, replace=replace)


@click.command()
@click.argument("path", default="shop.duckdb", type=click.Path(dir_okay=False, path_type=Path))
def demo(path: Path) -> None:
    """Build the sample shop, mine it and show what to try next."""
    from sqlmine.api.demo import build_shop
    from sqlmine.observer import Observer

    build_shop(path, Observer())
    session = Session(str(path))
    click.echo(f"The sample shop is in {path}.")
    for question, table, target, name in DEMOS:
        click.echo(f"\n{question}\n$ {session.command('tree', table, '--target', target, '--name', name)}\n")
        with session.connected(writing=True) as database:
            result = database.tree(table, target=target, name=name, replace=True)
        session.emit_new(result, advise=name == DEMOS[-1][-1])
    click.echo(f"  {session.command('tables')}")
    click.echo(f"  {session.command('tree', 'orders', '--target', 'late', '--join')}")


@click.command()
@parameters.db
@with_session
def tables(session: Session) -> None:
    """List the tables and views."""
    from sqlmine.api.result import records
    from sqlmine.display.listings import table_sections

    with session.connected(writing=False) as database:
        sizes = records(database.tables())
    session.emit(table_sections(sizes), {"tables": sizes}, sizes)


@command_of(verbs.terms, argument=click.argument("names", nargs=-1, metavar="[TABLE] COLUMN"))
def terms(session: Session, names: tuple[str, ...], **options: Any) -> None:
    """Print the scale of the column that is named last."""
    if len(names) not in (1, 2):
        raise click.UsageError("Give a TABLE and a COLUMN.")
    table = names[0] if len(names) > 1 else None
    with session.connected(writing=False) as database:
        result = database.terms(table, names[-1], **options)
    session.emit_model(result.model)


@command_of(
    verbs.check,
    extras=[
        click.option(
            "--mend", is_flag=True, help="Print the UPDATEs for the corrections that are nearly certain."
        ),
        click.option("--strict", is_flag=True, help="Exit with status 3 if there are findings."),
    ],
)
def check(session: Session, mend: bool, strict: bool, **options: Any) -> None:
    """Print the findings, or else the statements that would mend some of them."""
    from sqlmine.display.checks import mending_notice

    if mend and session.as_csv:
        raise click.UsageError("--mend has no CSV form.")
    with session.connected(writing=options["name"] is not None) as database:
        result = database.check(**options)
    model = cast("Check", result.model)
    if mend and not session.as_json:
        session.emit_lines(model.updates)
        session.notice(mending_notice(model))
    else:
        session.emit_new(result)
    if strict and model.findings:
        raise click.exceptions.Exit(FOUND_WANTING)


@command_of(
    verbs.fds,
    extras=[
        click.option("--violations", metavar="'A,B->C'", help="List the rows that break this dependency."),
        click.option(
            "--mend", is_flag=True, help="With --violations: print the UPDATEs that would correct the rows."
        ),
    ],
)
def fds(session: Session, violations: str | None, mend: bool, **options: Any) -> None:
    """Print the dependencies with examples of the rows that break them, or else one's violations."""
    from sqlmine.display.dependencies import DependencyView, find_examples

    if mend and (violations is None or session.as_csv):
        raise click.UsageError("--mend goes with --violations, and has no CSV form.")
    if violations is not None and (options["name"] or options["target"]):
        raise click.UsageError("Violations are only listed. Leave out --name and --target.")
    with session.connected(writing=options["name"] is not None) as database:
        if violations is not None:
            _emit_violations(session, _violations(database, violations, options), mend=mend)
            return
        result = database.fds(**options)
        model = cast("DependencyModel", result.model)
        is_text = not (session.as_json or session.as_csv)
        examples = find_examples(database.engine, model, full=session.full) if is_text else {}
    session.emit_new(result, DependencyView(model, session.full, examples))


def _violations(database: "Database", dependency: str, given: dict[str, Any]) -> "Violations":
    """Find a dependency's violations, after refusing the options of `fds` that only its search uses."""
    options = FdsOptions.of({option.name: given[option.name] for option in FdsOptions.declared()}).changed()
    for name in options:
        if name not in EXTENDING:
            raise SqlmineError(f"{flag(name)} does not apply to violations. Leave it out.")
    return database.violations(given["table"], dependency, **options)


def _emit_violations(session: Session, violations: "Violations", *, mend: bool) -> None:
    from sqlmine.display.dependencies import violation_sections
    from sqlmine.display.document import counted
    from sqlmine.display.terminal import print_sections

    if session.as_json:
        rows = [dict(zip(violations.names, row, strict=True)) for row in violations.rows()]
        data = {"lhs": violations.lhs, "rhs": violations.rhs, "violations": rows, "query": violations.sql}
        mending = {"mend": list(violations.mending_sql())} if mend else {}
        session.emit_json(data | {"unjudged_rows": violations.unjudged_rows()} | mending)
    elif session.as_csv:
        session.emit_csv(violations.names, violations.rows())
    elif mend:
        updates = list(violations.mending_sql())
        session.emit_lines(updates)
        session.notice(
            f"Nothing was changed: {counted(len(updates), 'UPDATE')} to review and run."
            " Groups in which no value has over half the rows are left out."
        )
    else:
        print_sections(violation_sections(violations, full=session.full))


@click.command()
@parameters.db
@parameters.model
@with_session
def refresh(session: Session, model: str) -> None:
    """Bring a tracked selection up to date with its table."""
    from sqlmine.display.data import model_json, model_records
    from sqlmine.display.kinds import view_of
    from sqlmine.display.selection import change_section

    with session.connected(writing=True) as database:
        result = database.refresh(model)
    assert result.changes is not None
    sections = [change_section(result.changes), *view_of(result.model, full=session.full).report()]
    session.emit(sections, model_json(result.model) | asdict(result.changes), model_records(result.model))


COMMANDS = [
    demo,
    tables,
    plain_command(verbs.profile),
    terms,
    plain_command(verbs.segments),
    plain_command(verbs.tree),
    plain_command(verbs.rules),
    plain_command(verbs.scorecard),
    plain_command(verbs.diff),
    plain_command(verbs.experiment),
    check,
    fds,
    plain_command(verbs.select),
    refresh,
]
