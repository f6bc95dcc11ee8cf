"""Trees and lists of conditions as CASE expressions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from sqlmine.engines import Dialect
from sqlmine.model.conditions import Columns, Condition, conjunction, merged

NESTED_LEVELS = 10
"""Engines limit the nesting of CASE, SQLite to 18. Deeper parts of a tree become one flat CASE."""

Conjunction = tuple[Condition, ...]
Arms = list[tuple[Conjunction, str]]
"""Each WHEN, with its answer."""


class Branching(Protocol):
    """A node of a tree of conditions. A row takes the first child that it matches. One child matches NULL."""

    @property
    def condition(self) -> Condition | None:
        """The test that leads to the node, or None at the root."""

    @property
    def children(self) -> Sequence["Branching"]:
        """The nodes right below it, in the order in which a row tries them."""


@dataclass(frozen=True)
class Branch:
    """A tree of conditions alone, without any counts."""

    condition: Condition | None
    children: Sequence["Branch"] = ()


def list_case(
    paths: Sequence[Conjunction], answers: Iterable[str], dialect: Dialect, columns: Columns | None
) -> str:
    """A CASE for the answer of the first path that a row matches. The last takes whatever is left."""
    *tested, (_, otherwise) = zip(paths, answers, strict=False)
    return _case(tested, otherwise, dialect, columns, 0)


def _case(arms: Arms, otherwise: str, dialect: Dialect, columns: Columns | None, depth: int) -> str:
    indent = "\n" + "  " * depth
    whens = [f"{indent}  WHEN {conjunction(path, dialect, columns)} THEN {answer}" for path, answer in arms]
    return f"CASE{''.join(whens)}{indent}  ELSE {otherwise}{indent}END" if whens else otherwise


def tree_case(
    root: Branching,
    answers: Iterable[str],
    dialect: Dialect,
    columns: Columns | None,
    nested_levels: int = NESTED_LEVELS,
) -> str:
    """A CASE for the answer of a row's leaf. The leaves take the answers depth first."""
    remaining = iter(answers)

    def arms_of(node: Branching, depth: int) -> tuple[Arms, str]:
        """The arms of a node's CASE, and its answer for ELSE."""
        if not node.children or depth == nested_levels:
            *arms, (_, otherwise) = zip(map(merged, _paths(node)), remaining, strict=False)
            return arms, otherwise
        # The branch that takes NULL comes last, where it needs no test. Its own arms continue this CASE,
        # which is faster than one more inside it.
        last = max(reversed(node.children), key=lambda child: _branch_test(child)[0].matches_null)
        arms = Arms()
        further = Arms()
        for child in node.children:
            if child is last:
                further, otherwise = arms_of(child, depth)
            else:
                arms.append((_branch_test(child), nested(child, depth + 1)))
        return arms + further, otherwise

    def nested(node: Branching, depth: int) -> str:
        arms, otherwise = arms_of(node, depth)
        while arms and arms[-1][1] == otherwise:
            arms.pop()
        return _case(arms, otherwise, dialect, columns, depth)

    return nested(root, 0)


def _branch_test(node: Branching) -> Conjunction:
    return (node.condition,) if node.condition else ()


def _paths(node: Branching) -> Iterator[Conjunction]:
    """The conditions from below a node to each of its leaves."""
    if not node.children:
        yield ()
    for child in node.children:
        yield from (_branch_test(child) + path for path in _paths(child))
