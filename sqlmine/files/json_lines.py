"""JSON Lines: an object is a row, and each key that any object has is a column."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress

from sqlmine.engines.duckdb import EmbeddedDuckDB
from sqlmine.errors import DatabaseError, SqlmineError
from sqlmine.files.cells import Cells, cell_columns, column_names, keeping_cells, path_literal
from sqlmine.files.listing import FileTable
from sqlmine.files.text import lines, read_text, saved


@contextmanager
def read_json_lines(engine: EmbeddedDuckDB, table: FileTable) -> Iterator[Cells]:
    text = read_text(table.path)
    # read_json would guess at dates, and at whether 01/02 is in January, without a word.
    with saved(text, engine.scratch) as path:
        objects = f"read_ndjson_objects({path_literal(path)}, hive_partitioning = false)"
        try:
            has_fractions = _keys(engine, objects)
        except DatabaseError:
            _check_lines(text)
            raise
        if not has_fractions:
            raise SqlmineError("It has no object with a key. Export it again.")
        pointers = ", ".join(engine.dialect.string(_pointer(key)) for key in has_fractions)
        rows = f"(SELECT json_extract_string(json, [{pointers}]) AS cells FROM {objects})"
        columns = cell_columns(len(has_fractions))
        with keeping_cells(engine, [f"cells[{at + 1}]" for at in range(len(columns))], rows) as cells:
            yield Cells(
                cells,
                dict(zip(columns, column_names(has_fractions), strict=True)),
                point_columns=frozenset(compress(columns, has_fractions.values())),
            )


def _keys(engine: EmbeddedDuckDB, objects: str) -> dict[str, bool]:
    """The keys in the order in which they first come, and for each whether it ever holds a fraction."""
    shapes = engine.rows(
        "SELECT CASE json_type(json) WHEN 'OBJECT' THEN json_keys(json) ELSE error('not an object') END,"
        f" json_type(json, '$.*') FROM {objects} WITH ORDINALITY GROUP BY ALL ORDER BY min(ordinality)"
    )
    has_fractions: dict[str, bool] = {}
    for keys, types in shapes:
        for key, json_type in zip(keys, types, strict=True):
            has_fractions[key] = has_fractions.get(key) or json_type == "DOUBLE"
    return has_fractions


def _pointer(key: str) -> str:
    return "/" + key.replace("~", "~0").replace("/", "~1")


def _check_lines(text: str) -> None:
    for number, line in enumerate(lines(text), 1):
        if line.strip() and not _is_object(line):
            raise SqlmineError(
                f"There is no whole JSON object in line {number}. Write one {{...}} on each line."
            )


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except ValueError:
        return False
