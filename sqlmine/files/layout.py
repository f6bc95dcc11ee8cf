"""Where the table is on a page made for people: under its titles, above its totals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from sqlmine.engines.base import Engine
from sqlmine.errors import SqlmineError
from sqlmine.files.cells import cell_columns, column_names
from sqlmine.files.spellings import NUMBERS, Spelling, spelling_of

HEAD_ROWS = 100
YEAR = re.compile(r"(19|20)\d\d")
TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)


@dataclass(frozen=True)
class Record:
    """A row that is not empty."""

    place: str
    """As a message calls it."""
    cells: list[str]
    end: int
    """The number of its last line."""

    @property
    def filled(self) -> set[int]:
        return {at for at, cell in enumerate(self.cells) if cell}

    @property
    def width(self) -> int:
        return max(self.filled) + 1


def find_header(head: Sequence[Record]) -> Record:
    """Among the first rows, the one that names the columns: the first to fill most of them."""
    if not head:
        raise SqlmineError("It is empty. Export it again.")
    fills = Counter(at for record in head for at in record.filled)
    # The first column may go without a name, as the index that pandas or R writes does.
    usual = set(sorted(at for at, count in fills.items() if count > len(head) / 2)[1:])
    enough = max(1, len(fills) / 2)
    header = next((row for row in head if len(row.filled) > enough or usual <= row.filled), head[0])
    _refuse_data_as_names(header)
    _refuse_second_header([record for record in head if record.end > header.end])
    return header


def named_columns(engine: Engine, table: str, headings: Sequence[str]) -> dict[str, str]:
    """The name of each column of cells, leaving out those with neither a heading nor a value."""
    columns = cell_columns(len(headings))
    names = dict(zip(columns, column_names(headings), strict=True))
    first_named = next(at for at, heading in enumerate(headings) if heading)
    for at in (at for at, heading in enumerate(headings) if not heading):
        [value] = engine.row(f"SELECT any_value({columns[at]}) FROM {table}")
        if value is None:
            del names[columns[at]]
        elif at != first_named - 1:
            raise SqlmineError(
                f"Column {at + 1} has values, such as {value!r}, but no name in the header. "
                "Name it or delete it, and keep the header to one row."
            )
    _refuse_totals(engine, table)
    return names


def _refuse_data_as_names(header: Record) -> None:
    """Numbers pass for names only as years, or as a rising series."""
    numbers = [cell for cell in header.cells if spelling_of(cell) in NUMBERS]
    if all(YEAR.fullmatch(cell) or cell == str(at) for at, cell in enumerate(numbers)):
        return
    if len(numbers) < 3 or any((len(one), one) >= (len(later), later) for one, later in pairwise(numbers)):
        raise SqlmineError(
            f"The header should be in {header.place}, but that holds numbers, such as {numbers[0]}. "
            "Add a first row that names the columns in words."
        )


def _refuse_second_header(body: Sequence[Record]) -> None:
    """A first row with words above columns of numbers, and no number itself, is not data."""
    if len(body) < 3:
        return
    first, *rest = ([spelling_of(cell) for cell in record.cells] for record in body[:10])
    below = [set(column) - {Spelling.MISSING} for column in zip(*rest, strict=False)]
    misfits = [
        cell
        for cell, own, others in zip(body[0].cells, first, below, strict=False)
        if own is Spelling.WORDS and others and others <= NUMBERS
    ]
    # A single word may be a value such as "very high", unless the rest of its row is blank.
    alone = first.count(Spelling.WORDS) == 1 and first.count(Spelling.MISSING) > 1
    if len(misfits) >= (1 if alone else 2) and NUMBERS.isdisjoint(first):
        raise SqlmineError(
            f"There are units or more names in {body[0].place}, such as {misfits[0]!r} above numbers. "
            "Keep the header to one row."
        )


def _refuse_totals(engine: Engine, table: str) -> None:
    for row in engine.rows(f"SELECT * FROM {table} WHERE rowid = (SELECT max(rowid) FROM {table})"):
        (at, label), *figures = ((at, cell) for at, cell in enumerate(row) if cell)
        if not TOTAL.fullmatch(label) or any(spelling_of(cell) is Spelling.WORDS for _, cell in figures):
            return
        column = cell_columns(len(row))[at]
        if engine.row(f"SELECT COUNT(*) FROM {table} WHERE {column} = {engine.dialect.string(label)}") == (
            1,
        ):
            raise SqlmineError(f"Its last row, {label!r}, sums up the others. Delete that row.")
