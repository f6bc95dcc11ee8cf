"""One consistent view of a source's labelled rows, under names that cannot collide."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from sqlmine.base.errors import RowsChangedError, SqlmineError
from sqlmine.base.limits import MAX_CLASSES
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType, spell
from sqlmine.engines import Reader, Workspace
from sqlmine.engines.dialect import select
from sqlmine.engines.steps import Steps
from sqlmine.engines.transactions import SnapshotReads
from sqlmine.source.derived import Computed
from sqlmine.source.tables import Expression, Source

LABEL = "label"
LONGEST_IDENTIFIER = 100


@dataclass(frozen=True)
class Field:
    """A column of the snapshot."""

    name: str
    type: ValueType
    sql: str


@dataclass
class Census:
    """What the scans have found of rows that stay at their source."""

    tolerance: float
    """By what share a later scan's total may differ, since the rows cannot be held still."""
    missing: Mapping[str, int] = dataclasses.field(default_factory=dict)
    """By column, the rows with a target and without a value."""
    target_rows: Mapping[str, int] | None = None
    later_totals: list[int] = dataclasses.field(default_factory=list)
    """The rows that each later scan counted."""


@dataclass(frozen=True)
class Snapshot:
    """One state of a source's rows, with the engine that holds them and the SQL that reads each field."""

    source: Source
    engine: Reader
    """Holds `origin`: the source's own, or that of the working set."""
    fields: dict[str, Field]
    """The source's comparable columns, by name."""
    target: Field | None
    origin: str
    """The rows, to follow FROM."""
    expressions: dict[str, str]
    """How each field is read from `origin`."""
    columns: dict[str, str]
    """By name, the columns of `origin` as they stand, which a condition can test."""
    rows: int = 0
    skipped_rows: int = 0
    population: "Snapshot | None" = None
    """If these rows are a sample, all the rows."""
    draw_weight: Field | None = None
    """If the sample has more than their share of rare classes or far rows, each row's weight."""
    favours_far_rows: bool = False
    """Whether it has more than their share of the rows whose amount is far from the mean."""
    withheld: frozenset[str] = frozenset()
    """The columns whose values stayed at the source when these rows were copied: see `withholding.py`."""
    census: Census | None = None

    @classmethod
    def of(cls, source: Source, target: Expression | None, excluded: Collection[str] = ()) -> Self:
        """The source where it stands, not yet counted. Its rows may still change from query to query.

        The text columns in `excluded` serve only to group rows, so their long values are not read.
        """
        dialect = source.engine.dialect
        if target and target.type is ValueType.OPAQUE:
            raise SqlmineError(f"The values of {target.name} cannot be compared, so it cannot be the target.")
        comparable = [column for column in source.columns if column.type is not ValueType.OPAQUE]
        fields = {
            column.name: Field(column.name, column.type, f"c{place}")
            for place, column in enumerate(comparable)
        }
        expressions = {}
        for field in fields.values():
            sql = dialect.quote(field.name)
            if field.name in excluded and field.type.is_text:
                length = dialect.length_sql.format(dialect.text(sql))
                sql = f"CASE WHEN {length} <= {LONGEST_IDENTIFIER} THEN {sql} END"
            expressions[field.sql] = dialect.value(sql, field.type)
        expressions[LABEL] = dialect.value(target.sql, target.type) if target else "1"
        label = Field(target.name, target.type, LABEL) if target else None
        columns = {name: dialect.quote(name) for name in fields}
        return cls(source, source.engine, fields, label, source.relation, expressions, columns)

    @property
    def workspace(self) -> Workspace:
        """The engine that holds the rows, to make work tables in. It is an error if it can only be read."""
        if not isinstance(self.engine, Workspace):
            raise SqlmineError(
                Message(
                    "{engine} can only be read, and a search in place needs temporary tables."
                    " Leave out {option.in_place}.",
                    engine=self.engine.name,
                )
            )
        return self.engine

    @property
    def stored_fields(self) -> list[Field]:
        """The fields that a copy of the rows needs."""
        label = self.target or Field("", ValueType.INTEGER, LABEL)
        return [*self.fields.values(), label, *filter(None, [self.draw_weight])]

    @property
    def expansion(self) -> float:
        """How many of the source's rows there are for each of these."""
        return self.population.rows / self.rows if self.population else 1.0

    @property
    def all_rows(self) -> "Snapshot":
        """The population if these rows are a sample, and otherwise these rows."""
        return self.population or self

    @cached_property
    def target_rows(self) -> dict[str, int]:
        """By its text, the rows of each of the target's values, up to one value past the limit."""
        if (target := self.target) is None:
            return {}
        if self.census and self.census.target_rows is not None:
            return dict(self.census.target_rows)
        dialect = self.engine.dialect
        position = dialect.position(LABEL, target.type) if target.type.is_float else "0"
        steps = Steps()
        classes = steps.add(
            "classes",
            f"SELECT {LABEL}, COUNT(*) AS n",
            f"FROM {self.over(target)}",
            f"GROUP BY {LABEL}",
            f"LIMIT {MAX_CLASSES + 1}",
        )
        counts = self.engine.rows(
            steps.query(f"SELECT {dialect.spelt(LABEL, target.type)}, {position}, n FROM {classes}")
        )
        return {spell(target.type, text, point): rows for text, point, rows in counts}

    @property
    def class_rows(self) -> dict[str, int]:
        """The same rows as `target_rows`, by each value's literal."""
        if (target := self.target) is None:
            return {}
        literal = self.engine.dialect.literal
        return {literal(text, target.type): rows for text, rows in self.target_rows.items()}

    @property
    def typed_columns(self) -> dict[str, tuple[str, ValueType]]:
        """The SQL and type of each column, over `origin`."""
        return {name: (self.columns[name], field.type) for name, field in self.fields.items()}

    @property
    def identity(self) -> list[tuple[str, ValueType]]:
        """The SQL and type of what a sample hashes: the primary key, or else the copied columns.

        Not the target, or rows that are equal by chance would seem to share their class.
        """
        key = self.source.keys.primary
        has_key = key and set(key) <= self.fields.keys()
        unread = {*self.withheld, *([self.target.name] if self.target else ())}
        names = key if has_key else [name for name in self.fields if name not in unread]
        return [(self.columns[name], self.fields[name].type) for name in names] or [("0", ValueType.INTEGER)]

    def number_sql(self, field: Field) -> str:
        """The SQL of a field's value as a double, over `origin`."""
        return self.engine.dialect.position(self.expressions[field.sql], field.type)

    def require_unchanged(self, counted: float) -> None:
        """Raise unless a later scan, which `counted` so many rows, found as many as the snapshot has."""
        if self.census:
            self.census.later_totals.append(round(counted))
        if abs(counted - self.rows) > (self.census.tolerance * self.rows if self.census else 0):
            raise RowsChangedError(
                Message(
                    "The rows changed while they were read, from {first:,} to {later:,.0f}, and nothing was"
                    " stored. Give a SELECT of rows that no longer change, or add {option.exact} to copy"
                    " them all once.",
                    first=self.rows,
                    later=counted,
                )
            )

    @property
    def row_noun(self) -> str:
        """What a message calls one of these rows."""
        return "sampled row" if self.expansion > 1 else "row"

    def held_in(self, engine: Reader, table: str) -> Self:
        """The same fields, as the columns of a table."""
        aliases = {alias: alias for alias in self.expressions}
        columns = {field.name: field.sql for field in self.fields.values()}
        return replace(self, engine=engine, origin=table, expressions=aliases, columns=columns)

    def materialized(self) -> Self:
        """Copy the rows into a work table of their engine, so that they no longer change."""
        return self.held_in(self.engine, self.workspace.materialize(select(self.expressions, self.origin)))

    def counted(self) -> Self:
        """Count the rows with a target, and those without one, which are left out from then on."""
        total, labelled = self.engine.row(
            f"SELECT COUNT(*), COUNT({self.expressions[LABEL]}) FROM {self.origin}"
        )
        return self.sized(labelled, total - labelled)

    def sized(self, labelled: int, unlabelled: int) -> Self:
        """The snapshot with these counts of the rows with and without a target. Raise if none has one."""
        if labelled + unlabelled == 0:
            name = self.source.name
            raise SqlmineError(f"The {'query' if name == 'query' else f'table {name}'} has no rows.")
        if self.target and labelled == 0:
            problem = f"The target {self.target.name} is NULL in every row, so there is nothing to learn."
            raise SqlmineError(Message.joined(" ", [problem, *self.source.remarks.notes]))
        return replace(self, rows=labelled, skipped_rows=unlabelled, census=None)

    def adding(self, expressions: Mapping[Field, str]) -> Self:
        """The same rows with further fields, each computed from `origin`."""
        return replace(
            self, expressions=self.expressions | {field.sql: sql for field, sql in expressions.items()}
        )

    def spelling(self, names: Collection[str]) -> Self:
        """The same rows, with the text of these columns in place of their values."""
        spelt = {
            Field(name, ValueType.TEXT, field.sql): self.engine.dialect.spelt(self.columns[name], field.type)
            for name, field in self.fields.items()
            if name in names
        }
        return replace(self.adding(spelt), fields=self.fields | {field.name: field for field in spelt})

    def deriving(self, source: Source, added: Iterable[Computed]) -> Self:
        """The same rows, and any population, with further columns. `source` is their source with those."""
        added = list(added)
        dialect = self.engine.dialect
        fields, expressions, columns = dict(self.fields), dict(self.expressions), dict(self.columns)
        for computed in added:
            field = Field(computed.name, source.column(computed.name).type, f"c{len(fields)}")
            fields[field.name] = field
            columns[field.name] = f"({computed.sql(dialect, self.columns)})"
            expressions[field.sql] = dialect.value(columns[field.name], field.type)
        population = self.population and self.population.deriving(source, added)
        return replace(
            self,
            source=source,
            fields=fields,
            expressions=expressions,
            columns=columns,
            population=population,
        )

    def over(self, *fields: Field) -> str:
        """The rows with these fields, for a FROM clause. Naming no others keeps wide tables quick to plan."""
        return self._selecting(field.sql for field in fields)

    @property
    def whole(self) -> str:
        """The rows with all their fields, for a FROM clause."""
        return self._selecting(self.expressions)

    def _selecting(self, aliases: Iterable[str]) -> str:
        items = [f"{self.expressions[alias]} AS {alias}" for alias in dict.fromkeys(aliases)]
        labelled = f" WHERE {self.expressions[LABEL]} IS NOT NULL" if self.skipped_rows else ""
        return f"(SELECT {', '.join(items or ['1 AS one'])} FROM {self.origin}{labelled}) AS taken"


def take_snapshot(source: Source, target: Expression | None, excluded: Collection[str] = ()) -> Snapshot:
    """Fix and count all the rows, in the source's engine. Call it inside that engine's workspace."""
    rows = Snapshot.of(source, target, excluded)
    is_plain = source.table and not source.table.is_view and (target is None or target.is_column)
    # A query or an expression may give other rows each time that it runs.
    is_steady = is_plain and isinstance(source.engine, SnapshotReads)
    return (rows if is_steady else rows.materialized()).counted()
