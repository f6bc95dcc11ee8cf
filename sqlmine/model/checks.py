"""What is wrong with a table: findings, each with the SQL for its rows."""

from dataclasses import dataclass
from enum import StrEnum

from sqlmine.model.models import Model


class Fault(StrEnum):
    """The kinds of finding."""

    REPEAT = "repeat"
    KEY = "key"
    ORPHAN = "orphan"
    OUTVOTED = "outvoted"
    GAP = "gap"
    BLANK = "blank"
    SPELLING = "spelling"
    FORMAT = "format"
    SIGN = "sign"
    ZERO = "zero"
    UNIT = "unit"
    EXTREME = "extreme"
    ORDER = "order"


@dataclass(frozen=True)
class Finding:
    """Rows that are suspect for one reason."""

    kind: Fault
    column: str | None
    """None if it is of whole rows."""
    rows: int
    text: str
    example: str
    condition_sql: str
    """True on just those rows of the source."""


@dataclass(frozen=True)
class Correction:
    """Some of a finding's cells that hold one value, and what they are likely to be."""

    finding: int
    """Its place among the findings, from 1."""
    column: str
    value: str | None
    likely: str | None
    """None for NULL."""
    reason: str
    rows: int
    condition_sql: str
    update_sql: str | None
    """The statement that would make the correction, if that is nearly certain and the source is a table."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Check(Model):
    """The faults of a table, the gravest first."""

    kind = "check"

    findings: tuple[Finding, ...]
    corrections: tuple[Correction, ...]

    @property
    def updates(self) -> list[str]:
        """The statements for the corrections that are nearly certain. sqlmine never runs them."""
        return [correction.update_sql for correction in self.corrections if correction.update_sql]
