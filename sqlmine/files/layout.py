"""Where the table is among a file's cells: its header, and the titles, totals and notes around it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.options import ConnectOptions
from sqlmine.engines import Reader, Workspace
from sqlmine.files.cells import CELLS, Cells, column_names
from sqlmine.files.file_rows import RowPattern, fetch_rows
from sqlmine.files.header_rows import find_header, headings
from sqlmine.files.strays import find_strays, suspect_end_sql, suspect_sql

HEAD_ROWS = 200
"""The header, and what a row looks like, are found among this many first rows."""


@dataclass(frozen=True)
class PageLayout:
    """The table that was found on a page, the rows left out of it, and tests for more such rows."""

    cells: Cells
    """The table's columns."""
    left_out: Sequence[str]
    suspect_sql: str
    """A quick test of a row's cells, true for an empty row and for what may be a total, note or heading."""
    suspect_end_sql: str
    """A test of the last row, true if it may be a total or a note that has no label."""


def find_table(engine: Workspace, cells: Cells, options: ConnectOptions) -> PageLayout:
    """Find the table among the rows of CELLS, name its columns, and delete all other rows."""
    if options.range:
        (first, top), (last, bottom) = options.corners
        cells = replace(cells, columns=cells.columns[first : last + 1] or ["NULL"])
        engine.execute(f"DELETE FROM {CELLS} WHERE line NOT BETWEEN {top} AND {bottom}")
    head = fetch_rows(engine, cells, f"line >= {options.header_row or 0} ORDER BY line LIMIT {HEAD_ROWS}")
    if options.header_row and not (head and head[0].line == options.header_row):
        raise SqlmineError(f"Line {options.header_row} is empty.")
    if not head:
        raise SqlmineError("The range is empty." if options.range else "It is empty.")
    shape = RowPattern(head)
    header, start = find_header(head, shape, options)
    above = fetch_rows(engine, cells, f"line < {start}")
    engine.execute(f"DELETE FROM {CELLS} WHERE line < {start}")
    strays = [(row, "a title") for row in above if row not in header]
    strays += [(row, "a further heading") for row in header[1:]]
    if not options.range:
        strays += find_strays(engine, cells, shape, above)
    engine.execute(f"DELETE FROM {CELLS} WHERE line IN (SELECT unnest({[row.line for row, _ in strays]}))")
    table = _named(engine, replace(cells, decimal_mark=shape.decimal_mark), headings(header, cells.columns))
    if not options.range:
        _require_one_table(engine, table)
    is_suspect = f"COALESCE({', '.join(table.columns)}) IS NULL OR {suspect_sql(table, shape, above)}"
    left_out = [f"{row}, {what}" for row, what in strays]
    return PageLayout(table, left_out, is_suspect, suspect_end_sql(shape))


def _require_one_table(engine: Reader, cells: Cells) -> None:
    """Refuse tables side by side: an empty column parts them, and a full one ends before the other."""
    places = [int(column[1:]) for column in cells.columns]
    gaps = [index for index in range(2, len(places) - 1) if places[index] > places[index - 1] + 1]
    for gap in gaps:
        for side in (cells.columns[:gap], cells.columns[gap:]):
            is_full = " AND ".join(f"{column} NOT NULL" for column in side)
            is_filled = f"COALESCE({', '.join(side)}) NOT NULL"
            end = f"(SELECT max(line) FROM {CELLS} WHERE {is_filled})"
            test = f"bool_and({is_full}) FILTER (line <= {end}) AND count_if(line > {end}) > 1"
            if engine.row(f"SELECT {test} FROM {CELLS}")[0]:
                raise SqlmineError(
                    Message(
                        "Another table seems to start in the column {column}."
                        " Choose one with {option.range}.",
                        column=cells.names[gap],
                    )
                )


def _named(engine: Reader, cells: Cells, named: dict[str, str]) -> Cells:
    """Keep the columns that have a heading or a value, and name them. Refuse rows that do not fit."""
    first_lines_sql = ", ".join(f"min(line) FILTER ({column} NOT NULL)" for column in cells.columns)
    first_lines = dict(zip(cells.columns, engine.row(f"SELECT {first_lines_sql} FROM {CELLS}"), strict=True))
    kept = [column for column in cells.columns if first_lines[column] or column in named]
    if (
        cells.separator in (" ", "\t")
        and list(named) == kept[:-1]
        and first_lines[kept[-1]] == min(filter(None, first_lines.values()))
    ):
        named = dict(zip(kept[1:], named.values(), strict=True))  # R and pandas leave the index unnamed
    if cells.separator and named and kept[-1] not in named:
        raise SqlmineError(
            Message(
                "Line {line} has more cells than the header. Put quotes around a cell with a separator,"
                " or name the table's cells with {option.range}.",
                line=first_lines[kept[-1]],
            )
        )
    first_short = f"SELECT min(line) FROM {CELLS} WHERE {kept[-1]} IS NULL"
    if cells.separator == " ":
        [short_line] = engine.row(first_short)
        if short_line:
            raise SqlmineError(
                f"Line {short_line} lacks a cell, and spaces do not show which. Write NA for it."
            )
    return replace(cells, columns=kept, names=column_names(named.get(column, "") for column in kept))
