"""A connection, with a method for each verb and for all that is done with stored results."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

from sqlmine.api import keywords, verbs
from sqlmine.api.keywords import takes
from sqlmine.api.options import Extending, ScoreOptions
from sqlmine.api.pipeline import Request, mine
from sqlmine.api.result import Evaluated, Result, Scorable, frame, scored_frame
from sqlmine.api.verbs import Storing, Verb
from sqlmine.assess.drift import column_drifts, require_no_gross_change, require_some_value
from sqlmine.assess.events import as_entities, rows_in_scope, scope_note, stale_events
from sqlmine.assess.new_rows import evaluate
from sqlmine.base.dry_runs import DryRun, Scan
from sqlmine.base.errors import RowsChangedError, SqlmineError
from sqlmine.base.options import ConnectOptions
from sqlmine.engines import Engine, Reader
from sqlmine.model.models import Model
from sqlmine.model.predictors import Predictor, as_predictor
from sqlmine.observer import Observer
from sqlmine.reducts.dependencies.violations import Violations, violations
from sqlmine.scoring.batch import open_for, read_batch
from sqlmine.scoring.parents import joined_predictions
from sqlmine.scoring.ranking import value_column
from sqlmine.scoring.scored import Scored, score
from sqlmine.source.databases import open_engine, open_engines
from sqlmine.source.extension import SourceSettings, extend_source
from sqlmine.source.tables import Source, Tables, open_source
from sqlmine.source.working_set import WorkingSet
from sqlmine.store.outputs import Output, ScoreWriter
from sqlmine.store.schema.head import MODELS
from sqlmine.store.schema.kinds import TABLES
from sqlmine.store.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

COMPARING = Scan(
    "Compare the model's columns with those in training, in about four scans that return few rows."
)


@takes(ConnectOptions)
def connect(
    database: object,
    *,
    store: object = None,
    observer: Observer | None = None,
    **options: Unpack[keywords.ConnectKeywords],
) -> "Database":
    """Open a database that exists: a path, a URL, an open DuckDB connection or a DataFrame.

    With `dialect`, it is an open DB-API connection to that kind of warehouse.

    Results are stored in it, or else in `store`, and then `database` is only read. Those of files and
    warehouses go to `sqlmine.duckdb` by default.
    `options` are those of `ConnectOptions`.

    `database` may also be a `sqlmine.engines.Reader`, which then reports to `observer` and is closed with
    the `Database`.
    """
    checked = ConnectOptions.of(options)
    checked = replace(checked, read_only=checked.read_only or checked.dry_run)
    observer = observer or Observer()
    engine, store_engine = open_engines(database, store, observer, checked)
    engine.meter.is_dry = checked.dry_run
    return Database(engine, store_engine, observer, checked.memory_limit)


class Database:
    """An open database, and the store of its results.

    `table` is always a table, a view or one SELECT, and may be left out where there is one table.

    `options` are the command line's, with underscores for dashes; see `sqlmine.api.options`.
    """

    def __init__(
        self, engine: Reader, store: Engine, observer: Observer, memory_limit: str | None = None
    ) -> None:
        self.engine = engine
        self.memory_limit = memory_limit
        self.observer = observer
        self.store = Store(store, progress=observer.progress)
        self._closing = ExitStack()
        for opened in {engine, store}:
            self._closing.callback(opened.close)

    def __repr__(self) -> str:
        return f"<database {self.engine.name!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Close what `connect` opened. A connection that was passed to it stays open."""
        self._closing.close()

    def tables(self) -> "DataFrame":
        """The user's tables and views. Only tables that can be read have their size counted."""
        self._stop_if_dry(Scan("Count the rows of each table."))
        with self.engine.meter.command():
            return frame(Tables(self.engine).sizes(), ["table", "kind", "rows", "columns"]).convert_dtypes()

    @takes(verbs.profile.options)
    def profile(
        self,
        table: str | None = None,
        target: str | None = None,
        *,
        name: str | None = None,
        replace: bool = False,
        **options: Unpack[keywords.ProfileKeywords],
    ) -> Result:
        """Give each column its role, and say why it is kept or dropped. Stored only if given a `name`."""
        return run(verbs.profile, self, table, target, options, name=name, replace=replace)

    @takes(verbs.segments.options)
    def segments(
        self,
        table: str | None = None,
        *,
        target: str | None = None,
        name: str | None = None,
        replace: bool = False,
        **options: Unpack[keywords.SegmentsKeywords],
    ) -> Result:
        """Find short conditions under which `target`, or a `metric`, is high or low; test and store them."""
        return run(verbs.segments, self, table, target, options, name=name, replace=replace)

    @takes(verbs.tree.options)
    def tree(
        self,
        table: str | None = None,
        *,
        target: str,
        name: str | None = None,
        replace: bool = False,
        **options: Unpack[keywords.TreeKeywords],
    ) -> Result:
        """Learn a decision tree for `target`, a column or an SQL expression; test it and store it."""
        return run(verbs.tree, self, table, target, options, name=name, replace=replace)

    @takes(verbs.rules.options)
    def rules(
        self,
        table: str | None = None,
        *,
        target: str,
        name: str | None = None,
        replace: bool = False,
        **options: Unpack[keywords.RulesKeywords],
    ) -> Result:
        """Learn an ordered rule set for `target`; test it and store it."""
        return run(verbs.rules, self, table, target, options, name=name, replace=replace)

    @takes(verbs.scorecard.options)
    def scorecard(
        self,
        table: str | None = None,
        *,
        target: str,
        name: str | None = None,
        replace: bool = False,
        **options: Unpack[keywords.ScorecardKeywords],
    ) -> Result:
        """Learn a few lines of points that add up to a prediction of `target`; test them and store them."""
        return run(verbs.scorecard, self, table, target, options, name=name, replace=replace)

    @takes(verbs.select.options)
    def select(
        self,
        table: str | None = None,
        *,
        target: str,
        name: str | None = None,
        replace: bool = False,
        **options: Unpack[keywords.SelectKeywords],
    ) -> Result:
        """Choose the columns that matter for `target` by some `method`, and store the choice."""
        return run(verbs.select, self, table, target, options, name=name, replace=replace)

    def refresh(self, model: str | Result) -> Result:
        """Bring a tracked selection up to date with its table. The result's `changes` say what changed."""
        from sqlmine.api.tracking import refresh

        stored = self.store.load(model if isinstance(model, str) else model.name or "")
        self._stop_if_dry(Scan("Read the selection's columns of all the rows, once."))
        with WorkingSet(self.engine, self.observer, self.memory_limit) as working_set:
            current, changes = refresh(stored, working_set, self.store.engine, self.observer.progress)
        return Result(self.store.save(current, stored.name, overwrite=True), self, changes)

    @takes(verbs.check.options)
    def check(
        self,
        table: str | None = None,
        *,
        name: str | None = None,
        replace: bool = False,
        **options: Unpack[keywords.CheckKeywords],
    ) -> Result:
        """Find what is wrong with a table, the gravest first. Stored only if given a `name`."""
        return run(verbs.check, self, table, None, options, name=name, replace=replace)

    @takes(verbs.fds.options)
    def fds(
        self,
        table: str | None = None,
        target: str | None = None,
        *,
        name: str | None = None,
        replace: bool = False,
        **options: Unpack[keywords.FdsKeywords],
    ) -> Result:
        """Find the minimal exact and approximate dependencies. Stored only if given a `name`."""
        return run(verbs.fds, self, table, target, options, name=name, replace=replace)

    @takes(verbs.diff.options)
    def diff(
        self,
        table: str | None = None,
        *,
        metric: str,
        before: str,
        after: str,
        name: str | None = None,
        replace: bool = False,
        **options: Unpack[keywords.DiffKeywords],
    ) -> Result:
        """Explain the change in a metric such as `sum(profit)` between the rows that meet two conditions."""
        question = {"metric": metric, "before": before, "after": after}
        if not all(isinstance(text, str) for text in question.values()):
            raise SqlmineError("The metric and the conditions of the periods must be text.")
        return run(verbs.diff, self, table, None, {**options, **question}, name=name, replace=replace)

    @takes(verbs.experiment.options)
    def experiment(
        self,
        table: str | None = None,
        *,
        arm: str,
        control: str | float | bool,
        metric: str,
        name: str | None = None,
        replace: bool = False,
        **options: Unpack[keywords.ExperimentKeywords],
    ) -> Result:
        """Measure each arm's effect on a mean or ratio against the control, and find where it differs."""
        question = {"arm": arm, "control": control, "metric": metric}
        return run(verbs.experiment, self, table, None, {**options, **question}, name=name, replace=replace)

    @takes(Extending)
    def violations(
        self, table: str | None, dependency: str, **options: Unpack[keywords.ExtendingKeywords]
    ) -> Violations:
        """The rows that break a dependency such as `'city,street->zip'`, and the query that finds them."""
        settings = Extending.of(options).pick(SourceSettings)
        self._stop_if_dry(Scan("Group the rows by both sides of the dependency, in about three scans."))
        with self.engine.meter.command():
            original = open_source(self.engine, table)
            extended = extend_source(original, None, settings, self.observer.progress).source
            return violations(replace(extended, table=original.table), dependency, original.names)

    @takes(verbs.terms.options)
    def terms(
        self,
        table: str | None,
        column: str,
        target: str | None = None,
        **options: Unpack[keywords.TermsKeywords],
    ) -> Result:
        """Place the words and ranges of a column among its numbers; with `target`, as fitted to it."""
        return run(verbs.terms, self, table, target, {**options, "column": column})

    @takes(ScoreOptions)
    def predict(
        self,
        model: str | Result,
        table: Scorable = None,
        *,
        into: str | None = None,
        view: str | None = None,
        replace: bool = False,
        append: bool = False,
        started: datetime | None = None,
        **options: Unpack[keywords.ScoreKeywords],
    ) -> "DataFrame | None":
        """The table with the model's answers; or None, where they go `into` a table or a `view`."""
        output = Output.of(into, view, started, replace=replace, append=append)
        writer = ScoreWriter(self.store.engine, output) if output else None
        loaded = self._predictor(model)
        with ExitStack() as opened:
            source = self._to_score(loaded, table, opened)
            with self.engine.meter.command():
                scored = self._scored(loaded, source, ScoreOptions.of(options), output)
            if writer is None:
                return scored_frame(scored)
            writer.write(scored, loaded.name or "")
        return None

    @takes(ScoreOptions)
    def scored(
        self, model: str | Result, table: Scorable = None, **options: Unpack[keywords.ScoreKeywords]
    ) -> Scored:
        """The query behind `predict`, whose rows can be read one at a time."""
        loaded = self._predictor(model)
        with self.engine.meter.command():
            return self._scored(
                loaded, self._to_score(loaded, table, self._closing), ScoreOptions.of(options)
            )

    def evaluate(self, model: str | Result, table: Scorable = None, *, as_of: str | None = None) -> Evaluated:
        """Compare rows with a model's training rows and, if they have the target, score it against them."""
        loaded = self._predictor(model)
        self._stop_if_dry(COMPARING, Scan("Count the rows by the model's answer and by their target."))
        with ExitStack() as opened, self.engine.meter.command():
            return Evaluated(**vars(evaluate(loaded, self._to_score(loaded, table, opened), as_of)))

    def model(self, name: str) -> Result:
        """Load a stored result."""
        return Result(self.store.load(name), self)

    def show(
        self,
        model: str,
        format: str = "text",
        dialect: str | None = None,
        *,
        full: bool = False,
        as_of: str | None = None,
        answer: str | None = None,
    ) -> str:
        """Give a stored result as text, as SQL, as a web page or as a graph."""
        return self.model(model).show(format, dialect, full=full, as_of=as_of, answer=answer)

    def models(self) -> "DataFrame":
        """The rows of `sqlmine_models`."""
        return frame(self.store.listing(), ["model", *TABLES[MODELS.name]]).convert_dtypes()

    def drop(self, model: str | Result) -> None:
        """Remove a stored result."""
        self._stop_if_dry()
        self.store.drop(model if isinstance(model, str) else model.name or "")

    def _stop_if_dry(self, *scans: Scan) -> None:
        if self.engine.meter.is_dry:
            raise DryRun(scans)

    def _scored(
        self, model: Predictor, source: Source, options: ScoreOptions, output: Output | None = None
    ) -> Scored:
        """Make the query that scores the rows, after comparing them with the training rows."""
        model, source = as_entities(model.with_positive(options.positive), source)
        model = model.for_scoring(options.as_of)
        value = value_column(model, source, options.value) if options.value else None
        read = partial(read_batch, model, also=[value] if value else [], reorders=bool(options.top))
        in_scope = rows_in_scope(model, source)
        compared = read(in_scope)
        scores_all = in_scope is not source and not (model.backtest and model.backtest.active_within)
        batch = read(source) if scores_all else compared
        scored = score(batch, options.keep, explain=options.explain, top=options.top, value=value)
        self._stop_if_dry(COMPARING, Scan("Score the rows.", source.engine.dialect.statement(scored.sql)))
        replaces = bool(output and output.replace and not output.is_view)
        appends = bool(output and output.append)
        drifts = [*stale_events(compared), *column_drifts(compared, is_unattended=replaces or appends)]
        for note in (*batch.notes, *scope_note(model, source, in_scope), *joined_predictions(batch)):
            self.observer.notice(note)
        if not options.allow_drift:
            require_no_gross_change(drifts, source.name)
            if replaces:
                require_some_value(batch)
        for description in filter(None, (drift.description for drift in drifts)):
            self.observer.notice(description)
        for note in scored.notes:
            self.observer.notice(note)
        return scored

    def _to_score(self, model: Predictor, table: Scorable, opened: ExitStack) -> Source:
        if table is None or isinstance(table, str):
            return open_for(model, self.engine, table)
        engine = open_engine(table, self.observer, ConnectOptions(read_only=True))
        opened.callback(engine.close)
        return open_for(model, engine, None)

    def _predictor(self, model: str | Result) -> Predictor:
        return as_predictor(self.store.load(model) if isinstance(model, str) else model.model)


