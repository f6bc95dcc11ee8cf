"""The first scan of a source whose scans are dear: its rows, classes and missing values together."""

from dataclasses import replace

from sqlmine.base.limits import MAX_CLASSES
from sqlmine.base.values import spell
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.source.snapshot import LABEL, Census, Field, Snapshot


def with_census(rows: Snapshot, tolerance: float) -> Snapshot:
    """Count the rows. Later scans may find this share more or fewer."""
    counted = rows.engine.rows(census_sql(rows))
    if len(counted) > MAX_CLASSES + 1:
        return replace(rows.counted(), census=Census(tolerance))
    labelled = [counts for counts in counted if counts[0] is not None]
    total, skipped = (sum(int(counts[1]) for counts in some) for some in (labelled, counted))
    missing = {
        field.name: total - sum(int(counts[place]) for counts in labelled)
        for place, field in enumerate(_read_fields(rows), 2)
    }
    target_rows = None
    if rows.target and _groups_by_target(rows):
        target_rows = {spell(rows.target.type, text, None): int(count) for text, count, *_ in labelled}
    return replace(rows.sized(total, skipped - total), census=Census(tolerance, missing, target_rows))


def census_sql(rows: Snapshot) -> str:
    """A query for each class's text, its rows, and those with a value in each field."""
    dialect = rows.engine.dialect
    label = rows.expressions[LABEL]
    has_classes = _groups_by_target(rows)
    fields = _read_fields(rows)
    items = {LABEL: label if has_classes else f"CASE WHEN {label} IS NOT NULL THEN 1 END"}
    items |= {field.sql: rows.expressions[field.sql] for field in fields}
    steps = Steps()
    read = steps.add("read", *select_lines(items, rows.origin))
    text = dialect.spelt(LABEL, rows.target.type) if rows.target and has_classes else LABEL
    counts = ", ".join([f"{text} AS class", "COUNT(*) AS n", *(f"COUNT({field.sql})" for field in fields)])
    return steps.query(f"SELECT {counts}", f"FROM {read}", f"GROUP BY {LABEL}", f"LIMIT {MAX_CLASSES + 2}")


def _groups_by_target(rows: Snapshot) -> bool:
    """A float may have as many values as there are rows, each of which would hold a count for every field."""
    return rows.target is not None and not rows.target.type.is_float


def _read_fields(rows: Snapshot) -> list[Field]:
    return [field for field in rows.fields.values() if field.name not in rows.withheld]
