"""Trees and lists of conditions as CASE expressions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from sqlmine.engines import Dialect
from sqlmine.results.conditions import Columns, Condition, conjunction, merged

NESTED_LEVELS = 10
"""Engines limit the nesting of CASE, SQLite to 18. Deeper parts of a tree become one flat CASE."""

Path = tuple[Condition, ...]


class Branching(Protocol):
    """A node of a tree of conditions. A row takes the first child that it matches. One child matches NULL."""

    @property
    def condition(self) -> Condition | None: ...

    @property
    def children(self) -> Sequence["Branching"]: ...


@dataclass(frozen=True)
class Branch:
    """A `Branching` that has nothing else."""

    condition: Condition | None
    children: Sequence["Branch"] = ()


def list_case(
    paths: Sequence[Path], answers: Iterable[str], dialect: Dialect, columns: Columns | None, depth: int = 0
) -> str:
    """The answer of the first path that a row matches. The last takes whatever is left."""
    *tested, (_, otherwise) = zip(paths, answers, strict=False)
    indent = "\n" + "  " * depth
    whens = [f"{indent}  WHEN {conjunction(path, dialect, columns)} THEN {answer}" for path, answer in tested]
    return f"CASE{''.join(whens)}{indent}  ELSE {otherwise}{indent}END" if whens else otherwise


def tree_case(
    root: Branching,
    answers: Iterable[str],
    dialect: Dialect,
    columns: Columns | None,
    nested_levels: int = NESTED_LEVELS,
) -> str:
    """The answer of a row's leaf. The leaves are taken depth first."""
    remaining = iter(answers)

    def nested(node: Branching, depth: int) -> str:
        if not node.children or depth == nested_levels:
            return list_case(list(map(merged, _paths(node))), remaining, dialect, columns, depth)
        arms = [(_own(child), nested(child, depth + 1)) for child in node.children]
        # As the ELSE, the branch that takes NULL needs no test for it.
        paths, below = zip(*sorted(arms, key=lambda arm: arm[0][0].matches_null), strict=True)
        return list_case(paths, below, dialect, columns, depth)

    return nested(root, 0)


def _own(node: Branching) -> Path:
    return (node.condition,) if node.condition else ()


def _paths(node: Branching) -> Iterator[Path]:
    """The conditions from below a node to each of its leaves."""
    if not node.children:
        yield ()
    for child in node.children:
        yield from (_own(child) + path for path in _paths(child))
