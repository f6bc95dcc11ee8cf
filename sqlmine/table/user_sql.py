"""SQL that a user wrote: checked before any of it runs."""

import logging
from collections.abc import Sequence

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from sqlmine.engines import Dialect
from sqlmine.errors import SqlmineError, find_name, match_name

WRITES = (exp.DML, exp.Create, exp.Drop, exp.Alter, exp.Into, exp.Lock, exp.Command)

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


def checked_expression(text: str, columns: Sequence[str], dialect: Dialect) -> tuple[str, list[str]]:
    """An expression over one row as SQL, and the columns that it reads."""
    expression = _parse(text, dialect, "expression")
    if not isinstance(expression, exp.Condition | exp.Interval) or expression.find(
        exp.Query, exp.Star, exp.AggFunc, *WRITES
    ):
        raise SqlmineError(
            f"'{text}' is not an expression over one row. Compute it in a SELECT, and pass that as TABLE."
        )
    holder = exp.Paren(this=expression)
    read: list[str] = []
    for column in list(holder.find_all(exp.Column)):
        dotted = ".".join(part.name for part in column.parts)
        name = match_name(dotted, columns) or find_name("column", column.name, columns)
        column.replace(exp.column(name, quoted=True))
        read.append(name)
    return holder.sql(dialect.sqlglot_name, comments=False), read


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
