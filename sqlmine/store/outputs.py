"""Scores kept as a table or a view, which a later run may replace or add to.

What sqlmine makes carries a mark with its name in it. The mark goes when it is dropped, so a user's table is
never taken for ours, even under the same name.
"""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import md5

from sqlmine.engines import Engine
from sqlmine.engines.catalog import Column, TableEntry
from sqlmine.errors import DatabaseError, SqlmineError, match_name
from sqlmine.scoring.scored import Scored
from sqlmine.source.tables import OWN_PREFIX, free_name
from sqlmine.store.copying import copied_columns, definitions, literal_rows
from sqlmine.store.output_columns import fit_columns
from sqlmine.values import ValueType, spell

HISTORY_COLUMNS = {"model": ValueType.TEXT, "scored_at": ValueType.TIMESTAMP}
NAME_PART = r""""((?:[^"]|"")+)"|`((?:[^`]|``)+)`|([^.]+)"""
"""In double quotes, in backticks, or without a dot."""


@dataclass(frozen=True)
class Output:
    name: str
    is_view: bool
    replace: bool
    append: bool
    started: datetime
    """When the run began."""

    @classmethod
    def of(
        cls, into: str | None, view: str | None, started: datetime | None, *, replace: bool, append: bool
    ) -> "Output | None":
        if into and view:
            raise SqlmineError("Give --into or --view, not both.")
        if replace and append:
            raise SqlmineError("Give --replace or --append, not both.")
        if (append and not into) or (replace and not (into or view)):
            raise SqlmineError("--append goes with --into, and --replace with --into or --view.")
        name = into or view
        return cls(name, bool(view), replace, append, started or datetime.now(UTC)) if name else None


