"""Extending a user's table by its parents' columns and by derived columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlmine.base import naming
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message, flag
from sqlmine.base.options import Names
from sqlmine.observer import Progress, unreported
from sqlmine.source.derived import Cutoff, date_columns, stated_column
from sqlmine.source.derived.children import Children, find_children
from sqlmine.source.derived.features import USUAL_WINDOW, Features
from sqlmine.source.events import NEXT, EventSettings, with_events
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.joins import Relatives
from sqlmine.source.joins.aliases import ColumnNames
from sqlmine.source.recipe import Addition
from sqlmine.source.tables import Source

NOTHING_JOINED = f"No parent table was joined. If a column refers to one, state that with {flag('key')}."


@dataclass(frozen=True)
class SourceSettings:
    """The user's options that say which columns are added to a table, and as of when."""

    join: bool = False
    key: str | Sequence[str] = ()
    derive: str | Sequence[str] = ()
    no_derive: bool = False
    time: str | None = None
    as_of: str | None = None
    exclude: Names = ()
    horizon: int | None = None
    active_within: int | None = None

    @property
    def joins(self) -> bool:
        """Whether any of the options calls for following keys to other tables."""
        return bool(self.join or self.key or self.horizon)


def extend_source(
    table: Source, target: str | None, settings: SourceSettings, progress: Progress = unreported
) -> ExtendedSource:
    """Add the joined and derived columns to a table, and find its target and any cutoff or backtest."""
    label_tables = re.findall(rf"\b{NEXT}\.([^.]+)\.", str(target), re.IGNORECASE)
    relatives = None
    extended = ExtendedSource(table, table)
    if settings.joins:
        progress("Following the keys")
        relatives = Relatives.of(table, _listed(settings.key), label_tables)
        joined = relatives.joined
        notes = list(joined.notes)
        if not (joined.recipe.additions or settings.horizon):
            notes.append(NOTHING_JOINED)
        extended = ExtendedSource(table, joined.source, joined.recipe, notes)
    for text in _listed(settings.derive):
        extended = extended.adding([stated_column(text, extended.source)])
    if relatives and settings.horizon:
        progress("Reading the events")
        events = EventSettings(settings.horizon, settings.as_of, settings.active_within, settings.exclude)
        return with_events(extended, relatives, str(target), label_tables, events)
    if label_tables and not any(name.casefold().startswith(f"{NEXT}.") for name in extended.source.names):
        raise SqlmineError(
            Message(
                "A target with {prefix}.{table} needs {option.horizon} DAYS, the days that it covers.",
                prefix=NEXT,
                table=label_tables[0],
            )
        )
    if target is not None:
        extended = replace(extended, target=extended.source.expression(target))
    if cutoff := Cutoff.of(extended.source, settings.time, settings.as_of):
        extended = replace(extended, cutoff=cutoff, later=cutoff.later_shares(extended.source))
    if extended.target is None or settings.no_derive:
        return extended
    return _with_automatic_columns(extended, relatives, extended.inputs(extended.target.reads), settings)


def _listed(texts: str | Sequence[str]) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def _with_automatic_columns(
    extended: ExtendedSource, relatives: Relatives | None, target_inputs: set[str], settings: SourceSettings
) -> ExtendedSource:
    """Add the columns that nobody asked for: parts of dates, days between them, and children's measures."""
    table = extended.original
    cutoff = extended.cutoff
    names = ColumnNames(extended.source.names)
    additions: list[Addition] = [
        column
        for column in date_columns(_known_dates(extended, target_inputs, settings.exclude), names)
        if len(target_inputs.intersection(column.reads)) < 2
    ]
    children = find_children(table, relatives, cutoff, target_inputs) if relatives else Children()
    for child in children.counted:
        features = Features(child, target_inputs)
        measures = features.history(USUAL_WINDOW) if child.aggregates.cutoff else features.totals()
        additions.append(
            child.aggregates.measuring({names.new(child.name, name): measure for name, measure in measures})
        )
    notes = [*extended.notes, *children.notes]
    if cutoff and cutoff.moment:
        notes.append(
            f"{flag('as_of')} leaves out dates and child rows after {cutoff}, but no row of {table.name}."
            f" For predict, all child rows up to today count unless it gets {flag('as_of')} too."
        )
    automatic = frozenset(name for addition in additions for name in addition.adds)
    return replace(
        extended.adding(additions), notes=notes, automatic=automatic, needs_cutoff=children.needing_cutoff
    )


def _known_dates(extended: ExtendedSource, target_inputs: set[str], exclude: Names) -> list[str]:
    """The date columns that can be built on without leaking the target. The cutoff's comes first.

    A planned date, such as a due date, is known from the start. It is safe even if the target reads it,
    provided that the target compares it with something that is not: the date of delivery, say.
    """
    source = extended.source
    cutoff_column = extended.cutoff and extended.cutoff.column
    outcomes = {name for name in target_inputs if name != cutoff_column and not naming.names_plan(name)}
    unknown = {*(outcomes or target_inputs), *extended.later, *source.named(exclude, known_only=True)}
    dates = [column.name for column in source.columns if column.type.is_moment]
    known = [name for name in dates if unknown.isdisjoint(extended.inputs([name]))]
    return sorted(known, key=lambda name: name != cutoff_column)
