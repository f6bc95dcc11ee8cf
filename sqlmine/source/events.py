"""A source for --horizon: its rows at several cutoffs, labelled by later events and described by earlier."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from sqlmine.errors import SqlmineError
from sqlmine.options import Names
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
    horizon: int
    as_of: str | None
    active_within: int | None
    exclude: Names


@dataclass
class _Measured:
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
    """`label_tables` are the names that follow `next.` in the target."""
    table, horizon = extended.original, settings.horizon
    table.engine.observer.progress("Reading the events")
    children = find_children(table, relatives, TODAY, label_tables)
    measured = list(map(_Measured, children.found, _labels(table, children, target, horizon)))
    calendar = Calendar.of(table.engine, [_events(one.child, table) for one in measured if one.later])
    last = calendar.cutoff(horizon, checked_day(settings.as_of) if settings.as_of else None)
    days, column = calendar.cutoffs(last, horizon, table.count()), free_name("as_of", extended.source.names)
    cutoff = Cutoff(column if len(days) > 1 else None, days=days)

    names = ColumnNames([*extended.source.names, column])
    for one in measured:
        features = Features(replace(one.child, aggregates=one.child.aggregates.at(cutoff)))
        found = features.history(horizon) if one.child.aggregates.cutoff else features.totals()
        one.features = {names.new(one.child.name, name): measure for name, measure in found}
    # A table with one row for each, such as cancellations, says nothing of how active a row is.
    dated = [one for one in measured if one.child.aggregates.date]
    main = min(dated, key=lambda one: (one.child.is_single, not one.later))
    probes, probing = _probes(main.features, calendar, last, horizon)
    main.later |= probing
    recency = (
        name
        for one in (main, *(one for one in dated if not one.child.is_grandchild))
        for name, measure in one.features.items()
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
    additions = [one.child.aggregates.at(cutoff).measuring(one.features | one.later) for one in measured]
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
    table, column = extended.original, backtest.cutoff_column
    cutoff = extended.cutoff
    assert cutoff is not None
    extended = extended.adding([CutoffColumn(column, cutoff)])
    shares = cutoff.later_shares(extended.source)
    later = {name: share for name, share in shares.items() if name not in (backtest.start_column, column)}
    ages = list(_ages(extended, {*later, column, *extended.source.named(exclude, known_only=True)}, column))
    own = set(extended.source.names)
    extended = extended.adding([*ages[:MOST_AGES], *children])
    expression = extended.source.expression(target)
    at_last = recipe_at(extended.recipe, Cutoff(days=backtest.cutoffs[-1:])).leading_to(backtest.reads, ())
    extended = replace(
        extended,
        target=expression,
        later=later,
        automatic=frozenset(extended.source.names) - own - {*expression.reads},
        backtest=backtest.counted(table.engine, at_last.sql(table.engine.dialect, table.sql)),
    )
    keys = replace(extended.source.keys, primary=()) if cutoff.column else extended.source.keys
    return replace(
        extended, source=replace(extended.source, sql=extended.sql_with(extended.recipe), keys=keys)
    )


def _ages(extended: ExtendedSource, unknown: set[str], cutoff_column: str) -> Iterator[Computed]:
    names = ColumnNames(extended.source.names)
    for one in extended.source.columns:
        if one.type.is_moment and unknown.isdisjoint(extended.inputs([one.name])):
            yield Computed(names.new(one.name, "days_ago"), Formula.DAYS, (one.name, cutoff_column))


def _events(child: Child, table: Source) -> ChildAggregates:
    return child.aggregates.measuring({}).fitted(table)[0]


def _labels(table: Source, children: Children, target: str, horizon: int) -> list[dict[str, Measure]]:
    """For each child, those that the target mentions."""
    offered = [
        {
            f"{NEXT}.{child.name}.{name}": replace(one, days=horizon, offset=-horizon)
            for name, one in (Features(child).totals(None) if child.aggregates.date else ())
        }
        for child in children.found
    ]
    dialect = table.engine.dialect
    labels = [{name: one for name, one in own.items() if dialect.mentions(target, name)} for own in offered]
    if not any(offered):
        raise SqlmineError(
            " ".join(
                [
                    f"--horizon needs a table of dated rows that refer to {table.name}, and none was found.",
                    *children.notes,
                    "--key CHILD.COLUMN=PARENT.COLUMN states a key.",
                ]
            )
        )
    if not any(labels):
        listed = ", ".join(name for own in offered for name in own)
        raise SqlmineError(f"With --horizon, the target must use what follows the cutoff: one of {listed}.")
    return labels


def _probes(
    features: Mapping[str, Measure], calendar: Calendar, last: date, horizon: int
) -> tuple[Probes, dict[str, Measure]]:
    """The probes, and the measures of those that are taken from the last cutoff."""
    days_left, first = (calendar.last - last).days, f"{PROBE}first"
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
