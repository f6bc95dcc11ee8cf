"""Tracked selections: making one, and bringing it up to date with its table."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import cast

from sqlmine.api.options import SelectOptions
from sqlmine.api.pipeline import Fit, Method, mine
from sqlmine.api.selecting import SELECTED, encode, selection_method, selector_for, stored_options, wrap
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.columns.assignment import unplaced_note
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.columns.scales import Scale
from sqlmine.columns.weighting import invalid_weights
from sqlmine.engines import Engine, Reader
from sqlmine.model.models import Model
from sqlmine.model.selection import Changes, Selection, Step, Tracking, as_selection
from sqlmine.observer import Progress
from sqlmine.reducts.fuzzy.filter import FuzzyFilter
from sqlmine.reducts.fuzzy.similarity import axis_of, position_sql, scale_of
from sqlmine.reducts.fuzzy.tracking import Comparison, first_ranking, revised_ranking, used_columns
from sqlmine.reducts.wrapper import SLACK, BestPrefix, Ranking
from sqlmine.search.training import Training
from sqlmine.source.snapshot import Field, Snapshot, take_snapshot
from sqlmine.source.tables import Source
from sqlmine.source.texts import commonest_texts
from sqlmine.source.working_set import WorkingSet
from sqlmine.store.copies import drop_copy, keep_copy, new_copy_name
from sqlmine.store.copying import copy_rows

COMPARING = "Comparing the rows with their copy"
OUTGROWN = 2
"""Once the sample has grown to this many times the budget, it is drawn anew."""


def tracked_method(options: SelectOptions, engine: Reader, store: Engine, progress: Progress) -> Method:
    """Make the method that selects by fuzzy distance, and leaves a copy of the used columns in `store`."""
    ranker = options.pick(FuzzyFilter, progress=progress)

    def fit(training: Training) -> Fit:
        profile, features = training.roles.profile, training.dataset.features
        axes = tuple(axis_of(profile.columns[feature.field.name], feature) for feature in features)
        scales = {feature.field.name: scale for feature in features if (scale := scale_of(feature))}
        rate = ranker.sample_rate(profile.snapshot.rows)
        tracking = Tracking(new_copy_name(), _key_of(training.roles), rate, axes, (), {})
        # A refresh compares the source's own values with the copy, so the working set's will not do.
        snapshot = profile.snapshot
        if snapshot.engine is not engine:
            snapshot = Snapshot.of(profile.source, profile.extended.target).counted()
        weights = training.dataset.encodings.weights
        unit = weights.scale * weights.unit if weights else None
        progress(COMPARING)
        with _used_rows(snapshot, store, tracking, scales, options.weight) as rows:
            comparison = Comparison(store, rows, None, tracking, options.seed, unit)
            tracking, ranking = first_ranking(comparison, tracking, ranker)
            fitted = wrap(training, options, ranking)
            keep_copy(store, tracking.copy, comparison.new_copy)
        result = partial(fitted.result, scales=scales, tracking=tracking)
        settings = dict(fitted.settings)
        if unit:
            settings["weight_unit"] = unit
        return replace(fitted, result=result, notes=[*fitted.notes, _copy_note(tracking)], settings=settings)

    return _on_all_rows(selection_method(options, fit), in_place=options.in_place or store is engine)


def refresh(
    stored: Model, working_set: WorkingSet, store: Engine, progress: Progress
) -> tuple[Selection, Changes]:
    """Revise a selection for its table's rows as they are now. Call it inside `working_set`."""
    refusal = SqlmineError(
        Message(
            "'{model}' is not tracked. Select with {option.method} fuzzy-distance and {option.track}.",
            model=stored.name,
        )
    )
    model = as_selection(stored, refusal)
    if model.tracking is None:
        raise refusal
    old = model.tracking
    options = stored_options(model)
    source = _source_now(model, old, working_set.source)
    target = source.expression(str(model.target))
    is_apart = store is not source.engine
    # One statement carries the rows to another store, so they need no work table at the source.
    snapshot = Snapshot.of(source, target).counted() if is_apart else take_snapshot(source, target)
    ranker = options.pick(FuzzyFilter, progress=progress)
    seed = options.seed + snapshot.rows
    unit = model.settings.get("weight_unit")
    unplaced = list(_unplaced_notes(snapshot, model))
    progress(COMPARING)
    with _used_rows(snapshot, store, old, model.scales, options.weight) as rows:
        comparison = Comparison(store, rows, old.copy, old, seed, unit)
        changes = comparison.changes()
        if old.sample_rate > OUTGROWN * ranker.sample_rate(snapshot.rows):
            old = replace(old, sample_rate=ranker.sample_rate(snapshot.rows), sums={})
            comparison = Comparison(store, rows, None, old, seed, unit)
        tracking, ranking = revised_ranking(comparison, old, ranker, model, changes)
        tracking = replace(tracking, copy=new_copy_name())
        is_changed = changes != Changes(0, 0, 0)
        if tracking.reduct == old.reduct:
            # Accuracies that were measured on the earlier rows say nothing of changed ones.
            steps = tuple(
                replace(step, score=score, accuracy=None if is_changed else step.accuracy)
                for step, score in zip(model.steps, ranking.scores.values(), strict=True)
            )
        else:
            search = partial(
                _mine_again,
                source,
                model.target,
                working_set,
                progress,
                in_place=options.in_place or not is_apart,
            )
            steps = _reselected(model, search, options, ranking, [axis.name for axis in old.axes])
        keep_copy(store, tracking.copy, comparison.new_copy)

    chosen = [step.column for step in steps if step.selected]
    columns = model.columns
    if tracking.reduct != old.reduct:
        tracked = {axis.name for axis in old.axes}
        columns = tuple(
            replace(column, used=column.name in chosen, reason=SELECTED[column.name in chosen])
            if column.name in tracked
            else column
            for column in columns
        )
    notes = [*unplaced, *ranking.sample_note(snapshot.rows), _copy_note(tracking)]
    if unread := [name for name in source.names if name not in {column.name for column in model.columns}]:
        notes.append(f"New columns are not considered: {', '.join(unread)}. Select anew for those.")
    current = replace(
        model,
        row_count=snapshot.rows,
        skipped_rows=snapshot.skipped_rows,
        settings={**model.settings, **ranking.settings},
        columns=columns,
        validation=None if is_changed else model.validation,
        notes=tuple(notes),
        steps=steps,
        tracking=tracking,
    )
    gained = tuple(name for name in chosen if name not in model.selected)
    lost = tuple(name for name in model.selected if name not in chosen)
    return current, replace(changes, gained=gained, lost=lost)


