"""A foreign key between two sources, what SQL can tell about it, and the join by it that a model keeps."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Self

from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.messages import Message
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect
from sqlmine.engines.catalog import Column, TableEntry
from sqlmine.engines.steps import Steps
from sqlmine.source.recipe import Fragment, RowsSql
from sqlmine.source.tables import OWN_PREFIX, Source, Tables

SPELT_ALIKE = {ValueType.INTEGER, ValueType.TEXT, ValueType.LABEL}
"""The types whose values every engine turns into the same text."""
LOOKUP = f"{OWN_PREFIX}lookup"


class KnownBy(StrEnum):
    """How a key is known: the database declares it, sqlmine found it, or the user stated it."""

    DECLARED = "declared"
    FOUND = "found"
    STATED = "stated"


class UnusableKeyError(SqlmineError):
    """Joining by this key would fail, or would multiply rows."""


class PredictionsError(UnusableKeyError):
    """The key leads to a model's predictions, which would give the outcome away."""


@dataclass(frozen=True)
class KeyPair:
    """A column of a key, and the parent's column that it equals."""

    column: str
    parent_column: str
    compared_as: ValueType | None = None
    """What both are taken for, if they are not compared as they are: text, a label or a double."""

    @classmethod
    def of(cls, column: Column, parent_column: Column, known: KnownBy) -> Self | None:
        """Pair two columns and choose how they are compared. None if they cannot be."""
        types = {column.type, parent_column.type}
        alike = len(types) == 1 and column.declared_type == parent_column.declared_type
        if alike and (known is KnownBy.DECLARED or column.type is ValueType.OPAQUE):
            # A declared key matches by the engine's own collation, and so by its index.
            return cls(column.name, parent_column.name)
        if ValueType.OPAQUE in types:
            return None
        if types <= SPELT_ALIKE and types != {ValueType.INTEGER}:
            exactly = ValueType.TEXT if types == {ValueType.TEXT} else ValueType.LABEL
            return cls(column.name, parent_column.name, exactly)
        if not column.type.compares_with(parent_column.type):
            return None
        # Engines would round to a float unasked, and the check of uniqueness must see that.
        rounded = len(types) > 1 and any(value_type.is_float for value_type in types)
        return cls(column.name, parent_column.name, ValueType.DOUBLE if rounded else None)

    def operand(self, dialect: Dialect, sql: str) -> str:
        """The SQL of either side of the pair, in the form in which the two are compared."""
        if self.compared_as is ValueType.DOUBLE:
            return dialect.cast(sql, self.compared_as)
        return dialect.comparable(sql, self.compared_as) if self.compared_as else sql

    def needs_lookup(self, dialect: Dialect) -> bool:
        """Whether the engine needs a further key to match this pair quickly: see `Dialect.lookup_sql`."""
        return bool(dialect.lookup_sql and self.compared_as and self.compared_as.is_text)

    def lookup(self, dialect: Dialect, sql: str) -> str:
        """The SQL of that further key which the engine can index, for either side of the pair."""
        return dialect.lookup_sql.format(self.operand(dialect, sql))

    def equality(self, dialect: Dialect, sql: str, parent_alias: str) -> str:
        """The condition that the child's `sql` equals the column of the parent with this alias."""
        # The parent comes first, because SQLite compares by the collation of the left side.
        parent_sql = f"{parent_alias}.{dialect.quote(self.parent_column)}"
        return f"{self.operand(dialect, parent_sql)} = {self.operand(dialect, sql)}"


def parent_on(dialect: Dialect, parent: str, alias: str, keys: Sequence[tuple[KeyPair, str]]) -> str:
    """What follows JOIN: the relation `parent`, and its condition. Each pair comes with the child's SQL."""
    on = [pair.equality(dialect, sql, alias) for pair, sql in keys]
    lookups = [(pair, sql) for pair, sql in keys if pair.needs_lookup(dialect)]
    if lookups:
        pair, sql = lookups[0]
        parent_lookup = pair.lookup(dialect, f"parent.{dialect.quote(pair.parent_column)}")
        # The limit makes the engine keep these rows in a table, which it then indexes.
        parent = f"(SELECT parent.*, {parent_lookup} AS {LOOKUP} FROM {parent} AS parent LIMIT {2**63 - 1})"
        on.insert(0, f"{alias}.{LOOKUP} = {pair.lookup(dialect, sql)}")
    return f"{parent} AS {alias} ON {' AND '.join(on)}"


