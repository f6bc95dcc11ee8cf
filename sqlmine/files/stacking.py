"""The cells of many files as those of one table. DuckDB reads all the plain ones in one go."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sqlmine.base.errors import DatabaseError, SqlmineError
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.engines.duckdb_dialect import DIALECT
from sqlmine.files.cells import CELLS, Cells, StackedFile, distinct_names, tidy
from sqlmine.files.layout import PageLayout
from sqlmine.files.listing import DELIMITED, FileTable, in_file
from sqlmine.files.pages import naming_failures, plain_layout, read_page
from sqlmine.files.series import first_line
from sqlmine.files.text import plain_rows
from sqlmine.observer import Progress

STACK = "sqlmine_stack"
"""Has `part`, which is a file's place among the table's, and the cells."""
MOST_NOTES = 4


def largest(files: Sequence[Path]) -> Path:
    """The file with the most bytes."""
    return max(files, key=lambda file: file.stat().st_size)


def like_the_largest(files: Sequence[Path]) -> list[Path]:
    """The files whose header is that of the largest."""
    header = first_line(largest(files))
    if len(files) > 1 and header.count(b'"') % 2:
        return []  # it goes on in the next line
    return [file for file in files if first_line(file) == header]


def read_parts(engine: EmbeddedDuckDB, table: FileTable, progress: Progress) -> Cells:
    """Fill CELLS with the rows of all the table's files, in order. Columns are matched by name."""
    try:
        return Stack(engine, table, progress).read()
    finally:
        engine.execute(f"DROP TABLE IF EXISTS {STACK}")


