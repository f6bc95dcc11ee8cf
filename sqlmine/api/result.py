"""What the verbs return. pandas loads only here, and only when a DataFrame is asked for."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, fields, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Unpack, cast

from sqlmine.api.keywords import ScoreKeywords, takes
from sqlmine.api.options import ScoreOptions
from sqlmine.assess.evaluation import Evaluation
from sqlmine.base.errors import find_name
from sqlmine.display import show
from sqlmine.display.data import (
    evaluation_records,
)
from sqlmine.display.document import Section
from sqlmine.display.evaluation import evaluation_answer, evaluation_report
from sqlmine.display.kinds import view_of
from sqlmine.display.terminal import plain_text
from sqlmine.display.validation import ScoreRow
from sqlmine.engines import Reader
from sqlmine.model.checks import Correction, Finding
from sqlmine.model.models import Model
from sqlmine.model.predictors import as_predictor
from sqlmine.model.selection import Changes
from sqlmine.objectives.scores import Validation
from sqlmine.scoring.scored import Scored
from sqlmine.store.formats import CURRENT
from sqlmine.store.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

Scorable: TypeAlias = "str | DataFrame | None"
"""A table of the database, as for every verb, or else a DataFrame."""


def frame(rows: Iterable[Any], names: Sequence[str]) -> "DataFrame":
    """Make a DataFrame of rows, with these names for its columns."""
    import pandas

    return pandas.DataFrame(list(rows), columns=list(names))


def scored_frame(scored: Scored) -> "DataFrame":
    """Fetch scored rows as a DataFrame. Rows that came from a DataFrame keep their index."""
    from sqlmine.files.frame import Frame

    rows = frame(scored.rows(), scored.names)
    engine = scored.source.engine
    if isinstance(engine, Frame) and scored.source.table:
        index = engine.index[rows.pop(scored.place).to_numpy(int) - 1] if scored.place else engine.index
        return rows.drop(columns=engine.index_columns, errors="ignore").set_axis(index)
    return rows


def records(table: "DataFrame") -> list[dict[str, Any]]:
    """The rows of a frame of nullable types, with None for what is missing."""
    return [{str(name): value for name, value in row.items()} for row in table.to_dict("records")]


def _rows_of(table: str) -> "DataFrame":
    """A property of `Result` for its rows of a stored table."""
    return cast("DataFrame", property(lambda result: result.table(table)))


class Origin(Protocol):
    """What a result knows of the `Database` that it came from."""

    engine: Reader
    store: Store

    def predict(self, model: "Result", table: Scorable) -> "DataFrame | None":
        """Score the rows of a table with a model."""

    def evaluate(self, model: "Result", table: Scorable, *, as_of: str | None) -> "Evaluated":
        """Compare the rows of a table with a model's training rows."""


