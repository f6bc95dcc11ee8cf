"""Counting the texts that a notice names."""

from sqlmine.base.limits import MAX_NEW_TERMS
from sqlmine.engines import Reader


def commonest_texts(engine: Reader, sql: str, relation: str, condition: str = "1 = 1") -> dict[str, int]:
    """The values `v` of an expression that meet the condition, with their rows, up to one past the limit."""
    return dict(
        engine.rows(
            f"SELECT {engine.dialect.text('v')}, n FROM (SELECT v, COUNT(*) AS n FROM ("
            f"SELECT {sql} AS v FROM {relation}) AS texts WHERE v IS NOT NULL GROUP BY v"
            f") AS counted WHERE {condition} ORDER BY n DESC, v LIMIT {MAX_NEW_TERMS + 1}"
        )
    )
