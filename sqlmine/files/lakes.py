"""Recognising a folder whose log says which of its Parquet files hold the table's rows."""

from collections.abc import Iterable
from enum import Enum
from pathlib import Path

from sqlmine.base.errors import SqlmineError

ICEBERG_METADATA = (".metadata.json", ".metadata.json.gz")


class Lake(Enum):
    """A format of table that keeps a log beside its Parquet files."""

    DELTA = "Delta"
    ICEBERG = "Iceberg"
    HUDI = "Hudi"


def lake_at(path: Path) -> Lake | None:
    """The kind of table that this folder is, or of which this is a metadata file."""
    if path.name.endswith(ICEBERG_METADATA) and path.resolve().parent.name == "metadata":
        return Lake.ICEBERG
    try:
        if (path / "_delta_log").is_dir():
            return Lake.DELTA
        if (path / ".hoodie").is_dir():
            return Lake.HUDI
        return Lake.ICEBERG if iceberg_metadata(path) else None
    except PermissionError:
        return None


def iceberg_metadata(folder: Path) -> list[Path]:
    """The files that each describe one version of an Iceberg table."""
    files = (folder / "metadata").glob("[!.]*")
    return sorted(file for file in files if file.name.endswith(ICEBERG_METADATA))


def require_outside_lakes(files: Iterable[Path]) -> None:
    """Refuse Parquet files that belong to such a table, since some of their rows may be deleted ones."""
    for folder in sorted({folder for file in files for folder in file.resolve().parents}, reverse=True):
        if lake := lake_at(folder):
            raise SqlmineError(
                f"The Parquet files of the {lake.value} table {folder} may hold deleted rows."
                " Give that folder itself, and choose rows with a SELECT."
            )
