"""How a result's fields are stored. The schema, the writer and the reader all follow from their declarations.

A field is either held in the result's row of the head table, or is declared with `stored` and has tables of
its own.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from itertools import takewhile
from typing import Any

from sqlmine.results.tables import Decoded, Record, Table, grouped

SEQUENCE_COLUMNS = ("node", "rule", "line", "step", "ordinal")
"""A table's rows are sorted by those of its leading columns that are named here."""


@dataclass(frozen=True)
class Storage:
    """How one field of a result is stored."""

    read: Callable[["Reader"], Any]
    writers: Mapping[Table, Callable[[Any, Any], Iterable[Record]]]
    """For each table, its rows from the field's value and the whole result."""


def stored(storage: Storage, default: Callable[[], Any] | None = None) -> Any:
    return field(default_factory=default or MISSING, metadata={Storage: storage})


def list_of(kind: Callable[..., Any], table: Table) -> Storage:
    """A tuple of objects, each a row of the table."""
    return Storage(
        lambda reader: tuple(row.build(kind) for row in reader.rows(table)),
        {table: lambda items, _: table.numbered(map(table.record, items))},
    )


def values_in(table: Table) -> Storage:
    """A tuple of plain values, each in the second and last column of a row."""
    _, name = table.columns
    return Storage(
        lambda reader: tuple(row[name] for row in reader.rows(table)),
        {table: lambda values, _: table.numbered(table.record(**{name: value}) for value in values)},
    )


def storages(kind: type[Any]) -> dict[str, Storage]:
    """Of each field of a result type that has tables of its own."""
    return {one.name: one.metadata[Storage] for one in fields(kind) if Storage in one.metadata}


class Reader:
    """One result's stored rows, and the fields that are read from them."""

    def __init__(self, kind: type[Any], head: Table, records: Mapping[str, Sequence[Record]]) -> None:
        self._records, self._storages = records, storages(kind)
        self._values: dict[str, Any] = {}
        [self.head] = self.rows(head)

    def rows(self, table: Table) -> list[Decoded]:
        order = list(takewhile(SEQUENCE_COLUMNS.__contains__, table.columns))
        rows = (Decoded(table, record) for record in self._records[table.name])
        return sorted(rows, key=lambda row: [row[name] for name in order])

    def groups(self, table: Table, column: str) -> dict[Any, list[Decoded]]:
        return grouped(self.rows(table), column)

    def value(self, name: str) -> Any:
        """One field, which another's reader may build on."""
        if name not in self._values:
            self._values[name] = self._storages[name].read(self)
        return self._values[name]
