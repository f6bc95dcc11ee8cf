"""The engine over a file, a folder or a glob, which loads a table when a statement first names it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from hashlib import md5
from pathlib import Path

from sqlmine.base.errors import DatabaseError, SqlmineError, match_name
from sqlmine.base.options import ConnectOptions
from sqlmine.engines.catalog import Remarks, TableEntry
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.engines.reader import Row
from sqlmine.files.headers import first_names
from sqlmine.files.listing import ENDING, ENDINGS, FileTable, list_tables
from sqlmine.files.loading import Loaded, Loader
from sqlmine.files.pages import naming_failures
from sqlmine.files.writings import Writing
from sqlmine.observer import Observer

MISSED_TABLE = re.compile(r'Catalog Error: Table with name "?(.+?)"? does not exist!')


class Files(EmbeddedDuckDB):
    """A DuckDB in which files are tables. Each is loaded when a statement first names it."""

    def __init__(self, path: Path, observer: Observer, options: ConnectOptions) -> None:
        if path.exists() and not path.is_dir() and not ENDING.search(path.name):
            raise SqlmineError(f"{path} is no database, nor a kind of file that sqlmine reads: {ENDINGS}.")
        super().__init__(str(path), observer, options)
        self._progress = observer.progress
        self._path = path.absolute()
        self._loaded: dict[str, Loaded] = {}

    @cached_property
    def _tables(self) -> dict[str, FileTable]:
        return list_tables(self._path)

    def tables(self) -> list[TableEntry]:
        return [TableEntry((name,), "main", is_minor=table.is_minor) for name, table in self._tables.items()]

    def first_names(self, table: TableEntry) -> list[str]:
        """The names that stand first in a table's file. The table is not loaded."""
        return first_names(self, self._tables[table.name])

    def remarks(self, query: str) -> Remarks:
        parsed = f"json_tree(json_serialize_sql({self.dialect.string(query)}))"
        tables_read = self.rows(f"SELECT DISTINCT lower(atom ->> '$') FROM {parsed} WHERE key = 'table_name'")
        return Remarks.merged(
            [loaded.remarks for name, loaded in self._loaded.items() if (name.lower(),) in tables_read]
        )

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        # Nothing changes a loaded table, so there is nothing to isolate. A rollback would only unload it.
        yield

    def rows(self, sql: str) -> list[Row]:
        """Run a statement, and load the tables that it reads.

        Only DuckDB can tell which those are. It does so by missing them, one at a time.
        """
        while True:
            try:
                return super().rows(sql)
            except DatabaseError as error:
                missed = MISSED_TABLE.match(str(error.__cause__))
                name = match_name(missed[1], self._tables) if missed else None
                if not name or name in self._loaded:
                    raise
            self._load(name, self._tables[name])

    def load_for_scoring(
        self, name: str, stays_text: Mapping[str, bool]
    ) -> tuple[str, Mapping[str, Writing]]:
        """Load a table's file with its cells as written too. Give the new table's name, and where those are.

        `stays_text` has each column that the model reads.
        """
        digest = md5(repr((name, sorted(stays_text.items()))).encode(), usedforsecurity=False).hexdigest()
        scored_table = f"sqlmine_scored_{digest}"
        if scored_table not in self._loaded:
            self._load(scored_table, self._tables[name], stays_text)
        return scored_table, self._loaded[scored_table].writings

    def _load(self, name: str, table: FileTable, stays_text: Mapping[str, bool] | None = None) -> None:
        self._progress(f"Reading {table}")
        with naming_failures(self, table):
            self._loaded[name] = Loader(self, name, table, self._progress, stays_text).load()
