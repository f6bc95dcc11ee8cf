"""The method of `segments`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, cast

from sqlmine.api.options import SegmentsOptions
from sqlmine.api.pipeline import Fit, Method, audit_leaks
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.significance import SEGMENT_NATS
from sqlmine.columns.roles import ColumnRoles
from sqlmine.counting.metrics import metric_target
from sqlmine.counting.segments import Counted
from sqlmine.data.building import choose_encodings, with_off_scale
from sqlmine.data.dataset import Encodings
from sqlmine.data.histograms import histogram
from sqlmine.data.plans import FoldSettings
from sqlmine.data.sums import Rows
from sqlmine.data.words.fitting import best_fit
from sqlmine.data.words.placement import Quantification, place_terms
from sqlmine.model.models import Model
from sqlmine.model.segments import FIRST_SCREEN_COLUMNS, Segmentation, Statistic, labels_shown
from sqlmine.objectives.amounts.objective import Amount
from sqlmine.objectives.change.metrics import Metric
from sqlmine.objectives.choice import classes_or_amount
from sqlmine.objectives.contrasts import Contrast
from sqlmine.objectives.objective import Objective, Predicted
from sqlmine.search.comparisons.columns import without_inputs
from sqlmine.search.decoding import scales_of
from sqlmine.search.segments.beam import BeamSettings
from sqlmine.search.segments.effects import (
    TRIFLE,
    FoundEffect,
    by_value,
    find_effects,
    find_losses,
    without_restated,
)
from sqlmine.search.segments.held_out import worth_showing
from sqlmine.search.segments.overviews import counted_overview
from sqlmine.search.segments.rounds import Wanted, find_segments
from sqlmine.search.segments.space import SearchSpace
from sqlmine.search.summaries import summarise_columns
from sqlmine.search.training import Training
from sqlmine.source.extended import ExtendedSource

BEAM_WIDTH = 16
MOST_ROWS = 120_000
"""Of more rows a sample is searched. A slice of a thousandth still has over a hundred rows in it."""


def segments_method(options: SegmentsOptions, target: str | None) -> Method:
    """Make the method of `segments`. A metric becomes an amount of each row, once the source is known."""
    if (target is None) == (options.metric is None):
        raise SqlmineError(Message("Give either {option.target} or {option.metric}."))
    if options.metric is None:
        return _method_for(None, options)
    stated = Metric.of(options.metric)
    if stated.counts_distinct:
        raise SqlmineError(
            "Distinct values do not add up over segments. Make each a row, with GROUP BY in a SELECT."
        )

    def retarget(extended: ExtendedSource) -> tuple[ExtendedSource, Method]:
        metric, extended = stated.added_to(extended)
        amount, notes = metric_target(extended.source, metric, options.weight)
        return replace(extended, target=amount, notes=(*extended.notes, *notes)), _method_for(metric, options)

    return replace(_method_for(stated, options), retarget=retarget)


def _method_for(metric: Metric | None, options: SegmentsOptions) -> Method:
    def encode(roles: ColumnRoles, objective: Objective) -> Encodings:
        assert roles.profile.target is not None
        objective.require_applicable(options.changed(), roles.profile.target.name)
        roles = without_inputs(roles) if metric else roles
        _require_columns(roles)
        return objective.coded(roles, with_off_scale(choose_encodings(roles)))

    def finish(model: Model) -> Model:
        """Hide the columns that were added for the metric."""
        return model.without_columns(metric.arguments) if metric else model

    objective = (lambda *_: Amount()) if metric else classes_or_amount
    fit = partial(_fit, metric, options)
    return Method(
        options,
        objective,
        encode,
        fit,
        options.pick(FoldSettings),
        review=audit_leaks,
        finish=finish,
        combines_columns=metric is None,
    )


def _require_columns(roles: ColumnRoles) -> None:
    if roles.kept:
        return
    target = roles.profile.target
    dropped = [column for column in roles.columns.values() if not (target and column.name == target.name)]
    reasons = "; ".join(f"{column.name}: {column.reason}" for column in dropped[:5])
    raise SqlmineError(f"No column is left to make segments from. {reasons}")


def _fit(metric: Metric | None, options: SegmentsOptions, training: Training) -> Fit:
    dataset = training.dataset
    roles = without_inputs(training.roles) if metric else training.roles
    objective = cast(Predicted[Any], training.objective)
    settings = training.positive_setting(options.positive)
    placements = place_terms(dataset, Quantification(best_fit), histogram(dataset, Rows.ALL))
    training.progress("Searching for segments")
    space = SearchSpace(
        training,
        objective,
        labels=_labels(training, settings),
        columns=dataset.names,
        placements=placements,
        settings=BeamSettings(options.max_tests, BEAM_WIDTH),
        most_rows=dataset.rows if options.exact else MOST_ROWS,
    )
    counted = Counted(objective, metric)
    contrasts = [contrast.opposite() if options.lowest else contrast for contrast in space.contrasts]
    is_total = counted.statistic is Statistic.TOTAL
    wanted = Wanted(
        max(options.top // len(contrasts), 1),
        least_share=TRIFLE if is_total else 0,
        covering=is_total,
        losses_first=not (metric and metric.denominator),  # the target is then measured from the ratio
    )
    found = [segment for contrast in contrasts for segment in find_segments(space, contrast, wanted)]
    shown = worth_showing(found)
    effects = _effects(space, contrasts, counted.statistic) if shown else []
    found = shown or found[:1]  # even in noise, it is worth seeing how little the best is
    overview = counted_overview(space, counted, found, effects)
    result = partial(
        Segmentation,
        algorithm="beam",
        found_overview=overview,
        scales=scales_of(placements),
        summaries=summarise_columns(dataset, placements, overview.columns),
    )
    return Fit(result, roles, _notes(space), settings, "The segments, missing values and dependencies")


def _notes(space: SearchSpace) -> list[str]:
    """Which rows were unseen, if any were."""
    if not space.splits:
        return []
    searches = f", in {len(space.splits)} searches" if len(space.splits) > 1 else ""
    return [f"Unseen rows{searches}: from {space.training.plan.description}."]


def _labels(training: Training, settings: Mapping[str, str]) -> list[int]:
    """The class that the user names, or the rarer of two, or else several."""
    if "positive" in settings:
        return [training.objective.labels.index(settings["positive"])]
    if len(training.objective.labels) == 1:
        return [0]
    labels = labels_shown(training.dataset.sums(()).values[0].tolist())
    return labels if len(labels) > 2 else labels[-1:]


def _effects(space: SearchSpace, contrasts: Sequence[Contrast], statistic: Statistic) -> list[FoundEffect]:
    """The columns that say most by themselves. Of a sum they show any losses, value by value."""
    losses = find_losses(space, contrasts[0]) if statistic is Statistic.TOTAL else []
    effects = losses or find_effects(space, contrasts, SEGMENT_NATS)
    leading = islice(without_restated(space, effects), FIRST_SCREEN_COLUMNS)
    return [by_value(space, effect) if losses else effect for effect in leading]
