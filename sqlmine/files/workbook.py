"""A sheet of an xlsx workbook. fastexcel hands it to DuckDB through Arrow's C interface, without pyarrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING

from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.errors import SqlmineError, first_line
from sqlmine.files.cells import Cells, cell_columns, keeping_cells
from sqlmine.files.layout import HEAD_ROWS, Record, find_header, named_columns
from sqlmine.files.listing import FileTable

if TYPE_CHECKING:
    from fastexcel import DType

# fastexcel gives a column one type, and NULL for a cell that cannot be had as that type. Text has every
# cell but rounds numbers; floats are exact but take in text such as '1.200'; booleans take in no text.
VIEWS: dict[str, "DType"] = {"sqlmine_texts": "string", "sqlmine_floats": "float", "sqlmine_flags": "boolean"}
# fastexcel gives a time of day a date, and a date a time.
FILLER = r"^1899-12-31 |(\d{4}-\d\d-\d\d) 00:00:00$"


@contextmanager
def read_sheet(engine: EmbeddedDuckDB, table: FileTable) -> Iterator[Cells]:
    with _registered(engine, table) as width:
        columns = cell_columns(width)
        aliases = ", ".join(columns)
        sheet = " POSITIONAL JOIN ".join(f"{view} AS {view}({aliases})" for view in VIEWS)
        texts = [_text(column) for column in columns]
        header = find_header(_head(engine, f"SELECT {', '.join(texts)} FROM {sheet}"))
        fractions = ", ".join(f"bool_or({_number(column)} % 1 <> 0)" for column in columns)
        has_fractions = engine.row(f"SELECT {fractions} FROM {sheet}")
        body = f"(SELECT {', '.join(texts)} FROM {sheet} OFFSET {header.end}) AS body({aliases})"
        with keeping_cells(engine, columns, body) as cells:
            yield Cells(
                cells,
                named_columns(engine, cells, header.cells),
                point_columns=frozenset(compress(columns, has_fractions)),
            )


@contextmanager
def _registered(engine: EmbeddedDuckDB, table: FileTable) -> Iterator[int]:
    """Let queries read the sheet as each of `VIEWS`, and yield its width."""
    import fastexcel

    try:
        load = partial(
            fastexcel.read_excel(table.path).load_sheet, table.sheet or 0, header_row=None, skip_rows=0
        )
        views = {name: load(dtypes=dtype) for name, dtype in VIEWS.items()}
    except fastexcel.FastExcelError as error:
        raise SqlmineError(
            f"It is damaged, has a password or is no workbook. Save it as xlsx. ({first_line(error)})"
        ) from error
    [width] = {view.width for view in views.values()}
    if width == 0:
        raise SqlmineError("It is empty. Export it again.")
    try:
        for name, view in views.items():
            engine.connection.register(name, view)
        yield width
    finally:
        for name in views:
            engine.connection.unregister(name)


def _number(column: str) -> str:
    return f"(CASE WHEN sqlmine_flags.{column} IS NOT NULL THEN sqlmine_floats.{column} END)"


def _text(column: str) -> str:
    text, number = f"sqlmine_texts.{column}", _number(column)
    rounded = f"TRY_CAST({text} AS DOUBLE) <> {number}"
    as_shown = rf"regexp_replace({text}, '{FILLER}', '\1')"
    return f"CASE WHEN {rounded} THEN CAST({number} AS VARCHAR) ELSE {as_shown} END"


def _head(engine: EmbeddedDuckDB, sheet: str) -> list[Record]:
    rows = ([(cell or "").strip() for cell in row] for row in engine.rows(f"{sheet} LIMIT {HEAD_ROWS}"))
    return [Record(f"row {number}", cells, number) for number, cells in enumerate(rows, 1) if any(cells)]
