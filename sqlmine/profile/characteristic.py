"""The characteristic sample (Lan 2.2): the columns left once keys, memos and redundant columns are gone."""

from dataclasses import replace
from itertools import combinations

from sqlmine.profile.exact import ExactDependencies, exact_dependencies
from sqlmine.profile.roles import ColumnRoles, Dependency, Role
from sqlmine.profile.shapes import Shape

IDENTIFIER_VALUES = (20, 50)
"""An identifier with at most 20 values is a category. One with over 50 names parent rows."""
FEW_ROWS_PER_VALUE = 5
NEARLY_ONE_TO_ONE = 0.9


def _published(roles: ColumnRoles) -> ColumnRoles:
    """Lan's rule to the letter: drop keys and memos, then whatever another column determines."""
    profile, roles = roles.profile, _drop_memos(roles)
    for column in roles.kept:
        if column.groups == profile.snapshot.rows:
            roles = roles.dropping(column.name, Role.KEY, "a different value in every row")
    for name in profile.extended.automatic:
        roles = roles.dropping(name, Role.DEPENDENT, "derived from other columns")
    found = exact_dependencies(profile.snapshot, roles.kept, profile.sample, accidents=True)
    for first, second in combinations([column.name for column in roles.kept], 2):
        for left, right in ((first, second), (second, first)):
            if roles.columns[left].used and roles.columns[right].used and found.determines(left, right):
                roles = roles.dropping(right, Role.DEPENDENT, f"determined by {left}")
                roles = _with_dependency(roles, left, right)
    return _find_identifiers(roles)


def _guarded(roles: ColumnRoles) -> ColumnRoles:
    """The same idea, guarded against dependencies that hold by chance."""
    profile, roles = roles.profile, _find_identifiers(drop_keys(_drop_memos(roles)))
    compared = [*roles.kept, *([profile.target] if profile.target else [])]
    found = exact_dependencies(profile.snapshot, compared, profile.sample, accidents=False)
    for step in (_drop_target_copies, _drop_identifiers, _drop_duplicates, _report_dependencies):
        roles = step(roles, found)
    return roles


def _find_identifiers(roles: ColumnRoles) -> ColumnRoles:
    """Find the columns that name parent rows, also among those that are not learned from."""
    fewest, most = IDENTIFIER_VALUES
    categories = min(max(roles.many_values, fewest), most)
    identifiers = (
        name
        for name, column in roles.profile.columns.items()
        if roles.shapes[name] in (Shape.IDENTIFIER, Shape.CONTACT)
        and name not in roles.profile.target_reads
        and (
            roles.shapes[name] is Shape.CONTACT
            or column.groups > categories
            or (column.groups > fewest and column.present < FEW_ROWS_PER_VALUE * column.groups)
        )
    )
    return replace(roles, identifiers=tuple(identifiers))


def drop_keys(roles: ColumnRoles) -> ColumnRoles:
    for column in roles.kept:
        if roles.shapes[column.name] is Shape.KEY:
            amount = "every row" if column.distinct == roles.profile.snapshot.rows else "nearly every row"
            advice = "; keep it with --numeric" if column.type.is_number else ""
            roles = roles.dropping(column.name, Role.KEY, f"an identifier, different in {amount}{advice}")
    return roles


def _drop_memos(roles: ColumnRoles) -> ColumnRoles:
    for column in roles.kept:
        if roles.shapes[column.name] is Shape.MEMO:
            roles = roles.dropping(column.name, Role.MEMO, "free text")
    return roles


def _drop_target_copies(roles: ColumnRoles, found: ExactDependencies) -> ColumnRoles:
    for column in roles.kept:
        if roles.profile.target and found.one_to_one(column.name, roles.profile.target.name):
            roles = roles.dropping(column.name, Role.COPY, "restates the target one-to-one")
    return roles


def _drop_identifiers(roles: ColumnRoles, found: ExactDependencies) -> ColumnRoles:
    columns = roles.profile.columns
    for name in roles.identifiers:
        column = columns[name]
        size = f"{column.distinct:,} values, about {column.present / column.groups:,.0f} rows each"
        roles = roles.dropping(name, Role.IDENTIFIER, f"names a parent row ({size})")
    for column in roles.kept:
        # A few phone numbers or addresses do not make the shipper that they belong to an identifier.
        for name in [name for name in roles.identifiers if columns[name].groups > IDENTIFIER_VALUES[0]]:
            fewer, more = sorted((column.groups, columns[name].groups))
            tied = found.determines(name, column.name) or found.determines(column.name, name)
            if tied and fewer >= NEARLY_ONE_TO_ONE * more and column.name not in roles.ordered:
                roles = roles.dropping(column.name, Role.IDENTIFIER, f"another name for {name}")
    return roles


def _drop_duplicates(roles: ColumnRoles, found: ExactDependencies) -> ColumnRoles:
    for first, second in combinations([column.name for column in roles.kept], 2):
        both_ordered = first in roles.ordered and second in roles.ordered
        same = (first, second) in found.monotone if both_ordered else found.one_to_one(first, second)
        if same and roles.columns[first].used:
            roles = roles.dropping(second, Role.DUPLICATE, f"says the same as {first}")
    return roles


def _report_dependencies(roles: ColumnRoles, found: ExactDependencies) -> ColumnRoles:
    """Both sides of a one-way dependency stay: the coarser generalises, and the finer may still tell more."""
    target = roles.profile.target
    columns = [column for column in roles.kept if column.name not in roles.profile.extended.automatic]
    for left in columns:
        if left.present < FEW_ROWS_PER_VALUE * left.groups and roles.shapes[left.name] is Shape.ORDERED:
            continue
        for right in [*columns, *([target] if target else [])]:
            if found.determines(left.name, right.name):
                roles = _with_dependency(roles, left.name, right.name)
        if target and found.determines(left.name, target.name):
            roles = roles.noting(
                f"{left.name} alone determines the target. That is a finding, or a leak if it is only "
                "known afterwards: then leave it out with --exclude."
            )
    return roles


def _with_dependency(roles: ColumnRoles, left: str, right: str) -> ColumnRoles:
    return replace(roles, dependencies=(*roles.dependencies, Dependency((left,), right, 0.0, 1.0)))


RULES = {"characteristic": _guarded, "published": _published, "none": _find_identifiers}
"""By the name that --selection gives them."""
