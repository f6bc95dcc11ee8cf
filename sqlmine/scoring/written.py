"""The rows of a file to score, with their cells as written beside their typed values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlmine.base.errors import DatabaseError, match_name
from sqlmine.engines.catalog import TableEntry
from sqlmine.files.engine import Files
from sqlmine.files.writings import Writing
from sqlmine.source.tables import Source, Tables, table_sql


@dataclass(frozen=True)
class WrittenSource(Source):
    """A file's rows, which also have their cells as they were written.

    Among its columns are those that the `writings` name, which the user never sees.
    """

    writings: Mapping[str, Writing] = field(default_factory=dict)
    hidden: frozenset[str] = frozenset()


def table_with_writings(engine: Files, table: TableEntry, needs_text: Mapping[str, bool]) -> WrittenSource:
    """Load a file's table for scoring, with hidden columns that keep its cells as they were written."""
    loaded, writings = engine.load_for_scoring(table.name, needs_text)
    sql = table_sql(engine.dialect, [loaded])
    hidden = frozenset(writing.text for writing in writings.values())
    return WrittenSource(
        engine, table.name, sql, engine.describe(sql), table, writings=writings, hidden=hidden
    )


def query_with_writings(engine: Files, query: Source, needs_text: Mapping[str, bool]) -> Source:
    """The same rows, with the cells of the columns that a SELECT takes unchanged from its first table."""
    from sqlglot import exp, parse_one  # slow to load

    select = parse_one(query.sql, "duckdb")
    start = next((node.this for node in select.iter_expressions() if isinstance(node, exp.From)), None)
    # More columns would change which rows count as the same.
    merges_rows = select.args.get("distinct") or select.args.get("group")
    if merges_rows or not isinstance(start, exp.Table):
        return query
    table = Tables(engine).named(start.name)
    if not table:
        return query
    # The query's conditions need typed columns, so none is loaded as text.
    amounts = {name: False for name in needs_text if not needs_text[name]}
    loaded, writings = engine.load_for_scoring(table.name, amounts)
    kept, has_star = _selected(select.expressions, start.alias_or_name, writings)
    if not kept:
        return query
    hidden = frozenset(writing.text for writing in writings.values())
    # The user's own text is kept, since sqlglot may not write it back alike.
    widened = query.sql if has_star else _with_items(query.sql, sorted(hidden))
    sql = f"WITH {engine.dialect.quote(start.name)} AS (FROM {loaded}) SELECT * FROM ({widened})"
    try:
        columns = engine.describe(sql)
    except DatabaseError:
        return query  # it sums the rows up
    names = [column.name for column in columns]
    if not hidden <= set(names) or [name for name in names if name not in hidden] != query.names:
        return query
    return WrittenSource(engine, query.name, sql, columns, writings=kept, hidden=hidden)


def _selected(
    expressions: Sequence[Any], table: str, writings: Mapping[str, Writing]
) -> tuple[dict[str, Writing], bool]:
    """The writings of the table's columns under their names in a SELECT, and whether it has their `*`."""
    from sqlglot import exp

    kept: dict[str, Writing] = {}
    has_star = False
    for expression in expressions:
        column = expression.unalias()
        if isinstance(column, exp.Column) and column.table.lower() not in ("", table.lower()):
            continue
        if column.is_star:
            has_star = True
            changed = {
                name.name.lower() for name in expression.find_all(exp.Identifier)
            }  # by REPLACE or RENAME
            kept |= {name: writing for name, writing in writings.items() if name.lower() not in changed}
        elif isinstance(column, exp.Column) and (name := match_name(column.name, writings)):
            writing = writings[name]
            output = expression.alias or name
            kept[output] = Writing(writing.text, output if writing.value == name else writing.value)
    return kept, has_star


def _with_items(select: str, items: list[str]) -> str:
    """The SELECT with more columns after its own."""
    from sqlglot import TokenType, tokenize

    depth = 0
    previous = None
    for token in tokenize(select, "duckdb"):
        if token.token_type is TokenType.L_PAREN:
            depth += 1
        elif token.token_type is TokenType.R_PAREN:
            depth -= 1
        if token.token_type is TokenType.FROM and not depth and previous is not TokenType.DISTINCT:
            comma = "" if previous is TokenType.COMMA else ","
            return f"{select[: token.start]}{comma} {', '.join(items)} {select[token.start :]}"
        previous = token.token_type
    return select
