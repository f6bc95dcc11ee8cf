"""The engine over a file or a folder, which loads a table when a statement first names it."""

import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from hashlib import md5
from pathlib import Path

from sqlmine.engines.base import Row
from sqlmine.engines.catalog import Remarks, TableEntry
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.errors import DatabaseError, SqlmineError, match_name
from sqlmine.files.listing import ENDING, ENDINGS, FileTable, list_tables
from sqlmine.files.loading import Loader
from sqlmine.observer import Observer
from sqlmine.options import ConnectOptions

MISSED_TABLE = re.compile(r'Catalog Error: Table with name "?(.+?)"? does not exist!')


class Files(EmbeddedDuckDB):
    keeps_results = False

    def __init__(self, path: Path, observer: Observer, options: ConnectOptions) -> None:
        if not path.is_dir() and not ENDING.search(path.name):
            raise SqlmineError(f"{path} is no database, nor a kind of file that sqlmine reads: {ENDINGS}.")
        super().__init__(str(path), observer, options)
        self._path = path.absolute()
        self._loaded: dict[str, Remarks] = {}

    @cached_property
    def _tables(self) -> dict[str, FileTable]:
        return list_tables(self._path)

    def tables(self) -> list[TableEntry]:
        return [TableEntry((name,), "main", is_minor=one.is_minor) for name, one in self._tables.items()]

    def remarks(self, query: str) -> Remarks:
        parsed = f"json_tree(json_serialize_sql({self.dialect.string(query)}))"
        read = self.rows(f"SELECT DISTINCT lower(atom ->> '$') FROM {parsed} WHERE key = 'table_name'")
        return Remarks.merged([one for name, one in self._loaded.items() if (name.lower(),) in read])

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[None]:
        # Nothing changes a loaded table, so there is nothing to isolate. A rollback would only unload it.
        yield

    def rows(self, sql: str) -> list[Row]:
        """Only DuckDB can tell which tables a statement reads. It does so by missing them, one at a time."""
        while True:
            try:
                return super().rows(sql)
            except DatabaseError as error:
                missed = MISSED_TABLE.match(str(error.__cause__))
                if not (name := missed and match_name(missed[1], self._tables)) or name in self._loaded:
                    raise
            self._load(name, self._tables[name], {})

    def load_for_scoring(self, name: str, stays_text: Mapping[str, bool]) -> str:
        """The name of a table with the same file. `stays_text` has each column that the model reads."""
        digest = md5(repr((name, sorted(stays_text.items()))).encode(), usedforsecurity=False).hexdigest()
        if (loaded := f"sqlmine_scored_{digest}") not in self._loaded:
            self._load(loaded, self._tables[name], stays_text)
        return loaded

    def _load(self, name: str, table: FileTable, stays_text: Mapping[str, bool]) -> None:
        self.observer.progress(f"Reading {table}")
        try:
            self._loaded[name] = Loader(self, name, table, stays_text).load()
        except UnicodeError as error:
            encodings = "UTF-8, UTF-16 or Windows-1252"
            raise SqlmineError(f"{table} is not text in {encodings}. Save it as UTF-8.") from error
        except (OSError, EOFError, zlib.error, SqlmineError) as error:
            cause = str(getattr(error, "message", None) or getattr(error, "strerror", None) or error)
            cause = cause.replace(str(self.scratch / "text"), str(table))
            raise SqlmineError(f"Cannot read {table}. {cause}") from error
