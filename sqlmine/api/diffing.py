"""The method of `diff`: the periods are mined as two classes, with the metric's parts as further codes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from sqlmine.api.options import DiffOptions
from sqlmine.api.pipeline import Fit, Method, Overrides
from sqlmine.base.significance import METRIC_CHANGE_LEVEL
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.counting.changes import SegmentTotals
from sqlmine.counting.periods import is_stretch_of_time, period_date, period_target, unequal_lengths
from sqlmine.counting.unsampled_changes import AllRowsJudge, Segments
from sqlmine.data.building import choose_encodings
from sqlmine.data.dataset import Encodings
from sqlmine.data.words.placement import Placements, target_free_placements
from sqlmine.model.cases import Conjunction
from sqlmine.model.conditions import conjunction, merged, unmatched_by
from sqlmine.model.diffs import Change, ChangedSegment, Diff, Finding
from sqlmine.model.models import Model
from sqlmine.objectives.change.metrics import Metric
from sqlmine.objectives.change.moments import Moments
from sqlmine.objectives.change.objective import MetricChange
from sqlmine.objectives.objective import Objective
from sqlmine.search.changes.columns import FOLLOWER, MOVED, moved_column, without_inputs, without_proxies
from sqlmine.search.changes.search import CandidateSegment, SegmentSearch
from sqlmine.search.decoding import Decoder, loosest_first, scales_of
from sqlmine.search.summaries import summarise_columns
from sqlmine.search.training import Training
from sqlmine.source.extended import ExtendedSource
from sqlmine.wording.conditions import Wording


def diff_method(options: DiffOptions) -> Method:
    """Make the method of `diff`. Its target and the metric's columns are added once the source is known."""
    stated = Metric.of(options.metric)

    def retarget(extended: ExtendedSource) -> tuple[ExtendedSource, Method]:
        metric, extended = stated.added_to(extended)
        periods = period_target(extended.source, options.before, options.after)
        return replace(extended, target=periods), _method_for(metric, options)

    return replace(_method_for(stated, options), retarget=retarget)


def _method_for(metric: Metric, options: DiffOptions) -> Method:
    def encode(roles: ColumnRoles, objective: Objective) -> Encodings:
        return objective.coded(roles, choose_encodings(without_inputs(roles)))

    def finish(model: Model) -> Model:
        """Name the metric as the target, and hide the columns that were added for it."""
        return replace(model.without_columns(metric.arguments), target=options.metric, target_type=None)

    overrides = Overrides(selection="none", drops_keys=True)
    fit = partial(_fit, metric)
    return Method(options, lambda *_: MetricChange(metric), encode, fit, overrides=overrides, finish=finish)


def _fit(metric: Metric, training: Training) -> Fit:
    dataset = training.dataset
    snapshot = dataset.snapshot
    moments = Moments(dataset)
    effect = training.design_effect
    roles = without_proxies(without_inputs(training.roles), moments)
    placements = target_free_placements(dataset)
    date = period_date(roles)
    effects = effect.by_feature()
    is_ratio = metric.denominator is not None
    SegmentTotals(snapshot, metric, [])  # refuses a zero denominator before the search divides by it

    def decoded(segments: Segments) -> list[Conjunction]:
        decoder = Decoder(dataset, placements, [route for tests in segments for route, _ in tests])
        return [merged(decoder.condition(*test) for test in loosest_first(tests)) for tests in segments]

    judge = AllRowsJudge(moments, metric, decoded) if snapshot.population else None
    # A column that only restates the periods is dropped, and the search starts again.
    while True:
        features = [feature for feature, name in enumerate(dataset.names) if roles.columns[name].used]
        search = SegmentSearch(
            moments, features, placements, effects, judge, training.progress, is_ratio=is_ratio
        )
        candidates = search.segments()
        paths = decoded([segment.tests for segment in candidates])
        stretches_of_time = (
            condition
            for path in paths
            for condition in path
            if date and is_stretch_of_time(snapshot, date, condition)
        )
        totals = SegmentTotals(snapshot.all_rows, metric, paths)
        earlier_roles = roles
        if follower := next(stretches_of_time, None):
            roles = roles.dropping(follower.column, Role.COPY, FOLLOWER)
        elif moved := moved_column(paths, totals):
            roles = roles.dropping(moved, Role.COPY, MOVED)
        if roles is earlier_roles:
            break

    outlier_warning = totals.outlier_warning()
    if outlier_warning:
        finding = Finding.HUGE_ROWS
    elif any(segment.is_real for segment in candidates):
        finding = Finding.SEGMENTS
    else:
        finding = Finding.EVEN if search.has_changed(METRIC_CHANGE_LEVEL) else Finding.CHANCE
    lengths = unequal_lengths(snapshot, date) if date and not is_ratio else ()
    before, after = totals.whole
    before_rows, after_rows = map(int, totals.rows.sum(axis=0))
    result = partial(
        Diff,
        algorithm="segments",
        change=Change(before, after, before_rows, after_rows, finding),
        segments=tuple(_segments(training, placements, candidates, paths, totals)),
        scales=scales_of(placements),
        warnings=(*filter(None, [outlier_warning, totals.missing_warning()]), *lengths),
    )
    return Fit(result, roles, counted_on_all_rows="The metric, its segments and their evidence")


def _segments(
    training: Training,
    placements: Placements,
    candidates: Sequence[CandidateSegment],
    paths: Sequence[Conjunction],
    totals: SegmentTotals,
) -> Iterator[ChangedSegment]:
    """Word each segment and give it its figures. The last is the remainder."""
    dialect = training.dataset.snapshot.source.engine.dialect
    tested = {condition.column for path in paths for condition in path}
    summaries = summarise_columns(training.dataset, placements, tested)
    wording = Wording.of(
        training.roles.columns.values(),
        summaries,
        scales_of(placements),
        is_sample=training.dataset.snapshot.expansion > 1,
    )
    sqls = [conjunction(path, dialect) for path in paths]
    for place, figures in enumerate(totals.contributions()):
        if place == len(paths):
            text, sql = ("all other rows", unmatched_by(sqls)) if paths else ("all rows", "1 = 1")
        elif totals.overlaps[place]:
            text = f"{wording.plain(paths[place])}, apart from the above"
            sql = f"{sqls[place]} AND {unmatched_by(sqls[:place])}"
        else:
            text, sql = wording.plain(paths[place]), sqls[place]
        before_rows, after_rows = map(int, totals.rows[place])
        before, after = totals.values(place)
        yield ChangedSegment(
            text,
            sql,
            before,
            after,
            before_rows,
            after_rows,
            *figures,
            place < len(candidates) and candidates[place].is_real,
        )
