"""One consistent view of a source's labelled rows, under names that cannot collide."""

from dataclasses import dataclass

from sqlmine.engines import Engine
from sqlmine.errors import SqlmineError
from sqlmine.table.source import Expression, Source
from sqlmine.values import ValueType


@dataclass(frozen=True)
class Field:
    """A column of the snapshot."""

    name: str
    type: ValueType
    sql: str


@dataclass(frozen=True)
class Snapshot:
    source: Source
    relation: str
    """Stands in a FROM clause."""
    fields: dict[str, Field]
    """The source's comparable columns, by name."""
    target: Field | None
    rows: int
    skipped_rows: int

    @property
    def engine(self) -> Engine:
        return self.source.engine


def take_snapshot(source: Source, target: Expression | None) -> Snapshot:
    """Call inside the engine's workspace. Rows without a target are left out and counted."""
    engine, dialect = source.engine, source.engine.dialect
    comparable = [column for column in source.columns if column.type is not ValueType.OPAQUE]
    fields = {column.name: Field(column.name, column.type, f"c{at}") for at, column in enumerate(comparable)}
    items = [f"{dialect.value(dialect.quote(one.name), one.type)} AS {one.sql}" for one in fields.values()]
    label = Field(target.name, target.type, "label") if target else None
    if target and target.type is ValueType.OPAQUE:
        raise SqlmineError(f"The values of {target.name} cannot be compared, so it cannot be the target.")
    items.append(f"{dialect.value(target.sql, target.type) if target else 1} AS label")

    query = f"SELECT {', '.join(items)} FROM ({source.sql}) AS source"
    if not (engine.reads_snapshots and source.is_stored and (target is None or target.is_column)):
        query = f"SELECT * FROM {engine.materialize(query)}"
    total, labelled = engine.row(f"SELECT COUNT(*), COUNT(label) FROM ({query}) AS everything")
    if total == 0:
        raise SqlmineError(f"The {'table ' if source.table else ''}{source.name} has no rows.")
    if target and labelled == 0:
        raise SqlmineError(f"The target {target.name} is NULL in every row, so there is nothing to learn.")
    if labelled < total:
        query = f"SELECT * FROM ({query}) AS everything WHERE label IS NOT NULL"
    return Snapshot(source, f"({query}) AS snapshot", fields, label, labelled, total - labelled)
