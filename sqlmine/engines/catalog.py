"""What an engine says about its tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlmine.values import ValueType


@dataclass(frozen=True)
class Column:
    name: str
    type: ValueType
    declared_type: str
    in_session_zone: bool = False
    """Whether its plain timestamps are instants that each client reads in its own zone, as in MySQL."""
    levels: tuple[str, ...] = ()
    """Of an ENUM, the values in their declared order."""

    @property
    def is_zoned(self) -> bool:
        return self.in_session_zone or self.type is ValueType.TIMESTAMPTZ


@dataclass(frozen=True)
class TableEntry:
    path: tuple[str, ...]
    """The shortest name that finds the table: its own, or with its schema."""
    schema: str
    is_view: bool = False
    is_minor: bool = False
    """A sheet of notes, or one part or partition of a table. It is read only if it is named."""
    is_versioned: bool = True
    """Whether a transaction can read it as it was, while others write. A MyISAM table is not."""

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


@dataclass(frozen=True)
class Remarks:
    """How the tables of a file were read."""

    notes: Sequence[str] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    """By column, the unit that was written beside its numbers."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """By column, why it could not be typed. It is text, and nothing may be learned from it."""
    conventions: Mapping[str, str] = field(default_factory=dict)
    """By column, its decimal mark or its order of day and month."""

    @classmethod
    def merged(cls, tables: Sequence["Remarks"]) -> "Remarks":
        return cls(
            [note for one in tables for note in one.notes],
            {name: unit for one in tables for name, unit in one.units.items()},
            {name: doubt for one in tables for name, doubt in one.doubts.items()},
            {name: way for one in tables for name, way in one.conventions.items()},
        )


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


def enum_levels(declared: str) -> tuple[str, ...]:
    """Of a type that is spelt as `ENUM('a', 'b')`."""
    quoted = re.findall(r"'((?:[^']|'')*)'", declared) if re.fullmatch(r"(?is)enum\(.*\)", declared) else []
    return tuple(one.replace("''", "'") for one in quoted)
