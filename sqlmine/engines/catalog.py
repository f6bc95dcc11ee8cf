"""What an engine says about its tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlmine.values import ValueType


@dataclass(frozen=True)
class Column:
    name: str
    type: ValueType
    declared_type: str


@dataclass(frozen=True)
class TableEntry:
    path: tuple[str, ...]
    """The shortest name that finds the table: its own, or with its schema."""
    schema: str
    is_view: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.path)


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    parent: tuple[str, ...]
    parent_columns: tuple[str, ...]


@dataclass(frozen=True)
class Keys:
    primary: tuple[str, ...] = ()
    foreign: tuple[ForeignKey, ...] = ()


def keys_from(rows: Iterable[Sequence[Any]]) -> Keys:
    """From rows (constraint, column, parent's path or None for a primary key, parent's column)."""
    by_constraint = defaultdict(list)
    for constraint, *rest in rows:
        by_constraint[constraint].append(rest)
    keys = [tuple(zip(*parts, strict=True)) for parts in by_constraint.values()]
    return Keys(
        next((columns for columns, parents, _ in keys if parents[0] is None), ()),
        tuple(
            ForeignKey(columns, tuple(parents[0]), referred)
            for columns, parents, referred in keys
            if parents[0]
        ),
    )


def type_matching(patterns: Mapping[str, ValueType], declared: str) -> ValueType:
    return next((kind for name, kind in patterns.items() if re.fullmatch(name, declared)), ValueType.OPAQUE)
