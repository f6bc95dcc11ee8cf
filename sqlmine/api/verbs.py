"""The verbs that mine a table. Python and the command line both run them from these declarations.

Each imports its method only when it runs, so that neither the help nor another verb waits for its learner.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, Generic, TypeVar

from sqlmine.api.options import (
    CheckOptions,
    DiffOptions,
    ExperimentOptions,
    FdsOptions,
    ProfileOptions,
    RulesOptions,
    ScorecardOptions,
    SegmentsOptions,
    SelectOptions,
    TermsOptions,
    TreeOptions,
    VerbOptions,
)
from sqlmine.base.options import Help

if TYPE_CHECKING:
    from sqlmine.api.pipeline import Method, Request

Checked = TypeVar("Checked", bound=VerbOptions)

OPTIONAL_TARGET = Help("The column to explain, or an SQL expression such as 'freight > 50'.", "Y")
REQUIRED_TARGET = replace(OPTIONAL_TARGET, required=True)


class Storing(Enum):
    """When the result of a verb is stored."""

    ALWAYS = auto()
    IF_NAMED = auto()
    NEVER = auto()


@dataclass(frozen=True)
class Verb(Generic[Checked]):
    """A question that can be asked of a table: what it takes, how it is mined, and whether it is stored."""

    name: str
    help: str
    options: type[Checked]
    """The groups of options that it takes. Any other option is unknown to it."""
    method: "Callable[[Checked, Request], Method]"
    """Makes what the verb adds to the pipeline."""
    target: Help | None
    """How it asks for a target. None if it takes none."""
    storing: Storing


def verb(
    options: type[Checked], *, target: Help | None = REQUIRED_TARGET, storing: Storing = Storing.ALWAYS
) -> "Callable[[Callable[[Checked, Request], Method]], Verb[Checked]]":
    """Declare a verb by the function that makes its method, whose docstring is the command's help."""
    return lambda method: Verb(method.__name__, method.__doc__ or "", options, method, target, storing)


@verb(ProfileOptions, target=OPTIONAL_TARGET, storing=Storing.IF_NAMED)
def profile(options: ProfileOptions, request: "Request") -> "Method":
    """Show each column's role, and why it is kept or dropped.

    \b
    sqlmine profile shop.duckdb orders --target late
    """
    from sqlmine.api.describing import profile_method

    return profile_method(options, has_target=request.target is not None)


@verb(TermsOptions, target=OPTIONAL_TARGET, storing=Storing.NEVER)
def terms(options: TermsOptions, request: "Request") -> "Method":
    """Show where a column's words lie among its numbers.

    \b
    sqlmine terms shop.duckdb customers annual_spend --target churned
    """
    from sqlmine.api.describing import terms_method

    return terms_method(options)


@verb(SegmentsOptions, target=OPTIONAL_TARGET)
def segments(options: SegmentsOptions, request: "Request") -> "Method":
    """Find where a target or a metric is high, or low.

    \b
    sqlmine segments shop.duckdb customers --target churned
    sqlmine segments shop.duckdb orders --metric 'sum(freight)' --join
    """
    from sqlmine.api.segmenting import segments_method

    return segments_method(options, request.target)


@verb(TreeOptions)
def tree(options: TreeOptions, request: "Request") -> "Method":
    """Learn a decision tree, test it and store it.

    \b
    sqlmine tree shop.duckdb orders --target late
    sqlmine tree shop.duckdb orders --target late --join
    sqlmine tree shop.duckdb orders --target 'freight > 50' --max-leaves 6
    """
    from sqlmine.api.predicting import tree_method, with_selection

    return tree_method(*with_selection(options, request))


@verb(RulesOptions)
def rules(options: RulesOptions, request: "Request") -> "Method":
    """Learn an ordered rule set, test it and store it.

    \b
    sqlmine rules shop.duckdb orders --target late
    """
    from sqlmine.api.predicting import rules_method, with_selection

    return rules_method(*with_selection(options, request))


@verb(ScorecardOptions)
def scorecard(options: ScorecardOptions, request: "Request") -> "Method":
    """Learn a few lines of points that add up to a prediction.

    \b
    sqlmine scorecard shop.duckdb customers --target churned
    sqlmine scorecard shop.duckdb orders --target freight --join --max-lines 8
    sqlmine scorecard shop.duckdb customers --target churned --increasing support_tickets
    """
    from sqlmine.api.predicting import with_selection
    from sqlmine.api.scorecards import scorecard_method

    return scorecard_method(str(request.target), *with_selection(options, request))


@verb(DiffOptions, target=None)
def diff(options: DiffOptions, request: "Request") -> "Method":
    """Explain why a metric changed between two sets of rows.

    \b
    sqlmine diff shop.duckdb orders --metric 'sum(freight)' \\
        --before 'year(order_date) = 2024' --after 'year(order_date) = 2025'
    """
    from sqlmine.api.diffing import diff_method

    return diff_method(options)


@verb(ExperimentOptions, target=None)
def experiment(options: ExperimentOptions, request: "Request") -> "Method":
    """Measure the effect of an experiment's arms, and find where it differs.

    \b
    sqlmine experiment shop.duckdb orders --arm channel --control web --metric 'avg(late)'
    """
    from sqlmine.api.experimenting import experiment_method

    return experiment_method(options)


@verb(CheckOptions, target=None, storing=Storing.IF_NAMED)
def check(options: CheckOptions, request: "Request") -> "Method":
    """Find what is wrong with a table, the gravest first.

    \b
    sqlmine check shop.duckdb orders
    sqlmine check shop.duckdb orders --join --strict
    """
    from sqlmine.api.checking import check_method

    return check_method(options, request.engine)


@verb(
    FdsOptions,
    target=Help("Look only for what determines this column or expression.", "Y"),
    storing=Storing.IF_NAMED,
)
def fds(options: FdsOptions, request: "Request") -> "Method":
    """Find exact and approximate dependencies between columns.

    \b
    sqlmine fds shop.duckdb orders
    sqlmine fds shop.duckdb customers --violations 'city->country'
    """
    from sqlmine.api.describing import dependency_method

    return dependency_method(options)


@verb(SelectOptions)
def select(options: SelectOptions, request: "Request") -> "Method":
    """Choose the columns that matter for a target, and store the choice.

    \b
    sqlmine select shop.duckdb orders --target late --method g3 --name few
    sqlmine tree shop.duckdb orders --target late --using few
    """
    from sqlmine.api.selecting import selection_method
    from sqlmine.api.tracking import tracked_method

    if options.track:
        return tracked_method(options, request.engine, request.store.engine, request.progress)
    return selection_method(options)
