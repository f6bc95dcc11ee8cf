"""Each column's role: whether it is learned from, as what, and why."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

from sqlmine.base.values import ValueType
from sqlmine.columns.evidence import RoleEvidence
from sqlmine.columns.profiling import Profile
from sqlmine.columns.shapes import Shape
from sqlmine.columns.summaries import Summary, missing_rows


class Role(StrEnum):
    """What a column is learned from as, or else why it is not."""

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

    @property
    def is_learned_from(self) -> bool:
        """Whether a column with this role is offered to a method, which may still pass it over."""
        return self in (Role.ORDERED, Role.NOMINAL, Role.MIXED, Role.WORDS, Role.DISTINCT)


@dataclass(frozen=True)
class ColumnRole:
    """One column's role and the reason for it, with what was counted of the column."""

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
    """A functional dependency `lhs` → `rhs`, with its error g3 and its strength μ⁺."""

    lhs: tuple[str, ...]
    rhs: str
    g3: float
    mu_plus: float
    is_accident: bool = False
    """Whether so few rows per value would give it by chance."""
    broken_rows: int = 0
    """The rows that its query of violations gives: see `Agreement.broken_rows`."""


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
        """Each column's shape, as the evidence has settled it."""
        return self.evidence.shapes

    @property
    def kept(self) -> list[Summary]:
        """The summaries of the columns that are learned from."""
        return [self.profile.columns[name] for name, column in self.columns.items() if column.used]

    @property
    def many_values(self) -> int:
        """The most values that a nominal column may have before it is a *distinct* one.

        That is the other columns times the classes (Lan 2.2).
        """
        target = self.profile.target
        names = self.profile.source.names
        is_column = target is None or target.name in names
        others = len(names) - len(self.profile.extended.automatic) - is_column
        classes = self.profile.classes or target
        return others * (classes.groups if classes else 2)

    def with_exact_counts(self) -> tuple[ColumnRole, ...]:
        """Each column's role, with no count that holds only for a sample.

        After a sample, `missing` is of all rows, and `distinct` is None unless all values were listed.
        """
        profile = self.profile
        columns = dict(self.columns)
        if population := profile.snapshot.population:
            counted = [
                column for column in profile.columns.values() if columns[column.name].missing is not None
            ]
            values = {column.field: column.field.sql for column in counted}
            for column in counted:
                if mixed := profile.mixed.get(column.name):
                    values[column.field] = mixed.placed_sql(population.engine.dialect, column.field.sql)
            for column, missing in zip(counted, missing_rows(population, values), strict=True):
                distinct = column.distinct if column.is_listed else None
                columns[column.name] = replace(columns[column.name], distinct=distinct, missing=missing)
        return tuple(columns.values())

    def updating(self, name: str, **changes: Any) -> Self:
        """The roles with some fields of one column's role changed."""
        return replace(self, columns={**self.columns, name: replace(self.columns[name], **changes)})

    def with_importances(self, importances: Mapping[str, float]) -> Self:
        """The roles with an importance for each of the named columns."""
        changed = {
            name: replace(self.columns[name], importance=importance)
            for name, importance in importances.items()
        }
        return replace(self, columns={**self.columns, **changed})

    def dropping(self, name: str, role: Role, reason: str) -> Self:
        """The roles with a column dropped, unless it is required or was dropped for an earlier reason."""
        can_drop = self.columns[name].used and name not in self.required
        return self.updating(name, role=role, used=False, reason=reason) if can_drop else self

    def keeping_only(self, names: Collection[str], reason: str) -> Self:
        """The roles with all other columns unused, required ones too. Those keep their `role`."""
        others = (column for column in self.columns.values() if column.used and column.name not in names)
        dropped = {column.name: replace(column, used=False, reason=reason) for column in others}
        return replace(self, columns={**self.columns, **dropped})

    def noting(self, *notes: str) -> Self:
        """The roles with more notes for the user."""
        return replace(self, notes=(*self.notes, *notes))
