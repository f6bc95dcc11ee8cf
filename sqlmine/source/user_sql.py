"""SQL that a user wrote: checked before any of it runs."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from sqlmine.base.errors import SqlmineError, find_name, match_name
from sqlmine.base.limits import MAX_NESTING, MAX_SQL_LENGTH
from sqlmine.engines import Dialect

WRITES = (exp.DML, exp.Create, exp.Drop, exp.Alter, exp.Into, exp.Lock, exp.Command)
MAY_VARY = (
    *(exp.Anonymous, exp.Rand, exp.Randn, exp.Uuid, exp.NextValueFor, exp.Parameter),
    *(exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.UtcDate, exp.UtcTime, exp.UtcTimestamp),
    *(exp.Limit, exp.Offset, exp.Fetch, exp.TableSample, exp.Distinct, exp.Window, exp.AggFunc, exp.Group),
)
"""Unknown functions, chance, the clock, and whatever may depend on the order in which rows are read."""
CALENDAR = (
    *(exp.Extract, exp.Cast, exp.Date, exp.DateTrunc, exp.TimestampTrunc, exp.TimeToStr, exp.ToChar),
    *(exp.Year, exp.Quarter, exp.Month, exp.Week, exp.WeekOfYear, exp.Day, exp.Dayname, exp.Hour, exp.Minute),
    *(
        exp.DayOfWeek,
        exp.DayOfWeekIso,
        exp.DayOfMonth,
        exp.DayOfYear,
        exp.TsOrDsToDate,
        exp.TsOrDsToTimestamp,
    ),
)
CALENDAR_FUNCTIONS = {"date_part", "datepart", "weekday", "monthname", "time"}
ABSOLUTE_TIME = re.compile(
    r"(?i)\b(epoch|timestamptz|current_timestamp|now|time ?zone)\b|:\d\d ?(Z|UTC|[-+]\d)"
)
CLOCK = re.compile(
    r"""(?ix) '[^']*' | "[^"]*" | `[^`]*`
    | \b(?P<today> current_date\b(\(\))? | (today|curdate)\(\) )
    | \b(?P<now> (current_timestamp|localtimestamp)\b(\(\d?\))? | now\(\d?\) )"""
)
"""A reading of the clock, or else quoted text."""
ZONE_HANDLED = re.compile(r"(?i)epoch|unix|utc|time ?zone|timestamptz|convert_tz")
NESTING_STEPS = {
    **dict.fromkeys([TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE], 1),
    **dict.fromkeys([TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END], -1),
}
QUOTED_OR_DOTTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|(?P<dotted>\b\w+(\.\w+)+)""")

# sqlglot warns of statements that it does not know. Those are refused here, with a message of our own.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def checked_query(text: str, dialect: Dialect) -> str:
    """`text` without any closing semicolon or comment, if it is one SELECT that only reads."""
    _check_size(text, dialect, "query")
    statement = _parse(text, dialect, "query")
    if not isinstance(statement, exp.Query) or statement.find(*WRITES):
        raise SqlmineError("TABLE must be a table, a view or one SELECT that only reads. Nothing was run.")
    return _without_ending(text, dialect, "query")


def _without_ending(text: str, dialect: Dialect, noun: str) -> str:
    """The text from its first token to its last, so that it can stand inside other SQL."""
    with _reading(noun):
        tokens = sqlglot.tokenize(text, dialect.sqlglot_name)
    spoken = [token for token in tokens if token.token_type != TokenType.SEMICOLON]
    return text[spoken[0].start : spoken[-1].end + 1] if spoken else text


def checked_expression(
    text: str, table: str, columns: Sequence[str], dialect: Dialect
) -> tuple[str, list[str]]:
    """An expression over one row of `table` as SQL, and the columns that it reads."""
    _check_size(text, dialect, "expression")
    text = _without_ending(_with_dotted_names_quoted(text, columns, dialect), dialect, "expression")
    expression = _parse(text, dialect, "expression")
    if not isinstance(expression, exp.Condition | exp.Interval) or expression.find(
        exp.Query, exp.Star, exp.AggFunc, *WRITES
    ):
        raise SqlmineError(
            f"'{text}' is not an expression over one row. Compute it in a SELECT, and pass that as TABLE."
        )
    with _reading("expression"):
        expression.sql()  # a chain too long for this is too long for the engines
    for column in expression.find_all(exp.Column):
        if not isinstance(column.this, exp.Identifier):
            raise SqlmineError(
                f"Cannot read the expression at '{column.table}.'. Name a column after the dot."
            )
    read: list[str] = []

    def quoted(column: exp.Column) -> str:
        # Any other prefix is part of the name: supplier.city must never be taken for the table's own city.
        has_table_prefix = column.table and match_name(column.table, [table.rpartition(".")[2]])
        dotted = ".".join(part.name for part in column.parts)
        read.append(
            match_name(dotted, columns)
            or find_name("column", column.name if has_table_prefix else dotted, columns)
        )
        return dialect.quote(read[-1])

    return f"({_with_columns(text, expression, quoted)})", read


def _with_columns(text: str, parsed: exp.Expr, sql_of: Callable[[exp.Column], str]) -> str:
    """The text as written, but for its columns. sqlglot would also rewrite functions, as mod() to %."""
    replacements = [
        (column.parts[0].meta["start"], column.parts[-1].meta["end"], sql_of(column))
        for column in parsed.find_all(exp.Column)
    ]
    for start, end, sql in sorted(set(replacements), reverse=True):
        text = text[:start] + sql + text[end + 1 :]
    return text


