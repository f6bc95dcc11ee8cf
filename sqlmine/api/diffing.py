"""The method of `diff`."""

from functools import partial

from sqlmine.api.comparing import ComparingVerb, comparison_method
from sqlmine.api.options import DiffOptions
from sqlmine.api.pipeline import Fit, Method
from sqlmine.columns.roles import ColumnRoles
from sqlmine.counting.periods import period_target
from sqlmine.model.diffs import Diff
from sqlmine.objectives.change.objective import MetricChange
from sqlmine.search.changes.explanation import Explanation
from sqlmine.search.comparisons.space import ComparisonSpace


def diff_method(options: DiffOptions) -> Method:
    """Make the method of `diff`."""
    periods = partial(period_target, before=options.before, after=options.after)
    return comparison_method(
        options, ComparingVerb("the periods", MetricChange, periods, partial(_fit, options))
    )


def _fit(options: DiffOptions, space: ComparisonSpace, roles: ColumnRoles) -> Fit:
    profile = roles.profile
    by = [profile.column_for("by", name).field for name in profile.source.named(options.by)]
    explanation = Explanation(space, roles)
    result = partial(
        Diff,
        algorithm="segments",
        change=explanation.change,
        segments=explanation.segments,
        factors=explanation.factors,
        breakdown=tuple(explanation.breakdown(by)),
        scales=space.scales,
        warnings=tuple(explanation.warnings()),
    )
    return Fit(result, explanation.roles, counted_on_all_rows="The metric, its interval and all its parts")