class Writer:
    """Made before the rows are read, so that a mistake in the name is found at once."""

    def __init__(self, engine: Engine, output: Output) -> None:
        self._engine, self._dialect, self._output = engine, engine.dialect, output
        if (output.append or (output.replace and not output.is_view)) and not engine.has_transactions:
            raise SqlmineError(
                "Spark cannot change a table atomically. Use --view with --replace, or a new name."
            )
        self._path = _path_of(output.name)
        if self._path[-1].lower().startswith(OWN_PREFIX):
            raise SqlmineError(f"Names that start with {OWN_PREFIX} are sqlmine's own. Choose another.")
        digest = md5(self._path[-1].casefold().encode(), usedforsecurity=False).hexdigest()[:12]
        self._scores_mark, self._history_mark = (
            f"{OWN_PREFIX}{kind}_{digest}" for kind in ("scores", "history")
        )
        found = self._existing()
        self._path = found.path if found else self._path
        self._earlier_runs = self._runs() if found and self._is_history(found) else {}

    def write(self, scored: Scored, model: str) -> None:
        engine, origin = self._engine, scored.source.engine
        if self._output.is_view and origin is not engine:
            raise SqlmineError(f"A view in {engine.name} cannot read {origin.name}. Use --into.")
        with engine.transaction(writing=True):
            if len(self._path) > 1:
                engine.take_turn_in(self._path[-2])
            found = self._existing()  # again, now that other runs must wait
            if self._output.is_view:
                self._define_view(scored, replace=bool(found))
            elif self._output.append:
                self._append(scored, model, found)
            elif found:
                self._replace(scored)
            else:
                self._create(origin, scored.sql, self._scores_mark)

    @property
    def _table(self) -> str:
        return self._dialect.quote(*self._path)

    def _is_history(self, table: TableEntry) -> bool:
        return self._history_mark in self._engine.mark_text(table)

    def _existing(self) -> TableEntry | None:
        """What has the name already. An error unless this run may change it."""
        name, output = self._output.name, self._output
        if (found := _table_at(self._engine, self._path)) is None:
            return None
        is_history = self._is_history(found)
        if not (is_history or self._scores_mark in self._engine.mark_text(found)):
            raise SqlmineError(f"{name} exists, and sqlmine never changes your tables. Choose a new name.")
        if found.is_view != output.is_view:
            kind, option = ("view", "--view") if found.is_view else ("table", "--into")
            raise SqlmineError(f"{name} is a {kind}. Use {option}, or choose a new name.")
        if not (output.replace or output.append):
            options = "--replace" if found.is_view else "--append" if is_history else "--replace or --append"
            raise SqlmineError(f"{name} exists, with earlier scores. Add {options}, or choose a new name.")
        if output.replace and is_history:
            raise SqlmineError(
                f"{name} holds appended scores, which --replace would erase. Use --append, or drop it."
            )
        if output.replace and self._engine.cascades_deletes(found):
            raise SqlmineError(
                f"Replacing {name} would change another table, by a foreign key with ON DELETE."
            )
        return found

    def _define_view(self, scored: Scored, *, replace: bool) -> None:
        self._engine.create_view(self._table, scored.sql, self._scores_mark, replace=replace)
        try:
            self._engine.column_names(f"SELECT * FROM {self._table}")
        except DatabaseError as error:
            # Most engines let a view be defined over itself, and fail only when it is read.
            raise SqlmineError(
                f"{self._output.name} could not be read, so it stays as it was. {error.message}"
            ) from error

    def _create(self, origin: Engine, query: str, mark: str) -> None:
        if origin is self._engine:
            self._engine.create_marked_table(self._path, query, mark)
            return
        columns = copied_columns(origin, query)
        self._engine.create_table(self._table, definitions(self._dialect, columns))
        self._engine.mark(self._path, mark)
        self._engine.insert_literals(self._table, literal_rows(origin, query, columns, self._dialect))

    def _replace(self, scored: Scored) -> None:
        """By DELETE and INSERT, which keep the table's grants and views, and let readers go on."""
        engine, origin, query = self._engine, scored.source.engine, scored.sql
        self._require_same_names(scored.answers, scored.names)
        columns, any_row = (
            fit_columns(engine, self._table, origin, query),
            f"SELECT 1 FROM {self._table} LIMIT 1",
        )
        had_rows = engine.rows(any_row)
        with ExitStack() as work:
            if origin is engine and self._may_read_output(scored):
                work.callback(engine.discard, copy := engine.materialize(query))
                query = f"SELECT {', '.join(map(self._dialect.quote, scored.names))} FROM {copy}"
            engine.allow_deletes([self._path[-1]])
            engine.execute(f"DELETE FROM {self._table}")
            self._insert(origin, query, columns)
        if had_rows and not engine.rows(any_row):
            raise SqlmineError(
                f"{scored.source.name} has no rows, so {self._output.name} keeps its earlier scores."
            )

    def _may_read_output(self, scored: Scored) -> bool:
        """Whether the scores may depend on the very rows that are about to go, also through a join."""
        views = (table.path[-1] for table in self._engine.tables() if table.is_view)
        named = (self._dialect.mentions(scored.sql, name) for name in (self._path[-1], *views))
        return scored.source.table is None or any(named)

    def _append(self, scored: Scored, model: str, found: TableEntry | None) -> None:
        origin, now = scored.source.engine, _spelt(datetime.now(UTC))
        dialect, names = origin.dialect, [free_name(name, scored.names) for name in HISTORY_COLUMNS]
        values = (
            dialect.unbounded_text(dialect.literal(model, ValueType.TEXT)),
            dialect.literal(now, ValueType.TIMESTAMP),
        )
        added = ", ".join(f"{sql} AS {dialect.quote(name)}" for name, sql in zip(names, values, strict=True))
        query = f"SELECT scored.*, {added} FROM ({scored.sql}) AS scored"
        if not found and origin is not self._engine:
            self._create(origin, query, self._history_mark)
            return
        if not found:
            # In MySQL, a new table is committed at once. Rows that came with it would outlive a killed run.
            self._create(origin, f"{query} LIMIT 0", self._history_mark)
        is_history = not found or self._is_history(found)
        self._require_same_names(
            [*scored.answers, *(HISTORY_COLUMNS if is_history else ())], [*scored.names, *names]
        )
        columns = fit_columns(self._engine, self._table, origin, query)
        if not is_history:
            # Before the rows, since in MySQL this commits, and they must never be without the mark.
            self._engine.mark(self._path, self._history_mark)
        self._insert(origin, query, columns)
        runs, started = self._runs(), _spelt(self._output.started)
        own = runs.pop((model, now), None)
        for (name, at), rows in runs.items():
            if (name, rows) == (model, own) and (at >= started or (name, at) not in self._earlier_runs):
                raise SqlmineError(
                    f"Another run has appended as many scores of '{model}' to {self._output.name}"
                    " while this one ran, so these are left out. If they are other rows, run it again."
                )

    def _require_same_names(self, added: Sequence[str], tonight: Sequence[str]) -> None:
        """An added column gives way to a user's of its name, which must not mix the two over the nights."""
        held = self._engine.column_names(f"SELECT * FROM {self._table}")
        for name in added:
            if _added_name(name, held) != _added_name(name, tonight):
                raise SqlmineError(
                    f"Either these rows or those in {self._output.name} have a column {name} of their own,"
                    " which sqlmine also adds. Keep the same columns with --keep, or choose a new name."
                )

    def _runs(self) -> dict[tuple[str, str], int]:
        """The rows of each model and time of scoring, in the last day."""
        dialect, held = self._dialect, self._engine.column_names(f"SELECT * FROM {self._table}")
        model, at = (dialect.quote(_added_name(name, held)) for name in HISTORY_COLUMNS)
        since = dialect.literal(_spelt(self._output.started - timedelta(days=1)), ValueType.TIMESTAMP)
        found = self._engine.rows(
            f"SELECT {model}, {dialect.text(at)}, COUNT(*) FROM {self._table}"
            f" WHERE {at} >= {since} GROUP BY {model}, {at}"
        )
        return {(name, spell(ValueType.TIMESTAMP, time, None)): rows for name, time, rows in found}

    def _insert(self, origin: Engine, query: str, columns: Sequence[Column]) -> None:
        into = f"{self._table} ({', '.join(self._dialect.quote(column.name) for column in columns)})"
        if origin is self._engine:
            self._engine.insert_query(into, query)
        else:
            self._engine.insert_literals(into, literal_rows(origin, query, columns, self._dialect))


