"""An Iceberg table without its catalog: which version is current, and where its files are now."""

import re
from collections import Counter
from pathlib import Path

from pyarrow.fs import LocalFileSystem  # type: ignore[import-untyped]
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io.pyarrow import PyArrowFile, PyArrowFileIO
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import StaticTable
from pyiceberg.table.metadata import TableMetadata

from sqlmine.base.errors import SqlmineError
from sqlmine.files.lakes import iceberg_metadata

COMMITTED = re.compile(r"v(\d+)\.")
"""Without a catalog, a writer commits by giving its metadata file such a name."""
NUMBERED = re.compile(r"(\d+)-[\da-f]{8}-")
"""With a catalog, it writes such a file first, and may then fail to commit it."""
SCHEME = re.compile(r"^\w\w+:/*")
ADVICE = "give the path of the metadata file that the catalog names."


class FolderIO(PyArrowFileIO):
    """Reads a table's files from the folder that was given, though its metadata says where it was written."""

    def __init__(self, written_at: str, folder: Path) -> None:
        super().__init__()
        self._written_at = SCHEME.sub("/", written_at).rstrip("/") + "/"
        self._folder = folder

    def new_input(self, location: str) -> PyArrowFile:
        """The local file for a location in the metadata. A remote one is refused."""
        path = SCHEME.sub("/", location)
        if path.startswith(self._written_at):
            return _local_file(self._folder / path.removeprefix(self._written_at))
        if path != location and not location.startswith("file:"):
            raise SqlmineError(f"Its file {location} is not on this machine.")
        return _local_file(Path(path))


def scan_iceberg(path: Path) -> tuple[object, list[str]]:
    """A stream of the rows of a table's folder or metadata file, and any notes on the version."""
    file, notes = _current_metadata(path) if path.is_dir() else (path, [])
    metadata = _read_metadata(file)
    files = FolderIO(metadata.location, file.parent.parent)
    table = StaticTable(("table",), metadata, str(file), files, NoopCatalog("none"))
    return table.scan().to_arrow_batch_reader(), notes


def _current_metadata(folder: Path) -> tuple[Path, list[str]]:
    """The metadata file of a table's current version, and a note if that is not certain."""
    files = iceberg_metadata(folder)
    committed = _versions(files, COMMITTED)
    numbered = _versions(files, NUMBERED)
    if committed and not numbered:
        return max(committed, key=committed.__getitem__), []  # a version hint may lag behind
    versions = committed | numbered
    if not versions:
        raise SqlmineError(f"None of its metadata files has a version's number, so {ADVICE}")
    hinted = _hinted(folder, versions)
    if len(hinted) == 1 and versions[hinted[0]] == max(versions.values()):
        return hinted[0], []
    if len(hinted) == 1:
        file, reason = hinted[0], "which its version hint names, though there are later ones"
    else:
        file, reason = _newest(versions), "its newest version"
    return file, [
        f"The Iceberg table {folder.name} is read as of metadata/{file.name}, {reason}. Only its catalog"
        f" knows which was committed last. To be sure, {ADVICE}"
    ]


def _versions(files: list[Path], pattern: re.Pattern[str]) -> dict[Path, int]:
    return {file: int(match[1]) for file in files if (match := pattern.match(file.name))}


def _hinted(folder: Path, versions: dict[Path, int]) -> list[Path]:
    """The metadata files that the version hint names, by their name or number."""
    hint_file = folder / "metadata" / "version-hint.text"
    hint = hint_file.read_text(encoding="utf-8").strip() if hint_file.exists() else ""
    return [
        file for file, number in versions.items() if hint in (file.name, file.name.split(".")[0], str(number))
    ]


def _newest(versions: dict[Path, int]) -> Path:
    """The file with the highest number, unless another could as well be the current one.

    A number repeats after a commit that lost a race, and where a dropped table was made anew in its folder.
    """
    newest = max(versions, key=versions.__getitem__)
    repeats = Counter(versions.values())
    metadata = _read_metadata(newest)
    for file, number in versions.items():
        if file != newest and repeats[number] > 1:
            other = _read_metadata(file)
            is_later_table = (
                other.table_uuid != metadata.table_uuid and other.last_updated_ms > metadata.last_updated_ms
            )
            if number == versions[newest] or is_later_table:
                raise SqlmineError(
                    f"Either of metadata/{newest.name} and metadata/{file.name} may belong to its current"
                    f" version, so {ADVICE}"
                )
    return newest


def _read_metadata(file: Path) -> TableMetadata:
    return FromInputFile.table_metadata(_local_file(file))


def _local_file(path: Path) -> PyArrowFile:
    return PyArrowFile(str(path), str(path), LocalFileSystem())
