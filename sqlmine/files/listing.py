"""Which tables a file or a folder holds, and what they are called."""

from collections import Counter
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from sqlmine.errors import SqlmineError
from sqlmine.files.cells import distinct_names


class Format(Enum):
    DELIMITED = auto()
    PARQUET = auto()
    JSON_LINES = auto()
    WORKBOOK = auto()


FORMATS = {
    ".csv": Format.DELIMITED,
    ".tsv": Format.DELIMITED,
    ".txt": Format.DELIMITED,
    ".parquet": Format.PARQUET,
    ".jsonl": Format.JSON_LINES,
    ".ndjson": Format.JSON_LINES,
    ".xlsx": Format.WORKBOOK,
}
# Hidden files, and the lock that Excel keeps beside an open workbook.
IGNORED_PREFIXES = (".", "~$")


@dataclass(frozen=True)
class FileTable:
    path: Path
    sheet: str | None = None

    @property
    def format(self) -> Format:
        return FORMATS[self.path.suffix.lower()]

    def __str__(self) -> str:
        return self.path.name if self.sheet is None else f"sheet {self.sheet} of {self.path.name}"


def require_known(path: Path) -> None:
    if not path.is_dir() and path.suffix.lower() not in FORMATS:
        raise SqlmineError(
            f"{path} is not a DuckDB or SQLite database, nor a kind of file that sqlmine reads. "
            f"Save or rename it as one of: {', '.join(FORMATS)}."
        )


def list_tables(path: Path) -> dict[str, FileTable]:
    if path.is_dir():
        named = _in_folder(path)
    else:
        named = [(table.sheet or path.stem, table) for table in _in_file(path)]
    names, tables = zip(*named, strict=True)
    return dict(zip(distinct_names(names), tables, strict=True))


def _in_folder(folder: Path) -> list[tuple[str, FileTable]]:
    try:
        files = sorted(filter(_is_data, folder.iterdir()))
    except OSError as error:
        raise SqlmineError(f"Cannot read {folder}: {error.strerror}.") from error
    if not files:
        raise SqlmineError(f"The folder {folder} has no file that ends in one of: {', '.join(FORMATS)}.")
    stems = Counter(file.stem.casefold() for file in files)
    named = []
    for file in files:
        stem = file.stem if stems[file.stem.casefold()] == 1 else f"{file.stem}_{file.suffix[1:]}"
        tables = _in_file(file)
        named += [(f"{stem}_{table.sheet}" if len(tables) > 1 else stem, table) for table in tables]
    return named


def _is_data(path: Path) -> bool:
    return path.suffix.lower() in FORMATS and not path.name.startswith(IGNORED_PREFIXES) and path.is_file()


def _in_file(path: Path) -> list[FileTable]:
    whole = FileTable(path)
    sheets = _filled_sheets(path) if whole.format is Format.WORKBOOK else []
    return [FileTable(path, sheet) for sheet in sheets] or [whole]


def _filled_sheets(path: Path) -> list[str]:
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        if len(book.sheet_names) == 1:
            return book.sheet_names
        return [name for name in book.sheet_names if book.load_sheet(name, n_rows=0).width]
    except fastexcel.FastExcelError:
        # It is listed as one table, and whoever uses that hears what is wrong with it.
        return []
