"""The method of `experiment`."""

from functools import partial

from sqlmine.api.comparing import ComparingVerb, comparison_method
from sqlmine.api.options import ExperimentOptions
from sqlmine.api.pipeline import Fit, Method
from sqlmine.base.errors import SqlmineError
from sqlmine.columns.roles import ColumnRoles
from sqlmine.counting.arms import arm_target, control_side
from sqlmine.model.experiments import Experiment
from sqlmine.objectives.change.metrics import Metric
from sqlmine.objectives.change.objective import ArmEffect
from sqlmine.search.comparisons.space import ComparisonSpace
from sqlmine.search.experiments.effects import Effects


def experiment_method(options: ExperimentOptions) -> Method:
    """Make the method of `experiment`."""
    if Metric.of(options.metric).denominator is None:
        raise SqlmineError(
            f"{options.metric} grows with the size of an arm. Take a mean or a ratio,"
            " such as avg(X) or sum(X) / count(DISTINCT user_id)."
        )
    arms = partial(arm_target, arm=options.arm)
    return comparison_method(options, ComparingVerb("the arms", ArmEffect, arms, partial(_fit, options)))


def _fit(options: ExperimentOptions, space: ComparisonSpace, roles: ColumnRoles) -> Fit:
    target = roles.profile.target
    assert target is not None
    control = control_side(space.objective.sides, target.type, options.control)
    effects = Effects(space, roles, control, options.seed)
    result = partial(
        Experiment,
        algorithm="segments",
        arms=tuple(effects.arms()),
        segments=tuple(effects.segments()),
        scales=space.scales,
        warnings=tuple(effects.warnings()),
    )
    return Fit(result, effects.roles, counted_on_all_rows="The arms' effects and their intervals")
