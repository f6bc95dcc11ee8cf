"""SQL that a user wrote: checked before any of it runs."""

import logging
import re
from collections.abc import Mapping, Sequence

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from sqlmine.engines import Dialect
from sqlmine.errors import SqlmineError, find_name, match_name

WRITES = (exp.DML, exp.Create, exp.Drop, exp.Alter, exp.Into, exp.Lock, exp.Command)
QUOTED_OR_DOTTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|(?P<dotted>\w+(\.\w+)+)""")

# sqlglot warns of statements that it does not know. Those are refused here, with a message of our own.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def checked_query(text: str, dialect: Dialect) -> str:
    """`text` without any closing semicolon or comment, if it is one SELECT that only reads."""
    statement = _parse(text, dialect, "query")
    if not isinstance(statement, exp.Query) or statement.find(*WRITES):
        raise SqlmineError("TABLE must be a table, a view or one SELECT that only reads. Nothing was run.")
    tokens = sqlglot.tokenize(text, dialect.sqlglot_name)
    spoken = [token for token in tokens if token.token_type != TokenType.SEMICOLON]
    return text[spoken[0].start : spoken[-1].end + 1]


def checked_expression(
    text: str, table: str, columns: Sequence[str], dialect: Dialect
) -> tuple[str, list[str]]:
    """An expression over one row of `table` as SQL, and the columns that it reads."""
    expression = _parse(_with_dotted_names_quoted(text, columns, dialect), dialect, "expression")
    if not isinstance(expression, exp.Condition | exp.Interval) or expression.find(
        exp.Query, exp.Star, exp.AggFunc, *WRITES
    ):
        raise SqlmineError(
            f"'{text}' is not an expression over one row. Compute it in a SELECT, and pass that as TABLE."
        )
    holder = exp.Paren(this=expression)
    read: list[str] = []
    for column in list(holder.find_all(exp.Column)):
        # Any other prefix is part of the name: supplier.city must never be taken for the table's own city.
        is_own = column.table and match_name(column.table, [table.rpartition(".")[2]])
        dotted = ".".join(part.name for part in column.parts)
        name = match_name(dotted, columns) or find_name("column", column.name if is_own else dotted, columns)
        column.replace(exp.column(name, quoted=True))
        read.append(name)
    return holder.sql(dialect.sqlglot_name, comments=False), read


def is_condition(sql: str, dialect: Dialect) -> bool:
    """Whether a checked expression is true or false, which some engines give as 1 or 0."""
    return isinstance(_parse(sql, dialect, "expression").unnest(), exp.Predicate | exp.Connector | exp.Not)


def _with_dotted_names_quoted(text: str, columns: Sequence[str], dialect: Dialect) -> str:
    """A joined name may start with a keyword, as order.freight does, and need not be quoted for that."""

    def quoted(found: re.Match[str]) -> str:
        name = found["dotted"] and match_name(found["dotted"], columns)
        return dialect.quote(name) if name else found[0]

    return QUOTED_OR_DOTTED.sub(quoted, text)


def _parse(text: str, dialect: Dialect, noun: str) -> exp.Expr:
    try:
        parsed = sqlglot.parse(text, dialect.sqlglot_name)
    except SqlglotError as error:
        near = (
            f" near '{error.errors[0]['highlight']}'"
            if isinstance(error, ParseError) and error.errors
            else ""
        )
        raise SqlmineError(f"Cannot read the {noun}{near}. Check its SQL, or put it in a view.") from error
    except RecursionError as error:
        raise SqlmineError(f"The {noun} is nested too deeply. Put it in a view.") from error
    statements = [one for one in parsed if one is not None and not isinstance(one, exp.Semicolon)]
    if len(statements) != 1:
        raise SqlmineError(f"The {noun} must be one statement, not {len(statements)}. Nothing was run.")
    return statements[0]


def rewritten(sql: str, written_in: Dialect, dialect: Dialect, scope: Mapping[str, str]) -> str:
    """A checked expression for another dialect, with the SQL in `scope` for each column."""
    holder = exp.Paren(this=_parse(sql, written_in, "expression").unnest())
    for column in list(holder.find_all(exp.Column)):
        column.replace(exp.Var(this=scope[find_name("column", column.name, scope)]))
    return holder.sql(dialect.sqlglot_name)
