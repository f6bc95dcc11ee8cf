"""Each column's role: whether it is learned from, as what, and why."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

from sqlmine.profile.evidence import RoleEvidence
from sqlmine.profile.profiling import Profile
from sqlmine.profile.shapes import Shape
from sqlmine.profile.summaries import Summary, missing_rows
from sqlmine.values import ValueType


class Role(StrEnum):
    ORDERED = "ordered"
    NOMINAL = "nominal"
    MIXED = "mixed"
    WORDS = "words"
    DISTINCT = "distinct"
    KEY = "key"
    IDENTIFIER = "identifier"
    MEMO = "memo"
    CONSTANT = "constant"
    DUPLICATE = "duplicate"
    DEPENDENT = "dependent"
    COPY = "target copy"
    TARGET = "target"
    WEIGHT = "weight"
    FOLD = "fold"
    TIME = "time"
    LATER = "later"
    EXCLUDED = "excluded"


@dataclass(frozen=True)
class ColumnRole:
    name: str
    type: ValueType
    role: Role
    used: bool
    reason: str
    distinct: int | None = None
    missing: int | None = None
    importance: float | None = None
    auc_alone: float | None = None
    warning: str | None = None
    """Why it may leak the target."""
    unit: str | None = None
    """What a file wrote beside its numbers."""
    convention: str | None = None
    """A file's decimal mark, or its order of day and month."""
    is_zoned: bool = False
    off_scale: tuple[str, ...] = ()
    """Answers such as "don't know", which are among the `missing`."""


@dataclass(frozen=True)
class Dependency:
    lhs: tuple[str, ...]
    rhs: str
    g3: float
    mu_plus: float
    is_accident: bool = False
    """Whether so few rows per value would give it by chance."""


@dataclass(frozen=True)
class ColumnRoles:
    """The roles of all the columns of a profiled source. Every change gives a new value."""

    profile: Profile
    evidence: RoleEvidence
    ordered: Collection[str]
    """The columns that the database can order, and whose order means something."""
    required: Collection[str]
    """The columns that the user asked for, which no heuristic may drop."""
    columns: Mapping[str, ColumnRole]
    dependencies: tuple[Dependency, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def shapes(self) -> Mapping[str, Shape]:
        return self.evidence.shapes

    @property
    def kept(self) -> list[Summary]:
        return [self.profile.columns[name] for name, column in self.columns.items() if column.used]

    @property
    def many_values(self) -> int:
        """Other columns times classes (Lan 2.2). A nominal column with more values is a *distinct* one."""
        target, names = self.profile.target, self.profile.source.names
        is_column = target is None or target.name in names
        others = len(names) - len(self.profile.extended.automatic) - is_column
        return others * (target.groups if target and not self.profile.spread else 2)

    def with_exact_counts(self) -> tuple[ColumnRole, ...]:
        """After a sample, `missing` is of all rows, and `distinct` is None unless all values were listed."""
        profile, columns = self.profile, dict(self.columns)
        if population := profile.snapshot.population:
            counted = [one for one in profile.columns.values() if columns[one.name].missing is not None]
            dialect, mixed = population.engine.dialect, profile.mixed
            values = {
                one.field: mixed[one.name].placed_sql(dialect, one.field.sql)
                if one.name in mixed
                else one.field.sql
                for one in counted
            }
            for one, missing in zip(counted, missing_rows(population, values), strict=True):
                distinct = one.distinct if one.is_listed else None
                columns[one.name] = replace(columns[one.name], distinct=distinct, missing=missing)
        return tuple(columns.values())

    def updating(self, name: str, **changes: Any) -> Self:
        return replace(self, columns={**self.columns, name: replace(self.columns[name], **changes)})

    def with_importances(self, importances: Mapping[str, float]) -> Self:
        changed = {name: replace(self.columns[name], importance=one) for name, one in importances.items()}
        return replace(self, columns={**self.columns, **changed})

    def dropping(self, name: str, role: Role, reason: str) -> Self:
        """Without a column, unless it is required or was dropped for an earlier reason."""
        can_drop = self.columns[name].used and name not in self.required
        return self.updating(name, role=role, used=False, reason=reason) if can_drop else self

    def keeping_only(self, names: Collection[str], reason: str) -> Self:
        """Without all other columns, required ones too. They keep their roles."""
        others = (column for column in self.columns.values() if column.used and column.name not in names)
        dropped = {column.name: replace(column, used=False, reason=reason) for column in others}
        return replace(self, columns={**self.columns, **dropped})

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))
