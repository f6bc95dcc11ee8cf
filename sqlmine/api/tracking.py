"""Tracked selections: making one, and bringing it up to date with its table."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from sqlmine.api.selecting import (
    SELECTED,
    classifier_for,
    prepare_selection,
    stored_options,
    wrapped_model,
)
from sqlmine.api.study import Study
from sqlmine.engines import Engine
from sqlmine.errors import SqlmineError
from sqlmine.model.findings import Role, Step
from sqlmine.model.result import Model
from sqlmine.model.scales import Scale
from sqlmine.model.tracking import Changes, Tracking
from sqlmine.options import SelectOptions
from sqlmine.selection.fuzzy.copies import Comparison, used_columns
from sqlmine.selection.fuzzy.filter import FuzzyFilter
from sqlmine.selection.fuzzy.incremental import revised_order, sums_to_keep, updated_sums
from sqlmine.selection.fuzzy.likeness import axis_of, scale_of
from sqlmine.selection.fuzzy.measures import Distance
from sqlmine.selection.wrapper import Ranking, Selected, Selector, sample_note
from sqlmine.store.copies import drop_copy, keep_copy, new_copy_name
from sqlmine.store.outputs import copy_rows
from sqlmine.table.snapshot import Snapshot, take_snapshot
from sqlmine.table.source import Source

OUTGROWN = 2
"""Once the sample has grown to this many times the budget, it is drawn anew."""


def mine_tracked(source: Source, target: str, options: SelectOptions, keeper: Engine) -> Model:
    """`keeper` is the store's engine, which gets the copy."""
    method = FuzzyFilter(options)
    training = prepare_selection(source, target, options, method)
    study = training.study
    snapshot, features = study.profile.snapshot, training.table.features
    axes = tuple(axis_of(study.profile.columns[one.field.name], one) for one in features)
    scales = {one.field.name: scale for one in features if (scale := scale_of(one))}
    tracking = Tracking(new_copy_name(), _key_of(study), method.sample_rate(snapshot.rows), axes, (), {})

    with _used_rows(snapshot, keeper, tracking, scales) as rows:
        comparison = Comparison(keeper, rows, None, tracking, options.seed)
        pairs = comparison.pairs("now")
        distance = Distance(pairs, {}, together=method.corrected)
        search = method.search(distance, len(axes), keeper.observer)
        ranking = replace(
            method.ranking(search), sample_rows=pairs.given_rows if tracking.sample_rate < 1 else None
        )
        reduct = ranking.prefix(ranking.size)
        sums = sums_to_keep(search, distance, list(ranking.scores), reduct)
        model = wrapped_model(training, options, method, ranking)
        keep_copy(keeper, tracking.copy, comparison.new_copy)
    return replace(
        model,
        scales=scales,
        tracking=replace(tracking, reduct=reduct, sums=sums),
        notes=(*model.notes, _copy_note(tracking)),
    )


def refresh(model: Model, engine: Engine, keeper: Engine) -> tuple[Model, Changes]:
    """The model for its table's rows as they are now. Call it inside the workspace of `engine`."""
    if (old := model.tracking) is None or model.target is None:
        raise SqlmineError(f"'{model.name}' is not tracked. Add --track to `select --method fuzzy-distance`.")
    options, source = stored_options(model), _source_now(model, old, engine)
    snapshot = take_snapshot(source, source.expression(model.target))
    method, seed = FuzzyFilter(options), options.seed + snapshot.rows
    with _used_rows(snapshot, keeper, old, model.scales) as rows:
        comparison = Comparison(keeper, rows, old.copy, old, seed)
        changes = comparison.changes()
        if old.sample_rate > OUTGROWN * method.sample_rate(snapshot.rows):
            old = replace(old, sample_rate=method.sample_rate(snapshot.rows), sums={})
            comparison = Comparison(keeper, rows, None, old, seed)
        tracking, ranking = _revise(model, old, comparison, changes, method, keeper)
        if tracking.reduct == old.reduct:
            scores = zip(model.steps, ranking.scores.values(), strict=True)
            current = replace(model, steps=tuple(replace(step, score=score) for step, score in scores))
        else:
            current = _reselected(model, source, options, old, ranking)
        keep_copy(keeper, tracking.copy, comparison.new_copy)
    if changes != Changes(0, 0, 0):
        # Accuracies that were measured on the earlier rows say nothing of these.
        untested = tuple(replace(step, accuracy=None) for step in current.steps)
        current = replace(
            current, steps=untested if tracking.reduct == old.reduct else current.steps, validation=None
        )

    unread = [name for name in source.names if name not in {column.name for column in model.columns}]
    notes = [*sample_note(ranking, snapshot.rows), _copy_note(tracking)]
    notes += (
        [f"New columns are not considered: {', '.join(unread)}. Select anew for those."] if unread else []
    )
    current = replace(
        current,
        row_count=snapshot.rows,
        skipped_rows=snapshot.skipped_rows,
        settings={**model.settings, **ranking.settings},
        tracking=tracking,
        notes=tuple(notes),
    )
    gained = tuple(name for name in current.selected if name not in model.selected)
    lost = tuple(name for name in model.selected if name not in current.selected)
    return current, replace(changes, gained=gained, lost=lost)


