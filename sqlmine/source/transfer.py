"""Copying rows from a source's engine into an embedded DuckDB, with every value as it was."""

from collections.abc import Callable, Sequence

from sqlmine.base.limits import MAX_VALUE_LENGTH
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect, Reader, Workspace
from sqlmine.engines.dialect import select
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.engines.duckdb_dialect import LongTimesDialect
from sqlmine.engines.zones import fixed_offset
from sqlmine.source.measurements import may_be_classes
from sqlmine.source.snapshot import LABEL, Field, Snapshot
from sqlmine.source.withholding import Withholding

MOST_DIGITS = 38
"""The digits of DuckDB's widest decimal."""


class InexactError(Exception):
    """A column cannot be copied as it is. The text says why."""

    def __init__(self, column: str, problem: str) -> None:
        super().__init__(f"{column} {problem}")
        self.column = column


def transfer(
    rows: Snapshot, fields: Sequence[Field], local: EmbeddedDuckDB, on_read: Callable[[int], None]
) -> str:
    """Copy these fields of the rows into a new table of `local`, and return its name.

    `on_read` is told how many rows were read, even if they are then refused.
    """
    source = rows.engine
    zoned = [field for field in fields if field.type is ValueType.TIMESTAMPTZ]
    if zoned:
        _adopt_time_zone(local, source, zoned[0])
    if source.dialect.has_long_times:
        local.dialect = LongTimesDialect()
    withholding = Withholding.of(rows)
    items = withholding.exported() | {
        field.sql: _export_sql(source.dialect, rows.expressions[field.sql], field.type)
        for field in fields
        if field not in withholding.fields
    }

    def imported(field: Field) -> str:
        if field in withholding.fields:
            return withholding.stand_in_sql(field, local, texts)
        return f"CAST({field.sql} AS {_exact_type(local, texts, field, source)})"

    # Under other names than the fields', which MariaDB would take to mean these very items.
    query = select({f"{name}_out": sql for name, sql in items.items()}, rows.origin)
    texts = local.import_texts(source, query, list(items))
    on_read(*local.row(f"SELECT COUNT(*) FROM {texts}"))
    table = local.materialize(select({field.sql: imported(field) for field in fields}, texts))
    local.discard(texts)
    return table


def _adopt_time_zone(local: Workspace, source: Reader, field: Field) -> None:
    """Give the copy the source's time zone, so that a moment of `field` falls on the same day in both."""
    zone = source.time_zone()
    minutes = fixed_offset(zone)
    if minutes is not None and minutes % 60 == 0:
        zone = f"Etc/GMT{-minutes // 60:+}"
    if not local.rows(f"FROM pg_timezone_names() WHERE name = {local.dialect.string(zone)}"):
        raise InexactError(field.name, "is read in a time zone that has no name")
    local.execute(f"SET TimeZone = {local.dialect.string(zone)}")


def _export_sql(dialect: Dialect, sql: str, value_type: ValueType) -> str:
    if value_type.is_float:
        return dialect.position(sql, value_type)  # some engines print a float with too few digits
    text = dialect.spelt(sql, value_type)
    if value_type is ValueType.INTERVAL:
        return f"REPLACE({text}, '+', '')"  # DuckDB takes no plus, and each part has its own sign anyway
    return dialect.abridged_sql.format(text, MAX_VALUE_LENGTH + 1) if value_type.is_text else text


def _exact_type(local: Reader, texts: str, column: Field, source: Reader) -> str:
    """The first of DuckDB's types that holds each of the column's values as it is."""
    alias = column.sql
    for candidate in _candidates(local, texts, alias, column.type):
        parsed = f"TRY_CAST({alias} AS {candidate})"
        changes = [f"{parsed} IS NULL"]
        # A date may parse as another, as 0044-03-15 BC does. And a class must be spelt as the source does.
        if column.type is ValueType.TIMESTAMPTZ and alias != LABEL:
            # Its offset fixes the instant, even if DuckDB's rules for the zone would spell that otherwise.
            changes.append(f"suffix({alias}, 'BC')")
        elif column.type.is_moment or _has_classes_spelt_by_engine(local, texts, column):
            ours = f"CAST({parsed} AS TEXT)"
            theirs = alias
            if column.type is ValueType.TIMESTAMP:
                theirs = rf"regexp_replace({alias}, '(\.\d*[1-9])0+$|\.0+$', '\1')"
            changes.append(f"{ours} <> {theirs}")
        if column.type is ValueType.DECIMAL:
            changes.append(f"contains({alias}, 'E')")  # its scale was read off the digits
        if column.type.is_text and source.dialect.has_loose_numbers:
            changes.append(
                f"isfinite(TRY_CAST({alias} AS DOUBLE)) AND {local.dialect.number_in(alias)} IS NULL"
            )
        if not local.rows(
            f"SELECT 1 FROM {texts} WHERE {alias} NOT NULL AND ({' OR '.join(changes)}) LIMIT 1"
        ):
            return candidate
    raise InexactError(column.name, "has values that only its own engine can hold")


def _has_classes_spelt_by_engine(local: Reader, texts: str, column: Field) -> bool:
    """Whether it is a target whose classes two engines may spell differently, as 1.5 and 1.50."""
    if column.sql != LABEL or column.type not in (ValueType.DECIMAL, ValueType.INTERVAL):
        return False
    values, rows = local.row(f"SELECT COUNT(DISTINCT {LABEL}), COUNT({LABEL}) FROM {texts}")
    return may_be_classes(column, values, rows)


def _candidates(local: Reader, texts: str, alias: str, value_type: ValueType) -> Sequence[str]:
    """The DuckDB types that may hold a column of `texts`, the narrowest first."""
    if value_type is ValueType.INTEGER:
        return ["BIGINT", "HUGEINT"]
    if value_type is not ValueType.DECIMAL:
        return [local.dialect.type_names[value_type]]
    before_point, after_point = (f"split_part({alias}, '.', {part})" for part in (1, 2))
    parts = (f"ltrim({before_point}, '-')", after_point, f"rtrim({after_point}, '0')")
    whole, written, needed = local.row(
        f"SELECT {', '.join(f'COALESCE(max(len({part})), 0)' for part in parts)} FROM {texts}"
    )
    # The zeros that fill up a scale such as that of DECIMAL(65, 30) can go, if they do not fit.
    scale = written if whole + written <= MOST_DIGITS else needed
    return [f"DECIMAL({max(whole + scale, 1)}, {scale})"] if whole + scale <= MOST_DIGITS else []
