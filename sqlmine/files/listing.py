"""Which tables a file, a folder or a glob holds, and what they are called."""

import glob
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from sqlmine.base.errors import SqlmineError
from sqlmine.files.cells import distinct_names
from sqlmine.files.lakes import Lake, lake_at, require_outside_lakes
from sqlmine.files.series import PART, find_series, have_one_header, in_natural_order, series_name

ENDING = re.compile(r"\.(?:(csv|tsv|txt|json|jsonl|ndjson)(?:\.gz)?|(parquet|xlsx?))$", re.IGNORECASE)
ENDINGS = ".csv, .tsv, .txt, .json, .jsonl or .ndjson, also with .gz; .parquet; .xlsx or .xls"
DELIMITED = ("csv", "tsv", "txt")
WORKBOOKS = ("xlsx", "xls")
NULL_PARTITIONS = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")


@dataclass(frozen=True)
class FileTable:
    """Where one table's rows are: in a file, a sheet, several files, or a Delta or Iceberg table."""

    path: Path
    sheet: str | None = None
    parts: Sequence[Path] = ()
    """The files, at or below `path`, of a table that has several."""
    is_minor: bool = False
    lake: Lake | None = None
    skipped: Sequence[Path] = ()
    """What a glob matches, but is not read."""

    @property
    def files(self) -> Sequence[Path]:
        """The table's parts, or else its one file."""
        return self.parts or [self.path]

    @property
    def format(self) -> str:
        """The ending of the table's files, such as `csv`, in lower case and without `.gz`."""
        return _format(self.files[0])

    def partition(self, part: Path) -> dict[str, str | None]:
        """The columns that a part has from folders such as `year=2024`."""
        pairs = (name.split("=", 1) for name in part.relative_to(self.path).parts[:-1] if "=" in name)
        return {unquote(key): None if value in NULL_PARTITIONS else unquote(value) for key, value in pairs}

    def __str__(self) -> str:
        return self.path.name if self.sheet is None else f"sheet {self.sheet} of {self.path.name}"


NamedTables = list[tuple[str, FileTable]]


def is_glob(path: Path) -> bool:
    """Whether a path is no file's own name, but a pattern that matches some."""
    if path.exists() or not _has_wildcard(str(path)):
        return False
    _, matches = _matches(path.absolute())
    return bool(matches)


def list_tables(path: Path) -> dict[str, FileTable]:
    """The tables in a file, a folder or a glob, by distinct names."""
    names, tables = zip(*_named_tables(path), strict=True)
    return dict(zip(distinct_names(names), tables, strict=True))


def _named_tables(path: Path) -> NamedTables:
    if is_glob(path):
        return _in_glob(path)
    if lake := lake_at(path):
        folder = path.resolve() if path.is_dir() else path.resolve().parents[1]
        return [(folder.name, FileTable(path, lake=lake))]
    if not path.is_dir():
        return [(table.sheet or _stem(path), table) for table in in_file(path)]
    parts = _parquet_parts(path)
    require_outside_lakes(parts or [entry for entry in _entries(path) if _format(entry) == "parquet"])
    if parts:
        named = [(_stem(path.resolve()), FileTable(path, parts=parts))]
        named += [(_stem(part), FileTable(part, is_minor=True)) for part in parts if part.parent == path]
        return named
    if named := _with_series(path, _in_folder(path)):
        return named
    require_outside_lakes(_files_below(path))
    raise SqlmineError(f"The folder {path} has no file that ends in {ENDINGS}.")


def _format(path: Path) -> str:
    ending = ENDING.search(path.name)
    return (ending[1] or ending[2]).lower() if ending else ""


def _stem(path: Path) -> str:
    return ENDING.sub("", path.name)


def _has_wildcard(text: str) -> bool:
    return glob.escape(text) != text


def _entries(folder: Path) -> list[Path]:
    """A folder's subfolders and its files of known formats.

    Hidden ones, Spark's unfinished output, and Excel's lock beside an open workbook are left out.
    """
    shown = (entry for entry in folder.glob("*") if not entry.name.startswith((".", "~$")))
    return sorted(
        entry for entry in shown if (entry.name != "_temporary" if entry.is_dir() else _format(entry))
    )


def _is_data(name: str) -> bool:
    """Whether a name may be that of a table's part. `_temporary` or `_metadata` is its writer's own."""
    return not name.startswith((".", "~$")) and (not name.startswith("_") or "=" in name)


def _data_entries(folder: Path) -> list[Path]:
    return [entry for entry in _entries(folder) if _is_data(entry.name)]


def _files_below(folder: Path) -> Iterator[Path]:
    for entry in _data_entries(folder):
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in (folder.resolve(), *folder.resolve().parents):  # a link may lead back up
            yield from _files_below(entry)


def _partitioned_files(folder: Path) -> list[Path]:
    """The files below a folder, if it has only folders such as `year=2024`."""
    is_partitioned = all(entry.is_dir() and "=" in entry.name for entry in _data_entries(folder))
    return list(_files_below(folder)) if is_partitioned else []


def _parquet_parts(folder: Path) -> list[Path]:
    """A folder's Parquet files, if they are numbered parts or lie in partitions."""
    entries = _data_entries(folder)
    if all(_format(entry) == "parquet" and PART.fullmatch(_stem(entry)) for entry in entries):
        files = list(_files_below(folder))
    else:
        files = _partitioned_files(folder)
    return [file for file in files if _format(file) == "parquet"]