@dataclass(frozen=True)
class Overlap:
    """How the child's rows that have a key meet the parent."""

    rows: int
    keys: int
    matched_rows: int

    @property
    def share(self) -> float:
        """The share of the child's rows with a key that find a parent."""
        return self.matched_rows / self.rows if self.rows else 0.0


@dataclass(frozen=True)
class Link:
    """A key by which each row of `child` meets at most one row of `parent`."""

    child: Source
    parent: Source
    pairs: tuple[KeyPair, ...]
    known: KnownBy
    is_reversed: bool = False
    """Whether the key is really the parent's, which has one row for each of the child's."""

    @classmethod
    def checked(
        cls, child: Source, columns: Sequence[str], parent: Source, key: Sequence[str], known: KnownBy
    ) -> Self:
        """Link the child's `columns` to the parent's `key`.

        Raise `UnusableKeyError` if they cannot be compared, or if the join would multiply rows.
        """
        link = cls.paired(child, columns, parent, key, known)
        if not link._is_enforced() and has_repeats(parent, link.pairs):
            raise UnusableKeyError(
                f"{parent.name} has several rows with the same {', '.join(link.parent_columns)}, "
                "so joining it would multiply rows."
            )
        return link

    @classmethod
    def paired(
        cls, child: Source, columns: Sequence[str], parent: Source, key: Sequence[str], known: KnownBy
    ) -> Self:
        """Like `checked`, for a key that is known to be unique, or is meant to multiply rows."""
        pairs = []
        for column, parent_column in zip(map(child.column, columns), map(parent.column, key), strict=True):
            pair = KeyPair.of(column, parent_column, known)
            if pair is None:
                raise UnusableKeyError(
                    f"{column.name} is {column.declared_type} in {child.name}, which cannot be compared with "
                    f"the {parent_column.declared_type} of {parent.name}.{parent_column.name}."
                )
            pairs.append(pair)
        return cls(child, parent, tuple(pairs), known)

    @property
    def columns(self) -> tuple[str, ...]:
        """The child's columns of the key."""
        return tuple(pair.column for pair in self.pairs)

    @property
    def parent_columns(self) -> tuple[str, ...]:
        """The parent's columns of the key."""
        return tuple(pair.parent_column for pair in self.pairs)

    @property
    def parent_table(self) -> TableEntry:
        """The parent's table. A link whose parent is a query has none to ask for."""
        assert self.parent.table is not None
        return self.parent.table

    @property
    def is_self_reference(self) -> bool:
        """Whether the key leads from a table to itself, as from an employee to a manager."""
        return self.parent.table == self.child.table

    @cached_property
    def overlap(self) -> Overlap:
        """The counts of the child's rows with a key, their different keys, and those that find a parent."""
        quote = self._dialect.quote
        keys = ", ".join(f"child.{quote(name)}" for name in self.columns)
        steps = Steps()
        by_key = steps.add(
            "by_key",
            f"SELECT COUNT(*) AS n, COUNT(parent.{quote(self.parent_columns[0])}) AS met",
            f"FROM {self.joined('LEFT JOIN')}",
            f"WHERE {_present(self._dialect, 'child', self.columns)} GROUP BY {keys}",
        )
        rows, distinct, matched = self.child.engine.row(
            steps.query(f"SELECT SUM(n), COUNT(*), SUM(met) FROM {by_key}")
        )
        return Overlap(int(rows or 0), distinct, int(matched or 0))

    def held_columns(self) -> list[str]:
        """The parent's columns that the child has too, with the same name and in every row the same value."""
        dialect = self._dialect
        child_columns = {column.name: column for column in self.child.columns}
        pairs = (
            KeyPair.of(child_columns[column.name], column, KnownBy.FOUND)
            for column in self.parent.columns
            if column.name in child_columns and column.name not in self.parent_columns
            if column.type is not ValueType.OPAQUE
        )
        shared = [pair for pair in pairs if pair]
        if not shared:
            return []
        counts = []
        for pair in shared:
            child, parent = (f"{side}.{dialect.quote(pair.column)}" for side in ("child", "parent"))
            same = f"{pair.equality(dialect, child, 'parent')} OR ({child} IS NULL AND {parent} IS NULL)"
            counts.append(f"COUNT(CASE WHEN {same} THEN 1 END)")
        rows, *agreeing = self.child.engine.row(f"SELECT COUNT(*), {', '.join(counts)} FROM {self.joined()}")
        return [pair.column for pair, count in zip(shared, agreeing, strict=True) if count == rows > 0]

    @property
    def _dialect(self) -> Dialect:
        return self.child.engine.dialect

    def _is_enforced(self) -> bool:
        is_primary = set(self.parent.keys.primary) == set(self.parent_columns)
        return is_primary and all(pair.compared_as is not ValueType.DOUBLE for pair in self.pairs)

    def joined(self, join: str = "JOIN") -> str:
        """The rows of `child` and `parent`, to follow FROM."""
        keys = [(pair, f"child.{self._dialect.quote(pair.column)}") for pair in self.pairs]
        parent = parent_on(self._dialect, f"({self.parent.sql})", "parent", keys)
        return f"({self.child.sql}) AS child {join} {parent}"


