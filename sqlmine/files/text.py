"""CSV files and their kin, a block at a time. DuckDB splits a copy in UTF-8."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path

from sqlmine.base.errors import DatabaseError, SqlmineError
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.engines.duckdb_dialect import DIALECT
from sqlmine.files.cells import CELLS, Cells, keep_cells, path_literal
from sqlmine.files.decoding import TextFile, save_as_utf_8
from sqlmine.files.listing import FileTable

SEPARATORS = ["\t", ";", "|", ","]
"""The earlier wins a tie: commas are the likeliest to stand inside every row's cells."""
QUOTED = r'(?<!\w)"[^"]*"'
ENDS_CELLS_IN_TABS = re.compile(r"(?:[^\t]+\t(?=[,;|]))+[^\t]+\t?")
QUOTING = 'Put quotes around a cell with a separator, and write a quote in it as "".'
EMPTY, END = "\x1e", "\x04"
"""Marks in the copy. DuckDB would skip an empty line, and an unclosed quote with all that follows it."""


def read_delimited(engine: EmbeddedDuckDB, table: FileTable, blocks: int | None = None) -> Cells:
    """Fill CELLS with the rows of a file of separated values, or with those of its first `blocks`."""
    file = TextFile(table.path, engine.options.encoding)
    rest = islice(file.blocks(), blocks)
    head = next(rest, "")
    stated = re.match(r'"?sep=([^"\n]).*', head, re.IGNORECASE)
    if stated:
        head = head[stated.end() :]
    lines = [line for line in re.sub(QUOTED, "0", head).split("\n") if line.strip()][:1000]
    separator = stated[1] if stated else _separator(lines, is_csv=table.format == "csv")
    width = max((line.count(separator) for line in lines), default=0) + 2  # a spare one, for a long row
    aligned = (_aligned(block, separator) for block in chain([head], rest, [f"{END}\n"]))
    copy = save_as_utf_8(engine.scratch, aligned)
    # R quotes all text, so there a bare NA is missing.
    is_from_r = not re.search(r"[^\W\d]", re.sub(r"\b(NA|TRUE|FALSE|Inf)\b|\de", "", " ".join(lines)))
    cells = Cells(
        [f"c{place}" for place in range(width)],
        separator[0],
        null="NA" if is_from_r else r"\N",
        is_utf_8=codecs.lookup(file.encoding).name in ("utf-8", "utf-8-sig"),
        notes=file.notes(),
    )
    rows = _csv_rows([copy], cells, f"nullstr = '{cells.null}', null_padding = true, parallel = false")
    breaks = "len(string_split(concat(*COLUMNS('^c')), '\n')) - 1"
    line = f"CAST(ordinality + sum({breaks}) OVER (ROWS UNBOUNDED PRECEDING) - ({breaks}) AS BIGINT)"
    texts = [f"replace({column}, '{EMPTY}', '')" for column in cells.columns]
    try:
        keep_cells(engine, texts, f"{rows} WITH ORDINALITY", line, has_nulls="c0 IS NULL")
    except DatabaseError as error:
        if bad_row := re.search(r"CSV Error on Line: (\d+)", str(error)):
            raise SqlmineError(f"Row {bad_row[1]} has too many cells, or a stray quote. {QUOTING}") from error
        raise
    [end_marks] = engine.row(f"DELETE FROM {CELLS} WHERE c0 = '{END}'")
    if not end_marks:
        [last_line] = engine.row(f"SELECT COALESCE(max(line), 1) FROM {CELLS}")
        raise SqlmineError(f"The quotes in line {last_line} or the next do not pair up. {QUOTING}")
    return cells


def plain_rows(files: Sequence[Path], cells: Cells) -> str:
    """A relation of the rows of files that are plain CSV in UTF-8 with a header. Any others make it fail."""
    return _csv_rows(files, cells, f"nullstr = ['', '{cells.null}'], header = true")


def _csv_rows(files: Sequence[Path], cells: Cells, options: str) -> str:
    delimiter = DIALECT.string((cells.separator or ",").replace(" ", "\t"))
    return (
        f"read_csv([{', '.join(map(path_literal, files))}],"
        f" columns = {dict.fromkeys(cells.columns, 'VARCHAR')},"
        f" delim = {delimiter}, quote = '\"', escape = '\"', allow_quoted_nulls = false,"
        f" auto_detect = false, hive_partitioning = false, {options})"
    )


def _separator(lines: list[str], *, is_csv: bool) -> str:
    """The separator that parts the most lines into equally many cells."""

    def parted_alike(pattern: str) -> int:
        line_widths = (len(re.split(pattern, line.strip(" "))) for line in lines)
        widths = Counter(dropwhile(lambda width: width == 1, line_widths))  # titles have one cell
        rows, width = max(((rows, width) for width, rows in widths.items()), default=(0, 1))
        return rows if width > 1 else 0

    # Banks end each cell with a tab, so that a spreadsheet takes it for text.
    lines = [line.replace("\t", "") if ENDS_CELLS_IN_TABS.fullmatch(line) else line for line in lines]
    fits = {separator: parted_alike(re.escape(separator)) for separator in SEPARATORS}
    # A CSV file may have one column of several words, but hardly a name of three.
    if not any(fits.values()):
        tried = ("  ", " ") if lines and (not is_csv or len(lines[0].split()) > 2) else ()
        fits = {",": 0} | {spaces: parted_alike(f"{spaces}+") for spaces in tried}
    return max(fits, key=fits.__getitem__)


def _aligned(block: str, separator: str) -> str:
    """Mark a block's empty lines, and drop the padding that DuckDB would take for cells or their text."""
    if separator[0] == " ":
        block = re.sub("(?m)^ +", "", block)
        block = re.sub(f"({QUOTED})|{separator}+", lambda match: match[1] or "\t", block)
    elif separator != "\t" and ('"\t' in block or '\t"' in block):
        edge = rf"[^\n{re.escape(separator)}]"
        block = re.sub(rf'(?<!{edge})[ \t]*("[^"]*(?:""[^"]*)*")[ \t]*(?!{edge})', r"\1", block)
    elif '  "' in block:
        block = re.sub(rf'  (?<![^\n{re.escape(separator)}]  ) *(?="[^"])', "", block)
    return re.sub(r"\n(?=\n)", f"\n{EMPTY}", f"\n{block}")[1:]
