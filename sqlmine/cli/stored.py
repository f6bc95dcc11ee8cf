"""The commands that work with stored models."""

from datetime import UTC, datetime
from typing import Any

import click

from sqlmine.api.options import AS_OF, POSITIVE, ScoreOptions
from sqlmine.base.errors import SqlmineError
from sqlmine.base.options import ANSWERS, DIALECTS, FORMATS
from sqlmine.cli import parameters
from sqlmine.cli.session import FOUND_WANTING, Session, with_session


@click.command()
@parameters.db
@parameters.model
@parameters.table
@click.option("--into", metavar="NAME", help="Write a table instead of CSV.")
@click.option("--view", metavar="NAME", help="Make a view that scores the table whenever it is read.")
@click.option("--replace", is_flag=True, help="Replace the scores of an earlier run.")
@click.option("--append", is_flag=True, help="Add to earlier scores, with the model's name and the time.")
@parameters.options(ScoreOptions.declared())
@with_session
def predict(session: Session, model: str, table: str | None, keep: tuple[str, ...], **options: Any) -> None:
    """Apply a model to a table's rows.

    \b
    sqlmine predict shop.duckdb late_orders new_orders > scored.csv
    sqlmine predict shop.duckdb late_orders new_orders --into scores --replace
    """
    started = datetime.now(UTC)
    options["keep"] = keep or None
    output = {name: options.pop(name) for name in ("into", "view", "replace", "append")}
    into, view = output["into"], output["view"]
    with session.connected(writing=bool(into or view)) as database:
        if any(output.values()):
            database.predict(model, table, started=started, **output, **options)
            session.notice(f"Wrote the scores to the table {into}." if into else f"Made the view {view}.")
            if session.as_json:
                session.emit_json({"model": model, "into": into, "view": view})
            return
        scored = database.scored(model, table, **options)
        if session.as_json:
            rows = [dict(zip(scored.names, row, strict=True)) for row in scored.rows()]
            session.emit_json({"model": model, "predictions": rows})
        else:
            session.emit_csv(scored.names, scored.written_rows())


@click.command()
@parameters.db
@parameters.model
@parameters.table
@parameters.option("as_of", str, AS_OF)
@click.option("--strict", is_flag=True, help="Exit with status 3 if the model no longer holds.")
@with_session
def evaluate(session: Session, model: str, table: str | None, as_of: str | None, strict: bool) -> None:
    """Show how rows differ from the training rows and, if they have the target, how right the model is."""
    from sqlmine.display.data import evaluation_json, evaluation_records
    from sqlmine.display.evaluation import evaluation_report

    with session.connected(writing=False) as database:
        evaluation = database.evaluate(model, table, as_of=as_of)
    sections = evaluation_report(evaluation, full=session.full)
    session.emit(sections, evaluation_json(evaluation), evaluation_records(evaluation))
    if strict and not evaluation.holds:
        raise click.exceptions.Exit(FOUND_WANTING)


@click.command()
@parameters.db
@parameters.model
@click.option(
    "--format", type=click.Choice(FORMATS), default="text", show_default=True, help="What to show it as."
)
@click.option(
    "--dialect", type=click.Choice(DIALECTS), help="The engine that the SQL is for.  [default: the source's]"
)
@click.option("--answer", type=click.Choice(ANSWERS), help="What --format sql gives.  [default: prediction]")
@parameters.option("positive", str, POSITIVE)
@parameters.option("as_of", str, AS_OF)
@with_session
def show(
    session: Session,
    model: str,
    format: str,
    dialect: str | None,
    answer: str | None,
    positive: str | None,
    as_of: str | None,
) -> None:
    """Show a stored model, or give it as SQL, a web page, a graph or a dbt test."""
    if format != "text" and session.as_csv:
        raise SqlmineError(f"--format {format} has no CSV form.")
    if dialect and format == "text":
        raise SqlmineError("--dialect goes with --format sql, query or html.")
    with session.connected(writing=False) as database:
        result = database.model(model).with_positive(positive)
    if format == "text" and not (as_of or answer):
        session.emit_model(result.model)
        return
    shown = result.show(format, dialect, as_of=as_of, answer=answer)
    if session.as_json:
        session.emit_json({"model": result.name, format: shown})
    else:
        session.emit_lines([shown])


@click.command()
@parameters.db
@with_session
def models(session: Session) -> None:
    """List the stored models."""
    from sqlmine.display.listings import model_sections

    with session.connected(writing=False) as database:
        listing = database.store.listing()
    session.emit(model_sections(listing), {"models": listing}, listing)


@click.command()
@parameters.db
@parameters.model
@with_session
def drop(session: Session, model: str) -> None:
    """Remove a stored model."""
    with session.connected(writing=True) as database:
        database.drop(model)
    session.notice(f"Dropped {model}.")
    if session.as_json:
        session.emit_json({"model": model})


COMMANDS = [predict, evaluate, show, models, drop]
