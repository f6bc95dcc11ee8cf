"""The work table of text in which every reader hands a file over, and the names of its columns."""

import glob
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlmine.engines import Workspace
from sqlmine.engines.duckdb_dialect import DIALECT
from sqlmine.engines.steps import Steps

CELLS = "sqlmine_cells"
"""Has `line`, `is_set_off` for a row below an empty one, and the cells. Empty rows are not in it."""


@dataclass(frozen=True)
class StackedFile:
    """One of several files whose rows are in CELLS."""

    name: str
    separator: str | None
    decimal_mark: str | None


@dataclass(frozen=True)
class Cells:
    """What a reader has put into CELLS, and what it knows of how the file was written."""

    columns: Sequence[str]
    """The columns of CELLS that hold the cells."""
    separator: str | None = None
    names: Sequence[str] = ()
    """The file's name for each of the columns, once its header is known."""
    decimal_mark: str | None = None
    """The mark that the first rows show. It may be that only a total, since left out, is large enough to."""
    null: str = ""
    """What a text file writes, without quotes, for NULL in any column."""
    epoch: str = "1899-12-30"
    """The day from which serial dates count."""
    is_utf_8: bool = False
    notes: Sequence[str] = ()
    """What the user should know of how the file was read."""
    parts: Mapping[int, StackedFile] = field(default_factory=dict)
    """If the rows are of several files, each by its number in the column `part`."""


def keep_cells(
    engine: Workspace, texts: Sequence[str], relation: str, line: str = "ordinality", has_nulls: str = "false"
) -> list[str]:
    """Fill CELLS with these expressions, and give their columns. A row that `has_nulls` is not empty."""
    columns = [f"c{place}" for place in range(len(texts))]
    names = ", ".join(columns)
    is_empty = f"COALESCE({names}) IS NULL AND NOT has_nulls"
    steps = Steps()
    tidied = steps.add(
        "tidied", f"SELECT {line}, {has_nulls}, {', '.join(map(tidy, texts))}", f"FROM {relation}"
    )
    query = steps.query(
        f"SELECT line, lag({is_empty}, 1, false) OVER () AS is_set_off, {names}",
        f"FROM {tidied} AS cells(line, has_nulls, {names})",
        f"QUALIFY NOT ({is_empty})",
    )
    engine.execute(f"CREATE OR REPLACE TABLE {CELLS} AS {query}")
    return columns


def tidy(text: str) -> str:
    """SQL for a text without padding and in Unicode's composed form, or NULL if nothing is left."""
    return f"NULLIF(nfc_normalize(trim(trim({text}, ' \t'))), '')"


def exact_number(text: str) -> str:
    """SQL for the text of what a file holds as a number. 1.234 gains a zero, or it might be thousands."""
    return rf"regexp_replace({text}, '^-?\d+\.\d{{3}}$', '\00')"


def without_added_zero(text: str) -> str:
    """SQL that takes away the zero that `exact_number` has added."""
    return rf"regexp_replace({text}, '^(-?\d+\.\d{{3}})0$', '\1')"


def path_literal(path: Path) -> str:
    """The SQL string by which DuckDB reads exactly this file."""
    return DIALECT.string(glob.escape(str(path)))  # DuckDB takes every path for a pattern


def column_names(headings: Iterable[str]) -> list[str]:
    """Make distinct names of headings, without padding or line breaks. An empty one gets its place."""
    plain = (" ".join(unicodedata.normalize("NFC", heading).split()) for heading in headings)
    return distinct_names(name or f"column{place}" for place, name in enumerate(plain, 1))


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