def is_condition(sql: str, dialect: Dialect) -> bool:
    """Whether a checked expression is true or false, which some engines give as 1 or 0."""
    return isinstance(_parse(sql, dialect, "expression").unnest(), exp.Predicate | exp.Connector | exp.Not)


def is_deterministic(sql: str, dialect: Dialect) -> bool:
    """Whether a checked query or expression surely gives the same values from the same tables."""
    parsed = _parse(sql, dialect, "query")
    reads_file = any(not isinstance(table.this, exp.Identifier) for table in parsed.find_all(exp.Table))
    return not (reads_file or parsed.find(*MAY_VARY))


def _with_dotted_names_quoted(text: str, columns: Sequence[str], dialect: Dialect) -> str:
    """A joined name may start with a keyword, as order.freight does, and need not be quoted for that."""

    def quoted(match: re.Match[str]) -> str:
        name = match["dotted"] and match_name(match["dotted"], columns)
        return dialect.quote(name) if name else match[0]

    return QUOTED_OR_DOTTED.sub(quoted, text)


def _check_size(text: str, dialect: Dialect, noun: str) -> None:
    """Refuse SQL that is too long or too deeply nested.

    Depth is judged by tokens, which sqlglot finds without the recursion that its parser needs.
    """
    if len(text) > MAX_SQL_LENGTH:
        raise SqlmineError(
            f"The {noun} has {len(text):,} characters and the limit is {MAX_SQL_LENGTH:,}. Put it in a view."
        )
    with _reading(noun):
        tokens = sqlglot.tokenize(text, dialect.sqlglot_name)
    depth = max(accumulate((NESTING_STEPS.get(token.token_type, 0) for token in tokens), initial=0))
    if depth > MAX_NESTING:
        raise SqlmineError(
            f"The {noun} is nested {depth:,} deep and the limit is {MAX_NESTING}. Put it in a view."
        )


@contextmanager
def _reading(noun: str) -> Iterator[None]:
    """Turn what sqlglot raises into a message."""
    try:
        yield
    except (SqlglotError, RecursionError) as error:
        # Long chains of operators, such as NOT NOT NOT, nest without brackets.
        if isinstance(error.__cause__ or error, RecursionError):
            raise SqlmineError(f"The {noun} is nested too deeply. Put it in a view.") from None
        errors = error.errors if isinstance(error, ParseError) else []
        near = f" near '{errors[0]['highlight']}'" if errors else ""
        raise SqlmineError(f"Cannot read the {noun}{near}. Check its SQL, or put it in a view.") from error


def _parse(text: str, dialect: Dialect, noun: str) -> exp.Expr:
    with _reading(noun):
        parsed = sqlglot.parse(text, dialect.sqlglot_name)
    statements = [node for node in parsed if node is not None and not isinstance(node, exp.Semicolon)]
    if len(statements) != 1:
        raise SqlmineError(f"The {noun} must be one statement, not {len(statements)}. Nothing was run.")
    return statements[0]


def reads_clock(sql: str) -> bool:
    """Whether an expression reads today's date or the time."""
    return any(match["today"] or match["now"] for match in CLOCK.finditer(sql))


def rewritten(
    sql: str,
    written_in: Dialect,
    dialect: Dialect,
    scope: Mapping[str, str],
    local_times: Mapping[str, str],
    zone: str | None = None,
) -> str:
    """A checked expression for another dialect, with the SQL in `scope` for each column.

    Where it takes a day or an hour from a zoned column, that column's SQL in `local_times` is used instead.
    It reads the clock in `zone`.
    """
    # Beside a zoned column or a conversion of its own, the time is meant as an instant, which has no zone.
    is_now_local = not local_times and not ZONE_HANDLED.search(sql)
    clocks: dict[str, str] = {}

    def as_column(match: re.Match[str]) -> str:
        if not (zone and (match["today"] or (match["now"] and is_now_local))):
            return match[0]
        name = f"sqlmine_clock_{len(clocks)}"
        clocks[name] = f"({dialect.today(zone) if match['today'] else dialect.now(zone)})"
        return name

    def sql_of(column: exp.Column) -> str:
        if column.name in clocks:
            return clocks[column.name]
        name = find_name("column", column.name, scope)
        return local_times[name] if name in local_times and _needs_local_time(column) else scope[name]

    sql = CLOCK.sub(as_column, sql)
    parsed = _parse(sql, written_in, "expression")
    if written_in is dialect:
        return _with_columns(sql, parsed, sql_of)
    holder = exp.Paren(this=parsed.unnest())
    for column in list(holder.find_all(exp.Column)):
        column.replace(exp.Var(this=sql_of(column)))
    return holder.sql(dialect.sqlglot_name)


def _needs_local_time(column: exp.Column) -> bool:
    """Whether a part of the calendar is taken from it, or it is compared with a time that has no zone."""
    operand: exp.Expr = column
    while isinstance(operand.parent, exp.Paren):
        operand = operand.parent
    use = operand.parent
    if use is None or ABSOLUTE_TIME.search(use.sql()):
        return False
    is_compared = isinstance(use, exp.Predicate) and len(list(use.find_all(exp.Column))) == 1
    is_named = isinstance(use, exp.Anonymous) and use.name.lower() in CALENDAR_FUNCTIONS
    return is_compared or is_named or isinstance(use, CALENDAR)
