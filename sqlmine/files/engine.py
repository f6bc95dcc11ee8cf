"""The engine over a file or a folder, which loads a table when a statement first names it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sqlmine.engines.base import Row
from sqlmine.engines.catalog import TableEntry
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.errors import DatabaseError, SqlmineError, match_name
from sqlmine.files.cells import path_literal
from sqlmine.files.columns import create_typed
from sqlmine.files.delimited import read_delimited
from sqlmine.files.json_lines import read_json_lines
from sqlmine.files.listing import FileTable, Format, list_tables, require_known
from sqlmine.files.workbook import read_sheet
from sqlmine.observer import Observer
from sqlmine.options import ConnectOptions

READERS = {Format.DELIMITED: read_delimited, Format.JSON_LINES: read_json_lines, Format.WORKBOOK: read_sheet}
MISSED_TABLE = re.compile(r'Catalog Error: Table with name "?(.+?)"? does not exist!')


class Files(EmbeddedDuckDB):
    keeps_results = False

    def __init__(self, path: Path, observer: Observer, options: ConnectOptions) -> None:
        require_known(path)
        super().__init__(str(path), observer, options)
        self._path = path.absolute()
        self._options = options
        self._loaded: set[str] = set()

    @cached_property
    def _tables(self) -> dict[str, FileTable]:
        return list_tables(self._path)

    def tables(self) -> list[TableEntry]:
        return [TableEntry((name,), "main") for name in self._tables]

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        # Nothing changes a loaded table, so there is nothing to isolate. A rollback would only unload it.
        yield

    # Only DuckDB can tell exactly which tables a statement reads. It does so by missing them, one at a
    # time and before any row is sent, so the statement is tried again after each is loaded.

    def rows(self, sql: str) -> list[Row]:
        while True:
            with self._loading_if_missed():
                return super().rows(sql)

    def stream(self, sql: str) -> Iterator[Row]:
        while True:
            with self._loading_if_missed():
                yield from super().stream(sql)
                return

    def _integer_block(self, sql: str) -> NDArray[np.int64]:
        while True:
            with self._loading_if_missed():
                return super()._integer_block(sql)

    @contextmanager
    def _loading_if_missed(self) -> Iterator[None]:
        try:
            yield
        except DatabaseError as error:
            missed = MISSED_TABLE.match(str(error.__cause__))
            name = missed and match_name(missed[1], self._tables)
            if not name or name in self._loaded:
                raise
            self._load(name)

    def _load(self, name: str) -> None:
        table = self._tables[name]
        self.observer.progress(f"Reading {table}")
        try:
            self._create(self.dialect.quote(name), table)
        except OSError as error:
            raise SqlmineError(f"Cannot read {table}: {error.strerror}.") from error
        except SqlmineError as error:
            raise SqlmineError(f"Cannot read {table}. {error}") from error
        self._loaded.add(name)

    def _create(self, name: str, table: FileTable) -> None:
        if table.path.stat().st_size == 0:
            raise SqlmineError("It is empty. Export it again.")
        if table.format is Format.PARQUET:
            rows = f"read_parquet({path_literal(table.path)}, hive_partitioning = false)"
            self.execute(f"CREATE TABLE {name} AS SELECT * FROM {rows}")
            return
        with READERS[table.format](self, table) as cells:
            create_typed(self, name, cells, self._options)
