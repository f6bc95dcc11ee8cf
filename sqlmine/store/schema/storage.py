"""How a result's fields are stored. The schema, the writer and the reader all follow from their declarations.

A field is either held in the result's row of the head table, or has a `Storage` with tables of its own.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from sqlmine.model.models import Model
from sqlmine.store.schema.tables import Decoded, Record, Table, grouped

SEQUENCE_COLUMNS = ("node", "rule", "line", "step", "ordinal")
"""A table's rows are sorted by those of its leading columns that are named here."""


Writers = Mapping[Table, Callable[[Any, Any], Iterable[Record]]]
"""For each table, its rows from a field's value and the whole result."""


@dataclass(frozen=True)
class Storage:
    """How one field of a result is stored."""

    read: Callable[["StoredRows"], Any]
    writers: Writers


@dataclass(frozen=True)
class Layout:
    """How one kind of result is stored."""

    result: Callable[..., Model]
    main_table: Table
    """The table whose rows are the result's CSV form."""
    fields: Mapping[str, Storage]
    """The storage of each field that the head table does not hold as it is."""
    head_cells: Callable[[Any], Record] = lambda model: {}
    """The cells of the head table that are not simply attributes of the result."""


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


class StoredRows:
    """One result's stored rows, and the fields that are read from them."""

    def __init__(self, layout: Layout, head: Table, records: Mapping[str, Sequence[Record]]) -> None:
        self._records = records
        self._storages = layout.fields
        self._values: dict[str, Any] = {}
        [self.head] = self.rows(head)

    def rows(self, table: Table) -> list[Decoded]:
        """The result's rows of a table, decoded and in order."""
        order = list(takewhile(lambda name: name in SEQUENCE_COLUMNS, table.columns))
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
