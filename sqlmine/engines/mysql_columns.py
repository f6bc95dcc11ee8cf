"""Widening the columns of a MariaDB or MySQL table, which has the narrow types of the query that made it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from sqlmine.base.errors import DatabaseError
from sqlmine.engines.engine import Engine

HIDDEN_COLUMN = "sqlmine_row"
"""The key that sqlmine's tables get where the server requires one."""


@dataclass(frozen=True)
class Declaration:
    """A column as `SHOW COLUMNS` gives it."""

    type: str
    collation: str | None
    is_nullable: bool
    is_primary: bool

    @property
    def character_set(self) -> str | None:
        """The character set that the collation belongs to, or None if the column is not text."""
        return self.collation and self.collation.partition("_")[0]

    @property
    def sql(self) -> str:
        """The declaration as it follows the column's name in ALTER TABLE."""
        collation = f" COLLATE {self.collation}" if self.collation else ""
        return f"{self.type}{collation} {'NULL' if self.is_nullable else 'NOT NULL'}"


def widen_columns(engine: Engine, table: str, query: str, filled: Collection[str]) -> None:
    """Let the table hold a query's NULLs, and its values in the `filled` columns. This commits."""
    held = {name.casefold(): declared for name, declared in _declarations(engine, table).items()}
    try:
        needed = _declarations_of_query(engine, query)
    except DatabaseError:
        return  # without the right to make a temporary table; a value that does not fit is then an error
    changes = []
    for name, incoming in needed.items():
        column = engine.dialect.quote(name)
        declared = held[name.casefold()]
        is_same_type = incoming.type == declared.type and incoming.character_set == declared.character_set
        wider = declared
        if name in filled and not is_same_type:
            wider = _holding_both(engine, column, {table: declared, f"({query}) AS tonight": incoming})
        is_nullable = declared.is_nullable or (incoming.is_nullable and not declared.is_primary)
        wider = replace(wider, is_nullable=is_nullable, is_primary=declared.is_primary)
        if wider != declared:
            changes.append(f"MODIFY {column} {wider.sql}")
    if changes:
        engine.execute(f"ALTER TABLE {table} {', '.join(changes)}")


def _holding_both(engine: Engine, column: str, relations: Mapping[str, Declaration]) -> Declaration:
    """The type that the server gives a union of the column in two relations, in the first one's collation."""
    selects = (
        f"SELECT {engine.dialect.text(column) if declared.collation else column} AS c FROM {relation}"
        for relation, declared in relations.items()
    )
    [union] = _declarations_of_query(engine, " UNION ALL ".join(selects)).values()
    first = next(iter(relations.values()))
    return replace(union, collation=first.collation) if first.character_set == union.character_set else union


def _declarations_of_query(engine: Engine, query: str) -> dict[str, Declaration]:
    """The columns that a table would get if it were made from the query."""
    empty = engine.materialize(f"SELECT * FROM ({query}) AS described LIMIT 0")
    try:
        return {
            name: declared for name, declared in _declarations(engine, empty).items() if name != HIDDEN_COLUMN
        }
    finally:
        engine.discard(empty)


def _declarations(engine: Engine, table: str) -> dict[str, Declaration]:
    shown = engine.rows(f"SHOW FULL COLUMNS FROM {table}")
    return {
        name: Declaration(declared_type, collation, nullable == "YES", key == "PRI")
        for name, declared_type, collation, nullable, key, *_ in shown
    }
