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


@dataclass(frozen=True)
class Dependency:
    lhs: tuple[str, ...]
    rhs: str
    g3: float
    mu_plus: float
