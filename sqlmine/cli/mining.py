"""The commands that look at a user's tables."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sqlmine.cli import parameters
from sqlmine.cli.session import Session, with_session
from sqlmine.options import RULE_METHODS, SELECT_METHODS, WRAPPERS

if TYPE_CHECKING:
    from sqlmine.dependencies.violations import Violations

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
        found = records(database.tables())
    session.emit(table_sections(found), {"tables": found}, found)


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
    session.emit_new(result)


@click.command()
@parameters.db
@parameters.table
@parameters.target(required=True)
@parameters.columns
@parameters.learning
@parameters.using
@parameters.positive
@parameters.summed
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
    session.emit_new(result)


@click.command()
@parameters.db
@click.argument("names", nargs=-1, metavar="[TABLE] COLUMN")
@parameters.target(required=False)
@parameters.algorithm
@parameters.vocabulary
@parameters.searching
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
@parameters.positive
@parameters.summed
@parameters.naming
@with_session
def rules(session: Session, **options: Any) -> None:
    """Learn an ordered rule set, test it and store it.

    \b
    sqlmine rules shop.duckdb orders --target late
    """
    with session.connected(writing=True) as database:
        result = database.rules(**options)
    session.emit_new(result)


@click.command()
@parameters.db
@parameters.table
@parameters.target(required=True)
@click.option("--max-lines", type=int, help="The most lines, apart from the base.  [default: 20]")
@parameters.columns
@parameters.weighing
@parameters.validating
@parameters.using
@parameters.positive
@parameters.naming
@with_session
def scorecard(session: Session, **options: Any) -> None:
    """Learn a few lines of points that add up to a prediction.

    \b
    sqlmine scorecard shop.duckdb customers --target churned
    sqlmine scorecard shop.duckdb orders --target freight --join --max-lines 8
    """
    with session.connected(writing=True) as database:
        result = database.scorecard(**options)
    session.emit_new(result)


@click.command()
@parameters.db
@parameters.table
@click.option("--target", metavar="Y", help="Look only for what determines this column or expression.")
@click.option(
    "--max-error", type=float, help="The share of rows that may break a dependency.  [default: 0.05]"
)
@click.option("--max-lhs", type=int, help="The most columns on the left side.  [default: 2]")
@click.option("--budget", type=int, help="The most left sides to try.  [default: 10000]")
@click.option("--violations", metavar="'A,B->C'", help="List the rows that break this dependency.")
@click.option(
    "--mend", is_flag=True, help="With --violations: print the UPDATEs that would correct the rows."
)
@parameters.reading
@parameters.naming
@with_session
def fds(session: Session, violations: str | None, mend: bool, **options: Any) -> None:
    """Find exact and approximate dependencies between columns.

    \b
    sqlmine fds shop.duckdb orders
    sqlmine fds shop.duckdb customers --violations 'city->country'
    """
    from sqlmine.display.dependencies import find_examples

    if mend and (violations is None or session.as_csv):
        raise click.UsageError("--mend goes with --violations, and has no CSV form.")
    if violations is not None and (options["name"] or options["target"]):
        raise click.UsageError("Violations are only listed. Leave out --name and --target.")
    with session.connected(writing=options["name"] is not None) as database:
        if violations is not None:
            reading = {
                name: value
                for name, value in options.items()
                if name not in ("table", "target", "name", "replace")
            }
            _emit_violations(session, database.violations(options["table"], violations, **reading), mend=mend)
            return
        result = database.fds(**options)
        is_text = not (session.as_json or session.as_csv)
        examples = find_examples(database.engine, result.model, full=session.full) if is_text else None
    session.emit_new(result, examples)


def _emit_violations(session: Session, found: "Violations", *, mend: bool) -> None:
    from sqlmine.display.dependencies import violation_sections
    from sqlmine.display.document import counted
    from sqlmine.display.terminal import print_sections

    if session.as_json:
        rows = [dict(zip(found.names, row, strict=True)) for row in found.rows()]
        data = {"lhs": found.lhs, "rhs": found.rhs, "violations": rows, "query": found.sql}
        mending = {"mend": list(found.mending_sql())} if mend else {}
        session.emit_json(data | {"unjudged_rows": found.unjudged_rows()} | mending)
    elif session.as_csv:
        session.emit_csv(found.names, found.rows())
    elif mend:
        session.emit_lines(updates := list(found.mending_sql()))
        session.notice(
            f"Nothing was changed: {counted(len(updates), 'UPDATE')} to review and run."
            " Groups in which no value has over half the rows are left out."
        )
    else:
        print_sections(violation_sections(found, full=session.full))


@click.command()
@parameters.db
@parameters.table
@parameters.target(required=True)
@click.option("--method", required=True, type=click.Choice(SELECT_METHODS), help="What ranks the columns.")
@click.option(
    "--wrapper", type=click.Choice(WRAPPERS), help="What tests each size.  [default: tree; for rough, none]"
)
@click.option(
    "--published", is_flag=True, help="Use the paper's measure, which favours columns with many values."
)
@click.option(
    "--tolerance", type=float, metavar="T", help="How far the measure may stay from its best; see the docs."
)
@click.option(
    "--track", is_flag=True, help="For fuzzy-distance: keep a copy of the used columns, for `refresh`."
)
@parameters.reduct
@parameters.columns
@parameters.learning
@parameters.naming
@with_session
def select(session: Session, **options: Any) -> None:
    """Choose the columns that matter for a target, and store the choice.

    \b
    sqlmine select shop.duckdb orders --target late --method g3 --name few
    sqlmine tree shop.duckdb orders --target late --using few
    """
    with session.connected(writing=True) as database:
        result = database.select(**options)
    session.emit_new(result)


@click.command()
@parameters.db
@parameters.table
@click.option("--metric", required=True, metavar="METRIC", help="sum(X), count(*), avg(X) or sum(X)/sum(Y).")
@click.option("--before", required=True, metavar="CONDITION", help="The rows to compare with.")
@click.option("--after", required=True, metavar="CONDITION", help="The rows whose metric is to be explained.")
@parameters.reading
@parameters.typing
@click.option("--seed", type=int, help="Draw another sample of a large table.  [default: 0]")
@parameters.naming
@with_session
def diff(session: Session, **options: Any) -> None:
    """Explain why a metric changed between two sets of rows.

    \b
    sqlmine diff shop.duckdb orders --metric 'sum(freight)' \\
        --before 'year(order_date) = 2024' --after 'year(order_date) = 2025'
    """
    with session.connected(writing=True) as database:
        result = database.diff(**options)
    session.emit_new(result)


@click.command()
@parameters.db
@parameters.model
@with_session
def refresh(session: Session, model: str) -> None:
    """Bring a tracked selection up to date with its table."""
    from sqlmine.display.data import model_json, model_records
    from sqlmine.display.report import report
    from sqlmine.display.selection import change_section

    with session.connected(writing=True) as database:
        result = database.refresh(model)
    assert result.changes is not None
    sections = [change_section(result.changes), *report(result.model, full=session.full)]
    session.emit(sections, model_json(result.model) | asdict(result.changes), model_records(result.model))


COMMANDS = [demo, tables, profile, terms, tree, rules, scorecard, diff, fds, select, refresh]
