"""The sample on which candidates are screened."""

from collections.abc import Mapping, Sequence

from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect

FEW_CLASSES = 20
"""Of a target with no more values, the rarer ones get more than their share."""


def drawn_sql(
    dialect: Dialect,
    identity: Sequence[tuple[str, ValueType]],
    size: int,
    rows: int,
    label: str = "",
    class_rows: Mapping[str, int] | None = None,
) -> str:
    """A condition that about `size` of so many `rows` meet, by a hash of the columns of their `identity`.

    `class_rows` has the rows of each literal of the SQL `label`.
    """
    if rows <= size:
        return "1 = 1"
    chance = dialect.double(size / rows)
    if class_rows and len(class_rows) <= FEW_CLASSES:
        arms = []
        for place, literal in enumerate(
            sorted(class_rows, key=lambda literal: (class_rows[literal], literal))
        ):
            taken = min(class_rows[literal], size // (len(class_rows) - place))
            size -= taken
            arms.append(f"WHEN {label} = {literal} THEN {dialect.double(taken / class_rows[literal])}")
        chance = f"CASE {' '.join(arms)} END"
    return f"{dialect.uniform(identity, seed=1)} < {chance}"
