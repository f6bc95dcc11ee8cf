"""The commands that look at a user's tables."""

from pathlib import Path
from typing import Any

import click

from sqlmine.cli import parameters
from sqlmine.cli.session import Session, with_session
from sqlmine.options import RULE_METHODS

DEMOS = (
    ("Which customers leave? Their spend is a mix of numbers and words.", "customers", "churned", "churn"),
    ("Which orders ship late?", "orders", "late", "late_orders"),
)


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
        session.emit_model(result.model, advise=name == DEMOS[-1][-1])
    click.echo(f"  {session.command('tables')}")
    click.echo(f"  {session.command('tree', 'orders', '--target', 'late', '--join')}")


@click.command()
@parameters.db
@with_session
def tables(session: Session) -> None:
    """List the tables and views."""
    from sqlmine.api.frames import records
    from sqlmine.display.listings import table_blocks

    with session.connected(writing=False) as database:
        found = records(database.tables())
    session.emit(table_blocks(found), {"tables": found}, found)


@click.command()
@parameters.db
@parameters.table
@parameters.target(required=False)
@parameters.columns
@parameters.naming
@with_session
def profile(session: Session, **options: Any) -> None:
    """Show each column's role, and why it is kept or dropped.

    \b
    sqlmine profile shop.duckdb orders --target late
    """
    with session.connected(writing=options["name"] is not None) as database:
        result = database.profile(**options)
    session.emit_model(result.model)


@click.command()
@parameters.db
@parameters.table
@parameters.target(required=True)
@parameters.columns
@parameters.learning
@parameters.using
@parameters.naming
@with_session
def tree(session: Session, **options: Any) -> None:
    """Learn a decision tree, test it and store it.

    \b
    sqlmine tree shop.duckdb orders --target late
    sqlmine tree shop.duckdb orders --target late --join
    sqlmine tree shop.duckdb orders --target 'freight > 50' --max-leaves 6
    """
    with session.connected(writing=True) as database:
        result = database.tree(**options)
    session.emit_model(result.model, advise=True)


@click.command()
@parameters.db
@click.argument("names", nargs=-1, metavar="[TABLE] COLUMN")
@parameters.target(required=False)
@parameters.algorithm
@parameters.vocabulary
@with_session
def terms(session: Session, names: tuple[str, ...], **options: Any) -> None:
    """Show where a column's words lie among its numbers.

    \b
    sqlmine terms shop.duckdb customers annual_spend --target churned
    """
    if len(names) not in (1, 2):
        raise click.UsageError("Give a TABLE and a COLUMN.")
    with session.connected(writing=False) as database:
        result = database.terms(names[0] if names[1:] else None, names[-1], **options)
    session.emit_model(result.model)


@click.command()
@parameters.db
@parameters.table
@parameters.target(required=True)
@click.option(
    "--method",
    type=click.Choice(RULE_METHODS),
    help=f"Where the rules come from.  [default: {RULE_METHODS[0]}]",
)
@parameters.reduct
@parameters.columns
@parameters.learning
@parameters.using
@parameters.naming
@with_session
def rules(session: Session, **options: Any) -> None:
    """Learn an ordered rule set, test it and store it.

    \b
    sqlmine rules shop.duckdb orders --target late
    """
    with session.connected(writing=True) as database:
        result = database.rules(**options)
    session.emit_model(result.model, advise=True)


COMMANDS = [demo, tables, profile, terms, tree, rules]
