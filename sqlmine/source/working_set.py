"""The working set: a source's rows, copied by one SELECT into an embedded DuckDB, where the search runs.

A row store is good at one scan and poor at hundreds. The source then also needs no temporary table.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

from sqlmine.engines import Dialect, Engine
from sqlmine.engines.dialect import select
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.limits import MAX_COPIED_CELLS, MAX_VALUE_LENGTH
from sqlmine.options import ConnectOptions
from sqlmine.values import ValueType

MOST_DIGITS = 38
"""Of DuckDB's widest decimal."""


@dataclass(frozen=True)
class Copied:
    """A column to copy."""

    name: str
    type: ValueType
    sql: str
    """Over the source's rows."""


class NotCopiedError(Exception):
    """The rows must be searched in place. The text says why."""


class WorkingSet:
    """As a context, one view of the source's engine, and the life of the copy."""

    def __init__(self, source: Engine, memory_limit: str | None = None) -> None:
        self._source, self._options = source, ConnectOptions(memory_limit=memory_limit)
        self._reading, self._searching = ExitStack(), ExitStack()

    def __enter__(self) -> Self:
        self._reading.enter_context(self._source.workspace())
        return self

    def __exit__(self, *raised: Any) -> None:
        with self._searching:
            self._reading.__exit__(*raised)

    def copy(self, relation: str, columns: Mapping[str, Copied]) -> tuple[Engine, str]:
        """The engine and the table that hold these columns, by alias. The source is then let go."""
        source, most = self._source, MAX_COPIED_CELLS // len(columns)
        if (
            source.row(f"SELECT COUNT(*) FROM (SELECT 1 AS one FROM {relation} LIMIT {most + 1}) AS few")[0]
            > most
        ):
            raise NotCopiedError(f"it has over {most:,} rows")
        source.observer.progress("Reading the rows")
        local = EmbeddedDuckDB("the working set", source.observer, self._options)
        self._searching.callback(local.close)
        path, items = (
            local.scratch / "rows.csv",
            {alias: _sent(source.dialect, one) for alias, one in columns.items()},
        )
        source.export(select(items, relation), path)
        texts = local.import_texts(path, list(columns))
        path.unlink()
        types = {alias: _exact_type(local, texts, alias, one) for alias, one in columns.items()}
        table = local.materialize(
            select({alias: f"CAST({alias} AS {types[alias]})" for alias in columns}, texts)
        )
        local.discard(texts)
        # A transaction that stayed open through the search would hold up vacuum, or a standby's replay.
        self._reading.close()
        return local, table


def _sent(dialect: Dialect, column: Copied) -> str:
    if column.type.is_float:
        return dialect.position(column.sql, column.type)  # some engines print a float with too few digits
    # Nothing is learned from longer text, so its start is enough to tell that.
    text = dialect.text(column.sql)
    return f"SUBSTR({text}, 1, {MAX_VALUE_LENGTH + 1})" if column.type.is_text else text


def _exact_type(local: Engine, texts: str, alias: str, column: Copied) -> str:
    """The first of DuckDB's types that holds each of the column's values as it is."""
    for candidate in _candidates(local, texts, alias, column.type):
        lost = f"{alias} IS NOT NULL AND TRY_CAST({alias} AS {candidate}) IS NULL"
        if not local.rows(f"SELECT 1 FROM {texts} WHERE {lost} LIMIT 1"):
            return candidate
    raise NotCopiedError(f"{column.name} has values that only its own engine can hold")


def _candidates(local: Engine, texts: str, alias: str, value_type: ValueType) -> Sequence[str]:
    if value_type is ValueType.INTEGER:
        return ["BIGINT", "HUGEINT"]
    if value_type is not ValueType.DECIMAL:
        return [local.dialect.type_names[value_type]]
    whole, fraction = (f"COALESCE(max(len(split_part({alias}, '.', {part}))), 0)" for part in (1, 2))
    digits, scale = local.row(f"SELECT {whole} + {fraction}, {fraction} FROM {texts}")
    return [f"DECIMAL({max(digits, 1)}, {scale})"] if digits <= MOST_DIGITS else []
