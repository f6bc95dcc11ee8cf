"""The method of `scorecard`."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlmine.api.options import ScorecardOptions
from sqlmine.api.pipeline import Fit, Method
from sqlmine.api.predicting import predictor_fit, predictor_method, summed_column, with_jobs
from sqlmine.base.errors import SqlmineError, find_name
from sqlmine.base.limits import MAX_CLASSES
from sqlmine.base.messages import Message
from sqlmine.columns.profiling import Profile
from sqlmine.columns.roles import ColumnRoles
from sqlmine.columns.summaries import common_values
from sqlmine.data.dataset import Encodings
from sqlmine.data.plans import FoldSettings
from sqlmine.data.slopes import with_slopes
from sqlmine.data.trials import Job
from sqlmine.model.selection import Selection
from sqlmine.objectives.objective import Objective
from sqlmine.search.scorecard.learner import ScorecardSettings, learn_scorecard, with_target_codes
from sqlmine.search.training import Training
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.snapshot import Snapshot


def scorecard_method(target: str, options: ScorecardOptions, using: Selection | None) -> Method:
    """Make the method of `scorecard`. Of more than two classes, it tells the positive one from the rest."""
    method = _two_class_method(target, options, using)

    def retarget(extended: ExtendedSource) -> tuple[ExtendedSource, Method]:
        condition = _one_against_rest(extended, options)
        if not condition:
            return extended, method
        extended = replace(extended, target=extended.source.expression(condition))
        return extended, _two_class_method(target, replace(options, positive="true"), using)

    return replace(method, retarget=retarget)


def _two_class_method(target: str, options: ScorecardOptions, using: Selection | None) -> Method:
    """The method for a target that has two classes or is an amount."""

    def fit(training: Training) -> Fit:
        profile = training.roles.profile
        directions = _directions(options, profile)
        training, jobs = with_jobs(training, using)
        named = training.positive_setting(options.positive)
        summed = summed_column(options, profile)
        if summed:
            named["sum"] = summed.name
        settings = options.pick(
            ScorecardSettings, positive=named.get("positive"), directions=directions, summed=summed
        )
        jobs = _without_offshoots(jobs, training, directions)
        learned = learn_scorecard(training.objective, training, jobs, settings)
        return predictor_fit(learned, training, named, summed)

    method = predictor_method(fit, options, using)

    def encode(roles: ColumnRoles, objective: Objective) -> Encodings:
        profile = roles.profile
        encodings = with_target_codes(objective, method.encode(roles, objective), profile.snapshot, target)
        return with_slopes(encodings, _directions(options, profile))

    return replace(method, encode=encode, folds=options.pick(FoldSettings, chooses_size=True))


def _directions(options: ScorecardOptions, profile: Profile) -> dict[str, int]:
    """1 for each column that the user calls increasing, and -1 for each that is called decreasing."""
    increasing, decreasing = map(profile.source.named, (options.increasing, options.decreasing))
    if profile.target and profile.target.name in (*increasing, *decreasing):
        raise SqlmineError(
            f"{profile.target.name} is the target. A direction is for a column that predicts it."
        )
    if both := set(increasing) & set(decreasing):
        raise SqlmineError(
            Message("{name} is in both {option.increasing} and {option.decreasing}.", name=min(both))
        )
    return dict.fromkeys(increasing, 1) | dict.fromkeys(decreasing, -1)


def _without_offshoots(jobs: Sequence[Job], training: Training, directed: Collection[str]) -> list[Job]:
    """The jobs without the features that are computed from a column with a direction, and could undo it."""
    extended = training.roles.profile.extended
    offshoots = {
        feature
        for feature, name in enumerate(training.dataset.names)
        if name not in directed and not extended.inputs([name]).isdisjoint(directed)
    }
    return [replace(job, features=tuple(sorted(set(job.features) - offshoots))) for job in jobs]


def _one_against_rest(extended: ExtendedSource, options: ScorecardOptions) -> str | None:
    """The condition that a row has the `positive` class, if the target has more than two classes."""
    target = extended.target
    assert target is not None
    if options.positive is None or set(extended.source.named(options.numeric)) & set(target.reads):
        return None
    rows = Snapshot.of(extended.source, target).counted()
    assert rows.target is not None
    classes = [common.text for common in common_values(rows, [rows.target], MAX_CLASSES + 1)[rows.target]]
    if not 2 < len(classes) <= MAX_CLASSES:
        return None
    literal = rows.engine.dialect.literal(find_name("class", str(options.positive), classes), target.type)
    return f"{target.sql} = {literal}"
