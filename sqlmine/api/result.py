"""What the verbs return. pandas loads only here, and only when a DataFrame is asked for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, cast

from sqlmine.display import show
from sqlmine.errors import find_name
from sqlmine.results.models import Model
from sqlmine.results.scores import Validation
from sqlmine.results.selection import Changes, Selection
from sqlmine.scoring.evaluation import Evaluation
from sqlmine.scoring.scored import Scored
from sqlmine.store.formats import CURRENT

if TYPE_CHECKING:
    from pandas import DataFrame

Scorable: TypeAlias = "str | DataFrame | None"
"""A table of the database, as for every verb, or else a DataFrame."""


def frame(rows: Iterable[Any], names: Sequence[str]) -> "DataFrame":
    import pandas

    return pandas.DataFrame(list(rows), columns=list(names))


def scored_frame(scored: Scored) -> "DataFrame":
    """The rows of a DataFrame keep their index."""
    from sqlmine.files.frame import Frame

    found, engine = frame(scored.rows(), scored.names), scored.source.engine
    if isinstance(engine, Frame) and scored.source.table:
        return found.drop(columns=engine.index_columns, errors="ignore").set_axis(engine.index)
    return found


def records(table: "DataFrame") -> list[dict[str, Any]]:
    """The rows of a frame of nullable types, with None for what is missing."""
    return [{str(name): value for name, value in row.items()} for row in table.to_dict("records")]


def _rows_of(table: str) -> "DataFrame":
    """A property of `Result` for its rows of a stored table."""
    return cast("DataFrame", property(lambda result: result.table(table)))


class Scorer(Protocol):
    """What a result needs of the `Database` that it came from."""

    def predict(self, model: "Result", table: Scorable) -> "DataFrame | None": ...

    def evaluate(self, model: "Result", table: Scorable) -> Evaluation: ...


@dataclass(frozen=True, repr=False)
class Result:
    model: Model
    database: Scorer
    changes: Changes | None = None
    """What `refresh` found."""

    columns, joins, terms = _rows_of("sqlmine_columns"), _rows_of("sqlmine_joins"), _rows_of("sqlmine_terms")
    rules, nodes = _rows_of("sqlmine_rules"), _rows_of("sqlmine_nodes")
    dependencies, steps = _rows_of("sqlmine_dependencies"), _rows_of("sqlmine_selections")

    @property
    def name(self) -> str | None:
        """The name that it is stored under; None if it is not stored."""
        return self.model.name

    @property
    def validation(self) -> Validation | None:
        return self.model.validation

    @property
    def selected(self) -> list[str]:
        return self.model.selected if isinstance(self.model, Selection) else []

    def table(self, name: str) -> "DataFrame":
        """This result's rows of one of the stored tables."""
        name = find_name("stored table", name, list(CURRENT.tables))
        return frame(CURRENT.records(self.model, name), list(CURRENT.tables[name]))

    def predict(self, table: Scorable = None, **options: Any) -> "DataFrame | None":
        return self.database.predict(self, table, **options)

    def evaluate(self, table: Scorable = None, **options: Any) -> Evaluation:
        return self.database.evaluate(self, table, **options)

    def show(self, format: str = "text", dialect: str | None = None) -> str:
        """As text, or as an SQL expression or query for the source's engine or for another `dialect`."""
        return show(self.model, format, dialect)

    def __repr__(self) -> str:
        return self.show()
