"""What the methods of `diff` and `experiment` share: their sides are mined as classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from sqlmine.api.options import Comparing
from sqlmine.api.pipeline import Fit, Method, Overrides
from sqlmine.columns.assignment import RoleSettings
from sqlmine.columns.roles import ColumnRoles
from sqlmine.data.building import choose_encodings
from sqlmine.data.dataset import Encodings
from sqlmine.model.models import Model
from sqlmine.objectives.change.metrics import Metric
from sqlmine.objectives.change.objective import Comparison
from sqlmine.objectives.objective import Objective
from sqlmine.search.comparisons.columns import without_inputs
from sqlmine.search.comparisons.space import ComparisonSpace
from sqlmine.search.training import Training
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.tables import Expression, Source


@dataclass(frozen=True)
class ComparingVerb:
    """What a verb compares, and how."""

    sides: str
    """What a reason calls its sides."""
    objective: type[Comparison]
    target: Callable[[Source], Expression]
    """Gives each row's side."""
    fit: Callable[[ComparisonSpace, ColumnRoles], Fit]


def comparison_method(options: Comparing, verb: ComparingVerb) -> Method:
    """Make the method. Its target and the metric's columns are added once the source is known."""
    stated = Metric.of(options.metric)

    def retarget(extended: ExtendedSource) -> tuple[ExtendedSource, Method]:
        # Any misspelt name is refused before a message could list the metric's own columns.
        options.pick(RoleSettings).left_out(extended.source)
        metric, extended = stated.added_to(replace(extended, target=verb.target(extended.source)))
        return extended, _method_for(metric, options, verb)

    return replace(_method_for(stated, options, verb), retarget=retarget)


def _method_for(metric: Metric, options: Comparing, verb: ComparingVerb) -> Method:
    usable = partial(without_inputs, sides=verb.sides)

    def encode(roles: ColumnRoles, objective: Objective) -> Encodings:
        return objective.coded(roles, choose_encodings(usable(roles)))

    def fit(training: Training) -> Fit:
        space = ComparisonSpace(training)
        return replace(verb.fit(space, usable(training.roles)), coded_rows=len(space.rows))

    def finish(model: Model) -> Model:
        """Name the metric as the target, and hide the columns that were added for it."""
        return replace(model.without_columns(metric.arguments), target=options.metric, target_type=None)

    objective = verb.objective(metric, options.group_by)
    overrides = Overrides(selection="none", drops_keys=True)
    return Method(options, lambda *_: objective, encode, fit, overrides=overrides, finish=finish)
