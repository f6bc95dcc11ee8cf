"""What each column holds: its values with their counts, or its extent where they are too many."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlmine.base.limits import MAX_VALUE_LENGTH
from sqlmine.base.values import ValueType, spell
from sqlmine.engines import Dialect
from sqlmine.engines.steps import Steps
from sqlmine.engines.windows import Window
from sqlmine.source.snapshot import Field, Snapshot

LISTED_VALUES = 1024
SMALL_TABLE_ROWS = 5000
"""On a table up to this size every value is listed, which gives C4.5's exact thresholds."""
SAMPLE_ROWS = 1500
NULL_RANK = -1
STEPS_EACH_WAY = 0.15
SMALL_STEPS = 0.15
"""A wandering number's squared steps are at most this share of chance's, and this share go each way."""


@dataclass(frozen=True)
class Value:
    """One value of a column, as exact text, with the number of rows that have it."""

    text: str
    position: float
    """Where an ordered value lies (see `Dialect.position`); 0 for any other."""
    rows: int = 0


@dataclass(frozen=True)
class Summary:
    """What one column holds: its counts, and its values or their extent."""

    field: Field
    present: int
    missing: int
    distinct: int | None
    """None for a measurement with more values than are listed: no decision needs their number."""
    values: Sequence[Value]
    """In ascending order. If they are too many, the commonest, or none for a measurement."""
    extent: tuple[Value, Value] | None = None
    """The least and greatest value of an ordered column."""
    expansion: float = 1.0
    """How many of the source's rows there are for each row that was counted."""

    @property
    def name(self) -> str:
        """The column's name."""
        return self.field.name

    @property
    def type(self) -> ValueType:
        """The type of the column's values."""
        return self.field.type

    @property
    def is_listed(self) -> bool:
        """Whether `values` has every value of the column."""
        return self.distinct == len(self.values)

    @property
    def rows_by_value(self) -> dict[str, int]:
        """The rows of each of the `values`, by its text."""
        return {value.text: value.rows for value in self.values}

    @property
    def groups(self) -> int:
        """How many groups the column makes, NULL being one. An upper bound if `distinct` is unknown."""
        return (self.present if self.distinct is None else self.distinct) + bool(self.missing)

    @property
    def agreement(self) -> float:
        """The chance that two random rows agree on the column."""
        rows = self.present + self.missing
        if not self.is_listed:
            return (self.missing / rows) ** 2 + (self.present / rows) ** 2 / self.groups
        return sum((count / rows) ** 2 for count in (self.missing, *(value.rows for value in self.values)))


def summarise(snapshot: Snapshot, fields: Sequence[Field], sample: "Sample", *, exact: bool) -> list[Summary]:
    """Count what each field holds. With `exact`, the distinct values of measurements are counted too."""
    limit = SMALL_TABLE_ROWS if snapshot.rows <= SMALL_TABLE_ROWS else LISTED_VALUES
    # The sample proves that a measurement has too many values without grouping the table by it.
    worth_listing = [
        field for field in fields if not (_is_measurement(field) and sample.distinct(field) > limit)
    ]
    listed = common_values(snapshot, worth_listing, limit + 1)
    unlisted = [field for field in fields if field not in listed or len(listed[field]) > limit]
    outlined = outlines(snapshot, unlisted, exact=exact)

    def summary(field: Field) -> Summary:
        values = listed.get(field, [])
        if field in outlined:
            return outlined[field] if _is_measurement(field) else replace(outlined[field], values=values)
        present = sum(value.rows for value in values)
        extent = (values[0], values[-1]) if values and field.type.is_ordered else None
        return Summary(field, present, snapshot.rows - present, len(values), values, extent)

    return [replace(summary(field), expansion=snapshot.expansion) for field in fields]


def missing_rows(snapshot: Snapshot, values: Mapping[Field, str]) -> list[int]:
    """For each field, the rows in which an expression over it is NULL."""
    counted = snapshot.census.missing if snapshot.census else {}
    known = {
        field: counted[field.name]
        for field, sql in values.items()
        if sql == field.sql and field.name in counted
    }
    if others := {field: sql for field, sql in values.items() if field not in known}:
        known |= zip(others, _count_missing(snapshot, others), strict=True)
    return [known[field] for field in values]


