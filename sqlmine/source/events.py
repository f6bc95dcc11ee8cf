"""A backtest's source: its rows at several cutoffs, labelled by later events and described by earlier."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from sqlmine.base import naming
from sqlmine.source.backtest import Backtest, Calendar, start_column
from sqlmine.source.derived import ChildAggregates, Computed, Cutoff, CutoffColumn, Formula
from sqlmine.source.derived.cutoff import TODAY, checked_day
from sqlmine.source.derived.measures import Function
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.features.candidates import Candidates, matching_history, windows_around
from sqlmine.source.features.contents import Contents
from sqlmine.source.features.offers import FeatureOptions, Offer, chosen_features
from sqlmine.source.features.timing import Timing
from sqlmine.source.features.walk import Branch, walk
from sqlmine.source.joins import Relatives, key_names
from sqlmine.source.joins.aliases import ColumnNames
from sqlmine.source.labels import COUNTED, Labels, find_labels, label_tables
from sqlmine.source.lost_events import lost_events
from sqlmine.source.probes import Probes
from sqlmine.source.tables import Source, free_name

MOST_AGES = 4


@dataclass(frozen=True)
class EventSettings:
    """The user's options for learning from events."""

    horizon: int
    as_of: str | None
    active_within: int | None
    next_where: str | None
    flat_table: tuple[str, ...] | None
    features: FeatureOptions


def with_events(
    extended: ExtendedSource, relatives: Relatives, target: str, settings: EventSettings
) -> ExtendedSource:
    """Take the source's rows at several cutoffs, with features from earlier events and labels from later."""
    source = extended.source
    horizon = settings.horizon
    found = walk(source, Timing(relatives, TODAY, counted=label_tables(target)))
    all_labels = find_labels(extended.original, found, target, horizon, settings.next_where)
    calendar = Calendar.of(source.engine, [_events(labels.branch, source) for labels in all_labels])
    last = calendar.cutoff(horizon, checked_day(settings.as_of) if settings.as_of else None)
    at_last = Cutoff(days=(str(last),))
    column = free_name("as_of", source.names)
    names = ColumnNames([*source.names, column])
    offers = [
        Offer.of(Candidates(Contents(_at(branch, at_last)), horizon), names) for branch in found.branches
    ]
    if settings.next_where:
        offers = [_with_matching_history(offer, all_labels, horizon, names) for offer in offers]
    main = _main_offer(offers, all_labels)
    backtest = _backtest(extended, offers, main, column, calendar, settings)

    cutoff = Cutoff(column if backtest.has_earlier_cutoffs else None, days=backtest.cutoffs)
    offers = [replace(offer, branch=_at(offer.branch, cutoff)) for offer in offers]
    main = _main_offer(offers, all_labels)
    all_labels = [replace(labels, branch=_at(labels.branch, cutoff)) for labels in all_labels]
    extended = _at_cutoffs(replace(extended, cutoff=cutoff), backtest, settings.features.excluded)
    needed = {*backtest.recency, *filter(None, [backtest.value_column])}
    needed.update(
        name
        for offer in offers
        for name in offer.candidates
        if source.engine.dialect.mentions(target.replace("next.", "next_"), name)
    )
    labelled = _labelled(extended, backtest, _additions(offers, needed, all_labels), target)
    chosen, notes = chosen_features(labelled, offers, settings.features)

    of_all_events = {name: measure for name, measure in main.measures(main.basic).items() if not measure.only}
    probes = Probes.of(of_all_events, calendar, last, horizon)
    measured = _additions(
        offers, chosen | needed, [*all_labels, Labels(main.branch, dict(probes.from_cutoff))]
    )
    from_end = main.branch.aggregates.at(Cutoff(days=(probes.end,))).measuring(probes.from_end)
    losses, warnings = lost_events(
        (labels.branch for labels in all_labels), is_flat=bool(settings.flat_table)
    )
    return replace(
        _labelled(extended, backtest, [*measured, from_end], target),
        probes=probes,
        notes=[*extended.notes, *found.notes, *notes, *losses],
        warnings=warnings,
    )


def _at(branch: Branch, cutoff: Cutoff) -> Branch:
    return replace(branch, aggregates=branch.aggregates.at(cutoff))


def _with_matching_history(
    offer: Offer, all_labels: Sequence[Labels], horizon: int, names: ColumnNames
) -> Offer:
    """If the labels count only some of the offer's events, offer the history of those too."""
    for labels in all_labels:
        if labels.branch.name == offer.branch.name:
            history = {
                names.new(offer.branch.name, candidate.name): candidate
                for candidate in matching_history(COUNTED, horizon)
            }
            aggregates = replace(offer.branch.aggregates, joins=labels.branch.aggregates.joins)
            branch = replace(offer.branch, aggregates=aggregates)
            return replace(offer, branch=branch, candidates={**offer.candidates, **history})
    return offer


def _events(branch: Branch, source: Source) -> ChildAggregates:
    return branch.aggregates.measuring({}).fitted(source)[0]


