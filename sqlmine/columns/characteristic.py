"""The characteristic sample (Lan 2.2): the columns left once keys, memos and redundant columns are gone."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

from sqlmine.base.messages import flag
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.exact import ExactDependencies, exact_dependencies
from sqlmine.columns.parents import NEARLY_ONE_TO_ONE
from sqlmine.columns.roles import ColumnRoles, Dependency, Role
from sqlmine.columns.shapes import Shape, is_time_as_text

FEW_ROWS_PER_VALUE = 5


def _published(roles: ColumnRoles) -> ColumnRoles:
    """Lan's rule to the letter: drop keys and memos, then whatever another column determines."""
    profile = roles.profile
    roles = _drop_memos(roles)
    for column in roles.kept:
        if column.groups == profile.snapshot.rows:
            roles = roles.dropping(
                column.name, Role.KEY, f"a different value in every {profile.snapshot.row_noun}"
            )
    for name in profile.extended.automatic:
        roles = roles.dropping(name, Role.DEPENDENT, "derived from other columns")
    dependencies = exact_dependencies(profile.snapshot, roles.kept, profile.sample, accidents=True)
    for first, second in combinations([column.name for column in roles.kept], 2):
        for left, right in ((first, second), (second, first)):
            both_used = roles.columns[left].used and roles.columns[right].used
            if both_used and dependencies.determines(left, right):
                roles = roles.dropping(right, Role.DEPENDENT, f"determined by {left}")
                roles = _with_dependency(roles, left, right)
    return roles


def _guarded(roles: ColumnRoles) -> ColumnRoles:
    """Lan's rule, guarded against dependencies that hold by chance."""
    profile = roles.profile
    roles = drop_keys(_drop_memos(roles))
    compared = [*roles.kept, *([profile.target] if profile.target else [])]
    dependencies = exact_dependencies(profile.snapshot, compared, profile.sample, accidents=False)
    for step in (
        _drop_target_copies,
        _drop_parents,
        _drop_times_as_text,
        _drop_duplicates,
        _report_dependencies,
    ):
        roles = step(roles, dependencies)
    return roles


def drop_keys(roles: ColumnRoles) -> ColumnRoles:
    """Drop the columns that identify their rows, unless the user asked for them."""
    for column in roles.kept:
        if roles.shapes[column.name] is Shape.KEY:
            snapshot = roles.profile.snapshot
            amount = f"{'every' if column.distinct == snapshot.rows else 'nearly every'} {snapshot.row_noun}"
            advice = f"; keep it with {flag('numeric')}" if column.type.is_number else ""
            roles = roles.dropping(column.name, Role.KEY, f"an identifier, different in {amount}{advice}")
    return roles


def _drop_memos(roles: ColumnRoles) -> ColumnRoles:
    for column in roles.kept:
        if roles.shapes[column.name] is Shape.MEMO:
            roles = roles.dropping(column.name, Role.MEMO, "free text")
    return roles


def _drop_target_copies(roles: ColumnRoles, dependencies: ExactDependencies) -> ColumnRoles:
    for column in roles.kept:
        if roles.profile.target and dependencies.one_to_one(column.name, roles.profile.target.name):
            roles = roles.dropping(column.name, Role.COPY, "restates the target one-to-one")
    return roles


def _drop_parents(roles: ColumnRoles, dependencies: ExactDependencies) -> ColumnRoles:
    columns = roles.profile.columns
    parents = roles.evidence.parents
    noun = roles.profile.snapshot.row_noun
    for name in parents:
        column = columns[name]
        size = f"{column.distinct:,} values, about {column.present / column.groups:,.0f} {noun}s each"
        roles = roles.dropping(name, Role.IDENTIFIER, f"names a parent row ({size})")
    labels = [label.name for label in roles.kept if label.name not in roles.ordered]
    for name in dict.fromkeys([*parents, *labels]):
        # A few phone numbers do not make the shipper that they belong to an identifier.
        if columns[name].groups < FEWEST_GROUPS or not (name in parents or roles.columns[name].used):
            continue
        others = labels if name in parents else labels[labels.index(name) + 1 :]
        for other in others:
            # A column with gaps has fewer values, but no more rows for each.
            fewer, more = sorted(columns[side].present / columns[side].groups for side in (other, name))
            tied = dependencies.determines(name, other) or dependencies.determines(other, name)
            if tied and fewer >= NEARLY_ONE_TO_ONE * more:
                role = Role.IDENTIFIER if name in parents else Role.DUPLICATE
                roles = roles.dropping(other, role, f"another name for {name}")
    return roles


def _drop_times_as_text(roles: ColumnRoles, _: ExactDependencies) -> ColumnRoles:
    """Text can only be listed, and new rows bring times that no list has."""
    for column in roles.kept:
        if is_time_as_text(column) and column.name not in roles.evidence.null_indicators:
            roles = roles.dropping(column.name, Role.MEMO, "dates or times as text; cast them in a SELECT")
    return roles


def _drop_duplicates(roles: ColumnRoles, dependencies: ExactDependencies) -> ColumnRoles:
    for first, second in combinations([column.name for column in roles.kept], 2):
        if first in roles.ordered and second in roles.ordered:
            same = (first, second) in dependencies.monotone
        else:
            same = dependencies.one_to_one(first, second)
        if same and roles.columns[first].used:
            roles = roles.dropping(second, Role.DUPLICATE, f"says the same as {first}")
    return roles


def _report_dependencies(roles: ColumnRoles, dependencies: ExactDependencies) -> ColumnRoles:
    """Both sides of a one-way dependency stay: the coarser generalises, and the finer may still tell more."""
    target = roles.profile.target
    columns = [column for column in roles.kept if column.name not in roles.profile.extended.automatic]
    for left in columns:
        if left.present < FEW_ROWS_PER_VALUE * left.groups and roles.shapes[left.name] is Shape.ORDERED:
            continue
        for right in [*columns, *([target] if target else [])]:
            if dependencies.determines(left.name, right.name):
                roles = _with_dependency(roles, left.name, right.name)
        if target and dependencies.determines(left.name, target.name):
            roles = roles.noting(
                f"{left.name} alone determines the target. That is a finding,"
                f" or a leak if it is only known afterwards: then leave it out with {flag('exclude')}."
            )
    return roles


def _with_dependency(roles: ColumnRoles, left: str, right: str) -> ColumnRoles:
    return replace(roles, dependencies=(*roles.dependencies, Dependency((left,), right, 0.0, 1.0)))


RULES: dict[str, Callable[[ColumnRoles], ColumnRoles]] = {
    "characteristic": _guarded,
    "published": _published,
    "none": lambda roles: roles,
}
"""By the name that the option `selection` gives them."""
