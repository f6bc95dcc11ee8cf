"""One consistent view of a source's labelled rows, under names that cannot collide."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from sqlmine.engines import Engine
from sqlmine.engines.dialect import select
from sqlmine.errors import SqlmineError
from sqlmine.source.tables import Expression, Source
from sqlmine.source.working_set import CopiedColumn, WorkingSet
from sqlmine.values import ValueType

LABEL = "label"


@dataclass(frozen=True)
class Field:
    """A column of the snapshot."""

    name: str
    type: ValueType
    sql: str


@dataclass(frozen=True)
class Snapshot:
    source: Source
    engine: Engine
    """Holds `origin`: the source's own, or that of the working set."""
    fields: dict[str, Field]
    """The source's comparable columns, by name."""
    target: Field | None
    origin: str
    """The table that holds the rows."""
    expressions: dict[str, str]
    """How each field is read from `origin`."""
    rows: int
    skipped_rows: int
    notes: tuple[str, ...] = ()

    def adding(self, expressions: Mapping[Field, str]) -> "Snapshot":
        """With further fields, each computed from `origin`."""
        return replace(
            self, expressions=self.expressions | {one.sql: sql for one, sql in expressions.items()}
        )

    def over(self, *fields: Field) -> str:
        """The rows with these fields, for a FROM clause. Naming no others keeps wide tables quick to plan."""
        return self._selecting(field.sql for field in fields)

    @property
    def whole(self) -> str:
        return self._selecting(self.expressions)

    def _selecting(self, aliases: Iterable[str]) -> str:
        items = [f"{self.expressions[alias]} AS {alias}" for alias in dict.fromkeys(aliases)]
        labelled = f" WHERE {self.expressions[LABEL]} IS NOT NULL" if self.skipped_rows else ""
        return f"(SELECT {', '.join(items or ['1 AS one'])} FROM {self.origin}{labelled}) AS snapshot"


def take_snapshot(
    source: Source, target: Expression | None, working_set: WorkingSet | None = None
) -> Snapshot:
    """Call inside the engine's workspace. Rows without a target are left out and counted.

    With a `working_set` the rows are copied into that, where this pays and can be done.
    """
    engine, dialect = source.engine, source.engine.dialect
    if target and target.type is ValueType.OPAQUE:
        raise SqlmineError(f"The values of {target.name} cannot be compared, so it cannot be the target.")
    comparable = [column for column in source.columns if column.type is not ValueType.OPAQUE]
    fields = {column.name: Field(column.name, column.type, f"c{at}") for at, column in enumerate(comparable)}
    label = Field(target.name, target.type, LABEL) if target else Field("", ValueType.INTEGER, LABEL)
    expressions = {one.sql: dialect.value(dialect.quote(one.name), one.type) for one in fields.values()}
    expressions[LABEL] = dialect.value(target.sql, target.type) if target else "1"

    relation, origin = f"({source.sql}) AS source", ""
    if working_set and engine.is_row_store:
        columns = {
            one.sql: CopiedColumn(one.name, one.type, expressions[one.sql], one is label)
            for one in (*fields.values(), label)
        }
        engine, origin = working_set.copy(relation, columns) or (engine, "")
    steady = engine.reads_snapshots and (target is None or target.is_column)
    if not origin and steady and source.table and not source.table.is_view:
        origin = dialect.quote(*source.table.path)
    else:
        # A query or an expression may give other rows each time that it runs.
        origin = origin or engine.materialize(select(expressions, relation))
        expressions = {alias: alias for alias in expressions}

    total, labelled = engine.row(f"SELECT COUNT(*), COUNT({expressions[LABEL]}) FROM {origin}")
    if total == 0:
        raise SqlmineError(
            f"The {'query' if source.name == 'query' else f'table {source.name}'} has no rows."
        )
    if target and labelled == 0:
        raise SqlmineError(f"The target {target.name} is NULL in every row, so there is nothing to learn.")
    skipped, notes = total - labelled, tuple(working_set.notes if working_set else ())
    return Snapshot(
        source, engine, fields, label if target else None, origin, expressions, labelled, skipped, notes
    )
