"""What an engine says about its tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlmine.base.values import ValueType


@dataclass(frozen=True)
class Column:
    """A column of a table or query, with its type as sqlmine sees it and as the engine spells it."""

    name: str
    type: ValueType
    declared_type: str
    in_session_zone: bool = False
    """Whether its plain timestamps are instants that each client reads in its own zone, as in MySQL."""
    levels: tuple[str, ...] = ()
    """The values of an ENUM, in their declared order."""

    @property
    def is_zoned(self) -> bool:
        """Whether its values are instants, whose clock time depends on a time zone."""
        return self.in_session_zone or self.type is ValueType.TIMESTAMPTZ


@dataclass(frozen=True)
class TableEntry:
    """A table or view, as the engine's catalogue lists it."""

    path: tuple[str, ...]
    """The shortest name that finds the table: its own, or with its schema."""
    schema: str
    is_view: bool = False
    is_minor: bool = False
    """Whether it is read only if named: a sheet of notes, or one part or partition of a table."""
    is_versioned: bool = True
    """Whether a transaction can read it as it was, while others write. A MyISAM table is not."""

    @property
    def name(self) -> str:
        """The path as a user types it, with dots and no quotes."""
        return ".".join(self.path)


@dataclass(frozen=True)
class ForeignKey:
    """Columns that refer to those of a parent table, which is given by its path."""

    columns: tuple[str, ...]
    parent: tuple[str, ...]
    parent_columns: tuple[str, ...]


@dataclass(frozen=True)
class Keys:
    """The primary key and the foreign keys that a table declares."""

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
        """Gather the remarks on several tables. For a column's name that they share, the last one counts."""
        return cls(
            [note for table in tables for note in table.notes],
            {name: unit for table in tables for name, unit in table.units.items()},
            {name: doubt for table in tables for name, doubt in table.doubts.items()},
            {name: convention for table in tables for name, convention in table.conventions.items()},
        )


def keys_from(rows: Iterable[Sequence[Any]]) -> Keys:
    """Gather a table's keys from rows that each give one column of a constraint.

    A row is (constraint, column, parent's path or None for a primary key, parent's column).
    """
    by_constraint = defaultdict(list)
    for constraint, column, parent, parent_column in rows:
        by_constraint[constraint].append((column, parent, parent_column))
    primary: tuple[str, ...] = ()
    foreign = []
    for parts in by_constraint.values():
        columns, parents, parent_columns = zip(*parts, strict=True)
        if parents[0]:
            foreign.append(ForeignKey(columns, tuple(parents[0]), parent_columns))
        elif parents[0] is None and not primary:
            primary = columns
    return Keys(primary, tuple(foreign))


def type_matching(patterns: Mapping[str, ValueType], declared: str) -> ValueType:
    """The type of the first pattern that matches a declared type, or OPAQUE if none does."""
    for pattern, value_type in patterns.items():
        if re.fullmatch(pattern, declared):
            return value_type
    return ValueType.OPAQUE


def enum_levels(declared: str) -> tuple[str, ...]:
    """The values of a type that is spelt as `ENUM('a', 'b')`. Any other type has none."""
    if not re.fullmatch(r"(?is)enum\(.*\)", declared):
        return ()
    escaped_levels = re.findall(r"'((?:[^']|'')*)'", declared)
    return tuple(level.replace("''", "'") for level in escaped_levels)
