"""Which tables a file or a folder holds, and what they are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlmine.errors import SqlmineError
from sqlmine.files.cells import distinct_names

ENDING = re.compile(r"\.(?:(csv|tsv|txt|json|jsonl|ndjson)(?:\.gz)?|(parquet|xlsx))$", re.IGNORECASE)
ENDINGS = ".csv, .tsv, .txt, .json, .jsonl or .ndjson, also with .gz; .parquet; .xlsx"
PART = re.compile(r"(part|data|chunk)?[-_.\da-f]*\d(_part|[-_.\da-f]|snappy|gz|zstd)*\.parquet")


@dataclass(frozen=True)
class FileTable:
    path: Path
    sheet: str | None = None
    parts: Sequence[Path] = ()
    """The Parquet files of a folder that is one table."""
    is_minor: bool = False

    @property
    def format(self) -> str:
        found = ENDING.search(self.path.name)
        return (found[1] or found[2]).lower() if found and not self.parts else "parquet"

    def __str__(self) -> str:
        return self.path.name if self.sheet is None else f"sheet {self.sheet} of {self.path.name}"


def list_tables(path: Path) -> dict[str, FileTable]:
    if not path.is_dir():
        named = [(table.sheet or _stem(path), table) for table in _in_file(path)]
    elif parts := _parts(path):
        named = [(_stem(path.resolve()), FileTable(path, parts=parts))]
        named += [(_stem(one), FileTable(one, is_minor=True)) for one in parts if one.parent == path]
    elif not (named := _in_folder(path)):
        raise SqlmineError(f"The folder {path} has no file that ends in {ENDINGS}.")
    names, tables = zip(*named, strict=True)
    return dict(zip(distinct_names(names), tables, strict=True))


def _stem(path: Path) -> str:
    return ENDING.sub("", path.name)


def _entries(folder: Path) -> list[Path]:
    """Without hidden ones, and the lock that Excel keeps beside an open workbook."""
    shown = (one for one in folder.glob("*") if not one.name.startswith((".", "~$")))
    return sorted(one for one in shown if one.is_dir() or ENDING.search(one.name))


def _parts(folder: Path) -> list[Path]:
    """Its Parquet files, if they are numbered parts or lie in folders such as `year=2024`."""
    entries = [one for one in _entries(folder) if not one.name.startswith("_")]
    if entries and all(one.is_dir() and "=" in one.name for one in entries):
        return sorted(part for one in entries for part in one.rglob("[!._]*.parquet"))
    return entries if all(PART.fullmatch(one.name) for one in entries) else []


def _in_folder(folder: Path) -> list[tuple[str, FileTable]]:
    entries = [one for one in _entries(folder) if one.is_file() or _parts(one)]
    stems, named = Counter(_stem(one).casefold() for one in entries), []
    for entry in entries:
        tables = _in_file(entry) if entry.is_file() else [FileTable(entry, parts=_parts(entry))]
        stem = _stem(entry) if stems[_stem(entry).casefold()] == 1 else entry.name.replace(".", "_")
        named += [(f"{stem}_{table.sheet}" if len(tables) > 1 else stem, table) for table in tables]
    return named


def _in_file(path: Path) -> list[FileTable]:
    if (whole := FileTable(path)).format != "xlsx":
        return [whole]
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        names = book.sheet_names
        widths = {name: book.load_sheet(name, n_rows=0).width if names[1:] else 1 for name in names}
    except fastexcel.FastExcelError:
        return [whole]  # whoever uses it hears what is wrong with it
    widest = max(widths.values(), default=0)
    sheets = [FileTable(path, name, is_minor=own == 1 < widest) for name, own in widths.items() if own]
    return sheets or [whole]
