"""From a file to a table: read its cells as text, find the table among them, and type its columns."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.messages import Message
from sqlmine.base.text import spelling_variants
from sqlmine.engines.catalog import Remarks
from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.engines.duckdb_dialect import DIALECT
from sqlmine.files.cells import CELLS, Cells, path_literal, without_added_zero
from sqlmine.files.columns import ABORT, ColumnReader, ColumnReading, quickly_tidy
from sqlmine.files.lake_reading import load_lake
from sqlmine.files.lakes import require_outside_lakes
from sqlmine.files.listing import DELIMITED, FileTable
from sqlmine.files.pages import plain_layout, read_page
from sqlmine.files.stacking import largest, like_the_largest, read_parts
from sqlmine.files.text import plain_rows
from sqlmine.files.writings import Writing, settle_writing, written_name
from sqlmine.observer import Progress

LARGE_BYTES = 2**24
"""Beyond this size, CSV files are typed in one pass if they can be."""
MOST_CATEGORIES = 5000
"""A column with more different texts keeps all their spellings."""
MOST_NAMED = 5
"""A note names this many of the files that are skipped."""
NARROWER = {
    "DOUBLE": ("BIGINT", "{0} <> trunc({0}) OR abs({0}) >= 2 ** 53"),
    "TIMESTAMP": ("DATE", "{0} <> CAST({0} AS DATE)"),
}
"""Programs write 12 as 12.0, and a day as its midnight. Each test finds what the narrower type would lose."""


@dataclass(frozen=True)
class Loaded:
    """What loading a table tells, besides its rows."""

    remarks: Remarks
    writings: Mapping[str, Writing] = field(default_factory=dict)
    """By column. Only a table that is loaded for scoring has them."""


class Loader:
    """Makes one DuckDB table from a file, a sheet, several files, or a Delta or Iceberg table."""

    def __init__(
        self,
        engine: EmbeddedDuckDB,
        name: str,
        file: FileTable,
        progress: Progress,
        stays_text: Mapping[str, bool] | None = None,
    ) -> None:
        """`stays_text` is given for scoring. It has the columns whose doubts the model will settle."""
        self._engine = engine
        self._table = DIALECT.quote(name)
        self._file = file
        self._progress = progress
        self._is_for_scoring = stays_text is not None
        self._stays_text = stays_text or {}

    def load(self) -> Loaded:
        """Create the table with typed columns, and give the remarks on how it was read."""
        loaded = self._load_rows()
        notes = [*self._listing_notes(), *loaded.remarks.notes]
        return replace(loaded, remarks=replace(loaded.remarks, notes=notes))

    def _listing_notes(self) -> Iterator[str]:
        """Say which files are read, and which are not."""
        file = self._file
        if len(file.parts) > 1 and file.format != "parquet":
            first, last = (part.relative_to(file.path) for part in (file.parts[0], file.parts[-1]))
            yield f"{len(file.parts):,} files of {file}, from {first} to {last}, are read as one table."
        if file.skipped:
            named = ", ".join(map(str, file.skipped[:MOST_NAMED]))
            unnamed = len(file.skipped) - MOST_NAMED
            more = f" and {unnamed:,} more" if unnamed > 0 else ""
            yield f"The glob also matches {named}{more}: not read, as a program's own or of another kind."

    def _load_rows(self) -> Loaded:
        engine, file = self._engine, self._file
        if engine.options.places_table and (file.lake or file.format == "parquet" or "json" in file.format):
            raise SqlmineError(
                Message(
                    "{option.no_header}, {option.header_row} and {option.range} are for CSV files and sheets."
                )
            )
        if file.lake:
            return Loaded(Remarks(load_lake(engine, self._table, file.path, file.lake)))
        if file.format == "parquet":
            require_outside_lakes(file.files)
            paths = ", ".join(map(path_literal, file.files))
            is_hive = any(map(file.partition, file.parts))
            rows = f"read_parquet([{paths}], hive_partitioning = {is_hive}, union_by_name = true)"
            engine.execute(f"CREATE TABLE {self._table} AS FROM {rows}")
            return Loaded(Remarks())
        return self._load_in_one_pass() or self._load_cells()

    def _load_cells(self) -> Loaded:
        if self._file.parts:
            cells = read_parts(self._engine, self._file, self._progress)
        else:
            cells = read_page(self._engine, self._file)
        readings = self._readings(cells, is_sample=False)
        self._create(self._column_sql(cells, readings), CELLS)
        return self._finish(cells, readings)

    def _load_in_one_pass(self) -> Loaded | None:
        """Type large CSV files as their first block is typed. None if some row needs a closer look."""
        engine, file = self._engine, self._file
        files = [path for path in file.files if path.stat().st_size]
        if file.format not in DELIMITED or sum(path.stat().st_size for path in files) <= LARGE_BYTES:
            return None
        if any(map(file.partition, file.parts)) or like_the_largest(files) != files:
            return None
        layout = plain_layout(engine, FileTable(largest(files)))
        if layout is None:
            return None
        with suppress(SqlmineError):
            readings = self._readings(layout.cells, is_sample=True)
            has_commas = any(reading.convention == "comma" for reading in readings.values())
            if len(files) > 1 and has_commas and layout.cells.separator == ",":
                return None  # in another of the files, 1.500 may be 1.5
            checks = {"sqlmine_part": "file_index", "sqlmine_is_suspect_end": layout.suspect_end_sql}
            rows = f"{plain_rows(files, layout.cells)} WHERE if({layout.suspect_sql}, {ABORT}, true)"
            self._create(self._column_sql(layout.cells, readings) | checks, rows)
            numbered = f"SELECT {', '.join(checks)}, row_number() OVER () AS place FROM {self._table}"
            ends = f"SELECT arg_max(sqlmine_is_suspect_end, place) FROM ({numbered}) GROUP BY sqlmine_part"
            if (True,) not in engine.rows(ends):
                for check in checks:
                    engine.execute(f"ALTER TABLE {self._table} DROP COLUMN {check}")
                return self._finish(layout.cells, readings)
        engine.execute(f"DROP TABLE IF EXISTS {self._table}")
        return None

    def _readings(self, cells: Cells, *, is_sample: bool) -> dict[str, ColumnReading]:
        reader = ColumnReader(self._engine, cells, self._engine.options, is_sample=is_sample)
        return {
            name: reader.read(column, name, as_text=bool(self._as_text(name)))
            for column, name in zip(cells.columns, cells.names, strict=True)
        }

    def _as_text(self, name: str) -> bool | None:
        """Whether the model needs a column as text, or None if it does not read it."""
        known = match_name(name, self._stays_text)
        return self._stays_text[known] if known else None

    def _column_sql(self, cells: Cells, readings: Mapping[str, ColumnReading]) -> dict[str, str]:
        """The SQL of each of the table's columns."""
        column_sql = {name: reading.sql for name, reading in readings.items()}
        if self._is_for_scoring:
            as_written = quickly_tidy if cells.separator else without_added_zero
            column_sql |= {
                written_name(place): as_written(column) for place, column in enumerate(cells.columns)
            }
        return column_sql

    def _create(self, column_sql: Mapping[str, str], rows: str) -> None:
        # The names are given apart from the query, where a user's `c1` could be taken for the cells' own.
        self._engine.execute(
            f"CREATE TABLE {self._table} ({', '.join(map(DIALECT.quote, column_sql))})"
            f" AS SELECT {', '.join(column_sql.values())} FROM {rows}; DROP TABLE {CELLS}"
        )

    def _finish(self, cells: Cells, readings: Mapping[str, ColumnReading]) -> Loaded:
        """Simplify the new table's columns, and gather what there is to say of them."""
        unsettled = {
            name: reading
            for name, reading in readings.items()
            if self._as_text(name) is None or reading.type != "VARCHAR"
        }
        notes = list(cells.notes)
        doubts = {}
        for name, reading in unsettled.items():
            column_notes: list[str] = []
            if reading.note:
                column_notes.append(
                    Message("In {file}, {name} {note}", file=self._file, name=name, note=reading.note)
                )
            if reading.is_doubtful:
                doubts[name] = column_notes[0]
            column_notes += self._simplify(name, reading.type)
            # How a column was read is of no interest if it only passes through, as written.
            if not self._is_for_scoring or self._as_text(name) is not None:
                notes += column_notes
        units = {name: reading.unit for name, reading in readings.items() if reading.unit}
        conventions = {name: reading.convention for name, reading in readings.items() if reading.convention}
        remarks = Remarks(notes, units, doubts, conventions)
        return Loaded(remarks, dict(self._writings(cells)) if self._is_for_scoring else {})

    def _writings(self, cells: Cells) -> Iterator[tuple[str, Writing]]:
        for place, name in enumerate(cells.names):
            is_measure = self._as_text(name) is False
            writing = settle_writing(
                self._engine, self._table, name, written_name(place), is_measure=is_measure
            )
            if writing:
                yield name, writing

    def _simplify(self, name: str, sql_type: str) -> Iterator[str]:
        """Narrow a column's type, or give each of its categories one spelling and say so."""
        engine, table = self._engine, self._table
        column = DIALECT.quote(name)
        narrower, loses = NARROWER.get(sql_type, ("", ""))
        if narrower and not engine.rows(f"SELECT 1 FROM {table} WHERE {loses.format(column)} LIMIT 1"):
            engine.execute(f"ALTER TABLE {table} ALTER {column} TYPE {narrower}")
        count_values = f"SELECT count(DISTINCT {column}) FROM (FROM {table} LIMIT {10 * MOST_CATEGORIES})"
        if sql_type != "VARCHAR" or engine.row(count_values)[0] > MOST_CATEGORIES:
            return
        counts = f"SELECT {column}, count(*) FROM {table} WHERE {column} NOT NULL GROUP BY 1"
        groups = spelling_variants(engine.rows(f"{counts} ORDER BY 2 DESC, 1 LIMIT {10 * MOST_CATEGORIES}"))
        pairs = [(rare, group[0]) for group, is_sure in groups if is_sure for rare in group[1:]]
        if pairs:
            arms = " ".join("WHEN {} THEN {}".format(*map(DIALECT.string, pair)) for pair in pairs)
            engine.execute(f"UPDATE {table} SET {column} = CASE {column} {arms} ELSE {column} END")
            shown = ", ".join(f"'{rare}' as '{usual}'" for rare, usual in pairs[:3])
            yield f"In {self._file}, {name} has rarer spellings that are read as the commonest: {shown}."
