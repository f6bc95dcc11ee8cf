"""What a user calls `TABLE`, and the columns and expressions named in it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from sqlmine.base import naming
from sqlmine.base.errors import SqlmineError, find_name, match_name
from sqlmine.base.limits import MAX_COLUMNS
from sqlmine.base.options import Names
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect, Reader, Writer
from sqlmine.engines.catalog import Column, Keys, Remarks, TableEntry

OWN_PREFIX = "sqlmine_"
SCORES_MARK = re.compile(rf"{OWN_PREFIX}(scores|history)_[0-9a-f]{{12}}")
"""What `predict` attaches to the tables and views that it makes. It outlasts a change of name."""
NEAR_KEY_SHARE = 0.9
"""A column with this many distinct values for each row is as good as a key."""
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
        """Whether it is a column as it stands, with nothing computed."""
        return self.reads == (self.name,)


@dataclass(frozen=True)
class Source:
    """The rows of a table, a view or a query, with their columns and keys."""

    engine: Reader
    name: str
    sql: str
    columns: list[Column]
    table: TableEntry | None = None
    keys: Keys = field(default_factory=Keys)

    @property
    def names(self) -> list[str]:
        """The names of the columns, in order."""
        return [column.name for column in self.columns]

    @property
    def relation(self) -> str:
        """The rows, to follow FROM."""
        return self.engine.dialect.quote(*self.table.path) if self.table else f"({self.sql}) AS source"

    @cached_property
    def remarks(self) -> Remarks:
        """What reading a file showed about its columns.

        A joined column, such as `customer.income`, has the remarks of the column that it brings.
        """
        remarks = self.engine.remarks(self.sql)

        def for_columns(by_name: Mapping[str, str]) -> dict[str, str]:
            known = {name: by_name.get(name) or by_name.get(name.rpartition(".")[2]) for name in self.names}
            return {name: remark for name, remark in known.items() if remark}

        return Remarks(
            remarks.notes,
            for_columns(remarks.units),
            for_columns(remarks.doubts),
            for_columns(remarks.conventions),
        )

    @cached_property
    def holds_predictions(self) -> bool:
        """Whether it is the output of `predict`: by its mark or, as for a file or a copy, by its columns.

        Such a table is read only if the user names it, since a model has seen the outcomes of its rows.
        """
        return _has_answers(self.names) or (self.table is not None and _is_marked(self.engine, self.table))

    def has_values(self, name: str) -> bool:
        """Whether the column is anything but NULL in some row."""
        column = self.engine.dialect.quote(self.column(name).name)
        return bool(
            self.engine.rows(f"SELECT 1 FROM ({self.sql}) AS source WHERE {column} IS NOT NULL LIMIT 1")
        )

    def zone_for(self, learned: str | None) -> str:
        """The zone in which to read zoned columns: a model's, or else the session's."""
        return self.engine.checked_zone(learned) if learned else self.engine.time_zone()

    @property
    def event_dates(self) -> list[str]:
        """The columns that tell when something happened: no plans, and no dates of birth."""
        dates = (column.name for column in self.columns if column.type.is_moment)
        return [name for name in dates if not (naming.names_plan(name) or naming.names_birth(name))]

    def update_sql(self, name: str, value: str, where: str, *, held_where: str | None = None) -> str:
        """An UPDATE of one column, for the user to run. The rows `held_where` have the value already."""
        column = self.engine.dialect.quote(name)
        if held_where and not self.engine.dialect.has_column_types:
            # There, one value can be stored in several ways, such as 1 and '1'.
            value = f"(SELECT {column} FROM {self.relation} WHERE {held_where} LIMIT 1)"
        return f"UPDATE {self.relation} SET {column} = {value} WHERE {where};"

    def count(self) -> int:
        """Count the rows."""
        return int(self.engine.row(f"SELECT COUNT(*) FROM ({self.sql}) AS source")[0])

    def has_more_rows(self, than: int) -> bool:
        """Whether it has more than so many rows. The count stops as soon as that is known."""
        few = f"SELECT 1 AS one FROM ({self.sql}) AS source LIMIT {than + 1}"
        return bool(self.engine.row(f"SELECT COUNT(*) FROM ({few}) AS few")[0] > than)

    def column(self, typed: str) -> Column:
        """The column that a user means by this name. An unknown name is an error."""
        return self.columns[self.names.index(find_name("column", typed, self.names))]

    def named(self, typed: Names, *, known_only: bool = False) -> list[str]:
        """The columns in a list of names. One that is unknown is an error, unless `known_only` skips it."""
        names = single_names(typed, self.names)
        return [self.column(name).name for name in names if not known_only or match_name(name, self.names)]

    def expression(self, text: str) -> Expression:
        """A column by its name, or else an SQL expression."""
        if match_name(text, self.names) or not OPERATOR.search(text):
            column = self.column(text)
            return Expression(
                column.name, self.engine.dialect.quote(column.name), column.type, (column.name,)
            )
        from sqlmine.source.user_sql import checked_expression, is_condition  # sqlglot is slow to load

        sql, reads = checked_expression(text, self.name, self.names, self.engine.dialect)
        [computed] = self.engine.describe(f"SELECT {sql} AS result FROM ({self.sql}) AS source")
        value_type = ValueType.BOOLEAN if is_condition(sql, self.engine.dialect) else computed.type
        return Expression(text, sql, value_type, tuple(reads))


class UnreadableTableError(SqlmineError):
    """A table is listed, but cannot be opened."""


class Tables:
    """An engine's tables, listed once and each opened once."""

    def __init__(self, engine: Reader) -> None:
        self.engine = engine
        tables = engine.tables()
        self.of_user = [
            table for table in tables if not (table.is_minor or table.path[-1].startswith(OWN_PREFIX))
        ]
        self._spellings = {f"{table.schema}.{table.path[-1]}": table for table in reversed(tables)}
        self._spellings |= {engine.dialect.quote(*table.path): table for table in tables}
        self._spellings |= {table.name: table for table in tables}
        self._opened: dict[TableEntry, Source] = {}

    def named(self, typed: str) -> TableEntry | None:
        """The table that a user means by this name, or None if there is none."""
        spelling = match_name(typed, self._spellings)
        return self._spellings[spelling] if spelling else None

    def find(self, typed: str) -> TableEntry:
        """The table that a user means by this name. An unknown name is an error that suggests the nearest."""
        names = [table.name for table in self.of_user]
        return self.named(typed) or self._spellings[find_name("table", typed, names)]

    def only(self) -> TableEntry:
        """The user's one table, whatever tables of scores lie beside it."""
        if len(self.of_user) == 1 and not _is_marked(self.engine, self.of_user[0]):
            return self.of_user[0]  # a file of scores that is given alone is as good as named
        others = list(islice((table for table in self.of_user if not self._holds_scores(table)), 2))
        if len(others) == 1:
            return others[0]
        if not self.of_user:
            raise SqlmineError(f"{self.engine.name} has 0 tables. Load some data into it first.")
        held = f"{len(self.of_user)} tables" if others else "only tables of scores"
        raise SqlmineError(f"{self.engine.name} has {held}. Name one; `sqlmine tables` lists them.")

    def _holds_scores(self, table: TableEntry) -> bool:
        """Whether a table is the output of `predict`. Unlike `Source.holds_predictions`, it loads no file."""
        return _has_answers(self.column_names(table)) or _is_marked(self.engine, table)

    def column_names(self, table: TableEntry) -> list[str]:
        """The names of a table's columns, without loading a file. None are known of an unreadable table."""
        from sqlmine.files.engine import Files  # a database needs none of the readers

        if isinstance(self.engine, Files):
            return self.engine.first_names(table)
        try:
            return self.open(table).names
        except UnreadableTableError:
            return []

    def sizes(self) -> Iterator[tuple[str, str, int | None, int | None]]:
        """Each of the user's tables with its kind, rows and columns. Views are not counted."""
        for table in self.of_user:
            if table.is_view:
                yield table.name, "view", None, None
                continue
            query = table_sql(self.engine.dialect, table.path)
            try:
                [rows] = self.engine.row(f"SELECT COUNT(*) FROM ({query}) AS counted")
                yield table.name, "table", rows, len(self.engine.column_names(query))
            except SqlmineError:
                yield table.name, "unreadable", None, None

    def open(self, table: TableEntry) -> Source:
        """The table as a source, with its columns and keys."""
        if table not in self._opened:
            engine = self.engine
            sql = table_sql(engine.dialect, table.path)
            try:
                columns = engine.table_columns(table)
            except SqlmineError as error:
                raise UnreadableTableError(*error.args) from error
            self._opened[table] = Source(engine, table.name, sql, columns, table, engine.keys(table))
        return self._opened[table]


