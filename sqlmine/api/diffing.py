"""The method of `diff`: the periods are mined as two classes, with the metric's parts as further codes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from sqlmine.api.options import DiffOptions
from sqlmine.api.pipeline import Fit, Method, Training, mine_extended
from sqlmine.changes.all_rows import AllRowsJudge, Segments
from sqlmine.changes.columns import FOLLOWER, MOVED, moved_column, without_inputs, without_proxies
from sqlmine.changes.metrics import Metric
from sqlmine.changes.moments import Moments, with_metric
from sqlmine.changes.periods import is_stretch_of_time, period_date, period_target, unequal_lengths
from sqlmine.changes.search import CandidateSegment, SegmentSearch
from sqlmine.changes.totals import SegmentTotals
from sqlmine.dataset.building import choose_encodings
from sqlmine.dataset.dataset import Encodings
from sqlmine.learn.decoding import Decoder, loosest_first, scales_of
from sqlmine.learn.summaries import summarise_columns
from sqlmine.learn.words.placement import Placements, target_free_placements
from sqlmine.profile.roles import ColumnRoles, Role
from sqlmine.results.cases import Conjunction
from sqlmine.results.conditions import conjunction, merged, unmatched_by
from sqlmine.results.diffs import Change, ChangedSegment, Diff, Finding
from sqlmine.results.models import Model
from sqlmine.results.wording import Wording
from sqlmine.source.extension import SourceSettings, extend_source
from sqlmine.source.tables import Source
from sqlmine.source.working_set import WorkingSet

LEVEL = 0.05
"""Of the test that the metric changed at all."""


def explain_change(
    text: str, periods: dict[str, str], options: DiffOptions, table: Source, working_set: WorkingSet
) -> Model:
    """`periods` has the conditions `before` and `after`."""
    metric, extended = Metric.of(text).added_to(extend_source(table, None, options.pick(SourceSettings)))
    extended = replace(extended, target=period_target(extended.source, **periods))

    def encode(roles: ColumnRoles) -> Encodings:
        return with_metric(roles, choose_encodings(without_inputs(roles)), metric)

    method = Method(options, encode, partial(_fit, metric), drops_keys=True, metric=metric.parts_sql)
    model = mine_extended(extended, method, working_set)
    own = {one.argument for one in metric.aggregates}
    return replace(
        model,
        target=text,
        target_type=None,
        settings={**periods, **model.settings},
        columns=tuple(one for one in model.columns if one.name not in own),
    )


def _fit(metric: Metric, training: Training) -> Fit:
    dataset, moments, effect = training.dataset, Moments(training.dataset), training.design_effect
    roles, snapshot = without_proxies(without_inputs(training.roles), moments), dataset.snapshot
    placements, date = target_free_placements(dataset), period_date(roles)
    effects, is_ratio = effect.by_feature(effect.cluster_size), metric.denominator is not None
    SegmentTotals(snapshot, metric, [])  # refuses a zero denominator before the search divides by it

    def decoded(segments: Segments) -> list[Conjunction]:
        decoder = Decoder(dataset, placements, [route for tests in segments for route, _ in tests])
        return [merged(decoder.condition(*test) for test in loosest_first(tests)) for tests in segments]

    judge = AllRowsJudge(moments, metric, decoded) if snapshot.population else None
    while True:
        features = [at for at, name in enumerate(dataset.names) if roles.columns[name].used]
        search = SegmentSearch(moments, features, placements, effects, judge, is_ratio=is_ratio)
        found = search.segments()
        paths = decoded([segment.tests for segment in found])
        timed = (one for path in paths for one in path if date and is_stretch_of_time(snapshot, date, one))
        totals, earlier = SegmentTotals(snapshot.all_rows, metric, paths), roles
        if follower := next(timed, None):
            roles = roles.dropping(follower.column, Role.COPY, FOLLOWER)
        elif moved := moved_column(paths, totals):
            roles = roles.dropping(moved, Role.COPY, MOVED)
        if roles is earlier:
            break

    if huge := totals.outlier_warning():
        finding = Finding.HUGE_ROWS
    elif any(one.is_real for one in found):
        finding = Finding.SEGMENTS
    else:
        finding = Finding.EVEN if search.has_changed(LEVEL) else Finding.CHANCE
    lengths = unequal_lengths(snapshot, date) if date and not is_ratio else ()
    (before, after), (before_rows, after_rows) = totals.whole, map(int, totals.rows.sum(axis=0))
    result = partial(
        Diff,
        algorithm="segments",
        change=Change(before, after, before_rows, after_rows, finding),
        segments=tuple(_segments(training, placements, found, paths, totals)),
        scales=scales_of(placements),
        warnings=(*filter(None, [huge, totals.missing_warning()]), *lengths),
    )
    return Fit(result, roles, counted_on_all_rows="The metric, its segments and their evidence")


def _segments(
    training: Training,
    placements: Placements,
    found: Sequence[CandidateSegment],
    paths: Sequence[Conjunction],
    totals: SegmentTotals,
) -> Iterator[ChangedSegment]:
    dialect = training.dataset.snapshot.source.engine.dialect
    tested = {one.column for path in paths for one in path}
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
            text, sql = (
                f"{wording.plain(paths[place])}, apart from the above",
                f"{sqls[place]} AND {unmatched_by(sqls[:place])}",
            )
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
            place < len(found) and found[place].is_real,
        )
