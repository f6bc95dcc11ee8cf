"""A connection, and the verbs."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from sqlmine.api.dependencies import mine_dependencies
from sqlmine.api.frames import Scorable, frame
from sqlmine.api.mining import mine_profile, mine_rules, mine_terms, mine_tree
from sqlmine.api.result import Result
from sqlmine.api.selecting import mine_selection
from sqlmine.api.sourcing import sourced
from sqlmine.api.tracking import mine_tracked, refresh
from sqlmine.dependencies.violations import Violations, violations
from sqlmine.engines import Engine, open_engine, open_engines
from sqlmine.errors import SqlmineError
from sqlmine.model.evaluation import Evaluation, evaluate
from sqlmine.model.result import Model
from sqlmine.model.scoring import Scored, score
from sqlmine.observer import Observer
from sqlmine.options import (
    ConnectOptions,
    FdsOptions,
    LearnOptions,
    ProfileOptions,
    RulesOptions,
    SelectOptions,
    TreeOptions,
)
from sqlmine.store.outputs import keep_scores
from sqlmine.store.schema import MODELS, TABLES
from sqlmine.store.store import Store
from sqlmine.table.source import Source, Tables, open_source, table_sql

if TYPE_CHECKING:
    from pandas import DataFrame


def connect(
    database: object, *, store: object = None, observer: Observer | None = None, **options: Any
) -> "Database":
    """Open a database that exists: a path, a URL, an open DuckDB connection or a DataFrame.

    Results are stored in it, or else in `store`, and then `database` is only read.
    `options` are those of `ConnectOptions`.
    """
    return Database(*open_engines(database, store, observer or Observer(), ConnectOptions.of(options)))


class Database:
    """`table` is always a table, a view or one SELECT, and may be left out where there is one table.

    `options` are the command line's, with underscores for dashes; see `sqlmine.options`.
    """

    def __init__(self, engine: Engine, store: Engine) -> None:
        self.engine = engine
        self.store = Store(store)
        self._closing = ExitStack()
        for opened in {engine, store}:
            self._closing.callback(opened.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()

    def tables(self) -> "DataFrame":
        """The user's tables and views. Only tables that can be read have their size counted."""
        listed = []
        for table in Tables(self.engine).of_user:
            query = table_sql(self.engine.dialect, table.path)
            kind = "view" if table.is_view else "table"
            size: tuple[int | None, int | None] = (None, None)
            try:
                if not table.is_view:
                    size = (
                        self.engine.row(f"SELECT COUNT(*) FROM ({query}) AS counted")[0],
                        len(self.engine.column_names(query)),
                    )
            except SqlmineError:
                kind = "unreadable"
            listed.append((table.name, kind, *size))
        return frame(listed, ["table", "kind", "rows", "columns"]).convert_dtypes()

    def profile(
        self,
        table: str | None = None,
        target: str | None = None,
        *,
        name: str | None = None,
        replace: bool = False,
        **options: Any,
    ) -> Result:
        """Each column's role, and why it is kept or dropped. Stored only if given a `name`."""
        checked = ProfileOptions.of(options)
        return self._mine(
            table, lambda source: mine_profile(source, target, checked), name, replace, keep=False
        )

    def tree(
        self,
        table: str | None = None,
        *,
        target: str,
        name: str | None = None,
        replace: bool = False,
        **options: Any,
    ) -> Result:
        """Learn a decision tree for `target`, a column or an SQL expression; test it and store it."""
        checked = TreeOptions.of(options)
        using = self._selection(checked)
        return self._mine(table, lambda source: mine_tree(source, target, checked, using), name, replace)

    def rules(
        self,
        table: str | None = None,
        *,
        target: str,
        name: str | None = None,
        replace: bool = False,
        **options: Any,
    ) -> Result:
        """Learn an ordered rule set for `target`; test it and store it."""
        checked = RulesOptions.of(options)
        using = self._selection(checked)
        return self._mine(table, lambda source: mine_rules(source, target, checked, using), name, replace)

    def select(
        self,
        table: str | None = None,
        *,
        target: str,
        name: str | None = None,
        replace: bool = False,
        **options: Any,
    ) -> Result:
        """Choose the columns that matter for `target` by some `method`, and store the choice."""
        checked = SelectOptions.of(options)
        method = partial(mine_tracked, keeper=self.store.engine) if checked.track else mine_selection
        return self._mine(table, lambda source: method(source, target, checked), name, replace)

    def refresh(self, model: str | Result) -> Result:
        """Bring a tracked selection up to date with its table. The result's `changes` say what changed."""
        stored = self.store.load(model if isinstance(model, str) else model.name or "")
        with self.engine.workspace():
            current, changes = refresh(stored, self.engine, self.store.engine)
        return Result(self.store.save(current, stored.name, overwrite=True), self, changes)

    def fds(
        self,
        table: str | None = None,
        target: str | None = None,
        *,
        name: str | None = None,
        replace: bool = False,
        **options: Any,
    ) -> Result:
        """The minimal exact and approximate dependencies. Stored only if given a `name`."""
        checked = FdsOptions.of(options)
        return self._mine(
            table, lambda source: mine_dependencies(source, target, checked), name, replace, keep=False
        )

    def violations(self, table: str | None, dependency: str, **options: Any) -> Violations:
        """The rows that break a dependency such as `'city,street->zip'`, and the query that finds them."""
        return violations(
            sourced(open_source(self.engine, table), None, FdsOptions.of(options), deriving=False).source,
            dependency,
        )

    def terms(self, table: str | None, column: str, target: str | None = None, **options: Any) -> Result:
        """Where the words and ranges of a column lie among its numbers; with `target`, as fitted to it."""
        checked = LearnOptions.of(options)
        return self._mine(
            table, lambda source: mine_terms(source, column, target, checked), None, False, keep=False
        )

    def predict(
        self,
        model: str | Result,
        table: Scorable = None,
        *,
        into: str | None = None,
        view: str | None = None,
        positive: object = None,
        as_of: str | None = None,
        explain: bool = False,
    ) -> "DataFrame | None":
        """The table with the model's answers; or None, where they go `into` a new table or `view`."""
        if into and view:
            raise SqlmineError("Give --into or --view, not both.")
        scored = self.scored(model, table, positive=positive, as_of=as_of, explain=explain)
        if name := into or view:
            keep_scores(scored, self.store.engine, name, as_view=bool(view))
            return None
        return frame(scored.rows(), scored.names)

    def scored(
        self,
        model: str | Result,
        table: Scorable = None,
        *,
        positive: object = None,
        as_of: str | None = None,
        explain: bool = False,
    ) -> Scored:
        """The query behind `predict`, whose rows can be read one at a time."""
        loaded = self._loaded(model)
        dated = loaded.as_of(as_of) if as_of else loaded.up_to_now()
        return score(dated, self._to_score(table), positive, explain=explain)

    def evaluate(
        self, model: str | Result, table: Scorable = None, *, as_of: str | None = None
    ) -> Evaluation:
        """Score a model against labelled rows."""
        return evaluate(self._loaded(model).as_of(as_of), self._to_score(table))

    def model(self, name: str) -> Result:
        """Load a stored result."""
        return Result(self.store.load(name), self)

    def show(self, model: str, format: str = "text", dialect: str | None = None) -> str:
        return self.model(model).show(format, dialect)

    def models(self) -> "DataFrame":
        """The rows of `sqlmine_models`."""
        return frame(self.store.listing(), ["model", *TABLES[MODELS]]).convert_dtypes()

    def drop(self, model: str | Result) -> None:
        self.store.drop(model if isinstance(model, str) else model.name or "")

    def _selection(self, options: TreeOptions) -> Model | None:
        return self.store.load(options.using) if options.using else None

    def _to_score(self, table: Scorable) -> Source:
        if table is None or isinstance(table, str):
            return open_source(self.engine, table)
        engine = open_engine(table, self.engine.observer, ConnectOptions(read_only=True))
        self._closing.callback(engine.close)
        return open_source(engine, None)

    def _loaded(self, model: str | Result) -> Model:
        return self.store.load(model) if isinstance(model, str) else model.model

    def _mine(
        self,
        table: str | None,
        method: Callable[[Source], Model],
        name: str | None,
        replace: bool,
        *,
        keep: bool = True,
    ) -> Result:
        """Run a method on one snapshot of a table. Without `keep`, only a named result is stored."""
        if not isinstance(table, str | None):
            raise SqlmineError("Name a table or give a SELECT. To mine a DataFrame, pass it to connect().")
        if keep := keep or replace or name is not None:
            self.store.check_name(name, replace=replace)
        with self.engine.workspace():
            model = method(open_source(self.engine, table))
        return Result(self.store.save(model, name, overwrite=replace) if keep else model, self)