@dataclass(frozen=True, repr=False)
class Result:
    """What a verb found. `print` gives the whole report, and a notebook shows its first screen."""

    model: Model
    database: Origin
    changes: Changes | None = None
    """What `refresh` found."""

    columns = _rows_of("sqlmine_columns")
    joins = _rows_of("sqlmine_joins")
    terms = _rows_of("sqlmine_terms")
    rules = _rows_of("sqlmine_rules")
    nodes = _rows_of("sqlmine_nodes")
    lines = _rows_of("sqlmine_lines")
    dependencies = _rows_of("sqlmine_dependencies")
    steps = _rows_of("sqlmine_selections")

    @property
    def name(self) -> str | None:
        """The name that it is stored under; None if it is not stored."""
        return self.model.name

    @property
    def validation(self) -> Validation | None:
        """How the model did on unseen rows; None if it was not tested."""
        return self.model.validation

    @property
    def selected(self) -> list[str]:
        """The columns that a selection chose; empty for any other result."""
        return self.model.selected

    @property
    def segments(self) -> "DataFrame":
        """The leading segments, as on the first screen."""
        segments = view_of(self.model).segment_records()
        return frame(segments, list(segments[0]) if segments else ["condition_text", "condition_sql"])

    @property
    def findings(self) -> "DataFrame":
        """What a check found, the gravest first."""
        return self._records_of("findings", Finding)

    @property
    def corrections(self) -> "DataFrame":
        """The likely values of the cells that a check suspects."""
        return self._records_of("corrections", Correction)

    def _records_of(self, key: str, kind: type[Finding | Correction]) -> "DataFrame":
        return frame(view_of(self.model).json_fields().get(key, []), [field.name for field in fields(kind)])

    @property
    def effects(self) -> "DataFrame":
        """The columns that matter most, as on the first screen: a row for each side of each."""
        effects = view_of(self.model).json_fields().get("effects", [])
        return frame(effects, list(CURRENT.tables["sqlmine_effects"]))

    @property
    def importance(self) -> "DataFrame":
        """The columns that a tree tests, the most important first."""
        return frame(self.model.importances.items(), ["column_name", "importance"])

    @property
    def scores(self) -> "DataFrame":
        """The validation: each measure on unseen rows, with its 95% interval and its baseline."""
        validation = view_of(self.model).validation
        return frame(validation.measures() if validation else (), ScoreRow._fields)

    @property
    def confusion(self) -> "DataFrame":
        """Unseen rows by their actual class, in the index, and their predicted class."""
        validation = view_of(self.model).validation
        classes, cells = astuple(validation.confusion) if validation and validation.confusion else ((), ())
        return frame(cells, classes).set_axis(list(classes)).rename_axis(index="actual", columns="predicted")

    def table(self, name: str) -> "DataFrame":
        """This result's rows of one of the stored tables."""
        name = find_name("stored table", name, list(CURRENT.tables))
        return frame(CURRENT.records(self.model, name), list(CURRENT.tables[name]))

    def with_positive(self, positive: object) -> "Result":
        """The same result, shown and scored for another class of interest. What is stored does not change."""
        if positive is None:
            return self
        return replace(self, model=as_predictor(self.model).with_positive(positive))

    @takes(ScoreOptions)
    def predict(
        self,
        table: Scorable = None,
        *,
        into: str | None = None,
        view: str | None = None,
        replace: bool = False,
        append: bool = False,
        started: datetime | None = None,
        **options: Unpack[ScoreKeywords],
    ) -> "DataFrame | None":
        """The table with this model's answers; or None, where they go `into` a table or a `view`."""
        output: dict[str, Any] = {
            "into": into,
            "view": view,
            "replace": replace,
            "append": append,
            "started": started,
        }
        return self.database.predict(self, table, **output | options)

    def evaluate(self, table: Scorable = None, *, as_of: str | None = None) -> "Evaluated":
        """Compare rows with the training rows and, if they have the target, score the model against them."""
        return self.database.evaluate(self, table, as_of=as_of)

    def show(
        self,
        format: str = "text",
        dialect: str | None = None,
        *,
        full: bool = False,
        as_of: str | None = None,
        answer: str | None = None,
    ) -> str:
        """Give the result as text, a page, a graph, or SQL for the source's engine or another `dialect`."""
        return show(self.model, format, dialect, full=full, as_of=as_of, answer=answer)

    def __repr__(self) -> str:
        return repr(self.model)

    def __str__(self) -> str:
        return self.show()

    def _repr_html_(self) -> str:
        return _for_notebook(view_of(self.model).answer())


class Evaluated(Evaluation):
    """An evaluation that prints as the command does."""

    @property
    def rules(self) -> "DataFrame":
        """Each rule in training and now."""
        rules = evaluation_records(self)
        return frame(rules, list(rules[0]))

    def __repr__(self) -> str:
        scores = "" if self.accuracy is None else f", accuracy {self.accuracy:.1%}"
        scores += "" if self.r2 is None else f", R² {self.r2:.2f}"
        verdict = "holds" if self.holds else "no longer holds"
        return (
            f"<evaluation of {self.model.name!r} on {self.source!r}, {self.rows:,} rows: {verdict}{scores}>"
        )

    def show(self, *, full: bool = False) -> str:
        """Give the report that the command prints; with `full`, leaving nothing out."""
        return plain_text(evaluation_report(self, full=full))

    def __str__(self) -> str:
        return self.show()

    def _repr_html_(self) -> str:
        return _for_notebook(evaluation_answer(self))


def _for_notebook(section: Section) -> str:
    from sqlmine.display.html import fragment  # Jinja2 is slow to import

    return fragment(section)