def _main_offer(offers: Sequence[Offer], all_labels: Sequence[Labels]) -> Offer:
    """The table whose events show that a row is active. One with a row each, like cancellations, is last."""
    labelled = {labels.branch.name for labels in all_labels}
    dated = (offer for offer in offers if offer.branch.aggregates.date)
    return min(dated, key=lambda offer: (offer.branch.is_single, offer.branch.name not in labelled))


def _backtest(
    extended: ExtendedSource,
    offers: Sequence[Offer],
    main: Offer,
    column: str,
    calendar: Calendar,
    settings: EventSettings,
) -> Backtest:
    """Count the rows at the offers' cutoff, the last, and take as many earlier ones as they need."""
    table = extended.original
    events = main.branch.aggregates
    assert events.cutoff is not None
    assert events.cutoff.days is not None
    recency = [
        name
        for offer in (main, *(offer for offer in offers if offer.branch.path.is_direct))
        for name, candidate in offer.candidates.items()
        if candidate.measure.function is Function.SINCE_LAST and not candidate.measure.only
    ]
    backtest = Backtest(
        settings.horizon,
        column,
        events.cutoff.days,
        _key(extended.original, main.branch),
        tuple(dict.fromkeys(recency)),
        start_column(extended.source, table.event_dates, events),
        settings.active_within,
        last_event=str(calendar.last),
        value_column=_value_column([main, *offers], settings.horizon),
        flat_table=settings.flat_table,
    )
    at_last = extended.adding([CutoffColumn(column, events.cutoff), *_additions(offers, recency, ())])
    counted = at_last.recipe.leading_to(backtest.reads, ()).sql(table.engine.dialect, table.sql)
    backtest = backtest.counted(table.engine, counted)
    read = sum(offer.branch.path.link.overlap.rows for offer in offers)
    cutoffs = calendar.cutoffs(
        checked_day(backtest.cutoffs[-1]), settings.horizon, table.count(), backtest.active_rows or 0, read
    )
    return replace(backtest, cutoffs=cutoffs)


def _key(table: Source, main: Branch) -> str:
    """The column by which a row recurs. If the events are its parent's, that is not the key to them."""
    if main.path.ancestor.is_shared:
        return key_names.likely_key(table)[0]
    return main.aggregates.pairs[0].parent_column


def _value_column(offers: Sequence[Offer], horizon: int) -> str | None:
    """The first total of money over the longest usual window."""
    days = windows_around(horizon)[-1]
    for offer in offers:
        for name, (_, measure, _) in offer.candidates.items():
            is_money = len(measure.inputs) > 1 or any(map(naming.names_money, measure.inputs))
            if measure.function is Function.TOTAL and measure.days == days and is_money:
                return name
    return None


def _additions(
    offers: Sequence[Offer], names: Collection[str], all_labels: Sequence[Labels]
) -> list[ChildAggregates]:
    """For each table, one addition of its named candidates and of its labels."""
    additions = []
    for offer in offers:
        own = [labels for labels in all_labels if labels.branch.name == offer.branch.name]
        measures = offer.measures(names) | {
            name: measure for labels in own for name, measure in labels.measures.items()
        }
        if measures:
            additions.append((own[0] if own else offer).branch.aggregates.measuring(measures))
    return additions


def _at_cutoffs(extended: ExtendedSource, backtest: Backtest, excluded: Collection[str]) -> ExtendedSource:
    """Repeat the rows at each cutoff, with the ages of their dates that were known by then."""
    column = backtest.cutoff_column
    cutoff = extended.cutoff
    assert cutoff is not None
    extended = extended.adding([CutoffColumn(column, cutoff)])
    shares = cutoff.later_shares(extended.source)
    later = {name: share for name, share in shares.items() if name not in (backtest.start_column, column)}
    unknown = {*later, column, *extended.source.named(list(excluded), known_only=True)}
    ages = list(_ages(extended, unknown, column))[:MOST_AGES]
    keys = replace(extended.source.keys, primary=()) if cutoff.column else extended.source.keys
    extended = replace(extended, source=replace(extended.source, keys=keys), later=later)
    return replace(extended.adding(ages), automatic=extended.automatic | {age.name for age in ages})


def _labelled(
    extended: ExtendedSource, backtest: Backtest, measured: Sequence[ChildAggregates], target: str
) -> ExtendedSource:
    """Add the measures and the target, and keep the rows that count."""
    extended = extended.adding(measured)
    expression = extended.source.expression(target)
    added = {name for addition in measured for name in addition.adds}
    extended = replace(
        extended,
        target=expression,
        automatic=(extended.automatic | added) - {*expression.reads},
        backtest=backtest,
    )
    return replace(extended, source=replace(extended.source, sql=extended.sql_with(extended.recipe)))


def _ages(extended: ExtendedSource, unknown: set[str], cutoff_column: str) -> Iterator[Computed]:
    """For each date that rests on no `unknown` column, a column of the days from it to the cutoff."""
    names = ColumnNames(extended.source.names)
    for column in extended.source.columns:
        if column.type.is_moment and unknown.isdisjoint(extended.inputs([column.name])):
            yield Computed(names.new(column.name, "days_ago"), Formula.DAYS, (column.name, cutoff_column))
