"""Saving, loading and dropping results, each in one transaction.

A store of an older format is converted in memory whenever it is read, and in place before it is saved to.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count
from typing import Any

from sqlmine.base.errors import DatabaseError, SqlmineError, find_name
from sqlmine.base.limits import MAX_NAME_LENGTH
from sqlmine.base.messages import Message
from sqlmine.engines import Engine
from sqlmine.engines.dialect import Cell
from sqlmine.engines.model_tables import model_tables
from sqlmine.model.models import Model
from sqlmine.observer import Progress, unreported
from sqlmine.store.copies import drop_abandoned, drop_copy
from sqlmine.store.formats import CURRENT, Format
from sqlmine.store.schema.head import MODELS
from sqlmine.store.schema.kinds import Records, read_model, stored_records
from sqlmine.store.schema.tables import Record

HEAD = MODELS.name
NAME_PART_LENGTH = 40

Schema = Mapping[str, Sequence[str]]
"""The stored tables that exist, each with its columns in the database's order."""


class Store:
    """The results that one database holds, each under its name."""

    def __init__(
        self, engine: Engine, store_format: Format = CURRENT, progress: Progress = unreported
    ) -> None:
        self._progress = progress
        self.engine = engine
        self.format = store_format
        self._tables = model_tables(engine, HEAD)
        self._up_to_date: dict[str, Sequence[str]] = {}
        """The columns of the tables that are known to lack none."""

    def listing(self) -> list[Record]:
        """The rows of `sqlmine_models` in today's format, oldest first."""
        heads = (head | {"format_version": self.format.version} for head in self._read(self._schema(), HEAD))
        columns = ["model", *self.format.tables[HEAD]]
        listed = ({column: head[column] for column in columns} for head in heads)
        return sorted(listed, key=lambda head: (head["created_at"], head["model"]))

    def names(self) -> list[str]:
        """The names of the stored results, oldest first."""
        created = self._by_name(self._schema(), "created_at")
        return sorted(created, key=lambda name: (created[name], name))

    def check_name(self, name: str | None, *, replace: bool) -> None:
        """Fail now, rather than after the work, if a model could not be saved under this name."""
        taken = self.names()
        if name is None:
            if replace:
                raise SqlmineError(
                    Message("{option.replace} needs {option.name}, to say which model to replace.")
                )
        elif not _is_valid_name(name):
            raise SqlmineError(
                f"A name needs 1 to {MAX_NAME_LENGTH} printable characters, and no space at either end."
            )
        elif name in taken and not replace:
            raise SqlmineError(
                Message(
                    "There is already a model '{name}'."
                    " Add {option.replace}, or choose another {option.name}.",
                    name=name,
                )
            )

    def save(self, model: Model, name: str | None, *, overwrite: bool) -> Model:
        """Store the model, by default under the first free name made from its source and target."""
        records = {table: self.format.records(model, table) for table in self.format.tables}
        [head] = stored_records(model, HEAD)
        with self._dropping_unused_copies(head["copy_table"]) as copies:
            self._migrate()
            with self.engine.transaction(writing=True):
                schema = self._completed_schema()
                copies |= self._copies(schema)
                self.check_name(name, replace=overwrite)
                name = name or self._free_name(model)
                self._write(schema, name, records)
        return replace(model, name=name)

    def load(self, typed: str) -> Model:
        """Read the result that a typed name means. An unknown name is an error that suggests the nearest."""
        with self.engine.transaction(writing=False):
            schema = self._schema()
            name = find_name("model", typed, list(self._by_name(schema, "format_version")))
            return read_model(name, self._current(schema, name))

    def drop(self, name: str) -> None:
        """Remove the result of exactly this name, and any copy of rows that only it kept."""
        with self._dropping_unused_copies(None) as copies, self.engine.transaction(writing=True):
            copies |= self._copies(self._schema())
            names = self.names()
            if name not in names:
                raise SqlmineError(
                    f"There is no model '{name}'. Did you mean '{find_name('model', name, names)}'?"
                )
            self._tables.remove(name, list(self._schema()))

    def _migrate(self) -> None:
        """Bring the results of earlier formats up to date, in a transaction of its own."""
        if self._outdated(self._schema()):
            self._progress(f"Migrating the stored results to format {self.format.version}")
            with self.engine.transaction(writing=True):
                schema = self._completed_schema()
                # Read again, since another process may have done it before this one got the lock.
                for name in self._outdated(schema):
                    self._write(schema, name, self._current(schema, name))

    def _outdated(self, schema: Schema) -> list[str]:
        """The names of the results that are stored in an earlier format."""
        versions = self._by_name(schema, "format_version")
        return [name for name, version in versions.items() if version < self.format.version]

    def _schema(self) -> Schema:
        """Read the tables and columns. Refuse a newer format, or a table that sqlmine did not make."""
        present = {table.name.lower() for table in self.engine.tables()}
        schema = {
            table: self._up_to_date.get(table) or self.engine.column_names(f"SELECT * FROM {table}")
            for table in self.format.tables
            if table in present
        }
        if "format_version" in schema.get(HEAD, ()):
            [newest] = self.engine.row(f"SELECT MAX(format_version) FROM {HEAD}")
            if (newest or 0) > self.format.version:
                raise SqlmineError(
                    f"The models in {self.engine.name} are in format {newest}, and this sqlmine knows "
                    f"format {self.format.version}. Upgrade sqlmine."
                )
        for table, columns in schema.items():
            if not self.format.is_own(table, columns):
                raise SqlmineError(
                    Message(
                        "{engine} has a table {table} that sqlmine did not make."
                        " Rename it, or keep results elsewhere with {option.store}.",
                        engine=self.engine.name,
                        table=table,
                    )
                )
            if self.format.tables[table].keys() <= set(columns):
                self._up_to_date[table] = columns
        return schema

    def _completed_schema(self) -> Schema:
        """Add the tables and columns that the store lacks, starting with the head table."""
        schema = dict(self._schema())
        for table, columns in reversed(list(self.format.tables.items())):
            present = schema.get(table, ["model"])
            missing = {name: kind for name, kind in columns.items() if name not in present}
            if table not in schema:
                self._tables.create(table, columns)
            elif missing:
                self._tables.add_columns(table, missing)
            schema[table] = [*present, *missing]
        return schema

    def _read(self, schema: Schema, table: str, name: str | None = None) -> list[Record]:
        """A table's rows, of one result or of all. What the store's format lacks is None."""
        if table not in schema:
            return []
        dialect = self.engine.dialect
        columns = schema[table]
        blank = dict.fromkeys(self.format.tables[table])
        where = f" WHERE model = {dialect.string(name)}" if name else ""
        rows = self.engine.rows(f"SELECT {', '.join(map(dialect.quote, columns))} FROM {table}{where}")
        return [blank | dict(zip(columns, row, strict=True)) for row in rows]

    def _by_name(self, schema: Schema, column: str) -> dict[str, Any]:
        """Each result's value in one column of the head table, which is far faster to read than all."""
        if HEAD not in schema:
            return {}
        narrow = {HEAD: [name for name in schema[HEAD] if name in ("model", column)]}
        return {head["model"]: head[column] for head in self._read(narrow, HEAD)}

    def _current(self, schema: Schema, name: str) -> Records:
        """A result's rows of each table, converted to the current format."""
        return self.format.upgraded({table: self._read(schema, table, name) for table in self.format.tables})

    def _write(self, schema: Schema, name: str, records: Mapping[str, Iterable[Record]]) -> None:
        def rows(table: str) -> Iterator[tuple[Cell, ...]]:
            for record in records[table]:
                named = record | {"model": name}
                yield tuple(map(named.get, schema[table]))

        self._tables.put(name, {table: rows(table) for table in self.format.tables})

    @contextmanager
    def _dropping_unused_copies(self, new_copy: str | None) -> Iterator[set[str]]:
        """Give a set to fill with tracked selections' copies. Then drop those that no result names."""
        copies = {new_copy} if new_copy else set()
        try:
            yield copies
        finally:
            if copies:
                with suppress(DatabaseError):
                    named = self._copies(self._schema())
                    for copy in copies - named:
                        drop_copy(self.engine, copy)
                    drop_abandoned(self.engine, named)

    def _copies(self, schema: Schema) -> set[str]:
        """The copies of rows that the stored results name."""
        return set(self._by_name(schema, "copy_table").values()) - {None}

    def _free_name(self, model: Model) -> str:
        """The first name such as `source_target_1` that no result has."""
        parts = [re.sub(r"\W+", "_", part or "") for part in (model.source, model.target)]
        parts = [part[:NAME_PART_LENGTH].strip("_") for part in parts]
        stem = "_".join(filter(None, parts)) or model.kind
        taken = self.names()
        candidates = (f"{stem}_{number}" for number in count(1))
        return next(name for name in candidates if name not in taken)


def _is_valid_name(name: object) -> bool:
    is_plain = isinstance(name, str) and name.isprintable() and name == name.strip()
    return is_plain and 0 < len(str(name)) <= MAX_NAME_LENGTH
