"""What a verb returns: a model, with its tables as DataFrames and the verbs that apply to it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlmine.api.frames import Scorable, frame
from sqlmine.display import show
from sqlmine.model.evaluation import Evaluation
from sqlmine.model.result import Model
from sqlmine.model.scores import Validation
from sqlmine.model.tracking import Changes
from sqlmine.store.schema import TABLES
from sqlmine.store.writing import records_of

if TYPE_CHECKING:
    from pandas import DataFrame

    from sqlmine.api.database import Database


@dataclass(frozen=True, repr=False)
class Result:
    model: Model
    database: "Database"
    changes: Changes | None = None
    """What `refresh` found."""

    @property
    def name(self) -> str | None:
        """The name that it is stored under; None if it is not stored."""
        return self.model.name

    @property
    def validation(self) -> Validation | None:
        return self.model.validation

    @property
    def columns(self) -> "DataFrame":
        return self.table("sqlmine_columns")

    @property
    def joins(self) -> "DataFrame":
        return self.table("sqlmine_joins")

    @property
    def rules(self) -> "DataFrame":
        return self.table("sqlmine_rules")

    @property
    def nodes(self) -> "DataFrame":
        return self.table("sqlmine_nodes")

    @property
    def dependencies(self) -> "DataFrame":
        return self.table("sqlmine_dependencies")

    @property
    def steps(self) -> "DataFrame":
        return self.table("sqlmine_selections")

    @property
    def selected(self) -> list[str]:
        return self.model.selected

    @property
    def terms(self) -> "DataFrame":
        return self.table("sqlmine_terms")

    def table(self, name: str) -> "DataFrame":
        """This result's rows of one of the stored tables."""
        return frame(records_of(self.model, name), list(TABLES[name]))

    def predict(self, table: Scorable = None, **options: Any) -> "DataFrame | None":
        return self.database.predict(self, table, **options)

    def evaluate(self, table: Scorable = None, **options: Any) -> Evaluation:
        return self.database.evaluate(self, table, **options)

    def show(self, format: str = "text", dialect: str | None = None) -> str:
        """As text, or as an SQL expression or query for the source's engine or for another `dialect`."""
        return show(self.model, format, dialect)

    def __repr__(self) -> str:
        return self.show()
