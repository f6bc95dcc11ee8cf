"""What a check suspects, before it is counted on the source."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlmine.base.text import VALUES_NAMED
from sqlmine.base.values import ValueType
from sqlmine.checks.conditions import CellTest
from sqlmine.model.checks import Fault
from sqlmine.wording.conditions import quoted

LONGEST_SHOWN = 60


@dataclass(frozen=True)
class Guess:
    """What some cells of one column are likely to be."""

    value: str | None
    likely: str | None
    reason: str
    rows: int
    where: Mapping[str, str | None]
    """The values of other columns that single those cells out."""
    is_certain: bool


@dataclass(frozen=True)
class Suspicion:
    """A finding that is yet to be counted."""

    kind: Fault
    column: str | None
    trait: str
    """What the rows have, such as `a negative price`."""
    example: str
    condition: str
    """In the source's SQL."""
    guesses: Sequence[Guess] = ()
    rows: int | None = None
    """Given if the condition has a subquery, and so was counted by itself."""


@dataclass(frozen=True)
class OddValues:
    """Values that are suspect in whichever row they stand."""

    kind: Fault
    trait: str
    test: CellTest
    guesses: Sequence[Guess] = ()


def shown(value: str | None, value_type: ValueType) -> str:
    """A value for an example. What cannot be seen is written out, since only that may tell two apart."""
    if value is None:
        return "NULL"
    if value_type.is_float:
        value = value.removesuffix(".0")
    value = re.sub(" {4,}", lambda spaces: f"[{len(spaces[0])} spaces]", value)
    if len(value) > LONGEST_SHOWN:
        value = f"{value[: LONGEST_SHOWN - 1]}…"
    return "".join(
        letter if letter.isprintable() else ascii(letter)[1:-1] for letter in quoted(value, value_type)
    )


def some_of(texts: Sequence[str]) -> str:
    """The first few of some texts, for an example."""
    return ", ".join(texts[:VALUES_NAMED]) + (", …" if len(texts) > VALUES_NAMED else "")
