"""What is found about columns: their roles and their dependencies."""

from dataclasses import dataclass
from enum import StrEnum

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
    """Why it may give the target away."""


@dataclass(frozen=True)
class Dependency:
    lhs: tuple[str, ...]
    rhs: str
    g3: float
    mu_plus: float
    is_accident: bool = False
    """Whether so few rows per value would give it by chance."""


@dataclass(frozen=True)
class Step:
    """A column in the order of a selection."""

    column: str
    score: float
    """The method's measure: of this column for g3, and for the others once this column is added."""
    accuracy: float | None
    """Of the columns up to this one, if the wrapper tried them."""
    selected: bool
    is_core: bool | None = None


@dataclass(frozen=True)
class Approximation:
    """The rows that the selected columns show to be certainly, and possibly, of a class."""

    label: str
    lower: float
    upper: float