def has_repeats(parent: Source, pairs: Sequence[KeyPair]) -> bool:
    """Whether several of the parent's rows have the same values in its columns of the pairs."""
    dialect = parent.engine.dialect
    keys = [pair.operand(dialect, f"parent.{dialect.quote(pair.parent_column)}") for pair in pairs]
    return bool(
        parent.engine.rows(
            f"SELECT 1 FROM ({parent.sql}) AS parent"
            f" WHERE {_present(dialect, 'parent', (pair.parent_column for pair in pairs))}"
            f" GROUP BY {', '.join(keys)} HAVING COUNT(*) > 1 LIMIT 1"
        )
    )


def _present(dialect: Dialect, alias: str, columns: Iterable[str]) -> str:
    return " AND ".join(f"{alias}.{dialect.quote(name)} IS NOT NULL" for name in columns)


def refuse_predictions(child: Source, parent: Source) -> None:
    """Raise if the parent holds a model's predictions. It is for keys that the user did not state."""
    if parent.table != child.table and parent.holds_predictions:
        raise PredictionsError(
            Message("it holds a model's predictions. To learn from them, state the key with {option.key}.")
        )


def not_joined(child: Source, columns: Sequence[str], parent_name: str, reason: str) -> str:
    """The note for a key that is not followed."""
    return f"{child.name}.{','.join(columns)} is not joined to {parent_name}: {reason}"


@dataclass(frozen=True)
class Join:
    """An `Addition` of a parent's columns. A row without a parent gets NULLs."""

    name: str
    """The parent's alias, which prefixes the names of its columns."""
    parent: tuple[str, ...]
    pairs: tuple[KeyPair, ...]
    known: KnownBy
    columns: Mapping[str, str]
    """For each added column, its name in the parent."""
    matched: float = 0.0
    """The share of the source's rows that have a parent."""
    fans_out: bool = False
    """Whether it joins a link table, and so repeats a row for each link. Only measured rows are joined so."""

    @property
    def parent_name(self) -> str:
        """The parent's table as a user would write it."""
        return ".".join(self.parent)

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(pair.column for pair in self.pairs)

    @property
    def parent_columns(self) -> tuple[str, ...]:
        """The parent's columns of the key."""
        return tuple(pair.parent_column for pair in self.pairs)

    @property
    def adds(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def keeping(self, names: Collection[str]) -> Self:
        return replace(self, columns={name: self.columns[name] for name in names})

    def fitted(self, source: Source) -> tuple[Self, list[Column]]:
        tables = Tables(source.engine)
        table = tables.named(self.parent_name)
        if table is None:
            raise SqlmineError(
                f"{source.engine.name} has no table {self.parent_name}, which the model joins. "
                f"Add it, or give {source.name} the columns {', '.join(self.adds)}."
            )
        parent = tables.open(table)
        self._require(source, self.reads)
        self._require(parent, [*self.parent_columns, *self.columns.values()])
        linking = Link.paired if self.fans_out else Link.checked
        link = linking(source, self.reads, parent, self.parent_columns, self.known)
        taken = {name: parent.column(original) for name, original in self.columns.items()}
        originals = {name: column.name for name, column in taken.items()}
        return (
            replace(self, parent=table.path, pairs=link.pairs, columns=originals),
            [replace(column, name=name) for name, column in taken.items()],
        )

    def fragment(self, dialect: Dialect, scope: Mapping[str, str], alias: str, rows: RowsSql) -> Fragment:
        keys = [(pair, scope[pair.column]) for pair in self.pairs]
        return Fragment(
            {name: f"{alias}.{dialect.quote(original)}" for name, original in self.columns.items()},
            f"LEFT JOIN {parent_on(dialect, dialect.quote(*self.parent), alias, keys)}",
        )

    def _require(self, source: Source, names: Collection[str]) -> None:
        for name in names:
            if match_name(name, source.names) is None:
                raise SqlmineError(
                    f"{source.name} has no column {name}, which the model needs for its join to "
                    f"{self.parent_name}."
                )
