"""Which spellings each column has."""

from sqlmine.engines.base import Engine
from sqlmine.engines.files.cells import Cells
from sqlmine.engines.files.spellings import NUMBERS, Examples, Spelling, is_spelt, spelling_name

FIRST_ROWS = 2_000


def survey(engine: Engine, cells: Cells) -> dict[str, Examples]:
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
