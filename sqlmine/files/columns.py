"""Typed columns from cells of text. Every cell has a say, so a late word or decimal is never lost."""

from dataclasses import dataclass

from sqlmine.engines.base import Engine
from sqlmine.errors import SqlmineError
from sqlmine.files import dates, numbers
from sqlmine.files.cells import Cells
from sqlmine.files.spellings import DATES, NUMBERS, Examples, Spelling, is_spelt, spelling_name
from sqlmine.options import ConnectOptions

NARROWER = {
    "DOUBLE": ("BIGINT", "{0} = trunc({0}) AND abs({0}) < 2 ** 53"),
    "TIMESTAMP": ("DATE", "{0} = date_trunc('day', {0})"),
}
"""For a type, a simpler one, and the test that a value loses nothing in it."""
FIRST_ROWS = 2_000


@dataclass(frozen=True)
class Conventions:
    """What the options, or else the file's other columns, say where a column leaves doubt."""

    decimal: str | None
    dates: str | None
    separator: str | None


@dataclass(frozen=True)
class Reading:
    sql: str
    type: str


def create_typed(engine: Engine, table: str, cells: Cells, options: ConnectOptions) -> None:
    found = _spellings_found(engine, cells)
    values = [_values(examples) for examples in found.values()]
    conventions = Conventions(
        options.decimal or numbers.shown_mark(one for one in values if one.keys() <= NUMBERS),
        options.dates or dates.shown_order(one for one in values if one.keys() <= DATES),
        cells.separator,
    )
    readings = {}
    for column, name in cells.names.items():
        reading = _reading(column, name, found[column], conventions)
        if reading.type in ("TIMESTAMP", "TIME"):
            _refuse_impossible(engine, cells, column, reading)
        readings[engine.dialect.quote(name)] = reading
    # The names are given apart from the query, where a user's `c1` could be taken for the cells' own.
    items = ", ".join(reading.sql for reading in readings.values())
    engine.execute(f"CREATE TABLE {table} ({', '.join(readings)}) AS SELECT {items} FROM {cells.table}")
    _narrow(
        engine, table, {name: NARROWER[one.type] for name, one in readings.items() if one.type in NARROWER}
    )


def _values(examples: Examples) -> Examples:
    return {spelling: cell for spelling, cell in examples.items() if spelling is not Spelling.MISSING}


def _reading(column: str, name: str, examples: Examples, conventions: Conventions) -> Reading:
    values = _values(examples)
    cell = column
    if Spelling.MISSING in examples:
        cell = f"(CASE WHEN NOT {is_spelt(column, Spelling.MISSING)} THEN {column} END)"
    if not values:
        return Reading(column, "VARCHAR")
    if values.keys() <= NUMBERS:
        mark = numbers.column_mark(name, values, conventions.decimal, conventions.separator)
        sql_type = numbers.number_type(values)
        return Reading(numbers.read_number(cell, mark, sql_type), sql_type)
    if values.keys() <= DATES:
        order = dates.column_order(name, values, conventions.dates)
        return Reading(dates.read_timestamp(cell, values, order), "TIMESTAMP")
    if values.keys() == {Spelling.TIME}:
        return Reading(dates.read_time(cell), "TIME")
    mixed = _has_decimal_commas(values, conventions)
    return Reading(numbers.rewrite_decimal_commas(column) if mixed else column, "VARCHAR")


def _has_decimal_commas(text: Examples, conventions: Conventions) -> bool:
    """Among words, `1,2` may be a list, so it takes the rest of the file to make it a number."""
    if text.keys().isdisjoint(NUMBERS) or not text.keys().isdisjoint({Spelling.CODE, Spelling.POINT_NUMBER}):
        return False
    if conventions.decimal:
        return conventions.decimal == "comma"
    return conventions.separator == ";" and Spelling.COMMA_NUMBER in text


def _refuse_impossible(engine: Engine, cells: Cells, column: str, reading: Reading) -> None:
    unread = f"({reading.sql}) IS NULL AND NOT {is_spelt(column, Spelling.MISSING)}"
    for [cell] in engine.rows(f"SELECT {column} FROM {cells.table} WHERE {unread} LIMIT 1"):
        raise SqlmineError(
            f"Column {cells.names[column]} has {cell}, which is no real date or time. Mend or empty it."
        )


def _narrow(engine: Engine, table: str, candidates: dict[str, tuple[str, str]]) -> None:
    """Spreadsheets and pandas write 12 as 12.0, and a day as its midnight."""
    if not candidates:
        return
    tests = ", ".join(f"bool_and({test.format(name)})" for name, (_, test) in candidates.items())
    lossless = engine.row(f"SELECT {tests} FROM {table}")
    for (name, (narrower, _)), fits in zip(candidates.items(), lossless, strict=True):
        if fits:
            engine.execute(f"ALTER TABLE {table} ALTER {name} TYPE {narrower}")


def _spellings_found(engine: Engine, cells: Cells) -> dict[str, Examples]:
    """Naming a cell's spelling takes many tests. Past the first rows, one test passes over most cells."""
    found: dict[str, Examples] = {column: {} for column in cells.names}
    _add_examples(engine, found, f"SELECT {', '.join(found)} FROM {cells.table} LIMIT {FIRST_ROWS}")
    if engine.row(f"SELECT COUNT(*) > {FIRST_ROWS} FROM {cells.table}")[0]:
        news = (f"CASE WHEN {_is_news(name, seen)} THEN {name} END AS {name}" for name, seen in found.items())
        _add_examples(engine, found, f"SELECT {', '.join(news)} FROM {cells.table}")
    for column in cells.point_columns & found.keys():
        if example := found[column].pop(Spelling.POINT_OR_THOUSANDS, None):
            found[column].setdefault(Spelling.POINT_NUMBER, example)
    return found


def _is_news(cell: str, seen: Examples) -> str:
    """The test that a cell could change how its column is read."""
    if Spelling.WORDS in seen:
        return is_spelt(cell, Spelling.CODE, *sorted(NUMBERS, key=str))
    return f"NOT {is_spelt(cell, *seen)}"


def _add_examples(engine: Engine, found: dict[str, Examples], query: str) -> None:
    stacked = f"UNPIVOT ({query}) ON {', '.join(found)} INTO NAME place VALUE cell"
    for column, spelling, example in engine.rows(
        f"SELECT place, {spelling_name('cell')}, min(cell) FROM ({stacked}) GROUP BY ALL"
    ):
        found[column].setdefault(Spelling[spelling], example)
