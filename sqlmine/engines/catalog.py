"""What an engine says about its tables."""

from dataclasses import dataclass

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
