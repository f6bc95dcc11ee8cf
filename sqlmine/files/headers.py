"""The names of a table's columns, from a glance at its first file."""

import re
import zlib

from sqlmine.base.errors import SqlmineError
from sqlmine.engines import Reader
from sqlmine.files.cells import path_literal
from sqlmine.files.listing import DELIMITED, WORKBOOKS, FileTable
from sqlmine.files.series import first_line


def first_names(engine: Reader, table: FileTable) -> list[str]:
    """The cells of the first row, or the file's own names. Empty if it takes loading to know them."""
    if table.lake:
        return []
    file = table.files[0]
    try:
        if table.format in DELIMITED:
            line = first_line(file).decode(errors="replace")
            return [cell.strip('" ') for cell in re.split(r"[,;|\t]", line)]
        if table.format in WORKBOOKS:
            return _sheet_names(table)
        reader = "read_parquet({})" if table.format == "parquet" else "read_json({}, sample_size = 1)"
        return engine.column_names(f"SELECT * FROM {reader.format(path_literal(file))}")
    except (OSError, EOFError, zlib.error, SqlmineError):
        return []  # whoever uses the file hears what is wrong with it


def _sheet_names(table: FileTable) -> list[str]:
    import fastexcel

    try:
        sheet = fastexcel.read_excel(table.files[0]).load_sheet(table.sheet or 0, n_rows=0)
        return [column.name for column in sheet.available_columns()]
    except fastexcel.FastExcelError:
        return []
