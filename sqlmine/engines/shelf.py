"""Rows in several tables that belong to one name, and come and go together."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sqlmine.engines.dialect import Cell
from sqlmine.values import ValueType

if TYPE_CHECKING:
    from sqlmine.engines.base import Engine

Rows = Sequence[Sequence[Cell]]


class Shelf:
    """Every table starts with the column `model`, the name. Call the methods inside a transaction."""

    def __init__(self, engine: "Engine", head: str) -> None:
        self._engine, self._dialect, self._head = engine, engine.dialect, head

    def create(self, table: str, columns: Mapping[str, ValueType]) -> None:
        """The head table must be made first."""
        name = f"model {self._dialect.key_type} {'PRIMARY KEY' if table == self._head else 'NOT NULL'}"
        self._engine.execute(self._dialect.create_table(table, [name, *self._definitions(columns)]))

    def put(self, name: str, rows: Mapping[str, Rows]) -> None:
        """Replace whatever rows the name has. The head table comes last in `rows`."""
        self.remove(name, list(rows))
        for table, own in rows.items():
            self._engine.insert(table, [(name, *row) for row in own])

    def remove(self, name: str, tables: Sequence[str]) -> None:
        for table in tables:
            self._engine.execute(f"DELETE FROM {table} WHERE model = {self._dialect.string(name)}")

    def _definitions(self, columns: Mapping[str, ValueType]) -> list[str]:
        return [
            f"{self._dialect.quote(name)} {self._dialect.column_type(kind)}" for name, kind in columns.items()
        ]
