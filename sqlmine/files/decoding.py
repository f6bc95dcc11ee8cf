"""From a file's bytes to its text, in the encoding that the user or charset-normalizer names."""

import gzip
import math
import re
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from pathlib import Path

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message

BLOCK = 2**20
COPY_NAME = "text"
CODE_PAGES = {"cp1252": "Windows-1252 (Western European)", "cp1250": "Windows-1250 (Central European)"}
ENCODINGS = ["utf_8", "utf_16", *CODE_PAGES]
"""The first that fits a file is taken. The library's own ranking misreads half of all small 1252 files."""


class TextFile:
    """A file of text, which may be compressed."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path = path
        self._sample = b"" if encoding else self._first_block_beyond_ascii()
        self.encoding = encoding or _likeliest_encoding(self._sample)

    def blocks(self) -> Iterator[str]:
        """Yield the text in blocks of whole lines, each of which ends in a line feed."""
        opener = gzip.open if _is_compressed(self._path) else open
        try:
            with opener(self._path, "rt", encoding=self.encoding) as file:
                while block := file.read(BLOCK):
                    yield (block + file.readline()).replace("\ufeff", "").removesuffix("\n") + "\n"
        except UnicodeError as error:
            raise SqlmineError(
                Message(
                    "It is not all text in {encoding}."
                    " Save it as UTF-8, or name its encoding with {option.encoding}.",
                    encoding=self.encoding.replace("_", "-"),
                )
            ) from error

    def notes(self) -> list[str]:
        """Name a code page that was guessed, with a word by which the reader can check it."""
        if not self._sample or self.encoding not in CODE_PAGES:
            return []
        words = re.findall(r'[^\s,;|"]+', self._sample.decode(self.encoding))
        # Kraków reads alike in most code pages, so it would prove nothing.
        example = max((word[:30] for word in words if not word.isascii()), key=self._doubt, default="\xa0")
        return [
            Message(
                "{file} is not UTF-8, and is read as {code_page}, which gives '{example}'."
                " If that is wrong, name its code page with {option.encoding}, such as cp1250 or cp1254.",
                file=self._path.name,
                code_page=CODE_PAGES[self.encoding],
                example=example,
            )
        ]

    def _doubt(self, word: str) -> tuple[bool, bool]:
        """Whether a neighbouring code page reads the word otherwise, and whether it has an accent."""
        raw = word.encode(self.encoding)
        differs = any(raw.decode(other, "replace") != word for other in ("cp1252", "cp1250", "cp1254"))
        return differs, bool(re.search(r"[^\W\x00-\x7f]", word))

    def _first_block_beyond_ascii(self) -> bytes:
        with open_bytes(self._path) as raw:
            sample = next((block for block in iter(lambda: raw.read(BLOCK), b"") if not block.isascii()), b"")
            # A character that is cut in two would rule out its encoding. So read on to a byte below "0", such
            # as a space, a comma or a line feed: in UTF-8 that is a whole character. Pairs suit UTF-16.
            while sample[-1:] >= b"0" and (more := raw.read(2)):
                sample += more
        return sample


def open_bytes(path: Path) -> BufferedIOBase:
    """Open a file for reading, through gzip if it is compressed."""
    return gzip.open(path) if _is_compressed(path) else path.open("rb")


def save_as_utf_8(folder: Path, blocks: Iterable[str]) -> Path:
    """Write the copy of a file's text that DuckDB reads into a scratch folder, and give its path."""
    path = folder / COPY_NAME
    with path.open("wb") as file:
        file.writelines(block.encode() for block in blocks)
    return path


def _is_compressed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _likeliest_encoding(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    readings = from_bytes(sample, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    return min((reading.encoding for reading in readings), key=ENCODINGS.index, default="utf_8")
