"""Stored tables as declarations: each column is named once, with its type and the attribute that it holds."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial, reduce
from inspect import signature
from typing import Any, Self, TypeVar

from sqlmine.base.values import ValueType

Record = dict[str, Any]
"""A stored row as the database has it, without the column `model` that every table starts with."""
Built = TypeVar("Built")


@dataclass(frozen=True)
class TableColumn:
    """A column of a stored table: its type, and how a value becomes a cell and back."""

    type: ValueType
    encode: Callable[[Any], Any] = lambda value: value
    decode: Callable[[Any], Any] = lambda cell: cell
    attribute: str | None = None
    """A path such as `validation.auc.low`; by default the column's own name."""

    def of(self, attribute: str) -> Self:
        """A copy of the column that holds the attribute with this path."""
        return replace(self, attribute=attribute)


def _csv_line(names: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(names)
    return line.getvalue().removesuffix("\r\n")


def choice(kind: type[StrEnum]) -> TableColumn:
    """A text column that holds a member of an enumeration."""
    return TableColumn(ValueType.TEXT, str, kind)


TEXT, INTEGER, NUMBER = map(TableColumn, (ValueType.TEXT, ValueType.INTEGER, ValueType.DOUBLE))
FLAG = TableColumn(ValueType.BOOLEAN, decode=bool)
NAMES = TableColumn(ValueType.TEXT, _csv_line, lambda line: tuple(next(csv.reader([line]), ())))
JSON = TableColumn(ValueType.TEXT, partial(json.dumps, ensure_ascii=False), json.loads)


class Table:
    """A stored table: its name, its columns, and how an object becomes a row of it."""

    def __init__(self, name: str, /, **columns: TableColumn) -> None:
        self.name = name
        self.columns = columns
        self.paths = {name: (column.attribute or name).split(".") for name, column in columns.items()}

    def record(self, owner: object = None, /, **given: Any) -> Record:
        """A row of the `given` values, and otherwise the attributes of `owner`. What both lack is NULL."""
        record = {}
        for name, column in self.columns.items():
            value = given[name] if name in given else reduce(_attribute, self.paths[name], owner)
            record[name] = None if value is None else column.encode(value)
        return record

    def numbered(self, records: Iterable[Record]) -> list[Record]:
        """The records, counted from 1 in the table's first column."""
        return [record | {next(iter(self.columns)): number} for number, record in enumerate(records, 1)]


def _attribute(owner: object, name: str) -> Any:
    return getattr(owner, name, None)


class Decoded(dict[str, Any]):
    """A record with its cells decoded."""

    def __init__(self, table: Table, record: Record) -> None:
        cells = ((name, column, record.get(name)) for name, column in table.columns.items())
        super().__init__(
            (name, cell if cell is None else column.decode(cell)) for name, column, cell in cells
        )
        self._paths = table.paths

    def build(self, kind: Callable[..., Built], within: str = "", /, **given: Any) -> Built:
        """The inverse of `Table.record`: the object that the row holds, or its attribute `within`."""
        wanted = signature(kind).parameters
        held = {path[-1]: self[name] for name, path in self._paths.items() if ".".join(path[:-1]) == within}
        arguments = {name: value for name, value in held.items() if name in wanted}
        return kind(**(arguments | given))


def grouped(rows: Iterable[Decoded], column: str) -> dict[Any, list[Decoded]]:
    """The rows by their value of a column. Any other value gives an empty list."""
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups
