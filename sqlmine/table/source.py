"""What a user calls `TABLE`, and the columns and expressions named in it."""

import re
from dataclasses import dataclass, field

from sqlmine.engines import Engine
from sqlmine.engines.catalog import Column, Keys, TableEntry
from sqlmine.errors import SqlmineError, find_name, match_name
from sqlmine.limits import MAX_COLUMNS
from sqlmine.options import Names
from sqlmine.values import ValueType

OWN_PREFIX = "sqlmine_"
STATEMENT = re.compile(
    r"\s*(\(|--|/\*)|\s*(select|with|from|values|insert|update|delete|merge|drop|create|alter|truncate)\b.|.*;",
    re.IGNORECASE | re.DOTALL,
)
OPERATOR = re.compile(r"[-+*/%<>=()'\"]|\b(is|in|like|between|case|and|or|not)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Expression:
    """A column of a source, or something computed from its columns."""

    name: str
    sql: str
    type: ValueType
    reads: tuple[str, ...]

    @property
    def is_column(self) -> bool:
        return self.reads == (self.name,)


@dataclass(frozen=True)
class Source:
    engine: Engine
    name: str
    sql: str
    columns: list[Column]
    table: TableEntry | None = None
    keys: Keys = field(default_factory=Keys)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column(self, typed: str) -> Column:
        return self.columns[self.names.index(find_name("column", typed, self.names))]

    def named(self, typed: Names) -> list[str]:
        """The columns in a list of names. A comma parts names, unless a column's name holds it."""
        names = []
        for text in [typed] if isinstance(typed, str) else typed:
            parts = [text] if match_name(text, self.names) else [part.strip() for part in text.split(",")]
            names += [self.column(part).name for part in parts if part]
        return names

    def expression(self, text: str) -> Expression:
        """A column by its name, or else an SQL expression."""
        if match_name(text, self.names) or not OPERATOR.search(text):
            column = self.column(text)
            return Expression(
                column.name, self.engine.dialect.quote(column.name), column.type, (column.name,)
            )
        from sqlmine.table.user_sql import checked_expression  # sqlglot is slow to load

        sql, reads = checked_expression(text, self.names, self.engine.dialect)
        [result] = self.engine.describe(f"SELECT {sql} AS result FROM ({self.sql}) AS source")
        return Expression(text, sql, result.type, tuple(reads))


def user_tables(engine: Engine) -> list[TableEntry]:
    return [table for table in engine.tables() if not table.path[-1].startswith(OWN_PREFIX)]


def open_source(engine: Engine, typed: str | None) -> Source:
    table = _only_table(engine) if typed is None else _find_table(engine, typed)
    if table is not None:
        source = table_source(engine, table)
    else:
        from sqlmine.table.user_sql import checked_query  # sqlglot is slow to load

        sql = checked_query(typed or "", engine.dialect)
        source = Source(engine, "query", sql, engine.describe(sql))
    if len(source.columns) > MAX_COLUMNS:
        raise SqlmineError(
            f"{source.name} has {len(source.columns):,} columns and the limit is {MAX_COLUMNS:,}. "
            "Pass a SELECT of fewer columns as TABLE."
        )
    return source


def table_source(engine: Engine, table: TableEntry) -> Source:
    sql = f"SELECT * FROM {engine.dialect.quote(*table.path)}"
    return Source(engine, table.name, sql, engine.describe(sql), table, engine.keys(table))


def _only_table(engine: Engine) -> TableEntry:
    tables = user_tables(engine)
    if len(tables) != 1:
        advice = "Name one; `sqlmine tables` lists them." if tables else "Load some data into it first."
        raise SqlmineError(f"{engine.name} has {len(tables)} tables. {advice}")
    return tables[0]


def _find_table(engine: Engine, typed: str) -> TableEntry | None:
    """The table of that name, or None if the text is a statement."""
    tables = engine.tables()
    spellings = {f"{table.schema}.{table.path[-1]}": table for table in reversed(tables)}
    spellings |= {engine.dialect.quote(*table.path): table for table in tables}
    spellings |= {table.name: table for table in tables}
    if found := match_name(typed, spellings):
        return spellings[found]
    if STATEMENT.match(typed):
        return None
    return spellings[find_name("table", typed, [table.name for table in user_tables(engine)])]
