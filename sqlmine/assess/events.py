"""The events behind new rows: whether they are fresh enough to score by, and complete enough to test by."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from sqlmine.assess.drift import ColumnDrift, Severity
from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.messages import Message
from sqlmine.model.predictors import Predictor
from sqlmine.scoring.batch import Batch
from sqlmine.source.backtest import Calendar
from sqlmine.source.derived import ChildAggregates
from sqlmine.source.derived.aggregates import aggregates_in
from sqlmine.source.derived.cutoff import TODAY, checked_day
from sqlmine.source.derived.spans import Span
from sqlmine.source.features.candidates import USUAL_WINDOW
from sqlmine.source.joins.relatives import distinct_values
from sqlmine.source.recipe import Addition, Recipe
from sqlmine.source.tables import Source, Tables

LAG_ALLOWED = 0.1
"""The share of the horizon by which events may lag. They may also lag by a pause that is usual for them."""


def stale_events(batch: Batch) -> Iterator[ColumnDrift]:
    """The child tables whose rows end well before the cutoff."""
    model = batch.model
    window = model.backtest.horizon if model.backtest else USUAL_WINDOW
    for events in aggregates_in(model.recipe.leading_to(model.tested_columns, batch.given.names)):
        if events.cutoff and not events.cutoff.column and (events.needs_cutoff or model.backtest):
            span = Span.of(batch.given.engine, events, events.cutoff, up_to=True)
            name = events.child[-1]
            if span is None:
                yield ColumnDrift(name, Severity.GROSS, 1.0, f"{name} has no rows up to {events.cutoff}.")
            elif -span.last > max(span.longest_pause, LAG_ALLOWED * window):
                description = Message(
                    "The rows of {name} end {days:,} days before {cutoff}, so all would seem to have"
                    " stopped. Load the later ones, or give an earlier {option.as_of}.",
                    name=name,
                    days=-span.last,
                    cutoff=events.cutoff,
                )
                yield ColumnDrift(name, Severity.GROSS, 1.0, description)


def as_entities(model: Predictor, source: Source) -> tuple[Predictor, Source]:
    """For a model of a flat table: the different values of its key in the source. Otherwise both as they are.

    If the source is a table of such events too, the model then measures those.
    """
    backtest = model.backtest
    if backtest is None or backtest.flat_table is None:
        return model, source
    if match_name(backtest.key, source.names) is None:
        raise SqlmineError(
            f"{source.name} has no column {backtest.key}, which the model '{model.name}' needs."
        )

    def on_source(addition: Addition) -> Addition:
        if not (
            isinstance(addition, ChildAggregates) and addition.child == backtest.flat_table and source.table
        ):
            return addition
        dating = addition.joins.leading_to([str(addition.date)], ()).additions
        has_events = all(
            match_name(name, source.names) for name in (dating[0].reads if dating else [str(addition.date)])
        )
        return replace(addition, child=source.table.path) if has_events else addition

    recipe = Recipe(tuple(map(on_source, model.recipe.additions)))
    return replace(model, recipe=recipe), distinct_values(source, [backtest.key])


def at_test_cutoff(model: Predictor, source: Source, as_of: str | None) -> tuple[date, Source]:
    """For a backtest: a cutoff whose horizon has passed, by default the latest; and the rows that count."""
    assert model.backtest is not None
    labels = aggregates_in(model.recipe.leading_to(model.target_columns, ()))
    events = [label.at(TODAY).fitted(source)[0] for label in labels]
    calendar = Calendar.of(source.engine, events)
    day = calendar.cutoff(model.backtest.horizon, checked_day(as_of) if as_of else None)
    return day, rows_in_scope(model.as_of(str(day)), source)


def rows_in_scope(model: Predictor, source: Source) -> Source:
    """The rows that a backtest's model applies to. For any other model, all rows.

    They are those that exist at the model's cutoff, and are active if it learned only from such.
    """
    tables = Tables(source.engine)
    if model.backtest is None:
        return source
    # Rows that bring their own features may come without the events.
    if not all(tables.named(".".join(events.child)) for events in aggregates_in(model.recipe)):
        return source
    _, rows = model.in_own_zone().recipe.leading_to(model.backtest.reads, source.names).fitted(source)
    return replace(source, sql=model.backtest.kept_rows(source.engine.dialect, rows.sql, source.names))


def scope_note(model: Predictor, source: Source, in_scope: Source) -> Iterator[str]:
    """A notice of how many of the source's rows are out of a backtest's scope, if any are."""
    if model.backtest and in_scope is not source:
        given = source.count()
        kept = in_scope.count()
        if kept < given and (days := model.backtest.active_within):
            yield f"{given - kept:,} rows had no event in {days} days, and are left out as in training."
        elif kept < given:
            yield f"{given - kept:,} rows did not exist at the cutoff, so their scores mean little."
