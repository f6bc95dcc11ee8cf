"""A sheet of an xlsx workbook. fastexcel hands it to DuckDB through Arrow's C interface, without pyarrow."""

import re
from contextlib import ExitStack
from functools import partial
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.errors import SqlmineError, first_line
from sqlmine.files.cells import CELLS, Cells, exact_number, keep_cells
from sqlmine.files.listing import FileTable
from sqlmine.options import column_index


def read_sheet(engine: EmbeddedDuckDB, table: FileTable) -> Cells:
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
    if not (found := views["texts"].selected_columns):
        raise SqlmineError("It is empty. Export it again.")
    texts = ["CAST(NULL AS VARCHAR)"] * found[0].absolute_index + [_text(f'"{one.name}"') for one in found]
    with ExitStack() as stack:
        for name, view in views.items():
            engine.connection.register(f"sqlmine_{name}", view)
            stack.callback(engine.connection.unregister, f"sqlmine_{name}")
        sheet = " POSITIONAL JOIN ".join(f"sqlmine_{name} AS {name}" for name in views)
        columns = keep_cells(engine, texts, sheet, "row_number() OVER ()")
    merged, is_1904 = _what_fastexcel_omits(table, views["texts"].name)
    for at in {at for at, _, _ in merged if at < len(columns)}:
        spans = ", ".join(f"({top}, {bottom})" for own, top, bottom in merged if own == at)
        engine.execute(
            f"UPDATE {CELLS} AS cell SET c{at} = first.c{at} FROM (VALUES {spans}) AS span(top, bottom),"
            f" {CELLS} AS first WHERE first.line = top AND cell.line > top AND cell.line <= bottom"
        )
    return Cells(columns, epoch="1904-01-01") if is_1904 else Cells(columns)


def _text(column: str) -> str:
    text, number, span = f"texts.{column}", f"floats.{column}", f"spans.{column}"
    exact = f"CASE WHEN TRY_CAST({text} AS DOUBLE) <> {number} THEN CAST({number} AS VARCHAR) ELSE {text} END"
    # A time or a duration is a date in the calendar's first year, in a column without later ones.
    return (
        f"CASE WHEN {span} IS NOT NULL AND max({span}) OVER () < INTERVAL 1 YEAR THEN CAST({span} AS VARCHAR)"
        f" WHEN flags.{column} IS NOT NULL THEN {exact_number(exact)}"
        rf" ELSE regexp_replace({text}, '(\d{{4}}-\d\d-\d\d) 00:00:00$', '\1') END"
    )


def _what_fastexcel_omits(table: FileTable, sheet: str) -> tuple[list[tuple[int, int, int]], bool]:
    """The column, top and bottom of each merged range, and whether days count from 1904."""
    with ZipFile(table.path) as parts:
        book = fromstring(parts.read("xl/workbook.xml"))
        links = fromstring(parts.read("xl/_rels/workbook.xml.rels"))
        [entry] = (one for one in book.iterfind("{*}sheets/*") if one.get("name") == sheet)
        [link] = (value for key, value in entry.items() if key.endswith("}id"))
        [target] = (one.attrib["Target"] for one in links if one.get("Id") == link)
        xml = parts.read(target[1:] if target.startswith("/") else f"xl/{target}")
    ranges = re.findall(rb"mergeCell\s+ref=.([A-Z]+)(\d+):[A-Z]+(\d+)", xml)
    merged = [(column_index(letters.decode()), int(top), int(bottom)) for letters, top, bottom in ranges]
    return merged, any(one.get("date1904") in ("1", "true") for one in book.iterfind("{*}workbookPr"))
