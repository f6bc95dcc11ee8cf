"""Copying rows from a source's engine into an embedded DuckDB, with every value as it was."""

from collections.abc import Callable, Sequence

from sqlmine.engines import Dialect, Engine
from sqlmine.engines.dialect import select
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.limits import MAX_VALUE_LENGTH
from sqlmine.source.snapshot import LABEL, Field, Snapshot
from sqlmine.values import ValueType

MOST_DIGITS = 38
"""Of DuckDB's widest decimal."""
SPELT_BY_ENGINE = (ValueType.DECIMAL, ValueType.INTERVAL)


class InexactError(Exception):
    """A column cannot be copied as it is. The text says why."""


def transfer(
    rows: Snapshot, fields: Sequence[Field], local: EmbeddedDuckDB, on_read: Callable[[int], None]
) -> str:
    """A table of `local` with these fields. `on_read` hears the rows read, even if they are refused."""
    source, path = rows.engine, local.scratch / "rows.csv"
    for field in [one for one in fields if one.type is ValueType.TIMESTAMPTZ][:1]:
        # A moment's day must be the one that the source would give it.
        zone = source.time_zone()
        if not local.rows(f"FROM pg_timezone_names() WHERE name = {local.dialect.string(zone)}"):
            raise InexactError(f"{field.name} is read in a time zone that has no name")
        local.execute(f"SET TimeZone = {local.dialect.string(zone)}")
    items = {one.sql: _export_sql(source.dialect, rows.expressions[one.sql], one.type) for one in fields}
    source.export(select(items, rows.origin), path)
    texts = local.import_texts(path, list(items))
    path.unlink()
    on_read(*local.row(f"SELECT COUNT(*) FROM {texts}"))
    casts = {one.sql: f"CAST({one.sql} AS {_exact_type(local, texts, one, source)})" for one in fields}
    table = local.materialize(select(casts, texts))
    local.discard(texts)
    return table


def _export_sql(dialect: Dialect, sql: str, value_type: ValueType) -> str:
    if value_type.is_float:
        return dialect.position(sql, value_type)  # some engines print a float with too few digits
    text = dialect.text(sql)
    return dialect.abridged_sql.format(text, MAX_VALUE_LENGTH + 1) if value_type.is_text else text


def _exact_type(local: Engine, texts: str, column: Field, source: Engine) -> str:
    """The first of DuckDB's types that holds each of the column's values as it is."""
    alias = column.sql
    for candidate in _candidates(local, texts, alias, column.type):
        value = f"TRY_CAST({alias} AS {candidate})"
        changes = [f"{value} IS NULL"]
        # A date may parse as another, as 0044-03-15 BC does. And a class must be spelt as the source does.
        if column.type.is_moment or (alias == LABEL and column.type in SPELT_BY_ENGINE):
            ours, theirs = f"CAST({value} AS TEXT)", alias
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
    raise InexactError(f"{column.name} has values that only its own engine can hold")


def _candidates(local: Engine, texts: str, alias: str, value_type: ValueType) -> Sequence[str]:
    if value_type is ValueType.INTEGER:
        return ["BIGINT", "HUGEINT"]
    if value_type is not ValueType.DECIMAL:
        return [local.dialect.type_names[value_type]]
    whole, fraction = (f"COALESCE(max(len(split_part({alias}, '.', {part}))), 0)" for part in (1, 2))
    digits, scale = local.row(f"SELECT {whole} + {fraction}, {fraction} FROM {texts}")
    return [f"DECIMAL({max(digits, 1)}, {scale})"] if digits <= MOST_DIGITS else []
