"""Telling a database file by its first bytes, without disturbing whoever has it open."""

import subprocess
import sys
from pathlib import Path

HEADER_BYTES = 16
READER = f"""
import sys
try:
    sys.stdout.buffer.write(open(sys.argv[1], "rb").read({HEADER_BYTES}))
except OSError as error:
    sys.exit(error.strerror)
"""


def read_header(path: Path) -> bytes:
    """Read a file's first bytes, in a process of their own.

    Closing any descriptor of a file drops all the POSIX locks that this process holds on it. If DuckDB or
    SQLite had the file open here, a second writer could then get in, and one of the two would lose its work.
    """
    reader = subprocess.run([sys.executable, "-I", "-S", "-c", READER, path], capture_output=True)
    if reader.returncode:
        raise OSError(reader.returncode, reader.stderr.decode(errors="replace").strip())
    return reader.stdout


def is_sqlite(header: bytes) -> bool:
    """Whether a file with this header is an SQLite database."""
    return header == b"SQLite format 3\0"


def is_duckdb(header: bytes) -> bool:
    """Whether a file with this header is a DuckDB database."""
    return header[8:12] == b"DUCK"
