"""What each column holds: its values with their counts, or its extent where they are too many."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from sqlmine.engines import Dialect
from sqlmine.limits import MAX_VALUE_LENGTH
from sqlmine.table.sample import Sample
from sqlmine.table.snapshot import Field, Snapshot
from sqlmine.values import ValueType, spell

LISTED_VALUES = 1024
SMALL_TABLE_ROWS = 5000
"""On a table up to this size every value is listed, which gives C4.5's exact thresholds."""


@dataclass(frozen=True)
class Value:
    text: str
    position: float
    """Where an ordered value lies (see `Dialect.position`); 0 for any other."""
    rows: int = 0


@dataclass(frozen=True)
class Summary:
    field: Field
    present: int
    missing: int
    distinct: int | None
    """None for a measurement with more values than are listed: no decision needs their number."""
    values: Sequence[Value]
    """In ascending order. If they are too many, the commonest, or none for a measurement."""
    extent: tuple[Value, Value] | None = None
    """The least and greatest value of an ordered column."""

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def type(self) -> ValueType:
        return self.field.type

    @property
    def is_listed(self) -> bool:
        return self.distinct == len(self.values)

    @property
    def groups(self) -> int:
        """How many groups the column makes, NULL being one. An upper bound if `distinct` is unknown."""
        return (self.present if self.distinct is None else self.distinct) + bool(self.missing)


def summarise(snapshot: Snapshot, fields: Sequence[Field], sample: Sample, *, exact: bool) -> list[Summary]:
    """With `exact`, the distinct values of measurements are counted too."""
    limit = SMALL_TABLE_ROWS if snapshot.rows <= SMALL_TABLE_ROWS else LISTED_VALUES
    # The sample proves that a measurement has too many values without grouping the table by it.
    worth_listing = [one for one in fields if not (_is_measurement(one) and sample.distinct(one) > limit)]
    listed = common_values(snapshot, worth_listing, limit + 1)
    crowded = [one for one in fields if one not in listed or len(listed[one]) > limit]
    outlines = _outlines(snapshot, crowded, exact=exact)

    def summary(field: Field) -> Summary:
        values = listed.get(field, [])
        if field in outlines:
            return outlines[field] if _is_measurement(field) else replace(outlines[field], values=values)
        present = sum(value.rows for value in values)
        extent = (values[0], values[-1]) if values and field.type.is_ordered else None
        return Summary(field, present, snapshot.rows - present, len(values), values, extent)

    return [summary(field) for field in fields]


def common_values(snapshot: Snapshot, fields: Sequence[Field], limit: int) -> dict[Field, list[Value]]:
    """Up to `limit` of each field's commonest values, in ascending order."""
    dialect = snapshot.engine.dialect
    queries = [
        f"SELECT {place}, {value_sql(dialect, 'v', field.type)}, n FROM ("
        f"SELECT {field.sql} AS v, COUNT(*) AS n FROM {snapshot.over(field)} WHERE {field.sql} IS NOT NULL"
        f" GROUP BY {field.sql} ORDER BY n DESC, {dialect.sortable(field.sql, field.type)} LIMIT {limit}"
        ") AS commonest"
        for place, field in enumerate(fields)
    ]
    found: dict[int, list[Value]] = defaultdict(list)
    for place, text, position, rows in snapshot.engine.rows_of_all(queries):
        found[place].append(read_value(fields[place].type, text, position, rows))
    return {field: _ascending(found[place], field.type) for place, field in enumerate(fields)}


def value_sql(dialect: Dialect, sql: str, value_type: ValueType) -> str:
    """Two select items, of the same types for any column, that `read_value` turns into a value."""
    position = dialect.position(sql, value_type) if value_type.is_ordered else dialect.double(0)
    return f"SUBSTR({dialect.text(sql)}, 1, {MAX_VALUE_LENGTH + 1}), {position}"


def read_value(value_type: ValueType, text: str, position: float, rows: int = 0) -> Value:
    return Value(spell(value_type, text, position), float(position), int(rows))


def _ascending(values: list[Value], value_type: ValueType) -> list[Value]:
    if value_type in (ValueType.INTEGER, ValueType.DECIMAL):
        return sorted(values, key=lambda value: Decimal(value.text))
    return sorted(values, key=lambda value: (value.position, value.text))


def _is_measurement(field: Field) -> bool:
    return field.type.is_ordered and field.type is not ValueType.INTEGER


def _outlines(snapshot: Snapshot, fields: Sequence[Field], *, exact: bool) -> dict[Field, Summary]:
    """Summaries without values."""
    dialect = snapshot.engine.dialect
    queries = []
    for place, field in enumerate(fields):
        counted = exact or not _is_measurement(field)
        least, greatest = (f"{end}({field.sql})" if field.type.is_ordered else "''" for end in ("MIN", "MAX"))
        queries.append(
            f"SELECT {place}, COUNT({field.sql}), {f'COUNT(DISTINCT {field.sql})' if counted else 0},"
            f" {value_sql(dialect, least, field.type)}, {value_sql(dialect, greatest, field.type)}"
            f" FROM {snapshot.over(field)}"
        )
    outlines = {}
    for place, present, distinct, *ends in snapshot.engine.rows_of_all(queries):
        field = fields[place]
        extent = (read_value(field.type, *ends[:2]), read_value(field.type, *ends[2:]))
        outlines[field] = Summary(
            field,
            present,
            snapshot.rows - present,
            distinct or None,
            (),
            extent if field.type.is_ordered else None,
        )
    return outlines
