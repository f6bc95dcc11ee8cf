"""Extending a user's table by its parents' columns and by derived columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlmine.base import naming
from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.messages import Message, flag
from sqlmine.base.options import Names
from sqlmine.observer import Progress, unreported
from sqlmine.source.derived import Cutoff, date_columns, stated_column
from sqlmine.source.events import EventSettings, with_events
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.features.candidates import Candidates
from sqlmine.source.features.contents import Contents
from sqlmine.source.features.dating import year_column
from sqlmine.source.features.offers import FeatureOptions, Offer, chosen_features
from sqlmine.source.features.timing import Timing
from sqlmine.source.features.walk import Branch, walk
from sqlmine.source.features.within_rows import named_row_feature
from sqlmine.source.joins import Relatives
from sqlmine.source.joins.aliases import ColumnNames
from sqlmine.source.labels import NEXT, label_tables, measured_tables
from sqlmine.source.row_time import later_joined_columns, row_time
from sqlmine.source.tables import Source, single_names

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
    entity: str | None = None
    next_where: str | None = None
    selection: str = "characteristic"
    in_place: bool = False
    named: Sequence[str] = ()
    """All that the options call columns, as it was typed."""

    @property
    def joins(self) -> bool:
        """Whether any of the options calls for following keys to other tables."""
        return bool(self.join or self.key or self.horizon)

    def feature_options(self, table: Source) -> FeatureOptions:
        """What the options say of the candidates for derived columns."""
        return FeatureOptions(
            list(single_names([*self.named, *_listed(self.exclude)], table.names)),
            list(single_names(self.exclude, table.names)),
            keeps_all=self.selection == "none",
            may_fetch=not (self.in_place and table.engine.is_server),
        )


def extend_source(
    table: Source, target: str | None, settings: SourceSettings, progress: Progress = unreported
) -> ExtendedSource:
    """Add the joined and derived columns to a table, and find its target and any cutoff or backtest."""
    labelled = label_tables(str(target))
    is_column = target is None or match_name(target, table.names)
    counted = labelled or ([] if is_column else measured_tables(str(target)))
    relatives = None
    extended = ExtendedSource(table, table)
    if settings.joins:
        progress("Following the keys")
        if settings.entity:
            relatives = Relatives.of_entities(table, settings.entity, _listed(settings.key))
        else:
            relatives = Relatives.of(table, _listed(settings.key), counted, is_backtest=bool(labelled))
        joined = relatives.joined
        notes = list(joined.notes)
        if not (joined.recipe.additions or settings.horizon):
            notes.append(NOTHING_JOINED)
        extended = ExtendedSource(relatives.source, joined.source, joined.recipe, notes)
    for text in _listed(settings.derive):
        extended = extended.adding([stated_column(text, extended.source)])
    options = settings.feature_options(table)
    extended = _with_named_row_features(extended, options.named)
    if relatives and settings.horizon:
        progress("Reading the events")
        flat_table = table.table.path if settings.entity and table.table else None
        events = EventSettings(
            settings.horizon, settings.as_of, settings.active_within, settings.next_where, flat_table, options
        )
        return with_events(extended, relatives, str(target), events)
    if labelled and not any(name.casefold().startswith(f"{NEXT}.") for name in extended.source.names):
        raise SqlmineError(
            Message(
                "A target with {prefix}.{table} needs {option.horizon} DAYS, the days that it covers.",
                prefix=NEXT,
                table=labelled[0],
            )
        )
    if cutoff := Cutoff.of(extended.source, settings.time, settings.as_of):
        extended = replace(extended, cutoff=cutoff, later=cutoff.later_shares(extended.source))
    if target is None:
        return extended
    if relatives:
        progress("Reading the related tables")
        extended = _with_related_rows(
            extended, relatives, target, counted, options, no_derive=settings.no_derive
        )
    else:
        extended = replace(extended, target=extended.source.expression(target))
    return extended if settings.no_derive else _with_date_columns(extended, options.excluded)


def _listed(texts: str | Sequence[str]) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def _with_named_row_features(extended: ExtendedSource, named: Collection[str]) -> ExtendedSource:
    """Add the columns such as `debt / income` that the options name, as they were shown by an earlier run."""
    for name in named:
        if not match_name(name, extended.source.names) and (
            column := named_row_feature(name, extended.source)
        ):
            extended = replace(extended.adding([column]), automatic=extended.automatic | {name})
    return extended


def _with_related_rows(
    extended: ExtendedSource,
    relatives: Relatives,
    target: str,
    counted: Sequence[str],
    options: FeatureOptions,
    *,
    no_derive: bool,
) -> ExtendedSource:
    """Add the target, and the measures of the related tables that are worth having."""
    source = extended.source
    dialect = source.engine.dialect
    counted = [
        name
        for name in counted
        if not any(column.casefold().startswith(f"{name}.".casefold()) for column in source.names)
    ]
    reads = (
        [name for name in source.names if dialect.mentions(target, name)]
        if counted
        else source.expression(target).reads
    )
    outcomes = extended.inputs(reads)
    excluded = source.named(list(options.excluded), known_only=True)
    time = None if extended.cutoff else row_time(relatives, {*outcomes, *excluded})
    own_time = extended.cutoff.column if extended.cutoff else time or year_column(relatives.source)
    extended = _with_later_joined_columns(extended, relatives, own_time)
    if no_derive and not counted:
        return replace(extended, target=source.expression(target))

    found = walk(source, Timing(relatives, extended.cutoff, time, outcomes, counted))
    names = ColumnNames(source.names)
    offers = [
        Offer.of(Candidates(Contents(branch, _withheld(branch, source, outcomes, excluded))), names)
        for branch in found.branches
    ]
    labels = {
        name for offer in offers for name in offer.candidates if counted and dialect.mentions(target, name)
    }
    of_target = [offer for offer in offers if labels & offer.candidates.keys()]
    extended = extended.adding(offer.aggregates(labels) for offer in of_target)
    extended = replace(extended, target=extended.source.expression(target), needs_cutoff=found.needing_cutoff)
    # Whatever else is measured of a table that the target counts would give the target away.
    targets_tables = {offer.branch.table.table for offer in of_target}
    offers = [
        offer
        for offer in offers
        if not no_derive and targets_tables.isdisjoint(table.table for table in offer.branch.path.tables)
    ]
    chosen, notes = chosen_features(extended, offers, options)
    notes = [*extended.notes, *found.notes, *notes]
    if extended.cutoff and extended.cutoff.moment:
        notes.append(
            f"{flag('as_of')} leaves out dates and child rows after {extended.cutoff},"
            f" but no row of {source.name}."
            f" For predict, all child rows up to today count unless it gets {flag('as_of')} too."
        )
    if time and (dated := [offer.branch.name for offer in offers if offer.branch.aggregates.cutoff]):
        notes.append(f"Of {', '.join(dated)}, only the rows up to each row's own {time} count.")
    return replace(
        extended.adding(offer.aggregates(chosen) for offer in offers if offer.measures(chosen)),
        notes=notes,
        automatic=extended.automatic | chosen,
        of_earlier_rows={
            name: measure.inputs
            for offer in offers
            if offer.branch.is_own
            for name, measure in offer.measures(chosen).items()
        },
    )


def _withheld(
    branch: Branch, source: Source, outcomes: Collection[str], excluded: Collection[str]
) -> set[str]:
    """The columns of a branch that may hold outcomes. Of earlier rows, also those that are excluded."""
    if not branch.is_own:
        return {*outcomes}
    return {*outcomes, *excluded, *({*branch.rows.names} - {*source.names})}


def _with_later_joined_columns(
    extended: ExtendedSource, relatives: Relatives, time: str | None
) -> ExtendedSource:
    found = later_joined_columns(extended.source, relatives, time) if time else {}
    later = {name: share for name, share in found.items() if name not in extended.later}
    if not later:
        return extended
    note = (
        f"Left out for being later than {time} in most rows: {', '.join(later)}."
        f" If one was known at the time, keep it with {flag('numeric')}."
    )
    return replace(extended, row_time=time, later={**extended.later, **later}, notes=[*extended.notes, note])


def _with_date_columns(extended: ExtendedSource, excluded: Collection[str]) -> ExtendedSource:
    """Add parts of dates, and the days between them."""
    assert extended.target is not None
    source = extended.source
    target_inputs = extended.inputs(extended.target.reads)
    dates = _known_dates(extended, target_inputs, excluded)
    columns = [
        column
        for column in date_columns(source, dates, ColumnNames(source.names))
        if len(target_inputs.intersection(column.reads)) < 2
    ]
    return replace(
        extended.adding(columns), automatic=extended.automatic | {column.name for column in columns}
    )


def _known_dates(extended: ExtendedSource, target_inputs: set[str], excluded: Collection[str]) -> list[str]:
    """The date columns that can be built on without leaking the target. The cutoff's comes first.

    A planned date, such as a due date, is known from the start. It is safe even if the target reads it,
    provided that the target compares it with something that is not: the date of delivery, say.
    """
    source = extended.source
    cutoff_column = extended.cutoff and extended.cutoff.column
    outcomes = {name for name in target_inputs if name != cutoff_column and not naming.names_plan(name)}
    unknown = {*(outcomes or target_inputs), *extended.later, *source.named(list(excluded), known_only=True)}
    dates = [column.name for column in source.columns if column.type.is_moment]
    known = [name for name in dates if unknown.isdisjoint(extended.inputs([name]))]
    return sorted(known, key=lambda name: name != cutoff_column)
