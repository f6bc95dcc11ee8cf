"""The method of `scorecard`."""

from dataclasses import replace

from sqlmine.api.options import ScorecardOptions
from sqlmine.api.pipeline import Fit, Method
from sqlmine.api.predicting import predictor_fit, predictor_method, with_jobs
from sqlmine.base.errors import find_name
from sqlmine.base.limits import MAX_CLASSES
from sqlmine.columns.roles import ColumnRoles
from sqlmine.columns.summaries import common_values
from sqlmine.data.dataset import Encodings
from sqlmine.model.selection import Selection
from sqlmine.objectives.objective import Objective
from sqlmine.search.scorecard.learner import ScorecardSettings, learn_scorecard, scorecard_encodings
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
        training, jobs = with_jobs(training, using)
        named = training.positive_setting(options.positive)
        settings = options.pick(ScorecardSettings, positive=named.get("positive"))
        return predictor_fit(learn_scorecard(training.objective, training, jobs, settings), training, named)

    method = predictor_method(fit, options, using)

    def encode(roles: ColumnRoles, objective: Objective) -> Encodings:
        return scorecard_encodings(objective, method.encode(roles, objective), roles.profile.snapshot, target)

    return replace(method, encode=encode)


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
