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

from sqlmine.base.errors import DatabaseError, SqlmineError, match_name
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType, spell
from sqlmine.engines import Engine, Reader
from sqlmine.engines.catalog import Column, TableEntry
from sqlmine.engines.transactions import Transactional
from sqlmine.scoring.scored import Scored
from sqlmine.source.tables import OWN_PREFIX, free_name
from sqlmine.store.copying import copied_columns, definitions, insert_rows
from sqlmine.store.output_columns import fit_columns

HISTORY_COLUMNS = {"model": ValueType.TEXT, "scored_at": ValueType.TIMESTAMP}
NAME_PART = r""""((?:[^"]|"")+)"|`((?:[^`]|``)+)`|([^.]+)"""
"""A schema's or table's name: in double quotes, in backticks, or without a dot."""


@dataclass(frozen=True)
class Output:
    """Where a run's scores are to be kept, and what to do if earlier scores are there."""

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
        """The output that the options ask for, if any. Options that clash are an error."""
        if into and view:
            raise SqlmineError(Message("Give {option.into} or {option.view}, not both."))
        if replace and append:
            raise SqlmineError(Message("Give {option.replace} or {option.append}, not both."))
        if (append and not into) or (replace and not (into or view)):
            raise SqlmineError(
                Message(
                    "{option.append} goes with {option.into},"
                    " and {option.replace} with {option.into} or {option.view}."
                )
            )
        name = into or view
        return cls(name, bool(view), replace, append, started or datetime.now(UTC)) if name else None


