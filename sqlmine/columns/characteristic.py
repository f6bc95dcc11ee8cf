"""The characteristic sample (Lan 2.2): the columns left once keys, memos and redundant columns are gone."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import combinations

from sqlmine.base import naming
from sqlmine.base.messages import flag
from sqlmine.columns.class_counts import FEWEST_GROUPS
from sqlmine.columns.exact import ExactDependencies, exact_dependencies
from sqlmine.columns.roles import ColumnRoles, Dependency, Role
from sqlmine.columns.shapes import Shape, is_time_as_text
from sqlmine.columns.summaries import Summary
from sqlmine.source.tables import NEAR_KEY_SHARE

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
        _drop_second_names,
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
    """Drop what names a parent, with its other names, and repeated addresses."""
    columns = roles.profile.columns
    noun = roles.profile.snapshot.row_noun
    contacts = [name for name, shape in roles.shapes.items() if shape is Shape.CONTACT]
    for name in dict.fromkeys([*roles.evidence.parents, *contacts]):
        column = columns[name]
        size = f"{column.distinct:,} values, about {column.present / column.groups:,.0f} {noun}s each"
        roles = roles.dropping(name, Role.IDENTIFIER, f"names a parent row ({size})")
    for name in roles.evidence.parents:
        for label in _labels(roles):
            if _name_the_same(columns[name], columns[label], dependencies):
                roles = roles.dropping(label, Role.IDENTIFIER, f"another name for {name}")
    return roles


def _drop_second_names(roles: ColumnRoles, dependencies: ExactDependencies) -> ColumnRoles:
    columns = roles.profile.columns
    for first, second in combinations(_by_readability(roles, _labels(roles)), 2):
        if roles.columns[first].used and _name_the_same(columns[first], columns[second], dependencies):
            roles = roles.dropping(second, Role.DUPLICATE, f"another name for {first}")
    return roles


def _labels(roles: ColumnRoles) -> list[str]:
    return [column.name for column in roles.kept if column.name not in roles.ordered]


def _name_the_same(first: Summary, second: Summary, dependencies: ExactDependencies) -> bool:
    """Whether two labels of many values are nearly one-to-one, in the rows that have them."""
    fewer, more = sorted(column.present / column.groups for column in (first, second))
    tied = dependencies.determines(first.name, second.name) or dependencies.determines(
        second.name, first.name
    )
    return tied and first.groups >= FEWEST_GROUPS and fewer >= NEAR_KEY_SHARE * more


def _by_readability(roles: ColumnRoles, names: Iterable[str]) -> list[str]:
    """The table's own columns first, and of those the ones that a person would read, unlike ids.

    A number that only stands for its group, as a client's balance does, comes after the group's label.
    """
    own = roles.profile.extended.original.names
    discounted = {
        name
        for clustering in roles.evidence.related.known
        for name, share in clustering.columns.items()
        if share and name in roles.ordered
    }
    return sorted(names, key=lambda name: (name not in own, name in discounted, naming.names_label(name)))


def _drop_times_as_text(roles: ColumnRoles, _: ExactDependencies) -> ColumnRoles:
    """Text can only be listed, and new rows bring times that no list has."""
    for column in roles.kept:
        if is_time_as_text(column) and column.name not in roles.evidence.null_indicators:
            roles = roles.dropping(column.name, Role.MEMO, "dates or times as text; cast them in a SELECT")
    return roles


def _drop_duplicates(roles: ColumnRoles, dependencies: ExactDependencies) -> ColumnRoles:
    for first, second in combinations(_by_readability(roles, (column.name for column in roles.kept)), 2):
        if first in roles.ordered and second in roles.ordered:
            same = (first, second) in dependencies.monotone
        elif first in roles.ordered or second in roles.ordered:
            # A number that differs for each of many labels, as an income does, has an order of its own.
            same = (
                dependencies.one_to_one(first, second) and roles.profile.columns[first].groups < FEWEST_GROUPS
            )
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
        if (
            target
            and dependencies.determines(left.name, target.name)
            and not _tells_groups_apart(left, roles)
        ):
            roles = roles.noting(
                f"{left.name} alone determines the target. That is a finding,"
                f" or a leak if it is only known afterwards: then leave it out with {flag('exclude')}."
            )
    return roles


def _tells_groups_apart(column: Summary, roles: ColumnRoles) -> bool:
    """Whether a column has its own value for nearly each group, as a patient's exact age does."""
    return any(
        clustering.fixes(column.name) and column.groups >= NEAR_KEY_SHARE * clustering.groups
        for clustering in roles.evidence.related.held_out
    )


def _with_dependency(roles: ColumnRoles, left: str, right: str) -> ColumnRoles:
    return replace(roles, dependencies=(*roles.dependencies, Dependency((left,), right, 0.0, 1.0)))


RULES: dict[str, Callable[[ColumnRoles], ColumnRoles]] = {
    "characteristic": _guarded,
    "published": _published,
    "none": lambda roles: roles,
}
"""By the name that the option `selection` gives them."""
