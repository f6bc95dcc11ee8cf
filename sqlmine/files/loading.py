"""From a file to a table: read its cells as text, find the table among them, and type its columns."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from sqlmine.engines.catalog import Remarks
from sqlmine.engines.duckdb import DIALECT, EmbeddedDuckDB
from sqlmine.errors import SqlmineError, match_name
from sqlmine.files.cells import CELLS, Cells, path_literal
from sqlmine.files.columns import ABORT, ColumnReader, Reading
from sqlmine.files.layout import find_table
from sqlmine.files.listing import FileTable
from sqlmine.files.text import csv_rows, read_delimited, read_json
from sqlmine.files.workbook import read_sheet
from sqlmine.text import spelling_variants

LARGE_BYTES, MOST_CATEGORIES = 2**24, 5000
NARROWER = {
    "DOUBLE": ("BIGINT", "{0} <> trunc({0}) OR abs({0}) >= 2 ** 53"),
    "TIMESTAMP": ("DATE", "{0} <> CAST({0} AS DATE)"),
}
"""Programs write 12 as 12.0, and a day as its midnight. Each test finds what the narrower type would lose."""


class Loader:
    def __init__(
        self, engine: EmbeddedDuckDB, name: str, file: FileTable, stays_text: Mapping[str, bool]
    ) -> None:
        """`stays_text` has the columns that a model reads, and whose doubts it will settle."""
        self._engine, self._table, self._file, self._options = (
            engine,
            DIALECT.quote(name),
            file,
            engine.options,
        )
        self._stays_text = stays_text

    def load(self) -> Remarks:
        engine, file = self._engine, self._file
        if self._options.places_table and (file.format == "parquet" or "json" in file.format):
            raise SqlmineError("--no-header, --header-row and --range are for CSV files and sheets.")
        if file.format == "parquet":
            paths = ", ".join(map(path_literal, file.parts or [file.path]))
            is_hive = any(one.parent != file.path for one in file.parts)
            rows = f"read_parquet([{paths}], hive_partitioning = {is_hive}, union_by_name = true)"
            engine.execute(f"CREATE TABLE {self._table} AS FROM {rows}")
            return Remarks()
        if "json" in file.format:
            return self._create(read_json(engine, file))
        is_large = file.format != "xlsx" and file.path.stat().st_size > LARGE_BYTES
        if is_large and not self._options.places_table:
            with suppress(SqlmineError):  # any failure means that every cell needs a look
                return self._load_like_first_block()
        cells = read_sheet(engine, file) if file.format == "xlsx" else read_delimited(engine, file)
        cells, left_out, _ = find_table(engine, cells, self._options)
        if left_out[8:]:
            left_out[4:-3] = [f"{len(left_out) - 7:,} more"]
        advice = "--range keeps every row, and --header-row picks the names."
        note = f"Left out of {file}: {'; '.join(left_out)}. {advice}"
        return self._create(cells, [note] if left_out else [])

    def _load_like_first_block(self) -> Remarks:
        """In one pass over the file itself. It fails at the first row that needs a closer look."""
        cells = read_delimited(self._engine, self._file, blocks=1)
        cells, left_out, is_suspect = find_table(self._engine, cells, self._options)
        is_empty = f"COALESCE({', '.join(cells.columns)}) IS NULL"
        rows = csv_rows(self._file.path, cells, f"nullstr = ['', '{cells.null}'], header = true")
        return self._create(
            cells, rows=f"{rows} WHERE if({bool(left_out)} OR {is_empty} OR {is_suspect}, {ABORT}, true)"
        )

    def _create(self, cells: Cells, notes: Sequence[str] = (), rows: str = CELLS) -> Remarks:
        reader = ColumnReader(self._engine, cells, self._options)
        named = zip(cells.columns, cells.names, strict=True)
        as_text = {
            name: self._stays_text[known]
            for name in cells.names
            if (known := match_name(name, self._stays_text))
        }
        readings = {
            name: reader.read(column, name, is_sample=rows != CELLS, as_text=as_text.get(name, False))
            for column, name in named
        }
        if self._stays_text:
            readings |= {
                name: reader.read(column, name, is_sample=rows != CELLS, as_text=True)
                for column, name in zip(cells.columns, cells.names, strict=True)
                if name not in as_text and self._merges_cells(column, readings[name])
            }
        # The names are given apart from the query, where a user's `c1` could be taken for the cells' own.
        self._engine.execute(
            f"CREATE TABLE {self._table} ({', '.join(map(DIALECT.quote, readings))})"
            f" AS SELECT {', '.join(one.sql for one in readings.values())} FROM {rows}; DROP TABLE {CELLS}"
        )
        settled = {name for name in as_text if readings[name].type == "VARCHAR"}
        others = {name: one for name, one in readings.items() if name not in settled}
        own = {name: f"In {self._file}, {name} {one.note}" for name, one in others.items() if one.note}
        merged = [note for name, one in others.items() for note in self._simplify(name, one.type)]
        units = {name: one.unit for name, one in readings.items() if one.unit}
        doubts = {name: own[name] for name, one in others.items() if one.is_doubtful}
        conventions = {name: one.convention for name, one in readings.items() if one.convention}
        return Remarks([*notes, *own.values(), *merged], units, doubts, conventions)

    def _merges_cells(self, column: str, reading: Reading) -> bool:
        """Whether different cells, such as the keys 1.1 and 1.10, would come out as one number."""
        if reading.type != "DOUBLE":
            return False
        cells = f"count(DISTINCT trim({column})) FILTER (({reading.sql}) NOT NULL)"
        return bool(self._engine.row(f"SELECT {cells} > count(DISTINCT {reading.sql}) FROM {CELLS}")[0])

    def _simplify(self, name: str, sql_type: str) -> Iterator[str]:
        """Narrow a column's type, or give each of its categories one spelling and say so."""
        engine, table, column = self._engine, self._table, DIALECT.quote(name)
        narrower, loses = NARROWER.get(sql_type, ("", ""))
        if narrower and not engine.rows(f"SELECT 1 FROM {table} WHERE {loses.format(column)} LIMIT 1"):
            engine.execute(f"ALTER TABLE {table} ALTER {column} TYPE {narrower}")
        values = f"SELECT count(DISTINCT {column}) FROM (FROM {table} LIMIT {10 * MOST_CATEGORIES})"
        if sql_type != "VARCHAR" or engine.row(values)[0] > MOST_CATEGORIES:
            return
        counts = f"SELECT {column}, count(*) FROM {table} WHERE {column} NOT NULL GROUP BY 1"
        groups = spelling_variants(engine.rows(f"{counts} ORDER BY 2 DESC, 1 LIMIT {10 * MOST_CATEGORIES}"))
        if pairs := [(one, group[0]) for group, is_sure in groups if is_sure for one in group[1:]]:
            arms = " ".join("WHEN {} THEN {}".format(*map(DIALECT.string, pair)) for pair in pairs)
            engine.execute(f"UPDATE {table} SET {column} = CASE {column} {arms} ELSE {column} END")
            shown = ", ".join(f"'{rare}' as '{usual}'" for rare, usual in pairs[:3])
            yield f"In {self._file}, {name} has rarer spellings that are read as the commonest: {shown}."
