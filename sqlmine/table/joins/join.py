"""One join, as a model remembers it: by names alone, in no engine's SQL."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

from sqlmine.engines import Dialect
from sqlmine.engines.catalog import Column
from sqlmine.errors import SqlmineError, match_name
from sqlmine.table.joins.links import Known, Link, Pair
from sqlmine.table.recipe import Fragment
from sqlmine.table.source import Source, Tables


@dataclass(frozen=True)
class Join:
    """An `Addition` of a parent's columns. A row without a parent gets NULLs."""

    name: str
    """The parent's role, which the names of its columns start with."""
    parent: tuple[str, ...]
    pairs: tuple[Pair, ...]
    known: Known
    columns: Mapping[str, str]
    """For each added column, its name in the parent."""
    matched: float = 0.0
    """The share of the source's rows that have a parent."""

    @property
    def parent_name(self) -> str:
        return ".".join(self.parent)

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(pair.column for pair in self.pairs)

    @property
    def parent_columns(self) -> tuple[str, ...]:
        return tuple(pair.parent_column for pair in self.pairs)

    @property
    def adds(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def keeping(self, names: Collection[str]) -> Self:
        return replace(self, columns={name: self.columns[name] for name in names})

    def fitted(self, source: Source) -> tuple[Self, list[Column]]:
        tables = Tables(source.engine)
        if (table := tables.named(self.parent_name)) is None:
            raise SqlmineError(
                f"{source.engine.name} has no table {self.parent_name}, which the model joins. "
                f"Add it, or give {source.name} the columns {', '.join(self.adds)}."
            )
        parent = tables.open(table)
        self._require(source, self.reads)
        self._require(parent, [*self.parent_columns, *self.columns.values()])
        link = Link.checked(source, self.reads, parent, self.parent_columns, self.known)
        taken = {name: parent.column(original) for name, original in self.columns.items()}
        originals = {name: column.name for name, column in taken.items()}
        return (
            replace(self, parent=table.path, pairs=link.pairs, columns=originals),
            [replace(column, name=name) for name, column in taken.items()],
        )

    def fragment(self, dialect: Dialect, scope: Mapping[str, str], alias: str, rows: str) -> Fragment:
        on = " AND ".join(pair.equality(dialect, scope[pair.column], alias) for pair in self.pairs)
        return Fragment(
            {name: f"{alias}.{dialect.quote(original)}" for name, original in self.columns.items()},
            f"LEFT JOIN {dialect.quote(*self.parent)} AS {alias} ON {on}",
        )

    def _require(self, source: Source, names: Collection[str]) -> None:
        for name in names:
            if match_name(name, source.names) is None:
                raise SqlmineError(
                    f"{source.name} has no column {name}, which the model needs for its join to "
                    f"{self.parent_name}."
                )
