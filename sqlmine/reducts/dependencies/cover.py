"""A cover of exact dependencies: a few from which all the others follow."""

from collections.abc import Sequence

from sqlmine.columns.roles import Dependency


def cover(dependencies: Sequence[Dependency]) -> list[Dependency]:
    """Choose dependencies that imply all the others, and of which none follows from the rest.

    Where there is a choice, the earlier ones stay.
    """
    kept: list[Dependency] = []
    for dependency in dependencies:
        if not _follows(dependency, kept):
            kept.append(dependency)
    for dependency in kept[::-1]:
        if _follows(dependency, [other for other in kept if other is not dependency]):
            kept.remove(dependency)
    return kept


def _follows(dependency: Dependency, others: Sequence[Dependency]) -> bool:
    determined = set(dependency.lhs)
    while further := {other.rhs for other in others if determined.issuperset(other.lhs)} - determined:
        determined |= further
    return dependency.rhs in determined