def _on_all_rows(method: Method, *, in_place: bool) -> Method:
    return method.overriding({"exact": True, "in_place": in_place})


def _mine_again(
    source: Source,
    target: str | None,
    working_set: WorkingSet,
    progress: Progress,
    method: Method,
    *,
    in_place: bool,
) -> Model:
    return mine(source, target, _on_all_rows(method, in_place=in_place), working_set, progress)


def _reselected(
    model: Selection,
    search: Callable[[Method], Model],
    options: SelectOptions,
    ranking: Ranking,
    names: list[str],
) -> tuple[Step, ...]:
    """The wrapper picks an extension of its earlier choice or, if that lost a column, any prefix."""
    if not options.has_wrapper:
        return BestPrefix(ranking, ranking.size).steps(names)
    scores = {names[axis]: score for axis, score in ranking.scores.items()}

    def fit(training: Training) -> Fit:
        features = training.dataset.names
        if constant := set(scores) - set(features):
            raise SqlmineError(
                Message(
                    "{name} now has one value only. Select anew, with {option.replace}.", name=min(constant)
                )
            )
        shortest = len(model.selected) if set(model.selected) <= set(scores) else 1
        placed = {features.index(name): score for name, score in scores.items()}
        sizes = range(max(shortest, 1), len(placed) + 1)
        offered = Ranking(placed, ranking.size, sizes, slack=0 if options.published else SLACK)
        [selected] = selector_for(training, options).wrap(training.dataset, [(offered, training.plan.splits)])
        steps = selected.steps(features)
        return Fit(partial(Selection, algorithm=model.algorithm, steps=steps), training.roles)

    # The source already has the joined and derived columns.
    fixed = replace(options, include=list(scores), exclude=(), join=False, key=(), derive=(), no_derive=True)
    method = replace(
        selection_method(fixed, fit), encode=lambda roles, _: encode(fixed.algorithm, None, roles)
    )
    return cast(Selection, search(method)).steps


