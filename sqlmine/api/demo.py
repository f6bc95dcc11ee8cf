"""The sample shop."""

from contextlib import closing
from importlib.resources import files
from pathlib import Path

from sqlmine.base.errors import SqlmineError
from sqlmine.base.options import ConnectOptions
from sqlmine.observer import Observer
from sqlmine.source.databases import open_engine, open_for_writing

MARKER = "sqlmine_demo"
"""An empty table by which a later demo knows the shop as its own."""


def build_shop(path: Path, observer: Observer) -> None:
    """Make the sample shop at `path`, unless an earlier demo did. Any other file there is left alone."""
    if path.exists():
        if not _is_shop(path, observer):
            raise SqlmineError(f"{path} exists and is not the sample shop. Give `sqlmine demo` a new path.")
        return
    observer.progress("Building the sample shop")
    try:
        with closing(open_for_writing(path, observer, ConnectOptions())) as engine:
            engine.execute(files("sqlmine.sample_db").joinpath("shop.sql").read_text(encoding="utf-8"))
            engine.execute(f"CREATE TABLE {MARKER} (made_by TEXT)")
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _is_shop(path: Path, observer: Observer) -> bool:
    try:
        with closing(open_engine(path, observer, ConnectOptions(read_only=True))) as engine:
            return any(table.name == MARKER for table in engine.tables())
    except SqlmineError:
        return False