class ScoreWriter:
    """Writes scores to an `Output`. Make it before the rows are read, so that a bad name fails at once."""

    def __init__(self, engine: Engine, output: Output) -> None:
        self._engine = engine
        self._dialect = engine.dialect
        self._output = output
        changes_a_table = output.append or (output.replace and not output.is_view)
        if changes_a_table and not isinstance(engine, Transactional):
            raise SqlmineError(
                Message(
                    "Spark cannot change a table atomically."
                    " Use {option.view} with {option.replace}, or a new name."
                )
            )
        self._path = _path_of(output.name)
        if self._path[-1].lower().startswith(OWN_PREFIX):
            raise SqlmineError(f"Names that start with {OWN_PREFIX} are sqlmine's own. Choose another.")
        digest = md5(self._path[-1].casefold().encode(), usedforsecurity=False).hexdigest()[:12]
        self._scores_mark = f"{OWN_PREFIX}scores_{digest}"
        self._history_mark = f"{OWN_PREFIX}history_{digest}"
        self._earlier_runs: dict[tuple[str, str], int] = {}
        """The runs that had been appended before this one read its rows."""
        existing = self._existing()
        if existing:
            self._path = existing.path
            if self._is_history(existing):
                self._earlier_runs = self._runs()

    def write(self, scored: Scored, model: str) -> None:
        """Create, replace or append to the output, in one transaction. `model` is the model's name."""
        engine = self._engine
        origin = scored.source.engine
        if self._output.is_view and origin is not engine:
            raise SqlmineError(
                Message(
                    "A view in {engine} cannot read {origin}. Use {option.into}.",
                    engine=engine.name,
                    origin=origin.name,
                )
            )
        with engine.transaction(writing=True):
            if len(self._path) > 1:
                engine.take_turn_in(self._path[-2])
            existing = self._existing()  # again, now that other runs must wait
            if self._output.is_view:
                self._define_view(scored, replace=bool(existing))
            elif self._output.append:
                self._append(scored, model, existing)
            elif existing:
                self._replace(scored)
            else:
                self._create(origin, scored.sql, self._scores_mark)

    @property
    def _table(self) -> str:
        return self._dialect.quote(*self._path)

    def _is_history(self, table: TableEntry) -> bool:
        """Whether scores have been appended to a table, rather than only written or replaced."""
        return self._history_mark in self._engine.mark_text(table)

    def _existing(self) -> TableEntry | None:
        """The table or view that has the name already. It is an error unless this run may change it."""
        output = self._output
        name = output.name
        table = _table_at(self._engine, self._path)
        if table is None:
            return None
        is_history = self._is_history(table)
        if not (is_history or self._scores_mark in self._engine.mark_text(table)):
            raise SqlmineError(f"{name} exists, and sqlmine never changes your tables. Choose a new name.")
        if table.is_view != output.is_view:
            raise SqlmineError(
                Message(
                    "{name} is a {kind}. Use {fitting}, or choose a new name.",
                    name=name,
                    kind="view" if table.is_view else "table",
                    fitting=Message.option("view") if table.is_view else Message.option("into"),
                )
            )
        if not (output.replace or output.append):
            if table.is_view:
                options = Message.option("replace")
            elif is_history:
                options = Message.option("append")
            else:
                options = Message("{option.replace} or {option.append}")
            raise SqlmineError(
                Message(
                    "{name} exists, with earlier scores. Add {options}, or choose a new name.",
                    name=name,
                    options=options,
                )
            )
        if output.replace and is_history:
            raise SqlmineError(
                Message(
                    "{name} holds appended scores, which {option.replace} would erase."
                    " Use {option.append}, or drop it.",
                    name=name,
                )
            )
        if output.replace and self._engine.cascades_deletes(table):
            raise SqlmineError(
                f"Replacing {name} would change another table, by a foreign key with ON DELETE."
            )
        return table

    def _define_view(self, scored: Scored, *, replace: bool) -> None:
        self._engine.create_view(self._table, scored.sql, self._scores_mark, replace=replace)
        try:
            self._engine.column_names(f"SELECT * FROM {self._table}")
        except DatabaseError as error:
            # Most engines let a view be defined over itself, and fail only when it is read.
            raise SqlmineError(
                Message(
                    "{output} could not be read, so it stays as it was. {cause}",
                    output=self._output.name,
                    cause=error.message,
                )
            ) from error

    def _create(self, origin: Reader, query: str, mark: str) -> None:
        if origin is self._engine:
            self._engine.create_marked_table(self._path, query, mark)
            return
        columns = copied_columns(origin, query)
        self._engine.create_table(self._table, definitions(self._dialect, columns))
        self._engine.mark(self._path, mark)
        insert_rows(origin, query, columns, self._engine, self._table)

    def _replace(self, scored: Scored) -> None:
        """Replace the rows by DELETE and INSERT, which keep the grants and views, and let readers go on."""
        engine = self._engine
        origin = scored.source.engine
        query = scored.sql
        self._require_same_names(scored.answers, scored.names)
        columns = fit_columns(engine, self._table, origin, query)
        any_row = f"SELECT 1 FROM {self._table} LIMIT 1"
        had_rows = engine.rows(any_row)
        with ExitStack() as work:
            if origin is engine and self._may_read_output(scored):
                copy = engine.materialize(query)
                work.callback(engine.discard, copy)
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

    def _append(self, scored: Scored, model: str, existing: TableEntry | None) -> None:
        """Add the scores, each with the model's name and the time of scoring."""
        origin = scored.source.engine
        dialect = origin.dialect
        now = _spelt(datetime.now(UTC))
        names = [free_name(name, scored.names) for name in HISTORY_COLUMNS]
        values = (
            dialect.unbounded_text(dialect.literal(model, ValueType.TEXT)),
            dialect.literal(now, ValueType.TIMESTAMP),
        )
        added = ", ".join(f"{sql} AS {dialect.quote(name)}" for name, sql in zip(names, values, strict=True))
        query = f"SELECT scored.*, {added} FROM ({scored.sql}) AS scored"
        if not existing and origin is not self._engine:
            self._create(origin, query, self._history_mark)
            return
        if not existing:
            # In MySQL, a new table is committed at once. Rows that came with it would outlive a killed run.
            self._create(origin, f"{query} LIMIT 0", self._history_mark)
        is_history = not existing or self._is_history(existing)
        added_names = [*scored.answers, *HISTORY_COLUMNS] if is_history else scored.answers
        self._require_same_names(added_names, [*scored.names, *names])
        columns = fit_columns(self._engine, self._table, origin, query)
        if not is_history:
            # Before the rows, since in MySQL this commits, and they must never be without the mark.
            self._engine.mark(self._path, self._history_mark)
        self._insert(origin, query, columns)
        self._refuse_duplicate_run(model, now)

    def _refuse_duplicate_run(self, model: str, now: str) -> None:
        """Raise if another run has appended as many scores of the model while this one ran."""
        runs = self._runs()
        started = _spelt(self._output.started)
        appended_rows = runs.pop((model, now), None)
        for (name, scored_at), rows in runs.items():
            is_concurrent = scored_at >= started or (name, scored_at) not in self._earlier_runs
            if is_concurrent and name == model and rows == appended_rows:
                raise SqlmineError(
                    f"Another run has appended as many scores of '{model}' to {self._output.name}"
                    " while this one ran, so these are left out. If they are other rows, run it again."
                )

    def _require_same_names(self, added: Sequence[str], incoming: Sequence[str]) -> None:
        """Raise unless each column that sqlmine adds has the same name in the table and in the new rows.

        An added column gives way to a user's of its name, and the two must not mix from one run to the next.
        """
        held = self._engine.column_names(f"SELECT * FROM {self._table}")
        for name in added:
            if _added_name(name, held) != _added_name(name, incoming):
                raise SqlmineError(
                    Message(
                        "Either these rows or those in {output} have a column {name} of their own,"
                        " which sqlmine also adds. Keep the same columns with {option.keep},"
                        " or choose a new name.",
                        output=self._output.name,
                        name=name,
                    )
                )

    def _runs(self) -> dict[tuple[str, str], int]:
        """How many rows each run of the last day has appended, by its model and its time of scoring."""
        dialect = self._dialect
        held = self._engine.column_names(f"SELECT * FROM {self._table}")
        model, scored_at = (dialect.quote(_added_name(name, held)) for name in HISTORY_COLUMNS)
        since = dialect.literal(_spelt(self._output.started - timedelta(days=1)), ValueType.TIMESTAMP)
        runs = self._engine.rows(
            f"SELECT {model}, {dialect.text(scored_at)}, COUNT(*) FROM {self._table}"
            f" WHERE {scored_at} >= {since} GROUP BY {model}, {scored_at}"
        )
        return {(name, spell(ValueType.TIMESTAMP, time, None)): rows for name, time, rows in runs}

    def _insert(self, origin: Reader, query: str, columns: Sequence[Column]) -> None:
        into = f"{self._table} ({', '.join(self._dialect.quote(column.name) for column in columns)})"
        if origin is self._engine:
            self._engine.insert_query(into, query)
        else:
            insert_rows(origin, query, columns, self._engine, into)