def _revise(
    model: Model, old: Tracking, comparison: Comparison, changes: Changes, method: FuzzyFilter, keeper: Engine
) -> tuple[Tracking, Ranking]:
    """Update the sums, extend the reduct if it now falls short, and after removals drop what is spare."""
    names = [axis.name for axis in old.axes]
    order = [names.index(step.column) for step in model.steps]
    sums = updated_sums(comparison, old.sums, together=method.corrected)
    with closing(comparison.pairs("now")) as pairs:
        if len(pairs.classes) < 2:
            raise SqlmineError(f"The rows of {model.source} now have one class only. Nothing was changed.")
        distance = Distance(pairs, sums, together=method.corrected)
        search = method.search(distance, len(names), keeper.observer)
        reduct = search.extended(old.reduct)
        reduct = search.without_spares(reduct) if changes.removed or changes.changed else reduct
        order = revised_order(order, len(model.selected), old.reduct, reduct)
        sample_rows = pairs.given_rows if old.sample_rate < 1 else None
        ranking = Ranking(search.steps(order), len(reduct), sample_rows=sample_rows)
        sums = sums_to_keep(search, distance, order, reduct)
    return replace(old, copy=new_copy_name(), reduct=tuple(reduct), sums=sums), ranking


def _reselected(
    model: Model, source: Source, options: SelectOptions, old: Tracking, ranking: Ranking
) -> Model:
    """The wrapper picks an extension of its earlier choice or, if that lost a column, any prefix."""
    scores = {old.axes[at].name: score for at, score in ranking.scores.items()}
    selected = Selected(ranking, ranking.size)
    if options.classifier != "none":
        fixed = replace(
            options, include=list(scores), exclude=(), join=False, key=(), derive=(), no_derive=True
        )
        training = prepare_selection(source, str(model.target), fixed, None)
        features = [coding.field.name for coding in training.table.features]
        if constant := set(scores) - set(features):
            raise SqlmineError(f"{min(constant)} now has one value only. Select anew, with --replace.")
        shortest = len(model.selected) if set(model.selected) <= set(scores) else 1
        placed = {features.index(name): score for name, score in scores.items()}
        offered = Ranking(placed, ranking.size, range(max(shortest, 1), len(placed) + 1))
        selector = Selector(FuzzyFilter(options), classifier_for(options, training.learner(options)))
        [selected] = selector.wrap(training.table, [(offered, training.shares)])
    steps = tuple(
        Step(name, score, selected.accuracies.get(size), size <= selected.size)
        for size, (name, score) in enumerate(scores.items(), 1)
    )
    chosen, tracked = {step.column for step in steps if step.selected}, {axis.name for axis in old.axes}
    columns = tuple(
        replace(one, used=one.name in chosen, reason=SELECTED[one.name in chosen])
        if one.name in tracked
        else one
        for one in model.columns
    )
    return replace(model, steps=steps, columns=columns)


def _source_now(model: Model, tracking: Tracking, engine: Engine) -> Source:
    if engine.dialect.name != model.dialect:
        raise SqlmineError(
            f"'{model.name}' tracks a table in {model.dialect}, and {engine.name} is another engine."
        )
    source = Source(engine, model.source, model.source_sql, engine.describe(model.source_sql))
    types = {column.name: column.type for column in source.columns}
    needed = {*tracking.key, *model.target_columns, *(axis.name for axis in tracking.axes)}
    for column in model.columns:
        if column.name in needed:
            now = types.get(column.name)
            if now is None or not (
                column.type.compares_with(now) or (column.name in model.scales and now.is_number)
            ):
                change = f"was {column.type} and is now {now}" if now else "is gone"
                raise SqlmineError(
                    f"The schema of {model.source} has changed: the column {column.name} {change}. "
                    f"'{model.name}' is as it was; select anew, with --replace."
                )
    return source


def _key_of(study: Study) -> tuple[str, ...]:
    """The declared key, or else the first column that is a key in fact."""
    rows = study.profile.snapshot.rows
    found = [
        one.name for one in study.choice.columns.values() if one.role is Role.KEY and one.distinct == rows
    ]
    return study.source.keys.primary or tuple(found[:1])


@contextmanager
def _used_rows(
    snapshot: Snapshot, keeper: Engine, tracking: Tracking, scales: Mapping[str, Scale]
) -> Iterator[str]:
    """The table's tracked columns as a relation where the copy is. They may have to be carried there."""
    query = used_columns(snapshot, tracking.key, tracking.axes, scales)
    keeper.observer.progress("Comparing the rows with their copy")
    with ExitStack() as stack:
        rows = f"({query}) AS used"
        if keeper is not snapshot.engine:
            rows = new_copy_name()
            stack.callback(drop_copy, keeper, rows)
            with keeper.transaction(writing=True):
                copy_rows(snapshot.engine, query, keeper, rows)
            stack.enter_context(keeper.workspace())
        yield rows


def _copy_note(tracking: Tracking) -> str:
    return f"Tracking keeps a copy of the used columns, in {tracking.copy}. `sqlmine drop` removes it."
