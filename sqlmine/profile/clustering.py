"""Whether the target clusters: whether rows of one parent, or of one day, tend to share their class."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlmine.profile.summaries import Summary
from sqlmine.source import naming
from sqlmine.source.snapshot import Field, Snapshot
from sqlmine.values import ValueType

FEWEST_GROUPS = 20
"""With fewer groups than this, holding some out would say little."""
STANDARD_ERRORS = 3.5
LEAST_EXTRA_VARIANCE = 0.2
"""Clustering matters once it inflates the variance of a class's rate by this share."""
ABOUT_AS_STRONG = 0.8
CALENDAR = {"year": 10_000, "month": 100, "day": 1}


@dataclass(frozen=True)
class Clustering:
    field: Field
    groups: int
    size: float
    """The mean size of a group, weighted by its rows."""
    correlation: float
    """The intraclass correlation: 0 if rows of a group agree as often as any two, 1 if they always do."""
    coverage: float
    """The share of the rows that have a group."""
    is_significant: bool

    @property
    def design_effect(self) -> float:
        """How many rows say as much about a rate as one independent row."""
        return 1 + (self.size - 1) * self.correlation


def day_fields(snapshot: Snapshot, columns: Sequence[Summary]) -> Mapping[Field, str]:
    """A field for each row's day, with its SQL: from any date column, or from month and day as numbers."""
    dialect, raw = snapshot.engine.dialect, snapshot.expressions
    days = {}
    parts = {" ".join(naming.words(one.name)): one for one in columns if one.type is ValueType.INTEGER}
    if {"month", "day"} <= set(parts):
        used = [(parts[word], weight) for word, weight in CALENDAR.items() if word in parts]
        terms = (f"{dialect.cast(raw[one.field.sql], ValueType.DOUBLE)} * {weight}" for one, weight in used)
        name = " and ".join(one.name for one, _ in used[-2:])
        days[Field(name, ValueType.DOUBLE, "calendar_day")] = " + ".join(terms)
    for column in columns:
        if column.type.is_moment:
            name = column.name if column.type is ValueType.DATE else f"day of {column.name}"
            days[Field(name, ValueType.DATE, f"{column.field.sql}_day")] = dialect.day(raw[column.field.sql])
    return days


def strongest(clusterings: Sequence[Clustering]) -> Clustering | None:
    """The first clustering that is about as strong as any: by a customer's id, say, not by the postcode.

    Rows without a value are not held together, so a column with gaps protects only part of the table.
    """
    strengths = {one: one.correlation * one.coverage for one in clusterings if one.is_significant}
    enough = ABOUT_AS_STRONG * max(strengths.values(), default=0)
    return next((one for one, strength in strengths.items() if strength >= enough), None)


def clusterings(snapshot: Snapshot, target: Summary, fields: Sequence[Field]) -> list[Clustering]:
    """A one-way analysis of variance on the class indicators, for each field."""
    dialect = snapshot.engine.dialect
    size, alike = (dialect.cast(f"SUM({sql})", ValueType.DOUBLE) for sql in ("n", "n * (n - 1)"))
    queries = [
        f"SELECT {place}, COUNT(*), SUM(size), SUM(size * size), SUM(alike / size), SUM(1 - 1 / size) FROM ("
        f"SELECT {size} AS size, {alike} AS alike FROM ("
        f"SELECT {field.sql} AS g, COUNT(*) AS n FROM {snapshot.over(field, target.field)}"
        f" WHERE {field.sql} IS NOT NULL GROUP BY {field.sql}, label) AS cells GROUP BY g) AS grouped"
        for place, field in enumerate(fields)
    ]
    shares = [value.rows / snapshot.rows for value in target.values]
    chance = sum(share**2 for share in shares)
    # The variance of one pair's agreement that is not explained by its rows' classes alone.
    pair_variance = chance - 2 * sum(share**3 for share in shares) + chance**2

    found = []
    for place, groups, rows, squares, agreement, spread in sorted(snapshot.engine.rows_of_all(queries)):
        coverage = (rows or 0) / snapshot.rows
        if (repeats := (rows or 0) - groups) == 0:
            found.append(Clustering(fields[place], groups, 1.0, 0.0, coverage, is_significant=False))
            continue
        correlation = round(min(max((agreement / repeats - chance) / (1 - chance), 0), 1), 6)
        error = math.sqrt(2 * pair_variance * spread) / repeats / (1 - chance)
        matters = groups >= FEWEST_GROUPS and correlation * repeats / groups >= LEAST_EXTRA_VARIANCE
        is_significant = matters and correlation > STANDARD_ERRORS * error
        found.append(Clustering(fields[place], groups, squares / rows, correlation, coverage, is_significant))
    return found