def run(
    verb: Verb[Any],
    database: Database,
    table: str | None,
    target: str | None,
    options: Mapping[str, Any],
    *,
    name: str | None = None,
    replace: bool = False,
) -> Result:
    """Check a verb's options, mine one snapshot of a table, and store the result if it is to be kept."""
    checked = verb.options.of(options)
    if target is None and verb.target and verb.target.required:
        raise SqlmineError("Name the target: a column, or an SQL expression.")
    if not isinstance(table, str | None):
        raise SqlmineError("Name a table or give a SELECT. To mine a DataFrame, pass it to connect().")
    progress = database.observer.progress
    method = verb.method(checked, Request(table, target, database.engine, database.store, progress))
    is_kept = verb.storing is Storing.ALWAYS or replace or name is not None
    if is_kept:
        database.store.check_name(name, replace=replace)

    def mined(*, reads_once: bool) -> Model:
        engine = database.engine
        with WorkingSet(
            engine, database.observer, database.memory_limit, reads_once=reads_once
        ) as working_set:
            return mine(open_source(engine, table), target, method, working_set, progress)

    try:
        model = mined(reads_once=False)
    except RowsChangedError:
        if not database.engine.is_row_store:
            raise
        progress("The rows changed between two scans. Copying them all once")
        model = mined(reads_once=True)
    if is_kept:
        model = database.store.save(model, name, overwrite=replace)
    return Result(model, database)