def _count_missing(snapshot: Snapshot, values: Mapping[Field, str]) -> list[int]:
    dialect = snapshot.engine.dialect
    tests = []
    raw = {}
    for field, sql in values.items():
        if sql == field.sql and field.type in dialect.nan_types:
            # Of a column as it stands, an engine's statistics can show that it has no NaN without a scan.
            raw[field] = snapshot.columns[field.name]
            tests.append(f"{sql} IS NULL OR {dialect.is_nan(sql, field.type)}")
        else:
            tests.append(f"({sql}) IS NULL")
    counts = ", ".join(f"COUNT(CASE WHEN {test} THEN 1 END)" for test in tests)
    return list(snapshot.engine.row(f"SELECT {counts} FROM {snapshot.adding(raw).over(*values)}"))


def common_values(snapshot: Snapshot, fields: Sequence[Field], limit: int) -> dict[Field, list[Value]]:
    """Up to `limit` of each field's commonest values, in ascending order."""
    dialect = snapshot.engine.dialect
    queries = []
    for place, field in enumerate(fields):
        steps = Steps()
        commonest = steps.add(
            "commonest",
            f"SELECT {field.sql} AS v, COUNT(*) AS n",
            f"FROM {snapshot.over(field)}",
            f"WHERE {field.sql} IS NOT NULL GROUP BY {field.sql}",
            f"ORDER BY n DESC, {dialect.sortable(field.sql, field.type)} LIMIT {limit}",
        )
        queries.append(
            steps.query(f"SELECT {place}, {value_sql(dialect, 'v', field.type)}, n FROM {commonest}")
        )
    values: dict[int, list[Value]] = defaultdict(list)
    for place, text, position, rows in snapshot.engine.rows_of_all(queries):
        values[place].append(read_value(fields[place].type, text, position, rows))
    return {field: ascending(values[place], field.type) for place, field in enumerate(fields)}


def ascending_values(snapshot: Snapshot, field: Field) -> list[Value]:
    """All of a field's values, in the engine's own order."""
    dialect = snapshot.engine.dialect
    steps = Steps()
    different = steps.add(
        "different",
        f"SELECT {field.sql} AS v",
        f"FROM {snapshot.over(field)}",
        f"WHERE {field.sql} IS NOT NULL GROUP BY {field.sql}",
    )
    rows = snapshot.engine.rows(
        steps.query(
            f"SELECT {value_sql(dialect, 'v', field.type)}",
            f"FROM {different}",
            f"ORDER BY {dialect.sortable('v', field.type)}",
        )
    )
    return [read_value(field.type, *row) for row in rows]


def value_sql(dialect: Dialect, sql: str, value_type: ValueType) -> str:
    """Two select items, of the same types for any column, that `read_value` turns into a value."""
    return ", ".join(value_items(dialect, sql, value_type))


def value_items(dialect: Dialect, sql: str, value_type: ValueType) -> tuple[str, str]:
    """The SQL of a value's text, cut short if it is overlong, and of its position."""
    position = dialect.position(sql, value_type) if value_type.is_ordered else dialect.double(0)
    return _short_text(dialect, sql, value_type), position


def _short_text(dialect: Dialect, sql: str, value_type: ValueType) -> str:
    return dialect.substring_sql.format(dialect.spelt(sql, value_type), 1, MAX_VALUE_LENGTH + 1)


def read_value(value_type: ValueType, text: str, position: float, rows: int = 0) -> Value:
    """The value for the text and position that `value_sql` selected."""
    return Value(spell(value_type, text, position), float(position), int(rows))


def ascending(values: Iterable[Value], value_type: ValueType) -> list[Value]:
    """The values in ascending order. Integers and decimals are compared exactly, not as floats."""
    if value_type in (ValueType.INTEGER, ValueType.DECIMAL):
        return sorted(values, key=lambda value: Decimal(value.text))
    return sorted(values, key=lambda value: (value.position, value.text))


def _is_measurement(field: Field) -> bool:
    return field.type.is_ordered and field.type is not ValueType.INTEGER


def outlines(snapshot: Snapshot, fields: Sequence[Field], *, exact: bool = False) -> dict[Field, Summary]:
    """Summaries that have counts and extents, but list no values."""
    dialect = snapshot.engine.dialect
    queries = []
    for place, field in enumerate(fields):
        counted = exact or not _is_measurement(field)
        least, greatest = (f"{end}({field.sql})" if field.type.is_ordered else "''" for end in ("MIN", "MAX"))
        distinct_sql = f"COUNT(DISTINCT {field.sql})" if counted else "0"
        queries.append(
            f"SELECT {place}, COUNT({field.sql}), {distinct_sql},"
            f" {value_sql(dialect, least, field.type)}, {value_sql(dialect, greatest, field.type)}"
            f" FROM {snapshot.over(field)}"
        )
    by_field = {}
    for place, present, distinct, *ends in snapshot.engine.rows_of_all(queries):
        field = fields[place]
        extent = (read_value(field.type, *ends[:2]), read_value(field.type, *ends[2:]))
        by_field[field] = Summary(
            field,
            present,
            snapshot.rows - present,
            distinct or None,
            (),
            extent if field.type.is_ordered else None,
        )
    return by_field