def _text_parts(folder: Path) -> list[Path]:
    """A folder's files, if all are CSV files with one header that form one series or lie in partitions."""
    partitioned = _partitioned_files(folder)
    files = partitioned or _data_entries(folder)
    if not files or not all(file.is_file() and _format(file) in DELIMITED for file in files):
        return []
    if partitioned:
        return in_natural_order(files) if have_one_header(files) else []
    return next((series for series in find_series(files) if len(series) == len(files)), [])


def _in_folder(folder: Path) -> NamedTables:
    """A table for each file or sheet, each Delta or Iceberg table, and each folder of Parquet parts."""
    tables_by_entry = {entry: tables for entry in _entries(folder) if (tables := _in_entry(entry))}
    stems = Counter(_stem(entry).casefold() for entry in tables_by_entry)
    # The xls workbook from which a file was exported does not take that file's name away.
    rivals = Counter(_stem(entry).casefold() for entry in tables_by_entry if _format(entry) != "xls")
    named = []
    for entry, tables in tables_by_entry.items():
        namesakes = stems if _format(entry) == "xls" else rivals
        is_alone = namesakes[_stem(entry).casefold()] == 1
        stem = _stem(entry) if is_alone else entry.name.replace(".", "_")
        named += [(f"{stem}_{table.sheet}" if len(tables) > 1 else stem, table) for table in tables]
    return named


def _in_entry(entry: Path) -> list[FileTable]:
    if entry.is_file():
        return in_file(entry)
    if lake := lake_at(entry):
        return [FileTable(entry, lake=lake)]
    parts = _parquet_parts(entry)
    return [FileTable(entry, parts=parts)] if parts else []


def _with_series(folder: Path, named: NamedTables) -> NamedTables:
    """Add a table for each series of CSV files. The files themselves keep their names, as minor tables."""
    if parts := _text_parts(folder):
        added = [(_stem(folder.resolve()), FileTable(folder, parts=parts))]
    else:
        files = [table.path for _, table in named if table.format in DELIMITED]
        # Beside other tables, a pair is as likely two tables of one layout.
        longer = [series for series in find_series(files) if len(series) > 2]
        added = [
            (series_name(series) or folder.resolve().name, FileTable(folder, parts=series))
            for series in longer
        ]
        # Beside a folder's only table, a subfolder is more likely an archive or some output.
        is_minor = sum(not table.is_minor for _, table in named) == 1
        for entry in _entries(folder):
            if entry.is_dir() and not lake_at(entry) and (parts := _text_parts(entry)):
                added.append((entry.name, FileTable(entry, parts=parts, is_minor=is_minor)))
    stacked = {part for _, table in added for part in table.parts}
    taken = {name.lower() for name, _ in named}
    return [
        *((name, replace(table, is_minor=True) if table.path in stacked else table) for name, table in named),
        *((f"{name}_all" if name.lower() in taken else name, table) for name, table in added),
    ]


def _matches(pattern: Path) -> tuple[Path, list[Path]]:
    """The folder below which a glob's wildcards start, and what it matches."""
    fixed = takewhile(lambda folder: folder.is_dir() or not _has_wildcard(folder.name), pattern.parents[::-1])
    root = list(fixed)[-1]
    names = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    return root, [root / name for name in names]


def _is_leftover(match: Path, root: Path, pattern: Path) -> bool:
    """Whether a wildcard has led to Excel's lock, `_SUCCESS`, or a folder such as `_temporary`."""
    names = match.relative_to(root).parts
    if _format(match) and match.name.startswith(("_", ".")):
        names = names[:-1]
    return not all(_is_data(name) or name in pattern.parts for name in names)


def _in_glob(pattern: Path) -> NamedTables:
    """One table of all the files that match, and of those in the folders that match."""
    root, all_matches = _matches(pattern)
    matches = [match for match in all_matches if not _is_leftover(match, root, pattern)]
    taken = {match for match in matches if _format(match) or match.is_dir()}
    skipped = [match.relative_to(root) for match in in_natural_order(set(all_matches) - taken)]
    if not matches:
        raise SqlmineError(
            f"{pattern} matches only what programs keep for themselves, such as {skipped[0]}."
            " To read that, name it without a wildcard."
        )
    if len(matches) == 1 and matches[0].is_dir():
        return [(name, replace(table, skipped=skipped)) for name, table in _named_tables(matches[0])]
    below = (_files_below(match) if match.is_dir() else [match] for match in matches)
    files = in_natural_order({file for files in below for file in files if _format(file)})
    require_outside_lakes(file for file in files if _format(file) == "parquet")
    formats = sorted({_format(file) for file in files})
    if not formats:
        raise SqlmineError(f"{pattern} matches no file that ends in {ENDINGS}.")
    if len(formats) > 1:
        raise SqlmineError(
            f"{pattern} matches both .{formats[0]} and .{formats[1]} files. End it in one of them."
        )
    prefix = re.split(r"[*?[]", _stem(pattern))[0].rstrip("-_. 0123456789")
    return [(prefix or root.resolve().name, FileTable(root, parts=files, skipped=skipped))]


def in_file(path: Path) -> list[FileTable]:
    """The file as a table, or each sheet of a workbook that is not empty."""
    whole = FileTable(path)
    if whole.format not in WORKBOOKS:
        return [whole]
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        names = book.sheet_names
        widths = {name: book.load_sheet(name, n_rows=0).width if len(names) > 1 else 1 for name in names}
    except fastexcel.FastExcelError:
        return [whole]  # whoever uses it hears what is wrong with it
    widest = max(widths.values(), default=0)
    sheets = [
        FileTable(path, name, is_minor=width == 1 and widest > 1) for name, width in widths.items() if width
    ]
    return sheets or [whole]
