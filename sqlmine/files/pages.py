"""One text file or sheet as the cells of its table, without what stands around that."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.files.cells import Cells
from sqlmine.files.decoding import COPY_NAME
from sqlmine.files.json_objects import read_json
from sqlmine.files.layout import PageLayout, find_table
from sqlmine.files.listing import WORKBOOKS, FileTable
from sqlmine.files.text import read_delimited
from sqlmine.files.workbook import read_sheet


def read_page(engine: EmbeddedDuckDB, file: FileTable) -> Cells:
    """Fill CELLS with the rows of the file's table."""
    if "json" in file.format:
        return read_json(engine, file)
    cells = read_sheet(engine, file) if file.format in WORKBOOKS else read_delimited(engine, file)
    layout = find_table(engine, cells, engine.options)
    left_out = list(layout.left_out)
    if not left_out:
        return layout.cells
    if len(left_out) > 8:
        left_out[4:-3] = [f"{len(left_out) - 7:,} more"]
    note = Message(
        "Left out of {file}: {left_out}."
        " {option.range} keeps every row, and {option.header_row} picks the names.",
        file=file,
        left_out="; ".join(left_out),
    )
    return replace(layout.cells, notes=[*cells.notes, note])


def plain_layout(engine: EmbeddedDuckDB, file: FileTable) -> PageLayout | None:
    """Put a CSV file's first block into CELLS. Give its layout if DuckDB can read such a file as it is."""
    if engine.options.places_table:
        return None
    try:
        layout = find_table(engine, read_delimited(engine, file, blocks=1), engine.options)
    except SqlmineError:
        return None  # the block may end inside a cell
    return layout if layout.cells.is_utf_8 and not layout.left_out else None


@contextmanager
def naming_failures(engine: EmbeddedDuckDB, file: FileTable) -> Iterator[None]:
    """Turn whatever goes wrong with a file into an error that names it."""
    try:
        yield
    except (OSError, EOFError, zlib.error, SqlmineError) as error:
        cause = getattr(error, "message", None) or getattr(error, "strerror", None) or error
        message = Message("Cannot read {file}. {cause}", file=file, cause=cause)
        raise SqlmineError(message.replacing(str(engine.scratch / COPY_NAME), str(file))) from error
