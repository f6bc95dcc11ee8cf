"""CSV and its kin. Python reads the first rows to learn the layout, and DuckDB reads the table."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import dropwhile, islice
from pathlib import Path

from sqlmine.engines.duckdb import DIALECT, EmbeddedDuckDB
from sqlmine.errors import DatabaseError, SqlmineError
from sqlmine.files.cells import Cells, cell_columns, keeping_cells, path_literal
from sqlmine.files.layout import HEAD_ROWS, Record, find_header, named_columns
from sqlmine.files.listing import FileTable
from sqlmine.files.text import lines, read_text, saved

# The earlier one wins a tie: commas are the likeliest to stand inside every row's cells.
SEPARATORS = "\t;|,"
SEPARATOR_LINE = re.compile(r'"?sep=([^"\n]).*', re.IGNORECASE)


@contextmanager
def read_delimited(engine: EmbeddedDuckDB, table: FileTable) -> Iterator[Cells]:
    text = read_text(table.path)
    if stated := SEPARATOR_LINE.match(text):
        separator, text = stated[1], text[stated.end() :]
    else:
        separator = _likeliest_separator(text)
    header = find_header(list(islice(_records(text, separator), HEAD_ROWS)))
    columns = cell_columns(header.width)
    with saved(_body(text, header, separator), engine.scratch) as path, ExitStack() as stack:
        try:
            cells = stack.enter_context(keeping_cells(engine, columns, _read_csv(path, columns, separator)))
        except DatabaseError:
            # DuckDB counts rows, not lines, and its advice is about its own options.
            _check_rows(text, header, separator)
            raise
        del text  # It is as large as the file.
        yield Cells(cells, named_columns(engine, cells, header.cells[: header.width]), separator)


def _likeliest_separator(text: str) -> str:
    fits = {separator: _rows_parted_alike(text, separator) for separator in SEPARATORS}
    return max(fits, key=fits.__getitem__) if any(fits.values()) else ","


def _rows_parted_alike(text: str, separator: str) -> int:
    widths: list[int] = []
    with suppress(SqlmineError):
        widths.extend(len(record.cells) for record in islice(_records(text, separator), HEAD_ROWS))
    below_titles = Counter(dropwhile(lambda width: width == 1, widths))
    unparted = below_titles.pop(1, 0)
    return max(below_titles.values()) if below_titles.total() > unparted else 0


def _records(text: str, separator: str, *, strict: bool = False) -> Iterator[Record]:
    """The rows that are not empty."""
    reader = csv.reader(lines(text), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield Record(f"line {line}", cells, reader.line_num)
            line = reader.line_num + 1
    except csv.Error as error:
        raise SqlmineError(
            f'The quotes in line {line} do not pair up. Close the cell; write a quote in it as "".'
        ) from error


def _body(text: str, header: Record, separator: str) -> str:
    start = sum(map(len, islice(lines(text), header.end)))
    # After two spaces or more, DuckDB takes an opening quote for part of the cell.
    padding = rf'  (?<![^\n{re.escape(separator)}]  ) *(?="[^"])'
    return re.sub(padding, "", text[start:])


def _read_csv(path: Path, columns: Sequence[str], separator: str) -> str:
    types = ", ".join(f"{column}: 'VARCHAR'" for column in columns)
    return (
        f"read_csv({path_literal(path)}, auto_detect = false, header = false, columns = {{{types}}},"
        f" delim = {DIALECT.string(separator)}, quote = '\"', escape = '\"', hive_partitioning = false)"
    )


def _check_rows(text: str, header: Record, separator: str) -> None:
    for record in _records(text, separator, strict=True):
        if record.end > header.end and not record.width <= header.width <= len(record.cells):
            count = len(record.cells)
            raise SqlmineError(
                f"There {'is 1 cell' if count == 1 else f'are {count} cells'} in {record.place} and "
                f"{header.width} in the header, {header.place}. "
                f"Mend or delete the line; a cell that holds {separator!r} needs double quotes around it."
            )