def _source_now(model: Model, tracking: Tracking, engine: Reader) -> Source:
    """Open the tracked table again, and refuse it if a needed column is gone or has another type."""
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
            only_numbers = now and now.is_number and column.name in model.scales
            if not (now and column.type.compares_with(now)) and not only_numbers:
                change = f"was {column.type} and is now {now}" if now else "is gone"
                raise SqlmineError(
                    Message(
                        "The schema of {source} has changed: the column {column} {change}."
                        " '{model}' is as it was; select anew, with {option.replace}.",
                        source=model.source,
                        column=column.name,
                        change=change,
                        model=model.name,
                    )
                )
    return source


def _key_of(roles: ColumnRoles) -> tuple[str, ...]:
    """The declared key, or else the first column that is a key in fact."""
    rows = roles.profile.snapshot.rows
    keys = [
        column.name
        for column in roles.columns.values()
        if column.role is Role.KEY and column.distinct == rows
    ]
    return roles.profile.source.keys.primary or tuple(keys[:1])


@contextmanager
def _used_rows(
    snapshot: Snapshot, store: Engine, tracking: Tracking, scales: Mapping[str, Scale], weight: str | None
) -> Iterator[str]:
    """The table's tracked columns as a relation where the copy is. They may have to be carried there."""
    query = used_columns(snapshot, tracking.key, tracking.axes, scales, _checked_weight(snapshot, weight))
    with ExitStack() as stack:
        rows = f"({query}) AS used"
        if store is not snapshot.engine:
            rows = new_copy_name()
            stack.callback(drop_copy, store, rows)
            with store.transaction(writing=True):
                copy_rows(snapshot.engine, query, store, rows)
            stack.enter_context(store.workspace())
        yield rows


def _checked_weight(snapshot: Snapshot, typed: str | None) -> Field | None:
    if typed is None:
        return None
    field = snapshot.fields[snapshot.source.column(typed).name]
    dialect = snapshot.engine.dialect
    is_valid = f"{dialect.position(field.sql, field.type)} BETWEEN 0 AND {dialect.double(sys.float_info.max)}"
    counted = f"SELECT COUNT(CASE WHEN {is_valid} THEN 1 END) FROM {snapshot.over(field)}"
    if not field.type.is_number or snapshot.engine.row(counted)[0] < snapshot.rows:
        raise invalid_weights(field.name)
    return field


def _unplaced_notes(snapshot: Snapshot, model: Selection) -> Iterator[str]:
    for name, scale in model.scales.items():
        field = snapshot.fields[name]
        position = position_sql(snapshot.engine.dialect, field, scale)
        unplaced = f"CASE WHEN ({position}) IS NULL THEN {field.sql} END"
        texts = commonest_texts(snapshot.engine, unplaced, snapshot.over(field))
        others = {text: rows for text, rows in texts.items() if text not in model.column(name).off_scale}
        if others:
            yield unplaced_note(name, sum(others.values()), list(others.items()))


def _copy_note(tracking: Tracking) -> str:
    return f"Tracking keeps a copy of the used columns, in {tracking.copy}. `sqlmine drop` removes it."
