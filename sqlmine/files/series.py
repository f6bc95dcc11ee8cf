"""Which files of a folder are one table, cut up by day or by size: their names and headers tell."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from sqlmine.files.decoding import open_bytes
from sqlmine.files.spellings import MONTH_NAME

PART = re.compile(r"(part|data|chunk)?[-_.\da-f]*\d(_part|[-_.\da-f]|snappy|gz|zstd)*")
"""The name, without its ending, that Spark and the like give to a part."""
COUNTER = re.compile(rf"(?P<copy>(?<![a-zA-Z])[vV]\d+|\(\d+\))|\d+|(?<![a-zA-Z]){MONTH_NAME}(?![a-zA-Z])")
"""What differs between the names of a series. `v2` and `(2)` do not count: they mark a copy of the rows."""
LONGEST_HEADER = 2**21


def find_series(files: Iterable[Path]) -> list[list[Path]]:
    """The sets of files that have one header, and names that differ only in numbers or months."""
    alike = defaultdict(list)
    for file in files:
        alike[_pattern(file)].append(file)
    return [
        in_natural_order(group) for group in alike.values() if _are_parts(group) and have_one_header(group)
    ]


def series_name(series: Sequence[Path]) -> str:
    """What the names have before they differ: `orders` for `orders_2024-01-31.csv`."""
    return _pattern(series[0]).split("*")[0].rstrip("-_. ")


def have_one_header(files: Iterable[Path]) -> bool:
    """Whether all files start with the same line, but for quotes and spaces. An empty file fits any."""
    try:
        return len({first_line(file).translate(None, b'" ') for file in files} - {b""}) == 1
    except (OSError, EOFError, zlib.error):
        return False  # whoever uses that file hears what is wrong with it


def first_line(file: Path) -> bytes:
    """The file's first line, without a UTF-8 byte-order mark or the line's end."""
    with open_bytes(file) as raw:
        line = raw.readline(LONGEST_HEADER)
    return line.removeprefix(b"\xef\xbb\xbf").split(b"\r")[0].rstrip(b"\n")


def in_natural_order(files: Iterable[Path]) -> list[Path]:
    """Sort files by their paths, with `day2` before `day10`."""

    def padded_path(file: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file))

    return sorted(files, key=lambda file: (padded_path(file), file))


def _are_parts(files: Sequence[Path]) -> bool:
    return len(files) > 1 or _pattern(files[0]).startswith("part-*.")


def _pattern(file: Path) -> str:
    """A file's name with `*` for whatever counts the files of a series."""
    stem, _, ending = file.name.partition(".")
    if stem.startswith("part-") and PART.fullmatch(stem):
        return f"part-*.{ending}"
    return COUNTER.sub(lambda match: match["copy"] or "*", file.name)
