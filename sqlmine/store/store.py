"""Saving, loading and dropping models, each in one transaction."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count

from sqlmine.engines import Engine
from sqlmine.errors import DatabaseError, SqlmineError, find_name
from sqlmine.limits import MAX_NAME_LENGTH
from sqlmine.model.result import Model
from sqlmine.store.copies import drop_abandoned, drop_copy
from sqlmine.store.reading import model_from
from sqlmine.store.records import Record
from sqlmine.store.schema import FORMAT_VERSION, MODELS, TABLES
from sqlmine.store.writing import records_of

NAME_PART_LENGTH = 40


class Store:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._dialect, self._shelf = engine.dialect, engine.shelf(MODELS)
        self._recognised: set[str] = set()

    def listing(self) -> list[Record]:
        """The rows of `sqlmine_models`, oldest first."""
        heads = self._read(MODELS) if MODELS in self._present() else []
        return sorted(heads, key=lambda head: (head["created_at"], head["model"]))

    def names(self) -> list[str]:
        return [head["model"] for head in self.listing()]

    def check_name(self, name: str | None, *, replace: bool) -> None:
        """Fail now, rather than after the work, if a model could not be saved under this name."""
        taken = self.names()
        if name is None:
            if replace:
                raise SqlmineError("--replace needs --name, to say which model to replace.")
        elif not _is_fit_name(name):
            raise SqlmineError(
                f"A name needs 1 to {MAX_NAME_LENGTH} printable characters, and no space at either end."
            )
        elif name in taken and not replace:
            raise SqlmineError(f"There is already a model '{name}'. Add --replace, or choose another --name.")

    def save(self, model: Model, name: str | None, *, overwrite: bool) -> Model:
        """Store the model, by default under the first free name made from its source and target."""
        with self._writing(model.tracking.copy if model.tracking else None):
            for table in sorted(set(TABLES) - self._present(), key=list(TABLES).index, reverse=True):
                self._shelf.create(table, TABLES[table])
            self.check_name(name, replace=overwrite)
            name = name or self._free_name(model)
            rows = {
                table: [tuple(map(record.get, columns)) for record in records_of(model, table)]
                for table, columns in TABLES.items()
            }
            self._shelf.put(name, rows)
        return replace(model, name=name)

    def load(self, typed: str) -> Model:
        with self.engine.transaction(writing=False):
            name = find_name("model", typed, self.names())
            return model_from(name, {table: self._read(table, name) for table in TABLES})

    def drop(self, name: str) -> None:
        with self._writing(None):
            if name not in (names := self.names()):
                raise SqlmineError(
                    f"There is no model '{name}'. Did you mean '{find_name('model', name, names)}'?"
                )
            self._shelf.remove(name, list(TABLES))

    @contextmanager
    def _writing(self, new_copy: str | None) -> Iterator[None]:
        """A transaction, after which the copies that no model names any more are dropped."""
        before = {new_copy}
        try:
            with self.engine.transaction(writing=True):
                before |= self._copies()
                yield
        finally:
            if before - {None}:
                with suppress(DatabaseError):
                    named = self._copies()
                    for copy in filter(None, before - named):
                        drop_copy(self.engine, copy)
                    drop_abandoned(self.engine, named)

    def _copies(self) -> set[str]:
        return {head["copy_table"] for head in self.listing()} - {None}

    def _present(self) -> set[str]:
        """Those of the stored tables that exist, once it is clear that they are ours and readable."""
        present = {table.name.lower() for table in self.engine.tables()} & set(TABLES)
        columns = {
            table: set(self.engine.column_names(f"SELECT * FROM {table}"))
            for table in present - self._recognised
        }
        if MODELS in present & self._recognised or "format_version" in columns.get(MODELS, ()):
            [newest] = self.engine.row(f"SELECT MAX(format_version) FROM {MODELS}")
            if (newest or 0) > FORMAT_VERSION:
                raise SqlmineError(
                    f"The models in {self.engine.name} are in format {newest}, and this sqlmine knows "
                    f"format {FORMAT_VERSION}. Upgrade sqlmine."
                )
        for table in sorted(columns):
            if not {"model", *TABLES[table]} <= columns[table]:
                raise SqlmineError(
                    f"{self.engine.name} has a table {table} that sqlmine did not make. "
                    "Rename it, or keep results elsewhere with --store."
                )
        self._recognised |= present
        return present

    def _read(self, table: str, name: str | None = None) -> list[Record]:
        columns = ["model", *TABLES[table]]
        where = f" WHERE model = {self._dialect.string(name)}" if name else ""
        rows = self.engine.rows(f"SELECT {', '.join(map(self._dialect.quote, columns))} FROM {table}{where}")
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def _free_name(self, model: Model) -> str:
        parts = [
            re.sub(r"\W+", "_", part)[:NAME_PART_LENGTH].strip("_")
            for part in (model.source, model.target or "")
        ]
        stem, taken = "_".join(filter(None, parts)) or model.kind, self.names()
        return next(name for number in count(1) if (name := f"{stem}_{number}") not in taken)


def _is_fit_name(name: object) -> bool:
    is_plain = isinstance(name, str) and name.isprintable() and name == name.strip()
    return is_plain and 0 < len(str(name)) <= MAX_NAME_LENGTH