class Stack:
    """Gathers the rows of a table's files in STACK, with one column for each name."""

    def __init__(self, engine: EmbeddedDuckDB, table: FileTable, progress: Progress) -> None:
        self._engine = engine
        self._progress = progress
        self._table = table
        self._places = {file: place for place, file in enumerate(table.parts)}
        self._pages: dict[Path, Cells] = {}
        """The files that are in STACK."""
        self._columns: dict[str, str] = {}
        """STACK's column for each name, in lower case."""
        self._names: list[str] = []

    def read(self) -> Cells:
        """Read the plain files in one go and each other file on its own, then move all rows to CELLS."""
        engine, table = self._engine, self._table
        engine.execute(f"CREATE OR REPLACE TABLE {STACK} (part INTEGER)")
        files = [file for file in table.parts if file.stat().st_size] or table.parts[:1]
        if table.format in DELIMITED:
            largest_file = FileTable(largest(files))
            with naming_failures(engine, largest_file):
                layout = plain_layout(engine, largest_file)
            if layout:
                self._add_plain(like_the_largest(files), layout)
                self._remove_suspects(layout)
        is_in_order = len(self._pages) in (0, len(files))
        for file in files:
            if file not in self._pages:
                self._add_closely(file)
        return self._as_cells(is_in_order=is_in_order)

    def _add_plain(self, files: Sequence[Path], layout: PageLayout) -> None:
        """Add those of the files that DuckDB can split as they are."""
        if not files:
            return
        cells = layout.cells
        places = [self._places[file] for file in files]
        try:
            self._engine.execute(
                f"INSERT INTO {STACK} (part, {', '.join(self._columns_for(cells.names, files[0]))})"
                f" SELECT {places}[CAST(file_index AS INTEGER) + 1], {', '.join(map(tidy, cells.columns))}"
                f" FROM {plain_rows(files, cells)}"
            )
        except DatabaseError:
            if half := len(files) // 2:
                self._add_plain(files[:half], layout)
                self._add_plain(files[half:], layout)
        else:
            self._pages |= dict.fromkeys(files, replace(cells, decimal_mark=None))  # that of one file

    def _remove_suspects(self, layout: PageLayout) -> None:
        """Take out again each file that may have a total, a note or a heading among its rows."""
        if not self._pages:
            return
        # The first names that were added are the layout's, so STACK has its columns in the same order.
        rows = f"(SELECT rowid, * FROM {STACK}) AS stack(place, part, {', '.join(layout.cells.columns)})"
        places = [
            place
            for (place,) in self._engine.rows(
                f"SELECT part FROM {rows} GROUP BY part"
                f" HAVING bool_or({layout.suspect_sql}) OR arg_max({layout.suspect_end_sql}, place)"
            )
        ]
        self._engine.execute(f"DELETE FROM {STACK} WHERE part IN (SELECT unnest({places}))")
        for place in places:
            del self._pages[self._table.parts[place]]

    def _add_closely(self, path: Path) -> None:
        """Add a file that is read on its own, so that its titles, totals and notes are left out."""
        file, *others = (table for table in in_file(path) if not table.is_minor)
        if others:
            raise SqlmineError(
                f"{path.name} has several sheets, so it is no part of one table. Give it alone."
            )
        self._progress(f"Reading {file}")
        with naming_failures(self._engine, file):
            cells = read_page(self._engine, file)
        self._pages[path] = cells
        self._engine.execute(
            f"INSERT INTO {STACK} (part, {', '.join(self._columns_for(cells.names, path))})"
            f" SELECT {self._places[path]}, {', '.join(cells.columns)} FROM {CELLS}"
        )

    def _columns_for(self, names: Sequence[str], file: Path) -> list[str]:
        """STACK's columns for these names. It gains those that it lacks."""
        new_names = [name for name in names if name.lower() not in self._columns]
        shared = len(names) - len(new_names)
        if self._columns and 2 * shared <= min(len(names), len(self._columns)):
            raise SqlmineError(
                f"{file.name} has other columns than the rest, such as {new_names[0]},"
                " so they are not one table. Give their folder, or a narrower glob."
            )
        for name in new_names:
            column = f"c{len(self._columns)}"
            self._columns[name.lower()] = column
            self._names.append(name)
            self._engine.execute(f"ALTER TABLE {STACK} ADD COLUMN {column} VARCHAR")
        return [self._columns[name.lower()] for name in names]

    def _as_cells(self, *, is_in_order: bool) -> Cells:
        """Move the rows of STACK to CELLS, with a column for each key of the partitions."""
        partitions = [self._table.partition(file) for file in self._table.parts]
        named = dict.fromkeys(key for partition in partitions for key in partition)
        keys = [key for key in named if key.lower() not in self._columns]
        texts = [*self._columns.values()]
        for key in keys:
            values = ", ".join(DIALECT.cell(partition.get(key)) for partition in partitions)
            texts.append(f"CAST([{values}] AS VARCHAR[])[part + 1]")
        columns = [f"c{place}" for place in range(len(texts))]
        order = "" if is_in_order else "ORDER BY part, rowid"
        rows = f"SELECT part, {', '.join(texts)} FROM {STACK} {order}"
        self._engine.execute(f"CREATE OR REPLACE TABLE {CELLS} (part, {', '.join(columns)}) AS {rows}")
        pages = list(self._pages.values())
        if len({page.epoch for page in pages}) > 1:
            raise SqlmineError(
                "Some of the workbooks count days from 1904, and others from 1900. Save them alike."
            )
        parts = {
            self._places[file]: StackedFile(
                str(file.relative_to(self._table.path)), page.separator, page.decimal_mark
            )
            for file, page in self._pages.items()
        }
        mark = next((page.decimal_mark for page in pages if page.decimal_mark), None)
        names = distinct_names([*self._names, *keys])
        return replace(
            pages[0], columns=columns, names=names, decimal_mark=mark, notes=self._notes(), parts=parts
        )

    def _notes(self) -> list[str]:
        notes = [note for page in self._pages.values() for note in page.notes]
        if len(notes) > MOST_NOTES:
            more = len(notes) - MOST_NOTES + 1
            notes[MOST_NOTES - 1 :] = [
                f"Files of {self._table} have {more:,} more notes. Read one alone for its own."
            ]
        for name in self._names:
            lacking = [
                file for file, page in self._pages.items() if name.lower() not in map(str.lower, page.names)
            ]
            if lacking:
                notes.append(
                    f"{name} is NULL in the rows of {len(lacking):,} of the files, such as {lacking[0].name},"
                    " which have no such column."
                )
        return notes
