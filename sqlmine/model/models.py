"""What every result has, and the kinds of result that describe a table and predict nothing."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

from sqlmine.base.text import printable
from sqlmine.base.values import ValueType
from sqlmine.columns.roles import ColumnRole, Dependency, Role
from sqlmine.columns.scales import Scale
from sqlmine.objectives.scores import Validation
from sqlmine.source.backtest import Backtest
from sqlmine.source.derived import ChildAggregates, Computed
from sqlmine.source.joins import Join
from sqlmine.source.recipe import Recipe


@dataclass(frozen=True, kw_only=True, repr=False)
class Model(ABC):
    """A result of mining, whole: exactly what the stored tables hold."""

    name: str | None = None
    """The name under which it is stored; None until it is."""
    algorithm: str
    source: str
    source_table: tuple[str, ...] | None = None
    """The path of the table or view; None for a query."""
    source_query: str | None = None
    """A query as it was given. None before format 6."""
    source_sql: str
    dialect: str
    """The dialect of the engine that holds the source, and so of all the model's SQL."""
    target: str | None
    target_type: ValueType | None
    row_count: int
    skipped_rows: int
    settings: Mapping[str, Any]
    created_at: str = field(default_factory=lambda: datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S"))
    time_zone: str | None = None
    """The zone in which its dates were read, if it has any."""
    recipe: Recipe = field(default_factory=Recipe)
    """How the columns that are not the source's own were added."""
    backtest: Backtest | None = None
    columns: tuple[ColumnRole, ...]
    dependencies: tuple[Dependency, ...] = ()
    scales: Mapping[str, Scale] = field(default_factory=dict)
    """The scale of each mixed column."""
    validation: Validation | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """What could overturn the result, besides any column's own warning."""

    def __repr__(self) -> str:
        verdict = f": {self.validation}" if self.validation else ""
        name = f" {self.name!r}" if self.name else ""
        return printable(f"<{self.kind}{name} of {self.subject}, {self.row_count:,} rows{verdict}>")

    @property
    @abstractmethod
    def kind(self) -> str:
        """What the stored tables call this kind of result."""

    @property
    def tested_columns(self) -> Mapping[str, ValueType]:
        """The columns that scoring reads. Empty, unless the result predicts."""
        return {}

    @property
    def columns_relied_on(self) -> Collection[str]:
        """The columns that could mislead it, if they leaked the target. By default, all that were kept."""
        return [column.name for column in self.columns if column.used]

    def needed_columns(self, offered: Collection[str]) -> Collection[str]:
        """Of the columns that it could draw on, those that the result rests on. By default, all."""
        return offered

    @property
    def selected(self) -> list[str]:
        """The columns that a selection chose, in the order of their adding. Other results have none."""
        return []

    @property
    def subject(self) -> str:
        """What the result is about, such as `churned in customers`."""
        return f"{self.target} in {self.source}" if self.target else self.source

    @property
    def target_columns(self) -> list[str]:
        """The columns that the target is read from."""
        return [column.name for column in self.columns if column.role is Role.TARGET]

    @property
    def exact_dependencies(self) -> list[Dependency]:
        """The dependencies that no row breaks, and that are no accident."""
        return [
            dependency for dependency in self.dependencies if not (dependency.g3 or dependency.is_accident)
        ]

    @property
    def near_dependencies(self) -> list[Dependency]:
        """The dependencies that a few rows break, and that are no accident."""
        return [
            dependency
            for dependency in self.dependencies
            if dependency.broken_rows and not dependency.is_accident
        ]

    @property
    def importances(self) -> dict[str, float]:
        """The importance of each column that has any, the greatest first."""
        shares = {column.name: column.importance for column in self.columns if column.importance}
        return dict(sorted(shares.items(), key=lambda pair: -pair[1]))

    @cached_property
    def units(self) -> dict[str, str]:
        """The unit of each column that has one."""
        return {column.name: column.unit for column in self.columns if column.unit}

    def without_columns(self, names: Collection[str]) -> Self:
        """A copy that does not list these columns."""
        return replace(self, columns=tuple(column for column in self.columns if column.name not in names))

    def column(self, name: str) -> ColumnRole:
        """The role and the counts of the column with this name."""
        return next(column for column in self.columns if column.name == name)

    @property
    def joins(self) -> list[Join]:
        """The parent tables that were joined to the source."""
        return [addition for addition in self.recipe.additions if isinstance(addition, Join)]

    @property
    def derived(self) -> list[Computed | ChildAggregates]:
        """The columns that were computed from the row, or from its child rows."""
        return [
            addition for addition in self.recipe.additions if isinstance(addition, Computed | ChildAggregates)
        ]


class ProfileModel(Model):
    """Which columns of a table are worth learning from, and why the others are not."""

    kind = "profile"


class TermsModel(Model):
    """The numbers that a column's words and ranges stand for."""

    kind = "terms"


@dataclass(frozen=True, kw_only=True, repr=False)
class DependencyModel(Model):
    """The functional dependencies and the keys of a table."""

    kind = "dependencies"

    keys: tuple[tuple[str, ...], ...]
