"""Counting the texts that a notice names."""

from sqlmine.base.limits import MAX_NEW_TERMS
from sqlmine.engines import Reader
from sqlmine.engines.steps import Steps


def commonest_texts(engine: Reader, sql: str, relation: str, condition: str = "1 = 1") -> dict[str, int]:
    """The values `v` of an expression that meet the condition, with their rows, up to one past the limit."""
    steps = Steps()
    texts = steps.add("texts", f"SELECT {sql} AS v", f"FROM {relation}")
    counted = steps.add("counted", f"SELECT v, COUNT(*) AS n FROM {texts} WHERE v IS NOT NULL GROUP BY v")
    return dict(
        engine.rows(
            steps.query(
                f"SELECT {engine.dialect.text('v')}, n",
                f"FROM {counted}",
                f"WHERE {condition} ORDER BY n DESC, v LIMIT {MAX_NEW_TERMS + 1}",
            )
        )
    )
