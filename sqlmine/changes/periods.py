"""The two sets of rows that are compared: as a target of two classes, checked, and measured in days."""

from collections.abc import Iterator

from sqlmine.engines.dialect import select
from sqlmine.errors import SqlmineError
from sqlmine.profile.clustering import DAY_SECONDS
from sqlmine.profile.roles import ColumnRoles, Role
from sqlmine.results.conditions import Condition, conjunction
from sqlmine.results.totals import columns_of
from sqlmine.source.snapshot import LABEL, Field, Snapshot
from sqlmine.source.tables import Expression, Source
from sqlmine.values import ValueType

OPTIONS = ("--before", "--after")
UNEQUAL_SHARE = 0.02
FEWEST_IN_STRETCH, INTRUDERS = 10, 0.1
"""The second is the share of other rows that may fall in the same days."""
GAPS_ALLOWED = 4
"""A period's first and last row miss its ends by about the gap between rows. So many gaps mean nothing."""


def period_target(source: Source, before: str, after: str) -> Expression:
    """0 for the rows before, 1 for those after, and NULL for any others."""
    # In brackets, a bare value such as 2024 is not taken for a column's name.
    conditions = [source.expression(f"({text})" if text[:1].isdigit() else text) for text in (before, after)]
    for option, one in zip(OPTIONS, conditions, strict=True):
        if one.type is not ValueType.BOOLEAN and (
            source.engine.dialect.has_booleans or one.type is not ValueType.INTEGER
        ):
            raise SqlmineError(
                f"{option} takes a condition, such as \"month = '2025-05'\", not '{one.name}'."
            )
    first, second = (one.sql for one in conditions)
    counts = ", ".join(
        f"COUNT(CASE WHEN {sql} THEN 1 END)" for sql in (first, second, f"{first} AND {second}")
    )
    *sizes, shared = source.engine.row(f"SELECT {counts} FROM ({source.sql}) AS source")
    for option, one, rows in zip(OPTIONS, conditions, sizes, strict=True):
        if not rows:
            raise SqlmineError(f"No row meets {option} {one.name}, so that period is empty.")
    if shared:
        raise SqlmineError(f"The periods overlap: {shared:,} of the rows meet both --before and --after.")
    reads = tuple(dict.fromkeys(name for one in conditions for name in one.reads))
    return Expression(
        "the period", f"CASE WHEN {first} THEN 0 WHEN {second} THEN 1 END", ValueType.INTEGER, reads
    )


def period_date(roles: ColumnRoles) -> Field | None:
    """The first date among the columns that define or follow the periods."""
    followers = [name for name, column in roles.columns.items() if column.role is Role.COPY]
    fields = map(roles.profile.snapshot.fields.get, [*roles.profile.target_reads, *followers])
    return next((one for one in fields if one and one.type.is_moment), None)


def is_stretch_of_time(snapshot: Snapshot, date: Field, condition: Condition) -> bool:
    """Whether the rows on one side of a test have their days to themselves, as those not yet shipped do."""
    dialect = snapshot.engine.dialect
    side = f"CASE WHEN {conjunction([condition], dialect, columns_of(snapshot))} THEN 1 ELSE 0 END"
    moment = dialect.position(snapshot.expressions[date.sql], date.type)
    rows = select({"side": side, "moment": moment, LABEL: snapshot.expressions[LABEL]}, snapshot.origin)
    found = snapshot.engine.rows(
        f"WITH sides AS ({rows}), spans AS (SELECT {LABEL}, side, MIN(moment) AS low, MAX(moment) AS high"
        f" FROM sides GROUP BY {LABEL}, side)"
        " SELECT COUNT(CASE WHEN sides.side = spans.side THEN 1 END), COUNT(*) FROM spans JOIN sides"
        f" ON sides.{LABEL} = spans.{LABEL} AND moment BETWEEN low AND high GROUP BY spans.side"
    )
    fewer = min(own for own, _ in found) if found else 0
    return fewer >= FEWEST_IN_STRETCH and any(within - own <= INTRUDERS * fewer for own, within in found)


def unequal_lengths(snapshot: Snapshot, date: Field) -> Iterator[str]:
    """A warning, if the date parts the periods and spans more days in one."""
    dialect = snapshot.engine.dialect
    assert snapshot.target is not None
    day = dialect.position(dialect.day(date.sql), ValueType.DATE)
    found = snapshot.engine.rows(
        f"SELECT MIN({day}), MAX({day}), COUNT(DISTINCT {day})"
        f" FROM {snapshot.over(date, snapshot.target)} WHERE {date.sql} IS NOT NULL"
        f" GROUP BY {LABEL} ORDER BY {LABEL}"
    )
    if len(found) < 2 or (found[0][1] >= found[1][0] and found[1][1] >= found[0][0]):
        return
    spans = [round((last - first) / DAY_SECONDS) + 1 for first, last, _ in found]
    gap = max(span / days - 1 for span, (*_, days) in zip(spans, found, strict=True))
    if abs(spans[1] - spans[0]) > max(UNEQUAL_SHARE * spans[0], GAPS_ALLOWED * gap):
        yield (
            f"The periods differ in length: {spans[0]:,} days before and {spans[1]:,} after, by"
            f" {date.name}. That alone would move a sum or a count by {spans[1] / spans[0] - 1:+.0%}."
        )
