"""Private folders for rows that pass through the disk. The next run removes those of a killed one."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import BinaryIO

from sqlmine.base.errors import DatabaseError

PREFIX = "sqlmine-"
CLAIM = "claimed-by-sqlmine"
"""A file that a folder's process keeps locked. The system unlocks it however that process ends."""


class ScratchFolder:
    """A folder that only this user can open. It is removed on `close`, or when Python exits."""

    def __init__(self) -> None:
        try:
            remove_abandoned_folders()
            self._folder = TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True)
            self.path = Path(self._folder.name)
            self._claim = (self.path / CLAIM).open("wb", buffering=0)
            # Until it has content, no other process tries the lock. Nor does any, if the disk has no locks.
            with suppress(OSError):
                _lock(self._claim)
                self._claim.write(b"\n")
        except OSError as error:
            raise DatabaseError(
                f"The disk is full, or has no temporary folder. Set TMPDIR. ({error})"
            ) from error

    def close(self) -> None:
        """Remove the folder and all that is in it."""
        self._claim.close()
        self._folder.cleanup()


def remove_abandoned_folders() -> None:
    """Remove the scratch folders of this user's processes that were killed."""
    for folder in Path(gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):  # it is in use, another user's, or not ours at all
            if (folder / CLAIM).stat().st_size:
                with (folder / CLAIM).open("r+b") as claim:
                    _lock(claim)
                shutil.rmtree(folder)


def _lock(file: BinaryIO) -> None:
    """Lock a file until it is closed, or raise OSError if it is locked already."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