def _has_answers(columns: Sequence[str]) -> bool:
    """Whether these include all the columns that `predict` adds."""
    names = {re.sub(f"^({OWN_PREFIX})+", "", name.casefold()) for name in columns}
    kinds = naming.ANSWERS, naming.AMOUNT_ANSWERS, naming.CARD_ANSWERS, naming.CARD_AMOUNT_ANSWERS
    return any(names.issuperset(answers) for answers in kinds)


def _is_marked(engine: Reader, table: TableEntry) -> bool:
    return isinstance(engine, Writer) and bool(SCORES_MARK.search(engine.mark_text(table)))


def free_name(name: str, columns: Sequence[str]) -> str:
    """A name for a column that is put beside a table's `columns`, which keep theirs."""
    taken = {column.casefold() for column in columns}
    while name.casefold() in taken:
        name = OWN_PREFIX + name
    return name


def table_sql(dialect: Dialect, path: Sequence[str]) -> str:
    """A query for all the rows and columns of the table at this path."""
    return f"SELECT * FROM {dialect.quote(*path)}"


def open_source(engine: Reader, typed: str | None) -> Source:
    """Open what a user gave as TABLE: a table's name, a SELECT, or None for the only table."""
    tables = Tables(engine)
    if typed is not None and tables.named(typed) is None and STATEMENT.match(typed):
        from sqlmine.source.user_sql import checked_query  # sqlglot is slow to load

        sql = checked_query(typed, engine.dialect)
        source = Source(engine, "query", sql, engine.describe(sql))
        for name, doubt in engine.remarks(sql).doubts.items():
            if engine.dialect.mentions(sql, name):
                raise SqlmineError(doubt)
    else:
        source = tables.open(tables.only() if typed is None else tables.find(typed))
    if len(source.columns) > MAX_COLUMNS:
        raise SqlmineError(
            f"{source.name} has {len(source.columns):,} columns and the limit is {MAX_COLUMNS:,}. "
            "Pass a SELECT of fewer columns as TABLE."
        )
    return source


def single_names(typed: Names, columns: Sequence[str]) -> Iterator[str]:
    """The names in a list, as they were typed. A comma parts names, unless a column's name holds it."""
    for text in [typed] if isinstance(typed, str) else typed:
        if match_name(text, columns):
            yield text
        else:
            yield from filter(None, (part.strip() for part in text.split(",")))
