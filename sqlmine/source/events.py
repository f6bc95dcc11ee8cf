"""A backtest's source: its rows at several cutoffs, labelled by later events and described by earlier."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.options import Names
from sqlmine.source.backtest import Backtest, Calendar, Probes, recipe_at, start_column
from sqlmine.source.derived import ChildAggregates, Computed, Cutoff, CutoffColumn, Formula
from sqlmine.source.derived.children import Child, Children, find_children
from sqlmine.source.derived.cutoff import TODAY, checked_day
from sqlmine.source.derived.features import Features
from sqlmine.source.derived.measures import Function, Measure
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.joins import Relatives
from sqlmine.source.joins.aliases import ColumnNames
from sqlmine.source.tables import OWN_PREFIX, Source, free_name

NEXT = "next"
PROBE = f"{OWN_PREFIX}probe_"
MOST_AGES = 4


@dataclass(frozen=True)
class EventSettings:
    """The user's options for learning from events."""

    horizon: int
    as_of: str | None
    active_within: int | None
    exclude: Names


@dataclass
class _Measured:
    """A child table and all that is measured of it."""

    child: Child
    later: dict[str, Measure]
    """The labels and probes."""
    features: dict[str, Measure] = field(default_factory=dict)


def with_events(
    extended: ExtendedSource,
    relatives: Relatives,
    target: str,
    label_tables: Collection[str],
    settings: EventSettings,
) -> ExtendedSource:
    """Take the source's rows at several cutoffs, with features from earlier events and labels from later.

    `label_tables` are the names that follow `next.` in the target.
    """
    table = extended.original
    horizon = settings.horizon
    children = find_children(table, relatives, TODAY, label_tables)
    all_measured = list(map(_Measured, children.counted, _labels(table, children, target, horizon)))
    calendar = Calendar.of(
        table.engine, [_events(measured.child, table) for measured in all_measured if measured.later]
    )
    last = calendar.cutoff(horizon, checked_day(settings.as_of) if settings.as_of else None)
    days = calendar.cutoffs(last, horizon, table.count())
    column = free_name("as_of", extended.source.names)
    cutoff = Cutoff(column if len(days) > 1 else None, days=days)

    names = ColumnNames([*extended.source.names, column])
    for measured in all_measured:
        features = Features(replace(measured.child, aggregates=measured.child.aggregates.at(cutoff)))
        measures = features.history(horizon) if measured.child.aggregates.cutoff else features.totals()
        measured.features = {names.new(measured.child.name, name): measure for name, measure in measures}
    # A table with one row for each, such as cancellations, says nothing of how active a row is.
    dated = [measured for measured in all_measured if measured.child.aggregates.date]
    main = min(dated, key=lambda measured: (measured.child.is_single, not measured.later))
    probes, probing = _probes(main.features, calendar, last, horizon)
    main.later |= probing
    direct = [measured for measured in dated if not measured.child.is_grandchild]
    recency = (
        name
        for measured in (main, *direct)
        for name, measure in measured.features.items()
        if measure.function is Function.SINCE_LAST
    )
    backtest = Backtest(
        horizon,
        column,
        days,
        main.child.aggregates.pairs[0].parent_column,
        tuple(dict.fromkeys(recency)),
        start_column(table, main.child.aggregates.at(Cutoff(days=days[-1:]))),
        settings.active_within,
    )
    additions = [
        measured.child.aggregates.at(cutoff).measuring(measured.features | measured.later)
        for measured in all_measured
    ]
    additions.append(_event_counts(main.child.aggregates, probes))
    extended = replace(extended, notes=[*extended.notes, *children.notes], probes=probes, cutoff=cutoff)
    return _at_cutoffs(extended, backtest, additions, target, settings.exclude)


