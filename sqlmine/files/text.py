"""A text file as DuckDB can read it: in UTF-8, with one kind of line end."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlmine.errors import SqlmineError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""In order of preference: bytes that are valid UTF-8 are hardly ever anything else."""
BLANK_LINE = re.compile(r"\n[ \t]+(?=\n|\Z)")


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    # Left to choose among all encodings, it often takes a small Windows-1252 file for something else.
    readings = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=1)
    decoded = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding), default=None)
    if decoded is None:
        raise SqlmineError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return BLANK_LINE.sub("\n", str(decoded).replace("\r\n", "\n").replace("\r", "\n"))


def lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))


@contextmanager
def saved(text: str, folder: Path) -> Iterator[Path]:
    path = folder / "text"
    try:
        path.write_bytes(text.encode())
        yield path
    finally:
        path.unlink(missing_ok=True)
