"""Whether a source gives the same rows each time that it is scanned."""

import re
from collections.abc import Iterator

from sqlmine.engines import Reader
from sqlmine.engines.catalog import TableEntry
from sqlmine.engines.transactions import RepeatableReads
from sqlmine.source.derived import Computed
from sqlmine.source.derived.aggregates import aggregates_in
from sqlmine.source.extended import ExtendedSource

QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")
CHANCE = re.compile(
    r"""(?ix) \b (rand\w* | gen\w*(random|uuid)\w* | uuid(_generate\w*|_string|_short)?) \s*\(
    | \b (nextval | \w*shuffle) \s*\(
    | \b (tablesample | fetch \s+ (first|next) | (limit|top|sample(\s+\w+)?) \s*\(?\s* \d)"""
)
"""SQL that draws lots, or takes whichever rows come first."""


def is_surely_repeatable(extended: ExtendedSource) -> bool:
    """Whether each scan within `repeatable_read` surely gives the same rows."""
    engine = extended.source.engine
    if not has_snapshot_reads(extended) or any(
        table.is_view for table in _mentioned(engine, extended.source.sql)
    ):
        return False
    users_sql = _users_sql(extended)
    if not users_sql:
        return True
    from sqlmine.source.user_sql import is_deterministic  # sqlglot is slow to load

    return all(is_deterministic(text, engine.dialect) for text in users_sql)


def has_snapshot_reads(extended: ExtendedSource) -> bool:
    """Whether the engine can keep the source's tables as they are while others write to them."""
    engine = extended.source.engine
    tables = _mentioned(engine, extended.source.sql)
    return isinstance(engine, RepeatableReads) and all(table.is_versioned for table in tables)


def depends_on_chance(extended: ExtendedSource) -> bool:
    """Whether the user's SQL leaves rows or values to chance, or any view whose definition can be read."""
    engine = extended.source.engine
    texts = _users_sql(extended)
    unread, seen = [extended.source.sql], set[TableEntry]()
    while unread:
        views = {table for table in _mentioned(engine, unread.pop()) if table.is_view} - seen
        definitions = list(map(engine.view_definition, views))
        seen |= views
        unread += definitions
        texts += definitions
    return any(CHANCE.search(QUOTED.sub("", text)) for text in texts)


def measures_events(extended: ExtendedSource) -> bool:
    """Whether each scan would measure dated children anew, which takes far longer than reading a table."""
    children = aggregates_in(extended.recipe)
    return any(child.needs_cutoff or (child.cutoff and child.cutoff.column) for child in children)


def _mentioned(engine: Reader, sql: str) -> Iterator[TableEntry]:
    return (table for table in engine.tables() if engine.dialect.mentions(sql, table.path[-1]))


def _users_sql(extended: ExtendedSource) -> list[str]:
    """All the SQL that the user wrote: stated columns, a computed target and a query as the table."""
    written = [
        addition.expression for addition in extended.recipe.additions if isinstance(addition, Computed)
    ]
    if extended.target and not extended.target.is_column:
        written.append(extended.target.sql)
    if not extended.original.table:
        written.append(extended.original.sql)
    return [sql for sql in written if sql]
