"""A sheet of a workbook. fastexcel hands it to DuckDB through Arrow's C interface, without pyarrow."""

from contextlib import ExitStack
from functools import partial
from zipfile import is_zipfile

from sqlmine.base.errors import SqlmineError, first_line
from sqlmine.base.options import column_index
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.files.cells import CELLS, Cells, exact_number, keep_cells
from sqlmine.files.listing import FileTable
from sqlmine.files.sheet_xml import SheetDetails, read_details


def read_sheet(engine: EmbeddedDuckDB, table: FileTable) -> Cells:
    """Fill CELLS with the rows of a sheet. A merged cell of an xlsx file fills all its rows."""
    import fastexcel

    try:
        book = fastexcel.read_excel(table.path)
        load = partial(book.load_sheet, table.sheet or 0, header_row=None, skip_rows=0)
        # fastexcel gives a column one type, and NULL for a cell that cannot be had as that type. Text has
        # every cell but rounds numbers; floats are exact but take in text such as '1.200'; booleans do not.
        views = {"texts": load(dtypes="string"), "floats": load(dtypes="float")}
        views |= {"flags": load(dtypes="boolean"), "spans": load(dtypes="duration")}
    except fastexcel.FastExcelError as error:
        raise SqlmineError(
            f"It is damaged, has a password or is no workbook. Save it as xlsx. ({first_line(error)})"
        ) from error
    sheet_columns = views["texts"].selected_columns
    if not sheet_columns:
        raise SqlmineError("It is empty. Export it again.")
    empty_columns = sheet_columns[0].absolute_index
    texts = ["CAST(NULL AS VARCHAR)"] * empty_columns
    texts += [_text(f'"{column.name}"') for column in sheet_columns]
    with ExitStack() as stack:
        for name, view in views.items():
            engine.connection.register(f"sqlmine_{name}", view)
            stack.callback(engine.connection.unregister, f"sqlmine_{name}")
        sheet = " POSITIONAL JOIN ".join(f"sqlmine_{name} AS {name}" for name in views)
        columns = keep_cells(engine, texts, sheet, "row_number() OVER ()")
    if not is_zipfile(table.path):
        return Cells(columns, notes=_xls_notes(engine, table, columns))
    details = read_details(table.path, views["texts"].name)
    notes = _clear_unsaved(engine, table, details, len(columns))
    _fill_merged(engine, details, len(columns))
    return Cells(columns, epoch="1904-01-01" if details.is_1904 else Cells.epoch, notes=notes)


def _fill_merged(engine: EmbeddedDuckDB, details: SheetDetails, width: int) -> None:
    """Copy the first cell of each merged range into the rows below it."""
    for place in {place for place, _, _ in details.merged if place < width}:
        spans = ", ".join(f"({top}, {bottom})" for column, top, bottom in details.merged if column == place)
        engine.execute(
            f"UPDATE {CELLS} AS cell SET c{place} = first.c{place}"
            f" FROM (VALUES {spans}) AS span(top, bottom),"
            f" {CELLS} AS first WHERE first.line = top AND cell.line > top AND cell.line <= bottom"
        )


def _clear_unsaved(engine: EmbeddedDuckDB, table: FileTable, details: SheetDetails, width: int) -> list[str]:
    """Make the formulas that nobody has computed NULL, and give a note on them."""
    if not details.unsaved:
        return []
    for letters, lines in details.unsaved.items():
        place = column_index(letters)
        if place < width:
            engine.execute(f"UPDATE {CELLS} SET c{place} = NULL WHERE line IN (SELECT unnest({lines}))")
    count = sum(map(len, details.unsaved.values()))
    starts = ", ".join(f"{letters}{lines[0]}" for letters, lines in list(details.unsaved.items())[:5])
    return [
        f"In {table}, formulas have no saved value, and are read as NULL ({count:,} of the cells,"
        f" from {starts}). Open the workbook in a spreadsheet program, and save it."
    ]


def _xls_notes(engine: EmbeddedDuckDB, table: FileTable, columns: list[str]) -> list[str]:
    """Warn of gaps below a label, which may be merged cells: fastexcel does not tell which are."""
    gaps = " OR ".join(
        f"({column} IS NULL AND regexp_matches(lag({column}) OVER (ORDER BY line), '\\pL'))"
        for column in columns
    )
    if not engine.rows(f"SELECT 1 FROM {CELLS} QUALIFY {gaps} LIMIT 1"):
        return []
    return [f"In {table}, any merged cell fills only its first row. If there are some, save it as xlsx."]


def _text(column: str) -> str:
    """SQL for a column's cells as exact text, from the four views of the sheet."""
    text, number, span = f"texts.{column}", f"floats.{column}", f"spans.{column}"
    exact = f"CASE WHEN TRY_CAST({text} AS DOUBLE) <> {number} THEN CAST({number} AS VARCHAR) ELSE {text} END"
    # A time or a duration is a date in the calendar's first year, in a column without later ones.
    return (
        f"CASE WHEN {span} IS NOT NULL AND max({span}) OVER () < INTERVAL 1 YEAR THEN CAST({span} AS VARCHAR)"
        f" WHEN flags.{column} IS NOT NULL THEN {exact_number(exact)}"
        rf" ELSE regexp_replace({text}, '(\d{{4}}-\d\d-\d\d) 00:00:00$', '\1') END"
    )
