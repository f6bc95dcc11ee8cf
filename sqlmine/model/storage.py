"""How a result's fields are stored. The schema, the writer and the reader all follow from their declarations.

A field is either held in the result's row of the head table, or is declared with `stored` and has tables of
its own.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from itertools import takewhile
from typing import Any

from sqlmine.model.tables import Decoded, Record, Table, grouped

SEQUENCE_COLUMNS = ("node", "rule", "line", "step", "ordinal")
"""A table's rows are sorted by those of its leading columns that are named here."""


@dataclass(frozen=True)
class Storage:
    """How one field of a result is stored."""

    read: Callable[["StoredRows"], Any]
    writers: Mapping[Table, Callable[[Any, Any], Iterable[Record]]]
    """For each table, its rows from the field's value and the whole result."""


def stored(storage: Storage, default: Callable[[], Any] | None = None) -> Any:
    """Declare a field that has tables of its own. `default` makes its value where none is given."""
    return field(default_factory=default or MISSING, metadata={Storage: storage})


def list_of(kind: Callable[..., Any], table: Table) -> Storage:
    """The storage for a tuple of objects, each a row of the table."""
    return Storage(
        lambda stored_rows: tuple(row.build(kind) for row in stored_rows.rows(table)),
        {table: lambda objects, _: table.numbered(map(table.record, objects))},
    )


def values_in(table: Table) -> Storage:
    """The storage for a tuple of plain values, each in the second and last column of a row."""
    _, name = table.columns
    return Storage(
        lambda stored_rows: tuple(row[name] for row in stored_rows.rows(table)),
        {table: lambda values, _: table.numbered(table.record(**{name: value}) for value in values)},
    )


def storages(kind: type[Any]) -> dict[str, Storage]:
    """The storage of each field of a result type that has tables of its own."""
    return {
        declared.name: declared.metadata[Storage] for declared in fields(kind) if Storage in declared.metadata
    }


class StoredRows:
    """One result's stored rows, and the fields that are read from them."""

    def __init__(self, kind: type[Any], head: Table, records: Mapping[str, Sequence[Record]]) -> None:
        self._records = records
        self._storages = storages(kind)
        self._values: dict[str, Any] = {}
        [self.head] = self.rows(head)

    def rows(self, table: Table) -> list[Decoded]:
        """The result's rows of a table, decoded and in order."""
        order = list(takewhile(SEQUENCE_COLUMNS.__contains__, table.columns))
        rows = (Decoded(table, record) for record in self._records[table.name])
        return sorted(rows, key=lambda row: [row[name] for name in order])

    def groups(self, table: Table, column: str) -> dict[Any, list[Decoded]]:
        """The result's rows of a table, grouped by the value of a column."""
        return grouped(self.rows(table), column)

    def value(self, name: str) -> Any:
        """Read a field of the result, once only. Another field's reader may build on it."""
        if name not in self._values:
            self._values[name] = self._storages[name].read(self)
        return self._values[name]
