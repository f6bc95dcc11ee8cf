"""The two sets of rows that are compared: as a target of two classes, checked, and measured in days."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.data.sums import Key
from sqlmine.data.tally import ROWS, tally_snapshot
from sqlmine.engines.dialect import select
from sqlmine.engines.zones import DAY_SECONDS
from sqlmine.model.cases import Conjunction, list_case
from sqlmine.model.conditions import Condition, conjunction
from sqlmine.objectives.change.metrics import Metric
from sqlmine.objectives.change.objective import MetricChange
from sqlmine.source.snapshot import LABEL, Field, Snapshot
from sqlmine.source.tables import Expression, Source

PERIOD_OPTIONS = (Message.option("before"), Message.option("after"))
"""The options that give the two periods, for messages."""
UNEQUAL_SHARE = 0.02
FEWEST_IN_STRETCH, INTRUDERS = 10, 0.1
"""The rows that a stretch of time needs, and the share of other rows that may fall in the same days."""
GAPS_ALLOWED = 4
"""A period's first and last row miss its ends by about the gap between rows. So many gaps mean nothing."""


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


def period_date(roles: ColumnRoles) -> Field | None:
    """The first date among the columns that define or follow the periods."""
    followers = [name for name, column in roles.columns.items() if column.role is Role.COPY]
    fields = map(roles.profile.snapshot.fields.get, [*roles.profile.target_reads, *followers])
    return next((field for field in fields if field and field.type.is_moment), None)


def is_stretch_of_time(snapshot: Snapshot, date: Field, condition: Condition) -> bool:
    """Whether the rows on one side of a test have their days to themselves, as those not yet shipped do."""
    dialect = snapshot.engine.dialect
    side = f"CASE WHEN {conjunction([condition], dialect, snapshot.typed_columns)} THEN 1 ELSE 0 END"
    moment = dialect.position(snapshot.expressions[date.sql], date.type)
    rows = select({"side": side, "moment": moment, LABEL: snapshot.expressions[LABEL]}, snapshot.origin)
    by_side = snapshot.engine.rows(
        f"WITH sides AS ({rows}), spans AS (SELECT {LABEL}, side, MIN(moment) AS low, MAX(moment) AS high"
        f" FROM sides GROUP BY {LABEL}, side)"
        " SELECT COUNT(CASE WHEN sides.side = spans.side THEN 1 END), COUNT(*) FROM spans JOIN sides"
        f" ON sides.{LABEL} = spans.{LABEL} AND moment BETWEEN low AND high GROUP BY spans.side"
    )
    fewer = min(on_side for on_side, _ in by_side) if by_side else 0
    return fewer >= FEWEST_IN_STRETCH and any(
        within - on_side <= INTRUDERS * fewer for on_side, within in by_side
    )


def unequal_lengths(snapshot: Snapshot, date: Field) -> Iterator[str]:
    """A warning, if the date parts the periods and spans more days in one."""
    dialect = snapshot.engine.dialect
    assert snapshot.target is not None
    day = dialect.position(dialect.day(date.sql), ValueType.DATE)
    periods = snapshot.engine.rows(
        f"SELECT MIN({day}), MAX({day}), COUNT(DISTINCT {day})"
        f" FROM {snapshot.over(date, snapshot.target)} WHERE {date.sql} IS NOT NULL"
        f" GROUP BY {LABEL} ORDER BY {LABEL}"
    )
    if len(periods) < 2:
        return
    (first_before, last_before, _), (first_after, last_after, _) = periods[:2]
    if last_before >= first_after and last_after >= first_before:
        return
    spans = [round((last - first) / DAY_SECONDS) + 1 for first, last, _ in periods]
    gap = max(span / days - 1 for span, (*_, days) in zip(spans, periods, strict=True))
    if abs(spans[1] - spans[0]) > max(UNEQUAL_SHARE * spans[0], GAPS_ALLOWED * gap):
        yield (
            f"The periods differ in length: {spans[0]:,} days before and {spans[1]:,} after, by"
            f" {date.name}. That alone would move a sum or a count by {spans[1] / spans[0] - 1:+.0%}."
        )


def period_sums(
    snapshot: Snapshot, metric: Metric, paths: Sequence[Conjunction], numbers: Sequence[str]
) -> Floats:
    """Count the rows of each segment and period, and sum some numbers over the snapshot's `origin`.

    A row is in the first segment whose path it meets, or else in a last one. The shape is
    (paths + 1, periods, 1 + numbers).
    """
    place = list_case([*paths, ()], map(str, count()), snapshot.engine.dialect, snapshot.typed_columns)
    terms = {str(index): sql for index, sql in enumerate(numbers)}
    counted = tally_snapshot(snapshot, Key(place, range(len(paths) + 1)), MetricChange(metric), terms)
    return np.stack([counted[term] for term in (ROWS, *terms)], axis=-1)
