"""A cover of exact dependencies: a few from which all the others follow."""

from collections.abc import Sequence

from sqlmine.profile.roles import Dependency


def cover(dependencies: Sequence[Dependency]) -> list[Dependency]:
    """None of them follows from the rest. Where there is a choice, the earlier ones stay."""
    kept: list[Dependency] = []
    for one in dependencies:
        if not _follows(one, kept):
            kept.append(one)
    for one in kept[::-1]:
        if _follows(one, [other for other in kept if other is not one]):
            kept.remove(one)
    return kept


def _follows(dependency: Dependency, others: Sequence[Dependency]) -> bool:
    known = set(dependency.lhs)
    while new := {one.rhs for one in others if known.issuperset(one.lhs)} - known:
        known |= new
    return dependency.rhs in known
