"""The working set: a source's rows, copied once into an embedded DuckDB, where the search runs.

A row store is good at one scan and poor at hundreds. The source then also needs no temporary table.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

from sqlmine.engines import Dialect, Engine
from sqlmine.engines.dialect import select
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.errors import DatabaseError
from sqlmine.limits import MAX_COPIED_CELLS, MAX_VALUE_LENGTH
from sqlmine.options import ConnectOptions
from sqlmine.values import ValueType

MOST_DIGITS = 38
"""Of DuckDB's widest decimal."""
SPELT_BY_ENGINE = (ValueType.DECIMAL, ValueType.INTERVAL)


@dataclass(frozen=True)
class CopiedColumn:
    """A column to copy."""

    name: str
    type: ValueType
    sql: str
    """Over the source's rows."""
    is_label: bool


class _InexactError(Exception):
    """A column cannot be copied as it is. The text says why."""


class WorkingSet:
    """As a context, one view of the source's engine, and the life of the copy."""

    def __init__(self, source: Engine, memory_limit: str | None = None) -> None:
        self._source, self._options = source, ConnectOptions(memory_limit=memory_limit)
        self._reading, self._searching = ExitStack(), ExitStack()
        self._why_in_place: str | None = None
        self._rows_read = 0

    def __enter__(self) -> Self:
        self._reading.enter_context(self._source.workspace())
        return self

    def __exit__(self, *raised: Any) -> None:
        with self._searching:
            self._reading.__exit__(*raised)
        if self._why_in_place and isinstance(error := raised[1], DatabaseError):
            raise DatabaseError(
                f"It had to be searched in place, since {self._why_in_place}. {error}"
            ) from error

    @property
    def notes(self) -> list[str]:
        """Where the rows were searched, and whether they left a server."""
        notes = [f"It was searched in place, since {self._why_in_place}."] if self._why_in_place else []
        if self._rows_read and self._source.is_server:
            notes.append(f"All {self._rows_read:,} rows left the server. --in-place keeps them there.")
        return notes

    def copy(self, relation: str, columns: Mapping[str, CopiedColumn]) -> tuple[Engine, str] | None:
        """The engine and the table that hold these columns, by alias; None if they must stay in place."""
        source, most_rows = self._source, MAX_COPIED_CELLS // len(columns)
        [rows] = source.row(
            f"SELECT COUNT(*) FROM (SELECT 1 AS one FROM {relation} LIMIT {most_rows + 1}) AS few"
        )
        if rows > most_rows:
            self._why_in_place = f"it has over {most_rows:,} rows"
            return None
        source.observer.progress("Reading the rows")
        local = EmbeddedDuckDB("the working set", source.observer, self._options)
        self._searching.callback(local.close)
        try:
            table = self._transfer(local, relation, columns)
        except _InexactError as reason:
            self._why_in_place = f"{reason}; cast it or leave it out in a SELECT"
            self._searching.close()
            return None
        # A transaction that stayed open through the search would hold up vacuum, or a standby's replay.
        self._reading.close()
        return local, table

    def _transfer(self, local: EmbeddedDuckDB, relation: str, columns: Mapping[str, CopiedColumn]) -> str:
        source, path = self._source, local.scratch / "rows.csv"
        for column in [one for one in columns.values() if one.type is ValueType.TIMESTAMPTZ][:1]:
            # A moment's day must be the one that the source would give it.
            [zone] = source.row("SELECT current_setting('TimeZone')")
            if not local.rows(f"FROM pg_timezone_names() WHERE name = {local.dialect.string(zone)}"):
                raise _InexactError(f"{column.name} is read in a time zone that has no name")
            local.execute(f"SET TimeZone = {local.dialect.string(zone)}")
        items = {alias: _export_sql(source.dialect, column) for alias, column in columns.items()}
        source.export(select(items, relation), path)
        texts = local.import_texts(path, list(columns))
        path.unlink()
        [self._rows_read] = local.row(f"SELECT COUNT(*) FROM {texts}")
        casts = {
            alias: f"CAST({alias} AS {_exact_type(local, texts, alias, one, source)})"
            for alias, one in columns.items()
        }
        table = local.materialize(select(casts, texts))
        local.discard(texts)
        return table


def _export_sql(dialect: Dialect, column: CopiedColumn) -> str:
    if column.type.is_float:
        return dialect.position(column.sql, column.type)  # some engines print a float with too few digits
    text = dialect.text(column.sql)
    return dialect.abridged_sql.format(text, MAX_VALUE_LENGTH + 1) if column.type.is_text else text


def _exact_type(local: Engine, texts: str, alias: str, column: CopiedColumn, source: Engine) -> str:
    """The first of DuckDB's types that holds each of the column's values as it is."""
    for candidate in _candidates(local, texts, alias, column.type):
        value = f"TRY_CAST({alias} AS {candidate})"
        changes = [f"{value} IS NULL"]
        # A date may parse as another, as 0044-03-15 BC does. And a class must be spelt as the source does.
        if column.type.is_moment or (column.is_label and column.type in SPELT_BY_ENGINE):
            ours, theirs = f"CAST({value} AS TEXT)", alias
            if column.type is ValueType.TIMESTAMP:
                theirs = rf"regexp_replace({alias}, '(\.\d*[1-9])0+$|\.0+$', '\1')"
            changes.append(f"{ours} <> {theirs}")
        if column.type.is_text and source.dialect.has_loose_numbers:
            changes.append(
                f"isfinite(TRY_CAST({alias} AS DOUBLE)) AND {local.dialect.number_in(alias)} IS NULL"
            )
        if not local.rows(
            f"SELECT 1 FROM {texts} WHERE {alias} NOT NULL AND ({' OR '.join(changes)}) LIMIT 1"
        ):
            return candidate
    raise _InexactError(f"{column.name} has values that only its own engine can hold")


def _candidates(local: Engine, texts: str, alias: str, value_type: ValueType) -> Sequence[str]:
    if value_type is ValueType.INTEGER:
        return ["BIGINT", "HUGEINT"]
    if value_type is not ValueType.DECIMAL:
        return [local.dialect.type_names[value_type]]
    whole, fraction = (f"COALESCE(max(len(split_part({alias}, '.', {part}))), 0)" for part in (1, 2))
    digits, scale = local.row(f"SELECT {whole} + {fraction}, {fraction} FROM {texts}")
    return [f"DECIMAL({max(digits, 1)}, {scale})"] if digits <= MOST_DIGITS else []