def period_ends(snapshot: Snapshot, time: Field, periods: int) -> list[Value]:
    """The last value of each period but the last, for periods of about equal rows that share no value."""
    engine = snapshot.engine
    dialect = engine.dialect
    rows = f"{snapshot.over(time)} WHERE {time.sql} IS NOT NULL"
    [total] = engine.row(f"SELECT COUNT(*) FROM {rows}")
    steps = Steps()
    by_value = steps.add(
        "by_value", f"SELECT {time.sql} AS v, COUNT(*) AS n", f"FROM {rows}", f"GROUP BY {time.sql}"
    )
    by_value, [upto] = engine.with_windows(by_value, [Window.running_total("n", ["v"])], total, steps)
    running = steps.add("running_totals", f"SELECT v, {upto} - n * 0.5 AS earlier", f"FROM {by_value}")
    period = dialect.floor(f"{dialect.cast('earlier', ValueType.DOUBLE)} * {periods} / {total}")
    ends = engine.rows(
        steps.query(
            f"SELECT {value_sql(dialect, 'MAX(v)', time.type)}",
            f"FROM {running}",
            f"GROUP BY {period} ORDER BY 2",
        )
    )
    return [read_value(time.type, *end) for end in ends[:-1]]


class Sample:
    """A few rows, as the ranks of their values, that save queries by refuting things.

    Which rows they are depends on the engine and on row order. So, apart from that order itself, a sample may
    only show that something is false of the whole table. Whatever survives it is then counted in SQL.
    """

    def __init__(self, snapshot: Snapshot, fields: Sequence[Field]) -> None:
        dialect = snapshot.engine.dialect
        items = [_fetched(dialect, field) for field in fields]
        query = f"SELECT {', '.join([*items, '1'])} FROM {snapshot.over(*fields)} LIMIT {SAMPLE_ROWS}"
        rows = snapshot.engine.rows(query)
        self._ranks = {field: _ranks([row[place] for row in rows]) for place, field in enumerate(fields)}

    def distinct(self, field: Field) -> int:
        """The number of a field's different values in the sample, without NULL."""
        return int(self._ranks[field].max()) + 1

    def not_refuted(self, left: Field, rights: Sequence[Field]) -> list[Field]:
        """Those of `rights` on which all rows agree that agree on `left`."""
        _, first, group = np.unique(self._ranks[left], return_index=True, return_inverse=True)
        first_alike = first[group]
        return [right for right in rights if (self._ranks[right][first_alike] == self._ranks[right]).all()]

    def wanders(self, field: Field) -> bool:
        """Whether a number moves up and down in small steps, in the order in which the rows are stored."""
        ranks = self._ranks[field][self._ranks[field] != NULL_RANK]
        steps = np.diff(ranks)
        if not steps.any():
            return False
        # In a sorted table they would go one way, and in one that is sorted by groups mostly stand still.
        goes_both_ways = min((steps > 0).mean(), (steps < 0).mean()) >= STEPS_EACH_WAY
        return bool(goes_both_ways and (steps**2).mean() <= SMALL_STEPS * 2 * ranks.var())

    def may_be_monotone(self, left: Field, right: Field) -> bool:
        """False if, of two numbers, one neither rises nor falls throughout as the other rises."""
        first, second = self._ranks[left], self._ranks[right]
        present = (first != NULL_RANK) & (second != NULL_RANK)
        steps = np.diff(second[present][np.argsort(first[present])])
        return bool((steps >= 0).all() or (steps <= 0).all())


def _fetched(dialect: Dialect, field: Field) -> str:
    if field.type.is_float:
        return dialect.position(field.sql, field.type)  # some engines round a 4-byte float as they send it
    return field.sql if field.type.is_number else _short_text(dialect, field.sql, field.type)


def _ranks(values: Sequence[Any]) -> NDArray[np.int64]:
    rank = {value: place for place, value in enumerate(sorted(set(values) - {None}))}
    return np.array([rank.get(value, NULL_RANK) for value in values], np.int64)
