"""Columns added to a table's own, in a form that can be stored and redone on other rows."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, Self

from sqlmine.base.errors import match_name
from sqlmine.engines import Dialect
from sqlmine.engines.catalog import Column
from sqlmine.source.tables import Source

RowsSql = Callable[[], str]
"""Writes a query of its own for the rows that an addition extends, with the columns that it reads."""


@dataclass(frozen=True)
class Fragment:
    """An addition's share of a SELECT."""

    items: Mapping[str, str]
    """The SQL of each added column."""
    clause: str = ""
    """What it appends to the FROM clause."""


class Addition(Protocol):
    """Columns made from those before them. It never adds or removes a row."""

    @property
    def reads(self) -> tuple[str, ...]:
        """The columns that it needs from the rows that it extends."""

    @property
    def adds(self) -> tuple[str, ...]:
        """The names of the columns that it adds."""

    def keeping(self, names: Collection[str]) -> Self:
        """The same addition, adding only these of its columns."""

    def fitted(self, source: Source) -> tuple[Self, list[Column]]:
        """Check it against other rows, and return it spelt for them, with the columns that it gives."""

    def fragment(self, dialect: Dialect, scope: Mapping[str, str], alias: str, rows: RowsSql) -> Fragment:
        """The SQL that adds its columns to some rows.

        `scope` has the SQL of the columns that it reads. `alias` is free for a table that it joins.
        """


@dataclass(frozen=True)
class Recipe:
    """The additions that extend a table, in order. Each may read the columns of those before it."""

    additions: tuple[Addition, ...] = ()

    @property
    def adds(self) -> list[str]:
        """The names of all the added columns, in order."""
        return [name for addition in self.additions for name in addition.adds]

    def leading_to(self, wanted: Iterable[str], present: Collection[str]) -> "Recipe":
        """The least of the recipe that gives the `wanted` columns to a table with those `present`."""
        needed = set(wanted)
        kept = []
        for addition in reversed(self.additions):
            names = [name for name in addition.adds if name in needed and not match_name(name, present)]
            if names:
                kept.append(addition.keeping(names))
                needed.update(addition.reads)
        return Recipe(tuple(reversed(kept)))

    def sql(self, dialect: Dialect, rows: str) -> str:
        """The query `rows` with the added columns. It is flat if it can be, since engines limit nesting."""
        if not self.additions:
            return rows
        joins, added, relation = 0, dict[str, str](), [f"FROM ({rows}) AS source"]
        for number, addition in enumerate(self.additions, 1):
            if joins == dialect.joins_per_select:
                joins, added, relation = 0, {}, [f"FROM ({_select(dialect, added, relation)}) AS source"]
            scope = {name: added.get(name, f"source.{dialect.quote(name)}") for name in addition.reads}
            earlier = Recipe(self.additions[: number - 1]).leading_to(addition.reads, ())
            fragment = addition.fragment(dialect, scope, f"j{number}", partial(earlier.sql, dialect, rows))
            added |= fragment.items
            if fragment.clause:
                joins += 1
                relation.append(fragment.clause)
        return _select(dialect, added, relation)

    def extend(self, source: Source, added: Iterable[Column]) -> Source:
        """`source` with the `added` columns of a recipe that is known to fit it."""
        if not self.additions:
            return source
        sql = self.sql(source.engine.dialect, source.sql)
        return replace(source, sql=sql, columns=[*source.columns, *added], table=None)

    def fitted(self, source: Source) -> tuple["Recipe", Source]:
        """Fit the recipe to other rows than it was made for. Return it, and those rows with its columns."""
        recipe = Recipe()
        added: list[Column] = []
        for addition in self.additions:
            fitted, columns = addition.fitted(recipe.extend(source, added))
            recipe = Recipe((*recipe.additions, fitted))
            added = added + columns
        return recipe, recipe.extend(source, added)


def _select(dialect: Dialect, added: Mapping[str, str], relation: Iterable[str]) -> str:
    items = ["source.*", *(f"{sql} AS {dialect.quote(name)}" for name, sql in added.items())]
    return "\n".join(["SELECT " + ",\n  ".join(items), *relation])
