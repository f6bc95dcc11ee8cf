"""Text files, a block at a time: CSV and its kin, and JSON. DuckDB splits a copy in UTF-8."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path

from sqlmine.engines.duckdb import DIALECT, EmbeddedDuckDB
from sqlmine.errors import DatabaseError, SqlmineError
from sqlmine.files.cells import CELLS, Cells, column_names, exact_number, keep_cells, path_literal
from sqlmine.files.decoding import TextFile
from sqlmine.files.listing import FileTable

SEPARATORS = ["\t", ";", "|", ","]
"""The earlier wins a tie: commas are the likeliest to stand inside every row's cells."""
QUOTED = r'(?<!\w)"[^"]*"'
ENDS_CELLS_IN_TABS = re.compile(r"(?:[^\t]+\t(?=[,;|]))+[^\t]+\t?")
QUOTING = 'Put quotes around a cell with a separator, and write a quote in it as "".'
EMPTY, END = "\x1e", "\x04"
"""Marks in the copy. DuckDB would skip an empty line, and an unclosed quote with all that follows it."""


def read_delimited(engine: EmbeddedDuckDB, table: FileTable, blocks: int | None = None) -> Cells:
    file = TextFile(table.path, engine.options.encoding)
    rest = islice(file.blocks(), blocks)
    head = next(rest, "")
    stated = re.match(r'"?sep=([^"\n]).*', head, re.IGNORECASE)
    head = head[stated.end() :] if stated else head
    lines = [line for line in re.sub(QUOTED, "0", head).split("\n") if line.strip()][:1000]
    separator = stated[1] if stated else _separator(lines, is_csv=table.format == "csv")
    width = max((line.count(separator) for line in lines), default=0) + 2  # a spare one, for a long row
    copy = _saved(engine, (_aligned(block, separator) for block in chain([head], rest, [f"{END}\n"])))
    # R quotes all text, so there a bare NA is missing.
    is_from_r = not re.search(r"[^\W\d]", re.sub(r"\b(NA|TRUE|FALSE|Inf)\b|\de", "", " ".join(lines)))
    cells = Cells(
        [f"c{at}" for at in range(width)],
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
        if found := re.search(r"CSV Error on Line: (\d+)", str(error)):
            raise SqlmineError(f"Row {found[1]} has too many cells, or a stray quote. {QUOTING}") from error
        raise
    if not engine.row(f"DELETE FROM {CELLS} WHERE c0 = '{END}'")[0]:
        [last] = engine.row(f"SELECT COALESCE(max(line), 1) FROM {CELLS}")
        raise SqlmineError(f"The quotes in line {last} or the next do not pair up. {QUOTING}")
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
    def parted_alike(pattern: str) -> int:
        widths = Counter(dropwhile((1).__eq__, (len(re.split(pattern, line.strip(" "))) for line in lines)))
        width, rows = max(widths.items(), key=lambda item: (item[1], item[0]), default=(1, 0))
        return rows if width > 1 else 0

    # Banks end each cell with a tab, so that a spreadsheet takes it for text.
    lines = [line.replace("\t", "") if ENDS_CELLS_IN_TABS.fullmatch(line) else line for line in lines]
    fits = {one: parted_alike(re.escape(one)) for one in SEPARATORS}
    # A CSV file may have one column of several words, but hardly a name of three.
    if not any(fits.values()):
        tried = ("  ", " ") if lines and (not is_csv or len(lines[0].split()) > 2) else ()
        fits = {",": 0} | {spaces: parted_alike(f"{spaces}+") for spaces in tried}
    return max(fits, key=fits.__getitem__)


def _aligned(block: str, separator: str) -> str:
    """With its empty lines marked, and without the padding that DuckDB would take for cells or their text."""
    if separator[0] == " ":
        block = re.sub("(?m)^ +", "", block)
        block = re.sub(f"({QUOTED})|{separator}+", lambda found: found[1] or "\t", block)
    elif separator != "\t" and ('"\t' in block or '\t"' in block):
        edge = rf"[^\n{re.escape(separator)}]"
        block = re.sub(rf'(?<!{edge})[ \t]*("[^"]*(?:""[^"]*)*")[ \t]*(?!{edge})', r"\1", block)
    elif '  "' in block:
        block = re.sub(rf'  (?<![^\n{re.escape(separator)}]  ) *(?="[^"])', "", block)
    return re.sub(r"\n(?=\n)", f"\n{EMPTY}", f"\n{block}")[1:]


def read_json(engine: EmbeddedDuckDB, table: FileTable) -> Cells:
    """As text, since DuckDB would guess at 01/02/2024 in silence."""
    file = TextFile(table.path, engine.options.encoding)
    copy = path_literal(_saved(engine, file.blocks()))
    objects = f"read_json_objects({copy}, hive_partitioning = false) WITH ORDINALITY"
    own = "if(json_type(json) = 'OBJECT', json_keys(json), error('Each row must be a JSON object.'))"
    shapes = engine.rows(f"SELECT {own} FROM {objects} GROUP BY ALL ORDER BY min(ordinality)")
    if not (keys := list(dict.fromkeys(key for [shape] in shapes for key in shape))):
        raise SqlmineError("It is empty, or has no object with a key.")
    pointers = ", ".join(DIALECT.string("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys)
    rows = f"(SELECT ordinality, json_extract(json, [{pointers}]) AS cells FROM {objects})"
    values = (f"cells[{at + 1}]" for at in range(len(keys)))
    texts = [f"if(json_type({one}) = 'DOUBLE', {exact_number(one)}, {one} ->> '$')" for one in values]
    columns = keep_cells(engine, texts, rows, has_nulls="true")
    is_nested = r"""count(*) = 1 AND bool_or(regexp_matches(concat(*COLUMNS('^c')), '\{"'))"""
    if table.format == "json" and engine.row(f"SELECT {is_nested} FROM {CELLS}")[0]:
        raise SqlmineError("It is one object with others inside. Save the rows as an array of objects.")
    return Cells(columns, names=column_names(keys), notes=file.notes())


def _saved(engine: EmbeddedDuckDB, texts: Iterable[str]) -> Path:
    with (path := engine.scratch / "text").open("wb") as file:
        file.writelines(text.encode() for text in texts)
    return path