def _path_of(typed: str) -> tuple[str, ...]:
    """The parts of a name such as `restricted.scores`. A dot that is not quoted always follows a schema."""
    path = tuple(
        in_quotes.replace('""', '"') or in_backticks.replace("``", "`") or plain
        for in_quotes, in_backticks, plain in re.findall(NAME_PART, typed)
    )
    if not re.fullmatch(rf"(?:{NAME_PART})(?:\.(?:{NAME_PART}))?", typed):
        raise SqlmineError(f"'{typed}' is no name for a table. Give NAME or SCHEMA.NAME.")
    return path


def _table_at(engine: Reader, path: Sequence[str]) -> TableEntry | None:
    """The table or view that a path names, with or without its schema and in any letter case."""
    quote = engine.dialect.quote
    tables = engine.tables()
    spellings = {quote(table.schema, table.path[-1]): table for table in tables if len(table.path) == 1}
    spellings |= {quote(*table.path): table for table in tables}
    spelling = match_name(quote(*path), spellings)
    return spellings[spelling] if spelling else None


def _added_name(name: str, columns: Sequence[str]) -> str:
    """Which of the columns is the one that sqlmine added as `name`: see `free_name`."""
    candidates = (column for column in columns if re.fullmatch(f"({OWN_PREFIX})*{name}", column))
    return max(candidates, key=len, default=name)


def _spelt(moment: datetime) -> str:
    """A moment as the exact text of a timestamp in UTC."""
    return spell(ValueType.TIMESTAMP, moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S.%f"), None)
