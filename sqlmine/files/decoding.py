"""From a file's bytes to its text, in the encoding that the user or charset-normalizer names."""

import gzip
import math
import re
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import chain
from pathlib import Path

from sqlmine.errors import SqlmineError

BLOCK = 2**20
UNICODE, WESTERN = ("utf_8", "utf_16"), "cp1252"
CODE_PAGES = {
    WESTERN: "Windows-1252 (Western European)",
    "cp1250": "Windows-1250 (Central European)",
    "cp1254": "Windows-1254 (Turkish)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "cp1253": "Windows-1253 (Greek)",
    "cp932": "Windows-932 (Japanese)",
    "gb18030": "GB18030 (Chinese)",
    "cp949": "Windows-949 (Korean)",
}
CLEARLY_LESS_CHAOS = 0.1


class TextFile:
    """A file of text, which may be compressed."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path = path
        self._sample = b"" if encoding else self._first_block_beyond_ascii()
        self.encoding = encoding or _likeliest_encoding(self._sample)

    def blocks(self) -> Iterator[str]:
        """Whole lines, each of which ends in a line feed."""
        opener = gzip.open if _is_compressed(self._path) else open
        try:
            with opener(self._path, "rt", encoding=self.encoding) as file:
                while block := file.read(BLOCK):
                    yield (block + file.readline()).replace("\ufeff", "").removesuffix("\n") + "\n"
        except UnicodeError as error:
            raise SqlmineError(
                f"It is not all text in {self.encoding.replace('_', '-')}."
                " Save it as UTF-8, or name its encoding with --encoding."
            ) from error

    def notes(self) -> list[str]:
        """Name a code page that was guessed, with a word by which the reader can check it."""
        if not self._sample or self.encoding not in CODE_PAGES:
            return []
        words = re.findall(r'[^\s,;|"]+', self._sample.decode(self.encoding))
        telling = (word for word in words if re.search(r"[^\W\x00-\x7f]", word))
        example = next(chain(telling, (word for word in words if not word.isascii())), "\xa0")[:30]
        return [
            f"{self._path.name} is not UTF-8, and is read as {CODE_PAGES[self.encoding]}, which gives"
            f" '{example}'. If that is wrong, name its code page with --encoding, such as cp1250 or cp1254."
        ]

    def _first_block_beyond_ascii(self) -> bytes:
        with open_bytes(self._path) as raw:
            sample = next((block for block in iter(lambda: raw.read(BLOCK), b"") if not block.isascii()), b"")
            while sample[-1:] >= b"0" and (more := raw.read(2)):  # end on a whole character
                sample += more
        return sample


def open_bytes(path: Path) -> BufferedIOBase:
    """Open a file for reading, through gzip if it is compressed."""
    return gzip.open(path) if _is_compressed(path) else path.open("rb")


def _is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _likeliest_encoding(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    readings = from_bytes(
        sample, cp_isolation=[*UNICODE, *CODE_PAGES], threshold=math.inf, preemptive_behaviour=False
    )
    by_name = {name: reading for reading in readings for name in reading.could_be_from_charset}
    best, western = readings.best(), by_name.get(WESTERN)
    # Bytes that are valid UTF-8 are hardly ever anything else.
    if best is None or not by_name.keys().isdisjoint(UNICODE):
        return "utf_16" if "utf_16" in by_name else "utf_8"
    # Among near ties, the library's first choice is wrong for most Western European files.
    if western and not (
        best.chaos < western.chaos - CLEARLY_LESS_CHAOS and best.coherence > western.coherence
    ):
        return WESTERN
    return best.encoding