def _at_cutoffs(
    extended: ExtendedSource,
    backtest: Backtest,
    children: Sequence[ChildAggregates],
    target: str,
    exclude: Names,
) -> ExtendedSource:
    """Repeat the rows at each cutoff, add the measures and the target, and keep the rows that count."""
    table = extended.original
    column = backtest.cutoff_column
    cutoff = extended.cutoff
    assert cutoff is not None
    extended = extended.adding([CutoffColumn(column, cutoff)])
    shares = cutoff.later_shares(extended.source)
    later = {name: share for name, share in shares.items() if name not in (backtest.start_column, column)}
    unknown = {*later, column, *extended.source.named(exclude, known_only=True)}
    ages = list(_ages(extended, unknown, column))
    earlier_names = set(extended.source.names)
    extended = extended.adding([*ages[:MOST_AGES], *children])
    expression = extended.source.expression(target)
    at_last = recipe_at(extended.recipe, Cutoff(days=backtest.cutoffs[-1:])).leading_to(backtest.reads, ())
    extended = replace(
        extended,
        target=expression,
        later=later,
        automatic=frozenset(extended.source.names) - earlier_names - {*expression.reads},
        backtest=backtest.counted(table.engine, at_last.sql(table.engine.dialect, table.sql)),
    )
    keys = replace(extended.source.keys, primary=()) if cutoff.column else extended.source.keys
    return replace(
        extended, source=replace(extended.source, sql=extended.sql_with(extended.recipe), keys=keys)
    )


def _ages(extended: ExtendedSource, unknown: set[str], cutoff_column: str) -> Iterator[Computed]:
    """For each date that rests on no `unknown` column, a column of the days from it to the cutoff."""
    names = ColumnNames(extended.source.names)
    for column in extended.source.columns:
        if column.type.is_moment and unknown.isdisjoint(extended.inputs([column.name])):
            yield Computed(names.new(column.name, "days_ago"), Formula.DAYS, (column.name, cutoff_column))


def _events(child: Child, table: Source) -> ChildAggregates:
    return child.aggregates.measuring({}).fitted(table)[0]


def _labels(table: Source, children: Children, target: str, horizon: int) -> list[dict[str, Measure]]:
    """For each child, the measures of its later rows that the target mentions, by their names."""
    offered = [_possible_labels(child, horizon) for child in children.counted]
    dialect = table.engine.dialect
    labels = [
        {name: measure for name, measure in measures.items() if dialect.mentions(target, name)}
        for measures in offered
    ]
    if not any(offered):
        problem = Message(
            "{option.horizon} needs a table of dated rows that refer to {table}, and none was found.",
            table=table.name,
        )
        advice = Message("{option.key} CHILD.COLUMN=PARENT.COLUMN states a key.")
        raise SqlmineError(Message.joined(" ", [problem, *children.notes, advice]))
    if not any(labels):
        listed = ", ".join(name for measures in offered for name in measures)
        raise SqlmineError(
            Message(
                "With {option.horizon}, the target must use what follows the cutoff: one of {listed}.",
                listed=listed,
            )
        )
    return labels


def _possible_labels(child: Child, horizon: int) -> dict[str, Measure]:
    """The count and totals of a dated child's rows in the horizon after the cutoff, by their names."""
    if not child.aggregates.date:
        return {}
    return {
        f"{NEXT}.{child.name}.{name}": replace(measure, days=horizon, offset=-horizon)
        for name, measure in Features(child).totals(None)
    }


def _probes(
    features: Mapping[str, Measure], calendar: Calendar, last: date, horizon: int
) -> tuple[Probes, dict[str, Measure]]:
    """The probes, and the measures of those that are taken from the last cutoff."""
    days_left = (calendar.last - last).days
    first = f"{PROBE}first"
    totals = {
        name: measure
        for name, measure in features.items()
        if measure.function in (Function.COUNT, Function.TOTAL, Function.SPAN) and not measure.days
    }
    probes = Probes(
        str(calendar.last),
        {f"{PROBE}count_{number}": window for number, window in enumerate(calendar.windows(horizon))},
        first,
        {name: f"{PROBE}total_{number}" for number, name in enumerate(totals)},
    )
    over_all_time = {
        probes.totals[name]: replace(measure, offset=-days_left, known_at=None)
        for name, measure in totals.items()
    }
    return probes, {first: Measure(Function.SINCE_FIRST), **over_all_time}


def _event_counts(events: ChildAggregates, probes: Probes) -> ChildAggregates:
    """The probes that are taken from the end of the data, and so are the same at every cutoff."""
    counts = {
        name: Measure(Function.COUNT, days=oldest - latest, offset=latest)
        for name, (latest, oldest) in probes.counts.items()
    }
    return events.at(Cutoff(days=(probes.end,))).measuring(counts)
