"""Files and DataFrames as the tables of a DuckDB database in memory.

Parquet has types of its own. Every other file is first read as `Cells` of text, by `delimited`,
`json_lines` or `workbook`, and `columns` then gives each column the type that all its cells allow.
"""

import sys
from pathlib import Path

from sqlmine.engines.base import Engine
from sqlmine.engines.files.engine import Files
from sqlmine.errors import SqlmineError
from sqlmine.observer import Observer
from sqlmine.options import ConnectOptions


def open_files(path: Path, observer: Observer, options: ConnectOptions) -> Engine:
    return Files(path, observer, options)


def open_frame(frame: object, observer: Observer, options: ConnectOptions) -> Engine:
    # Whoever holds a DataFrame has imported pandas, so nobody else need wait for it.
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(frame, pandas.DataFrame):
        raise SqlmineError(
            f"Cannot connect to an object of type {type(frame).__name__}. "
            "Give a path, a URL, an open DuckDB connection or a pandas DataFrame."
        )
    from sqlmine.engines.files.frame import Frame

    return Frame(frame, observer, options)
