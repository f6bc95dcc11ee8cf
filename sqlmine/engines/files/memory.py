"""A DuckDB database that lasts as long as its connection."""

from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from sqlmine.engines.duckdb import DuckDB
from sqlmine.observer import Observer
from sqlmine.options import ConnectOptions


class InMemory(DuckDB):
    def __init__(self, name: str, observer: Observer, options: ConnectOptions) -> None:
        self._folder = TemporaryDirectory(prefix="sqlmine-")
        self.scratch = Path(self._folder.name)
        """A folder that goes when the engine closes. Left to itself, DuckDB spills into the current one."""
        connection = duckdb.connect(config={"temp_directory": str(self.scratch / "spill")})
        super().__init__(connection, name, observer, options)
        # Or DuckDB would take a table that it lacks for a Python variable of that name.
        self.execute("SET python_enable_replacements = false")

    def close(self) -> None:
        with self._folder:
            super().close()
