"""The first scan of a source whose scans are dear: its rows, classes and missing values together."""

from dataclasses import replace

from sqlmine.base.limits import MAX_CLASSES
from sqlmine.base.values import spell
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.source.snapshot import LABEL, Census, Field, Snapshot


def with_census(rows: Snapshot, tolerance: float) -> Snapshot:
    """Count the rows. Later scans may find this share more or fewer."""
    classes = rows.engine.rows(census_sql(rows))
    if not classes:
        return rows.sized(0, 0)
    total, labelled, *present = map(int, classes[0][2:])
    missing = {field.name: labelled - count for field, count in zip(_read_fields(rows), present, strict=True)}
    target_rows = None
    if rows.target and _groups_by_target(rows):
        target_rows = {
            spell(rows.target.type, text, None): int(count) for text, count, *_ in classes if text is not None
        }
    return replace(rows.sized(labelled, total - labelled), census=Census(tolerance, missing, target_rows))


def census_sql(rows: Snapshot) -> str:
    """A query for each class's text and rows, up to one past the limit.

    Each also has the totals: of all rows, of those with a target, and of those with a value in each field.
    """
    label = rows.expressions[LABEL]
    has_classes = _groups_by_target(rows)
    names = [field.sql for field in _read_fields(rows)]
    items = {LABEL: label if has_classes else f"CASE WHEN {label} IS NOT NULL THEN 1 END"}
    counts = {f"{name}_rows": f"COUNT({name})" for name in names}
    steps = Steps()
    read = steps.add(
        "read", *select_lines(items | {name: rows.expressions[name] for name in names}, rows.origin)
    )
    by_class = steps.add(
        "classes", *select_lines({LABEL: LABEL, "n": "COUNT(*)"} | counts, read), f"GROUP BY {LABEL}"
    )
    text = rows.engine.dialect.spelt(LABEL, rows.target.type) if rows.target and has_classes else LABEL
    totals = {
        f"all_{name}": f"SUM(CASE WHEN {LABEL} IS NULL THEN 0 ELSE {name} END) OVER ()"
        for name in ("n", *counts)
    }
    selected = {"class": text, "n": "n", "total": "SUM(n) OVER ()"} | totals
    return steps.query(*select_lines(selected, by_class), f"LIMIT {MAX_CLASSES + 2}")


def _groups_by_target(rows: Snapshot) -> bool:
    """A float may have as many values as there are rows, each of which would hold a count for every field."""
    return rows.target is not None and not rows.target.type.is_float


def _read_fields(rows: Snapshot) -> list[Field]:
    return [field for field in rows.fields.values() if field.name not in rows.withheld]