def _path_of(typed: str) -> tuple[str, ...]:
    """The parts of a name such as `restricted.scores`. A dot that is not quoted always follows a schema."""
    path = tuple(
        in_quotes.replace('""', '"') or in_backticks.replace("``", "`") or plain
        for in_quotes, in_backticks, plain in re.findall(NAME_PART, typed)
    )
    if not re.fullmatch(rf"(?:{NAME_PART})(?:\.(?:{NAME_PART}))?", typed):
        raise SqlmineError(f"'{typed}' is no name for a table. Give NAME or SCHEMA.NAME.")
    return path


def _table_at(engine: Engine, path: Sequence[str]) -> TableEntry | None:
    """The table or view that a path names, with or without its schema and in any letter case."""
    quote, tables = engine.dialect.quote, engine.tables()
    spellings = {quote(table.schema, table.path[-1]): table for table in tables if len(table.path) == 1}
    spellings |= {quote(*table.path): table for table in tables}
    spelling = match_name(quote(*path), spellings)
    return spellings[spelling] if spelling else None


def _added_name(name: str, columns: Sequence[str]) -> str:
    """Which of the columns is the one that sqlmine added as `name`: see `free_name`."""
    return max((one for one in columns if re.fullmatch(f"({OWN_PREFIX})*{name}", one)), key=len, default=name)


def _spelt(moment: datetime) -> str:
    return spell(ValueType.TIMESTAMP, moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S.%f"), None)
