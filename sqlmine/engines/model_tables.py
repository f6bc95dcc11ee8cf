"""The tables that hold results, in which all the rows of one result appear or vanish together."""

import time
from collections.abc import Iterable, Mapping, Sequence
from uuid import uuid4

from sqlmine.base.values import ValueType
from sqlmine.engines.dialect import Cell
from sqlmine.engines.transactions import Transactional
from sqlmine.engines.writer import Writer

CellRows = Iterable[Sequence[Cell]]


class ModelTables:
    """The tables of a store, written one result at a time. Call the methods inside a transaction.

    Every table starts with the column `model`, and a result exists once its row in the table `head` does.
    """

    def __init__(self, engine: Writer, head: str) -> None:
        self._engine = engine
        self._dialect = engine.dialect
        self._head = head

    def create(self, table: str, columns: Mapping[str, ValueType]) -> None:
        """Make a table with `model` and these columns. The head table must be made first."""
        constraint = "PRIMARY KEY" if table == self._head else "NOT NULL"
        model_column = f"model {self._dialect.key_type} {constraint}"
        self._engine.create_table(table, [model_column, *self._definitions(columns)])

    def add_columns(self, table: str, columns: Mapping[str, ValueType]) -> None:
        """Add columns to a table, with NULL for the results that it already holds."""
        for definition in self._definitions(columns):
            self._engine.execute(f"ALTER TABLE {table} ADD COLUMN {definition}")

    def put(self, name: str, rows: Mapping[str, CellRows]) -> None:
        """Store a result's rows of each table, in place of any that it has. The head table comes last."""
        self.remove(name, list(rows))
        for table, table_rows in rows.items():
            self._engine.insert(table, table_rows)

    def remove(self, name: str, tables: Sequence[str]) -> None:
        """Delete a result's rows from these tables."""
        self._engine.allow_deletes(tables)
        for table in tables:
            self._engine.execute(f"DELETE FROM {table} WHERE model = {self._dialect.string(name)}")

    def _definitions(self, columns: Mapping[str, ValueType]) -> list[str]:
        quote, column_type = self._dialect.quote, self._dialect.column_type
        return [f"{quote(name)} {column_type(kind)}" for name, kind in columns.items()]


class VersionedTables(ModelTables):
    """The tables of a store on Spark, which has neither transactions nor DELETE.

    Each save is a new partition, a version, of the tables `..._versions`. The tables that users read are
    views of each name's newest version in the head table, whose partition is written last and dropped first.
    """

    def create(self, table: str, columns: Mapping[str, ValueType]) -> None:
        definitions = ", ".join(["model STRING", *self._definitions(columns), "version STRING"])
        self._engine.execute(
            f"CREATE TABLE IF NOT EXISTS {table}_versions ({definitions})"
            " USING parquet PARTITIONED BY (version)"
        )
        self._define_view(table, ["model", *columns])

    def add_columns(self, table: str, columns: Mapping[str, ValueType]) -> None:
        # An interrupted call may have added them to the table, and not yet to the view.
        *present, _ = self._engine.column_names(f"SELECT * FROM {table}_versions")
        missing = {name: kind for name, kind in columns.items() if name not in present}
        super().add_columns(f"{table}_versions", missing)
        self._define_view(table, [*present, *missing])

    def put(self, name: str, rows: Mapping[str, CellRows]) -> None:
        outdated = self._versions(name)
        version = f"v{time.time_ns()}_{uuid4().hex[:8]}"
        for table, table_rows in rows.items():
            self._engine.insert(f"{table}_versions PARTITION (version = '{version}')", table_rows)
        self._drop(outdated, list(rows))

    def remove(self, name: str, tables: Sequence[str]) -> None:
        self._drop(self._versions(name), tables)

    def _versions(self, name: str) -> list[str]:
        query = f"SELECT version FROM {self._head}_versions WHERE model = {self._dialect.string(name)}"
        return sorted(version for (version,) in self._engine.rows(query))

    def _drop(self, versions: Sequence[str], tables: Sequence[str]) -> None:
        """Drop versions, oldest first, so that an interruption cannot bring an old one back."""
        head_first = sorted(tables, key=lambda table: table != self._head)
        for version in versions:
            for table in head_first:
                partition = f"PARTITION (version = '{version}')"
                self._engine.execute(f"ALTER TABLE {table}_versions DROP IF EXISTS {partition}")

    def _define_view(self, table: str, columns: Sequence[str]) -> None:
        newest = f"SELECT MAX(version) FROM {self._head}_versions GROUP BY model"
        self._engine.execute(
            f"CREATE OR REPLACE VIEW {table} AS SELECT {', '.join(map(self._dialect.quote, columns))}"
            f" FROM {table}_versions WHERE version IN ({newest})"
        )


def model_tables(engine: Writer, head: str) -> ModelTables:
    """The way to write a store's tables that suits the engine."""
    return ModelTables(engine, head) if isinstance(engine, Transactional) else VersionedTables(engine, head)
