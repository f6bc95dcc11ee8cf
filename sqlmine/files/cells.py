"""A table of text as every reader hands it over, and the names of its columns."""

import glob
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlmine.engines.base import Engine
from sqlmine.engines.duckdb import DIALECT


@dataclass(frozen=True)
class Cells:
    table: str
    """A work table that `keeping_cells` made."""
    names: dict[str, str]
    """The user's name for each of its columns that is wanted."""
    separator: str | None = None
    point_columns: frozenset[str] = frozenset()
    """The columns in which the file holds fractions as numbers. Their text has a decimal point."""


def cell_columns(width: int) -> list[str]:
    return [f"c{place}" for place in range(width)]


@contextmanager
def keeping_cells(engine: Engine, texts: Sequence[str], relation: str) -> Iterator[str]:
    """A work table of these expressions as `cell_columns`: trimmed, NULL if empty, with no empty rows."""
    columns = cell_columns(len(texts))
    items = ", ".join(
        f"NULLIF(nfc_normalize(trim({text})), '') AS {column}"
        for text, column in zip(texts, columns, strict=True)
    )
    table = engine.materialize(
        f"SELECT * FROM (SELECT {items} FROM {relation}) WHERE COALESCE({', '.join(columns)}) IS NOT NULL"
    )
    try:
        yield table
    finally:
        engine.discard(table)


def path_literal(path: Path) -> str:
    # DuckDB takes every path for a pattern.
    return DIALECT.string(glob.escape(str(path)))


def column_names(headings: Iterable[str]) -> list[str]:
    """Headings without padding or line breaks. An empty one is named after its place."""
    tidy = (" ".join(unicodedata.normalize("NFC", heading).split()) for heading in headings)
    return distinct_names(name or f"column{place}" for place, name in enumerate(tidy, 1))


def distinct_names(wanted: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat. To DuckDB, names that differ in case are the same."""
    wanted = list(wanted)
    reserved = {name.lower() for name in wanted}
    given: dict[str, str] = {}
    for stem in wanted:
        name, number = stem, 1
        while name.lower() in given or (number > 1 and name.lower() in reserved):
            number += 1
            name = f"{stem}_{number}"
        given[name.lower()] = name
    return list(given.values())
