"""Scores kept as a table or a view, which a later run may replace or add to.

What sqlmine makes carries a mark with its name in it. The mark goes when it is dropped, so a user's table is
never taken for ours, even under the same name.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import md5

from sqlmine.engines import Engine
from sqlmine.engines.catalog import Column
from sqlmine.errors import SqlmineError
from sqlmine.scoring.scored import Scored
from sqlmine.source.tables import OWN_PREFIX, Tables, free_name
from sqlmine.store.carrying import carried_columns, definitions, literal_rows
from sqlmine.store.output_columns import make_room
from sqlmine.values import ValueType, spell

HISTORY_COLUMNS = {"model": ValueType.TEXT, "scored_at": ValueType.TIMESTAMP}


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
        schema, _, rest = output.name.partition(".")
        is_qualified = rest and schema in {table.schema for table in engine.tables()}
        self._path: tuple[str, ...] = (schema, rest) if is_qualified else (output.name,)
        if self._path[-1].lower().startswith(OWN_PREFIX):
            raise SqlmineError(f"Names that start with {OWN_PREFIX} are sqlmine's own. Choose another.")
        digest = md5(self._path[-1].casefold().encode(), usedforsecurity=False).hexdigest()[:12]
        self._scores_mark, self._history_mark = (
            f"{OWN_PREFIX}{kind}_{digest}" for kind in ("scores", "history")
        )
        self._is_history = False
        self._earlier_runs = self._runs() if self._existing() and output.append and self._is_history else {}

    def write(self, scored: Scored, model: str) -> None:
        engine, origin = self._engine, scored.source.engine
        if self._output.is_view and origin is not engine:
            raise SqlmineError(f"A view in {engine.name} cannot read {origin.name}. Use --into.")
        with engine.transaction(writing=True):
            exists = self._existing()  # again, now that other runs must wait
            if self._output.is_view:
                engine.create_view(self._table, scored.sql, self._scores_mark, replace=exists)
            elif self._output.append:
                self._append(scored, model, exists=exists)
            elif exists:
                self._replace(scored)
            else:
                self._create(origin, scored.sql, self._scores_mark)

    @property
    def _table(self) -> str:
        return self._dialect.quote(*self._path)

    def _existing(self) -> bool:
        """Whether the name is taken, by something that this run may change."""
        name, output, tables = self._output.name, self._output, Tables(self._engine)
        if (found := tables.named(name)) is None:
            return False
        self._path = found.path
        marks = self._engine.marks(found)
        self._is_history = self._history_mark in marks
        if not (self._is_history or self._scores_mark in marks):
            raise SqlmineError(f"{name} exists, and sqlmine never changes your tables. Choose a new name.")
        if found.is_view != output.is_view:
            kind, option = ("view", "--view") if found.is_view else ("table", "--into")
            raise SqlmineError(f"{name} is a {kind}. Use {option}, or choose a new name.")
        if not (output.replace or output.append):
            options = (
                "--replace" if found.is_view else "--append" if self._is_history else "--replace or --append"
            )
            raise SqlmineError(f"{name} exists, with earlier scores. Add {options}, or choose a new name.")
        if output.replace and self._is_history:
            raise SqlmineError(f"{name} holds appended scores, which --replace would erase. Use --append.")
        return True

    def _create(self, origin: Engine, query: str, mark: str) -> None:
        if origin is self._engine:
            self._engine.create_marked_table(self._path, query, mark)
            return
        columns = carried_columns(origin, query)
        self._engine.create_table(self._table, definitions(self._dialect, columns))
        self._engine.mark(self._path, mark)
        self._engine.insert_literals(self._table, literal_rows(origin, query, columns, self._dialect))

    def _replace(self, scored: Scored) -> None:
        """By DELETE and INSERT, which keep the table's grants and views, and let readers go on."""
        engine, any_row = self._engine, f"SELECT 1 FROM {self._table} LIMIT 1"
        columns, had_rows = (
            make_room(engine, self._table, scored.source.engine, scored.sql),
            engine.rows(any_row),
        )
        engine.allow_deletes([self._path[-1]])
        engine.execute(f"DELETE FROM {self._table}")
        self._insert(scored.source.engine, scored.sql, columns)
        if had_rows and not engine.rows(any_row):
            raise SqlmineError(
                f"{scored.source.name} has no rows, so {self._output.name} keeps its earlier scores."
            )

    def _append(self, scored: Scored, model: str, *, exists: bool) -> None:
        origin, now = scored.source.engine, _spelt(datetime.now(UTC))
        dialect, names = origin.dialect, [free_name(name, scored.names) for name in HISTORY_COLUMNS]
        values = (
            dialect.any_length(dialect.literal(model, ValueType.TEXT)),
            dialect.literal(now, ValueType.TIMESTAMP),
        )
        added = ", ".join(f"{sql} AS {dialect.quote(name)}" for name, sql in zip(names, values, strict=True))
        query = f"SELECT scored.*, {added} FROM ({scored.sql}) AS scored"
        if not exists:
            self._create(origin, query, self._history_mark)
            return
        columns = make_room(self._engine, self._table, origin, query)
        if not self._is_history:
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

    def _runs(self) -> dict[tuple[str, str], int]:
        """The rows of each model and time of scoring, in the last day."""
        dialect, held = self._dialect, self._engine.column_names(f"SELECT * FROM {self._table}")
        model, at = (dialect.quote(_history_name(name, held)) for name in HISTORY_COLUMNS)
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


def _history_name(name: str, held: Sequence[str]) -> str:
    """The column that `_append` adds, which gave way to any of the user's that has its name."""
    return max((one for one in held if re.fullmatch(f"({OWN_PREFIX})*{name}", one)), key=len)


def _spelt(moment: datetime) -> str:
    return spell(ValueType.TIMESTAMP, moment.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S.%f"), None)
