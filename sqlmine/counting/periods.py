"""The two sets of rows that are compared, as a target of two classes, and the checks on them."""

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType
from sqlmine.counting.comparisons import SideTotals
from sqlmine.source.tables import Expression, Source

PERIOD_OPTIONS = (Message.option("before"), Message.option("after"))
"""The options that give the two periods, for messages."""


def period_target(source: Source, before: str, after: str) -> Expression:
    """The target that is 0 for the rows before, 1 for those after, and NULL for any others."""
    # In brackets, a bare value such as 2024 is not taken for a column's name.
    conditions = [source.expression(f"({text})" if text[:1].isdigit() else text) for text in (before, after)]
    for option, condition in zip(PERIOD_OPTIONS, conditions, strict=True):
        stands_for_boolean = condition.type is ValueType.INTEGER and not source.engine.dialect.has_booleans
        if condition.type is not ValueType.BOOLEAN and not stands_for_boolean:
            raise SqlmineError(
                Message(
                    "{period} takes a condition, such as \"month = '2025-05'\", not '{condition}'.",
                    period=option,
                    condition=condition.name,
                )
            )
    first, second = (condition.sql for condition in conditions)
    counts = ", ".join(
        f"COUNT(CASE WHEN {sql} THEN 1 END)" for sql in (first, second, f"{first} AND {second}")
    )
    *sizes, shared = source.engine.row(f"SELECT {counts} FROM ({source.sql}) AS source")
    for option, condition, rows in zip(PERIOD_OPTIONS, conditions, sizes, strict=True):
        if not rows:
            raise SqlmineError(
                Message(
                    "No row meets {period} {condition}, so that period is empty.",
                    period=option,
                    condition=condition.name,
                )
            )
    if shared:
        raise SqlmineError(
            Message(
                "The periods overlap: {shared:,} of the rows meet both {option.before} and {option.after}.",
                shared=shared,
            )
        )
    reads = tuple(dict.fromkeys(name for condition in conditions for name in condition.reads))
    return Expression(
        "the period", f"CASE WHEN {first} THEN 0 WHEN {second} THEN 1 END", ValueType.INTEGER, reads
    )


def require_denominators(totals: SideTotals) -> None:
    """Refuse a metric that has no value in a period."""
    for option, size in zip(PERIOD_OPTIONS, totals.whole("denominators"), strict=True):
        if not size:
            raise SqlmineError(
                Message(
                    "{metric} has no value in the rows of {period}: its denominator is zero there.",
                    metric=totals.parted.objective.metric.text,
                    period=option,
                )
            )
