"""What every result has, and the kinds of result that describe a table and predict nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, ClassVar

from sqlmine.base.text import printable
from sqlmine.base.values import ValueType
from sqlmine.columns.roles import ColumnRole, Dependency, Role
from sqlmine.columns.scales import Scale
from sqlmine.model.columns import COLUMN_ROLES, COLUMNS, DEPENDENCIES, SCALES, TERMS
from sqlmine.model.recipes import BACKTEST, RECIPE
from sqlmine.model.scores import VALIDATION, AmountValidation, Validation, Verdict
from sqlmine.model.storage import list_of, storages, stored, values_in
from sqlmine.model.tables import INTEGER, JSON, NAMES, NUMBER, TEXT, Record, Table, choice
from sqlmine.source.backtest import Backtest
from sqlmine.source.derived import ChildAggregates, Computed
from sqlmine.source.joins import Join
from sqlmine.source.recipe import Recipe

MODELS = Table(
    "sqlmine_models",
    kind=TEXT,
    algorithm=TEXT,
    source=TEXT,
    source_table=NAMES,
    source_sql=TEXT,
    dialect=TEXT,
    target=TEXT,
    target_type=choice(ValueType),
    row_count=INTEGER,
    skipped_rows=INTEGER,
    leaves=INTEGER,
    validation=TEXT.of("validation.method"),
    group_by=TEXT.of("validation.group_by"),
    accuracy=NUMBER.of("validation.accuracy"),
    majority=NUMBER.of("validation.majority"),
    mean_leaves=NUMBER.of("validation.mean_leaves"),
    verdict=choice(Verdict).of("validation.verdict"),
    accuracy_low=NUMBER.of("validation.accuracy_interval.low"),
    accuracy_high=NUMBER.of("validation.accuracy_interval.high"),
    accuracy_by_row=NUMBER.of("validation.accuracy_by_row"),
    auc=NUMBER.of("validation.auc.value"),
    auc_low=NUMBER.of("validation.auc.low"),
    auc_high=NUMBER.of("validation.auc.high"),
    top_tenth_lift=NUMBER.of("validation.top_tenth_lift"),
    copy_table=TEXT.of("tracking.copy"),
    copy_key=NAMES.of("tracking.key"),
    sample_rate=NUMBER.of("tracking.sample_rate"),
    settings=JSON,
    created_at=TEXT,
    format_version=INTEGER,
    time_zone=TEXT,
    r2=NUMBER.of("validation.fit.value"),
    r2_low=NUMBER.of("validation.fit.low"),
    r2_high=NUMBER.of("validation.fit.high"),
    mae=NUMBER.of("validation.mae"),
    baseline_mae=NUMBER.of("validation.baseline_mae"),
    coverage=NUMBER.of("validation.coverage"),
    source_query=TEXT,
)
"""The head table, with one row for each result of any kind. The store fills in `format_version`."""
NOTES = Table("sqlmine_notes", ordinal=INTEGER, note=TEXT)
WARNINGS = Table("sqlmine_warnings", ordinal=INTEGER, warning=TEXT)
KEYS = Table("sqlmine_keys", ordinal=INTEGER, key_columns=NAMES)


@dataclass(frozen=True, kw_only=True, repr=False)
class Model:
    """A result of mining, whole: exactly what the stored tables hold."""

    kind: ClassVar[str]
    main_table: ClassVar[Table]
    """The table that `--csv` prints."""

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
    recipe: Recipe = stored(RECIPE, Recipe)
    """How the columns that are not the source's own were added."""
    backtest: Backtest | None = stored(BACKTEST, lambda: None)
    columns: tuple[ColumnRole, ...] = stored(COLUMN_ROLES)
    dependencies: tuple[Dependency, ...] = stored(list_of(Dependency, DEPENDENCIES), tuple)
    scales: Mapping[str, Scale] = stored(SCALES, dict)
    """The scale of each mixed column."""
    validation: Validation | AmountValidation | None = stored(VALIDATION)
    notes: tuple[str, ...] = stored(values_in(NOTES), tuple)
    warnings: tuple[str, ...] = stored(values_in(WARNINGS), tuple)
    """What could overturn the result, besides any column's own warning."""

    def __repr__(self) -> str:
        verdict = f": {self.validation}" if self.validation else ""
        name = f" {self.name!r}" if self.name else ""
        return printable(f"<{self.kind}{name} of {self.subject}, {self.row_count:,} rows{verdict}>")

    @property
    def subject(self) -> str:
        """What the result is about, such as `churned in customers`."""
        return f"{self.target} in {self.source}" if self.target else self.source

    @property
    def target_columns(self) -> list[str]:
        """The columns that the target is read from."""
        return [column.name for column in self.columns if column.role is Role.TARGET]

    @property
    def near_dependencies(self) -> list[Dependency]:
        """The dependencies that a few rows break, and that are no accident."""
        return [
            dependency for dependency in self.dependencies if dependency.g3 and not dependency.is_accident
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

    def broken_rows(self, dependency: Dependency) -> int:
        """The number of rows that break a dependency."""
        return round(dependency.g3 * self.row_count)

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

    def records(self, table: str) -> Iterator[Record]:
        """Its rows of one stored table. With many classes they are too many to hold at once."""
        if table == MODELS.name:
            yield MODELS.record(self)
        for name, storage in storages(type(self)).items():
            for written_table, write in storage.writers.items():
                if written_table.name == table:
                    yield from write(getattr(self, name), self)


class ProfileModel(Model):
    """Which columns of a table are worth learning from, and why the others are not."""

    kind = "profile"
    main_table = COLUMNS


class TermsModel(Model):
    """The numbers that a column's words and ranges stand for."""

    kind = "terms"
    main_table = TERMS


@dataclass(frozen=True, kw_only=True, repr=False)
class DependencyModel(Model):
    """The functional dependencies and the keys of a table."""

    kind = "dependencies"
    main_table = DEPENDENCIES

    keys: tuple[tuple[str, ...], ...] = stored(values_in(KEYS))
